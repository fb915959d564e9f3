//! One version of the new loops: the rest of its guard, its scratch memory, and the loops.

use llvm_bridge::{Block, Function, Value};
use polly_plan::lower::Program;
use polly_plan::model::Purpose;
use polly_plan::options::{Extension, Options};
use rustc_hash::FxHashMap;

use super::emit::{EmittedLoops, Input, emit_loops};
use super::guard::Guard;
use super::ir::Ir;
use super::monitor::{Counter, Monitor};
use super::scratch::Scratch;
use super::threads::{self, ThreadedPart};
use super::verify::Verifier;
use super::{Change, cpu};

/// What all versions of a region share.
pub struct Setting<'a> {
    pub change: &'a Change,
    pub options: &'a Options,
    pub has_fma: bool,
    /// Whether the function has it, whichever width it prefers.
    pub has_avx512: bool,
    pub monitor: Option<&'a Monitor>,
    pub verifier: Option<&'a Verifier<'a>>,
}

pub struct Version {
    /// The block in which it ends, which has no terminator yet, and the model's results there.
    pub end: Block,
    pub results: Vec<Value>,
    /// Stack slots to turn into values.
    pub slots: Vec<Value>,
    extension: Option<Extension>,
    loops: Vec<Block>,
    threaded_parts: Vec<ThreadedPart>,
}

impl Version {
    /// The guard must have made the program's checks.
    pub fn emit<'a>(
        setting: &Setting<'a>,
        guard: Guard<'a>,
        program: &'a Program,
        extension: Option<Extension>,
    ) -> Self {
        let (function, location) = (guard.ir.function(), setting.change.site.location);
        let ir = Ir::new(function, location);
        let first = ir.new_block("polly.start");
        ir.move_to(first);
        let Setting { options, has_fma, .. } = *setting;
        let input = |threads, buffers| Input {
            program,
            links: &setting.change.links,
            options,
            has_fma,
            has_avx512: setting.has_avx512 || extension == Some(Extension::Avx512),
            threads,
            buffers,
        };
        let (ir, mut guard) = try_first(ir, guard, input(None, FxHashMap::default()));
        let threads = program.thread_threshold.as_ref().map(|threshold| {
            let margin = guard.term(threshold);
            threads::count_threads(&guard.ir, options, margin)
        });
        let scratch = Scratch::allocate(&ir, &mut guard, program, threads, options);
        setting.verifier.inspect(|verifier| verifier.begin(&ir));

        let existing = function.blocks().count();
        ir.rejoin(ir.new_block("polly.loops"));
        let EmittedLoops { ir, mut guard, results, threaded_parts } = emit_loops(
            ir,
            guard,
            input(threads, scratch.starts.clone()),
            &program.code,
            &program.model.results,
        );
        let loops: Vec<_> = function.blocks().skip(existing).collect();
        ir.set_location(location);
        ir.rejoin(ir.new_block("polly.end"));
        scratch.release(&ir);
        if let Some((monitor, extension)) = setting.monitor.zip(extension) {
            monitor.count(&ir, Counter::Wider(extension));
        }
        if let Some(verifier) = setting.verifier {
            let starts: Vec<_> = scratch.starts.values().copied().collect();
            verifier.watch_new(&mut guard, &loops, &starts, !threaded_parts.is_empty());
        }
        // The loops may have asked for more parameters.
        guard.branch(Purpose::NoWrap);
        guard.ir.jump(first);
        Self { end: ir.block(), results, slots: guard.slots, extension, loops, threaded_parts }
    }

    /// Makes functions of the parts that need their own, and returns them. Slots must be values by now.
    pub fn outline(&self, function: Function, setting: &Setting) -> Vec<Function> {
        let name = |suffix: &str| format!("{}.polly_rs.{suffix}", setting.change.site.function_name);
        // Calls of the journal spill registers, which must not swell the frame of a recursive function.
        let suffix = self.extension.map(Extension::name).or(setting.verifier.map(|_| "watched"));
        let own = suffix
            .map(|suffix| function.outline(&self.loops, &name(suffix)).expect("the loops have one entry").0);
        if let Some((own, extension)) = own.zip(self.extension) {
            cpu::enable(own, extension);
            if !setting.has_fma && extension == Extension::Avx512 {
                cpu::keep_products_apart(own, setting.change.site.rounding.may_contract);
            }
        }
        let ir = Ir::new(own.unwrap_or(function), setting.change.site.location);
        let threaded = self.threaded_parts.iter().map(|part| threads::outline(&ir, part, &name("threads")));
        let outlined: Vec<_> = threaded.chain(own).collect();
        outlined.iter().for_each(|function| function.set_string_attribute("polly.skip.fn", ""));
        outlined
    }
}

/// Leaves for the original if the program's trial says so.
fn try_first<'a>(ir: Ir, guard: Guard<'a>, input: Input<'a>) -> (Ir, Guard<'a>) {
    let Some(trial) = &input.program.trial else { return (ir, guard) };
    let EmittedLoops { ir, guard, results, .. } =
        emit_loops(ir, guard, input, &trial.code, std::slice::from_ref(&trial.score));
    let passed = ir.new_block("polly.tried");
    ir.branch(ir.at_most(ir.int(0), results[0]), passed, guard.failure(Purpose::Path));
    ir.move_to(passed);
    (ir, guard)
}
