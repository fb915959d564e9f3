//! Makes a call once for each of its arguments, where the source repeats it.
//!
//! ```text
//! for u, x, y: F[u][y] += f[x][y] * cos(u * x)
//!     becomes
//! for u, x: T[u][x] = cos(u * x);    for u, x, y: F[u][y] += f[x][y] * T[u][x]
//! ```
//!
//! Valid if no test on data stands before the call, its arguments read nothing that the region writes,
//! and the table covers exactly the values that the counters take. The same calls then fail, so the
//! order of calls must not matter to `errno`. A call that is the same throughout the region is taken out
//! of that question: the guard makes it first, and sees that it does not fail.

use rustc_hash::FxHashMap;

use super::flow::{Writers, shadow};
use crate::math::{Aff, Var};
use crate::model::{Access, Check, Expr, ExprId, Model, Op, Place, Purpose, Stmt, Storage, Test};
use crate::verdict::Stop;

/// Each has a nest of its own.
const MOST_TABLES: usize = 8;
/// A larger table could outgrow the nest's own arrays.
const MOST_DIMENSIONS: usize = 2;

/// Returns whether anything changed.
pub fn tabulate_calls(model: &mut Model, isl: &isl::Ctx) -> Result<bool, Stop> {
    let is_call = |op| matches!(op, Op::Call(..) | Op::CheckedSqrt(_));
    let has_call = |stmt: &Stmt| model.exprs.is_expensive(stmt.value) && stmt.has_op(&model.exprs, is_call);
    let callers: Vec<_> = (0..model.stmts.len())
        .filter(|&index| model.stmts[index].place.when.is_empty() && has_call(&model.stmts[index]))
        .collect();
    let (writers, mut tables) = (Writers::new(model), Vec::new());
    callers.iter().for_each(|&index| leave_to_guard(model, &writers, index));
    super::order_errno_writes(model);
    for &index in &callers {
        let mut cells = FxHashMap::default();
        for (call, counters) in repeated_calls(model, &writers, &model.stmts[index]) {
            if tables.len() < MOST_TABLES
                && let Some(domain) = shadow(model, isl, &model.stmts[index].place, &counters)?
            {
                cells.insert(call, table(model, index, call, &counters, domain, &mut tables));
            }
        }
        let inner = model.stmts[index].place.loops.last().map(|inner| inner.index());
        inner.inspect(|&inner| model.loops[inner].lost_calls += cells.len() as u32);
        model.stmts[index]
            .rewrite(&mut model.exprs, |_, id, node| cells.get(&id).cloned().map_or(node, Expr::Load));
    }
    let changed = !tables.is_empty();
    model.stmts.splice(0..0, tables);
    Ok(changed)
}

/// The counters that an expression varies with. None if it reads what the region writes.
fn counters_of(model: &Model, writers: &Writers, place: &Place, expr: ExprId) -> Option<Vec<Var>> {
    let nodes = model.exprs.reachable(&[expr]);
    let is_written = |read: &&Access| !writers.of(read.array).is_empty();
    let varies = |counter: &Var| nodes.iter().any(|&id| model.exprs[id].has(*counter));
    (!model.exprs.loads(&[expr]).iter().any(is_written))
        .then(|| place.loops.iter().copied().filter(varies).collect())
}

/// Makes the calls that never change pure.
fn leave_to_guard(model: &mut Model, writers: &Writers, index: usize) {
    let place = model.stmts[index].place.clone();
    let is_fixed = |id: ExprId| {
        let is_plain = |node: &Expr| match node {
            Expr::Load(read) => {
                read.dynamics.is_empty() && matches!(model.array(read.array).storage, Storage::Memory(_))
            }
            node => !matches!(node, Expr::NonZero(_)) && !matches!(node.op(), Some(Op::ComplexPart(..))),
        };
        matches!(model.exprs[id].op(), Some(Op::Call(_, Some(_)) | Op::CheckedSqrt(_)))
            && counters_of(model, writers, &place, id).is_some_and(|counters| counters.is_empty())
            && !model.exprs.any(id, |node| !is_plain(node))
    };
    let calls: Vec<_> =
        model.exprs.reachable(&model.stmts[index].roots()).into_iter().filter(|&id| is_fixed(id)).collect();
    // The statement must be certain to run: its first instance has all counters at zero.
    let at_start: Vec<_> =
        place.domain.iter().map(|bound| bound.map(&|var| var.is_counter().then(Aff::default))).collect();
    if calls.is_empty() || place.loops.is_empty() || !model.system(&[]).implies_all(&at_start) {
        return;
    }
    model
        .guard
        .extend(calls.iter().map(|&call| Check { test: Test::KeepsErrno(call), purpose: Purpose::Path }));
    model.stmts[index].rewrite(&mut model.exprs, |_, id, node| match node {
        Expr::Apply { op, ty, flags, args } if calls.contains(&id) => {
            let op = match op {
                Op::Call(call, _) => Op::Call(call, None),
                _ => Op::Intrinsic("sqrt"),
            };
            Expr::Apply { op, ty, flags, args }
        }
        node => node,
    });
}

/// The outermost calls of a statement that leave out some of its loops, each with the others.
fn repeated_calls(model: &Model, writers: &Writers, stmt: &Stmt) -> Vec<(ExprId, Vec<Var>)> {
    let (exprs, loops) = (&model.exprs, &stmt.place.loops);
    let errno_has_order = model.arrays.iter().any(|array| array.storage == Storage::Errno);
    let rank = |access: &&Access| {
        loops.iter().filter(|&&counter| access.offset.has(counter) || access.row.has(counter)).count()
    };
    let neighbours = model.stmts.iter().filter(|other| other.place.loops == *loops);
    let most = neighbours
        .flat_map(|other| other.accesses(exprs))
        .map(|access| rank(&access))
        .max()
        .unwrap_or(0)
        .clamp(1, MOST_DIMENSIONS);
    let counters = |id: ExprId| {
        let is_call = matches!(exprs[id].op(), Some(Op::Call(..) | Op::CheckedSqrt(_)));
        (is_call && !(errno_has_order && exprs.sets_errno(id))).then_some(())?;
        counters_of(model, writers, &stmt.place, id)
            .filter(|own| own.len() < loops.len() && own.len() <= most)
    };
    let outermost = exprs.reachable_above(&stmt.roots(), |id| counters(id).is_some());
    outermost.into_iter().filter_map(|id| Some((id, counters(id)?))).collect()
}

/// Adds the statement that fills a table, and returns the cell for the user's instance.
fn table(
    model: &mut Model,
    user: usize,
    call: ExprId,
    counters: &[Var],
    domain: Vec<Aff>,
    tables: &mut Vec<Stmt>,
) -> Access {
    let (ty, array) =
        (model.exprs[call].ty(), model.add_array(Storage::Private, "the results of a call".to_owned()));
    model.array_mut(array).strides = vec![ty.bytes().into(); counters.len()];
    let subscripts = counters.iter().map(|&counter| Some(counter.into())).collect();
    let cell = Access { subscripts, ..Access::scalar(array, ty) };
    let loops: Vec<_> = counters.iter().map(|&counter| model.add_loop(model.name(counter))).collect();
    let renamed =
        |var| counters.iter().position(|&own| own == var).map(|position| Aff::from(loops[position]));
    let place = Place { loops: loops.clone(), domain, when: Vec::new() };
    let mut fill = Stmt { place, target: cell.clone(), value: call, origin: model.stmts[user].origin };
    fill.map_vars(&mut model.exprs, &renamed);
    tables.push(fill);
    cell
}
