//! The price of one operation.

use crate::machine::Machine;
use crate::model::{Expr, Op, Ty};

pub struct Timing {
    /// Cycles from one such operation to the next.
    pub interval: f64,
    pub latency: f64,
}

pub fn timing(machine: &Machine, op: Op, ty: Ty, last_operand: Option<&Expr>, lanes: i64) -> Timing {
    let (family, each, parts) = (machine.family, lanes as f64, machine.parts(ty, lanes));
    let unit = parts / family.vector_units;
    // A divider takes a narrow vector sooner than a full one, and single precision sooner than double.
    let filled = (ty.bits() as f64 * each / f64::from(family.unit_bits)).max(0.5);
    let division = family.division * filled * if ty.bits() > 32 { 1.0 } else { 0.7 };
    let (interval, latency) = match op {
        // These run only when a product comes out as NaN.
        Op::ComplexPart(..) => (0.0, 0.0),
        Op::Call(..) | Op::FRem => (20.0 * each + 2.0 * (each - 1.0), 40.0),
        // It becomes a wide product and shifts, which vectors have for narrow lanes only.
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem
            if ty.bits() <= 32 && matches!(last_operand, Some(Expr::Const(..))) =>
        {
            if lanes == 1 {
                (1.5, 6.0)
            } else {
                (6.0 * unit, 12.0)
            }
        }
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem => (4.0 * each + (each - 1.0), 12.0),
        // A scalar takes as long as the narrowest vector.
        Op::FDiv if lanes == 1 => {
            ((family.division * 128.0 / f64::from(family.unit_bits.max(128))).max(4.5), 13.0)
        }
        Op::FDiv => (division.max(3.0), 13.0),
        Op::CheckedSqrt(_) | Op::Intrinsic("sqrt") if lanes == 1 => (8.0, 20.0),
        Op::CheckedSqrt(_) | Op::Intrinsic("sqrt") => (1.7 * division.max(3.0), 20.0),
        Op::Intrinsic("minnum" | "maxnum" | "minimum" | "maximum") => (3.0 * unit, 4.0),
        Op::Intrinsic("fmuladd") if !machine.has_fma => (2.0 * unit, family.add_latency),
        Op::Intrinsic("fmuladd" | "fma") => (unit, family.multiply_add_latency),
        Op::FAdd | Op::FSub => (unit, family.add_latency.max(3.0)),
        Op::FNeg | Op::Freeze | Op::Bitcast => (0.0, 0.0),
        Op::Trunc | Op::ZExt | Op::SExt if lanes == 1 => (0.0, 0.0),
        Op::Mul if ty.bits() > 32 && lanes > 1 => (3.0 * parts, 8.0),
        Op::Mul if lanes == 1 => (1.0, 3.0),
        Op::Mul => (unit, 3.0),
        // A compare and a conditional move, and LLVM does not keep the carried operand last in a chain.
        Op::Intrinsic("smin" | "smax" | "umin" | "umax") if lanes == 1 => (0.5, 5.0),
        Op::Select | Op::FCmp(_) => (unit, 2.0),
        _ if ty.is_float() => (unit, 4.0),
        _ => (0.3 * parts, 1.0),
    };
    Timing { interval, latency }
}
