//! Opens the source's next loop, and searches on inside it.
//!
//! ```text
//! for k: { for i: ...;  for j: ...; }
//!
//! for k: the best for { for i: ...;  for j: ...; }
//! ```
//!
//! This is always valid, so the search never gets stuck.

use super::distribution;
use crate::plan::Step;
use crate::schedule::candidate::Candidate;
use crate::schedule::context::Context;
use crate::schedule::cost::{Arrangement, Cost};
use crate::schedule::group::Group;
use crate::schedule::nest::PartialNest;

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    let (&outermost, may_reorder) = (group.common().first()?, context.options.reschedule);
    let has_parts = may_reorder && context.parts(group).len() > 1;
    let is_needless = if has_parts {
        !distribution::loses_reuse(context, group)
    } else {
        may_reorder && group.is_perfect()
    };
    if is_needless {
        return None;
    }
    let counter = group.ordered().filter(|_| may_reorder && !has_parts).unwrap_or(outermost);
    let mut nest = PartialNest::new(context, &group.items);
    nest.open(counter, Step::Point, group.is_parallel(counter));
    match nest.items.iter().all(|item| item.axes.is_empty()) {
        true => Some(nest.finish(&Arrangement::default(), Cost { cached: 1.0, traffic: 0.0 }, Vec::new())),
        false => nest.search_inside(),
    }
}
