//! Chooses the operands that a register tile reads from copies, and the cache tiles around those.

use super::context::Context;
use super::cost::{Arrangement, Body, Stride};
use super::group::{Group, Item, Tile};
use super::holds::{Touch, may_meet};
use super::nest::PartialNest;
use crate::math::{Term, Var};
use crate::model::{Access, ExprId, Op};
use crate::plan::{Dimension, Frame, Loop, Pack, Step, Survey};

/// In place, as where a survey fails, each step of the sums has a page of its own.
const IN_PLACE_DEPTH: i64 = 96;

/// Adds the largest subexpressions that lanes share with all rows, and rows with all lanes.
pub fn choose(context: &Context, group: &Group, body: &Body, shape: &mut Arrangement) {
    let (Some(lanes), Some(rows)) = (shape.lanes, shape.rows) else { return };
    if !can_pack(context, group) {
        return;
    }
    let (exprs, axes) = (&context.model.exprs, group.common());
    let is_stable = |access: &Access| {
        let read = Touch { item: &group.items[0], access, is_store: false };
        let writes = |item: &Item| {
            may_meet(context, Touch { item, access: &context.stmt(item).target, is_store: true }, read, &[])
        };
        access.dynamics.is_empty() && !body.is_temporary(access) && !group.items.iter().any(writes)
    };
    let stable: Vec<_> = body.loads().filter(|(_, read)| is_stable(read)).map(|(id, _)| id).collect();
    let slides = |id: ExprId| exprs[id].as_load().is_some_and(|read| !body.slides(read, &axes).is_empty());
    let is_private =
        |id: ExprId| exprs[id].as_load().is_some_and(|read| context.model.is_private(read.array));
    let tests = &context.stmt(&group.items[0]).place.when;
    let can_survey = |&test: &ExprId| {
        let reads = exprs.load_ids(&[test]);
        shape.is_under_shared_test(body)
            && !exprs.is_expensive(test)
            && !reads.is_empty()
            && reads.iter().all(|&id| stable.contains(&id) && (is_private(id) || !slides(id)))
    };
    if !tests.iter().all(can_survey) {
        return;
    }
    let roots: Vec<_> = body.stmts.iter().flat_map(|stmt| stmt.roots().split_off(tests.len())).collect();
    let operands = |across: Var, without: Var| -> Vec<ExprId> {
        let is_pure = |id: ExprId| {
            exprs[id].op().is_none_or(|op| op.errno().is_none())
                && (exprs[id].as_load().is_none() || (stable.contains(&id) && !slides(id)))
        };
        let can_copy = |id: ExprId| {
            !body.varies(id, without)
                && matches!(exprs[id].ty().bits(), 8 | 16 | 32 | 64)
                && exprs.reachable(&[id]).into_iter().all(is_pure)
        };
        let is_operand = |&id: &ExprId| {
            can_copy(id)
                && body.varies(id, across)
                && shape.inner.iter().any(|&sum| body.varies(id, sum))
                && !exprs.loads(&[id]).is_empty()
        };
        exprs.reachable_above(&roots, can_copy).into_iter().filter(is_operand).collect()
    };
    let lane_packs = operands(lanes, rows);
    let is_direct = |id: ExprId| {
        let load = if exprs[id].op() == Some(Op::FNeg) { exprs[id].operands()[0] } else { id };
        let stride = exprs[load].as_load().map(|read| body.stride(read, shape.inner[shape.inner.len() - 1]));
        matches!(stride, Some(Stride::Zero | Stride::Bytes(-512..=512)))
    };
    let would_repeat = |id: ExprId| {
        axes.iter().filter(|&&other| other != rows && !shape.inner.contains(&other)).any(|&other| {
            body.varies(id, other)
                != lane_packs.iter().any(|&pack| other != lanes && body.varies(pack, other))
        })
    };
    let mut row_packs = operands(rows, lanes);
    row_packs.retain(|&id| !lane_packs.is_empty() && !is_direct(id) && !would_repeat(id));
    (shape.lane_packs, shape.row_packs) = (lane_packs, row_packs);
}

fn can_pack(context: &Context, group: &Group) -> bool {
    let (first, place) = (&group.items[0], &context.stmt(&group.items[0]).place);
    let is_uniform = |item: &Item| context.stmt(item).place == *place && item.known == first.known;
    let bounds = context.instances(first).inequalities;
    context.machine.has_heap
        && context.options.tiling
        && group.items.iter().all(is_uniform)
        && bounds.iter().flat_map(|bound| bound.terms()).all(|(var, step)| var.is_param() || step.abs() == 1)
}

/// Opens the cache tiles and the copies, and anchors the two grouped loops at their tiles. The rows'
/// operand stays in the first-level cache, and the lanes' copy in the second.
pub fn open(
    nest: &mut PartialNest,
    body: &Body,
    shape: &Arrangement,
    row_loop: &mut Loop,
    lane_loop: &mut Loop,
) {
    let (context, lanes, rows) = (nest.context, shape.lanes.expect("lanes"), shape.rows.expect("rows"));
    let (caches, size, is_parallel) =
        (context.machine.caches, body.widest().bytes(), context.options.parallel);
    let bytes =
        |packs: &[ExprId]| packs.iter().map(|&id| context.model.exprs[id].ty().bytes()).sum::<i64>().max(1);
    let depth =
        (caches[0] / 2 / (shape.row_count * size) / 64 * 64).clamp(64, if size < 8 { 384 } else { 256 });
    let test = body.stmts[0].place.when.first().copied().filter(|_| !shape.lane_packs.is_empty());
    let (depth, lane_bytes) = if shape.lane_packs.is_empty() {
        (depth.min(IN_PLACE_DEPTH), 2 * size)
    } else {
        (if test.is_some() { depth.min(IN_PLACE_DEPTH) } else { depth }, bytes(&shape.lane_packs))
    };
    let shares_rows = is_parallel && tile_of(nest, lanes).is_some_and(|tile| tile.size <= 256);
    if !shape.row_packs.is_empty() || shares_rows {
        let height = if shares_rows { 192 } else { (2 << 20) / (depth * bytes(&shape.row_packs)) };
        row_loop.anchor = Some(confine(nest, rows, height, shape.row_count, shares_rows).level);
    }
    let sums = confine_sums(nest, &shape.inner, depth);
    nest.frames.extend(test.map(|test| survey(nest, body, test)));
    add(nest, body, &shape.row_packs, rows, row_loop, &sums);
    let columns = caches[1] / if is_parallel { 4 } else { 2 } / (depth * lane_bytes);
    lane_loop.anchor =
        Some(confine(nest, lanes, columns, lane_loop.step.group().expect("a group"), true).level);
    add(nest, body, &shape.lane_packs, lanes, lane_loop, &sums);
}

fn survey(nest: &PartialNest, body: &Body, test: ExprId) -> Frame {
    let (item, mut counters) = (&nest.items[0], nest.items[0].counters());
    counters.retain(|&counter| body.varies(test, counter));
    let is_kept = |var: Var| item.axis(var).is_none() || counters.contains(&var);
    let domain = nest.context.instances(item).project(is_kept).unwrap_or_else(|| vec![(-1).into()]);
    Frame::Survey(Survey {
        test,
        counters: body.only(Vec::new(), &[test]).by_falling_stride(counters),
        domain,
    })
}

fn tile_of(nest: &PartialNest, counter: Var) -> Option<Tile> {
    nest.items[0].axis(counter)?.tile
}

/// A tile of about `wanted` values of the axis, opened unless one is there.
fn confine(nest: &mut PartialNest, counter: Var, wanted: i64, unit: i64, is_parallel: bool) -> Tile {
    let tiles = &nest.context.tiles;
    for size in
        [tiles.first_level(counter, wanted, unit), tiles.second_level(counter, unit)].into_iter().flatten()
    {
        if tile_of(nest, counter).is_none_or(|tile| tile.size > size + size / 4) {
            nest.open(counter, Step::Tile(size.into()), is_parallel);
        }
    }
    tile_of(nest, counter).expect("copies need tiles")
}

/// Tiles the outermost sum so that a tile, with the whole of the others, has about `depth` steps.
fn confine_sums(nest: &mut PartialNest, sums: &[Var], depth: i64) -> Vec<(Var, Dimension)> {
    let (context, stmt) = (nest.context, nest.items[0].piece.stmt);
    let whole = |&counter: &Var| {
        let values = context.extents.values(stmt, &counter.into());
        let (first, count) = values.map_or((0.into(), 1.into()), |values| (values.first, values.count));
        let (origin, extent) =
            (context.name_formula(first), context.name_formula(Term::max([count, 1.into()])));
        (counter, Dimension { index: counter.into(), origin, extent })
    };
    let mut dimensions: Vec<_> = sums[1..].iter().map(whole).collect();
    let (origin, extent) = if dimensions.is_empty() {
        let tile = confine(nest, sums[0], depth, 1, false);
        (tile.level, tile.size.into())
    } else {
        let steps =
            dimensions.iter().fold(Term::from(1), |steps, (_, dimension)| steps.times(&dimension.extent));
        let depth = context.tiles.first_level(sums[0], depth, 1).expect("copies need tiles");
        let size = context.name_formula(Term::max([Term::from(depth).over(steps), 1.into()]));
        (nest.open(sums[0], Step::Tile(size.clone()), false), size)
    };
    dimensions.insert(0, (sums[0], Dimension { index: sums[0].into(), origin: origin.into(), extent }));
    dimensions
}

fn add(
    nest: &mut PartialNest,
    body: &Body,
    packs: &[ExprId],
    across: Var,
    group: &Loop,
    sums: &[(Var, Dimension)],
) {
    for &value in packs {
        let (item, tile) = (&nest.items[0], tile_of(nest, across).expect("it was tiled"));
        let along = || sums.iter().filter(|(sum, _)| body.varies(value, *sum));
        let is_kept =
            |var: Var| item.axis(var).is_none() || var == across || along().any(|(sum, _)| *sum == var);
        let domain = nest.context.instances(item).project(is_kept).unwrap_or_else(|| vec![(-1).into()]);
        nest.frames.push(Frame::Pack(Pack {
            value,
            domain,
            across: Dimension { index: across.into(), origin: tile.level.into(), extent: tile.size.into() },
            group: group.clone(),
            along: along().map(|(_, dimension)| dimension.clone()).collect(),
        }));
    }
}
