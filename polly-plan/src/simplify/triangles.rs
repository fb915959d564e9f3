//! Makes two arrays of the two triangles of a matrix, so that each can move in blocks.
//!
//! ```text
//! for i, j > i: swap(A[i][j], A[j][i])      becomes      for i, j > i: swap(A[i][j], A'[j][i])
//! ```
//!
//! Valid if the array has only those two accesses, and no instance of one touches a cell of the other.

use crate::dependences::may_meet;
use crate::model::{Access, Array, ArrayId, Model, Storage};

pub fn separate(model: &mut Model) {
    for (array, stmts) in model.users() {
        let place = &model.stmts[stmts[0]].place;
        let mut cells: Vec<&Access> = Vec::new();
        for access in stmts.iter().flat_map(|&index| model.stmts[index].accesses(&model.exprs)) {
            cells.extend(
                (access.array == array && cells.len() < 3 && !cells.iter().any(|own| own.same_cell(access)))
                    .then_some(access),
            );
        }
        let &[upper, lower] = cells.as_slice() else { continue };
        let are_crossed = place.loops.last().is_some_and(|&inner| {
            upper.offset.coefficient(inner) != lower.offset.coefficient(inner)
                && upper.has(inner)
                && lower.has(inner)
        });
        if !are_crossed
            || !matches!(model.array(array).storage, Storage::Memory(_))
            || upper.subscripts.is_empty()
            || stmts.iter().any(|&index| model.stmts[index].place != *place)
            || may_meet(model, (upper, &place.domain), (lower, &place.domain), &[])
        {
            continue;
        }
        let (lower, whole) = (lower.clone(), model.array(array).clone());
        let other = model.add_array(whole.storage.clone(), whole.name.clone());
        *model.array_mut(other) = Array { footprint: None, ..whole };
        model.map_accesses(
            |access| if access.same_cell(&lower) { Access { array: other, ..access } } else { access },
        );
    }
}

impl Model {
    /// The array that one was separated from, or else that array itself.
    pub fn whole_array(&self, id: ArrayId) -> ArrayId {
        let part = self.array(id);
        let is_whole = |own: &Array| {
            matches!(own.storage, Storage::Memory(_)) && own.storage == part.storage && own.name == part.name
        };
        self.arrays.iter().position(is_whole).map_or(id, |position| ArrayId(position as _))
    }
}
