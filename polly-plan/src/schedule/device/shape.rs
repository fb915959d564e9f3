//! Spreads the independent loops of a kernel over blocks and threads.
//!
//! Neighbouring threads go along the loop whose accesses lie closest together, so that they coalesce.

use super::cost::{self, Count, Time};
use crate::math::{Aff, Var, unique};
use crate::model::Access;
use crate::plan::{Frame, Node};
use crate::schedule::context::Context;
use crate::schedule::group::{Group, Item};

/// The most that all OpenCL GPUs allow.
const BLOCK_THREADS: i64 = 256;
/// So many threads load together.
const WARP: i64 = 32;
/// The least that a load moves.
const SECTOR_BYTES: i64 = 32;
/// The cells of a thread's register tile, along one loop. Sixteen doubles leave room for their operands.
const MEMBERS: i64 = 4;
/// Each member has a copy of the code, so tiles are for kernels with at most so many operations.
const MOST_NODES_IN_SQUARE: usize = 80;
const MOST_NODES_IN_COLUMN: usize = 200;
/// A shorter loop would leave most of a tile idle.
const SHORTEST_TILED: i64 = 8;
/// A block of row sums has so many rows. With 32 doubles of each, they take half of the shared memory.
const STAGED_ROWS: i64 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    /// The caches catch what there is, as in a stencil.
    None,
    /// A product: each thread has a square of cells, and the block shares both operands.
    Square,
    /// A convolution: each thread has a column of cells, which share one operand in registers.
    Column,
    /// Sums along rows: the block loads them side by side, and each thread adds up its own.
    Rows,
}

#[derive(Clone, Copy)]
pub struct ThreadAxis {
    pub counter: Var,
    pub threads: i64,
    pub members: i64,
}

pub struct Shape<'a> {
    pub context: &'a Context<'a>,
    /// Each value of these has blocks of its own.
    pub batches: Vec<Var>,
    /// The one along which threads are neighbours comes last.
    pub axes: Vec<ThreadAxis>,
    pub reuse: Reuse,
    /// What to add to a counter whose loop is a window, so that all windows start together.
    pub shifts: Vec<(Var, Aff)>,
}

impl<'a> Shape<'a> {
    pub fn choose(context: &'a Context<'a>, group: &Group, grid: &[Var]) -> Self {
        let main = &group.items[context.heaviest(group)];
        let length = |counter| Count::of_loop(context, main, counter).term.as_constant().unwrap_or(i64::MAX);
        let mut closest_first: Vec<_> = grid.iter().rev().copied().filter(|&own| length(own) > 1).collect();
        closest_first.sort_by_cached_key(|&counter| scatter(context, &group.items, counter) as u64);

        let window = |&counter: &Var| {
            let origin = context.extents.window_origin(main.piece.stmt, counter)?;
            let is_in_grid = origin.vars().all(|var| grid.contains(&var));
            is_in_grid.then(|| (counter, -origin))
        };
        let shifts: Vec<_> = grid.iter().filter_map(window).collect();
        let long: Vec<_> =
            closest_first.iter().copied().filter(|&own| length(own) >= SHORTEST_TILED).collect();
        let may_tile = shifts.is_empty() && context.options.tiling && long.first() == closest_first.first();
        let tiled = may_tile.then(|| tile(context, &group.items, main, grid, &long)).flatten();
        let (reuse, axes) = tiled.unwrap_or_else(|| (Reuse::None, spread(&closest_first, length)));
        let is_batch = |counter: &Var| axes.iter().all(|axis| axis.counter != *counter);
        Self { context, batches: grid.iter().copied().filter(is_batch).collect(), axes, reuse, shifts }
    }

    pub fn is_in_grid(&self, counter: Var) -> bool {
        self.batches.contains(&counter) || self.axes.iter().any(|axis| axis.counter == counter)
    }

    pub fn time(&self, items: &[Item], launches: &[Count]) -> Time {
        cost::kernel_time(self, items, launches)
    }

    /// For the remark.
    pub fn describe(&self, kernel: &Node) -> Vec<String> {
        let model = self.context.model;
        let names: Vec<_> = self.axes.iter().map(|axis| model.name(axis.counter)).collect();
        let frames = kernel.leaves().into_iter().flat_map(|leaf| leaf.frames);
        let stages = frames.filter_map(|frame| if let Frame::Stage(all) = frame { Some(all) } else { None });
        let reads = stages.flatten().filter_map(|stage| model.exprs[stage.value].as_load());
        let shared = unique(reads.map(|read| model.array(read.array).name.clone()));
        let members: i64 = self.axes.iter().map(|axis| axis.members).product();
        let notes = [
            (!names.is_empty()).then(|| format!("{} in threads", names.join(" and "))),
            (members > 1).then(|| format!("{members} cells in each thread")),
            (!shared.is_empty()).then(|| format!("{} in shared memory", shared.join(" and "))),
        ];
        notes.into_iter().flatten().collect()
    }
}

/// The bytes that each further thread along a loop adds to a load or a store.
pub fn bytes_along(access: &Access, counter: Var) -> i64 {
    let (access, _) = access.interior();
    let step = access.offset.coefficient(counter).as_constant().filter(|_| !access.row.has(counter));
    step.map_or(SECTOR_BYTES, |step| step.abs().min(SECTOR_BYTES))
}

fn scatter(context: &Context, items: &[Item], counter: Var) -> f64 {
    let of = |item: &Item| {
        let accesses = context.stmt(item).accesses(&context.model.exprs);
        // The target counts twice: where two loops are alike for the reads, it decides.
        let bytes: i64 = accesses.iter().chain(&accesses[..1]).map(|own| bytes_along(own, counter)).sum();
        context.extents.weight(item.piece.stmt) * bytes as f64
    };
    items.iter().map(of).sum()
}

/// A warp along the closest loop, and the rest of the block along the next ones.
fn spread(closest_first: &[Var], length: impl Fn(Var) -> i64) -> Vec<ThreadAxis> {
    let most = |counter| (length(counter).min(BLOCK_THREADS) as u64).next_power_of_two() as i64;
    let (mut axes, mut left) = (Vec::new(), BLOCK_THREADS);
    for &counter in closest_first {
        let threads = most(counter).min(if axes.is_empty() { WARP } else { left });
        axes.extend((threads > 1).then_some(ThreadAxis { counter, threads, members: 1 }));
        left /= threads;
    }
    if let Some(closest) = axes.first_mut() {
        closest.threads = most(closest.counter).min(closest.threads * left);
    }
    axes.reverse();
    axes
}

/// None unless the main statement sums into a cell of the thread's own.
fn tile(
    context: &Context,
    items: &[Item],
    main: &Item,
    grid: &[Var],
    long: &[Var],
) -> Option<(Reuse, Vec<ThreadAxis>)> {
    let (stmt, exprs, (&columns, others)) = (context.stmt(main), &context.model.exprs, long.split_first()?);
    let sums: Vec<_> = main.counters().into_iter().filter(|counter| !grid.contains(counter)).collect();
    let &sum = sums.last()?;
    if !stmt.place.when.is_empty() || sums.iter().any(|&own| stmt.target.has(own)) {
        return None;
    }
    let mut operands = stmt.reads(exprs);
    operands.retain(|read| read.dynamics.is_empty() && read.has(sum));
    let is_long =
        Count::of_loop(context, main, sum).term.as_constant().is_none_or(|own| own >= SHORTEST_TILED);
    let can_stage = is_long && !slides(&operands, &sums, grid);
    let roots: Vec<_> = items.iter().flat_map(|item| context.stmt(item).roots()).collect();
    let nodes = exprs.reachable(&roots).len();

    let axis = |counter, threads, members| ThreadAxis { counter, threads, members };
    let only_along = |one, other| operands.iter().any(|read| read.has(one) && !read.has(other));
    let rows = others.iter().copied().find(|&rows| only_along(rows, columns) && only_along(columns, rows));
    match rows.filter(|_| context.options.register_tiling) {
        Some(rows) if can_stage && nodes <= MOST_NODES_IN_SQUARE && operands.len() <= 4 => {
            let side = BLOCK_THREADS.isqrt();
            Some((Reuse::Square, vec![axis(rows, side, MEMBERS), axis(columns, side, MEMBERS)]))
        }
        Some(rows) if nodes <= MOST_NODES_IN_COLUMN => {
            Some((Reuse::Column, vec![axis(rows, BLOCK_THREADS / WARP, MEMBERS), axis(columns, WARP, 1)]))
        }
        _ => (can_stage && operands.iter().any(|read| is_row(read, columns, sum)))
            .then(|| (Reuse::Rows, vec![axis(columns, STAGED_ROWS, 1)])),
    }
}

/// Whether each thread reads along a row of its own.
pub fn is_row(read: &Access, threads: Var, sum: Var) -> bool {
    bytes_along(read, threads) == SECTOR_BYTES && bytes_along(read, sum) == read.ty.bytes()
}

/// Whether an operand is a window that moves with the thread, which a rectangle would copy many times.
fn slides(operands: &[&Access], sums: &[Var], grid: &[Var]) -> bool {
    let are_alike = |read: &Access, sum: Var, own: Var| {
        let [first, second] = [sum, own].map(|counter| read.offset.coefficient(counter));
        !first.is_zero() && (first == second || first == -second)
    };
    operands.iter().any(|read| sums.iter().any(|&sum| grid.iter().any(|&own| are_alike(read, sum, own))))
}
