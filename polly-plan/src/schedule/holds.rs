//! Finds the cells that can stay in registers while inner loops run.

use super::context::Context;
use super::group::Item;
use crate::dependences::{distance, same_cell};
use crate::math::{System, Var};
use crate::model::{Access, Ty};
use crate::plan::{Frame, Hold};

/// How far apart two instances may be in a loop: zero if it stands still, more within a group.
pub type Reach = (Var, i64);

#[derive(Clone, Copy)]
pub struct Touch<'a> {
    pub item: &'a Item,
    pub access: &'a Access,
    pub is_store: bool,
}

/// Whether two accesses may meet, within some reaches.
pub fn may_meet(context: &Context, first: Touch, second: Touch, reaches: &[Reach]) -> bool {
    meeting(context, first, second, reaches).is_some_and(|pairs| !pairs.is_empty())
}

fn meeting(context: &Context, first: Touch, second: Touch, reaches: &[Reach]) -> Option<System> {
    let pairs = same_cell(first.access, second.access)?;
    let pairs = pairs.and_ends(&context.instances(first.item), &context.instances(second.item));
    Some(reaches.iter().fold(pairs, |pairs, &(counter, reach)| {
        pairs.and(distance(counter) + reach).and(-distance(counter) + reach)
    }))
}

/// The cells of written arrays to hold while the `inner` loops run, for all members of the groups.
pub fn holds(
    context: &Context,
    items: &[Item],
    inner: &[Var],
    groups: &[Reach],
    may_be_lazy: bool,
) -> Option<Frame> {
    let (model, body) = (context.model, context.body(items));
    let is_grouped = |counter: Var| groups.iter().any(|(own, _)| *own == counter);
    let still =
        items[0].counters().into_iter().filter(|&counter| !inner.contains(&counter) && !is_grouped(counter));
    let reaches: Vec<_> = groups.iter().copied().chain(still.map(|counter| (counter, 0))).collect();
    let touches: Vec<_> = items
        .iter()
        .flat_map(|item| {
            let accesses = context.stmt(item).accesses(&model.exprs).into_iter().enumerate();
            accesses.map(move |(position, access)| Touch { item, access, is_store: position == 0 })
        })
        .filter(|touch| {
            !body.is_temporary(touch.access)
                && body.stmts.iter().any(|stmt| stmt.target.array == touch.access.array)
        })
        .collect();
    let mut holds: Vec<Hold> = Vec::new();
    for &touch in &touches {
        let cell = touch.access;
        let is_still = cell.dynamics.is_empty() && inner.iter().all(|&counter| !cell.has(counter));
        if !is_still
            || cell.ty == Ty::BOOL
            || cell.width != 1
            || holds.iter().any(|hold| hold.cell.same_cell(cell))
        {
            continue;
        }
        // Members must not share a cell that they write.
        let is_own = |&(counter, _): &Reach| {
            meeting(context, touch, touch, &reaches)
                .is_none_or(|pairs| pairs.and(distance(counter) - 1).is_empty())
        };
        let (same, others): (Vec<Touch>, Vec<Touch>) =
            touches.iter().partition(|other| other.access.same_cell(cell));
        let is_written = same.iter().any(|other| other.is_store);
        let place = &context.stmt(touch.item).place;
        let is_lazy = !place.when.is_empty() && !model.is_private(cell.array);
        let can_wait =
            || may_be_lazy && !model.exprs.loads(&place.when).iter().any(|read| read.same_cell(cell));
        let is_certain = (!is_lazy || can_wait())
            && same.iter().all(|other| {
                context.stmt(other.item).place == *place && other.item.known == touch.item.known
            });
        let instances = context.instances(touch.item);
        let has_unit_steps = instances
            .inequalities
            .iter()
            .all(|bound| inner.iter().all(|&counter| bound.coefficient(counter).abs() <= 1));
        let conflicts =
            |other: &Touch| (is_written || other.is_store) && may_meet(context, touch, *other, &reaches);
        if (!is_written || groups.iter().all(is_own))
            && is_certain
            && has_unit_steps
            && !others.iter().any(conflicts)
        {
            let domain = instances.project(|var| !inner.contains(&var)).unwrap_or_else(|| vec![(-1).into()]);
            holds.push(Hold { cell: cell.clone(), is_written, is_lazy, domain });
        }
    }
    (!holds.is_empty()).then_some(Frame::Hold(holds))
}
