//! Sets of integer points.
//!
//! SAFETY, for every block in this file: `raw` is a live set of `ctx`; `into_raw` precedes each call
//! that takes a set over; isl passes null through and frees what it was given even on failure.

use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

use isl_sys::*;

use crate::{Ctx, Error, LONGEST_TEXT, Result, borrowed_text, c_text};

/// Constraints as rows of coefficients, with the constant last. Inequalities mean "at least zero".
#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub struct Polyhedron {
    pub equalities: Vec<Vec<i64>>,
    pub inequalities: Vec<Vec<i64>>,
}

pub struct Set<'ctx> {
    raw: NonNull<isl_set>,
    ctx: &'ctx Ctx,
}

impl<'ctx> Set<'ctx> {
    pub(crate) fn adopt(ctx: &'ctx Ctx, raw: *mut isl_set) -> Result<Self> {
        Ok(Self { raw: ctx.adopt(raw)?, ctx })
    }

    fn into_raw(self) -> *mut isl_set {
        ManuallyDrop::new(self).raw.as_ptr()
    }

    pub fn new(ctx: &'ctx Ctx, dimensions: usize, polyhedron: &Polyhedron) -> Result<Self> {
        assert!(
            polyhedron
                .equalities
                .iter()
                .chain(&polyhedron.inequalities)
                .all(|row| row.len() == dimensions + 1)
        );
        let matrix = |rows: &[Vec<i64>]| unsafe {
            let mut matrix = isl_mat_alloc(ctx.raw(), rows.len() as u32, dimensions as u32 + 1);
            for (row, values) in (0..).zip(rows) {
                for (column, &value) in (0..).zip(values) {
                    matrix = match i32::try_from(value) {
                        Ok(small) => isl_mat_set_element_si(matrix, row, column, small),
                        Err(_) => isl_mat_set_element_val(
                            matrix,
                            row,
                            column,
                            isl_val_int_from_si(ctx.raw(), value),
                        ),
                    };
                }
            }
            matrix
        };
        let (equalities, inequalities) = (matrix(&polyhedron.equalities), matrix(&polyhedron.inequalities));
        Self::adopt(ctx, unsafe {
            let space = isl_space_set_alloc(ctx.raw(), 0, dimensions as u32);
            isl_set_from_basic_set(isl_basic_set_from_constraint_matrices(
                space,
                equalities,
                inequalities,
                ISL_DIM_PARAM,
                ISL_DIM_SET,
                ISL_DIM_DIV,
                ISL_DIM_CST,
            ))
        })
    }

    pub fn parse(ctx: &'ctx Ctx, text: &str) -> Result<Self> {
        Self::adopt(ctx, unsafe { isl_set_read_from_str(ctx.raw(), c_text(text, LONGEST_TEXT)?.as_ptr()) })
    }

    pub fn to_text(&self) -> Result<String> {
        unsafe { self.ctx.owned_text(isl_set_to_str(self.raw.as_ptr())) }
    }

    pub fn dimensions(&self) -> Result<usize> {
        self.ctx.count(unsafe { isl_set_dim(self.raw.as_ptr(), ISL_DIM_SET) })
    }

    pub fn parameter_names(&self) -> Result<Vec<String>> {
        let count = self.ctx.count(unsafe { isl_set_dim(self.raw.as_ptr(), ISL_DIM_PARAM) })?;
        Ok((0..count as u32)
            .map(|position| {
                unsafe { borrowed_text(isl_set_get_dim_name(self.raw.as_ptr(), ISL_DIM_PARAM, position)) }
                    .unwrap_or_default()
            })
            .collect())
    }

    pub fn is_empty(&self) -> Result<bool> {
        self.ctx.truth(unsafe { isl_set_is_empty(self.raw.as_ptr()) })
    }

    pub fn is_subset(&self, other: &Self) -> Result<bool> {
        assert!(ptr::eq(self.ctx, other.ctx), "operands come from different contexts");
        self.ctx.truth(unsafe { isl_set_is_subset(self.raw.as_ptr(), other.raw.as_ptr()) })
    }

    fn combine(
        self,
        other: Self,
        operation: unsafe extern "C" fn(*mut isl_set, *mut isl_set) -> *mut isl_set,
    ) -> Result<Self> {
        assert!(ptr::eq(self.ctx, other.ctx), "operands come from different contexts");
        Self::adopt(self.ctx, unsafe { operation(self.into_raw(), other.into_raw()) })
    }

    pub fn intersect(self, other: Self) -> Result<Self> {
        self.combine(other, isl_set_intersect)
    }

    pub fn subtract(self, other: Self) -> Result<Self> {
        self.combine(other, isl_set_subtract)
    }

    /// Frees a dimension: a point is in the result if it is in the set for some value of it.
    pub fn eliminate(self, dimension: usize) -> Result<Self> {
        Self::adopt(self.ctx, unsafe { isl_set_eliminate(self.into_raw(), ISL_DIM_SET, dimension as u32, 1) })
    }

    /// Disjoint convex parts. Their columns are the parameters, the dimensions, then any quotients
    /// that the part needs, each of which the other columns determine.
    pub fn polyhedra(self) -> Result<Vec<Polyhedron>> {
        let ctx = self.ctx;
        let set = Self::adopt(ctx, unsafe {
            isl_set_make_disjoint(isl_set_compute_divs(isl_set_coalesce(self.into_raw())))
        })?;
        unsafe {
            let list = isl_set_get_basic_set_list(set.raw.as_ptr());
            let read = |index| {
                let part = isl_basic_set_list_get_at(list, index as i32);
                let [equalities, inequalities] =
                    [isl_basic_set_equalities_matrix, isl_basic_set_inequalities_matrix].map(|matrix| {
                        take_rows(ctx, matrix(part, ISL_DIM_PARAM, ISL_DIM_SET, ISL_DIM_DIV, ISL_DIM_CST))
                    });
                isl_basic_set_free(part);
                Ok(Polyhedron { equalities: equalities?, inequalities: inequalities? })
            };
            let parts =
                ctx.count(isl_basic_set_list_size(list)).and_then(|count| (0..count).map(read).collect());
            isl_basic_set_list_free(list);
            parts
        }
    }
}

/// # Safety
/// `matrix` is null or owned by the caller, who gives it up.
unsafe fn take_rows(ctx: &Ctx, matrix: *mut isl_mat) -> Result<Vec<Vec<i64>>> {
    const LARGEST: i64 = 1 << 40;
    unsafe {
        let element = |row: usize, column: usize| {
            let value = ctx.adopt(isl_mat_get_element_val(matrix, row as i32, column as i32))?.as_ptr();
            let number = (isl_val_cmp_si(value, LARGEST) <= 0 && isl_val_cmp_si(value, -LARGEST) >= 0)
                .then(|| isl_val_get_num_si(value));
            isl_val_free(value);
            number.ok_or_else(|| Error::Failed("a number is too large".to_owned()))
        };
        let size =
            ctx.count(isl_mat_rows(matrix)).and_then(|rows| Ok((rows, ctx.count(isl_mat_cols(matrix))?)));
        let rows = size.and_then(|(rows, columns)| {
            (0..rows).map(|row| (0..columns).map(|column| element(row, column)).collect()).collect()
        });
        isl_mat_free(matrix);
        rows
    }
}

impl Clone for Set<'_> {
    fn clone(&self) -> Self {
        Self::adopt(self.ctx, unsafe { isl_set_copy(self.raw.as_ptr()) })
            .expect("a copy only counts a reference")
    }
}

impl Drop for Set<'_> {
    fn drop(&mut self) {
        unsafe { isl_set_free(self.raw.as_ptr()) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn emptiness_is_about_integers() {
        let ctx = Ctx::new(100_000);
        let odd_and_even = Polyhedron { equalities: vec![vec![2, -2, 1]], inequalities: vec![] };
        assert!(Set::new(&ctx, 2, &odd_and_even).unwrap().is_empty().unwrap());
        assert!(!Set::new(&ctx, 2, &Polyhedron::default()).unwrap().is_empty().unwrap());
    }

    #[test]
    fn set_algebra() {
        let ctx = Ctx::new(100_000);
        let set = |text| Set::parse(&ctx, text).unwrap();
        let rest = set("{ [i] : 0 <= i < 10 }").subtract(set("{ [i] : i >= 4 }")).unwrap();
        assert_eq!(rest.to_text().unwrap(), "{ [i] : 0 <= i <= 3 }");
        assert!(
            set("{ [i, j] : j >= 0 }")
                .is_subset(&set("{ [i, j] : 0 <= i <= j }").eliminate(0).unwrap())
                .unwrap()
        );
    }

    #[test]
    fn large_constants_survive_the_round_trip() {
        let ctx = Ctx::new(100_000);
        let half_line = Polyhedron { equalities: vec![], inequalities: vec![vec![1, -(1 << 35)]] };
        assert_eq!(Set::new(&ctx, 1, &half_line).unwrap().polyhedra().unwrap(), [half_line]);
    }

    #[test]
    fn errors_are_not_answers() {
        assert_eq!(Set::parse(&Ctx::new(3), "{ [i] : 0 <= i < 10 }").err(), Some(Error::Quota));
        assert!(matches!(Set::parse(&Ctx::new(100_000), "{ [i] : ").err(), Some(Error::Failed(_))));
        assert!(Set::parse(&Ctx::new(100_000), &"(".repeat(100_000)).is_err());
    }
}
