//! Makes a program from a seed: its types, the parts that nests are built from, and its runs.
//!
//! Each program switches on only a few odd features. One that the optimizer refuses then hides the
//! others in few programs, and most programs stay plain enough to be transformed.

use fastrand::Rng;

use super::memory;
use super::program::*;

pub fn program(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    loop {
        let program = Generator::new(rng.fork()).finish();
        if memory::shapes(&program).is_some() {
            return program;
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Feature {
    Offsets,
    Skew,
    Reversal,
    Triangles,
    Downward,
    Steps,
    ConstantBounds,
    Borders,
    Indirection,
    AffineConditions,
    DataConditions,
    Assertions,
    Exits,
    MixedTypes,
    MixedLayouts,
    Calls,
    InPlace,
}

/// How many programs in a hundred have each feature.
const FEATURES: [(Feature, u32); 17] = [
    (Feature::Offsets, 35),
    (Feature::Skew, 10),
    (Feature::Reversal, 8),
    (Feature::Triangles, 20),
    (Feature::Downward, 15),
    (Feature::Steps, 10),
    (Feature::ConstantBounds, 12),
    (Feature::Borders, 12),
    (Feature::Indirection, 3),
    (Feature::AffineConditions, 15),
    (Feature::DataConditions, 12),
    (Feature::Assertions, 10),
    (Feature::Exits, 4),
    (Feature::MixedTypes, 20),
    (Feature::MixedLayouts, 15),
    (Feature::Calls, 20),
    (Feature::InPlace, 30),
];

/// What is known of an enclosing loop's counter.
#[derive(Clone, Copy)]
pub struct Counter {
    pub least: i64,
    /// A parameter that it stays below.
    pub size: Option<usize>,
}

pub struct Generator {
    pub rng: Rng,
    pub program: Program,
    pub counters: Vec<Counter>,
    pub element: Element,
    features: Vec<Feature>,
    layout: Layout,
    /// The deepest nesting of loops whose length is a size.
    depth: usize,
}

impl Generator {
    fn new(mut rng: Rng) -> Self {
        use {Element::*, IndexType::*};
        let features =
            FEATURES.iter().filter(|(_, share)| rng.u32(..100) < *share).map(|(f, _)| *f).collect();
        let index = pick(&mut rng, &[Int, Int, Int, Int, Long, Mixed, Unsigned, Size, Size]);
        let element = pick(&mut rng, &[F64, F64, F64, F64, F32, F32, I32, I32, I32, I64, I16, U8]);
        let (layout, restrict) = (random_layout(&mut rng), rng.u32(..4) == 0);
        let (signed_data, shifted) = (!element.is_real() && rng.u32(..100) < 35, rng.u32(..100) < 12);
        let (arrays, scalars, body, runs) = Default::default();
        let program = Program { index, restrict, signed_data, shifted, arrays, scalars, body, runs };
        Self { rng, program, counters: Vec::new(), element, features, layout, depth: 0 }
    }

    fn finish(mut self) -> Program {
        for _ in 0..self.pick(&[1, 1, 1, 1, 2, 2, 3]) {
            let nest = self.idiom();
            self.program.body.extend(nest);
        }
        self.program.runs = (0..7).map(|position| self.run(position)).collect();
        self.program
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    /// Whether to use a feature at this point.
    pub fn uses(&mut self, feature: Feature, percent: u32) -> bool {
        self.features.contains(&feature) && self.chance(percent)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(&mut self.rng, choices)
    }

    pub fn size(&mut self) -> usize {
        self.rng.usize(..SIZES)
    }

    fn element(&mut self) -> Element {
        use Element::*;
        if !self.uses(Feature::MixedTypes, 50) {
            self.element
        } else if self.element.is_real() {
            self.pick(&[F64, F64, F32, F32, I32, U8])
        } else {
            self.pick(&[I64, I32, I16, I8, U8])
        }
    }

    /// An array that nothing uses yet, while there is room for one.
    pub fn new_array(&mut self, rank: usize) -> usize {
        let element = self.element();
        let layout =
            if self.uses(Feature::MixedLayouts, 70) { random_layout(&mut self.rng) } else { self.layout };
        self.add_array(Array { element, rank, layout })
    }

    pub fn add_array(&mut self, mut array: Array) -> usize {
        if array.layout == Layout::Rows && array.rank != 2 {
            array.layout = Layout::Flat;
        }
        // The last places are kept for ranks that have no array yet.
        let crowded = self.program.arrays.len() + 3 >= MAX_ARRAYS;
        if let Some(existing) = self.existing_array(array.rank).filter(|_| crowded) {
            return existing;
        }
        self.program.arrays.push(array);
        self.program.arrays.len() - 1
    }

    fn existing_array(&mut self, rank: usize) -> Option<usize> {
        let arrays = &self.program.arrays;
        self.rng.choice((0..arrays.len()).filter(|&id| arrays[id].rank == rank).collect::<Vec<_>>())
    }

    /// An array that, with the given chance, something else already uses.
    pub fn array(&mut self, rank: usize, reuse_percent: u32) -> usize {
        let reuse = self.chance(reuse_percent) || self.uses(Feature::InPlace, 35);
        self.existing_array(rank).filter(|_| reuse).unwrap_or_else(|| self.new_array(rank))
    }

    pub fn scalar(&mut self) -> Place {
        let scalar = Scalar { element: self.element(), live_out: self.chance(30) };
        self.program.scalars.push(scalar);
        Place::Scalar(self.program.scalars.len() - 1)
    }

    pub fn is_real(&self, place: &Place) -> bool {
        match place {
            Place::Cell(access) => self.program.arrays[access.array].element.is_real(),
            Place::Scalar(id) => self.program.scalars[*id].element.is_real(),
        }
    }

    /// A loop over a size less a margin at each end, or a variation on that.
    pub fn sweep(
        &mut self,
        size: usize,
        margin: i64,
        body: impl FnOnce(&mut Self, usize) -> Vec<Statement>,
    ) -> Statement {
        let margin = if self.uses(Feature::Offsets, 40) { margin.max(self.rng.i64(1..=2)) } else { margin };
        let (mut lower, mut upper) = (Affine::constant(margin), Affine::parameter(size).offset(-margin));
        let mut counter = Counter { least: margin, size: Some(size) };
        if self.uses(Feature::ConstantBounds, 40) {
            upper = Affine::constant(margin + self.pick(&[1, 2, 3, 4, 5, 8, 16, 17]));
            counter.size = None;
        } else if !self.counters.is_empty() && self.uses(Feature::Triangles, 50) {
            let outer = self.rng.usize(..self.counters.len());
            let diagonal = Affine::counter(outer).offset(self.rng.i64(0..=1));
            match self.rng.u32(..5) {
                0 | 1 => (upper, counter.size) = (diagonal, self.counters[outer].size),
                2 | 3 => lower = diagonal.offset(margin),
                _ => {
                    (lower, upper, counter.size) =
                        (diagonal.clone().offset(margin), diagonal.offset(margin + 5), None)
                }
            }
        }
        self.range(lower, upper, counter, body)
    }

    /// A loop within the given bounds. `body` gets the depth of its counter.
    pub fn range(
        &mut self,
        lower: Affine,
        upper: Affine,
        counter: Counter,
        body: impl FnOnce(&mut Self, usize) -> Vec<Statement>,
    ) -> Statement {
        let step = match self.uses(Feature::Steps, 40).then(|| self.rng.i64(1..=3)) {
            Some(1) => Affine::parameter(STRIDE),
            step => Affine::constant(step.unwrap_or(1)),
        };
        let can_descend =
            self.program.index.is_signed() || (upper.constant >= 0 && step == Affine::constant(1));
        let downward = can_descend && self.uses(Feature::Downward, 40);
        let depth = self.counters.len();
        self.counters.push(counter);
        self.depth =
            self.depth.max(self.counters.iter().filter(|counter| counter.size != Some(STEPS)).count());
        let mut body = body(self, depth);
        if let Some(exit) = self.exit() {
            body.insert(self.rng.usize(..=body.len()), exit);
        }
        self.counters.pop();
        Statement::Loop(Loop { lower, upper, step, downward, body })
    }

    fn exit(&mut self) -> Option<Statement> {
        if self.uses(Feature::Assertions, 50) {
            let beyond = Affine::counter(self.any_counter()).plus(-1, &Affine::parameter(LIMIT));
            return Some(Statement::Exit(Exit::Fail, Condition::NonNegative(beyond)));
        }
        self.uses(Feature::Exits, 40).then(|| {
            let condition = if self.rng.bool() { self.affine_condition() } else { self.data_condition() };
            Statement::Exit(self.pick(&[Exit::Break, Exit::Continue, Exit::Return, Exit::Fail]), condition)
        })
    }

    fn any_counter(&mut self) -> usize {
        self.rng.usize(..self.counters.len())
    }

    /// Between one and three different counters, in any order.
    pub fn some_counters(&mut self) -> Vec<usize> {
        let mut depths: Vec<_> = (0..self.counters.len()).collect();
        self.rng.shuffle(&mut depths);
        depths.truncate(self.pick(&[1, 2, 2, 2, 2, 3]));
        if self.chance(50) {
            depths.sort();
        }
        depths
    }

    /// `array[i][j]` for the given counters, or a variation on that.
    pub fn at(&mut self, array: usize, depths: &[usize]) -> Access {
        Access { array, subscripts: depths.iter().map(|&depth| self.subscript(depth)).collect() }
    }

    fn subscript(&mut self, depth: usize) -> Subscript {
        let (counter, plain) = (self.counters[depth], Affine::counter(depth));
        if self.uses(Feature::Offsets, 25) || self.uses(Feature::Borders, 25) {
            let offset = self.rng.i64(-2..=2);
            self.neighbor(depth, offset)
        } else if self.uses(Feature::Skew, 20) {
            let other = Affine::counter(self.any_counter());
            Subscript::Affine(if self.chance(85) {
                plain.plus(1, &other)
            } else {
                Affine::constant(self.rng.i64(0..3))
            })
        } else if let Some(size) = counter.size.filter(|_| self.uses(Feature::Reversal, 25)) {
            Subscript::Affine(Affine::parameter(size).offset(-1).plus(-1, &plain))
        } else if self.uses(Feature::Indirection, 15) {
            let array = self.add_array(Array { element: Element::I32, rank: 1, layout: Layout::Flat });
            let index = Access { array, subscripts: vec![Subscript::Affine(plain.clone())] };
            let integer = !self.program.arrays[array].element.is_real();
            if integer { Subscript::Indirect(index.into()) } else { Subscript::Affine(plain) }
        } else {
            Subscript::Affine(plain)
        }
    }

    /// A counter plus an offset, as far as that cannot be negative.
    pub fn neighbor(&mut self, depth: usize, offset: i64) -> Subscript {
        let (counter, plain) = (self.counters[depth], Affine::counter(depth));
        match counter.size.filter(|_| offset != 0 && self.uses(Feature::Borders, 90)) {
            Some(size) if self.rng.bool() => Subscript::Clamped(plain.offset(offset), size),
            Some(size) if offset > 0 => Subscript::Periodic(plain.offset(offset), size),
            Some(size) => Subscript::Periodic(plain.plus(1, &Affine::parameter(size)).offset(-1), size),
            None => Subscript::Affine(plain.offset(offset.max(-counter.least))),
        }
    }

    /// A read of some array at the given counters.
    pub fn read(&mut self, depths: &[usize], reuse_percent: u32) -> Expression {
        let array = self.array(depths.len(), reuse_percent);
        Expression::cell(self.at(array, depths))
    }

    pub fn constant(&mut self) -> Expression {
        Expression::Constant(self.pick(&[1, 1, 2, 2, 3, 5, 7, -1, -3]))
    }

    pub fn expression(&mut self, height: usize) -> Expression {
        use Operator::*;
        if height == 0 || self.chance(15) {
            return self.leaf();
        }
        let left = self.expression(height - 1);
        if self.uses(Feature::Calls, 25) {
            let function =
                self.pick(&[Function::Negate, Function::Magnitude, Function::Root, Function::UncheckedRoot]);
            return Expression::Call(function, left.into());
        }
        let right = self.expression(height - 1);
        match self.condition(20) {
            Some(condition) => Expression::Select(condition, left.into(), right.into()),
            None => {
                let operator = self.pick(&[
                    Add, Add, Add, Add, Subtract, Subtract, Multiply, Multiply, Multiply, Multiply, Divide,
                    Minimum, Maximum,
                ]);
                Expression::binary(operator, left, right)
            }
        }
    }

    fn leaf(&mut self) -> Expression {
        match self.rng.u32(..20) {
            0 | 1 => self.constant(),
            2 => Expression::Index(Affine::counter(self.any_counter())),
            3 | 4 if !self.program.scalars.is_empty() => {
                Expression::Read(Place::Scalar(self.rng.usize(..self.program.scalars.len())))
            }
            5 if self.uses(Feature::AffineConditions, 100) => self.padded_read(),
            _ => {
                let depths = self.some_counters();
                self.read(&depths, 55)
            }
        }
    }

    /// `i >= 1 ? A[i - 1][j] : 0`, where only the condition keeps the access in bounds.
    fn padded_read(&mut self) -> Expression {
        let depths = self.some_counters();
        let array = self.array(depths.len(), 50);
        let mut access = self.at(array, &depths);
        let dimension = self.rng.usize(..depths.len());
        let counter = Affine::counter(depths[dimension]);
        let (subscript, inside) = match self.counters[depths[dimension]].size.filter(|_| self.rng.bool()) {
            Some(size) => (counter.clone().offset(1), Affine::parameter(size).plus(-1, &counter).offset(-2)),
            None => (counter.clone().offset(-1), counter.offset(-1)),
        };
        access.subscripts[dimension] = Subscript::Affine(subscript);
        Expression::Select(
            Condition::NonNegative(inside),
            Expression::cell(access).into(),
            Expression::Constant(0).into(),
        )
    }

    fn condition(&mut self, percent: u32) -> Option<Condition> {
        if self.uses(Feature::AffineConditions, percent) {
            Some(self.affine_condition())
        } else {
            self.uses(Feature::DataConditions, percent).then(|| self.data_condition())
        }
    }

    fn affine_condition(&mut self) -> Condition {
        let (a, b) = (Affine::counter(self.any_counter()), Affine::counter(self.any_counter()));
        let (size, offset) = (Affine::parameter(self.size()), self.rng.i64(-3..=1));
        match self.rng.u32(..8) {
            0 | 1 => Condition::NonNegative(a.plus(-1, &b).offset(offset)),
            2 => Condition::NonNegative(a.offset(offset - 2)),
            3 => Condition::NonNegative(size.plus(-1, &a).plus(-1, &b)),
            4 => Condition::NonNegative(size.offset(offset - 6)),
            5 => Condition::Zero(a.plus(-1, &b)),
            6 => Condition::Zero(a.offset(offset.min(0))),
            _ => Condition::Multiple(a.plus(self.rng.i64(0..=1), &b), self.rng.i64(2..=3)),
        }
    }

    fn data_condition(&mut self) -> Condition {
        let depths = self.some_counters();
        let (left, right) = (self.read(&depths, 50), self.leaf());
        let element =
            if self.element.is_real() { self.pick(&[self.element, Element::F64]) } else { self.element };
        Condition::Less(element, left.into(), right.into())
    }

    /// An assignment, perhaps under a condition.
    pub fn assign(&mut self, place: Place, operator: Option<Operator>, value: Expression) -> Statement {
        // Converting a real to an integer is undefined if it is out of range.
        let value = if self.is_real(&place) || !self.element.is_real() { value } else { self.truth(value) };
        let statement = Statement::Assign(place.clone(), operator, value);
        let Some(condition) = (!self.counters.is_empty()).then(|| self.condition(35)).flatten() else {
            return statement;
        };
        let otherwise = self.chance(30).then(|| Statement::Assign(place, operator, self.constant()));
        Statement::If(condition, vec![statement], otherwise.into_iter().collect())
    }

    fn truth(&self, value: Expression) -> Expression {
        let negative = Condition::Less(self.element, value.into(), Expression::Constant(0).into());
        Expression::Select(negative, Expression::Constant(3).into(), Expression::Constant(2).into())
    }

    /// The first runs are ordinary, so that a guard passes. The later ones break its assumptions.
    fn run(&mut self, position: usize) -> Run {
        const EDGES: [i64; 24] =
            [2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 15, 16, 17, 23, 24, 25, 31, 32, 33, 47, 63, 64, 65];
        let largest = [600, 600, 260, 70, 26, 13][self.depth.min(5)];
        let smallest = self.pick(&[0, 1, 1]);
        let mut size = || match position {
            0 => self.rng.i64(largest * 2 / 3..=largest),
            1 => self.rng.i64(9..=largest.min(40)),
            2 if self.rng.bool() => self.rng.i64(smallest..=3),
            _ => self.pick(&EDGES).min(largest),
        };
        let mut sizes = [size(), size(), size()];
        if position != 1 && self.chance(20) {
            sizes = [sizes[0]; SIZES];
        }
        let hostile = position >= 4;
        let limit =
            if hostile && self.chance(50) { sizes[self.size()] - self.rng.i64(0..=2) } else { 1 << 20 };
        let steps = self.rng.i64(if position < 2 { 3..=9 } else { 0..=6 });
        Run {
            parameters: [sizes[0], sizes[1], sizes[2], steps, self.rng.i64(1..=3), limit.max(0)],
            padding: if hostile { self.pick(&[0, 0, -1, -2, -100]) } else { self.pick(&[0, 0, 1, 5]) },
            overlap: if hostile { self.overlap(sizes) } else { None },
            rows: match self.rng.u32(..3) {
                0 => RowOrder::Ascending,
                1 if hostile => RowOrder::Repeated,
                _ => RowOrder::Shuffled,
            },
            guard_ends: self.rng.u16(..) | self.rng.u16(..),
            special_values: position == 3,
            origin: match position {
                0 => Origin::Zero,
                1 => Origin::Across(self.pick(&[7, 15, 16])),
                2 => Origin::Top,
                _ => {
                    let bit = self.pick(&[31, 32, 38, 63]);
                    self.pick(&[Origin::Top, Origin::Bottom, Origin::Across(bit), Origin::Across(bit)])
                }
            },
        }
    }

    fn overlap(&mut self, sizes: [i64; SIZES]) -> Option<Overlap> {
        let arrays = &self.program.arrays;
        let pairs = (0..arrays.len()).flat_map(|guest| (0..guest).map(move |host| (host, guest)));
        // C lets two struct types overlap no more than two element types.
        let shareable = |id: usize| !matches!(arrays[id].layout, Layout::Local | Layout::Records);
        let pairs =
            pairs.filter(|&(a, b)| arrays[a].element == arrays[b].element && shareable(a) && shareable(b));
        let (host, guest) = self.rng.choice(pairs.collect::<Vec<_>>()).filter(|_| !self.program.restrict)?;
        // Some offsets leave just one element, or none, in common.
        let (row, rows) = (self.pick(&sizes), self.pick(&sizes));
        let offset = self.pick(&[0, 0, 1, 2, row - 1, row, row + 1, row * rows - 1, row * rows]).max(0);
        Some(Overlap { host, guest, offset })
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn random_layout(rng: &mut Rng) -> Layout {
    use Layout::*;
    pick(
        rng,
        &[
            Flat, Flat, Flat, Leading, Leading, Variable, Variable, Variable, Fixed, Fixed, Records,
            Descriptor, Rows,
        ],
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_one_program() {
        for seed in 0..200 {
            assert_eq!(program(seed), program(seed));
            assert_ne!(program(seed), program(seed + 1));
        }
    }
}
