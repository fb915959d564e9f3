//! Appends instructions to a kernel, and reuses the values that it has already.

use polly_plan::model::{Op, Ty};
use rustc_hash::FxHashMap;

use super::{Instruction, Kernel, Operation, Scalar, Space, Value};

#[derive(Default)]
pub struct Builder {
    /// Its body is the list that is being written.
    pub kernel: Kernel,
    known: FxHashMap<(Operation, Ty), Value>,
    /// The keys of `known`, oldest first.
    log: Vec<(Operation, Ty)>,
    values: usize,
}

/// What is set aside while an inner list is written.
pub struct Outer(Vec<Instruction>, usize);

impl Builder {
    pub(super) fn push(&mut self, instruction: Instruction) {
        self.kernel.size += 1;
        self.kernel.body.push(instruction);
    }

    pub fn begin_list(&mut self) -> Outer {
        Outer(std::mem::take(&mut self.kernel.body), self.log.len())
    }

    pub(super) fn end_list(&mut self, Outer(list, mark): Outer) -> Vec<Instruction> {
        self.log.split_off(mark).iter().for_each(|key| _ = self.known.remove(key));
        std::mem::replace(&mut self.kernel.body, list)
    }

    pub(super) fn fresh(&mut self, ty: Ty) -> Value {
        self.values += 1;
        Value { number: self.values, ty }
    }

    pub(super) fn define(&mut self, operation: Operation, ty: Ty) -> Value {
        let key = (operation, ty);
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let value = self.fresh(ty);
        self.push(Instruction::Define(value, key.0.clone()));
        if !matches!(key.0, Operation::Get(_) | Operation::Load(_)) {
            self.log.push(key.clone());
            self.known.insert(key, value);
        }
        value
    }

    pub fn variable(&mut self, ty: Ty) -> usize {
        self.kernel.variables.push(ty);
        let (variable, zero) = (self.kernel.variables.len() - 1, self.constant(ty, 0));
        self.push(Instruction::Set(variable, zero));
        variable
    }

    pub(super) fn scalar(&mut self, scalar: Scalar) -> Value {
        let position = position_in(&mut self.kernel.scalars, scalar);
        self.define(Operation::Scalar(position), Ty::INDEX)
    }

    pub(super) fn buffer(&mut self, number: usize) -> Space {
        Space::Global(position_in(&mut self.kernel.buffers, number))
    }

    pub(super) fn constant(&mut self, ty: Ty, bits: i64) -> Value {
        self.define(Operation::Const(bits), ty)
    }

    pub(super) fn int(&mut self, value: i64) -> Value {
        self.constant(Ty::INDEX, value)
    }

    pub(super) fn float(&mut self, ty: Ty, number: f64) -> Value {
        self.constant(
            ty,
            if ty == Ty::Float { (number as f32).to_bits().into() } else { number.to_bits().cast_signed() },
        )
    }

    pub(super) fn apply(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        self.define(Operation::Apply(op, args.to_vec()), ty)
    }

    /// For an operation whose result has the type of its operands, or is a condition.
    pub(super) fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.apply(
            op,
            if matches!(op, Op::ICmp(_) | Op::FCmp(_)) { Ty::BOOL } else { left.ty },
            &[left, right],
        )
    }

    /// The same, with constant bits on the right.
    pub(super) fn with(&mut self, op: Op, left: Value, right: i64) -> Value {
        let right = self.constant(left.ty, right);
        self.binary(op, left, right)
    }

    pub(super) fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.apply(Op::Select, then.ty, &[condition, then, otherwise])
    }

    /// The first if the comparison holds, else the second.
    pub(super) fn pick(&mut self, comparison: Op, first: Value, second: Value) -> Value {
        let holds = self.binary(comparison, first, second);
        self.select(holds, first, second)
    }

    /// The same low bits as another type. An integer grows by `extension`.
    pub(super) fn convert(&mut self, value: Value, ty: Ty, extension: Op) -> Value {
        let (from, to) = (Ty::Int(value.ty.bits()), Ty::Int(ty.bits()));
        let resize = if from < to { extension } else { Op::Trunc };
        let steps =
            [(Op::Bitcast, from), (resize, to), (Op::Bitcast, ty)].into_iter().filter(|_| value.ty != ty);
        steps.fold(value, |value, (op, ty)| if value.ty == ty { value } else { self.apply(op, ty, &[value]) })
    }

    /// Rounds down. The divisor is positive.
    pub(super) fn floor_divide(&mut self, dividend: Value, divisor: i64) -> Value {
        if divisor == 1 {
            return dividend;
        }
        let sign = self.with(Op::AShr, dividend, 63);
        let flipped = self.binary(Op::Xor, dividend, sign);
        let quotient = self.with(Op::UDiv, flipped, divisor);
        self.binary(Op::Xor, quotient, sign)
    }
}

pub fn position_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}
