//! Kernels in a small structured form, from which both of their texts are printed.
//!
//! All indexing, all barriers and each operation that devices disagree about are spelled out here, once.
//! So what runs as OpenCL C in the tests differs from the PTX only by two thin printers and LLVM.

mod builder;
pub mod nvvm;
pub mod opencl;
mod operations;
mod translate;

use std::fmt;

pub use builder::position_in;
pub use operations::Arithmetic;
use polly_plan::math::Var;
use polly_plan::model::{InputId, Op, Ty};
pub use translate::translate;

/// Its parameters are its buffers, and then its scalars.
#[derive(Default)]
pub struct Kernel {
    pub threads: i64,
    /// Their numbers in the region.
    pub buffers: Vec<usize>,
    /// The counts of blocks come first, one for each axis.
    pub scalars: Vec<Scalar>,
    /// The number of its instructions.
    pub size: usize,
    /// The type and the cells of each array in shared memory.
    shared: Vec<(Ty, i64)>,
    variables: Vec<Ty>,
    body: Vec<Instruction>,
}

/// A 64-bit word that the host passes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Scalar {
    /// Along an axis of the grid: how many blocks there are, and the level of the first.
    Blocks(usize),
    First(usize),
    /// A parameter, or the level of a loop on the host.
    Var(Var),
    /// Its bits.
    Input(InputId),
    /// A cell of a buffer is at `shift + row * pitch + offset`.
    Shift(usize),
    Pitch(usize),
}

/// It is defined once, and known in the rest of its list. No type is a pointer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Value {
    number: usize,
    ty: Ty,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Space {
    /// A position among the kernel's buffers.
    Global(usize),
    Shared(usize),
}

/// In bytes, and aligned for what is there: a float, or an integer of 8, 16, 32 or 64 bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Address(Space, Value);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Operation {
    Const(i64),
    Scalar(usize),
    /// Both in 32 bits. Grids and blocks have one dimension.
    Block,
    Thread,
    Get(usize),
    Load(Address),
    /// As in LLVM, with no flags. The only intrinsics are [`operations::NATIVE`].
    Apply(Op, Vec<Value>),
}

enum Instruction {
    Define(Value, Operation),
    Set(usize, Value),
    Store(Address, Value),
    /// Sets a 32-bit word to one, though other threads may do so too.
    Raise(Address),
    If(Value, Vec<Instruction>, Vec<Instruction>),
    /// Both ends count.
    Loop {
        counter: Value,
        first: Value,
        last: Value,
        step: i64,
        body: Vec<Instruction>,
    },
    Barrier,
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "v{}", self.number)
    }
}

/// The low bits of a constant.
fn bits_of(constant: i64, ty: Ty) -> u64 {
    constant.cast_unsigned() & (u64::MAX >> (64 - ty.bits()))
}
