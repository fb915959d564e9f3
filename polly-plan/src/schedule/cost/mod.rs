//! Predicts what one point of a loop body costs, in cycles.

mod body;
mod cycles;
mod operations;
mod traffic;
mod transposition;

use std::ops::{Add, Mul};

pub use body::{Arrangement, Body, CACHE_LINE, Stride, Use};
pub use cycles::{cycles, latency, load_slots};
pub use traffic::traffic;
pub use transposition::Transposition;

/// Sizes are rarely known, so a cost covers both ends: data in the caches, and data in memory.
#[derive(Clone, Copy, Default, Debug)]
pub struct Cost {
    /// With small data.
    pub cached: f64,
    /// What moving the lines of large data takes.
    pub traffic: f64,
}

impl Cost {
    /// With large data. Work and traffic overlap, though not perfectly.
    pub fn streamed(self) -> f64 {
        self.cached.max(self.traffic) + 0.15 * self.cached.min(self.traffic)
    }

    /// One number for both ends, by which candidates compete.
    pub fn typical(self) -> f64 {
        (self.cached * self.streamed()).sqrt()
    }
}

impl Add for Cost {
    type Output = Cost;
    fn add(self, other: Cost) -> Cost {
        Cost { cached: self.cached + other.cached, traffic: self.traffic + other.traffic }
    }
}

impl Mul<f64> for Cost {
    type Output = Cost;
    fn mul(self, factor: f64) -> Cost {
        Cost { cached: self.cached * factor, traffic: self.traffic * factor }
    }
}
