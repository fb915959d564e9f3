//! Makes one allocation again of those that jump threading has copied into several ways.
//!
//! ```text
//! if (n > 0) { A; p = malloc(s); B } else { p = malloc(s); }      becomes      p = malloc(s);  if (n > 0) { A; B }
//! ```
//!
//! Valid if every way from the new place comes to the join, with just one of the copies and no other call on it.

use llvm_bridge::{Host, Opcode, Value};
use rustc_hash::FxHashSet;

use crate::codegen::ir::Ir;
use crate::frontend::cfg::{BlockId, Cfg};
use crate::frontend::{operations, temporaries};

pub fn merge_copies(host: &Host, draft: llvm_bridge::Function, cfg: &Cfg) {
    for (join, node) in cfg.nodes.iter().enumerate() {
        for phi in node.block.phis().collect::<Vec<_>>() {
            let Some(above) = place_for(host, cfg, join, phi) else { continue };
            let copies: Vec<_> = phi.operands().collect();
            let ir = Ir::new(draft, copies[0].location()).before(cfg.terminator(above));
            let merged = ir.repeat_call(copies[0], &copies[0].arguments());
            [phi].into_iter().chain(copies).for_each(|old| old.replace_with(merged));
        }
    }
}

/// The block at whose end the one allocation can stand.
fn place_for(host: &Host, cfg: &Cfg, join: BlockId, phi: Value) -> Option<BlockId> {
    let [first, second] = phi.operands().collect::<Vec<_>>().try_into().ok()?;
    let is_plain = |copy: Value| temporaries::is_malloc(host, copy) && copy.operand(0) == first.operand(0);
    (first != second && is_plain(first) && is_plain(second)).then_some(())?;
    let (above, size) = (cfg.nodes[join].dominator?, first.operand(0));
    let places = [cfg.block_of(first)?, cfg.block_of(second)?];
    let is_between =
        |&id: &BlockId| above < id && id < join && cfg.nodes[id].header == cfg.nodes[join].header;
    let has_size = cfg.block_of(size).is_none_or(|block| cfg.dominates(block, above));
    let is_level =
        cfg.nodes[above].header == cfg.nodes[join].header && cfg.terminator(above).is(Opcode::LLVMBr);
    let goes_on = |id: BlockId| {
        !cfg.nodes[id].successors.is_empty()
            && cfg.nodes[id].successors.iter().all(|to| (above + 1..=join).contains(to))
            && (id == above
                || cfg.nodes[id]
                    .block
                    .instructions()
                    .all(|own| operations::screen(host, own).is_ok() || [first, second].contains(&own)))
    };
    (places.iter().all(is_between) && has_size && is_level && (above..join).all(goes_on)).then_some(())?;
    let is_last = |&place: &BlockId| later_blocks(cfg, place, join).iter().all(|id| !places.contains(id));
    (places[0] != places[1] && places.iter().all(is_last)).then_some(above)
}

/// Those that can run after a block, up to the join.
fn later_blocks(cfg: &Cfg, from: BlockId, join: BlockId) -> FxHashSet<BlockId> {
    let (mut pending, mut seen) = (vec![from], FxHashSet::from_iter([join]));
    while let Some(id) = pending.pop() {
        pending.extend(cfg.nodes[id].successors.iter().filter(|&&next| seen.insert(next)));
    }
    seen
}
