//! Loads again what GVN carries from one iteration to the next.
//!
//! ```text
//! p = A[0];  for i: { A[i+1] = f(p); p = A[i+1]; }      becomes      for i: A[i+1] = f(A[i]);
//! ```
//!
//! The scalar has two assignments: a start before the loop, and an update that copies a cell. A read
//! before the update may take the cell of the iteration before if, whenever the read runs:
//!
//! - in the first iteration that updates, the start has run, and that cell still holds the start's value;
//! - in a later one, the update has run in the iteration just before, and the cell is unchanged since.

use super::flow::Writers;
use crate::dependences::may_meet;
use crate::math::{Aff, Var};
use crate::model::{Access, Model, Stmt};

/// Returns whether anything changed.
pub fn reload_carried_values(model: &mut Model) -> bool {
    let (writers, users) = (Writers::new(model), model.users());
    let mut changed = false;
    for scalar in writers.arrays() {
        let (&[start, update], true) = (writers.of(scalar), model.is_scalar(scalar)) else { continue };
        let Some(carry) = CarriedScalar::find(model, &writers, start, update) else { continue };
        let readers: Vec<_> = users[&scalar].iter().copied().filter(|&user| carry.reaches(user)).collect();
        let previous = carry.previous_cell();
        let (old, new) = (model.exprs.load(&model.stmts[update].target), model.exprs.load(&previous));
        for reader in readers {
            model.stmts[reader].replace(&mut model.exprs, old, new);
            changed = true;
        }
    }
    changed
}

/// A scalar that a loop carries, and that starts out equal to the cell before the first.
struct CarriedScalar<'a> {
    model: &'a Model,
    writers: &'a Writers,
    start: usize,
    update: usize,
    counter: Var,
    /// No update runs below this value of the counter.
    first: Aff,
    /// What the update copies.
    cell: &'a Access,
}

impl<'a> CarriedScalar<'a> {
    fn find(model: &'a Model, writers: &'a Writers, start: usize, update: usize) -> Option<Self> {
        let place = &model.stmts[update].place;
        let (&counter, outer) = place.loops.split_last()?;
        let cell = model.exprs[model.stmts[update].value].as_load()?;
        let is_plain = !model.is_private(cell.array) && cell.dynamics.is_empty() && cell.has(counter);
        // Only conditions from outside the loop are the same in all its iterations.
        if !is_plain
            || outer != model.stmts[start].place.loops
            || place.when != model.stmts[start].place.when
            || !writers.passes_conditions(model, update, start)
        {
            return None;
        }
        let floors = place.domain.iter().filter(|bound| bound.coefficient(counter) == 1);
        floors
            .map(|bound| Self {
                model,
                writers,
                start,
                update,
                counter,
                first: -bound.without(counter),
                cell,
            })
            .find(Self::starts_in_its_cell)
    }

    fn stmt(&self, index: usize) -> &'a Stmt {
        &self.model.stmts[index]
    }

    fn is_in_loop(&self, index: usize) -> bool {
        self.stmt(index).place.loops.contains(&self.counter)
    }

    fn cell_at(&self, iteration: Aff) -> Access {
        self.cell.map_address(&|var| (var == self.counter).then(|| iteration.clone()))
    }

    fn previous_cell(&self) -> Access {
        self.cell_at(Aff::from(self.counter) - 1)
    }

    /// Whether one of these writers may write the cell, in the same iteration of `at`'s first loops.
    fn is_written(&self, cell: &Access, at: usize, loops: usize, is_among: impl Fn(usize) -> bool) -> bool {
        let shared = &self.stmt(at).place.loops[..loops];
        let mut writers = self.writers.of(cell.array).iter().filter(|&&writer| is_among(writer));
        writers.any(|&writer| self.writers.may_write(self.model, writer, cell, at, shared))
    }

    /// Whether the start was loaded from the cell before the first, or stored to it, and that cell is
    /// unchanged until the first iteration that updates.
    fn starts_in_its_cell(&self) -> bool {
        let (model, start) = (self.model, self.stmt(self.start));
        let before = self.cell_at(self.first.clone() - 1);
        let entry = (self.start..).find(|&index| self.is_in_loop(index)).expect("the update is in the loop");
        let stores_it = |&&store: &&usize| {
            store < entry
                && self.stmt(store).target.same_cell(&before)
                && self.stmt(store).value == start.value
                && model.exprs.loads(&[start.value]).is_empty()
                && self.writers.runs_whenever(model, store, self.start)
        };
        let loads_it = model.exprs[start.value].as_load().is_some_and(|read| read.same_cell(&before));
        let stored = || self.writers.of(before.array).iter().rfind(stores_it).copied();
        let Some(since) = loads_it.then_some(self.start).or_else(stored) else { return false };
        // A store further out must also last through the earlier iterations of the loops between.
        let lasts_to_start =
            since >= self.start || !self.writers.is_overwritten(model, &before, since, self.start);
        let until_entry = |writer| since.max(self.start) < writer && writer < entry;
        let writes_early = |&writer: &usize| {
            let Stmt { place, target, .. } = self.stmt(writer);
            let early = [&place.domain[..], &[self.first.clone() - self.counter - 1]].concat();
            self.is_in_loop(writer)
                && may_meet(model, (&before, &start.place.domain), (target, &early), &start.place.loops)
        };
        lasts_to_start
            && !self.is_written(&before, self.start, start.place.loops.len(), until_entry)
            && !self.writers.of(before.array).iter().any(writes_early)
    }

    /// Whether the statement's reads of the scalar always equal the cell of the iteration before.
    fn reaches(&self, reader: usize) -> bool {
        if reader >= self.update || !self.is_in_loop(reader) {
            return false;
        }
        let (update, place) = (&self.stmt(self.update).place, &self.stmt(reader).place);
        let (instances, done) = (self.model.system(&place.domain), Aff::from(self.counter) - &self.first);
        let (later, previous) = (instances.clone().and(done.clone() - 1), Aff::from(self.counter) - 1);
        let follows_update =
            update.domain.iter().all(|bound| later.implies(&bound.substitute(self.counter, &previous)));
        let depth = update.loops.len();
        let is_after_update = |writer| self.update < writer && self.is_in_loop(writer);
        let is_before_reader = |writer| {
            self.is_in_loop(writer)
                && (writer < reader || self.stmt(writer).place.shared_loops(place).len() > depth)
        };
        instances.implies(&done)
            && follows_update
            && self.writers.runs_whenever(self.model, self.start, reader)
            && !self.is_written(self.cell, self.update, depth, is_after_update)
            && !self.is_written(&self.previous_cell(), reader, depth, is_before_reader)
    }
}
