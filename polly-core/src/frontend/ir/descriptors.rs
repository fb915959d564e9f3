//! The descriptors of Fortran's arrays.

use llvm_bridge::{Function, Opcode, Value};

use super::pointers::{field_of, is_field};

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

/// The argument, if it is the descriptor of an array of assumed shape, and the load reads a fixed field. That is null
/// for an absent array, and else can be read at any time.
///
/// Not so the dimensions of an array of assumed rank, which may have fewer. Nor a component's descriptor, which may lie
/// in an element that does not exist. flang reads its lower bounds, and reads it through an unaligned copy.
pub fn of_dummy(function: Function, load: Value) -> Option<Value> {
    const LARGEST_RANK: i64 = 15;
    let (argument, _) = field_of(function, load).filter(|(own, _)| own.argument_number().is_some())?;
    let is_of_shape = |read: Value| {
        let is_usual = |offset: i64| match offset {
            0 | ELEMENT_BYTES => true,
            DIMENSIONS.. => {
                (offset - DIMENSIONS) / DIMENSION_BYTES < LARGEST_RANK
                    && [EXTENT, STRIDE].contains(&((offset - DIMENSIONS) % DIMENSION_BYTES))
            }
            _ => false,
        };
        is_member(read)
            && read.alignment() > 1
            && field_of(function, read).is_some_and(|(_, at)| is_usual(at))
    };
    let is_rank =
        |user: Value| is_field(user) && user.operands().skip(1).any(|own| own.as_int() == Some(RANK));
    let suits = |user: Value| {
        let reads = if user.is(Opcode::LLVMGetElementPtr) { user.users().collect() } else { vec![user] };
        let is_other = |read: Value| read.is(Opcode::LLVMLoad) && !is_member(read);
        polly_plan::budget::spend(1) && !is_rank(user) && !reads.into_iter().any(is_other)
    };
    (is_of_shape(load) && argument.users().all(suits)).then_some(argument)
}

/// Whether it multiplies by a field of a descriptor, as each subscript of a pointer array is by its stride.
pub fn scales_subscript(instruction: Value) -> bool {
    instruction.is(Opcode::LLVMMul)
        && instruction.operands().any(|own| own.is(Opcode::LLVMLoad) && is_member(own))
}

/// Whether it is the length of a dimension, or that made at least one.
pub fn is_extent(function: Function, value: Value) -> bool {
    if value.is(Opcode::LLVMFreeze) || value.intrinsic().is_some_and(|name| name == "umax" || name == "smax")
    {
        return is_extent(function, value.operand(0));
    }
    is_of_dimension(function, value, EXTENT)
}

/// Whether it is the distance in bytes between neighbours in some dimension.
pub fn is_stride(function: Function, value: Value) -> bool {
    is_of_dimension(function, value, STRIDE)
}

fn is_of_dimension(function: Function, value: Value, field: i64) -> bool {
    let offset = field_of(function, value).filter(|_| is_member(value)).map(|(_, offset)| offset);
    offset.is_some_and(|offset| offset > DIMENSIONS && (offset - DIMENSIONS) % DIMENSION_BYTES == field)
}
