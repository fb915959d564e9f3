//! A list of the cells that a nest writes, each with the value that it had before.
//!
//! A copy of each array's span would be simpler. But a span has gaps, which may be unmapped or belong
//! to another thread, and a wrong store need not lie in any span.
//!
//! Cells of different sizes may overlap. Entries are in the order of their first writes, so going
//! through them backwards leaves each byte with its oldest value.

use llvm_bridge::{Opcode, Type, Value};

use crate::codegen::ir::Ir;

/// A run that writes more cells than this is not compared. They take 48 bytes each.
pub const MOST_CELLS: i64 = 1 << 24;
const FIRST_CAPACITY: i64 = 1 << 10;

/// The words of a journal. All are zero while it is closed.
#[derive(Clone, Copy)]
enum Header {
    IsOpen,
    Entries,
    /// For each hash of an address, the number of its newest entry, from one.
    Buckets,
    Count,
    Capacity,
    Lock,
}
const HEADER_WORDS: i64 = 6;

/// The words of an entry.
#[derive(Clone, Copy)]
enum Field {
    Address,
    Tag,
    /// The cell's first value. In the end, what the original left there.
    Old,
    /// What the new loops left there.
    New,
    Next,
}
const ENTRY_BYTES: i64 = 40;

/// When two different bit patterns still count as the same value.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Integer,
    /// If both are NaN.
    Float,
    /// Copied bits, of floats or of pairs of them for all we know.
    Copy,
    /// Always, since nothing reads the cell after the nest.
    Dead,
}

/// What an entry remembers of the last store to its cell.
#[derive(Clone, Copy)]
pub struct Tag {
    pub array: i64,
    pub content: Content,
    pub bytes: i64,
}

impl Tag {
    pub fn value(self, ir: &Ir) -> Value {
        ir.int(self.array << 8 | (self.content as i64) << 4 | self.bytes)
    }

    pub fn array_of(ir: &Ir, tag: Value) -> Value {
        ir.floor_divide(tag, ir.int(1 << 8))
    }

    pub fn bytes_of(ir: &Ir, tag: Value) -> Value {
        ir.binary(Opcode::LLVMAnd, tag, ir.int(15))
    }

    pub fn holds(ir: &Ir, tag: Value, content: Content) -> Value {
        ir.equal(ir.binary(Opcode::LLVMAnd, tag, ir.int(15 << 4)), ir.int((content as i64) << 4))
    }
}

#[derive(Clone, Copy)]
pub struct Entry(Value);

impl Entry {
    fn get(self, ir: &Ir, field: Field) -> Value {
        ir.load(ir.int_type(64), ir.word_at(self.0, field as i64), 8)
    }

    fn set(self, ir: &Ir, field: Field, value: Value) {
        ir.store(value, ir.word_at(self.0, field as i64), 8);
    }

    pub fn address(self, ir: &Ir) -> Value {
        ir.load(ir.pointer_type(), self.0, 8)
    }

    pub fn tag(self, ir: &Ir) -> Value {
        self.get(ir, Field::Tag)
    }

    /// What the new loops and the original left in the cell.
    pub fn outcomes(self, ir: &Ir) -> [Value; 2] {
        [Field::New, Field::Old].map(|field| self.get(ir, field))
    }

    fn for_own_type(self, ir: &Ir, body: impl Fn(Type)) {
        let bytes = Tag::bytes_of(ir, self.tag(ir));
        for size in [1, 2, 4, 8] {
            ir.when(ir.equal(bytes, ir.int(size)), || body(ir.int_type(8 * size as u32)));
        }
    }

    fn read_into(self, ir: &Ir, field: Field) {
        let address = self.address(ir);
        self.for_own_type(ir, |ty| self.set(ir, field, ir.resize(ir.load(ty, address, 1), ir.int_type(64))));
    }

    fn write_from(self, ir: &Ir, field: Field) {
        let (address, value) = (self.address(ir), self.get(ir, field));
        self.for_own_type(ir, |ty| _ = ir.store(ir.resize(value, ty), address, 1));
    }
}

/// On the stack, so each call and each thread of the program has its own.
#[derive(Clone, Copy)]
pub struct Journal(Value);

impl Journal {
    /// A closed one.
    pub fn new(ir: &Ir) -> Self {
        let journal = Self(ir.slot(ir.int_type(64).array(HEADER_WORDS as u64), 8));
        let entry = ir.at_entry();
        journal.clear(&entry);
        journal.set(&entry, Header::Lock, ir.int(0));
        journal
    }

    pub fn open(self, ir: &Ir) {
        self.set(ir, Header::IsOpen, ir.int(1));
    }

    /// It closes by itself when it grows too large.
    pub fn is_open(self, ir: &Ir) -> Value {
        ir.is_set(self.get(ir, Header::IsOpen))
    }

    pub fn close(self, ir: &Ir) {
        self.call(ir, "close", [], |ir, journal, []| {
            for list in [Header::Entries, Header::Buckets] {
                ir.call_keeping_errno("free", ir.void_type(), &[journal.list(ir, list)]);
            }
            journal.clear(ir);
        });
    }

    /// Comes before each store, of however many cells.
    pub fn note(self, ir: &Ir, address: Value, bytes: Value, tag: Value) {
        self.call(ir, "note", [address, bytes, tag], |ir, journal, [address, bytes, tag]| {
            let done = ir.variable(ir.int(0));
            ir.until_exit(|exit| {
                exit.unless(ir.all([journal.is_open(ir), ir.less(done.get(ir), bytes)]));
                let is_full = ir.equal(journal.get(ir, Header::Count), journal.get(ir, Header::Capacity));
                ir.when(is_full, || {
                    journal.grow(ir);
                    exit.unless(journal.is_open(ir));
                });
                journal.note_cell(ir, ir.offset(address, done.get(ir)), tag);
                done.set(ir, ir.add(done.get(ir), Tag::bytes_of(ir, tag)));
            });
        });
    }

    /// `note` as a function that takes the journal first, and the journal.
    pub fn as_callback(self, ir: &Ir) -> [Value; 2] {
        let (pointer, word) = (ir.pointer_type(), ir.int_type(64));
        let parameters = [pointer, pointer, word, word];
        let note = ir.routine(
            "polly_rs.journal.callback",
            ir.void_type(),
            parameters,
            |ir, [journal, address, bytes, tag]| {
                Self(journal).note(ir, address, bytes, tag);
                None
            },
        );
        [note.as_value(), self.0]
    }

    /// `note`, where several threads run the nest.
    pub fn note_in_turn(self, ir: &Ir, address: Value, bytes: Value, tag: Value) {
        self.call(ir, "note_in_turn", [address, bytes, tag], |ir, journal, [address, bytes, tag]| {
            let lock = ir.word_at(journal.0, Header::Lock as i64);
            ir.until_exit(|exit| {
                exit.unless(ir.is_set(ir.atomic_exchange(lock, ir.int(1))));
                ir.call("sched_yield", ir.int_type(32), &[]);
            });
            journal.note(ir, address, bytes, tag);
            ir.store_release(ir.int(0), lock);
        });
    }

    /// `note` or `note_in_turn`, for the cells whose bits are set in `lanes`.
    pub fn note_lanes(self, ir: &Ir, address: Value, lanes: Value, tag: Value, in_turn: bool) {
        let name = if in_turn { "note_lanes_in_turn" } else { "note_lanes" };
        self.call(ir, name, [address, lanes, tag], |ir, journal, [address, lanes, tag]| {
            let (left, bytes) = (ir.variable(lanes), Tag::bytes_of(ir, tag));
            ir.until_exit(|exit| {
                let lanes = left.get(ir);
                exit.unless(ir.is_set(lanes));
                let lane = ir.intrinsic("cttz", &[lanes.ty()], &[lanes, ir.truth(true)]);
                let note = if in_turn { Self::note_in_turn } else { Self::note };
                note(journal, ir, ir.offset(address, ir.mul(lane, bytes)), bytes, tag);
                left.set(ir, ir.binary(Opcode::LLVMAnd, lanes, ir.sub(lanes, ir.int(1))));
            });
        });
    }

    /// After the new loops: keeps what they left, and gives the cells their first values again.
    /// Returns the number of entries.
    pub fn rewind(self, ir: &Ir) -> Value {
        self.call(ir, "rewind", [], |ir, journal, []| {
            journal.forwards(ir, ir.int(0), |entry| entry.read_into(ir, Field::New));
            journal.backwards(ir, |entry| entry.write_from(ir, Field::Old));
        });
        self.get(ir, Header::Count)
    }

    /// After the original: gives each entry both outcomes. Memory keeps the original's. The entries
    /// from `rewound` on are of cells that only the original wrote.
    pub fn settle(self, ir: &Ir, rewound: Value) {
        self.call(ir, "settle", [rewound], |ir, journal, [rewound]| {
            journal.forwards(ir, rewound, |entry| entry.set(ir, Field::New, entry.get(ir, Field::Old)));
            journal.forwards(ir, ir.int(0), |entry| entry.read_into(ir, Field::Old));
            // The new loops may have written such a cell too, as part of a cell of another size.
            journal.backwards(ir, |entry| entry.write_from(ir, Field::New));
            journal.forwards(ir, ir.int(0), |entry| entry.read_into(ir, Field::New));
            journal.forwards(ir, ir.int(0), |entry| entry.write_from(ir, Field::Old));
        });
    }

    pub fn forwards(self, ir: &Ir, first: Value, body: impl FnOnce(Entry)) {
        ir.count(first, ir.sub(self.get(ir, Header::Count), ir.int(1)), |index| body(self.entry(ir, index)));
    }

    fn backwards(self, ir: &Ir, body: impl FnOnce(Entry)) {
        let count = self.get(ir, Header::Count);
        ir.count(ir.int(1), count, |back| body(self.entry(ir, ir.sub(count, back))));
    }

    fn note_cell(self, ir: &Ir, address: Value, tag: Value) {
        let (word, bucket) = (ir.int_type(64), self.bucket(ir, address, tag));
        let (number, noted) = (ir.variable(ir.load(word, bucket, 8)), ir.new_block("polly.noted"));
        ir.until_exit(|exit| {
            exit.unless(ir.is_set(number.get(ir)));
            let entry = self.entry(ir, ir.sub(number.get(ir), ir.int(1)));
            let is_same_size = ir.equal(Tag::bytes_of(ir, entry.tag(ir)), Tag::bytes_of(ir, tag));
            let other = ir.begin_if(ir.all([ir.equal(entry.address(ir), address), is_same_size]));
            entry.set(ir, Field::Tag, tag);
            ir.jump(noted);
            ir.move_to(other);
            number.set(ir, entry.get(ir, Field::Next));
        });
        let count = self.get(ir, Header::Count);
        let entry = self.entry(ir, count);
        entry.set(ir, Field::Address, address);
        entry.set(ir, Field::Tag, tag);
        entry.read_into(ir, Field::Old);
        self.link(ir, count, bucket);
        self.set(ir, Header::Count, ir.add(count, ir.int(1)));
        ir.rejoin(noted);
    }

    fn link(self, ir: &Ir, index: Value, bucket: Value) {
        self.entry(ir, index).set(ir, Field::Next, ir.load(ir.int_type(64), bucket, 8));
        ir.store(ir.add(index, ir.int(1)), bucket, 8);
    }

    /// Neighbouring cells get neighbouring buckets, which the cache likes; pages are scattered.
    fn bucket(self, ir: &Ir, address: Value, tag: Value) -> Value {
        let (address, word) = (ir.address(address), ir.int_type(64));
        let shift = ir.intrinsic("cttz", &[word], &[Tag::bytes_of(ir, tag), ir.truth(true)]);
        let page = ir.hash(ir.binary(Opcode::LLVMLShr, address, ir.int(12)), 32);
        let hash = ir.add(ir.binary(Opcode::LLVMLShr, address, shift), page);
        let index = ir.binary(Opcode::LLVMAnd, hash, ir.sub(self.get(ir, Header::Capacity), ir.int(1)));
        ir.offset(self.list(ir, Header::Buckets), ir.mul(index, ir.int(8)))
    }

    fn grow(self, ir: &Ir) {
        self.call(ir, "grow", [], |ir, journal, []| {
            let give_up_if = |condition: Value| {
                let after = ir.begin_if(condition);
                journal.close(ir);
                ir.ret(None);
                ir.move_to(after);
            };
            let doubled = ir.mul(journal.get(ir, Header::Capacity), ir.int(2));
            let capacity = ir.extreme("smax", [doubled, ir.int(FIRST_CAPACITY)]);
            give_up_if(ir.less(ir.int(MOST_CELLS), capacity));
            for (list, bytes) in [(Header::Entries, ENTRY_BYTES), (Header::Buckets, 8)] {
                let arguments = [journal.list(ir, list), ir.mul(capacity, ir.int(bytes))];
                let memory = ir.call_keeping_errno("realloc", ir.pointer_type(), &arguments);
                give_up_if(ir.not(ir.is_set(memory)));
                journal.set(ir, list, memory);
            }
            journal.set(ir, Header::Capacity, capacity);
            let buckets = journal.list(ir, Header::Buckets);
            ir.count(ir.int(0), ir.sub(capacity, ir.int(1)), |index| {
                ir.store(ir.int(0), ir.offset(buckets, ir.mul(index, ir.int(8))), 8);
            });
            ir.count(ir.int(0), ir.sub(journal.get(ir, Header::Count), ir.int(1)), |index| {
                let entry = journal.entry(ir, index);
                journal.link(ir, index, journal.bucket(ir, entry.address(ir), entry.tag(ir)));
            });
        });
    }

    /// Calls the routine whose body this is.
    fn call<const N: usize>(
        self,
        ir: &Ir,
        name: &str,
        arguments: [Value; N],
        body: impl FnOnce(&Ir, Journal, [Value; N]),
    ) {
        let arguments = [[self.0].as_slice(), &arguments].concat();
        let name = format!("polly_rs.journal.{name}");
        let routine = ir.find_function(&name).unwrap_or_else(|| {
            let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
            ir.define_routine(&name, ir.void_type(), &types, |ir| {
                let argument = |index: usize| ir.function().argument(index as u32);
                body(ir, Journal(argument(0)), std::array::from_fn(|index| argument(index + 1)));
                None
            })
        });
        // At the early position, LLVM would copy it to each lane of each store.
        routine.forbid_inlining();
        ir.call_function(routine, &arguments);
    }

    /// The lock is not ours to clear: it may be held.
    fn clear(self, ir: &Ir) {
        for word in [Header::IsOpen, Header::Entries, Header::Buckets, Header::Count, Header::Capacity] {
            self.set(ir, word, ir.int(0));
        }
    }

    fn entry(self, ir: &Ir, index: Value) -> Entry {
        Entry(ir.offset(self.list(ir, Header::Entries), ir.mul(index, ir.int(ENTRY_BYTES))))
    }

    fn list(self, ir: &Ir, word: Header) -> Value {
        ir.load(ir.pointer_type(), ir.word_at(self.0, word as i64), 8)
    }

    fn get(self, ir: &Ir, word: Header) -> Value {
        ir.load(ir.int_type(64), ir.word_at(self.0, word as i64), 8)
    }

    fn set(self, ir: &Ir, word: Header, value: Value) {
        ir.store(value, ir.word_at(self.0, word as i64), 8);
    }
}
