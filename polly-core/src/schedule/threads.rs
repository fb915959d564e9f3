//! Chooses the loops that threads share.

use super::Scheduler;
use crate::math::Term;
use crate::model::Op;
use crate::plan::{Frame, Node, Step};
use crate::verdict::Stop;

/// Cycles of the whole nest below which starting threads costs more than it saves.
const LEAST_CYCLES: f64 = 400_000.0;

impl Scheduler<'_> {
    /// Returns a formula that is at least zero when there is enough work.
    pub(super) fn share_among_threads(&mut self, root: &mut Node) -> Result<Term, Stop> {
        let deepest = self.model.stmts.iter().map(|stmt| stmt.place.loops.len()).max().unwrap_or(0);
        let is_threaded = self.options.parallel && self.target.has_heap && self.mark(root, deepest, false);
        let (points, cycles) = self.work.clone().expect("the plan was judged");
        let enough =
            if self.options.force_parallel { Term::from(0) } else { points - (LEAST_CYCLES / cycles) as i64 };
        if !self.is_worthwhile {
            if !is_threaded {
                return Err(Stop::NoGain(
                    "it is as fast as it can be on one core, and its outer loops are not parallel".to_owned(),
                ));
            }
            self.thresholds = vec![enough.clone()];
        }
        Ok(enough)
    }

    /// Marks the outermost parallel loop around each of the deepest statements.
    fn mark(&mut self, node: &mut Node, deepest: usize, is_repeated: bool) -> bool {
        let leaves = node.leaves();
        let stmts = || leaves.iter().map(|leaf| &self.model.stmts[leaf.piece.stmt]);
        if stmts().all(|stmt| stmt.place.loops.len() < deepest) {
            return false;
        }
        // `errno` belongs to the calling thread.
        let sets_errno = stmts().any(|stmt| stmt.has_op(&self.model.exprs, |op: Op| op.errno().is_some()));
        // A scalar that one iteration leaves for later has no place that threads could agree on.
        let leaves_scalar = stmts().any(|stmt| {
            self.model.is_private(stmt.target.array)
                && stmt.target.subscripts.len() < stmt.place.loops.len()
                && !stmt.target.subscripts.iter().flatten().any(|subscript| !subscript.is_invariant())
        });
        let inner_loops = leaves
            .iter()
            .map(|leaf| leaf.loops().filter(|own| !matches!(own.step, Step::Tile(_))).count())
            .max()
            .unwrap_or(0);
        let is_small_block = leaves.iter().all(|leaf| {
            leaf.piece
                .bindings
                .iter()
                .filter(|binding| self.levels[binding.0.index()].ends_with("_tile"))
                .count()
                > 0
        }) && is_repeated
            && inner_loops < 3;
        match node {
            Node::Run(_) | Node::Within(Frame::Hold(_), _) => false,
            Node::Sequence(children) => {
                children
                    .iter_mut()
                    .filter_map(|child| self.mark(child, deepest, is_repeated).then_some(()))
                    .count()
                    > 0
            }
            Node::Within(Frame::Loop(own), body) => {
                let has_work =
                    inner_loops >= 2 || matches!(own.step, Step::Tile(_)) || self.options.force_parallel;
                let has_body = !body.leaves().iter().all(|leaf| leaf.loops().next().is_none());
                if own.is_parallel
                    && has_work
                    && has_body
                    && !sets_errno
                    && !leaves_scalar
                    && (!is_small_block || self.options.force_parallel)
                {
                    own.is_threaded = true;
                    self.note(format!("{} shared among threads", self.levels[own.level.index()]));
                    return true;
                }
                own.step.group().is_none() && self.mark(body, deepest, is_repeated || own.step == Step::Point)
            }
            Node::Within(_, body) => self.mark(body, deepest, is_repeated),
        }
    }
}
