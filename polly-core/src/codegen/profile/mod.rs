//! `-polly-profile`: times each nest where it is entered and left.
//!
//! ```text
//! start = --countdown < 0 ? now() : 0;
//! the nest, with its guard if it has one
//! if (start) stop(start);
//! ```
//!
//! Reading the clock costs more than a small nest does, so of a nest that is short and frequent only
//! some runs are timed. [`runtime`] sets the countdown, and estimates the others.

mod runtime;

use std::path::Path;

use llvm_bridge::{Block, Function, Location, Opcode, Value};
use polly_plan::model::Purpose;
use polly_records::{Guard, Measured, Record};
use runtime::{Runtime, Sampling, Tally};

use super::ir::Ir;
use super::routine::Variable;

/// The property of loops that are timed already.
pub const PROFILED: &str = "polly_rs.profiled";

/// The ways into and out of a region. They stay valid while new loops are put beside it.
pub struct Outline {
    /// The block that jumps to it.
    pub entry: Block,
    pub exits: Vec<Block>,
    pub latches: Vec<Block>,
    /// Whether other timed nests may run inside it.
    pub has_inner_nests: bool,
    pub has_offload: bool,
}

pub struct Probe {
    outline: Outline,
    location: Option<Location>,
    record: Record,
    /// Zero unless this run is timed.
    start: Variable,
    /// One more than the `Purpose` for which the guard failed, one more than the last on a GPU, or zero.
    failure: Variable,
    /// What the thread had spent in all nests when this one began.
    covered_before: Variable,
}

impl Probe {
    pub fn new(function: Function, outline: Outline, location: Option<Location>, record: Record) -> Self {
        let ir = Ir::new(function, None).at_entry();
        outline.latches.iter().for_each(|latch| latch.add_loop_property(PROFILED, None));
        let [start, failure, covered_before] = [0; 3].map(|zero| ir.variable(ir.int(zero)));
        Self { outline, location, record, start, failure, covered_before }
    }

    /// A block for a guard that has failed to go through, on its way to `next`.
    pub(super) fn note_failure(&self, ir: &Ir, purpose: Purpose, next: Block) -> Block {
        let (ir, block) = (ir.fork(), ir.new_block("polly.failed"));
        ir.move_to(block);
        self.failure.set(&ir, ir.int(purpose as i64 + 1));
        ir.jump(next);
        block
    }

    pub(super) fn note_device(&self, ir: &Ir) {
        self.failure.set(ir, ir.int(Purpose::ALL.len() as i64 + 1));
    }

    fn enter(&self, ir: &Ir, runtime: &Runtime, pace: Value) {
        insert(ir, self.outline.entry.terminator(), self.location, || {
            let countdown = Sampling::Countdown.address(ir, ir.own_copy(pace));
            let left = ir.sub(read(ir, countdown), ir.int(1));
            ir.store(left, countdown, 8);
            [self.start, self.failure].iter().for_each(|variable| variable.set(ir, ir.int(0)));
            rarely(ir, ir.less(left, ir.int(0)), || self.start.set(ir, ir.call_function(runtime.start, &[])));
            if self.outline.has_inner_nests {
                self.covered_before.set(ir, read(ir, ir.own_copy(runtime.covered)));
            }
        });
    }

    fn leave(&self, ir: &Ir, runtime: &Runtime, pace: Value) {
        let tally = ir.global("polly_rs.profile.tally", ir.int_type(64).array(Tally::WORDS));
        let format = ir.string(&self.format());
        for exit in &self.outline.exits {
            let is_prelude = |instruction: &Value| {
                instruction.is(Opcode::LLVMPHI) || instruction.is(Opcode::LLVMLandingPad)
            };
            let first = exit
                .instructions()
                .find(|instruction| !is_prelude(instruction))
                .expect("it has a terminator");
            insert(ir, first, self.location, || {
                if self.outline.has_inner_nests {
                    let inner = Sampling::Inner.address(ir, ir.own_copy(pace));
                    let spent = ir.sub(read(ir, ir.own_copy(runtime.covered)), self.covered_before.get(ir));
                    ir.store(ir.add(read(ir, inner), spent), inner, 8);
                }
                let start = self.start.get(ir);
                rarely(ir, ir.is_set(start), || {
                    ir.call_function(
                        runtime.stop,
                        &[start, self.failure.get(ir), ir.own_copy(pace), tally, format],
                    );
                });
                // A run of fused nests can also be entered in its middle.
                self.start.set(ir, ir.int(0));
            });
        }
    }

    /// The record as a `printf` format, which takes the counts of a [`Tally`] in their order.
    fn format(&self) -> String {
        let guard = |purpose: Purpose| {
            let (name, condition) = purpose.words();
            Guard { name: name.to_owned(), condition: condition.to_owned(), failures: 0 }
        };
        let has_guard = self.record.verdict.outcome == polly_records::Outcome::Optimized;
        let guards = Purpose::ALL.into_iter().filter(|_| has_guard).map(guard).collect();
        let record = Record {
            measured: Some(Measured {
                runs: 0,
                nanoseconds: 0,
                guards,
                gpu_runs: self.outline.has_offload.then_some(0),
            }),
            ..self.record.clone()
        };
        let line = serde_json::to_string(&record).expect("a record is plain data").replace('%', "%%") + "\n";
        // Inside a string, JSON escapes the quote before such a colon.
        ["runs", "nanoseconds", "failures", "gpu_runs"]
            .iter()
            .fold(line, |line, field| line.replace(&format!("\"{field}\":0"), &format!("\"{field}\":%lld")))
    }
}

/// Adds the timing, once the new loops are there. An outer nest must come before those inside it.
pub fn emit(function: Function, probes: &[Probe], folder: &Path) {
    let ir = Ir::new(function, None);
    let runtime = Runtime::of_module(&ir, folder);
    let new_pace =
        |_| ir.thread_local("polly_rs.profile.pace", ir.int_type(64).array(Sampling::WORDS), false);
    let paces: Vec<_> = probes.iter().map(new_pace).collect();
    // One nest's exit may be the next one's entry, and only the head of a split block keeps its name.
    probes.iter().zip(&paces).for_each(|(probe, &pace)| probe.enter(&ir, &runtime, pace));
    probes.iter().zip(&paces).for_each(|(probe, &pace)| probe.leave(&ir, &runtime, pace));
    let variables = probes.iter().flat_map(|probe| [probe.start, probe.failure, probe.covered_before]);
    function.promote(&variables.map(|variable| variable.slot).collect::<Vec<_>>());
}

/// Emits code that may branch, in the middle of a block.
fn insert(ir: &Ir, before: Value, location: Option<Location>, code: impl FnOnce()) {
    let head = before.block().expect("an instruction");
    let tail = head.split_before(before);
    head.terminator().erase();
    ir.move_to(head);
    ir.set_location(location);
    code();
    ir.jump(tail);
}

fn rarely(ir: &Ir, condition: Value, then: impl FnOnce()) {
    let after = ir.begin_rarely(condition);
    then();
    ir.rejoin(after);
}

fn read(ir: &Ir, address: Value) -> Value {
    ir.load(ir.int_type(64), address, 8)
}
