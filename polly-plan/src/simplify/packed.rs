//! Gives each iteration a cell of its own, where one nest packs values into a temporary array and the next takes
//! them out under the same test, as flang does for a `WHERE` whose two sides might overlap.
//!
//! ```text
//! c = 0;  for i: if (m[i]) T[c++] = f(i);     d = 0;  for i: if (m[i]) A[i] = T[d++];
//!     becomes
//! for i: if (m[i]) T'[i] = f(i);              for i: if (m[i]) A[i] = T'[i];
//! ```
//!
//! Valid if nothing else uses `T`; both nests have the same iterations and tests, and nothing changes what those
//! read; and both counters start from one constant, and go up by one right after each use.

use super::flow::Writers;
use crate::math::{Poly, Var};
use crate::model::{Access, ArrayId, Expr, Model, Op, Storage};

/// Returns whether anything changed.
pub fn unpack(model: &mut Model) -> bool {
    let mut changed = false;
    for (array, stmts) in model.users() {
        if let (&[store, reader], true) = (&stmts[..], model.array(array).is_local)
            && let Some(depth) = pair(model, array, store, reader)
        {
            let (ty, rank) = (model.stmts[store].target.ty, model.stmts[store].place.loops.len() - depth);
            let dense = model.add_array(Storage::Private, model.array(array).name.clone());
            model.array_mut(dense).strides = vec![ty.bytes().into(); rank];
            model.array_mut(dense).is_local = true;
            for index in [store, reader] {
                let subscripts = model.stmts[index].place.loops.iter().map(|&own| Some(own.into())).collect();
                let cell = Access { subscripts, ..Access::scalar(dense, ty) };
                let inner = *model.stmts[index].place.loops.last().expect("it has loops of its own");
                model.loops[inner.index()].was_irregular = true;
                model.stmts[index].map_accesses(&mut model.exprs, |own| {
                    if own.array == array { cell.clone() } else { own }
                });
            }
            changed = true;
        }
    }
    changed
}

/// The number of loops around both.
fn pair(model: &Model, array: ArrayId, store: usize, reader: usize) -> Option<usize> {
    let (first, second) = (&model.stmts[store], &model.stmts[reader]);
    let (read, depth) = (model.exprs[second.value].as_load()?, first.place.shared_loops(&second.place).len());
    let uses = |index: usize| {
        model.stmts[index].accesses(&model.exprs).iter().filter(|own| own.array == array).count()
    };
    let is_pair = first.target.array == array && read.array == array && uses(store) == 1 && uses(reader) == 1;
    (is_pair && depth < first.place.loops.len() && first.target.ty == read.ty).then_some(())?;
    let writers = Writers::new(model);
    let is_same = position(model, &writers, store, &first.target, depth)?
        == position(model, &writers, reader, read, depth)?;
    (is_same && super::copies::have_same_iterations(model, store, reader)).then_some(depth)
}

/// The offset with the counter as an unknown, and where that starts.
fn position(
    model: &Model,
    writers: &Writers,
    index: usize,
    cell: &Access,
    depth: usize,
) -> Option<(Poly, i64)> {
    let (stmt, exprs) = (&model.stmts[index], &model.exprs);
    let [dynamic] = &cell.dynamics[..] else { return None };
    let counter = exprs[dynamic.value].as_load().filter(|own| model.is_scalar(own.array))?;
    let &[start, step] = writers.of(counter.array) else { return None };
    let (&Expr::Const(_, first), next) = (&exprs[model.stmts[start].value], &exprs[model.stmts[step].value])
    else {
        return None;
    };
    let (before, offset) =
        (&model.stmts[start].place, cell.offset.substitute(dynamic.var, &Var::Unknown(0).into()));
    let counts = step == index + 1
        && model.stmts[step].place == stmt.place
        && next.op() == Some(Op::Add)
        && next.operands()[0] == dynamic.value
        && matches!(exprs[next.operands()[1]], Expr::Const(_, 1));
    let starts = start < index
        && before.loops == stmt.place.loops[..depth]
        && writers.runs_whenever(model, start, index);
    let has_own_cell = offset.coefficient(Var::Unknown(0)).as_constant() == Some(cell.ty.bytes())
        && !offset.any(Var::is_counter);
    (counts && starts && has_own_cell).then_some((offset, first))
}
