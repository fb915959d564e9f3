//! What a candidate does, or why the original wins. Remarks are rendered from these.

use std::fmt;

use crate::model::Former;
use crate::verdict::Stop;

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Decision {
    /// The loops around the main statement, outermost first.
    Order(Vec<String>),
    Tile {
        level: String,
        size: i64,
    },
    Rows {
        level: String,
        rows: i64,
    },
    Lanes {
        level: String,
        vectors: i64,
        lanes: i64,
    },
    Pack {
        arrays: Vec<String>,
    },
    TransposeInRegisters,
    Ring {
        array: String,
        rows: i64,
    },
    SpanRecords,
    Wavefront,
    TakeTurns,
    WholeBody,
    Fuse {
        nests: usize,
        size: i64,
    },
    TimeTile {
        counter: String,
        steps: i64,
    },
    Block {
        counter: String,
    },
    Reverse {
        counter: String,
    },
    TileCrossing,
    SplitAtPivot,
    SplitBorders,
    HoistChecks,
    RegularSubscripts,
    ReadOnce,
    FewerCalls,
    Undo(Former),
    /// Small scratch is on the stack.
    Expand {
        array: String,
        is_small: bool,
    },
    Share {
        level: String,
    },
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Order(levels) => write!(f, "loop order {}", levels.join(", ")),
            Self::Tile { level, size } => write!(f, "{level} of {size}"),
            Self::Rows { level, rows } => write!(f, "{rows} rows of {level} at a time"),
            Self::Lanes { level, vectors, lanes } => write!(f, "{level} in {vectors} x {lanes} vector lanes"),
            Self::Pack { arrays } => write!(f, "{} packed into scratch", arrays.join(" and ")),
            Self::TransposeInRegisters => f.write_str("transposed in registers"),
            Self::SpanRecords => f.write_str("vectors lie along whole records"),
            Self::Ring { array, rows } => write!(f, "kept only {rows} rows of {array}"),
            Self::TakeTurns => f.write_str("what must stay in order takes the lanes in turn"),
            Self::WholeBody => f.write_str("each lane runs the whole body, inner loops included"),
            Self::Wavefront => f.write_str("ran the rows as a wavefront"),
            Self::Fuse { nests, size } => write!(f, "fused {nests} nests in tiles of {size}"),
            Self::TimeTile { counter, steps } => write!(f, "tiled {steps} steps of {counter} in time"),
            Self::Block { counter } => {
                write!(f, "blocked {counter} and split off what lies beyond each block")
            }
            Self::Reverse { counter } => write!(f, "ran {counter} outermost and downward"),
            Self::TileCrossing => f.write_str("tiled a transposed access"),
            Self::SplitAtPivot => f.write_str("split the inner loop at its pivot"),
            Self::SplitBorders => f.write_str("split the interior from the borders"),
            Self::HoistChecks => f.write_str("moved the checks out of the loops"),
            Self::RegularSubscripts => f.write_str("made its subscripts regular"),
            Self::ReadOnce => f.write_str("read its sizes and pointers once"),
            Self::Undo(Former::Blocks) => f.write_str("joined the loops over blocks and within them"),
            Self::Undo(Former::Maximum) => f.write_str("kept a maximum for each lane"),
            Self::Undo(Former::Temporary) => f.write_str("assigned directly, without a temporary array"),
            Self::FewerCalls => f.write_str("took calls out of the inner loop"),
            Self::Expand { array, .. } => write!(f, "expanded {array} into scratch"),
            Self::Share { level } => write!(f, "{level} shared among threads"),
        }
    }
}

/// Why no candidate beats the original loops.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum Loss {
    #[error("it has no work to speak of")]
    NoWork,
    #[error("its time goes to library calls")]
    LibraryCalls,
    #[error("each iteration of its inner loop needs an earlier one, and no other loop can take its place")]
    Recurrence,
    #[error("neither vectors nor another order would make its body faster")]
    NoFasterBody,
    #[error("LLVM has unrolled its inner loop, which runs along memory, and can vectorize that")]
    Unrolled,
    #[error("its inner loop already runs along memory, and LLVM can vectorize it")]
    Vectorizable,
    #[error("its accesses are scattered in every legal order of its loops")]
    Scattered,
    #[error("its sizes are fixed, and too small for other loops to pay")]
    TooSmall,
    #[error("the nests do not fuse")]
    NoFusion,
}

impl From<Loss> for Stop {
    fn from(loss: Loss) -> Self {
        Stop::no_gain(loss.to_string())
    }
}
