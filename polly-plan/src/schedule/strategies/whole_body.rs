//! Runs a long body in lanes as it stands, with all its inner loops. Each private array is a lane wide.
//!
//! ```text
//! for k, j: { for i: w[i] = ...;  for i: x[k][j][i] = f(w[i], x[k][j][i - 1]); }
//!
//! for k, j in 4 lanes: { for i: w[i][lane] = ...;  for i: x[k][j][i] = f(w[i][lane], x[k][j][i - 1]); }
//! ```
//!
//! It does not search inside, so it costs little for hundreds of statements. Valid since no dependence
//! crosses the lanes, and each keeps the source's order.

use std::collections::BTreeMap;

use crate::math::Var;
use crate::plan::{Loop, Step};
use crate::schedule::candidate::{Candidate, Estimate};
use crate::schedule::context::Context;
use crate::schedule::cost::{self, Arrangement, Body, Cost, Use};
use crate::schedule::decision::Decision;
use crate::schedule::group::{Edge, Group, Item};
use crate::schedule::nest::PartialNest;
use crate::schedule::original;
use crate::schedule::tuning::TUNING;

/// The statements of one source loop, and what a point of them costs before and after.
struct Priced {
    stmts: Vec<usize>,
    shape: Arrangement,
    before: Cost,
    after: Cost,
}

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    let is_whole = |item: &Item| item.is_untiled() && item.piece.splits.is_empty();
    if !context.options.reschedule
        || group.items.len() < TUNING.least_whole_body
        || group.is_perfect()
        || !group.items.iter().all(is_whole)
    {
        return None;
    }
    let (body, common) = (context.body(&group.items), group.common());
    let width = context.machine.lanes(body.widest());
    let is_fit = |&(position, &lanes): &(usize, &Var)| {
        let is_ragged = |item: &Item| {
            let inside = &item.counters()[position + 1..];
            let mut bounds = context.stmt(item).place.domain.iter();
            bounds.any(|bound| bound.has(lanes) && inside.iter().any(|&counter| bound.has(counter)))
        };
        context.trips(group, lanes) >= 2.0 * width as f64
            && !group.items.iter().any(is_ragged)
            && group.is_parallel_inside(lanes, &common[..position])
    };
    let total = |bodies: &[Priced], cost: fn(&Priced) -> Cost| -> f64 {
        bodies.iter().map(|own| context.extents.weight(own.stmts[0]) * cost(own).typical()).sum()
    };
    let choices = common.iter().enumerate().filter(|_| context.can_vectorize(&body)).filter(is_fit);
    let choices = choices.map(|(position, &lanes)| (position, price(context, group, lanes))).rev();
    let after = |bodies: &[Priced]| total(bodies, |own| own.after);
    let (position, bodies) = choices.min_by(|(_, a), (_, b)| after(a).total_cmp(&after(b)))?;
    if total(&bodies, |own| own.before) < TUNING.least_gain * after(&bodies) {
        return None;
    }

    let (lanes, mut nest) = (common[position], PartialNest::new(context, &group.items));
    for (depth, &counter) in common[..position].iter().enumerate() {
        nest.open(counter, Step::Point, group.is_parallel_inside(counter, &common[..depth]));
    }
    let own = nest.new_loop(lanes, Step::Lanes { lanes: width, vectors: 1 }, true);
    let level = context.level_name(own.level);
    nest.open_as(Loop { repeats_last: true, ..own }, lanes);
    let decisions = vec![Decision::Lanes { level, vectors: 1, lanes: width }, Decision::WholeBody];
    let mut estimates = BTreeMap::new();
    for Priced { stmts, shape, after, .. } in bodies {
        let pays_when = vec![context.extents.count(stmts[0], lanes) - width];
        let cost = after * (1.0 / stmts.len() as f64);
        let estimate = Estimate { cost, shape, decisions: decisions.clone(), pays_when };
        estimates.extend(stmts.into_iter().map(|stmt| (stmt, estimate.clone())));
    }
    Some(Candidate { estimates, ..as_in_source(context, &nest.items).within(nest.frames) })
}

fn price(context: &Context, group: &Group, lanes: Var) -> Vec<Priced> {
    let mut by_loops: BTreeMap<_, Vec<Item>> = BTreeMap::new();
    group.items.iter().for_each(|item| by_loops.entry(item.counters()).or_default().push(item.clone()));
    let each = |(counters, items): (Vec<Var>, Vec<Item>)| {
        let (body, stmts) = (context.body(&items), Vec::from_iter(items.iter().map(|item| item.piece.stmt)));
        let inner = Vec::from_iter(counters.last().copied());
        let shape = Arrangement { lanes: Some(lanes), is_source: true, ..Arrangement::along(inner) };
        let is_carried = |edge: &&Edge| edge.dependence.carrier == counters.last().copied();
        let carried: Vec<_> = group.edges.iter().filter(is_carried).collect();
        let width = context.machine.lanes(body.widest());
        let latency =
            cost::latency(context.machine, &body, width, |read| carried.iter().any(|edge| edge.feeds(read)));
        let before = original::estimate(context, &stmts).cost;
        let cached = cost::cycles(context.machine, &body, &shape, latency)
            + masking(context, &body, lanes) / width as f64;
        let after = Cost { cached, ..before };
        Priced { stmts, shape, before, after }
    };
    by_loops.into_iter().map(each).collect()
}

/// Cycles for keeping whole vectors within their arrays.
fn masking(context: &Context, body: &Body, lanes: Var) -> f64 {
    let machine = context.machine;
    let is_masked =
        |own: &Use| !context.model.is_private(own.access.array) && body.is_contiguous(own.access, lanes);
    let each =
        |own: Use| if own.is_store && !machine.has_masks() { machine.family.masked_store } else { 0.5 };
    body.uses().iter().copied().filter(is_masked).map(each).sum()
}

fn as_in_source(context: &Context, items: &[Item]) -> Candidate {
    let outermost = |item: &Item| item.axes.first().map(|axis| axis.counter);
    let part = |items: &[Item]| {
        let Some(counter) = outermost(&items[0]) else { return Candidate::straight_line(items.to_vec()) };
        let mut nest = PartialNest::new(context, items);
        nest.open(counter, Step::Point, false);
        as_in_source(context, &nest.items).within(nest.frames)
    };
    Candidate::sequence(items.chunk_by(|a, b| outermost(a) == outermost(b)).map(part).collect())
}
