//! Gives each lane a row of its own, for a sum or a recurrence that runs along memory.
//!
//! ```text
//! for i, j: y[i] += A[i][j] * x[j]
//!
//! for i in 16 lanes:  hold y
//!   for j, 8 steps at a time: load 16 x 8 cells of A, transpose them, and take the 8 steps in order
//! ```
//!
//! Valid since no dependence crosses the rows, and each row keeps its order.

use crate::math::{Term, Var};
use crate::plan::{Loop, Step};
use crate::schedule::candidate::Candidate;
use crate::schedule::context::Context;
use crate::schedule::cost::{self, Arrangement, Body, Cost, Transposition};
use crate::schedule::group::Group;
use crate::schedule::holds::holds;
use crate::schedule::nest::PartialNest;
use crate::schedule::shifts::Windows;

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    let inner = group.in_order();
    let (&along, windows) = (inner.last()?, Windows::of(context, group, &inner));
    let body = windows.slant(context.body(&group.items));
    if !context.can_vectorize(&body) || !context.options.register_tiling {
        return None;
    }
    let (machine, stmt) = (context.machine, context.typical(&group.items));
    let width = machine.lanes(body.widest());
    let latency = cost::latency(machine, &body, width, |read| group.carries(read));
    // Ties go to the rows that lie closest together.
    let options = body.by_falling_stride(group.parallel()).into_iter().rev().flat_map(|lanes| {
        let shape = Arrangement { lanes: Some(lanes), ..Arrangement::along(inner.clone()) };
        let is_ragged = windows.is_empty() && is_ragged(&body, lanes, along);
        let (rows, trips) = (context.trips(group, lanes), context.trips(group, along));
        Transposition::all(machine, &body, shape, latency, i64::from(is_ragged), trips)
            .into_iter()
            .filter(move |option| (option.shape.vectors * width) as f64 <= rows)
    });
    let Transposition { shape, steps, cycles, least_trips, least_whole_trips, stays_cached } =
        options.min_by(|a, b| a.cycles.total_cmp(&b.cycles))?;
    let (lanes, rows) = (shape.lanes?, shape.vectors * width);

    let mut outside = group.parallel();
    outside.retain(|&counter| counter != lanes);
    let (outside, mut nest) = (body.by_falling_stride(outside), PartialNest::new(context, &group.items));
    outside.iter().for_each(|&counter| _ = nest.open(counter, Step::Point, true));
    let held = holds(context, &nest.items, &inner, &[(lanes, rows - 1)], false);
    nest.open(lanes, Step::Lanes { lanes: width, vectors: shape.vectors }, true);
    nest.frames.extend(held);
    windows.shift(&mut nest);
    inner[..inner.len() - 1].iter().for_each(|&counter| _ = nest.open(counter, Step::Point, false));
    nest.open_as(Loop { unroll: steps, ..nest.new_loop(along, Step::Point, false) }, along);

    let mut loops = context.large_loops(group, outside.into_iter().chain([lanes]).chain(inner));
    loops.push((lanes, rows as f64));
    let length = context.extents.count(stmt, along);
    let is_whole = |least: i64| {
        Term::min([length.clone().over(steps).times(steps) - length.clone(), length.clone() - least])
    };
    let pays_when = vec![
        Term::max(least_whole_trips.map(is_whole).into_iter().chain([length.clone() - least_trips])),
        context.extents.count(stmt, lanes) - rows,
    ];
    Some(nest.finish(
        &shape,
        Cost { cached: cycles, traffic: cost::traffic(machine, &body, &loops) },
        [pays_when, stays_cached].concat(),
    ))
}

/// Whether the rows start or end at different steps.
fn is_ragged(body: &Body, lanes: Var, along: Var) -> bool {
    body.stmts.iter().flat_map(|stmt| &stmt.place.domain).any(|bound| bound.has(lanes) && bound.has(along))
}
