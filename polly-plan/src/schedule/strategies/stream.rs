//! Orders a perfect nest by its strides, and speeds up the innermost loop that results: with lanes
//! if its iterations are independent, and with several rows in flight if each waits for the last.
//!
//! ```text
//! for j, i: y[j] += A[i][j] * x[i]
//!
//! for i in rows of 4, j in 2 vectors: y[j] += A[i][j] * x[i]
//! ```
//!
//! Valid if the order keeps every dependence pointing forward, and none leads from a later
//! statement to an earlier one within a group.

use crate::math::{Aff, Term, Var};
use crate::model::{Access, Expr, Op};
use crate::plan::{Frame, Loop, Part, Records, Step};
use crate::schedule::candidate::Candidate;
use crate::schedule::context::Context;
use crate::schedule::cost::{self, Arrangement, Body, CACHE_LINE, Cost, Stride};
use crate::schedule::decision::Decision;
use crate::schedule::group::{Edge, Group, Item};
use crate::schedule::holds::holds;
use crate::schedule::nest::PartialNest;
use crate::schedule::shifts;
use crate::schedule::tuning::TUNING;

pub struct Stream {
    /// Outermost first.
    pub order: Vec<Var>,
    pub shape: Arrangement,
    cycles: f64,
    /// How many steps each row lags behind the one before.
    skew: i64,
}

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    let (Stream { order, shape, cycles, skew }, body) = (best(context, group), context.body(&group.items));
    let (&inner, outer) = order.split_last()?;
    let (width, side) = (context.machine.lanes(body.widest()), 4 * CACHE_LINE / body.widest().bytes());
    let (mut nest, mut held) = (PartialNest::new(context, &group.items), None);
    let summed = shape.rows.filter(|rows| {
        outer.last() == Some(rows) && held_over_rows(context, &group.items, &body, &shape).is_some()
    });
    let mut loops = Vec::new();
    for (position, &counter) in outer.iter().enumerate() {
        loops.extend(context.large_loops(group, [counter]));
        if shape.crossing == Some(counter) {
            loops.extend(context.large_loops(group, [inner]));
            for (counter, wanted, unit) in [(counter, 2 * side, shape.row_count), (inner, side, width)] {
                let sizes = [
                    context.tiles.first_level(counter, wanted, unit),
                    context.tiles.second_level(counter, unit),
                ];
                for size in sizes.into_iter().flatten() {
                    nest.open(counter, Step::Tile(size.into()), group.is_parallel(counter));
                }
            }
            loops.push((counter, (2 * side) as f64));
        }
        if summed == Some(counter) {
            nest.open(counter, Step::Tile((2 * shape.row_count).into()), false);
            held = Some(None);
            continue;
        }
        let step = if shape.rows == Some(counter) { Step::Rows(shape.row_count) } else { Step::Point };
        if shape.rows == Some(counter) {
            let is_last = position + 1 == outer.len();
            held = Some(
                is_last
                    .then(|| holds(context, &nest.items, &[inner], &[(counter, shape.row_count - 1)], false))
                    .flatten(),
            );
        }
        nest.open(counter, step, group.is_parallel_inside(counter, &order[..position]));
    }
    nest.frames.extend(held.unwrap_or_else(|| holds(context, &nest.items, &[inner], &[], false)));
    nest.shift(inner, &shape.rows.map_or(Aff::default(), |rows| Aff::from(rows) * skew));
    let step = shape.lanes.map_or(Step::Point, |_| Step::Lanes { lanes: width, vectors: shape.vectors });
    // The hardware does not follow the short runs of a tile.
    let tile = nest.items[0]
        .axis(inner)
        .and_then(|axis| axis.tile)
        .filter(|_| shape.transposed.is_some() && shape.rows.is_some());
    let own = nest.new_loop(inner, step, group.is_parallel_inside(inner, outer));
    let sums = summed.and_then(|_| held_over_rows(context, &nest.items, &body, &shape));
    // In a narrow strip a tail is rare, and each short run would pay for its mask.
    let is_strip = shape.vectors == 1
        && shape.rows.is_none()
        && nest.items[0].axis(inner).is_some_and(|axis| axis.tile.is_some());
    let masks_tail = own.masks_tail && !is_strip;
    nest.open_as(
        Loop {
            look_ahead: tile.map_or(0, |tile| tile.size),
            masks_tail,
            spans_records: shape.fields.is_some(),
            aligns_stores: shape.transposed.is_none()
                && has_fixed_bits(&body)
                && context.extents.trips(context.typical(&group.items), inner) >= TUNING.usual_trips,
            ..own
        },
        inner,
    );

    if let Some(rows) = summed {
        nest.frames.extend(sums);
        nest.open(rows, Step::Point, false);
    }

    loops.extend(shape.crossing.map_or(context.large_loops(group, [inner]), |_| vec![(inner, side as f64)]));
    loops.extend(shape.rows.map(|rows| (rows, shape.row_count as f64)));
    let cost = Cost { cached: cycles, traffic: cost::traffic(context.machine, &body, &loops) };
    // Short rows overlap anyway, and the ends of skewed rows run one at a time.
    let least = (TUNING.overlapped_trips as i64).max(4 * skew * shape.row_count);
    let hides_latency = shape.rows.is_some() && shape.lanes.is_none();
    let stmt = context.typical(&group.items);
    let long_enough = hides_latency.then(|| context.extents.count(stmt, inner) - least);
    // The edges of squares go cell by cell, which is slower than the source while all fits the first level.
    let squares = shape.rows.filter(|_| shape.transposed.is_some()).map(|rows| {
        let cells = |counter| Term::min([context.extents.count(stmt, counter), (1 << 16).into()]);
        cells(rows).times(cells(inner)) - context.machine.caches[0] / body.widest().bytes()
    });
    let candidate = nest.finish(&shape, cost, long_enough.into_iter().chain(squares).collect());
    Some(match shape.crossing {
        Some(_) => candidate
            .saving_traffic(1.0, context.locality(&group.items, 4 * context.machine.caches[1]))
            .deciding(Decision::TileCrossing),
        None => candidate,
    })
}

/// Rows that add to the same cells share one store, unless they read other rows of that array in between. Then they
/// become a short loop inside the lanes, around which the cells are held.
fn held_over_rows(context: &Context, items: &[Item], body: &Body, shape: &Arrangement) -> Option<Frame> {
    let (rows, lanes) = shape.rows.zip(shape.lanes)?;
    let is_still = |access: &Access, counter: Var| body.stride(access, counter) == Stride::Zero;
    let targets = || body.stmts.iter().map(|stmt| &stmt.target);
    let is_other_row = |read: &Access| {
        !is_still(read, rows) && !is_still(read, lanes) && targets().any(|target| target.array == read.array)
    };
    let applies = shape.crossing.is_none()
        && shape.fields.is_none()
        && context.options.tiling
        && targets().all(|target| is_still(target, rows))
        && body.loads().any(|(_, read)| is_other_row(read));
    let reach = context.machine.lanes(body.widest()) * shape.vectors - 1;
    let held = applies.then(|| holds(context, items, &[rows], &[(lanes, reach)], false))??;
    matches!(&held, Frame::Hold(cells) if cells.iter().any(|cell| cell.is_written)).then_some(held)
}

/// Whether a cell gets the same bits alone as in a vector. Otherwise they would vary with its address.
fn has_fixed_bits(body: &Body) -> bool {
    let is_open =
        |node: &Expr| matches!(node, Expr::Apply { op: Op::Call(..), .. } | Expr::Apply { flags: 1.., .. });
    !body.nodes.iter().any(|&id| is_open(&body.model.exprs[id]))
}

pub fn best(context: &Context, group: &Group) -> Stream {
    let (body, axes) = (context.body(&group.items), group.common());
    let mut best = in_order(context, group, &body, axes.clone());
    for &inner in &axes {
        let mut wanted =
            body.by_falling_stride(axes.iter().copied().filter(|&counter| counter != inner).collect());
        wanted.push(inner);
        let order = legal_order(group, wanted);
        if order != best.order && order.last() == Some(&inner) {
            let stream = in_order(context, group, &body, order);
            // The source's order wins ties, except among outer loops, where strides decide.
            if stream.cycles < best.cycles * if best.order.last() == Some(&inner) { 1.001 } else { 0.9 } {
                best = stream;
            }
        }
    }
    best
}

/// The order closest to `wanted` that keeps every dependence pointing forward.
fn legal_order(group: &Group, mut wanted: Vec<Var>) -> Vec<Var> {
    let mut order = Vec::new();
    while !wanted.is_empty() {
        let can_follow = |&counter: &Var| {
            group.edges.iter().all(|edge| edge.is_forward_in(counter) || !edge.survives(&order))
        };
        match wanted.iter().position(can_follow) {
            Some(next) => order.push(wanted.remove(next)),
            None => return group.common(),
        }
    }
    order
}

/// The innermost loop of one order.
struct Inner<'a> {
    context: &'a Context<'a>,
    group: &'a Group<'a>,
    body: &'a Body<'a>,
    counter: Var,
    outer: &'a [Var],
    /// Of one step, if it waits for the last.
    latency: f64,
    trips: f64,
    /// Cycles a point for starting the loop.
    overhead: f64,
    operations: i64,
}

fn in_order(context: &Context, group: &Group, body: &Body, order: Vec<Var>) -> Stream {
    let (&counter, outer) = order.split_last().expect("a loop is left");
    // A vector is loaded whole before it is stored, so lanes may overwrite what earlier lanes read.
    let reads_first = |edge: &Edge| {
        edge.is_anti() && edge.dependence.source <= edge.dependence.sink && edge.from <= edge.to
    };
    let carried: Vec<_> = group.carried_by(counter, outer).filter(|edge| !reads_first(edge)).collect();
    let latency = cost::latency(context.machine, body, 1, |read| carried.iter().any(|edge| edge.feeds(read)));
    let crossing = crossing(context, group, body, counter, outer);
    // Inside a window's loop, the counter that moves the window is confined to it.
    let stmt = context.typical(&group.items);
    let is_confined =
        |&window: &Var| context.extents.window_origin(stmt, window).is_some_and(|origin| origin.has(counter));
    let trips = context.trips(group, *outer.iter().find(|window| is_confined(window)).unwrap_or(&counter));
    let latency = latency * (trips / TUNING.overlapped_trips).min(1.0);
    let overhead = 4.0 / trips + if crossing.is_some() { 0.3 } else { 0.0 };
    let operations = body.evaluated(&[]).len() as i64;
    let inner = Inner { context, group, body, counter, outer, latency, trips, overhead, operations };

    let shape =
        Arrangement { crossing, is_resident: crossing.is_some(), ..Arrangement::along(vec![counter]) };
    let mut stream = Stream { cycles: inner.cycles(&shape), order: order.clone(), shape, skew: 0 };
    let is_vectorizable = carried.iter().all(|edge| edge.dependence.is_reduction)
        && context.can_vectorize(body)
        && trips >= context.machine.lanes(body.widest()) as f64;
    if is_vectorizable {
        inner.add_lanes(&mut stream, !carried.is_empty());
    }
    if context.options.register_tiling && (carried.is_empty() || !is_vectorizable) {
        inner.add_rows(&mut stream);
    }
    if context.options.register_tiling && is_vectorizable && carried.is_empty() {
        inner.transpose(&mut stream);
        inner.transpose_records(&mut stream);
        inner.span_records(&mut stream);
    }
    stream
}

/// An outer loop along which an access is contiguous that the inner loop walks across.
fn crossing(context: &Context, group: &Group, body: &Body, inner: Var, outer: &[Var]) -> Option<Var> {
    let uses = body.uses();
    let crosses = |counter: Var| {
        uses.iter().any(|own| {
            body.jumps(own.access, inner)
                && matches!(body.stride(own.access, counter), Stride::Bytes(-64..=64))
        })
    };
    let can_tile = |counter: Var| {
        let mut inside = outer.iter().skip_while(|&&other| other != counter).chain([&inner]);
        inside.all(|&other| group.edges.iter().all(|edge| edge.is_forward_in(other)))
    };
    outer.iter().copied().rfind(|&counter| context.options.tiling && crosses(counter) && can_tile(counter))
}

impl Inner<'_> {
    fn cycles(&self, shape: &Arrangement) -> f64 {
        let latency = if shape.lanes.is_some() { 0.0 } else { self.latency };
        cost::cycles(self.context.machine, self.body, shape, latency) + self.overhead
    }

    fn add_lanes(&self, stream: &mut Stream, is_reduction: bool) {
        let (options, body) = (self.context.options, self.body);
        let mut shape = Arrangement { lanes: Some(self.counter), ..stream.shape.clone() };
        let cycles = self.cycles(&shape);
        // LLVM's vectorizer knows reductions, and fields that are stored side by side.
        let interleaves = body.uses().iter().filter(|own| own.is_store).any(|own| {
            matches!(body.stride(own.access, self.counter), Stride::Bytes(bytes) if bytes.abs() > own.access.ty.bytes())
        });
        if is_reduction || interleaves {
            stream.cycles = stream.cycles.min(cycles);
        } else if cycles < 0.85 * stream.cycles || options.process_unprofitable {
            let width = self.context.machine.lanes(body.widest()) as f64;
            let is_long = self.trips >= 8.0 * width && shape.crossing.is_none();
            shape.vectors = if self.operations <= 12 && is_long && options.register_tiling { 2 } else { 1 };
            (stream.shape, stream.cycles) = (shape, cycles);
        }
    }

    /// Takes the fields of records in blocks.
    fn transpose_records(&self, stream: &mut Stream) {
        let (body, counter) = (self.body, self.counter);
        let shape = Arrangement {
            lanes: Some(counter),
            transposed: Some(counter),
            ..Arrangement::along(vec![counter])
        };
        let is_fit = self.operations <= TUNING.largest_stream_body
            && body.stmts.iter().all(|stmt| stmt.place.when.is_empty())
            && body.uses().iter().any(|own| body.is_field(own.access, counter));
        if is_fit && self.cycles(&shape) < 0.8 * stream.cycles {
            (stream.cycles, stream.skew, stream.shape) = (self.cycles(&shape), 0, shape);
        }
    }

    /// Lets the vectors lie along whole records.
    fn span_records(&self, stream: &mut Stream) {
        let Some(records) = Records::of(self.context.model, &self.body.stmts, self.counter) else { return };
        let shape = Arrangement {
            lanes: Some(self.counter),
            fields: Some(records.fields),
            ..Arrangement::along(vec![self.counter])
        };
        let is_spread =
            |part: &&Part| matches!(part, Part::Shared(id) if self.body.varies(*id, self.counter));
        let shuffles = records.stores.iter().flat_map(|store| &store.parts).filter(is_spread).count() as i64
            * records.fields;
        let cycles =
            self.cycles(&shape) + shuffles as f64 / self.context.machine.lanes(self.body.widest()) as f64;
        if self.operations <= TUNING.largest_transposed_body && cycles < stream.cycles {
            (stream.cycles, stream.skew, stream.shape) = (cycles, 0, shape);
        }
    }

    /// Takes the access that crosses the lanes in squares.
    fn transpose(&self, stream: &mut Stream) {
        let Some(rows) = stream.shape.crossing.filter(|rows| self.outer.last() == Some(rows)) else { return };
        let row_count = self.context.machine.lanes(self.body.widest()).min(8);
        let is_free = self.group.is_parallel(rows) && self.group.is_parallel(self.counter);
        let is_certain = self.body.stmts.iter().all(|stmt| stmt.place.when.is_empty());
        let shape = Arrangement {
            lanes: Some(self.counter),
            vectors: 1,
            rows: Some(rows),
            row_count,
            transposed: Some(rows),
            ..stream.shape.clone()
        };
        let (cycles, is_small) =
            (self.cycles(&shape), row_count * self.operations <= TUNING.largest_transposed_body);
        if is_free && is_certain && is_small && cycles < 0.8 * stream.cycles {
            (stream.shape, stream.cycles, stream.skew) = (shape, cycles, 0);
        }
    }

    /// Whether rows read the same cells, as a stencil's do. Several rows also keep more lines on their way from memory.
    fn shares_reads_in_tile(&self, rows: Var, above: &[Var]) -> bool {
        let reads: Vec<_> = self.body.loads().map(|(_, read)| read.interior().0).collect();
        let below =
            |read: &Access| read.map_address(&|var| (var == rows).then(|| Aff::from(rows) + 1)).offset;
        let is_shared = |read: &Access| {
            read.offset.has(self.counter)
                && read.offset.has(rows)
                && read.row.is_zero()
                && reads.iter().any(|other| other.array == read.array && other.offset == below(read))
        };
        self.group.items[0].swept_width.is_some()
            && self.group.is_parallel_inside(rows, above)
            && reads.iter().any(is_shared)
    }

    fn add_rows(&self, stream: &mut Stream) {
        let (context, group, body) = (self.context, self.group, self.body);
        let Some((&rows, above)) = self.outer.split_last() else { return };
        // Windows that move from row to row have few steps in common.
        let origins = [self.counter, rows]
            .map(|counter| context.extents.window_origin(group.items[0].piece.stmt, counter));
        if origins.iter().flatten().any(|origin| origin.has(rows) || origin.has(self.counter)) {
            return;
        }
        // In a volume the rows come from different planes. Each then continues where it stopped, which
        // the prefetchers follow.
        let across_planes =
            above.last().map(|&planes| (planes, &above[..above.len() - 1], TUNING.swept_planes));
        let mut choices = across_planes.into_iter().chain([(rows, above, TUNING.swept_rows)]);
        if stream.shape.lanes.is_some()
            && let Some((rows, _, wanted)) =
                choices.find(|&(rows, above, _)| self.shares_reads_in_tile(rows, above))
        {
            let row_count = wanted.min(TUNING.largest_stream_body / self.operations);
            if row_count > 1 {
                stream.shape =
                    Arrangement { rows: Some(rows), row_count, vectors: 1, ..stream.shape.clone() };
            }
            return;
        }
        let (wanted, skew) = if stream.shape.lanes.is_some() {
            // Rows that update the same cells save all but one of their loads and stores.
            let accumulates =
                body.uses().iter().any(|own| own.is_store && body.stride(own.access, rows) == Stride::Zero);
            let in_step = |edge: &Edge| edge.is_level_in(self.counter) && edge.from <= edge.to;
            (if accumulates && group.carried_by(rows, above).all(in_step) { 4 } else { 1 }, 0)
        } else if self.latency > 0.0
            // Each row would mispredict its own branches.
            && !body.stmts.iter().flat_map(|stmt| &stmt.place.when).any(|&test| body.varies(test, self.counter))
            && let Some(skew) = shifts::between_rows(group, self.outer, self.counter, 0)
        {
            let busy = cost::cycles(context.machine, body, &stream.shape, 0.0);
            (((1.5 * self.latency / busy).ceil() as i64).clamp(1, if skew > 0 { 6 } else { 8 }), skew)
        } else {
            return;
        };
        let most = TUNING.largest_stream_body / (self.operations * stream.shape.vectors).max(1);
        let mut row_count =
            wanted.min(most).min(context.extents.trips(context.typical(&group.items), rows) as i64);
        // A tile that is only a little taller would leave its other rows to a partial group.
        if let Some(tile) = group.axis(rows).tile
            && (row_count..2 * row_count).contains(&tile.size)
            && tile.size <= most
        {
            row_count = tile.size;
        }
        if row_count > 1 {
            let shape = Arrangement { rows: Some(rows), row_count, ..stream.shape.clone() };
            let cycles = self.cycles(&shape);
            if cycles < 0.8 * stream.cycles || context.options.process_unprofitable {
                (stream.shape, stream.cycles, stream.skew) = (shape, cycles, skew);
            }
        }
    }
}
