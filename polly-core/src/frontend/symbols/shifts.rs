//! The amount of a circular shift: a constant modulo a size, as flang computes it for `CSHIFT`.
//!
//! For all but tiny sizes it is that constant, or the size less its magnitude. The guard tests this, so the
//! guess need not be right.

use llvm_bridge::{Function, IntPredicate, Opcode, Value};
use polly_plan::math::Poly;
use polly_plan::model::Ty;

use super::{Needs, Symbol, Symbolizer};
use crate::frontend::descriptors;

const LONGEST_SHIFT: i64 = 16;
/// In a shorter one the two ends may meet, which would take cases of its own.
const SHORTEST_ARRAY: i64 = 5;
/// Of the operations between the remainder and the amount.
const DEPTH: u32 = 4;
/// The sizes at which the amount is tried.
const SAMPLE: i64 = 1000;

impl Symbolizer<'_> {
    pub(super) fn shift_amount(&mut self, value: Value, ty: Ty) -> Option<Symbol> {
        let size = size_under(self.scope.source.function, value, DEPTH)?;
        let [first, second] = [SAMPLE, SAMPLE + 1].map(|sample| evaluate(value, (size, sample), DEPTH));
        let (slope, first) = (second?.checked_sub(first?).filter(|slope| (0..=1).contains(slope))?, first?);
        let size = self.signed(size).filter(|size| size.poly.is_invariant())?;
        let (actual, guess) =
            (self.opaque_param(value, ty)?, size.poly.clone() * slope + Poly::from(first - slope * SAMPLE));
        let needs = Needs::guess_zero(actual.poly - &guess);
        Some(
            Symbol::exactly(guess)
                .needing(needs)
                .needing(actual.needs)
                .needing(size.needs)
                .if_at_least_zero([size.poly - SHORTEST_ARRAY]),
        )
    }
}

/// The divisor, or what is left of it once LLVM has turned the remainder into tests of an extent.
fn size_under(function: Function, value: Value, depth: u32) -> Option<Value> {
    let is_short =
        |own: Value| own.as_int().is_some_and(|shift| shift.unsigned_abs() <= LONGEST_SHIFT as u64);
    match value.opcode()? {
        Opcode::LLVMSRem => is_short(value.operand(0)).then(|| value.operand(1)),
        Opcode::LLVMICmp
            if is_short(value.operand(1)) && descriptors::is_extent(function, value.operand(0)) =>
        {
            Some(value.operand(0))
        }
        Opcode::LLVMSelect | Opcode::LLVMICmp | Opcode::LLVMAnd | Opcode::LLVMSExt | Opcode::LLVMZExt
            if depth > 0 =>
        {
            value.operands().find_map(|operand| size_under(function, operand, depth - 1))
        }
        _ => None,
    }
}

/// For a value of the size. Truth is minus one.
fn evaluate(value: Value, size: (Value, i64), depth: u32) -> Option<i64> {
    if let Some(known) = value.as_int().or((value == size.0).then_some(size.1)) {
        return Some(known);
    }
    let operand = |index| evaluate(value.operand(index), size, depth.checked_sub(1)?);
    match value.opcode()? {
        Opcode::LLVMSRem => operand(0)?.checked_rem(operand(1)?),
        Opcode::LLVMAdd => operand(0)?.checked_add(operand(1)?),
        Opcode::LLVMSExt => operand(0),
        Opcode::LLVMZExt => operand(0)?.checked_abs(),
        Opcode::LLVMAnd => Some(operand(0)? & operand(1)?),
        Opcode::LLVMSelect => operand(if operand(0)? != 0 { 1 } else { 2 }),
        Opcode::LLVMICmp => {
            let order = operand(0)?.cmp(&operand(1)?);
            Some(-i64::from(match value.int_predicate() {
                IntPredicate::LLVMIntEQ => order.is_eq(),
                IntPredicate::LLVMIntNE => order.is_ne(),
                IntPredicate::LLVMIntSLT | IntPredicate::LLVMIntULT => order.is_lt(),
                IntPredicate::LLVMIntSGT | IntPredicate::LLVMIntUGT => order.is_gt(),
                _ => return None,
            }))
        }
        _ => match value.intrinsic()?.as_str() {
            "smin" => Some(operand(0)?.min(operand(1)?)),
            "smax" => Some(operand(0)?.max(operand(1)?)),
            _ => None,
        },
    }
}
