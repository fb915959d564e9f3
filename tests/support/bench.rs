//! Support for Rust programs in the format of tests/corpus/bench.h.
#![allow(dead_code)]

use std::hint::black_box;

/// A size that the compiler cannot see through.
pub fn size(small: usize, large: usize) -> usize {
    black_box(if std::env::args().nth(1).as_deref() == Some("small") { small } else { large })
}

/// Values in [0, 1) that depend on the seed alone.
#[inline(never)]
pub fn random(count: usize, seed: usize) -> Vec<f64> {
    let mut state = seed as u64;
    let mut next = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((state ^ state >> 29).wrapping_mul(0x9e3779b97f4a7c15) >> 11) as f64 / (1u64 << 53) as f64
    };
    (0..count).map(|_| next()).collect()
}

pub fn timed(kernel: impl FnOnce()) {
    let start = std::time::Instant::now();
    kernel();
    eprintln!("seconds={:.6}", start.elapsed().as_secs_f64());
}

/// Runs a kernel, and prints the place and message of its panic, if any.
pub fn catching(kernel: impl FnOnce()) {
    std::panic::set_hook(Box::new(|panic| println!("{panic}")));
    if std::panic::catch_unwind(std::panic::AssertUnwindSafe(kernel)).is_ok() {
        println!("completed");
    }
}

#[inline(never)]
pub fn digest<T: Copy + Into<f64>>(name: &str, values: &[T]) {
    let (mut hash, mut sum) = (14695981039346656037u64, 0.0);
    for value in values.iter().map(|&value| value.into()) {
        hash = (hash ^ value.to_bits()).wrapping_mul(1099511628211);
        hash ^= hash >> 32;
        sum += value;
    }
    println!("{name} hash={hash:016x} sum={sum}");
}
