//! The guard's loops over tables of row pointers and of indices.

use llvm_bridge::{Function, IntPredicate, Opcode, Value};
use polly_plan::math::Poly;
use polly_plan::model::{Anchor, Purpose, Span, TableRows, Ty};

use super::guard::Guard;
use super::ir::{Ir, mark_loop};

/// An interval is its start and its end.
const INTERVAL_BYTES: i64 = 16;

/// A table's first entry, its stride, and the rows to visit.
struct Entries {
    entries: Value,
    stride: Value,
    first: Value,
    last: Value,
}

impl Entries {
    fn for_each(&self, ir: &Ir, body: impl FnOnce(Value)) {
        ir.count(self.first, self.last, |row| body(ir.offset(self.entries, ir.mul(row, self.stride))));
    }
}

enum Anchors {
    One(Value),
    /// The pointers in these.
    Entries(Entries),
}

impl Anchors {
    fn count(&self, ir: &Ir) -> Value {
        let Self::Entries(rows) = self else { return ir.int(1) };
        ir.add(ir.extreme("smax", [ir.sub(rows.last, rows.first), ir.int(0)]), ir.int(1))
    }
}

/// The same bytes from each of some addresses.
struct Intervals {
    anchors: Anchors,
    ends: [Value; 2],
}

impl Intervals {
    /// Visits those that are not empty. Addresses count as signed, and stop at the limits, which no
    /// object crosses.
    fn for_each(&self, ir: &Ir, body: impl FnOnce([Value; 2])) {
        let word = ir.int_type(64);
        let visit = |anchor: Value| {
            let [start, end] = self.ends.map(|offset| ir.intrinsic("sadd.sat", &[word], &[anchor, offset]));
            ir.when(ir.less(start, end), || body([start, end]));
        };
        match &self.anchors {
            Anchors::One(anchor) => visit(*anchor),
            Anchors::Entries(rows) => rows.for_each(ir, |entry| visit(ir.freeze(ir.load(word, entry, 1)))),
        }
    }
}

impl Guard<'_> {
    fn rows(&mut self, rows: &TableRows) -> Entries {
        let (base, offset) = (self.param(rows.table.base), self.term(&(&rows.table.offset).into()));
        Entries {
            entries: self.ir.offset(base, offset),
            stride: self.ir.int(rows.table.stride),
            first: self.term(&rows.first),
            last: self.term(&rows.last),
        }
    }

    /// The least and the greatest entry. All checks before are made first.
    pub(super) fn extremes(&mut self, table: &TableRows, ty: Ty) -> [Value; 2] {
        if let Some(&known) = self.extremes.get(&(table.clone(), ty)) {
            return known;
        }
        let Entries { entries, stride, first, last } = self.rows(table);
        self.require(self.ir.at_most(first, last));
        self.branch(Purpose::NoOverlap);
        let ir = &self.ir;
        let read = |row: Value| ir.freeze(ir.load(ir.ty(ty), ir.offset(entries, ir.mul(row, stride)), 1));
        let (start, before) = (read(first), ir.block());
        let [header, after] = ["polly.scan", "polly.scanned"].map(|name| ir.new_block(name));
        ir.rejoin(header);
        let [row, least, greatest] =
            [first, start, start].map(|value| ir.phi(value.ty(), &[(value, before)]));
        let (entry, next) = (read(row), ir.add_nsw(row, ir.int(1)));
        let found = [ir.extreme("smin", [least, entry]), ir.extreme("smax", [greatest, entry])];
        for (phi, value) in [(row, next), (least, found[0]), (greatest, found[1])] {
            phi.add_incoming(value, header);
        }
        ir.branch(ir.at_most(next, last), header, after);
        mark_loop(header, false);
        ir.move_to(after);
        self.extremes.insert((table.clone(), ty), found);
        found
    }

    pub(super) fn check_uniform(
        &mut self,
        rows: &TableRows,
        minus: Option<i64>,
        value: &Poly,
        purpose: Purpose,
    ) {
        let (rows, expected) = (self.rows(rows), self.term(&value.into()));
        self.branch(purpose);
        let (ir, failure) = (&self.ir, self.failure(purpose));
        rows.for_each(ir, |entry| {
            let field = |at: i64| ir.load(ir.int_type(64), ir.offset(entry, ir.int(at)), 1);
            let length = minus.map_or_else(|| field(0), |at| ir.sub(field(0), field(at)));
            // Leaves at once: the original might not have read any further either.
            let next = ir.new_block("polly.row");
            ir.branch(ir.compare(IntPredicate::LLVMIntEQ, ir.freeze(length), expected), next, failure);
            ir.move_to(next);
        });
    }

    /// Lists the written intervals in order, and looks the others up among them. Rows often ascend
    /// already, and lie clear of other tables' rows, but need not.
    pub(super) fn check_rows_apart(&mut self, spans: &[(Span, bool)], purpose: Purpose) {
        let (mut written, mut read, mut count) = (Vec::new(), Vec::new(), self.ir.int(1));
        for (span, is_written) in spans {
            let anchors = match &span.anchor {
                Anchor::Rows(rows) => Anchors::Entries(self.rows(rows)),
                _ => Anchors::One(self.anchor(span)),
            };
            if *is_written {
                count = self.ir.add(count, anchors.count(&self.ir));
            }
            let intervals = Intervals { anchors, ends: self.ends(span) };
            if *is_written { &mut written } else { &mut read }.push(intervals);
        }
        self.require(self.ir.at_most(count, self.ir.int(1 << 32)));
        self.branch(purpose);
        let bytes = self.ir.mul(count, self.ir.int(INTERVAL_BYTES));
        let list = self.ir.call_keeping_errno("malloc", self.ir.pointer_type(), &[bytes]);
        self.require(self.ir.compare(IntPredicate::LLVMIntNE, list, list.ty().zero()));
        self.branch(Purpose::Scratch);

        let ir = &self.ir;
        let [filled, lowest, highest, conflicts] =
            [0, i64::MAX, i64::MIN, 0].map(|start| ir.variable(ir.int(start)));
        let note = |is_conflict: Value| {
            conflicts.set(
                ir,
                ir.binary(Opcode::LLVMOr, conflicts.get(ir), ir.resize(is_conflict, ir.int_type(64))),
            );
        };
        for intervals in &written {
            intervals.for_each(ir, |interval @ [start, end]| {
                note(ir.less(start, highest.get(ir)));
                write_interval(ir, list, filled.get(ir), interval);
                filled.set(ir, ir.add(filled.get(ir), ir.int(1)));
                lowest.set(ir, ir.extreme("smin", [lowest.get(ir), start]));
                highest.set(ir, ir.extreme("smax", [highest.get(ir), end]));
            });
        }
        let [filled, lowest, highest] = [filled, lowest, highest].map(|variable| variable.get(ir));
        // Out of order is not yet overlapping.
        ir.when(ir.is_set(conflicts.get(ir)), || {
            ir.call_function(sort_intervals(ir), &[list, filled]);
            conflicts.set(ir, ir.int(0));
            ir.count(ir.int(1), ir.sub(filled, ir.int(1)), |index| {
                let ([_, end], [start, _]) =
                    (read_interval(ir, list, ir.sub(index, ir.int(1))), read_interval(ir, list, index));
                note(ir.less(start, end));
            });
        });
        // The first conflict ends the scan: the original might not have read any further either.
        let failure = ir.new_block("polly.conflict");
        let leave_if = |is_conflict: Value| {
            let next = ir.new_block("polly.row");
            ir.weighted_branch(is_conflict, (failure, 1), (next, 1000));
            ir.move_to(next);
        };
        leave_if(ir.is_set(conflicts.get(ir)));
        for intervals in &read {
            intervals.for_each(ir, |[start, end]| {
                ir.when(ir.all([ir.less(start, highest), ir.less(lowest, end)]), || {
                    leave_if(ir.less(start, ir.call_function(end_of_last_before(ir), &[list, filled, end])));
                });
            });
        }
        let clean = ir.block();
        ir.move_to(failure);
        ir.call_keeping_errno("free", ir.void_type(), &[list]);
        ir.jump(self.failure(purpose));
        ir.move_to(clean);
        ir.call_keeping_errno("free", ir.void_type(), &[list]);
    }
}

fn interval_fields(ir: &Ir, list: Value, index: Value) -> [Value; 2] {
    let interval = ir.offset(list, ir.mul(index, ir.int(INTERVAL_BYTES)));
    [0, 1].map(|field| ir.word_at(interval, field))
}

fn read_interval(ir: &Ir, list: Value, index: Value) -> [Value; 2] {
    interval_fields(ir, list, index).map(|field| ir.load(ir.int_type(64), field, 8))
}

fn write_interval(ir: &Ir, list: Value, index: Value, interval: [Value; 2]) {
    interval
        .into_iter()
        .zip(interval_fields(ir, list, index))
        .for_each(|(value, field)| _ = ir.store(value, field, 8));
}

/// In a sorted list, the end of the last interval that starts below a limit. The first one does.
fn end_of_last_before(ir: &Ir) -> Function {
    let word = ir.int_type(64);
    ir.routine(
        "polly_rs.end_of_last_before",
        word,
        [ir.pointer_type(), word, word],
        |ir, [list, count, limit]| {
            let (first, left) = (ir.variable(ir.int(0)), ir.variable(count));
            ir.until_exit(|exit| {
                exit.unless(ir.less(ir.int(1), left.get(ir)));
                let half = ir.floor_divide(left.get(ir), ir.int(2));
                let middle = ir.add(first.get(ir), half);
                let [start, _] = read_interval(ir, list, middle);
                first.set(ir, ir.select(ir.less(start, limit), middle, first.get(ir)));
                left.set(ir, ir.sub(left.get(ir), half));
            });
            let [_, end] = read_interval(ir, list, first.get(ir));
            Some(end)
        },
    )
}

/// Shell's sort by start, with Gonnet's gaps. Many programs have a `qsort` of their own, and the C
/// library's would spend its time on calls.
fn sort_intervals(ir: &Ir) -> Function {
    let word = ir.int_type(64);
    ir.routine("polly_rs.sort_intervals", ir.void_type(), [ir.pointer_type(), word], |ir, [list, count]| {
        let read = |index: Value| read_interval(ir, list, index);
        let write = |index: Value, interval: [Value; 2]| write_interval(ir, list, index, interval);
        let last_gap = ir.variable(count);
        ir.until_exit(|exit| {
            exit.unless(ir.less(ir.int(1), last_gap.get(ir)));
            let gap = ir.floor_divide(ir.mul(last_gap.get(ir), ir.int(5)), ir.int(11));
            let gap = ir.extreme("smax", [gap, ir.int(1)]);
            last_gap.set(ir, gap);
            ir.count(gap, ir.sub(count, ir.int(1)), |index| {
                let (interval, hole) = (read(index), ir.variable(index));
                ir.until_exit(|exit| {
                    let before = ir.sub(hole.get(ir), gap);
                    exit.unless(ir.at_most(ir.int(0), before));
                    let other = read(before);
                    exit.unless(ir.less(interval[0], other[0]));
                    write(hole.get(ir), other);
                    hole.set(ir, before);
                });
                write(hole.get(ir), interval);
            });
        });
        None
    })
}
