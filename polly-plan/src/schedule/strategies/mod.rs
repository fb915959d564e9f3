//! One file for each way to run a group. A strategy changes nothing: it returns a candidate, or none
//! if it does not apply.

mod all_around;
mod blocking;
mod bottom_up;
mod distribution;
pub mod fusion;
mod in_turn;
mod panels;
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

/// Of two candidates that cost about the same, the earlier wins. The names are for the log.
pub const ALL: &[(&str, Strategy)] = &[
    ("whole_body", Outer(whole_body::propose)),
    ("fusion", Outer(fusion::propose)),
    ("strips", Outer(strips::propose)),
    ("sinking", Outer(sinking::propose)),
    ("strip_mining", Outer(strip_mining::propose)),
    ("distribution", Outer(distribution::propose)),
    ("time_tile", Outer(time_tile::propose)),
    ("bottom_up", Outer(bottom_up::propose)),
    ("all_around", Outer(all_around::propose)),
    ("blocking", Outer(blocking::propose)),
    ("panels", Outer(panels::propose)),
    ("stream", Kernel(stream::propose)),
    ("register_tile", Kernel(register_tile::propose)),
    ("transposed", Kernel(transposed::propose)),
    ("wavefront", Kernel(wavefront::propose)),
    ("pivot", Outer(pivot::propose)),
    ("in_turn", Outer(in_turn::propose)),
    ("source_order", Outer(source_order::propose)),
];
