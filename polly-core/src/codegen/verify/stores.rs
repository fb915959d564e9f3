//! The instructions that write memory, and which bytes each writes.

use llvm_bridge::{Block, Opcode, Value};
use polly_plan::model::Ty;

use crate::codegen::ir::Ir;
use crate::frontend::operations::scalar_type;

#[derive(Clone, Copy)]
pub struct Store {
    pub instruction: Value,
    /// One for each lane, in a scatter.
    pub address: Value,
    data: Data,
}

#[derive(Clone, Copy)]
enum Data {
    Whole(Value),
    Masked { value: Value, mask: Value },
    Bytes { count: Value },
}

/// What a store writes from some address on.
pub enum Extent {
    Bytes(Value),
    /// A bit for each cell, the first lowest.
    Lanes(Value),
}

impl Store {
    pub fn all_in(blocks: &[Block]) -> Vec<Self> {
        blocks.iter().flat_map(|block| block.instructions()).filter_map(Self::of).collect()
    }

    fn of(instruction: Value) -> Option<Self> {
        let operand = |index| instruction.operand(index);
        let (address, data) = match instruction.intrinsic().as_deref() {
            None if instruction.is(Opcode::LLVMStore) => (operand(1), Data::Whole(operand(0))),
            Some("masked.store" | "masked.scatter") => {
                (operand(1), Data::Masked { value: operand(0), mask: instruction.arguments().pop()? })
            }
            Some("memset" | "memcpy" | "memmove") => (operand(0), Data::Bytes { count: operand(2) }),
            _ => return None,
        };
        Some(Self { instruction, address, data })
    }

    fn value(self) -> Option<Value> {
        match self.data {
            Data::Whole(value) | Data::Masked { value, .. } => Some(value),
            Data::Bytes { .. } => None,
        }
    }

    pub fn cell_type(self) -> Option<Ty> {
        scalar_type(self.value()?.ty().element())
    }

    /// Whether it only moves bits, in which case their type may be any.
    pub fn is_copy(self) -> bool {
        self.value().is_none_or(|value| value.is(Opcode::LLVMLoad) || value.is(Opcode::LLVMBitCast))
    }

    /// Addresses, each with what is written there.
    pub fn ranges(self, ir: &Ir, cell_bytes: i64) -> Vec<(Value, Extent)> {
        let (lanes, word) = (self.value().and_then(|value| value.ty().lanes()).unwrap_or(1), ir.int_type(64));
        let lane_address = |lane: u32| match self.address.ty().lanes() {
            Some(_) => ir.lane(self.address, lane),
            None => ir.offset(self.address, ir.int(cell_bytes * i64::from(lane))),
        };
        match self.data {
            Data::Whole(_) => vec![(self.address, Extent::Bytes(ir.int(cell_bytes * i64::from(lanes))))],
            Data::Bytes { count } => {
                vec![(self.address, Extent::Bytes(ir.cast(Opcode::LLVMZExt, count, word)))]
            }
            // A call for each lane would take longer to compile than the loops themselves.
            Data::Masked { mask, .. }
                if self.address.ty().lanes().is_none() && lanes <= 64 && ir.function().is_little_endian() =>
            {
                let bits = ir.cast(Opcode::LLVMBitCast, mask, ir.int_type(lanes));
                vec![(self.address, Extent::Lanes(ir.cast(Opcode::LLVMZExt, bits, word)))]
            }
            Data::Masked { mask, .. } => (0..lanes)
                .map(|lane| {
                    (
                        lane_address(lane),
                        Extent::Bytes(ir.select(ir.lane(mask, lane), ir.int(cell_bytes), ir.int(0))),
                    )
                })
                .collect(),
        }
    }
}
