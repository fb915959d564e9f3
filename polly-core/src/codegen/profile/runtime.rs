//! The routines that a profiled module carries: they count what the probes measure, and write it out.
//!
//! The counts are written when the program ends, and at growing intervals before, so that one that
//! is killed leaves a profile too. Writing takes them back to zero.

use std::path::Path;

use llvm_bridge::{Function, Opcode, Value};
use polly_plan::model::Purpose;
use polly_records::EXTENSION;

use super::read;
use crate::codegen::ir::Ir;

/// A nest's time between two of its timed runs. Timing one takes about 100 ns, so it costs 0.2%.
const NANOSECONDS_A_SAMPLE: i64 = 50_000;
/// No more than this share of a nest's runs so far is skipped at once, which bounds the error of its count.
const RUNS_A_SKIPPED_RUN: i64 = 256;
const FIRST_WRITE_NANOSECONDS: i64 = 1_000_000_000;

/// The words that each thread has for each nest.
#[derive(Clone, Copy)]
pub enum Sampling {
    /// The runs to skip before the next timed one, and what that number started at.
    Countdown,
    Period,
    /// The time in the nests inside it, since its last timed run.
    Inner,
    LastStop,
    Runs,
    Nanoseconds,
}

impl Sampling {
    pub const WORDS: u64 = Self::Nanoseconds as u64 + 1;

    pub fn address(self, ir: &Ir, pace: Value) -> Value {
        ir.word_at(pace, self as i64)
    }
}

/// The words that all threads share for each nest. Those that have run are in a list.
#[derive(Clone, Copy)]
pub enum Tally {
    Next,
    /// Null until it is in the list.
    Format,
    Runs,
    Nanoseconds,
    /// The first of one word for each `Purpose`. One more after them counts the runs on a GPU.
    Failures,
}

impl Tally {
    pub const WORDS: u64 = Self::Failures as u64 + Purpose::ALL.len() as u64 + 1;

    fn address(self, ir: &Ir, tally: Value) -> Value {
        ir.word_at(tally, self as i64)
    }
}

/// The words of a module.
#[derive(Clone, Copy)]
enum State {
    FirstTally,
    Begun,
    NextWrite,
}

pub struct Runtime {
    /// `start() -> time`
    pub start: Function,
    /// `stop(start, failure, pace, tally, format)`
    pub stop: Function,
    /// The time that the thread has spent in all nests. Every module of the program shares it.
    pub covered: Value,
}

impl Runtime {
    pub fn of_module(ir: &Ir, folder: &Path) -> Self {
        const COVERED: &str = "polly_rs.profile.covered";
        let (word, pointer) = (ir.int_type(64), ir.pointer_type());
        let covered = ir.find_global(COVERED).unwrap_or_else(|| ir.thread_local(COVERED, word, true));
        // The second reading tells what a reading costs, which is no part of the nest's time.
        let start = ir.routine("polly_rs.profile.start", word, [], |ir, []| {
            let (first, second) = (ir.now(), ir.now());
            Some(ir.add(second, ir.sub(second, first)))
        });
        let parameters = [word, word, pointer, pointer, pointer];
        let stop = ir.routine("polly_rs.profile.stop", ir.void_type(), parameters, |ir, arguments| {
            let [start, failure, pace, tally, format] = arguments;
            let (end, module) = (ir.now(), Module::new(ir, folder));
            let (runs, own_time) = estimate(ir, pace, start, end);
            let covered = ir.own_copy(covered);
            ir.store(ir.add(read(ir, covered), own_time), covered, 8);
            ir.atomic_add(Tally::Runs.address(ir, tally), runs);
            ir.atomic_add(Tally::Nanoseconds.address(ir, tally), own_time);
            ir.when(ir.is_set(failure), || {
                let purpose = ir.mul(ir.sub(failure, ir.int(1)), ir.int(8));
                ir.atomic_add(ir.offset(Tally::Failures.address(ir, tally), purpose), runs);
            });
            module.enlist(ir, tally, format);
            module.write_when_due(ir, end);
            None
        });
        Self { start, stop, covered }
    }
}

/// The runs since the last timed one, and their time without inner nests. Sets the next countdown.
fn estimate(ir: &Ir, pace: Value, start: Value, end: Value) -> (Value, Value) {
    let get = |word: Sampling| read(ir, word.address(ir, pace));
    let set = |word: Sampling, value| ir.store(value, word.address(ir, pace), 8);
    let at_least = |least, value| ir.extreme("smax", [value, ir.int(least)]);
    let divide = |dividend, divisor| ir.binary(Opcode::LLVMUDiv, dividend, divisor);

    let (elapsed, runs) =
        (at_least(1, ir.sub(end, start)), ir.sub(get(Sampling::Period), get(Sampling::Countdown)));
    // If this run was interrupted, the skipped ones were not: they fit in the time since the last stop.
    let since = at_least(0, ir.sub(start, get(Sampling::LastStop)));
    let skipped = ir.extreme("smin", [ir.mul(at_least(0, ir.sub(runs, ir.int(1))), elapsed), since]);
    let time = ir.add(elapsed, skipped);
    let own_time = ir.sub(time, get(Sampling::Inner));

    let (all_runs, all_time) = (ir.add(get(Sampling::Runs), runs), ir.add(get(Sampling::Nanoseconds), time));
    let longest = ir.extreme(
        "smin",
        [
            divide(all_runs, ir.int(RUNS_A_SKIPPED_RUN)),
            divide(ir.mul(all_runs, ir.int(NANOSECONDS_A_SAMPLE)), all_time),
        ],
    );
    // A fixed period could fall in step with a cycle of sizes.
    let noise = ir.hash(end, 32);
    let period =
        ir.sub(longest, ir.binary(Opcode::LLVMURem, noise, ir.add(divide(longest, ir.int(2)), ir.int(1))));
    let words = [
        Sampling::Countdown,
        Sampling::Period,
        Sampling::Inner,
        Sampling::LastStop,
        Sampling::Runs,
        Sampling::Nanoseconds,
    ];
    for (word, value) in words.into_iter().zip([period, period, ir.int(0), end, all_runs, all_time]) {
        set(word, value);
    }
    (runs, own_time)
}

struct Module {
    state: Value,
    write: Function,
}

impl Module {
    fn new(ir: &Ir, folder: &Path) -> Self {
        let state = ir.global("polly_rs.profile.state", ir.int_type(64).array(State::NextWrite as u64 + 1));
        let procedure = |name: &str, body: &dyn Fn(&Ir)| {
            ir.new_routine(&format!("polly_rs.profile.{name}"), ir.void_type(), [], |ir, []| {
                body(ir);
                None
            })
        };
        let write = procedure("write", &|ir| write(ir, state, folder));
        // The counts so far are the parent's to write.
        let forked = procedure("forked", &|ir| drain(ir, state, |_, _| {}));
        ir.run_at_exit(write);
        ir.run_at_start(procedure("begin", &|ir| {
            let (now, none) = (ir.now(), ir.pointer_type().zero());
            ir.store_relaxed(now, ir.word_at(state, State::Begun as i64));
            ir.store_relaxed(
                ir.add(now, ir.int(FIRST_WRITE_NANOSECONDS)),
                ir.word_at(state, State::NextWrite as i64),
            );
            ir.call("pthread_atfork", ir.int_type(32), &[none, none, forked.as_value()]);
        }));
        Self { state, write }
    }

    fn word(&self, ir: &Ir, word: State) -> Value {
        ir.word_at(self.state, word as i64)
    }

    fn enlist(&self, ir: &Ir, tally: Value, format: Value) {
        let mark = Tally::Format.address(ir, tally);
        ir.when(ir.not(ir.is_set(ir.load_relaxed(ir.pointer_type(), mark))), || {
            ir.when(ir.not(ir.is_set(ir.atomic_exchange(mark, format))), || {
                let next = ir.atomic_exchange(self.word(ir, State::FirstTally), tally);
                ir.store_release(next, Tally::Next.address(ir, tally));
            });
        });
    }

    fn write_when_due(&self, ir: &Ir, now: Value) {
        let (word, next) = (ir.int_type(64), self.word(ir, State::NextWrite));
        ir.when(ir.less(ir.load_relaxed(word, next), now), || {
            // Of several threads, the one that sees the old time writes.
            let age = ir.sub(now, ir.load_relaxed(word, self.word(ir, State::Begun)));
            let pause = ir.add(ir.int(FIRST_WRITE_NANOSECONDS), ir.floor_divide(age, ir.int(8)));
            ir.when(ir.less(ir.atomic_exchange(next, ir.add(now, pause)), now), || {
                ir.call_function(self.write, &[]);
            });
        });
    }
}

/// Takes the counts out of each tally, and shows them with its format unless they are empty.
fn drain(ir: &Ir, state: Value, show: impl FnOnce(Value, &[Value])) {
    let link = ir.variable(ir.word_at(state, State::FirstTally as i64));
    ir.until_exit(|exit| {
        let tally = ir.load_acquire(ir.pointer_type(), link.get(ir));
        exit.unless(ir.is_set(tally));
        let counts = Tally::Runs as i64..Tally::WORDS as i64;
        let counts: Vec<_> =
            counts.map(|word| ir.atomic_exchange(ir.word_at(tally, word), ir.int(0))).collect();
        let any = counts.iter().fold(ir.int(0), |any, &count| ir.binary(Opcode::LLVMOr, any, count));
        ir.when(ir.is_set(any), || {
            show(ir.load_relaxed(ir.pointer_type(), Tally::Format.address(ir, tally)), &counts)
        });
        link.set(ir, Tally::Next.address(ir, tally));
    });
}

/// Appends to `FOLDER/PID.jsonl`, which is opened only once there is a line for it.
fn write(ir: &Ir, state: Value, folder: &Path) {
    let (int, pointer) = (ir.int_type(32), ir.pointer_type());
    let errno = ir.errno();
    let (saved_errno, file) = (ir.load(int, errno, 4), ir.variable(pointer.zero()));
    let is_first_failure = ir.variable(ir.truth(true));
    drain(ir, state, |format, counts| {
        ir.when(ir.not(ir.is_set(file.get(ir))), || file.set(ir, open(ir, folder)));
        let is_written = ir.variable(ir.truth(false));
        ir.when(ir.is_set(file.get(ir)), || {
            ir.call_variadic("fprintf", int, &[&[file.get(ir), format], counts].concat(), Some(2));
            // One write a line keeps the lines of several modules and threads whole.
            is_written.set(ir, ir.not(ir.is_set(ir.call("fflush", int, &[file.get(ir)]))));
        });
        ir.when(ir.all([ir.not(is_written.get(ir)), is_first_failure.get(ir)]), || {
            let message = format!("polly-rs: cannot write a profile to {}", folder.display());
            ir.call("perror", ir.void_type(), &[ir.string(&message)]);
            is_first_failure.set(ir, ir.truth(false));
        });
    });
    ir.when(ir.is_set(file.get(ir)), || {
        ir.call("fclose", int, &[file.get(ir)]);
    });
    ir.store(saved_errno, errno, 4);
}

fn open(ir: &Ir, folder: &Path) -> Value {
    let int = ir.int_type(32);
    for part in folder.ancestors().collect::<Vec<_>>().iter().rev().filter(|part| part.file_name().is_some())
    {
        ir.call("mkdir", int, &[ir.string(&part.to_string_lossy()), int.int(0o777)]);
    }
    let size = folder.as_os_str().len() as u64 + 32;
    let (path, process) = (ir.slot(ir.int_type(8).array(size), 8), ir.call("getpid", int, &[]));
    let (format, folder) = (ir.string(&format!("%s/%d.{EXTENSION}")), ir.string(&folder.to_string_lossy()));
    ir.call_variadic("snprintf", int, &[path, ir.int(size as i64), format, folder, process], Some(3));
    ir.call("fopen", ir.pointer_type(), &[path, ir.string("ae")])
}
