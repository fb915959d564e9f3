//! Tile sizes: from the caches, unless options say otherwise.

use super::Scheduler;
use crate::math::{Aff, Term, Var};

impl Scheduler<'_> {
    /// The size for a counter's cache tile, a multiple of `unit`; none if tiling is off.
    pub(super) fn tile_size(&self, counter: Var, wanted: i64, unit: i64) -> Option<i64> {
        let depth = self.depth_of(counter);
        // Tiny and odd, so that small inputs cross every kind of edge.
        let tiny = self
            .options
            .process_unprofitable
            .then(|| wanted.min(if unit > 1 { 2 * unit } else { 5 + depth as i64 % 2 * 2 }));
        let size = self
            .options
            .tile_sizes
            .get(depth)
            .copied()
            .or(self.options.default_tile_size)
            .or(tiny)
            .unwrap_or(wanted);
        self.options.tiling.then(|| (size / unit).max(1) * unit)
    }

    /// The size of the tiles inside a counter's cache tile, if options ask for them.
    pub(super) fn second_tile_size(&self, counter: Var, unit: i64) -> Option<i64> {
        let size = self
            .options
            .second_level_tile_sizes
            .get(self.depth_of(counter))
            .copied()
            .unwrap_or(self.options.second_level_default_tile_size);
        self.options.second_level_tiling.then(|| (size / unit).max(1) * unit)
    }

    fn depth_of(&self, counter: Var) -> usize {
        self.model
            .stmts
            .iter()
            .find_map(|stmt| stmt.place.loops.iter().position(|&own| own == counter))
            .unwrap_or(0)
    }

    /// The first value of a form over a statement's domain, and the number of values from there to the last.
    pub(super) fn span(&self, stmt: usize, form: &Aff) -> Option<(Term, Term)> {
        let bounds = self.model.system(&self.model.stmts[stmt].place.domain).bounds(form, Var::is_param)?;
        let (first, last) = Term::from_lower(&bounds.lower).zip(Term::from_upper(&bounds.upper))?;
        Some((first.clone(), last - first + 1))
    }

    pub(super) fn extent(&self, stmt: usize, counter: Var) -> Term {
        self.span(stmt, &counter.into()).map_or(1.into(), |span| span.1)
    }

    /// The likely number of iterations.
    pub(super) fn trips(&self, stmt: usize, counter: Var) -> f64 {
        match crate::math::System::of(&self.model.stmts[stmt].place.domain).range(&counter.into()) {
            (Some(first), Some(last)) => ((last - first + 1) as f64).min(8.0 * super::cost::USUAL_TRIPS),
            _ => super::cost::USUAL_TRIPS,
        }
    }
}
