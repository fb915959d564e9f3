//! Gives each private array the least storage that the new loops need: a register where all its
//! uses share an iteration, a tile where they share a tile, and its full extent otherwise.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::candidate::Candidate;
use super::context::Context;
use super::decision::Decision;
use super::tuning::TUNING;
use crate::math::{Aff, Var, unique};
use crate::model::{Access, ArrayId, Model};
use crate::plan::{Frame, Grid, Layout, Leaf, Loop, Node, Step};

pub fn declare_private_arrays(context: &Context, root: Node, decisions: &mut Vec<Decision>) -> Node {
    let model = context.model;
    let written = model.stmts.iter().map(|stmt| stmt.target.array);
    let arrays = unique(written.filter(|&array| model.is_private(array) && !model.is_result(array)));
    let mut placer = Placer { context, model, decisions, users: model.users() };
    arrays.into_iter().fold(root, |node, array| placer.declare(node, array, &mut Vec::new()))
}

/// Costs take a private array to lie along any loop, but it has one layout. This charges the lanes that cross it.
pub fn charge_crossings(model: &Model, candidate: &mut Candidate) {
    let mut charged = FxHashSet::default();
    for leaf in candidate.node.leaves() {
        let Some(lanes) = leaf.loops().last().filter(|own| matches!(own.step, Step::Lanes { .. })) else {
            continue;
        };
        let (stmt, value) = (leaf.piece.stmt, leaf.piece.value_at(lanes.level));
        let Some(estimate) = candidate.estimates.get_mut(&stmt) else { continue };
        let Some(counter) =
            estimate.shape.lanes.filter(|&own| value.has(own) && estimate.shape.transposed.is_none())
        else {
            continue;
        };
        for access in model.stmts[stmt].accesses(&model.exprs) {
            let crosses = |frame: &&Frame| match frame {
                Frame::Declare(Layout { array, dimensions }) if *array == access.array => {
                    let mut outer = dimensions.iter().rev().skip(1);
                    outer.any(|(position, ..)| {
                        access.subscripts[*position].as_ref().is_some_and(|own| own.has(counter))
                    })
                }
                _ => false,
            };
            if leaf.frames.iter().any(crosses) && charged.insert((stmt, access.array)) {
                estimate.cost.cached += 1.0 + TUNING.far_access;
            }
        }
    }
}

/// A piece, and its accesses to the array that is being placed.
type User<'a> = (Leaf<'a>, Vec<Access>);

struct Placer<'a> {
    context: &'a Context<'a>,
    model: &'a Model,
    decisions: &'a mut Vec<Decision>,
    /// The statements that use each array, in order.
    users: BTreeMap<ArrayId, Vec<usize>>,
}

impl Placer<'_> {
    fn uses_of<'n>(&self, node: &'n Node, array: ArrayId) -> Vec<User<'n>> {
        let leaves = node.leaves_of(&|stmt| self.users[&array].binary_search(&stmt).is_ok());
        crate::budget::spend(1 + leaves.len() as u64);
        let with_accesses = |leaf: Leaf<'n>| {
            let accesses = self.model.stmts[leaf.piece.stmt].accesses(&self.model.exprs).into_iter();
            (leaf, accesses.filter(|access| access.array == array).cloned().collect())
        };
        leaves.into_iter().map(with_accesses).collect()
    }

    /// Goes down as long as the uses stay together, or are separate lives of the array.
    fn declare(&mut self, node: Node, array: ArrayId, around: &mut Vec<Loop>) -> Node {
        // The declarations of other arrays can be hundreds deep.
        if let Node::Within(frame @ Frame::Declare(_), body) = node {
            return self.declare(*body, array, around).within(frame);
        }
        let uses = self.uses_of(&node, array);
        if uses.is_empty() {
            return node;
        }
        let fixes_a_subscript = |own: &Loop| self.subscript_bound_to(&uses, own.level).is_some();
        let descends = match &node {
            Node::Run(_) => false,
            Node::Sequence(children) => {
                let parts: Vec<_> = children.iter().map(|child| self.uses_of(child, array)).collect();
                let mut lives = parts.iter().filter(|part| !part.is_empty());
                lives.clone().count() == 1
                    || (self.is_scalar_of_one_body(&uses) && lives.all(|part| is_whole_life(part, &uses)))
            }
            Node::Within(Frame::Loop(own), _) => {
                fixes_a_subscript(own)
                    || (self.is_scalar_of_one_body(&uses) && run_in_step(&uses, own.level))
                    || self.is_level_for(own, array, &uses)
            }
            Node::Within(Frame::Hold(holds), _) => holds.iter().all(|hold| hold.cell.array != array),
            Node::Within(Frame::Kernel(grid), body) => self.fits_registers(*grid, body, array, around),
            Node::Within(..) => true,
        };
        let layout = (!descends).then(|| self.layout(array, &uses, around));
        match (node, layout) {
            (node, Some(layout)) => node.within(Frame::Declare(layout)),
            (Node::Sequence(children), None) => {
                Node::Sequence(children.into_iter().map(|child| self.declare(child, array, around)).collect())
            }
            (Node::Within(frame, body), None) => {
                let depth = around.len();
                around.extend(if let Frame::Loop(own) = &frame { Some(own.clone()) } else { None });
                let body = self.declare(*body, array, around);
                around.truncate(depth);
                body.within(frame)
            }
            (Node::Run(_), None) => unreachable!("a piece has nothing inside"),
        }
    }

    /// A thread of a GPU has nothing else of its own. Any other array is the whole kernel's.
    fn fits_registers(&mut self, grid: Grid, body: &Node, array: ArrayId, around: &mut Vec<Loop>) -> bool {
        let trial = self.declare(body.clone(), array, around);
        let is_in_memory = |frame: &&Frame| matches!(frame, Frame::Declare(own) if own.array == array && !own.dimensions.is_empty());
        grid.split(&trial).is_some()
            && !trial.leaves().iter().any(|leaf| leaf.frames.iter().any(is_in_memory))
    }

    fn is_scalar_of_one_body(&self, uses: &[User]) -> bool {
        uses.iter().all(|(leaf, accesses)| {
            self.model.is_temporary_in(&self.model.stmts[leaf.piece.stmt], &accesses[0])
        })
    }

    /// Whether all uses run the loop over the same function of the counters that the array is private to.
    fn is_level_for(&self, own: &Loop, array: ArrayId, uses: &[User]) -> bool {
        let (first, _) = &uses[0];
        let (value, scope) =
            (first.piece.value_at(own.level), rank(uses) - self.model.array(array).strides.len());
        let scope = &self.model.stmts[first.piece.stmt].place.loops[..scope];
        value.vars().all(|var| var.is_param() || scope.contains(&var)) && run_in_step(uses, own.level)
    }

    /// The position of the subscript that is, in all uses, the value that a loop runs over.
    fn subscript_bound_to(&self, uses: &[User], level: Var) -> Option<usize> {
        let matches = |position: usize| {
            uses.iter().all(|(leaf, accesses)| {
                accesses
                    .iter()
                    .all(|access| access.subscripts[position].as_ref() == Some(leaf.piece.value_at(level)))
            })
        };
        (0..rank(uses)).find(|&position| matches(position))
    }

    fn layout(&mut self, array: ArrayId, uses: &[User], around: &[Loop]) -> Layout {
        let points: Vec<_> = around.iter().filter(|own| !matches!(own.step, Step::Tile(_))).collect();
        let is_fixed = |subscript: &Aff, leaf: &Leaf| {
            subscript.vars().all(|var| {
                var.is_counter() && points.iter().any(|own| leaf.piece.value_at(own.level).has(var))
            })
        };
        let scope = rank(uses) - self.model.array(array).strides.len();
        let mut dimensions = Vec::new();
        for position in 0..rank(uses) {
            let subscripts = || {
                uses.iter().flat_map(|(leaf, accesses)| {
                    accesses.iter().map(move |access| {
                        (leaf, access.subscripts[position].as_ref().expect("private subscripts are affine"))
                    })
                })
            };
            let is_bound = |own: &&Loop| self.subscript_bound_to(uses, own.level) == Some(position);
            if points.iter().any(&is_bound)
                || (position < scope && subscripts().all(|(leaf, subscript)| is_fixed(subscript, leaf)))
            {
                continue;
            }
            let (origin, extent) = match around.iter().rfind(is_bound) {
                Some(Loop { level, step: Step::Tile(size), .. }) => ((*level).into(), size.clone()),
                _ => {
                    let spans: Vec<_> = subscripts()
                        .filter_map(|(leaf, subscript)| {
                            self.context.extents.values(leaf.piece.stmt, subscript)
                        })
                        .collect();
                    self.context.name_hull(&spans)
                }
            };
            // What the lanes, or else the innermost loop, step along must be contiguous. The lanes of a
            // wavefront step along two subscripts, and walk along the second.
            let depth = |leaf: &Leaf, subscript: &Aff| {
                let loops = leaf
                    .loops()
                    .enumerate()
                    .filter(|(_, own)| leaf.piece.value_at(own.level).vars().any(|var| subscript.has(var)));
                loops
                    .map(|(depth, own)| {
                        (
                            self.model.stmts[leaf.piece.stmt].place.loops.len(),
                            matches!(own.step, Step::Lanes { .. }) && !is_wavefront(leaf, own),
                            depth,
                        )
                    })
                    .max()
            };
            dimensions.push((
                subscripts().map(|(leaf, subscript)| depth(leaf, subscript)).max(),
                (position, origin, extent),
            ));
        }
        dimensions.sort_by_key(|(depth, _)| *depth);
        if !dimensions.is_empty() {
            let is_small = matches!(&dimensions[..], [(_, (.., extent))] if extent.as_constant().is_some_and(|cells| cells <= TUNING.strip_length));
            self.decisions.push(Decision::Expand { array: self.model.array(array).name.clone(), is_small });
        }
        Layout { array, dimensions: dimensions.into_iter().map(|(_, dimension)| dimension).collect() }
    }
}

fn is_wavefront(leaf: &Leaf, lanes: &Loop) -> bool {
    !lanes.is_parallel && leaf.loops().last().is_some_and(|inner| inner.unroll > 1)
}

/// Whether all uses run a loop over the same value.
fn run_in_step(uses: &[User], level: Var) -> bool {
    unique(uses.iter().map(|(leaf, _)| leaf.piece.value_at(level))).len() == 1
}

/// Whether a part has the same iterations of each statement that uses a scalar, so that no value of
/// the scalar passes between it and another part.
fn is_whole_life(part: &[User], all: &[User]) -> bool {
    let iterations = |stmt: usize| {
        let pieces = part.iter().map(|(leaf, _)| leaf.piece).filter(|piece| piece.stmt == stmt);
        unique(pieces.map(|piece| {
            let is_split_by = |level: Var| piece.splits.iter().any(|split| split.has(level));
            (
                &piece.splits,
                piece.bindings.iter().filter(|(level, _)| is_split_by(*level)).collect::<Vec<_>>(),
            )
        }))
    };
    unique(all.iter().map(|(leaf, _)| iterations(leaf.piece.stmt))).len() == 1
}

/// The number of subscripts of the array.
fn rank(uses: &[User]) -> usize {
    let (_, accesses) = &uses[0];
    accesses[0].subscripts.len()
}
