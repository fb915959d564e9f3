//! Estimates, by interval arithmetic, how far a kernel's subscripts reach and how long it runs.
//!
//! A wrong estimate does no harm: rows then overlap, or the trace rejects the run.

use super::program::*;

pub struct Estimate {
    /// For each array that the kernel mentions, the extent that each dimension needs.
    pub extents: Vec<Option<Vec<i64>>>,
    /// The arrays that are assigned.
    pub written: Vec<usize>,
    /// How many statements and iterations run.
    pub work: i64,
    /// The greatest value of any counter.
    pub furthest: i64,
}

pub fn estimate(program: &Program, parameters: &Parameters) -> Estimate {
    let estimate =
        Estimate { extents: vec![None; program.arrays.len()], written: Vec::new(), work: 0, furthest: 0 };
    let (counters, locals) = (Vec::new(), vec![(0, 0); program.locals]);
    let mut walker = Walker { program, parameters, counters, locals, trips: 1, estimate };
    walker.block(&program.body, 1);
    walker.estimate
}

impl Estimate {
    pub fn cells(&self) -> i64 {
        let cells =
            |extents: &Vec<i64>| extents.iter().fold(1, |cells: i64, &extent| cells.saturating_mul(extent));
        self.extents.iter().flatten().map(cells).fold(0, i64::saturating_add)
    }
}

/// Both ends are included.
type Interval = (i64, i64);

struct Walker<'a> {
    program: &'a Program,
    parameters: &'a Parameters,
    counters: Vec<Interval>,
    locals: Vec<Interval>,
    /// Of the innermost open loop.
    trips: i64,
    estimate: Estimate,
}

impl Walker<'_> {
    fn block(&mut self, block: &[Statement], times: i64) {
        for statement in block {
            self.estimate.work = self.estimate.work.saturating_add(times);
            self.statement(statement, times);
        }
    }

    fn statement(&mut self, statement: &Statement, times: i64) {
        match statement {
            Statement::Loop(header) => {
                let (first, end) = (self.index(&header.lower).0, self.index(&header.upper).1);
                let step = self.index(&header.step).0.max(1);
                self.estimate.furthest = self.estimate.furthest.max(end + step - 1);
                self.counters.resize(header.counter, (0, 0));
                self.counters.push((first, first.max(end - 1)));
                let trips = ((end - first + step - 1) / step).max(0);
                let outer_trips = std::mem::replace(&mut self.trips, trips);
                self.advance_walks(&header.body);
                self.block(&header.body, times.saturating_mul(trips));
                self.trips = outer_trips;
            }
            Statement::If(condition, then, otherwise) => {
                self.condition(condition);
                self.block(then, times);
                self.block(otherwise, times);
            }
            Statement::Assign(place, _, value) => {
                if let Place::Cell(access) = place {
                    self.access(access);
                    self.estimate.written.push(access.array);
                }
                self.value(value);
            }
            Statement::Define(local, value) => self.locals[*local] = self.index(value),
            Statement::Fill { target, source, length } => {
                let cells = self.index(length).1.max(0);
                self.estimate.work = self.estimate.work.saturating_add(times.saturating_mul(cells / 8));
                for row in source.iter().chain([target]) {
                    let mut last = row.clone();
                    *last.subscripts.last_mut().expect("a row has a dimension") = length.clone().offset(-1);
                    self.access(&last);
                }
            }
            Statement::Allocate { .. } => {}
            Statement::Swap(a, b) => {
                for array in [*a, *b] {
                    self.mention(array);
                }
            }
            Statement::Observe(_, value) => self.value(value),
            Statement::Exit(_) => {}
        }
    }

    /// Widens a local that the body ends by moving, as if it moved that far in every iteration.
    fn advance_walks(&mut self, body: &[Statement]) {
        if let Some(Statement::Define(local, next)) = body.last() {
            let (first, last) = self.locals[*local];
            let step = self.index(next).1 - last;
            self.locals[*local] = (first, last + step.max(0) * (self.trips - 1).max(0));
        }
    }

    fn condition(&mut self, condition: &Condition) {
        match condition {
            Condition::Indices(_, left, right) | Condition::UnsignedIndices(_, left, right) => {
                self.index(left);
                self.index(right);
            }
            Condition::Values(_, _, left, right) => {
                [left, right].into_iter().for_each(|side| self.value(side))
            }
            Condition::Both(left, right) => [left, right].into_iter().for_each(|side| self.condition(side)),
        }
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::Read(Place::Cell(access)) => self.access(access),
            Value::Read(Place::Scalar(_)) | Value::Constant(_) => {}
            Value::Index(index) => _ = self.index(index),
            Value::Call(_, operand) => self.value(operand),
            Value::Binary(_, left, right) => [left, right].into_iter().for_each(|side| self.value(side)),
            Value::Select(condition, then, otherwise) => {
                self.condition(condition);
                [then, otherwise].into_iter().for_each(|side| self.value(side));
            }
        }
    }

    fn access(&mut self, access: &Access) {
        let ends: Vec<_> = access.subscripts.iter().map(|subscript| self.index(subscript).1 + 1).collect();
        for (extent, end) in self.mention(access.array).iter_mut().zip(ends) {
            *extent = end.max(*extent);
        }
    }

    fn mention(&mut self, array: usize) -> &mut Vec<i64> {
        self.estimate.extents[array].get_or_insert_with(|| vec![0; self.program.arrays[array].sizes.len()])
    }

    fn index(&mut self, index: &Index) -> Interval {
        let exactly = |value| (value, value);
        match index {
            Index::Constant(value) => exactly(*value),
            Index::Parameter(parameter) => exactly(self.parameters[*parameter]),
            Index::Field { array, size } => {
                self.mention(*array);
                exactly(self.parameters[*size])
            }
            Index::Counter(depth) => self.counters.get(*depth).copied().unwrap_or_default(),
            Index::Local(local) => self.locals[*local],
            Index::Cell(access) => {
                self.access(access);
                match self.program.arrays[access.array].contents {
                    Contents::Below(size) => (0, (self.parameters[size] - 1).max(0)),
                    Contents::Ascending => (0, SMALL * self.mention(access.array)[0] / 2),
                    _ => (0, SMALL - 1),
                }
            }
            Index::Binary(operator, left, right) => combine(*operator, self.index(left), self.index(right)),
            Index::Select(condition, then, otherwise) => {
                self.condition(condition);
                let (then, otherwise) = (self.index(then), self.index(otherwise));
                (then.0.min(otherwise.0), then.1.max(otherwise.1))
            }
        }
    }
}

fn combine(operator: IndexOperator, (a, b): Interval, (c, d): Interval) -> Interval {
    match operator {
        IndexOperator::Add | IndexOperator::WrappingAdd => (a + c, b + d),
        IndexOperator::Subtract => (a - d, b - c),
        IndexOperator::Multiply => (a * c, b * d),
        IndexOperator::Divide => (a / d.max(1), b / c.max(1)),
        IndexOperator::Remainder => (0, d - 1),
        IndexOperator::Minimum => (a.min(c), b.min(d)),
        IndexOperator::Maximum => (a.max(c), b.max(d)),
        IndexOperator::And => (0, d),
        IndexOperator::ByteAdd => (0, (b + d).min(u8::MAX.into())),
    }
}
