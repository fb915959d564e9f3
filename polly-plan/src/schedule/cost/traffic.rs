//! Cycles per point for moving cache lines.
//!
//! Going outward from the innermost loop, a cache holds what the loops so far touch until that
//! outgrows it. All further loops bring the same lines in again.

use rustc_hash::FxHashMap;

use super::body::{Body, CACHE_LINE, Stride, Use, are_neighbours};
use crate::machine::Machine;
use crate::math::Var;

/// `loops` has, outermost first, each loop's counter and how many of its values one run covers.
/// A counter that is tiled or grouped occurs again further in, with fewer.
pub fn traffic(machine: &Machine, body: &Body, loops: &[(Var, f64)]) -> f64 {
    let streams = streams(body, loops);
    let (mut extents, mut touched) = (FxHashMap::default(), Vec::new());
    for &(counter, values) in loops.iter().rev() {
        let extent: &mut f64 = extents.entry(counter).or_default();
        *extent = extent.max(values);
        let bytes = |stream: &Walk| stream.bytes(&extents);
        touched.push(Touched {
            held: streams.iter().map(bytes).sum(),
            moved: streams
                .iter()
                .map(|stream| bytes(stream) * if stream.is_written { 1.5 } else { 1.0 })
                .sum(),
            points: extents.values().product(),
        });
    }
    let cycles = |level: usize| {
        let overflow = touched.iter().find(|own| own.held > machine.caches[level] as f64 / 2.0);
        // Data that never outgrows a cache is taken to be in it.
        overflow.map_or(0.0, |own| own.moved / own.points / machine.family.bandwidth[level])
    };
    let unfollowed = (streams.len() as f64 / machine.family.streams as f64).clamp(1.0, 2.0);
    cycles(0).max(cycles(1)).max(cycles(2) * unfollowed)
}

/// By one run of a loop.
struct Touched {
    held: f64,
    moved: f64,
    points: f64,
}

/// Neighbouring accesses, which share their lines.
struct Walk {
    size: f64,
    is_written: bool,
    strides: Vec<(Var, Stride)>,
    /// Pairs of counters of which one retraces the other's steps.
    slides: Vec<(Var, Var)>,
}

fn streams(body: &Body, loops: &[(Var, f64)]) -> Vec<Walk> {
    let counters = crate::math::unique(loops.iter().map(|(counter, _)| *counter));
    let mut leaders: Vec<Use> = Vec::new();
    // Stores come first, so a stream that has one is led by it.
    for own in body.uses().iter().filter(|own| !body.model.is_private(own.access.array)) {
        if !leaders.iter().any(|leader| are_neighbours(leader.access, own.access)) {
            leaders.push(*own);
        }
    }
    let stream = |own: &Use| Walk {
        size: own.access.ty.bytes() as f64,
        is_written: own.is_store,
        strides: counters.iter().map(|&counter| (counter, body.stride(own.access, counter))).collect(),
        slides: body.slides(own.access, &counters),
    };
    leaders.iter().map(stream).collect()
}

impl Walk {
    /// The bytes of the lines that it touches.
    fn bytes(&self, extents: &FxHashMap<Var, f64>) -> f64 {
        let (line, extent) =
            (CACHE_LINE as f64, |counter: Var| extents.get(&counter).copied().unwrap_or(1.0));
        let (mut cells, mut per_cell) = (1.0, line);
        for &(counter, stride) in self.strides.iter().filter(|(_, stride)| *stride != Stride::Zero) {
            let is_retraced =
                |&(own, other): &(Var, Var)| own == counter && (extent(other), other) > (extent(own), own);
            if !self.slides.iter().any(is_retraced) {
                cells *= extent(counter);
            }
            if let Stride::Bytes(bytes) = stride {
                per_cell = per_cell.min((bytes.abs() as f64).max(line / extent(counter)).max(self.size));
            }
        }
        cells * per_cell
    }
}
