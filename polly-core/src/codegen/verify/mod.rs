//! `-polly-verify`: runs both versions of a nest from the same state, and compares them.
//!
//! ```text
//! guard -> new loops -> undo their stores -> original -> compare -> on, with the original's results
//! ```
//!
//! Each store of either version first notes its cells in a journal. The stores are found in the IR,
//! so the comparison does not depend on the model being right.

mod journal;
mod shape;
mod stores;
mod values;

use journal::{Content, Entry, Journal, MOST_CELLS, Tag};
use llvm_bridge::{Block, Opcode, Value};
use polly_plan::machine::Machine;
use polly_plan::math::unique;
use polly_plan::model::{ArrayId, Model, Storage, Ty};
use shape::Shape;
use stores::{Extent, Store};

use super::Change;
use super::guard::Guard;
use super::ir::Ir;
use super::monitor::{Counter, Monitor};
use super::routine::Variable;
use crate::frontend::root_pointer;

/// In a tag, these stand in the place of an array.
const UNKNOWN: i64 = -1;
const ERRNO: i64 = -2;

/// Why the two versions of a nest cannot be compared.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Unverifiable {
    #[error(
        "fast-math flags or a vector math library leave its bits open; build without them (in Fortran, with -ffp-contract=off)"
    )]
    OpenBits,
    #[error(
        "its footprint is too large, at more than {MOST_CELLS} written cells; test it with smaller arrays"
    )]
    TooLarge,
    #[error("comparing needs malloc, which this function must not call")]
    NoHeap,
}

pub fn obstacle(change: &Change, machine: &Machine) -> Option<Unverifiable> {
    let model = &change.lifted;
    let cells = |array: ArrayId| {
        let ty = model.stmts.iter().find(|stmt| stmt.target.array == array)?.target.ty;
        Some(model.array(array).footprint.as_ref()?.as_constant()? / ty.bytes())
    };
    if change.site.rounding.is_open {
        Some(Unverifiable::OpenBits)
    } else if !machine.has_heap {
        Some(Unverifiable::NoHeap)
    } else {
        let total = written_arrays(model).into_iter().filter_map(cells).fold(0, i64::saturating_add);
        (total > MOST_CELLS).then_some(Unverifiable::TooLarge)
    }
}

fn is_in_memory(model: &Model, array: ArrayId) -> bool {
    matches!(model.array(array).storage, Storage::Memory(_) | Storage::Rows(_))
}

fn written_arrays(model: &Model) -> Vec<ArrayId> {
    unique(model.stmts.iter().map(|stmt| stmt.target.array).filter(|&array| is_in_memory(model, array)))
}

/// A variable that is never assigned may still leave the nest. In the model it is zero.
fn zero_undefined(blocks: &[Block]) {
    for instruction in blocks.iter().flat_map(|block| block.instructions()) {
        for (index, operand) in
            (0..).zip(instruction.operands()).filter(|(_, operand)| operand.is_undefined())
        {
            instruction.set_operand(index, operand.ty().zero());
        }
    }
}

/// A result is mostly a nameless copy of one of the source's variables.
fn name_of_result(model: &Model, result: ArrayId) -> &str {
    let mut writes = model.stmts.iter().filter(|stmt| stmt.target.array == result);
    let copied = writes.find_map(|stmt| model.exprs[stmt.value].as_load());
    &model.array(copied.map_or(result, |cell| cell.array)).name
}

pub struct Verifier<'a> {
    change: &'a Change,
    journal: Journal,
    shapes: Vec<Shape>,
    computes_floats: bool,
}

/// What the new loops left behind, besides memory.
pub struct Rewound {
    entries: Variable,
    results: Vec<Variable>,
}

impl<'a> Verifier<'a> {
    /// Makes the original's stores note their cells. The guard must have made its checks.
    pub fn new(ir: &Ir, guard: &mut Guard, change: &'a Change) -> Self {
        let model = &change.lifted;
        let mut nodes = model.stmts.iter().flat_map(|stmt| model.exprs.reachable(&stmt.roots()));
        let arrays = unique([written_arrays(model), written_arrays(&change.program.model)].concat());
        let verifier = Self {
            change,
            journal: Journal::new(ir),
            shapes: arrays.into_iter().filter_map(|array| Shape::of(guard, array)).collect(),
            computes_floats: nodes.any(|id| model.exprs[id].ty().is_float()),
        };
        zero_undefined(&change.site.blocks);
        let outlives = |store: &Store| !change.links.temporaries.contains(&root_pointer(store.address));
        for store in Store::all_in(&change.site.blocks).into_iter().filter(outlives) {
            let mut stmts = model.stmts.iter().filter(|stmt| is_in_memory(model, stmt.target.array));
            let stmt = stmts.find(|stmt| change.links.value(stmt.origin) == store.instruction);
            verifier.watch(ir, store, stmt.map(|stmt| (stmt.target.array, stmt.target.ty)), false);
        }
        verifier
    }

    /// Comes just before the new loops.
    pub fn begin(&self, ir: &Ir) {
        self.journal.open(ir);
        let model = &self.change.lifted;
        if model.stmts.iter().any(|stmt| stmt.sets_errno(&model.exprs)) {
            let tag = Tag { array: ERRNO, content: Content::Integer, bytes: 4 };
            self.journal.note(ir, ir.errno(), ir.int(4), tag.value(ir));
        }
    }

    /// Makes the stores of the new loops note their cells, unless those are in `scratch` or in slots
    /// of our own.
    pub fn watch_new(&self, guard: &mut Guard, loops: &[Block], scratch: &[Value], is_threaded: bool) {
        let model = guard.model;
        let base = |array: ArrayId| match model.array(array).storage {
            Storage::Memory(base) => Some((guard.param(base), array)),
            _ => None,
        };
        let bases: Vec<_> = written_arrays(model).into_iter().filter_map(base).collect();
        for store in Store::all_in(loops) {
            let step_back =
                |pointer: &Value| pointer.is(Opcode::LLVMGetElementPtr).then(|| pointer.operand(0));
            let pointers: Vec<_> = std::iter::successors(Some(store.address), step_back).collect();
            let array = pointers.iter().find_map(|pointer| bases.iter().find(|base| base.0 == *pointer));
            let is_ours = |pointer: &Value| scratch.contains(pointer) || pointer.is(Opcode::LLVMAlloca);
            if array.is_some() || !pointers.iter().any(is_ours) {
                self.watch(&guard.ir, store, array.map(|base| (base.1, Ty::Int(8))), is_threaded);
            }
        }
    }

    /// Returns what the GPU's runtime must call before each store that it makes, and the first argument.
    pub fn watch_device(&self, guard: &mut Guard) -> [Value; 2] {
        self.shapes.iter().for_each(|shape| shape.set_from(guard));
        self.journal.as_callback(&guard.ir)
    }

    pub fn tag_for_device(&self, ir: &Ir, array: ArrayId, ty: Ty) -> Value {
        self.tag(Some(array), ty, false).value(ir)
    }

    /// `target` is the array, and the type of the cells if the store has none of its own.
    fn watch(&self, ir: &Ir, store: Store, target: Option<(ArrayId, Ty)>, is_threaded: bool) {
        let ir = &ir.before(store.instruction);
        let ty = store.cell_type().or(target.map(|target| target.1)).unwrap_or(Ty::Int(8));
        let tag = self.tag(target.map(|target| target.0), ty, store.is_copy());
        for (address, extent) in store.ranges(ir, tag.bytes) {
            match extent {
                Extent::Lanes(lanes) => {
                    self.journal.note_lanes(ir, address, lanes, tag.value(ir), is_threaded)
                }
                Extent::Bytes(bytes) if is_threaded => {
                    self.journal.note_in_turn(ir, address, bytes, tag.value(ir))
                }
                Extent::Bytes(bytes) => self.journal.note(ir, address, bytes, tag.value(ir)),
            }
        }
    }

    fn tag(&self, array: Option<ArrayId>, ty: Ty, is_copy: bool) -> Tag {
        let arrays = &self.change.lifted.arrays;
        let content = match ty {
            _ if array.and_then(|array| arrays.get(array.0 as usize)).is_some_and(|array| array.is_local) => {
                Content::Dead
            }
            Ty::Float | Ty::Double => Content::Float,
            _ if is_copy && self.computes_floats => Content::Copy,
            _ => Content::Integer,
        };
        Tag { array: array.map_or(UNKNOWN, |array| array.0.into()), content, bytes: ty.bytes() }
    }

    /// After the new loops: goes back to the state before them, and into the original. Control stays
    /// here only if they wrote too much for that.
    pub fn rewind(&self, ir: &Ir, results: &[Value], original: Block) -> Rewound {
        let too_large = ir.begin_if(self.journal.is_open(ir));
        let entries = ir.variable(self.journal.rewind(ir));
        let results = results.iter().map(|&result| ir.variable(result)).collect();
        ir.jump(original);
        ir.move_to(too_large);
        Rewound { entries, results }
    }

    /// After the original, however it was entered. `results` are its own.
    pub fn compare(&self, ir: &Ir, rewound: &Rewound, results: &[Value], monitor: Option<&Monitor>) {
        let announce = |what: &str| {
            ir.print(
                "polly-rs: %s: results differ: %s",
                &[ir.string(&self.change.site.place), ir.string(what)],
            )
        };
        ir.when(self.journal.is_open(ir), || {
            self.journal.settle(ir, rewound.entries.get(ir));
            monitor.inspect(|monitor| monitor.count(ir, Counter::Compared));
            self.journal.forwards(ir, ir.int(0), |entry| {
                ir.when(values::differ(ir, entry.tag(ir), entry.outcomes(ir)), || {
                    announce("");
                    self.name_cell(ir, entry);
                    values::fail(ir, entry.tag(ir), entry.outcomes(ir));
                })
            });
            let model = &self.change.program.model;
            let (links, all) = (&self.change.links, model.results.iter().zip(&rewound.results).zip(results));
            for (((result, new), &old), _) in
                all.zip(&links.results).filter(|(_, own)| !links.null_results.contains(own))
            {
                let tag = self.tag(None, result.ty, false).value(ir);
                let both =
                    [new.get(ir), old].map(|value| values::bits_of(ir, ir.freeze(value), result.ty.bits()));
                ir.when(values::differ(ir, tag, both), || {
                    announce(&format!(
                        "the value of {} that leaves the nest",
                        name_of_result(&self.change.lifted, result.array)
                    ));
                    values::fail(ir, tag, both);
                });
            }
            self.journal.close(ir);
        });
    }

    /// The original may leave by a side way, after which there is nothing to compare.
    pub fn abandon(&self, ir: &Ir) {
        self.journal.close(ir);
    }

    fn name_cell(&self, ir: &Ir, entry: Entry) {
        let (array, address) = (Tag::array_of(ir, entry.tag(ir)), entry.address(ir));
        let is_known = |id: ArrayId| ir.equal(array, ir.int(id.0.into()));
        for shape in &self.shapes {
            ir.when(is_known(shape.array), || {
                ir.print("%s", &[ir.string(&self.change.program.model.array(shape.array).name)]);
                shape.print_subscripts(ir, ir.address(address), Tag::bytes_of(ir, entry.tag(ir)));
            });
        }
        let is_errno = ir.equal(array, ir.int(ERRNO));
        ir.when(is_errno, || ir.print("errno", &[]));
        let others = self.shapes.iter().map(|shape| is_known(shape.array)).chain([is_errno]);
        ir.when(ir.all(others.map(|is_other| ir.not(is_other))), || ir.print("the cell at %p", &[address]));
    }
}
