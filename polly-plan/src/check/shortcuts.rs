//! Proves where the members of a group need not be told apart. Lowering takes no other shortcut.

use rustc_hash::FxHashMap;

use super::{Checked, Checker, Solved, touching};
use crate::math::{Aff, Var};
use crate::model::{Access, Expr, ExprId, Op, Storage};
use crate::plan::{Frame, Layout, Leaf, Loop, Pack, Piece, Stage, Step};

/// What may be done for one piece.
#[derive(Clone, Default, Debug)]
pub struct Shortcuts {
    /// The members of these groups may run although they lie outside the piece's domain, as long as
    /// some member lies inside and no test on data is left.
    pub idle_members: Vec<Var>,
    /// Whether all the lanes that ever use a lazy cell do so at once, and can share its flag.
    pub lanes_start_together: bool,
    /// Whether its tests may be made for all rows before any statement of the body runs.
    pub tests_ahead: bool,
    /// Whether its first test may be made once, before its innermost loop. One that reads memory needs an instance.
    pub test_precedes_loop: bool,
}

impl<'a> Checker<'a> {
    pub(super) fn shortcuts(&self) -> Checked<FxHashMap<Piece, Shortcuts>> {
        let mut found = FxHashMap::default();
        for leaf in &self.leaves {
            let hold = leaf.frames.iter().rposition(|frame| matches!(frame, Frame::Hold(_)));
            let tests = &self.model.stmts[leaf.piece.stmt].place.when;
            let is_grouped = leaf.loops().any(|own| own.step.group().is_some());
            if self.test_precedes_loop(leaf) {
                found.insert(
                    leaf.piece.clone(),
                    Shortcuts { test_precedes_loop: true, ..Shortcuts::default() },
                );
                continue;
            }
            let solved = (is_grouped && (hold.is_some() || !tests.is_empty()))
                .then(|| Solved::of(self.model, leaf.piece, leaf.loops()));
            let Some(solved) = solved.flatten() else { continue };
            let lanes = leaf.loops().find(|own| matches!(own.step, Step::Lanes { .. }));
            let lanes = lanes.map(|own| own.level.member());
            let nodes = self.model.exprs.reachable(tests);
            let tests_agree =
                !lanes.is_some_and(|lanes| nodes.iter().any(|&id| self.moves(id, &solved, lanes)));

            let tests_ahead = tests_agree && !tests.is_empty() && self.body_keeps_tests(leaf)?;
            let mut shortcuts = Shortcuts { tests_ahead, ..Shortcuts::default() };
            if let Some(hold) = hold {
                let members = leaf.loops().filter(|own| own.step.group().is_some());
                for member in members.map(|own| own.level.member()) {
                    let is_steady = self.is_steady(leaf, &solved, hold, member)?;
                    shortcuts.lanes_start_together |= lanes == Some(member) && is_steady && tests_agree;
                    if is_steady && self.is_harmless_when_idle(leaf, &solved, member) {
                        shortcuts.idle_members.push(member);
                    }
                }
            }
            found.insert(leaf.piece.clone(), shortcuts);
        }
        Ok(found)
    }

    /// Whether the test reads only what is fixed during the loop, and no group is open around that.
    fn test_precedes_loop(&self, leaf: &Leaf) -> bool {
        let (model, loops) = (self.model, Vec::from_iter(leaf.loops()));
        let (Some(&test), Some((&inner, outer))) =
            (model.stmts[leaf.piece.stmt].place.when.first(), loops.split_last())
        else {
            return false;
        };
        let is_written_inside = |read: &Access| {
            let writes = |other: &&Leaf| model.stmts[other.piece.stmt].target.array == read.array;
            self.leaves.iter().filter(writes).any(|other| other.loops().any(|own| std::ptr::eq(own, inner)))
        };
        let moves_with_loop = |node: &Expr| {
            let solved = Solved::of(model, leaf.piece, leaf.loops());
            let placed = solved.map(|solved| node.clone().map_vars(&|var| solved.value_of(var)));
            placed.is_none_or(|own| own.has(inner.level) || own.has(inner.level.member()))
        };
        let is_unfit = |node: &Expr| match node {
            Expr::Load(read) if matches!(model.array(read.array).storage, Storage::Memory(_)) => {
                !read.dynamics.is_empty() || is_written_inside(read) || moves_with_loop(node)
            }
            Expr::Load(read) => {
                declaration(leaf, read).is_none_or(|(_, layout)| !layout.dimensions.is_empty())
                    || is_written_inside(read)
            }
            Expr::Index(..) | Expr::NonZero(_) => true,
            node => node.op().is_some_and(Op::is_expensive),
        };
        outer.iter().all(|own| own.step.group().is_none()) && !model.exprs.any(test, is_unfit)
    }

    /// Whether the node itself differs from member to member.
    fn moves(&self, id: ExprId, solved: &Solved, member: Var) -> bool {
        let node = &self.model.exprs[id];
        node.op().is_none() && node.clone().map_vars(&|var| solved.value_of(var)).has(member)
    }

    /// Whether the tests have no effect, and read nothing that is written in the same pass through the body.
    fn body_keeps_tests(&self, leaf: &Leaf) -> Checked<bool> {
        let (exprs, tests) = (&self.model.exprs, &self.model.stmts[leaf.piece.stmt].place.when);
        let loops: Vec<_> = leaf.loops().collect();
        let has_rows = loops.iter().any(|own| matches!(own.step, Step::Rows(_)));
        if !has_rows || tests.iter().any(|&test| exprs.sets_errno(test)) {
            return Ok(false);
        }
        let innermost = |own: &Leaf| own.loops().last().map(std::ptr::from_ref::<Loop>);
        for writer in self.leaves.iter().filter(|writer| innermost(writer) == innermost(leaf)) {
            let target = &self.model.stmts[writer.piece.stmt].target;
            for read in exprs.loads(tests).into_iter().filter(|read| read.array == target.array) {
                let meeting = touching(&self.together(writer, leaf, &loops), target, read);
                if !meeting.map_or(Ok(true), |meeting| self.is_empty(&meeting))? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Whether a member that runs in one iteration of the loops inside the hold runs in each in which
    /// another does.
    fn is_steady(&self, leaf: &Leaf, solved: &Solved, hold: usize, member: Var) -> Checked<bool> {
        let is_inner = |var| {
            leaf.frames[hold..].iter().any(|frame| matches!(frame, Frame::Loop(own) if own.level == var))
        };
        let (ragged, even): (Vec<_>, Vec<_>) = solved
            .constraints
            .iter()
            .cloned()
            .partition(|bound| bound.has(member) && bound.vars().any(is_inner));
        for bound in ragged {
            if !self.is_empty(&self.model.system(&even).and(bound.complement()))? {
                return Ok(false);
            }
        }
        Ok(solved.constraints.iter().all(|bound| bound.coefficient(member).abs() <= 1))
    }

    /// Whether an idle member would write only a register in which it has nothing to lose, and read only
    /// registers, padded copies and what the other members read. It must not divide or call.
    fn is_harmless_when_idle(&self, leaf: &Leaf, solved: &Solved, member: Var) -> bool {
        let (exprs, stmt) = (&self.model.exprs, &self.model.stmts[leaf.piece.stmt]);
        let is_held = |access: &Access| {
            let holds = |frame: &&Frame| matches!(frame, Frame::Hold(all) if all.iter().any(|own| own.cell.same_cell(access)));
            leaf.frames.iter().any(holds)
        };
        let has_member = |form: &Aff| solved.translate(form).has(member);
        let is_safe_read = |id: ExprId, read: &Access| match declaration(leaf, read) {
            _ if is_held(read) => true,
            Some((_, layout)) if layout.dimensions.is_empty() => true,
            Some((depth, _))
                if leaf.frames[..depth]
                    .iter()
                    .any(|frame| matches!(frame, Frame::Loop(own) if own.level.member() == member)) =>
            {
                false
            }
            _ => read.dynamics.is_empty() && !self.moves(id, solved, member),
        };
        let is_safe = |id: ExprId| match (pack_of(leaf, id), &exprs[id]) {
            _ if let Some(stage) = stage_of(leaf, id) => {
                let index = solved.translate(&stage.across.index);
                !has_member(&stage.along.index)
                    && (!index.has(member) || is_in_block(leaf, stage, &index, member))
            }
            (Some(pack), _) => !pack.along.iter().any(|dimension| has_member(&dimension.index)),
            (None, Expr::Load(read)) => is_safe_read(id, read),
            (None, node) => !node.op().is_some_and(Op::is_expensive),
        };
        // Members are idle only where no test is left, so a surveyed one is not made.
        let roots = &stmt.roots()[usize::from(leaf.survey().is_some())..];
        // All users of a held cell have the hold's domain.
        (is_held(&stmt.target) || self.is_written_alike(leaf, &stmt.target))
            && exprs.reachable_above(roots, |id| pack_of(leaf, id).is_some()).into_iter().all(is_safe)
    }

    /// Whether it is a register inside a hold, of which a member that skips one write skips them all.
    fn is_written_alike(&self, leaf: &Leaf, target: &Access) -> bool {
        let Some((depth, layout)) = declaration(leaf, target) else { return false };
        let is_writer = |other: &&Leaf| {
            self.model.stmts[other.piece.stmt].target.array == target.array
                && other.frames.get(depth).is_some_and(|frame| std::ptr::eq(*frame, leaf.frames[depth]))
        };
        let domain = |piece: &Piece| &self.model.stmts[piece.stmt].place.domain;
        let is_alike = |other: &Leaf| {
            let (a, b) = (leaf.piece, other.piece);
            (domain(a), &a.splits, &a.bindings) == (domain(b), &b.splits, &b.bindings)
        };
        layout.dimensions.is_empty()
            && leaf.frames[..depth].iter().any(|frame| matches!(frame, Frame::Hold(_)))
            && self.leaves.iter().filter(is_writer).all(is_alike)
    }
}

/// The layout of a private array, and its position among the leaf's frames.
fn declaration<'a>(leaf: &Leaf<'a>, access: &Access) -> Option<(usize, &'a Layout)> {
    leaf.frames.iter().enumerate().find_map(|(depth, frame)| match frame {
        Frame::Declare(layout) if layout.array == access.array => Some((depth, layout)),
        _ => None,
    })
}

fn pack_of<'a>(leaf: &Leaf<'a>, value: ExprId) -> Option<&'a Pack> {
    leaf.frames.iter().find_map(|frame| match frame {
        Frame::Pack(pack) if pack.value == value => Some(pack),
        _ => None,
    })
}

fn stage_of<'a>(leaf: &Leaf<'a>, value: ExprId) -> Option<&'a Stage> {
    let stages =
        leaf.frames.iter().filter_map(|frame| if let Frame::Stage(all) = frame { Some(all) } else { None });
    stages.flatten().find(|stage| stage.value == value)
}

/// Whether the copy spans the block's whole tile along the member's loop, so that idle members stay inside.
fn is_in_block(leaf: &Leaf, stage: &Stage, index: &Aff, member: Var) -> bool {
    let Some(own) = leaf.loops().find(|own| own.level.member() == member) else { return false };
    let spans = |tile: &Loop| {
        Some(tile.level) == own.anchor
            && stage.across.origin == tile.level.into()
            && tile.step == Step::Tile(stage.across.extent.clone())
    };
    *index == Aff::from(own.level) + member && leaf.loops().any(spans)
}
