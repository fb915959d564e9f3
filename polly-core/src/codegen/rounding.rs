//! Whether a region's IR settles every bit of its results.

use llvm_bridge::{Function, Host, Opcode, Value};
use polly_plan::model::REASSOCIATE;

use super::ir::Ir;

const CONTRACT: u32 = 1 << 5;
/// `reassoc`, `nsz`, `arcp`, `contract` and `afn`. The other flags only rule out some inputs, and LLVM
/// adds them to strict code where it can prove them.
const OPENING_FLAGS: u32 = 1 | 1 << 3 | 1 << 4 | CONTRACT | 1 << 6;

#[derive(Clone, Copy)]
pub struct Rounding {
    /// Two right translations may give different bits.
    pub is_open: bool,
    /// A product may be fused with a sum, wherever the CPU can.
    pub may_contract: bool,
}

impl Rounding {
    pub fn of(host: &Host, instructions: impl Iterator<Item = Value>, has_fma: bool) -> Self {
        use Opcode::*;
        let (mut flags, mut calls_vector_library) = (0, false);
        for instruction in instructions {
            if let Some(LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMFRem | LLVMCall) =
                instruction.opcode()
            {
                flags |= instruction.fast_math_flags();
            }
            calls_vector_library |=
                instruction.is(LLVMCall) && host.call_info(instruction).has_vector_variant;
        }
        let idle = if has_fma { 0 } else { CONTRACT };
        Self {
            is_open: calls_vector_library || flags & OPENING_FLAGS & !idle != 0,
            may_contract: flags & CONTRACT != 0,
        }
    }
}

/// Writes each `fmuladd` as the back end would compile it. With constant operands, LLVM could fold it otherwise.
pub fn settle_multiply_adds(function: Function, has_fma: bool) {
    let ir = Ir::new(function, None);
    let is_open = |own: &Value| {
        own.intrinsic().as_deref() == Some("fmuladd") && own.fast_math_flags() & REASSOCIATE == 0
    };
    let found: Vec<_> = function.blocks().flat_map(|block| block.instructions()).filter(is_open).collect();
    for old in found {
        ir.move_before(old);
        ir.set_location(old.location());
        let [left, right, addend] = [0, 1, 2].map(|index| old.operand(index));
        old.replace_with(match has_fma {
            true => ir.intrinsic("fma", &[old.ty()], &[left, right, addend]),
            false => ir.binary(Opcode::LLVMFAdd, ir.binary(Opcode::LLVMFMul, left, right), addend),
        });
    }
}
