//! The statements of a loop's body, and the tests around them.

use super::dialect::Feature;
use super::{Axis, Generator};
use crate::fuzz::nests::program::*;

impl Generator {
    /// An innermost body.
    pub(super) fn statements(&mut self) -> Block {
        let count =
            if self.uses(Feature::WideBodies) { self.rng.usize(4..9) } else { self.pick(&[1, 1, 1, 1, 2]) };
        let mut block = Vec::new();
        if self.uses(Feature::Exits) {
            block.push(self.exit());
        }
        for _ in 0..count {
            let statements = self.statement();
            block.extend(self.maybe_under_test(statements));
        }
        if self.uses(Feature::Searches) {
            block.push(self.search());
        }
        if self.chance(30) && self.uses(Feature::Calls) {
            block.push(Statement::Observe(self.element, self.any_operand()));
        }
        block
    }

    fn statement(&mut self) -> Block {
        if let Some(block) = self.special_update() {
            return block;
        }
        let is_free = self.pending_target.is_none() && (1..=3).contains(&self.scope.axes.len());
        if is_free && self.uses(Feature::Fields) {
            return self.for_each_field();
        }
        if is_free && self.uses(Feature::TestedSums) {
            return self.tested_sums();
        }
        if self.uses(Feature::Carried) {
            return self.carried();
        }
        if self.uses(Feature::Cancellation) {
            return self.cancellation();
        }
        if self.uses(Feature::Temporaries) {
            let temporary = self.temporary();
            self.pending_operand = self.scope.scalars.last().copied().map(Value::scalar);
            return vec![temporary, self.assignment()];
        }
        let mut block = vec![self.assignment()];
        if self.uses(Feature::Fills) {
            block.extend(self.fill());
        }
        block
    }

    /// The axes that the target lacks make it a reduction.
    pub(super) fn assignment(&mut self) -> Statement {
        let mut kept = self.scope.axes.clone();
        let mut missing = Vec::new();
        let pending = self.pending_target.take();
        let lacking = match kept.len() {
            count if pending.is_some() => count.min(1),
            0 | 1 => 0,
            2 => self.pick(&[0, 0, 0, 1]),
            3 => self.pick(&[0, 1, 1, 1, 1, 1, 2]),
            count => count - self.pick(&[2, 3]),
        };
        for _ in 0..lacking {
            let position = if pending.is_some() || self.chance(40) {
                kept.len() - 1
            } else {
                self.rng.usize(..kept.len())
            };
            missing.push(kept.remove(position));
        }
        let target = pending.unwrap_or_else(|| Place::Cell(self.target(&mut kept)));
        let own_array = if let Place::Cell(access) = &target { Some(access.array) } else { None };
        use Operator::*;
        if !missing.is_empty() && self.pending_operand.is_none() && self.uses(Feature::Semirings) {
            let sum = self.product(&kept, &missing, own_array, Add);
            let sum = if self.chance(30) { sum.with(Add, self.any_operand()) } else { sum };
            self.written.extend(own_array);
            return Statement::Assign(target, Some(self.pick(&[Minimum, Maximum])), sum);
        }
        let value = self.value(&kept, &missing, own_array);
        self.written.extend(own_array);
        if missing.is_empty() {
            return Statement::Assign(
                target,
                self.pick(&[None, None, None, Some(Add), Some(Subtract)]),
                value,
            );
        }
        match self.rng.u32(..16) {
            0 => Statement::Assign(target, None, value),
            1 | 2 => {
                let faded = Value::Read(target.clone()).with(Multiply, Value::Constant(3));
                Statement::Assign(target, None, faded.with(Add, value))
            }
            3 | 4 => Statement::Assign(target, Some(self.pick(&[Minimum, Maximum])), value),
            _ => Statement::Assign(target, Some(self.pick(&[Add, Add, Subtract])), value),
        }
    }

    /// Defines a scalar for the statements that follow.
    pub(super) fn temporary(&mut self) -> Statement {
        let value = self.value(&self.scope.axes.clone(), &[], None);
        let scalar = self.new_scalar();
        self.scope.scalars.push(scalar);
        if self.chance(15) {
            self.results.push(scalar);
        }
        Statement::Assign(Place::Scalar(scalar), None, value)
    }

    /// `use s; s = A[i];`, where `s` mostly starts as the cell before the first.
    fn carried(&mut self) -> Block {
        let depth = self.scope.starts.len() - 1;
        let (scalar, mut axes) = (self.new_scalar(), self.scope.axes.clone());
        if self.chance(30) {
            axes.drain(..axes.len() - 1);
        }
        let own = self.written.last().copied();
        let cell = self.operand(&axes, own);
        let cell = cell.substituted(depth, &Index::Counter(depth).offset(i64::from(self.margin == 0)));
        // It may begin some iterations into the loop, which can change the cell meanwhile.
        let delay = self.pick(&[0, 0, 0, 1, 20]);
        let first = self.scope.starts[depth].clone().offset(delay);
        let before = cell.substituted(depth, &first.clone().offset(-1));
        let start = if self.chance(65) {
            Value::cell(before)
        } else {
            let (constant, at) = (self.constant(), self.rng.usize(..=depth));
            if self.chance(70) {
                let outward = |cell: Access, level| cell.substituted(level, &self.scope.starts[level]);
                let before = (at..depth).rev().fold(before, outward);
                self.hoisted.push((at, Statement::Assign(Place::Cell(before), None, constant.clone())));
                self.written.push(cell.array);
            }
            constant
        };
        self.hoisted.push((depth, Statement::Assign(Place::Scalar(scalar), None, start)));
        self.pending_operand =
            Some(Value::scalar(scalar).with(Operator::Subtract, Value::cell(cell.clone())));
        let user = self.assignment();
        let update = vec![Statement::Assign(Place::Scalar(scalar), None, Value::cell(cell.clone()))];
        if self.chance(20) {
            self.results.push(scalar);
        }
        let update = if self.chance(30) { self.maybe_under_test(update) } else { update };
        let block = [vec![user], update].concat();
        if delay == 0 {
            return block;
        }
        self.written.push(cell.array);
        vec![
            Statement::Assign(Place::Cell(cell), Some(Operator::Add), Value::Constant(4)),
            Statement::If(
                Condition::Indices(Relation::AtLeast, Index::Counter(depth), first),
                block,
                Vec::new(),
            ),
        ]
    }

    /// Loads a cell before and after a store, and uses the difference as an index.
    fn cancellation(&mut self) -> Block {
        let (local, array) = (self.new_local(), self.new_index_array(Vec::new(), Contents::Small));
        self.program.arrays[array].restrict = false;
        let load = Index::Cell(Access { array, subscripts: Vec::new() });
        let store = self.assignment();
        let difference = load.clone().with(IndexOperator::Subtract, Index::Local(local));
        self.pending_operand = Some(if self.chance(70) {
            let table = self.new_array(vec![WIDTH], Contents::Any);
            Value::cell(Access { array: table, subscripts: vec![difference.offset(SMALL)] })
        } else {
            Value::Index(difference)
        });
        vec![Statement::Define(local, load), store, self.assignment()]
    }

    fn search(&mut self) -> Statement {
        let (best, place) = (self.new_scalar(), self.new_scalar());
        self.program.scalars[place] = Element::I32;
        let (candidate, depth) = (self.any_operand(), self.rng.usize(..self.scope.starts.len()));
        self.hoisted.push((depth, Statement::Assign(Place::Scalar(best), None, Value::Constant(0))));
        self.results.extend([best, place]);
        let relation = self.pick(&[Relation::Less, Relation::AtLeast]);
        let counter = Value::Index(Index::Counter(self.scope.starts.len() - 1));
        Statement::If(
            Condition::Values(relation, self.program.scalars[best], Value::scalar(best), candidate.clone()),
            vec![
                Statement::Assign(Place::Scalar(best), None, candidate),
                Statement::Assign(Place::Scalar(place), None, counter),
            ],
            Vec::new(),
        )
    }

    /// Clears or copies a row of an array that is in use.
    fn fill(&mut self) -> Option<Statement> {
        let id = self.rng.choice(0..self.program.arrays.len())?;
        let array = self.program.arrays[id].clone();
        let (&last, outer) = array.sizes.split_last()?;
        let is_dense = !matches!(array.layout, Layout::Strided | Layout::Records | Layout::Bytes(_));
        if !is_dense || array.is_local() || array.holds_indices() {
            return None;
        }
        let row = |g: &mut Self| {
            let mut subscripts: Vec<_> =
                outer.iter().map(|_| g.any_axis().index.offset(g.pick(&[0, 0, 1]))).collect();
            subscripts.push(Index::Constant(0));
            Access { array: id, subscripts }
        };
        let (target, source) = (row(self), self.chance(40).then(|| row(self)));
        Some(Statement::Fill { target, source, length: Index::Parameter(last) })
    }

    fn exit(&mut self) -> Statement {
        let exit =
            self.pick(&[Exit::Break, Exit::Continue, Exit::Continue, Exit::Return, Exit::Fail, Exit::Fail]);
        let condition = match exit {
            Exit::Continue => self.data_test(),
            _ => Condition::Indices(Relation::AtLeast, self.any_axis().index, Index::Parameter(LIMIT)),
        };
        Statement::If(condition, vec![Statement::Exit(exit)], Vec::new())
    }

    pub(super) fn maybe_under_test(&mut self, block: Block) -> Block {
        let Some(condition) = self.test() else { return block };
        let otherwise = if self.chance(20) { vec![self.assignment()] } else { Vec::new() };
        vec![Statement::If(condition, block, otherwise)]
    }

    /// A test of some kind that the dialect has.
    pub(super) fn test(&mut self) -> Option<Condition> {
        if self.scope.axes.is_empty() {
            return None;
        }
        let condition = if self.uses(Feature::WrappingTests) {
            self.wrapping_test()
        } else if self.uses(Feature::DataTests) {
            self.data_test()
        } else if self.uses(Feature::IndexTests) {
            self.index_test()
        } else {
            return None;
        };
        Some(if self.chance(15) {
            Condition::Both(self.index_test().into(), condition.into())
        } else {
            condition
        })
    }

    pub(super) fn index_test(&mut self) -> Condition {
        use Relation::*;
        let Axis { index, size, .. } = self.any_axis();
        let (relation, other) =
            (self.pick(&[Less, Less, AtLeast, AtLeast, Equal, Unequal]), self.any_axis().index);
        match self.rng.u32(..6) {
            0 => Condition::Indices(relation, index, Index::Constant(self.rng.i64(0..4))),
            1 => Condition::Indices(relation, index.offset(1), Index::Parameter(size)),
            2 => Condition::Indices(relation, index.with(IndexOperator::Add, other), Index::Parameter(size)),
            3 => {
                let rest = index.with(IndexOperator::Remainder, Index::Constant(self.pick(&[2, 3])));
                Condition::Indices(self.pick(&[Equal, Unequal]), rest, Index::Constant(0))
            }
            4 => {
                let limit = self.pick(&[
                    Index::Constant(-4),
                    Index::Constant(-1),
                    Index::Constant(5),
                    Index::Parameter(size),
                ]);
                Condition::UnsignedIndices(relation, index.with(IndexOperator::Subtract, other), limit)
            }
            _ => Condition::Indices(relation, index, other.offset(self.pick(&[0, 0, 1, 2]))),
        }
    }

    pub(super) fn data_test(&mut self) -> Condition {
        if self.chance(50) {
            let axes = self.some_axes();
            let flags = self.fresh_cell(&axes, Contents::Sparse);
            let element = self.program.arrays[flags.array].element;
            return Condition::Values(Relation::Unequal, element, Value::cell(flags), Value::Constant(0));
        }
        let (left, right) =
            (self.any_operand(), if self.rng.bool() { self.constant() } else { self.any_operand() });
        Condition::Values(self.pick(&[Relation::Less, Relation::AtLeast]), self.element, left, right)
    }

    fn wrapping_test(&mut self) -> Condition {
        use IndexOperator::*;
        let axes = self.some_axes();
        let array = self.new_index_array(axes.iter().map(|axis| axis.size).collect(), Contents::Extreme);
        let mut term =
            Index::Cell(Access { array, subscripts: axes.into_iter().map(|axis| axis.index).collect() });
        if self.chance(70) {
            term = term.with(self.pick(&[Minimum, Maximum]), self.any_axis().index);
        }
        let addends = [Index::Constant(1), Index::Constant(-1), Index::Constant(100), self.any_axis().index];
        let sum =
            term.with(self.pick(&[WrappingAdd, WrappingAdd, WrappingAdd, ByteAdd]), self.pick(&addends));
        Condition::Indices(self.pick(&[Relation::Less, Relation::AtLeast]), sum, self.any_axis().index)
    }
}
