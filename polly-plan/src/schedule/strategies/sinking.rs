//! Tiles the parallel loops of an imperfect nest, so that they can sink into each of its statements.
//!
//! ```text
//! for b, i: { s = 0;  for k: s += A[b][k][i];  y[b][i] = s; }
//!
//! for b, i_tile: { for i: s[i] = 0;  for k, i: s[i] += A[b][k][i];  for i: y[b][i] = s[i]; }
//! ```
//!
//! A parallel loop that the main statement has no use for stays outside, as a batch. Valid since no
//! dependence crosses any of them.

use super::blocking;
use crate::math::Var;
use crate::plan::Step;
use crate::schedule::candidate::Candidate;
use crate::schedule::components::is_held_by_storage;
use crate::schedule::context::Context;
use crate::schedule::cost::{Arrangement, Body};
use crate::schedule::group::{Group, Item};
use crate::schedule::nest::PartialNest;
use crate::schedule::tuning::TUNING;

/// Each costs a search for a kernel.
const MOST_OTHER_SUMS: usize = 2;

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    if !context.options.reschedule || group.is_perfect() {
        return None;
    }
    let mut loose = group.parallel();
    loose.retain(|&counter| group.axis(counter).tile.is_none());
    loose.first()?;
    let (main, body, shape) = leader(context, group, &loose)?;
    let parts = context.parts(group).len();

    let shares_storage = is_held_by_storage(context.model, context.options, group);
    let is_used = |counter: Var| {
        [shape.lanes, shape.rows, shape.crossing].contains(&Some(counter)) || shape.inner.contains(&counter)
    };
    let (batch, sunk): (Vec<_>, Vec<_>) = loose
        .into_iter()
        .partition(|&counter| !is_used(counter) && (shares_storage || !shape.reuses_across(&body, counter)));
    let (batch, visits) = (body.by_falling_stride(batch), Visits::of(group));
    // Batches that read the same operand, as the right-hand sides of a solve do, can share a block.
    let is_shared = matches!(batch[..], [only] if shares_operand(&body, main, only));
    let blocks_alone = || {
        let own = context.parts(group).iter().find(|part| part.contains(&context.heaviest(group)));
        own.is_some_and(|part| blocking::freeing(context, &context.group(group.pick(part)), 2).is_some())
    };
    if is_shared && parts > 1 && (visits.is_blocked() || blocks_alone()) {
        return None;
    }
    if is_shared && let Some(blocked) = blocking::freeing(context, group, 2) {
        return Some(blocked);
    }
    let has_reuse = shape.is_register_tile() && shape.rows.is_some();
    let stays_whole =
        ((has_reuse && visits != Visits::LastBlock) || visits == Visits::Repeated) && !shares_storage;
    let tiles: Vec<_> = sunk
        .into_iter()
        .filter(|_| !stays_whole)
        .filter_map(|counter| Some((counter, tile_size(context, &body, &shape, visits, counter)?)))
        .collect();
    if batch.is_empty() && (tiles.is_empty() || (parts > 1 && main.axes.len() == 1)) {
        return None;
    }
    let mut nest = PartialNest::new(context, &group.items);
    batch.iter().for_each(|&counter| _ = nest.open(counter, Step::Point, true));
    tiles.iter().for_each(|&(counter, size)| _ = nest.open(counter, Step::Tile(size.into()), true));
    nest.search_inside()
}

/// The statement to choose the tiles for, with its body and its shape. That is the heaviest, unless it has
/// no use for the parallel loops while a sum beside it has, as in the normalization of rows.
fn leader<'a, 'g>(
    context: &Context<'a>,
    group: &'g Group,
    loose: &[Var],
) -> Option<(&'g Item, Body<'a>, Arrangement)> {
    let shaped = |main: &'g Item| {
        let is_beside =
            |item: &&Item| item.counters() == main.counters() && item.piece.splits == main.piece.splits;
        let kernel = context.group(group.items.iter().filter(is_beside).cloned().collect());
        let shape = context.cheapest_kernel(&kernel)?.estimates.remove(&main.piece.stmt)?.shape;
        Some((main, context.body(&kernel.items), shape))
    };
    let has_loose_lanes =
        |(.., shape): &(&Item, Body, Arrangement)| shape.lanes.is_some_and(|lanes| loose.contains(&lanes));
    let heaviest = shaped(&group.items[context.heaviest(group)])?;
    if has_loose_lanes(&heaviest) || heaviest.2.rows.is_some() || !heaviest.0.is_untiled() {
        return Some(heaviest);
    }
    let is_other_sum = |item: &&Item| {
        let stmt = context.stmt(item);
        item.axes.len() == heaviest.0.axes.len()
            && item.counters() != heaviest.0.counters()
            && stmt.place.loops.last().is_some_and(|&inner| !stmt.target.has(inner))
    };
    let sums = group.items.iter().filter(is_other_sum).take(MOST_OTHER_SUMS);
    Some(sums.filter_map(shaped).find(has_loose_lanes).unwrap_or(heaviest))
}

/// How often a common loop that must stay in order comes back to the same cells.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Visits {
    Once,
    Repeated,
    Block,
    LastBlock,
}

impl Visits {
    fn of(group: &Group) -> Self {
        let mut axes = group.common().into_iter().map(|counter| group.axis(counter));
        match group.ordered() {
            None => Self::Once,
            _ if !axes.clone().any(|axis| axis.tile.is_some() && !group.is_parallel(axis.counter)) => {
                Self::Repeated
            }
            _ if axes.any(|axis| axis.blockings == TUNING.block_sizes.len()) => Self::LastBlock,
            _ => Self::Block,
        }
    }

    fn is_blocked(self) -> bool {
        matches!(self, Self::Block | Self::LastBlock)
    }
}

/// Whether an operand varies with all loops of the main statement but this one.
fn shares_operand(body: &Body, main: &Item, counter: Var) -> bool {
    body.loads().any(|(id, _)| {
        main.axes.iter().all(|axis| body.varies(id, axis.counter) != (axis.counter == counter))
    })
}

fn tile_size(
    context: &Context,
    body: &Body,
    shape: &Arrangement,
    visits: Visits,
    counter: Var,
) -> Option<i64> {
    let (bytes, width) = (body.widest().bytes(), context.machine.lanes(body.widest()));
    let has_reuse = shape.is_register_tile() && shape.rows.is_some();
    let (wanted, unit) = match shape.rows == Some(counter) {
        true if has_reuse && visits != Visits::LastBlock => {
            (if context.options.parallel { 192 } else { 480 }, shape.row_count)
        }
        true => (2 * shape.row_count, shape.row_count),
        // Each lane has a whole row, which the next statement should still find in the cache.
        false
            if shape.transposed.is_some()
                && shape.lanes == Some(counter)
                && !shape.inner.contains(&counter) =>
        {
            (width * shape.vectors, width * shape.vectors)
        }
        false if visits != Visits::Once => (TUNING.narrow_bytes / bytes, width),
        false => (if has_reuse { 1024 } else { 4096 / bytes }, width * shape.vectors),
    };
    context.tiles.first_level(counter, wanted, unit)
}
