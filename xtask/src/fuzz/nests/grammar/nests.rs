//! Loops, and what stands around them.

use super::dialect::Feature;
use super::{Axis, Generator};
use crate::fuzz::nests::program::IndexOperator::*;
use crate::fuzz::nests::program::*;

impl Generator {
    /// Loops over the sizes in `shape`, outermost first.
    pub(super) fn nest(&mut self, shape: &[usize]) -> Block {
        if shape.is_empty() {
            return self.statements();
        }
        let is_inner = !self.scope.axes.is_empty();
        let is_free = self.pending_target.is_none();
        let mut block = Vec::new();
        if is_inner && self.uses(Feature::Temporaries) {
            block.push(self.temporary());
        }
        if is_inner && is_free && self.uses(Feature::Imperfect) {
            block.push(self.assignment());
        }
        if is_inner && is_free && shape.len() == 1 && self.uses(Feature::LineSolves) {
            block.extend(self.line_solve(shape[0]));
        } else if is_inner && is_free && shape.len() == 2 && self.uses(Feature::Pivots) {
            block.extend(self.around_pivot(shape[1]));
        } else if is_free && self.scope.axes.len() + shape.len() <= 3 && self.uses(Feature::Copies) {
            block.extend(self.through_copy(shape));
        } else if is_free && !is_inner && (2..=3).contains(&shape.len()) && self.uses(Feature::Stages) {
            block.extend(self.through_stage(shape));
        } else if is_free && shape.len() <= 2 && self.uses(Feature::Packings) {
            block.extend(self.through_packing(shape));
        } else if is_free && !is_inner && self.uses(Feature::Intervals) {
            block.extend(self.over_intervals(shape[0]));
        } else if is_inner && is_free && self.uses(Feature::WorkArrays) {
            block.extend(self.through_work_array(shape));
        } else if is_free
            && (is_inner && shape.len() == 1 || self.chance(10))
            && self.uses(Feature::Accumulators)
        {
            block.extend(self.accumulation(shape));
        } else if is_inner && shape.len() == 1 && self.uses(Feature::ZeroSkips) {
            block.extend(self.unless_zero(shape));
        } else {
            let sweep = self.sweep(shape);
            block.extend(if is_inner && self.chance(40) { self.maybe_under_test(sweep) } else { sweep });
        }
        if is_inner && is_free && self.uses(Feature::Siblings) {
            let depth = self.rng.usize(1..=shape.len());
            block.extend(self.sweep(&shape[shape.len() - depth..]));
        }
        if is_inner && is_free && self.uses(Feature::Imperfect) {
            block.push(self.assignment());
        }
        block
    }

    /// The first loop of `shape`, with the rest inside.
    fn sweep(&mut self, shape: &[usize]) -> Block {
        if shape.len() >= 2 && self.uses(Feature::Collapsed) {
            return self.collapsed(shape);
        }
        if self.scope.starts.len() < 4 && self.uses(Feature::Strips) {
            return self.strips(shape);
        }
        let range = self.range(shape[0]);
        let mut header = Self::upward(range.lower, range.upper);
        header.downward = self.uses(Feature::Downward);
        if self.uses(Feature::Steps) {
            header.step = self.pick(&[
                Index::Constant(2),
                Index::Constant(2),
                Index::Constant(3),
                Index::Parameter(STRIDE),
            ]);
        }
        self.inside(header, |g, counter| {
            let (size, least, is_above) = (range.size, range.least, range.is_above);
            let axis = Axis { index: counter.clone(), size, least, is_above };
            if let Some(position) = range.distance_axis {
                // The outer counter is a distance, and what it leads to takes its place as an axis.
                let distance = g.scope.axes.remove(position);
                let far = Axis { index: counter.with(Add, distance.index), is_above: true, ..axis.clone() };
                g.scope.axes.extend([axis, far]);
                return g.nest(&shape[1..]);
            }
            if !g.scope.axes.is_empty() && g.uses(Feature::Walks) {
                return g.walk(axis, &shape[1..]);
            }
            g.scope.axes.push(axis);
            g.nest(&shape[1..])
        })
    }

    /// The body follows a position of its own, not the counter.
    fn walk(&mut self, axis: Axis, inner: &[usize]) -> Block {
        let (local, from) = (self.new_local(), self.pick(&self.scope.axes.clone()));
        let (position, last) = (Index::Local(local), Index::Parameter(from.size).offset(-1));
        let (start, size, next) = match self.rng.u32(..3) {
            0 => (from.index, from.size, position.clone().offset(1).with(Minimum, last)),
            1 => (Index::Constant(0), axis.size, position.clone().with(Add, Index::Parameter(STRIDE))),
            _ => (Index::Constant(0), axis.size, position.clone().offset(1)),
        };
        self.hoisted.push((self.scope.starts.len() - 1, Statement::Define(local, start)));
        self.scope.axes.push(Axis { index: position, size, least: 0, is_above: false });
        let mut body = self.nest(inner);
        body.push(Statement::Define(local, next));
        body
    }

    fn collapsed(&mut self, shape: &[usize]) -> Block {
        let (rows, columns) = (Index::Parameter(shape[0]), Index::Parameter(shape[1]));
        self.inside(Self::upward(Index::Constant(0), rows.with(Multiply, columns.clone())), |g, counter| {
            for (operator, size) in [(Divide, shape[0]), (Remainder, shape[1])] {
                let index = counter.clone().with(operator, columns.clone());
                g.scope.axes.push(Axis { index, size, least: 0, is_above: false });
            }
            let steps = g.follower(&counter);
            [g.nest(&shape[2..]), steps].concat()
        })
    }

    fn strips(&mut self, shape: &[usize]) -> Block {
        let (end, width) = (Index::Parameter(shape[0]), self.pick(&[4, 16, 50]));
        // Some strips overlap, or leave gaps.
        let step = Index::Constant(width + self.pick(&[0, 0, 0, 0, 1, -1]));
        let (step, width) = if self.chance(30) {
            (Index::Parameter(STRIDE), Index::Parameter(self.pick(&[STRIDE, STRIDE, WIDTH])))
        } else {
            (step, Index::Constant(width))
        };
        let header = Loop { step, ..Self::upward(Index::Constant(0), end.clone()) };
        self.inside(header, |g, first| {
            g.inside(Self::upward(first.clone(), first.with(Add, width).with(Minimum, end)), |g, index| {
                g.scope.axes.push(Axis { index, size: shape[0], least: 0, is_above: false });
                g.nest(&shape[1..])
            })
        })
    }

    /// `[for (j) A[k][j] op= s;] for (i) if (i != k) { s = A[i][k]; for (j) A[i][j] op= s * A[k][j]; }`
    fn around_pivot(&mut self, columns: usize) -> Block {
        let pivot = self.scope.axes.last().expect("there is an outer loop").clone();
        let matrix = self.new_array(vec![pivot.size, columns], Contents::Any);
        self.written.push(matrix);
        let cell = |row: &Index, column: &Index| Access {
            array: matrix,
            subscripts: vec![row.clone(), column.clone()],
        };
        let update_row = |g: &mut Self, row: &Index, is_pivot: bool| {
            let factor = g.new_scalar();
            let mut block =
                vec![Statement::Assign(Place::Scalar(factor), None, Value::cell(cell(row, &pivot.index)))];
            if g.chance(50) {
                block.push(Statement::Assign(Place::Cell(cell(row, &pivot.index)), None, g.constant()));
            }
            let first = g.pick(&[
                Index::Constant(0),
                Index::Constant(0),
                pivot.index.clone(),
                pivot.index.clone().offset(1),
            ]);
            block.extend(g.inside(Self::upward(first, Index::Parameter(columns)), |g, column| {
                let source =
                    if is_pivot { Value::Constant(1) } else { Value::cell(cell(&pivot.index, &column)) };
                let operator = g.pick(&[Operator::Subtract, Operator::Subtract, Operator::Add]);
                vec![Statement::Assign(
                    Place::Cell(cell(row, &column)),
                    Some(operator),
                    Value::scalar(factor).with(Operator::Multiply, source),
                )]
            }));
            block
        };
        let own = if self.chance(70) { update_row(self, &pivot.index, true) } else { Vec::new() };
        let others = self.inside(Self::upward(Index::Constant(0), Index::Parameter(pivot.size)), |g, row| {
            let skipped = pivot.index.clone().offset(g.pick(&[0, 0, 0, 0, 0, 1]));
            let update = update_row(g, &row, false);
            vec![Statement::If(Condition::Indices(Relation::Unequal, row, skipped), update, Vec::new())]
        });
        if self.chance(80) { [own, others].concat() } else { [others, own].concat() }
    }

    /// `s = A[...]; if (s != 0) for (...) use s`
    fn unless_zero(&mut self, shape: &[usize]) -> Block {
        let (factor, latest) = (self.new_scalar(), self.written.last().copied());
        let cell = self.operand(&self.scope.axes.clone(), latest);
        self.program.arrays[cell.array].contents = Contents::Sparse;
        let mut value = Value::cell(cell);
        if self.rng.bool() {
            value = value.with(Operator::Multiply, self.any_operand());
        }
        self.scope.scalars.push(factor);
        let element = self.program.scalars[factor];
        let test = Condition::Values(Relation::Unequal, element, Value::scalar(factor), Value::Constant(0));
        vec![
            Statement::Assign(Place::Scalar(factor), None, value),
            Statement::If(test, self.sweep(shape), Vec::new()),
        ]
    }

    /// `s = start; for (...) s op= ...; use s`
    fn accumulation(&mut self, shape: &[usize]) -> Block {
        let sum = self.new_scalar();
        let start = if self.chance(60) { Value::Constant(0) } else { self.any_operand() };
        let mut block = vec![Statement::Assign(Place::Scalar(sum), None, start)];
        self.pending_target = Some(Place::Scalar(sum));
        block.extend(self.sweep(shape));
        self.scope.scalars.push(sum);
        self.pending_operand = Some(Value::scalar(sum));
        block.extend(if self.chance(25) { self.sweep(shape) } else { vec![self.assignment()] });
        block
    }

    /// `for (...) T[...] = value; for (...) A[...] = T[...];`
    fn through_copy(&mut self, shape: &[usize]) -> Block {
        let outer: Vec<_> = self.scope.axes.iter().map(|axis| axis.size).collect();
        let target = self.new_array([&outer, shape].concat(), Contents::Any);
        let work = self.new_array(shape.to_vec(), Contents::Any);
        self.program.arrays[work].layout = self.pick(&[Layout::Local, Layout::VariableLocal]);
        self.written.push(target);
        let cell = |g: &Self| {
            let subscripts = g.scope.axes[outer.len()..].iter().map(|axis| axis.index.clone()).collect();
            Access { array: work, subscripts }
        };
        let mut block = self.over_box(shape, &mut |g| {
            let value = g.value(&g.scope.axes.clone(), &[], Some(target));
            vec![Statement::Assign(Place::Cell(cell(g)), None, value)]
        });
        block.extend(self.over_box(shape, &mut |g| {
            let axes = g.scope.axes.clone();
            let subscripts = axes.iter().map(|axis| g.subscript(axis, 10)).collect();
            let place = Place::Cell(Access { array: target, subscripts });
            let copy = Statement::Assign(place, None, Value::cell(cell(g)));
            [copy].into_iter().chain(g.chance(15).then(|| g.assignment())).collect()
        }));
        block
    }

    /// `for (...) T[...] = value; for (...) use T[... - 1] + T[... + 1];`, where the first may leave a border.
    fn through_stage(&mut self, shape: &[usize]) -> Block {
        let (work, margin) = (self.new_array(shape.to_vec(), Contents::Any), self.margin);
        self.program.arrays[work].layout = self.pick(&[Layout::Local, Layout::VariableLocal]);
        self.margin = self.pick(&[0, 0, 0, 0, margin]);
        let mut block = self.over_box(shape, &mut |g| {
            let axes = g.scope.axes.clone();
            let cell =
                Access { array: work, subscripts: axes.iter().map(|axis| axis.index.clone()).collect() };
            vec![Statement::Assign(Place::Cell(cell), None, Value::cell(g.fresh_cell(&axes, Contents::Any)))]
        });
        self.margin = margin;
        block.extend(self.over_box(shape, &mut |g| {
            let axes = g.scope.axes.clone();
            let [first, second] = [(); 2].map(|()| Value::cell(g.near(work, &axes)));
            g.pending_operand = Some(first.with(Operator::Subtract, second));
            vec![g.assignment()]
        }));
        block
    }

    /// `for (...) if (test) T[c++] = value; for (...) if (test) A[...] = T[d++];`, where the second may be out of step.
    fn through_packing(&mut self, shape: &[usize]) -> Block {
        let (size, outer) = shape.split_last().expect("there is a loop");
        self.over_box(outer, &mut |g| {
            let work = g.new_array(vec![*size], Contents::Any);
            g.program.arrays[work].layout = g.pick(&[Layout::Local, Layout::VariableLocal]);
            let (mut shared_test, mut block) = (None, Vec::new());
            for is_packing in [true, false] {
                let position = g.new_local();
                block.push(Statement::Define(position, Index::Constant(g.chance(5).into())));
                block.extend(g.over_box(&[*size], &mut |g| {
                    let cell = Access { array: work, subscripts: vec![Index::Local(position)] };
                    let mut axes = g.scope.axes.clone();
                    let test = shared_test.take().filter(|_| g.chance(90)).unwrap_or_else(|| g.data_test());
                    shared_test = Some(test.clone());
                    let (target, value) = match is_packing {
                        true => (cell, g.value(&axes, &[], g.written.last().copied())),
                        false => (g.target(&mut axes), Value::cell(cell)),
                    };
                    let step = Statement::Define(position, Index::Local(position).offset(1));
                    vec![Statement::If(
                        test,
                        vec![Statement::Assign(Place::Cell(target), None, value), step],
                        Vec::new(),
                    )]
                }));
            }
            block
        })
    }

    /// Plain loops that leave room for neighbours.
    fn over_box(&mut self, shape: &[usize], body: &mut dyn FnMut(&mut Self) -> Block) -> Block {
        let Some((&size, inner)) = shape.split_first() else { return body(self) };
        let header = Self::upward(Index::Constant(self.margin), Index::Parameter(size).offset(-self.margin));
        self.inside(header, |g, index| {
            g.scope.axes.push(Axis { index, size, least: g.margin, is_above: false });
            g.over_box(inner, body)
        })
    }

    /// Some loops write an array that has no subscript for the open loops, and others read it.
    fn through_work_array(&mut self, shape: &[usize]) -> Block {
        let size = self.pick(shape);
        let layout = self.pick(&[Layout::Flat, Layout::Local, Layout::Local, Layout::VariableLocal]);
        let work = self.new_array(vec![size], Contents::Any);
        self.program.arrays[work].layout = layout;
        let along = |g: &mut Self, body: &mut dyn FnMut(&mut Self, Access) -> Block| {
            g.inside(Self::upward(Index::Constant(0), Index::Parameter(size)), |g, index| {
                g.scope.axes.push(Axis { index: index.clone(), size, least: 0, is_above: false });
                body(g, Access { array: work, subscripts: vec![index] })
            })
        };
        let mut block = Vec::new();
        let is_sum = self.chance(40);
        let is_fresh = layout != Layout::Flat && self.uses(Feature::Allocations);
        if is_fresh {
            block.push(Statement::Allocate { array: work, on_heap: self.chance(60) });
        }
        if is_sum {
            block.extend(along(self, &mut |_, cell| {
                vec![Statement::Assign(Place::Cell(cell), None, Value::Constant(0))]
            }));
        }
        let produce = |g: &mut Self| {
            along(g, &mut |g, cell| {
                let value = g.value(&g.scope.axes.clone(), &[], None);
                vec![Statement::Assign(Place::Cell(cell), is_sum.then_some(Operator::Add), value)]
            })
        };
        if is_sum || !is_fresh && self.chance(40) {
            let size = self.rng.usize(..SIZES);
            let range = self.range(size);
            block.extend(self.inside(Self::upward(range.lower, range.upper), |g, index| {
                g.scope.axes.push(Axis { index, size: range.size, least: range.least, is_above: false });
                produce(g)
            }));
        } else {
            block.extend(produce(self));
        }
        block.extend(along(self, &mut |g, mut cell| {
            if g.chance(40) {
                cell.subscripts[0] =
                    Index::Parameter(size).offset(-1).with(Subtract, cell.subscripts[0].clone());
            }
            g.pending_operand = Some(Value::cell(cell));
            vec![g.assignment()]
        }));
        block
    }
}
