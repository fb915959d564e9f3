//! Finds room for the buffers of the new loops: on the stack if they are small, else on the heap.

use llvm_bridge::{Opcode, Value};
use polly_plan::lower::{ALIGNMENT, Program};
use polly_plan::model::{ArrayId, Purpose};
use polly_plan::options::Options;
use rustc_hash::FxHashMap;

use super::guard::Guard;
use super::ir::Ir;

/// With a larger buffer than this, the original runs.
const MOST_BYTES: i64 = 256 << 20;
/// The same under `-polly-enable-mse`. It only keeps the sum of all buffers from overflowing.
const MOST_EXPANDED_BYTES: i64 = 1 << 40;

#[derive(Default)]
pub struct Scratch {
    pub starts: FxHashMap<ArrayId, Value>,
    heap: Option<Value>,
}

impl Scratch {
    /// The sizes are tested in the guard. `ir` comes after all of the guard, so that no test can fail
    /// once there is memory to free.
    pub fn allocate(
        ir: &Ir,
        guard: &mut Guard,
        program: &Program,
        threads: Option<Value>,
        options: &Options,
    ) -> Self {
        if program.buffers.is_empty() {
            return Self::default();
        }
        let (mut total, mut starts) = (ir.int(0), Vec::new());
        for buffer in &program.buffers {
            let bytes = guard.term(&buffer.room());
            let most = if options.expand_maximally { MOST_EXPANDED_BYTES } else { MOST_BYTES };
            guard.require(guard.ir.at_most(bytes, ir.int(most)));
            starts.push((buffer.array, total));
            total =
                ir.add(total, ir.mul(bytes, threads.filter(|_| buffer.is_per_thread).unwrap_or(ir.int(1))));
        }
        if let Some(allowance) = program.scratch_allowance().filter(|_| !options.expand_maximally) {
            let (wanted, allowed) = (guard.term(&program.scratch_bytes()), guard.term(&allowance));
            guard.require(guard.ir.at_most(wanted, allowed));
        }
        guard.branch(Purpose::Scratch);
        let heap = (!program.fits_stack())
            .then(|| ir.call_keeping_errno("malloc", ir.pointer_type(), &[ir.add(total, ir.int(ALIGNMENT))]));
        let base = match heap {
            Some(memory) => {
                let next = ir.new_block("polly.allocated");
                ir.weighted_branch(ir.is_set(memory), (next, 1000), (guard.failure(Purpose::Scratch), 1));
                ir.move_to(next);
                let misalignment = ir.sub(ir.int(0), ir.address(memory));
                ir.offset(memory, ir.binary(Opcode::LLVMAnd, misalignment, ir.int(ALIGNMENT - 1)))
            }
            None => ir.slot(ir.int_type(8).array(total.as_int().expect("a constant") as u64), 16),
        };
        Self {
            starts: starts.into_iter().map(|(array, start)| (array, ir.offset(base, start))).collect(),
            heap,
        }
    }

    pub fn release(&self, ir: &Ir) {
        self.heap.inspect(|&memory| _ = ir.call_keeping_errno("free", ir.void_type(), &[memory]));
    }
}
