//! Shifts iterations against each other so that they can run together: sweeps in a tile, rows in a
//! group, and windows in lanes.

use super::context::Context;
use super::cost::Body;
use super::group::{Edge, Group};
use super::nest::PartialNest;
use super::tuning::TUNING;
use crate::dependences::{distance, earlier_at};
use crate::math::{Aff, Var};
use crate::model::Model;

/// The sink of a dependence is at least `lead` further along, and `steps` later.
struct Lead {
    from: usize,
    to: usize,
    lead: i64,
    steps: i64,
}

/// The coordinates plus a multiple of `time` and a shift for each item: the smallest that leave no
/// dependence pointing backward.
pub fn align(model: &Model, group: &Group, coordinates: &[Aff], time: Option<Var>) -> Option<Vec<Aff>> {
    let mut leads = Vec::new();
    for edge in group.edges.iter().filter(|edge| !edge.dependence.is_reduction) {
        let (least, most) = edge.pairs.range(&(coordinates[edge.to].at_sink() - &coordinates[edge.from]));
        let steps = match time {
            Some(time) => edge.pairs.range(&distance(time)).0.filter(|&steps| steps >= 0)?,
            None => 0,
        };
        leads.push(Lead { from: edge.from, to: edge.to, lead: least?, steps });
        // A temporary stays in a register, so its users must not end up in different tiles.
        let (ends, (cell, _)) = ([edge.dependence.source, edge.dependence.sink], &edge.dependence.cells);
        if ends.iter().all(|&end| model.is_temporary_in(&model.stmts[end], cell)) {
            leads.push(Lead { from: edge.to, to: edge.from, lead: -most?, steps: 0 });
        }
    }
    // The pieces of one statement must agree about each loop that they share.
    for (to, item) in group.items.iter().enumerate() {
        let Some(from) = group.items[..to].iter().rposition(|other| other.piece.stmt == item.piece.stmt)
        else {
            continue;
        };
        (coordinates[from] == coordinates[to]).then_some(())?;
        leads.extend([(from, to), (to, from)].map(|(from, to)| Lead { from, to, lead: 0, steps: 0 }));
    }
    (0..=if time.is_some() { TUNING.most_time_skew } else { 0 }).find_map(|skew| {
        let shifts = shifts(&leads, coordinates.len(), skew)?;
        let in_time = time.map_or(Aff::default(), |time| Aff::from(time) * skew);
        let is_small = shifts.iter().all(|&shift| shift <= 4 * TUNING.most_time_skew);
        is_small.then(|| {
            coordinates.iter().zip(shifts).map(|(own, shift)| own.clone() + &in_time + shift).collect()
        })
    })
}

/// Longest paths. A cycle that keeps growing means that the skew is too small.
fn shifts(leads: &[Lead], items: usize, skew: i64) -> Option<Vec<i64>> {
    let mut shifts = vec![0; items];
    for _ in 0..=items {
        let before = shifts.clone();
        for &Lead { from, to, lead, steps } in leads {
            shifts[to] = shifts[to].max(shifts[from] - lead - skew * steps);
        }
        if shifts == before {
            return Some(shifts);
        }
    }
    None
}

/// The fewest steps of `inner` that each row of the last `outer` loop must lag behind the one before,
/// for several rows to run together.
pub fn between_rows(group: &Group, outer: &[Var], inner: Var, least: i64) -> Option<i64> {
    let (&rows, above) = outer.split_last()?;
    let across: Vec<_> = group.carried_by(rows, above).filter(|edge| !edge.dependence.is_reduction).collect();
    let is_kept = |edge: &Edge, skew: i64| {
        let lead = distance(inner) + distance(rows) * skew - i64::from(skew > 0 || edge.from > edge.to);
        earlier_at(edge.pairs.clone(), outer, above.len()).implies(&lead)
    };
    (least..=TUNING.most_row_skew).find(|&skew| across.iter().all(|edge| is_kept(edge, skew)))
}

/// Inner loops whose bounds both move with the loops around them. Counted from the window's origin,
/// they take the same steps for all members of a group, which would otherwise wait for each other.
pub struct Windows(Vec<(Var, Aff)>);

impl Windows {
    pub fn of(context: &Context, group: &Group, inner: &[Var]) -> Self {
        let (stmt, outside) = (group.items[0].piece.stmt, group.parallel());
        let origin = |&counter: &Var| {
            let origin = context
                .extents
                .window_origin(stmt, counter)
                .filter(|_| group.axis(counter).tile.is_none())?;
            let terms = origin.terms().iter().copied().filter(|(var, _)| outside.contains(var));
            Some((counter, Aff::from_terms(terms, 0))).filter(|(_, origin)| origin.as_constant().is_none())
        };
        Self(inner.iter().filter_map(origin).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn slant<'a>(&self, body: Body<'a>) -> Body<'a> {
        self.0.iter().fold(body, |body, (inner, origin)| {
            origin.terms().iter().fold(body, |body, &(outer, step)| body.slanted(outer, *inner, step))
        })
    }

    pub fn shift(&self, nest: &mut PartialNest) {
        self.0.iter().for_each(|(inner, origin)| nest.shift(*inner, &-origin.clone()));
    }
}
