//! The files of `-polly-verdicts=DIR` and `-polly-profile=DIR`: one [`Record`] a line, as JSON.
//!
//! Each process appends to a file of its own. Records of one nest add up, so a program may write as
//! often as it likes, and several runs may share a folder.

#![forbid(unsafe_code)]

use serde::{Deserialize, Serialize};

/// It changes when a reader of the last version would misread a record.
pub const VERSION: u32 = 1;
pub const EXTENSION: &str = "jsonl";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    pub place: Place,
    pub verdict: Verdict,
    /// Absent from what the compiler writes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured: Option<Measured>,
}

/// Where a nest starts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    /// As the compiler was given it.
    pub file: String,
    /// What `file` is relative to.
    pub directory: String,
    /// Zero without debug information.
    pub line: u32,
    pub column: u32,
    pub function: String,
    /// The position of the loop among those of its function, from 1.
    pub ordinal: usize,
}

#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub outcome: Outcome,
    /// What was done, or why nothing was.
    pub reason: String,
    /// What the nest's author can change.
    pub advice: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// Something in it is beyond the optimizer.
    NotOptimized,
    /// There is nothing to gain.
    LeftAlone,
    Optimized,
}

impl Outcome {
    /// The words with which a remark starts.
    pub fn words(self) -> &'static str {
        match self {
            Self::NotOptimized => "not optimized",
            Self::LeftAlone => "left alone",
            Self::Optimized => "optimized",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measured {
    pub runs: u64,
    /// Without the time of the nests that it contains or calls. Those may have been written before
    /// it or after, so one record alone can be negative.
    pub nanoseconds: i64,
    pub guards: Vec<Guard>,
    /// Absent unless the nest has a version for a GPU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_runs: Option<u64>,
}

/// One kind of run-time test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guard {
    pub name: String,
    /// Completes "the new loops run when".
    pub condition: String,
    pub failures: u64,
}
