//! Describes one run of a region to the runtime. Twin of `abi.rs` in `gpu-runtime`, which explains each word.

use llvm_bridge::{Opcode, TypeKind, Value};
use polly_plan::math::Term;
use polly_plan::model::{Anchor, Span};

use super::buffers::{Buffer, Content};
use super::decision::Forecast;
use super::kernel::{Scalar, opencl};
use super::{Offload, host_loops};
use crate::codegen::guard::Guard;
use crate::codegen::ir::Ir;
use crate::codegen::version::Setting;

/// Each row starts at a multiple of this on the device.
const ALIGNMENT: i64 = 16;

#[derive(Clone, Copy)]
enum Kind {
    Scratch,
    Plain,
    Table,
}

/// Both are on the stack.
pub struct Record {
    pub region: Value,
    /// The scalars that outlive a kernel.
    pub cells: Value,
}

/// An array as the runtime sees it, and how a kernel finds a cell in it.
struct Placed {
    words: [Value; 10],
    shift: Value,
    pitch: Value,
}

impl Record {
    /// The guard must have made its checks. It may get more.
    pub fn fill(guard: &mut Guard, setting: &Setting, offload: &Offload, forecast: &Forecast) -> Self {
        let cell_count = offload.buffers.errno_cell() + 1;
        let cells = in_memory(&guard.ir, &vec![guard.ir.int(0); cell_count]);
        let place = |buffer| place(guard, setting, buffer, (cells, 8 * cell_count as i64));
        let arrays: Vec<_> = offload.buffers.all.iter().map(place).collect();
        let (host_loops, wanted) = host_loops::emit(&guard.ir, &offload.plan.program.code, &offload.kernels);
        let word = |scalar: Scalar| match scalar {
            Scalar::Var(param) => guard.param(param),
            Scalar::Input(input) => as_word(&guard.ir, guard.ir.freeze(setting.change.links.value(input))),
            Scalar::Shift(buffer) => arrays[buffer].shift,
            Scalar::Pitch(buffer) => arrays[buffer].pitch,
            Scalar::Blocks(_) | Scalar::First(_) => unreachable!("it belongs to one launch"),
        };
        let words: Vec<_> = wanted.into_iter().map(word).collect();
        let none = guard.ir.pointer_type().zero();
        let [note, journal] = setting.verifier.map_or([none; 2], |verifier| verifier.watch_device(guard));

        let ir = &guard.ir;
        let region = [
            ir.string(&setting.change.site.place),
            offload.ptx.as_ref().map_or(none, |ptx| ir.string(ptx)),
            ir.string(&opencl::print(&offload.kernels)),
            ir.int(offload.kernels.len() as i64),
            forecast.history,
            in_memory(ir, &Vec::from_iter(arrays.iter().flat_map(|array| array.words))),
            ir.int(arrays.len() as i64),
            host_loops.as_value(),
            in_memory(ir, &words),
            forecast.time_on_cpu,
            forecast.saving,
            note,
            journal,
        ];
        Self { region: in_memory(ir, &region), cells }
    }
}

/// `cells` gives the address and the bytes of the scalars.
fn place(guard: &mut Guard, setting: &Setting, buffer: &Buffer, cells: (Value, i64)) -> Placed {
    let [zero, one] = [0, 1].map(|value| guard.ir.int(value));
    let (mut first_row, mut rows, mut entry_step) = (zero, one, 0);
    let (kind, address, start, bytes) = match &buffer.content {
        Content::Cells => (Kind::Plain, cells.0, zero, guard.ir.int(cells.1)),
        Content::Scratch(_, bytes) => (Kind::Scratch, zero, zero, guard.term(bytes)),
        Content::Memory(_, Span { anchor, start, end }) => {
            let (kind, address) = match anchor {
                Anchor::Pointer(base) => (Kind::Plain, guard.param(*base)),
                Anchor::Rows(own) => {
                    let count = own.last.clone() - own.first.clone() + 1;
                    entry_step = own.table.stride;
                    (first_row, rows) = (guard.term(&own.first), guard.term(&Term::max([count, 0.into()])));
                    let entry = guard.term(&(own.first.clone().times(entry_step) + &own.table.offset));
                    let table = guard.param(own.table.base);
                    (Kind::Table, guard.ir.offset(table, entry))
                }
                Anchor::Errno => unreachable!("no array is there"),
            };
            (
                kind,
                address,
                guard.term(start),
                guard.term(&Term::max([end.clone() - start.clone(), 0.into()])),
            )
        }
    };
    let ir = &guard.ir;
    let origin = if buffer.follows_host { ir.add(ir.address(address), start) } else { start };
    let lead = ir.binary(Opcode::LLVMAnd, origin, ir.int(ALIGNMENT - 1));
    // Never zero, since drivers have no empty buffers.
    let pitch =
        ir.binary(Opcode::LLVMAnd, ir.add(ir.add(lead, bytes), ir.int(ALIGNMENT)), ir.int(-ALIGNMENT));
    let tag = match (&buffer.content, buffer.unit, setting.verifier) {
        (Content::Memory(array, _), Some(unit), Some(verifier)) => verifier.tag_for_device(ir, *array, unit),
        _ => zero,
    };
    let [kind, entry_step, unit] =
        [kind as i64, entry_step, buffer.unit.map_or(0, |ty| ty.bytes())].map(|value| ir.int(value));
    Placed {
        words: [kind, address, rows, entry_step, start, bytes, lead, pitch, unit, tag],
        shift: ir.sub(ir.sub(lead, start), ir.mul(first_row, pitch)),
        pitch,
    }
}

/// A stack slot with these integers and pointers, of 64 bits each.
pub fn in_memory(ir: &Ir, words: &[Value]) -> Value {
    let slot = ir.slot(ir.int_type(64).array(words.len() as u64), 8);
    (0..).zip(words).for_each(|(index, &word)| _ = ir.store(word, ir.word_at(slot, index), 8));
    slot
}

fn as_word(ir: &Ir, value: Value) -> Value {
    let bits = match value.ty().kind() {
        TypeKind::Float => ir.cast(Opcode::LLVMBitCast, value, ir.int_type(32)),
        TypeKind::Int(_) => value,
        _ => return value,
    };
    ir.resize(bits, ir.int_type(64))
}
