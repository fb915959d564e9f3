//! Which instances of statements must keep their order.
//!
//! A dependence is a convex set of pairs `source instance -> sink instance` that touch one cell.
//! It is exact, except that conditions on data, and dynamic subscripts without cases, count as "may".

use rustc_hash::FxHashMap;

use crate::budget;
use crate::math::{Aff, System, Var};
use crate::model::{Access, ArrayId, Model, Place, Storage, Ty};
use crate::verdict::Stop;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Flow,
    Anti,
    Output,
}

#[derive(Clone, Debug)]
pub struct Dependence {
    pub source: usize,
    pub sink: usize,
    pub kind: Kind,
    pub cells: (Access, Access),
    /// The source loop that carries it; none if both ends are in the same iteration of all.
    pub carrier: Option<Var>,
    /// Over the source's counters, and the sink's as `SinkCounter`s.
    pub pairs: System,
    /// Between updates of a reduction: any order will do, but not both at once.
    pub is_reduction: bool,
}

/// An access of a statement.
struct Effect {
    stmt: usize,
    cell: Access,
    /// The cell in one of its cases, and where that holds.
    case: (Access, Vec<Aff>),
    writes: bool,
    /// The statement both reads and writes this cell.
    is_update: bool,
}

pub fn compute(model: &Model) -> Result<Vec<Dependence>, Stop> {
    let effects = effects(model);
    let mut by_array: FxHashMap<ArrayId, Vec<&Effect>> = FxHashMap::default();
    effects.iter().for_each(|effect| by_array.entry(effect.cell.array).or_default().push(effect));
    by_array.retain(|_, all| all.iter().any(|effect| effect.writes));

    // The statements of a long body ask the same few questions.
    let (places, mut answers) = (model.first_of_same_iterations(), FxHashMap::default());
    let mut dependences = Vec::new();
    for first in &effects {
        let others = by_array.get(&first.cell.array).map_or(&[][..], Vec::as_slice);
        budget::spend(others.len() as u64 / 32);
        for second in others {
            let Some(kind) = kind_of(first, second) else { continue };
            let Some(meeting) = same_cell(&first.case.0, &second.case.0) else { continue };
            let meeting = meeting.and_ends(&System::of(&first.case.1), &System::of(&second.case.1));
            let (source, sink) = (&model.stmts[first.stmt], &model.stmts[second.stmt]);
            let question = (meeting, places[first.stmt], places[second.stmt], first.stmt < second.stmt);
            let carried = answers.entry(question).or_insert_with_key(|(meeting, .., is_ahead)| {
                by_carrier(model, meeting, &source.place, &sink.place, *is_ahead)
            });
            let is_reduction = first.stmt == second.stmt
                && first.cell.array == source.target.array
                && !carried.is_empty()
                && model.is_reduction(source);
            budget::spend(1 + 4 * carried.len() as u64);
            dependences.extend(carried.iter().map(|(carrier, pairs)| Dependence {
                source: first.stmt,
                sink: second.stmt,
                kind,
                cells: (first.cell.clone(), second.cell.clone()),
                carrier: *carrier,
                pairs: pairs.clone(),
                is_reduction,
            }));
            budget::check()?;
        }
    }
    dependences.sort_by_key(|dependence| (dependence.source, dependence.sink));
    Ok(dependences)
}

/// The pairs that meet, for each loop that carries some. `is_ahead` says whether the source's statement
/// stands before the sink's.
fn by_carrier(
    model: &Model,
    meeting: &System,
    source: &Place,
    sink: &Place,
    is_ahead: bool,
) -> Vec<(Option<Var>, System)> {
    let late: Vec<_> = sink.domain.iter().map(Aff::at_sink).collect();
    let (shared, meeting) = (
        source.shared_loops(sink),
        meeting.clone().and_all(&source.domain).and_all(&late).and_all(&model.facts),
    );
    let depths = 0..shared.len() + usize::from(is_ahead);
    let parts = depths.map(|depth| (shared.get(depth).copied(), earlier_at(meeting.clone(), shared, depth)));
    parts.filter(|(_, pairs)| !pairs.is_empty()).collect()
}

/// Those of all statements, in order.
fn effects(model: &Model) -> Vec<Effect> {
    let errno = model.arrays.iter().position(|array| array.storage == Storage::Errno);
    let mut effects = Vec::new();
    for (index, stmt) in model.stmts.iter().enumerate() {
        let mut add = |cell: &Access, writes, is_update| {
            let effect = |case| Effect { stmt: index, cell: cell.clone(), case, writes, is_update };
            effects.extend(cell.by_cases().into_iter().map(effect));
        };
        let reads = stmt.reads(&model.exprs);
        add(&stmt.target, true, reads.iter().any(|read| read.same_cell(&stmt.target)));
        reads.into_iter().for_each(|read| add(read, false, read.same_cell(&stmt.target)));
        if let Some(array) = errno.filter(|_| stmt.sets_errno(&model.exprs)) {
            add(&Access::scalar(ArrayId(array as u32), Ty::Int(32)), true, false);
        }
    }
    effects
}

/// None for two reads, and where an update's flow dependence orders the same pairs.
fn kind_of(first: &Effect, second: &Effect) -> Option<Kind> {
    match (first.writes, second.writes) {
        (true, true) => (!second.is_update).then_some(Kind::Output),
        (true, false) => Some(Kind::Flow),
        (false, true) => (!first.is_update).then_some(Kind::Anti),
        (false, false) => None,
    }
}

/// When `first`, at the source, touches a byte of `second`, at the sink. None if it plainly never does.
pub fn same_cell(first: &Access, second: &Access) -> Option<System> {
    if first.array != second.array || first.is_plainly_apart_from(second) {
        return None;
    }
    let mut system = System::default();
    for (dimension, pair) in first.subscripts.iter().zip(&second.subscripts).enumerate() {
        let (Some(a), Some(b)) = pair else { continue };
        let gap = b.at_sink() - a;
        let (below, above) = if dimension + 1 == first.subscripts.len() {
            (second.width - 1, first.width - 1)
        } else {
            (0, 0)
        };
        if gap.as_constant().is_some_and(|gap| gap < -below || gap > above) {
            return None;
        }
        system = if below + above == 0 {
            system.and_zero(gap)
        } else {
            system.and(gap.clone() + below).and(-gap + above)
        };
    }
    Some(system)
}

/// How far the sink is ahead of the source.
pub fn distance(counter: Var) -> Aff {
    Aff::from(counter).at_sink() - counter
}

/// Restricts pairs to those that first differ in the shared loop at `depth`, or in none.
pub fn earlier_at(pairs: System, shared: &[Var], depth: usize) -> System {
    let pairs = shared[..depth].iter().fold(pairs, |pairs, &counter| pairs.and_zero(distance(counter)));
    match shared.get(depth) {
        Some(&carrier) => pairs.and(distance(carrier) - 1),
        None => pairs,
    }
}

/// Whether two accesses, each with its domain, may touch one byte in the same iteration of `shared`.
pub fn may_meet(model: &Model, first: (&Access, &[Aff]), second: (&Access, &[Aff]), shared: &[Var]) -> bool {
    if first.0.array != second.0.array || first.0.is_plainly_apart_from(second.0) {
        return false;
    }
    !budget::spend(2)
        || same_cell(first.0, second.0).is_some_and(|meeting| {
            let both = meeting
                .and_all(first.1)
                .and_all(&second.1.iter().map(Aff::at_sink).collect::<Vec<_>>())
                .and_all(&model.facts);
            !earlier_at(both, shared, shared.len()).is_empty()
        })
}
