//! Fills a table of intervals row by row from the bottom, where the source goes by length.
//!
//! ```text
//! for length, i, k: M[i][i + length] = min(.., M[i][k] + M[k + 1][i + length])
//!
//! for i downward:  for length, k: ...
//! ```
//!
//! Each row is then a triangular solve along memory, which blocking turns into lanes. Valid if no
//! dependence leads to a greater `i`. Within a row the source's order stays, and with it all ties.

use super::panels;
use crate::math::{Aff, Var};
use crate::plan::Step;
use crate::schedule::candidate::Candidate;
use crate::schedule::context::Context;
use crate::schedule::decision::Decision;
use crate::schedule::group::Group;
use crate::schedule::nest::PartialNest;

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    let &[length, row, ..] = group.common().as_slice() else { return None };
    let main = &group.items[context.heaviest(group)];
    let never_rises =
        |counter: Var| group.edges.iter().all(|edge| matches!(edge.distance(counter), (_, Some(..=0))));
    if !context.options.reschedule
        || main.axes.len() != 3
        || !main.is_untiled()
        || group.is_parallel(length)
        || group.is_parallel(row)
        || !never_rises(row)
    {
        return None;
    }
    let mut nest = PartialNest::new(context, &group.items);
    nest.shift(row, &(Aff::from(row) * -2));
    let in_panels = group.edges.iter().all(|edge| edge.is_forward_in(length));
    let candidate = in_panels
        .then(|| panels::open(PartialNest::new(context, &nest.items), row, length))
        .flatten()
        .or_else(|| {
            nest.open(row, Step::Point, false);
            nest.search_inside()
        })?;
    let is_blocked = candidate.decisions.iter().any(|decision| matches!(decision, Decision::Block { .. }));
    is_blocked.then(|| candidate.deciding(Decision::Reverse { counter: context.model.name(row) }))
}
