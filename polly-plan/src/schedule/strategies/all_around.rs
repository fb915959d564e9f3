//! Blocks a loop whose steps update the cells on all sides of their pivot, as an inversion does.
//!
//! ```text
//! for k, i != k, j: A[i][j] -= f[k][i] * P[k][j]
//!
//! for k_tile:
//!   the instances with i or j inside the tile;
//!   a register tile for each of the four corners
//! ```
//!
//! Valid for any cuts: the pieces are ordered by their dependences.

use super::blocking::{Block, Cut, cuts, set_blockings};
use crate::math::Aff;
use crate::plan::Step;
use crate::schedule::candidate::Candidate;
use crate::schedule::context::Context;
use crate::schedule::decision::Decision;
use crate::schedule::group::{Group, Item};
use crate::schedule::nest::PartialNest;
use crate::schedule::tuning::TUNING;

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    let (options, main) = (context.options, &group.items[context.heaviest(group)]);
    let counter = group
        .ordered()
        .filter(|_| options.reschedule && options.tiling && context.parts(group).len() == 1)?;
    let reads_panels = |item: &Item| {
        let reads = context.stmt(item).reads(&context.model.exprs);
        reads.iter().all(|read| context.model.is_private(read.array) || !read.has(counter))
    };
    if main.axes.len() != 3 || main.axes[0].counter != counter || !main.is_untiled() || !reads_panels(main) {
        return None;
    }
    let size =
        if options.process_unprofitable { TUNING.tiny_block_sizes[1] } else { TUNING.single_block_size };
    let mut nest = PartialNest::new(context, &group.items);
    let block = Block { counter, level: nest.open(counter, Step::Tile(size.into()), false), size };
    set_blockings(&mut nest.items, counter, TUNING.block_sizes.len(), false);

    // Statements in one loop are cut alike.
    let deepest = nest.items.iter().filter(|item| item.axes.len() == 3);
    let all = crate::math::unique(deepest.flat_map(|item| cuts(context, group, item, block)));
    let sides = |item: &Item, depth: usize| -> Vec<Aff> {
        let own = all.iter().filter(|cut| item.axes.get(depth).is_some_and(|axis| axis.counter == cut.axis));
        own.map(|Cut { outside, .. }| outside.clone()).collect()
    };
    if sides(main, 1).is_empty() || sides(main, 2).len() != 2 {
        return None;
    }
    let mut pieces = Vec::new();
    for item in &nest.items {
        let (far_rows, near_rows) = split(context, item, sides(item, 1));
        pieces.extend(near_rows);
        for rows in far_rows {
            let (corners, near_columns) = split(context, &rows, sides(item, 2));
            pieces.extend(near_columns.into_iter().chain(corners));
        }
    }
    let mut candidate = PartialNest { items: pieces, ..nest }.search_inside()?;
    let has_blocks = context.extents.count(main.piece.stmt, counter) - 4 * size;
    candidate.estimates.values_mut().for_each(|estimate| estimate.pays_when.push(has_blocks.clone()));
    Some(candidate.deciding(Decision::Block { counter: context.model.name(counter) }))
}

/// The pieces beyond each side, and the one between.
fn split(context: &Context, item: &Item, sides: Vec<Aff>) -> (Vec<Item>, Option<Item>) {
    let runs = |piece: &Item| !context.instances(piece).is_empty();
    let (mut rest, mut beyond) = (item.clone(), Vec::new());
    for outside in sides {
        beyond.extend(Some(rest.clone().split(outside.clone())).filter(runs));
        rest = rest.split(outside.complement());
    }
    (beyond, Some(rest).filter(runs))
}
