//! What a region takes on the device and on the CPU, as formulas that the guard evaluates.
//!
//! None of the device's figures is measured. They describe a modest GPU on PCIe, and the runtime takes a
//! region back from the device if that proves slower than the estimate for the CPU.

use std::collections::BTreeMap;

use super::Rival;
use super::shape::{self, Reuse, Shape};
use crate::math::{Aff, Term, Var, unique};
use crate::model::{Access, Anchor, ArrayId, Model, Op, Span};
use crate::schedule::context::Context;
use crate::schedule::group::Item;
use crate::schedule::original;
use crate::verdict::Stop;

/// Loading a driver, and compiling one region's kernels.
pub const START_UP_NANOSECONDS: f64 = 3e8;
/// Each run: a thread, allocations and waiting.
pub const FIXED_NANOSECONDS: f64 = 3e5;
const LAUNCH_NANOSECONDS: f64 = 5e3;
/// A byte on its way there, and back into its cell. Each includes a pass over host memory.
const UPLOAD_NANOSECONDS: f64 = 0.25;
const DOWNLOAD_NANOSECONDS: f64 = 0.25;
/// With all threads busy: an operation, and a byte of the device's memory.
const OPERATION_NANOSECONDS: f64 = 5e-4;
const BYTE_NANOSECONDS: f64 = 2e-3;
/// A statement in one thread, which waits for each load.
const SERIAL_NANOSECONDS: f64 = 30.0;
/// A division or a root counts as so many operations.
const SLOW_OPERATION: f64 = 16.0;
/// The share of a repeated load that reaches memory: past the caches, and past a block's tile.
const PAST_CACHES: f64 = 1.0 / 8.0;
const PAST_TILE: f64 = 1.0 / 64.0;
const CPU_CYCLES_A_NANOSECOND: f64 = 3.5;
/// If transfers outweigh the work with loops this long, they do at any size.
const LONG_LOOP: f64 = 4096.0;

/// The bytes that a region may touch, for each array in memory.
pub type Spans = BTreeMap<ArrayId, Span>;

/// So many nanoseconds, times each of the counts.
#[derive(Clone, Debug)]
pub struct Amount {
    pub nanoseconds: f64,
    pub counts: Vec<Term>,
}

pub struct Estimate {
    /// On one core.
    pub cpu: Vec<Amount>,
    /// With transfers and launches, but without start-up.
    pub device: Vec<Amount>,
}

/// The iterations of a loop.
#[derive(Clone)]
pub struct Count {
    pub term: Term,
    /// A half in a triangle.
    share: f64,
    /// With large data.
    likely: f64,
}

impl Count {
    pub fn of_loop(context: &Context, item: &Item, counter: Var) -> Self {
        let (extents, stmt, splits) = (&context.extents, item.piece.stmt, &item.piece.splits);
        if is_fixed_by(splits, counter) {
            return Self { term: 1.into(), share: 1.0, likely: 1.0 };
        }
        let place = &context.stmt(item).place;
        let inner = &place.loops[place.loops.iter().position(|&own| own == counter).expect("its loop") + 1..];
        let moves = |bound: &&Aff| {
            let others = || bound.vars().filter(|var| var.is_counter() && *var != counter);
            bound.has(counter) && others().next().is_some() && others().all(|var| !inner.contains(&var))
        };
        let is_triangle = place.domain.iter().chain(splits).filter(moves).count() == 1;
        let likely = extents.large_trips(stmt, counter);
        Self { term: extents.count(stmt, counter), share: if is_triangle { 0.5 } else { 1.0 }, likely }
    }

    /// Of a loop over a sum of counters.
    pub fn of_values(context: &Context, item: &Item, form: &Aff) -> Option<Self> {
        let stmt = item.piece.stmt;
        let likely =
            form.terms().iter().map(|&(own, weight)| weight as f64 * context.extents.large_trips(stmt, own));
        Some(Self { term: context.extents.values(stmt, form)?.count, share: 1.0, likely: likely.sum() })
    }

    fn when_long(&self) -> f64 {
        self.term.as_constant().map_or(LONG_LOOP, |count| count.max(0) as f64)
    }
}

/// Whether one of the splits fixes this counter in terms of those outside it.
fn is_fixed_by(splits: &[Aff], counter: Var) -> bool {
    let last = |split: &Aff| split.vars().filter(|var| var.is_counter()).last();
    splits.iter().any(|split| last(split) == Some(counter) && splits.contains(&-split.clone()))
}

#[derive(Default)]
pub struct Time(Vec<(f64, Vec<Count>)>);

impl Time {
    pub fn append(&mut self, other: Time) {
        self.0.extend(other.0);
    }

    pub fn likely(&self) -> f64 {
        self.total(|count| count.likely)
    }

    fn total(&self, value: impl Fn(&Count) -> f64) -> f64 {
        let product = |counts: &[Count]| counts.iter().map(|own| own.share * value(own)).product::<f64>();
        self.0.iter().map(|(each, counts)| each * product(counts)).sum()
    }

    /// With one amount for each product.
    fn into_amounts(self) -> Vec<Amount> {
        let mut sums: BTreeMap<Vec<Term>, f64> = BTreeMap::new();
        for (mut each, counts) in self.0 {
            let mut terms = Vec::new();
            for Count { term, share, .. } in counts {
                each *= share * term.as_constant().map_or(1.0, |count| count.max(0) as f64);
                terms.extend(term.as_constant().is_none().then_some(term));
            }
            terms.sort();
            *sums.entry(terms).or_default() += each;
        }
        sums.into_iter().map(|(counts, nanoseconds)| Amount { nanoseconds, counts }).collect()
    }
}

fn loops_of(context: &Context, item: &Item) -> Vec<Count> {
    context.stmt(item).place.loops.iter().map(|&counter| Count::of_loop(context, item, counter)).collect()
}

/// The launches, all instances at the device's full rate, and those of one thread in a row.
pub fn kernel_time(shape: &Shape, items: &[Item], launches: &[Count]) -> Time {
    let context = shape.context;
    let mut time = Time(vec![(LAUNCH_NANOSECONDS, launches.to_vec())]);
    let is_alike = |a: &Item, b: &Item| {
        let [first, second] = [a, b].map(|item| &context.stmt(item).place);
        (&first.loops, &first.domain, &a.piece.splits) == (&second.loops, &second.domain, &b.piece.splits)
    };
    for body in items.chunk_by(is_alike) {
        let serial = body[0].counters().into_iter().filter(|&counter| !shape.is_in_grid(counter));
        let serial = launches.iter().cloned().chain(serial.map(|own| Count::of_loop(context, &body[0], own)));
        time.0.push((SERIAL_NANOSECONDS * body.len() as f64, serial.collect()));
        time.0.push((point_nanoseconds(shape, body), loops_of(context, &body[0])));
    }
    time
}

fn point_nanoseconds(shape: &Shape, body: &[Item]) -> f64 {
    let (context, exprs) = (shape.context, &shape.context.model.exprs);
    let roots: Vec<_> = body.iter().flat_map(|item| context.stmt(item).roots()).collect();
    let weight = |op: Op| if op.is_expensive() { SLOW_OPERATION } else { 1.0 };
    let operations: f64 =
        exprs.reachable(&roots).into_iter().filter_map(|id| exprs[id].op()).map(weight).sum();
    // The points of a stencil, and the fields of a record, share their lines.
    let mut bytes: BTreeMap<ArrayId, f64> = BTreeMap::new();
    for access in body.iter().flat_map(|item| context.stmt(item).accesses(exprs)) {
        let closest = shape.axes.last().filter(|_| matches!(shape.reuse, Reuse::None | Reuse::Column));
        let moved = closest.map_or(0, |axis| shape::bytes_along(access, axis.counter)).max(access.ty.bytes());
        let share = match (body[0].counters().iter().all(|&counter| access.has(counter)), shape.reuse) {
            _ if context.model.is_scalar(access.array) => 0.0,
            (true, _) => 1.0,
            (false, Reuse::Square) => PAST_TILE,
            (false, _) => PAST_CACHES,
        };
        let most = bytes.entry(access.array).or_default();
        *most = most.max(moved as f64 * share);
    }
    operations * OPERATION_NANOSECONDS + bytes.values().sum::<f64>() * BYTE_NANOSECONDS
}

impl Estimate {
    /// Has only the transfers on the device's side. Fails if they alone rule the device out.
    pub(super) fn of_cpu(context: &Context, rival: &Rival) -> Result<Self, Stop> {
        let (model, items) = (context.model, Item::of_source(context.model));
        let mut cpu = Time::default();
        for loops in unique(model.stmts.iter().map(|stmt| &stmt.place.loops)) {
            let stmts: Vec<_> =
                (0..items.len()).filter(|&stmt| model.stmts[stmt].place.loops == *loops).collect();
            let cycles = original::estimate(context, &stmts).cost.cached / rival.gain;
            let weight = |stmt: &&usize| context.extents.weight(**stmt);
            let &main = stmts.iter().max_by(|a, b| weight(a).total_cmp(&weight(b))).expect("not empty");
            cpu.0.push((cycles / CPU_CYCLES_A_NANOSECOND, loops_of(context, &items[main])));
        }
        let (mut device, mut least) =
            (vec![Amount { nanoseconds: FIXED_NANOSECONDS, counts: Vec::new() }], 0.0);
        for (array, cells) in bytes_when_long(context, &items) {
            let Some(Span { anchor, start, end }) = rival.spans.get(&array) else { continue };
            let mut counts = vec![end.clone() - start.clone()];
            if let Anchor::Rows(rows) = anchor {
                counts.push(rows.last.clone() - rows.first.clone() + 1);
            }
            let nanoseconds = transfer_nanoseconds(model, array);
            device.push(Amount { nanoseconds, counts });
            least += nanoseconds * cells;
        }
        let work = cpu.total(Count::when_long);
        let cpu = cpu.into_amounts();
        if cpu.iter().all(|amount| amount.counts.is_empty()) && work < FIXED_NANOSECONDS {
            return Err(Stop::no_gain("its sizes are fixed, and too small for a GPU"));
        }
        if work < least {
            return Err(Stop::no_gain("moving its arrays would take longer than computing on the CPU"));
        }
        Ok(Self { cpu, device })
    }

    pub(super) fn with_kernels(mut self, time: Time) -> Self {
        self.device.extend(time.into_amounts());
        self
    }
}

fn transfer_nanoseconds(model: &Model, array: ArrayId) -> f64 {
    let is_written = model.stmts.iter().any(|stmt| stmt.target.array == array);
    UPLOAD_NANOSECONDS + if is_written { DOWNLOAD_NANOSECONDS } else { 0.0 }
}

/// About the least that each array takes, if all loops of unknown length are long.
fn bytes_when_long(context: &Context, items: &[Item]) -> BTreeMap<ArrayId, f64> {
    let mut bytes: BTreeMap<ArrayId, f64> = BTreeMap::new();
    for item in items {
        let (stmt, counts) = (context.stmt(item), loops_of(context, item));
        let cells = |access: &Access| {
            // Loops with one stride retrace each other's steps.
            let mut by_stride = BTreeMap::new();
            for (&own, count) in stmt.place.loops.iter().zip(&counts).filter(|(own, _)| access.has(**own)) {
                let stride = (access.row.coefficient(own), access.offset.coefficient(own));
                let opposite = (-stride.0.clone(), -stride.1.clone());
                by_stride.entry(stride.max(opposite)).or_insert(count.share * count.when_long());
            }
            by_stride.values().product::<f64>()
        };
        for access in stmt.accesses(&context.model.exprs) {
            let most = bytes.entry(access.array).or_default();
            *most = most.max(cells(access) * access.ty.bytes() as f64);
        }
    }
    bytes
}
