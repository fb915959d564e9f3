//! Removes temporaries.
//!
//! ```text
//! t = A[i];  for j: B[i][j] = t * x[j];      becomes      for j: B[i][j] = A[i] * x[j];
//! ```
//!
//! Valid if the scalar has one assignment, which comes first; its value mentions no counter of a
//! loop that ends before the use; and nothing that it reads is written in between. A value that reads
//! memory, divides or calls must have been computed wherever it is used: a select may drop one that was not.
//! A call that sets `errno` must also run exactly as often as before, and pass no call that could set another value.

use rustc_hash::FxHashMap;

use super::flow::Writers;
use crate::budget;
use crate::math::Var;
use crate::model::{Model, Place, Stmt, Storage};

/// With more divisions and calls than this in one body, each in a statement of its own, the statements
/// that use them would have too many dependences.
const MOST_KEPT_APART: usize = 24;

/// Returns whether anything changed.
pub fn forward_temporaries(model: &mut Model) -> bool {
    let (writers, users) = (Writers::new(model), model.users());
    let (crowded, mut changed) = (crowded_bodies(model), false);
    for user in (0..model.stmts.len()).take_while(|_| budget::spend(1)) {
        let definitions: FxHashMap<_, _> = (model.exprs.load_ids(&model.stmts[user].roots()).into_iter())
            .filter_map(|id| {
                let scalar = model.exprs[id].as_load()?.array;
                let definition = writers.definition(model, scalar).filter(|&definition| definition < user)?;
                let is_only_user = users[&scalar].len() == 2 && !model.is_result(scalar);
                let may_repeat = !model.exprs.sets_errno(model.stmts[definition].value)
                    && crowded.contains(&model.stmts[definition].place.loops)
                    && model.stmts[definition].place == model.stmts[user].place;
                can_move(model, &writers, definition, user, is_only_user || may_repeat)
                    .then_some((id, definition))
            })
            .collect();
        if definitions.is_empty() {
            continue;
        }
        changed = true;
        let (earlier, rest) = model.stmts.split_at_mut(user);
        rest[0].rewrite(&mut model.exprs, |exprs, id, node| {
            definitions.get(&id).map_or(node, |&definition| exprs[earlier[definition].value].clone())
        });
        // A call that has moved must not stay behind as well.
        for (read, definition) in definitions {
            if earlier[definition].sets_errno(&model.exprs) {
                earlier[definition].value = read;
            }
        }
    }
    changed
}

/// The bodies with many expensive temporaries. There they move to several users, and the emitter
/// still computes each once.
fn crowded_bodies(model: &Model) -> Vec<Vec<Var>> {
    let is_kept = |stmt: &&Stmt| model.is_scalar(stmt.target.array) && model.exprs.is_expensive(stmt.value);
    let bodies = model.stmts.chunk_by(|a, b| a.place.loops == b.place.loops);
    let crowded = bodies.filter(|body| body.iter().filter(is_kept).count() > MOST_KEPT_APART);
    crowded.map(|body| body[0].place.loops.clone()).collect()
}

fn can_move(
    model: &Model,
    writers: &Writers,
    definition: usize,
    user: usize,
    may_be_expensive: bool,
) -> bool {
    let (from, to) = (&model.stmts[definition], &model.stmts[user]);
    if model.exprs.is_expensive(from.value) && !(may_be_expensive && from.place.loops == to.place.loops) {
        return false;
    }
    if model.exprs.sets_errno(from.value)
        && (!writers.runs_whenever(model, user, definition)
            || model.arrays.iter().any(|array| array.storage == Storage::Errno))
    {
        return false;
    }
    let left = &from.place.loops[from.place.shared_loops(&to.place).len()..];
    let reads = model.exprs.loads(&[from.value]);
    let may_fault =
        model.exprs.is_expensive(from.value) || reads.iter().any(|read| !model.is_scalar(read.array));
    // What is known of a dynamic subscript is in terms of the counters too.
    let leaves_subscript = !left.is_empty() && reads.iter().any(|read| !read.dynamics.is_empty());
    !left.iter().any(|&counter| model.exprs.any(from.value, |node| node.has(counter)))
        && !leaves_subscript
        && (!may_fault || has_run(model, &from.place, &to.place, left))
        && !reads.into_iter().any(|read| writers.is_overwritten(model, read, definition, user))
}

/// Whether the definition has an instance before each of the user's. `left` are its loops that end between them.
fn has_run(model: &Model, definition: &Place, user: &Place, left: &[Var]) -> bool {
    let is_implied = || {
        let needed = match left {
            [] => Some(definition.domain.clone()),
            _ => model.system(&definition.domain).project(|var| !left.contains(&var)),
        };
        needed.is_some_and(|needed| model.system(&user.domain).implies_all(&needed))
    };
    user.when.starts_with(&definition.when) && (user.domain.starts_with(&definition.domain) || is_implied())
}
