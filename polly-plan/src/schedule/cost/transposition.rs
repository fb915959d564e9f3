//! Sizes and prices a body whose lanes each walk along a row.

use super::body::{Arrangement, Body, Stride, are_neighbours};
use super::cycles::cycles;
use crate::machine::{Machine, transposed_run};
use crate::math::{Term, unique};
use crate::model::Access;
use crate::schedule::tuning::TUNING;

pub struct Transposition {
    pub shape: Arrangement,
    /// Of the innermost loop, at a time.
    pub steps: i64,
    pub cycles: f64,
    /// Shorter rows are mostly ends.
    pub least_trips: i64,
    /// Rows of whole blocks have no ends, and need only this many.
    pub least_whole_trips: Option<i64>,
    /// At least zero unless the rows evict each other before they are written.
    pub stays_cached: Vec<Term>,
}

impl Transposition {
    /// One for each number of vectors. At the ends of the rows, where `ramp` steps a lane and the
    /// steps that fill no block are taken, cells move one by one.
    pub fn all(
        machine: &Machine,
        body: &Body,
        shape: Arrangement,
        latency: f64,
        ramp: i64,
        trips: f64,
    ) -> Vec<Self> {
        let (Some(lanes), Some(&along)) = (shape.lanes, shape.inner.last()) else { return Vec::new() };
        let (uses, width) = (body.uses(), machine.lanes(body.widest()));
        let walkers: Vec<_> = uses
            .iter()
            .filter(|own| {
                body.stride(own.access, lanes).is_far() && body.stride(own.access, along) != Stride::Zero
            })
            .collect();
        let is_in_blocks = |access| body.moves_in_blocks(access, along);
        if walkers.iter().any(|own| body.is_contiguous(own.access, along) && !is_in_blocks(own.access)) {
            return Vec::new();
        }
        let is_certain = body.stmts.iter().all(|stmt| stmt.place.when.is_empty());
        let runs = walkers
            .iter()
            .filter(|own| is_in_blocks(own.access))
            .map(|own| transposed_run(own.access.ty, width));
        // A wavefront over one row of storage has no blocks to move.
        let runs = runs.chain((ramp > 1 && walkers.is_empty()).then_some(8));
        let Some(steps) = runs.max().filter(|_| is_certain).map(|run| run.clamp(4, 8)) else {
            return Vec::new();
        };
        // Sums that are held in vectors need gathers there. Otherwise the lanes take turns.
        let is_held = uses.iter().any(|own| own.is_store && body.stride(own.access, along) == Stride::Zero);
        let one_by_one =
            1.0 + walkers.len() as f64 * if is_held { machine.family.gathered_lane } else { 0.4 };
        let has_pitch = |access: &Access| {
            let pitch = access.offset.coefficient(lanes);
            !access.row.has(lanes) && !pitch.is_zero() && pitch.is_invariant()
        };
        let has_several = walkers.iter().any(|own| !are_neighbours(own.access, walkers[0].access));
        let written = walkers.iter().filter(|own| own.is_store && has_several && has_pitch(own.access));
        let stays_cached = unique(written.map(|own| {
            let pitch = Term::from(own.access.offset.coefficient(lanes));
            pitch.clone() - pitch.over(machine.way_bytes()).times(machine.way_bytes()) - 1
        }));
        let operations = body.evaluated(&[]).len() as i64;
        let sized = |vectors: i64| {
            let shape = Arrangement { vectors, transposed: Some(along), ..shape.clone() };
            let slow_steps = ramp * vectors * width + steps / 2;
            let ends = slow_steps as f64 * one_by_one + TUNING.row_start_cycles;
            let cycles = cycles(machine, body, &shape, latency) + ends / trips;
            Self {
                shape,
                steps,
                cycles,
                // In a wavefront even the ends overlap the waits that the source takes one by one.
                least_trips: ((ends / if ramp > 1 { (latency / TUNING.ramp_cycles).max(1.0) } else { 1.0 })
                    as i64)
                    .max(2 * steps)
                    .max(ramp * vectors * width),
                least_whole_trips: (ramp == 0).then_some(2 * steps),
                stays_cached: stays_cached.clone(),
            }
        };
        let fits = |&vectors: &i64| {
            vectors * steps * operations <= TUNING.largest_transposed_body
                && (vectors == 1
                    || (vectors == 2 && walkers.is_empty())
                    || vectors * width <= TUNING.most_transposed_rows)
        };
        [1, 2, 4].into_iter().filter(fits).map(sized).collect()
    }
}
