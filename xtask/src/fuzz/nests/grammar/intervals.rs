//! Tables with a cell for each interval, which is made from the cells of its two parts.

use super::{Axis, Generator};
use crate::fuzz::nests::program::*;

impl Generator {
    /// By length, or row by row from the bottom.
    pub(super) fn over_intervals(&mut self, size: usize) -> Block {
        let (end, least) = (Index::Parameter(size), self.pick(&[1, 1, 2]));
        if self.chance(35) {
            self.inside(Self::upward(Index::Constant(least), end.clone()), |g, length| {
                let starts =
                    Self::upward(Index::Constant(0), end.with(IndexOperator::Subtract, length.clone()));
                g.inside(starts, |g, first| {
                    g.interval(size, first.clone(), first.with(IndexOperator::Add, length))
                })
            })
        } else {
            let rows = Loop { downward: self.chance(90), ..Self::upward(Index::Constant(0), end.clone()) };
            self.inside(rows, |g, first| {
                g.inside(Self::upward(first.clone().offset(least), end), |g, last| {
                    g.interval(size, first, last)
                })
            })
        }
    }

    /// Some of its operands are not parts of the interval, so that only the source's order is right.
    fn interval(&mut self, size: usize, first: Index, last: Index) -> Block {
        use Operator::*;
        let axis = |index: &Index| Axis { index: index.clone(), size, least: 0, is_above: false };
        self.scope.axes.extend([axis(&first), axis(&last)]);
        let table = self.new_array(vec![size, size], Contents::Any);
        self.written.push(table);
        let cell = |row: &Index, column: &Index| Access {
            array: table,
            subscripts: vec![row.clone(), column.clone()],
        };
        let whole = Place::Cell(cell(&first, &last));
        let best = if self.chance(30) { Place::Scalar(self.new_scalar()) } else { whole.clone() };
        let mut block = Vec::new();
        if best != whole || self.chance(75) {
            let inner =
                Value::cell(cell(&first.clone().offset(self.pick(&[0, 1])), &last.clone().offset(-1)));
            let start = if self.chance(25) { self.constant() } else { inner };
            block.push(Statement::Assign(best.clone(), None, start));
        }
        let gap = self.pick(&[1, 1, 0]);
        block.extend(self.inside(Self::upward(first.clone().offset(1 - gap), last.clone()), |g, split| {
            g.scope.axes.push(axis(&split));
            let mut parts = [cell(&first, &split), cell(&split.clone().offset(gap), &last)];
            if g.chance(20) {
                let (part, at) = (g.rng.usize(..2), g.rng.usize(..2));
                let wrong = g.pick(&[
                    first.clone(),
                    last.clone(),
                    split.clone(),
                    split.offset(1),
                    Index::Constant(0),
                ]);
                parts[part].subscripts[at] = wrong;
            }
            let (choice, join) = g.pick(&[(Minimum, Add), (Minimum, Add), (Maximum, Add), (Add, Multiply)]);
            let [left, right] = parts.map(Value::cell);
            let value = left.with(join, right);
            let value = if g.chance(40) { value.with(Add, g.any_operand()) } else { value };
            g.maybe_under_test(vec![Statement::Assign(best.clone(), Some(choice), value)])
        }));
        if self.chance(70) {
            let finished = Value::Read(best).with(self.pick(&[Add, Multiply]), self.any_operand());
            block.push(Statement::Assign(whole, None, finished));
        } else if best != whole {
            block.push(Statement::Assign(whole, None, Value::Read(best)));
        }
        block
    }
}
