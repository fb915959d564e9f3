//! Gives the least or greatest over a table's splits a variable of its own, so that it need not wait for what the
//! cell starts from.
//!
//! ```text
//! M[i][j] = max(M[i][j - 1], ..);  for k: M[i][j] = max(M[i][j], M[i][k] + M[k + 1][j])
//!     becomes
//! M[i][j] = max(M[i][j - 1], ..);  m = LEAST;  for k: m = max(m, ..);  M[i][j] = max(M[i][j], m)
//! ```
//!
//! Valid for integers, whose order does not matter, if the loop has no other statement and no test on data, and
//! its terms never read the cell itself.

use super::flow::shadow;
use crate::dependences::may_meet;
use crate::model::{Access, Expr, ExprId, Model, Op, Place, Stmt, Storage};
use crate::verdict::Stop;

pub fn start_afresh(model: &mut Model, isl: &isl::Ctx) -> Result<(), Stop> {
    for index in (0..model.stmts.len()).rev() {
        let Some((op, term, neutral)) = extreme(model, &model.stmts[index]) else { continue };
        if !is_wanted(model, index, term) || !is_valid(model, index, term) {
            continue;
        }
        let stmt = model.stmts[index].clone();
        let (ty, outer) = (stmt.target.ty, &stmt.place.loops[..stmt.place.loops.len() - 1]);
        let Some(domain) = shadow(model, isl, &stmt.place, outer)? else { continue };
        let array = model.add_array(Storage::Private, model.array(stmt.target.array).name.clone());
        model.array_mut(array).strides = vec![ty.bytes().into()];
        let subscripts = outer.iter().map(|&counter| Some(counter.into())).collect();
        let own = Access { subscripts, ..Access::scalar(array, ty) };
        let (exprs, place) = (&mut model.exprs, Place { loops: outer.to_vec(), domain, when: Vec::new() });
        let [cell, so_far] = [&stmt.target, &own].map(|access| exprs.load(access));
        let start = Stmt {
            target: own.clone(),
            value: exprs.add(Expr::Const(ty, neutral)),
            place: place.clone(),
            ..stmt.clone()
        };
        let step = Stmt { target: own, value: exprs.apply(op, ty, &[so_far, term]), ..stmt.clone() };
        let end = Stmt { value: exprs.apply(op, ty, &[cell, so_far]), place, ..stmt };
        model.stmts.splice(index..=index, [start, step, end]);
    }
    Ok(())
}

/// For `X = op(X, term)`, also the value that changes no result.
fn extreme(model: &Model, stmt: &Stmt) -> Option<(Op, ExprId, i64)> {
    let Expr::Apply { op: op @ Op::Intrinsic(name), ty, args, .. } = &model.exprs[stmt.value] else {
        return None;
    };
    let least = i64::MIN >> 64_u32.checked_sub(ty.bits())?;
    let neutral = match *name {
        "smin" => !least,
        "smax" => least,
        "umin" => -1,
        "umax" => 0,
        _ => return None,
    };
    let is_cell = |&id: &ExprId| model.exprs[id].as_load().is_some_and(|read| read.same_cell(&stmt.target));
    Some((*op, args[1 - args.iter().position(is_cell)?], neutral))
}

/// Whether both the start and the terms come from other cells of the table.
fn is_wanted(model: &Model, index: usize, term: ExprId) -> bool {
    let Stmt { target, place, .. } = &model.stmts[index];
    let [outer @ .., _] = &place.loops[..] else { return false };
    let is_other = |read: &&Access| read.array == target.array && !read.same_cell(target);
    let is_start = |stmt: &Stmt| {
        stmt.place.loops == outer
            && stmt.target.same_cell(target)
            && stmt.reads(&model.exprs).iter().any(is_other)
    };
    outer.len() >= 2
        && model.exprs.loads(&[term]).iter().any(is_other)
        && model.stmts[..index].iter().any(is_start)
}

fn is_valid(model: &Model, index: usize, term: ExprId) -> bool {
    let Stmt { target, place, .. } = &model.stmts[index];
    let [outer @ .., inner] = &place.loops[..] else { return false };
    let is_cell = |read: &&Access| may_meet(model, (target, &place.domain), (read, &place.domain), outer);
    model.stmts.iter().filter(|stmt| stmt.place.loops.contains(inner)).count() == 1
        && place.when.is_empty()
        && target.dynamics.is_empty()
        && !target.has(*inner)
        && !model.exprs.loads(&[term]).iter().any(is_cell)
}
