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
    was_stored: bool,
    /// The instruction that put it there, if no load can have seen it yet.
    unread_store: Option<Value>,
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
        self.known.push(Known {
            cells,
            dynamics: dynamics.to_vec(),
            value,
            depth: self.depth,
            unread_store: None,
            was_stored: false,
        });
    }

    /// For the cells that were learnt last.
    pub fn note_store(&mut self, store: Value) {
        self.known.last_mut().expect("they were learnt").unread_store = Some(store);
    }

    pub fn note_load(&mut self, cells: &Cells, lanes: u32) {
        let stored = self.known.iter_mut().filter(|known| known.unread_store.is_some());
        stored.filter(|known| known.may_overlap(cells, lanes)).for_each(|known| known.unread_store = None);
    }

    pub fn unread_store(&self, cells: &Cells) -> Option<Value> {
        self.known.iter().find(|known| known.cells == *cells)?.unread_store
    }

    /// A vector that was stored one lane away from these cells, which lie side by side, and how many lanes
    /// further on each of its cells is wanted.
    pub fn stored_beside(&self, cells: &Cells) -> Option<(Value, i64)> {
        let step = cells.offset.coefficient(LANE).as_constant()?;
        self.known.iter().filter(|known| known.was_stored).find_map(|known| {
            let moved = |shift: i64| Cells { offset: cells.offset.clone() + shift * step, ..cells.clone() };
            Some((known.value, [1, -1].into_iter().find(|&shift| moved(shift) == known.cells)?))
        })
    }

    /// For the cells that were learnt last.
    pub fn mark_as_stored(&mut self) {
        self.known.last_mut().expect("they were learnt").was_stored = true;
    }

    pub fn forget_all(&mut self) {
        self.known.clear();
    }

    pub fn forget_array(&mut self, array: ArrayId) {
        self.known.retain(|known| known.cells.array != array);
    }

    /// Forgets what a store to these cells may overwrite.
    pub fn forget_near(&mut self, stored: &Cells, lanes: u32) {
        self.known.retain(|known| !known.may_overlap(stored, lanes));
    }
}

impl Known {
    fn may_overlap(&self, other: &Cells, lanes: u32) -> bool {
        let bytes = |cells: &Cells, lanes: u32| {
            let last = cells.offset.coefficient(LANE).as_constant()? * (i64::from(lanes) - 1);
            Some(last.min(0)..last.max(0) + cells.ty.bytes())
        };
        let is_elsewhere = || {
            let gap = (self.cells.offset.clone() - &other.offset)
                .substitute(LANE, &Poly::default())
                .as_constant()?;
            let (old, new) =
                (bytes(&self.cells, self.value.ty().lanes().unwrap_or(1))?, bytes(other, lanes)?);
            Some(
                self.dynamics.is_empty()
                    && self.cells.row == other.row
                    && (gap + old.end <= new.start || new.end <= gap + old.start),
            )
        };
        self.cells.array == other.array && is_elsewhere() != Some(true)
    }
}
