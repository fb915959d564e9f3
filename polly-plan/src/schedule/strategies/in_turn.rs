//! Runs a loop in lanes although some of its statements cannot: those take the lanes in turn, after
//! the work that they can share has been done for all.
//!
//! ```text
//! for i: { d = f(u[i - 1], u[i + 1]);  v[i] = u[i] + d;  sum += d * d; }
//!
//! for i in 8 lanes: { d = ...;  v[i] = ...;  for each lane in turn: sum += d * d; }
//! ```
//!
//! Valid since each cycle of dependences lies within statements that take turns together, and all
//! other dependences lead from an earlier part of the body to a later one.

use crate::math::{Var, unique};
use crate::plan::{Frame, Step, Turns};
use crate::schedule::candidate::Candidate;
use crate::schedule::components::components;
use crate::schedule::context::Context;
use crate::schedule::cost::{self, Arrangement, Cost};
use crate::schedule::decision::Decision;
use crate::schedule::group::Group;
use crate::schedule::holds::holds;
use crate::schedule::nest::PartialNest;
use crate::schedule::tuning::TUNING;

/// Neighbouring statements of the new body.
struct Part {
    members: Vec<usize>,
    takes_turns: bool,
}

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    let (order, machine) = (group.common(), context.machine);
    let (&inner, outer) = order.split_last().filter(|_| context.options.reschedule && group.is_perfect())?;
    let body = context.body(&group.items);
    let width = machine.lanes(body.widest());
    if body.stmts.len() < group.items.len()
        || !context.can_vectorize(&body)
        || context.trips(group, inner) < 2.0 * width as f64
        || group.carried_by(inner, outer).all(|edge| edge.dependence.is_reduction)
    {
        return None;
    }
    let mut nest = PartialNest::new(context, &group.items);
    for (position, &counter) in outer.iter().enumerate() {
        nest.open(counter, Step::Point, group.is_parallel_inside(counter, &outer[..position]));
    }
    let row = context.group(nest.items.clone());
    let parts = parts(context, &row, inner);

    let stmts =
        |part: &Part| part.members.iter().map(|&member| context.stmt(&row.items[member])).collect::<Vec<_>>();
    let (serial, shared): (Vec<_>, Vec<_>) = parts.iter().partition(|part| part.takes_turns);
    let turns = serial.iter().map(|part| Turns::of(context.model, &stmts(part)));
    let ahead: Vec<_> = turns.flat_map(|turns| [turns.ahead, turns.tested].concat()).collect();
    let [serial, shared] =
        [serial, shared].map(|parts| parts.into_iter().flat_map(stmts).collect::<Vec<_>>());
    let (serial, shared) = (body.only(serial, &[]), body.only(shared, &ahead));
    if shared.roots.is_empty()
        || serial.evaluated(&ahead).len() as i64 * width > TUNING.largest_transposed_body
    {
        return None;
    }
    let shape = Arrangement { lanes: Some(inner), ..Arrangement::along(vec![inner]) };
    let one_lane = Arrangement { lane_packs: ahead, ..Arrangement::along(vec![inner]) };
    let work = cost::cycles(machine, &shared, &shape, 0.0) + cost::cycles(machine, &serial, &one_lane, 0.0);
    let cycles = work.max(cost::latency(machine, &serial, 1, |read| row.carries(read)));
    let cost = Cost {
        cached: cycles + 0.15 * work + 4.0 / context.trips(group, inner),
        traffic: cost::traffic(machine, &body, &context.large_loops(group, order.clone())),
    };

    nest.frames.extend(holds(context, &nest.items, &[inner], &[], false));
    nest.open(inner, Step::Lanes { lanes: width, vectors: 1 }, false);
    let part = |part: &Part| {
        let run =
            Candidate::straight_line(part.members.iter().map(|&member| nest.items[member].clone()).collect());
        run.within(Vec::from_iter(part.takes_turns.then_some(Frame::InTurn)))
    };
    let arranged = Candidate::sequence(parts.iter().map(part).collect());
    Some(nest.finish_as(arranged, &shape, cost, Vec::new()).deciding(Decision::TakeTurns))
}

fn parts(context: &Context, row: &Group, inner: Var) -> Vec<Part> {
    let part = |members: Vec<usize>| {
        let mut inside =
            row.edges.iter().filter(|edge| members.contains(&edge.from) && members.contains(&edge.to));
        // One statement may overwrite what its earlier lanes read.
        let takes_turns =
            !inside.all(|edge| edge.is_level_in(inner) || (members.len() == 1 && edge.is_anti()));
        Part { members, takes_turns }
    };
    let tests = |part: &Part| &context.stmt(&row.items[part.members[0]]).place.when;
    let mut parts: Vec<Part> = Vec::new();
    for next in components(row, &[]).into_iter().map(part) {
        match parts.last_mut() {
            // Under one test they share its branch, and the work behind it.
            Some(last)
                if last.takes_turns
                    && next.takes_turns
                    && !tests(last).is_empty()
                    && tests(last) == tests(&next) =>
            {
                last.members = unique(last.members.iter().copied().chain(next.members));
            }
            _ => parts.push(next),
        }
    }
    parts
}
