//! Gives each column of a nest a greatest magnitude of its own, as in a test for convergence.
//!
//! ```text
//! for i, j: r = |d| > r ? |d| : r
//!     becomes
//! for j: p[j] = r;    for i, j: p[j] = |d| > p[j] ? |d| : p[j];    for j: r = p[j] > r ? p[j] : r
//! ```
//!
//! Valid if nothing else in the nest touches the cell. The order does not matter: a NaN is never taken,
//! one that the cell starts with stays, and magnitudes have only one zero.

use super::flow::shadow;
use crate::math::{Aff, Var};
use crate::model::{Access, Expr, ExprId, Former, Model, NO_NANS, Op, Place, Stmt, Storage};
use crate::verdict::Stop;

pub fn spread(model: &mut Model, isl: &isl::Ctx) -> Result<(), Stop> {
    let mut index = 0;
    while index < model.stmts.len() {
        index += if spread_one(model, isl, index)? { 2 } else { 1 };
    }
    Ok(())
}

/// What the statement offers as a new maximum.
fn magnitude(model: &Model, stmt: &Stmt) -> Option<ExprId> {
    let exprs = &model.exprs;
    let is_old = |id: ExprId| exprs[id].as_load().is_some_and(|read| read.same_cell(&stmt.target));
    let Expr::Apply { op, args, flags, .. } = &exprs[stmt.value] else { return None };
    let new = match (op, &args[..]) {
        // LLVM's vectorizer takes these.
        _ if flags & NO_NANS != 0 => return None,
        (Op::Intrinsic("maxnum"), &[a, b]) if is_old(a) || is_old(b) => {
            if is_old(a) {
                b
            } else {
                a
            }
        }
        (Op::Select, &[test, new, old]) if is_old(old) => {
            let is = |name, operands: [ExprId; 2]| {
                exprs[test].op() == Some(Op::FCmp(name)) && exprs[test].operands() == operands
            };
            (is("ogt", [new, old]) || is("olt", [old, new])).then_some(new)?
        }
        _ => return None,
    };
    let reads_cell = exprs.loads(&[new]).iter().any(|read| read.array == stmt.target.array);
    (exprs[new].op() == Some(Op::Intrinsic("fabs")) && !reads_cell && stmt.place.when.is_empty())
        .then_some(new)
}

fn spread_one(model: &mut Model, isl: &isl::Ctx, index: usize) -> Result<bool, Stop> {
    let Some(new) = magnitude(model, &model.stmts[index]) else { return Ok(false) };
    let stmt = model.stmts[index].clone();
    let (loops, cell) = (&stmt.place.loops, &stmt.target);
    let is_user = |other: &Stmt| other.accesses(&model.exprs).iter().any(|access| access.array == cell.array);
    let others = model.stmts.iter().enumerate().filter(|&(other, own)| other != index && is_user(own));
    let shared = others.map(|(_, other)| other.place.shared_loops(&stmt.place).len());
    let depth = shared
        .chain(loops.iter().rposition(|&counter| cell.has(counter)).map(|last| last + 1))
        .max()
        .unwrap_or(0);
    let [.., rows, columns] = loops[depth..] else { return Ok(false) };
    // A sweep in place has its rows in the lanes.
    let index_by = if sweeps_in_place(model, loops) { rows } else { columns };
    let counters = [&loops[..depth], &[index_by]].concat();
    let Some(domain) = shadow(model, isl, &stmt.place, &counters)? else { return Ok(false) };

    let array = model.add_array(Storage::Private, model.array(cell.array).name.clone());
    model.array_mut(array).strides = vec![cell.ty.bytes().into()];
    let part = Access {
        subscripts: counters.iter().map(|&own| Some(own.into())).collect(),
        ..Access::scalar(array, cell.ty)
    };
    let [old, own] = [cell, &part].map(|access| model.exprs.load(access));
    let (mut update, mut last) = (Stmt { target: part.clone(), ..stmt.clone() }, stmt.clone());
    update.replace(&mut model.exprs, old, own);
    last.replace(&mut model.exprs, new, own);
    let [first, last] = [Stmt { target: part, value: old, ..stmt.clone() }, last].map(|mut edge| {
        let counter = model.add_loop(model.name(index_by));
        edge.place =
            Place { loops: [&loops[..depth], &[counter]].concat(), domain: domain.clone(), when: Vec::new() };
        edge.map_vars(&mut model.exprs, &|var| (var == index_by).then(|| Aff::from(counter)));
        edge
    });
    let is_inside = |other: &Stmt| other.place.loops.contains(&loops[depth]);
    let start = model.stmts.iter().position(is_inside).expect("itself");
    let end = model.stmts.iter().rposition(is_inside).expect("itself");
    model.stmts[index] = update;
    model.stmts.insert(end + 1, last);
    model.stmts.insert(start, first);
    model.loops[columns.index()].former = Some(Former::Maximum);
    Ok(true)
}

fn sweeps_in_place(model: &Model, loops: &[Var]) -> bool {
    model.stmts.iter().filter(|stmt| stmt.place.loops == loops).any(|stmt| {
        stmt.reads(&model.exprs)
            .iter()
            .any(|read| read.array == stmt.target.array && !read.same_cell(&stmt.target))
    })
}
