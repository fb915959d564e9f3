//! Puts independent iterations in lanes and rows, around the loops that must stay in order.
//!
//! ```text
//! for i, j, k: C[i][j] += A[i][k] * B[k][j]
//!
//! for k_tile, j_tile:  pack B
//!   for i in rows of 6, j in 2 vectors:  hold C
//!     for k: ...
//! ```
//!
//! Nothing here knows what the body computes: the shape follows from which operand varies with
//! which loop. Valid since no dependence crosses the lanes or the rows, and each sum keeps its order.

use crate::math::Var;
use crate::model::{ExprId, Op};
use crate::plan::Step;
use crate::schedule::candidate::Candidate;
use crate::schedule::context::Context;
use crate::schedule::cost::{self, Arrangement, Body, Cost, Stride};
use crate::schedule::group::Group;
use crate::schedule::holds::holds;
use crate::schedule::nest::PartialNest;
use crate::schedule::packs;
use crate::schedule::shifts::Windows;
use crate::schedule::tuning::TUNING;

/// About the side of the cache tiles around copies.
const PACKED_SIDE: f64 = 256.0;

struct RegisterTile {
    shape: Arrangement,
    cycles: f64,
}

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    let (parallel, sums) = (group.parallel(), group.in_order());
    let windows = Windows::of(context, group, &sums);
    let body = windows.slant(context.body(&group.items));
    let stores = body.uses().iter().filter(|own| own.is_store).map(|own| own.access);
    let accumulates =
        stores.into_iter().all(|target| sums.iter().all(|&sum| body.stride(target, sum) == Stride::Zero));
    if sums.is_empty() || !(accumulates || sums.len() == 1) || !context.can_vectorize(&body) {
        return None;
    }
    let latency = cost::latency(context.machine, &body, 1, |read| group.carries(read));
    // Ties go to the inner loops: an outer one is more often a depth or a batch of one.
    let shapes = parallel.iter().rev().flat_map(|&lanes| {
        let others = parallel
            .iter()
            .filter(move |&&rows| rows != lanes && context.options.register_tiling && accumulates);
        let shape = Arrangement { lanes: Some(lanes), ..Arrangement::along(sums.clone()) };
        others.map(|&rows| Some(rows)).chain([None]).map(move |rows| Arrangement { rows, ..shape.clone() })
    });
    let tiles = shapes.filter_map(|shape| size(context, group, &body, shape, latency, windows.is_empty()));
    Some(build(context, group, &body, &windows, tiles.min_by(|a, b| a.cycles.total_cmp(&b.cycles))?))
}

/// The best numbers of rows and vectors, and the copies, for a choice of loops.
fn size(
    context: &Context,
    group: &Group,
    body: &Body,
    mut shape: Arrangement,
    latency: f64,
    may_pack: bool,
) -> Option<RegisterTile> {
    let (machine, exprs, lanes, rows) = (context.machine, &context.model.exprs, shape.lanes?, shape.rows);
    let (stmt, width) = (context.typical(&group.items), machine.lanes(body.widest()));
    let streams = |id: ExprId| shape.inner.iter().any(|&counter| body.varies(id, counter));
    let lane_loads: Vec<_> = body
        .loads()
        .filter(|&(id, read)| body.varies(id, lanes) && streams(id) && !body.is_temporary(read))
        .collect();
    let is_shared = |id: ExprId| rows.is_some_and(|rows| !body.varies(id, rows));
    if rows.is_some() && !lane_loads.iter().any(|&(id, _)| is_shared(id)) {
        return None;
    }
    let is_narrow =
        group.axis(lanes).tile.is_some_and(|tile| tile.size * body.widest().bytes() <= TUNING.narrow_bytes);
    let is_short =
        shape.inner.iter().map(|&counter| context.extents.trips(stmt, counter)).product::<f64>() <= 16.0;
    let is_retraced = |read| !may_pack || !body.slides(read, &group.common()).is_empty();
    shape.is_resident =
        is_narrow || is_short || lane_loads.iter().all(|&(id, read)| is_shared(id) || is_retraced(read));
    if may_pack {
        packs::choose(context, group, body, &mut shape);
    }

    let packed = shape.packed();
    let evaluated = body.evaluated(&packed);
    let accumulators = body.stmts.iter().filter(|stmt| !body.is_temporary(&stmt.target)).count() as i64;
    let is_loaded = |id: ExprId| packed.contains(&id) || exprs[id].as_load().is_some();
    let shared =
        evaluated.iter().filter(|&&id| is_shared(id) && body.varies(id, lanes) && is_loaded(id)).count()
            as i64;
    let is_one_step = machine.has_fma
        && body
            .stmts
            .iter()
            .all(|stmt| matches!(exprs[stmt.value].op(), Some(Op::Intrinsic("fmuladd" | "fma"))));
    let spare = if is_one_step { 1 } else { 2 } + evaluated.len() as i64 / 12;
    let copy = |&id: &ExprId| match body.varies(id, lanes) {
        true => {
            exprs
                .loads(&[id])
                .iter()
                .map(|read| cost::load_slots(machine, body, read, lanes, width))
                .sum::<f64>()
                / width as f64
        }
        false => 1.0,
    };
    let copying = packed.iter().map(copy).sum::<f64>() / TUNING.usual_trips;

    let given = |position: usize| context.tiles.registers(position).map(|size| vec![size]);
    let row_counts = rows.map_or(vec![1], |_| given(0).unwrap_or(vec![2, 3, 4, 6, 8, 12]));
    let vector_counts = given(1).unwrap_or(if is_narrow { vec![1, 2, 4, 8] } else { vec![1, 2, 4] });
    let sizes = row_counts.iter().flat_map(|&rows| vector_counts.iter().map(move |&vectors| (rows, vectors)));
    let is_possible = |&(rows, vectors): &(i64, i64)| {
        // Each row keeps the value that it has tested.
        let tested = if shape.is_under_shared_test(body) { rows + 2 } else { 0 };
        let fits = accumulators * rows * vectors + shared * vectors + spare + tested <= machine.registers
            || given(0).is_some();
        let is_small = rows * vectors * evaluated.len() as i64 <= TUNING.largest_tile_body;
        (rows * vectors == 1 || (fits && is_small)) && (vectors == 1 || context.options.register_tiling)
    };
    let tile = |(row_count, vectors): (i64, i64)| {
        let shape = Arrangement { row_count, vectors, ..shape.clone() };
        let waste = |counter: Var, size: i64| waste(context, group, &shape, counter, size);
        let cycles = (cost::cycles(machine, body, &shape, latency) + copying)
            * waste(lanes, width * vectors)
            * rows.map_or(1.0, |rows| waste(rows, row_count));
        // Of two equal shapes, the one with fewer vectors streams less from the second-level cache.
        RegisterTile { cycles: cycles * (1.0 + 0.01 * vectors as f64), shape }
    };
    sizes.filter(is_possible).map(tile).min_by(|a, b| a.cycles.total_cmp(&b.cycles))
}

/// The work of a grouped loop, idle members included, over its useful work.
fn waste(context: &Context, group: &Group, shape: &Arrangement, counter: Var, size: i64) -> f64 {
    let (trips, size) = (context.trips(group, counter), size as f64);
    let edge = if trips == TUNING.usual_trips {
        1.0 + size / 4.0 / trips
    } else {
        (trips / size).ceil() * size / trips
    };
    let mut bounds = group.items.iter().flat_map(|item| &context.stmt(item).place.domain);
    let is_ragged = bounds.any(|bound| bound.has(counter) && shape.inner.iter().any(|&sum| bound.has(sum)));
    edge * if is_ragged { 1.05 } else { 1.0 }
}

fn build(context: &Context, group: &Group, body: &Body, windows: &Windows, tile: RegisterTile) -> Candidate {
    let (shape, machine) = (&tile.shape, context.machine);
    let (lanes, width) = (shape.lanes.expect("a register tile has lanes"), machine.lanes(body.widest()));
    let mut others = group.parallel();
    others.retain(|&counter| counter != lanes && Some(counter) != shape.rows);
    let (inside, outside): (Vec<_>, Vec<_>) =
        body.by_falling_stride(others).into_iter().partition(|&counter| shape.reuses_across(body, counter));
    let mut nest = PartialNest::new(context, &group.items);
    outside.iter().for_each(|&counter| _ = nest.open(counter, Step::Point, true));

    let mut lane_loop = nest.new_loop(lanes, Step::Lanes { lanes: width, vectors: shape.vectors }, true);
    let mut row_loop = shape.rows.map(|rows| (nest.new_loop(rows, Step::Rows(shape.row_count), true), rows));
    // Under a test that cannot be surveyed nothing is copied, but the same tiles keep the lanes' operand in the cache.
    let is_tested = shape.is_under_shared_test(body);
    let packs = !shape.packed().is_empty() || (is_tested && context.options.tiling && windows.is_empty());
    if let Some((row_loop, _)) = row_loop.as_mut().filter(|_| packs) {
        packs::open(&mut nest, body, shape, row_loop, &mut lane_loop);
        inside.iter().for_each(|&counter| _ = nest.open(counter, Step::Point, true));
    }
    let mut groups = Vec::from_iter(row_loop);
    groups.insert(if packs { groups.len() } else { 0 }, (lane_loop, lanes));
    let sizes: Vec<_> =
        groups.iter().map(|(own, counter)| (*counter, own.step.group().expect("a group"))).collect();
    let reaches: Vec<_> = sizes.iter().map(|&(counter, size)| (counter, size - 1)).collect();
    let held = holds(context, &nest.items, &shape.inner, &reaches, is_tested);
    groups.into_iter().for_each(|(own, counter)| nest.open_as(own, counter));
    nest.frames.extend(held);
    windows.shift(&mut nest);
    shape.inner.iter().for_each(|&counter| _ = nest.open(counter, Step::Point, false));

    let order =
        outside.iter().chain(&inside).chain(sizes.iter().map(|(counter, _)| counter)).chain(&shape.inner);
    let mut loops = context.large_loops(group, order.copied());
    if packs {
        loops.extend(
            loops.clone().into_iter().skip(outside.len()).map(|(own, trips)| (own, trips.min(PACKED_SIDE))),
        );
    }
    loops.extend(sizes.iter().map(|&(counter, size)| (counter, size as f64)));
    nest.finish(
        shape,
        Cost { cached: tile.cycles, traffic: cost::traffic(machine, body, &loops) },
        Vec::new(),
    )
}
