//! Evaluates a statement for all members of the open groups.
//!
//! A value that is the same in all lanes stays a scalar. Lanes that must not run are masked: they
//! touch no memory and make no call.

use llvm_bridge::{FloatPredicate, IntPredicate, Value};
use polly_plan::model::{Access, Expr, ExprId, Exprs, InputId, Op, Stmt, Ty};
use rustc_hash::FxHashMap;

use super::blocks::HeldColumns;
use super::contents::Cells;
use super::members::{LANE, Members, OpenGroup};
use super::memory::{Memory, Placed};
use super::registers::Registers;
use super::shields::harmless_when_idle;
use super::turns::Turn;
use super::values::{Flow, Key, Values};
use crate::frontend::Links;

pub struct Runner<'e, 'a> {
    pub exprs: &'a Exprs,
    pub links: &'a Links,
    pub has_fma: bool,
    pub forbids_padding: bool,
    pub values: &'e mut Values<'a>,
    pub memory: &'e Memory<'a>,
    pub registers: &'e Registers,
    pub columns: Option<&'e mut HeldColumns>,
}

/// One row and one vector, on its way through a statement.
struct Instance<'m> {
    members: &'m Members,
    mask: Option<Value>,
    /// As in [`Placed`].
    last_lane: Option<Value>,
    /// Whether it has passed a test on data.
    is_tested: bool,
    known: FxHashMap<ExprId, Value>,
}

impl<'m> Instance<'m> {
    fn new(members: &'m Members, mask: Option<Value>) -> Self {
        Self { members, mask, last_lane: None, is_tested: false, known: FxHashMap::default() }
    }
}

impl<'a> Flow<'a> for Runner<'_, 'a> {
    fn values(&mut self) -> &mut Values<'a> {
        self.values
    }
}

impl Runner<'_, '_> {
    pub fn evaluate_for(&mut self, expr: ExprId, members: &Members, mask: Option<Value>) -> Value {
        self.evaluate(expr, &mut Instance::new(members, mask))
    }

    pub fn locate(&self, stmt: &Stmt) {
        if let Some(location) = self.links.value(stmt.origin).location() {
            self.values.ir.set_location(Some(location));
        }
    }

    pub fn run(&mut self, stmt: &Stmt, groups: &[OpenGroup], turn: Option<&Turn>) {
        self.locate(stmt);
        if let Some((turn, terms)) =
            turn.and_then(|turn| Some((turn, turn.terms.get(&(stmt.target.array, stmt.value))?)))
        {
            return self.add_terms(stmt, terms, &turn.members);
        }
        self.forbids_padding = turn.is_some_and(|turn| turn.forbids_padding);
        let domain = &stmt.place.domain;
        let is_masked =
            domain.iter().any(|bound| groups.iter().any(|group| group.lanes > 1 && bound.has(group.member)));
        let constraints = |members: &Members| {
            domain.iter().map(|bound| bound.map(&|var| members.value_of(var))).collect::<Vec<_>>()
        };
        let all = turn.map_or_else(|| Members::all(groups, is_masked), |turn| vec![turn.members.clone()]);
        let known = || turn.map(|turn| turn.ready.clone()).unwrap_or_default();
        for alike in all.chunk_by(|a, b| constraints(a) == constraints(b)) {
            let (varying, uniform): (Vec<_>, Vec<_>) =
                constraints(&alike[0]).into_iter().partition(|bound| bound.has(LANE));
            let mask = (!varying.is_empty()).then(|| self.values.mask(&varying, alike[0].lanes));
            let any = mask.map(|mask| self.values.reuse(Key::Any(mask), |values| values.ir.any(mask)));
            let holds = self.values.holds(&uniform);
            let runs = self.values.ir.all(any.into_iter().chain([holds]));
            self.when_masked(runs, mask.is_some(), |runner| {
                let last_lane = runner.values.steady_last_lane(&varying);
                for members in alike {
                    runner.run_when(
                        stmt,
                        &stmt.place.when,
                        Instance { last_lane, known: known(), ..Instance::new(members, mask) },
                    );
                }
            });
        }
    }

    fn add_terms(&mut self, stmt: &Stmt, terms: &[Option<Value>], members: &Members) {
        let &Expr::Apply { op, ty, flags, .. } = &self.exprs[stmt.value] else { unreachable!("it is a sum") };
        let mut instance = Instance::new(members, None);
        let so_far = self.load(&stmt.target, &mut instance);
        let args: Vec<_> = terms.iter().map(|term| term.unwrap_or(so_far)).collect();
        let sum = self.operation(op, ty, flags, &args, None);
        self.store(&stmt.target, sum, &mut instance);
    }

    /// What is loaded under a mask must not be reused outside it, even if no branch is needed.
    fn when_masked(&mut self, condition: Value, is_masked: bool, emit: impl FnOnce(&mut Self)) {
        self.when(condition, |runner| if is_masked { runner.in_branch(emit) } else { emit(runner) });
    }

    fn run_when(&mut self, stmt: &Stmt, conditions: &[ExprId], mut instance: Instance) {
        let Some((&condition, rest)) = conditions.split_first() else {
            let mut value = self.evaluate(stmt.value, &mut instance);
            if self.forbids_padding && instance.is_tested && stmt.target.ty.is_float() {
                value = self.values.ir.fence(value);
            }
            return self.store(&stmt.target, value, &mut instance);
        };
        let (mut holds, ir) = (self.evaluate(condition, &mut instance), &self.values.ir);
        if holds.ty().lanes().is_some() {
            // A select, since idle lanes may hold poison.
            holds = instance.mask.map_or(holds, |mask| ir.select(mask, holds, holds.ty().zero()));
            instance.mask = Some(holds);
        }
        (instance.is_tested, instance.last_lane) = (true, None);
        let runs = match holds.ty().lanes().is_some() && self.is_cheap_when_idle(stmt, rest, instance.members)
        {
            true => ir.truth(true),
            false => ir.any(holds),
        };
        self.when_masked(runs, instance.mask.is_some(), |runner| runner.run_when(stmt, rest, instance));
    }

    /// Whether a statement does nothing under an empty mask, and takes less time than a wrong guess at a branch.
    fn is_cheap_when_idle(&self, stmt: &Stmt, conditions: &[ExprId], members: &Members) -> bool {
        const MOST_OPERATIONS: usize = 12;
        let is_masked = |access: &Access| {
            let stride = members.place(&access.offset).coefficient(LANE).as_constant();
            self.registers.is_vector(access.array)
                || (stride == Some(access.ty.bytes())
                    && !self.memory.is_table(access.array)
                    && access.dynamics.is_empty())
        };
        let is_cheap = |&id: &ExprId| match &self.exprs[id] {
            Expr::Load(read) => is_masked(read),
            node => !node.op().is_some_and(Op::is_expensive),
        };
        let nodes = self.exprs.reachable(&[conditions, &[stmt.value]].concat());
        nodes.len() <= MOST_OPERATIONS && is_masked(&stmt.target) && nodes.iter().all(is_cheap)
    }

    fn evaluate(&mut self, expr: ExprId, instance: &mut Instance) -> Value {
        if let Some(&known) = instance.known.get(&expr) {
            return known;
        }
        let members = instance.members;
        let value = match &self.exprs[expr] {
            Expr::Const(ty, bits) => self.values.ir.constant(*ty, *bits),
            Expr::Input(_, input) => self.links.value(*input),
            Expr::Index(Ty::Pointer, base) => self.values.scalar(base),
            Expr::Index(ty, poly) => self.values.index(&members.place(poly), *ty, members.lanes),
            Expr::NonZero(form) => {
                let value = self.values.index(&members.place(&form.into()), Ty::INDEX, members.lanes);
                self.values.ir.compare(IntPredicate::LLVMIntNE, value, value.ty().zero())
            }
            Expr::Load(access) => self.load(access, instance),
            Expr::Apply { op, ty, flags, args } => {
                let mut args: Vec<_> = (0..)
                    .zip(args)
                    .map(|(index, &arg)| {
                        let value = self.evaluate(arg, instance);
                        self.shielded(*op, index, (arg, value), instance.is_tested)
                    })
                    .collect();
                let is_vector = args.iter().any(|arg| arg.ty().lanes().is_some());
                if is_vector {
                    args = args.into_iter().map(|arg| self.values.splat(arg, members.lanes)).collect();
                }
                let key = Key::Operation(*op, *ty, *flags, args.clone());
                self.values.recall(&key).unwrap_or_else(|| {
                    let value = self.operation(*op, *ty, *flags, &args, instance.mask.filter(|_| is_vector));
                    self.values.reuse(key, |_| value)
                })
            }
        };
        instance.known.insert(expr, value);
        value
    }

    fn place(&mut self, access: &Access, instance: &mut Instance) -> Placed {
        let (members, &Access { array, ty, align, .. }) = (instance.members, access);
        let cells =
            Cells { array, ty, row: members.place(&access.row), offset: members.place(&access.offset) };
        let dynamics =
            access.dynamics.iter().map(|own| (own.var, self.evaluate(own.value, instance))).collect();
        Placed {
            cells,
            dynamics,
            align,
            lanes: members.lanes,
            mask: instance.mask,
            last_lane: instance.last_lane,
        }
    }

    fn load(&mut self, access: &Access, instance: &mut Instance) -> Value {
        if let Some(slot) = self.registers.slot(access, instance.members) {
            return slot.load(self.values);
        }
        let placed = self.place(access, instance);
        let held = self.columns.as_mut().and_then(|held| held.load(self.values, self.memory, &placed.cells));
        held.unwrap_or_else(|| self.memory.load(self.values, placed))
    }

    fn store(&mut self, access: &Access, value: Value, instance: &mut Instance) {
        if let Some(slot) = self.registers.slot(access, instance.members) {
            return slot.store(self.values, value, instance.mask);
        }
        let placed = self.place(access, instance);
        if !self.columns.as_mut().is_some_and(|held| held.store(self.values, &placed.cells, value)) {
            self.memory.store(self.values, placed, value);
        }
    }

    pub fn operation(&mut self, op: Op, ty: Ty, flags: u32, args: &[Value], mask: Option<Value>) -> Value {
        let op = match op {
            Op::Call(call, _) => return self.call(call, None, ty, args, mask),
            Op::ComplexPart(call, part) => return self.call(call, Some(part), ty, args, mask),
            Op::CheckedSqrt(call) => {
                self.report_negative(call, ty, args[0], mask);
                Op::Intrinsic("sqrt")
            }
            // LLVM would fuse it too, unless it could first fold a product of constants out of it.
            // Its vectorizer reorders a sum only while that is not fused.
            Op::Intrinsic("fmuladd") if self.has_fma && flags & polly_plan::model::REASSOCIATE == 0 => {
                Op::Intrinsic("fma")
            }
            op => op,
        };
        let value = self.values.ir.operation(op, ty, args, mask.is_some());
        if args.contains(&value) { value } else { value.with_fast_math_flags(flags) }
    }

    /// Sets `errno` as `sqrt` would have, by calling it once.
    fn report_negative(&mut self, call: InputId, ty: Ty, argument: Value, mask: Option<Value>) {
        let is_negative =
            self.values.ir.compare_floats(FloatPredicate::LLVMRealOLT, argument, argument.ty().zero());
        let is_negative =
            mask.map_or(is_negative, |mask| self.values.ir.select(mask, is_negative, mask.ty().zero()));
        let [report, after] = ["polly.errno", "polly.after"].map(|name| self.values.ir.new_block(name));
        self.values.ir.weighted_branch(
            self.values.ir.any(self.values.ir.freeze(is_negative)),
            (report, 1),
            (after, 10_000),
        );
        self.values.ir.move_to(report);
        self.values.ir.repeat_call(
            self.links.value(call),
            &[self.values.ir.operation(Op::SiToFp, ty, &[self.values.ir.int(-1)], false)],
        );
        self.values.ir.rejoin(after);
    }

    fn call(
        &mut self,
        call: InputId,
        part: Option<u32>,
        ty: Ty,
        args: &[Value],
        mask: Option<Value>,
    ) -> Value {
        let (ir, model) = (&self.values.ir, self.links.value(call));
        let args = &Vec::from_iter(args.iter().map(|&arg| harmless_when_idle(ir, model, ty, arg, mask)))[..];
        let call = |args: &[Value]| match (ir.repeat_call(model, args), part) {
            (result, None) => result,
            (result, Some(part)) if result.ty().lanes().is_some() => ir.lane(result, part),
            (result, Some(part)) => ir.field(result, part),
        };
        let Some(lanes) = args.first().and_then(|arg| arg.ty().lanes()) else { return call(args) };
        (0..lanes).fold(ir.ty(ty).vector(lanes).zero(), |results, lane| {
            let skipped = mask.map(|mask| (ir.block(), ir.begin_if(ir.lane(mask, lane))));
            let result = call(&args.iter().map(|&arg| ir.lane(arg, lane)).collect::<Vec<_>>());
            let updated = (ir.with_lane(results, lane, result), ir.block());
            skipped.map_or(updated.0, |(before, after)| {
                ir.rejoin(after);
                ir.phi(results.ty(), &[updated, (results, before)])
            })
        })
    }
}
