//! Reads an array itself where the source reads a shifted copy of it, as flang does for `CSHIFT` and `EOSHIFT`.
//!
//! ```text
//! for i < n - 1: T[i] = A[i + 1];   T[n - 1] = A[0];   for i: B[i] = f(T[i])
//!     becomes
//! for i: { if (i < n - 1) B[i] = f(A[i + 1]);  if (i == n - 1) B[i] = f(A[0]); }
//! ```
//!
//! Valid if nothing after the region reads `T`; its stores stand before the nest that reads it, under no test; each
//! stores a constant, or a cell of an array that nothing writes until that nest ends; and exactly one instance of
//! them has stored each cell that is read, in the same iteration of the loops around all.

use super::flow::shared_loops;
use crate::math::{Aff, System, Var, unique};
use crate::model::{Access, ArrayId, Expr, ExprId, Former, Model, Stmt};

/// Of one statement: the inside, and a few cells at each end.
const MOST_PIECES: usize = 9;

/// Where a read finds what one store has left, and that value over the reader's counters.
struct Origin {
    constraints: Vec<Aff>,
    value: ExprId,
}

pub fn read_originals(model: &mut Model) {
    for array in (0..model.arrays.len() as u32).map(ArrayId) {
        if model.array(array).is_local {
            forward(model, array);
        }
    }
}

fn forward(model: &mut Model, array: ArrayId) -> Option<()> {
    let users = model.users().remove(&array)?;
    let (stores, readers) =
        users.split_at(users.iter().position(|&own| model.stmts[own].target.array != array)?);
    let (depth, (&last_store, &last)) =
        (shared_loops(model, &users).len(), stores.last().zip(readers.last())?);
    let nest = *model.stmts[last].place.loops.get(depth)?;
    let start = (0..=stores[0]).find(|&own| {
        own == stores[0] || model.stmts[own].place.shared_loops(&model.stmts[stores[0]].place).len() > depth
    })?;
    let end = model.stmts.iter().rposition(|stmt| stmt.place.loops.contains(&nest))?;
    let is_copy = |&store: &usize| {
        let stmt = &model.stmts[store];
        let is_steady = |read: &Access| {
            read.dynamics.is_empty()
                && !model.is_private(read.array)
                && model.stmts[start..=end].iter().all(|other| other.target.array != read.array)
        };
        let value = &model.exprs[stmt.value];
        stmt.place.when.is_empty()
            && (matches!(value, Expr::Const(..)) || value.as_load().is_some_and(is_steady))
    };
    let can_be_split = |&reader: &usize| {
        let stmt = &model.stmts[reader];
        stmt.place.loops.contains(&nest) && stmt.target.array != array && !model.is_private(stmt.target.array)
    };
    // A copy that gathers cells, or that is read many times, may well be worth what it costs.
    let only_shifts = |&store: &usize| {
        let (stmt, loops) = (&model.stmts[store], &model.stmts[store].place.loops);
        let step = |access: &Access| loops.last().map(|&inner| access.offset.coefficient(inner));
        loops.len() == model.stmts[last].place.loops.len()
            && model.exprs[stmt.value].as_load().is_some_and(|read| step(read) == step(&stmt.target))
    };
    if model.stmts[last_store].place.loops.contains(&nest)
        || !(stores.len() > 1
            && stores.iter().any(only_shifts)
            && stores.iter().all(is_copy)
            && readers.iter().all(can_be_split))
    {
        return None;
    }
    let stores: Vec<_> = stores.iter().map(|&store| model.stmts[store].clone()).collect();
    let mut pieces = Vec::new();
    for &reader in readers {
        pieces.push((reader, split(model, model.stmts[reader].clone(), &stores, depth)?));
    }
    if pieces.iter().map(|(_, own)| own.len()).sum::<usize>() > MOST_PIECES {
        return None;
    }
    for (reader, own) in pieces.into_iter().rev() {
        let inner = *model.stmts[reader].place.loops.last().expect("it is in the nest");
        model.loops[inner.index()].former = Some(Former::Temporary);
        model.stmts.splice(reader..=reader, own);
    }
    model.stmts.retain(|stmt| stmt.target.array != array);
    Some(())
}

/// The reader, in pieces that no longer read the copy.
fn split(model: &mut Model, reader: Stmt, stores: &[Stmt], depth: usize) -> Option<Vec<Stmt>> {
    let is_copy =
        |&id: &ExprId| model.exprs[id].as_load().is_some_and(|read| read.array == stores[0].target.array);
    let reads: Vec<_> = model.exprs.load_ids(&reader.roots()).into_iter().filter(is_copy).collect();
    let mut pieces = vec![reader];
    for id in reads {
        let read = model.exprs[id].as_load().filter(|read| read.dynamics.is_empty())?.clone();
        let origins =
            stores.iter().map(|store| origin(model, store, &read, depth)).collect::<Option<Vec<_>>>()?;
        let mut finer = Vec::new();
        for piece in pieces {
            let instances = model.system(&piece.place.domain);
            is_partition(&instances, &origins).then_some(())?;
            for own in origins.iter().filter(|own| !instances.clone().and_all(&own.constraints).is_empty()) {
                let mut piece = piece.clone();
                piece.place.domain.extend(instances.essential(&own.constraints));
                piece.replace(&mut model.exprs, id, own.value);
                finer.push(piece);
            }
        }
        pieces = Some(finer).filter(|finer| finer.len() <= MOST_PIECES)?;
    }
    Some(pieces)
}

/// None unless each of the store's own counters moves one subscript, by one.
fn origin(model: &mut Model, store: &Stmt, read: &Access, depth: usize) -> Option<Origin> {
    let (cell, own) = (&store.target, &store.place.loops[depth..]);
    (cell.ty == read.ty && cell.width == 1 && read.width == 1 && !cell.subscripts.is_empty()).then_some(())?;
    let (mut values, mut constraints): (Vec<(Var, Aff)>, Vec<Aff>) = Default::default();
    for (stored, wanted) in cell.subscripts.iter().zip(&read.subscripts) {
        let (stored, wanted) = stored.as_ref().zip(wanted.as_ref())?;
        match stored.terms().iter().filter(|(var, _)| own.contains(var)).collect::<Vec<_>>()[..] {
            [] => constraints.extend([wanted.clone() - stored, stored.clone() - wanted]),
            [&(counter, step @ (1 | -1))] => {
                values.push((counter, (wanted.clone() - stored.without(counter)) * step))
            }
            _ => return None,
        }
    }
    (values.len() == own.len() && unique(values.iter().map(|value| value.0)).len() == own.len())
        .then_some(())?;
    let mut instance = store.clone();
    instance
        .map_vars(&mut model.exprs, &|var| values.iter().find(|own| own.0 == var).map(|own| own.1.clone()));
    constraints.extend(instance.place.domain);
    Some(Origin { constraints, value: instance.value })
}

/// Whether each instance lies in exactly one of the origins.
fn is_partition(instances: &System, origins: &[Origin]) -> bool {
    let mut uncovered = vec![instances.clone()];
    for (index, own) in origins.iter().enumerate() {
        let inside = instances.clone().and_all(&own.constraints);
        if !origins[..index].iter().all(|other| inside.clone().and_all(&other.constraints).is_empty()) {
            return false;
        }
        let outside = |part: &System| {
            let beyond = |position: usize| {
                part.clone().and_all(&own.constraints[..position]).and(own.constraints[position].complement())
            };
            (0..own.constraints.len()).map(beyond).filter(|rest| !rest.is_empty()).collect::<Vec<_>>()
        };
        uncovered = uncovered.iter().flat_map(outside).collect();
        if uncovered.len() > MOST_PIECES {
            return false;
        }
    }
    uncovered.is_empty()
}
