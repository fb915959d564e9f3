//! Conflicting instances keep their source order.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Checked, Checker, Fault, lead, second_of, shared_loops, touching};
use crate::budget;
use crate::math::{Aff, System};
use crate::model::{Access, Storage, Ty};
use crate::plan::{Frame, Leaf, Loop, Step};

/// One side of a conflict.
struct Party {
    stmt: usize,
    access: Access,
    /// Where the access has these subscripts.
    case: Vec<Aff>,
    writes: bool,
}

/// All that the order of two leaves depends on, beyond their loops and instances.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Relation {
    positions: std::cmp::Ordering,
    first_writes: bool,
    commutes: bool,
    /// A private array starts afresh each time that its declaration is entered, inside so many loops.
    afresh: usize,
    is_declared_twice: bool,
    take_turns: bool,
}

/// Those with the same subscripts, together.
fn by_cell(parties: &[Party]) -> Vec<Vec<&Party>> {
    let (mut positions, mut cells) = (FxHashMap::default(), Vec::<Vec<_>>::new());
    for party in parties {
        let position = *positions
            .entry((&party.access.subscripts, party.access.width, &party.case))
            .or_insert(cells.len());
        cells.resize_with(cells.len().max(position + 1), Vec::new);
        cells[position].push(party);
    }
    cells
}

impl Checker<'_> {
    pub(super) fn check_order(&self) -> Checked {
        let errno = self
            .model
            .arrays
            .iter()
            .position(|array| array.storage == Storage::Errno)
            .map(|array| Access::scalar(crate::model::ArrayId(array as u32), Ty::Int(32)));
        let effects = |stmt: usize| {
            let sets_errno = self.model.stmts[stmt].sets_errno(&self.model.exprs);
            let mut effects = self.accesses(stmt);
            // A read of the cell that the statement writes conflicts with nothing that the write does not.
            effects.retain(|(access, writes)| *writes || !access.same_cell(&self.model.stmts[stmt].target));
            effects.extend(errno.as_ref().filter(|_| sets_errno).map(|errno| (errno, true)));
            effects
        };
        let mut by_array: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for stmt in 0..self.model.stmts.len() {
            for (access, writes) in effects(stmt) {
                let parties =
                    access.by_cases().into_iter().map(|(access, case)| Party { stmt, access, case, writes });
                by_array.entry(access.array).or_default().extend(parties);
            }
        }
        // The statements of a long body ask the same few questions.
        let (places, mut answers) = (self.model.first_of_same_iterations(), FxHashMap::default());
        let (mut by_stmt, mut kinds) = (vec![Vec::new(); places.len()], FxHashMap::default());
        for (position, leaf) in self.leaves.iter().enumerate() {
            let loops: Vec<_> = leaf.loops().map(std::ptr::from_ref).collect();
            let (piece, count) = (leaf.piece, kinds.len());
            let kind =
                *kinds.entry((places[piece.stmt], loops, &piece.splits, &piece.bindings)).or_insert(count);
            by_stmt[piece.stmt].push((position, kind));
        }
        for touches in by_array.values().filter(|touches| touches.iter().any(|own| own.writes)) {
            let cells = by_cell(touches);
            for (early, late) in cells.iter().flat_map(|early| cells.iter().map(move |late| (early, late))) {
                if !early.iter().chain(late).any(|own| own.writes) {
                    continue;
                }
                let meeting = touching(&System::default(), &early[0].access, &late[0].access);
                if !budget::spend(1 + meeting.as_ref().map_or(0, |_| early.len() * late.len()) as u64) {
                    return Err(isl::Error::Quota.into());
                }
                let Some(meeting) = meeting else { continue };
                let meeting =
                    late[0].case.iter().map(second_of).fold(meeting.and_all(&early[0].case), System::and);
                let pairs = early.iter().flat_map(|first| late.iter().map(move |second| (first, second)));
                for (first, second) in pairs.filter(|(first, second)| first.writes || second.writes) {
                    let (source, sink) = (first.stmt, second.stmt);
                    let (conflicts, proved) =
                        match answers.entry((meeting.clone(), places[source], places[sink], source < sink)) {
                            Entry::Occupied(known) => known.into_mut(),
                            Entry::Vacant(new) => new.insert((
                                self.in_source_order(source, sink, meeting.clone())?,
                                FxHashSet::default(),
                            )),
                        };
                    let leaves =
                        by_stmt[source].iter().flat_map(|a| by_stmt[sink].iter().map(move |b| (a, b)));
                    for (&(position, kind), &(other, other_kind)) in leaves.filter(|_| !conflicts.is_empty())
                    {
                        let relation = self.relation(first, position, other);
                        if proved.insert((kind, other_kind, relation)) {
                            self.check_conflicts(
                                &self.leaves[position],
                                &self.leaves[other],
                                first,
                                relation,
                                conflicts,
                            )?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Of two leaves, by their positions, of which the first has the access.
    fn relation(&self, party: &Party, position: usize, other: usize) -> Relation {
        let (first, second, array) = (&self.leaves[position], &self.leaves[other], party.access.array);
        let early = &self.model.stmts[party.stmt];
        let declared = first
            .frames
            .iter()
            .position(|frame| matches!(frame, Frame::Declare(layout) if layout.array == array));
        let mut frames = first.frames.iter().zip(&second.frames);
        Relation {
            positions: position.cmp(&other),
            first_writes: party.writes,
            commutes: party.stmt == second.piece.stmt
                && array == early.target.array
                && self.model.is_reduction(early),
            afresh: declared.map_or(0, |depth| {
                first.frames[..depth].iter().filter(|frame| matches!(frame, Frame::Loop(_))).count()
            }),
            is_declared_twice: declared.is_some_and(|depth| {
                second.frames.get(depth).is_none_or(|frame| !std::ptr::eq(*frame, first.frames[depth]))
            }),
            take_turns: frames.any(|(a, b)| std::ptr::eq(*a, *b) && matches!(a, Frame::InTurn)),
        }
    }

    /// The convex parts of `meeting` in which an instance of `source` runs before one of `sink`.
    fn in_source_order(&self, source: usize, sink: usize, mut meeting: System) -> Checked<Vec<System>> {
        let (early, late) = (&self.model.stmts[source].place, &self.model.stmts[sink].place);
        let mut parts = Vec::new();
        for &counter in early.shared_loops(late) {
            let gap = second_of(&counter.into()) - counter;
            if !meeting.equalities.iter().any(|known| *known == gap || *known == -gap.clone()) {
                parts.push(meeting.clone().and(gap.clone() - 1));
                meeting = meeting.and_zero(gap);
            }
        }
        parts.extend((source < sink).then_some(meeting));
        let (late, mut inhabited): (Vec<_>, _) = (late.domain.iter().map(second_of).collect(), Vec::new());
        for part in parts {
            if !self
                .is_empty(&part.clone().and_all(&early.domain).and_all(&late).and_all(&self.model.facts))?
            {
                inhabited.push(part);
            }
        }
        Ok(inhabited)
    }

    fn check_conflicts(
        &self,
        first: &Leaf,
        second: &Leaf,
        party: &Party,
        relation: Relation,
        all: &[System],
    ) -> Checked {
        for conflicts in all {
            let mut pairs = self.pairs(first, second).and_all(&conflicts.inequalities);
            pairs.equalities.extend(conflicts.equalities.iter().cloned());
            if !self.is_kept(first, second, pairs, relation)? {
                let (source, sink) = (first.piece.stmt, second.piece.stmt);
                let name = &self.model.array(party.access.array).name;
                return Err(Fault::Wrong(format!(
                    "the dependence from Stmt{source} to Stmt{sink} through {name} is broken"
                )));
            }
        }
        Ok(())
    }

    /// Whether, in each of the pairs, the first instance runs before the second.
    fn is_kept(&self, first: &Leaf, second: &Leaf, mut pairs: System, relation: Relation) -> Checked<bool> {
        let Relation { positions, first_writes, commutes, afresh, is_declared_twice, take_turns } = relation;
        let shared = shared_loops(first, second);
        // Under two declarations, no pair is allowed. The loops help to rule them out: tiles do not overlap.
        let afresh = if is_declared_twice { shared.len() } else { afresh };
        for (depth, own) in shared.iter().enumerate() {
            let (ahead, values) =
                (lead(own), (first.piece.value_at(own.level), second.piece.value_at(own.level)));
            let gap = second_of(values.1) - values.0;
            if values.0 == values.1
                && pairs.equalities.iter().any(|known| *known == gap || *known == -gap.clone())
            {
                pairs = pairs.and_zero(ahead);
                continue;
            }
            // Different tiles start at least a tile apart.
            let step = if let Step::Tile(size) = &own.step { size.clone() } else { 1.into() };
            let paced_by = shared.get(depth + 1).filter(|inner| {
                own.is_threaded && !own.is_parallel && !commutes && is_whole_body(first, own, inner)
            });
            if let Some(inner) = paced_by {
                let behind = first.piece.value_at(inner.level).clone()
                    - second_of(second.piece.value_at(inner.level))
                    - 1;
                if !self.is_empty(&pairs.clone().and(ahead.clone() - &step).and(behind))? {
                    return Ok(false);
                }
            }
            let at_once = (own.is_threaded && paced_by.is_none())
                || depth < afresh
                || (commutes && !take_turns && matches!(own.step, Step::Lanes { .. }));
            let is_backward =
                || self.is_empty(&pairs.clone().and(-ahead.clone() - &step)).map(|empty| !empty);
            if ((at_once || !commutes) && is_backward()?)
                || (at_once && !self.is_empty(&pairs.clone().and(ahead.clone() - &step))?)
            {
                return Ok(false);
            }
            pairs = match own.step.group() {
                Some(size) if commutes => pairs.and(ahead.clone() + (size - 1)).and(-ahead + (size - 1)),
                Some(size) => pairs.and(ahead.clone()).and(-ahead + (size - 1)),
                None => pairs.and_zero(ahead),
            };
        }
        if is_declared_twice {
            return self.is_empty(&pairs);
        }
        if let Some(lanes) = shared.last().filter(|_| take_turns) {
            return Ok(commutes || positions.is_lt() || self.is_empty(&pairs.and_zero(lead(lanes)))?);
        }
        // One statement reads all its lanes before it writes any.
        if commutes || positions.is_lt() || (positions.is_eq() && !first_writes) {
            return Ok(true);
        }
        // In one statement, the rows of a group still run in order.
        let rows = shared.iter().filter(|own| positions.is_eq() && matches!(own.step, Step::Rows(_)));
        self.is_empty(&rows.fold(pairs, |pairs, own| pairs.and_zero(lead(own))))
    }
}

/// Whether `inner` is a loop over tiles that comes right after `outer`. Code generation paces the
/// threads by it, and insists that nothing else is in the body.
fn is_whole_body(leaf: &Leaf, outer: &Loop, inner: &Loop) -> bool {
    let is = |frame: &Frame, wanted: &Loop| matches!(frame, Frame::Loop(own) if std::ptr::eq(own, wanted));
    matches!(inner.step, Step::Tile(_))
        && leaf.frames.windows(2).any(|pair| is(pair[0], outer) && is(pair[1], inner))
}
