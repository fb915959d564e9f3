//! Reduces a failing program, one small edit at a time.

use super::program::*;

/// Each attempt costs two or three compilations.
const MAX_ATTEMPTS: usize = 150;

pub fn shrink(mut program: Program, mut still_fails: impl FnMut(&Program) -> bool) -> Program {
    let mut attempts = 0;
    // Whole statements go first, so that no attempt is spent on their parts.
    for stage in [Stage::Runs, Stage::Statements, Stage::Circumstances, Stage::Expressions, Stage::Statements]
    {
        let mut position = 0;
        while attempts < MAX_ATTEMPTS {
            let (mut candidate, mut editor) = (program.clone(), Editor { stage, to_skip: Some(position) });
            editor.program(&mut candidate);
            if editor.to_skip.is_some() {
                break;
            }
            let is_new = candidate != program;
            attempts += usize::from(is_new);
            if is_new && still_fails(&candidate) {
                program = candidate;
            } else {
                position += 1;
            }
        }
    }
    program
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Runs,
    Statements,
    Circumstances,
    Expressions,
}

/// Walks a program, and makes the one edit of its stage that comes after `to_skip` others.
struct Editor {
    stage: Stage,
    to_skip: Option<usize>,
}

impl Editor {
    fn takes(&mut self, stage: Stage) -> bool {
        let Some(count) = self.to_skip.filter(|_| stage == self.stage) else { return false };
        self.to_skip = count.checked_sub(1);
        count == 0
    }

    fn offer<T>(&mut self, stage: Stage, old: &mut T, new: T) {
        if self.takes(stage) {
            *old = new;
        }
    }

    fn program(&mut self, program: &mut Program) {
        for run in program.runs.clone() {
            self.offer(Stage::Runs, &mut program.runs, vec![run]);
        }
        self.block(&mut program.body);
        self.offer(Stage::Circumstances, &mut program.shifted, false);
        self.offer(Stage::Circumstances, &mut program.index, IndexType::Int);
        if self.takes(Stage::Circumstances) {
            program.arrays.iter_mut().for_each(|array| array.layout = Layout::Flat);
        }
        if let [run] = &mut program.runs[..] {
            self.offer(Stage::Circumstances, &mut run.sharing, Sharing::Separate);
            self.offer(Stage::Circumstances, &mut run.low_addresses, false);
            self.offer(Stage::Circumstances, &mut run.environment, Environment::Usual);
            self.offer(Stage::Circumstances, &mut run.data, Data::Modest);
            self.offer(Stage::Circumstances, &mut run.calls, 1);
        }
    }

    fn block(&mut self, block: &mut Block) {
        for position in (0..block.len()).rev() {
            // A new array must be filled.
            if matches!(block[..position], [.., Statement::Allocate { .. }]) {
                continue;
            }
            if self.takes(Stage::Statements) {
                block.remove(position);
                return;
            }
            if let Statement::If(_, then, _) = block[position].clone()
                && self.takes(Stage::Statements)
            {
                block.splice(position..=position, then);
                return;
            }
            self.statement(&mut block[position]);
        }
    }

    fn statement(&mut self, statement: &mut Statement) {
        match statement {
            Statement::Loop(header) => {
                self.offer(Stage::Expressions, &mut header.downward, false);
                self.offer(Stage::Expressions, &mut header.step, Index::Constant(1));
                self.offer(Stage::Expressions, &mut header.lower, Index::Constant(0));
                self.index(&mut header.upper);
                self.block(&mut header.body);
            }
            Statement::If(condition, then, otherwise) => {
                self.condition(condition);
                self.block(then);
                self.block(otherwise);
            }
            Statement::Assign(place, operator, value) => {
                self.value(value);
                self.offer(Stage::Expressions, operator, None);
                if let Place::Cell(access) = place {
                    self.access(access);
                }
            }
            Statement::Observe(_, value) => self.value(value),
            Statement::Allocate { .. }
            | Statement::Define(..)
            | Statement::Fill { .. }
            | Statement::Swap(..)
            | Statement::Exit(_) => {}
        }
    }

    fn condition(&mut self, condition: &mut Condition) {
        if let Condition::Both(left, right) = condition.clone() {
            self.offer(Stage::Expressions, condition, *left);
            self.offer(Stage::Expressions, condition, *right);
        }
        match condition {
            Condition::Indices(_, left, right) | Condition::UnsignedIndices(_, left, right) => {
                [left, right].into_iter().for_each(|side| self.index(side))
            }
            Condition::Values(_, _, left, right) => {
                [left, right].into_iter().for_each(|side| self.value(side))
            }
            Condition::Both(..) => {}
        }
    }

    fn value(&mut self, value: &mut Value) {
        self.offer(Stage::Expressions, value, Value::Constant(3));
        let operands = match value.clone() {
            Value::Call(_, operand) => vec![operand],
            Value::Binary(_, left, right) | Value::Select(_, left, right) => vec![left, right],
            _ => Vec::new(),
        };
        for operand in operands {
            self.offer(Stage::Expressions, value, *operand);
        }
        match value {
            Value::Read(Place::Cell(access)) => self.access(access),
            Value::Call(_, operand) => self.value(operand),
            Value::Binary(_, left, right) | Value::Select(_, left, right) => {
                self.value(left);
                self.value(right);
            }
            _ => {}
        }
    }

    fn access(&mut self, access: &mut Access) {
        access.subscripts.iter_mut().for_each(|subscript| self.index(subscript));
    }

    fn index(&mut self, index: &mut Index) {
        match index.clone() {
            Index::Binary(_, simpler, _) | Index::Select(_, _, simpler) => {
                self.offer(Stage::Expressions, index, *simpler)
            }
            Index::Field { size, .. } => self.offer(Stage::Expressions, index, Index::Parameter(size)),
            Index::Cell(Access { mut subscripts, .. }) => {
                self.offer(Stage::Expressions, index, subscripts.pop().unwrap_or(Index::Constant(1)));
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{generate, render};
    use super::*;

    #[test]
    fn keeps_the_fault_and_little_else() {
        let text = |program: &Program| render::traced(std::slice::from_ref(program));
        let fails = |program: &Program| text(program).contains("observe_real(");
        let large = |program: &Program| fails(program) && text(program).matches("for (").count() > 4;
        let program = (0..).map(|seed| generate(seed, false, &[])).find(large).unwrap();
        let reduced = shrink(program.clone(), fails);
        assert!(fails(&reduced));
        assert_eq!(reduced.runs.len(), 1);
        assert!(!text(&reduced).contains("WRITE"), "an assignment is left in\n{}", text(&reduced));
    }
}
