//! Shrinks the temporary arrays of fused nests to the rows that a tile needs.
//!
//! ```text
//! for x_tile: { for i, j: b[i][j] = ...;  for i, j: c[i][j] = b[i - 1][j] + b[i + 1][j]; }
//!
//! for x_tile: { for i, j: b[i % 32][j] = ...;  for i, j: c[i][j] = b[(i - 1) % 32][j] + b[(i + 1) % 32][j]; }
//! ```
//!
//! Valid if the tiles run in order, all uses of the array lie in one run of their loop, and each tile uses no
//! more rows than the ring has.

use super::context::Context;
use super::decision::Decision;
use crate::math::Aff;
use crate::model::{Access, ArrayId};
use crate::plan::{Frame, Leaf, Loop, Node, Ring, Step};

/// A ring with more rows would leave the caches too.
const MOST_ROWS: u64 = 128;

pub fn contract(context: &Context, root: Node, decisions: &mut Vec<Decision>) -> Node {
    let is_fused = decisions.iter().any(|decision| matches!(decision, Decision::Fuse { .. }));
    let arrays = (0..context.model.arrays.len() as u32).map(ArrayId).filter(|_| is_fused);
    let rings: Vec<_> = arrays.filter_map(|array| ring_for(context, &root, array)).collect();
    rings.into_iter().fold(root, |root, (tiles, ring)| {
        decisions
            .push(Decision::Ring { array: context.model.array(ring.array).name.clone(), rows: ring.rows });
        wrap(root, &tiles, &ring)
    })
}

fn wrap(node: Node, tiles: &Loop, ring: &Ring) -> Node {
    match node {
        Node::Within(Frame::Loop(ref own), _) if own.level == tiles.level => {
            node.within(Frame::Ring(ring.clone()))
        }
        Node::Within(frame, body) => wrap(*body, tiles, ring).within(frame),
        Node::Sequence(parts) => {
            Node::Sequence(parts.into_iter().map(|part| wrap(part, tiles, ring)).collect())
        }
        Node::Run(_) => node,
    }
}

/// With the loop that it belongs around.
fn ring_for(context: &Context, root: &Node, array: ArrayId) -> Option<(Loop, Ring)> {
    let (model, depth) = (context.model, context.model.array(array).fresh_within?);
    let leaves = root.leaves();
    let accesses = |leaf: &Leaf| model.stmts[leaf.piece.stmt].accesses(&model.exprs);
    let uses: Vec<(&Leaf, &Access)> = leaves
        .iter()
        .flat_map(|leaf| {
            accesses(leaf).into_iter().filter(|own| own.array == array).map(move |own| (leaf, own))
        })
        .collect();
    let tiles = uses.first()?.0.loops().nth(depth).filter(|own| matches!(own.step, Step::Tile(_)))?;
    let rows = |&(leaf, access): &(&Leaf, &Access)| {
        let (row, counters) = (access.subscripts[0].as_ref()?, &model.stmts[leaf.piece.stmt].place.loops);
        let is_source_loop = |(own, &counter): (&Loop, _)| {
            own.step == Step::Point && *leaf.piece.value_at(own.level) == Aff::from(counter)
        };
        let has_row_lanes = |own: &Loop| {
            matches!(own.step, Step::Lanes { .. })
                && leaf.piece.value_at(own.level).vars().any(|var| row.has(var))
        };
        let fits = leaf.loops().nth(depth).is_some_and(|own| std::ptr::eq(own, tiles))
            && leaf.loops().zip(&counters[..depth]).all(is_source_loop)
            && !leaf.loops().any(|own| own.is_threaded || has_row_lanes(own));
        let (least, most) = leaf.piece.instances(model, leaf.loops()).range(&(row.clone() - tiles.level));
        least.zip(most).filter(|_| fits)
    };
    let ranges = uses.iter().map(rows).collect::<Option<Vec<_>>>()?;
    let (origin, last) = (ranges.iter().map(|own| own.0).min()?, ranges.iter().map(|own| own.1).max()?);
    let rows =
        Some(((last - origin + 1) as u64).next_power_of_two()).filter(|&rows| rows <= MOST_ROWS)? as i64;
    let column = |position: usize| {
        let spread = |(leaf, access): &(&Leaf, &Access)| {
            context.extents.values(leaf.piece.stmt, access.subscripts[position].as_ref()?)
        };
        let spreads = uses.iter().map(spread).collect::<Option<Vec<_>>>()?;
        Some(context.name_hull(&spreads))
    };
    let columns = (1..uses[0].1.subscripts.len()).map(column).collect::<Option<_>>()?;
    Some((tiles.clone(), Ring { array, origin, rows, columns }))
}
