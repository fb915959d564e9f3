//! Shifts counters until subscripts are as simple as they were in the source.
//!
//! ```text
//! for j in 0..n-k-1: A[k][k+1+j]      becomes      for j in k..n-1: A[k][j+1]
//! for j in 0..m: z[i+j] += ...        becomes      for j in i..i+m: z[j] += ...
//! ```
//!
//! Always valid: the shift is the same throughout a run of the loop, so its iterations keep their order.

use crate::budget;
use crate::math::{Aff, Poly, Var, unique};
use crate::model::{Model, Stmt};

pub fn straighten(model: &mut Model, scatters: bool) {
    let nests = unique(
        model
            .stmts
            .iter()
            .flat_map(|stmt| (1..=stmt.place.loops.len()).map(|depth| stmt.place.loops[..depth].to_vec())),
    );
    for nest in nests {
        let (&counter, outer) = nest.split_last().expect("not empty");
        for &other in outer.iter().rev().take_while(|_| budget::spend(1)) {
            let inside = || model.stmts.iter().filter(|stmt| stmt.place.loops.contains(&counter));
            let is_moved = |stmt: &Stmt| {
                let (offset, is_last) = (&stmt.target.offset, stmt.place.loops.last() == Some(&counter));
                is_last
                    && offset.coefficient(counter) == offset.coefficient(other)
                    && offset.coefficient(counter).constant() != 0
            };
            // In `z[i + j] += ...`, each cell then gets an iteration of its own.
            if scatters && inside().all(is_moved) {
                for stmt in model.stmts.iter_mut().filter(|stmt| stmt.place.loops.contains(&counter)) {
                    stmt.map_vars(&mut model.exprs, &|var| {
                        (var == counter).then(|| Aff::from(counter) - other)
                    });
                }
                continue;
            }
            // Only a loop whose length depends on the other counter can have started from it.
            if !inside()
                .any(|stmt| stmt.place.domain.iter().any(|bound| bound.has(counter) && bound.has(other)))
            {
                continue;
            }
            let addresses = unique(
                inside()
                    .flat_map(|stmt| stmt.accesses(&model.exprs))
                    .flat_map(|access| [access.offset.clone(), access.row.clone()]),
            );
            let shifted = |factor: i64| Aff::from(counter) + Aff::from(other) * factor;
            let terms = |factor: i64| {
                addresses
                    .iter()
                    .map(|address| varying_terms(&address.substitute(counter, &Poly::from(&shifted(factor)))))
                    .sum::<usize>()
            };
            // With constant strides, a step along the diagonal is one term of an address, as any other.
            let subscripts = unique(
                inside()
                    .flat_map(|stmt| stmt.accesses(&model.exprs))
                    .flat_map(|access| access.subscripts.iter().flatten()),
            );
            let counters = |factor: i64| {
                let vars = |own: &&Aff| {
                    own.substitute(counter, &shifted(factor)).vars().filter(|var| var.is_counter()).count()
                };
                subscripts.iter().map(vars).sum::<usize>()
            };
            let best = [0, -1, 1]
                .into_iter()
                .min_by_key(|&factor| (terms(factor), counters(factor)))
                .expect("not empty");
            for stmt in model.stmts.iter_mut().filter(|stmt| best != 0 && stmt.place.loops.contains(&counter))
            {
                stmt.map_vars(&mut model.exprs, &|var| (var == counter).then(|| shifted(best)));
            }
        }
    }
}

fn varying_terms(address: &Poly) -> usize {
    address.terms().filter(|term| term.0.iter().copied().any(Var::is_counter)).count()
}
