//! Gives each lane a row of a table in which a cell needs its left and its upper neighbours. Each
//! row lags behind the one above, so that the cells of one step are independent.
//!
//! ```text
//! for i, j: D[i][j] = min(D[i - 1][j], D[i][j - 1]) + w[j]
//!
//! for i in 16 lanes:
//!   for t = i + j, 8 steps at a time: D[i][t - i] = ..., with the row above in the lane before
//! ```
//!
//! Valid if each dependence between rows leads to a later step.

use crate::math::Aff;
use crate::plan::{Loop, Step};
use crate::schedule::candidate::Candidate;
use crate::schedule::context::Context;
use crate::schedule::cost::{self, Arrangement, Cost, Transposition};
use crate::schedule::decision::Decision;
use crate::schedule::group::Group;
use crate::schedule::holds::holds;
use crate::schedule::nest::PartialNest;
use crate::schedule::shifts;
use crate::schedule::tuning::TUNING;

/// Cycles for a value to move to the next lane.
const LANE_SHIFT: f64 = 4.0;

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    let order = group.common();
    let (&inner, outer) = order.split_last()?;
    let (&rows, above) = outer.split_last()?;
    if !context.options.register_tiling
        || group.is_parallel_inside(inner, outer)
        || group.is_parallel_inside(rows, above)
    {
        return None;
    }
    // Lanes that update one cell of a reduction at once would lose all updates but one.
    if group.edges.iter().any(|edge| edge.dependence.is_reduction) {
        return None;
    }
    let skew = shifts::between_rows(group, outer, inner, 1)?;
    let (machine, stmt) = (context.machine, context.typical(&group.items));
    let body = context.body(&group.items).slanted(rows, inner, -skew);
    if !context.can_vectorize(&body) {
        return None;
    }
    let width = machine.lanes(body.widest());
    let is_awaited = |read: &_| {
        group.carried_by(inner, outer).chain(group.carried_by(rows, above)).any(|edge| edge.feeds(read))
    };
    let latency = cost::latency(machine, &body, width, is_awaited) + LANE_SHIFT;
    let length = context.extents.large_trips(stmt, inner).min(8.0 * TUNING.usual_trips);
    let trips = length.min(group.items[0].swept_width.map_or(f64::MAX, |width| width as f64));
    let shape = Arrangement { lanes: Some(rows), ..Arrangement::along(vec![inner]) };
    let options = Transposition::all(machine, &body, shape, latency, 2 * skew, trips).into_iter();
    let Transposition { shape, steps, cycles, least_trips, stays_cached, .. } =
        options.min_by(|a, b| a.cycles.total_cmp(&b.cycles))?;

    let mut nest = PartialNest::new(context, &group.items);
    for (position, &counter) in above.iter().enumerate() {
        nest.open(counter, Step::Point, group.is_parallel_inside(counter, &above[..position]));
    }
    let held = holds(context, &nest.items, &[inner], &[(rows, shape.vectors * width - 1)], false);
    nest.open(rows, Step::Lanes { lanes: width, vectors: shape.vectors }, false);
    nest.frames.extend(held);
    nest.shift(inner, &(Aff::from(rows) * skew));
    nest.open_as(Loop { unroll: steps, ..nest.new_loop(inner, Step::Point, false) }, inner);

    let traffic =
        cost::traffic(machine, &context.body(&group.items), &context.large_loops(group, order.clone()));
    let count = |counter| context.extents.count(stmt, counter);
    let pays_when = vec![count(inner) - least_trips, count(rows) - width * shape.vectors];
    Some(
        nest.finish(&shape, Cost { cached: cycles, traffic }, [pays_when, stays_cached].concat())
            .deciding(Decision::Wavefront),
    )
}
