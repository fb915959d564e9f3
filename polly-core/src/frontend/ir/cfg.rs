//! A function's blocks, dominators and loops, by number.

use std::collections::BTreeSet;

use llvm_bridge::{Block, Function, IntPredicate, Opcode, Value};
use rustc_hash::FxHashMap;

/// Blocks are numbered in reverse post-order. A loop goes by the number of its header.
pub type BlockId = usize;

#[derive(Debug)]
pub struct CfgNode {
    pub block: Block,
    pub successors: Vec<BlockId>,
    pub predecessors: Vec<BlockId>,
    pub dominator: Option<BlockId>,
    /// The innermost loop around it.
    pub header: Option<BlockId>,
    /// Whether every path from here ends in a failure and not in a return.
    pub is_doomed: bool,
    /// The depth of the deepest nest that starts in a block that this one dominates.
    pub deepest_nest: usize,
}

#[derive(Debug, Default)]
pub struct CfgLoop {
    pub parent: Option<BlockId>,
    pub children: Vec<BlockId>,
    /// Those of inner loops too.
    pub blocks: Vec<BlockId>,
    /// 1 for an innermost loop.
    pub height: usize,
    /// The same, counting the inner loops that LLVM has turned into `memcpy`.
    pub source_height: usize,
}

pub struct Cfg {
    pub nodes: Vec<CfgNode>,
    pub loops: FxHashMap<BlockId, CfgLoop>,
    pub outermost: Vec<BlockId>,
    ids: FxHashMap<Block, BlockId>,
}

impl Cfg {
    pub fn new(function: Function) -> Self {
        let infos = function.analyze_blocks();
        let ids: FxHashMap<_, _> = infos.iter().enumerate().map(|(id, info)| (info.block, id)).collect();
        let mut cfg = Cfg { nodes: Vec::new(), loops: FxHashMap::default(), outermost: Vec::new(), ids };
        for (id, info) in infos.iter().enumerate() {
            let [dominator, header, parent] =
                [info.dominator, info.header, info.parent_header].map(|block| Some(cfg.ids[&block?]));
            let successors = info.block.successors().iter().map(|block| cfg.ids[block]).collect();
            cfg.nodes.push(CfgNode {
                block: info.block,
                successors,
                predecessors: Vec::new(),
                dominator,
                header,
                is_doomed: true,
                deepest_nest: 0,
            });
            if header == Some(id) {
                cfg.loops.insert(id, CfgLoop { parent, ..CfgLoop::default() });
                parent
                    .map_or(&mut cfg.outermost, |parent| {
                        &mut cfg.loops.get_mut(&parent).expect("seen first").children
                    })
                    .push(id);
            }
            let is_copy = |own: Value| {
                own.intrinsic().is_some_and(|name| name == "memcpy") && !own.operand(2).is_constant()
            };
            let has_copy = header.is_some() && info.block.instructions().any(is_copy);
            for (rise, header) in cfg.loops_around(id).into_iter().rev().enumerate() {
                let around = cfg.loops.get_mut(&header).expect("seen first");
                around.blocks.push(id);
                around.height = around.height.max(rise + 1);
                around.source_height = around.source_height.max(rise + 1 + usize::from(has_copy));
            }
        }
        for id in (0..cfg.nodes.len()).rev() {
            for successor in polly_plan::math::unique(cfg.nodes[id].successors.clone()) {
                cfg.nodes[successor].predecessors.insert(0, id);
            }
            let deepest =
                cfg.nodes[id].deepest_nest.max(cfg.loops.get(&id).map_or(0, |own| own.source_height));
            cfg.nodes[id].deepest_nest = deepest;
            if let Some(dominator) = cfg.nodes[id].dominator {
                cfg.nodes[dominator].deepest_nest = cfg.nodes[dominator].deepest_nest.max(deepest);
            }
        }
        cfg.find_doomed_blocks();
        cfg
    }

    fn find_doomed_blocks(&mut self) {
        let mut pending: Vec<_> =
            (0..self.nodes.len()).filter(|&id| self.terminator(id).is(Opcode::LLVMRet)).collect();
        while let Some(id) = pending.pop() {
            let is_handler = || {
                self.nodes[id].block.instructions().any(|instruction| instruction.is(Opcode::LLVMLandingPad))
            };
            if self.nodes[id].is_doomed && !is_handler() {
                self.nodes[id].is_doomed = false;
                pending.extend(&self.nodes[id].predecessors);
            }
        }
    }

    pub fn id(&self, block: Block) -> Option<BlockId> {
        self.ids.get(&block).copied()
    }

    pub fn block_of(&self, value: Value) -> Option<BlockId> {
        self.id(value.block()?)
    }

    pub fn terminator(&self, id: BlockId) -> Value {
        self.nodes[id].block.terminator()
    }

    pub fn instructions(&self, blocks: &[BlockId]) -> impl Iterator<Item = Value> {
        blocks.iter().flat_map(|&id| self.nodes[id].block.instructions())
    }

    /// Outermost first.
    pub fn loops_around(&self, id: BlockId) -> Vec<BlockId> {
        let mut headers: Vec<_> =
            std::iter::successors(self.nodes[id].header, |header| self.loops[header].parent).collect();
        headers.reverse();
        headers
    }

    pub fn contains(&self, header: BlockId, id: BlockId) -> bool {
        self.loops[&header].blocks.binary_search(&id).is_ok()
    }

    /// The block, then those that dominate it, nearest first.
    pub fn dominators(&self, id: BlockId) -> impl Iterator<Item = BlockId> + Clone {
        std::iter::successors(Some(id), |&id| self.nodes[id].dominator)
    }

    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.dominators(below).find(|&id| id <= above) == Some(above)
    }

    /// Whether there is a way between two blocks that takes no back edge.
    pub fn leads_to(&self, from: BlockId, to: BlockId) -> bool {
        let mut reached = BTreeSet::from([from]);
        while let Some(id) = reached.pop_first().filter(|&id| id <= to) {
            if id == to {
                return true;
            }
            reached.extend(self.nodes[id].successors.iter().filter(|&&next| next > id));
        }
        false
    }

    pub fn latches(&self, header: BlockId) -> impl Iterator<Item = Block> {
        self.nodes[header]
            .predecessors
            .iter()
            .filter(move |&&id| self.contains(header, id))
            .map(|&id| self.nodes[id].block)
    }

    /// The one block that enters the loop, and the one that repeats it.
    pub fn entry_and_latch(&self, header: BlockId) -> Option<(BlockId, BlockId)> {
        let &[entry, latch] = self.nodes[header].predecessors.as_slice() else { return None };
        (self.nodes[entry].successors.len() == 1 && self.contains(header, latch)).then_some((entry, latch))
    }

    /// The edge by which the loop ends when nothing goes wrong.
    pub fn main_exit(&self, header: BlockId) -> Option<(BlockId, BlockId)> {
        let latch = self.entry_and_latch(header)?.1;
        let each_time = self.dominators(latch).take_while(|&id| id >= header);
        let tests = each_time.filter(|&id| {
            self.nodes[id].header == Some(header) && self.terminator(id).branch_condition().is_some()
        });
        let exits = tests.filter_map(|id| {
            Some((id, *self.nodes[id].successors.iter().find(|&&to| !self.contains(header, to))?))
        });
        let last = exits.clone().min_by_key(|&(_, to)| self.nodes[to].is_doomed)?;
        // Jump threading lets the last iteration leave at an earlier copy of the test, as `k > 0` before `0..k`.
        let wanted = self.comparison_of_exit(last);
        let is_copy = |&exit: &(BlockId, BlockId)| {
            wanted.is_some() && !self.nodes[exit.1].is_doomed && self.comparison_of_exit(exit) == wanted
        };
        exits.filter(is_copy).last().or(Some(last))
    }

    /// The test as if it were signed, and whether the edge is taken when it holds.
    fn comparison_of_exit(&self, (from, to): (BlockId, BlockId)) -> Option<(IntPredicate, [Value; 2], bool)> {
        use IntPredicate::*;
        let test = self.terminator(from).branch_condition().filter(|test| test.is(Opcode::LLVMICmp))?;
        let predicate = match test.int_predicate() {
            LLVMIntUGT => LLVMIntSGT,
            LLVMIntUGE => LLVMIntSGE,
            LLVMIntULT => LLVMIntSLT,
            LLVMIntULE => LLVMIntSLE,
            other => other,
        };
        Some((predicate, [test.operand(0), test.operand(1)], self.nodes[from].successors[0] == to))
    }

    /// The depth of the deepest nest that runs only if this edge is taken.
    pub fn nest_behind(&self, from: BlockId, to: BlockId) -> usize {
        if self.nodes[to].predecessors == [from] { self.nodes[to].deepest_nest } else { 0 }
    }
}
