//! Moves what only keeps a tally of a sweep, such as its residual or its best cell, to a loop of its own. The
//! rows of the sweep can then run together, while the tally keeps its order.
//!
//! ```text
//! for i, j: { d = f(u[i][j - 1], ...);  u[i][j] += d;  sum += d * d; }
//!     becomes
//! for i: { for j: { d = ...;  u[i][j] += d;  t[i][j] = d; }  for j: sum += t[i][j] * t[i][j]; }
//! ```
//!
//! Valid if the rest of the body touches nothing that the tally writes, and the tally runs in each iteration,
//! under no test and with no call that sets `errno`. What it takes from the rest is computed in its old place,
//! so it must not choose which cell of the rest it reads.

use rustc_hash::FxHashSet;

use crate::math::{Aff, Var};
use crate::model::{Access, ArrayId, ExprId, Model, Stmt, Storage, Ty};

/// With more, the copies cost what the sweep can gain.
const MOST_TERMS: usize = 3;

pub fn defer(model: &mut Model) {
    let mut start = 0;
    while start < model.stmts.len() {
        let inner = model.stmts[start].place.loops.last();
        let is_inside = |stmt: &&Stmt| inner.is_some_and(|inner| stmt.place.loops.contains(inner));
        let end = start + model.stmts[start..].iter().take_while(is_inside).count().max(1);
        let body = &model.stmts[start..end];
        let is_whole = start == 0 || !is_inside(&&model.stmts[start - 1]);
        match is_whole.then(|| Tally::find(model, body)).flatten() {
            Some(tally) => {
                let new = tally.separate(model, body.to_vec());
                let length = new.len();
                model.stmts.splice(start..end, new);
                start += length;
            }
            None => start += 1,
        }
    }
}

struct Tally {
    columns: Var,
    arrays: Vec<ArrayId>,
    /// For each statement of the body that belongs to it, the largest expressions that it takes from the rest.
    terms: Vec<Option<Vec<ExprId>>>,
}

impl Tally {
    fn find(model: &Model, body: &[Stmt]) -> Option<Self> {
        let (exprs, place) = (&model.exprs, &body[0].place);
        let [.., rows, columns] = place.loops[..] else { return None };
        let is_fixed = |cell: &Access| cell.dynamics.is_empty() && !cell.has(rows) && !cell.has(columns);
        let mut arrays: Vec<_> =
            body.iter().filter(|stmt| is_fixed(&stmt.target)).map(|stmt| stmt.target.array).collect();
        if arrays.is_empty() || body.iter().any(|stmt| stmt.place.loops != place.loops) {
            return None;
        }
        // A temporary is assigned before it is read, so one pass finds all that follow from the tally.
        for stmt in body {
            let belongs = stmt.accesses(exprs).iter().any(|access| arrays.contains(&access.array));
            arrays
                .extend((belongs && model.is_temporary_in(stmt, &stmt.target)).then_some(stmt.target.array));
        }
        let belongs = |stmt: &&Stmt| stmt.accesses(exprs).iter().any(|access| arrays.contains(&access.array));
        let (own, rest): (Vec<_>, Vec<_>) = body.iter().partition(belongs);
        let can_wait = |stmt: &&Stmt| {
            (is_fixed(&stmt.target) || model.is_temporary_in(stmt, &stmt.target))
                && arrays.contains(&stmt.target.array)
                && stmt.place == own[0].place
                && stmt.place.when.is_empty()
                && !stmt.sets_errno(exprs)
        };
        if !own.iter().all(can_wait) || !is_recurrence(model, &rest, columns) {
            return None;
        }
        let reads = |id: ExprId, test: &dyn Fn(ArrayId) -> bool| {
            exprs.loads(&[id]).iter().any(|read| test(read.array))
        };
        let is_free = |id: ExprId| !reads(id, &|array| arrays.contains(&array));
        let is_swept = |array: ArrayId| rest.iter().any(|stmt| stmt.target.array == array);
        let is_term = |&id: &ExprId| is_free(id) && reads(id, &is_swept);
        // A cell that the tally itself chooses cannot be read ahead, and later it would have changed.
        let comes_late =
            |id: ExprId| !is_free(id) && exprs[id].as_load().is_some_and(|read| is_swept(read.array));
        if own.iter().any(|stmt| exprs.load_ids(&stmt.roots()).into_iter().any(comes_late)) {
            return None;
        }
        let terms =
            |stmt: &Stmt| exprs.reachable_above(&[stmt.value], is_free).into_iter().filter(is_term).collect();
        let terms: Vec<Option<Vec<_>>> =
            body.iter().map(|stmt| belongs(&stmt).then(|| terms(stmt))).collect();
        let all: FxHashSet<_> = terms.iter().flatten().flatten().collect();
        let fits_memory = |id: &&ExprId| exprs[**id].ty() != Ty::BOOL && exprs[**id].ty().bytes() <= 8;
        (all.len() <= MOST_TERMS && all.iter().all(fits_memory)).then_some(Self { columns, arrays, terms })
    }

    fn separate(self, model: &mut Model, body: Vec<Stmt>) -> Vec<Stmt> {
        let (again, name) =
            (model.add_loop(model.name(self.columns)), model.array(self.arrays[0]).name.clone());
        let (mut sweep, mut tally, mut kept) = (Vec::new(), Vec::new(), Vec::new());
        for (mut stmt, terms) in body.into_iter().zip(self.terms) {
            let Some(terms) = terms else {
                // It may change what an expression reads.
                kept.clear();
                sweep.push(stmt);
                continue;
            };
            for term in terms {
                if kept.iter().all(|&(known, _)| known != term) {
                    let (array, ty) =
                        (model.add_array(Storage::Private, name.clone()), model.exprs[term].ty());
                    model.array_mut(array).strides = vec![ty.bytes().into()];
                    let subscripts = stmt.place.loops.iter().map(|&own| Some(own.into())).collect();
                    let target = Access { subscripts, ..Access::scalar(array, ty) };
                    kept.push((term, model.exprs.load(&target)));
                    sweep.push(Stmt { target, value: term, ..stmt.clone() });
                }
            }
            stmt.rewrite(&mut model.exprs, |exprs, id, node| {
                kept.iter().find(|&&(term, _)| term == id).map_or(node, |&(_, copy)| exprs[copy].clone())
            });
            stmt.map_vars(&mut model.exprs, &|var| (var == self.columns).then(|| Aff::from(again)));
            *stmt.place.loops.last_mut().expect("it is in the loop") = again;
            tally.push(stmt);
        }
        [sweep, tally].concat()
    }
}

/// Whether an iteration reads what the one before has stored next to it. Loops that cross the rows gain more from an
/// interchange, which a second loop would be in the way of.
fn is_recurrence(model: &Model, stmts: &[&Stmt], columns: Var) -> bool {
    let is_along_row =
        |cell: &Access| cell.subscripts.last().and_then(Option::as_ref).is_some_and(|last| last.has(columns));
    stmts.iter().filter(|store| is_along_row(&store.target)).any(|store| {
        let before = store.target.map_address(&|var| (var == columns).then(|| Aff::from(columns) - 1));
        stmts.iter().any(|stmt| stmt.reads(&model.exprs).iter().any(|read| read.same_cell(&before)))
    })
}
