//! Completes the guard: when parameters may be read from memory, and which spans must be apart.

mod claims;
mod indices;
mod late_loads;
mod loads;
mod order;
mod overlap;
mod stripes;
mod types;

use polly_plan::math::Var;
use polly_plan::verdict::Stop;

use super::output::Output;
use super::prover::{Assumptions, Prover, WalkPosition};
use super::scope::Scope;
use super::shapes::Extent;
use super::symbols::SymbolTable;
use super::walk::Itinerary;

/// Adds checks to a model whose statements and symbols are final.
struct GuardBuilder<'a> {
    scope: &'a Scope<'a>,
    symbols: &'a SymbolTable,
    itinerary: &'a Itinerary,
    extents: &'a [Extent],
    output: &'a mut Output,
    assumptions: Assumptions,
    /// The scan that vouches for the sizes which the other scans trust.
    size_protection: Option<polly_plan::model::Test>,
    /// Entries of tables that are known to be there only once all else has been tested.
    entries_read_last: Vec<Var>,
}

pub fn assemble<'a>(
    scope: &'a Scope<'a>,
    output: &'a mut Output,
    symbols: &'a SymbolTable,
    assumptions: Assumptions,
    itinerary: &'a Itinerary,
    extents: &'a [Extent],
) -> Result<(), Stop> {
    let mut builder = GuardBuilder {
        scope,
        symbols,
        itinerary,
        extents,
        output,
        assumptions,
        size_protection: None,
        entries_read_last: Vec::new(),
    };
    let mut claims = builder.claim_arrays()?;
    let mut times = builder.schedule_loads()?;
    claims.extend(builder.claim_parameters(&times)?);
    builder.keep_apart(claims)?;
    builder.move_temporaries_to_scratch()?;
    builder.entries_read_last.iter().for_each(|&param| _ = times.entry(param).or_insert(WalkPosition::MAX));
    builder.order_checks(&times)
}

impl GuardBuilder<'_> {
    fn prover(&mut self) -> Prover<'_> {
        Prover::new(&mut self.output.model, &self.symbols.dynamics, &mut self.assumptions)
    }
}
