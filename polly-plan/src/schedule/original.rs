//! The candidate to beat: the source's loops, as LLVM would compile them.

use super::context::Context;
use super::cost::{self, Arrangement, Body, Cost, Stride};
use super::decision::Loss;
use super::tuning::TUNING;
use crate::dependences::{Dependence, Kind, distance};
use crate::math::Var;
use crate::model::{Access, Former};
use crate::plan::Records;

pub struct Original {
    /// Of one point.
    pub cost: Cost,
    /// Its cycles if even far accesses hit the first-level cache.
    pub resident: f64,
    /// Why it might stay, if it is an innermost loop.
    pub limit: Option<Loss>,
}

/// For the statements of one source loop.
pub fn estimate(context: &Context, stmts: &[usize]) -> Original {
    let body = Body::new(context.model, stmts.iter().copied());
    let loops = &body.stmts[0].place.loops;
    let Some(&inner) = loops.last() else {
        return Original { cost: Cost { cached: 1.0, traffic: 0.0 }, resident: 1.0, limit: None };
    };
    let (cached, limit) = cycles(context, &body, stmts, inner, false);
    let jumps = body.uses().iter().any(|own| body.jumps(own.access, inner));
    let resident = if jumps { cycles(context, &body, stmts, inner, true).0 } else { cached };
    let loops: Vec<_> =
        loops.iter().map(|&counter| (counter, context.extents.large_trips(stmts[0], counter))).collect();
    let copy = match context.model.loops[inner.index()].former {
        Some(Former::Temporary) => temporary(context, &body),
        _ => Cost::default(),
    };
    Original {
        cost: Cost { cached, traffic: cost::traffic(context.machine, &body, &loops) } + copy,
        resident: resident + copy.cached,
        limit,
    }
}

/// What it adds to go through a temporary array: a load and a store, and lines that are written and read.
fn temporary(context: &Context, body: &Body) -> Cost {
    let (machine, ty) = (context.machine, body.widest());
    Cost {
        cached: 2.0 / machine.lanes(ty) as f64,
        traffic: 2.5 * ty.bytes() as f64 / machine.family.bandwidth[2],
    }
}

fn cycles(
    context: &Context,
    body: &Body,
    stmts: &[usize],
    inner: Var,
    is_resident: bool,
) -> (f64, Option<Loss>) {
    let (model, machine, uses) = (context.model, context.machine, body.uses());
    let is_carried =
        |dependence: &&Dependence| dependence.carrier == Some(inner) && stmts.contains(&dependence.sink);
    let carried: Vec<_> = context.dependences.iter().filter(is_carried).collect();
    let latency = cost::latency(machine, body, 1, |read| {
        carried.iter().any(|dependence| dependence.kind == Kind::Flow && dependence.cells.1 == *read)
    });
    // The core runs ahead into the next run of a short loop, while this one waits.
    let latency = latency * (context.extents.trips(stmts[0], inner) / TUNING.overlapped_trips).min(1.0);
    let mut shape = Arrangement { is_resident, is_source: true, ..Arrangement::along(vec![inner]) };
    let overhead = 4.0 / context.extents.trips(stmts[0], inner);
    let mut dynamics = uses.iter().flat_map(|own| &own.access.dynamics);
    let has_branches = model.loops[inner.index()].has_exits
        || model.loops[inner.index()].was_irregular
        || model.loops[inner.index()].former.is_some_and(|former| former != Former::Temporary)
        || dynamics.any(|dynamic| dynamic.interior.is_some() && body.varies(dynamic.value, inner));
    // LLVM packs some fields of a record into short vectors, and all of them if they are treated alike.
    let has_fields = carried.is_empty() && uses.iter().any(|own| body.is_field(own.access, inner));
    let packing = match has_fields.then(|| Records::of(model, &body.stmts, inner)) {
        Some(Some(records)) => (f64::from(records.fields.count_ones()) / records.fields as f64).max(0.3),
        Some(None) => 0.65,
        None => 1.0,
    };
    let calls = f64::from(model.loops[inner.index()].lost_calls) * TUNING.call_cycles;
    let scalar =
        packing * cost::cycles(machine, body, &shape, latency) + overhead + f64::from(has_branches) + calls;

    let mut loops = model.stmts.iter().map(|stmt| &stmt.place.loops);
    if loops.any(|loops| loops.contains(&inner) && loops.last() != Some(&inner)) {
        return (scalar, None);
    }
    if body.stmts.iter().any(|stmt| stmt.sets_errno(&model.exprs)) {
        return (scalar, Some(Loss::LibraryCalls));
    }
    let is_fixed_anti = |dependence: &Dependence| {
        dependence.kind == Kind::Anti
            && matches!(dependence.pairs.range(&distance(inner)), (Some(_), Some(_)))
    };
    if !carried.iter().all(|dependence| dependence.is_reduction || is_fixed_anti(dependence)) {
        return (scalar, Some(Loss::Recurrence));
    }
    if has_branches || calls > 0.0 || model.loops[inner.index()].reloads || machine.vector_bits == 0 {
        return (scalar, Some(Loss::NoFasterBody));
    }
    shape.lanes = Some(inner);
    let vector = cost::cycles(machine, body, &shape, 0.0) + overhead;
    // A short loop that LLVM unrolled is there in the body, and LLVM packs it again.
    let run_from = |first: &Access| {
        let others = uses.iter().filter(|other| other.access.array == first.array);
        let gaps = others.filter_map(|other| (other.access.offset.clone() - &first.offset).as_constant());
        gaps.filter(|gap| (0..8 * first.ty.bytes()).contains(gap)).count()
    };
    if !carried.is_empty() && uses.iter().any(|own| run_from(own.access) >= 8) {
        return (vector.min(scalar / 16.0 + TUNING.horizontal_sum), Some(Loss::Unrolled));
    }
    let mut strides = uses.iter().map(|own| body.stride(own.access, inner));
    let is_scattered = strides.any(|stride| stride.is_far() || stride == Stride::Irregular);
    (scalar.min(vector), Some(if is_scattered { Loss::Scattered } else { Loss::Vectorizable }))
}
