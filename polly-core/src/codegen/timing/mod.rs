//! Times a nest now and then, so that the program keeps the faster of its two versions.
//!
//! Most runs only subtract their work from a countdown, and read one word. The run that ends a
//! countdown is timed, and `policy` learns from it. So the clock is read about once in `PERIOD` cycles,
//! and for every run that is longer than that.
//!
//! Valid only where both versions give the same bits, since the choice differs from run to run.

mod policy;
mod workload;

use llvm_bridge::{Block, Opcode, Value};
use policy::{Records, UNIT_COST};
use polly_plan::budget;
use polly_plan::machine::Machine;
use polly_plan::math::Var;
use polly_plan::model::{Model, Purpose, Stmt, Storage};
use polly_plan::options::Options;
use polly_plan::plan::Prediction;
use workload::Workload;

use super::Change;
use super::guard::Guard;
use super::ir::Ir;

/// The fewest predicted cycles from one sample to the next, as a power of two. A sample takes about
/// 150, and a version with wider vectors may be four times as fast as predicted.
const PERIOD_BITS: i64 = 17;
/// After a sample of more ticks than this, the next run is timed too, however short it is predicted to be.
const LONG_RUN: i64 = 1 << 15;
/// Countdowns are in fractions of a cycle, so many bits below one.
const FRACTION_BITS: i64 = 4;
/// With fewer points than this, a nest's data is taken to be in the caches.
const CACHED_POINTS: i64 = 1 << 15;
/// There are so many countdowns, as a power of two, each in a cache line of its own. A thread finds
/// its own by its stack. Thread-local storage would need the loader's help, and may allocate.
const COUNTDOWN_BITS: i64 = 8;
/// An extent that takes more steps than this to find is left out.
const WORKLOAD_STEPS: u64 = 50_000;
const LINE_BYTES: u32 = 64;
/// Below this, a needless trial of the original loses no more than a run and a half.
const MODEST_GAIN: f64 = 2.5;

/// The words of a sample.
#[derive(Clone, Copy)]
enum Sample {
    /// Zero unless this run is being timed.
    Start,
    Key,
    Points,
}

pub struct Timer<'a> {
    workload: Workload,
    prediction: Prediction,
    least_ratio: f64,
    predicted_ratio: f64,
    clock: Option<&'a str>,
    records: Records,
    sample: Value,
}

impl<'a> Timer<'a> {
    /// None, if the nest is not to be timed. `ir` is before the guard.
    pub fn new(ir: &Ir, change: &Change, machine: &Machine, options: &'a Options) -> Option<Self> {
        let is_wanted = options.timing && !options.process_unprofitable && !options.verify;
        // A kernel or a real-time thread wants the same code to run each time.
        let has_clock = options.timing_clock.is_some()
            || (machine.has_heap && (ir.is_x86() || (ir.is_aarch64() && ir.can_assemble())));
        let prediction =
            change.program.prediction.filter(|_| is_wanted && has_clock && !change.site.rounding.is_open)?;
        let timer = Self {
            workload: budget::with_steps(WORKLOAD_STEPS, || Workload::of(&change.program.model)).0,
            prediction,
            least_ratio: least_ratio(&change.lifted, prediction),
            predicted_ratio: predicted_ratio(&change.lifted, prediction),
            clock: options.timing_clock.as_deref(),
            records: Records(ir.global("polly_rs.timing", Records::ty(ir)).with_alignment(LINE_BYTES)),
            sample: ir.slot(ir.int_type(64).array(3), 8),
        };
        // The original may be entered in its middle, and left by a side way.
        [&ir.at_entry(), ir].into_iter().for_each(|ir| timer.set(ir, Sample::Start, ir.int(0)));
        Some(timer)
    }

    /// What the guard must be able to read before `start`.
    pub fn params(&self) -> Vec<Var> {
        self.workload.params()
    }

    /// Goes to `original` if that has been faster. The rest of the guard counts as the new loops' time.
    /// Returns whether this is a short first run.
    pub fn start(&self, guard: &mut Guard, original: Block) -> Value {
        let sizes = self.workload.evaluate(guard);
        guard.branch(Purpose::NoWrap);
        let (ir, word) = (&guard.ir, guard.ir.int_type(64));
        let points = sizes.points(ir);
        let cycles = self.prediction.new_cycles()[0];
        let charge = ((cycles * f64::from(1 << FRACTION_BITS)) as i64).clamp(1, 1 << 20);
        let (work, new) = (ir.mul(points, ir.int(charge)), ir.new_block("polly.timed"));
        let skipping = skip_short_first_run(ir, work, new);
        let countdown = self.countdown(ir);
        let left = ir.sub(ir.load_relaxed(word, countdown), work);
        ir.store_relaxed(left, countdown);
        let is_due = ir.less(left, ir.int(0));

        let needs_class = ir.binary(Opcode::LLVMOr, is_due, ir.is_set(self.records.classes_on_original(ir)));
        let usual = ir.begin_rarely(needs_class);
        let key = sizes.key(ir);
        ir.when(is_due, || {
            let now = self.now(ir);
            [(Sample::Start, now), (Sample::Key, key), (Sample::Points, points)]
                .into_iter()
                .for_each(|(word, value)| self.set(ir, word, value));
            // Uneven, so that nests which take turns do not fall into step with it.
            let bits = PERIOD_BITS + FRACTION_BITS;
            ir.store_relaxed(ir.add(ir.int(1 << bits), ir.hash(now, bits)), countdown);
        });
        ir.branch(self.records.runs_original(ir, key), original, usual);
        ir.move_to(usual);
        ir.rejoin(new);
        ir.phi(ir.int_type(1), &[(ir.truth(true), skipping), (ir.truth(false), usual)])
    }

    pub fn stop(&self, ir: &Ir, is_original: bool) {
        let after = ir.begin_rarely(ir.is_set(self.get(ir, Sample::Start)));
        let ticks = ir.sub(self.now(ir), self.get(ir, Sample::Start));
        self.set(ir, Sample::Start, ir.int(0));
        ir.when(ir.less(ir.int(LONG_RUN), ticks), || ir.store_relaxed(ir.int(0), self.countdown(ir)));
        let (key, points) = (self.get(ir, Sample::Key), self.get(ir, Sample::Points));
        let [cached, streamed] = self
            .prediction
            .original_cycles
            .map(|cycles| ir.int(((cycles * UNIT_COST as f64) as i64).clamp(1, 1 << 40)));
        // Where the prediction was a guess, the original is taken at its best, and so gets an early trial.
        let is_small = ir.less(points, ir.int(CACHED_POINTS));
        let expected = if self.least_ratio == 0.0 { cached } else { ir.select(is_small, cached, streamed) };
        let [least, predicted] = [self.least_ratio, self.predicted_ratio]
            .map(|ratio| ir.int((16.0 * ratio.clamp(0.0, 16.0)) as i64));
        ir.call_function(
            policy::learn(ir),
            &[self.records.0, key, ir.int(is_original.into()), ticks, points, expected, least, predicted],
        );
        ir.rejoin(after);
    }

    fn countdown(&self, ir: &Ir) -> Value {
        let lines = ir.int_type(64).array(8 << COUNTDOWN_BITS);
        let all = ir.shared_global("polly_rs.countdowns", lines).with_alignment(LINE_BYTES);
        let stack = ir.binary(Opcode::LLVMLShr, ir.address(self.sample), ir.int(16));
        ir.offset(all, ir.mul(ir.hash(stack, COUNTDOWN_BITS), ir.int(LINE_BYTES.into())))
    }

    /// In cycles, roughly.
    fn now(&self, ir: &Ir) -> Value {
        /// AArch64's counter has a rate of its own, and says nothing of the core's.
        const USUAL_HERTZ: i64 = 3_000_000_000;
        let word = ir.int_type(64);
        let register = |name| ir.assembly(&format!("mrs $0, {name}"), "=r", &[word], &[]);
        match self.clock {
            Some(name) => ir.call(name, word, &[]),
            None if ir.is_x86() => ir.intrinsic("readcyclecounter", &[], &[]),
            None => {
                let hertz = ir.extreme("umax", [register("cntfrq_el0"), ir.int(1)]);
                ir.mul(register("cntvct_el0"), ir.binary(Opcode::LLVMUDiv, ir.int(USUAL_HERTZ), hertz))
            }
        }
    }

    fn get(&self, ir: &Ir, word: Sample) -> Value {
        ir.load(ir.int_type(64), ir.word_at(self.sample, word as i64), 8)
    }

    fn set(&self, ir: &Ir, word: Sample, value: Value) {
        ir.store(value, ir.word_at(self.sample, word as i64), 8);
    }
}

/// The first touch of the records faults their pages in, which takes longer than a short run. This flag is
/// not zero, so it lies among the data that the loader has written already. Returns the block that skips.
fn skip_short_first_run(ir: &Ir, work: Value, new_loops: Block) -> Block {
    let is_first = ir.global_from("polly_rs.is_first_run", ir.int(1));
    let timed = ir.begin_rarely(ir.is_set(ir.load_relaxed(ir.int_type(64), is_first)));
    ir.store_relaxed(ir.int(0), is_first);
    let skipping = ir.block();
    ir.branch(ir.less(work, ir.int(1 << (PERIOD_BITS + FRACTION_BITS))), new_loops, timed);
    ir.move_to(timed);
    skipping
}

/// The least that the original is expected to cost, over the new loops' cost, before it has been timed.
///
/// New loops that fall behind the estimate for the original may only have met a slow machine, on which
/// the original is slow too. So an eighth of the predicted gain is still believed, unless the data
/// decides what runs or what is read, and the prediction was a guess. A modest gain is not believed
/// either: it is soon lost to what the model leaves out, and a trial costs little.
fn least_ratio(model: &Model, prediction: Prediction) -> f64 {
    let follows_data = |stmt: &Stmt| {
        let accesses = stmt.accesses(&model.exprs);
        let addresses = accesses.iter().flat_map(|access| &access.dynamics).map(|dynamic| dynamic.value);
        !model.exprs.loads(&addresses.chain(stmt.place.when.iter().copied()).collect::<Vec<_>>()).is_empty()
    };
    let gain = prediction.cached.max(prediction.streamed);
    if gain < MODEST_GAIN || model.stmts.iter().any(follows_data) {
        0.0
    } else {
        (1.0 + (gain - 1.0) / 8.0).clamp(1.0, 16.0)
    }
}

/// The gain to count on when the cost of a trial is judged. That from an allocation which is gone shrinks with
/// the length of its array, and the cost model takes that to be short.
fn predicted_ratio(model: &Model, prediction: Prediction) -> f64 {
    let had_temporaries = model.arrays.iter().any(|array| matches!(array.storage, Storage::Scratch { .. }));
    if had_temporaries { 1.0 } else { prediction.cached.max(prediction.streamed) }
}
