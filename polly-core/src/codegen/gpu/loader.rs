//! Finds the runtime with `dlopen`, and calls it. Nothing is linked for that, not even `libdl`.

use llvm_bridge::{Function, Value};

use super::decision::Forecast;
use crate::codegen::ir::Ir;

const LIBRARY: &str = "libpolly_rs_gpu.so";
const ENTRY_POINT: &str = "polly_rs_gpu_run_v1";
/// `RTLD_NOW | RTLD_NODELETE`.
const LOAD_FOR_GOOD: i64 = 0x1002;
/// `getauxval` gives the address of the dynamic loader for it.
const AT_BASE: i64 = 7;

/// Whether the region has run on the device.
pub fn run(ir: &Ir, region: Value, forecast: &Forecast) -> Value {
    let errno = ir.errno();
    let (saved, has_run) = (ir.load(ir.int_type(32), errno, 4), ir.variable(ir.truth(false)));
    let entry = ir.call_function(find_entry_point(ir), &[]);
    ir.if_else(
        ir.is_set(entry),
        || has_run.set(ir, ir.is_set(ir.call_pointer_for(ir.int_type(64), entry, &[region]))),
        || forecast.never_ask_again(ir),
    );
    ir.store(saved, errno, 4);
    has_run.get(ir)
}

/// Gives null if there is none. It looks only once.
fn find_entry_point(ir: &Ir) -> Function {
    let (pointer, word) = (ir.pointer_type(), ir.int_type(64));
    ir.routine("polly_rs.gpu.find", pointer, [], |ir, []| {
        let state = ir.global("polly_rs.gpu.entry", word.array(2));
        let (has_looked, found) = (state, ir.word_at(state, 1));
        let after = ir.begin_rarely(ir.not(ir.is_set(ir.load_acquire(word, has_looked))));
        let functions: [(_, &[_]); 3] =
            [("dlopen", &[pointer, ir.int_type(32)]), ("dlsym", &[pointer; 2]), ("dlerror", &[])];
        let present =
            functions.map(|(name, parameters)| ir.is_set(ir.weak_function(name, pointer, parameters)));
        // A static program would get a second C library, in which no thread can start.
        let is_dynamic = ir.is_set(ir.call("getauxval", word, &[ir.int(AT_BASE)]));
        ir.when(ir.all(present.into_iter().chain([is_dynamic])), || {
            let library =
                ir.call("dlopen", pointer, &[ir.string(LIBRARY), ir.int_type(32).int(LOAD_FOR_GOOD)]);
            ir.when(ir.is_set(library), || {
                ir.store_relaxed(ir.call("dlsym", pointer, &[library, ir.string(ENTRY_POINT)]), found);
            });
            // The program must not find our failure there.
            ir.call("dlerror", pointer, &[]);
        });
        ir.store_release(ir.int(1), has_looked);
        ir.rejoin(after);
        Some(ir.load_relaxed(pointer, found))
    })
}
