//! The model as it is being written, with the IR values that it refers to.

use llvm_bridge::{Host, Opcode, Value};
use polly_plan::math::{Poly, Var};
use polly_plan::model::{Expr, ExprId, InputId, Model, Op, Ty};
use polly_plan::schedule::device::Spans;
use polly_plan::verdict::{Refusal, Stop};
use rustc_hash::FxHashMap;

use super::operations::{
    Callee, FLAGGED_INTRINSICS, FLOAT_PREDICATES, INT_PREDICATES, OPCODES, classify_call, is_complex_product,
};

/// What ties a model to the IR that it came from.
#[derive(Default, Debug)]
pub struct Links {
    inputs: Vec<Value>,
    /// For each of the model's results, the value that it stands for.
    pub results: Vec<Value>,
    /// Stack objects whose lifetimes start or end inside the region.
    pub scoped_objects: Vec<Value>,
    /// The allocations inside the region, which the new loops do without.
    pub temporaries: Vec<Value>,
    /// The calls after the region that free some of those. The new loops hand them null.
    pub later_releases: Vec<Value>,
    /// The results that stand for their addresses.
    pub null_results: Vec<Value>,
    /// The bytes of each array in memory that the region may touch, where that is known.
    pub spans: Spans,
    /// The strides for which the region deserves a second model, in which they are one element.
    pub(super) likely_unit_strides: Vec<Value>,
    /// Those that this model takes to be so.
    pub(super) unit_strides: Vec<Value>,
}

impl Links {
    pub fn value(&self, id: InputId) -> Value {
        self.inputs[id.0 as usize]
    }
}

#[derive(Default)]
pub struct Output {
    pub model: Model,
    pub links: Links,
    input_ids: FxHashMap<Value, InputId>,
}

impl Output {
    pub fn input(&mut self, value: Value) -> InputId {
        let inputs = &mut self.links.inputs;
        *self.input_ids.entry(value).or_insert_with(|| {
            inputs.push(value);
            InputId(inputs.len() as u32 - 1)
        })
    }

    pub fn refuse_at(&mut self, culprit: Value, refusal: Refusal) -> Stop {
        Stop::Refused(refusal, Some(self.input(culprit)))
    }

    /// A scalar from before the region.
    pub fn outside_scalar(&mut self, scalar: Value, ty: Ty) -> ExprId {
        let number = scalar.as_float().filter(|number| !number.is_nan());
        let bits = number.map(|number| {
            if ty == Ty::Float { i64::from((number as f32).to_bits()) } else { number.to_bits() as i64 }
        });
        let expr = match scalar.as_int().or(bits).or(scalar.is_undefined().then_some(0)) {
            Some(bits) => Expr::Const(ty, bits),
            None => Expr::Input(ty, self.input(scalar)),
        };
        self.model.exprs.add(expr)
    }

    /// The operation of an instruction that works lane by lane, and its operands.
    pub fn operation(&mut self, host: &Host, instruction: Value) -> Option<(Op, Vec<Value>)> {
        let opcode = instruction.opcode()?;
        let op = match opcode {
            Opcode::LLVMICmp => Op::ICmp(
                INT_PREDICATES
                    .iter()
                    .find(|(own, _)| *own == instruction.int_predicate())
                    .map(|(_, name)| *name)?,
            ),
            Opcode::LLVMFCmp => Op::FCmp(
                FLOAT_PREDICATES
                    .iter()
                    .find(|(own, _)| *own == instruction.float_predicate())
                    .map(|(_, name)| *name)?,
            ),
            Opcode::LLVMCall if is_complex_product(instruction) => {
                return Some((Op::ComplexPart(self.input(instruction), 0), instruction.arguments()));
            }
            Opcode::LLVMCall => {
                let mut arguments = instruction.arguments();
                let op = match classify_call(host, instruction).ok()? {
                    Callee::Intrinsic(name) => Op::Intrinsic(name),
                    Callee::CheckedSqrt => Op::CheckedSqrt(self.input(instruction)),
                    Callee::Function(errno) => Op::Call(self.input(instruction), errno),
                    Callee::Hint | Callee::Fill | Callee::Copy | Callee::Allocate | Callee::Release => {
                        return None;
                    }
                };
                if instruction.callee().is_none() {
                    arguments.push(instruction.operand(instruction.operand_count() - 1));
                }
                if matches!(op, Op::Intrinsic(name) if FLAGGED_INTRINSICS.contains(&name)) {
                    arguments.pop();
                }
                return Some((op, arguments));
            }
            // Both are right. This one is faster, and is what a program gets whose integer overflows.
            _ if instruction.converts_as_signed() => Op::SiToFp,
            _ => OPCODES.iter().find(|(own, _)| *own == opcode).map(|(_, op)| *op)?,
        };
        Some((op, instruction.operands().collect()))
    }

    /// An integer or pointer, sign-extended or truncated to an integer type.
    pub fn resized(&mut self, value: ExprId, ty: Ty) -> ExprId {
        if let Expr::Apply { op: Op::SExt | Op::ZExt, args, .. } = &self.model.exprs[value]
            && self.model.exprs[args[0]].ty() == ty
        {
            return args[0];
        }
        match self.model.exprs[value].ty() {
            from if from == ty => value,
            Ty::Pointer => {
                let address = self.model.exprs.apply(Op::PtrToInt, Ty::INDEX, &[value]);
                self.resized(address, ty)
            }
            from => self.model.exprs.apply(
                if from.bits() < ty.bits() { Op::SExt } else { Op::Trunc },
                ty,
                &[value],
            ),
        }
    }

    /// A polynomial as an expression, given those of its dynamic variables. None for a pointer
    /// without a base.
    pub fn poly_expr(&mut self, ty: Ty, poly: &Poly, dynamics: &FxHashMap<Var, ExprId>) -> Option<ExprId> {
        let is_pointer = |var: Var| match dynamics.get(&var) {
            Some(&value) => self.model.exprs[value].ty() == Ty::Pointer,
            None => self.model.is_pointer(var),
        };
        let special = poly.vars().into_iter().filter(|&var| is_pointer(var) || var.is_dynamic());
        let Some(var) = special.max_by_key(|&var| (is_pointer(var), var)) else {
            let constant = poly.as_constant().filter(|_| ty == Ty::INDEX);
            let expr = constant.map_or_else(|| Expr::Index(ty, poly.clone()), |value| Expr::Const(ty, value));
            return (ty != Ty::Pointer).then(|| self.model.exprs.add(expr));
        };
        let value = match dynamics.get(&var) {
            Some(&value) => value,
            None => self.model.exprs.add(Expr::Index(Ty::Pointer, var.into())),
        };
        if ty == Ty::Pointer {
            let bytes = self.poly_expr(Ty::INDEX, &(poly.clone() - var), dynamics)?;
            return Some(self.model.exprs.apply(Op::Offset, ty, &[value, bytes]));
        }
        if poly.as_var() == Some(var) {
            return Some(self.resized(value, ty));
        }
        let scale = self.poly_expr(ty, &poly.coefficient(var), dynamics)?;
        let rest = self.poly_expr(ty, &poly.substitute(var, &Poly::default()), dynamics)?;
        let value = self.resized(value, ty);
        let product = self.model.exprs.apply(Op::Mul, ty, &[value, scale]);
        Some(self.model.exprs.apply(Op::Add, ty, &[product, rest]))
    }
}
