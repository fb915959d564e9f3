//! The descriptors of Fortran's dummy arrays.

use llvm_bridge::{Opcode, Value};

use super::pointers::{is_field, offset_chain};

/// The bytes from a descriptor's start to its rank, as `ISO_Fortran_binding.h` lays it out.
pub const RANK: i64 = 20;

/// The argument, if the load reads a fixed field of its descriptor. That is null for an absent array, and else can be
/// read at any time. Not so the dimensions of an array of assumed rank, which may have fewer.
pub fn of_dummy(load: Value) -> Option<Value> {
    let tag = load.type_tag().filter(|tag| tag.name() == "descriptor member")?;
    let argument = offset_chain(load.operand(0)).find(|&pointer| !is_field(pointer))?;
    let is_rank = |user: Value| {
        user.is(Opcode::LLVMGetElementPtr) && user.operands().skip(1).any(|own| own.as_int() == Some(RANK))
    };
    let has_fixed_rank = || argument.users().all(|user| polly_plan::budget::spend(1) && !is_rank(user));
    (tag.root_name().starts_with("Flang") && argument.argument_number().is_some() && has_fixed_rank())
        .then_some(argument)
}
