//! Keeps a value in a scalar where a later statement of the same long body overwrites its cell.
//!
//! ```text
//! m[0] = a;  m[1] = m[1] - m[0];  m[0] = b;      becomes      t = a;  m[1] = m[1] - t;  m[0] = b;
//! ```
//!
//! Valid if both stores run in the same iterations, under no test, and each access to the array between
//! them is to that cell or never meets it.

use super::flow::Writers;
use crate::budget;
use crate::model::{Access, Expr, Model, Storage};

/// In a shorter body the stores cost little, and a sum that stays in its cell is easier to schedule.
const LEAST_STATEMENTS: usize = 32;

/// Returns whether anything changed.
pub fn keep_in_scalars(model: &mut Model) -> bool {
    let bodies =
        model.stmts.chunk_by(|a, b| (&a.place.loops, &a.place.domain) == (&b.place.loops, &b.place.domain));
    let lengths: Vec<_> = bodies.map(<[_]>::len).collect();
    let (writers, mut start, mut changed) = (Writers::new(model), 0, false);
    for length in lengths {
        let end = start + length;
        for store in (start..end).filter(|_| length >= LEAST_STATEMENTS) {
            let Some(last) = next_store(model, &writers, store, end) else { continue };
            let cell = model.stmts[store].target.clone();
            let name = model.array(cell.array).name.clone();
            let scalar = Access::scalar(model.add_array(Storage::Private, name), cell.ty);
            model.stmts[store].target = scalar.clone();
            for stmt in &mut model.stmts[store + 1..=last] {
                if stmt.reads(&model.exprs).iter().any(|read| read.same_cell(&cell)) {
                    stmt.rewrite(&mut model.exprs, |_, _, node| match node {
                        Expr::Load(read) if read.same_cell(&cell) => Expr::Load(scalar.clone()),
                        other => other,
                    });
                }
            }
            changed = true;
        }
        start = end;
    }
    changed
}

/// The statement before `end` that overwrites the store's cell, if all between is known.
fn next_store(model: &Model, writers: &Writers, store: usize, end: usize) -> Option<usize> {
    let (cell, place) = (&model.stmts[store].target, &model.stmts[store].place);
    if model.is_private(cell.array) || !place.when.is_empty() {
        return None;
    }
    let later = writers.of(cell.array).iter().copied().filter(|writer| (store + 1..end).contains(writer));
    let last = later.into_iter().find(|&writer| model.stmts[writer].target.same_cell(cell))?;
    budget::spend((last - store) as u64 / 4);
    let is_known = |access: &Access| {
        access.array != cell.array
            || access.same_cell(cell)
            || !writers.may_write(model, store, access, store, &place.loops)
    };
    let between = &model.stmts[store + 1..=last];
    let is_certain = model.stmts[last].place.when.is_empty();
    (is_certain && between.iter().flat_map(|stmt| stmt.accesses(&model.exprs)).all(is_known)).then_some(last)
}
