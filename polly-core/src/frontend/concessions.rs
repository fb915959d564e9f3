//! What an attempt gives up, mostly because of how an earlier one was refused.

use llvm_bridge::{Opcode, Value};
use polly_plan::verdict::Refusal;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cfg::BlockId;
use super::ir::pointers::offset_chain;
use super::scope::Scope;
use super::symbols::SymbolTable;

#[derive(Default, Clone)]
pub struct Concessions {
    /// Values that get no polynomial, and are computed as the source does.
    pub plain_data: FxHashSet<Value>,
    /// Strides that are taken to be one element.
    pub unit_strides: Vec<Value>,
    /// Whether they step backward.
    pub is_reversed: bool,
    /// Loads of one entry of a table that the region also goes through, with the size of an entry.
    pub fixed_rows: FxHashMap<Value, i64>,
    /// For some branches, the way that the guard is to rule out.
    pub dead_ways: FxHashMap<BlockId, BlockId>,
}

impl Concessions {
    /// Returns whether there was anything new to give up.
    pub fn learn(&mut self, scope: &Scope, symbols: &SymbolTable, refusal: &Refusal, culprit: Value) -> bool {
        let before = self.plain_data.len() + self.dead_ways.len();
        match refusal {
            Refusal::ConditionalLoad => self.plain_data.extend(symbols.loads_of_same_cell(culprit)),
            Refusal::Wraps => self.plain_data.extend(irregular_indices(symbols, culprit)),
            Refusal::ExitAlwaysTaken => self.dead_ways.extend(way_to_failing_copy(scope, culprit)),
            _ => {}
        }
        self.plain_data.len() + self.dead_ways.len() > before
    }
}

/// The indices of an access whose bounds may be too wide to show that they do not wrap.
fn irregular_indices(symbols: &SymbolTable, access: Value) -> Vec<Value> {
    let pointer = match access.opcode() {
        Some(Opcode::LLVMLoad) => access.operand(0),
        Some(Opcode::LLVMStore) => access.operand(1),
        _ => return Vec::new(),
    };
    let offsets = offset_chain(pointer).filter(|step| step.is(Opcode::LLVMGetElementPtr));
    offsets.flat_map(|gep| gep.operands().skip(1)).filter(|&index| symbols.is_irregular(index)).collect()
}

/// LLVM moves a check out of a loop by making a copy of the loop in which that check fails.
fn way_to_failing_copy(scope: &Scope, exit: Value) -> Option<(BlockId, BlockId)> {
    let cfg = scope.cfg;
    cfg.dominators(scope.inside(exit)?).take_while(|&id| id > scope.region.nests[0]).find_map(|id| {
        let &[branch] = cfg.nodes[id].predecessors.as_slice() else { return None };
        let &[then, otherwise] = cfg.nodes[branch].successors.as_slice() else { return None };
        let has_copy = |to: BlockId| !scope.leaves_early(branch, to) && cfg.nest_behind(branch, to) > 0;
        (has_copy(then) && has_copy(otherwise)).then_some((branch, id))
    })
}
