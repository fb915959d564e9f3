//! From IR to the model.
//!
//! The question here is never "is this affine?" but "under which cheap conditions is it?". Each
//! such condition becomes a check of the guard.
//!
//! | Part | Job | Uses |
//! |---|---|---|
//! | `ir` | Facts about the function that need no model | |
//! | `symbols` | Integers, pointers and conditions as polynomials, each with what it needs | `ir` |
//! | `prover` | Bounds on polynomials; turns needs into checks and facts | the results of `symbols` |
//! | `walk` | Writes the statements | all of the above |
//! | `shapes` | Gives arrays their extents and dimensions | `prover` |
//! | `guard` | Adds the tests of overlap, and puts the guard's loads in a safe order | `prover`, `shapes` |
//!
//! Invariant: nothing here changes the IR.

mod concessions;
mod guard;
mod ir;
mod output;
mod prover;
mod scope;
mod shapes;
mod symbols;
mod walk;

use cfg::Cfg;
use concessions::Concessions;
pub use ir::names::Names;
pub use ir::pointers::root_pointer;
pub use ir::{cfg, descriptors, folding, locals, operations, region, temporaries, threading};
use llvm_bridge::{Function, Host};
pub use output::Links;
use output::Output;
use polly_plan::math::{Aff, System};
use polly_plan::model::Model;
use polly_plan::verdict::Stop;
use prover::{Assumptions, Prover};
use region::Region;
use rustc_hash::FxHashMap;
use scope::Scope;
use shapes::unit_strides;
use symbols::{SymbolTable, Symbolizer};

/// The function that regions are taken from.
pub struct Source<'a> {
    pub host: &'a Host,
    pub function: Function,
    pub cfg: &'a Cfg,
    pub names: &'a Names,
    /// Whether generated code can find `errno`.
    pub has_errno: bool,
}

/// Builds the model. The links come back in either case, to name the instruction at fault. If it
/// `guesses_strides`, the model is only for the usual values of strides that are known at run time.
pub fn lift(source: &Source, region: &Region, guesses_strides: bool) -> (Result<Model, Stop>, Links) {
    let scope = Scope::new(source, region);
    let (general, links) = lift_with(&scope, Concessions::default());
    let unit_strides = links.likely_unit_strides.clone();
    let special = (guesses_strides && !unit_strides.is_empty())
        .then(|| lift_with(&scope, Concessions { unit_strides, ..Concessions::default() }));
    special.filter(|(model, _)| model.is_ok()).unwrap_or((general, links))
}

/// For the links of a model that guesses strides of one: the model in which they are minus one.
pub fn lift_reversed(source: &Source, region: &Region, forward: &Links) -> Option<(Model, Links)> {
    let unit_strides = Some(forward.unit_strides.clone()).filter(|strides| !strides.is_empty())?;
    let concessions = Concessions { unit_strides, is_reversed: true, ..Concessions::default() };
    let (model, links) = lift_with(&Scope::new(source, region), concessions);
    Some((model.ok()?, links))
}

fn lift_with(scope: &Scope, mut concessions: Concessions) -> (Result<Model, Stop>, Links) {
    const MOST_RETRIES: usize = 4;
    let mut first_failure = None;
    for _ in 0..=MOST_RETRIES {
        let (mut output, mut symbols) = (Output::default(), SymbolTable::new(&concessions));
        let outcome = attempt(scope, &mut output, &mut symbols);
        // An attempt that is refused may not have met them all.
        let mut fixed_rows = Symbolizer::new(scope, &mut output, &mut symbols).rows_read_apart();
        fixed_rows.extend(&concessions.fixed_rows);
        if fixed_rows.len() > concessions.fixed_rows.len()
            && concessions.fixed_rows.len() <= MOST_RETRIES
            && let whole @ (Ok(_), _) = lift_with(scope, Concessions { fixed_rows, ..concessions.clone() })
        {
            return whole;
        }
        let Err(stop) = outcome else {
            output.links.unit_strides = concessions.unit_strides;
            return (Ok(output.model), output.links);
        };
        let can_retry = match &stop {
            Stop::Refused(refusal, Some(at)) => {
                concessions.learn(scope, &symbols, refusal, output.links.value(*at))
            }
            _ => false,
        };
        // Later refusals may be due only to what was given up.
        first_failure.get_or_insert((Err(stop), output.links));
        if !can_retry {
            break;
        }
    }
    first_failure.expect("there was an attempt")
}

/// LLVM leaves ways that no iteration takes. Their subscripts may lie anywhere, which would spoil an array's shape.
fn remove_unreached_statements(model: &mut Model) {
    let mut known = FxHashMap::default();
    // Without the facts: the guard reads memory before it has tested them all, and must know each store until then.
    let is_reached = |domain: &Vec<Aff>| !System::of(domain).is_empty();
    model.stmts.retain(|stmt| *known.entry(stmt.place.domain.clone()).or_insert_with_key(is_reached));
}

fn attempt(scope: &Scope, output: &mut Output, symbols: &mut SymbolTable) -> Result<(), Stop> {
    let mut assumptions = Assumptions::default();
    let itinerary = walk::write_statements(scope, output, symbols, &mut assumptions)?;
    remove_unreached_statements(&mut output.model);
    polly_plan::simplify::remove_dead_statements(&mut output.model);
    log::trace!("as walked:\n{}", output.model);
    output.links.likely_unit_strides = unit_strides::of_vectors(scope, symbols, &output.model);
    let contiguous = unit_strides::in_descriptors(scope, symbols, &output.model);
    let further = unit_strides::further(scope, symbols, &output.model, &contiguous);
    let mut prover = Prover::new(&mut output.model, &symbols.dynamics, &mut assumptions);
    unit_strides::assume(&mut prover, &contiguous);
    unit_strides::assume_whole_elements(&mut prover, &further);
    unit_strides::count_in_elements(prover.model);
    let extents = shapes::find(&mut prover)?;
    guard::assemble(scope, output, symbols, assumptions, &itinerary, &extents)?;
    Ok(polly_plan::budget::check()?)
}
