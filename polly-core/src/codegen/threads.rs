//! Starts threads on the OpenMP runtime.
//!
//! It uses only `GOMP_parallel` and two `omp_` queries, which GNU's runtime and LLVM's both have.

use llvm_bridge::{Block, Function, Host, IntPredicate, Opcode, Value};
use polly_plan::options::Options;
use polly_plan::plan::WARM_UP_SHARES;
use rustc_hash::FxHashSet;

use super::ir::Ir;
use crate::frontend::operations::is_complex_product;

/// A part of the code that threads will run, and the number of threads.
pub struct ThreadedPart {
    pub blocks: Vec<Block>,
    pub threads: Value,
}

/// One thread, if there is little work, the caller is one of many already, or the others are lost.
pub fn count_threads(ir: &Ir, options: &Options, margin: Value) -> Value {
    let (before, after) = (ir.block(), ir.begin_if(ir.at_most(ir.int(0), margin)));
    let query = |name| ir.resize(ir.call(name, ir.int_type(32), &[]), ir.int_type(64));
    let wanted =
        if options.threads > 0 { ir.int(options.threads as i64) } else { query("omp_get_max_threads") };
    let is_nested = ir.compare(IntPredicate::LLVMIntNE, query("omp_in_parallel"), ir.int(0));
    let shares = ir.add(ir.extreme("smin", [margin, ir.int(WARM_UP_SHARES)]), ir.int(1));
    let so_far = ir.add(ir.atomic_add(ir.global("polly_rs.work", ir.int_type(64)), shares), shares);
    let is_worth_it =
        ir.all([ir.not(is_nested), ir.not(has_lost_threads(ir)), ir.at_most(ir.int(WARM_UP_SHARES), so_far)]);
    let many = (ir.select(is_worth_it, wanted, ir.int(1)), ir.block());
    ir.rejoin(after);
    ir.phi(ir.int_type(64), &[many, (ir.int(1), before)])
}

/// Moves the part to a function, and starts that on the threads. Registers must be values by now.
pub fn outline(ir: &Ir, part: &ThreadedPart, name: &str) -> Function {
    let (outlined, call) =
        ir.function().outline(&part.blocks, name).expect("the part has one entry and one exit");
    let start = start_threads(ir);
    ir.move_before(call);
    ir.call_function(start, &[outlined.as_value(), call.arguments()[0], part.threads]);
    call.erase();
    outlined
}

/// `start(work, data, threads)` calls `work(data)` on each thread.
fn start_threads(ir: &Ir) -> Function {
    let (pointer, int) = (ir.pointer_type(), ir.int_type(32));
    let parameters = [pointer, pointer, ir.int_type(64)];
    ir.routine("polly_rs.start_threads", ir.void_type(), parameters, |ir, [work, data, threads]| {
        let many = ir.begin_if(ir.at_most(threads, ir.int(1)));
        ir.call_pointer(work, &[data]);
        ir.ret(None);
        ir.move_to(many);
        let job = ir.slot(pointer.array(2 + ENVIRONMENT_WORDS), 8);
        ir.store(work, job, 8);
        ir.store(data, ir.word_at(job, 1), 8);
        save_environment(ir, ir.word_at(job, 2));
        let arguments = [worker(ir).as_value(), job, ir.resize(threads, int), int.zero()];
        ir.call_keeping_errno("GOMP_parallel", ir.void_type(), &arguments);
        None
    })
}

/// A thread of the pool has the rounding mode and the treatment of subnormals that it was created
/// with. It takes the caller's for the length of the job.
fn worker(ir: &Ir) -> Function {
    let pointer = ir.pointer_type();
    ir.routine("polly_rs.worker", ir.void_type(), [pointer], |ir, [job]| {
        let own = ir.slot(pointer.array(ENVIRONMENT_WORDS), 8);
        let [work, data] = [0, 1].map(|index| ir.load(pointer, ir.word_at(job, index), 8));
        save_environment(ir, own);
        restore_environment(ir, ir.word_at(job, 2));
        ir.call_pointer(work, &[data]);
        restore_environment(ir, own);
        None
    })
}

/// Room for any `fenv_t`.
const ENVIRONMENT_WORDS: u64 = 8;

/// The C library's functions for this would have to be linked, so they are the last resort.
fn save_environment(ir: &Ir, place: Value) {
    if ir.is_x86() {
        ir.intrinsic("x86.sse.stmxcsr", &[], &[place]);
    } else if ir.is_aarch64() {
        ir.store(ir.intrinsic("aarch64.get.fpcr", &[], &[]), place, 8);
    } else {
        ir.call("fegetenv", ir.int_type(32), &[place]);
    }
}

fn restore_environment(ir: &Ir, place: Value) {
    if ir.is_x86() {
        ir.intrinsic("x86.sse.ldmxcsr", &[], &[place]);
    } else if ir.is_aarch64() {
        ir.intrinsic("aarch64.set.fpcr", &[], &[ir.load(ir.int_type(64), place, 8)]);
    } else {
        ir.call("fesetenv", ir.int_type(32), &[place]);
    }
}

/// Whether this process was forked from one that had threads. GNU's runtime would wait for them
/// forever, whoever created them. Only glibc tells whether there were any; elsewhere we assume so.
pub fn has_lost_threads(ir: &Ir) -> Value {
    const FORKS: &str = "polly_rs.forks";
    let (word, void) = (ir.int_type(64), ir.void_type());
    let state = ir.find_global(FORKS).unwrap_or_else(|| {
        let state = ir.shared_global(FORKS, word.array(2));
        let before = ir.new_routine("polly_rs.before_fork", void, [], |ir, []| {
            let is_alone = ir.external_variable("__libc_single_threaded", ir.int_type(8), true);
            ir.when(ir.is_set(is_alone), || {
                ir.return_if(ir.is_set(ir.load(ir.int_type(8), is_alone, 1)), None)
            });
            ir.store_relaxed(ir.int(1), ir.word_at(state, 1));
            None
        });
        let in_child = ir.new_routine("polly_rs.in_child", void, [], |ir, []| {
            ir.store_relaxed(ir.load_relaxed(word, ir.word_at(state, 1)), state);
            None
        });
        ir.run_at_start(ir.new_routine("polly_rs.watch_forks", void, [], |ir, []| {
            let handlers = [before.as_value(), ir.pointer_type().zero(), in_child.as_value()];
            ir.call("pthread_atfork", ir.int_type(32), &handlers);
            None
        }));
        state
    });
    ir.is_set(ir.load_relaxed(word, state))
}

/// Whether one of the instructions might give another result on another thread. A function that is
/// declared const may, as `pthread_self` does, so only the C library's mathematics and functions
/// whose bodies are here count as safe.
pub fn is_bound_to_thread(host: &Host, instructions: impl Iterator<Item = Value>) -> bool {
    const OF_THE_THREAD: [&str; 6] =
        ["threadlocal.address", "thread.pointer", "read_register", "frameaddress", "stacksave", "sponentry"];
    let mut pending: Vec<_> = instructions.filter(|instruction| instruction.is(Opcode::LLVMCall)).collect();
    let mut seen = FxHashSet::default();
    while let Some(instruction) = pending.pop() {
        if instruction.operands().any(Value::is_thread_dependent) || instruction.is(Opcode::LLVMInvoke) {
            return true;
        }
        if !instruction.is(Opcode::LLVMCall) || is_complex_product(instruction) {
            continue;
        }
        let Some(callee) = instruction.callee().and_then(Value::as_function) else { return true };
        match instruction.intrinsic() {
            Some(name) if OF_THE_THREAD.contains(&name.as_str()) => return true,
            None if !host.call_info(instruction).is_library_function && seen.insert(callee) => {
                if !callee.has_exact_definition() {
                    return true;
                }
                pending.extend(callee.blocks().flat_map(|block| block.instructions()));
            }
            _ => {}
        }
    }
    false
}
