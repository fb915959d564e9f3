//! The questions that the rewrites ask about statements: who uses an array, who runs when, and
//! whether a cell keeps its value from one statement to another.
//!
//! Each errs toward the answer that forbids a rewrite.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::budget;
use crate::dependences::{may_meet, same_cell};
use crate::math::exact::Space;
use crate::math::{Aff, System, Var};
use crate::model::{Access, ArrayId, Model, Place};
use crate::verdict::Stop;

/// Some statements for each array, in source order.
pub type ByArray = BTreeMap<ArrayId, Vec<usize>>;

/// The loops around all of these statements, which are in source order.
pub fn shared_loops(model: &Model, stmts: &[usize]) -> Vec<Var> {
    model.stmts[stmts[0]].place.shared_loops(&model.stmts[stmts[stmts.len() - 1]].place).to_vec()
}

/// The values that some counters take in a place, if constraints on them alone say that exactly.
pub fn shadow(
    model: &Model,
    isl: &isl::Ctx,
    place: &Place,
    counters: &[Var],
) -> Result<Option<Vec<Aff>>, Stop> {
    let (instances, is_kept) =
        (model.system(&place.domain), |var: Var| !var.is_counter() || counters.contains(&var));
    let Some(bounds) = instances.project(is_kept) else { return Ok(None) };
    let bounds = model.system(&[]).essential(&bounds);
    let claimed = model.system(&bounds);
    let space = Space::new(isl, [&instances, &claimed]);
    let exact = space.eliminate(space.set(&instances)?, |var| !is_kept(var))?;
    Ok(space.set(&claimed)?.is_subset(&exact)?.then_some(bounds))
}

/// The statements that write each array. It stays true while only values and conditions change.
pub struct Writers {
    by_array: ByArray,
    places: Vec<usize>,
    /// By how the cells meet, the places of the reader and the writer, and the number of shared loops.
    meetings: RefCell<FxHashMap<(System, usize, usize, usize), bool>>,
}

impl Writers {
    pub fn new(model: &Model) -> Self {
        let mut writers = ByArray::new();
        for (index, stmt) in model.stmts.iter().enumerate() {
            writers.entry(stmt.target.array).or_default().push(index);
        }
        Self { by_array: writers, places: model.first_of_same_iterations(), meetings: RefCell::default() }
    }

    pub fn of(&self, array: ArrayId) -> &[usize] {
        self.by_array.get(&array).map_or(&[], Vec::as_slice)
    }

    pub fn arrays(&self) -> impl Iterator<Item = ArrayId> {
        self.by_array.keys().copied()
    }

    /// The statement that assigns a scalar, if only one does.
    pub fn definition(&self, model: &Model, scalar: ArrayId) -> Option<usize> {
        if let &[only] = self.of(scalar) { model.is_scalar(scalar).then_some(only) } else { None }
    }

    /// Whether statement `outer` runs in each iteration of its loops in which `inner` does. It may
    /// stand before or after it.
    pub fn runs_whenever(&self, model: &Model, outer: usize, inner: usize) -> bool {
        let (wide, narrow) = (&model.stmts[outer].place, &model.stmts[inner].place);
        narrow.loops.starts_with(&wide.loops)
            && self.passes_conditions(model, outer, inner)
            && (narrow.domain.starts_with(&wide.domain)
                || model.system(&narrow.domain).implies_all(&wide.domain))
    }

    /// Whether the conditions of `outer` hold wherever those of `inner` do, in one iteration of the
    /// loops around both. Each statement evaluates them anew, so equal text is not enough.
    pub fn passes_conditions(&self, model: &Model, outer: usize, inner: usize) -> bool {
        let (wide, narrow) = (&model.stmts[outer].place, &model.stmts[inner].place);
        let (first, last) = (outer.min(inner), outer.max(inner));
        let may_change = |read: &Access| {
            let shared = wide.shared_loops(narrow);
            let runs_between = |&&writer: &&usize| {
                let place = &model.stmts[writer].place;
                (first..last).contains(&writer)
                    || [wide, narrow].iter().any(|end| place.shared_loops(end).len() > shared.len())
            };
            self.of(read.array)
                .iter()
                .filter(runs_between)
                .any(|&own| self.may_write(model, own, read, inner, shared))
        };
        narrow.when.starts_with(&wide.when) && !model.exprs.loads(&wide.when).into_iter().any(may_change)
    }

    /// Whether a cell, named as at statement `from`, may be written after the last instance of that
    /// and before an instance of the later statement `to`, in one iteration of the loops around both.
    pub fn is_overwritten(&self, model: &Model, cell: &Access, from: usize, to: usize) -> bool {
        let (start, end) = (&model.stmts[from].place, &model.stmts[to].place);
        let shared = start.shared_loops(end);
        let loops_with = |writer: usize, place| model.stmts[writer].place.shared_loops(place).len();
        let writers = self.of(cell.array);
        let (earlier, later) = writers.split_at(writers.partition_point(|&writer| writer <= from));
        let between =
            later.iter().take_while(|&&writer| writer < to || loops_with(writer, end) > shared.len());
        // The loops that end between the two may have iterations left that skip `from`.
        let lingering = earlier
            .iter()
            .rev()
            .take_while(|&&writer| loops_with(writer, start) > shared.len())
            .filter(|&&writer| writer == from || !self.runs_whenever(model, from, writer));
        let reader = if shared.len() == start.loops.len() { to } else { from };
        between.chain(lingering).any(|&writer| self.may_write(model, writer, cell, reader, shared))
    }

    /// Whether the writer may touch a cell that `reader` has in the same iteration of `shared`. A long
    /// body asks the same few questions again and again.
    pub fn may_write(
        &self,
        model: &Model,
        writer: usize,
        cell: &Access,
        reader: usize,
        shared: &[Var],
    ) -> bool {
        let (store, domain) = (&model.stmts[writer], &model.stmts[reader].place.domain);
        let Some(meeting) = same_cell(cell, &store.target) else { return false };
        let question = (meeting, self.places[reader], self.places[writer], shared.len());
        let answer = || may_meet(model, (cell, domain), (&store.target, &store.place.domain), shared);
        !budget::spend(1) || *self.meetings.borrow_mut().entry(question).or_insert_with(answer)
    }
}
