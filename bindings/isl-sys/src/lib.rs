//! Raw declarations of the isl functions in use. isl's manual says which pointers each takes over.

#![allow(non_camel_case_types)]

use std::ffi::{c_char, c_int, c_long, c_uint, c_ulong, c_void};

macro_rules! opaque {
    ($($name:ident),*) => {$(
        #[repr(C)]
        pub struct $name([u8; 0]);
    )*};
}

opaque!(isl_ctx, isl_space, isl_val, isl_mat, isl_basic_set, isl_set, isl_map, isl_union_set, isl_union_map);
opaque!(isl_basic_set_list, isl_map_list, isl_schedule, isl_schedule_constraints);

pub const ISL_DIM_CST: c_uint = 0;
pub const ISL_DIM_PARAM: c_uint = 1;
pub const ISL_DIM_IN: c_uint = 2;
pub const ISL_DIM_OUT: c_uint = 3;
pub const ISL_DIM_SET: c_uint = ISL_DIM_OUT;
pub const ISL_DIM_DIV: c_uint = 4;
pub const ISL_ON_ERROR_CONTINUE: c_int = 1;
pub const ISL_ERROR_QUOTA: c_uint = 6;

unsafe extern "C" {
    pub fn free(pointer: *mut c_void);

    pub fn isl_ctx_alloc() -> *mut isl_ctx;
    pub fn isl_ctx_free(ctx: *mut isl_ctx);
    pub fn isl_ctx_next_operation(ctx: *mut isl_ctx) -> c_int;
    /// Ours, from big_numbers.c.
    pub fn polly_rs_observe_big_numbers(observer: extern "C" fn(bytes: usize));
    pub fn isl_ctx_set_max_operations(ctx: *mut isl_ctx, operations: c_ulong);
    pub fn isl_ctx_last_error(ctx: *mut isl_ctx) -> c_uint;
    pub fn isl_ctx_last_error_msg(ctx: *mut isl_ctx) -> *const c_char;
    pub fn isl_options_set_on_error(ctx: *mut isl_ctx, value: c_int) -> c_int;
    pub fn isl_options_set_schedule_max_coefficient(ctx: *mut isl_ctx, value: c_int) -> c_int;
    pub fn isl_options_set_schedule_max_constant_term(ctx: *mut isl_ctx, value: c_int) -> c_int;

    pub fn isl_space_set_alloc(ctx: *mut isl_ctx, params: c_uint, dims: c_uint) -> *mut isl_space;
    pub fn isl_val_int_from_si(ctx: *mut isl_ctx, value: c_long) -> *mut isl_val;
    pub fn isl_val_get_num_si(value: *mut isl_val) -> c_long;
    pub fn isl_val_cmp_si(value: *mut isl_val, other: c_long) -> c_int;
    pub fn isl_val_free(value: *mut isl_val) -> *mut isl_val;
    pub fn isl_mat_alloc(ctx: *mut isl_ctx, rows: c_uint, columns: c_uint) -> *mut isl_mat;
    pub fn isl_mat_set_element_si(mat: *mut isl_mat, row: c_int, column: c_int, value: c_int)
    -> *mut isl_mat;
    pub fn isl_mat_set_element_val(
        mat: *mut isl_mat,
        row: c_int,
        column: c_int,
        value: *mut isl_val,
    ) -> *mut isl_mat;
    pub fn isl_mat_get_element_val(mat: *mut isl_mat, row: c_int, column: c_int) -> *mut isl_val;
    pub fn isl_mat_rows(mat: *mut isl_mat) -> c_int;
    pub fn isl_mat_cols(mat: *mut isl_mat) -> c_int;
    pub fn isl_mat_free(mat: *mut isl_mat) -> *mut isl_mat;

    pub fn isl_basic_set_from_constraint_matrices(
        space: *mut isl_space,
        equalities: *mut isl_mat,
        inequalities: *mut isl_mat,
        c1: c_uint,
        c2: c_uint,
        c3: c_uint,
        c4: c_uint,
    ) -> *mut isl_basic_set;
    pub fn isl_basic_set_equalities_matrix(
        set: *mut isl_basic_set,
        c1: c_uint,
        c2: c_uint,
        c3: c_uint,
        c4: c_uint,
    ) -> *mut isl_mat;
    pub fn isl_basic_set_inequalities_matrix(
        set: *mut isl_basic_set,
        c1: c_uint,
        c2: c_uint,
        c3: c_uint,
        c4: c_uint,
    ) -> *mut isl_mat;
    pub fn isl_basic_set_free(set: *mut isl_basic_set) -> *mut isl_basic_set;
    pub fn isl_basic_set_list_size(list: *mut isl_basic_set_list) -> c_int;
    pub fn isl_basic_set_list_get_at(list: *mut isl_basic_set_list, index: c_int) -> *mut isl_basic_set;
    pub fn isl_basic_set_list_free(list: *mut isl_basic_set_list) -> *mut isl_basic_set_list;

    pub fn isl_set_from_basic_set(set: *mut isl_basic_set) -> *mut isl_set;
    pub fn isl_set_read_from_str(ctx: *mut isl_ctx, text: *const c_char) -> *mut isl_set;
    pub fn isl_set_to_str(set: *mut isl_set) -> *mut c_char;
    pub fn isl_set_copy(set: *mut isl_set) -> *mut isl_set;
    pub fn isl_set_free(set: *mut isl_set) -> *mut isl_set;
    pub fn isl_set_dim(set: *mut isl_set, kind: c_uint) -> c_int;
    pub fn isl_set_get_dim_name(set: *mut isl_set, kind: c_uint, position: c_uint) -> *const c_char;
    pub fn isl_set_is_empty(set: *mut isl_set) -> c_int;
    pub fn isl_set_is_subset(set: *mut isl_set, other: *mut isl_set) -> c_int;
    pub fn isl_set_intersect(set: *mut isl_set, other: *mut isl_set) -> *mut isl_set;
    pub fn isl_set_subtract(set: *mut isl_set, other: *mut isl_set) -> *mut isl_set;
    pub fn isl_set_eliminate(set: *mut isl_set, kind: c_uint, first: c_uint, count: c_uint) -> *mut isl_set;
    pub fn isl_set_coalesce(set: *mut isl_set) -> *mut isl_set;
    pub fn isl_set_make_disjoint(set: *mut isl_set) -> *mut isl_set;
    pub fn isl_set_compute_divs(set: *mut isl_set) -> *mut isl_set;
    pub fn isl_set_get_basic_set_list(set: *mut isl_set) -> *mut isl_basic_set_list;

    pub fn isl_map_read_from_str(ctx: *mut isl_ctx, text: *const c_char) -> *mut isl_map;
    pub fn isl_map_to_str(map: *mut isl_map) -> *mut c_char;
    pub fn isl_map_copy(map: *mut isl_map) -> *mut isl_map;
    pub fn isl_map_free(map: *mut isl_map) -> *mut isl_map;
    pub fn isl_map_dim(map: *mut isl_map, kind: c_uint) -> c_int;
    pub fn isl_map_get_tuple_name(map: *mut isl_map, kind: c_uint) -> *const c_char;
    pub fn isl_map_wrap(map: *mut isl_map) -> *mut isl_set;
    pub fn isl_map_list_size(list: *mut isl_map_list) -> c_int;
    pub fn isl_map_list_get_at(list: *mut isl_map_list, index: c_int) -> *mut isl_map;
    pub fn isl_map_list_free(list: *mut isl_map_list) -> *mut isl_map_list;

    pub fn isl_union_set_read_from_str(ctx: *mut isl_ctx, text: *const c_char) -> *mut isl_union_set;
    pub fn isl_union_map_read_from_str(ctx: *mut isl_ctx, text: *const c_char) -> *mut isl_union_map;
    pub fn isl_union_map_copy(map: *mut isl_union_map) -> *mut isl_union_map;
    pub fn isl_union_map_free(map: *mut isl_union_map) -> *mut isl_union_map;
    pub fn isl_union_map_get_map_list(map: *mut isl_union_map) -> *mut isl_map_list;

    pub fn isl_schedule_constraints_on_domain(domain: *mut isl_union_set) -> *mut isl_schedule_constraints;
    pub fn isl_schedule_constraints_set_validity(
        constraints: *mut isl_schedule_constraints,
        map: *mut isl_union_map,
    ) -> *mut isl_schedule_constraints;
    pub fn isl_schedule_constraints_set_proximity(
        constraints: *mut isl_schedule_constraints,
        map: *mut isl_union_map,
    ) -> *mut isl_schedule_constraints;
    pub fn isl_schedule_constraints_compute_schedule(
        constraints: *mut isl_schedule_constraints,
    ) -> *mut isl_schedule;
    pub fn isl_schedule_get_map(schedule: *mut isl_schedule) -> *mut isl_union_map;
    pub fn isl_schedule_free(schedule: *mut isl_schedule) -> *mut isl_schedule;
}
