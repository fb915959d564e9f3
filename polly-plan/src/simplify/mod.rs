//! Brings a model to a form that does not depend on how the source was spelled, or on what LLVM's
//! earlier passes did to it.
//!
//! Nothing proves these rewrites. Each states when it is valid and tests that itself, given the
//! invariants of [`crate::model`]. The interpreter is their oracle.

mod blocks;
mod branches;
mod calls;
mod carried;
mod copies;
mod counters;
pub mod dead;
mod diagonal;
mod fills;
mod flow;
mod forward;
mod homes;
mod leftovers;
mod maxima;
mod overwritten;
mod packed;
mod pivots;
mod private;
mod products;
mod reuse;
mod shifted;
mod tallies;
mod triangles;
mod unused;

pub use unused::remove_dead_statements;

use crate::budget;
use crate::math::unique;
use crate::model::{Errno, Model, Storage};
use crate::verdict::Stop;

/// Chains of carried values take a round a link.
const MOST_ROUNDS: usize = 10;

/// Without `has_own_order`, a JScop file may name the accesses, so they stay as its format has them.
pub fn simplify(model: &mut Model, isl: &isl::Ctx, has_own_order: bool) -> Result<(), Stop> {
    order_errno_writes(model);
    reuse::reuse_stored_values(model);
    settle_scalars(model, has_own_order)?;
    if has_own_order
        && calls::tabulate_calls(model, isl)? | branches::blend(model) | overwritten::keep_in_scalars(model)
    {
        settle_scalars(model, has_own_order)?;
    }
    fills::retype_fills(model, has_own_order);
    if has_own_order {
        if packed::unpack(model) {
            remove_dead_statements(model);
        }
        shifted::read_originals(model);
        copies::assign_directly(model);
    }
    products::regroup_and_contract(model);
    counters::straighten(model, has_own_order);
    diagonal::split_at_skipped_iterations(model, has_own_order);
    private::privatize_work_arrays(model, isl, has_own_order)?;
    private::expand_scalars(model);
    budget::check()?;
    Ok(())
}

fn settle_scalars(model: &mut Model, has_own_order: bool) -> Result<(), Stop> {
    for _ in 0..MOST_ROUNDS {
        let mut changed = forward::forward_temporaries(model);
        remove_dead_statements(model);
        if !changed {
            changed =
                carried::reload_carried_values(model) | homes::move_accumulators_home(model, !has_own_order);
        }
        budget::check()?;
        if !changed {
            break;
        }
    }
    remove_dead_statements(model);
    Ok(())
}

/// The rewrites that add statements or change loops, and so do not suit a schedule from elsewhere.
pub fn restructure(model: &mut Model, isl: &isl::Ctx) -> Result<(), Stop> {
    blocks::join_blocks(model)?;
    pivots::keep_copies(model, isl)?;
    maxima::spread(model, isl)?;
    tallies::defer(model);
    triangles::separate(model);
    private::mark_fresh_arrays(model, isl)?;
    Ok(budget::check()?)
}

/// If calls can leave different values in `errno`, the last one counts, so they keep their order.
fn order_errno_writes(model: &mut Model) {
    let roots: Vec<_> = model.stmts.iter().flat_map(|stmt| stmt.roots()).collect();
    let nodes = model.exprs.reachable(&roots).into_iter();
    let errors = unique(nodes.filter_map(|id| model.exprs[id].op()?.errno()));
    let has_order = errors.len() > 1 || errors == [Errno::Either];
    match model.arrays.iter_mut().find(|array| array.storage == Storage::Errno) {
        Some(errno) if !has_order => errno.storage = Storage::Private,
        None if has_order => _ = model.add_array(Storage::Errno, "errno".to_owned()),
        _ => {}
    }
}
