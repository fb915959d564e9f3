//! The scalars that stand for phis.
//!
//! Each edge assigns a phi's variable, and the phi's block at once copies that to a temporary. A
//! variable is therefore live only across the edge, and any phis of different blocks may share one.
//! Phis that feed each other do, which makes one accumulator of the many that nested loops have.

use llvm_bridge::{Opcode, Value};
use polly_plan::model::{Access, Storage, Ty};
use polly_plan::verdict::Stop;
use rustc_hash::FxHashMap;

use super::{Arrival, Walker};
use crate::frontend::cfg::BlockId;
use crate::frontend::operations::lanes;
use crate::frontend::scope::Scope;

#[derive(Default)]
pub struct Variables {
    class_of: FxHashMap<Value, usize>,
    classes: Vec<Vec<Value>>,
    scalars: FxHashMap<(usize, u32), Access>,
}

/// The value that each variable is known to hold at some point of the walk. Assigning it again
/// would only hide that the variable is one accumulator.
#[derive(Clone, Default)]
pub struct HeldValues {
    by_class: FxHashMap<usize, Value>,
}

impl HeldValues {
    pub fn keep_common(&mut self, other: &HeldValues) {
        self.by_class.retain(|class, value| other.by_class.get(class) == Some(value));
    }
}

impl Variables {
    pub fn new(scope: &Scope) -> Self {
        let (cfg, mut variables) = (scope.cfg, Self::default());
        let phis: Vec<_> =
            scope.instructions().filter(|instruction| instruction.is(Opcode::LLVMPHI)).collect();
        variables.class_of = phis.iter().enumerate().map(|(class, &phi)| (phi, class)).collect();
        variables.classes = phis.iter().map(|&phi| vec![phi]).collect();
        // What a loop hands to its next iteration and what it hands out are one variable.
        for &phi in &phis {
            let block = cfg.block_of(phi).expect("in the region");
            for (value, from) in phi.incoming() {
                let left = cfg
                    .id(from)
                    .and_then(|from| cfg.nodes[from].header)
                    .filter(|&header| !cfg.contains(header, block));
                let carriers = left.into_iter().flat_map(|header| cfg.nodes[header].block.phis());
                for carrier in carriers.filter(|carrier| {
                    !value.is_constant() && carrier.operands().any(|operand| operand == value)
                }) {
                    variables.unite(phi, carrier);
                }
            }
        }
        for &phi in &phis {
            // A loop that only starts from another's result has a variable of its own, unless that
            // result comes back round.
            let is_header = cfg.block_of(phi).is_some_and(|block| cfg.loops.contains_key(&block));
            for (value, from) in phi.incoming() {
                let (from, block) = (cfg.id(from), cfg.block_of(phi));
                let is_start = is_header && from < block;
                let is_rotation = is_header && value.block() == phi.block();
                if !is_start && !is_rotation {
                    variables.unite(phi, value);
                }
            }
        }
        variables
    }

    pub fn holds(&self, contents: &HeldValues, phi: Value, value: Value) -> bool {
        self.class_of.get(&phi).is_some_and(|class| contents.by_class.get(class) == Some(&value))
    }

    pub fn note(&self, contents: &mut HeldValues, phi: Value, value: Value) {
        contents.by_class.insert(self.class_of[&phi], value);
    }

    /// Two phis of one block are live at once, and cannot share.
    fn unite(&mut self, first: Value, second: Value) {
        let (Some(&kept), Some(&merged)) = (self.class_of.get(&first), self.class_of.get(&second)) else {
            return;
        };
        let pairs = self.classes[kept].len() * self.classes[merged].len();
        if kept == merged
            || !polly_plan::budget::spend(pairs as u64 / 8)
            || self.classes[kept].iter().any(|a| self.classes[merged].iter().any(|b| a.block() == b.block()))
        {
            return;
        }
        for phi in std::mem::take(&mut self.classes[merged]) {
            self.class_of.insert(phi, kept);
            self.classes[kept].push(phi);
        }
    }
}

impl Walker<'_> {
    /// Whether a phi is known as a polynomial, and so needs no variable.
    fn is_symbolic(&mut self, phi: Value) -> bool {
        self.scope.inside(phi).is_some()
            && self.symbolizer().symbol(phi).is_some_and(|symbol| {
                let is_own =
                    |var| self.symbols.dynamics.value(var) == phi && !self.symbols.merged_rows.contains(&var);
                !symbol.poly.any(|var| var.is_dynamic() && is_own(var))
            })
    }

    /// The lanes of the block's phis that need variables.
    pub(super) fn phi_lanes(&mut self, id: BlockId) -> Vec<(Value, u32)> {
        let phis = self.scope.cfg.nodes[id].block.phis().filter(|&phi| !self.is_symbolic(phi));
        phis.flat_map(|phi| (0..lanes(phi)).map(move |lane| (phi, lane))).collect()
    }

    pub(super) fn incoming(&self, phi: Value, from: BlockId) -> Value {
        phi.incoming_from(self.scope.cfg.nodes[from].block).expect("a phi lists each predecessor")
    }

    pub(super) fn assign_phis(&mut self, id: BlockId, arrival: &Arrival) -> Result<(), Stop> {
        for (phi, lane) in self.phi_lanes(id) {
            let value = match &arrival.values {
                Some(values) if let Some(&value) = values.get(&(phi, lane)) => value,
                None if !self.variables.holds(&arrival.contents, phi, self.incoming(phi, arrival.from)) => {
                    self.data(self.incoming(phi, arrival.from), lane)?
                }
                _ => continue,
            };
            let variable = self.variable(phi, lane, self.output.model.exprs[value].ty());
            self.emit(phi, variable, value, &arrival.route.place);
        }
        Ok(())
    }

    pub(super) fn variable(&mut self, phi: Value, lane: u32, ty: Ty) -> Access {
        let key = (self.variables.class_of[&phi], lane);
        if !self.variables.scalars.contains_key(&key) {
            let scalar = self.new_scalar(phi, ty);
            self.variables.scalars.insert(key, scalar);
        }
        self.variables.scalars[&key].clone()
    }

    pub(super) fn new_scalar(&mut self, value: Value, ty: Ty) -> Access {
        let name = self
            .scope
            .source
            .names
            .variable(value)
            .unwrap_or_else(|| format!("t{}", self.output.model.arrays.len()));
        Access::scalar(self.output.model.add_array(Storage::Private, name), ty)
    }
}
