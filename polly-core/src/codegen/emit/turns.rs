//! Statements that take the lanes in turn.

use llvm_bridge::Value;
use polly_plan::lower::Code;
use polly_plan::model::{Access, ArrayId, ExprId, Ty};
use polly_plan::plan::{TestedSum, Turns};
use rustc_hash::FxHashMap;

use super::Emitter;
use super::members::Members;
use super::values::Flow;

type Terms = FxHashMap<(ArrayId, ExprId), Vec<Option<Value>>>;

/// One lane that runs alone, and what has been computed for all.
pub struct Turn {
    pub members: Members,
    pub ready: FxHashMap<ExprId, Value>,
    /// For each tested sum, the operands other than the sum so far. It runs whatever its test says.
    pub terms: Terms,
    /// Whether LLVM must be kept from padding a sum itself, as LLVM 18 would.
    pub forbids_padding: bool,
}

impl Emitter<'_> {
    pub(super) fn take_turns(&mut self, body: &Code) {
        if self.groups.is_empty() {
            return self.emit(body);
        }
        let (groups, mut stmts) =
            (std::mem::take(&mut self.groups), body.statements().expect("it is straight"));
        let is_whole = stmts.iter().all(|stmt| stmt.place.domain.is_empty());
        stmts.retain(|_| is_whole);
        let turns = Turns::of(&self.input.program.model, &stmts);
        for members in Members::all(&groups, false) {
            let each = |&expr: &ExprId| (expr, self.runner().evaluate_for(expr, &members, None));
            let mut ready: FxHashMap<_, _> = turns.ahead.iter().map(each).collect();
            let Some(mask) = turns.test.map(|test| ready[&test]).filter(|mask| mask.ty().lanes().is_some())
            else {
                self.each_lane(body, &members, &ready, Some(&FxHashMap::default()));
                continue;
            };
            self.in_branch(|emitter| {
                emitter.when(emitter.values.ir.any(mask), |emitter| {
                    let mut masked = |expr| emitter.runner().evaluate_for(expr, &members, Some(mask));
                    ready.extend(turns.tested.iter().map(|&expr| (expr, masked(expr))));
                    emitter.each_tested_lane(body, &members, &ready, &turns.sums, mask);
                });
            });
        }
        (self.groups, self.turn) = (groups, None);
    }

    fn each_tested_lane(
        &mut self,
        body: &Code,
        members: &Members,
        ready: &FxHashMap<ExprId, Value>,
        sums: &[TestedSum],
        mask: Value,
    ) {
        let sums: Vec<_> = sums.iter().filter(|sum| !self.registers.is_vector(sum.register.array)).collect();
        let exact: Vec<_> = sums.iter().map(|sum| self.survives_padding(&sum.register, members)).collect();
        let without_branches = |emitter: &mut Self| {
            let mut padded = |&(expr, idle): &(ExprId, i64)| emitter.padded(expr, idle, members, mask);
            let terms = sums.iter().map(|sum| {
                let terms = sum.terms.iter().map(|term| term.as_ref().map(&mut padded));
                ((sum.register.array, sum.value), terms.collect())
            });
            let terms = terms.collect();
            emitter.each_lane(body, members, ready, Some(&terms));
        };
        let with_branches = |emitter: &mut Self| emitter.each_lane(body, members, ready, None);
        self.either(self.values.ir.all(exact), without_branches, with_branches);
    }

    fn survives_padding(&mut self, register: &Access, members: &Members) -> Value {
        /// For `llvm.is.fpclass`. LLVM itself pads a sum that it knows not to be NaN.
        const SUBNORMAL_OR_NAN: i64 = 0b1001_0011;
        if !matches!(register.ty, Ty::Float | Ty::Double) {
            return self.values.ir.truth(true);
        }
        let Some(slot) = self.registers.slot(register, &members.lane(0)) else {
            return self.values.ir.truth(false);
        };
        let (sum, ir) = (slot.load(&mut self.values), &self.values.ir);
        ir.not(ir.intrinsic(
            "is.fpclass",
            &[sum.ty()],
            &[ir.freeze(sum), ir.constant(Ty::Int(32), SUBNORMAL_OR_NAN)],
        ))
    }

    /// A value in the lanes of the mask, and these bits in the others.
    fn padded(&mut self, expr: ExprId, idle: i64, members: &Members, mask: Value) -> Value {
        let value = self.runner().evaluate_for(expr, members, Some(mask));
        let idle = self.values.ir.constant(self.input.program.model.exprs[expr].ty(), idle);
        let [value, idle] = [value, idle].map(|own| self.values.splat(own, members.lanes));
        self.values.ir.select(mask, value, idle)
    }

    /// Without `terms`, no sum may be padded.
    fn each_lane(
        &mut self,
        body: &Code,
        members: &Members,
        ready: &FxHashMap<ExprId, Value>,
        terms: Option<&Terms>,
    ) {
        let forbids_padding = terms.is_none();
        for lane in 0..members.lanes {
            let own =
                |vector: Value| vector.ty().lanes().map_or(vector, |_| self.values.ir.lane(vector, lane));
            let ready = ready.iter().map(|(&expr, &vector)| (expr, own(vector))).collect();
            let terms = terms
                .into_iter()
                .flatten()
                .map(|(&sum, terms)| (sum, terms.iter().map(|term| term.map(own)).collect()));
            self.turn =
                Some(Turn { members: members.lane(lane), ready, terms: terms.collect(), forbids_padding });
            // A call that sets `errno` is made in each lane, even with the same arguments.
            self.in_branch(|emitter| emitter.emit(body));
        }
    }
}
