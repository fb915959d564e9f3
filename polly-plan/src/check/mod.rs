//! Proves that a plan computes what the model does.
//!
//! It starts again from the accesses, uses isl for every question, and shares no code with
//! dependence analysis or scheduling. Only it can make the `Verified` that code generation takes.
//!
//! - Each instance runs exactly once (`coverage`).
//! - Any two instances that touch one cell, one of them writing, keep their order (`order`), so each
//!   read and each value left behind sees its original writer.
//! - Folded private arrays, packed copies and cells held in registers change none of that, and stay
//!   within their bounds (`storage`, `rings`).
//! - The members of a group are told apart wherever it matters (`shortcuts`).
//! - A GPU can run its kernels as they stand (`device`).
//!
//! The proofs hold wherever tiles and groups start, and for groups with fewer members. Lowering may
//! therefore cut edges and tails as it likes.

mod coverage;
mod device;
mod order;
mod rings;
mod shortcuts;
mod solved;
mod storage;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

use rustc_hash::FxHashMap;
pub use shortcuts::Shortcuts;
pub use solved::Solved;

use crate::explain;
use crate::math::{Aff, System, Term, Var};
use crate::model::{Access, Model, Param, ParamDef, Ty};
use crate::plan::{Leaf, Loop, Piece, Plan};

/// A plan that has passed the checker, with the model that it was proved for.
pub struct Verified {
    model: Model,
    plan: Plan,
    shortcuts: FxHashMap<Piece, Shortcuts>,
}

impl Verified {
    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn into_parts(self) -> (Model, Plan, FxHashMap<Piece, Shortcuts>) {
        (self.model, self.plan, self.shortcuts)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Wrong(String),
    #[error(transparent)]
    Isl(#[from] isl::Error),
}

type Checked<T = ()> = Result<T, Fault>;

pub fn verify(ctx: &isl::Ctx, model: &Model, plan: Plan) -> Checked<Verified> {
    let model = with_derived(model.clone(), &plan.derived);
    let checker = Checker { ctx, model: &model, leaves: plan.root.leaves(), answers: RefCell::default() };
    let proof = (checker.check_coverage(&plan.root))
        .and_then(|()| checker.check_division_of_work())
        .and_then(|()| checker.check_order())
        .and_then(|()| checker.check_storage(&plan.root, &mut Vec::new()));
    proof.inspect_err(|fault| log::debug!("{fault}:\n{}", explain::show_plan(&model, &plan)))?;
    let shortcuts = checker.shortcuts()?;
    Ok(Verified { model, plan, shortcuts })
}

/// Adds the plan's parameters. The only facts about them are those that their formulas prove.
fn with_derived(mut model: Model, formulas: &[Term]) -> Model {
    for formula in formulas {
        let (index, name) = (model.params.len() as u32, format!("({})", model.show_term(formula)));
        model.params.push(Param { def: ParamDef::Formula(formula.clone()), ty: Ty::INDEX, name });
        if let Term::Max(choices) = formula {
            let least = choices.iter().filter_map(Term::as_constant);
            model.facts.extend(least.map(|least| Aff::from(Var::Param(index)) - least));
        }
    }
    model
}

struct Checker<'a> {
    ctx: &'a isl::Ctx,
    model: &'a Model,
    leaves: Vec<Leaf<'a>>,
    /// Whether each system that has been asked about is empty.
    answers: RefCell<FxHashMap<System, bool>>,
}

impl Checker<'_> {
    fn is_empty(&self, system: &System) -> Checked<bool> {
        if let Some(&known) = self.answers.borrow().get(system) {
            return Ok(known);
        }
        let is_empty = crate::math::exact::is_empty(self.ctx, system)?;
        self.answers.borrow_mut().insert(system.clone(), is_empty);
        Ok(is_empty)
    }

    fn require_empty(&self, system: &System, fault: impl FnOnce() -> String) -> Checked {
        if self.is_empty(system)? { Ok(()) } else { Err(Fault::Wrong(fault())) }
    }

    /// A leaf's accesses, each with whether it writes.
    fn accesses(&self, stmt: usize) -> Vec<(&Access, bool)> {
        self.model.stmts[stmt]
            .accesses(&self.model.exprs)
            .into_iter()
            .enumerate()
            .map(|(position, access)| (access, position == 0))
            .collect()
    }

    /// Pairs of instances of two leaves; the second has counters and levels of its own.
    fn pairs(&self, first: &Leaf, second: &Leaf) -> System {
        let (mut pairs, other) = (
            first.piece.instances(self.model, first.loops()),
            second.piece.instances(self.model, second.loops()),
        );
        pairs.inequalities.extend(
            other.inequalities.iter().filter(|bound| !self.model.facts.contains(bound)).map(second_of),
        );
        pairs.equalities.extend(other.equalities.iter().map(second_of));
        pairs
    }
}

/// The form, over the second instance of a pair.
fn second_of(form: &Aff) -> Aff {
    form.at_sink()
        .map(&|var| if let Var::Level(index) = var { Some(Var::Unknown(index).into()) } else { None })
}

/// How far the second instance is ahead of the first in a loop.
fn lead(own: &Loop) -> Aff {
    second_of(&own.level.into()) - own.level
}

/// Restricts pairs to those whose accesses share a byte. None if they plainly do not.
fn touching(pairs: &System, first: &Access, second: &Access) -> Option<System> {
    let mut pairs = (first.array == second.array).then(|| pairs.clone())?;
    for position in 0..first.subscripts.len() {
        let (Some(a), Some(b)) = (&first.subscripts[position], &second.subscripts[position]) else {
            continue;
        };
        let widths =
            if position + 1 == first.subscripts.len() { (first.width, second.width) } else { (1, 1) };
        let overlaps = [a.clone() + (widths.0 - 1) - second_of(b), second_of(b) + (widths.1 - 1) - a];
        if overlaps.iter().any(|overlap| overlap.as_constant().is_some_and(|bytes| bytes < 0)) {
            return None;
        }
        pairs = if widths == (1, 1) { pairs.and_zero(overlaps[0].clone()) } else { pairs.and_all(&overlaps) };
    }
    Some(pairs)
}

/// The loops around both leaves.
fn shared_loops<'a>(first: &Leaf<'a>, second: &Leaf<'a>) -> Vec<&'a Loop> {
    first.loops().zip(second.loops()).take_while(|(a, b)| std::ptr::eq(*a, *b)).map(|pair| pair.0).collect()
}
