//! Conflicting instances keep their source order.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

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
        for touches in by_array.values().filter(|touches| touches.iter().any(|own| own.writes)) {
            let pairs = touches.iter().flat_map(|first| touches.iter().map(move |second| (first, second)));
            for (first, second) in pairs.filter(|(first, second)| first.writes || second.writes) {
                if !budget::spend(1) {
                    return Err(isl::Error::Quota.into());
                }
                let Some(meeting) = touching(&System::default(), &first.access, &second.access) else {
                    continue;
                };
                let meeting =
                    second.case.iter().map(second_of).fold(meeting.and_all(&first.case), System::and);
                let (source, sink) = (first.stmt, second.stmt);
                let conflicts = match answers.entry((meeting, places[source], places[sink], source < sink)) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => {
                        let found = self.in_source_order(source, sink, new.key().0.clone())?;
                        new.insert(found)
                    }
                };
                for conflicts in conflicts.iter() {
                    let early = &self.model.stmts[source];
                    let commutes = source == sink
                        && first.access.array == early.target.array
                        && self.model.is_reduction(early);
                    self.check_conflicts(source, sink, (&first.access, first.writes), conflicts, commutes)?;
                }
            }
        }
        Ok(())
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
        source: usize,
        sink: usize,
        cell: (&Access, bool),
        conflicts: &System,
        commutes: bool,
    ) -> Checked {
        let of = |stmt: usize| self.leaves.iter().enumerate().filter(move |entry| entry.1.piece.stmt == stmt);
        for ((position, first), (other, second)) in
            of(source).flat_map(|first| of(sink).map(move |second| (first, second)))
        {
            let mut pairs = self.pairs(first, second).and_all(&conflicts.inequalities);
            pairs.equalities.extend(conflicts.equalities.iter().cloned());
            if !self.is_kept(first, second, position.cmp(&other), pairs, cell, commutes)? {
                let name = &self.model.array(cell.0.array).name;
                return Err(Fault::Wrong(format!(
                    "the dependence from Stmt{source} to Stmt{sink} through {name} is broken"
                )));
            }
        }
        Ok(())
    }

    /// Whether, in each of the pairs, the first instance runs before the second.
    fn is_kept(
        &self,
        first: &Leaf,
        second: &Leaf,
        positions: std::cmp::Ordering,
        mut pairs: System,
        (cell, first_writes): (&Access, bool),
        commutes: bool,
    ) -> Checked<bool> {
        let shared = shared_loops(first, second);
        // A private array starts afresh each time that its declaration is entered.
        let declared = first
            .frames
            .iter()
            .position(|frame| matches!(frame, Frame::Declare(layout) if layout.array == cell.array));
        // Under two declarations, no pair is allowed. The loops help to rule them out: tiles do not overlap.
        let is_declared_twice = declared.is_some_and(|depth| {
            second.frames.get(depth).is_none_or(|frame| !std::ptr::eq(*frame, first.frames[depth]))
        });
        let afresh = declared.map_or(0, |depth| {
            first.frames[..depth].iter().filter(|frame| matches!(frame, Frame::Loop(_))).count()
        });
        let afresh = if is_declared_twice { shared.len() } else { afresh };
        let mut frames = first.frames.iter().zip(&second.frames);
        let take_turns = frames.any(|(a, b)| std::ptr::eq(*a, *b) && matches!(a, Frame::InTurn));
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
