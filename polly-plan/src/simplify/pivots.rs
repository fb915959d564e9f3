//! Reads a pivot row from a copy, where later steps overwrite the row, as in Gauss-Jordan elimination.
//!
//! ```text
//! for k: for i < k, j: A[i][j] -= f * A[k][j]
//!     becomes
//! for k: { for j: P[k][j] = A[k][j];  for i < k, j: A[i][j] -= f * P[k][j]; }
//! ```
//!
//! The updates can then wait for several steps. Valid if no test on data stands before the read, nothing
//! in the loop over rows writes the pivot row, and the copy covers exactly the cells that are read.

use super::flow::{Writers, shadow};
use crate::dependences::{distance, same_cell};
use crate::math::{Aff, Var};
use crate::model::{Access, Model, Place, Stmt, Storage};
use crate::verdict::Stop;

pub fn keep_copies(model: &mut Model, isl: &isl::Ctx) -> Result<(), Stop> {
    let (mut index, mut writers) = (0, Writers::new(model));
    while index < model.stmts.len() {
        let place = model.stmts[index].place.clone();
        if let [outer @ .., rows, columns] = &place.loops[..]
            && let Some(row) = pivot_row(model, &writers, index)
            && let counters = [outer, &[*columns]].concat()
            && let Some(domain) = shadow(model, isl, &place, &counters)?
        {
            let array = model.add_array(Storage::Private, model.array(row.array).name.clone());
            model.array_mut(array).strides = vec![row.ty.bytes().into()];
            let subscripts = counters.iter().map(|&own| Some(own.into())).collect();
            let cell = Access { subscripts, ..Access::scalar(array, row.ty) };
            let [from_row, from_copy] = [&row, &cell].map(|access| model.exprs.load(access));
            model.stmts[index].replace(&mut model.exprs, from_row, from_copy);

            let counter = model.add_loop(model.name(*columns));
            let place = Place { loops: [outer, &[counter]].concat(), domain, when: Vec::new() };
            let mut copy = Stmt { place, target: cell, value: from_row, origin: model.stmts[index].origin };
            copy.map_vars(&mut model.exprs, &|var| (var == *columns).then(|| Aff::from(counter)));
            let start = model.stmts.iter().position(|stmt| stmt.place.loops.contains(rows)).expect("itself");
            model.stmts.insert(start, copy);
            (index, writers) = (index + 1, Writers::new(model));
        }
        index += 1;
    }
    Ok(())
}

fn pivot_row(model: &Model, writers: &Writers, index: usize) -> Option<Access> {
    let Stmt { place, target, .. } = &model.stmts[index];
    let [.., step, rows, columns] = place.loops[..] else { return None };
    let moves = |access: &Access| [step, rows, columns].map(|counter| access.has(counter));
    if !place.when.is_empty() || moves(target) != [false, true, true] || model.is_private(target.array) {
        return None;
    }
    let is_pivot_row = |read: &&Access| {
        read.array == target.array && read.dynamics.is_empty() && moves(read) == [true, false, true]
    };
    let row = model.stmts[index].reads(&model.exprs).into_iter().find(is_pivot_row)?;
    let outer: &[Var] = &place.loops[..place.loops.len() - 2];
    let changes_meanwhile = |&writer: &usize| {
        model.stmts[writer].place.loops.contains(&rows) && writers.may_write(model, writer, row, index, outer)
    };
    let changes_later = |&writer: &usize| {
        let later = &model.stmts[writer];
        let domain: Vec<_> = later.place.domain.iter().map(Aff::at_sink).collect();
        later.place.loops.starts_with(outer)
            && same_cell(row, &later.target).is_some_and(|pairs| {
                let pairs = pairs.and_all(&place.domain).and_all(&domain).and_all(&model.facts);
                let same_run =
                    outer[..outer.len() - 1].iter().fold(pairs, |pairs, &own| pairs.and_zero(distance(own)));
                !same_run.and(distance(step) - 1).is_empty()
            })
    };
    let all = writers.of(row.array);
    (!all.iter().any(changes_meanwhile) && all.iter().any(changes_later)).then(|| row.clone())
}
