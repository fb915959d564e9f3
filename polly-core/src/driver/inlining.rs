//! Inlines the calls that are all that keeps a loop from being modelled.
//!
//! A draft with such calls is worth keeping only if their loops change, so the driver may start again
//! with fewer.

use std::cell::LazyCell;

use llvm_bridge::{Function, Host, Opcode, TypeTag, Value};
use polly_plan::budget::MOST_STACK_GROWTH;
use polly_plan::lower::Code;
use polly_plan::plan::Step;
use rustc_hash::FxHashSet;

use super::selection::Choice;
use crate::codegen::shield_from_constants;
use crate::frontend::cfg::{BlockId, Cfg};
use crate::frontend::folding::may_be_folded;
use crate::frontend::locals;
use crate::frontend::operations::screen;
use crate::frontend::region::{DONE, INLINED, Region};

/// Instructions of one callee, and of all that go into a function.
const LARGEST_CALLEE: usize = 1200;
const MOST_INSTRUCTIONS: usize = 12_000;
/// The bytes that a frame may gain if there can be any number of it.
const RECURSIVE_GROWTH: i64 = 1024;
const MOST_CALLERS: usize = 500;

/// A loop with calls in its own body. Each draft of a function numbers them alike.
pub struct Caller {
    pub header: BlockId,
    calls: Vec<Value>,
}

pub fn callers(host: &Host, cfg: &Cfg) -> Vec<Caller> {
    let mut headers: Vec<_> = cfg.loops.keys().copied().collect();
    headers.sort_unstable();
    let mut room = MOST_INSTRUCTIONS;
    let mut stack_room =
        LazyCell::new(|| if is_recursive(host.function()) { RECURSIVE_GROWTH } else { MOST_STACK_GROWTH });
    let caller = |header: BlockId| {
        let (region, mut calls, mut total) = (Region::of_nest(cfg, header), Vec::new(), 0);
        let is_chain = is_chain_of_sweeps(cfg, header);
        for instruction in cfg.instructions(&region.blocks) {
            match size_of_callee(host, instruction)
                .filter(|_| is_chain || !host.call_info(instruction).is_noinline)
            {
                Some(size) if cfg.nodes[cfg.block_of(instruction)?].header == Some(header) => {
                    calls.push(instruction);
                    total += size;
                }
                Some(_) => {}
                None => screen(host, instruction).ok()?,
            }
        }
        if calls.is_empty() || total > room || region.has_property(cfg, DONE) {
            return None;
        }
        let bytes = calls.iter().copied().map(frame_bytes).fold(0, i64::saturating_add);
        if bytes > 0 {
            *stack_room = Some(*stack_room - bytes).filter(|&left| left >= 0)?;
        }
        room -= total;
        Some(Caller { header, calls })
    };
    headers.into_iter().filter_map(caller).collect()
}

/// Whether a loop's own body calls several routines that have nests. Even `noinline` ones may then fuse: the
/// routines and the calls stay, and what the new loops do is a third thing.
fn is_chain_of_sweeps(cfg: &Cfg, header: BlockId) -> bool {
    let own: Vec<_> = cfg.loops[&header]
        .blocks
        .iter()
        .copied()
        .filter(|&id| cfg.nodes[id].header == Some(header))
        .collect();
    let calls = cfg.instructions(&own).filter(|own| own.is(Opcode::LLVMCall));
    let mut sweeps = calls
        .filter_map(|call| call.callee()?.as_function())
        .filter(|callee| callee.has_exact_definition() && callee.has_cycle());
    sweeps.next().is_some_and(|first| sweeps.any(|other| other != first))
}

/// LLVM vectorizes each function right after this pass, so a caller further down the file needs a copy.
pub fn keep_for_callers(host: &Host) {
    let function = host.function();
    let is_wanted = function.has_exact_definition()
        && (!function.has_attribute("noinline") || function.has_cycle())
        && !function.as_value().name().is_empty()
        && plain_body(host, function).is_some()
        && kept_copy(function).is_none()
        && function.callers().any(Function::has_cycle);
    if is_wanted {
        host.keep_copy(&copy_name(function));
    }
}

fn copy_name(function: Function) -> String {
    format!("polly_rs.plain.{}", function.as_value().name())
}

fn kept_copy(function: Function) -> Option<Function> {
    function.sibling(&copy_name(function))
}

/// The instructions of a function that is small, and that a model can hold.
fn plain_body(host: &Host, function: Function) -> Option<Vec<Value>> {
    let is_plain =
        |own: &Value| own.is(Opcode::LLVMRet) || own.is(Opcode::LLVMAlloca) || screen(host, *own).is_ok();
    let mut body = Vec::new();
    for own in function.blocks().flat_map(|block| block.instructions()) {
        body.push(Some(own).filter(|own| body.len() < LARGEST_CALLEE && is_plain(own))?);
    }
    let is_fresh = |block: llvm_bridge::Block| {
        [DONE, "llvm.loop.isvectorized"].iter().all(|name| block.loop_property(name).is_none())
    };
    function.blocks().all(is_fresh).then_some(body)
}

pub fn size_if_inlined(host: &Host, call: Value) -> Option<usize> {
    size_of_callee(host, call).filter(|_| !host.call_info(call).is_noinline)
}

fn size_of_callee(host: &Host, call: Value) -> Option<usize> {
    let (caller, callee) =
        (host.function(), call.is(Opcode::LLVMCall).then(|| call.callee()?.as_function())??);
    let is_alike = |name: &&str| callee.string_attribute(name) == caller.string_attribute(name);
    if callee == caller
        || !callee.has_exact_definition()
        || !callee.suits(call)
        || callee.has_attribute("optnone")
        || callee.has_attribute("strictfp")
        || !["target-features", "polly.skip.fn", "denormal-fp-math"].iter().all(is_alike)
        || !host.is_built_like(callee)
    {
        return None;
    }
    let source = kept_copy(callee).unwrap_or(callee);
    let body = plain_body(host, source)?;
    let cfg = source.has_cycle().then(|| Cfg::new(source));
    cfg.is_none_or(|cfg| !body.iter().any(|&own| may_be_folded(host, &cfg, own))).then_some(body.len())
}

/// What the callee's local variables would add to the caller's frame.
fn frame_bytes(call: Value) -> i64 {
    let callee = call.callee().and_then(Value::as_function).expect("it can be inlined");
    locals::bytes_of(callee, locals::of(callee))
}

/// As far as this file shows.
fn is_recursive(function: Function) -> bool {
    let (mut found, mut next) = (Vec::from_iter(function.callers()), 0);
    while let Some(&caller) = found.get(next).filter(|_| found.len() < MOST_CALLERS) {
        next += 1;
        for above in caller.callers() {
            if !found.contains(&above) {
                found.push(above);
            }
        }
    }
    found.len() >= MOST_CALLERS || found.contains(&function)
}

/// Marks each loop with its header's number before the inlining, and the number of its calls.
pub fn inline(host: &Host, draft: Function, cfg: &Cfg, callers: &[Caller]) {
    for Caller { header, calls } in callers {
        let mark = (*header as u64) << 16 | calls.len() as u64;
        cfg.latches(*header).for_each(|latch| latch.add_loop_property(INLINED, Some((64, mark))));
    }
    shield_from_constants(host, draft, &within_reach(cfg, callers));
    for &call in callers.iter().flat_map(|caller| &caller.calls) {
        let callee = call.callee().and_then(Value::as_function).expect("it can be inlined");
        host.inline(call, kept_copy(callee).unwrap_or(callee), |copy| {
            let instructions = || copy.blocks().flat_map(|block| block.instructions());
            shield_from_constants(host, copy, &Vec::from_iter(instructions()));
            instructions()
                .filter(|own| own.type_tag().is_some_and(holds_for_one_call))
                .for_each(Value::drop_type_tag);
        });
    }
}

/// The instructions of the calling loops, and all that are computed from them.
fn within_reach(cfg: &Cfg, callers: &[Caller]) -> Vec<Value> {
    let mut seen = FxHashSet::default();
    let in_loops = callers.iter().flat_map(|caller| cfg.instructions(&cfg.loops[&caller.header].blocks));
    let (mut found, mut next) = (Vec::from_iter(in_loops.filter(|&own| seen.insert(own))), 0);
    while let Some(&value) = found.get(next) {
        found.extend(value.users().filter(|&user| user.is_instruction() && seen.insert(user)));
        next += 1;
    }
    found
}

/// flang's tags say that a routine's variables lie apart, which the next call's need not.
fn holds_for_one_call(tag: TypeTag) -> bool {
    tag.root_name().starts_with("Flang")
        && !["descriptor member", "global data"].iter().any(|kind| tag.name().starts_with(kind))
}

/// The callers that have gained something that their callees could not on their own.
pub fn worthwhile(cfg: &Cfg, choices: &[Choice]) -> Vec<BlockId> {
    let mut found = Vec::new();
    for choice in choices {
        let Ok(change) = &choice.outcome else { continue };
        let mut kept = Vec::new();
        let mut code = &change.program.code;
        while let Some(own) = sole_loop(code).filter(|own| own.own.step == Step::Point) {
            kept.push(change.program.model.name(own.own.level));
            code = &own.body;
        }
        for (counter, header) in choice.region.headers(cfg).enumerate() {
            let around = cfg.loops_around(header).into_iter().filter(|&own| choice.region.contains(own));
            let stays_outside = cfg.loops[&header].height > 1
                && kept.iter().take(around.count()).any(|name| *name == change.lifted.loops[counter].name);
            let mark = cfg.latches(header).find_map(|latch| latch.loop_property(INLINED));
            found.extend(mark.filter(|_| !stays_outside).map(|mark| (mark >> 16) as BlockId));
        }
    }
    found
}

fn sole_loop(code: &Code) -> Option<&polly_plan::lower::For> {
    match code {
        Code::If(_, body) | Code::Declare(_, body) => sole_loop(body),
        Code::For(own) => Some(own),
        _ => None,
    }
}
