//! Relations, and isl's scheduler.
//!
//! SAFETY, for every block in this file: as in set.rs.

use std::ptr::NonNull;

use isl_sys::*;

use crate::{Ctx, LONGEST_TEXT, Result, Set, borrowed_text, c_text};

pub struct Map<'ctx> {
    raw: NonNull<isl_map>,
    ctx: &'ctx Ctx,
}

impl<'ctx> Map<'ctx> {
    fn adopt(ctx: &'ctx Ctx, raw: *mut isl_map) -> Result<Self> {
        Ok(Self { raw: ctx.adopt(raw)?, ctx })
    }

    pub fn parse(ctx: &'ctx Ctx, text: &str) -> Result<Self> {
        Self::adopt(ctx, unsafe { isl_map_read_from_str(ctx.raw(), c_text(text, LONGEST_TEXT)?.as_ptr()) })
    }

    pub fn to_text(&self) -> Result<String> {
        unsafe { self.ctx.owned_text(isl_map_to_str(self.raw.as_ptr())) }
    }

    /// The numbers of input and output dimensions.
    pub fn dimensions(&self) -> Result<(usize, usize)> {
        let count = |kind| self.ctx.count(unsafe { isl_map_dim(self.raw.as_ptr(), kind) });
        Ok((count(ISL_DIM_IN)?, count(ISL_DIM_OUT)?))
    }

    /// The names of the input and output tuples; empty where they have none.
    pub fn tuple_names(&self) -> [String; 2] {
        [ISL_DIM_IN, ISL_DIM_OUT].map(|kind| {
            unsafe { borrowed_text(isl_map_get_tuple_name(self.raw.as_ptr(), kind)) }.unwrap_or_default()
        })
    }

    /// The pairs as points: the inputs, then the outputs.
    pub fn pairs(&self) -> Result<Set<'ctx>> {
        Set::adopt(self.ctx, unsafe { isl_map_wrap(isl_map_copy(self.raw.as_ptr())) })
    }
}

impl Drop for Map<'_> {
    fn drop(&mut self) {
        unsafe { isl_map_free(self.raw.as_ptr()) };
    }
}

/// An order for the instances of a union set that respects a union map of dependences and keeps
/// them short: one map for each statement.
pub fn compute_schedule<'ctx>(ctx: &'ctx Ctx, instances: &str, dependences: &str) -> Result<Vec<Map<'ctx>>> {
    let (instances, dependences) = (c_text(instances, usize::MAX)?, c_text(dependences, usize::MAX)?);
    unsafe {
        isl_options_set_schedule_max_coefficient(ctx.raw(), 4);
        isl_options_set_schedule_max_constant_term(ctx.raw(), 20);
        let dependences = isl_union_map_read_from_str(ctx.raw(), dependences.as_ptr());
        let constraints =
            isl_schedule_constraints_on_domain(isl_union_set_read_from_str(ctx.raw(), instances.as_ptr()));
        let constraints = isl_schedule_constraints_set_validity(constraints, isl_union_map_copy(dependences));
        let schedule = isl_schedule_constraints_compute_schedule(isl_schedule_constraints_set_proximity(
            constraints,
            dependences,
        ));
        let union = isl_schedule_get_map(schedule);
        let list = isl_union_map_get_map_list(union);
        let maps = ctx.count(isl_map_list_size(list)).and_then(|count| {
            (0..count).map(|index| Map::adopt(ctx, isl_map_list_get_at(list, index as i32))).collect()
        });
        isl_map_list_free(list);
        isl_union_map_free(union);
        isl_schedule_free(schedule);
        maps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scheduler_skews_a_stencil() {
        let ctx = Ctx::new(1_000_000);
        let dependences =
            "{ S[t, i] -> S[t + 1, j] : i - 1 <= j <= i + 1 and 0 <= t < 99 and 0 <= i, j < 100 }";
        let maps = compute_schedule(&ctx, "{ S[t, i] : 0 <= t, i < 100 }", dependences).unwrap();
        assert_eq!(maps[0].to_text().unwrap(), "{ S[t, i] -> [t, t + i] }");
        assert_eq!(maps[0].dimensions().unwrap(), (2, 2));
    }
}
