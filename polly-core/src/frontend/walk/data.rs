//! Values as expressions. Loads, calls and phis are read from the scalars that the walk gave them;
//! all other instructions become nodes of the DAG.

use llvm_bridge::{Opcode, Value};
use polly_plan::math::{Poly, Var};
use polly_plan::model::{Expr, ExprId, Op, Ty};
use polly_plan::verdict::{Refusal, Stop};
use rustc_hash::FxHashMap;

use super::Walker;
use crate::frontend::operations::{is_complex_product, lanes, scalar_type};

impl Walker<'_> {
    pub(super) fn type_of(&self, value: Value) -> Result<Ty, Stop> {
        let typed = if is_complex_product(value) { value.operand(0) } else { value };
        scalar_type(typed.ty()).ok_or_else(|| Refusal::Unsupported("a value of this type".to_owned()).into())
    }

    /// One lane of a value; lane 0 of a scalar.
    pub(super) fn data(&mut self, value: Value, lane: u32) -> Result<ExprId, Stop> {
        if let Some(temporary) = self.temporaries.get(&(value, lane)) {
            return Ok(self.output.model.exprs.load(temporary));
        }
        if let Some(&known) = self.expressions.get(&(value, lane)) {
            return Ok(known);
        }
        let expr = match self.scope.inside(value) {
            None => self.outside_value(value, lane)?,
            Some(block) if value.is(Opcode::LLVMPHI) => {
                let symbol = self.symbolizer().symbol(value).ok_or(Refusal::TangledFlow)?;
                let place = self.itinerary.places.get(&block).cloned().ok_or(Refusal::TangledFlow)?;
                self.prover().assume_needs(&symbol.needs, &place.domain)?;
                let ty = self.type_of(value)?;
                self.poly_expr(ty, &symbol.poly)?
            }
            Some(_) => self.computed(value, lane)?,
        };
        self.expressions.insert((value, lane), expr);
        Ok(expr)
    }

    fn outside_value(&mut self, value: Value, lane: u32) -> Result<ExprId, Stop> {
        let ty = self.type_of(value)?;
        // A phi between two nests may have it from a way that the region does not take.
        if value.is_instruction() && !self.scope.is_available(value) {
            return Err(Refusal::TangledFlow.into());
        }
        let scalar = match (value.ty().lanes(), value.constant_lane(lane)) {
            (None, _) => value,
            (_, Some(constant)) => constant,
            _ if value.is(Opcode::LLVMShuffleVector) || value.is(Opcode::LLVMInsertElement) => {
                return self.computed(value, lane);
            }
            _ => return Err(Refusal::Unsupported("a vector from before the nest".to_owned()).into()),
        };
        Ok(self.output.outside_scalar(scalar, ty))
    }

    pub(super) fn computed(&mut self, instruction: Value, lane: u32) -> Result<ExprId, Stop> {
        let ty = self.type_of(instruction)?;
        let operand = |index| instruction.operand(index);
        let constant_lane = |index| {
            operand(index)
                .as_int()
                .and_then(|lane| u32::try_from(lane).ok())
                .filter(|&lane| lane < lanes(operand(0)))
        };
        match instruction.opcode() {
            Some(Opcode::LLVMGetElementPtr) => return self.offset_expr(instruction),
            Some(Opcode::LLVMExtractElement) if let Some(chosen) = constant_lane(1) => {
                return self.data(operand(0), chosen);
            }
            Some(Opcode::LLVMInsertElement) if let Some(chosen) = constant_lane(2) => {
                return if chosen == lane { self.data(operand(1), 0) } else { self.data(operand(0), lane) };
            }
            Some(Opcode::LLVMExtractValue) => return self.data(operand(0), instruction.field_index()),
            Some(Opcode::LLVMShuffleVector) => {
                let (chosen, width) = (instruction.shuffle_source(lane).unwrap_or(0), lanes(operand(0)));
                return self.data(operand(chosen / width), chosen % width);
            }
            _ => {}
        }
        let (op, operands) = self
            .output
            .operation(self.scope.source.host, instruction)
            .ok_or_else(|| Refusal::Unsupported("this operation".to_owned()))?;
        let op = if let Op::ComplexPart(call, _) = op { Op::ComplexPart(call, lane) } else { op };
        let args = operands
            .into_iter()
            .map(|operand| self.data(operand, lane.min(lanes(operand) - 1)))
            .collect::<Result<_, _>>()?;
        Ok(self.output.model.exprs.add(Expr::Apply { op, ty, flags: instruction.fast_math_flags(), args }))
    }

    fn offset_expr(&mut self, gep: Value) -> Result<ExprId, Stop> {
        let offset = self.scope.source.function.gep_offset(gep);
        let offset = offset.ok_or_else(|| Refusal::Unsupported("a scalable type".to_owned()))?;
        let mut bytes = self.output.model.exprs.add(Expr::Const(Ty::INDEX, offset.constant));
        for (index, scale) in offset.scaled {
            let index = self.data(index, 0)?;
            let (index, exprs) = (self.output.resized(index, Ty::INDEX), &mut self.output.model.exprs);
            let scale = exprs.add(Expr::Const(Ty::INDEX, scale));
            let product = exprs.apply(Op::Mul, Ty::INDEX, &[index, scale]);
            bytes = exprs.apply(Op::Add, Ty::INDEX, &[bytes, product]);
        }
        let base = self.data(gep.operand(0), 0)?;
        Ok(self.output.model.exprs.apply(Op::Offset, Ty::Pointer, &[base, bytes]))
    }

    fn poly_expr(&mut self, ty: Ty, poly: &Poly) -> Result<ExprId, Stop> {
        let mut dynamics = FxHashMap::default();
        for var in poly.vars().into_iter().filter(|var| var.is_dynamic()) {
            dynamics.insert(var, self.dynamic_value(var)?);
        }
        Ok(self.output.poly_expr(ty, poly, &dynamics).ok_or(Refusal::VaryingBase)?)
    }

    /// A pointer, or an integer extended to 64 bits.
    pub(super) fn dynamic_value(&mut self, var: Var) -> Result<ExprId, Stop> {
        if self.symbols.merged_rows.contains(&var) {
            return Err(Refusal::VaryingBase.into());
        }
        let value = self.data(self.symbols.dynamics.value(var), 0)?;
        let value = if self.symbols.dynamics.is_lower_half(var) {
            self.output.resized(value, Ty::Int(32))
        } else {
            value
        };
        let is_pointer = self.output.model.exprs[value].ty() == Ty::Pointer;
        Ok(if is_pointer { value } else { self.output.resized(value, Ty::INDEX) })
    }
}
