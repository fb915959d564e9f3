//! The symbols of arithmetic, casts and addresses.
//!
//! A symbol is right modulo its type's range at first. It becomes exact by a flag on the operation,
//! or by needs that say that the polynomial fits the type.

use llvm_bridge::{Opcode, Value};
use polly_plan::math::Poly;
use polly_plan::model::{PARAM_BITS, Ty};

use super::symbol::LARGEST_FACTOR;
use super::{Form, Symbol, Symbolizer};
use crate::frontend::operations::scalar_type;

impl Symbolizer<'_> {
    pub(super) fn interpret(&mut self, value: Value, ty: Ty) -> Option<Symbol> {
        use Opcode::*;
        if let Some(constant) = value.as_int() {
            return (constant.unsigned_abs() <= LARGEST_FACTOR as u64).then(|| Symbol::exactly(constant));
        }
        let constant = |index: u32| value.operand(index).as_int();
        let inside = self.scope.inside(value);
        match value.opcode()? {
            LLVMAdd => self.arithmetic(value, |a, b| Some(a + b)),
            LLVMOr if value.is_disjoint_or() => self.arithmetic(value, |a, b| Some(a + b)),
            LLVMSub => {
                let difference = self.arithmetic(value, |a, b| Some(a - b))?;
                self.cancel_pointers(difference)
            }
            LLVMMul => self.arithmetic(value, |a, b| {
                ((a.is_invariant() || b.is_invariant()) && a.fits_product(&b)).then(|| a * b)
            }),
            LLVMShl => {
                let factor = Poly::from(1 << constant(1).filter(|shift| (0..30).contains(shift))?);
                self.arithmetic(value, |a, _| a.fits_product(&factor).then(|| a * factor))
            }
            LLVMXor if constant(1) == Some(-1) => {
                self.symbol(value.operand(0)).map(|symbol| Symbol { poly: -symbol.poly - 1, ..symbol })
            }
            // Only what overflowed despite a flag differs, and the source does not use that.
            LLVMFreeze => self.symbol(value.operand(0)),
            LLVMPtrToInt if ty == Ty::INDEX => self.symbol(value.operand(0)).map(Symbol::inexact),
            LLVMTrunc if ty.bits() >= 32 => self.symbol(value.operand(0)).map(Symbol::inexact),
            LLVMCall | LLVMZExt if let Some(one) = self.first_step(value) => Some(one),
            LLVMSRem | LLVMSelect | LLVMSExt | LLVMZExt
                if let Some(amount) = self.shift_amount(value, ty) =>
            {
                Some(amount)
            }
            LLVMSExt | LLVMZExt if scalar_type(value.operand(0).ty()) == Some(Ty::BOOL) => {
                self.opaque_param(value, ty).or_else(|| Some(self.truth_value(value)))
            }
            LLVMSExt => self.signed(value.operand(0)),
            LLVMZExt => self
                .unsigned(value.operand(0))
                .or_else(|| self.opaque_param(value, ty))
                .or_else(|| self.natural_data(value.operand(0)))
                .or_else(|| {
                    let bits = Some(scalar_type(value.operand(0).ty())?.bits()).filter(|&bits| bits <= 16)?;
                    Some(self.varying(value, Form::Within(0, (1 << bits) - 1), []))
                }),
            LLVMAnd => self.masked(value, ty, constant(1)?),

            LLVMSDiv | LLVMUDiv | LLVMSRem | LLVMURem if let Some(part) = self.by_rows(value) => Some(part),
            LLVMAShr | LLVMLShr | LLVMSDiv | LLVMUDiv => self.quotient(value, ty),
            LLVMGetElementPtr => self.address(value),
            LLVMSelect if let Some(same) = self.needless_choice(value) => Some(same),
            LLVMSelect if let Some(bound) = self.bound_unless_empty(value) => Some(bound),
            LLVMLoad if inside.is_none() => self.fixed_row(value).or_else(|| self.repeated_read(value, ty)),
            _ if inside.is_none() => self.clamped_size(value),
            LLVMCall | LLVMAlloca if ty == Ty::Pointer => self.temporary(value),
            LLVMSRem | LLVMURem => self.remainder(value).or_else(|| self.remainder_of_data(value)),
            LLVMSelect if ty != Ty::Pointer => self.opaque_param(value, ty).or_else(|| self.selected(value)),
            LLVMCall => self
                .clamped_size(value)
                .or_else(|| self.extreme(value))
                .or_else(|| self.magnitude(value, ty))
                .or_else(|| self.magnitude_of_data(value)),
            LLVMLoad => self.loaded(value, ty),
            LLVMPHI => self.phi(value, inside?),
            _ => None,
        }
    }

    /// The value taken as signed.
    pub fn signed(&mut self, value: Value) -> Option<Symbol> {
        let symbol = self.symbol(value)?;
        self.fit_signed(symbol, scalar_type(value.ty())?.bits())
    }

    /// Makes a symbol exact. That takes bounds, which data lacks even inside a minimum or maximum.
    pub(super) fn fit_signed(&mut self, mut symbol: Symbol, bits: u32) -> Option<Symbol> {
        if symbol.exact {
            return Some(symbol);
        }
        symbol.poly = wrapped(&symbol.poly, bits);
        for var in symbol.poly.vars().into_iter().filter(|_| bits == 32) {
            if let Some(low) = self.lower_half_of_choice(var) {
                symbol.poly = symbol.poly.substitute(var, &low.into());
            }
        }
        let poly = &symbol.poly;
        if !self.can_be_tested(poly) {
            return None;
        }
        let is_small = poly.degree() <= 1 && poly.largest_coefficient() <= 1 << 16;
        let margins = if bits == 64 && is_small && !poly.any(|var| var.is_dynamic()) {
            // A few small multiples of counters and of bounded parameters cannot reach 64 bits.
            let params = poly.vars().into_iter().filter(|var| var.is_param());
            let wide = params.filter(|param| self.output.model.params[param.index()].ty.bits() > 32);
            wide.flat_map(|param| [1, -1].map(|sign| Poly::from(param) * sign + (1 << PARAM_BITS))).collect()
        } else {
            let limit = 1i64 << (bits - 1).min(56);
            vec![poly.clone() + limit, -poly.clone() + (limit - 1)]
        };
        Some(Symbol { exact: true, ..symbol }.if_at_least_zero(margins))
    }

    /// Whether a test of the polynomial's range is likely to pass.
    pub(super) fn can_be_tested(&self, poly: &Poly) -> bool {
        !self.table.dynamics.has_data(poly) && self.table.dynamics.is_bounded(poly) && !self.has_pointer(poly)
    }

    /// The value taken as unsigned. Wide values are assumed to have their top bit clear.
    pub fn unsigned(&mut self, value: Value) -> Option<Symbol> {
        let (symbol, bits) = (self.symbol(value)?, scalar_type(value.ty())?.bits());
        match symbol.poly.as_constant() {
            Some(..0) => None,
            None if bits < 32 || self.table.dynamics.has_data(&symbol.poly) => None,
            _ => self.fit_signed(symbol, bits).map(|symbol| symbol.clone().if_at_least_zero([symbol.poly])),
        }
    }

    /// A sum of narrow data, with its range if that fits the value's type. Then nothing has wrapped.
    fn narrow_data(&mut self, value: Value) -> Option<(Symbol, i64, i64)> {
        let (symbol, limit) = (self.symbol(value)?, 1 << (scalar_type(value.ty())?.bits() - 1).min(20));
        let (least, greatest) = self.table.dynamics.range_of_data(&symbol.poly)?;
        (-limit < least && greatest < limit).then_some((Symbol { exact: true, ..symbol }, least, greatest))
    }

    fn natural_data(&mut self, value: Value) -> Option<Symbol> {
        self.narrow_data(value).filter(|&(_, least, _)| least >= 0).map(|(symbol, ..)| symbol)
    }

    /// `abs(p - q)` of two pixels, as the index of a table.
    fn magnitude_of_data(&mut self, value: Value) -> Option<Symbol> {
        value.intrinsic().filter(|name| name == "abs")?;
        let (operand, least, greatest) = self.narrow_data(value.operand(0))?;
        Some(self.varying(value, Form::Within(0, greatest.max(-least)), [operand]))
    }

    /// Exact only if both operands are, and a flag rules out signed overflow.
    fn arithmetic(
        &mut self,
        value: Value,
        combine: impl FnOnce(Poly, Poly) -> Option<Poly>,
    ) -> Option<Symbol> {
        let (left, right) = (self.symbol(value.operand(0))?, self.symbol(value.operand(1))?);
        let is_sum = value.is(Opcode::LLVMAdd) || value.is(Opcode::LLVMSub);
        if !is_sum && (self.has_pointer(&left.poly) || self.has_pointer(&right.poly)) {
            return None;
        }
        let exact = left.exact && right.exact && (value.has_nsw() || value.is_disjoint_or());
        let poly = self.recombine(combine(left.poly, right.poly)?);
        Some(Symbol { poly, exact, needs: left.needs }.needing(right.needs))
    }

    /// Addresses wrap at 64 bits as their offsets do, so only a narrower index must be exact.
    fn address(&mut self, gep: Value) -> Option<Symbol> {
        let offset = self.scope.source.function.gep_offset(gep)?;
        let mut sum = self.symbol(gep.operand(0))?.inexact();
        sum.poly = sum.poly + Some(offset.constant).filter(|bytes| bytes.unsigned_abs() < 1 << 60)?;
        for (index, scale) in offset.scaled {
            let is_wide = scalar_type(index.ty()) == Some(Ty::INDEX);
            let index = if is_wide { self.symbol(index)? } else { self.signed(index)? };
            if !index.poly.fits_product(&scale.into()) || self.has_pointer(&index.poly) {
                return None;
            }
            sum.poly = sum.poly + index.poly * scale;
            sum.needs.add(index.needs);
        }
        Some(Symbol { poly: self.recombine(sum.poly), ..sum })
    }

    fn masked(&mut self, value: Value, ty: Ty, mask: i64) -> Option<Symbol> {
        let symbol = self.symbol(value.operand(0))?;
        // Truncates and zero-extends a subscript that may already be scaled: no change if it fits.
        let (scale, width) = (mask.trailing_zeros(), mask.count_ones());
        let is_truncation = matches!(width, 31 | 32)
            && scale < 8
            && mask >> scale == (1 << width) - 1
            && symbol.poly.content() % (1 << scale) == 0;
        if is_truncation && self.can_be_tested(&symbol.poly) {
            let poly = wrapped(&symbol.poly, scale + width);
            let margins = [poly.clone(), -poly.clone() + mask];
            return Some(Symbol { poly, exact: true, ..symbol }.if_at_least_zero(margins));
        }
        self.opaque_param(value, ty)
            .or_else(|| (0..1 << 20).contains(&mask).then(|| self.varying(value, Form::Within(0, mask), [])))
    }
}

/// The same value modulo two to the power `bits`, with the smallest coefficients.
pub fn wrapped(poly: &Poly, bits: u32) -> Poly {
    poly.terms().fold(Poly::default(), |sum, (monomial, factor)| {
        sum + Poly::term(monomial.clone(), factor << (64 - bits) >> (64 - bits))
    })
}
