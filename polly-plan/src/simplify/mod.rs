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
mod extremes;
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

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
pub use unused::remove_dead_statements;

use crate::budget;
use crate::math::unique;
use crate::model::{Errno, Model, Storage};
use crate::verdict::Stop;

/// Applies a rewrite, and logs the name of its file if it has changed anything. The fuzzers count those.
macro_rules! rewrite {
    ($file:ident::$function:ident($model:ident $(, $argument:expr)*)) => {{
        let before = log::log_enabled!(log::Level::Debug).then(|| fingerprint($model));
        let outcome = $file::$function($model $(, $argument)*);
        if before.is_some_and(|before| before != fingerprint($model)) {
            log::debug!("used simplify/{}", stringify!($file));
        }
        outcome
    }};
}

fn fingerprint(model: &Model) -> u64 {
    let stmts = model.stmts.iter().map(|stmt| (&stmt.target, stmt.value, &stmt.place));
    FxBuildHasher.hash_one(stmts.collect::<Vec<_>>())
}

/// Chains of carried values take a round a link.
const MOST_ROUNDS: usize = 10;

/// Without `has_own_order`, a JScop file may name the accesses, so they stay as its format has them.
pub fn simplify(model: &mut Model, isl: &isl::Ctx, has_own_order: bool) -> Result<(), Stop> {
    order_errno_writes(model);
    rewrite!(reuse::reuse_stored_values(model));
    settle_scalars(model, has_own_order)?;
    if has_own_order
        && rewrite!(calls::tabulate_calls(model, isl))?
            | rewrite!(branches::blend(model))
            | rewrite!(overwritten::keep_in_scalars(model))
    {
        settle_scalars(model, has_own_order)?;
    }
    rewrite!(fills::retype_fills(model, has_own_order));
    if has_own_order {
        if rewrite!(packed::unpack(model)) {
            rewrite!(unused::remove_dead_statements(model));
        }
        rewrite!(shifted::read_originals(model));
        rewrite!(copies::assign_directly(model));
    }
    rewrite!(products::regroup_and_contract(model));
    rewrite!(counters::straighten(model, has_own_order));
    rewrite!(diagonal::split_at_skipped_iterations(model, has_own_order));
    rewrite!(private::privatize_work_arrays(model, isl, has_own_order))?;
    rewrite!(private::expand_scalars(model));
    budget::check()?;
    Ok(())
}

fn settle_scalars(model: &mut Model, has_own_order: bool) -> Result<(), Stop> {
    for _ in 0..MOST_ROUNDS {
        let mut changed = rewrite!(forward::forward_temporaries(model));
        rewrite!(unused::remove_dead_statements(model));
        if !changed {
            changed = rewrite!(carried::reload_carried_values(model))
                | rewrite!(homes::move_accumulators_home(model, !has_own_order));
        }
        budget::check()?;
        if !changed {
            break;
        }
    }
    rewrite!(unused::remove_dead_statements(model));
    Ok(())
}

/// The rewrites that add statements or change loops, and so do not suit a schedule from elsewhere.
pub fn restructure(model: &mut Model, isl: &isl::Ctx) -> Result<(), Stop> {
    rewrite!(blocks::join_blocks(model))?;
    rewrite!(pivots::keep_copies(model, isl))?;
    rewrite!(maxima::spread(model, isl))?;
    rewrite!(extremes::start_afresh(model, isl))?;
    rewrite!(tallies::defer(model));
    rewrite!(triangles::separate(model));
    rewrite!(private::mark_fresh_arrays(model, isl))?;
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
