//! Runs the steps of a stencil tile by tile.
//!
//! ```text
//! for t: { for i: v[i] = f(u[i-1], u[i+1]);  for i: u[i] = f(v[i-1], v[i+1]); }
//!
//! for t_tile, x_tile:  for t:
//!   for i with i + 2t     in x_tile: v[i] = ...
//!   for i with i + 2t + 1 in x_tile: u[i] = ...
//! ```
//!
//! Valid if the skew and the shifts make every dependence point forward. Where borders wrap around, the
//! tiles cover only a [`Core`].

mod periodic;

use periodic::Core;

use crate::math::{Aff, Var, unique};
use crate::plan::Step;
use crate::schedule::candidate::Candidate;
use crate::schedule::context::Context;
use crate::schedule::decision::Decision;
use crate::schedule::group::{Group, Item};
use crate::schedule::nest::PartialNest;
use crate::schedule::shifts;
use crate::schedule::tuning::TUNING;

/// What is left of the traffic: the edges of a tile, and the lines that it moves between the caches.
const TRAFFIC_SHARE: f64 = 0.25;

/// Whole groups of rows, of each size that a sweep may take.
const BAND_ROWS: i64 = 12;

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    let (model, options) = (context.model, context.options);
    if !options.reschedule || !options.tiling || context.parts(group).len() > 1 {
        return None;
    }
    let (time, heaviest) = (group.ordered()?, context.heaviest(group));
    let sweeps_again = |item: &Item| {
        let target = &context.stmt(item).target;
        item.is_untiled()
            && item.piece.splits.is_empty()
            && (model.is_private(target.array) || !target.has(time))
    };
    let main = &group.items[heaviest];
    if main.axes.len() < 2 || main.axes[0].counter != time || !group.items.iter().all(sweeps_again) {
        return None;
    }
    let rank = main.axes.len() - 1;
    let coordinates =
        |item| coordinates(context, group, item, time, rank).filter(|found| found.len() == rank);
    let coordinates: Vec<_> = group.items.iter().map(coordinates).collect::<Option<_>>()?;
    let by_dimension: Vec<Vec<_>> =
        (0..rank).map(|dimension| coordinates.iter().map(|own| own[dimension].clone()).collect()).collect();
    let plain: Vec<_> =
        by_dimension.iter().map_while(|own| shifts::align(model, group, own, Some(time))).collect();
    let mut nest = PartialNest::new(context, &group.items);
    let mut time_tiles = nest.new_loop(time, Step::Tile(1.into()), false);
    let core = (plain.len() + 1..=rank.min(2))
        .rev()
        .find_map(|count| Core::find(context, group, &by_dimension[..count], time, time_tiles.level));
    let tiled = core.as_ref().map_or(&plain, |core| &core.values);
    // If nothing needs a skew, the sweeps are sums and not a stencil.
    tiled.iter().flatten().find(|value| value.has(time))?;

    let wanted_steps = match (options.parallel && tiled.len() == 1, rank) {
        // With one dimension of tiles, the steps are all that threads can share.
        (true, _) => 20,
        (false, 1) => 128,
        (false, 2) if group.is_perfect() => 40,
        (false, 2) => 24,
        // A tile moves on with each step, and what it leaves behind must stay in the last-level cache.
        (false, _) => 16,
    };
    let steps = context.tiles.first_level(time, wanted_steps, 1)?;
    time_tiles.step = Step::Tile(steps.into());
    let (mut levels, mut width) = (vec![time_tiles.level], i64::MAX);
    nest.open_as(time_tiles, time);
    let around = std::mem::take(&mut nest.frames);
    let rim = core.as_ref().map(|core| core.cut(context, &mut nest.items));
    let position = |item: &Item| {
        group.items.iter().position(|own| own.piece.stmt == item.piece.stmt).expect("it is from the group")
    };
    for (dimension, (values, wanted)) in tiled.iter().zip(tile_sizes(context, group, rank)).enumerate() {
        let counter = coordinates[heaviest][dimension].vars().find(|var| var.is_counter()).unwrap_or(time);
        let size = context.tiles.first_level(counter, wanted.max(1), 1)?;
        let own = nest.new_loop(counter, Step::Tile(size.into()), false);
        levels.push(own.level);
        nest.open_over(own, |_, item| values[position(item)].clone());
        if dimension + 1 == rank {
            width = size;
        }
    }
    nest.open(time, Step::Point, false);
    // Within a step too, each sweep finds the rows that the one before has just left.
    if rank == 2 && !group.is_perfect() {
        let rows = coordinates[heaviest][0].vars().find(|var| var.is_counter()).unwrap_or(time);
        let size = if options.process_unprofitable { TUNING.tiny_block_sizes[1] } else { BAND_ROWS };
        let own = nest.new_loop(rows, Step::Tile(size.into()), false);
        nest.open_over(own, |_, item| tiled[0][position(item)].clone());
    }
    nest.items.iter_mut().for_each(|item| item.swept_width = Some(width));

    let mut locality = context.locality(&group.items, context.machine.caches[2] / 3);
    locality.pays_when.push(context.extents.count(main.piece.stmt, time) - 2);
    let mut parts = vec![nest.search_inside()?];
    if let Some(items) = rim {
        let mut nest = PartialNest::new(context, &items);
        nest.open(time, Step::Point, false);
        nest.items.iter_mut().for_each(|item| item.swept_width = Some(i64::MAX));
        parts.push(nest.search_inside()?.into_edge_of(&parts[0]));
    }
    let mut candidate = Candidate::sequence(parts).within(around).saving_traffic(TRAFFIC_SHARE, locality);
    let has_reductions = group.edges.iter().any(|edge| edge.dependence.is_reduction);
    let keeps_pace = !has_reductions && (core.is_none() || tiled.len() > 1);
    candidate.pipelines.extend(keeps_pace.then(|| levels[usize::from(tiled.len() > 1)]));
    Some(candidate.deciding(Decision::TimeTile { counter: model.name(time), steps }))
}

/// Where in the grid an instance works: the subscripts of its store, or of its body's.
fn coordinates(context: &Context, group: &Group, item: &Item, time: Var, rank: usize) -> Option<Vec<Aff>> {
    let shared_target =
        |item: &Item| Some(&context.stmt(item).target).filter(|own| !context.model.is_private(own.array));
    // A scalar that is assigned once a step can be anywhere.
    if item.axes.len() == 1 && shared_target(item).is_none() {
        return Some(vec![Aff::default(); rank]);
    }
    let neighbours = group.items.iter().filter(|other| other.counters() == item.counters());
    let target = [item].into_iter().chain(neighbours).find_map(shared_target)?;
    let mut subscripts: Vec<Aff> = target.subscripts.iter().cloned().collect::<Option<_>>()?;
    // A constant last subscript picks a field, and a constant first one picks a buffer.
    while subscripts.len() > rank {
        let is_constant = |subscript: &Aff| item.axes.iter().all(|axis| !subscript.has(axis.counter));
        subscripts.remove(subscripts.iter().rposition(is_constant)?);
    }
    let is_covered = |counter: Var| subscripts.iter().any(|subscript| subscript.coefficient(counter) == 1);
    item.axes.iter().all(|axis| axis.counter == time || is_covered(axis.counter)).then_some(subscripts)
}

/// Sizes that keep a tile of all the arrays in the cache, with long contiguous rows.
fn tile_sizes(context: &Context, group: &Group, rank: usize) -> Vec<i64> {
    let uses = context.body(&group.items).uses().to_vec();
    let shared = uses.iter().map(|own| own.access).filter(|access| !context.model.is_private(access.array));
    let arrays = unique(shared.map(|access| (access.array, access.ty.bytes())));
    let (bytes, caches) = (arrays.iter().map(|(_, bytes)| bytes).sum::<i64>().max(1), context.machine.caches);
    match rank {
        1 => vec![caches[0] / 2 / bytes / 64 * 64],
        // Whole groups of rows, which a sweep in place runs as a wavefront.
        2 if group.is_perfect() => vec![(caches[1] / 2 / bytes / 1024 / 48).max(1) * 48, 1024],
        2 => vec![(caches[1] / 2 / bytes / 512 / BAND_ROWS).max(1) * BAND_ROWS, 512],
        _ => {
            let side = ((caches[1] / bytes / 216) as f64).sqrt().max(8.0) as i64;
            [vec![side / TUNING.swept_planes * TUNING.swept_planes; rank - 1], vec![1024]].concat()
        }
    }
}
