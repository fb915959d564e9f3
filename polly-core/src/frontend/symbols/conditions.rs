//! Branch conditions as formulas over polynomials.

use llvm_bridge::{IntPredicate, Opcode, Value};
use polly_plan::math::Poly;
use polly_plan::model::Ty;

use super::{Dynamics, Form, Needs, Symbol, Symbolizer};
use crate::frontend::operations::scalar_type;

/// When a test comes out one way. The condition says so exactly, provided that the needs hold.
#[derive(Clone, Debug)]
pub struct TestOutcome {
    pub condition: Condition,
    pub needs: Needs,
}

#[derive(Clone, Debug)]
pub enum Condition {
    AtLeastZero(Poly),
    NonZero(Poly),
    /// Not `0 <= value < limit`.
    Outside {
        value: Poly,
        limit: Poly,
    },
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Opaque,
}

impl Condition {
    pub fn polys(&self) -> Vec<&Poly> {
        match self {
            Self::AtLeastZero(poly) | Self::NonZero(poly) => vec![poly],
            Self::Outside { value, limit } => vec![value, limit],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::polys).collect(),
            Self::Opaque => Vec::new(),
        }
    }

    pub fn is_transparent(&self) -> bool {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().all(Self::is_transparent),
            other => !matches!(other, Self::Opaque),
        }
    }

    /// What is at least zero only where the condition is false. Of an equation, a size is taken to be larger.
    pub fn margin_against(&self) -> Option<Poly> {
        let grows = |poly: &Poly| poly.terms().all(|(monomial, factor)| monomial.is_empty() || factor > 0);
        match self {
            Self::AtLeastZero(poly) => Some(-poly.clone() - 1),
            Self::All(parts) => parts.iter().filter_map(Self::margin_against).find(grows),
            _ => None,
        }
    }

    /// That `poly` is at least zero, case by case: `min(a, b) >= x` is `a >= x` and `b >= x`, and so on.
    pub fn split_extreme(poly: &Poly, dynamics: &Dynamics) -> Option<Condition> {
        let var = poly.vars().pop()?;
        let (is_min, first, second) = match dynamics.form(var)? {
            Form::Min(first, second) => (true, first, second),
            Form::Max(first, second) => (false, first, second),
            _ => return None,
        };
        let scale = poly.coefficient(var);
        if !scale.fits_product(first) || !scale.fits_product(second) || !polly_plan::budget::spend(500) {
            return None;
        }
        let cases = [first, second].map(|case| Self::AtLeastZero(poly.substitute(var, case))).to_vec();
        Some(if is_min == (scale.as_constant()? > 0) { Self::All(cases) } else { Self::Any(cases) })
    }
}

impl Symbolizer<'_> {
    pub fn outcome(&mut self, test: Value, truth: bool) -> TestOutcome {
        let mut needs = Needs::default();
        TestOutcome { condition: self.condition(test, truth, &mut needs), needs }
    }

    /// The condition that `value` is `truth`, provided that what is added to `needs` holds.
    fn condition(&mut self, value: Value, truth: bool, needs: &mut Needs) -> Condition {
        use Opcode::*;
        if let Some(constant) = value.as_int() {
            return Condition::AtLeastZero(if (constant != 0) == truth { 0 } else { -1 }.into());
        }
        if !value.is_instruction() || !polly_plan::budget::spend(200) {
            return Condition::Opaque;
        }
        let constant = |index| value.operand(index).as_int().map(|bits| bits != 0);
        let (is_and, operands) = match value.opcode().expect("an instruction") {
            LLVMFreeze => return self.condition(value.operand(0), truth, needs),
            LLVMXor if constant(1) == Some(true) => return self.condition(value.operand(0), !truth, needs),
            LLVMICmp if let Some(signs) = self.signs(value, truth, needs) => return signs,
            LLVMICmp => return self.comparison(value, truth, needs).unwrap_or(Condition::Opaque),
            LLVMAnd => (true, [0, 1]),
            LLVMOr => (false, [0, 1]),
            LLVMSelect if constant(2) == Some(false) => (true, [0, 1]),
            LLVMSelect if constant(1) == Some(true) => (false, [0, 2]),
            _ => return Condition::Opaque,
        };
        let parts = operands.map(|index| self.condition(value.operand(index), truth, needs)).to_vec();
        if is_and == truth { Condition::All(parts) } else { Condition::Any(parts) }
    }

    /// LLVM writes `a >= 0 && b >= 0` as `(a | b) >= 0`.
    fn signs(&mut self, compare: Value, truth: bool, needs: &mut Needs) -> Option<Condition> {
        let none_is_negative = match (compare.int_predicate(), compare.operand(1).as_int()?) {
            (IntPredicate::LLVMIntSGT, -1) => truth,
            (IntPredicate::LLVMIntSLT, 0) => !truth,
            _ => return None,
        };
        let is_union = |value: &Value| value.is(Opcode::LLVMOr) && !value.is_disjoint_or();
        let (mut pending, mut parts) = (vec![Some(compare.operand(0)).filter(is_union)?], Vec::new());
        while let Some(value) = pending.pop() {
            polly_plan::budget::spend(20).then_some(())?;
            if is_union(&value) {
                pending.extend(value.operands());
                continue;
            }
            parts.push(match self.signed(value).filter(|part| !self.table.dynamics.has_data(&part.poly)) {
                Some(Symbol { poly, needs: own, .. }) => {
                    needs.add(own);
                    Condition::AtLeastZero(if none_is_negative { poly } else { -poly - 1 })
                }
                None => Condition::Opaque,
            });
        }
        Some(if none_is_negative { Condition::All(parts) } else { Condition::Any(parts) })
    }

    /// Both sides must be exact. An unsigned comparison also needs its size not to be negative.
    fn comparison(&mut self, compare: Value, truth: bool, needs: &mut Needs) -> Option<Condition> {
        use IntPredicate::*;
        let (mut left, mut right, predicate) =
            (compare.operand(0), compare.operand(1), compare.int_predicate());
        // Everything becomes `left == right` or `left < right`, perhaps negated.
        let truth =
            truth != matches!(predicate, LLVMIntNE | LLVMIntUGE | LLVMIntSGE | LLVMIntULE | LLVMIntSLE);
        if matches!(predicate, LLVMIntUGT | LLVMIntSGT | LLVMIntULE | LLVMIntSLE) {
            std::mem::swap(&mut left, &mut right);
        }
        let is_pointer = scalar_type(left.ty())? == Ty::Pointer;
        let is_null_test =
            is_pointer && matches!(predicate, LLVMIntEQ | LLVMIntNE) && right == right.ty().zero();
        if is_null_test
            && let poly = self.symbol(left)?.poly
            && self.table.temporaries.iter().any(|&own| poly == Poly::from(own))
        {
            return Some(Condition::AtLeastZero(if truth { -1 } else { 0 }.into()));
        }
        // No bound holds for the distance from null.
        if is_null_test {
            return None;
        }
        let (left, right) = if is_pointer {
            let (left, right) = (self.symbol(left)?, self.symbol(right)?);
            let difference = self.cancel_pointers(
                Symbol { poly: left.poly - right.poly, exact: false, needs: left.needs }.needing(right.needs),
            )?;
            (self.fit_signed(difference, 64)?, Symbol::exactly(0))
        } else {
            (self.signed(left)?, self.signed(right)?)
        };
        if [&left, &right]
            .iter()
            .any(|side| self.table.dynamics.has_data(&side.poly) || self.has_pointer(&side.poly))
        {
            return None;
        }
        let gap = right.poly.clone() - &left.poly;
        let condition = match (predicate, truth) {
            (LLVMIntEQ | LLVMIntNE, true) => {
                Condition::All(vec![Condition::AtLeastZero(gap.clone()), Condition::AtLeastZero(-gap)])
            }
            (LLVMIntEQ | LLVMIntNE, false) => Condition::NonZero(gap),
            (LLVMIntULT | LLVMIntUGT | LLVMIntULE | LLVMIntUGE, _) if !is_pointer => {
                // The side that varies less is taken to be a size, and the other is tested against it.
                let (value, size, limit, inside) = if left.poly.vars().last() >= right.poly.vars().last() {
                    (left.poly.clone(), right.poly.clone(), right.poly.clone(), truth)
                } else {
                    (right.poly.clone(), left.poly.clone(), left.poly.clone() + 1, !truth)
                };
                // A size near the type's end, as in the overflow test of Rust's `i..i + 3`, excludes only
                // the few negative values from there on.
                let is_huge = size.as_constant().is_some_and(|size| size < 0);
                if !is_huge {
                    needs.add_margin(size);
                }
                let at_least_zero = |polys: [Poly; 2]| polys.map(Condition::AtLeastZero).to_vec();
                match inside {
                    true if is_huge => Condition::Any(at_least_zero([value.clone(), limit - value - 1])),
                    false if is_huge => Condition::All(at_least_zero([value.clone() - limit, -value - 1])),
                    true => Condition::All(vec![
                        Condition::AtLeastZero(value.clone()),
                        Condition::AtLeastZero(limit - value - 1),
                    ]),
                    false => Condition::Outside { value, limit },
                }
            }
            (_, true) => Condition::AtLeastZero(gap - 1),
            (_, false) => Condition::AtLeastZero(-gap),
        };
        needs.add(left.needs);
        needs.add(right.needs);
        Some(condition)
    }
}
