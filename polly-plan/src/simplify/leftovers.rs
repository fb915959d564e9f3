//! Copies what the last iteration leaves in a work array by one nest, where a copy beside each of its many
//! stores would double the body.
//!
//! ```text
//! w[i][0] = ...;  w[i][1] = ...;  ...      leaves      for a in 0..n, b in 0..25: w[a][b] = w'[last][a][b]
//! ```
//!
//! Valid if the stores together write exactly a box of cells.

use crate::math::exact::Space;
use crate::math::{Aff, Bound, Poly, System, Var, unique};
use crate::model::{Access, Model, Place, Stmt};
use crate::verdict::Stop;

/// `stores` are confined to the last iteration of `scope`. The statement's value is left to the caller.
pub fn copy_of_box(
    model: &mut Model,
    isl: &isl::Ctx,
    stores: &[Stmt],
    scope: &[Var],
) -> Result<Option<Stmt>, Stop> {
    let first = &stores[0];
    let strides = model.array(first.target.array).strides.clone();
    let origin = |store: &Stmt| {
        let subscripts = store.target.subscripts.iter().flatten().zip(&strides);
        subscripts
            .fold(store.target.offset.clone(), |rest, (subscript, stride)| rest - stride.clone() * subscript)
    };
    if first.target.subscripts.len() != strides.len()
        || !origin(first).is_invariant()
        || stores.iter().any(|store| origin(store) != origin(first))
    {
        return Ok(None);
    }
    let cell: Vec<_> = (0..strides.len() as u32).map(Var::Unknown).collect();
    let written = |store: &Stmt| {
        let subscripts = store.target.subscripts.iter().flatten().zip(&cell);
        subscripts.fold(model.system(&store.place.domain), |all, (subscript, &own)| {
            all.and_zero(subscript.clone() - own)
        })
    };
    let written: Vec<_> = stores.iter().map(written).collect();
    let Some(sides) = cell.iter().map(|&own| sides(&written, own)).collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };
    let is_outer = |bound: &&Aff| bound.vars().all(|var| var.is_param() || scope.contains(&var));
    let mut domain =
        unique(stores.iter().flat_map(|store| store.place.domain.iter().filter(is_outer).cloned()));
    // A store that runs only for some sizes says nothing about when the copy does.
    domain.retain(|bound| stores.iter().all(|store| model.system(&store.place.domain).implies(bound)));
    domain.extend(sides.concat());

    let claimed = model.system(&domain);
    let space = Space::new(isl, written.iter().chain([&claimed]));
    let mut missing = space.set(&claimed)?;
    for own in &written {
        let cells = space.eliminate(space.set(own)?, |var| var.is_counter() && !scope.contains(&var))?;
        missing = missing.subtract(cells)?;
    }
    if !missing.is_empty()? || !written.iter().all(|own| own.implies_all(&domain)) {
        return Ok(None);
    }
    let counters: Vec<_> = cell.iter().map(|_| model.add_loop("cell".to_owned())).collect();
    let counter =
        |var| if let Var::Unknown(index) = var { Some(counters[index as usize].into()) } else { None };
    let offset = counters
        .iter()
        .zip(&strides)
        .fold(origin(first), |sum: Poly, (&own, stride)| sum + stride.clone() * own);
    let align = stores.iter().map(|store| store.target.align).min().expect("there are stores");
    let subscripts = counters.iter().map(|&own| Some(own.into())).collect();
    let place = Place {
        loops: [scope, &counters].concat(),
        domain: domain.iter().map(|bound| bound.map(&counter)).collect(),
        when: Vec::new(),
    };
    Ok(Some(Stmt {
        place,
        target: Access { offset, subscripts, align, ..first.target.clone() },
        ..first.clone()
    }))
}

/// A lower and an upper bound on a subscript that hold for all the stores.
fn sides(written: &[System], subscript: Var) -> Option<Vec<Aff>> {
    let bounds: Vec<_> =
        written.iter().filter_map(|own| own.bounds(&subscript.into(), Var::is_param)).collect();
    let whole = |bound: &Bound| (bound.divisor == 1).then(|| bound.numerator.clone());
    let lower =
        bounds.iter().flat_map(|own| &own.lower).filter_map(whole).map(|first| Aff::from(subscript) - first);
    let upper = bounds.iter().flat_map(|own| &own.upper).filter_map(whole).map(|last| last - subscript);
    let holds = |bound: &Aff| written.iter().all(|own| own.implies(bound));
    Some(vec![unique(lower).into_iter().find(holds)?, unique(upper).into_iter().find(holds)?])
}
