//! Assigns directly what the source computes into a temporary array and then copies, as flang does for
//! an array statement whose two sides might overlap.
//!
//! ```text
//! for i, j: T[i][j] = A[i][j] + B[i][j];    for i, j: A[i][j] = T[i][j]
//!     becomes
//! for i, j: A[i][j] = A[i][j] + B[i][j]
//! ```
//!
//! Valid if nothing else uses `T`, the copy is a nest of its own that comes next and has the same
//! iterations and tests, each iteration has its own cell of `T`, and the first nest writes nothing else to `A` and
//! reads no cell of it after the iteration that now stores there.

use crate::budget;
use crate::dependences::{earlier_at, same_cell};
use crate::math::{Aff, Var};
use crate::model::{Access, Expr, ExprId, Exprs, Former, Model, Stmt};

const MOST_TEST_DEPTH: u32 = 4;

pub fn assign_directly(model: &mut Model) {
    while let Some((store, target)) = next_pair(model) {
        model.stmts.remove(store + 1);
        model.stmts[store].target = target;
        let inner = *model.stmts[store].place.loops.last().expect("it has loops of its own");
        model.loops[inner.index()].former = Some(Former::Temporary);
    }
}

/// A store to a temporary, and the cell that it ends up in.
fn next_pair(model: &Model) -> Option<(usize, Access)> {
    if !model.arrays.iter().any(|array| array.is_local) {
        return None;
    }
    model.users().into_iter().find_map(|(array, stmts)| {
        let &[store, copy] = stmts.as_slice() else { return None };
        let is_pair = model.array(array).is_local
            && copy == store + 1
            && model.stmts[store].target.array == array
            && model.stmts[store].reads(&model.exprs).iter().all(|read| read.array != array);
        let target = is_pair.then(|| final_cell(model, store))??;
        is_undisturbed(model, store, &target).then_some((store, target))
    })
}

/// Where the next statement copies a store's value to, over the store's counters.
fn final_cell(model: &Model, index: usize) -> Option<Access> {
    let (store, copy) = (&model.stmts[index], &model.stmts[index + 1]);
    let (read, depth) = (model.exprs[copy.value].as_load()?, store.place.shared_loops(&copy.place).len());
    let is_alone = |next: &Stmt| next.place.shared_loops(&copy.place).len() <= depth;
    let is_plain = |access: &Access| access.dynamics.is_empty() && access.ty.bits() == store.target.ty.bits();
    if depth == store.place.loops.len()
        || !model.stmts.get(index + 2).is_none_or(is_alone)
        || !(is_plain(read) && is_plain(&copy.target))
        || copy.target.array == read.array
        || model.is_scalar(copy.target.array)
    {
        return None;
    }
    let renamed = |var: Var| {
        store.place.loops.get(copy.place.loops.iter().position(|&own| own == var)?).map(|&own| Aff::from(own))
    };
    let is_same = have_same_iterations(model, index, index + 1)
        && read.map_address(&renamed).same_address(&store.target);
    is_same.then(|| Access { ty: store.target.ty, ..copy.target.map_address(&renamed) })
}

/// Whether two statements run for the same values of their counters. Their tests must read only what neither they
/// nor their nests, nor anything between, write.
pub fn have_same_iterations(model: &Model, first: usize, second: usize) -> bool {
    let (one, other) = (&model.stmts[first].place, &model.stmts[second].place);
    if one.loops.len() != other.loops.len() || one.when.len() != other.when.len() {
        return false;
    }
    let renamed =
        |var: Var| other.loops.iter().position(|&own| own == var).map(|level| Aff::from(one.loops[level]));
    let (domain, depth) =
        (Vec::from_iter(other.domain.iter().map(|bound| bound.map(&renamed))), one.shared_loops(other).len());
    let runs_meanwhile = |(index, stmt): &(usize, &Stmt)| {
        (first..=second).contains(index)
            || [one, other].iter().any(|end| stmt.place.shared_loops(end).len() > depth)
    };
    let may_change = |read: &&Access| {
        model.stmts.iter().enumerate().filter(runs_meanwhile).any(|(_, stmt)| stmt.target.array == read.array)
    };
    one.when.iter().zip(&other.when).all(|(&a, &b)| is_renamed(&model.exprs, a, b, &renamed, MOST_TEST_DEPTH))
        && !model.exprs.loads(&one.when).iter().any(may_change)
        && model.system(&domain).implies_all(&one.domain)
        && model.system(&one.domain).implies_all(&domain)
}

/// Whether the second is the first, with other counters.
fn is_renamed(
    exprs: &Exprs,
    first: ExprId,
    second: ExprId,
    renamed: &impl Fn(Var) -> Option<Aff>,
    depth: u32,
) -> bool {
    match (&exprs[first], &exprs[second]) {
        (Expr::Apply { op, ty, args, .. }, Expr::Apply { op: other, ty: other_ty, args: others, .. }) => {
            (op, ty) == (other, other_ty)
                && depth > 0
                && args.iter().zip(others).all(|(&a, &b)| is_renamed(exprs, a, b, renamed, depth - 1))
        }
        (one, other) => one.operands().is_empty() && *one == other.clone().map_vars(renamed),
    }
}

/// Whether the store's nest cannot tell that `target` is written at once.
fn is_undisturbed(model: &Model, index: usize, target: &Access) -> bool {
    let store = &model.stmts[index];
    let depth = store.place.shared_loops(&model.stmts[index + 1].place).len();
    let is_touched_later = |cell: &Access, other: &Stmt, access: &Access| {
        let Some(meeting) = same_cell(cell, access) else { return false };
        let later: Vec<_> = other.place.domain.iter().map(Aff::at_sink).collect();
        let meeting = meeting.and_all(&store.place.domain).and_all(&later).and_all(&model.facts);
        let shared = store.place.shared_loops(&other.place);
        !budget::spend(2)
            || (depth..shared.len()).any(|level| !earlier_at(meeting.clone(), shared, level).is_empty())
    };
    let mut nest = model.stmts[..=index]
        .iter()
        .rev()
        .take_while(|own| own.place.shared_loops(&store.place).len() > depth);
    !is_touched_later(&store.target, store, &store.target)
        && nest.all(|own| {
            own.target.array != target.array
                && !own.reads(&model.exprs).into_iter().any(|read| is_touched_later(target, own, read))
        })
}
