//! Bodies of many related statements.

use super::{Axis, Generator};
use crate::fuzz::nests::program::Operator::*;
use crate::fuzz::nests::program::*;

impl Generator {
    /// `for (...) fill W; for (...) W[i] op= W[i - 1]; for (...) A[...] op= W[i];`, with records in `W`.
    pub(super) fn line_solve(&mut self, size: usize) -> Block {
        let (fields, outer) = (self.rng.i64(14..18), self.scope.axes.clone());
        let work = self.new_array(vec![size, WIDTH], Contents::Any);
        self.program.arrays[work].layout = self.pick(&[Layout::Fixed, Layout::Fixed, Layout::Local]);
        let state = |at: &Index, field: i64| Access {
            array: work,
            subscripts: vec![at.clone(), Index::Constant(field)],
        };
        let position = self.rng.usize(..=outer.len());
        let with =
            |along: &Axis| [&outer[..position], std::slice::from_ref(along), &outer[position..]].concat();
        let sweep = |g: &mut Self, least: i64, downward: bool, body: &dyn Fn(&mut Self, &Axis) -> Block| {
            let header = Loop { downward, ..Self::upward(Index::Constant(least), Index::Parameter(size)) };
            g.inside(header, |g, index| {
                let along = Axis { index, size, least, is_above: false };
                g.scope.axes.push(along.clone());
                body(g, &along)
            })
        };
        let fill = sweep(self, 0, false, &|g, along| {
            let values: Vec<_> = (0..3).map(|_| g.value(&with(along), &[], None)).collect();
            let assign = |field| {
                let value = g.pick(&values).with(Add, Value::Constant(field));
                Statement::Assign(Place::Cell(state(&along.index, field)), None, value)
            };
            (0..fields).map(assign).collect()
        });
        // The row's own number may select a cell, as on the diagonal of an identity.
        let own_cell = Place::Cell(state(&outer[outer.len() - 1].index, 0));
        let fits =
            Condition::Indices(Relation::Less, outer[outer.len() - 1].index.clone(), Index::Parameter(size));
        let mark =
            Statement::If(fits, vec![Statement::Assign(own_cell, None, Value::Constant(4))], Vec::new());
        let marks = Vec::from_iter(self.chance(30).then_some(mark));
        let recurrence = sweep(self, 1, false, &|g, along| {
            let update = |g: &mut Self, field: i64| {
                let before = state(&along.index.clone().offset(-1), g.rng.i64(0..fields));
                let beside = state(&along.index, g.rng.i64(0..fields));
                let value = Value::cell(before).with(g.pick(&[Minimum, Maximum, Add]), Value::cell(beside));
                let target = Place::Cell(state(&along.index, field % fields));
                Statement::Assign(target, Some(Subtract), value.with(Multiply, Value::Constant(1)))
            };
            (0..2 * fields + 4).map(|field| update(g, field)).collect()
        });
        let downward = self.rng.bool();
        let finish = sweep(self, 0, downward, &|g, along| {
            let target = Place::Cell(g.fresh_cell(&with(along), Contents::Any));
            let terms = (0..fields).map(|field| Value::cell(state(&along.index, field)));
            let sum = terms.reduce(|sum, term| sum.with(Add, term)).expect("there are fields");
            let update = vec![Statement::Assign(target, g.pick(&[None, Some(Add)]), sum)];
            g.maybe_under_test(update)
        });
        [fill, marks, recurrence, finish].concat()
    }

    /// One assignment for each field of a record. Some are not quite alike.
    pub(super) fn for_each_field(&mut self) -> Block {
        let (fields, axes) = (self.pick(&[2, 3, 3, 4, 5, 5, 7, 8]), self.scope.axes.clone());
        let record = |g: &mut Self| g.fresh_cell(&axes, Contents::Any);
        let field = |record: &Access, field: i64| {
            let (mut cell, scale) = (record.clone(), Index::Constant(fields));
            let last = cell.subscripts.last_mut().expect("there is a loop");
            *last = last.clone().with(IndexOperator::Multiply, scale).offset(field);
            cell
        };
        let (first, second) = (record(self), record(self));
        let targets = if self.chance(30) { vec![first.clone(), second.clone()] } else { vec![first.clone()] };
        let mut columns = Vec::new();
        for target in &targets {
            let source = self.pick(&[&first, &second, &second]);
            let shift = self.pick(&[0, 0, 0, fields, fields, 1, fields + 1]);
            let shared = if self.chance(10) { Value::cell(field(&first, 0)) } else { self.any_operand() };
            let operators = [self.pick(&[Add, Multiply, Maximum]), self.pick(&[Add, Subtract])];
            let (update, step) = (self.pick(&[None, Some(Add)]), self.pick(&[0, 2]));
            let assign = |own: i64| {
                let value = Value::cell(field(source, own + shift)).with(operators[0], shared.clone());
                let value = value.with(operators[1], Value::Constant(3 + step * own));
                Statement::Assign(Place::Cell(field(target, own)), update, value)
            };
            columns.push((0..fields).map(assign).collect::<Vec<_>>());
        }
        let mut block = columns.concat();
        if self.chance(30) {
            self.rng.shuffle(&mut block);
        }
        block
    }

    /// `if (test) { s += ...; t -= ...; }`
    pub(super) fn tested_sums(&mut self) -> Block {
        let (test, axes) = (self.data_test(), self.scope.axes.clone());
        let term =
            self.value(&axes, &[], None).with(Divide, self.any_operand().with(Add, Value::Constant(16)));
        let mut block = Vec::new();
        for _ in 0..self.rng.u32(1..=3) {
            let (sum, factor) = (self.new_scalar(), Value::cell(self.operand(&axes, None)));
            self.results.push(sum);
            let value = if self.chance(70) { term.clone().with(Multiply, factor) } else { term.clone() };
            block.push(Statement::Assign(Place::Scalar(sum), Some(self.pick(&[Add, Add, Subtract])), value));
        }
        block.extend(self.chance(25).then(|| self.assignment()));
        vec![Statement::If(test, block, Vec::new())]
    }
}
