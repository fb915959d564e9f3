//! What statements that take the lanes in turn can still do for all lanes at once.

use crate::model::{Access, Expr, ExprId, Model, Op, Stmt, Storage, Ty};

pub struct Turns {
    /// The largest operations that are certain to run, read nothing that the statements write, and make no call.
    pub ahead: Vec<ExprId>,
    /// The one test that all the statements are under, if it is among those. The turns are skipped if it fails
    /// in all lanes.
    pub test: Option<ExprId>,
    /// More such operations, for the lanes in which it passes.
    pub tested: Vec<ExprId>,
    pub sums: Vec<TestedSum>,
}

/// An addition to a register, under that test. Where the test fails it adds what changes nothing, and so needs
/// no branch.
///
/// Flush-to-zero would change a subnormal sum. No addition leaves one in that mode, and nothing else writes the
/// register, so it is enough that the sum is not subnormal before the first lane.
pub struct TestedSum {
    pub value: ExprId,
    pub register: Access,
    /// For each operand but the sum so far: the operand, and its bits in an idle lane.
    pub terms: Vec<Option<(ExprId, i64)>>,
}

impl Turns {
    pub fn of(model: &Model, stmts: &[&Stmt]) -> Self {
        let certain = stmts.iter().filter(|stmt| stmt.place.domain == stmts[0].place.domain);
        let first = |stmt: &&Stmt| stmt.place.when.first().map_or(stmt.roots(), |&test| vec![test]);
        let all: Vec<_> = stmts.iter().flat_map(|stmt| stmt.roots()).collect();
        let free = free_nodes(model, stmts, &all);
        let is_free = |id: ExprId| free.binary_search(&id).is_ok();
        let largest = |roots: &[ExprId]| -> Vec<_> {
            let nodes = model.exprs.reachable_above(roots, is_free).into_iter();
            nodes.filter(|&id| is_free(id) && model.exprs[id].op().is_some()).collect()
        };
        let ahead = largest(&certain.flat_map(first).collect::<Vec<_>>());
        let test = stmts.first().and_then(|first| match first.place.when[..] {
            [test] if ahead.contains(&test) && stmts.iter().all(|stmt| stmt.place == first.place) => {
                Some(test)
            }
            _ => None,
        });
        let Some(own) = test else { return Self { ahead, test, tested: Vec::new(), sums: Vec::new() } };
        let only_adds = |sum: &TestedSum| {
            let mut writers = stmts.iter().filter(|stmt| stmt.target.array == sum.register.array);
            writers.all(|stmt| TestedSum::of(model, stmt).is_some())
        };
        let sums = stmts.iter().filter_map(|stmt| TestedSum::of(model, stmt)).filter(only_adds);
        let sums = sums.filter(|sum| sum.terms.iter().flatten().all(|&(term, _)| is_free(term))).collect();
        Self { ahead, test, tested: largest(&all).into_iter().filter(|&id| id != own).collect(), sums }
    }
}

/// In rising order.
fn free_nodes(model: &Model, stmts: &[&Stmt], roots: &[ExprId]) -> Vec<ExprId> {
    let errno_has_order = model.arrays.iter().any(|array| array.storage == Storage::Errno);
    let mut free = Vec::new();
    for id in model.exprs.reachable(roots) {
        let is_bound = match &model.exprs[id] {
            Expr::Load(read) => stmts.iter().any(|stmt| stmt.target.array == read.array),
            Expr::Apply { op: Op::Call(..) | Op::ComplexPart(..), .. } => true,
            node => errno_has_order && node.op().is_some_and(|op| op.errno().is_some()),
        };
        if !is_bound && model.exprs[id].operands().iter().all(|operand| free.binary_search(operand).is_ok()) {
            free.push(id);
        }
    }
    free
}

impl TestedSum {
    /// `s + -0`, `s - 0` and `-0 * 0 + s` are `s`, even where that is a zero of either sign.
    fn of(model: &Model, stmt: &Stmt) -> Option<Self> {
        let Expr::Apply { op, ty, args, .. } = &model.exprs[stmt.value] else { return None };
        let is_sum = |arg: &ExprId| model.exprs[*arg].as_load() == Some(&stmt.target);
        let position = args.iter().position(is_sum).filter(|_| model.is_scalar(stmt.target.array))?;
        let minus_zero = if *ty == Ty::Float { 1 << 31 } else { i64::MIN };
        let idle: &[i64] = match (op, position) {
            (Op::FAdd, _) => &[minus_zero, minus_zero],
            (Op::Add, _) | (Op::FSub | Op::Sub, 0) => &[0, 0],
            (Op::Intrinsic("fmuladd" | "fma"), 2) => &[minus_zero, 0, 0],
            _ => return None,
        };
        let terms = args.iter().zip(idle).enumerate();
        let terms = terms.map(|(index, (&arg, &idle))| (index != position).then_some((arg, idle)));
        Some(Self { value: stmt.value, register: stmt.target.clone(), terms: terms.collect() })
    }
}
