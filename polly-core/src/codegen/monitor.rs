//! Counts how each nest ran, and prints that when the program ends.

use llvm_bridge::{Block, Value};
use polly_plan::model::Purpose;
use polly_plan::options::{Extension, Options};
use polly_plan::plan::Prediction;

use super::ir::Ir;

#[derive(Clone, Copy, PartialEq)]
pub enum Counter {
    New,
    Original,
    Nanoseconds,
    /// Runs of the new loops that were compared with the original.
    Compared,
    /// Runs of the new loops that took the version for an extension.
    Wider(Extension),
    /// Runs of the original because it had been faster, or to see whether it is.
    Timed,
    Failed(Purpose),
    /// Runs of the new loops that were on a GPU.
    Device,
}

impl Counter {
    /// In the order in which they are printed.
    fn all() -> impl Iterator<Item = Counter> {
        let fixed = [Self::New, Self::Original, Self::Nanoseconds, Self::Compared, Self::Timed];
        fixed
            .into_iter()
            .chain(Extension::WIDEST_FIRST.map(Self::Wider))
            .chain(Purpose::ALL.map(Self::Failed))
            .chain([Self::Device])
    }

    fn name(self) -> String {
        match self {
            Self::New => "new".to_owned(),
            Self::Original => "original".to_owned(),
            Self::Nanoseconds => "nanoseconds".to_owned(),
            Self::Compared => "compared".to_owned(),
            Self::Device => "gpu".to_owned(),
            Self::Timed => "by-timing".to_owned(),
            Self::Wider(extension) => extension.name().to_owned(),
            Self::Failed(purpose) => format!("failed-{}", purpose.words().0),
        }
    }

    fn address(self, ir: &Ir, counters: Value) -> Value {
        ir.word_at(counters, Self::all().position(|counter| counter == self).expect("it is listed") as i64)
    }
}

pub struct Monitor {
    counters: Value,
    /// Holds when the clock was started, or zero: a run of nests can also be entered in its middle.
    start: Value,
}

impl Monitor {
    /// Starts the clock.
    pub fn new(ir: &Ir, place: &str, options: &Options, prediction: Option<Prediction>) -> Self {
        let wanted = || Counter::all().filter(|&counter| counter != Counter::Device || options.gpu);
        let counters = ir.global("polly_rs.counters", ir.int_type(64).array(wanted().count() as u64));
        ir.run_at_exit(ir.new_routine("polly_rs.report", ir.void_type(), [], |ir, []| {
            ir.print("polly-rs: %s:", &[ir.string(place)]);
            for counter in wanted() {
                let count = ir.load_relaxed(ir.int_type(64), counter.address(ir, counters));
                let print = || ir.print(&format!(" {}=%lld", counter.name()), &[count]);
                match counter {
                    Counter::New | Counter::Original | Counter::Nanoseconds | Counter::Device => print(),
                    Counter::Compared if options.verify => print(),
                    _ => ir.when(ir.is_set(count), print),
                }
            }
            if let Some(Prediction { cached, streamed, .. }) = prediction {
                ir.print(&format!(" cached-gain={cached:.2} streamed-gain={streamed:.2}"), &[]);
            }
            ir.print("\n", &[]);
            None
        }));
        let start = ir.slot(ir.int_type(64), 8);
        ir.at_entry().store(ir.int(0), start, 8);
        ir.store(ir.now(), start, 8);
        Self { counters, start }
    }

    pub fn count(&self, ir: &Ir, counter: Counter) {
        self.add(ir, counter, ir.int(1));
    }

    /// A block that counts these, and goes on to `next`.
    pub fn on_the_way(&self, ir: &Ir, counters: &[Counter], next: Block) -> Block {
        let ir = ir.fork();
        ir.move_to(ir.new_block("polly.counted"));
        counters.iter().for_each(|&counter| self.count(&ir, counter));
        ir.jump(next);
        ir.block()
    }

    pub fn stop_clock(&self, ir: &Ir) {
        let start = ir.load(ir.int_type(64), self.start, 8);
        self.add(
            ir,
            Counter::Nanoseconds,
            ir.select(ir.at_most(ir.int(1), start), ir.sub(ir.now(), start), ir.int(0)),
        );
        ir.store(ir.int(0), self.start, 8);
    }

    fn add(&self, ir: &Ir, counter: Counter, amount: Value) {
        ir.atomic_add(counter.address(ir, self.counters), amount);
    }
}
