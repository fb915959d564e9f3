//! The polyhedral optimizer behind the polly-rs plugin.
//!
//! ```text
//! IR -> frontend -> simplify -> dependences -> schedule -> check -> lower -> codegen -> IR
//! ```
//!
//! Only the two ends see LLVM.

#![forbid(unsafe_code)]

mod budget;
mod check;
mod codegen;
mod context;
mod dependences;
mod driver;
mod exact;
mod frontend;
mod lower;
mod math;
mod model;
pub mod options;
mod plan;
mod schedule;
mod simplify;
mod target;
mod verdict;

pub use driver::{Optimizer, install_panic_hook};
