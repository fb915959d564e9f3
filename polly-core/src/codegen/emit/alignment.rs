//! Starts the vectors of a long row where their stores are aligned. Some cores split any other store in two.
//!
//! Valid since a loop with a single tail may take any of its values one at a time.

use llvm_bridge::{Opcode, Value};
use polly_plan::lower::{Code, For};
use polly_plan::math::Poly;
use polly_plan::model::Access;
use polly_plan::plan::Step;

use super::contents::Cells;
use super::memory::Memory;
use super::values::{Flow, Values};

/// The vectors in a row for each cell that may go singly. With fewer, those cost more than is saved.
const LEAST_VECTORS: i64 = 12;

/// The value at which `body`, the loop's version for whole vectors, should start.
pub fn first_aligned(
    values: &mut Values,
    memory: &Memory,
    code: &For,
    body: &Code,
    [first, last]: [Value; 2],
) -> Option<Value> {
    let (level, &Step::Lanes { lanes, .. }) = (code.own.level, &code.own.step) else { return None };
    let is_stream = |own: &&Access| {
        own.dynamics.is_empty()
            && !memory.is_table(own.array)
            && own.offset.coefficient(level.member()).as_constant() == Some(own.ty.bytes())
    };
    let stmts = body.statements().filter(|_| code.has_single_tail && code.own.aligns_stores)?;
    let target = stmts.into_iter().map(|stmt| &stmt.target).find(is_stream)?;
    let offset = target.offset.map(&|var| var.is_member().then(Poly::default));
    let cells = Cells { array: target.array, ty: target.ty, row: Poly::default(), offset };
    values.levels.push((level, first));
    let address = values.in_branch(|values| memory.address(values, &cells, &[], 0));
    values.levels.pop();
    let ir = &values.ir;
    let cell = ir.binary(Opcode::LLVMLShr, ir.address(address), ir.int(target.ty.bytes().ilog2().into()));
    let head = ir.binary(Opcode::LLVMAnd, ir.sub(ir.int(0), cell), ir.int(lanes - 1));
    let is_long = ir.at_most(ir.int(LEAST_VECTORS * lanes * lanes), ir.sub(last, first));
    Some(ir.add(first, ir.select(is_long, head, ir.int(0))))
}
