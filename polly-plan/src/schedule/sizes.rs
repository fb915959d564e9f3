//! How long the source's loops are, and how large tiles may be.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::tuning::TUNING;
use crate::math::{Aff, System, Term, Var};
use crate::model::{Access, Model};
use crate::options::Options;

/// From the caches, unless options say otherwise.
pub struct TileSizes<'a> {
    pub model: &'a Model,
    pub options: &'a Options,
}

impl TileSizes<'_> {
    /// The size for a counter's cache tile, a multiple of `unit`; none if tiling is off.
    pub fn first_level(&self, counter: Var, wanted: i64, unit: i64) -> Option<i64> {
        let (depth, options) = (self.depth_of(counter), self.options);
        // Tiny and odd, so that small inputs cross every kind of edge.
        let tiny = options
            .process_unprofitable
            .then(|| wanted.min(if unit > 1 { 2 * unit } else { 5 + depth as i64 % 2 * 2 }));
        let size = options.tile_sizes.get(depth).copied().or(options.default_tile_size).or(tiny);
        options.tiling.then(|| (size.unwrap_or(wanted) / unit).max(1) * unit)
    }

    /// The size of the tiles inside a counter's cache tile, if options ask for them.
    pub fn second_level(&self, counter: Var, unit: i64) -> Option<i64> {
        let given = self.options.second_level_tile_sizes.get(self.depth_of(counter)).copied();
        let size = given.unwrap_or(self.options.second_level_default_tile_size);
        self.options.second_level_tiling.then(|| (size / unit).max(1) * unit)
    }

    /// The rows (0) or vectors (1) of a register tile, if options give them.
    pub fn registers(&self, position: usize) -> Option<i64> {
        self.options.register_tile_sizes.get(position).copied().or(self.options.register_default_tile_size)
    }

    pub fn registers_are_given(&self) -> bool {
        self.registers(0).is_some()
    }

    fn depth_of(&self, counter: Var) -> usize {
        let mut places = self.model.stmts.iter().map(|stmt| &stmt.place);
        places.find_map(|place| place.loops.iter().position(|&own| own == counter)).unwrap_or(0)
    }
}

#[derive(Clone, Copy)]
enum Length {
    AtMost(f64),
    /// Both bounds move with an outer counter, and their distance is known only at run time.
    Window,
    Unknown,
}

pub struct Extents<'a> {
    model: &'a Model,
    lengths: RefCell<FxHashMap<(usize, Var), Length>>,
}

/// The values of a form over a statement's domain.
pub struct Spread {
    pub first: Term,
    pub count: Term,
}

impl<'a> Extents<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, lengths: RefCell::default() }
    }

    pub fn values(&self, stmt: usize, form: &Aff) -> Option<Spread> {
        let bounds = self.model.system(&self.model.stmts[stmt].place.domain).bounds(form, Var::is_param)?;
        let (first, last) = Term::from_lower(&bounds.lower).zip(Term::from_upper(&bounds.upper))?;
        Some(Spread { count: last - first.clone() + 1, first })
    }

    /// The most iterations that one run of a loop has, as a formula.
    pub fn count(&self, stmt: usize, counter: Var) -> Term {
        let form =
            self.window_origin(stmt, counter).map_or(counter.into(), |origin| Aff::from(counter) - origin);
        self.values(stmt, &form).map_or(1.into(), |values| values.count)
    }

    /// The part over outer counters that a lower and an upper bound of the loop share.
    pub fn window_origin(&self, stmt: usize, counter: Var) -> Option<Aff> {
        let place = &self.model.stmts[stmt].place;
        let outer = &place.loops[..place.loops.iter().position(|&own| own == counter)?];
        // In a convolution it is the other way round: the fixed bounds are the window, and those that
        // move keep it inside the image, whose size also bounds the outer counter.
        let is_border = |bound: &Aff| {
            let moves_with =
                |own: &&Aff| !own.has(counter) && outer.iter().any(|&var| own.has(var) && bound.has(var));
            let mut sizes = place.domain.iter().filter(moves_with).flat_map(Aff::vars);
            sizes.any(|size| size.is_param() && bound.has(size))
        };
        let is_short = |bound: &Aff| {
            bound.terms() == [(counter, -1)] && (bound.constant as f64) < TUNING.overlapped_trips
        };
        if place.domain.iter().any(is_short) {
            return None;
        }
        let origins = |sign: i64| {
            let bounds = place.domain.iter().filter(move |bound| {
                bound.coefficient(counter) == sign
                    && !is_border(bound)
                    && bound.vars().all(|var| var.is_param() || var == counter || outer.contains(&var))
            });
            bounds.map(move |bound| {
                Aff::from_terms(outer.iter().map(|&own| (own, -sign * bound.coefficient(own))), 0)
            })
        };
        origins(1).find(|origin| origin.as_constant().is_none() && origins(-1).any(|other| other == *origin))
    }

    /// The likely number of iterations.
    pub fn trips(&self, stmt: usize, counter: Var) -> f64 {
        self.assuming(stmt, counter, TUNING.usual_trips).min(8.0 * TUNING.usual_trips)
    }

    /// The number of iterations with data that outgrows the caches.
    pub fn large_trips(&self, stmt: usize, counter: Var) -> f64 {
        let own = &self.model.stmts[stmt];
        let rank = |access: &Access| {
            let moves = |&&counter: &&Var| access.offset.has(counter) || access.row.has(counter);
            own.place.loops.iter().filter(moves).filter(|&&counter| self.is_unknown(stmt, counter)).count()
        };
        let rank = own.accesses(&self.model.exprs).into_iter().map(rank).max().unwrap_or(1).clamp(1, 3);
        self.assuming(stmt, counter, TUNING.large_cells.powf(1.0 / rank as f64))
    }

    pub fn is_unknown(&self, stmt: usize, counter: Var) -> bool {
        matches!(self.length(stmt, counter), Length::Unknown)
    }

    /// The likely number of instances.
    pub fn weight(&self, stmt: usize) -> f64 {
        let entered = |counter: Var| {
            self.model.loops[counter.index()]
                .percent_entered
                .map_or(1.0, |own| f64::from(own).max(0.1) / 100.0)
        };
        self.model.stmts[stmt]
            .place
            .loops
            .iter()
            .map(|&counter| self.trips(stmt, counter) * entered(counter))
            .product()
    }

    fn assuming(&self, stmt: usize, counter: Var, unknown: f64) -> f64 {
        match self.length(stmt, counter) {
            Length::AtMost(count) => count,
            _ if let Some(measured) = self.model.loops[counter.index()].trips => f64::from(measured.max(1)),
            Length::Window => TUNING.window_trips,
            Length::Unknown => unknown,
        }
    }

    fn length(&self, stmt: usize, counter: Var) -> Length {
        let find = || {
            let origin = self.window_origin(stmt, counter);
            let form = Aff::from(counter) - origin.clone().unwrap_or_default();
            let domain = System::of(&self.model.stmts[stmt].place.domain);
            let bounds = domain.bounds(&form, Var::is_param).unwrap_or_default();
            let pairs =
                bounds.lower.iter().flat_map(|first| bounds.upper.iter().map(move |last| (first, last)));
            let counts =
                pairs.filter(|(first, last)| first.divisor == last.divisor).filter_map(|(first, last)| {
                    Some((last.numerator.clone() - &first.numerator).as_constant()? / last.divisor + 1)
                });
            match (counts.min(), origin) {
                (Some(count), _) => Length::AtMost(count.max(1) as f64),
                (None, Some(_)) => Length::Window,
                (None, None) => Length::Unknown,
            }
        };
        *self.lengths.borrow_mut().entry((stmt, counter)).or_insert_with(find)
    }
}
