//! Decides whether the best candidate beats the original loops, and for which sizes.

use super::candidate::{Candidate, Estimate};
use super::context::Context;
use super::cost::{Body, CACHE_LINE, Cost, Stride};
use super::decision::{Decision, Loss};
use super::tuning::TUNING;
use super::{original, reach};
use crate::budget;
use crate::math::{Term, Var};
use crate::model::{Anchor, Expr, Former, Op, Test};
use crate::plan::{Prediction, Samples};

pub struct Gain {
    pub prediction: Prediction,
    /// What must be at least zero for the new loops to pay on one core, or why they never do. The first is
    /// about the amount of work, and the others about its shape.
    pub pays_when: Result<Vec<Term>, Loss>,
    /// A statement of the loop that takes the longest in the source, which a loss is about.
    pub heaviest: Option<usize>,
    /// The main statement, if its test must be tried first.
    pub mostly_runs: Option<Samples>,
    /// The instances of the main statement, and the cycles of each.
    pub points: Term,
    pub cycles: f64,
}

/// The statements of one source loop, before and after.
struct Comparison {
    /// The one with the most instances.
    stmt: usize,
    weight: f64,
    before: Cost,
    /// The cycles before, if no access misses a cache.
    resident: f64,
    after: Cost,
    limit: Option<Loss>,
}

impl Comparison {
    fn saving(&self) -> f64 {
        self.before.cached - self.after.cached
    }
}

/// Also completes the candidate's decisions with those for its main statement.
pub fn judge(context: &Context, candidate: &mut Candidate) -> Result<Gain, Loss> {
    let bodies = compare(context, candidate);
    let total =
        |cycles: fn(&Comparison) -> f64| bodies.iter().map(|body| body.weight * cycles(body)).sum::<f64>();
    let instances = bodies.iter().map(|body| body.weight).fold(1.0, f64::max);
    let prediction = Prediction {
        cached: total(|body| body.before.cached) / total(|body| body.after.cached),
        streamed: total(|body| body.before.streamed()) / total(|body| body.after.streamed()),
        original_cycles: [total(|body| body.before.cached), total(|body| body.before.streamed())]
            .map(|all| all / instances),
        reuses_data: greatest(bodies.iter(), |_| 1.0).is_some_and(|body| reuses_data(context, body.stmt)),
    };
    log::debug!("{prediction:?}");
    let heaviest = greatest(bodies.iter().filter(|body| body.limit.is_some()), |body| body.before.cached);
    let loss = heaviest.and_then(|body| body.limit.clone()).unwrap_or(Loss::NoWork);
    let scheduled = bodies.iter().filter(|body| candidate.estimates.contains_key(&body.stmt));
    let main = greatest(scheduled, Comparison::saving).ok_or(loss.clone())?;
    let estimate = candidate.estimates[&main.stmt].clone();
    candidate.decisions.splice(0..0, estimate.decisions.clone());
    candidate.decisions.extend(simpler_body(context, main.stmt));

    let (options, points) = (context.options, points(context, main.stmt));
    let localities: Vec<_> = candidate
        .localities
        .iter()
        .filter(|own| [Some(main), heaviest].into_iter().flatten().any(|body| own.stmts.contains(&body.stmt)))
        .collect();
    let is_fused = candidate.decisions.iter().any(|decision| matches!(decision, Decision::Fuse { .. }));
    // A copy that is gone is a certain gain, however small.
    let inner = context.model.stmts[main.stmt].place.loops.last();
    let lost_copy =
        inner.is_some_and(|own| context.model.loops[own.index()].former == Some(Former::Temporary));
    let least_gain = if lost_copy { 1.0 } else { TUNING.least_gain };
    let thresholds = if options.process_unprofitable {
        Ok(Vec::new())
    } else if prediction.cached >= least_gain {
        let mut thresholds = vec![points.clone() - overhead(context, candidate, &estimate, main.saving())];
        thresholds.extend(estimate.pays_when.clone());
        // Strides cost nothing while all the lines stay in the first-level cache.
        if total(|body| body.resident) < least_gain * total(|body| body.after.cached) {
            thresholds.push(points.clone() - 4 * context.machine.caches[0] / CACHE_LINE);
        }
        // An order that is faster in the caches may move more lines than the source's.
        if prediction.streamed < 1.0 / TUNING.least_traffic_gain {
            let footprint = Body::new(context.model, [main.stmt]).footprint();
            thresholds.push(Term::from(context.machine.caches[1]) - footprint);
        }
        Ok(thresholds)
    } else if estimate.shape.is_register_tile()
        && prediction.reuses_data
        && prediction.cached >= 1.0
        && prediction.streamed >= TUNING.least_blocked_gain
    {
        let excess = Body::new(context.model, [main.stmt]).footprint() - 2 * context.machine.caches[1];
        Ok([excess].into_iter().chain(estimate.pays_when.clone()).collect())
    } else if prediction.cached.min(prediction.streamed) >= 1.0
        && let Some(lengths) = leaves_columns(context, main.stmt, &estimate)
    {
        let excess = Body::new(context.model, [main.stmt]).footprint() - 2 * context.machine.caches[1];
        Ok([excess].into_iter().chain(lengths).chain(estimate.pays_when.clone()).collect())
    } else if options.greedy_fusion && is_fused {
        Ok(Vec::new())
    } else if !localities.is_empty() && prediction.streamed >= TUNING.least_traffic_gain {
        let excess = Term::max(localities.iter().map(|own| own.excess.clone()));
        Ok([excess].into_iter().chain(localities.iter().flat_map(|own| own.pays_when.clone())).collect())
    } else {
        Err(loss)
    };
    if thresholds
        .as_ref()
        .is_ok_and(|all| !all.is_empty() && budget::aside(|| reach::is_out_of_reach(context.model, all)))
    {
        return Err(Loss::TooSmall);
    }
    for threshold in thresholds.iter().flatten() {
        log::debug!("it pays if {} >= 0", threshold.display(&|var| var.to_string()));
    }
    let mostly_runs = Some(main.stmt)
        .filter(|&stmt| !options.process_unprofitable && needs_trial(context, stmt, &estimate))
        .map(|stmt| probe(context, stmt));
    Ok(Gain {
        prediction,
        heaviest: heaviest.map(|body| body.stmt),
        mostly_runs,
        pays_when: thresholds,
        points,
        cycles: estimate.cost.cached.max(0.05),
    })
}

/// For a statement that the source takes down columns, and the new loops along rows: how long both must be. Each
/// step down a long column needs another page, which the costs leave out, so the gain is certain even in a heavy body.
fn leaves_columns(context: &Context, stmt: usize, estimate: &Estimate) -> Option<[Term; 2]> {
    let (body, own) = (Body::new(context.model, [stmt]), &context.model.stmts[stmt]);
    let (&old, &[new]) = (own.place.loops.last()?, &estimate.shape.inner[..]) else { return None };
    let is_near = |counter: Var| body.uses().iter().all(|other| !body.stride(other.access, counter).is_far());
    let is_plain = estimate.shape.lanes.is_none_or(|lanes| lanes == new);
    let count = |counter: Var| context.extents.count(stmt, counter);
    (is_plain && matches!(body.stride(&own.target, old), Stride::Far(_)) && is_near(new))
        .then(|| [count(old) - TUNING.long_column, count(new) - TUNING.usual_trips as i64])
}

fn reuses_data(context: &Context, stmt: usize) -> bool {
    let (body, loops) = (Body::new(context.model, [stmt]), &context.model.stmts[stmt].place.loops);
    body.uses().iter().all(|own| {
        loops.iter().any(|&counter| body.stride(own.access, counter) == Stride::Zero)
            || !body.slides(own.access, loops).is_empty()
    })
}

/// The first body with the most of something in all its instances.
fn greatest<'a>(
    bodies: impl DoubleEndedIterator<Item = &'a Comparison>,
    each: impl Fn(&Comparison) -> f64,
) -> Option<&'a Comparison> {
    bodies.rev().max_by(|a, b| (a.weight * each(a)).total_cmp(&(b.weight * each(b))))
}

fn compare(context: &Context, candidate: &Candidate) -> Vec<Comparison> {
    let loops = |stmt: usize| &context.model.stmts[stmt].place.loops;
    let mut order: Vec<_> = (0..context.model.stmts.len()).collect();
    order.sort_by_key(|&stmt| loops(stmt));
    let comparison = |all: &[usize]| {
        let weight = |stmt: &&usize| context.extents.weight(**stmt);
        let &stmt = all.iter().max_by(|a, b| weight(a).total_cmp(&weight(b))).expect("not empty");
        // Those at the edges count for their share alone.
        let share = |own: &usize| weight(&own) / weight(&&stmt);
        let stmts = &Vec::from_iter(all.iter().copied().filter(|own| share(own) > TUNING.edge_share))[..];
        let original = original::estimate(context, stmts);
        let unchanged = original.cost * (1.0 / stmts.len() as f64);
        let costs =
            all.iter().map(|own| candidate.estimates.get(own).map_or(unchanged, |new| new.cost) * share(own));
        let (entered, still_entered) = chances_of_entry(context, stmts, candidate.estimates.get(&stmt));
        Comparison {
            stmt,
            weight: weight(&&stmt),
            before: original.cost * entered,
            resident: original.resident * entered,
            after: costs.fold(Cost::default(), |sum, cost| sum + cost) * still_entered,
            limit: original.limit,
        }
    };
    order.chunk_by(|&a, &b| loops(a) == loops(b)).map(comparison).collect()
}

/// How often a body runs if a test on data stands around its loop: in the source, and in the new
/// loops, where the test may have sunk inside or may have to fail in all lanes.
fn chances_of_entry(context: &Context, stmts: &[usize], estimate: Option<&Estimate>) -> (f64, f64) {
    let body = Body::new(context.model, stmts.iter().copied());
    let place = &body.stmts[0].place;
    let test = place.when.first().zip(place.loops.last()).filter(|&(test, &inner)| {
        !body.varies(*test, inner) && body.stmts.iter().all(|stmt| stmt.place.when.first() == Some(test))
    });
    let Some((&test, _)) = test else { return (1.0, 1.0) };
    let still_skips =
        estimate.is_none_or(|own| !own.shape.lanes.is_some_and(|lanes| body.varies(test, lanes)));
    // A known chance is in the statement's weight already.
    let known = place.loops.iter().find_map(|counter| context.model.loops[counter.index()].percent_entered);
    let (chance, counted) = known.map_or((TUNING.chance_of_entry, 1.0), |percent| {
        let chance = f64::from(percent).max(0.1) / 100.0;
        (chance, chance)
    });
    (chance / counted, if still_skips { chance } else { 1.0 } / counted)
}

/// Whether a test that skipped a whole loop in the source is now made again and again, and can be
/// tried in advance.
fn needs_trial(context: &Context, stmt: usize, estimate: &Estimate) -> bool {
    let (body, model) = (Body::new(context.model, [stmt]), context.model);
    let place = &model.stmts[stmt].place;
    let Some((&test, &inner)) = place.when.first().zip(place.loops.last()) else { return false };
    // Before the nest has run, a private value is not there, and a division or a subscript may go wrong.
    let is_unsafe = |node: &Expr| {
        node.op().is_some_and(Op::is_expensive)
            || node.as_load().is_some_and(|read| model.is_private(read.array) || !read.dynamics.is_empty())
    };
    !body.varies(test, inner)
        && (estimate.shape.lanes.is_some()
            || estimate.shape.inner.last().is_some_and(|&last| body.varies(test, last)))
        && place.loops.len() <= 3
        && !model.exprs.any(test, is_unsafe)
}

fn probe(context: &Context, stmt: usize) -> Samples {
    let (body, place) = (Body::new(context.model, [stmt]), &context.model.stmts[stmt].place);
    let gap = |&counter: &Var| {
        let samples = if body.varies(place.when[0], counter) { TUNING.samples_of_a_test } else { 1 };
        context.name_formula(Term::max([context.extents.count(stmt, counter).over(samples), 1.into()]))
    };
    Samples { stmt, gaps: place.loops.iter().map(gap).collect() }
}

/// What a statement gains even in the source's order.
fn simpler_body(context: &Context, stmt: usize) -> impl Iterator<Item = Decision> + use<> {
    let (model, stmt) = (context.model, &context.model.stmts[stmt]);
    let mut dynamics = stmt.accesses(&model.exprs).into_iter().flat_map(|access| &access.dynamics);
    let had_borders = dynamics.any(|dynamic| dynamic.interior.is_some());
    let inner = stmt.place.loops.last().map(|inner| &model.loops[inner.index()]);
    had_borders
        .then_some(Decision::SplitBorders)
        .into_iter()
        .chain(inner.filter(|own| own.has_exits).map(|_| Decision::HoistChecks))
        .chain(inner.filter(|own| own.was_irregular).map(|_| Decision::RegularSubscripts))
        .chain(inner.filter(|own| own.reloads).map(|_| Decision::ReadOnce))
        .chain(inner.and_then(|own| own.former).map(Decision::Undo))
        .chain(inner.filter(|own| own.lost_calls > 0).map(|_| Decision::FewerCalls))
}

/// About how many instances a statement has. Each factor is capped, so that the product cannot overflow.
fn points(context: &Context, stmt: usize) -> Term {
    match context.model.stmts[stmt].place.loops.as_slice() {
        &[only] => context.extents.count(stmt, only),
        loops => loops.iter().fold(Term::from(1), |points, &counter| {
            points.times(Term::min([context.extents.count(stmt, counter), (1 << 12).into()]))
        }),
    }
}

/// The number of points that pays for the guard and the scratch memory.
fn overhead(context: &Context, candidate: &Candidate, main: &Estimate, saving: f64) -> Term {
    let uses_scratch = !main.shape.packed().is_empty()
        || candidate
            .decisions
            .iter()
            .any(|decision| matches!(decision, Decision::Expand { is_small: false, .. }));
    // A single loop has one end and no partial tiles, so even a short run saves what a long one does.
    let is_single = context.model.depth() == 1 && !uses_scratch;
    let most_saving =
        if is_single { TUNING.single_loop_saving } else { (TUNING.trusted_saving * saving).max(1.0) };
    let points = |cycles: f64| (cycles / saving.clamp(0.1, most_saving)) as i64;
    let mut least =
        Term::from(points(if uses_scratch { TUNING.scratch_cycles } else { TUNING.guard_cycles }));
    for check in &context.model.guard {
        let Test::RowsApart(spans) = &check.test else { continue };
        for (span, is_written) in spans {
            if let Anchor::Rows(rows) = &span.anchor {
                let each = if *is_written { TUNING.written_row_cycles } else { TUNING.read_row_cycles };
                least = least + (rows.last.clone() - rows.first.clone()).times(points(each));
            }
        }
    }
    least
}
