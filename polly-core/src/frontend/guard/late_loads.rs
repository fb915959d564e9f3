//! Loads that the original first makes in some later iteration, as that of `a->data` in a loop over `j < i`.
//!
//! The guard makes them last. That is valid if the original is sure to get there whatever it stores: the load's
//! domain has a point, and no bound, test or address on the way depends on a cell that a store of the region
//! could change. Bounds and tests may not depend on a late load either, nor may a proof about them.

use llvm_bridge::{Opcode, Value};
use polly_plan::budget;
use polly_plan::math::{Aff, System, Term, Var, unique};
use polly_plan::model::{Expr, ParamDef, Purpose, Test};
use polly_plan::verdict::Stop;
use rustc_hash::FxHashSet;

use super::GuardBuilder;
use crate::frontend::prover::{PendingCheck, WalkPosition};
use crate::frontend::symbols::{HoistedLoad, LoadRole};

/// After each check of the walk, and before those on whole arrays.
pub const LATE: WalkPosition = WalkPosition::MAX - 1;

impl GuardBuilder<'_> {
    /// Moves the checks that need these parameters behind [`LATE`].
    pub(super) fn postpone_loads(&mut self, late: &[Var]) -> Result<(), Stop> {
        let Some(&first) = late.first() else { return Ok(()) };
        let steering = self.params_that_steer();
        if let Some(&param) = late.iter().find(|param| steering.contains(param)) {
            return Err(self.refuse_load(param));
        }
        if !steering.iter().all(|&param| self.is_safe_from_stores(param)) || self.could_prove_others(late) {
            return Err(self.refuse_load(first));
        }
        for &param in late {
            let addresses = self.walked_loads(param).iter().map(|own| own.load.operand(0)).collect();
            let has_safe_address =
                self.loads_under(addresses).into_iter().all(|own| self.is_safe_from_stores(own));
            // With an earlier value in its place, no check would wait for it.
            let is_plain = has_safe_address && self.symbols.loads.earlier_value(param).is_none();
            let domains =
                Vec::from_iter(self.walked_loads(param).into_iter().filter_map(|own| self.sure_domain(own)));
            if !is_plain || !self.prover().back_at(LATE, |prover| prover.require_point_in_any(domains)) {
                return Err(self.refuse_load(param));
            }
        }
        let model = &self.output.model;
        for pending in self.assumptions.checks.iter_mut().filter(|own| own.needs_any(model, late)) {
            pending.position = WalkPosition::MAX;
        }
        Ok(())
    }

    /// Whether the checks on late parameters say anything about the others, as `n + a->first <= size` and `a->first >= 0`
    /// do. The walk may then have left out a check that has to come before some load.
    fn could_prove_others(&self, late: &[Var]) -> bool {
        let model = &self.output.model;
        let is_late = |var: Var| model.params_behind(vec![var]).iter().any(|own| late.contains(own));
        let as_fact = |pending: &PendingCheck| match &pending.check.test {
            Test::NonNegative(Term::Poly(margin)) if pending.position < LATE => margin.as_aff(),
            _ => None,
        };
        let facts = Vec::from_iter(self.assumptions.checks.iter().filter_map(as_fact));
        let can_cancel = |&(var, step): &(Var, i64)| {
            is_late(var) && facts.iter().any(|other| other.coefficient(var).signum() == -step.signum())
        };
        let links = |fact: &Aff| fact.vars().any(|var| !is_late(var)) && fact.terms().iter().any(can_cancel);
        facts.iter().any(links) || System::of(&facts).is_empty()
    }

    /// The parameters that decide where control goes.
    fn params_that_steer(&self) -> Vec<Var> {
        let model = &self.output.model;
        let checks = self.assumptions.checks.iter().map(|pending| &pending.check);
        let tests = checks.filter(|check| matches!(check.purpose, Purpose::Path | Purpose::NoExit));
        let mut vars = Vec::from_iter(tests.flat_map(|check| model.params_of(&check.test)));
        vars.extend(self.itinerary.places.values().flat_map(|place| &place.domain).flat_map(Aff::vars));
        vars.extend(
            self.loads_under(self.scope.instructions().filter_map(Value::branch_condition).collect()),
        );
        model.params_behind(unique(vars.into_iter().filter(|var| var.is_param())))
    }

    /// The parameters for the loads that some values are computed from. The model does not show them all: it may have
    /// an earlier value or a guess in the place of one.
    fn loads_under(&self, mut values: Vec<Value>) -> Vec<Var> {
        let (mut seen, mut params) = (FxHashSet::default(), Vec::new());
        while let Some(value) = values.pop() {
            budget::spend(1);
            if self.scope.inside(value).is_none() || !seen.insert(value) {
                continue;
            }
            let before = params.len();
            params.extend(
                self.symbols.loads.hoisted.iter().filter(|own| own.load == value).map(|own| own.param),
            );
            // Data decides no domain, wherever it is read from.
            if params.len() > before || !value.is(Opcode::LLVMLoad) {
                values.extend(value.operands());
            }
        }
        params
    }

    /// What the guard finds by going through an array is vouched for only at its end.
    fn is_safe_from_stores(&self, param: Var) -> bool {
        let is_safe = |load: &HoistedLoad| {
            !matches!(load.role, LoadRole::RowLength { .. })
                && self
                    .extents
                    .iter()
                    .all(|extent| self.earlier_stores(extent, load, WalkPosition::MAX).is_empty())
        };
        !matches!(self.output.model.params[param.index()].def, ParamDef::Extreme { .. })
            && self.walked_loads(param).into_iter().all(is_safe)
    }

    /// Iterations in each of which the load runs, at the address that the guard would read.
    fn sure_domain(&self, hoisted: &HoistedLoad) -> Option<Vec<Aff>> {
        let LoadRole::Invariant(needs) = &hoisted.role else { return None };
        let place = &self.itinerary.places[&self.block(hoisted.load)];
        let mut domain = place.domain.clone();
        for &test in &place.when {
            let Expr::NonZero(gap) = &self.output.model.exprs[test] else { return None };
            domain.push(gap.clone() - 1);
        }
        let is_known = !hoisted.has_unknown_time && !domain.iter().flat_map(Aff::vars).any(Var::is_dynamic);
        (is_known && needs.is_trivial()).then_some(domain)
    }
}
