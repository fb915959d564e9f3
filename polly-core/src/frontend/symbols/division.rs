//! The symbols of quotients and remainders.

use llvm_bridge::{Opcode, Value};
use polly_plan::math::{Poly, Term};
use polly_plan::model::Ty;

use super::{Form, Symbol, Symbolizer};
use crate::frontend::descriptors;

impl Symbolizer<'_> {
    pub(super) fn quotient(&mut self, value: Value, ty: Ty) -> Option<Symbol> {
        use Opcode::*;
        let (opcode, operand) = (value.opcode()?, value.operand(0));
        let Some(amount) = value.operand(1).as_int() else {
            return matches!(opcode, LLVMSDiv | LLVMUDiv).then(|| self.quotient_by_size(value))?;
        };
        if opcode == LLVMAShr
            && ty == Ty::INDEX
            && (20..=32).contains(&amount)
            && let Some(low) = self.upper_half(operand, 0)
        {
            // This is how LLVM writes "truncate, sign-extend, then scale".
            let low = self.fit_signed(low.inexact(), 32)?;
            return Some(Symbol { poly: low.poly * (1 << (32 - amount)), ..low });
        }
        let divisor = match opcode {
            LLVMAShr | LLVMLShr => 1 << Some(amount).filter(|shift| (0..30).contains(shift))?,
            _ => Some(amount).filter(|divisor| (1..1 << 30).contains(divisor))?,
        };
        let dividend = if matches!(opcode, LLVMAShr | LLVMSDiv) {
            self.signed(operand)?
        } else {
            self.unsigned(operand)?
        };
        let by_strides = dividend
            .poly
            .terms()
            .all(|(monomial, factor)| factor % divisor == 0 || monomial.iter().any(|var| var.is_param()));
        // Two shifts by the same amount narrow a value, and the first is then meant to wrap.
        let narrows =
            operand.is(LLVMShl) && !operand.has_nsw() && operand.operand(1).as_int() == Some(amount);
        if opcode == LLVMAShr && !narrows {
            let whole = self.in_whole_elements(dividend.clone(), divisor);
            if whole.poly != dividend.poly && whole.poly.content() % divisor == 0 {
                return Some(Symbol { poly: whole.poly.divide_coefficients(divisor), ..whole });
            }
        }
        if dividend.poly.is_invariant() && (narrows || !value.is_exact()) {
            return None;
        }
        if value.is_exact() || by_strides {
            return self.divide_exactly(dividend, divisor);
        }
        let form = Form::Quotient {
            dividend: dividend.poly.clone(),
            divisor: divisor.into(),
            truncates: opcode != LLVMAShr,
        };
        Some(self.varying(value, form, [dividend]))
    }

    /// flang finds a column by dividing a sum of multiples of strides. Needs each of those to step by whole elements, so
    /// that a fixed column, as in `a(i, n)`, has the same parameters as one that a counter selects.
    fn in_whole_elements(&mut self, mut bytes: Symbol, size: i64) -> Symbol {
        for stride in bytes.poly.vars() {
            let is_stride = |&origin: &Value| descriptors::is_stride(self.scope.source.function, origin);
            if self.table.origins.get(&stride).is_some_and(is_stride)
                && bytes.poly.coefficient(stride).content() % size != 0
            {
                let whole = Poly::from(&self.output.model.name_formula(Term::from(stride).over(size))) * size;
                if bytes.poly.coefficient(stride).fits_product(&whole) {
                    bytes.poly = bytes.poly.substitute(stride, &whole);
                    bytes.needs.add_margin(whole - stride);
                }
            }
        }
        bytes
    }

    /// For a 64-bit value whose lower half is zero, the upper half modulo its range.
    fn upper_half(&mut self, value: Value, depth: u32) -> Option<Symbol> {
        if let Some(constant) = value.as_int() {
            return (constant as i32 == 0).then(|| Symbol::exactly(constant >> 32));
        }
        let (left, right) =
            (depth < 3 && value.operand_count() == 2).then(|| (value.operand(0), value.operand(1)))?;
        let (needs, poly) = match value.opcode()? {
            Opcode::LLVMShl => {
                let factor = 1 << (right.as_int().filter(|shift| (32..48).contains(shift))? - 32);
                let low = self.symbol(left)?;
                (low.needs, low.poly * factor)
            }
            Opcode::LLVMAdd => {
                let (a, b) = (self.upper_half(left, depth + 1)?, self.upper_half(right, depth + 1)?);
                (a.clone().needing(b.needs).needs, a.poly + b.poly)
            }
            Opcode::LLVMMul => {
                let (a, plain) = match self.upper_half(left, depth + 1) {
                    Some(half) => (half, right),
                    None => (self.upper_half(right, depth + 1)?, left),
                };
                let b = self.symbol(plain).filter(|b| b.poly.is_invariant() || a.poly.is_invariant())?;
                (a.clone().needing(b.needs).needs, a.poly.fits_product(&b.poly).then(|| a.poly * b.poly)?)
            }
            _ => return None,
        };
        Some(Symbol { poly, exact: false, needs })
    }

    /// Needs the invariant part, and each stride, to be a multiple of the divisor.
    pub(super) fn divide_exactly(&mut self, dividend: Symbol, divisor: i64) -> Option<Symbol> {
        let varying = dividend.poly.vars().into_iter().filter(|var| !var.is_param());
        let mut parts: Vec<_> =
            varying.map(|var| (dividend.poly.coefficient(var), Poly::from(var))).collect();
        // Multiples of a stride keep their form, since that must be divisible anyway.
        let mut invariant = dividend.poly.invariant_part();
        for stride in parts.iter().filter_map(|(step, _)| step.as_var().or((-step.clone()).as_var())) {
            let share = Poly::from(&self.output.model.name_formula(Term::from(stride).over(divisor)));
            if invariant.coefficient(stride).fits_product(&(share.clone() * divisor)) {
                invariant = invariant.substitute(stride, &(share * divisor));
            }
        }
        parts.push((invariant, 1.into()));
        let mut result = Symbol { poly: Poly::default(), ..dividend };
        for (factor, var) in parts {
            let whole = factor.filter(|_, coefficient| coefficient % divisor == 0);
            let (mut quotient, rest) = (whole.divide_coefficients(divisor), factor - whole);
            if !rest.is_zero() {
                let (_, lead) = rest.leading().filter(|(monomial, _)| !monomial.is_empty())?;
                let (sign, rest) = (lead.signum(), rest.clone() * lead.signum());
                let share = Poly::from(&self.output.model.name_formula(Term::from(&rest).over(divisor)));
                result.needs.add_margin(share.clone() * divisor - rest);
                quotient = quotient + share * sign;
            }
            result.poly = result.poly + quotient * var;
        }
        Some(result)
    }

    /// The dividend and divisor of a counter that is split by a size. Needs that to be positive.
    pub(super) fn split_counter(&mut self, value: Value) -> Option<[Symbol; 2]> {
        let is_signed = value.is(Opcode::LLVMSRem) || value.is(Opcode::LLVMSDiv);
        let read = if is_signed { Self::signed } else { Self::unsigned };
        let divisor = read(self, value.operand(1)).filter(|divisor| divisor.poly.is_invariant())?;
        let dividend = read(self, value.operand(0)).filter(|dividend| !dividend.poly.is_invariant())?;
        let positive = divisor.poly.clone() - 1;
        Some([dividend, divisor.if_at_least_zero([positive])])
    }

    fn quotient_by_size(&mut self, value: Value) -> Option<Symbol> {
        let operands = self
            .split_counter(value)
            .filter(|[dividend, _]| self.table.dynamics.is_bounded(&dividend.poly))?;
        let [dividend, divisor] = operands.clone().map(|operand| operand.poly);
        Some(self.varying(value, Form::Quotient { dividend, divisor, truncates: true }, operands))
    }

    pub(super) fn remainder(&mut self, value: Value) -> Option<Symbol> {
        let operands = self.split_counter(value)?;
        let [dividend, divisor] = operands.clone().map(|operand| operand.poly);
        Some(self.varying(value, Form::Remainder(dividend, divisor), operands))
    }

    /// Whatever the dividend is, an unsigned remainder lies below its divisor.
    pub(super) fn remainder_of_data(&mut self, value: Value) -> Option<Symbol> {
        let is_unsigned = value.is(Opcode::LLVMURem) && self.invariant(value).is_none();
        let divisor =
            is_unsigned.then(|| self.unsigned(value.operand(1)))?.filter(|own| own.poly.is_invariant())?;
        let greatest = divisor.poly.clone() - 1;
        let form = Form::Between(vec![Poly::default(), greatest.clone()]);
        Some(self.varying(value, form, [divisor.if_at_least_zero([greatest])]))
    }

    /// `(i / n) * n + i % n` is `i` again.
    pub(super) fn recombine(&self, mut poly: Poly) -> Poly {
        let dynamics = &self.table.dynamics;
        for remainder in poly.vars().into_iter().rev() {
            let Some(Form::Remainder(whole, size)) = dynamics.form(remainder) else { continue };
            let scale = poly.coefficient(remainder);
            let is_its_quotient = |&var: &_| {
                matches!(dynamics.form(var), Some(Form::Quotient { dividend, divisor, truncates: true }) if dividend == whole && divisor == size)
                    && poly.coefficient(var) == scale.clone() * size
            };
            if scale.fits_product(whole)
                && scale.fits_product(size)
                && let Some(quotient) = poly.vars().into_iter().find(is_its_quotient)
            {
                poly = poly.substitute(quotient, &Poly::default()).substitute(remainder, whole);
            }
        }
        poly
    }
}
