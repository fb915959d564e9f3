//! Withdraws a false promise that flang makes for a `CSHIFT` by a negative amount.
//!
//! It adds the extent to the negative remainder with `nuw`, which makes the sum poison. The original loops mostly get
//! away with that, and new ones beside them may not. Dropping such a flag is always valid.

use llvm_bridge::{Opcode, TypeKind, Value};

use crate::frontend::cfg::Cfg;

pub fn mend(cfg: &Cfg) {
    let instructions = cfg.nodes.iter().flat_map(|node| node.block.instructions());
    let sums =
        instructions.filter(|own| own.is(Opcode::LLVMAdd) && own.operands().any(is_negative_remainder));
    sums.for_each(Value::allow_unsigned_wrap);
}

/// Also in the forms that LLVM gives it for a constant shift.
fn is_negative_remainder(value: Value) -> bool {
    let is_negative = |own: Value| own.as_int().is_some_and(|number| number < 0);
    match value.opcode() {
        Some(Opcode::LLVMSRem) => value.operand(0).as_int().is_none_or(|shift| shift < 0),
        Some(Opcode::LLVMSExt) => value.operand(0).ty().kind() == TypeKind::Int(1),
        Some(Opcode::LLVMSelect) => value.operands().skip(1).any(is_negative),
        _ => false,
    }
}
