//! Chooses a plan for a model.
//!
//! The search works from the outside in. At each step it holds a group of pieces and the dependences
//! that the loops so far have left open. Each strategy that applies proposes a candidate for the
//! group, and the cheapest wins. The winner for the whole region must then beat the original loops.
//!
//! Invariant: nothing here sees LLVM, or changes the model.
//! Invariant: nothing here is trusted. The checker proves each plan again.

mod candidate;
mod components;
mod context;
pub mod cost;
mod decision;
pub mod device;
mod gain;
mod group;
mod hindrance;
mod holds;
mod nest;
mod original;
mod packs;
mod reach;
mod rings;
mod shifts;
mod sizes;
mod storage;
mod strategies;
mod threads;
mod tuning;

use context::Context;
use decision::{Decision, Loss};
use group::Item;

use crate::budget;
use crate::dependences::Dependence;
use crate::machine::Machine;
use crate::math::unique;
use crate::model::{Former, Model};
use crate::options::Options;
use crate::plan::{Node, Plan};
use crate::verdict::Stop;

/// With `must_fuse`, the region is several nests, and is of interest only if they fuse, or have lost copies.
pub fn search(
    model: &Model,
    dependences: &[Dependence],
    machine: &Machine,
    options: &Options,
    must_fuse: bool,
) -> Result<Plan, Stop> {
    let context = Context::new(model, dependences, machine, options, strategies::ALL);
    let items = Item::of_source(model);
    let nests = unique(model.stmts.iter().filter_map(|stmt| stmt.place.loops.first()));
    // A statement that reads its own target through shifted copies still needs a second nest.
    let has_lost_copies =
        model.loops.iter().any(|own| own.former == Some(Former::Temporary)) && nests.len() <= 2;
    let found = match must_fuse && !has_lost_copies {
        // All of the statements stood under tests that never hold.
        true if items.is_empty() => None,
        true => {
            strategies::fusion::propose(&context, &context.group(items)).map(|own| own.proposed_by("fusion"))
        }
        false => context.cheapest(items),
    };
    budget::check()?;
    let mut candidate = found.ok_or(if must_fuse { Loss::NoFusion } else { Loss::NoWork })?;
    candidate.node = storage::declare_private_arrays(&context, candidate.node, &mut candidate.decisions);
    storage::charge_crossings(model, &mut candidate);
    let gain = gain::judge(&context, &mut candidate)?;
    let sharing = threads::share(&context, &mut candidate, &gain);
    candidate.node = rings::contract(&context, candidate.node, &mut candidate.decisions);
    budget::check()?;
    let thresholds = match (gain.pays_when, &sharing) {
        (Ok(thresholds), _) => thresholds,
        (Err(_), Some(enough_work)) => vec![enough_work.clone()],
        (Err(loss), None) => {
            return Err(Stop::NoGain(budget::aside(|| hindrance::explain(&context, &loss, gain.heaviest))));
        }
    };
    candidate.strategies.iter().for_each(|name| log::debug!("used strategies/{name}"));
    Ok(Plan {
        thresholds,
        thread_threshold: sharing.unwrap_or(0.into()),
        mostly_runs: gain.mostly_runs,
        prediction: Some(gain.prediction),
        ..finish(context, candidate.node, &candidate.decisions)
    })
}

/// Completes an order that was found elsewhere with storage for private arrays.
pub fn adopt(model: &Model, order: Plan, machine: &Machine, options: &Options) -> Plan {
    let context = Context::new(model, &[], machine, options, &[]);
    order.levels.into_iter().for_each(|name| _ = context.new_level(name));
    let mut decisions = Vec::new();
    let root = storage::declare_private_arrays(&context, order.root, &mut decisions);
    let plan = finish(context, root, &decisions);
    Plan { notes: [order.notes, plan.notes].concat(), ..plan }
}

fn finish(context: Context, root: Node, decisions: &[Decision]) -> Plan {
    let mut notes: Vec<String> = Vec::new();
    for note in decisions.iter().map(Decision::to_string) {
        notes.extend((!notes.contains(&note)).then_some(note));
    }
    let (levels, derived) = context.into_names();
    Plan { derived, notes, ..Plan::new(root, levels) }
}
