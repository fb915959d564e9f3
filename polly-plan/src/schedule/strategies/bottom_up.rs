//! Fills a table of intervals row by row from the bottom, where the source goes by length or by columns.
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
    // Each column starts at the diagonal and goes up, so its counter already rises from row to row.
    let starts_at_diagonal = |bound: &Aff| bound.terms() == [(length, 1), (row, 1)];
    let is_by_columns = || {
        context.stmt(main).place.domain.iter().any(starts_at_diagonal)
            && group.edges.iter().all(|edge| edge.is_forward_in(row))
    };
    if !context.options.reschedule
        || main.axes.len() != 3
        || !main.is_untiled()
        || group.is_parallel(length)
        || group.is_parallel(row)
    {
        return None;
    }
    let is_reversed = never_rises(row);
    (is_reversed || is_by_columns()).then_some(())?;
    let mut nest = PartialNest::new(context, &group.items);
    if is_reversed {
        nest.shift(row, &(Aff::from(row) * -2));
    }
    let in_panels = group.edges.iter().all(|edge| edge.is_forward_in(length));
    let candidate = in_panels
        .then(|| panels::open(PartialNest::new(context, &nest.items), row, length))
        .flatten()
        .or_else(|| {
            nest.open(row, Step::Point, false);
            nest.search_inside()
        })?;
    let is_blocked = candidate.decisions.iter().any(|decision| matches!(decision, Decision::Block { .. }));
    let reversal = Decision::Reverse { counter: context.model.name(row) };
    is_blocked.then(|| if is_reversed { candidate.deciding(reversal) } else { candidate })
}
