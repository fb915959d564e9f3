//! Gives each part of a group loops of its own, and runs the parts one after the other.
//!
//! ```text
//! for i: { a[i] = f(x[i]);  s = s + a[i]; }
//!
//! for i: a[i] = f(x[i]);
//! for i: s = s + a[i];
//! ```
//!
//! Valid if no dependence leads from a later part to an earlier one.

use crate::math::unique;
use crate::model::{Access, ArrayId};
use crate::schedule::candidate::Candidate;
use crate::schedule::context::Context;
use crate::schedule::group::{Group, Item};
use crate::schedule::tuning::TUNING;

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    let parts = match context.parts(group) {
        [_] if group.common().is_empty() => group.source_parts(),
        [_] => return None,
        parts => parts.to_vec(),
    };
    let each = parts.iter().map(|part| context.cheapest(group.pick(part)));
    let mut candidate = Candidate::sequence(each.collect::<Option<_>>()?);
    if loses_reuse(context, group) {
        candidate.estimates.values_mut().for_each(|estimate| estimate.cost.traffic *= TUNING.lost_reuse);
    }
    Some(candidate)
}

/// Whether two parts sweep the same rows, which the second now finds in the cache.
pub fn loses_reuse(context: &Context, group: &Group) -> bool {
    let Some(&rows) = group.common().first().filter(|_| group.items.iter().all(Item::is_untiled)) else {
        return false;
    };
    let swept = |part: &Vec<usize>| {
        let items =
            part.iter().map(|&member| &group.items[member]).filter(|item| item.axes[0].counter == rows);
        unique(items.flat_map(|item| swept_arrays(context, item)))
    };
    let visits: Vec<_> = context.parts(group).iter().flat_map(swept).collect();
    // Beside a statement that comes back to its cells, the sweeps count for little.
    unique(visits.iter()).len() < visits.len()
        && !swept_arrays(context, &group.items[context.heaviest(group)]).is_empty()
}

/// The arrays of which each instance takes another cell.
fn swept_arrays(context: &Context, item: &Item) -> Vec<ArrayId> {
    let is_swept = |access: &&Access| {
        item.axes.len() > 1
            && !context.model.is_private(access.array)
            && item.axes.iter().all(|axis| access.has(axis.counter))
    };
    context
        .stmt(item)
        .accesses(&context.model.exprs)
        .into_iter()
        .filter(is_swept)
        .map(|access| access.array)
        .collect()
}
