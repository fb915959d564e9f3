//! What each operation computes.
//!
//! An operation that the interpreter does not know is a random function of its operands, which serves
//! to compare two runs. Arithmetic that may be reassociated is done on integers, where every order
//! gives the same bits.

use std::cmp::Ordering;

use super::{Scenario, Trap};
use crate::model::{Op, REASSOCIATE, Ty};

/// Zero above the width of its type.
pub type Bits = u128;

#[derive(Clone, Copy, Hash)]
pub struct Operand {
    pub bits: Bits,
    pub ty: Ty,
}

pub fn truncate(bits: Bits, ty: Ty) -> Bits {
    bits & (Bits::MAX >> (Bits::BITS - ty.bits()))
}

impl Operand {
    pub fn signed(self) -> i128 {
        let spare = Bits::BITS - self.ty.bits();
        (self.bits << spare) as i128 >> spare
    }

    pub fn float(self) -> f64 {
        if self.ty == Ty::Float {
            f32::from_bits(self.bits as u32).into()
        } else {
            f64::from_bits(self.bits as u64)
        }
    }
}

/// All NaNs become one, since LLVM leaves their bits open.
pub fn float_bits(number: f64, ty: Ty) -> Bits {
    let number = if number.is_nan() { f64::NAN } else { number };
    if ty == Ty::Float { (number as f32).to_bits().into() } else { number.to_bits().into() }
}

/// A random value of the type; near 1 if it is a float.
pub fn random_bits(draw: u64, ty: Ty) -> Bits {
    if ty.is_float() {
        float_bits(f64::from(draw as i32) / f64::from(1 << 30), ty)
    } else {
        truncate(draw.into(), ty)
    }
}

pub fn apply(op: Op, ty: Ty, flags: u32, args: &[Operand], scenario: Scenario) -> Result<Bits, Trap> {
    if matches!(op, Op::SDiv | Op::UDiv | Op::SRem | Op::URem) && args[1].bits == 0 {
        return Err(Trap::Division);
    }
    let known = (flags & REASSOCIATE != 0).then(|| in_any_order(op, ty, args, scenario)).flatten();
    let known =
        known.or_else(|| on_integers(op, args)).or_else(|| Some(float_bits(on_floats(op, args)?, ty)));
    // What a call does to `errno` has no bearing on its result.
    let op = if let Op::Call(callee, _) = op { Op::Call(callee, None) } else { op };
    Ok(truncate(known.unwrap_or_else(|| random_bits(scenario.draw((op, args)), ty)), ty))
}

/// The bits are reversed, since those of round numbers end in zeros that would swallow a product.
fn in_any_order(op: Op, ty: Ty, args: &[Operand], scenario: Scenario) -> Option<Bits> {
    let reversed = |bits: Bits| bits.reverse_bits() >> (Bits::BITS - ty.bits());
    let arg = |index: usize| reversed(args[index].bits);
    let result = match op {
        Op::FAdd => arg(0).wrapping_add(arg(1)),
        Op::FSub => arg(0).wrapping_sub(arg(1)),
        Op::FNeg => arg(0).wrapping_neg(),
        Op::FMul => arg(0).wrapping_mul(arg(1)),
        Op::FDiv => arg(0).wrapping_mul(Bits::from(scenario.draw(args[1]) | 1)),
        Op::Intrinsic("fmuladd") => arg(0).wrapping_mul(arg(1)).wrapping_add(arg(2)),
        _ => return None,
    };
    Some(reversed(truncate(result, ty)))
}

fn on_integers(op: Op, args: &[Operand]) -> Option<Bits> {
    let (&a, &b) = (args.first()?, args.last()?);
    let shift = (b.bits % Bits::from(a.ty.bits())) as u32;
    Some(match op {
        Op::Add | Op::Offset => a.bits.wrapping_add(b.bits),
        Op::Sub => a.bits.wrapping_sub(b.bits),
        Op::Mul => a.bits.wrapping_mul(b.bits),
        Op::SDiv => a.signed().wrapping_div(b.signed()) as Bits,
        Op::SRem => a.signed().wrapping_rem(b.signed()) as Bits,
        Op::UDiv => a.bits / b.bits,
        Op::URem => a.bits % b.bits,
        Op::Shl => a.bits << shift,
        Op::LShr => a.bits >> shift,
        Op::AShr => (a.signed() >> shift) as Bits,
        Op::And => a.bits & b.bits,
        Op::Or => a.bits | b.bits,
        Op::Xor => a.bits ^ b.bits,
        Op::Intrinsic("smin") => a.signed().min(b.signed()) as Bits,
        Op::Intrinsic("smax") => a.signed().max(b.signed()) as Bits,
        Op::Intrinsic("umin") => a.bits.min(b.bits),
        Op::Intrinsic("umax") => a.bits.max(b.bits),
        Op::Intrinsic("abs") => a.signed().unsigned_abs(),
        Op::Freeze | Op::Trunc | Op::ZExt | Op::Bitcast | Op::PtrToInt => a.bits,
        Op::SExt => a.signed() as Bits,
        Op::FpToSi => a.float() as i128 as Bits,
        Op::FpToUi => a.float() as Bits,
        Op::ICmp(predicate) if predicate.starts_with('s') => {
            holds(predicate, a.signed().cmp(&b.signed())).into()
        }
        Op::ICmp(predicate) => holds(predicate, a.bits.cmp(&b.bits)).into(),
        Op::FCmp(predicate) => match a.float().partial_cmp(&b.float()) {
            Some(order) => holds(predicate, order).into(),
            None => (predicate.starts_with('u') || predicate == "true").into(),
        },
        _ => return None,
    })
}

/// The last two letters of a predicate say what it asks of ordered operands.
fn holds(predicate: &str, order: Ordering) -> bool {
    match &predicate[predicate.len() - 2..] {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        "ge" => order.is_ge(),
        _ => matches!(predicate, "ord" | "true"),
    }
}

fn on_floats(op: Op, args: &[Operand]) -> Option<f64> {
    let arg = |index: usize| args[index].float();
    Some(match op {
        Op::FAdd => arg(0) + arg(1),
        Op::FSub => arg(0) - arg(1),
        Op::FMul => arg(0) * arg(1),
        Op::FDiv => arg(0) / arg(1),
        Op::FNeg => -arg(0),
        Op::FpTrunc | Op::FpExt => arg(0),
        Op::SiToFp => args[0].signed() as f64,
        Op::UiToFp => args[0].bits as f64,
        Op::Intrinsic("fmuladd" | "fma") => arg(0).mul_add(arg(1), arg(2)),
        Op::Intrinsic("sqrt") | Op::CheckedSqrt(_) => arg(0).sqrt(),
        Op::Intrinsic("fabs") => arg(0).abs(),
        Op::Intrinsic("minnum") => arg(0).min(arg(1)),
        Op::Intrinsic("maxnum") => arg(0).max(arg(1)),
        _ => return None,
    })
}
