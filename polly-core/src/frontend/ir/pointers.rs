//! Pointers, as far as their spelling tells.

use std::iter::successors;

use llvm_bridge::{Function, Opcode, Value};

/// The pointer, then each one that it is an offset from.
pub fn offset_chain(pointer: Value) -> impl Iterator<Item = Value> {
    successors(Some(pointer), |gep| gep.is(Opcode::LLVMGetElementPtr).then(|| gep.operand(0)))
}

pub fn root_pointer(pointer: Value) -> Value {
    offset_chain(pointer).last().unwrap_or(pointer)
}

/// Whether it is a constant offset from another pointer.
pub fn is_field(pointer: Value) -> bool {
    pointer.is(Opcode::LLVMGetElementPtr) && pointer.operands().skip(1).all(Value::is_constant)
}

/// For a load of a field: the struct, and the field's offset.
pub fn field_of(function: Function, load: Value) -> Option<(Value, i64)> {
    let mut offset = 0i64;
    for pointer in offset_chain(load.is(Opcode::LLVMLoad).then(|| load.operand(0))?) {
        if !is_field(pointer) {
            return Some((pointer, offset));
        }
        offset = offset.checked_add(function.gep_offset(pointer)?.constant)?;
    }
    None
}
