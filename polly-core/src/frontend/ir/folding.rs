//! Multiply-adds whose bits depend on what LLVM does after this pass.
//!
//! Once a short loop is vectorized, LLVM may unroll it whole. Both factors of `0.1 * k + x` are then constants, and
//! their product is rounded where it was fused. New loops could not know whether to follow.

use llvm_bridge::{Host, Opcode, Value};

use super::cfg::{BlockId, Cfg};
use super::operations::scalar_type;

/// Half as much again as the instructions to which LLVM unrolls at `-O3`.
const MOST_UNROLLED: u64 = 450;
const DEEPEST_FACTOR: u32 = 8;

pub fn may_lose_fusion(host: &Host, cfg: &Cfg, instruction: Value) -> bool {
    let is_fused = instruction.intrinsic().is_some_and(|name| name == "fmuladd")
        && instruction.fast_math_flags() & polly_plan::model::REASSOCIATE == 0;
    let header =
        || cfg.nodes[cfg.block_of(instruction)?].header.filter(|header| cfg.loops[header].height == 1);
    let Some(header) = is_fused.then(header).flatten() else { return false };
    let (factors, target) = ([0, 1].map(|index| instruction.operand(index)), host.target_info());
    let lanes = scalar_type(instruction.ty()).map_or(1, |ty| (target.vector_bits / ty.bits()).max(1));
    let fits = |trips: u64| trips.saturating_mul(size(cfg, header)) <= MOST_UNROLLED * u64::from(lanes);
    target.has_fma
        && !is_exact(factors)
        && factors.iter().all(|&factor| follows_counter(cfg, header, factor, DEEPEST_FACTOR))
        && constant_trips(cfg, header).is_some_and(fits)
}

/// A small integer times another, or times a number of few digits.
fn is_exact(factors: [Value; 2]) -> bool {
    let is_short = |factor: Value| {
        let is_counter = |own: Value| {
            own.is(Opcode::LLVMPHI) || own.is(Opcode::LLVMTrunc) && own.operand(0).is(Opcode::LLVMPHI)
        };
        let is_converted = factor.is(Opcode::LLVMSIToFP) || factor.is(Opcode::LLVMUIToFP);
        is_converted && is_counter(factor.operand(0))
            || factor.as_float().is_some_and(|number| number.to_bits().trailing_zeros() >= 44)
    };
    factors.into_iter().all(is_short)
}

/// Whether the value is a constant in each copy of the loop's body.
fn follows_counter(cfg: &Cfg, header: BlockId, value: Value, depth: u32) -> bool {
    let follows = |operand| depth > 0 && follows_counter(cfg, header, operand, depth - 1);
    match value.opcode() {
        _ if value.is_constant() => true,
        Some(Opcode::LLVMPHI) if cfg.block_of(value) == Some(header) => {
            start(cfg, header, value).is_some_and(Value::is_constant)
        }
        None | Some(Opcode::LLVMPHI | Opcode::LLVMAlloca) => false,
        Some(Opcode::LLVMLoad) => {
            super::pointers::root_pointer(value.operand(0)).is_constant_table() && follows(value.operand(0))
        }
        Some(Opcode::LLVMCall) => value.intrinsic().is_some() && value.operands().all(follows),
        Some(_) => value.operands().all(follows),
    }
}

fn start(cfg: &Cfg, header: BlockId, phi: Value) -> Option<Value> {
    phi.incoming_from(cfg.nodes[cfg.entry_and_latch(header)?.0].block)
}

/// Roughly.
fn constant_trips(cfg: &Cfg, header: BlockId) -> Option<u64> {
    let test =
        cfg.terminator(cfg.main_exit(header)?.0).branch_condition().filter(|own| own.is(Opcode::LLVMICmp))?;
    let (tested, limit) = (test.operand(0), test.operand(1).as_int()?);
    let phi = if tested.is(Opcode::LLVMAdd) { tested.operand(0) } else { tested };
    let phi = Some(phi).filter(|&own| own.is(Opcode::LLVMPHI) && cfg.block_of(own) == Some(header))?;
    let next = phi.operands().find(|own| own.is(Opcode::LLVMAdd))?;
    start(cfg, header, phi)?.as_int()?.abs_diff(limit).checked_div(next.operand(1).as_int()?.unsigned_abs())
}

/// The instructions that are left of each iteration.
fn size(cfg: &Cfg, header: BlockId) -> u64 {
    let stays =
        |own: &Value| own.is(Opcode::LLVMStore) || scalar_type(own.ty()).is_some_and(|ty| ty.is_float());
    cfg.instructions(&cfg.loops[&header].blocks).filter(stays).count() as u64
}
