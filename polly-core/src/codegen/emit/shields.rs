//! Keeps LLVM from doing to the new loops what it would not do to the original, where that would show.

use llvm_bridge::Value;
use polly_plan::math::Var;
use polly_plan::model::{Expr, ExprId, Op, Ty};

use super::statements::Runner;
use super::values::Key;
use crate::codegen::ir::Ir;

impl Runner<'_, '_> {
    /// What to use for an operand of an operation, given its expression and its value.
    pub(super) fn shielded(
        &mut self,
        op: Op,
        index: u32,
        (expr, value): (ExprId, Value),
        is_tested: bool,
    ) -> Value {
        let ty = self.exprs[expr].ty();
        let key = |name| Key::Operation(Op::Intrinsic(name), ty, 0, vec![value]);
        // LLVM would drop the second of two such additions, which counts under flush-to-zero.
        if op == Op::FAdd && matches!(self.exprs[expr], Expr::Const(_, 0)) {
            return self.values.reuse(key("fence"), |values| values.ir.at_entry().fence(value));
        }
        // LLVM feels free to lift a remainder above its test, yet makes it a call of `fmod`, which can set `errno`.
        if op == Op::FRem && !value.is_constant() {
            return self.values.reuse(Key::Pinned(op, index, value), |values| pinned(&values.ir, value));
        }
        let Op::Call(call, errno) = op else { return value };
        let model = self.links.value(call);
        let is_unknown = |node: &Expr| match node {
            Expr::Index(_, form) => form.any(Var::is_param),
            node => matches!(node, Expr::Load(_) | Expr::Input(..)),
        };
        // LLVM would lift it above the test that keeps it from setting `errno`. One with a type tag could set that in the source.
        let is_guarded_logarithm = (is_tested || model.type_tag().is_some())
            && model.intrinsic().is_some_and(|name| name.starts_with("log"));
        if !ty.is_float() || model.operand(index).is_constant() {
            value
        } else if is_guarded_logarithm || errno.is_some() {
            // Where a test shows that a library call is harmless, LLVM makes it an intrinsic, and may then lift that too.
            self.values.reuse(Key::Pinned(op, index, value), |values| pinned(&values.ir, value))
        } else if value.is_constant() || !self.exprs.any(expr, is_unknown) {
            // LLVM would fold the call, and `pow(x, 2.0)` is not `x * x`.
            self.values.reuse(key("fence"), |values| values.ir.fence(value))
        } else {
            value
        }
    }
}

/// An argument of a call under a mask. LLVM feels free to run an intrinsic in every lane, yet makes it a call
/// that can set `errno`.
pub fn harmless_when_idle(ir: &Ir, call: Value, ty: Ty, argument: Value, mask: Option<Value>) -> Value {
    let is_at_risk = call.intrinsic().is_some() && ty.is_float() && argument.ty().element() == ir.ty(ty);
    let Some((mask, lanes)) = mask.filter(|_| is_at_risk).zip(argument.ty().lanes()) else { return argument };
    let one = ir.operation(Op::SiToFp, ty, &[ir.int(1)], false);
    ir.fence(ir.select(mask, argument, ir.splat(one, lanes)))
}

/// The same value, which nothing can use before this point.
fn pinned(ir: &Ir, value: Value) -> Value {
    let (null, word) = (ir.pointer_type().zero(), ir.int_type(64));
    let zero =
        ir.intrinsic("annotation", &[word, null.ty()], &[word.zero(), null, null, ir.int_type(32).zero()]);
    ir.fence(ir.select(ir.is_set(zero), value.ty().zero(), value))
}
