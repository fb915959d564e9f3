//! Which version to run next, given the samples so far.
//!
//! Each class of sizes has a version that is running, its recent cost, and the cost of its rival when
//! that last ran. The rival gets a trial once the time since the last one would pay for the expected
//! loss a hundred times over. So a rival that looks faster gets one at once, and one that is 50 times
//! slower gets one in 5,000 samples. Until the original has run, a `Guess` stands for its cost.
//!
//! Threads share the records through relaxed atomics, without a lock. A race can spoil a figure, which
//! costs a wrong choice until the next trial, and never a wrong result.

use llvm_bridge::{Function, Opcode, Type, Value};

use crate::codegen::ir::Ir;

/// A cost is the time of a run over its work, in units of one over this.
pub const UNIT_COST: i64 = 1 << 10;
/// The time before a trial, over what the trial is expected to lose.
const PATIENCE: i64 = 100;
/// Samples between the trials of two versions that seem equally fast.
const LEAST_WAIT: i64 = 8;
/// The fewest samples between two trials of the original. On a busy machine, new loops often seem to
/// have fallen behind.
const RESPITE: i64 = 32;
/// The original gets its first trial at once if it is expected to cost less than this many runs of the new
/// loops, and if both such a run and the expected loss take fewer ticks than this. A program hardly feels that.
const CLOSE_RATIO: i64 = 4;
const BRIEF_TICKS: i64 = 1 << 25;
/// A nest whose original has so often taken twice as long gets no more such trials, in any class. A recursive
/// algorithm has dozens of classes, with a few runs in each.
const MOST_DEFEATS: i64 = 2;
/// With this bound, nothing below overflows.
const MOST_TICKS: i64 = 1 << 40;

const CLASS_BITS: i64 = 5;
const LINE_WORDS: i64 = 8;

#[derive(Clone, Copy)]
enum ClassField {
    Key,
    RunsOriginal,
    IsTrial,
    /// The last sample, and the estimate, of the version that ran before any present trial.
    Last,
    Own,
    /// Zero until the original has run.
    Rival,
    Credit,
}

/// What the original is taken to cost: the cost model's estimate, but at least the new loops' cost
/// times `least_ratio`. Ratios are in sixteenths, and at most 256.
#[derive(Clone, Copy)]
struct Guess {
    estimate: Value,
    least_ratio: Value,
    predicted_ratio: Value,
}

impl Guess {
    fn cost(self, ir: &Ir, new_cost: Value) -> Value {
        ir.extreme("smax", [self.estimate, times(ir, new_cost, self.least_ratio)])
    }

    /// New loops that beat their own estimate may just have less to do, and then so has the original.
    fn is_trial_cheap(self, ir: &Ir, new_cost: Value, work: Value) -> Value {
        let cost = ir.extreme("smin", [self.estimate, times(ir, new_cost, self.predicted_ratio)]);
        let brief_cost = ir.binary(Opcode::LLVMUDiv, ir.int(BRIEF_TICKS * UNIT_COST), work);
        ir.all([
            ir.less(cost, ir.mul(new_cost, ir.int(CLOSE_RATIO))),
            ir.less(ir.extreme("smax", [ir.sub(cost, new_cost), new_cost]), brief_cost),
        ])
    }
}

fn times(ir: &Ir, cost: Value, sixteenths: Value) -> Value {
    ir.floor_divide(ir.mul(cost, sixteenths), ir.int(16))
}

/// What is known about one nest: a line that says which classes run the original and counts its defeats, then a line a class.
#[derive(Clone, Copy)]
pub struct Records(pub Value);

impl Records {
    pub fn ty(ir: &Ir) -> Type {
        ir.int_type(64).array((LINE_WORDS * (1 + (1 << CLASS_BITS))) as u64)
    }

    /// One bit for each class. It is zero for most nests, and nothing more is read then.
    pub fn classes_on_original(self, ir: &Ir) -> Value {
        ir.load_relaxed(ir.int_type(64), self.0)
    }

    fn defeats(self, ir: &Ir) -> Value {
        ir.word_at(self.0, 1)
    }

    pub fn runs_original(self, ir: &Ir, key: Value) -> Value {
        let class = self.class(ir, key);
        ir.all([
            ir.equal(class.get(ir, ClassField::Key), key),
            ir.is_set(class.get(ir, ClassField::RunsOriginal)),
        ])
    }

    fn class(self, ir: &Ir, key: Value) -> Class {
        let index = ir.hash(key, CLASS_BITS);
        let line = ir.offset(self.0, ir.mul(ir.add(index, ir.int(1)), ir.int(8 * LINE_WORDS)));
        Class { line, bit: ir.binary(Opcode::LLVMShl, ir.int(1), index) }
    }

    /// Every run reads this line, so it is written only when it changes.
    fn publish(self, ir: &Ir, class: Class) {
        let old = self.classes_on_original(ir);
        let others = ir.sub(old, ir.binary(Opcode::LLVMAnd, old, class.bit));
        let new = ir.add(others, ir.mul(class.bit, class.get(ir, ClassField::RunsOriginal)));
        ir.when(ir.not(ir.equal(old, new)), || ir.store_relaxed(new, self.0));
    }
}

#[derive(Clone, Copy)]
struct Class {
    line: Value,
    bit: Value,
}

impl Class {
    fn get(self, ir: &Ir, field: ClassField) -> Value {
        ir.load_relaxed(ir.int_type(64), ir.word_at(self.line, field as i64))
    }

    fn set(self, ir: &Ir, field: ClassField, value: Value) {
        ir.store_relaxed(value, ir.word_at(self.line, field as i64));
    }

    fn start_over(self, ir: &Ir, key: Value) {
        for field in [
            ClassField::RunsOriginal,
            ClassField::IsTrial,
            ClassField::Last,
            ClassField::Own,
            ClassField::Rival,
            ClassField::Credit,
        ] {
            self.set(ir, field, ir.int(0));
        }
        self.set(ir, ClassField::Key, key);
    }

    fn switch(self, ir: &Ir) {
        self.set(ir, ClassField::RunsOriginal, ir.sub(ir.int(1), self.get(ir, ClassField::RunsOriginal)));
    }

    fn end_trial(self, ir: &Ir, cost: Value, defeats: Value) {
        let own = self.get(ir, ClassField::Own);
        let is_first = ir.not(ir.is_set(self.get(ir, ClassField::Rival)));
        ir.when(ir.all([is_first, ir.less(ir.add(own, own), cost)]), || {
            ir.store_relaxed(ir.add(ir.load_relaxed(ir.int_type(64), defeats), ir.int(1)), defeats)
        });
        let wins = ir.less(cost, own);
        self.set(ir, ClassField::Rival, ir.select(wins, own, cost));
        ir.if_else(
            wins,
            || [ClassField::Own, ClassField::Last].into_iter().for_each(|field| self.set(ir, field, cost)),
            || self.switch(ir),
        );
        [ClassField::IsTrial, ClassField::Credit]
            .into_iter()
            .for_each(|field| self.set(ir, field, ir.int(0)));
    }

    /// The new loops count as the better of two samples, since one may have met page faults or an
    /// interrupt, and a needless trial of the original can be dear. The original counts as its mean,
    /// since its time can swing with the data.
    fn go_on(self, ir: &Ir, cost: Value, work: Value, is_original: Value, guess: Guess, defeats: Value) {
        let mean = ir.floor_divide(ir.add(self.get(ir, ClassField::Own), cost), ir.int(2));
        let own = ir.select(
            ir.is_set(is_original),
            mean,
            ir.extreme("smin", [cost, self.get(ir, ClassField::Last)]),
        );
        let credit = ir.add(self.get(ir, ClassField::Credit), own);
        for (field, value) in [(ClassField::Last, cost), (ClassField::Own, own), (ClassField::Credit, credit)]
        {
            self.set(ir, field, value);
        }
        let rival = self.get(ir, ClassField::Rival);
        let loss = ir.sub(ir.select(ir.is_set(rival), rival, guess.cost(ir, own)), own);
        let wait = ir.add(ir.mul(loss, ir.int(PATIENCE)), ir.mul(own, ir.int(LEAST_WAIT)));
        let has_won_before = ir.all([ir.is_set(rival), ir.not(ir.is_set(is_original))]);
        let wait =
            ir.extreme("smax", [wait, ir.select(has_won_before, ir.mul(own, ir.int(RESPITE)), ir.int(0))]);
        let is_in_doubt = ir.less(ir.load_relaxed(ir.int_type(64), defeats), ir.int(MOST_DEFEATS));
        let is_cheap = ir.all([ir.not(ir.is_set(rival)), is_in_doubt, guess.is_trial_cheap(ir, own, work)]);
        ir.when(ir.binary(Opcode::LLVMOr, is_cheap, ir.at_most(wait, credit)), || {
            self.set(ir, ClassField::IsTrial, ir.int(1));
            self.switch(ir);
        });
    }
}

/// `learn(records, key, is_original, ticks, work, estimate, least_ratio, predicted_ratio)` takes in one sample.
pub fn learn(ir: &Ir) -> Function {
    let word = ir.int_type(64);
    let parameters = [ir.pointer_type(), word, word, word, word, word, word, word];
    ir.routine(
        "polly_rs.learn",
        ir.void_type(),
        parameters,
        |ir, [records, key, is_original, ticks, work, estimate, least_ratio, predicted_ratio]| {
            // The thread may have moved to a core whose counter is behind.
            ir.return_if(ir.at_most(ticks, ir.int(0)), None);
            let scaled = ir.mul(ir.extreme("smin", [ticks, ir.int(MOST_TICKS)]), ir.int(UNIT_COST));
            let cost = ir.add(ir.binary(Opcode::LLVMUDiv, scaled, work), ir.int(1));
            let (records, class) = (Records(records), Records(records).class(ir, key));
            ir.when(ir.not(ir.equal(class.get(ir, ClassField::Key), key)), || class.start_over(ir, key));
            // The other version ran if the guard failed, or if another thread has switched since.
            ir.when(ir.equal(class.get(ir, ClassField::RunsOriginal), is_original), || {
                let is_trial = ir.is_set(class.get(ir, ClassField::IsTrial));
                let (guess, defeats) =
                    (Guess { estimate, least_ratio, predicted_ratio }, records.defeats(ir));
                ir.if_else(
                    is_trial,
                    || class.end_trial(ir, cost, defeats),
                    || class.go_on(ir, cost, work, is_original, guess, defeats),
                );
            });
            records.publish(ir, class);
            None
        },
    )
}
