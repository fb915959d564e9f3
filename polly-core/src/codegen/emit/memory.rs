//! Loads and stores, for a row and a vector at a time.

use llvm_bridge::{AliasScope, Type, Value};
use polly_plan::math::{Poly, Var};
use polly_plan::model::{ArrayId, Model, Op, Storage, Ty};
use rustc_hash::FxHashMap;

use super::contents::Cells;
use super::masked::Masked;
use super::members::LANE;
use super::values::{Flow, Key, Values};

use crate::codegen::ir::Ir;

/// Stands for the tables of row pointers among the alias scopes.
pub const TABLES: ArrayId = ArrayId(u32::MAX);
/// Up to this stride, in elements, loading the gaps too and shuffling beats loading each lane.
const LONGEST_SHUFFLED_STRIDE: i64 = 4;

/// An access for particular members, with the values of its dynamic variables.
pub struct Placed {
    pub cells: Cells,
    pub dynamics: Vec<(Var, Value)>,
    pub align: u32,
    pub lanes: u32,
    pub mask: Option<Value>,
    /// Set if the mask has just the lanes up to this one, and at least the first.
    pub last_lane: Option<Value>,
}

impl Placed {
    /// The elements from one lane to the next, if that is a constant.
    fn stride(&self, values: &Values) -> Option<i64> {
        let (Cells { row, offset, ty, .. }, dynamics) = (&self.cells, &self.dynamics);
        let is_regular = !row.has(LANE) && dynamics.iter().all(|(_, value)| value.ty().lanes().is_none());
        let bytes =
            offset.coefficient(LANE).as_constant().filter(|bytes| is_regular && bytes % ty.bytes() == 0)?;
        // Spare lanes are out of step. Only a whole, rising vector can leave them out.
        let is_plain = bytes == ty.bytes() && self.mask.is_none();
        (is_plain || values.spare_lanes_in(offset).is_none()).then_some(bytes / ty.bytes())
    }
}

pub struct Memory<'a> {
    model: &'a Model,
    has_avx512: bool,
    /// The start of each scratch buffer, for the present thread.
    pub buffers: FxHashMap<ArrayId, Value>,
    pub scopes: FxHashMap<ArrayId, AliasScope>,
}

impl<'a> Memory<'a> {
    pub fn new(model: &'a Model, has_avx512: bool) -> Self {
        Self { model, has_avx512, buffers: FxHashMap::default(), scopes: FxHashMap::default() }
    }

    /// Whether finding an address in the array takes a load.
    pub fn is_table(&self, array: ArrayId) -> bool {
        matches!(self.model.array(array).storage, Storage::Rows(_))
    }

    pub fn load(&self, values: &mut Values, placed: Placed) -> Value {
        let ty = placed.cells.ty;
        if let Some(known) = values.contents.get(&placed.cells, &placed.dynamics) {
            return known;
        }
        values.contents.note_load(&placed.cells, placed.lanes);
        let stored = self.load_lanes(values, &placed);
        let value = if in_memory(ty) == ty { stored } else { values.apply(Op::Trunc, ty, &[stored]) };
        values.contents.learn(placed.cells, &placed.dynamics, value);
        value
    }

    fn load_lanes(&self, values: &mut Values, placed: &Placed) -> Value {
        let (element, lanes) = (values.ir.ty(in_memory(placed.cells.ty)), placed.lanes);
        let last = i64::from(lanes) - 1;
        let array = placed.cells.array;
        let read = |memory: &Self, ir: &Ir, ty: Type, address: Value, mask: Option<Value>| match mask {
            Some(mask) => {
                memory.masked(ir, address, placed.align, mask).load(ty, memory.scopes.get(&array).copied())
            }
            None => memory.in_scope(array, ir.load(ty, address, placed.align)),
        };
        let read_from = |memory: &Self, values: &mut Values, ty: Type, lane: i64, mask: Option<Value>| {
            let address = memory.address(values, &placed.cells, &placed.dynamics, lane);
            read(memory, &values.ir, ty, address, mask)
        };
        match (placed.stride(values), placed.mask) {
            (Some(0), _) => read_from(self, values, element, 0, None),
            (Some(1), _) if let Some(spare) = values.spare_lanes_in(&placed.cells.offset) => {
                let needed = read_from(self, values, element.vector(lanes), 0, Some(spare.is_needed));
                let repeated = read_from(self, values, element, last, None);
                values.ir.select(spare.is_needed, needed, values.ir.splat(repeated, lanes))
            }
            // A load that overlaps a recent store in part waits until that has reached the cache.
            (Some(1 | -1), None)
                if placed.dynamics.is_empty()
                    && let Some((stored, shift)) = values.contents.stored_beside(&placed.cells)
                    && stored.ty() == element.vector(lanes) =>
            {
                let new = if shift > 0 { 0 } else { last };
                let cell = read_from(self, values, element, new, None);
                let source = |lane: i64| if lane == new { last + 1 } else { lane - shift } as u32;
                values.ir.shuffle(stored, Some(values.ir.splat(cell, lanes)), (0..=last).map(source))
            }
            (Some(stride @ (1 | -1)), mask) => {
                let (first, mask) =
                    (if stride < 0 { last } else { 0 }, mask.map(|mask| oriented(&values.ir, mask, stride)));
                let value = read_from(self, values, element.vector(lanes), first, mask);
                oriented(&values.ir, value, stride)
            }
            // The gaps lie between cells that are read, so they are mapped.
            (Some(stride @ 2..=LONGEST_SHUFFLED_STRIDE), None) if may_read_gaps(&values.ir) => {
                let (first, ir) = (self.address(values, &placed.cells, &placed.dynamics, 0), &values.ir);
                (0..stride).fold(element.vector(lanes).poison(), |result, part| {
                    let start = (part * (last + 1)).min(last * stride - last);
                    let address = ir.offset(first, ir.int(start * placed.cells.ty.bytes()));
                    let source = |lane: i64| match (start..=start + last).contains(&(lane * stride)) {
                        true => (last + 1 + lane * stride - start) as u32,
                        false => lane as u32,
                    };
                    ir.shuffle(
                        result,
                        Some(read(self, ir, element.vector(lanes), address, None)),
                        (0..=last).map(source),
                    )
                })
            }
            // Many cores are slow to gather, so idle lanes read the last busy one's cell.
            (_, Some(_))
                if let Some(last_lane) = placed.last_lane
                    && placed.dynamics.is_empty()
                    && !placed.cells.row.has(LANE) =>
            {
                let first = self.address(values, &placed.cells, &[], 0);
                let stride = values.scalar(&placed.cells.offset.coefficient(LANE));
                (0..lanes).fold(element.vector(lanes).poison(), |result, lane| {
                    let source = values.apply(
                        Op::Intrinsic("smin"),
                        Ty::INDEX,
                        &[last_lane, values.ir.int(lane.into())],
                    );
                    let bytes = values.apply(Op::Mul, Ty::INDEX, &[source, stride]);
                    let ir = &values.ir;
                    ir.with_lane(result, lane, read(self, ir, element, ir.offset(first, bytes), None))
                })
            }
            (_, mask @ Some(_)) => {
                let addresses = self.addresses(values, placed);
                read(self, &values.ir, element.vector(lanes), addresses, mask)
            }
            (_, None) => (0..lanes).fold(element.vector(lanes).poison(), |result, lane| {
                let value = read_from(self, values, element, lane.into(), None);
                values.ir.with_lane(result, lane, value)
            }),
        }
    }

    pub fn store(&self, values: &mut Values, placed: Placed, value: Value) {
        let (Placed { cells, dynamics, lanes, mask, .. }, stride) = (&placed, placed.stride(values));
        let is_scalar = stride == Some(0) && value.ty().lanes().is_none();
        let value = if is_scalar { value } else { values.splat(value, *lanes) };
        let is_whole = dynamics.is_empty()
            && !cells.row.has(LANE)
            && (is_scalar || (mask.is_none() && stride == Some(1)));
        // The rows of a group often store to one cell, and no pass after ours removes dead stores.
        let overwritten = values
            .contents
            .unread_store(cells)
            .filter(|store| is_whole && store.block() == Some(values.ir.block()));
        if dynamics.is_empty() && !cells.row.has(LANE) {
            values.contents.forget_near(cells, *lanes);
            if is_scalar || (mask.is_none() && stride.is_some_and(|stride| stride != 0)) {
                values.contents.learn(cells.clone(), &[], value);
                values.contents.mark_as_stored();
            }
        } else {
            values.contents.forget_array(cells.array);
        }
        let wide = in_memory(cells.ty);
        let value = if wide == cells.ty { value } else { values.apply(Op::ZExt, wide, &[value]) };
        let write = |memory: &Self, ir: &Ir, value: Value, address: Value, mask: Option<Value>| {
            let store = match mask {
                Some(mask) => memory.masked(ir, address, placed.align, mask).store(value),
                None => ir.store(value, address, placed.align),
            };
            memory.in_scope(cells.array, store)
        };
        let store = match (stride, *mask) {
            _ if is_scalar => {
                let address = self.address(values, cells, dynamics, 0);
                write(self, &values.ir, value, address, None)
            }
            (Some(stride @ (1 | -1)), mask) => {
                let first = if stride < 0 { i64::from(*lanes) - 1 } else { 0 };
                let mask = mask.or(values.spare_lanes_in(&cells.offset).map(|spare| spare.is_needed));
                let (address, ir) = (self.address(values, cells, dynamics, first), &values.ir);
                write(
                    self,
                    ir,
                    oriented(ir, value, stride),
                    address,
                    mask.map(|mask| oriented(ir, mask, stride)),
                )
            }
            (_, mask @ Some(_)) => {
                let addresses = self.addresses(values, &placed);
                write(self, &values.ir, value, addresses, mask)
            }
            (_, None) => {
                return (0..*lanes).for_each(|lane| {
                    let address = self.address(values, cells, dynamics, lane.into());
                    write(self, &values.ir, values.ir.lane(value, lane), address, None);
                });
            }
        };
        if is_whole {
            overwritten.inspect(|old| old.erase());
            values.contents.note_store(store);
        }
    }

    fn masked<'i>(&self, ir: &'i Ir, address: Value, align: u32, mask: Value) -> Masked<'i> {
        Masked { ir, address, align, mask, has_avx512: self.has_avx512 }
    }

    /// Tells LLVM which array an access belongs to.
    pub fn in_scope(&self, array: ArrayId, access: Value) -> Value {
        self.scopes.get(&array).inspect(|scope| scope.attach(access));
        access
    }

    /// The address for one lane.
    pub fn address(&self, values: &mut Values, cells: &Cells, dynamics: &[(Var, Value)], lane: i64) -> Value {
        let levels = values.levels.len();
        for &(var, value) in dynamics {
            let own = if value.ty().lanes().is_some() { values.ir.lane(value, lane as u32) } else { value };
            values.levels.push((var, own));
        }
        let advance = |values: &mut Values, pointer: Value, offset: &Poly| {
            // What is particular to the lane comes last, so that all lanes share the rest.
            let (shared, offset) = (values.in_lane(offset, 0), values.in_lane(offset, lane));
            let own = (offset.clone() - &shared).filter(|monomial, _| !monomial.is_empty());
            let parts = values.layers(&shared).into_iter().chain([own, offset.constant().into()]);
            parts.filter(|part| !part.is_zero()).fold(pointer, |pointer, part| {
                // The same dynamic variable has another value in the next member.
                let bytes = match part.any(Var::is_dynamic) {
                    true => values.in_branch(|values| values.scalar(&part)),
                    false => values.scalar(&part),
                };
                values.apply(Op::Offset, Ty::Pointer, &[pointer, bytes])
            })
        };
        let base = match &self.model.array(cells.array).storage {
            Storage::Rows(table) => {
                let start = values.guard.param(table.base);
                let entry = advance(values, start, &table.entry(&cells.row));
                values.reuse(Key::RowPointer(entry), |values| {
                    self.in_scope(TABLES, values.ir.load(values.ir.pointer_type(), entry, 1))
                })
            }
            _ => self.base(values, cells.array),
        };
        let address = advance(values, base, &cells.offset);
        values.levels.truncate(levels);
        address
    }

    fn base(&self, values: &mut Values, array: ArrayId) -> Value {
        match self.model.array(array).storage {
            Storage::Memory(base) => values.guard.param(base),
            _ => self.buffers[&array],
        }
    }

    /// The addresses for all lanes. Those of idle lanes mean nothing.
    fn addresses(&self, values: &mut Values, placed: &Placed) -> Value {
        let Placed { cells, dynamics, lanes, mask, .. } = placed;
        let offsets = |values: &mut Values, poly: &Poly| {
            let regular =
                values.index(&poly.map(&|var| var.is_dynamic().then(Poly::default)), Ty::INDEX, *lanes);
            dynamics.iter().fold(values.splat(regular, *lanes), |sum, &(var, value)| {
                let scale = values.scalar(&poly.coefficient(var));
                let (value, scale) = (values.splat(value, *lanes), values.splat(scale, *lanes));
                values.ir.add(sum, values.ir.mul(value, scale))
            })
        };
        let base = match &self.model.array(cells.array).storage {
            Storage::Rows(table) => {
                let (start, bytes) =
                    (values.guard.param(table.base), offsets(values, &table.entry(&cells.row)));
                let (ir, mask) = (&values.ir, mask.expect("only masked accesses gather"));
                ir.masked_load(ir.pointer_type().vector(*lanes), ir.offset(start, bytes), 1, mask, None)
            }
            _ => self.base(values, cells.array),
        };
        let bytes = offsets(values, &cells.offset);
        values.ir.offset(base, bytes)
    }
}

/// A condition takes a byte.
fn in_memory(ty: Ty) -> Ty {
    if let Ty::Int(_) = ty { Ty::Int(8 * ty.bytes() as u32) } else { ty }
}

fn oriented(ir: &Ir, vector: Value, stride: i64) -> Value {
    if stride > 0 {
        vector
    } else {
        ir.shuffle(vector, None, (0..vector.ty().lanes().expect("a vector")).rev())
    }
}

/// Bytes that the source does not read may belong to another thread, or be poisoned. Reading
/// them does no harm, unless a sanitizer is watching.
fn may_read_gaps(ir: &Ir) -> bool {
    let watchers = ["sanitize_thread", "sanitize_address", "sanitize_hwaddress"];
    !watchers.iter().any(|name| ir.function().has_attribute(name))
}
