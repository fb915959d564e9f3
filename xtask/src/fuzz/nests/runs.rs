//! Chooses the sizes, data and addresses with which a kernel runs.

use fastrand::Rng;

use super::estimate::{Estimate, estimate};
use super::program::*;

/// Sizes at and around the edges of vectors and register tiles.
const EDGES: [i64; 16] = [1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 17, 24, 31, 33, 48, 65];
/// The work of a small run.
const SMALL_WORK: i64 = 1 << 15;

/// `real_sizes` adds runs that are large enough for the default thresholds and cache tiles.
pub fn random(program: &Program, real_sizes: bool, rng: &mut Rng) -> Vec<Run> {
    let mut chooser = Chooser { program, rng };
    let mut runs = vec![chooser.ordinary(SMALL_WORK), chooser.unusual(SMALL_WORK), chooser.degenerate()];
    if real_sizes {
        // Tiles in time start where the arrays outgrow the cache.
        let exponent = if chooser.chance(8) { 23 } else { chooser.rng.u32(18..=21) };
        runs.extend([chooser.ordinary(1 << exponent), chooser.unusual(1 << 18), chooser.unusual(1 << 17)]);
    } else {
        runs.push(chooser.ordinary(1 << 18));
        runs.extend((0..4).map(|_| chooser.unusual(SMALL_WORK)));
    }
    chooser.rng.shuffle(&mut runs);
    runs
}

/// One that is long enough to time.
pub fn large(program: &Program, rng: &mut Rng) -> Run {
    let exponent = rng.u32(19..=23);
    Chooser { program, rng }.ordinary(1 << exponent)
}

struct Chooser<'a> {
    program: &'a Program,
    rng: &'a mut Rng,
}

impl Chooser<'_> {
    /// Separate, dense arrays: a run on which the guard should pass.
    fn ordinary(&mut self, work: i64) -> Run {
        let modest = self.program.signed_data || self.chance(40);
        Run {
            parameters: self.parameters(work),
            padding: self.pick(&[0, 0, 1, 5]),
            element_stride: 1,
            bottom_up: false,
            sharing: Sharing::Separate,
            rows: self.pick(&[RowOrder::Ascending, RowOrder::Scattered]),
            guard_ends: self.rng.u64(..) | self.rng.u64(..),
            low_addresses: self.chance(20),
            data: if modest { Data::Modest } else { Data::Ordinary },
            origin: self.pick(&[
                Origin::Zero,
                Origin::Top,
                Origin::Bottom,
                Origin::Across(31),
                Origin::Across(32),
            ]),
            zeros: self.pick(&[0, 0, 1, 1, 32, 48, 48, 63, 64]),
            calls: 1,
            environment: Environment::Usual,
        }
    }

    fn unusual(&mut self, work: i64) -> Run {
        let mut run = self.ordinary(work);
        let signed = self.program.index.is_signed();
        run.low_addresses = self.chance(40);
        run.element_stride = self.pick(&[1, 1, 2, 3, 0, if signed { -1 } else { 1 }]);
        run.bottom_up = signed && self.chance(15);
        run.calls = self.pick(&[1, 1, 1, 2, 3]);
        if self.chance(10) {
            run.padding = -1;
        }
        if self.chance(15) {
            run.rows = RowOrder::Repeated;
        }
        if self.chance(15) {
            run.parameters[LIMIT] = self.rng.i64(0..=run.parameters[0].max(0));
        }
        if self.chance(70) {
            run.sharing = self.sharing(&estimate(self.program, &run.parameters));
        }
        match self.rng.u32(..20) {
            // Other data would send the subscripts astray.
            _ if matches!(run.sharing, Sharing::Overlap { guest, .. } if self.program.arrays[guest].holds_indices()) => {
                run.data = Data::Modest
            }
            0..3 if !self.program.signed_data => run.data = Data::Special,
            3 | 5 => (run.data, run.environment) = (Data::Tiny, Environment::FlushToZero),
            4 => run.environment = Environment::Forked,
            _ => {}
        }
        run
    }

    /// Some loop is empty or nearly so, while the others may be long.
    fn degenerate(&mut self) -> Run {
        let mut run = self.ordinary(4 * SMALL_WORK);
        let parameter = self.pick(&[0, 0, 1, 1, 1, 2, 2, STEPS, WIDTH]);
        if self.program.constant_sizes.get(parameter).is_none_or(Option::is_none) {
            let negative = if self.program.index.is_signed() { -1 } else { 0 };
            run.parameters[parameter] = self.pick(&[0, 0, 0, 1, 2, negative]);
        }
        run
    }

    /// Sizes in random proportions, as large as `work` allows.
    fn parameters(&mut self, work: i64) -> Parameters {
        let mut parameters = [0; PARAMETERS.len()];
        parameters[STEPS] = self.pick(&[1, 2, 3, 4, 5, 9, 20]);
        parameters[WIDTH] = self.pick(&[1, 2, 3, 3, 5, 9]);
        parameters[STRIDE] = self.pick(&[1, 1, 2, 3]);
        parameters[LIMIT] = 1 << 30;
        let weights: [_; SIZES] =
            std::array::from_fn(|_| self.pick(&[1.0, 1.0, 1.1, 1.3, 0.8, 0.5, 2.0, 5.0, 0.15]));
        let edges: [_; SIZES] = std::array::from_fn(|_| self.pick(&EDGES));
        let at_edge: [_; SIZES] =
            std::array::from_fn(|_| self.chance(if work <= SMALL_WORK { 50 } else { 8 }));
        let rounding: [_; SIZES] = std::array::from_fn(|_| self.pick(&[1, 1, 1, 16, 64]));
        let mut scale = 5000.0;
        loop {
            for size in 0..SIZES {
                let free = (scale * weights[size]) as i64 + 1;
                let free = if free > rounding[size] { free / rounding[size] * rounding[size] } else { free };
                let chosen = if at_edge[size] { edges[size].min(4 * free) } else { free };
                parameters[size] = self.program.constant_sizes[size].unwrap_or(chosen);
            }
            let estimate = estimate(self.program, &parameters);
            if scale < 2.0 || estimate.work.max(estimate.cells()) <= work {
                return parameters;
            }
            scale *= 0.87;
        }
    }

    fn sharing(&mut self, estimate: &Estimate) -> Sharing {
        let arrays = &self.program.arrays;
        let mut ids: Vec<_> = (0..arrays.len()).collect();
        ids.retain(|&id| estimate.extents[id].is_some() && arrays[id].may_share_memory());
        self.rng.shuffle(&mut ids);
        let has_pitches =
            ids.iter().any(|&id| matches!(arrays[id].layout, Layout::Leading | Layout::Descriptor));
        if has_pitches && self.chance(35) {
            return Sharing::Blocks;
        }
        // Overlap matters only if one of the two is written.
        let Some(&host) = ids.iter().find(|id| estimate.written.contains(id)) else {
            return Sharing::Separate;
        };
        ids.retain(|&id| id != host);
        let (same_type, lone_cell) = (self.chance(70), self.chance(50));
        let rank = |&&id: &&usize| {
            (
                (arrays[id].element == arrays[host].element) != same_type,
                lone_cell && !arrays[id].sizes.is_empty(),
            )
        };
        let Some(&guest) = ids.iter().min_by_key(rank) else { return Sharing::Separate };
        // The smaller lies in the larger.
        let (guest, host) =
            if arrays[guest].sizes.len() > arrays[host].sizes.len() { (host, guest) } else { (guest, host) };
        let extents = estimate.extents[host].as_deref().unwrap_or_default();
        let (cells, row) = (extents.iter().product::<i64>().max(1), extents.last().copied().unwrap_or(1));
        let inside = self.rng.i64(0..cells);
        let offset = self.pick(&[0, 0, 0, 0, 1, -1, row, -row, inside, inside, cells - 1, cells]);
        let bytes = offset * arrays[host].cell_bytes();
        let bytes = match arrays[guest].layout {
            Layout::Bytes(_) => bytes + self.rng.i64(0..arrays[guest].element.bytes()),
            _ => bytes - bytes.rem_euclid(arrays[guest].element.bytes()),
        };
        Sharing::Overlap { host, guest, bytes }
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }
}
