//! Why a nest stays as it is.

use crate::budget::Exhausted;
use crate::model::{Access, InputId};

/// A limit of the optimizer. `polly-core` words it for the nest's author, and adds advice.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the call to {0} may have effects")]
    OpaqueCall(String),
    #[error("it allocates or frees memory")]
    Allocation,
    #[error("LLVM may unroll this short loop, and round otherwise once its counter is a constant")]
    MayBeFolded,
    #[error("a volatile or atomic access must keep its order")]
    OrderedAccess,
    #[error("{0} is not supported inside a nest")]
    Unsupported(String),
    #[error("{0} is not supported")]
    Target(&'static str),
    #[error("the number of iterations is not known when the loop starts")]
    UnknownTripCount,
    #[error("the loop can be left early, depending on data")]
    DataDependentExit,
    #[error("the loop is meant to be left early")]
    ExitAlwaysTaken,
    #[error("the loop has a jump into its middle, or control flow too tangled to follow")]
    TangledFlow,
    #[error("an address comes from a pointer that changes inside the nest")]
    VaryingBase,
    #[error("a subscript of {0} depends on data, so its overlap with other arrays cannot be tested")]
    UnboundedSubscript(String),
    #[error("a size or pointer is read from memory under a condition")]
    ConditionalLoad,
    #[error("an index wraps around or changes sign")]
    Wraps,
    #[error("it exceeds the limit on {0}")]
    OverBudget(&'static str),
    #[error("a loop pragma asks LLVM for a transformation of its own, or for none")]
    Pragma,
    #[error("its function {0}")]
    Function(Exclusion),
}

/// Why no nest of a function is changed.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
pub enum Exclusion {
    #[error("is optimized for size")]
    Size,
    #[error("may look at the floating-point environment")]
    StrictFloats,
    #[error("may read address zero")]
    NullIsValid,
    #[error("has a computed goto")]
    ComputedGoto,
    #[error("is marked to be skipped")]
    Skipped,
}

/// Why new loops would gain nothing.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Idle {
    pub reason: String,
    pub hindrance: Option<Hindrance>,
    /// What an option adds to the story.
    pub afterword: Option<&'static str>,
    /// Whether the loop stays scalar, so that wider vectors or masks could change the verdict.
    pub is_scalar: bool,
}

impl From<String> for Idle {
    fn from(reason: String) -> Self {
        Self { reason, hindrance: None, afterword: None, is_scalar: false }
    }
}

/// What in the source the reason is about. Only the code that sees IR can give its lines.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Hindrance {
    Call(InputId),
    Dependence(Box<Conflict>),
    /// A dependence that fast-math flags would remove.
    OrderedSum(Box<Conflict>),
}

/// Two iterations that touch one cell.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Conflict {
    pub array: String,
    pub earlier: End,
    pub later: End,
    pub certainty: Certainty,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct End {
    pub stmt: InputId,
    pub access: Access,
    pub writes: bool,
}

/// Whether two accesses do meet, or why that is not known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Certainty {
    Certain,
    ForSomeSizes,
    SubscriptFromData,
    SubscriptNotAffine,
}

#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum Stop {
    /// With the instruction at fault, if there is one.
    #[error("not optimized: {0}")]
    Refused(Refusal, Option<InputId>),
    #[error("left alone: {0}")]
    NoGain(Idle),
    /// The user's options or files are wrong.
    #[error("{0}")]
    BadInput(String),
    #[error("internal error: {0}")]
    Bug(String),
}

impl Stop {
    pub fn no_gain(reason: impl Into<String>) -> Self {
        Self::NoGain(reason.into().into())
    }
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal, None)
    }
}

impl From<Exhausted> for Stop {
    fn from(_: Exhausted) -> Self {
        Refusal::OverBudget("analysis steps").into()
    }
}

impl From<isl::Error> for Stop {
    fn from(error: isl::Error) -> Self {
        match error {
            isl::Error::Quota => Refusal::OverBudget("isl operations").into(),
            other => Self::Bug(other.to_string()),
        }
    }
}
