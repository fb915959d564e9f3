//! Removes the dependences that come only from reusing a scalar or a work array: each iteration of
//! the loops that it is private to gets its own. The plan folds them back to what is really needed.
//!
//! ```text
//! for i: { for j: w[j] = f(i, j);  for j: B[i][j] = w[n-1-j]; }
//!     becomes
//! for i: { for j: { w'[i][j] = f(i, j);  if i is last: w[j] = w'[i][j]; }  for j: B[i][j] = w'[i][n-1-j]; }
//! ```

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::flow::shared_loops;
use super::leftovers;
use crate::budget;
use crate::dependences::{earlier_at, same_cell};
use crate::math::exact::Space;
use crate::math::{Aff, Bounds, Poly, System, Var};
use crate::model::{Access, ArrayId, Model, Stmt, Storage};
use crate::verdict::Stop;

/// With more stores, one nest copies what they leave.
const MOST_COPIES: usize = 8;

/// Always valid: no scalar carries a value into an iteration of the loops around all its uses.
pub fn expand_scalars(model: &mut Model) {
    let mut scalars = model.users();
    scalars.retain(|&array, _| model.is_scalar(array) && !model.is_result(array));
    let scopes: BTreeMap<_, _> =
        scalars.iter().map(|(&array, stmts)| (array, shared_loops(model, stmts))).collect();
    model.map_accesses(|access| match scopes.get(&access.array) {
        Some(scope) => private_cell(access.array, scope, access),
        None => access,
    });
}

/// The cell of `array` that stands for an access in one iteration of `scope`.
fn private_cell(array: ArrayId, scope: &[Var], access: Access) -> Access {
    let subscripts = scope.iter().map(|&counter| Some(counter.into())).chain(access.subscripts).collect();
    Access { subscripts, ..Access::scalar(array, access.ty) }
}

/// Valid if each read follows a certain write of its cell in the same iteration. Unless the array is
/// local, all iterations must also write the same cells, so that the last one leaves what they all do.
pub fn privatize_work_arrays(model: &mut Model, isl: &isl::Ctx, may_add_loops: bool) -> Result<(), Stop> {
    let mut by_array = model.users();
    for array in (0..model.arrays.len() as u32).map(ArrayId) {
        if !matches!(model.array(array).storage, Storage::Memory(_) | Storage::Scratch { .. })
            || model.array(array).strides.is_empty()
        {
            continue;
        }
        let Some(stmts) = by_array.remove(&array) else { continue };
        let Some(scope) = private_scope(model, isl, array, &stmts)? else { continue };
        let stores: Vec<_> =
            stmts.iter().copied().filter(|&index| model.stmts[index].target.array == array).collect();
        let last_iterations = stores
            .iter()
            .map(|&index| in_last_iteration(model, &model.stmts[index], &scope))
            .collect::<Option<Vec<_>>>();
        let copies: Vec<_> = match (model.array(array).is_local, last_iterations) {
            (true, _) => Vec::new(),
            (false, Some(copies)) => copies,
            (false, None) => continue,
        };
        let whole = match may_add_loops && copies.len() > MOST_COPIES {
            true => leftovers::copy_of_box(model, isl, &copies, &scope)?,
            false => None,
        };
        let private = model.add_array(Storage::Private, model.array(array).name.clone());
        model.array_mut(private).strides = model.array(array).strides.clone();
        model.map_accesses(|own| if own.array == array { private_cell(private, &scope, own) } else { own });
        // Whoever looks at the array afterwards sees what the last iteration left there.
        if let Some(mut copy) = whole {
            log::debug!("used simplify/leftovers");
            copy.value = model.exprs.load(&private_cell(private, &scope, copy.target.clone()));
            let last = model.stmts.iter().rposition(|stmt| stmt.place.loops.starts_with(&scope));
            model.stmts.insert(last.expect("the stores are there") + 1, copy);
        } else {
            for (&store, mut copy) in stores.iter().zip(copies).rev() {
                copy.value = model.exprs.load(&model.stmts[store].target);
                model.stmts.insert(store + 1, copy);
            }
        }
        by_array = model.users();
    }
    Ok(())
}

/// Finds the local arrays that only hand rows from one nest to the next.
pub fn mark_fresh_arrays(model: &mut Model, isl: &isl::Ctx) -> Result<(), Stop> {
    for (array, stmts) in model.users() {
        let (own, scope) = (model.array(array), shared_loops(model, &stmts));
        let is_in_nest = |&index: &usize| model.stmts[index].place.loops.len() > scope.len();
        if own.is_local
            && own.strides.len() > 1
            && stmts.iter().all(is_in_nest)
            && plain_accesses(model, array, &stmts).is_some()
            && is_written_first(model, isl, array, &stmts, &scope)?
        {
            model.array_mut(array).fresh_within = Some(scope.len());
        }
    }
    Ok(())
}

/// None unless each takes one cell, of one type, by affine subscripts.
fn plain_accesses<'m>(model: &'m Model, array: ArrayId, stmts: &[usize]) -> Option<Vec<&'m Access>> {
    let all = stmts.iter().flat_map(|&index| model.stmts[index].accesses(&model.exprs));
    let accesses: Vec<_> = all.filter(|access| access.array == array).collect();
    let is_plain = |access: &&Access| {
        access.ty == accesses[0].ty && access.width == 1 && access.subscripts.iter().all(Option::is_some)
    };
    accesses.iter().all(is_plain).then_some(accesses)
}

fn private_scope(
    model: &Model,
    isl: &isl::Ctx,
    array: ArrayId,
    stmts: &[usize],
) -> Result<Option<Vec<Var>>, Stop> {
    let is_read = stmts
        .iter()
        .any(|&index| model.stmts[index].reads(&model.exprs).iter().any(|read| read.array == array));
    let Some(accesses) = plain_accesses(model, array, stmts).filter(|_| is_read) else { return Ok(None) };
    let mut scope = shared_loops(model, stmts);
    scope.truncate(
        scope.iter().take_while(|&&counter| accesses.iter().all(|access| !access.has(counter))).count(),
    );
    // A loop that moves through no other result is a time loop: its iterations stay in order anyway.
    let is_result = |target: &&Access| target.array != array && !model.is_private(target.array);
    while scope.last().is_some_and(|&counter| {
        !model.stmts.iter().map(|stmt| &stmt.target).filter(is_result).any(|target| target.has(counter))
    }) {
        scope.pop();
    }
    while !scope.is_empty() {
        if is_written_first(model, isl, array, stmts, &scope)? {
            return Ok(Some(scope));
        }
        scope.pop();
    }
    Ok(None)
}

/// Whether each read follows a certain write of its cell in the same iteration of `scope`.
fn is_written_first(
    model: &Model,
    isl: &isl::Ctx,
    array: ArrayId,
    stmts: &[usize],
    scope: &[Var],
) -> Result<bool, Stop> {
    // The statements of a long body read the same few cells.
    let (places, mut covered) = (model.first_of_same_iterations(), FxHashSet::default());
    for &reader in stmts {
        budget::check()?;
        let sink = &model.stmts[reader];
        let instances = model.system(&sink.place.domain.iter().map(Aff::at_sink).collect::<Vec<_>>());
        for read in sink.reads(&model.exprs).into_iter().filter(|read| read.array == array) {
            let (mut sources, is_in_body) = (Vec::new(), |&writer: &usize| places[writer] == places[reader]);
            let was_stored = |&writer: &usize| {
                let source = &model.stmts[writer];
                writer < reader && source.place.when.is_empty() && source.target.same_cell(read)
            };
            if stmts.iter().copied().filter(is_in_body).any(|own| was_stored(&own))
                || !covered.insert((places[reader], read))
            {
                continue;
            }
            for (&writer, source) in stmts
                .iter()
                .map(|index| (index, &model.stmts[*index]))
                .filter(|entry| entry.1.target.array == array && entry.1.place.when.is_empty())
            {
                budget::spend(1);
                let Some(meeting) = same_cell(&source.target, read) else { continue };
                let shared = source.place.shared_loops(&sink.place);
                let meeting = meeting.and_all(&source.place.domain).and_all(&instances.inequalities);
                let depths = scope.len()..shared.len() + usize::from(writer < reader);
                sources.extend(
                    depths
                        .map(|depth| earlier_at(meeting.clone(), shared, depth))
                        .filter(|system| !system.is_empty()),
                );
            }
            if sources.is_empty() {
                return Ok(false);
            }
            let space = Space::new(isl, sources.iter().chain([&instances]));
            let mut uncovered = space.set(&instances)?;
            for source in &sources {
                uncovered = uncovered.subtract(space.eliminate(space.set(source)?, Var::is_counter)?)?;
            }
            if !uncovered.is_empty()? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// The store, in the last iteration of `scope` alone, if every iteration stores to the same cells.
fn in_last_iteration(model: &Model, store: &Stmt, scope: &[Var]) -> Option<Stmt> {
    let mut copy = store.clone();
    for &counter in scope {
        let own: Vec<_> = store.place.domain.iter().filter(|bound| bound.has(counter)).cloned().collect();
        let Bounds { upper, .. } = Bounds::of(counter, &own);
        let is_rectangular = own.iter().all(|bound| bound.without(counter).is_invariant());
        let covers_loop = |stmt: &Stmt| {
            !stmt.place.loops.contains(&counter) || System::of(&stmt.place.domain).implies_all(&own)
        };
        let [last] = upper.as_slice() else { return None };
        if !is_rectangular
            || last.divisor != 1
            || !model.stmts.iter().all(covers_loop)
            || Poly::from(&last.numerator).is_zero()
        {
            return None;
        }
        copy.place.domain.push(Aff::from(counter) - &last.numerator);
    }
    store.place.when.is_empty().then_some(copy)
}
