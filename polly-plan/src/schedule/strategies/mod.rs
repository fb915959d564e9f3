//! One file for each way to run a group. A strategy changes nothing: it returns a candidate, or none
//! if it does not apply.

mod all_around;
mod blocking;
mod bottom_up;
mod distribution;
pub mod fusion;
mod in_turn;
mod pivot;
mod register_tile;
mod sinking;
mod source_order;
mod stream;
mod strip_mining;
mod strips;
mod time_tile;
mod transposed;
mod wavefront;
mod whole_body;

use super::context::Strategy::{self, Kernel, Outer};

/// Of two candidates that cost about the same, the earlier wins.
pub const ALL: &[Strategy] = &[
    Outer(whole_body::propose),
    Outer(fusion::propose),
    Outer(strips::propose),
    Outer(sinking::propose),
    Outer(strip_mining::propose),
    Outer(distribution::propose),
    Outer(time_tile::propose),
    Outer(bottom_up::propose),
    Outer(all_around::propose),
    Outer(blocking::propose),
    Kernel(stream::propose),
    Kernel(register_tile::propose),
    Kernel(transposed::propose),
    Kernel(wavefront::propose),
    Outer(pivot::propose),
    Outer(in_turn::propose),
    Outer(source_order::propose),
];
