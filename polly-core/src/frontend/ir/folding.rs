//! Operations whose bits depend on what LLVM does after this pass.
//!
//! LLVM may yet unroll a short loop whole: once it is vectorized, or by a bound on its length. Both factors of
//! `0.1 * k + x` are then constants, and their product is rounded where it was fused; `pow(x, k)` becomes a
//! product. New loops could not know whether to follow.

use llvm_bridge::{Host, Opcode, Value};
use polly_plan::model::REASSOCIATE;

use super::cfg::{BlockId, Cfg};
use super::operations::{is_library_call, scalar_type};

/// Half as much again as the instructions to which LLVM unrolls at `-O3`.
const MOST_UNROLLED: u64 = 450;
/// LLVM unrolls by a mere bound only up to this.
const MOST_BOUNDED_TRIPS: u64 = 8;
/// The product of two numbers below this is exact in every type.
const SHORT: u64 = 1 << 12;
const DEEPEST_OPERAND: u32 = 8;

/// How far a loop's counter goes.
struct Count {
    trips: u64,
    greatest: u64,
    is_only_bound: bool,
}

pub fn may_be_folded(host: &Host, cfg: &Cfg, instruction: Value) -> bool {
    let is_strict = instruction.is(Opcode::LLVMCall) && instruction.fast_math_flags() & REASSOCIATE == 0;
    let header =
        || cfg.nodes[cfg.block_of(instruction)?].header.filter(|header| cfg.loops[header].height == 1);
    let Some(header) = is_strict.then(header).flatten() else { return false };
    let Some(count) = count(cfg, header) else { return false };
    // LLVM has tried to unroll it already, and cannot vectorize a loop that carries a real number.
    if !count.is_only_bound && cfg.nodes[header].block.phis().any(is_real) {
        return false;
    }
    let (arguments, follows) =
        (instruction.arguments(), |&own: &Value| follows_counter(cfg, header, own, DEEPEST_OPERAND));
    let fits = |lanes: u32| count.trips.saturating_mul(size(cfg, header)) <= MOST_UNROLLED * u64::from(lanes);
    if instruction.intrinsic().is_none_or(|name| name != "fmuladd") {
        return count.is_only_bound
            && is_library_call(host, instruction)
            && arguments.iter().any(|own| !own.is_constant() && follows(own))
            && fits(1);
    }
    let target = host.target_info();
    // Where the CPU cannot fuse, LLVM still does so with three constants.
    let folded = &arguments[..if target.has_fma { 2 } else { 3 }];
    folded.iter().all(follows)
        && !arguments[..2].iter().all(|&factor| is_short(factor, &count))
        && fits(scalar_type(instruction.ty()).map_or(1, |ty| (target.vector_bits / ty.bits()).max(1)))
}

/// A small counter, or a number of few digits.
fn is_short(factor: Value, count: &Count) -> bool {
    let is_counter = |own: Value| {
        own.is(Opcode::LLVMPHI) || own.is(Opcode::LLVMTrunc) && own.operand(0).is(Opcode::LLVMPHI)
    };
    let is_converted = factor.is(Opcode::LLVMSIToFP) || factor.is(Opcode::LLVMUIToFP);
    is_converted && is_counter(factor.operand(0)) && count.greatest < SHORT
        || factor.as_float().is_some_and(|number| number.to_bits().trailing_zeros() >= 44)
}

/// Whether the value is a constant in each copy of the loop's body.
fn follows_counter(cfg: &Cfg, header: BlockId, value: Value, depth: u32) -> bool {
    let follows = |operand| depth > 0 && follows_counter(cfg, header, operand, depth - 1);
    match value.opcode() {
        _ if value.is_constant() => true,
        Some(Opcode::LLVMPHI) if cfg.block_of(value) == Some(header) => {
            let is_step = |own: Value| {
                own.is(Opcode::LLVMAdd) && own.operand(0) == value && own.operand(1).is_constant()
            };
            start(cfg, header, value).is_some_and(Value::is_constant) && value.operands().any(is_step)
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
fn count(cfg: &Cfg, header: BlockId) -> Option<Count> {
    let test =
        cfg.terminator(cfg.main_exit(header)?.0).branch_condition().filter(|own| own.is(Opcode::LLVMICmp))?;
    let (tested, limit) = (test.operand(0), greatest_value(test.operand(1), DEEPEST_OPERAND)?);
    let phi = if tested.is(Opcode::LLVMAdd) { tested.operand(0) } else { tested };
    let phi = Some(phi).filter(|&own| own.is(Opcode::LLVMPHI) && cfg.block_of(own) == Some(header))?;
    let (first, next) =
        (start(cfg, header, phi)?.as_int()?, phi.operands().find(|own| own.is(Opcode::LLVMAdd))?);
    let count = Count {
        trips: first.abs_diff(limit).checked_div(next.operand(1).as_int()?.unsigned_abs())?,
        greatest: first.unsigned_abs().max(limit.unsigned_abs()),
        is_only_bound: !test.operand(1).is_constant(),
    };
    (!count.is_only_bound || count.trips <= MOST_BOUNDED_TRIPS).then_some(count)
}

fn greatest_value(value: Value, depth: u32) -> Option<i64> {
    let of = |index| greatest_value(value.operand(index), depth.checked_sub(1)?);
    value.as_int().or_else(|| match (value.opcode()?, value.intrinsic().as_deref()) {
        (Opcode::LLVMZExt | Opcode::LLVMSExt | Opcode::LLVMTrunc, _) => of(0),
        (Opcode::LLVMAnd | Opcode::LLVMURem | Opcode::LLVMSRem, _) | (_, Some("smin" | "umin")) => {
            value.operand(1).as_int().filter(|&bound| bound >= 0)
        }
        (Opcode::LLVMSelect, _) => Some(of(1)?.max(of(2)?)),
        (_, Some("smax" | "umax")) => Some(of(0)?.max(of(1)?)),
        (Opcode::LLVMAdd, _) => of(0)?.checked_add(value.operand(1).as_int()?),
        _ => None,
    })
}

/// The instructions that are left of each iteration.
fn size(cfg: &Cfg, header: BlockId) -> u64 {
    let stays = |own: &Value| own.is(Opcode::LLVMStore) || is_real(*own);
    cfg.instructions(&cfg.loops[&header].blocks).filter(stays).count() as u64
}

fn is_real(value: Value) -> bool {
    scalar_type(value.ty()).is_some_and(|ty| ty.is_float())
}
