//! Separates the usual case from the edges, so that hot code has no conditions.

use super::{Code, Lowerer};
use crate::math::{Aff, System, Var};
use crate::model::{Access, Op, Stmt};

impl Code {
    /// Whether it has no loops.
    pub fn is_straight(&self) -> bool {
        match self {
            Code::Run(_) => true,
            Code::Sequence(parts) => parts.iter().all(Code::is_straight),
            Code::Declare(_, body) | Code::If(_, body) | Code::InTurn(body) => body.is_straight(),
            Code::Either { fast, .. } | Code::AllPass { fast, .. } => fast.is_straight(),
            Code::For(_) | Code::Device(_) => false,
        }
    }

    /// In order; none if it has loops or branches.
    pub fn statements(&self) -> Option<Vec<&Stmt>> {
        match self {
            Code::Run(stmt) => Some(vec![stmt]),
            Code::Declare(_, body) => body.statements(),
            Code::Sequence(parts) => {
                Some(parts.iter().map(Code::statements).collect::<Option<Vec<_>>>()?.concat())
            }
            _ => None,
        }
    }

    fn for_each_run(&mut self, visit: &mut impl FnMut(&mut Stmt)) {
        self.retain_runs(&mut |stmt| {
            visit(stmt);
            true
        });
    }

    /// Visits the statements outside all loops and branches, and drops those that are not kept.
    pub fn retain_runs(&mut self, keeps: &mut impl FnMut(&mut Stmt) -> bool) {
        match self {
            Code::Run(stmt) => {
                if !keeps(stmt) {
                    *self = Code::Sequence(Vec::new());
                }
            }
            Code::Sequence(parts) => parts.iter_mut().for_each(|part| part.retain_runs(keeps)),
            Code::Declare(_, body) | Code::InTurn(body) => body.retain_runs(keeps),
            Code::If(..) | Code::For(_) | Code::Either { .. } | Code::AllPass { .. } | Code::Device(_) => {}
        }
    }
}

impl Lowerer {
    /// The constraint that says that another holds for all members.
    fn for_all_members(&self, constraint: &Aff) -> Aff {
        let worst = |var: Var| {
            self.members()
                .find(|member| member.0 == var)
                .map(|(_, size)| Aff::from(if constraint.coefficient(var) < 0 { size - 1 } else { 0 }))
        };
        constraint.map(&worst)
    }

    /// Gives code without loops a version for when all its members run and no subscript is at a border.
    pub(super) fn versioned(&mut self, code: Code) -> Code {
        match code {
            _ if code.is_straight() => match self.fast_version(&code, true) {
                Some((usual, fast)) => Code::Either {
                    usual,
                    fast: Box::new(self.with_passing_version(fast)),
                    general: Box::new(code),
                },
                None => self.with_passing_version(code),
            },
            Code::Sequence(parts) => Code::Sequence(
                parts
                    .into_iter()
                    .map(|part| if part.is_straight() { self.versioned(part) } else { part })
                    .collect(),
            ),
            other => other,
        }
    }

    /// Whether each access takes neighbouring cells or one cell for all lanes, and no lane works alone.
    pub(super) fn is_contiguous(&self, code: &Code, member: Var) -> bool {
        let is_plain = |access: &&Access| {
            let stride = access.offset.coefficient(member).as_constant();
            access.dynamics.is_empty()
                && !access.row.has(member)
                && stride.is_some_and(|bytes| bytes == 0 || bytes.abs() == access.ty.bytes())
        };
        let is_scalar =
            |op| matches!(op, Op::Call(..) | Op::ComplexPart(..) | Op::SDiv | Op::UDiv | Op::SRem | Op::URem);
        let is_fit = |stmt: &&Stmt| {
            stmt.accesses(&self.model.exprs).iter().all(is_plain)
                && !stmt.has_op(&self.model.exprs, is_scalar)
        };
        code.statements().is_some_and(|stmts| stmts.iter().all(is_fit))
    }

    /// For the body of a loop in lanes: what says that all rows of the groups outside run, and the body then.
    pub(super) fn with_all_rows(&self, code: &Code) -> Option<(Vec<Aff>, Code)> {
        let level = self.around.last().expect("the loop").level;
        let is_of_rows = |bound: &mut Aff| {
            bound.vars().any(Var::is_member) && !bound.has(level) && !bound.has(level.member())
        };
        let (mut usual, mut full) = (Vec::new(), code.clone());
        full.for_each_run(&mut |stmt| {
            usual.extend(
                stmt.place.domain.extract_if(.., is_of_rows).map(|bound| self.for_all_members(&bound)),
            )
        });
        (!usual.is_empty()).then(|| (crate::math::unique(usual), full))
    }

    /// For a loop in lanes: what is not usual is done one value at a time. The proof covers groups of one.
    pub(super) fn with_single_tail(&mut self, code: Code, has_all_rows: bool) -> Code {
        let member = self.around.last().expect("the loop").level.member();
        let (usual, fast) =
            self.fast_version(&code, has_all_rows).unwrap_or((vec![(-1).into()], Code::Sequence(Vec::new())));
        let mut general = code;
        general.for_each_run(&mut |stmt| {
            stmt.map_vars(&mut self.model.exprs, &|var| (var == member).then(Aff::default));
            stmt.place.domain.retain(|constraint| !self.known.implies(constraint));
        });
        Code::Either { usual, fast: Box::new(self.with_passing_version(fast)), general: Box::new(general) }
    }

    /// For a loop that takes several steps at once where all of them are usual, and else one. The
    /// constraints are affine, so those that hold in the first and the last step hold between.
    pub(super) fn unrolled(&mut self, code: Code, steps: i64) -> Code {
        let level = self.around.last().expect("the loop").level;
        let later = |step: i64| move |var: Var| (var == level).then(|| Aff::from(level) + step);
        let (mut usual, fast) = self.fast_version(&code, true).unwrap_or((Vec::new(), code.clone()));
        let ends = usual.iter().chain(&self.known.inequalities).filter(|bound| bound.coefficient(level) < 0);
        usual.extend(ends.map(|bound| bound.map(&later(steps - 1))).collect::<Vec<_>>());
        let copy = |step: i64| {
            let mut copy = fast.clone();
            copy.for_each_run(&mut |stmt| stmt.map_vars(&mut self.model.exprs, &later(step)));
            copy
        };
        let fast = Box::new(Code::Sequence((0..steps).map(copy).collect()));
        Code::Either { usual: self.known.essential(&usual), fast, general: Box::new(code) }
    }

    /// The code without the tests that the returned constraints settle for all members.
    fn fast_version(&mut self, code: &Code, has_all_rows: bool) -> Option<(Vec<Aff>, Code)> {
        let innermost = self.around.last().map(|own| own.level);
        let (mut usual, mut fast) = (Vec::new(), code.clone());
        // A case that lasts only an iteration or two is not the usual one.
        let lasts = |usual: &[Aff]| {
            let later: Vec<_> = usual
                .iter()
                .chain(&self.known.inequalities)
                .filter_map(|bound| Some(bound.substitute(innermost?, &(Aff::from(innermost?) + 1))))
                .collect();
            let is_loop_body = self.around.last().is_some_and(|own| own.step.group().is_none());
            !self.known.clone().and_all(usual).and_all(later.iter().filter(|_| is_loop_body)).is_empty()
        };
        let mut interiors = Vec::new();
        fast.for_each_run(&mut |stmt| {
            let is_own = |var: Var| innermost.is_some_and(|level| var == level || var == level.member());
            let moves =
                |bound: &&Aff| bound.vars().any(|var| (has_all_rows && var.is_member()) || is_own(var));
            let mut wanted: Vec<_> =
                stmt.place.domain.iter().filter(moves).map(|bound| self.for_all_members(bound)).collect();
            wanted.extend(usual.iter().cloned());
            if lasts(&wanted) {
                usual = wanted;
                stmt.place.domain.retain(|bound| !moves(&bound));
            }
            for dynamic in stmt.accesses(&self.model.exprs).into_iter().flat_map(|access| &access.dynamics) {
                let Some((_, constraints)) =
                    dynamic.interior.as_ref().filter(|interior| interior.1.iter().any(|bound| moves(&bound)))
                else {
                    continue;
                };
                let wanted: Vec<_> = constraints
                    .iter()
                    .map(|bound| self.for_all_members(bound))
                    .chain(usual.iter().cloned())
                    .collect();
                // Under another domain, the same subscript may have another interior.
                if !interiors.contains(&dynamic.interior) && lasts(&wanted) {
                    usual = wanted;
                    interiors.push(dynamic.interior.clone());
                }
            }
        });
        let usual = self.known.essential(&usual);
        if usual.is_empty() && interiors.is_empty() {
            return None;
        }
        fast.for_each_run(&mut |stmt| {
            stmt.map_accesses(&mut self.model.exprs, |mut access| {
                let (inside, kept) = std::mem::take(&mut access.dynamics)
                    .into_iter()
                    .partition(|dynamic| interiors.contains(&dynamic.interior));
                access.dynamics = inside;
                Access { dynamics: kept, ..access.interior().0 }
            })
        });
        Some((usual, fast))
    }

    /// Lets the idle members of these groups run along. Then full and partial tiles share one inner loop.
    pub(super) fn run_idle_members(&mut self, stmt: &mut Stmt, groups: &[Var]) {
        for (member, size) in self.members().collect::<Vec<_>>().into_iter().rev() {
            if groups.contains(&member) && stmt.place.when.is_empty() {
                let some_member = System::of(&stmt.place.domain)
                    .and(member.into())
                    .and(Aff::from(size - 1) - member)
                    .project(|var| var != member);
                stmt.place.domain = self
                    .with_members(self.known.clone())
                    .essential(&some_member.unwrap_or_else(|| vec![(-1).into()]));
            }
        }
    }
}
