//! Takes a few rows at a time through all the steps of the smallest block.
//!
//! ```text
//! for k in a block, i, j in the block: A[i][j] -= A[i][k] * A[k][j]
//!
//! for i_tile of 8:  for k, i, j: ...
//! ```
//!
//! The block is revisited at each of its steps. Where that walks down columns, rows that lie a power
//! of two apart share one cache set. Valid if no dependence crosses the rows.

use crate::math::Var;
use crate::plan::Step;
use crate::schedule::candidate::Candidate;
use crate::schedule::context::Context;
use crate::schedule::group::Group;
use crate::schedule::nest::PartialNest;
use crate::schedule::tuning::TUNING;

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    let is_last_block = |counter: Var| {
        group.axis(counter).blockings == TUNING.block_sizes.len() && !group.is_parallel(counter)
    };
    if group.is_perfect() || !group.common().into_iter().any(is_last_block) || context.parts(group).len() > 1
    {
        return None;
    }
    let body = context.body(&group.items);
    let rows = group.parallel().into_iter().find(|&counter| {
        group.axis(counter).tile.is_none_or(|tile| tile.size > TUNING.strip_rows)
            && body.stmts.iter().all(|stmt| {
                context.model.is_private(stmt.target.array) || body.stride(&stmt.target, counter).is_far()
            })
    })?;
    let mut nest = PartialNest::new(context, &group.items);
    nest.open(rows, Step::Tile(TUNING.strip_rows.into()), true);
    nest.search_inside()
}
