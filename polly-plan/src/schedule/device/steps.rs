//! Ways to run, in several launches, statements whose loops depend on each other.
//!
//! ```text
//! for t, i: u[i] = ...                        for t on the host: kernel over i
//! for i, j: D[i][j] = f(up, left)             for s = i + j on the host: kernel over i
//! for i: D[i] = f(D[i], D[k])                 kernel over i < k;  i = k;  kernel over i > k
//! ```

use super::cost::Count;
use super::{Mapped, Mapper};
use crate::math::{Aff, Var};
use crate::plan::{Node, Step};
use crate::schedule::group::{Edge, Group, Item};
use crate::schedule::nest::PartialNest;

/// A steeper wavefront has too many steps.
const STEEPEST: i64 = 4;

impl Mapper<'_> {
    pub(super) fn in_steps(&self, group: &Group, launches: &[Count]) -> Option<Mapped> {
        let ordered = group.ordered()?;
        let ways = [
            self.on_host(group, ordered, ordered.into(), launches),
            wavefront(group).and_then(|(innermost, step)| self.on_host(group, innermost, step, launches)),
            self.around_pivot(group, ordered, launches),
        ];
        ways.into_iter().flatten().min_by(|a, b| a.time.likely().total_cmp(&b.time.likely()))
    }

    /// A loop over `value` takes the place of an axis. No dependence may lead to a smaller value.
    fn on_host(&self, group: &Group, counter: Var, value: Aff, launches: &[Count]) -> Option<Mapped> {
        let (context, main) = (self.context, &group.items[self.context.heaviest(group)]);
        let (count, name) = match value == counter.into() {
            true => (Count::of_loop(context, main, counter), context.model.name(counter)),
            false => (Count::of_values(context, main, &value)?, context.model.show_poly(&(&value).into())),
        };
        let mut nest = PartialNest::new(context, &group.items);
        nest.shift(counter, &(value - counter));
        nest.open(counter, Step::Point, false);
        let mut inside = self.map(nest.items, &[launches, &[count]].concat())?;
        inside.notes.insert(0, format!("{name} on the host"));
        Some(Mapped { node: nest.frames.into_iter().rfold(inside.node, Node::within), ..inside })
    }

    /// Cuts an axis at the one iteration that writes what all the others read.
    fn around_pivot(&self, group: &Group, counter: Var, launches: &[Count]) -> Option<Mapped> {
        let (context, first) = (self.context, &group.items[0]);
        if !group.is_perfect() || first.piece.splits.iter().any(|split| split.has(counter)) {
            return None;
        }
        let is_fixed = |var: Var| var == counter || first.axis(var).is_none();
        let gaps = |edge: &Edge| -> Vec<Aff> {
            let (one, other) = &edge.dependence.cells;
            let pairs = one.subscripts.iter().zip(&other.subscripts);
            let pairs = pairs.filter_map(|(a, b)| a.as_ref().zip(b.as_ref()));
            pairs.filter(|(a, b)| a.has(counter) != b.has(counter)).map(|(a, b)| a.clone() - b).collect()
        };
        let mut gaps = group.edges.iter().filter(|edge| !edge.is_level_in(counter)).flat_map(gaps);
        let gap = gaps.find(|gap| gap.coefficient(counter).abs() == 1 && gap.vars().all(is_fixed))?;
        let parts = gap.sides().map(|side| -> Vec<Item> {
            let pieces = group.items.iter().map(|item| side.iter().cloned().fold(item.clone(), Item::split));
            pieces.filter(|item| !context.instances(item).is_empty()).collect()
        });
        let is_free = |part: &Vec<Item>| context.group(part.clone()).is_parallel(counter);
        parts.iter().all(is_free).then(|| self.map(parts.concat(), launches))?
    }
}

/// The innermost axis, and a sum of all axes that each dependence increases.
fn wavefront(group: &Group) -> Option<(Var, Aff)> {
    let axes = group.common();
    if axes.len() < 2 || !group.is_perfect() || !group.parallel().is_empty() {
        return None;
    }
    let step = axes.iter().try_rfold(Aff::default(), |inner, &counter| {
        let carried = || group.edges.iter().filter(|edge| edge.dependence.carrier == Some(counter));
        let mut steps = (1..=STEEPEST).map(|weight| Aff::from(counter) * weight + &inner);
        steps.find(|step| carried().all(|edge| edge.pairs.implies(&(step.at_sink() - step - 1))))
    })?;
    Some((axes[axes.len() - 1], step))
}
