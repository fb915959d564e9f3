//! Decides inline whether a run goes to the device, so that a program that never offloads loads nothing.

use llvm_bridge::{FloatPredicate, Opcode, Value};
use polly_plan::math::Term;
use polly_plan::model::Purpose;
use polly_plan::schedule::device::{Amount, Estimate, FIXED_NANOSECONDS, START_UP_NANOSECONDS};

use crate::codegen::guard::Guard;
use crate::codegen::ir::Ir;
use crate::codegen::threads::has_lost_threads;
use crate::codegen::version::Setting;

/// About two weeks. Times stop growing here, so that sums of them cannot overflow.
const LONGEST_NANOSECONDS: f64 = 1e15;

/// The words that a region keeps from run to run. The first two are the runtime's `History`.
#[derive(Clone, Copy)]
enum History {
    LeastSaving = 1,
    /// What the device would have saved in all runs so far.
    Forgone,
}

/// What is expected of a run, in nanoseconds. Both times are `i64::MAX` if any size is offloaded.
pub struct Forecast {
    pub history: Value,
    pub time_on_cpu: Value,
    pub saving: Value,
}

impl Forecast {
    pub fn never_ask_again(&self, ir: &Ir) {
        ir.store_relaxed(ir.int(i64::MAX), ir.word_at(self.history, History::LeastSaving as i64));
    }
}

/// Makes the model's checks, and goes on only if the device is expected to win.
pub fn weigh(guard: &mut Guard, estimate: Option<&Estimate>, setting: &Setting) -> Forecast {
    let word = guard.ir.int_type(64);
    let history = guard.ir.global("polly_rs.gpu.history", word.array(History::Forgone as u64 + 1));
    let Some(estimate) = estimate else {
        guard.emit_checks();
        let endless = guard.ir.int(i64::MAX);
        return Forecast { history, time_on_cpu: endless, saving: endless };
    };

    // Small runs, which may be very many, leave after a product or two.
    let counts = estimate.cpu.iter().flat_map(|amount| &amount.counts);
    guard.emit_thresholds(&[], &counts.flat_map(Term::vars).collect::<Vec<_>>());
    let on_one_core = total(guard, &estimate.cpu);
    guard.require(guard.ir.compare_floats(
        FloatPredicate::LLVMRealOGT,
        on_one_core,
        number(&guard.ir, FIXED_NANOSECONDS),
    ));
    guard.branch(Purpose::Size);
    let ir = &guard.ir;
    let time_on_cpu = ir.binary(Opcode::LLVMSDiv, whole(ir, on_one_core), cores(ir, setting));
    let least_saving = ir.load_relaxed(word, ir.word_at(history, History::LeastSaving as i64));
    guard.require(guard.ir.less(least_saving, time_on_cpu));
    guard.branch(Purpose::Size);

    guard.emit_checks();
    let on_device = total(guard, &estimate.device);
    let saving = guard.ir.sub(time_on_cpu, whole(&guard.ir, on_device));
    guard.require(guard.ir.less(least_saving, saving));
    guard.branch(Purpose::Size);
    let ir = &guard.ir;
    let forgone = ir.add(ir.atomic_add(ir.word_at(history, History::Forgone as i64), saving), saving);
    guard.require(guard.ir.at_most(guard.ir.int(START_UP_NANOSECONDS as i64), forgone));
    guard.branch(Purpose::Size);
    Forecast { history, time_on_cpu, saving }
}

/// A device rounds to nearest, keeps subnormals and never traps. A forked child has lost the driver's threads.
pub fn require_usual_environment(guard: &mut Guard) {
    /// In MXCSR: all but the flags, and how a program starts.
    const CONTROL_BITS: i64 = 0xffc0;
    const USUAL_CONTROL: i64 = 0x1f80;
    let ir = &guard.ir;
    let is_usual = if ir.is_x86() {
        let (int, place) = (ir.int_type(32), ir.slot(ir.int_type(32), 4));
        ir.intrinsic("x86.sse.stmxcsr", &[], &[place]);
        ir.equal(
            ir.binary(Opcode::LLVMAnd, ir.load(int, place, 4), int.int(CONTROL_BITS)),
            int.int(USUAL_CONTROL),
        )
    } else {
        ir.equal(ir.intrinsic("aarch64.get.fpcr", &[], &[]), ir.int(0))
    };
    guard.require(guard.ir.all([is_usual, guard.ir.not(has_lost_threads(&guard.ir))]));
    guard.branch(Purpose::Path);
}

fn cores(ir: &Ir, setting: &Setting) -> Value {
    match (&setting.change.program.thread_threshold, setting.options.threads) {
        (None, _) => ir.int(1),
        (Some(_), 0) => {
            let most = ir.resize(ir.call("omp_get_max_threads", ir.int_type(32), &[]), ir.int_type(64));
            ir.extreme("smax", [most, ir.int(1)])
        }
        (Some(_), threads) => ir.int(threads as i64),
    }
}

/// In doubles, in which no product of counts overflows.
fn total(guard: &mut Guard, amounts: &[Amount]) -> Value {
    let mut parts = Vec::new();
    for Amount { nanoseconds, counts } in amounts {
        let counts: Vec<_> =
            counts.iter().map(|count| guard.term(&Term::max([count.clone(), 0.into()]))).collect();
        let ir = &guard.ir;
        let factors = counts.into_iter().map(|count| ir.cast(Opcode::LLVMSIToFP, count, ir.double_type()));
        parts.push(
            factors.fold(number(ir, *nanoseconds), |product, factor| {
                ir.binary(Opcode::LLVMFMul, product, factor)
            }),
        );
    }
    let ir = &guard.ir;
    parts
        .into_iter()
        .reduce(|sum, part| ir.binary(Opcode::LLVMFAdd, sum, part))
        .unwrap_or_else(|| number(ir, 0.0))
}

fn number(ir: &Ir, value: f64) -> Value {
    ir.cast(Opcode::LLVMBitCast, ir.int(value.to_bits().cast_signed()), ir.double_type())
}

fn whole(ir: &Ir, time: Value) -> Value {
    let longest = number(ir, LONGEST_NANOSECONDS);
    let is_short = ir.compare_floats(FloatPredicate::LLVMRealOLT, time, longest);
    ir.cast(Opcode::LLVMFPToSI, ir.select(is_short, time, longest), ir.int_type(64))
}
