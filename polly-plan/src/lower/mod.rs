//! From a checked plan to plain loops with explicit bounds, addresses and conditions.
//!
//! In the result, a level of a grouped loop is the group's first value, and its member variable
//! counts from there.
//!
//! Invariant: nothing here sees LLVM.
//! Invariant: each statement runs for exactly the instances of its piece, in the plan's order. The only
//! exceptions are the checker's [`Shortcuts`].

mod bounds;
mod conditions;
mod copies;
mod device;
mod needs;
mod print;
mod versions;

use conditions::LazyCell;
pub use device::{DeviceCode, Fill, Launch};
pub use needs::ALIGNMENT;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::{Shortcuts, Solved, Verified};
use crate::math::{Aff, Bound, System, Term, Var};
use crate::model::{Access, ArrayId, Expr, ExprId, Model, Stmt, Storage};
use crate::plan::{Frame, Loop, Node, Piece, Prediction};
use crate::verdict::Stop;

#[derive(Clone, Debug)]
pub enum Code {
    Sequence(Vec<Code>),
    If(Vec<Aff>, Box<Code>),
    For(Box<For>),
    /// Gives each member of the open groups a register of its own.
    Declare(Access, Box<Code>),
    /// A statement, for each member for which its domain's constraints hold.
    Run(Stmt),
    /// Both do the same; the first may be used only where the constraints hold.
    Either {
        usual: Vec<Aff>,
        fast: Box<Code>,
        general: Box<Code>,
    },
    /// The first if the tests pass for all members, and else the second, which may lack the tested statements.
    AllPass {
        tests: Vec<ExprId>,
        fast: Box<Code>,
        general: Box<Code>,
    },
    /// Each lane runs all of it before the next. Without lanes, it just runs.
    InTurn(Box<Code>),
    /// Only in a program for a GPU.
    Device(Box<DeviceCode>),
}

/// Runs before the new loops, and writes only its score. Below zero, the original runs instead.
pub struct Trial {
    pub code: Code,
    pub score: Access,
}

#[derive(Clone, Debug)]
pub struct For {
    pub own: Loop,
    /// The least of the greatest of each list, and the other way round.
    pub lower: Vec<Vec<Bound>>,
    pub upper: Vec<Vec<Bound>>,
    /// Whether the general version of the body takes one value at a time, and not a group.
    pub has_single_tail: bool,
    /// If the loop is unrolled, this is an `Either` whose fast version takes all the steps.
    pub body: Code,
}

#[derive(Clone, Debug)]
pub struct Buffer {
    pub array: ArrayId,
    pub bytes: Term,
    pub is_per_thread: bool,
}

pub struct Program {
    /// The plan's model, with the arrays and expressions that lowering added.
    pub model: Model,
    pub code: Code,
    pub trial: Option<Trial>,
    pub buffers: Vec<Buffer>,
    /// Registers that all lanes of a row may share.
    pub shared_registers: Vec<ArrayId>,
    pub thresholds: Vec<Term>,
    /// Set if any loop is threaded.
    pub thread_threshold: Option<Term>,
    pub prediction: Option<Prediction>,
}

impl Program {
    /// For a nest that gains only on a GPU or with wider vectors. Its threshold sends all other runs to the
    /// original.
    pub fn never_chosen(model: Model) -> Self {
        Self {
            model,
            code: Code::Sequence(Vec::new()),
            trial: None,
            buffers: Vec::new(),
            shared_registers: Vec::new(),
            thresholds: vec![(-1).into()],
            thread_threshold: None,
            prediction: None,
        }
    }

    pub fn is_never_chosen(&self) -> bool {
        self.thresholds == [(-1).into()]
    }
}

pub fn lower(verified: Verified) -> Result<Program, Stop> {
    let (mut model, plan, shortcuts) = verified.into_parts();
    model.levels = plan.levels.clone();
    let known = model.system(&[]);
    let buffers = imported_buffers(&model);
    let mut lowerer = Lowerer {
        model,
        buffers,
        around: Vec::new(),
        known,
        redirections: Vec::new(),
        shortcuts,
        early_tests: FxHashSet::default(),
        survey_passed: None,
        lazy_cells: Vec::new(),
        shared_registers: Vec::new(),
    };
    let trial = plan.mostly_runs.as_ref().map(|probe| lowerer.trial(probe)).transpose()?;
    let code = lowerer.body(&plan.root)?;
    crate::budget::check()?;
    let is_threaded = plan.root.leaves().iter().any(|leaf| leaf.loops().any(|own| own.is_threaded));
    let Lowerer { shared_registers, model, buffers, .. } = lowerer;
    Ok(Program {
        model,
        code,
        trial,
        buffers,
        shared_registers,
        thresholds: plan.thresholds.clone(),
        prediction: plan.prediction,
        thread_threshold: is_threaded.then(|| plan.thread_threshold.clone()),
    })
}

/// The source's temporaries and the arrays that a JScop file has added, as far as they are used.
fn imported_buffers(model: &Model) -> Vec<Buffer> {
    let used = model.accesses().map(|access| access.array);
    let buffer = |array: ArrayId| {
        let own = Some(model.array(array)).filter(|own| matches!(own.storage, Storage::Scratch { .. }))?;
        Some(Buffer { array, bytes: own.footprint.clone()?, is_per_thread: false })
    };
    crate::math::unique(used).into_iter().filter_map(buffer).collect()
}

/// What a frame does to the statements inside it.
enum Redirection {
    Value(ExprId, Access),
    Cell(Access, Access),
    /// The new access has an `Unknown` for each subscript of the old.
    Array(ArrayId, Access),
    /// The same, but `RING_ROW` stands for the first subscript modulo the number of rows.
    Ring(ArrayId, Access, i64),
}

struct Lowerer {
    model: Model,
    buffers: Vec<Buffer>,
    around: Vec<Loop>,
    /// What the loops and conditions around the present point guarantee.
    known: System,
    redirections: Vec<Redirection>,
    /// The checker's. The pieces that lowering adds have none.
    shortcuts: FxHashMap<Piece, Shortcuts>,
    /// The tests of the present body that may be made before it.
    early_tests: FxHashSet<ExprId>,
    /// Inside a survey: which of its two versions this is.
    survey_passed: Option<bool>,
    lazy_cells: Vec<LazyCell>,
    shared_registers: Vec<ArrayId>,
}

impl Lowerer {
    fn solve<'a>(&self, piece: &Piece, loops: impl IntoIterator<Item = &'a Loop>) -> Result<Solved, Stop> {
        Solved::of(&self.model, piece, loops).ok_or_else(|| {
            Stop::Bug(format!("the loops around S{} do not determine its counters", piece.stmt))
        })
    }

    /// The node as the whole body of a loop or region, in two versions if that pays.
    fn body(&mut self, node: &Node) -> Result<Code, Stop> {
        let code = self.node(node)?;
        Ok(self.versioned(code))
    }

    fn node(&mut self, node: &Node) -> Result<Code, Stop> {
        crate::budget::check()?;
        let redirections = self.redirections.len();
        let code = match node {
            Node::Run(piece) => self.run(piece),
            Node::Sequence(children) => {
                children.iter().map(|child| self.node(child)).collect::<Result<_, _>>().map(Code::Sequence)
            }
            Node::Within(Frame::Loop(own), body) => self.lower_loop(own, body),
            Node::Within(Frame::Declare(layout), body) => self.declare(layout, body),
            Node::Within(Frame::Ring(ring), body) => self.ring(ring, body),
            Node::Within(Frame::Pack(_), body) if self.survey_passed == Some(false) => self.node(body),
            Node::Within(Frame::Pack(pack), body) => self.pack(pack, body),
            Node::Within(Frame::Survey(survey), body) => self.survey(survey, body),
            Node::Within(Frame::Hold(holds), body) => self.hold(holds, body),
            Node::Within(Frame::Kernel(grid), body) => self.kernel(*grid, body),
            Node::Within(Frame::Stage(stages), body) => self.stage(stages, body),
            Node::Within(Frame::InTurn, body) => self.node(body).map(|code| Code::InTurn(Box::new(code))),
        };
        self.redirections.truncate(redirections);
        code
    }

    fn run(&mut self, piece: &Piece) -> Result<Code, Stop> {
        let solved = self.solve(piece, &self.around)?;
        let mut stmt = self.model.stmts[piece.stmt].clone();
        if self.survey_passed == Some(true) {
            stmt.place.when.clear();
        }
        // First, since a value is known by its number, and any change within it gives it another.
        let copy_of = |id| {
            self.redirections.iter().rev().find_map(|own| match own {
                Redirection::Value(value, copy) if *value == id => Some(copy.clone()),
                _ => None,
            })
        };
        if self.redirections.iter().any(|own| matches!(own, Redirection::Value(..))) {
            stmt.rewrite(&mut self.model.exprs, |_, id, node| copy_of(id).map_or(node, Expr::Load));
        }
        let arrays = crate::math::unique(stmt.accesses(&self.model.exprs).iter().map(|access| access.array));
        for redirection in self.redirections.iter().rev() {
            match redirection {
                Redirection::Array(array, _) if !arrays.contains(array) => {}
                Redirection::Ring(array, place, rows) => {
                    copies::into_ring(&mut self.model.exprs, &mut stmt, *array, place, *rows)
                }
                Redirection::Value(..) => {}
                Redirection::Cell(cell, register) => stmt.map_accesses(&mut self.model.exprs, |access| {
                    if access.same_cell(cell) { register.clone() } else { access }
                }),
                Redirection::Array(array, place) => stmt.map_accesses(&mut self.model.exprs, |access| {
                    let subscript = |var| {
                        if let Var::Unknown(position) = var {
                            access.subscripts[position as usize].clone()
                        } else {
                            None
                        }
                    };
                    if access.array == *array { place.map_address(&subscript) } else { access }
                }),
            }
        }
        let shortcuts = self.shortcuts.get(piece).cloned().unwrap_or_default();
        let first_uses = self.first_uses(&stmt, &shortcuts);
        let mut parts: Vec<_> = first_uses.into_iter().map(|first| self.place(first, &solved)).collect();
        let mut own = self.place(stmt, &solved);
        if let Code::Run(stmt) = &mut own {
            if self.survey_passed != Some(false) {
                self.run_idle_members(stmt, &shortcuts.idle_members);
            }
            match stmt.place.when.first() {
                Some(&test) if shortcuts.tests_ahead => _ = self.early_tests.insert(test),
                test => self.early_tests.retain(|other| Some(other) != test),
            }
        }
        if parts.is_empty() {
            return Ok(own);
        }
        parts.push(own);
        Ok(Code::Sequence(parts))
    }

    /// The statement over levels and members, with the conditions that the loops leave to it. A condition
    /// is dropped only where `known` proves it.
    fn place(&mut self, mut stmt: Stmt, solved: &Solved) -> Code {
        stmt.map_vars(&mut self.model.exprs, &|var| solved.value_of(var));
        let known = self.with_members(self.known.clone());
        stmt.place.domain = known.essential(&solved.constraints);
        let instances = known.and_all(&stmt.place.domain);
        let is_settled = |id: &ExprId| matches!(&self.model.exprs[*id], Expr::NonZero(form) if instances.clone().and_zero(form.clone()).is_empty());
        let is_never = |id: &ExprId| matches!(&self.model.exprs[*id], Expr::NonZero(form) if instances.implies(form) && instances.implies(&-form.clone()));
        if instances.is_empty() || stmt.place.when.iter().any(is_never) {
            return Code::Sequence(Vec::new());
        }
        stmt.place.when.retain(|condition| !is_settled(condition));

        Code::Run(stmt)
    }

    /// The member variables of the open groups, each with its size.
    fn members(&self) -> impl Iterator<Item = (Var, i64)> {
        self.around.iter().filter_map(|own| Some((own.level.member(), own.step.group()?)))
    }

    fn with_members(&self, system: System) -> System {
        self.members().fold(system, |system, (member, size)| {
            system.and(member.into()).and(Aff::from(size - 1) - member)
        })
    }
}
