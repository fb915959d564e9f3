//! Reduces a failing program, one small edit at a time.

use super::memory;
use super::program::*;

/// Each attempt costs two compilations.
const MAX_ATTEMPTS: usize = 250;

pub fn shrink(mut program: Program, mut still_fails: impl FnMut(&Program) -> bool) -> Program {
    let (mut position, mut progressed) = (0, false);
    let mut candidates = simpler(&program);
    for _ in 0..MAX_ATTEMPTS {
        if position >= candidates.len() && std::mem::take(&mut progressed) {
            position = 0;
        }
        let Some(candidate) = candidates.get(position) else { break };
        if still_fails(candidate) {
            program = candidate.clone();
            (candidates, progressed) = (simpler(&program), true);
        } else {
            position += 1;
        }
    }
    program
}

/// The valid programs that are one edit simpler, with the largest edits first.
fn simpler(program: &Program) -> Vec<Program> {
    let mut found = Vec::new();
    let mut edit = |change: &dyn Fn(&mut Program)| found.push(edited(program, change));
    for run in &program.runs {
        edit(&|p| p.runs = vec![run.clone()]);
    }
    for body in blocks(&program.body) {
        edit(&|p| p.body = body.clone());
    }
    edit(&|p| p.index = IndexType::Int);
    edit(&|p| p.restrict = false);
    edit(&|p| p.shifted = false);
    edit(&|p| p.scalars.iter_mut().for_each(|scalar| scalar.live_out = false));
    edit(&|p| p.arrays.iter_mut().for_each(|array| array.layout = Layout::Flat));
    if let [run] = &program.runs[..] {
        edit(&|p| p.runs[0].overlap = None);
        edit(&|p| p.runs[0].padding = 0);
        edit(&|p| p.runs[0].special_values = false);
        for (index, &value) in run.parameters[..=STEPS].iter().enumerate().filter(|(_, value)| **value > 1) {
            edit(&|p| p.runs[0].parameters[index] = value / 2);
            edit(&|p| p.runs[0].parameters[index] = value - 1);
        }
    }
    found.retain(|candidate| candidate != program && memory::shapes(candidate).is_some());
    found
}

fn edited<T: Clone>(original: &T, change: impl FnOnce(&mut T)) -> T {
    let mut copy = original.clone();
    change(&mut copy);
    copy
}

fn blocks(block: &[Statement]) -> Vec<Vec<Statement>> {
    let spliced = |at: usize, with: &[Statement]| [&block[..at], with, &block[at + 1..]].concat();
    let mut found: Vec<_> = (0..block.len()).map(|at| spliced(at, &[])).collect();
    for (at, statement) in block.iter().enumerate() {
        if let Statement::If(_, then, _) = statement {
            found.push(spliced(at, then));
        }
        found.extend(statements(statement).into_iter().map(|simpler| spliced(at, &[simpler])));
    }
    found
}

fn statements(statement: &Statement) -> Vec<Statement> {
    match statement {
        Statement::Loop(original) => {
            let mut loops: Vec<_> =
                blocks(&original.body).into_iter().map(|b| edited(original, |l| l.body = b)).collect();
            loops.push(edited(original, |l| l.downward = false));
            loops.push(edited(original, |l| l.step = Affine::constant(1)));
            loops.push(edited(original, |l| l.lower = Affine::constant(0)));
            loops.into_iter().map(Statement::Loop).collect()
        }
        Statement::If(condition, then, otherwise) => {
            let thens = blocks(then).into_iter().map(|then| (then, otherwise.clone()));
            let otherwises = blocks(otherwise).into_iter().map(|otherwise| (then.clone(), otherwise));
            thens
                .chain(otherwises)
                .map(|(then, otherwise)| Statement::If(condition.clone(), then, otherwise))
                .collect()
        }
        Statement::Assign(place, operator, value) => {
            let values = expressions(value).into_iter().map(|value| (place.clone(), value));
            let places = places(place).into_iter().map(|place| (place, value.clone()));
            values.chain(places).map(|(place, value)| Statement::Assign(place, *operator, value)).collect()
        }
        Statement::Block { .. } | Statement::Swap(..) | Statement::Exit(..) => Vec::new(),
    }
}

/// No operand leaves a condition, where it may have another type.
fn expressions(expression: &Expression) -> Vec<Expression> {
    match expression {
        Expression::Constant(_) => Vec::new(),
        Expression::Index(_) => vec![Expression::Constant(3)],
        Expression::Read(place) => [Expression::Constant(3)]
            .into_iter()
            .chain(places(place).into_iter().map(Expression::Read))
            .collect(),
        Expression::Call(function, operand) => {
            let inner =
                expressions(operand).into_iter().map(|operand| Expression::Call(*function, operand.into()));
            [(**operand).clone()].into_iter().chain(inner).collect()
        }
        Expression::Binary(operator, left, right) => {
            let (left, right) = (&**left, &**right);
            let mut found = vec![left.clone(), right.clone()];
            found.extend(
                expressions(left).into_iter().map(|left| Expression::binary(*operator, left, right.clone())),
            );
            found.extend(
                expressions(right)
                    .into_iter()
                    .map(|right| Expression::binary(*operator, left.clone(), right)),
            );
            found
        }
        Expression::Select(_, then, otherwise) => vec![(**then).clone(), (**otherwise).clone()],
    }
}

fn places(place: &Place) -> Vec<Place> {
    let Place::Cell(access) = place else { return Vec::new() };
    let simplify = |(dimension, subscript): (usize, &Subscript)| {
        let plain = match subscript {
            Subscript::Affine(value) | Subscript::Clamped(value, _) | Subscript::Periodic(value, _) => {
                Affine { terms: value.terms.iter().copied().take(1).collect(), constant: 0 }
            }
            Subscript::Indirect(_) => Affine::constant(0),
        };
        Place::Cell(edited(access, |access| access.subscripts[dimension] = Subscript::Affine(plain)))
    };
    access.subscripts.iter().enumerate().map(simplify).collect()
}

#[cfg(test)]
mod tests {
    use super::super::{generate, render};
    use super::*;

    #[test]
    fn keeps_the_fault_and_little_else() {
        let text = |program: &Program| render::file(std::slice::from_ref(program));
        let fails = |program: &Program| text(program).contains("memset");
        let reduced = shrink((0..).map(generate::program).find(fails).unwrap(), fails);
        assert!(fails(&reduced));
        assert_eq!(reduced.runs.len(), 1);
        assert_eq!(text(&reduced).matches("for (").count(), 1);
    }
}
