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
use crate::model::Access;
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
        let sweeps = |item: &Item| {
            let is_swept = |access: &&Access| {
                !context.model.is_private(access.array)
                    && item.axes.iter().all(|axis| access.has(axis.counter))
            };
            let accesses = context.stmt(item).accesses(&context.model.exprs).into_iter();
            accesses
                .filter(is_swept)
                .filter(|_| item.axes.len() > 1 && item.axes[0].counter == rows)
                .map(|access| access.array)
                .collect::<Vec<_>>()
        };
        unique(part.iter().flat_map(|&member| sweeps(&group.items[member])))
    };
    let visits: Vec<_> = context.parts(group).iter().flat_map(swept).collect();
    unique(visits.iter()).len() < visits.len()
}
