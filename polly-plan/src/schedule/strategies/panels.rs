//! Takes several rows of a table of intervals through one panel of columns, which then stays in the cache.
//!
//! ```text
//! for i downward, j, k: M[i][j] = min(M[i][j], M[i][k] + M[k + 1][j])
//!
//! for i_tile, j_tile:  for i: the cells of j_tile, blocked as a triangular solve
//! ```
//!
//! Valid if no dependence leads to an earlier row or to an earlier column. Each cell keeps the order of its
//! splits, and with it all ties.

use super::blocking::{self, Block};
use crate::math::Var;
use crate::plan::Step;
use crate::schedule::candidate::Candidate;
use crate::schedule::context::Context;
use crate::schedule::group::Group;
use crate::schedule::nest::PartialNest;
use crate::schedule::tuning::TUNING;

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    let &[rows, columns] = group.common().as_slice() else { return None };
    let main = &group.items[context.heaviest(group)];
    let is_forward = |counter: Var| {
        !group.is_parallel(counter) && group.edges.iter().all(|edge| edge.is_forward_in(counter))
    };
    let applies = context.options.reschedule
        && main.axes.len() == 3
        && main.is_untiled()
        && context.parts(group).len() == 1;
    (applies && is_forward(rows) && is_forward(columns))
        .then(|| open(PartialNest::new(context, &group.items), rows, columns))?
}

/// For a nest in which both loops may be tiled.
pub fn open(mut nest: PartialNest, rows: Var, columns: Var) -> Option<Candidate> {
    let context = nest.context;
    let height = context.tiles.first_level(rows, TUNING.panel_rows, 1)?;
    let size =
        if context.options.process_unprofitable { TUNING.tiny_block_sizes } else { TUNING.flat_block_sizes }
            [0];
    let mut row = PartialNest::new(context, &nest.items);
    row.open(rows, Step::Point, false);
    let row = context.group(row.items);
    (context.parts(&row).len() == 1 && row.ordered() == Some(columns)).then_some(())?;

    nest.open(rows, Step::Tile(height.into()), false);
    let block = Block { counter: columns, level: nest.open(columns, Step::Tile(size.into()), false), size };
    nest.open(rows, Step::Point, false);
    blocking::split_off(nest, &row, block, (0, true), 1)
}
