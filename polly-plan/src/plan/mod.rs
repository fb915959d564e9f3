//! A new way to run a model: order, storage and copies. Code generation decides nothing beyond it.

use crate::math::{Aff, System, Term, Var};
use crate::model::{Access, ArrayId, ExprId, Model};

mod records;
mod turns;

pub use records::{Part, RecordStore, Records};
pub use turns::{TestedSum, Turns};

/// Creating threads takes milliseconds, so a nest waits until it has had enough work for them
/// this many times over, in one call or in several.
pub const WARM_UP_SHARES: i64 = 32;

/// Some instances of a statement, and when they run.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Piece {
    pub stmt: usize,
    /// Which instances, over the statement's counters and the levels around the piece.
    pub splits: Vec<Aff>,
    /// For each loop around the piece, outermost first: its level, and the value that it runs over.
    pub bindings: Vec<(Var, Aff)>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Step {
    /// One value at a time.
    Point,
    /// Windows of this many values; the level is a window's first. Where windows start is left open.
    Tile(Aff),
    /// Groups of consecutive values go through the body together, statement by statement, with the
    /// rows of a group in order.
    Rows(i64),
    /// The same, in the lanes of vectors.
    Lanes { lanes: i64, vectors: i64 },
}

impl Step {
    /// How many values run together.
    pub fn group(&self) -> Option<i64> {
        match *self {
            Step::Rows(rows) => Some(rows),
            Step::Lanes { lanes, vectors } => Some(lanes * vectors),
            Step::Point | Step::Tile(_) => None,
        }
    }

    /// Adds what a loop says about the value that it runs over.
    pub fn bind(&self, system: System, level: Var, value: &Aff) -> System {
        match self {
            Step::Tile(size) => system.and(value.clone() - level).and(size.clone() + level - value - 1),
            _ => system.and_zero(value.clone() - level),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub level: Var,
    pub step: Step,
    /// A tile's level that groups must start a whole number of groups from.
    pub anchor: Option<Var>,
    /// Whether its iterations are independent, and whether threads share them. If they share a loop
    /// that is not parallel, its body is a loop over tiles, and each waits until the iteration before
    /// has passed the end of that tile.
    pub is_parallel: bool,
    pub is_threaded: bool,
    /// How many values of a `Point` loop one pass through its code takes, one after the other.
    pub unroll: i64,
    /// Whether masks are cheap enough for the last lanes of a row.
    pub masks_tail: bool,
    /// Whether the vectors of a long row start where they are stored aligned.
    pub aligns_stores: bool,
    /// Whether the lanes beyond the loop's end repeat its last value, so that one body without masks serves all
    /// groups. For one vector of independent iterations, which then load and store the same as that lane does.
    pub repeats_last: bool,
    /// Whether its vectors lie along whole [`Records`], in each version of the body that has that form.
    pub spans_records: bool,
    /// If not zero, the lines of so many values later are fetched meanwhile.
    pub look_ahead: i64,
}

impl Loop {
    pub fn new(level: Var, step: Step) -> Self {
        Self {
            level,
            step,
            anchor: None,
            is_parallel: false,
            is_threaded: false,
            unroll: 1,
            masks_tail: false,
            aligns_stores: false,
            repeats_last: false,
            spans_records: false,
            look_ahead: 0,
        }
    }
}

/// `origin <= index < origin + extent`. Only the index mentions counters.
#[derive(Clone, Debug)]
pub struct Dimension {
    pub index: Aff,
    pub origin: Aff,
    pub extent: Aff,
}

/// Copies the values of an expression, in the order in which a register tile reads them.
#[derive(Clone, Debug)]
pub struct Pack {
    pub value: ExprId,
    /// Over the dimensions' counters, and what is fixed outside.
    pub domain: Vec<Aff>,
    /// The counter whose groups are contiguous, and the loop that makes those groups.
    pub across: Dimension,
    pub group: Loop,
    pub along: Vec<Dimension>,
}

/// Tries the one test on data that all pieces of the body are under, for all their instances. If it always
/// passes they run without it, and only then do they read from the copies inside.
#[derive(Clone, Debug)]
pub struct Survey {
    pub test: ExprId,
    /// Those that the test varies with inside the body, outermost first.
    pub counters: Vec<Var>,
    /// Over them, and what is fixed outside.
    pub domain: Vec<Aff>,
}

/// Keeps cells in registers while the body runs.
#[derive(Clone, Debug)]
pub struct Hold {
    pub cell: Access,
    pub is_written: bool,
    /// Its users are under a test on data, so it is loaded when one first runs, and stored only then.
    pub is_lazy: bool,
    /// Where the cell is used at all, over what is fixed outside.
    pub domain: Vec<Aff>,
}

/// Where a private array is kept while the body runs.
#[derive(Clone, Debug)]
pub struct Layout {
    pub array: ArrayId,
    /// The subscripts that vary inside the body, outermost in memory first: the position of each,
    /// its origin and its extent. With none, the array is a register.
    pub dimensions: Vec<(usize, Aff, Aff)>,
}

/// Keeps only the latest rows of a temporary array. The body is a loop over tiles, each of which uses so many
/// rows from its level plus `origin` on. Row `r` lies in place `r % rows`.
#[derive(Clone, Debug)]
pub struct Ring {
    pub array: ArrayId,
    pub origin: i64,
    /// A power of two.
    pub rows: i64,
    /// The origin and the extent of each further subscript.
    pub columns: Vec<(Aff, Aff)>,
}

/// The loops with which a kernel begins: so many whose iterations are blocks, and then so many whose
/// iterations are a block's threads. Each of the latter is anchored at one of the former.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub blocks: usize,
    pub threads: usize,
}

impl Grid {
    /// The loops of the blocks, those of the threads, and what each thread runs.
    pub fn split(self, mut node: &Node) -> Option<(Vec<&Loop>, Vec<&Loop>, &Node)> {
        let mut loops = Vec::new();
        while loops.len() < self.blocks + self.threads {
            let Node::Within(Frame::Loop(own), body) = node else { return None };
            loops.push(own);
            node = body;
        }
        let threads = loops.split_off(self.blocks);
        Some((loops, threads, node))
    }
}

/// The threads of a block together copy a rectangle of an operand to shared memory.
#[derive(Clone, Debug)]
pub struct Stage {
    pub value: ExprId,
    /// Over the dimensions' counters, and those that the whole block shares.
    pub domain: Vec<Aff>,
    /// The steps of a sum, and the threads.
    pub along: Dimension,
    pub across: Dimension,
    /// The cells from one step to the next in the copy.
    pub pitch: i64,
    /// Whether neighbouring threads load neighbouring steps.
    pub is_read_along: bool,
}

#[derive(Clone, Debug)]
pub enum Frame {
    Loop(Loop),
    Pack(Pack),
    Survey(Survey),
    Hold(Vec<Hold>),
    Declare(Layout),
    Ring(Ring),
    /// Around pieces in a loop in lanes: one lane after the other runs all of them.
    InTurn,
    /// The body runs on a GPU.
    Kernel(Grid),
    Stage(Vec<Stage>),
}

#[derive(Clone, Debug)]
pub enum Node {
    Run(Piece),
    Sequence(Vec<Node>),
    Within(Frame, Box<Node>),
}

impl Node {
    pub fn sequence(mut nodes: Vec<Node>) -> Node {
        if nodes.len() == 1 { nodes.remove(0) } else { Node::Sequence(nodes) }
    }

    pub fn within(self, frame: Frame) -> Node {
        Node::Within(frame, Box::new(self))
    }

    /// Each piece, in order, with the frames between here and it.
    pub fn leaves(&self) -> Vec<Leaf<'_>> {
        self.leaves_of(&|_| true)
    }

    /// Those of some statements.
    pub fn leaves_of(&self, is_wanted: &impl Fn(usize) -> bool) -> Vec<Leaf<'_>> {
        let (mut leaves, mut frames, mut pending) = (Vec::new(), Vec::new(), vec![(self, 0)]);
        while let Some((node, depth)) = pending.pop() {
            frames.truncate(depth);
            match node {
                Node::Run(piece) if is_wanted(piece.stmt) => {
                    leaves.push(Leaf { piece, frames: frames.clone() })
                }
                Node::Run(_) => {}
                Node::Sequence(nodes) => pending.extend(nodes.iter().rev().map(|node| (node, depth))),
                Node::Within(frame, body) => {
                    frames.push(frame);
                    pending.push((body, depth + 1));
                }
            }
        }
        leaves
    }
}

pub struct Leaf<'a> {
    pub piece: &'a Piece,
    pub frames: Vec<&'a Frame>,
}

impl<'a> Leaf<'a> {
    /// The position among its frames of a survey of its test.
    pub fn survey(&self) -> Option<usize> {
        self.frames.iter().position(|frame| matches!(frame, Frame::Survey(_)))
    }

    pub fn loops(&self) -> impl Iterator<Item = &'a Loop> {
        self.frames.iter().filter_map(|frame| if let Frame::Loop(own) = frame { Some(own) } else { None })
    }
}

impl Piece {
    pub fn whole(stmt: usize) -> Self {
        Self { stmt, splits: Vec::new(), bindings: Vec::new() }
    }

    pub fn value_at(&self, level: Var) -> &Aff {
        &self
            .bindings
            .iter()
            .find(|binding| binding.0 == level)
            .expect("a piece is bound to each loop around it")
            .1
    }

    /// Its instances, over its counters and the levels of these loops.
    pub fn instances<'a>(&self, model: &Model, loops: impl IntoIterator<Item = &'a Loop>) -> System {
        let own = model.system(&model.stmts[self.stmt].place.domain).and_all(&self.splits);
        loops
            .into_iter()
            .fold(own, |system, around| around.step.bind(system, around.level, self.value_at(around.level)))
    }
}

/// A statement whose test on data must nearly always pass, or the original is faster.
#[derive(Clone, Debug)]
pub struct Samples {
    pub stmt: usize,
    /// For each of its loops, how far apart the test is tried. At least one.
    pub gaps: Vec<Aff>,
}

/// The gain over the original loops that the cost model expects.
#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    /// With data that fits the caches, and with data that comes from memory.
    pub cached: f64,
    pub streamed: f64,
    /// The original's cycles in those two cases, for each instance of its most frequent statement.
    pub original_cycles: [f64; 2],
    /// Whether the work of that statement grows faster than any of its arrays, as in a product.
    pub reuses_data: bool,
}

impl Prediction {
    /// Those of the new loops, likewise.
    pub fn new_cycles(self) -> [f64; 2] {
        [self.original_cycles[0] / self.cached, self.original_cycles[1] / self.streamed]
    }

    /// The same new loops against another prediction's original.
    pub fn against(self, other: Self) -> Self {
        let [cached, streamed] = [0, 1].map(|end| other.original_cycles[end] / self.new_cycles()[end]);
        Self { cached, streamed, ..other }
    }
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub root: Node,
    /// A name for each level.
    pub levels: Vec<String>,
    /// The formulas of the parameters that the plan adds, which are numbered after the model's.
    pub derived: Vec<Term>,
    pub mostly_runs: Option<Samples>,
    pub prediction: Option<Prediction>,
    /// The new loops pay only if all of these are at least zero.
    pub thresholds: Vec<Term>,
    /// How many times over there is enough work for threads, less one.
    pub thread_threshold: Term,
    /// What was done, for the remark.
    pub notes: Vec<String>,
}

impl Plan {
    pub fn new(root: Node, levels: Vec<String>) -> Self {
        Self {
            root,
            levels,
            derived: Vec::new(),

            mostly_runs: None,
            prediction: None,
            thresholds: Vec::new(),
            thread_threshold: 0.into(),
            notes: Vec::new(),
        }
    }
}
