//! Whether a region's IR settles every bit of its results.

use llvm_bridge::{Function, Host, Opcode, Value};
use polly_plan::model::REASSOCIATE;

use super::ir::Ir;
use crate::frontend::operations::{is_library_call, scalar_type};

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
        let (mut flags, mut calls_vector_library, mut has_fused_sum) = (0, false, false);
        for instruction in instructions {
            if let Some(LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMFRem | LLVMCall) =
                instruction.opcode()
            {
                flags |= instruction.fast_math_flags();
            }
            has_fused_sum |= instruction.intrinsic().is_some_and(|name| name == "fmuladd")
                && instruction.operand(2).is(LLVMPHI);
            calls_vector_library |=
                instruction.is(LLVMCall) && host.call_info(instruction).has_vector_variant;
        }
        // There LLVM vectorizes sums in their order, and fuses only in the iterations that are left over.
        let splits_sums = ["aarch64", "arm64", "riscv"]
            .iter()
            .any(|name| host.function().target_triple().starts_with(name));
        let idle = if has_fma { 0 } else { CONTRACT };
        Self {
            is_open: calls_vector_library
                || (has_fused_sum && splits_sums)
                || flags & OPENING_FLAGS & !idle != 0,
            may_contract: flags & CONTRACT != 0,
        }
    }
}

/// Keeps the constants that inlining brings to light from changing any bit of these instructions' results.
pub fn shield_from_constants(host: &Host, function: Function, instructions: &[Value]) {
    fence_arguments(host, function, instructions.iter().copied());
    settle_multiply_adds(function, instructions.iter().copied(), host.target_info().has_fma);
}

/// LLVM would make a product of `pow(x, 2.0)`.
fn fence_arguments(host: &Host, function: Function, instructions: impl Iterator<Item = Value>) {
    let is_foldable = |&own: &Value| is_library_call(host, own) && !host.call_info(own).has_vector_variant;
    let ir = Ir::new(function, None);
    for call in Vec::from_iter(instructions.filter(is_foldable)) {
        ir.move_before(call);
        ir.set_location(call.location());
        for (index, argument) in (0..).zip(call.arguments()) {
            if !argument.is_constant() && scalar_type(argument.ty()).is_some_and(|ty| ty.is_float()) {
                call.set_operand(index, ir.fence(argument));
            }
        }
    }
}

/// Writes each `fmuladd` as the back end would compile it. With constant operands, LLVM could fold it otherwise.
fn settle_multiply_adds(function: Function, instructions: impl Iterator<Item = Value>, has_fma: bool) {
    let ir = Ir::new(function, None);
    let is_open = |own: &Value| {
        own.intrinsic().as_deref() == Some("fmuladd") && own.fast_math_flags() & REASSOCIATE == 0
    };
    let found: Vec<_> = instructions.filter(is_open).collect();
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
