//! What memory and registers are known to hold.

use llvm_bridge::Value;
use polly_plan::math::{Poly, Var};
use polly_plan::model::{ArrayId, Ty};

use super::members::LANE;

/// Where a value is for one member: a cell, or a cell for each value of `LANE`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Cells {
    pub array: ArrayId,
    pub ty: Ty,
    pub row: Poly,
    pub offset: Poly,
}

struct Known {
    cells: Cells,
    /// The values of the dynamic variables in its address.
    dynamics: Vec<(Var, Value)>,
    value: Value,
    /// Of the branch in which it was learnt.
    depth: usize,
}

#[derive(Default)]
pub struct Contents {
    known: Vec<Known>,
    depth: usize,
}

impl Contents {
    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn enter_branch(&mut self) {
        self.depth += 1;
    }

    pub fn leave_branch(&mut self) {
        self.depth -= 1;
        self.known.retain(|known| known.depth <= self.depth);
    }

    pub fn get(&self, cells: &Cells, dynamics: &[(Var, Value)]) -> Option<Value> {
        let is_same = |known: &&Known| known.cells == *cells && known.dynamics == dynamics;
        self.known.iter().find(is_same).map(|known| known.value)
    }

    pub fn learn(&mut self, cells: Cells, dynamics: &[(Var, Value)], value: Value) {
        self.known.push(Known { cells, dynamics: dynamics.to_vec(), value, depth: self.depth });
    }

    pub fn forget_all(&mut self) {
        self.known.clear();
    }

    pub fn forget_array(&mut self, array: ArrayId) {
        self.known.retain(|known| known.cells.array != array);
    }

    /// Forgets what a store to these cells may overwrite.
    pub fn forget_near(&mut self, stored: &Cells, lanes: u32) {
        let bytes = |cells: &Cells, lanes: u32| {
            let last = cells.offset.coefficient(LANE).as_constant()? * (i64::from(lanes) - 1);
            Some(last.min(0)..last.max(0) + cells.ty.bytes())
        };
        let is_elsewhere = |known: &Known| {
            let gap = (known.cells.offset.clone() - &stored.offset)
                .substitute(LANE, &Poly::default())
                .as_constant()?;
            let (old, new) =
                (bytes(&known.cells, known.value.ty().lanes().unwrap_or(1))?, bytes(stored, lanes)?);
            Some(
                known.dynamics.is_empty()
                    && known.cells.row == stored.row
                    && (gap + old.end <= new.start || new.end <= gap + old.start),
            )
        };
        self.known.retain(|known| known.cells.array != stored.array || is_elsewhere(known) == Some(true));
    }
}
