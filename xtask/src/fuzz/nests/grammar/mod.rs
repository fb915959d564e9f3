//! Derives a random kernel from a grammar.
//!
//! ```text
//! kernel     = nest+ | repeat { nest+ [swap] [call] }
//! nest       = [set-up] [test] loop { nest | statement+ } [use]            nests.rs, ranges.rs, intervals.rs
//! statement  = [test] place [op]= value | search | fill | call | exit      statements.rs, updates.rs, long_bodies.rs
//! value      = product | neighbours | tree of operands                     values.rs
//! operand    = array[subscript]... | scalar | counter | constant           accesses.rs
//! ```
//!
//! No production is a whole algorithm. A product of matrices is an assignment that lacks one axis; with
//! triangular bounds and operands in place it is a factorization or an interval recurrence; neighbours
//! in place make a wavefront, and under a repetition a stencil.

mod accesses;
mod dialect;
mod intervals;
mod long_bodies;
mod nests;
mod ranges;
mod statements;
mod updates;
mod values;

use fastrand::Rng;

use self::dialect::Dialect;
pub use self::dialect::Feature;
use super::program::*;

/// Some leave one lane busy in their last vector.
const CONSTANT_SIZES: [i64; 9] = [3, 8, 17, 33, 64, 65, 96, 100, 256];

/// The kernel has no runs yet.
pub fn kernel(rng: &mut Rng, wanted: &[Feature]) -> Program {
    // A long kernel takes longer to build, and is likelier to be refused for one of its parts.
    let limit = [3, 5, 5, 8, 8, 8, 12, 12, 16, 32][rng.usize(..10)] + 2 * wanted.len();
    let derive = |_| {
        let mut generator = Generator::new(rng.fork(), wanted);
        generator.program.body = generator.body();
        let extra = [
            (Feature::LineSolves, 60),
            (Feature::Fields, 16),
            (Feature::Packings, 6),
            (Feature::TestedSums, 3),
            (Feature::Residuals, 3),
            (Feature::Intervals, 3),
        ];
        let extra = extra.into_iter().filter(|&(feature, _)| generator.dialect.has(feature)).map(|own| own.1);
        (length(&generator.program.body) <= limit + extra.sum::<usize>()).then_some(generator.program)
    };
    (0..).find_map(derive).expect("some kernel is short")
}

/// The number of statements, with each loop as half of one.
fn length(block: &[Statement]) -> usize {
    fn halves(block: &[Statement]) -> usize {
        let of = |statement: &Statement| match statement {
            Statement::Loop(header) => 1 + halves(&header.body),
            Statement::If(_, then, otherwise) => halves(then) + halves(otherwise),
            _ => 2,
        };
        block.iter().map(of).sum()
    }
    halves(block) / 2
}

struct Generator {
    rng: Rng,
    dialect: Dialect,
    program: Program,
    /// What most arrays are like.
    element: Element,
    layout: Layout,
    restrict_percent: u32,
    /// How far loops stay from the borders, to leave room for neighbours.
    margin: i64,
    scope: Scope,
    /// The arrays that have been assigned, the latest last.
    written: Vec<usize>,
    /// What the next assignment should assign.
    pending_target: Option<Place>,
    /// What the next value should read.
    pending_operand: Option<Value>,
    /// Statements to put before the open loop at the given depth.
    hoisted: Vec<(usize, Statement)>,
    /// The scalars that are used after all loops.
    results: Vec<usize>,
}

/// What the loops around a statement offer it.
#[derive(Clone, Default)]
struct Scope {
    /// The first value of each open loop.
    starts: Vec<Index>,
    axes: Vec<Axis>,
    scalars: Vec<usize>,
}

/// Something that subscripts can follow: a counter, or an index derived from counters.
#[derive(Clone, PartialEq)]
struct Axis {
    index: Index,
    /// The parameter that it stays below.
    size: usize,
    least: i64,
    /// Whether it starts at an outer axis.
    is_above: bool,
}

impl Generator {
    fn new(mut rng: Rng, wanted: &[Feature]) -> Self {
        use IndexType::*;
        let dialect = Dialect::random(&mut rng, wanted);
        let program = Program {
            index: [Int, Int, Int, Int, Long, Long, Long, Mixed, Unsigned, Size][rng.usize(..10)],
            signed_data: rng.u32(..100) < 20,
            shifted: rng.u32(..100) < 5,
            constant_sizes: [None; SIZES],
            arrays: Vec::new(),
            scalars: Vec::new(),
            locals: 0,
            body: Vec::new(),
            runs: Vec::new(),
        };
        let mut generator = Self {
            restrict_percent: [0, 0, 50, 100][rng.usize(..4)],
            margin: if dialect.has(Feature::Neighbours) { [1, 1, 1, 2][rng.usize(..4)] } else { 0 },
            element: Element::F64,
            layout: Layout::Flat,
            scope: Scope::default(),
            written: Vec::new(),
            pending_target: None,
            pending_operand: None,
            hoisted: Vec::new(),
            results: Vec::new(),
            rng,
            dialect,
            program,
        };
        (generator.element, generator.layout) = (generator.any_element(), generator.any_layout());
        if generator.uses(Feature::NarrowIntegers) {
            generator.element = generator.pick(&[Element::I8, Element::U8, Element::I16]);
        }
        // Integers may be added and compared in any order, which LLVM does by itself.
        if [Feature::Peaks, Feature::Residuals].into_iter().any(|feature| generator.uses(feature)) {
            generator.element = generator.pick(&[Element::F64, Element::F32]);
        }
        if generator.dialect.has(Feature::Edges) && generator.rng.bool() {
            generator.layout = Layout::Rows;
        }
        // Only an integer can be both data and an index.
        if generator.dialect.has(Feature::Cancellation) {
            generator.element = generator.pick(&[Element::I32, Element::I32, Element::I64]);
        }
        for size in 0..SIZES {
            if generator.uses(Feature::ConstantSizes) {
                generator.program.constant_sizes[size] = Some(generator.pick(&CONSTANT_SIZES));
            }
        }
        generator
    }

    fn body(&mut self) -> Block {
        let mut body = if self.uses(Feature::Repetition) { self.repetition() } else { self.sequence(1) };
        for id in std::mem::take(&mut self.results) {
            body.push(Statement::Observe(self.program.scalars[id], Value::scalar(id)));
        }
        body
    }

    fn repetition(&mut self) -> Block {
        let steps = Index::Parameter(STEPS);
        let header = Self::upward(Index::Constant(0), steps);
        self.inside(header, |g, counter| {
            if g.chance(20) {
                g.scope.axes.push(Axis { index: counter.clone(), size: STEPS, least: 0, is_above: false });
            }
            let steps = g.follower(&counter);
            let mut body = g.sequence(2);
            body.extend(steps);
            body.extend(g.swap());
            body.extend(g.uses(Feature::Calls).then(Self::call));
            body
        })
    }

    /// Offers the next value a number that follows the innermost open loop. Returns what ends that loop's body.
    fn follower(&mut self, counter: &Index) -> Block {
        if !self.uses(Feature::Followers) {
            return Vec::new();
        }
        let depth = self.scope.starts.len() - 1;
        let [own, step, other, kept] = [(); 4].map(|()| self.new_local());
        let (width, stride) = (Index::Parameter(WIDTH), Index::Parameter(STRIDE));
        self.pending_operand = Some(Value::Index(Index::Local(own)));
        for (local, start) in [(own, width.clone().offset(-1)), (step, stride), (other, width.clone())] {
            self.hoisted.push((depth, Statement::Define(local, start)));
        }
        if self.rng.bool() {
            return vec![Statement::Define(own, width.with(IndexOperator::Add, counter.clone()))];
        }
        let mut block =
            vec![Statement::Define(own, Index::Local(own).with(IndexOperator::Add, Index::Local(step)))];
        let exchange = [(kept, step), (step, other), (other, kept)];
        block.extend(exchange.map(|(to, from)| Statement::Define(to, Index::Local(from))));
        block
    }

    /// Nests one after the other, often of one shape so that they can be fused.
    fn sequence(&mut self, usual_count: usize) -> Block {
        let depths: &[_] = match (self.dialect.has(Feature::Triangles), self.scope.starts.is_empty()) {
            (true, _) => &[2, 3, 3, 3],
            (false, true) => &[1, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 4],
            (false, false) => &[1, 1, 2, 2, 2, 2, 2, 3],
        };
        let depth = self.pick(depths);
        let mut shape = self.shape(depth);
        let mut block = Vec::new();
        for position in 0..self.pick(&[1, usual_count, usual_count, usual_count, 2, 3]) {
            if position > 0 {
                block.extend(self.uses(Feature::Calls).then(Self::call));
                if self.chance(25) {
                    let depth = self.pick(depths);
                    shape = self.shape(depth);
                }
            }
            block.extend(self.nest(&shape));
        }
        block
    }

    /// The sizes of `depth` nested loops.
    fn shape(&mut self, depth: usize) -> Vec<usize> {
        let first = self.pick(&[0, 0, 0, 1]);
        (0..depth).map(|level| if self.uses(Feature::Square) { 0 } else { (first + level) % SIZES }).collect()
    }

    /// Exchanges the latest result with an array of the same kind.
    fn swap(&mut self) -> Option<Statement> {
        let result = *self.written.last()?;
        let array = self.program.arrays[result].clone();
        let other =
            self.program.arrays.iter().enumerate().position(|(id, other)| id != result && *other == array)?;
        (array.may_share_memory() && self.chance(40)).then_some(Statement::Swap(result, other))
    }

    fn call() -> Statement {
        Statement::Observe(Element::I32, Value::Constant(0))
    }

    /// Puts what `body` returns in a loop, after whatever it has hoisted out of that loop.
    fn inside(&mut self, mut header: Loop, body: impl FnOnce(&mut Self, Index) -> Block) -> Block {
        let outer = self.scope.clone();
        let depth = outer.starts.len();
        header.counter = depth;
        self.scope.starts.push(if header.downward {
            header.upper.clone().offset(-1)
        } else {
            header.lower.clone()
        });
        header.body = body(self, Index::Counter(depth));
        self.scope = outer;
        let (here, further_out) = self.hoisted.drain(..).partition::<Vec<_>, _>(|&(at, _)| at == depth);
        self.hoisted = further_out;
        here.into_iter().map(|(_, statement)| statement).chain([Statement::Loop(header)]).collect()
    }

    fn upward(lower: Index, upper: Index) -> Loop {
        Loop { counter: 0, lower, upper, step: Index::Constant(1), downward: false, body: Vec::new() }
    }

    fn new_scalar(&mut self) -> usize {
        let element = self.usual_element();
        self.program.scalars.push(element);
        self.program.scalars.len() - 1
    }

    fn new_local(&mut self) -> usize {
        self.program.locals += 1;
        self.program.locals - 1
    }

    fn usual_element(&mut self) -> Element {
        if self.uses(Feature::MixedTypes) { self.any_element() } else { self.element }
    }

    fn any_element(&mut self) -> Element {
        use Element::*;
        self.pick(&[F64, F64, F64, F64, F32, F32, F32, I64, I32, I32, I32, I16, I8, U8, U8])
    }

    fn any_layout(&mut self) -> Layout {
        use Layout::*;
        let common =
            [Flat, Flat, Variable, Variable, Variable, Leading, Leading, Descriptor, Descriptor, Rows, Rows];
        let rare = [Fixed, Fixed, Strided, Strided, Records, Bytes(0), Bytes(0)];
        self.pick(&[&common[..], &rare].concat())
    }

    fn uses(&mut self, feature: Feature) -> bool {
        self.chance(self.dialect.percent(feature))
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }
}
