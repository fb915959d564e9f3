//! Blocks a loop whose counter other loops start or stop at, as in factorizations and triangular solves.
//!
//! ```text
//! for k, i > k, j > k: A[i][j] -= A[i][k] * A[k][j]
//!
//! for k_tile:
//!   the instances with i or j inside the tile, blocked again;
//!   those with both beyond it, which no longer depend on each other: a register tile
//! ```
//!
//! Valid for any cuts: the pieces are ordered by their dependences.

use crate::math::{Aff, Var, unique};
use crate::plan::Step;
use crate::schedule::candidate::Candidate;
use crate::schedule::context::Context;
use crate::schedule::decision::Decision;
use crate::schedule::group::{Group, Item};
use crate::schedule::nest::PartialNest;
use crate::schedule::tuning::TUNING;

/// Each costs a search for cuts.
const MOST_OTHER_SUMS: usize = 2;

#[derive(Clone, Copy)]
pub struct Block {
    pub counter: Var,
    pub level: Var,
    pub size: i64,
}

/// For the items that have the axis: a form that is at least zero where it lies outside the block.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cut {
    pub axis: Var,
    pub outside: Aff,
}

/// The items after some cuts, and how many parallel axes the piece beyond them has.
struct Pieces {
    items: Vec<Item>,
    freedom: usize,
}

pub fn propose(context: &Context, group: &Group) -> Option<Candidate> {
    freeing(context, group, 1)
}

/// Only if some piece gets at least this many parallel axes.
pub fn freeing(context: &Context, group: &Group, least_freedom: usize) -> Option<Candidate> {
    let options = context.options;
    if !options.reschedule || !options.tiling || context.parts(group).len() > 1 {
        return None;
    }
    let (counter, heaviest) = (group.ordered()?, context.heaviest(group));
    let main = &group.items[heaviest];
    let (blockings, is_flat) = (group.axis(counter).blockings, main.axes.len() == 2);
    // Two loops are blocked only if that is all they are, and not the edge of a larger block.
    let is_whole = main.is_untiled() || group.axis(counter).is_flat_block;
    if main.axes.len() < 2 || (is_flat && !is_whole) {
        return None;
    }
    let sizes = match (options.process_unprofitable, is_flat) {
        (true, _) => TUNING.tiny_block_sizes,
        (false, true) => TUNING.flat_block_sizes,
        (false, false) => TUNING.block_sizes,
    };
    let size = *sizes.get(blockings)?;
    let is_short = context.extents.trips(main.piece.stmt, counter) < 2.0 * size as f64
        && !context.extents.is_unknown(main.piece.stmt, counter);
    if is_short {
        return None;
    }
    let mut nest = PartialNest::new(context, &group.items);
    let block = Block { counter, level: nest.open(counter, Step::Tile(size.into()), false), size };
    split_off(nest, group, block, (blockings, is_flat), least_freedom)
}

/// Cuts the items of a nest in which the block is open. `group` has their loops, and was blocked so many times before.
pub fn split_off(
    mut nest: PartialNest,
    group: &Group,
    block @ Block { counter, size, .. }: Block,
    (blockings, is_flat): (usize, bool),
    least_freedom: usize,
) -> Option<Candidate> {
    let (context, heaviest) = (nest.context, nest.context.heaviest(group));
    let main = &group.items[heaviest];
    set_blockings(&mut nest.items, counter, blockings + 1, is_flat);
    let Pieces { items, freedom } =
        best_cut(context, group, &nest.items, heaviest, block, group.parallel().len())?;
    // Smaller blocks only pay by making register tiles.
    if freedom < least_freedom || (freedom < 2 && blockings > 0 && !is_flat) {
        return None;
    }
    // What stays inside the block may have a free part of its own, as the diagonal of a Cholesky has.
    // So may a sum in other loops, as the two triangles of an LU have.
    let deepest = group.items.iter().filter(|item| item.axes.len() == main.axes.len());
    let mut others: Vec<_> = deepest.filter(|item| item.counters() != main.counters()).collect();
    others.dedup_by_key(|item| item.counters());
    others.truncate(MOST_OTHER_SUMS);
    nest.items = items;
    for item in [main].into_iter().chain(others.iter().flat_map(|&item| [item, item])) {
        let near = nest.items.iter().position(|piece| piece.piece.stmt == item.piece.stmt);
        if let Some(pieces) = near.and_then(|near| best_cut(context, group, &nest.items, near, block, 1)) {
            nest.items = pieces.items;
        }
    }
    if freedom < 2 && !is_flat {
        set_blockings(&mut nest.items, counter, TUNING.block_sizes.len(), false);
    }
    let mut candidate = nest.search_inside()?;
    // In a single flat block nearly everything is an edge.
    if is_flat && blockings == 0 {
        let has_blocks = context.extents.count(main.piece.stmt, counter) - size;
        candidate.estimates.values_mut().for_each(|estimate| estimate.pays_when.push(has_blocks.clone()));
    }
    Some(candidate.deciding(Decision::Block { counter: context.model.name(counter) }))
}

/// The cuts that give a piece of `main` the most parallel axes, if that is more than `freedom`.
fn best_cut(
    context: &Context,
    group: &Group,
    items: &[Item],
    main: usize,
    block: Block,
    mut freedom: usize,
) -> Option<Pieces> {
    let cuts = cuts(context, group, &items[main], block);
    let singles = cuts.iter().map(|cut| vec![cut.clone()]);
    let pairs = cuts.iter().enumerate().flat_map(|(index, second)| {
        let firsts = cuts[..index].iter().filter(|first| first.axis != second.axis);
        firsts.map(|first| vec![first.clone(), second.clone()])
    });
    let mut best = None;
    for choice in singles.chain(pairs).take(8) {
        let (items, Some(far)) = cut(context, items, main, &choice) else { continue };
        let split = context.group(items);
        let part =
            context.parts(&split).iter().find(|part| part.contains(&far)).expect("each item is in a part");
        let free = context.group(split.pick(part)).parallel().len();
        if free > freedom {
            (best, freedom) = (Some(Pieces { items: split.items, freedom: free }), free);
        }
        if freedom >= 2 {
            break;
        }
    }
    best
}

/// Where another axis of the item leaves the block, judged by subscripts that both can stand in.
pub fn cuts(
    context: &Context,
    group: &Group,
    item: &Item,
    Block { counter, level, size }: Block,
) -> Vec<Cut> {
    let accesses: Vec<_> =
        group.items.iter().flat_map(|item| context.stmt(item).accesses(&context.model.exprs)).collect();
    let only = |subscript: &Aff| match subscript
        .terms()
        .iter()
        .filter(|(var, _)| item.axis(*var).is_some())
        .collect::<Vec<_>>()
        .as_slice()
    {
        &[&(axis, step @ (1 | -1))]
            if subscript
                .vars()
                .all(|var| !var.is_counter() || context.stmt(item).place.loops.contains(&var)) =>
        {
            Some((axis, step))
        }
        _ => None,
    };
    let mut cuts = Vec::new();
    for (a, b) in
        accesses.iter().flat_map(|a| accesses.iter().map(move |b| (a, b))).filter(|(a, b)| a.array == b.array)
    {
        for (own, other) in
            a.subscripts.iter().zip(&b.subscripts).filter_map(|(own, other)| own.as_ref().zip(other.as_ref()))
        {
            let (Some((first, step)), Some((axis, _))) = (only(own), only(other)) else { continue };
            if first == counter && axis != counter {
                // The value of the blocked counter at which both subscripts are equal.
                let position = (other.clone() - own.without(counter)) * step;
                cuts.extend([
                    Cut { axis, outside: position.clone() - level - size },
                    Cut { axis, outside: Aff::from(level) - position - 1 },
                ]);
            }
        }
    }
    let instances = context.instances(item);
    let mut cuts: Vec<_> = unique(cuts)
        .into_iter()
        .filter(|cut| {
            !instances.clone().and(cut.outside.clone()).is_empty() && !instances.implies(&cut.outside)
        })
        .collect();
    cuts.truncate(4);
    cuts
}

/// Each item split by the cuts that concern it, and the position of `main`'s far piece.
fn cut(context: &Context, items: &[Item], main: usize, cuts: &[Cut]) -> (Vec<Item>, Option<usize>) {
    let (mut pieces, mut far) = (Vec::new(), None);
    for (index, item) in items.iter().enumerate() {
        let mut rest = item.clone();
        for Cut { outside, .. } in cuts.iter().filter(|cut| item.axis(cut.axis).is_some()) {
            pieces.push(rest.clone().split(outside.complement()));
            rest = rest.split(outside.clone());
        }
        pieces.retain(|piece| !context.instances(piece).is_empty());
        if !context.instances(&rest).is_empty() {
            far = far.or((index == main).then_some(pieces.len()));
            pieces.push(rest);
        }
    }
    (pieces, far)
}

pub fn set_blockings(items: &mut [Item], counter: Var, blockings: usize, is_flat: bool) {
    let axes = items.iter_mut().flat_map(|item| &mut item.axes);
    axes.filter(|axis| axis.counter == counter)
        .for_each(|axis| (axis.blockings, axis.is_flat_block) = (blockings, is_flat));
}
