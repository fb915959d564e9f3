//! The symbols of values that are one of two: selections, minima and maxima.

use llvm_bridge::{IntPredicate, Opcode, TypeKind, Value};
use polly_plan::math::{Poly, Var};
use polly_plan::model::Ty;

use super::arithmetic::wrapped;
use super::{Arm, Form, Needs, Symbol, Symbolizer};
use crate::frontend::cfg::BlockId;

/// A lower bound of a Fortran array is rarely further below zero.
const LOWEST_FLOOR: i64 = -64;

impl Symbolizer<'_> {
    pub(super) fn selected(&mut self, value: Value) -> Option<Symbol> {
        let arms = [self.signed(value.operand(1))?, self.signed(value.operand(2))?];
        Some(self.choice(value, value.operand(0), arms))
    }

    /// `n == 0 ? 0 : n`, which LLVM leaves if the two differ in width.
    pub(super) fn needless_choice(&mut self, value: Value) -> Option<Symbol> {
        let (test, constant) = (value.operand(0), value.operand(1).as_int()?);
        let is_equality = test.is(Opcode::LLVMICmp) && test.int_predicate() == IntPredicate::LLVMIntEQ;
        (is_equality && test.operand(1).as_int() == Some(constant)).then_some(())?;
        let (tested, other) = (self.signed(test.operand(0))?, self.signed(value.operand(2))?);
        (tested.poly == other.poly).then(|| other.needing(tested.needs))
    }

    /// `m == 0 ? 0 : n` as a loop's bound, by which flang empties all the loops over an empty array: `n`,
    /// which needs the other sizes not to be zero.
    pub(super) fn bound_unless_empty(&mut self, value: Value) -> Option<Symbol> {
        let is_bound = value.ty().kind() == TypeKind::Int(64)
            && value.operand(1).as_int() == Some(0)
            && value.users().all(|user| user.is(Opcode::LLVMICmp));
        is_bound.then_some(())?;
        let (mut tests, mut bound) = (vec![value.operand(0)], self.signed(value.operand(2))?);
        while let Some(test) = tests.pop().filter(|_| polly_plan::budget::spend(20)) {
            match test.opcode()? {
                Opcode::LLVMOr => tests.extend(test.operands()),
                Opcode::LLVMSelect if test.operand(1).as_int() == Some(-1) => {
                    tests.extend([test.operand(0), test.operand(2)]);
                }
                Opcode::LLVMICmp
                    if test.int_predicate() == IntPredicate::LLVMIntEQ
                        && test.operand(1).as_int() == Some(0) =>
                {
                    let size = self.signed(test.operand(0)).filter(|size| size.poly.is_invariant())?;
                    bound = bound.needing(size.needs).if_at_least_zero([size.poly - 1]);
                }
                _ => return None,
            }
        }
        polly_plan::budget::check().ok().map(|_| bound)
    }

    /// A test, extended to an integer.
    pub(super) fn truth_value(&mut self, value: Value) -> Symbol {
        let (test, set) = (value.operand(0), if value.is(Opcode::LLVMSExt) { -1 } else { 1 });
        match self.outcome(test, true).condition.is_transparent() {
            true => self.choice(value, test, [set, 0].map(Symbol::exactly)),
            false => self.varying(value, Form::Within(set.min(0), set.max(0)), []),
        }
    }

    /// A phi that gets a subscript from each way of an `if`. Each arrival must be reached only
    /// through its own way, with no loop between.
    pub(super) fn chosen_by_branch(&mut self, phi: Value, join: BlockId) -> Option<Symbol> {
        let cfg = self.scope.cfg;
        let branch = cfg.nodes[join].dominator.filter(|&id| self.scope.region.contains(id))?;
        let test = cfg.terminator(branch).branch_condition()?;
        let level = cfg.nodes[join].header;
        let arrivals = &cfg.nodes[join].predecessors;
        if arrivals.len() != 2 || arrivals.iter().chain([&branch]).any(|&id| cfg.nodes[id].header != level) {
            return None;
        }
        let mut arms = Vec::new();
        for &way in &cfg.nodes[branch].successors {
            let is_behind = |&from: &BlockId| match way == join {
                true => from == branch,
                false => cfg.nodes[way].predecessors == [branch] && cfg.dominates(way, from),
            };
            let from = arrivals.iter().copied().find(is_behind)?;
            let arm = self.signed(phi.incoming_from(cfg.nodes[from].block)?)?;
            arms.push(Some(arm).filter(|arm| self.can_be_tested(&arm.poly))?);
        }
        Some(self.choice(phi, test, arms.try_into().ok()?))
    }

    /// LLVM writes `i - 1` as `i + 0xffffffff` in a wide choice of which only 32 bits are used.
    pub(super) fn lower_half_of_choice(&mut self, var: Var) -> Option<Var> {
        let Form::Select { test, mut arms } = self.table.dynamics.form(var)?.clone() else { return None };
        arms.iter().any(|arm| wrapped(&arm.value, 32) != arm.value).then_some(())?;
        for arm in arms.iter_mut() {
            arm.value = wrapped(&arm.value, 32);
            arm.needs.add(Needs::at_least_zero([
                arm.value.clone() + (1 << 31),
                -arm.value.clone() + ((1 << 31) - 1),
            ]));
        }
        Some(self.table.dynamics.add_lower_half(var, Form::Select { test, arms }))
    }

    /// An arm's needs matter only where it is taken, and only to those who look into the choice.
    fn choice(&mut self, value: Value, test: Value, [then, otherwise]: [Symbol; 2]) -> Symbol {
        let arms = [(true, then), (false, otherwise)].map(|(truth, arm)| Arm {
            taken: self.outcome(test, truth),
            value: arm.poly,
            needs: arm.needs,
        });
        self.varying(value, Form::Select { test, arms: Box::new(arms) }, [])
    }

    /// LLVM counts a loop that goes down from a size `n` as `n - min(n, 1) + 1`, and may spell the minimum
    /// `n != 0`. It is one, which needs the loop to run.
    pub(super) fn first_step(&mut self, value: Value) -> Option<Symbol> {
        let is_inverse = |user: Value| user.is(Opcode::LLVMXor) && user.operand(1).as_int() == Some(-1);
        let size = match value.opcode()? {
            Opcode::LLVMZExt => Some(value.operand(0))
                .filter(|test| test.is(Opcode::LLVMICmp) && test.int_predicate() == IntPredicate::LLVMIntNE)
                .filter(|test| test.operand(1).as_int() == Some(0))?
                .operand(0),
            _ if value.intrinsic()? == "smin" && value.operand(1).as_int() == Some(1) => value.operand(0),
            _ => return None,
        };
        (size.ty().kind() == TypeKind::Int(64) && value.users().all(is_inverse)).then_some(())?;
        let size = self.signed(size).filter(|size| size.poly.is_invariant())?;
        Some(Symbol::exactly(1).needing(size.needs).if_at_least_zero([size.poly - 1]))
    }

    /// `max(n, 0)` and the like, for a size `n`: `n` itself, which needs it to be that large.
    pub(super) fn clamped_size(&mut self, value: Value) -> Option<Symbol> {
        let name = value.intrinsic().filter(|name| name == "smax" || name == "umax")?;
        let floor = value
            .operand(1)
            .as_int()
            .filter(|floor| (if name == "smax" { LOWEST_FLOOR } else { 0 }..=3).contains(floor))?;
        let size =
            if name == "smax" { self.signed(value.operand(0))? } else { self.unsigned(value.operand(0))? };
        let grows = size.poly.is_invariant()
            && size.poly.terms().all(|(monomial, factor)| monomial.is_empty() || factor > 0);
        let is_size = !size.poly.any(|param| self.table.is_outer_counter(self.scope, param));
        // For the length of an inner loop that shrinks, LLVM keeps a counter of its own, and clamps that.
        // flang counts the elements of a section down from there.
        let counts_down = |phi: Value| {
            let is_next = |next: Value| {
                next.is(Opcode::LLVMAdd) && next.operand(0) == phi && next.operand(1).as_int() == Some(-1)
            };
            phi.is(Opcode::LLVMPHI) && phi.operands().any(is_next)
        };
        let is_count = size.poly.any(Var::is_counter)
            && value.ty().kind() == TypeKind::Int(64)
            && value.users().any(counts_down);
        let is_bound = name == "umax"
            && floor == 1
            && value
                .users()
                .all(|user| user.is(Opcode::LLVMICmp) && user.int_predicate() == IntPredicate::LLVMIntEQ);
        let is_remainder = (value.operand(0).is(Opcode::LLVMPHI) || is_count || is_bound)
            && (0..=1).contains(&floor)
            && size.poly.as_aff().is_some_and(|form| {
                form.vars().any(Var::is_param)
                    && !form.is_invariant()
                    && form.terms().iter().all(|&(var, step)| {
                        if var.is_param() { step > 0 } else { var.is_counter() && step < 0 }
                    })
            });
        ((grows && is_size) || is_remainder).then(|| size.clone().if_at_least_zero([size.poly - floor]))
    }

    /// Needs the operand not to be the least number of its type, whose magnitude does not fit.
    pub(super) fn magnitude(&mut self, value: Value, ty: Ty) -> Option<Symbol> {
        value.intrinsic().filter(|name| name == "abs")?;
        let operand = self
            .signed(value.operand(0))
            .filter(|operand| self.can_be_tested(&operand.poly) && !operand.poly.is_invariant())?;
        let (poly, limit) = (operand.poly.clone(), (1i64 << (ty.bits() - 1).min(56)) - 1);
        let larger = self.varying(value, Form::Max(-poly.clone(), poly.clone()), [operand]);
        // Neither operand alone shows that it is not negative.
        Some(
            self.varying(value, Form::Max(larger.poly.clone(), Poly::default()), [larger])
                .if_at_least_zero([poly + limit]),
        )
    }

    pub(super) fn extreme(&mut self, value: Value) -> Option<Symbol> {
        let name = value
            .intrinsic()
            .filter(|name| ["smin", "smax", "umin", "umax", "usub.sat"].contains(&name.as_str()))?;
        let read = if name.starts_with('s') { Self::signed } else { Self::unsigned };
        let (first, second) = (read(self, value.operand(0))?, read(self, value.operand(1))?);
        if first.poly.is_invariant() && second.poly.is_invariant() {
            return None;
        }
        let (a, b) = (first.poly.clone(), second.poly.clone());
        let form = match name.as_str() {
            "smin" | "umin" => Form::Min(a, b),
            "smax" | "umax" => Form::Max(a, b),
            _ => Form::Max(a - b, Poly::default()),
        };
        Some(self.varying(value, form, [first, second]))
    }
}
