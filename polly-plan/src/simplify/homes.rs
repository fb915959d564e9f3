//! Keeps an accumulator in the cell that it ends up in, so that it needs no storage of its own.
//!
//! ```text
//! s = 0;  for k: s += a[k];  C[i] = s / n;      becomes      C[i] = 0;  for k: C[i] += a[k];  C[i] /= n;
//! ```
//!
//! The cell must have the scalar's type, and one address while the scalar lives. The two ways to find
//! it each state what else they need.

use super::flow::{Writers, shared_loops};
use crate::budget;
use crate::dependences::may_meet;
use crate::math::{Aff, Var};
use crate::model::{Access, ArrayId, Model, Stmt};

/// Returns whether anything changed. A scalar that lives for one pass through a body is better off in a
/// register, and moves only if `moves_all`.
pub fn move_accumulators_home(model: &mut Model, moves_all: bool) -> bool {
    let (mut changed, mut writers) = (false, Writers::new(model));
    for (scalar, stmts) in model.users() {
        let definitions = writers.of(scalar);
        let is_variable = model.is_scalar(scalar) && !model.is_result(scalar) && definitions.len() > 1;
        if !is_variable || !budget::spend(stmts.len() as u64) {
            continue;
        }
        let life = Life {
            model,
            scalar,
            scope: shared_loops(model, &stmts),
            stmts: &stmts,
            definitions,
            writers: &writers,
        };
        let accumulates = stmts.iter().any(|&index| life.stmt(index).place.loops.len() > life.scope.len());
        if (accumulates || moves_all)
            && let Some(home) = life.home_inside_loop().or_else(|| life.home_after_loop())
        {
            let copies: Vec<_> = definitions
                .iter()
                .copied()
                .filter(|&index| {
                    model.exprs[model.stmts[index].value]
                        .as_load()
                        .is_some_and(|read| life.is_same_cell_in(read, &home, index))
                })
                .collect();
            for index in copies {
                model.stmts[index].value = model.exprs.load(&home);
            }
            for &index in &stmts {
                model.stmts[index].map_accesses(&mut model.exprs, |access| {
                    if access.array == scalar { home.clone() } else { access }
                });
            }
            (changed, writers) = (true, Writers::new(model));
        }
    }
    changed
}

/// One scalar, in one iteration of the loops around all its uses.
struct Life<'a> {
    model: &'a Model,
    scalar: ArrayId,
    scope: Vec<Var>,
    stmts: &'a [usize],
    definitions: &'a [usize],
    writers: &'a Writers,
}

impl Life<'_> {
    fn stmt(&self, index: usize) -> &Stmt {
        &self.model.stmts[index]
    }

    fn can_hold(&self, cell: &Access) -> bool {
        let is_fixed =
            |stmt: &Stmt| stmt.place.loops[self.scope.len()..].iter().all(|&counter| !cell.has(counter));
        !self.model.is_private(cell.array)
            && cell.dynamics.is_empty()
            && cell.ty == self.stmt(self.definitions[0]).target.ty
            && self.stmts.iter().all(|&index| is_fixed(self.stmt(index)))
    }

    /// Otherwise the iterations around the scalar would come to wait for each other.
    fn is_own(&self, cell: &Access) -> bool {
        self.scope.last().is_none_or(|&counter| cell.has(counter))
    }

    fn meets(&self, cell: &Access, domain: &[Aff], access: &Access, index: usize) -> bool {
        may_meet(self.model, (cell, domain), (access, &self.stmt(index).place.domain), &self.scope)
    }

    /// Where a branch fixes a counter, GVN writes its value into the address.
    fn is_same_cell_in(&self, first: &Access, second: &Access, index: usize) -> bool {
        let instances = self.model.system(&self.stmt(index).place.domain);
        let are_equal = |(a, b): (&Option<Aff>, &Option<Aff>)| {
            a.as_ref()
                .zip(b.as_ref())
                .is_some_and(|(a, b)| instances.range(&(a.clone() - b)) == (Some(0), Some(0)))
        };
        first.same_cell(second)
            || ((first.array, first.ty) == (second.array, second.ty)
                && !first.subscripts.is_empty()
                && first.subscripts.iter().zip(&second.subscripts).all(are_equal))
    }

    /// From the first use to the last, with whole loops at both ends.
    fn span(&self) -> std::ops::RangeInclusive<usize> {
        let together = |index: usize, end: usize| {
            index == end
                || self.stmt(index).place.shared_loops(&self.stmt(end).place).len() > self.scope.len()
        };
        let (first, last) = (self.stmts[0], self.stmts[self.stmts.len() - 1]);
        (0..=first).find(|&index| together(index, first)).expect("itself")
            ..=(last..self.model.stmts.len()).rfind(|&index| together(index, last)).expect("itself")
    }

    /// The last use stores to a cell. Valid if that store runs whenever the scalar is assigned, and
    /// nothing touches the cell from the first assignment until then.
    fn home_after_loop(&self) -> Option<Access> {
        let last = self.stmts[self.stmts.len() - 1];
        let (store, cell) = (self.stmt(last), &self.stmt(last).target);
        let is_certain = store.place.loops == self.scope
            && self.definitions.iter().all(|&index| self.writers.runs_whenever(self.model, last, index));
        // A condition is read again by each statement, so it must not look at the scalar.
        if !is_certain
            || !self.can_hold(cell)
            || !self.is_own(cell)
            || self.model.exprs.loads(&store.place.when).iter().any(|read| read.array == self.scalar)
        {
            return None;
        }
        let is_safe = |index: usize| {
            let inside_with = |definition: usize| {
                self.stmt(definition).place.shared_loops(&self.stmt(index).place).len() > self.scope.len()
            };
            let mut earlier =
                self.definitions.iter().filter(|&&definition| definition < index || inside_with(definition));
            let accesses = self.stmt(index).accesses(&self.model.exprs);
            let others = &accesses[usize::from(index == last)..];
            earlier.all(|&definition| {
                others
                    .iter()
                    .all(|access| !self.meets(cell, &self.stmt(definition).place.domain, access, index))
            })
        };
        self.span().all(is_safe).then(|| cell.clone())
    }

    /// Each update goes through memory already: `X = f(s); s = X`. Valid if the scalar copies each
    /// write of the cell before it is read again. If it starts from another value than the cell's, the
    /// cell must also be sure to be written before anything reads it.
    fn home_inside_loop(&self) -> Option<Access> {
        let loaded = |index: usize| self.model.exprs[self.stmt(index).value].as_load();
        let (&start, copies) = self.definitions.split_first()?;
        let deepest = copies.iter().copied().max_by_key(|&index| self.stmt(index).place.loops.len())?;
        let cell = loaded(deepest).filter(|cell| self.can_hold(cell))?;
        let is_copy = |index: usize| {
            self.definitions.contains(&index)
                && loaded(index).is_some_and(|read| self.is_same_cell_in(read, cell, index))
        };
        let first = self.stmt(start);
        if first.place.loops != self.scope || !copies.iter().all(|&index| is_copy(index)) {
            return None;
        }
        // A store that the scalar follows before anyone reads it.
        let is_followed = |index: usize| {
            let next = self.stmts.iter().find(|&&next| next > index);
            self.stmt(index).target.same_cell(cell)
                && next.is_some_and(|&next| {
                    is_copy(next)
                        && self.stmt(next).place == self.stmt(index).place
                        && self.writers.passes_conditions(self.model, next, index)
                })
        };
        let is_final =
            |index: usize| Some(&index) == self.stmts.last() && self.stmt(index).place.loops == self.scope;
        let domain = |index: usize| &self.stmt(index).place.domain;
        if self.span().any(|index| {
            !is_followed(index)
                && !is_final(index)
                && self.meets(cell, domain(index), &self.stmt(index).target, index)
        }) {
            return None;
        }
        if is_copy(start) {
            return Some(cell.clone());
        }
        // The first value is now stored too, so the cell must be overwritten before it is read.
        let store = self.span().find(|&index| is_followed(index))?;
        let update = &self.stmt(store).place;
        let at_first = |bound: &Aff| {
            bound.map(&|var| (var.is_counter() && !self.scope.contains(&var)).then(Aff::default))
        };
        let is_certain = start < store
            && self.is_own(cell)
            && self.writers.passes_conditions(self.model, store, start)
            && update
                .domain
                .iter()
                .all(|bound| self.model.system(&first.place.domain).implies(&at_first(bound)));
        let is_read_early = |index: usize| {
            let is_after = store < index
                && (self.writers.runs_whenever(self.model, store, index)
                    || self.stmt(index).place.loops == self.scope);
            index != start
                && !is_after
                && self
                    .stmt(index)
                    .reads(&self.model.exprs)
                    .iter()
                    .any(|read| self.meets(cell, &first.place.domain, read, index))
        };
        (is_certain && !self.span().any(is_read_early)).then(|| cell.clone())
    }
}
