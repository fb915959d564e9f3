//! The pieces of a function that are optimized as a whole, and the cheap tests that come first.

use llvm_bridge::{Host, IntPredicate, Opcode, Value};
use polly_plan::budget;
use polly_plan::verdict::Refusal;

use super::cfg::{BlockId, Cfg};
use super::operations;

/// The property that marks loops that we made, or kept as a fallback.
pub const DONE: &str = "polly_rs.done";

/// The property of a loop into which calls have been inlined. Its low 16 bits count them.
pub const INLINED: &str = "polly_rs.inlined";

/// The property of a loop that stands for a call in the source, which copied a temporary array.
pub const COPY: &str = "polly_rs.copy";

/// Properties by which the author has taken the loop's schedule into their own hands.
const PRAGMAS: [&str; 6] = [
    "llvm.loop.disable_nonforced",
    "llvm.loop.unroll.count",
    "llvm.loop.unroll.full",
    "llvm.loop.distribute.enable",
    "llvm.loop.unroll_and_jam.count",
    "llvm.loop.unroll_and_jam.enable",
];

/// One loop nest, or several that run one after the other.
#[derive(Clone, Debug)]
pub struct Region {
    pub nests: Vec<BlockId>,
    /// The blocks of the nests and those on the way between them, sorted.
    pub blocks: Vec<BlockId>,
}

impl Region {
    pub fn of_nest(cfg: &Cfg, header: BlockId) -> Self {
        Self { nests: vec![header], blocks: cfg.loops[&header].blocks.clone() }
    }

    pub fn contains(&self, id: BlockId) -> bool {
        self.blocks.binary_search(&id).is_ok()
    }

    /// This region with the nest that follows it, if only plain blocks lie between.
    pub fn extended(&self, cfg: &Cfg) -> Option<Self> {
        const LONGEST_WAY: usize = 8;
        let last = *self.nests.last()?;
        let parent = cfg.loops[&last].parent;
        let mut ways = vec![vec![cfg.main_exit(last)?.1]];
        let (mut best, mut usual_nests) = (None::<Vec<BlockId>>, Vec::new());
        while let Some(way) = ways.pop() {
            let end = *way.last()?;
            if cfg.loops.get(&end).is_some_and(|next| next.parent == parent) {
                let rank = |way: &[BlockId]| {
                    let next = way[way.len() - 1];
                    let is_odd = |step: &[BlockId]| {
                        let test = cfg.terminator(step[0]).branch_condition();
                        test.is_some_and(|test| {
                            is_odd_stride(test, cfg.nodes[step[0]].successors[0] == step[1])
                        })
                    };
                    let is_usual = !is_side_copy(cfg, next) && !way.windows(2).any(is_odd);
                    (cfg.loops[&next].source_height, is_usual, usize::MAX - way.len())
                };
                usual_nests.extend(matches!(rank(&way), (2.., true, _)).then_some(end));
                best = best.filter(|best| rank(best) >= rank(&way)).or(Some(way));
            } else if way.len() < LONGEST_WAY
                && cfg.nodes[end].header == parent
                && cfg.nodes[end].successors.len() <= 2
            {
                ways.extend(
                    cfg.nodes[end]
                        .successors
                        .iter()
                        .filter(|&&next| next > end)
                        .map(|&next| [way.as_slice(), &[next]].concat()),
                );
            }
        }
        let way = best?;
        let next = *way.last()?;
        // The guard would demand that the nest between does not run, and both would lose their own new loops.
        if usual_nests.iter().any(|&other| other != next && cfg.leads_to(other, next)) {
            return None;
        }
        let blocks =
            polly_plan::math::unique([self.blocks.as_slice(), &way, &cfg.loops[&next].blocks].concat());
        Some(Self { nests: [self.nests.as_slice(), &[next]].concat(), blocks })
    }

    pub fn headers<'a>(&'a self, cfg: &'a Cfg) -> impl Iterator<Item = BlockId> + 'a {
        self.blocks.iter().copied().filter(|id| cfg.loops.contains_key(id))
    }

    pub fn has_property(&self, cfg: &Cfg, name: &str) -> bool {
        self.headers(cfg)
            .flat_map(|header| cfg.latches(header))
            .any(|latch| latch.loop_property(name).is_some_and(|value| value != 0))
    }

    /// What rules the region out at a glance, with the instructions at fault.
    pub fn obstacles(&self, host: &Host, cfg: &Cfg, all: bool) -> Vec<(Refusal, Option<Value>)> {
        let mut found = Vec::new();
        for (count, instruction) in cfg.instructions(&self.blocks).enumerate() {
            if let Err(refusal) = operations::screen(host, instruction) {
                found.push((refusal, Some(instruction)));
            } else if super::folding::may_be_folded(host, cfg, instruction) {
                found.push((Refusal::MayBeFolded, Some(instruction)));
            } else if count == budget::NEST_INSTRUCTIONS {
                found.push((Refusal::OverBudget("instructions in a nest"), None));
            }
            if !all && !found.is_empty() {
                return found;
            }
        }
        if self.nests.iter().any(|header| cfg.loops[header].height > budget::NEST_DEPTH) {
            found.push((Refusal::OverBudget("the depth of a nest"), None));
        }
        if PRAGMAS.iter().any(|name| self.has_property(cfg, name)) {
            found.push((Refusal::Pragma, None));
        }
        found
    }
}

/// The quotients in a loop that could give the row of a flat counter. With a remainder alone, a
/// loop has a periodic border and not a second dimension.
pub fn row_divisions(cfg: &Cfg, header: BlockId) -> impl Iterator<Item = Value> {
    const SHORTEST_ROW: i64 = 16;
    let is_size = move |divisor: Value| match divisor.as_int() {
        Some(length) => length >= SHORTEST_ROW,
        None => cfg.block_of(divisor).is_none_or(|block| !cfg.contains(header, block)),
    };
    let is_counter = move |dividend: Value| {
        let is_plain = |value: &Value| {
            matches!(value.opcode(), Some(Opcode::LLVMTrunc | Opcode::LLVMFreeze | Opcode::LLVMAdd))
        };
        let chain = std::iter::successors(Some(dividend), |value| is_plain(value).then(|| value.operand(0)));
        let phi = chain.take(3).last().unwrap_or(dividend);
        let steps = |next: Value| next.is(Opcode::LLVMAdd) && next.operand(0) == phi;
        phi.is(Opcode::LLVMPHI) && cfg.block_of(phi) == Some(header) && phi.operands().any(steps)
    };
    cfg.instructions(&cfg.loops[&header].blocks).filter(move |division| {
        matches!(division.opcode(), Some(Opcode::LLVMSDiv | Opcode::LLVMUDiv))
            && is_counter(division.operand(0))
            && is_size(division.operand(1))
    })
}

/// Whether the nest is one of the copies that unswitching and versioning leave for odd sizes and
/// strides, next to a copy for the usual ones.
pub fn is_side_copy(cfg: &Cfg, header: BlockId) -> bool {
    cfg.dominators(header).skip(1).take(24).any(|id| {
        let &[branch] = cfg.nodes[id].predecessors.as_slice() else { return false };
        let Some(condition) = cfg.terminator(branch).branch_condition() else { return false };
        let taken = cfg.nodes[branch].successors[0] == id;
        let (ours, theirs) = (
            cfg.nest_behind(branch, id),
            cfg.nest_behind(branch, cfg.nodes[branch].successors[usize::from(taken)]),
        );
        theirs >= ours && is_odd_case(condition, taken, theirs > ours, 0)
    })
}

/// Whether this outcome of a test picks the version of some loops for unusual strides.
pub fn is_odd_stride(condition: Value, holds: bool) -> bool {
    is_odd_case(condition, holds, false, 0)
}

fn is_odd_case(condition: Value, holds: bool, other_is_deeper: bool, depth: u32) -> bool {
    use IntPredicate::*;
    let operands_are_odd = || {
        depth < 4
            && condition.operands().any(|operand| is_odd_case(operand, holds, other_is_deeper, depth + 1))
    };
    match condition.opcode().filter(|_| condition.is_instruction()) {
        Some(Opcode::LLVMAnd | Opcode::LLVMOr | Opcode::LLVMSelect | Opcode::LLVMFreeze) => {
            operands_are_odd()
        }
        Some(Opcode::LLVMICmp) => {
            let constant = condition.operand(1).as_int();
            match (condition.int_predicate(), holds) {
                (LLVMIntSLT | LLVMIntULT, true) | (LLVMIntSGT | LLVMIntUGT, false) => {
                    other_is_deeper && constant.is_none_or(|limit| limit <= 3)
                }
                (LLVMIntSGT | LLVMIntUGT, true) | (LLVMIntSLT | LLVMIntULT, false) => {
                    other_is_deeper && constant.is_none()
                }
                (LLVMIntEQ, true) | (LLVMIntNE, false) => {
                    constant == Some(-1) || (other_is_deeper && constant.is_none_or(|value| value <= 2))
                }
                // A byte stride from a descriptor that is not the size of an element.
                (LLVMIntEQ, false) | (LLVMIntNE, true) => {
                    matches!(constant, Some(4 | 8 | 16)) && is_descriptor_field(condition.operand(0))
                }
                _ => false,
            }
        }
        _ => false,
    }
}

fn is_descriptor_field(value: Value) -> bool {
    value.is(Opcode::LLVMLoad) && value.ty().kind() == llvm_bridge::TypeKind::Int(64)
}
