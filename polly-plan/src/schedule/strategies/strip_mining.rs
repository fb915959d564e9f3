//! Cuts a loop that must stay in order into strips, so that within a strip the statements that
//! can move may leave the one that cannot.
//!
//! ```text
//! for w: { e = 0;  for b: e += f(w, b);  if (e < least) ...; }
//!
//! for w_tile: { for w: e[w] = 0;  for w, b: e[w] += f(w, b);  for w: if (e[w] < least) ...; }
//! ```
//!
//! Strips keep the order, and make the scratch for what passes between the statements small.

use super::wavefront;
use crate::math::Var;
use crate::plan::Step;
use crate::schedule::candidate::Candidate;
use crate::schedule::components::is_held_by_storage;
use crate::schedule::context::Context;
use crate::schedule::group::Group;
use crate::schedule::nest::PartialNest;
use crate::schedule::tuning::TUNING;

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    let &[counter] = group.common().as_slice() else { return None };
    if !context.options.reschedule
        || group.is_perfect()
        || group.is_parallel(counter)
        || group.axis(counter).tile.is_some()
        || !is_held_by_storage(context.model, context.options, group)
    {
        return None;
    }
    let (nest, main) = strips(context, group, counter, TUNING.strip_length)?;
    // The strips are of use only if the main statement gets free of the others' order, or can be a wavefront.
    if main.is_parallel(counter) {
        return nest.search_inside();
    }
    let wavefront = main.is_perfect().then(|| wavefront::propose(context, &main))??;
    let shape = &wavefront.estimates.values().next()?.shape;
    let rows = shape.vectors * context.machine.lanes(context.body(&main.items).widest());
    strips(context, group, counter, rows.max(TUNING.most_transposed_rows))?.0.search_inside()
}

/// Also returns what stays with the main statement inside a strip.
fn strips<'a>(
    context: &'a Context,
    group: &Group,
    counter: Var,
    length: i64,
) -> Option<(PartialNest<'a>, Group<'a>)> {
    let size = context.tiles.first_level(counter, length, TUNING.most_transposed_rows)?;
    let mut nest = PartialNest::new(context, &group.items);
    nest.open(counter, Step::Tile(size.into()), false);
    let strip = context.group(nest.items.clone());
    let main = context.heaviest(&strip);
    let part = context.parts(&strip).iter().find(|part| part.contains(&main))?;
    Some((nest, context.group(strip.pick(part))))
}
