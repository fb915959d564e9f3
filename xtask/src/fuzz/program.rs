//! A random program: one kernel, and the sizes at which it runs.
//!
//! Nothing here says how large an array is. `memory` derives that from the accesses, so any edit of
//! a program either stays in bounds or is rejected there. Integer data is never converted from floating
//! point. Unless `signed_data` is set it is computed in unsigned types, so no value can cause undefined
//! behavior.

/// The kernel's integer parameters: three sizes, then those below.
pub const PARAMETERS: [&str; 6] = ["n", "m", "p", "steps", "stride", "limit"];
pub const SIZES: usize = 3;
pub const STEPS: usize = 3;
pub const STRIDE: usize = 4;
/// What assertions compare counters with. In most runs no counter reaches it.
pub const LIMIT: usize = 5;
pub const MAX_ARRAYS: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub index: IndexType,
    pub restrict: bool,
    /// Integer data is small, and computed in signed types. Only a run shows whether it overflows.
    pub signed_data: bool,
    /// Each loop counts from the parameter `origin`, and its body subtracts that again.
    pub shifted: bool,
    pub arrays: Vec<Array>,
    pub scalars: Vec<Scalar>,
    pub body: Vec<Statement>,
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

impl Element {
    pub fn is_real(self) -> bool {
        matches!(self, Self::F64 | Self::F32)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub element: Element,
    pub rank: usize,
    pub layout: Layout,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// `A[i * m + j]`
    Flat,
    /// `A[i * lda + j]`
    Leading,
    /// `double A[][m]`
    Variable,
    /// `double A[][40]`
    Fixed,
    /// `A[i * m + j].value`
    Records,
    /// `A->data[i * A->columns + j]`
    Descriptor,
    /// `double **A`
    Rows,
    /// A work array on the kernel's stack.
    Local,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scalar {
    pub element: Element,
    pub live_out: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub parameters: [i64; PARAMETERS.len()],
    /// Added to each leading dimension. Rows overlap if it is negative.
    pub padding: i64,
    pub overlap: Option<Overlap>,
    pub rows: RowOrder,
    /// Bit `a` puts the end of array `a` at a guard page, instead of its start.
    pub guard_ends: u16,
    pub special_values: bool,
    pub origin: Origin,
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

/// `guest` starts `offset` elements into `host`, which comes before it in the list of arrays.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overlap {
    pub host: usize,
    pub guest: usize,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowOrder {
    Ascending,
    Shuffled,
    Repeated,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Loop(Loop),
    If(Condition, Vec<Statement>, Vec<Statement>),
    /// With an operator, a compound assignment.
    Assign(Place, Option<Operator>, Expression),
    /// `memset` or, with a source, `memcpy` along the last dimension.
    Block {
        target: Access,
        source: Option<Access>,
        length: Affine,
    },
    /// Exchanges the pointers to two arrays.
    Swap(usize, usize),
    Exit(Exit, Condition),
}

/// Counts within `lower..upper`.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    pub lower: Affine,
    pub upper: Affine,
    pub step: Affine,
    pub downward: bool,
    pub body: Vec<Statement>,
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
    NonNegative(Affine),
    Zero(Affine),
    Multiple(Affine, i64),
    /// Compares data in the given type.
    Less(Element, Box<Expression>, Box<Expression>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Cell(Access),
    Scalar(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    pub array: usize,
    pub subscripts: Vec<Subscript>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subscript {
    Affine(Affine),
    /// Kept below a parameter and above zero.
    Clamped(Affine, usize),
    /// Modulo a parameter.
    Periodic(Affine, usize),
    /// The low three bits of an integer in memory.
    Indirect(Box<Access>),
}

/// Computed in the type of the place that it is assigned to.
#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Read(Place),
    /// That many quarters in floating point. Products of such constants are exact, so it does not
    /// matter whether the compiler folds them out of a fused multiply-add.
    Constant(i64),
    Index(Affine),
    Call(Function, Box<Expression>),
    Binary(Operator, Box<Expression>, Box<Expression>),
    Select(Condition, Box<Expression>, Box<Expression>),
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
    /// Sets `errno` on negative data.
    UncheckedRoot,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variable {
    Parameter(usize),
    /// Of the loop at this depth.
    Counter(usize),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Affine {
    pub terms: Vec<(Variable, i64)>,
    pub constant: i64,
}

impl Affine {
    pub fn constant(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }

    pub fn parameter(index: usize) -> Self {
        Self { terms: vec![(Variable::Parameter(index), 1)], constant: 0 }
    }

    pub fn counter(depth: usize) -> Self {
        Self { terms: vec![(Variable::Counter(depth), 1)], constant: 0 }
    }

    pub fn offset(mut self, by: i64) -> Self {
        self.constant += by;
        self
    }

    /// `self + factor * other`
    pub fn plus(mut self, factor: i64, other: &Self) -> Self {
        for &(variable, coefficient) in &other.terms {
            match self.terms.iter_mut().find(|(known, _)| *known == variable) {
                Some((_, sum)) => *sum += factor * coefficient,
                None => self.terms.push((variable, factor * coefficient)),
            }
        }
        self.terms.retain(|&(_, coefficient)| coefficient != 0);
        self.offset(factor * other.constant)
    }
}

impl Expression {
    pub fn cell(access: Access) -> Self {
        Self::Read(Place::Cell(access))
    }

    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        Self::Binary(operator, left.into(), right.into())
    }
}
