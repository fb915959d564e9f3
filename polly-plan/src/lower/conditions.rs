//! Tests on data around the statements of a register tile.

use super::{Code, Lowerer, Trial};
use crate::check::Shortcuts;
use crate::math::Aff;
use crate::model::{Access, Expr, ExprId, Op, Place, Stmt, Ty};
use crate::plan::{Frame, Leaf, Loop, Node, Piece, Samples, Step, Survey};
use crate::verdict::Stop;

/// A failure in one row takes a whole tile out of its fast version, and is hard to predict.
const PASSES_FOR_A_FAILURE: i64 = 7;

/// A held cell that is loaded when a statement first needs it.
pub struct LazyCell {
    pub cell: Access,
    pub register: Access,
    pub is_loaded: Access,
}

impl Lowerer {
    pub(super) fn truth(&mut self, value: bool) -> ExprId {
        self.model.exprs.add(Expr::Const(Ty::BOOL, -i64::from(value)))
    }

    /// What must run before a statement, to load the lazy cells that it uses. It runs under the
    /// statement's own tests, so the source touches those cells too.
    pub(super) fn first_uses(&mut self, stmt: &Stmt, shortcuts: &Shortcuts) -> Vec<Stmt> {
        let (yes, mut before) = (self.truth(true), Vec::new());
        let exprs = &mut self.model.exprs;
        for lazy in &self.lazy_cells {
            if stmt.accesses(exprs).iter().any(|access| access.array == lazy.register.array) {
                self.shared_registers
                    .retain(|&flag| shortcuts.lanes_start_together || flag != lazy.is_loaded.array);
                let (is_loaded, mut place) = (exprs.load(&lazy.is_loaded), stmt.place.clone());
                place.when.push(exprs.apply(Op::Xor, Ty::BOOL, &[is_loaded, yes]));
                for (target, value) in [(&lazy.register, exprs.load(&lazy.cell)), (&lazy.is_loaded, yes)] {
                    before.push(Stmt {
                        place: place.clone(),
                        target: target.clone(),
                        value,
                        origin: stmt.origin,
                    });
                }
            }
        }
        before
    }

    /// Gives statements under one test a version for when it passes in all rows, and all lazy cells
    /// are loaded. All members must run, so that the source makes the same tests.
    pub(super) fn with_passing_version(&mut self, code: Code) -> Code {
        let Some(test) = self.common_test(&code) else { return code };
        let flags: Vec<_> =
            self.lazy_cells.iter().map(|lazy| self.model.exprs.load(&lazy.is_loaded)).collect();
        let mut fast = code.clone();
        fast.retain_runs(&mut |stmt| std::mem::take(&mut stmt.place.when).len() == 1);
        Code::AllPass { tests: [vec![test], flags].concat(), fast: Box::new(fast), general: Box::new(code) }
    }

    /// Removes from a loop's body the test that all of it is under, if that may stand before the loop. Also returns
    /// what must hold for the test to be made.
    pub(super) fn take_common_test(
        &self,
        body: &Node,
        code: &mut Code,
        first_value: Option<&Aff>,
    ) -> Option<(ExprId, Vec<Aff>)> {
        let first = |leaf: &Leaf| self.model.stmts[leaf.piece.stmt].place.when.first().copied();
        let leaves = body.leaves();
        let may_precede = |leaf: &Leaf| {
            first(leaf) == first(&leaves[0])
                && self.shortcuts.get(leaf.piece).is_some_and(|own| own.test_precedes_loop)
        };
        let stmts = code.statements().filter(|_| leaves.iter().all(may_precede))?;
        let &test = stmts.first()?.place.when.first()?;
        stmts.iter().all(|stmt| stmt.place.when.first() == Some(&test)).then_some(())?;
        let reads_memory =
            self.model.exprs.loads(&[test]).iter().any(|read| !self.model.is_private(read.array));
        let entry = if reads_memory { self.runs_at(stmts[0], first_value?)? } else { Vec::new() };
        code.retain_runs(&mut |stmt| stmt.place.when.remove(0) == test);
        Some((test, entry))
    }

    /// What says that the innermost loop has a first iteration, if the statement then runs whenever the loop does.
    fn runs_at(&self, stmt: &Stmt, first_value: &Aff) -> Option<Vec<Aff>> {
        let level = self.around.last()?.level;
        let in_first_member = |bound: &Aff| bound.substitute(level.member(), &Aff::default());
        stmt.place.domain.iter().all(|bound| self.known.implies(&in_first_member(bound))).then_some(())?;
        let limits = self.known.inequalities.iter().filter(|bound| bound.has(level));
        let at_first = limits.map(|bound| in_first_member(bound).substitute(level, first_value));
        Some(at_first.filter(|bound| bound.as_constant().is_none_or(|margin| margin < 0)).collect())
    }

    fn common_test(&self, code: &Code) -> Option<ExprId> {
        let (stmts, exprs) = (code.statements()?, &self.model.exprs);
        let test = *stmts.first()?.place.when.first()?;
        let is_first_use = |stmt: &Stmt| {
            let reads = exprs.loads(&stmt.place.when[1..]);
            matches!(reads[..], [flag] if self.lazy_cells.iter().any(|lazy| lazy.is_loaded == *flag))
        };
        let is_alike = |stmt: &&Stmt| {
            let Place { domain, when, .. } = &stmt.place;
            domain.is_empty()
                && when.first() == Some(&test)
                && (when.len() == 1 || (when.len() == 2 && is_first_use(stmt)))
        };
        (self.early_tests.contains(&test) && stmts.iter().all(is_alike)).then_some(test)
    }

    /// The body in two versions, and before them the loops that choose.
    pub(super) fn survey(&mut self, survey: &Survey, body: &Node) -> Result<Code, Stop> {
        let (flag, yes) = (self.new_register("all_pass".to_owned(), Ty::BOOL), self.truth(true));
        let exprs = &mut self.model.exprs;
        let (all_pass, test) = (exprs.load(&flag), exprs.apply(Op::Freeze, Ty::BOOL, &[survey.test]));
        let value = exprs.apply(Op::And, Ty::BOOL, &[all_pass, test]);
        let mut piece = self.extra_piece(body, survey.test, &survey.domain, flag.clone(), value);
        let origin = self.model.stmts[piece.stmt].origin;
        let start = Code::Run(Stmt { place: Place::default(), target: flag.clone(), value: yes, origin });
        let loops: Vec<_> = survey.counters.iter().map(|&counter| self.copy_loop(&counter.into())).collect();
        piece
            .bindings
            .extend(loops.iter().zip(&survey.counters).map(|(own, &counter)| (own.level, counter.into())));
        let scan = self.node(&loops.into_iter().map(Frame::Loop).rfold(Node::Run(piece), Node::within))?;

        let [fast, general] = [true, false].map(|passed| {
            self.survey_passed = Some(passed);
            self.node(body).map(Box::new)
        });
        self.survey_passed = None;
        let choice = Code::AllPass { tests: vec![all_pass], fast: fast?, general: general? };
        Ok(Code::Declare(flag, Box::new(Code::Sequence(vec![start, scan, choice]))))
    }

    /// Tries a statement's first test at points all over its domain, and weighs passes against
    /// failures. The original makes these same reads, so they are safe.
    pub(super) fn trial(&mut self, Samples { stmt, gaps }: &Samples) -> Result<Trial, Stop> {
        let Stmt { mut place, origin, .. } = self.model.stmts[*stmt].clone();
        let (test, score) =
            (std::mem::take(&mut place.when)[0], self.new_register("score".to_owned(), Ty::INDEX));
        // The first point of each tile.
        let (mut loops, mut bindings, mut splits) = (Vec::new(), Vec::new(), Vec::new());
        for (&counter, gap) in place.loops.iter().zip(gaps) {
            let [tiles, point] = [(); 2].map(|()| self.copy_loop(&counter.into()));
            splits.push(Aff::from(tiles.level) - counter);
            bindings.extend([tiles.level, point.level].map(|level| (level, counter.into())));
            loops.extend([Loop { step: Step::Tile(gap.clone()), ..tiles }, point]);
        }
        let exprs = &mut self.model.exprs;
        let [zero, up, down] =
            [0, 1, -PASSES_FOR_A_FAILURE].map(|value| exprs.add(Expr::Const(Ty::INDEX, value)));
        let test = exprs.apply(Op::Freeze, Ty::BOOL, &[test]);
        let operands = [exprs.load(&score), exprs.apply(Op::Select, Ty::INDEX, &[test, up, down])];
        let value = exprs.apply(Op::Add, Ty::INDEX, &operands);
        let start = Code::Run(Stmt { place: Place::default(), target: score.clone(), value: zero, origin });
        self.model.stmts.push(Stmt { place, target: score.clone(), value, origin });
        let piece = Piece { stmt: self.model.stmts.len() - 1, splits, bindings };
        let nest = loops.into_iter().map(Frame::Loop).rfold(Node::Run(piece), Node::within);
        Ok(Trial { code: Code::Sequence(vec![start, self.node(&nest)?]), score })
    }
}
