//! Makes one statement of two that assign the same cell on the two ways of a test.
//!
//! ```text
//! if c: T[i][j] = T[i-1][j-1];  if !c: T[i][j] = T[i-1][j];      becomes      T[i][j] = c ? .. : ..
//! ```
//!
//! Valid if neither value divides or calls, and each cell that they read is certain to be touched anyway:
//! by the test, by both, or as the target of another instance. Where the last holds only away from the
//! edges of the domain, the edges keep the two statements.

use crate::budget;
use crate::math::{Aff, Var, unique};
use crate::model::{Access, Model, Op, Stmt};

const MOST_EDGES: usize = 3;

/// Returns whether anything changed.
pub fn blend(model: &mut Model) -> bool {
    let (mut index, mut changed) = (1, false);
    while index < model.stmts.len() && budget::spend(1) {
        let (mut first, mut second) = (model.stmts[index - 1].clone(), model.stmts[index].clone());
        let store = (are_twins(model, &first, &second)).then(|| only_use(model, index)).flatten();
        store.iter().for_each(|cell| (first.target, second.target) = (cell.clone(), cell.clone()));
        let Some(edges) = are_twins(model, &first, &second).then(|| edges(model, &first, &second)).flatten()
        else {
            index += 1;
            continue;
        };
        let (mut both, mut stmts) = (first.clone(), Vec::new());
        for edge in edges {
            for mut own in [first.clone(), second.clone()] {
                own.place.domain = [both.place.domain.as_slice(), &[edge.complement()]].concat();
                stmts.push(own);
            }
            both.place.domain.push(edge);
        }
        let test = both.place.when.pop().expect("they have a test");
        let (test, values) = match model.exprs.negated(test) {
            Some(plain) => (plain, [second.value, first.value]),
            None => (test, [first.value, second.value]),
        };
        both.value = model.exprs.apply(Op::Select, both.target.ty, &[test, values[0], values[1]]);
        let skipped = stmts.len();
        model.stmts.splice(index - 1..=index + usize::from(store.is_some()), stmts.into_iter().chain([both]));
        // It may be one way of an outer test.
        (index, changed) = ((index - 1 + skipped).max(1), true);
    }
    changed
}

/// Where the twins assign a scalar only for the next statement to store it, that statement's target.
fn only_use(model: &Model, second: usize) -> Option<Access> {
    let (Stmt { place, target, .. }, store) = (&model.stmts[second], model.stmts.get(second + 1)?);
    let is_copy = model.is_scalar(target.array)
        && !model.is_result(target.array)
        && model.exprs[store.value].as_load() == Some(target)
        && (&store.place.loops, &store.place.domain) == (&place.loops, &place.domain)
        && place.when.split_last().is_some_and(|(_, above)| above == store.place.when);
    let is_user =
        |stmt: &&Stmt| stmt.accesses(&model.exprs).iter().any(|access| access.array == target.array);
    let reads_old = model.stmts[second - 1..=second]
        .iter()
        .flat_map(|own| own.reads(&model.exprs))
        .any(|read| read == target);
    (is_copy && !reads_old && model.stmts.iter().filter(is_user).count() == 3).then(|| store.target.clone())
}

fn are_twins(model: &Model, first: &Stmt, second: &Stmt) -> bool {
    let (a, b, exprs) = (&first.place, &second.place, &model.exprs);
    let (Some((&one, above)), Some((&other, also_above))) = (a.when.split_last(), b.when.split_last()) else {
        return false;
    };
    (&a.loops, &a.domain, above) == (&b.loops, &b.domain, also_above)
        && (exprs.negated(one) == Some(other) || exprs.negated(other) == Some(one))
        && first.target.same_cell(&second.target)
        && !exprs.is_expensive(first.value)
        && !exprs.is_expensive(second.value)
        // The first must not change what the second's tests see.
        && exprs.loads(&a.when).iter().all(|read| read.array != first.target.array || shift(first, read).is_some_and(|steps| !steps.is_empty()))
}

/// The further bounds within which all reads are safe on both ways.
fn edges(model: &Model, first: &Stmt, second: &Stmt) -> Option<Vec<Aff>> {
    let (exprs, place) = (&model.exprs, &first.place);
    let [tested, one, other] =
        [&place.when[..], &[first.value], &[second.value]].map(|roots| exprs.load_ids(roots));
    let mut bounds = Vec::new();
    for id in one
        .iter()
        .chain(&other)
        .filter(|id| !(tested.contains(id) || (one.contains(id) && other.contains(id))))
    {
        let read = exprs[*id].as_load()?;
        if !model.is_scalar(read.array) {
            let steps = shift(first, read).filter(|_| place.when.len() == 1)?;
            let moved =
                |var| steps.iter().find(|(own, _)| *own == var).map(|(_, step)| Aff::from(var) + *step);
            bounds.extend(place.domain.iter().map(|bound| bound.map(&moved)));
        }
    }
    Some(model.system(&place.domain).essential(&unique(bounds))).filter(|bounds| bounds.len() <= MOST_EDGES)
}

/// The steps of the counters from an instance to the one whose target is the cell that it reads.
fn shift(stmt: &Stmt, read: &Access) -> Option<Vec<(Var, i64)>> {
    let mut steps = Vec::new();
    for (own, other) in stmt.target.subscripts.iter().zip(&read.subscripts) {
        let (own, gap) = (own.as_ref()?, (other.clone()? - own.as_ref()?).as_constant()?);
        if gap != 0 {
            let &(counter, step) =
                own.terms().iter().rfind(|(var, step)| var.is_counter() && step.abs() == 1)?;
            steps.push((counter, gap * step));
        }
    }
    let moved = |var| steps.iter().find(|(own, _)| *own == var).map(|(_, step)| Aff::from(var) + *step);
    let is_exact =
        stmt.target.map_address(&moved).same_cell(read) && read.width == 1 && !read.subscripts.is_empty();
    is_exact.then_some(steps)
}
