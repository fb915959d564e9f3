//! Runs neighbouring nests that sweep the same large arrays a few rows at a time.
//!
//! ```text
//! for i, j: b[i][j] = f(a[i][j]);
//! for i, j: c[i][j] = g(b[i - 1][j], b[i + 1][j]);
//!
//! for x_tile:
//!   for i with i     in x_tile, j: b[i][j] = ...
//!   for i with i + 1 in x_tile, j: c[i][j] = ...
//! ```
//!
//! Valid if the shifts make every dependence point forward.

use crate::math::{Aff, Var, unique};
use crate::model::{Access, ArrayId};
use crate::plan::Step;
use crate::schedule::candidate::Candidate;
use crate::schedule::context::Context;
use crate::schedule::cost::Stride;
use crate::schedule::decision::Decision;
use crate::schedule::group::{Group, Item};
use crate::schedule::nest::PartialNest;
use crate::schedule::shifts;

/// Rows of a tile, by the depth of the nests.
const TILE_ROWS: [i64; 3] = [1024, 16, 2];

/// One of the nests.
struct Sweep {
    arrays: Vec<ArrayId>,
    depth: usize,
    outermost: Var,
}

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    let applies =
        context.options.tiling && group.common().is_empty() && group.items.iter().all(Item::is_untiled);
    if !applies || context.parts(group).len() < 2 {
        return None;
    }
    if group.items.iter().any(|item| item.axes.is_empty()) {
        return around_loose_statements(context, group);
    }
    let (mut coordinates, mut sweeps) = (vec![Aff::default(); group.items.len()], Vec::new());
    for members in group.source_parts() {
        let sweep = sweep(context, &context.group(group.pick(&members)))?;
        members.iter().for_each(|&member| coordinates[member] = sweep.outermost.into());
        sweeps.push(sweep);
    }
    let visits: Vec<_> = sweeps.iter().flat_map(|sweep| sweep.arrays.iter().copied()).collect();
    let is_shared = |array: &ArrayId| visits.iter().filter(|&other| other == array).count() > 1;
    if sweeps.len() < 2
        || !(context.options.greedy_fusion || sweeps.iter().all(|sweep| sweep.arrays.iter().any(is_shared)))
        || sweeps.iter().any(|sweep| (sweep.depth == 1) != (sweeps[0].depth == 1))
    {
        return None;
    }
    let values = shifts::align(context.model, group, &coordinates, None)?;
    let size = context.tiles.first_level(sweeps[0].outermost, TILE_ROWS[sweeps[0].depth.min(3) - 1], 1)?;
    let is_parallel = group.edges.iter().all(|edge| {
        edge.pairs.range(&(values[edge.to].at_sink() - &values[edge.from])) == (Some(0), Some(0))
    });
    let mut nest = PartialNest::new(context, &group.items);
    let own = nest.new_loop(sweeps[0].outermost, Step::Tile(size.into()), is_parallel);
    nest.open_over(own, |index, _| values[index].clone());
    let width = if sweeps[0].depth == 1 { size } else { i64::MAX };
    nest.items.iter_mut().for_each(|item| item.swept_width = Some(width));
    let first_visits = unique(visits.iter()).len() as f64 / visits.len() as f64;
    let locality = context.locality(&group.items, context.machine.caches[2] / 2);
    Some(
        nest.search_inside()?
            .saving_traffic(first_visits, locality)
            .deciding(Decision::Fuse { nests: sweeps.len(), size }),
    )
}

/// Statements outside all loops must be able to go before or after the fused nests.
fn around_loose_statements(context: &Context, group: &Group) -> Option<Candidate> {
    let is_loose = |member: usize| group.items[member].axes.is_empty();
    let (mut before, looped): (Vec<_>, Vec<_>) = (0..group.items.len()).partition(|&member| is_loose(member));
    let mut after: Vec<usize> = Vec::new();
    for &member in &before {
        let mut sources = group.edges.iter().filter(|edge| edge.to == member).map(|edge| edge.from);
        after.extend(sources.any(|from| !is_loose(from) || after.contains(&from)).then_some(member));
    }
    if looped.is_empty()
        || group.edges.iter().any(|edge| after.contains(&edge.from) && !after.contains(&edge.to))
    {
        return None;
    }
    before.retain(|member| !after.contains(member));
    let fused = propose(context, &context.group(group.pick(&looped)))?;
    let run = |&member: &usize| Candidate::straight_line(group.pick(&[member]));
    Some(Candidate::sequence(before.iter().map(run).chain([fused]).chain(after.iter().map(run)).collect()))
}

/// None for a nest with more loops than its arrays have dimensions, which has reuse of its own.
fn sweep(context: &Context, nest: &Group) -> Option<Sweep> {
    let (main, body) = (&nest.items[context.heaviest(nest)], context.body(&nest.items));
    let is_swept = |access: &&Access| {
        !context.model.is_private(access.array)
            && main.axes.iter().all(|axis| body.stride(access, axis.counter) != Stride::Zero)
    };
    let mut swept: Vec<_> = body.uses().iter().map(|own| own.access).filter(is_swept).collect();
    if swept.is_empty() {
        swept.push(context.options.greedy_fusion.then(|| &context.stmt(main).target)?);
    }
    let weight =
        |counter: &Var| swept.iter().map(|access| body.stride(access, *counter).magnitude()).sum::<f64>();
    let outermost = nest.common().into_iter().rev().max_by(|a, b| weight(a).total_cmp(&weight(b)))?;
    Some(Sweep { arrays: unique(swept.iter().map(|access| access.array)), depth: main.axes.len(), outermost })
}
