//! Gives the clamped and wrapped reads of a stencil their subscripts case by case, so that its steps
//! can be tiled in time.
//!
//! ```text
//! u[(i + 1) % n]      is      u[i + 1] where i + 1 < n,  and  u[i + 1 - n] where i + 1 >= n
//! ```

use std::collections::BTreeMap;

use polly_plan::math::{Poly, Var, unique};
use polly_plan::model::{Access, ArrayId, Case, Place};

use crate::frontend::prover::Prover;

/// Each case has dependences of its own.
const MOST_CASES: usize = 4;
const MOST_READS: usize = 64;

/// For each row and offset of an array, the polynomial of each subscript that has one.
pub type Parts = BTreeMap<(Poly, Poly), Vec<Option<Poly>>>;

pub fn add(prover: &mut Prover, array: ArrayId, parts: &Parts) {
    if parts.len() > MOST_READS {
        return;
    }
    for index in 0..prover.model.stmts.len() {
        let mut stmt = prover.model.stmts[index].clone();
        let reads = stmt.reads(&prover.model.exprs).into_iter();
        let reads: Vec<_> =
            reads.filter(|read| read.array == array && !read.dynamics.is_empty()).cloned().collect();
        let mut found = BTreeMap::new();
        for read in reads {
            let address = (read.row.clone(), read.offset.clone());
            found.insert(address.clone(), of_read(prover, &read, &stmt.place, &parts[&address]));
        }
        if found.values().all(Vec::is_empty) {
            continue;
        }
        let target = stmt.target.clone();
        stmt.map_accesses(&mut prover.model.exprs, |mut read| {
            let own = found.get(&(read.row.clone(), read.offset.clone()));
            for (var, cases) in own.filter(|_| read.array == array && read != target).into_iter().flatten() {
                let dynamic = read.dynamics.iter_mut().find(|dynamic| dynamic.var == *var);
                dynamic.expect("it is in the address").cases.clone_from(cases);
            }
            read
        });
        prover.model.stmts[index] = stmt;
    }
}

/// Only where the outermost loop comes back to the same cells.
fn of_read(
    prover: &mut Prover,
    read: &Access,
    place: &Place,
    parts: &[Option<Poly>],
) -> Vec<(Var, Vec<Case>)> {
    let repeats = |&time: &Var| {
        let mut sources = parts.iter().flatten().flat_map(|part| prover.dynamics.sources(part));
        sources.all(|source| source != time)
    };
    if place.loops.len() < 2 || !place.loops.first().is_some_and(repeats) {
        return Vec::new();
    }
    let dynamics = |part: &Poly| unique(part.vars().into_iter().filter(|var| var.is_dynamic()));
    let mut found: Vec<(Var, Vec<Case>)> = Vec::new();
    for (dimension, part) in parts.iter().enumerate() {
        let Some((part, [var])) =
            part.as_ref().and_then(|part| Some((part, <[Var; 1]>::try_from(dynamics(part)).ok()?)))
        else {
            continue;
        };
        let has_interior = read.dynamics.iter().any(|own| own.var == var && own.interior.is_some());
        let is_new = has_interior && found.iter().all(|(other, _)| *other != var);
        let cases = is_new.then(|| prover.cases(part, &place.domain)).flatten();
        let case = |(subscript, constraints)| Case { dimension, subscript, constraints };
        let cases = cases.filter(|cases| cases.len() <= MOST_CASES);
        found.extend(cases.map(|cases| (var, cases.into_iter().map(case).collect())));
    }
    found
}
