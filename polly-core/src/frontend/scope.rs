//! A region within its function: what lies inside, and which values from outside it may use.

use llvm_bridge::{Opcode, Value};
use polly_plan::budget;
use rustc_hash::FxHashSet;

use super::Source;
use super::cfg::{BlockId, Cfg};
use super::ir::pointers::root_pointer;
use super::operations::{Callee, classify_call};
use super::region::Region;

pub struct Scope<'a> {
    pub source: &'a Source<'a>,
    pub cfg: &'a Cfg,
    pub region: &'a Region,
    /// The instructions outside the region that its own are computed from, up to the nearest phis.
    feeding: FxHashSet<Value>,
    /// The region's stores, each with the pointer that its address is an offset from.
    stores: Vec<(Value, Value)>,
}

impl<'a> Scope<'a> {
    pub fn new(source: &'a Source<'a>, region: &'a Region) -> Self {
        let mut scope =
            Self { source, cfg: source.cfg, region, feeding: FxHashSet::default(), stores: Vec::new() };
        let stores = scope.instructions().filter(|instruction| instruction.is(Opcode::LLVMStore));
        scope.stores = stores.map(|store| (store, root_pointer(store.operand(1)))).collect();
        let mut pending: Vec<_> = scope.instructions().flat_map(Value::operands).collect();
        while let Some(value) = pending.pop() {
            let is_outside = value.is_instruction() && scope.inside(value).is_none();
            if is_outside && scope.feeding.insert(value) && !value.is(Opcode::LLVMPHI) {
                pending.extend(value.operands());
            }
        }
        budget::spend(scope.feeding.len() as u64);
        scope
    }

    pub fn instructions(&self) -> impl Iterator<Item = Value> + use<'a> {
        self.cfg.instructions(&self.region.blocks)
    }

    pub fn stores_through(&self, root: Value) -> impl Iterator<Item = Value> {
        self.stores.iter().filter(move |(_, base)| *base == root).map(|&(store, _)| store)
    }

    /// The block of an instruction of the region.
    pub fn inside(&self, value: Value) -> Option<BlockId> {
        self.cfg.block_of(value).filter(|&id| self.region.contains(id))
    }

    /// Whether a value is computed within a loop of the region.
    pub fn is_in_loop(&self, value: Value, header: BlockId) -> bool {
        self.inside(value).is_some_and(|block| self.cfg.contains(header, block))
    }

    /// The region's loops around a block, outermost first.
    pub fn loops_around(&self, id: BlockId) -> impl Iterator<Item = BlockId> {
        self.cfg.loops_around(id).into_iter().filter(|&header| self.region.contains(header))
    }

    /// Whether the guard may use an instruction's value. It must have run, and must still have run
    /// once earlier regions have their new loops: those hand out only their [`Self::values_used_later`].
    pub fn is_available(&self, instruction: Value) -> bool {
        let (cfg, start) = (self.cfg, self.region.nests[0]);
        let Some(block) = cfg.block_of(instruction) else { return false };
        let is_foreign = |header: BlockId| !cfg.contains(header, start);
        let is_near =
            || !cfg.loops.keys().any(|&header| (block..start).contains(&header) && is_foreign(header));
        !self.region.contains(block)
            && cfg.dominates(block, start)
            && !cfg.nodes[block].header.is_some_and(is_foreign)
            && (self.feeding.contains(&instruction) || is_near())
    }

    /// The last load before the region that it computes from, and that has the same address and type.
    pub fn feeding_load_like(&self, load: Value) -> Option<Value> {
        let is_like = |own: &Value| {
            own.is(Opcode::LLVMLoad) && own.operand(0) == load.operand(0) && own.ty() == load.ty()
        };
        budget::spend(self.feeding.len() as u64 / 8);
        let reads = Vec::from_iter(
            self.feeding.iter().copied().filter(is_like).filter(|&own| self.is_available(own)),
        );
        let block = reads.iter().filter_map(|&read| self.cfg.block_of(read)).max()?;
        self.cfg.nodes[block].block.instructions().filter(|own| reads.contains(own)).last()
    }

    /// Whether, on all ways from an instruction before the region to its start, nothing synchronizes, frees or writes
    /// memory but the stores that `is_harmless` accepts.
    pub fn is_quiet_since(&self, instruction: Value, is_harmless: impl Fn(Value) -> bool) -> bool {
        let is_quiet = |own: Value| {
            use Opcode::*;
            budget::spend(1)
                && match own.opcode() {
                    Some(LLVMLoad) => own.is_plain_access(),
                    Some(LLVMStore) => own.is_plain_access() && is_harmless(own),
                    Some(LLVMCall) if own.callee().is_some() => matches!(
                        classify_call(self.source.host, own),
                        Ok(Callee::Hint | Callee::Intrinsic(_) | Callee::CheckedSqrt | Callee::Function(_))
                    ),
                    Some(
                        LLVMCall | LLVMInvoke | LLVMCallBr | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence
                        | LLVMVAArg,
                    ) => false,
                    _ => true,
                }
        };
        let cfg = self.cfg;
        let Some((home, (entry, _))) =
            cfg.block_of(instruction).zip(cfg.entry_and_latch(self.region.nests[0]))
        else {
            return false;
        };
        let (mut pending, mut seen) = (vec![entry], FxHashSet::from_iter([home]));
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                if !cfg.nodes[id].block.instructions().all(is_quiet) {
                    return false;
                }
                pending.extend(&cfg.nodes[id].predecessors);
            }
        }
        cfg.nodes[home].block.instructions().skip_while(|&own| own != instruction).all(is_quiet)
    }

    /// The values between the region's nests that later code uses, or that a later region may find
    /// by taking such a value apart. They are in no loop, so no phi stands before their users.
    pub fn values_used_later(&self) -> Vec<Value> {
        let level = self.cfg.loops[&self.region.nests[0]].parent;
        let is_between =
            |value: &Value| self.inside(*value).is_some_and(|id| self.cfg.nodes[id].header == level);
        let between: Vec<_> = self.instructions().filter(is_between).collect();
        let mut used = FxHashSet::default();
        for &value in between.iter().rev() {
            let is_later = |user: Value| {
                self.inside(user).is_none() || (used.contains(&user) && !user.is(Opcode::LLVMPHI))
            };
            if value.users().any(is_later) {
                used.insert(value);
            }
        }
        between.into_iter().filter(|value| used.contains(value)).collect()
    }

    /// Whether an edge leaves a loop other than by its main exit, or leaves the region between nests.
    pub fn leaves_early(&self, from: BlockId, to: BlockId) -> bool {
        match self.cfg.nodes[from].header.filter(|&header| self.region.contains(header)) {
            Some(header) if self.cfg.contains(header, to) => false,
            Some(header) => self.cfg.main_exit(header) != Some((from, to)),
            None => !self.region.contains(to),
        }
    }

    /// Whether every way from one block reaches another, before any loop around that one repeats.
    pub fn always_reaches(&self, from: BlockId, goal: BlockId) -> bool {
        let (mut pending, mut seen) = (vec![from], FxHashSet::default());
        while let Some(id) = pending.pop() {
            if id == goal || !seen.insert(id) {
                continue;
            }
            let successors = &self.cfg.nodes[id].successors;
            let misses = |&to: &BlockId| {
                let repeats = to <= id && (!self.cfg.loops.contains_key(&to) || self.cfg.contains(to, goal));
                repeats || !self.region.contains(to)
            };
            if !budget::spend(1) || successors.is_empty() || successors.iter().any(misses) {
                return false;
            }
            pending.extend(successors);
        }
        true
    }
}
