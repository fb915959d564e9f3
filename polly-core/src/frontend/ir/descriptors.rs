//! The descriptors of Fortran's arrays.

use llvm_bridge::{Function, Opcode, Value};

use super::pointers::{field_of, is_field, offset_chain};

/// Offsets, as `ISO_Fortran_binding.h` lays a descriptor out. The type follows the rank's byte.
pub const ELEMENT_BYTES: i64 = 8;
pub const RANK: i64 = 20;
pub const DIMENSIONS: i64 = 24;
pub const DIMENSION_BYTES: i64 = 24;
pub const EXTENT: i64 = 8;
pub const STRIDE: i64 = 16;

fn is_member(load: Value) -> bool {
    load.type_tag()
        .is_some_and(|tag| tag.name() == "descriptor member" && tag.root_name().starts_with("Flang"))
}

/// The argument, if the load reads a fixed field of its descriptor. That is null for an absent array, and else can be
/// read at any time. Not so the dimensions of an array of assumed rank, which may have fewer.
pub fn of_dummy(load: Value) -> Option<Value> {
    let argument = offset_chain(load.operand(0)).find(|&pointer| !is_field(pointer))?;
    let is_rank = |user: Value| {
        user.is(Opcode::LLVMGetElementPtr) && user.operands().skip(1).any(|own| own.as_int() == Some(RANK))
    };
    let has_fixed_rank = || argument.users().all(|user| polly_plan::budget::spend(1) && !is_rank(user));
    (is_member(load) && argument.argument_number().is_some() && has_fixed_rank()).then_some(argument)
}

/// Whether it is the length of a dimension, or that made at least one.
pub fn is_extent(function: Function, value: Value) -> bool {
    if value.is(Opcode::LLVMFreeze) || value.intrinsic().is_some_and(|name| name == "umax" || name == "smax")
    {
        return is_extent(function, value.operand(0));
    }
    let offset = field_of(function, value).filter(|_| is_member(value)).map(|(_, offset)| offset);
    offset.is_some_and(|offset| offset > DIMENSIONS && (offset - DIMENSIONS) % DIMENSION_BYTES == EXTENT)
}
