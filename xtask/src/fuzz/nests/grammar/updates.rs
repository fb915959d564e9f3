//! Assignments whose form matters, and not only their accesses.

use super::dialect::Feature;
use super::{Axis, Generator};
use crate::fuzz::nests::program::Operator::*;
use crate::fuzz::nests::program::*;

impl Generator {
    pub(super) fn special_update(&mut self) -> Option<Block> {
        let rank = self.scope.axes.len();
        if rank == 0 || self.pending_target.is_some() {
            None
        } else if self.uses(Feature::Alternatives) {
            Some(self.alternatives())
        } else if rank >= 2 && self.uses(Feature::Mirrors) {
            Some(self.mirrored_twice())
        } else if rank >= 2 && self.uses(Feature::Residuals) {
            Some(self.residual())
        } else if self.uses(Feature::Peaks) {
            Some(self.peak())
        } else if rank >= 2 && self.uses(Feature::Scatters) {
            Some(self.scatter())
        } else if rank >= 2 && self.uses(Feature::Exchanges) {
            Some(self.exchange())
        } else {
            None
        }
    }

    /// Both branches of a test assign one cell.
    fn alternatives(&mut self) -> Block {
        let mut axes = self.scope.axes.clone();
        if self.chance(30) {
            return self.guarded_alternatives();
        }
        let (target, condition) = (self.target(&mut axes), self.data_test());
        let branch = |g: &mut Self| {
            let value = g.value(&axes, &[], Some(target.array));
            let mut block =
                vec![Statement::Assign(Place::Cell(target.clone()), g.pick(&[None, Some(Add)]), value)];
            if g.chance(20) {
                let other = g.assignment();
                block.insert(g.rng.usize(..2), other);
            }
            block
        };
        let (then, mut otherwise) = (branch(self), branch(self));
        if self.chance(30) {
            let last = if self.chance(70) { branch(self) } else { Vec::new() };
            otherwise = vec![Statement::If(self.data_test(), otherwise, last)];
        }
        self.written.push(target.array);
        vec![Statement::If(condition, then, otherwise)]
    }

    /// `if (0 < x) { t = log(x); A = c ? f(t) : g(t); } else A = x;`, with arms too long for LLVM to blend.
    fn guarded_alternatives(&mut self) -> Block {
        let mut axes = self.scope.axes.clone();
        let (target, shared) = (self.target(&mut axes), self.new_scalar());
        let (tested, element) = (Value::cell(self.operand(&axes, None)), self.program.scalars[shared]);
        let assign = |value| vec![Statement::Assign(Place::Cell(target.clone()), None, value)];
        let [then, otherwise] = [(); 2].map(|()| {
            let longer = |value: Value, _| {
                value.with(Multiply, Value::scalar(shared)).with(self.pick(&[Add, Subtract]), self.constant())
            };
            assign((0..3).fold(tested.clone(), longer))
        });
        let function = self.pick(&[Function::UncheckedRoot, Function::Logarithm, Function::Remainder]);
        let call = Value::Call(function, tested.clone().into());
        let below = |left, right| Condition::Values(Relation::Less, element, left, right);
        let guarded = vec![
            Statement::Assign(Place::Scalar(shared), None, call),
            Statement::If(below(Value::scalar(shared), Value::Constant(3)), then, otherwise),
        ];
        self.written.push(target.array);
        vec![Statement::If(below(Value::Constant(0), tested.clone()), guarded, assign(tested))]
    }

    /// Two statements share a subscript that turns back at the border. The second runs under a test of counters.
    fn mirrored_twice(&mut self) -> Block {
        let axes = self.scope.axes.clone();
        let Axis { index, size, .. } = axes[axes.len() - 1].clone();
        let is_inside = Condition::Indices(Relation::Less, index.clone().offset(1), Index::Parameter(size));
        let mirrored =
            Index::Select(is_inside.into(), index.clone().offset(1).into(), index.clone().offset(-1).into());
        let [first, second] = [(); 2].map(|()| {
            let array = self.new_array(vec![size], Contents::Any);
            self.pending_operand = Some(Value::cell(Access { array, subscripts: vec![mirrored.clone()] }));
            self.assignment()
        });
        let diagonal = Condition::Indices(Relation::Equal, axes[0].index.clone(), index);
        let test = if self.chance(60) { diagonal } else { self.index_test() };
        vec![first, Statement::If(test, vec![second], Vec::new())]
    }

    /// The greatest or least value so far, mostly of magnitudes, beside another statement.
    fn peak(&mut self) -> Block {
        let block = if self.chance(70) { vec![self.assignment()] } else { Vec::new() };
        let value = self.value(&self.scope.axes.clone(), &[], self.written.last().copied());
        [block, self.extreme_of(value)].concat()
    }

    /// `d = A[i][j - 1] + ...;  A[i][j] op= d;  r += d * d;`, or with the greatest `d`.
    fn residual(&mut self) -> Block {
        let axes = self.scope.axes.clone();
        let (here, change) = (self.fresh_cell(&axes, Contents::Any), self.new_scalar());
        self.written.push(here.array);
        let mut value = self.neighbourhood(&axes, Some(here.array));
        for (back, axis) in axes.iter().enumerate().rev().take(self.pick(&[1, 2, 2, 2])) {
            let mut before = here.clone();
            before.subscripts[back] = axis.index.clone().offset(-axis.least.min(1));
            value = value.with(self.pick(&[Add, Subtract]), Value::cell(before));
        }
        let mut block = vec![
            Statement::Assign(Place::Scalar(change), None, value.with(Multiply, Value::Constant(1))),
            Statement::Assign(
                Place::Cell(here.clone()),
                self.pick(&[None, Some(Add)]),
                Value::scalar(change),
            ),
        ];
        let other =
            if self.chance(70) { Value::scalar(change) } else { Value::cell(self.near(here.array, &axes)) };
        let term = Value::scalar(change).with(self.pick(&[Multiply, Multiply, Subtract]), other);
        let tally = if self.chance(40) {
            self.extreme_of(term)
        } else {
            let sum = self.result_from(Value::Constant(0));
            vec![Statement::Assign(Place::Scalar(sum), Some(Add), term)]
        };
        let at = self.rng.usize(1..=2);
        block.splice(at..at, tally);
        block
    }

    /// A scalar that starts before some open loop, mostly the outermost.
    fn result_from(&mut self, start: Value) -> usize {
        let depth = if self.chance(60) { 0 } else { self.rng.usize(..self.scope.starts.len()) };
        let scalar = self.new_scalar();
        self.hoisted.push((depth, Statement::Assign(Place::Scalar(scalar), None, start)));
        self.results.push(scalar);
        scalar
    }

    fn extreme_of(&mut self, mut value: Value) -> Block {
        if self.chance(80) {
            value = Value::Call(Function::Magnitude, value.into());
        }
        let start = if self.chance(70) {
            self.constant()
        } else {
            Value::Call(Function::Negate, Value::Constant(0).into())
        };
        let best = self.result_from(start);
        let assign = |operator, value| Statement::Assign(Place::Scalar(best), operator, value);
        let (relation, element) =
            (self.pick(&[Relation::Less, Relation::Less, Relation::AtLeast]), self.program.scalars[best]);
        let update = match self.rng.u32(..4) {
            0 => assign(Some(self.pick(&[Maximum, Maximum, Minimum])), value),
            1 => assign(None, value.with(self.pick(&[Maximum, Minimum]), Value::scalar(best))),
            _ => Statement::If(
                Condition::Values(relation, element, Value::scalar(best), value.clone()),
                vec![assign(None, value)],
                Vec::new(),
            ),
        };
        self.maybe_under_test(vec![update])
    }

    /// The target follows the sum of two axes.
    fn scatter(&mut self) -> Block {
        let mut kept = self.scope.axes.clone();
        let moved = kept.remove(self.rng.usize(..kept.len()));
        let value = self.product(&kept, std::slice::from_ref(&moved), None, Multiply);
        let along = self.rng.usize(..kept.len());
        let scale = Index::Constant(self.pick(&[1, 1, 1, 2]));
        kept[along].index = kept[along]
            .index
            .clone()
            .with(IndexOperator::Multiply, scale)
            .with(IndexOperator::Add, moved.index);
        let target = self.target(&mut kept);
        self.written.push(target.array);
        vec![Statement::Assign(
            Place::Cell(target),
            self.pick(&[Some(Add), Some(Add), Some(Maximum), None]),
            value,
        )]
    }

    /// Swaps a cell with its mirror image, or copies it there.
    fn exchange(&mut self) -> Block {
        let here = self.target(&mut self.scope.axes.clone());
        let mut there = here.clone();
        there.subscripts.reverse();
        self.written.push(here.array);
        let kept = self.new_scalar();
        let mut block = vec![Statement::Assign(Place::Scalar(kept), None, Value::cell(here.clone()))];
        if self.chance(75) {
            block.push(Statement::Assign(
                Place::Cell(here),
                self.pick(&[None, None, Some(Add)]),
                Value::cell(there.clone()),
            ));
        }
        block.push(Statement::Assign(Place::Cell(there), None, Value::scalar(kept)));
        block
    }

    /// A call whose argument lacks some of the axes.
    pub(super) fn partial_call(&mut self) -> Value {
        use Function::*;
        let axes = self.some_axes();
        let mut argument = match axes.first().filter(|_| self.chance(40)) {
            Some(axis) => Value::Index(axis.index.clone()).with(Multiply, Value::Constant(1)),
            None => Value::cell(self.operand(&axes, self.written.last().copied())),
        };
        if self.chance(30) {
            argument = argument.with(self.pick(&[Subtract, Multiply]), self.any_operand());
        }
        Value::Call(self.pick(&[UncheckedRoot, Logarithm, Exponential, Sine, Power, Helper]), argument.into())
    }
}
