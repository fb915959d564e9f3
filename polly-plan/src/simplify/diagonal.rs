//! Turns a test for one iteration into bounds, so that the iterations around it need no test.
//!
//! ```text
//! for j in 0..n: if j != i: S      becomes      for j in 0..i: S;  for j in i+1..n: S
//! ```
//!
//! Valid for a test that rises by one with its counter: the three parts then
//! follow each other. A scalar that only this loop uses lives for one iteration, so each part can have
//! its own.

use std::collections::BTreeMap;

use crate::budget;
use crate::math::{Aff, Var, unique};
use crate::model::{Access, Expr, ExprId, Model, Stmt, Storage};

/// Loops with others inside are split only if `splits_outer`, and only if the test chooses among those.
pub fn split_at_skipped_iterations(model: &mut Model, splits_outer: bool) {
    let mut index = 0;
    while index < model.stmts.len() && budget::spend(1) {
        let Some((test, gap, counter)) = skipping_test(model, &model.stmts[index]) else {
            index += 1;
            continue;
        };
        let is_inside = |stmt: &&Stmt| stmt.place.loops.contains(&counter);
        let start = index - model.stmts[..index].iter().rev().take_while(is_inside).count();
        let end = index + model.stmts[index..].iter().take_while(is_inside).count();
        let body = &model.stmts[start..end];
        let is_innermost = body.iter().all(|stmt| stmt.place.loops.last() == Some(&counter));
        let is_copied_once =
            |stmt: &Stmt| model.system(&stmt.place.domain).implies_all(&[gap.clone(), -gap.clone()]);
        let follows_test = |stmt: &Stmt| {
            stmt.place.when.first() == Some(&test)
                || stmt.place.loops.last() == Some(&counter)
                || is_copied_once(stmt)
        };
        let chooses_loops = splits_outer && body.iter().all(follows_test);
        if !is_innermost && !chooses_loops {
            index += 1;
            continue;
        }
        let copies: Vec<_> =
            gap.sides().iter().flat_map(|side| copy_loop(model, start..end, counter, test, side)).collect();
        index = start + copies.len();
        model.stmts.splice(start..end, copies);
    }
}

/// The statement's first condition, its form with a rising last counter, and that counter.
fn skipping_test(model: &Model, stmt: &Stmt) -> Option<(ExprId, Aff, Var)> {
    let &test = stmt.place.when.first()?;
    let Expr::NonZero(form) = &model.exprs[test] else { return None };
    let &counter = stmt.place.loops.iter().rfind(|&&counter| form.has(counter))?;
    (form.coefficient(counter).abs() == 1).then(|| (test, form.clone() * form.coefficient(counter), counter))
}

/// The loop's statements on one side, with counters and temporaries of their own.
fn copy_loop(
    model: &mut Model,
    body: std::ops::Range<usize>,
    counter: Var,
    test: ExprId,
    side: &[Aff],
) -> Vec<Stmt> {
    let inner = model.stmts[body.clone()]
        .iter()
        .flat_map(|stmt| stmt.place.loops.iter().copied().skip_while(|&own| own != counter));
    let mut counters = BTreeMap::new();
    for old in unique(inner) {
        let new = model.add_loop(model.name(old));
        model.loops[new.index()] = model.loops[old.index()].clone();
        counters.insert(old, new);
    }
    let mut temporaries = BTreeMap::new();
    for (array, stmts) in model.users() {
        if model.is_scalar(array) && !model.is_result(array) && stmts.iter().all(|index| body.contains(index))
        {
            temporaries.insert(array, model.add_array(Storage::Private, model.array(array).name.clone()));
        }
    }
    let mut copies = model.stmts[body].to_vec();
    copies.retain_mut(|stmt| {
        let is_skipped = side.len() == 2 && stmt.place.when.first() == Some(&test);
        stmt.place.when.retain(|&condition| condition != test || side.len() == 2);
        stmt.place.domain.extend_from_slice(side);
        stmt.place.loops.iter_mut().for_each(|own| *own = counters.get(own).copied().unwrap_or(*own));
        stmt.map_vars(&mut model.exprs, &|var| counters.get(&var).map(|&new| new.into()));
        stmt.map_accesses(&mut model.exprs, |access| Access {
            array: temporaries.get(&access.array).copied().unwrap_or(access.array),
            ..access
        });
        !is_skipped && !model.system(&stmt.place.domain).is_empty()
    });
    copies
}
