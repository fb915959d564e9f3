//! The polyhedral optimizer behind the polly-rs plugin.
//!
//! ```text
//! IR -> frontend -> simplify -> dependences -> schedule -> check -> lower -> codegen -> IR
//! ```
//!
//! Only the two ends see LLVM. [`analysis`] answers questions about nests that are built without it.

#![forbid(unsafe_code)]

pub mod analysis;
mod budget;
mod check;
mod codegen;
mod context;
mod dead;
mod dependences;
mod driver;
mod exact;
mod explain;
mod frontend;
mod jscop;
mod lower;
mod math;
mod model;
mod notation;
pub mod options;
mod order;
mod plan;
mod schedule;
mod simplify;
mod target;
mod verdict;

pub use driver::{Optimizer, install_panic_hook};
