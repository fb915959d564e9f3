//! Runs a loop on the OpenMP runtime.
//!
//! It uses only `GOMP_parallel` and two `omp_` queries, which GNU's runtime and LLVM's both have.
//! Threads draw their iterations from a shared counter.

use llvm_bridge::{Builder, IntPredicate, Value};

use super::emitter::{Emitter, ThreadedPart};
use super::ir::Ir;
use crate::options::Scheduling;

const START: &str = "polly_rs.start_threads";

impl Emitter<'_> {
    /// One thread, if there is little work or the caller is one of many already.
    pub fn count_threads(&mut self, enough_work: Value) -> Value {
        let ir = &self.guard.ir;
        let (before, after) = (ir.block(), ir.begin_if(enough_work));
        let query = |name| ir.resize(ir.call(name, ir.int_type(32), &[]), ir.int_type(64));
        let wanted = if self.options.threads > 0 {
            ir.int(self.options.threads as i64)
        } else {
            query("omp_get_max_threads")
        };
        let is_nested = ir.compare(IntPredicate::LLVMIntNE, query("omp_in_parallel"), ir.int(0));
        let many = (ir.select(is_nested, ir.int(1), wanted), ir.block());
        ir.rejoin(after);
        ir.phi(ir.int_type(64), &[many, (ir.int(1), before)])
    }

    pub fn share(&mut self, first: Value, last: Value, step: Value, body: impl FnOnce(&mut Self, Value)) {
        let (word, chunk) = (self.ir.int_type(64), self.ir.int(self.options.chunk_size));
        let [tickets, turns] = [(); 2].map(|()| self.ir.slot(word, 8));
        [tickets, turns].into_iter().for_each(|counter| _ = self.ir.store(self.ir.int(0), counter, 8));
        let stride = self.ir.mul(step, chunk);
        let last_turn = self.ir.floor_divide(self.ir.sub(last, first), stride);
        let threads = self.ir.select(
            self.ir.at_most(last_turn, self.ir.int(0)),
            self.ir.int(1),
            self.threads.expect("they were counted"),
        );
        let (shared, existing) = (self.buffers.clone(), self.ir.function().blocks().count());
        self.ir.rejoin(self.ir.new_block("polly.threads"));

        let draw = |emitter: &Self, counter: Value| emitter.ir.atomic_add(counter, emitter.ir.int(1));
        let is_static = self.options.scheduling == Scheduling::Static;
        // If the runtime gives fewer threads than asked for, they draw the other tickets too.
        self.repeat(draw(self, tickets), self.ir.sub(threads, self.ir.int(1)), true, |emitter, ticket| {
            for buffer in emitter.program.buffers.iter().filter(|buffer| buffer.is_per_thread) {
                let bytes = emitter.guard.term(&super::rounded_up(&buffer.bytes));
                emitter.buffers.insert(
                    buffer.array,
                    emitter.ir.offset(shared[&buffer.array], emitter.ir.mul(ticket, bytes)),
                );
            }
            emitter.repeat(
                if is_static { ticket } else { draw(emitter, turns) },
                last_turn,
                true,
                |emitter, turn| {
                    let start = emitter.ir.add(first, emitter.ir.mul(turn, stride));
                    let end = emitter
                        .ir
                        .extreme("smin", [emitter.ir.sub(emitter.ir.add(start, stride), step), last]);
                    emitter.repeat(start, end, true, |emitter, value| {
                        body(emitter, value);
                        emitter.ir.add_nsw(value, step)
                    });
                    if is_static { emitter.ir.add(turn, threads) } else { draw(emitter, turns) }
                },
            );
            draw(emitter, tickets)
        });
        self.threaded_parts
            .push(ThreadedPart { blocks: self.ir.function().blocks().skip(existing).collect(), threads });
        self.buffers = shared;
        self.ir.rejoin(self.ir.new_block("polly.joined"));
    }
}

/// Moves the part to a function, and starts that on the threads. Registers must be values by now.
pub fn outline(ir: &Ir, part: &ThreadedPart, name: &str) {
    let call = ir.function().outline(&part.blocks, name).expect("the part has one entry and one exit");
    let start = start_threads(ir);
    ir.move_before(call);
    ir.call_pointer(start, &[call.callee().expect("a direct call"), call.arguments()[0], part.threads]);
    call.erase();
}

fn start_threads(ir: &Builder) -> Value {
    ir.find_function(START).unwrap_or_else(|| {
        let inner = Ir(ir.define_function(
            START,
            ir.void_type(),
            &[ir.pointer_type(), ir.pointer_type(), ir.int_type(64)],
        ));
        let [work, data, threads] = [0, 1, 2].map(|index| inner.function().argument(index));
        let many = inner.begin_if(inner.at_most(threads, inner.int(1)));
        inner.call_pointer(work, &[data]);
        inner.ret(None);
        inner.move_to(many);
        inner.call_keeping_errno(
            "GOMP_parallel",
            ir.void_type(),
            &[work, data, inner.resize(threads, ir.int_type(32)), ir.int_type(32).zero()],
        );
        inner.ret(None);
        inner.function().as_value()
    })
}
