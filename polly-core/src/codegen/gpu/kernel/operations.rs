//! Spells the model's operations with the few on which the host and all devices agree, bit for bit.

use polly_plan::model::{Op, Ty};

use super::Value;
use super::builder::Builder;

/// IEEE 754 or plain arithmetic settles these. PTX and OpenCL C have each of them.
pub const NATIVE: [&str; 13] = [
    "fma", "sqrt", "fabs", "copysign", "floor", "ceil", "trunc", "rint", "ctpop", "smin", "smax", "umin",
    "umax",
];

/// What the host does where LLVM leaves it the choice.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    /// Whether `fmuladd` rounds once.
    pub fuses: bool,
    /// Whether `fmin` takes -0 for less than +0, as AArch64 does. On x86 the order of the operands decides.
    pub orders_zeros: bool,
}

impl Builder {
    /// `ends_in_number` says that the last operand is known not to be a NaN.
    pub(super) fn operation(
        &mut self,
        host: Arithmetic,
        op: Op,
        ty: Ty,
        args: &[Value],
        ends_in_number: bool,
    ) -> Value {
        let (a, b) = (args[0], args[args.len().min(2) - 1]);
        let name = match op {
            Op::Intrinsic(name) => name,
            Op::Offset => return self.binary(Op::Add, a, b),
            Op::PtrToInt | Op::Bitcast => return self.convert(a, ty, Op::ZExt),
            _ => return self.apply(op, ty, args),
        };
        let is_least = name.contains("min");
        let beats = Op::FCmp(if is_least { "olt" } else { "ogt" });
        match name {
            _ if NATIVE.contains(&name) => self.apply(op, ty, args),
            "fmuladd" if host.fuses => self.apply(Op::Intrinsic("fma"), ty, args),
            "fmuladd" => {
                let product = self.binary(Op::FMul, a, b);
                self.binary(Op::FAdd, product, args[2])
            }
            "nearbyint" | "roundeven" => self.apply(Op::Intrinsic("rint"), ty, args),
            "round" => self.round(a),
            "minnum" | "maxnum" if host.orders_zeros => {
                let (best, is_nan) =
                    (self.with_ordered_zeros(beats, a, b), self.binary(Op::FCmp("uno"), b, b));
                self.select(is_nan, a, best)
            }
            "minnum" | "maxnum" if ends_in_number => self.pick(beats, a, b),
            "minnum" | "maxnum" => {
                let (best, is_nan) = (self.pick(beats, b, a), self.binary(Op::FCmp("uno"), a, a));
                self.select(is_nan, b, best)
            }
            "minimum" | "maximum" => {
                let (best, is_nan) =
                    (self.with_ordered_zeros(beats, a, b), self.binary(Op::FCmp("uno"), a, a));
                self.select(is_nan, a, best)
            }
            "fptosi.sat" | "fptoui.sat" => self.saturate(a, ty, name == "fptosi.sat"),
            _ => self.on_integers(name, args),
        }
    }

    /// With a NaN, the second.
    fn with_ordered_zeros(&mut self, beats: Op, a: Value, b: Value) -> Value {
        let [first, second] = [a, b].map(|value| self.convert(value, Ty::Int(a.ty.bits()), Op::ZExt));
        let merged = self.binary(if beats == Op::FCmp("olt") { Op::Or } else { Op::And }, first, second);
        let (tie, best) = (self.convert(merged, a.ty, Op::ZExt), self.pick(beats, a, b));
        let are_equal = self.binary(Op::FCmp("oeq"), a, b);
        self.select(are_equal, tie, best)
    }

    /// Halves go away from zero. Adding a whole half would round up the number just below it.
    fn round(&mut self, value: Value) -> Value {
        let nearly_half = if value.ty == Ty::Float { 0.5f32.next_down().into() } else { 0.5f64.next_down() };
        let step = self.float(value.ty, nearly_half);
        let step = self.binary(Op::Intrinsic("copysign"), step, value);
        let sum = self.binary(Op::FAdd, value, step);
        self.apply(Op::Intrinsic("trunc"), value.ty, &[sum])
    }

    fn saturate(&mut self, value: Value, ty: Ty, is_signed: bool) -> Value {
        let beyond = 1i128 << (ty.bits() - u32::from(is_signed));
        let least = if is_signed { -beyond } else { 0 };
        let mut result = self.apply(if is_signed { Op::FpToSi } else { Op::FpToUi }, ty, &[value]);
        for (test, limit, clamped) in [("ole", least, least), ("oge", beyond, beyond - 1), ("uno", 0, 0)] {
            let (limit, clamped) = (self.float(value.ty, limit as f64), self.constant(ty, clamped as i64));
            let applies = self.binary(Op::FCmp(test), value, limit);
            result = self.select(applies, clamped, result);
        }
        result
    }

    fn on_integers(&mut self, name: &str, args: &[Value]) -> Value {
        let (a, b) = (args[0], args[args.len().min(2) - 1]);
        let (ty, bits) = (a.ty, i64::from(a.ty.bits()));
        match name {
            "abs" => {
                let zero = self.constant(ty, 0);
                let negative = self.binary(Op::Sub, zero, a);
                self.binary(Op::Intrinsic("smax"), a, negative)
            }
            "uadd.sat" => {
                let room = self.with(Op::Xor, a, -1);
                let step = self.binary(Op::Intrinsic("umin"), b, room);
                self.binary(Op::Add, a, step)
            }
            "usub.sat" => {
                let step = self.binary(Op::Intrinsic("umin"), a, b);
                self.binary(Op::Sub, a, step)
            }
            "sadd.sat" | "ssub.sat" => {
                let adds = name == "sadd.sat";
                let result = self.binary(if adds { Op::Add } else { Op::Sub }, a, b);
                let should_fall = self.with(Op::ICmp(if adds { "slt" } else { "sgt" }), b, 0);
                let falls = self.binary(Op::ICmp("slt"), result, a);
                let (has_wrapped, sign) =
                    (self.binary(Op::Xor, should_fall, falls), self.with(Op::AShr, result, bits - 1));
                let limit = self.with(Op::Xor, sign, -1 << (bits - 1));
                self.select(has_wrapped, limit, result)
            }
            "fshl" | "fshr" => {
                let [(shift, main), (other_shift, other)] = if name == "fshl" {
                    [(Op::Shl, a), (Op::LShr, b)]
                } else {
                    [(Op::LShr, b), (Op::Shl, a)]
                };
                let (count, most) = (self.with(Op::URem, args[2], bits), self.constant(ty, bits - 1));
                // In two steps, since no shift may be by the whole width.
                let (rest, stepped) = (self.binary(Op::Sub, most, count), self.with(other_shift, other, 1));
                let (kept, entering) =
                    (self.binary(shift, main, count), self.binary(other_shift, stepped, rest));
                self.binary(Op::Or, kept, entering)
            }
            "bswap" => self.reverse(a, 8),
            "bitreverse" => self.reverse(a, 1),
            "ctlz" | "cttz" => {
                let shift = if name == "ctlz" { Op::LShr } else { Op::Shl };
                let smeared =
                    (0..6).map(|power| 1 << power).filter(|&step| step < bits).fold(a, |value, step| {
                        let shifted = self.with(shift, value, step);
                        self.binary(Op::Or, value, shifted)
                    });
                let zeros = self.with(Op::Xor, smeared, -1);
                self.apply(Op::Intrinsic("ctpop"), ty, &[zeros])
            }
            _ => unreachable!("{name} has no spelling for a GPU"),
        }
    }

    /// Reverses the order of the fields of `width` bits.
    fn reverse(&mut self, value: Value, width: i64) -> Value {
        let (bits, zero) = (i64::from(value.ty.bits()), self.constant(value.ty, 0));
        (0..bits / width).fold(zero, |result, field| {
            let low = self.with(Op::LShr, value, field * width);
            let low = self.with(Op::And, low, (1 << width) - 1);
            let placed = self.with(Op::Shl, low, bits - (field + 1) * width);
            self.binary(Op::Or, result, placed)
        })
    }
}
