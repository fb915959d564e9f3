//! Derives from a program's accesses how large its arrays must be, by interval arithmetic.
//!
//! The bounds are tight for most nests, so an access that the optimizer adds meets a guard page.

use super::program::*;

/// Keeps a run within milliseconds.
const MAX_ELEMENTS: i64 = 1 << 20;
const MAX_LOCAL_ELEMENTS: i64 = 1 << 12;

pub struct Shape {
    /// For each dimension, its extent in the source. Unused if the layout passes it separately.
    pub declared: Vec<Affine>,
    pub runs: Vec<Allocation>,
}

pub struct Allocation {
    pub extents: Vec<i64>,
    pub count: i64,
}

/// One shape per array, or `None` if the program might have undefined behavior or is too large.
pub fn shapes(program: &Program) -> Option<Vec<Shape>> {
    let needs = needed_extents(program)?;
    let shape = |(index, array): (usize, _)| {
        shape(program, array, needs.iter().map(|needs| &needs[index][..]).collect())
    };
    let mut shapes: Vec<_> = program.arrays.iter().enumerate().map(shape).collect::<Option<_>>()?;
    for (index, run) in program.runs.iter().enumerate() {
        if let Some(Overlap { host, guest, offset }) = run.overlap {
            let end = offset + shapes[guest].runs[index].count;
            let count = &mut shapes[host].runs[index].count;
            *count = end.max(*count);
        }
    }
    Some(shapes)
}

/// The parameter `origin` of a valid program: as far out as asked, with no loop header overflowing.
pub fn origin(program: &Program, run: &Run) -> i128 {
    let walked = walk(program, run, &mut Vec::new()).expect("the program is valid");
    let ((least, greatest), (low, high)) = (program.index.limits(), walked.headers);
    let top = greatest - i128::from(high);
    match run.origin {
        Origin::Zero => 0,
        Origin::Top => top,
        Origin::Bottom => least - i128::from(low),
        Origin::Across(bit) => top.min((1 << bit) - i128::from(high / 2)).max(0),
    }
}

fn shape(program: &Program, array: &Array, needs: Vec<&[i64]>) -> Option<Shape> {
    let runs = || program.runs.iter().zip(&needs);
    let declare = |dimension: usize| {
        // C has no array types of length zero.
        let least = i64::from(array.layout == Layout::Variable);
        if matches!(array.layout, Layout::Fixed | Layout::Local) {
            return Affine::constant(needs.iter().map(|need| need[dimension]).fold(1, i64::max));
        }
        let margin = |size: usize| {
            runs().map(|(run, need)| need[dimension].max(least) - run.parameters[size]).fold(0, i64::max)
        };
        let total = |size: &usize| runs().map(|(run, _)| run.parameters[*size] + margin(*size)).sum::<i64>();
        let size = (0..SIZES).min_by_key(total).unwrap_or_default();
        Affine::parameter(size).offset(margin(size))
    };
    let declared: Vec<_> = (0..array.rank).map(declare).collect();
    if array.layout == Layout::Local
        && declared.iter().map(|e| e.constant).product::<i64>() > MAX_LOCAL_ELEMENTS
    {
        return None;
    }

    let allocate = |(run, need): (&Run, &&[i64])| {
        let mut extents = need.to_vec();
        for (extent, declared) in extents.iter_mut().zip(&declared).skip(1) {
            *extent = match array.layout {
                Layout::Leading | Layout::Descriptor => (*extent + run.padding).max(0),
                Layout::Rows => *extent,
                _ => range(declared, run, &[]).0,
            };
        }
        let last = need.iter().zip(&extents).fold(0, |offset, (need, extent)| offset * extent + need - 1);
        let count = match array.layout {
            _ if need.contains(&0) => 0,
            Layout::Local => 0,
            Layout::Records => 2 * (last + 1),
            _ => last + 1,
        };
        (count <= MAX_ELEMENTS).then_some(Allocation { extents, count })
    };
    let runs = runs().map(allocate).collect::<Option<_>>()?;
    Some(Shape { declared, runs })
}

/// The least and the greatest value.
type Range = (i64, i64);

fn range(affine: &Affine, run: &Run, counters: &[Range]) -> Range {
    affine.terms.iter().fold((affine.constant, affine.constant), |(low, high), &(variable, coefficient)| {
        let (a, b) = match variable {
            Variable::Parameter(index) => (run.parameters[index], run.parameters[index]),
            Variable::Counter(depth) => counters[depth],
        };
        let (a, b) = (a * coefficient, b * coefficient);
        (low + a.min(b), high + a.max(b))
    })
}

/// For each run, array and dimension, one more than the greatest subscript.
fn needed_extents(program: &Program) -> Option<Vec<Vec<Vec<i64>>>> {
    let (mut all, mut swaps) = (Vec::new(), Vec::new());
    for run in &program.runs {
        all.push(walk(program, run, &mut swaps)?.needs);
    }
    // Swapped arrays need one declared shape, so even a run that skips the swap treats them alike.
    // The repetition carries that along chains of swaps.
    for needs in &mut all {
        for &(a, b) in swaps.iter().cycle().take(swaps.len() * program.arrays.len()) {
            needs[a] = needs[a].iter().zip(&needs[b]).map(|(a, b)| *a.max(b)).collect();
            needs[b] = needs[a].clone();
        }
    }
    Some(all)
}

fn walk(program: &Program, run: &Run, swaps: &mut Vec<(usize, usize)>) -> Option<Reach> {
    let needs = program.arrays.iter().map(|array| vec![0; array.rank]).collect();
    let reach = Reach { needs, headers: (0, 0) };
    let mut walk = Walk { signed: program.index.is_signed(), run, reach, swaps };
    walk.block(&program.body, &[])?;
    Some(walk.reach)
}

/// How far one run gets.
struct Reach {
    needs: Vec<Vec<i64>>,
    /// The values that loop headers compute.
    headers: Range,
}

struct Walk<'a> {
    signed: bool,
    run: &'a Run,
    reach: Reach,
    swaps: &'a mut Vec<(usize, usize)>,
}

impl Walk<'_> {
    fn block(&mut self, block: &[Statement], counters: &[Range]) -> Option<()> {
        if counters.iter().any(|(low, high)| low > high) {
            return Some(());
        }
        block.iter().try_for_each(|statement| self.statement(statement, counters))
    }

    fn statement(&mut self, statement: &Statement, counters: &[Range]) -> Option<()> {
        match statement {
            Statement::Loop(Loop { lower, upper, step, downward, body }) => {
                // An unsigned test adds the constant to the counter, instead of subtracting it.
                let moved = if self.signed { 0 } else { (-upper.constant).max(0) };
                let (lower, upper) = (self.non_negative(lower, counters)?, range(upper, self.run, counters));
                let step = range(step, self.run, counters).0;
                let wraps = *downward && !self.signed && (upper.0 < 0 || step != 1);
                (step > 0 && !wraps).then_some(())?;
                let (low, high) = &mut self.reach.headers;
                *low = (*low).min(upper.0 - 1).min(lower.0 - if *downward { step } else { 0 });
                *high = (*high).max(lower.1.max(upper.1 + step - 1) + moved);
                self.block(body, &[counters, &[(lower.0, upper.1 - 1)]].concat())
            }
            Statement::If(condition, then, otherwise) => {
                self.condition(condition, counters)?;
                self.block(then, &self.narrowed(condition, counters))?;
                self.block(otherwise, counters)
            }
            Statement::Assign(place, _, value) => {
                self.place(place, counters)?;
                self.expression(value, counters)
            }
            Statement::Block { target, source, length } => {
                // Even an empty block needs a valid address.
                let length = self.non_negative(length, counters)?.1.max(1);
                source.iter().chain([target]).try_for_each(|access| self.access(access, length, counters))
            }
            Statement::Swap(a, b) => {
                self.swaps.push((*a, *b));
                Some(())
            }
            Statement::Exit(_, condition) => self.condition(condition, counters),
        }
    }

    /// The counters where `condition` holds, as far as it bounds one of them.
    fn narrowed(&self, condition: &Condition, counters: &[Range]) -> Vec<Range> {
        let mut narrowed = counters.to_vec();
        let Condition::NonNegative(affine) = condition else { return narrowed };
        for &(variable, coefficient) in &affine.terms {
            let Variable::Counter(depth) = variable else { continue };
            let rest =
                range(&affine.clone().plus(-coefficient, &Affine::counter(depth)), self.run, counters).1;
            let (low, high) = &mut narrowed[depth];
            match coefficient {
                1 => *low = (*low).max(-rest),
                -1 => *high = (*high).min(rest),
                _ => {}
            }
        }
        narrowed
    }

    fn condition(&mut self, condition: &Condition, counters: &[Range]) -> Option<()> {
        let Condition::Less(_, left, right) = condition else { return Some(()) };
        self.expression(left, counters)?;
        self.expression(right, counters)
    }

    fn expression(&mut self, expression: &Expression, counters: &[Range]) -> Option<()> {
        match expression {
            Expression::Read(place) => self.place(place, counters),
            Expression::Constant(_) | Expression::Index(_) => Some(()),
            Expression::Call(_, operand) => self.expression(operand, counters),
            Expression::Binary(_, left, right) => {
                self.expression(left, counters)?;
                self.expression(right, counters)
            }
            Expression::Select(condition, then, otherwise) => {
                self.condition(condition, counters)?;
                let narrowed = self.narrowed(condition, counters);
                if narrowed.iter().all(|(low, high)| low <= high) {
                    self.expression(then, &narrowed)?;
                }
                self.expression(otherwise, counters)
            }
        }
    }

    fn place(&mut self, place: &Place, counters: &[Range]) -> Option<()> {
        match place {
            Place::Cell(access) => self.access(access, 1, counters),
            Place::Scalar(_) => Some(()),
        }
    }

    fn access(&mut self, access: &Access, length: i64, counters: &[Range]) -> Option<()> {
        for (dimension, subscript) in access.subscripts.iter().enumerate() {
            let last_of = |size: usize| Some(self.run.parameters[size] - 1).filter(|&last| last >= 0);
            let greatest = match subscript {
                Subscript::Affine(affine) => self.non_negative(affine, counters)?.1,
                Subscript::Clamped(_, size) => last_of(*size)?,
                Subscript::Periodic(affine, size) => {
                    self.non_negative(affine, counters).and(last_of(*size))?
                }
                Subscript::Indirect(index) => self.access(index, 1, counters).map(|()| 7)?,
            };
            let span = if dimension + 1 == access.subscripts.len() { length } else { 1 };
            let need = &mut self.reach.needs[access.array][dimension];
            *need = (*need).max(greatest + span);
        }
        Some(())
    }

    fn non_negative(&self, affine: &Affine, counters: &[Range]) -> Option<Range> {
        Some(range(affine, self.run, counters)).filter(|&(low, _)| low >= 0)
    }
}

#[cfg(test)]
mod tests {
    use super::super::generate;
    use super::*;

    #[test]
    fn swapped_arrays_have_one_shape() {
        let mut swaps = 0;
        for program in (0..3000).map(generate::program) {
            let shapes = shapes(&program).unwrap();
            for statement in &program.body {
                let Statement::Loop(Loop { body, .. }) = statement else { continue };
                let Some(&Statement::Swap(a, b)) = body.last() else { continue };
                assert_eq!(shapes[a].declared, shapes[b].declared);
                swaps += 1;
            }
        }
        assert!(swaps > 0);
    }
}
