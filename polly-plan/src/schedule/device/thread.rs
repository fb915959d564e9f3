//! Opens the loops of one kernel: its grid, and then what each thread runs, in the source's order.
//!
//! ```text
//! kernel
//!   blocks of i_tile, j_tile; threads of i, j, with 4 x 4 cells each
//!     hold C[i][j] in registers
//!       for k_tile:
//!         copy A[i][k] and B[k][j] for all threads of the block
//!         for k: C[i][j] += A[i][k] * B[k][j]
//! ```

use super::shape::{self, Reuse, Shape};
use crate::math::{Aff, System, Var};
use crate::model::{ArrayId, ExprId};
use crate::plan::{Dimension, Frame, Grid, Loop, Node, Stage, Step};
use crate::schedule::candidate::Candidate;
use crate::schedule::group::{Group, Item};
use crate::schedule::holds::holds;
use crate::schedule::nest::PartialNest;

/// The least that OpenCL promises.
const SHARED_BYTES: i64 = 32 << 10;
/// The steps of a sum from one copy to the next.
const SQUARE_DEPTH: i64 = 16;
const ROWS_DEPTH: i64 = 32;

pub fn kernel(shape: &Shape, items: &[Item]) -> Node {
    let mut nest = PartialNest::new(shape.context, items);
    shape.shifts.iter().for_each(|(counter, shift)| nest.shift(*counter, shift));
    let mut open = |counter: Var, step: Step, anchor: Option<Var>| {
        let own = Loop { is_threaded: true, anchor, ..nest.new_loop(counter, step, true) };
        let level = own.level;
        nest.open_as(own, counter);
        level
    };
    shape.batches.iter().for_each(|&counter| _ = open(counter, Step::Point, None));
    let tiles: Vec<_> = shape
        .axes
        .iter()
        .map(|axis| open(axis.counter, Step::Tile((axis.threads * axis.members).into()), None))
        .collect();
    let mut groups = Vec::new();
    for (axis, &tile) in shape.axes.iter().zip(&tiles) {
        let step = if axis.members > 1 { Step::Rows(axis.members) } else { Step::Point };
        let level = open(axis.counter, step, Some(tile));
        groups.extend((axis.members > 1).then_some(level));
    }
    let written = items.iter().map(|item| shape.context.stmt(item).target.array).collect();
    let body = Thread { shape, tiles, groups, written }.body(nest.items, true);
    let grid = Grid { blocks: shape.batches.len() + shape.axes.len(), threads: shape.axes.len() };
    nest.frames.into_iter().rfold(body, Node::within).within(Frame::Kernel(grid))
}

struct Thread<'a> {
    shape: &'a Shape<'a>,
    /// For each axis of the threads, the level of the block's tile.
    tiles: Vec<Var>,
    /// The levels along which a thread has several members.
    groups: Vec<Var>,
    /// By the kernel.
    written: Vec<ArrayId>,
}

impl Thread<'_> {
    fn body(&self, items: Vec<Item>, is_outermost: bool) -> Node {
        let group = Group::new(&[], items);
        let nodes = group.source_parts().into_iter().map(|part| self.nest(group.pick(&part), is_outermost));
        Node::sequence(nodes.collect())
    }

    /// The items share their outermost axis, if they have any.
    fn nest(&self, items: Vec<Item>, is_outermost: bool) -> Node {
        let (context, loops) = (self.shape.context, items[0].counters());
        let Some((&innermost, outer)) = loops.split_last() else {
            return Candidate::straight_line(items).node;
        };
        let is_perfect = items.iter().all(|item| item.counters() == loops);
        let mut nest = PartialNest::new(context, &items);
        let Some(held) = is_perfect.then(|| self.held(&items, &loops)).flatten() else {
            nest.open(loops[0], Step::Point, false);
            return nest.frames.into_iter().rfold(self.body(nest.items, false), Node::within);
        };
        nest.frames.push(held);
        outer.iter().for_each(|&counter| _ = nest.open(counter, Step::Point, false));
        let (operands, depth) = if is_outermost { self.operands(&items, innermost) } else { (Vec::new(), 0) };
        if !operands.is_empty() {
            let origin = nest.open(innermost, Step::Tile(depth.into()), false).into();
            let along = Dimension { index: innermost.into(), origin, extent: depth.into() };
            let stages = operands.iter().map(|&(value, axis)| self.stage(&items[0], value, axis, &along));
            nest.frames.push(Frame::Stage(stages.collect()));
        }
        nest.open(innermost, Step::Point, false);
        nest.frames.into_iter().rfold(Candidate::straight_line(nest.items).node, Node::within)
    }

    /// The members of a thread are independent, so what one of them may hold, each may.
    fn held(&self, items: &[Item], loops: &[Var]) -> Option<Frame> {
        let Frame::Hold(mut cells) = holds(self.shape.context, items, loops, &[], false)? else {
            return None;
        };
        for cell in &mut cells {
            cell.domain = System::of(&cell.domain).project(|var| !self.groups.contains(&var))?;
        }
        Some(Frame::Hold(cells))
    }

    /// The loads to copy, each with the one axis of the threads that it varies with, and for how many steps.
    fn operands(&self, items: &[Item], sum: Var) -> (Vec<(ExprId, usize)>, i64) {
        let (Shape { context, axes, reuse, .. }, first) = (self.shape, &items[0]);
        let (exprs, place) = (&context.model.exprs, &context.stmt(first).place);
        let depth = if *reuse == Reuse::Square { SQUARE_DEPTH } else { ROWS_DEPTH };
        let is_alike =
            |item: &Item| context.stmt(item).place == *place && item.piece.splits == first.piece.splits;
        // Only then is it exact to project an axis away.
        let has_unit_steps = |bound: &Aff| axes.iter().all(|axis| bound.coefficient(axis.counter).abs() <= 1);
        if !matches!(reuse, Reuse::Square | Reuse::Rows)
            || !place.when.is_empty()
            || !items.iter().all(is_alike)
            || !place.domain.iter().chain(&first.piece.splits).all(has_unit_steps)
        {
            return (Vec::new(), depth);
        }
        let roots: Vec<_> = items.iter().flat_map(|item| context.stmt(item).roots()).collect();
        let mut room = SHARED_BYTES;
        let operand = |value: ExprId| {
            let read = exprs[value].as_load()?;
            let varying: Vec<_> = (0..axes.len()).filter(|&axis| read.has(axes[axis].counter)).collect();
            let &[axis] = varying.as_slice() else { return None };
            let bytes = depth * self.pitch(axis) * read.ty.bytes();
            let pays = *reuse == Reuse::Square || shape::is_row(read, axes[axis].counter, sum);
            let is_plain = read.has(sum) && read.dynamics.is_empty() && !self.written.contains(&read.array);
            (pays && is_plain && bytes <= room).then(|| room -= bytes).map(|()| (value, axis))
        };
        (exprs.load_ids(&roots).into_iter().filter_map(operand).collect(), depth)
    }

    /// The cells of one step in a copy. The padding spreads a column over the banks, and keeps members aligned.
    fn pitch(&self, axis: usize) -> i64 {
        let own = self.shape.axes[axis];
        (own.threads + 1) * own.members
    }

    fn stage(&self, user: &Item, value: ExprId, axis: usize, along: &Dimension) -> Stage {
        let (context, own) = (self.shape.context, self.shape.axes[axis]);
        let is_other =
            |var: Var| var != own.counter && self.shape.axes.iter().any(|axis| axis.counter == var);
        let instances = context.model.system(&context.stmt(user).place.domain).and_all(&user.piece.splits);
        let read = context.model.exprs[value].as_load().expect("an operand is a load");
        let step = |index: &Aff| index.vars().map(|counter| shape::bytes_along(read, counter)).sum::<i64>();
        let extent = (own.threads * own.members).into();
        let across = Dimension { index: own.counter.into(), origin: self.tiles[axis].into(), extent };
        Stage {
            value,
            domain: instances.project(|var| !is_other(var)).unwrap_or_else(|| vec![(-1).into()]),
            is_read_along: step(&along.index) < step(&across.index),
            along: along.clone(),
            across,
            pitch: self.pitch(axis),
        }
    }
}
