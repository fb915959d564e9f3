//! Loops that swap or rotate their buffers.
//!
//! ```text
//! for t: { v = f(u); swap(u, v); }      becomes      for t/2: { v = f(u); u = f(v); }
//! ```
//!
//! The body is walked once for each phase, in which every pointer is fixed. That takes a loop that
//! starts at zero and tests at its end, and phis that only pass their values among themselves.

use llvm_bridge::Value;
use polly_plan::math::{Poly, Var};
use polly_plan::model::Ty;
use rustc_hash::FxHashMap;

use super::{LoadRole, Symbol, SymbolTable, Symbolizer, symbolic_type};
use crate::frontend::cfg::BlockId;
use crate::frontend::operations::scalar_type;

const LONGEST_PERIOD: usize = 3;

/// What the rotating phis hold in one phase.
#[derive(Clone, Default)]
pub struct Phase(Vec<(Value, Symbol)>);

pub struct CurrentPhase {
    pub header: BlockId,
    /// The number of the source's iteration.
    pub iteration: Poly,
    /// Whether the walk has been through the body before.
    pub is_later: bool,
    /// The second counter of a flattened loop.
    pub column: Option<Var>,
}

impl SymbolTable {
    pub fn is_walked_by_rows(&self) -> bool {
        self.phase.as_ref().is_some_and(|phase| phase.column.is_some())
    }

    /// The number of the present iteration, for a loop whose counter counts several at a time.
    pub fn rotating_iteration(&self, header: BlockId) -> Option<&Poly> {
        self.phase.as_ref().filter(|phase| phase.header == header).map(|phase| &phase.iteration)
    }
}

impl Symbolizer<'_> {
    /// One phase without phis, for a loop that rotates no pointers.
    pub fn phases(&mut self, header: BlockId) -> Vec<Phase> {
        self.rotation(header).unwrap_or_else(|| vec![Phase::default()])
    }

    fn rotation(&mut self, header: BlockId) -> Option<Vec<Phase>> {
        let cfg = self.scope.cfg;
        let phis = || cfg.nodes[header].block.phis();
        let ends: FxHashMap<_, _> = phis().filter_map(|phi| Some((phi, self.ends(phi, header)?))).collect();
        let after = |phi: Value, steps: usize| (0..steps).try_fold(phi, |phi, _| Some(ends.get(&phi)?.next));
        let rotates =
            |phi: Value, period: usize| after(phi, period) == Some(phi) && after(phi, 1) != Some(phi);
        let is_pointer = |phi: Value| scalar_type(phi.ty()) == Some(Ty::Pointer);
        let period =
            (2..=LONGEST_PERIOD).find(|&period| phis().any(|phi| is_pointer(phi) && rotates(phi, period)))?;
        let ((exiting, _), (_, latch)) = (cfg.main_exit(header)?, cfg.entry_and_latch(header)?);
        let trip = self.trip(header)?;
        let is_plain = exiting == latch && trip.first.is_zero() && !trip.needs.any(|var| var.is_dynamic());
        if !is_plain || cfg.loops[&header].height < 2 || self.table.phase.is_some() {
            return None;
        }
        let mut phases = vec![Phase::default(); period];
        for phi in phis().filter(|&phi| rotates(phi, period)) {
            for (steps, Phase(held)) in phases.iter_mut().enumerate() {
                held.push((phi, self.symbol(ends[&after(phi, steps)?].start)?));
            }
        }
        Some(phases)
    }

    /// Starts afresh on the loop's body. Without an iteration, it ends the phases.
    pub fn enter_phase(&mut self, header: BlockId, iteration: Option<Poly>, Phase(held): &Phase) {
        let (scope, table) = (self.scope, &mut *self.table);
        // These rows are numbered by a counter that is about to mean something else.
        for hoisted in table.loads.hoisted.iter_mut().filter(|_| table.phase.is_none()) {
            hoisted.has_unknown_time |=
                matches!(hoisted.role, LoadRole::RowLength { .. }) && scope.is_in_loop(hoisted.load, header);
        }
        table.known.retain(|&value, _| !scope.is_in_loop(value, header));
        table.trips.retain(|&inner, _| inner == header || !scope.cfg.contains(header, inner));
        table.edge_places.retain(|&(from, _), _| !scope.cfg.contains(header, from));
        table.phase = iteration.map(|iteration| CurrentPhase {
            header,
            is_later: iteration.constant() > 0,
            iteration,
            column: None,
        });
        held.iter().for_each(|(phi, symbol)| table.remember(*phi, Some(symbol.clone())));
    }

    /// Keeps a phi of the header a variable. Its step may look fixed within a phase, and yet differ in the next.
    pub fn keep_varying(&mut self, phi: Value) {
        if !self.table.known.contains_key(&phi) {
            let symbol = symbolic_type(phi).and_then(|ty| self.unknown(phi, ty));
            self.table.remember(phi, symbol);
        }
    }

    pub fn renew_inner_counters(&mut self, header: BlockId) {
        let (cfg, model) = (self.scope.cfg, &mut self.output.model);
        for &inner in
            cfg.loops[&header].blocks.iter().filter(|&&id| id != header && cfg.loops.contains_key(&id))
        {
            let name = model.name(self.table.counters[&inner]);
            self.table.counters.insert(inner, model.add_loop(name));
        }
    }
}
