//! Joins a loop over blocks and the loop within a block into one.
//!
//! ```text
//! for b: for i in 0..16, with 16*b + i < n: f(16*b + i)      becomes      for i in 0..n: f(i)
//! ```
//!
//! Valid if all that is in the outer loop is in the inner one too, the two counters occur only in that
//! sum, and each block takes all its values as far as bounds on the sum allow. If loops stand between
//! the two, no dependence may change its direction when the loop over blocks goes.

use std::collections::BTreeMap;

use crate::dependences::{self, distance};
use crate::math::{Aff, Term, Var, unique};
use crate::model::{ArrayId, Expr, Former, Model, ParamDef, Stmt, Storage};
use crate::verdict::Stop;

/// Shorter blocks are more likely the fields of a record.
const LEAST_SIZE: i64 = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Blocks {
    outer: Var,
    inner: Var,
    size: i64,
}

pub fn join_blocks(model: &mut Model) -> Result<(), Stop> {
    let mut joined = model.clone();
    let (mut has_moved, mut inner_loops) = (false, Vec::new());
    for blocks in clipped_blocks(model).into_iter().rev() {
        let Some(stmts) = joined_statements(&mut joined, blocks) else { continue };
        let is_adjacent = |stmt: &Stmt| {
            !stmt.place.loops.contains(&blocks.outer)
                || stmt.place.loops.windows(2).any(|pair| pair == [blocks.outer, blocks.inner])
        };
        let are_adjacent = joined.stmts.iter().all(is_adjacent);
        if are_adjacent || keeps_dependences(&joined, blocks)? {
            joined.stmts = stmts;
            has_moved |= !are_adjacent;
            inner_loops.push(blocks.inner);
        }
    }
    // Other blocks were made for the cache, and only a product is sure to get better ones.
    if !inner_loops.is_empty() && (!has_moved || joined.depth() >= 3) {
        inner_loops.iter().for_each(|inner| joined.loops[inner.index()].former = Some(Former::Blocks));
        *model = joined;
    }
    Ok(())
}

/// The pairs of counters whose sum a bound cuts short.
fn clipped_blocks(model: &Model) -> Vec<Blocks> {
    let bounds = model.stmts.iter().flat_map(|stmt| &stmt.place.domain);
    unique(bounds.filter_map(|bound| {
        let counters: Vec<_> = bound.terms().iter().filter(|(var, _)| var.is_counter()).collect();
        let [&(outer, size), &(inner, -1)] = counters[..] else { return None };
        (-size >= LEAST_SIZE).then_some(Blocks { outer, inner, size: -size })
    }))
}

/// All statements, with the inner counter standing for the sum.
fn joined_statements(model: &mut Model, blocks @ Blocks { outer, inner, size }: Blocks) -> Option<Vec<Stmt>> {
    let (mut stmts, merged) = (model.stmts.clone(), subscripts_to_merge(model, blocks));
    for stmt in &mut stmts {
        let position = |counter: Var| stmt.place.loops.iter().position(|&own| own == counter);
        match (position(outer), position(inner)) {
            (None, None) => continue,
            (Some(first), Some(second)) if first < second => _ = stmt.place.loops.remove(first),
            _ => return None,
        }
        let domain = joined_domain(model, &stmt.place.domain, blocks)?;
        stmt.map_accesses(&mut model.exprs, |mut access| {
            if let Some(&Some((first, second))) = merged.get(&access.array) {
                access.subscripts[second] = Some(Aff::from(outer) * size + inner);
                access.subscripts.remove(first);
            }
            access
        });
        stmt.map_vars(&mut model.exprs, &|var| {
            (var == inner).then(|| Aff::from(inner) - Aff::from(outer) * size)
        });
        let has_interior = |node: &Expr| node.as_load().is_some_and(|read| !read.dynamics.is_empty());
        let is_left = |id| model.exprs[id].has(outer) || has_interior(&model.exprs[id]);
        if stmt.target.has(outer)
            || !stmt.target.dynamics.is_empty()
            || model.exprs.reachable(&stmt.roots()).into_iter().any(is_left)
        {
            return None;
        }
        stmt.place.domain = domain;
    }
    Some(stmts)
}

/// The positions of the two counters, for each array that is private to a block and has them alike in all accesses.
fn subscripts_to_merge(model: &Model, blocks: Blocks) -> BTreeMap<ArrayId, Option<(usize, usize)>> {
    let mut merged = BTreeMap::new();
    for access in model.stmts.iter().flat_map(|stmt| stmt.accesses(&model.exprs)) {
        let array = model.array(access.array);
        let position = |counter: Var| access.subscripts.iter().position(|own| *own == Some(counter.into()));
        let positions = position(blocks.outer).zip(position(blocks.inner)).filter(|&(first, _)| {
            array.storage == Storage::Private && first + array.strides.len() < access.subscripts.len()
        });
        let known = merged.entry(access.array).or_insert(positions);
        *known = positions.filter(|_| *known == positions);
    }
    merged
}

fn joined_domain(model: &Model, domain: &[Aff], Blocks { outer, inner, size }: Blocks) -> Option<Vec<Aff>> {
    let sum = Aff::from(outer) * size + inner;
    let on_sum = domain.iter().filter(|bound| bound.coefficient(outer) == size * bound.coefficient(inner));
    let joined: Vec<_> = on_sum.map(|bound| bound.without(outer)).chain([inner.into()]).collect();
    let in_block = [Aff::from(inner), Aff::from(size - 1) - inner];
    let claimed: Vec<_> = joined.iter().map(|bound| bound.substitute(inner, &sum)).chain(in_block).collect();
    let [old, new] =
        [domain, &claimed].map(|bounds| model.system(bounds).and_all(&quotient_facts(model, domain)));
    (old.implies_all(&claimed) && new.implies_all(domain)).then_some(joined)
}

/// What the formulas of the domain's parameters say, where they count whole blocks.
fn quotient_facts(model: &Model, domain: &[Aff]) -> Vec<Aff> {
    let facts = |param: Var| {
        let ParamDef::Formula(Term::Quotient(dividend, divisor)) = &model.params[param.index()].def else {
            return None;
        };
        let (Term::Poly(dividend), divisor @ 1..) = (&**dividend, divisor.as_constant()?) else {
            return None;
        };
        let rest = dividend.as_aff()? - Aff::from(param) * divisor;
        Some([rest.clone(), -rest + (divisor - 1)])
    };
    unique(domain.iter().flat_map(Aff::vars).filter(|var| var.is_param()))
        .into_iter()
        .filter_map(facts)
        .flatten()
        .collect()
}

/// Whether each dependence from one block to a later one leads forward in the loops between the two.
fn keeps_dependences(model: &Model, Blocks { outer, inner, .. }: Blocks) -> Result<bool, Stop> {
    let all = dependences::compute(model)?;
    Ok(all.iter().filter(|own| own.carrier == Some(outer)).all(|own| {
        let loops =
            model.stmts[own.source].place.loops.iter().skip_while(|&&counter| counter != outer).skip(1);
        loops.take_while(|&&counter| counter != inner).all(|&counter| own.pairs.implies(&distance(counter)))
    }))
}
