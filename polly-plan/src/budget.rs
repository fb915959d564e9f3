//! Limits on work. They count steps and not seconds, so a busy machine compiles the same code.

use std::cell::Cell;

/// Rows handled by elimination, and expression nodes visited, for one nest and for one function.
pub const NEST_STEPS: u64 = 1_500_000;
pub const FUNCTION_STEPS: u64 = 2_500_000;
/// Operations of isl, for one nest.
pub const ISL_OPERATIONS: u64 = 3_000_000;
/// Those of isl's scheduler, whose operations get slower as its numbers grow.
pub const ISL_SCHEDULER_OPERATIONS: u64 = 300_000;
/// Instructions of a nest, and its depth.
pub const NEST_INSTRUCTIONS: usize = 8000;
pub const NEST_DEPTH: usize = 8;
/// The bytes of local arrays that may come to be alive at once, where they took turns on the stack.
pub const MOST_STACK_GROWTH: i64 = 256 << 10;
/// Instructions added for one nest, and to one function.
pub const NEST_GROWTH: usize = 9000;
pub const FUNCTION_GROWTH: usize = 12_000;

/// A nest with so many instructions takes LLVM long anyway, and its function gets more steps for each of them,
/// and may grow by as many.
pub const LONG_NEST: usize = 2500;
pub const STEPS_AN_INSTRUCTION: u64 = 600;

/// What a function is charged for one more changed nest, beyond that nest's size. LLVM's time grows faster
/// than the number of loops.
pub fn crowding(changed_nests: usize) -> usize {
    250 * changed_nests.saturating_sub(12)
}

thread_local! {
    // Ambient, since every geometric question counts against it.
    static STEPS_LEFT: Cell<u64> = const { Cell::new(u64::MAX) };
}

/// The steps have run out.
#[derive(Debug)]
pub struct Exhausted;

/// Runs `work` with a number of steps, and says how many it used.
pub fn with_steps<T>(steps: u64, work: impl FnOnce() -> T) -> (T, u64) {
    STEPS_LEFT.set(steps);
    let result = work();
    (result, steps - STEPS_LEFT.replace(u64::MAX))
}

/// Runs `work` at no cost to the budget, so that printing cannot change a result.
pub fn aside<T>(work: impl FnOnce() -> T) -> T {
    let left = STEPS_LEFT.replace(u64::MAX);
    let result = work();
    STEPS_LEFT.set(left);
    result
}

pub fn left() -> u64 {
    STEPS_LEFT.get()
}

/// Returns whether any steps are left. Without them, questions get their cautious answers.
pub fn spend(steps: u64) -> bool {
    STEPS_LEFT.set(STEPS_LEFT.get().saturating_sub(steps));
    STEPS_LEFT.get() > 0
}

pub fn check() -> Result<(), Exhausted> {
    if spend(0) { Ok(()) } else { Err(Exhausted) }
}
