//! Lanes beyond the end of a loop that repeat its last value.
//!
//! A form that mentions the loop's level is about the source's counter, and sees the repeated value. One with
//! the lane alone is about scratch memory in which each lane, spare or not, has cells of its own. Lowering
//! sees to it that no address is both.

use llvm_bridge::Value;
use polly_plan::math::{Poly, Var};
use polly_plan::model::Ty;

use super::members::LANE;
use super::values::Values;

#[derive(Clone, Copy)]
pub struct SpareLanes {
    level: Var,
    /// For each lane: itself, or the last that is needed.
    sources: Value,
    pub is_needed: Value,
}

/// Stands for a lane's entry of `sources`.
fn source_of(lane: i64) -> Var {
    Var::Unknown(1 + lane as u32)
}

impl Values<'_> {
    /// For the group that starts at `first`. The caller takes the new levels out of scope.
    pub fn open_spare_lanes(&mut self, level: Var, [first, last]: [Value; 2], lanes: i64) {
        let (ir, width) = (&self.ir, lanes as u32);
        let last_lane = ir.extreme("smin", [ir.sub(last, first), ir.int(lanes - 1)]);
        let all = Value::vector(&Vec::from_iter((0..lanes).map(|lane| ir.int(lane))));
        let is_needed = ir.at_most(all, ir.splat(last_lane, width));
        let sources = ir.select(is_needed, all, ir.splat(last_lane, width));
        self.levels
            .extend((1..lanes).map(|lane| (source_of(lane), ir.extreme("smin", [last_lane, ir.int(lane)]))));
        self.spare_lanes = Some(SpareLanes { level, sources, is_needed });
    }

    /// Set if some lanes may repeat another's value of the form.
    pub fn spare_lanes_in(&self, form: &Poly) -> Option<SpareLanes> {
        self.spare_lanes.filter(|spare| form.has(LANE) && form.has(spare.level))
    }

    pub fn in_lane(&self, form: &Poly, lane: i64) -> Poly {
        let is_open = lane > 0 && self.spare_lanes_in(form).is_some();
        form.substitute(LANE, &if is_open { source_of(lane).into() } else { lane.into() })
    }

    /// What `LANE` stands for in a form.
    pub fn lane_numbers(&self, form: &Poly, ty: Ty, lanes: u32) -> Value {
        let element = self.ir.ty(ty);
        match self.spare_lanes_in(form) {
            Some(spare) => self.ir.resize(spare.sources, element.vector(lanes)),
            None => Value::vector(&Vec::from_iter((0..lanes).map(|lane| element.int(lane.into())))),
        }
    }
}
