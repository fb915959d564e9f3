//! Two rows of a temporary array that share a place in its ring are never alive at once.

use super::{Checked, Checker, Fault};
use crate::math::Aff;
use crate::plan::{Frame, Leaf, Loop, Node, Ring, Step};

impl Checker<'_> {
    /// A row is used only by the tiles whose windows hold it, and no window holds two rows with one place. So the
    /// last tile that uses the earlier comes before the first that uses the later.
    pub(super) fn check_ring(&self, ring: &Ring, body: &Node, inside: &[&Leaf], around: &[&Loop]) -> Checked {
        let wrong = |fault: &str| Err(Fault::Wrong(format!("a ring {fault}")));
        let mut body = body;
        while let Node::Within(Frame::Ring(_), inner) = body {
            body = inner;
        }
        let Node::Within(Frame::Loop(tiles @ Loop { step: Step::Tile(_), is_threaded: false, .. }), _) = body
        else {
            return wrong("is not around tiles that run in order");
        };
        if self.model.array(ring.array).fresh_within != Some(around.len()) || ring.rows.count_ones() != 1 {
            return wrong("would lose values");
        }
        for leaf in &self.leaves {
            let (stmt, counters) = (leaf.piece.stmt, &self.model.stmts[leaf.piece.stmt].place.loops);
            let is_source_loop = |(own, &counter): (&&Loop, _)| {
                own.step == Step::Point
                    && !own.is_threaded
                    && *leaf.piece.value_at(own.level) == Aff::from(counter)
            };
            for (access, _) in self.accesses(stmt).into_iter().filter(|own| own.0.array == ring.array) {
                if !inside.iter().any(|own| std::ptr::eq(*own, leaf))
                    || !around.iter().zip(counters).all(is_source_loop)
                {
                    return wrong("does not hold all uses of its array");
                }
                let window = (Aff::from(tiles.level) + ring.origin, Aff::from(ring.rows));
                let instances = leaf.piece.instances(self.model, leaf.loops());
                if access.subscripts.len() != 1 + ring.columns.len() {
                    return wrong("has another rank than its array");
                }
                for (subscript, (origin, extent)) in
                    access.subscripts.iter().zip([&window].into_iter().chain(&ring.columns))
                {
                    let Some(subscript) = subscript else { return wrong("has a dynamic subscript") };
                    self.check_bounds(&instances, subscript, origin, extent)?;
                }
            }
        }
        Ok(())
    }
}
