//! A random program: one kernel, and the circumstances in which it runs.
//!
//! Any tree of these types is C that compiles. Whether a run is *valid* is found by tracing it (see
//! tests/fuzz/trace.c), so neither the grammar nor the shrinker has to prove that.

/// The kernel's integer parameters: three sizes, then those below.
pub const PARAMETERS: [&str; 7] = ["n", "m", "p", "steps", "width", "stride", "limit"];
pub const SIZES: usize = 3;
/// How often a sequence of nests is repeated.
pub const STEPS: usize = 3;
/// The size of windows and bands.
pub const WIDTH: usize = 4;
pub const STRIDE: usize = 5;
/// What assertions compare counters with. In most runs no counter reaches it.
pub const LIMIT: usize = 6;

pub type Parameters = [i64; PARAMETERS.len()];
pub type Block = Vec<Statement>;

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub index: IndexType,
    /// Integer data is computed in signed types, and kept small.
    pub signed_data: bool,
    /// Each loop counts from the parameter `origin`, and its body subtracts that again.
    pub shifted: bool,
    /// The sizes that the compiler can see.
    pub constant_sizes: [Option<i64>; SIZES],
    pub arrays: Vec<Array>,
    pub scalars: Vec<Element>,
    /// How many `Index::Local`s there are.
    pub locals: usize,
    pub body: Block,
    pub runs: Vec<Run>,
}

/// The type of the counters and parameters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IndexType {
    Int,
    Long,
    /// `long` counters with `int` parameters.
    Mixed,
    Unsigned,
    Size,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    F64,
    F32,
    I64,
    I32,
    I16,
    I8,
    U8,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub element: Element,
    /// For each dimension, the parameter that its extent follows.
    pub sizes: Vec<usize>,
    pub layout: Layout,
    pub restrict: bool,
    pub contents: Contents,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// `A[i * m + j]`
    Flat,
    /// `A[i * A_0 + j]`
    Leading,
    /// `A[i * A_0 + j * A_1]`
    Strided,
    /// `double A[][m]`
    Variable,
    /// `double A[][40]`
    Fixed,
    /// `A[i * m + j].value`
    Records,
    /// `A->data[i * A->pitches[0] + j]`
    Descriptor,
    /// `double **A`
    Rows,
    /// Unaligned cells, which start this many bytes apart and so may share bytes.
    Bytes(i64),
    /// A work array on the kernel's stack.
    Local,
    /// The same, with a length that is known only at run time.
    VariableLocal,
}

/// What an array holds before a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Contents {
    Any,
    /// With zeros: see `Run::zeros`.
    Sparse,
    /// Less than `SMALL`.
    Small,
    /// Less than this parameter.
    Below(usize),
    /// Small numbers, and the limits of the type.
    Extreme,
    /// Each cell is up to `SMALL` more than the one before.
    Ascending,
}

pub const SMALL: i64 = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Loop(Loop),
    If(Condition, Block, Block),
    /// With an operator, a compound assignment.
    Assign(Place, Option<Operator>, Value),
    /// Sets an `Index::Local`.
    Define(usize, Index),
    /// `memset` or, with a source, `memmove` along the last dimension.
    Fill {
        target: Access,
        source: Option<Access>,
        length: Index,
    },
    /// Hides a local array, until the block ends, behind a new one that holds nothing yet.
    Allocate {
        array: usize,
        on_heap: bool,
    },
    /// Exchanges the pointers to two arrays.
    Swap(usize, usize),
    /// Passes a value to a function in another file, which minds the order of its calls.
    Observe(Element, Value),
    Exit(Exit),
}

/// Counts within `lower..upper`.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    /// The number of its `Index::Counter`.
    pub counter: usize,
    pub lower: Index,
    pub upper: Index,
    pub step: Index,
    pub downward: bool,
    pub body: Block,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Break,
    Continue,
    Return,
    Fail,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Indices(Relation, Index, Index),
    /// In `size_t`, where negative numbers are the greatest.
    UnsignedIndices(Relation, Index, Index),
    /// Compares data in the given type.
    Values(Relation, Element, Value, Value),
    Both(Box<Condition>, Box<Condition>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Less,
    AtLeast,
    Equal,
    Unequal,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Cell(Access),
    Scalar(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    pub array: usize,
    pub subscripts: Vec<Index>,
}

/// An integer in a bound, a subscript or a test. It has the type of the counters.
#[derive(Clone, Debug, PartialEq)]
pub enum Index {
    Constant(i64),
    Parameter(usize),
    /// A size, read from the descriptor of an array.
    Field {
        array: usize,
        size: usize,
    },
    Counter(usize),
    Local(usize),
    Cell(Access),
    Binary(IndexOperator, Box<Index>, Box<Index>),
    Select(Box<Condition>, Box<Index>, Box<Index>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IndexOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Minimum,
    Maximum,
    And,
    /// In the unsigned twin of the counters' type.
    WrappingAdd,
    /// In `uint8_t`.
    ByteAdd,
}

/// Computed in the type of the place that it is assigned to.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Read(Place),
    /// That many quarters in floating point. Products of such constants are exact, so it does not
    /// matter whether the compiler folds them out of a fused multiply-add.
    Constant(i64),
    Index(Index),
    Call(Function, Box<Value>),
    Binary(Operator, Box<Value>, Box<Value>),
    Select(Box<Condition>, Box<Value>, Box<Value>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Minimum,
    Maximum,
}

/// For integers, each stands for some bit operation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Negate,
    Magnitude,
    Root,
    /// Sets `errno` on negative data, as `Logarithm` does.
    UncheckedRoot,
    Logarithm,
    /// Of a constant, by the argument. Sets `errno` on a zero.
    Remainder,
    Exponential,
    Sine,
    Power,
    /// Defined in the same file.
    Helper,
}

/// One set of sizes and data for the kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub parameters: Parameters,
    /// Added to each leading dimension. Rows overlap if it is negative.
    pub padding: i64,
    /// The distance between neighbours in a strided array.
    pub element_stride: i64,
    /// Leading dimensions are negative.
    pub bottom_up: bool,
    pub sharing: Sharing,
    pub rows: RowOrder,
    /// Bit `b` puts the end of the `b`th block of memory at an unmapped page, instead of its start.
    pub guard_ends: u64,
    pub low_addresses: bool,
    pub data: Data,
    /// How many of 64 cells are zero in a sparse array.
    pub zeros: i64,
    pub origin: Origin,
    /// How often the kernel is called, each time on what the last call left.
    pub calls: u32,
    pub environment: Environment,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sharing {
    Separate,
    /// `guest` starts `bytes` into `host`.
    Overlap {
        host: usize,
        guest: usize,
        bytes: i64,
    },
    /// Arrays with a leading dimension are blocks of one matrix, side by side.
    Blocks,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowOrder {
    Ascending,
    Scattered,
    Repeated,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Data {
    Ordinary,
    /// Integers whose sums seldom overflow, and reals whose products fade.
    Modest,
    /// With zeros of both signs, infinities and NaNs.
    Special,
    /// Reals on both sides of the least normal number.
    Tiny,
}

/// Where the counters of a shifted program lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Zero,
    /// They reach the greatest value of their type.
    Top,
    /// They reach the least.
    Bottom,
    /// They cross this power of two, or reach the top if that comes first.
    Across(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Environment {
    Usual,
    FlushToZero,
    /// In a child process.
    Forked,
}

impl IndexType {
    pub fn is_signed(self) -> bool {
        !matches!(self, Self::Unsigned | Self::Size)
    }

    /// The least and the greatest value of a parameter.
    pub fn limits(self) -> (i128, i128) {
        match self {
            Self::Int | Self::Mixed => (i32::MIN.into(), i32::MAX.into()),
            Self::Long => (i64::MIN.into(), i64::MAX.into()),
            Self::Unsigned => (0, u32::MAX.into()),
            Self::Size => (0, u64::MAX.into()),
        }
    }
}

impl Element {
    pub fn is_real(self) -> bool {
        matches!(self, Self::F64 | Self::F32)
    }

    pub fn bytes(self) -> i64 {
        match self {
            Self::F64 | Self::I64 => 8,
            Self::F32 | Self::I32 => 4,
            Self::I16 => 2,
            Self::I8 | Self::U8 => 1,
        }
    }
}

impl Array {
    pub fn is_local(&self) -> bool {
        matches!(self.layout, Layout::Local | Layout::VariableLocal)
    }

    pub fn holds_indices(&self) -> bool {
        !matches!(self.contents, Contents::Any | Contents::Sparse)
    }

    pub fn may_share_memory(&self) -> bool {
        !self.restrict && !self.is_local() && self.layout != Layout::Records
    }

    /// The distance between neighbours, unless the layout is strided.
    pub fn cell_bytes(&self) -> i64 {
        match self.layout {
            Layout::Bytes(bytes) => bytes,
            Layout::Records => 2 * self.element.bytes(),
            _ => self.element.bytes(),
        }
    }
}

impl Program {
    pub fn element_of(&self, place: &Place) -> Element {
        match place {
            Place::Cell(access) => self.arrays[access.array].element,
            Place::Scalar(id) => self.scalars[*id],
        }
    }
}

impl Index {
    pub fn with(self, operator: IndexOperator, other: Self) -> Self {
        Self::Binary(operator, self.into(), other.into())
    }

    pub fn offset(self, by: i64) -> Self {
        match (self, by) {
            (Self::Constant(value), _) => Self::Constant(value + by),
            (index, 0) => index,
            (index, ..0) => index.with(IndexOperator::Subtract, Self::Constant(-by)),
            (index, _) => index.with(IndexOperator::Add, Self::Constant(by)),
        }
    }

    /// With `value` in place of the counter.
    pub fn substituted(&self, counter: usize, value: &Self) -> Self {
        match self {
            Self::Counter(own) if *own == counter => value.clone(),
            Self::Cell(access) => Self::Cell(access.substituted(counter, value)),
            Self::Binary(operator, left, right) => {
                left.substituted(counter, value).with(*operator, right.substituted(counter, value))
            }
            _ => self.clone(),
        }
    }
}

impl Access {
    pub fn substituted(&self, counter: usize, value: &Index) -> Self {
        let subscripts = self.subscripts.iter().map(|index| index.substituted(counter, value)).collect();
        Self { array: self.array, subscripts }
    }
}

impl Value {
    pub fn cell(access: Access) -> Self {
        Self::Read(Place::Cell(access))
    }

    pub fn scalar(id: usize) -> Self {
        Self::Read(Place::Scalar(id))
    }

    pub fn with(self, operator: Operator, other: Self) -> Self {
        Self::Binary(operator, self.into(), other.into())
    }
}
