//! Cycles per point for a body whose data is in the caches.

use rustc_hash::FxHashMap;

use super::body::{Arrangement, Body, Stride, Use, are_neighbours};
use super::operations::timing;
use crate::machine::{Machine, transposed_run};
use crate::math::{Var, unique};
use crate::model::{Access, Expr, ExprId, Stmt};
use crate::schedule::tuning::TUNING;

/// When one step of the inner loops takes at least `latency`.
pub fn cycles(machine: &Machine, body: &Body, shape: &Arrangement, latency: f64) -> f64 {
    crate::budget::spend(body.nodes.len() as u64);
    let (exprs, packed) = (&body.model.exprs, shape.packed());
    let width = shape.lanes.map_or(1, |_| machine.lanes(body.widest()));
    let (operations, slots, stalls, misses, moved, missed) = Default::default();
    let mut step = Demand { machine, body, shape, width, operations, slots, stalls, misses, moved, missed };
    for stmt in body.stmts.iter().filter(|stmt| !body.is_temporary(&stmt.target)) {
        step.access(Use { access: &stmt.target, is_store: true });
    }
    let mut accumulates: FxHashMap<ExprId, bool> = FxHashMap::default();
    for id in body.evaluated(&packed) {
        let is_sum = match &exprs[id] {
            Expr::Load(read) => body.stmts.iter().any(|stmt| stmt.target.same_cell(read)),
            node => node.operands().iter().any(|operand| accumulates.get(operand) == Some(&true)),
        };
        accumulates.insert(id, is_sum);
        let count = step.copies(|counter| body.varies(id, counter));
        let lanes = if shape.lanes.is_some_and(|counter| body.varies(id, counter)) { width } else { 1 };
        match &exprs[id] {
            node if packed.contains(&id) => step.slots += count * machine.parts(node.ty(), width),
            Expr::Load(access) if !body.is_temporary(access) => step.access(Use { access, is_store: false }),
            Expr::Apply { op, ty, args, .. }
                if is_sum || shape.inner.iter().any(|&counter| body.varies(id, counter)) =>
            {
                let last = args.last().map(|&arg| &exprs[arg]);
                step.operations += count * timing(machine, *op, *ty, last, lanes).interval;
            }
            _ => {}
        }
    }
    let all = step.copies(|_| true);
    let testing = |stmt: &&Stmt| {
        let differs = |counter: Var| stmt.place.when.iter().any(|&test| body.varies(test, counter));
        if shape.lanes.is_some_and(differs) { 4.0 * all } else { 0.5 * step.copies(differs) }
    };
    let tests: f64 = body.stmts.iter().filter(|stmt| !stmt.place.when.is_empty()).map(testing).sum();
    let operations = step.operations + tests;
    let memory = step.slots / machine.family.load_units;
    // The core goes on to later loads while it waits for a line.
    let busy = operations.max(memory).max(latency).max(1.0);
    let overlapped = busy.max(step.misses) + 0.15 * (operations + memory + busy.min(step.misses));
    (overlapped + step.stalls) / (all * width as f64)
}

/// Cycles from the reads that `is_carried` names to the store, for the slowest statement.
pub fn latency(machine: &Machine, body: &Body, lanes: i64, is_carried: impl Fn(&Access) -> bool) -> f64 {
    let (mut ready, mut temporaries, mut worst) =
        (FxHashMap::<ExprId, f64>::default(), FxHashMap::default(), 0f64);
    for stmt in &body.stmts {
        for id in body.model.exprs.reachable(&stmt.roots()) {
            let time = match &body.model.exprs[id] {
                Expr::Load(access) if is_carried(access) => Some(0.0),
                Expr::Load(access) => temporaries.get(&access.array).copied(),
                Expr::Apply { op, ty, args, .. } => {
                    let latest = args.iter().filter_map(|arg| ready.get(arg).copied()).reduce(f64::max);
                    let last = args.last().map(|&arg| &body.model.exprs[arg]);
                    latest.map(|time| time + timing(machine, *op, *ty, last, lanes).latency)
                }
                _ => None,
            };
            ready.extend(time.map(|time| (id, time)));
        }
        let Some(&time) = ready.get(&stmt.value) else { continue };
        if body.is_temporary(&stmt.target) {
            temporaries.insert(stmt.target.array, time);
        } else {
            worst = worst.max(time);
        }
    }
    worst
}

/// Load slots for one vector of an access.
pub fn load_slots(machine: &Machine, body: &Body, access: &Access, counter: Var, lanes: i64) -> f64 {
    let (size, parts) = (access.ty.bytes(), machine.parts(access.ty, lanes));
    match body.stride(access, counter) {
        Stride::Zero => parts,
        Stride::Bytes(bytes) if bytes == size => parts,
        Stride::Bytes(bytes) if bytes % size == 0 && (-1..=4).contains(&(bytes / size)) => {
            parts * (1 + (bytes / size).abs()) as f64
        }
        Stride::Irregular => 3.0 * lanes as f64,
        _ => 2.0 * lanes as f64,
    }
}

/// What one step of the inner loops asks of the core.
struct Demand<'a> {
    machine: &'a Machine,
    body: &'a Body<'a>,
    shape: &'a Arrangement,
    width: i64,
    operations: f64,
    slots: f64,
    /// Cycles that nothing hides.
    stalls: f64,
    /// Cycles for the lines that the source's far accesses bring in, and the accesses that have paid for theirs.
    misses: f64,
    missed: Vec<&'a Access>,
    /// The accesses that already move in transposed blocks.
    moved: Vec<Use<'a>>,
}

impl<'a> Demand<'a> {
    /// How many times a step has something that varies with these counters.
    fn copies(&self, varies: impl Fn(Var) -> bool) -> f64 {
        let along =
            |counter: Option<Var>, count: i64| if counter.is_some_and(&varies) { count as f64 } else { 1.0 };
        along(self.shape.lanes, self.shape.vectors) * along(self.shape.rows, self.shape.row_count)
    }

    fn access(&mut self, own: Use<'a>) {
        let (body, shape, family, lanes) = (self.body, self.shape, self.machine.family, self.width as f64);
        let moves = |counter: Var| body.stride(own.access, counter) != Stride::Zero;
        let across = shape.lanes.map_or(Stride::Zero, |counter| body.stride(own.access, counter));
        let slots = shape
            .lanes
            .map_or(1.0, |counter| load_slots(self.machine, body, own.access, counter, self.width));
        let count = self.copies(moves);
        let is_tested = body
            .stmts
            .iter()
            .any(|stmt| !stmt.place.when.is_empty() && stmt.target.array == own.access.array);
        let is_held =
            !is_tested || body.model.is_private(own.access.array) || shape.is_under_shared_test(body);
        if is_held && !shape.inner.iter().any(|&counter| moves(counter)) {
            // Done once around the inner loops.
            self.stalls += count * slots / TUNING.usual_trips;
            return;
        }
        if shape.fields.is_some_and(|fields| across == Stride::Bytes(fields * own.access.ty.bytes())) {
            self.slots +=
                count * self.machine.parts(own.access.ty, self.width) * if own.is_store { 2.0 } else { 1.0 };
            return;
        }
        if across.is_far() && shape.transposed.is_some_and(|along| body.moves_in_blocks(own.access, along)) {
            return self.transposed(own, count, across);
        }
        if shape.transposed.is_some_and(|counter| body.is_field(own.access, counter)) {
            self.moved.clear();
            return self.transposed(own, count, across);
        }
        let is_scattered = slots >= 2.0 * lanes && shape.lanes.is_some();
        let is_masked = shape.lanes.is_some_and(|counter| {
            body.stmts
                .iter()
                .flat_map(|stmt| &stmt.place.when)
                .any(|&condition| body.varies(condition, counter))
        });
        // What the first test reads is read in all lanes.
        let is_tested_itself = || {
            let tests = body.stmts.iter().filter_map(|stmt| stmt.place.when.first().copied());
            !own.is_store && body.model.exprs.loads(&unique(tests)).contains(&own.access)
        };
        let masking = match (is_masked && !is_tested_itself(), across) {
            (false, _) | (_, Stride::Zero) => 0.0,
            // Under a mask, scattered lanes become a gather, or a branch each.
            _ if !body.is_contiguous(own.access, shape.lanes.expect("it is masked")) => {
                2.0 * family.gathered_lane.max(2.0) * lanes
            }
            _ if own.is_store && !self.machine.has_masks() => family.masked_store,
            _ => 0.0,
        };
        self.slots += count * (slots * if own.is_store { 2.0 } else { 1.0 } + masking);
        if shape.inner.last().is_some_and(|&counter| body.jumps(own.access, counter))
            && !(shape.is_source && self.missed.iter().any(|other| are_neighbours(other, own.access)))
        {
            self.missed.push(own.access);
            let each = match shape.is_resident {
                true if is_scattered || shape.lanes.is_none() => 0.7,
                true => 0.1,
                false => TUNING.far_access,
            };
            *if shape.is_source { &mut self.misses } else { &mut self.stalls } +=
                count * each * if is_scattered { lanes } else { 1.0 };
        }
    }

    fn transposed(&mut self, own: Use<'a>, count: f64, across: Stride) {
        let (ty, lanes) = (own.access.ty, self.width);
        let (run, shuffle) = (transposed_run(ty, lanes) as f64, self.machine.parts(ty, lanes) / 2.0);
        // A neighbour finds its cells in the same blocks, at worst one lane further on.
        if self
            .moved
            .iter()
            .any(|other| other.is_store == own.is_store && are_neighbours(other.access, own.access))
        {
            self.operations += count * shuffle;
            return;
        }
        self.moved.push(own);
        let pieces = lanes as f64 / run;
        self.slots += count * pieces * if own.is_store { 2.0 } else { 1.0 };
        self.operations += count * (shuffle * run.log2() + 0.5 * (pieces - 1.0));
        // Such rows fall into one or two sets of the first-level cache.
        if matches!(across, Stride::Bytes(bytes) if bytes % (self.machine.way_bytes() / 2) == 0)
            && count * lanes as f64 > self.machine.ways() as f64
        {
            self.stalls += count * pieces;
        }
    }
}
