//! Finds what in the source stands behind a loss, so that the verdict can point at it.

use super::context::Context;
use super::cost::{Body, Stride};
use super::decision::Loss;
use crate::dependences::{Dependence, Kind, distance};
use crate::math::{Aff, Var};
use crate::model::{Access, Model, Op, Stmt};
use crate::verdict::{Certainty, Conflict, End, Hindrance, Idle};

/// `main` is a statement of the loop that takes the most time.
pub fn explain(context: &Context, loss: &Loss, main: Option<usize>) -> Idle {
    let plain = Idle::from(loss.to_string());
    let Some(main) = main else { return plain };
    let model = context.model;
    let loops = &model.stmts[main].place.loops;
    let stmts: Vec<_> =
        (0..model.stmts.len()).filter(|&stmt| model.stmts[stmt].place.loops == *loops).collect();
    let body = SlowLoop { context, stmts, loops };
    let explained = match loss {
        Loss::Recurrence => body.recurrence(),
        Loss::Scattered => body.scattered(),
        Loss::LibraryCalls => body.library_call().map(|call| Idle { hindrance: Some(call), ..plain.clone() }),
        _ => None,
    };
    let afterword = match loops.iter().rev().skip(1).any(|&counter| body.is_free(counter)) {
        true => "threads would not pay either, or cannot be used here",
        false => "its outer loops are not parallel, so threads cannot share them",
    };
    let is_scalar = matches!(loss, Loss::Recurrence | Loss::Scattered | Loss::NoFasterBody);
    Idle { is_scalar, afterword: context.options.parallel.then_some(afterword), ..explained.unwrap_or(plain) }
}

/// The body of an innermost loop.
struct SlowLoop<'a> {
    context: &'a Context<'a>,
    stmts: Vec<usize>,
    loops: &'a [Var],
}

impl SlowLoop<'_> {
    fn carried_by(&self, counter: Var) -> impl Iterator<Item = &Dependence> {
        self.context.dependences.iter().filter(move |dependence| {
            dependence.carrier == Some(counter)
                && !dependence.is_reduction
                && self.stmts.contains(&dependence.sink)
        })
    }

    fn recurrence(&self) -> Option<Idle> {
        let (model, (&inner, outer)) = (self.context.model, self.loops.split_last()?);
        // The one that says the most: a certain dependence before a possible one, and a value that
        // is passed on before a cell that is reused.
        let rank = |dependence: &&Dependence| {
            (certainty(model, dependence), dependence.kind != Kind::Flow, is_sum(model, dependence))
        };
        let dependence = self.carried_by(inner).min_by_key(rank)?;
        let claim = match (certainty(model, dependence), dependence.kind) {
            (Certainty::Certain, Kind::Flow) => "each iteration of its inner loop needs an earlier one",
            (Certainty::Certain, _) => {
                "the iterations of its inner loop reuse a cell, so they must keep their order"
            }
            _ => "the iterations of its inner loop cannot be shown to be independent",
        };
        let others = match outer.iter().any(|&counter| self.is_free(counter)) {
            true => "it would not pay to put another loop in its place",
            false => "no other loop can take its place",
        };
        let conflict = conflict(model, dependence);
        let hindrance = if is_sum(model, dependence) { Hindrance::OrderedSum } else { Hindrance::Dependence };
        Some(Idle { hindrance: Some(hindrance(conflict)), ..format!("{claim}, and {others}").into() })
    }

    fn is_free(&self, counter: Var) -> bool {
        self.context.dependences.iter().all(|dependence| dependence.carrier != Some(counter))
    }

    fn scattered(&self) -> Option<Idle> {
        let (model, (_, outer)) = (self.context.model, self.loops.split_last()?);
        let body = Body::new(model, self.stmts.iter().copied());
        let is_scattered = |access: &Access, counter: Var| {
            let stride = body.stride(access, counter);
            stride.is_far() || stride == Stride::Irregular
        };
        let accesses: Vec<_> = body.uses().iter().map(|own| own.access).collect();
        let better =
            outer.iter().rev().find(|&&counter| !accesses.iter().any(|own| is_scattered(own, counter)));
        let &better = better?;
        let goes_back = |dependence: &&Dependence| {
            let inside = self.loops.iter().skip_while(|&&counter| counter != better).skip(1);
            self.stmts.contains(&dependence.source)
                && inside.into_iter().any(|&counter| !dependence.pairs.implies(&distance(counter)))
        };
        Some(match self.carried_by(better).find(goes_back) {
            Some(dependence) => Idle {
                hindrance: Some(Hindrance::Dependence(conflict(model, dependence))),
                ..format!("{}, and a dependence rules out the one that runs along memory", Loss::Scattered)
                    .into()
            },
            None => "its accesses are scattered, and it would not pay to change the order of its loops"
                .to_owned()
                .into(),
        })
    }

    fn library_call(&self) -> Option<Hindrance> {
        let model = self.context.model;
        let exprs = self.stmts.iter().flat_map(|&stmt| model.exprs.reachable(&model.stmts[stmt].roots()));
        exprs.into_iter().find_map(|id| match model.exprs[id].op()? {
            Op::Call(call, _) | Op::CheckedSqrt(call) => Some(Hindrance::Call(call)),
            _ => None,
        })
    }
}

fn conflict(model: &Model, dependence: &Dependence) -> Box<Conflict> {
    let end = |stmt: usize, access: &Access, writes| End {
        stmt: model.stmts[stmt].origin,
        access: access.clone(),
        writes,
    };
    Box::new(Conflict {
        array: model.array(dependence.cells.0.array).name.clone(),
        earlier: end(dependence.source, &dependence.cells.0, dependence.kind != Kind::Anti),
        later: end(dependence.sink, &dependence.cells.1, dependence.kind != Kind::Flow),
        certainty: certainty(model, dependence),
    })
}

/// A dependence is whatever could not be ruled out, which is more than what happens.
fn certainty(model: &Model, dependence: &Dependence) -> Certainty {
    let (first, second) = &dependence.cells;
    let dynamics: Vec<_> =
        first.dynamics.iter().chain(&second.dynamics).map(|dynamic| dynamic.value).collect();
    if model.exprs.loads(&dynamics).iter().any(|read| !model.is_private(read.array)) {
        return Certainty::SubscriptFromData;
    }
    let gaps: Option<Vec<Aff>> = first
        .subscripts
        .iter()
        .zip(&second.subscripts)
        .map(|(a, b)| Some(b.clone()? - a.as_ref()?))
        .collect();
    let Some(gaps) = gaps else { return Certainty::SubscriptNotAffine };
    if gaps.iter().any(|gap| gap.vars().any(Var::is_param)) {
        return Certainty::ForSomeSizes;
    }
    Certainty::Certain
}

/// Whether it is from `x = x + ...` to itself, which only the order of rounding makes a dependence.
fn is_sum(model: &Model, dependence: &Dependence) -> bool {
    let stmt: &Stmt = &model.stmts[dependence.sink];
    dependence.source == dependence.sink
        && dependence.cells.0.array == stmt.target.array
        && model.is_ordered_reduction(stmt)
}
