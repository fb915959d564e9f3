//! Which loops are worth a model.

use llvm_bridge::{Host, Opcode, TypeKind, Value};
use polly_plan::math::unique;
use polly_plan::options::Options;

use crate::frontend::cfg::{BlockId, Cfg};
use crate::frontend::descriptors;
use crate::frontend::region::{COPY, DONE, INLINED, Region, row_divisions};

/// Whether a loop on its own could gain anything that LLVM's vectorizer does not give it.
pub fn is_of_interest(cfg: &Cfg, header: BlockId, options: &Options) -> bool {
    let own = &cfg.loops[&header];
    let has_checks = || {
        own.blocks
            .iter()
            .flat_map(|&id| &cfg.nodes[id].successors)
            .any(|&to| cfg.nodes[to].is_doomed && !cfg.nodes[header].is_doomed)
    };
    let is_long = || (1..=cfg.instructions(&own.blocks).count() as u64).contains(&options.min_operations);
    own.height > 1
        || is_long()
        || options.process_unprofitable
        || options.greedy_fusion
        || options.annotate_parallel_loops
        || options.export
        || options.import
        || has_checks()
        || row_divisions(cfg, header).next().is_some()
        || has_slow_work_and_an_obstacle(cfg, header)
        || repeats_a_call(cfg, header)
        || rereads_its_arrays(cfg, header)
        || cfg.instructions(&own.blocks).any(descriptors::scales_subscript)
        || Region::of_nest(cfg, header).extended(cfg).is_some_and(|both| is_written_copy(cfg, both.nests[1]))
        || cfg.latches(header).any(|latch| latch.loop_property(INLINED).is_some())
}

/// Whether it copies, by a call that LLVM has made of an inner loop, or in place of a call.
pub fn is_copy(cfg: &Cfg, header: BlockId) -> bool {
    is_written_copy(cfg, header)
        || cfg
            .instructions(&cfg.loops[&header].blocks)
            .any(|own| own.intrinsic().as_deref() == Some("memcpy"))
}

pub fn is_written_copy(cfg: &Cfg, header: BlockId) -> bool {
    cfg.latches(header).any(|latch| latch.loop_property(COPY).is_some())
}

/// A square root that sets `errno`, or a division beside an ordered sum, stays scalar in LLVM.
fn has_slow_work_and_an_obstacle(cfg: &Cfg, header: BlockId) -> bool {
    let has_sum = cfg.nodes[header]
        .block
        .phis()
        .any(|phi| matches!(phi.ty().kind(), TypeKind::Float | TypeKind::Double));
    cfg.instructions(&cfg.loops[&header].blocks).any(|instruction| {
        let callee = instruction.is(Opcode::LLVMCall).then(|| instruction.callee()).flatten();
        (has_sum && instruction.is(Opcode::LLVMFDiv))
            || callee.is_some_and(|callee| ["sqrt", "sqrtf"].contains(&callee.name().as_str()))
    })
}

/// LLVM leaves a call that may set `errno` in its loop, even if its arguments never change.
fn repeats_a_call(cfg: &Cfg, header: BlockId) -> bool {
    let is_fixed = |value: Value| cfg.block_of(value).is_none_or(|block| !cfg.contains(header, block));
    cfg.instructions(&cfg.loops[&header].blocks).any(|call| {
        let is_float = matches!(call.ty().kind(), TypeKind::Float | TypeKind::Double);
        is_float && call.is(Opcode::LLVMCall) && call.operands().all(is_fixed)
    })
}

/// A store that might change an array's address or size makes LLVM read that in each iteration, and not vectorize.
fn rereads_its_arrays(cfg: &Cfg, header: BlockId) -> bool {
    let is_fixed = |value: Value| cfg.block_of(value).is_none_or(|block| !cfg.contains(header, block));
    let tests = Vec::from_iter(cfg.latches(header).filter_map(|latch| latch.terminator().branch_condition()));
    let is_bound =
        |value: Value| tests.iter().any(|&test| test == value || test.operands().any(|own| own == value));
    let steers = |user: Value| {
        !is_fixed(user) && (user.is(Opcode::LLVMGetElementPtr) || user.is(Opcode::LLVMPHI) || is_bound(user))
    };
    // The guard could not repeat a load that is under a test.
    let always_run = unique(cfg.latches(header).filter_map(|latch| cfg.id(latch)).chain([header]));
    cfg.instructions(&always_run)
        .any(|load| load.is(Opcode::LLVMLoad) && is_fixed(load.operand(0)) && load.users().any(steers))
}

/// A quick look, before the function is copied.
pub fn has_candidate(host: &Host, cfg: &Cfg, options: &Options) -> bool {
    let is_open =
        |region: Region| !region.has_property(cfg, DONE) && region.obstacles(host, cfg, false).is_empty();
    cfg.loops
        .keys()
        .any(|&header| is_of_interest(cfg, header, options) && is_open(Region::of_nest(cfg, header)))
}
