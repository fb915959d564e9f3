//! The right-hand sides of assignments.

use super::dialect::Feature;
use super::{Axis, Generator};
use crate::fuzz::nests::program::Operator::*;
use crate::fuzz::nests::program::*;

impl Generator {
    /// A value for a target with the axes `kept`, in a reduction over the `missing` ones.
    pub(super) fn value(&mut self, kept: &[Axis], missing: &[Axis], target: Option<usize>) -> Value {
        let pending = self.pending_operand.take();
        if let Some(operand) = pending.clone().filter(|_| self.chance(40)) {
            return operand;
        }
        let mut value = if !missing.is_empty() && self.chance(85) {
            let operator = self.pick(&[Multiply, Multiply, Multiply, Multiply, Multiply, Add]);
            self.product(kept, missing, target, operator)
        } else if self.uses(Feature::Neighbours) {
            self.neighbourhood(&[kept, missing].concat(), target)
        } else {
            let height = self.pick(&[0, 1, 1, 2]);
            self.tree(&[kept, missing].concat(), target, height)
        };
        if self.uses(Feature::Library) {
            use Function::*;
            let function =
                self.pick(&[Root, UncheckedRoot, Logarithm, Exponential, Exponential, Sine, Power, Helper]);
            value = Value::Call(function, value.into());
        }
        if self.uses(Feature::PartialCalls) {
            value = self.partial_call().with(self.pick(&[Add, Multiply]), value);
        }
        match pending {
            Some(operand) => operand.with(self.pick(&[Add, Subtract, Multiply]), value),
            None => value,
        }
    }

    /// Two operands that both follow the missing axes, and divide the others between them.
    pub(super) fn product(
        &mut self,
        kept: &[Axis],
        missing: &[Axis],
        target: Option<usize>,
        operator: Operator,
    ) -> Value {
        let (left_end, right_start) = match (kept.len(), self.rng.u32(..10)) {
            (count, 0) => (count, 0),
            (count @ (0 | 1), _) => (count, count),
            (count, _) => (count - 1, count - 1),
        };
        let shared = if kept.len() == 3 && right_start > 0 && self.rng.bool() { &kept[..1] } else { &[] };
        let left = self.operand(&[&kept[..left_end], missing].concat(), target);
        let mut missing = missing.to_vec();
        if self.chance(25) && self.uses(Feature::Triangles) {
            missing[0].index = missing[0].index.clone().offset(1);
        }
        let right = self.operand(&[shared, &missing, &kept[right_start..]].concat(), target);
        let mut left = Value::cell(left);
        if let Some(&scalar) = self.scope.scalars.last().filter(|_| self.rng.u32(..4) > 0) {
            left = if self.chance(70) {
                Value::scalar(scalar)
            } else {
                Value::scalar(scalar).with(Multiply, left)
            };
        } else if self.chance(15) {
            left = self.constant().with(Multiply, left);
        }
        let mut right = Value::cell(right);
        if let Some(array) = target.filter(|_| kept.len() >= 2 && self.uses(Feature::Headers)) {
            let mut subscripts = Vec::from_iter(kept.iter().map(|axis| axis.index.clone()));
            subscripts[0] = Index::Constant(0);
            right = right.with(self.pick(&[Subtract, Divide]), Value::cell(Access { array, subscripts }));
        }
        left.with(operator, right)
    }

    /// Several cells of one array, around one place.
    pub(super) fn neighbourhood(&mut self, axes: &[Axis], target: Option<usize>) -> Value {
        let (array, axes) = self.source(axes, target);
        let mut sum = Value::cell(self.near(array, &axes));
        for _ in 0..self.rng.u32(1..=4) {
            sum = sum.with(
                self.pick(&[Add, Add, Add, Add, Subtract, Maximum]),
                Value::cell(self.near(array, &axes)),
            );
        }
        if self.chance(30) {
            sum = sum.with(Add, self.any_operand());
        }
        sum.with(Multiply, Value::Constant(1))
    }

    fn tree(&mut self, axes: &[Axis], target: Option<usize>, height: u32) -> Value {
        if height == 0 {
            return match self.rng.u32(..12) {
                0 => self.constant(),
                1 if !axes.is_empty() => Value::Index(self.pick(axes).index),
                2..5 => self.any_operand(),
                _ => Value::cell(self.operand(axes, target)),
            };
        }
        let (left, right) = (self.tree(axes, target, height - 1), self.tree(axes, target, height - 1));
        if self.chance(30)
            && let Some(condition) = self.test()
        {
            return Value::Select(condition.into(), left.into(), right.into());
        }
        match self.rng.u32(..12) {
            0 => {
                Value::Call(self.pick(&[Function::Negate, Function::Magnitude, Function::Root]), left.into())
            }
            // The divisor stays away from zero, or infinities would soon hide every other value.
            1 => left.with(Divide, right.with(Add, Value::Constant(16))),
            _ => left.with(self.pick(&[Add, Add, Subtract, Multiply, Multiply, Minimum, Maximum]), right),
        }
    }

    /// A scalar, or a cell that follows some of the axes.
    pub(super) fn any_operand(&mut self) -> Value {
        if !self.scope.scalars.is_empty() && self.chance(40) {
            return Value::scalar(self.pick(&self.scope.scalars.clone()));
        }
        let (axes, latest) = (self.some_axes(), self.written.last().copied());
        Value::cell(self.operand(&axes, latest))
    }

    pub(super) fn constant(&mut self) -> Value {
        Value::Constant(self.pick(&[0, 1, 2, 3, 4, 6, -2]))
    }
}
