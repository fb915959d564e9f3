//! Finds what can be tiled in time where opposite borders feed each other, by wrapped subscripts or
//! through ghost cells.
//!
//! ```text
//! for t_tile:
//!   the tiles of the core, which loses a cell on each side at each step;
//!   for t: the rim around it, in the source's order
//! ```
//!
//! Valid if nothing in the core waits for the rim.

use crate::math::{Aff, Bounds, System, Var};
use crate::schedule::context::Context;
use crate::schedule::group::{Edge, Group, Item};
use crate::schedule::shifts;

/// A dependence that spans more cells goes around the grid.
const LONGEST_REACH: i64 = 8;
/// The rim has four more copies of each body.
const MOST_OPERATIONS: usize = 150;

pub struct Core {
    /// For each dimension and item, the skewed coordinate.
    pub values: Vec<Vec<Aff>>,
    /// For each item, what is at least zero inside.
    walls: Vec<Vec<Aff>>,
}

impl Core {
    /// `coordinates` are by dimension and item. `start` is the first step of a tile.
    pub fn find(
        context: &Context,
        group: &Group,
        coordinates: &[Vec<Aff>],
        time: Var,
        start: Var,
    ) -> Option<Self> {
        if context.body(&group.items).evaluated(&[]).len() > MOST_OPERATIONS {
            return None;
        }
        let is_short_in = |edge: &Edge, own: &[Aff]| {
            let (least, most) = edge.pairs.range(&(own[edge.to].at_sink() - &own[edge.from]));
            [least, most].iter().all(|end| end.is_some_and(|end| end.abs() <= LONGEST_REACH))
        };
        let mut near = context.group(group.items.clone());
        let far: Vec<_> =
            near.edges.extract_if(.., |edge| !coordinates.iter().all(|own| is_short_in(edge, own))).collect();
        let (main, mut values) = (context.heaviest(group), Vec::new());
        let mut walls = vec![Vec::new(); group.items.len()];
        for own in coordinates {
            let forward = shifts::align(context.model, &near, own, Some(time))?;
            if !far.iter().all(|edge| is_short_in(edge, own)) {
                let mirrored: Vec<_> = own.iter().map(|coordinate| -coordinate.clone()).collect();
                let backward = shifts::align(context.model, &near, &mirrored, Some(time))?;
                let (first, last) = ends(context, &group.items[main], &own[main])?;
                // A dependence never leads to a smaller value, so none comes in through such a wall.
                let wall =
                    |value: &Aff, end: &Aff| end.clone() - value + Aff::from(start) * value.coefficient(time);
                for (item, walls) in walls.iter_mut().enumerate() {
                    walls.extend([wall(&backward[item], &-first.clone()), wall(&forward[item], &last)]);
                }
            }
            values.push(forward);
        }
        let in_tile = System::default().and(Aff::from(time) - start);
        let inside = |item: usize, margin: i64| {
            walls[item].iter().fold(in_tile.clone(), |inside, wall| inside.and(wall.clone() - margin))
        };
        let is_sealed = |&margin: &i64| {
            far.iter().all(|edge| edge.pairs.clone().and_ends(&in_tile, &inside(edge.to, margin)).is_empty())
        };
        let margin = (0..=LONGEST_REACH).find(is_sealed)?;
        walls.iter_mut().flatten().for_each(|wall| wall.constant -= margin);
        Some(Self { values, walls })
    }

    /// Confines the items to the core, and returns the pieces of the rim.
    pub fn cut(&self, context: &Context, items: &mut Vec<Item>) -> Vec<Item> {
        let mut rim = Vec::new();
        for (item, walls) in items.iter_mut().zip(&self.walls) {
            let confined = walls.iter().cloned().fold(item.clone(), Item::split);
            if context.instances(&confined).is_empty() {
                rim.push(std::mem::replace(item, confined));
                continue;
            }
            for wall in walls {
                rim.push(item.clone().split(wall.complement()));
                *item = item.clone().split(wall.clone());
            }
        }
        for pieces in [&mut rim, items] {
            pieces.retain(|piece| !context.instances(piece).is_empty());
        }
        rim
    }
}

/// The first and the last value of a coordinate.
fn ends(context: &Context, item: &Item, coordinate: &Aff) -> Option<(Aff, Aff)> {
    let Bounds { lower, upper } = context.instances(item).bounds(coordinate, Var::is_param)?;
    let end =
        |bounds: Vec<crate::math::Bound>| Some(bounds.into_iter().find(|own| own.divisor == 1)?.numerator);
    end(lower).zip(end(upper))
}
