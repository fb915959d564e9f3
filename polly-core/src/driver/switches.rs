//! Finds the switches that are better off as branches. LLVM makes one of as little as `n == 2 || n == 3`.

use llvm_bridge::{Opcode, Value};

use crate::frontend::cfg::Cfg;

const MOST_WAYS: usize = 7;

/// Whether a nest has a switch, and all in the function are so short that a jump table gains nothing.
pub fn are_worth_lowering(cfg: &Cfg) -> bool {
    let is_switch = |terminator: Value| terminator.is(Opcode::LLVMSwitch);
    let switches: Vec<_> = cfg.nodes.iter().filter(|node| is_switch(node.block.terminator())).collect();
    let is_in_nest = |header| cfg.loops_around(header).len() > 1 || cfg.loops[&header].height > 1;
    switches.iter().all(|node| node.successors.len() <= MOST_WAYS)
        && switches.iter().any(|node| node.header.is_some_and(is_in_nest))
}
