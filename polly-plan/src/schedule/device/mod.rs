//! Maps a region to a GPU: which loops stay on the host, and which become blocks and threads.
//!
//! ```text
//! for t: { for i, j: v[i][j] = f(u);  for i, j: u[i][j] = f(v); }
//!
//! for t: { kernel over i, j: v[i][j] = f(u);  kernel over i, j: u[i][j] = f(v); }
//! ```
//!
//! Statements are distributed as far as their dependences allow. Each part then becomes one kernel over
//! the loops that no dependence crosses, or takes several `steps`, whichever is faster. Neighbours with
//! the same grid share a kernel again.
//!
//! Invariant: every statement runs on the device, so no data moves between kernels.
//! Invariant: a thread keeps the source's order, so no sum is reordered.

mod cost;
mod shape;
mod steps;
mod thread;

pub use cost::{Amount, Estimate, FIXED_NANOSECONDS, START_UP_NANOSECONDS, Spans};
use cost::{Count, Time};
use shape::Shape;

use super::components::components;
use super::context::Context;
use super::group::{Group, Item};
use super::{finish, storage};
use crate::budget;
use crate::dependences::Dependence;
use crate::machine::Machine;
use crate::math::{Var, unique};
use crate::model::{ArrayId, Model};
use crate::options::Options;
use crate::plan::{Frame, Leaf, Node, Plan};
use crate::verdict::Stop;

/// What the device competes with, and what it needs.
pub struct Rival<'a> {
    pub machine: &'a Machine,
    /// How many times as fast as the original the CPU's version is expected to be.
    pub gain: f64,
    pub spans: &'a Spans,
}

/// The estimate is absent if any size is to be offloaded.
pub fn map(
    model: &Model,
    dependences: &[Dependence],
    rival: &Rival,
    options: &Options,
) -> Result<(Plan, Option<Estimate>), Stop> {
    let context = Context::new(model, dependences, rival.machine, options, &[]);
    let unfinished =
        (!options.process_unprofitable).then(|| Estimate::of_cpu(&context, rival)).transpose()?;
    let mapped =
        Mapper { context: &context, temporaries: temporaries(model) }.map(Item::of_source(model), &[]);
    budget::check()?;
    let is_parallel = |leaf: &Leaf| leaf.loops().any(|own| own.is_threaded);
    let Some(Mapped { node, time, notes }) = mapped.filter(|own| own.node.leaves().iter().any(is_parallel))
    else {
        return Err(Stop::no_gain("none of its loops has independent iterations"));
    };
    let root = storage::declare_private_arrays(&context, node, &mut Vec::new());
    let notes = [vec![count_kernels(&root)], notes].concat();
    Ok((Plan { notes, ..finish(context, root, &[]) }, unfinished.map(|own| own.with_kernels(time))))
}

/// Kernels, with the host's loops around them.
struct Mapped {
    node: Node,
    time: Time,
    notes: Vec<String>,
}

enum Part {
    /// Some members of a group, and the loops of their grid.
    Kernel(Vec<usize>, Vec<Var>),
    Steps(Box<Mapped>),
}

struct Mapper<'a> {
    context: &'a Context<'a>,
    /// Their users stay in one kernel, so that they can be registers.
    temporaries: Vec<ArrayId>,
}

impl Mapper<'_> {
    /// `launches` counts the host's loops around the items. None if the budget is spent.
    fn map(&self, items: Vec<Item>, launches: &[Count]) -> Option<Mapped> {
        let (group, mut parts) = (self.context.group(items), Vec::new());
        for members in components(&group, &self.temporaries) {
            budget::check().ok()?;
            let own = self.context.group(group.pick(&members));
            let grid = own.parallel();
            let as_kernel = || Shape::choose(self.context, &own, &grid).time(&own.items, launches).likely();
            match (
                self.in_steps(&own, launches).filter(|steps| steps.time.likely() < as_kernel()),
                parts.last_mut(),
            ) {
                (Some(steps), _) => parts.push(Part::Steps(Box::new(steps))),
                (None, Some(Part::Kernel(earlier, same)))
                    if *same == grid && can_join(&group, earlier, &members, &grid) =>
                {
                    earlier.extend(members);
                }
                (None, _) => parts.push(Part::Kernel(members, grid)),
            }
        }
        let (mut nodes, mut time, mut notes) = (Vec::new(), Time::default(), Vec::new());
        for part in parts {
            let mapped = match part {
                Part::Kernel(members, grid) => self.kernel(group.pick(&unique(members)), &grid, launches),
                Part::Steps(mapped) => *mapped,
            };
            nodes.push(mapped.node);
            time.append(mapped.time);
            mapped.notes.into_iter().for_each(|note| notes.extend((!notes.contains(&note)).then_some(note)));
        }
        Some(Mapped { node: Node::sequence(nodes), time, notes })
    }

    fn kernel(&self, items: Vec<Item>, grid: &[Var], launches: &[Count]) -> Mapped {
        let group = Group::new(&[], items);
        let shape = Shape::choose(self.context, &group, grid);
        let node = thread::kernel(&shape, &group.items);
        let (time, notes) = (shape.time(&group.items, launches), shape.describe(&node));
        Mapped { node, time, notes }
    }
}

/// Whether each thread of the later part needs only what the same thread of the earlier one did.
fn can_join(group: &Group, earlier: &[usize], later: &[usize], grid: &[Var]) -> bool {
    budget::spend((group.edges.len() / 16) as u64);
    let mut between =
        group.edges.iter().filter(|edge| later.contains(&edge.to) && earlier.contains(&edge.from));
    group.items[earlier[0]].piece.splits == group.items[later[0]].piece.splits
        && between.all(|edge| grid.iter().all(|&counter| edge.is_level_in(counter)))
}

/// The scalars that live for one iteration of one body.
fn temporaries(model: &Model) -> Vec<ArrayId> {
    let (mut inside, mut beyond) = (Vec::new(), Vec::new());
    for stmt in &model.stmts {
        for access in stmt.accesses(&model.exprs) {
            let is_inside = model.is_temporary_in(stmt, access) && !stmt.place.loops.is_empty();
            if is_inside { &mut inside } else { &mut beyond }.push(access.array);
        }
    }
    let beyond = unique(beyond);
    unique(inside).into_iter().filter(|array| beyond.binary_search(array).is_err()).collect()
}

fn count_kernels(root: &Node) -> String {
    let frames = root.leaves().into_iter().flat_map(|leaf| leaf.frames);
    match unique(frames.filter(|frame| matches!(frame, Frame::Kernel(_))).map(std::ptr::from_ref)).len() {
        1 => "1 kernel".to_owned(),
        count => format!("{count} kernels"),
    }
}
