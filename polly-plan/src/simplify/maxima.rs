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
use crate::model::{Access, Expr, ExprId, Former, Model, NO_NANS, Op, Place, Stmt, Storage, Ty};
use crate::verdict::Stop;

pub fn spread(model: &mut Model, isl: &isl::Ctx) -> Result<(), Stop> {
    let mut index = 0;
    while index < model.stmts.len() {
        index += if spread_one(model, isl, index)? { 2 } else { 1 + by_rows(model, isl, index)? };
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
    // LLVM's vectorizer takes a loop that has only `fmax`, and as it is that loop can still be fused.
    let is_alone = model.stmts.iter().filter(|other| other.place.loops.contains(&columns)).count() == 1;
    let is_along = |read: &&Access| {
        read.offset.coefficient(columns).as_constant().is_some_and(|bytes| bytes.abs() <= read.ty.bytes())
    };
    if is_alone
        && model.exprs[stmt.value].op() != Some(Op::Select)
        && model.exprs.loads(&[new]).iter().all(is_along)
    {
        return Ok(false);
    }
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
    update
        .map_accesses(&mut model.exprs, |access| if access.same_cell(cell) { part.clone() } else { access });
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

/// Fortran's `r = max(r, abs(d))` is `r > |d| ? r : |d|`, which takes a NaN and drops it again. So each row
/// finds its greatest bit pattern, and only one with a NaN goes through its values in order. Returns the
/// number of statements that were added before the row's end.
fn by_rows(model: &mut Model, isl: &isl::Ctx, index: usize) -> Result<usize, Stop> {
    let (stmt, exprs) = (model.stmts[index].clone(), &model.exprs);
    let (cell, Some((&columns, outer))) = (&stmt.target, stmt.place.loops.split_last()) else { return Ok(0) };
    let Expr::Apply { op: Op::Select, args, flags: 0, .. } = &exprs[stmt.value] else { return Ok(0) };
    let (test, old, new) = (args[0], args[1], args[2]);
    let is_inside = |other: &&Stmt| other.place.loops.contains(&columns);
    let is_user = |other: &&Stmt| other.accesses(exprs).iter().any(|access| access.array == cell.array);
    let applies = exprs[test].op() == Some(Op::FCmp("ogt"))
        && exprs[test].operands() == [old, new]
        && exprs[old].as_load().is_some_and(|read| read.same_cell(cell))
        && exprs[new].op() == Some(Op::Intrinsic("fabs"))
        && exprs.loads(&[new]).iter().all(|read| read.array != cell.array)
        && !outer.is_empty()
        && !cell.has(columns)
        && stmt.place.when.is_empty()
        && !sweeps_in_place(model, &stmt.place.loops)
        && model.stmts.iter().filter(is_inside).filter(is_user).count() == 1;
    let start = model.stmts.iter().position(|other| is_inside(&other)).expect("itself");
    let end = model.stmts.iter().rposition(|other| is_inside(&other)).expect("itself");
    let Some(domain) = applies.then(|| shadow(model, isl, &stmt.place, outer)).transpose()?.flatten() else {
        return Ok(0);
    };

    let (ty, word, name) = (cell.ty, Ty::Int(cell.ty.bits()), model.array(cell.array).name.clone());
    let [row, greatest] = [(&stmt.place.loops[..], ty), (outer, word)].map(|(counters, ty)| Access {
        subscripts: counters.iter().map(|&own| Some(own.into())).collect(),
        ..Access::scalar(model.add_array(Storage::Private, name.clone()), ty)
    });
    model.array_mut(row.array).strides = vec![ty.bytes().into()];
    let (again, exprs) = (model.add_loop(model.name(columns)), &mut model.exprs);
    let infinity =
        if ty == Ty::Float { f32::INFINITY.to_bits().into() } else { f64::INFINITY.to_bits() as i64 };
    let [zero, infinity] = [0, infinity].map(|bits| exprs.add(Expr::Const(word, bits)));
    let (kept, so_far, bits) =
        (exprs.load(&row), exprs.load(&greatest), exprs.apply(Op::Bitcast, word, &[new]));
    let (raised, number) =
        (exprs.apply(Op::Intrinsic("smax"), word, &[so_far, bits]), exprs.apply(Op::Bitcast, ty, &[so_far]));
    let [has_nan, has_none] =
        ["sgt", "sle"].map(|name| exprs.apply(Op::ICmp(name), Ty::BOOL, &[so_far, infinity]));

    let once = Place { loops: outer.to_vec(), domain, when: Vec::new() };
    let mut at_once = Stmt { place: Place { when: vec![has_none], ..once.clone() }, ..stmt.clone() };
    at_once.replace(exprs, new, number);
    let mut in_order = stmt.clone();
    in_order.replace(exprs, new, kept);
    in_order.place = Place { loops: [outer, &[again]].concat(), when: vec![has_nan], ..in_order.place };
    in_order.map_vars(exprs, &|var| (var == columns).then(|| Aff::from(again)));
    model.stmts.splice(end + 1..end + 1, [at_once, in_order]);
    let within = [(row, new), (greatest.clone(), raised)].map(|(target, value)| Stmt {
        target,
        value,
        ..stmt.clone()
    });
    model.stmts.splice(index..=index, within);
    model.stmts.insert(start, Stmt { place: once, target: greatest, value: zero, ..stmt });
    model.loops[columns.index()].former = Some(Former::Maximum);
    model.loops[again.index()].percent_entered = Some(0);
    Ok(2)
}

fn sweeps_in_place(model: &Model, loops: &[Var]) -> bool {
    model.stmts.iter().filter(|stmt| stmt.place.loops == loops).any(|stmt| {
        stmt.reads(&model.exprs)
            .iter()
            .any(|read| read.array == stmt.target.array && !read.same_cell(&stmt.target))
    })
}
