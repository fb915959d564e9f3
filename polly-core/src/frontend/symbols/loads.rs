//! Loads of sizes and pointers: as parameters that the guard reads, or as the rows of a table.

use llvm_bridge::{Opcode, Value};
use polly_plan::budget;
use polly_plan::math::{Poly, Var, gcd};
use polly_plan::model::{ParamDef, Table, Ty};
use rustc_hash::FxHashMap;

use super::{Form, Needs, RowPointer, Symbol, Symbolizer};
use crate::frontend::ir::pointers::{is_field, root_pointer};
use crate::frontend::operations::scalar_type;

/// An entry of a table of rows is at least this large if it holds a length beside its pointer.
const SMALLEST_ROW_HEADER: i64 = 16;
/// A struct with more uses than this is not searched for an earlier read.
const MOST_FIELD_USES: usize = 64;

/// A load of the region that a parameter stands for.
#[derive(Clone, Debug)]
pub struct HoistedLoad {
    pub param: Var,
    pub load: Value,
    pub role: LoadRole,
    /// The walk cannot say when it first runs: it was met in a later phase or row of a loop, or under a counter
    /// that has since been given another meaning.
    pub has_unknown_time: bool,
}

#[derive(Clone, Debug)]
pub enum LoadRole {
    /// It reads the parameter's cell each time, given the needs of its address.
    Invariant(Needs),
    /// It goes through a table, of which the parameter is an entry that has been read by then.
    TableEntry,
    /// It reads a row's length, or the end of a row whose start lies `minus` bytes away. Every row
    /// must have the length `value`. That `is_source` of the parameter if its first row is the one that the guard reads.
    /// The rows are those for which `holder` is computed: the load, or a phi that gathers such loads.
    RowLength { entry: RowPointer, holder: Value, minus: Option<i64>, value: Var, is_source: bool },
}

/// A value from before the region that takes a loaded parameter's place, so that one array does not
/// get two strides or two bases.
#[derive(Clone, Debug)]
pub struct EarlierValue {
    symbol: Symbol,
    /// From the parameter. The guard tests that it is zero.
    pub difference: Poly,
    /// It was read from the same cell, and nothing since can have freed that.
    pub is_still_mapped: bool,
}

#[derive(Default)]
pub struct Loads {
    pub hoisted: Vec<HoistedLoad>,
    /// Settled when the parameter is first met, so that all its loads agree.
    earlier: FxHashMap<Var, Option<EarlierValue>>,
    /// For a load that feeds a phi, what the phi starts from.
    expected: FxHashMap<Value, Value>,
}

impl Loads {
    pub fn of(&self, param: Var) -> impl Iterator<Item = &HoistedLoad> {
        self.hoisted.iter().filter(move |hoisted| hoisted.param == param)
    }

    fn length_in(&self, table: &Table) -> Option<Var> {
        self.hoisted.iter().find_map(|hoisted| match &hoisted.role {
            LoadRole::RowLength { entry, minus: None, value, .. } if entry.table == *table => Some(*value),
            _ => None,
        })
    }

    pub fn earlier_value(&self, param: Var) -> Option<&EarlierValue> {
        self.earlier.get(&param)?.as_ref()
    }

    pub(super) fn expect(&mut self, load: Value, start: Value) {
        self.expected.insert(load, start);
    }
}

pub(super) fn entry_at(load: Value, base: Var, offset: &Poly, stride: i64) -> RowPointer {
    let row = offset
        .filter(|monomial, step| !monomial.is_empty() && step % stride == 0)
        .divide_coefficients(stride)
        + offset.constant().div_euclid(stride);
    let table = Table { base, offset: offset.clone() - row.clone() * stride, stride };
    RowPointer { table, row, load }
}

impl Symbolizer<'_> {
    /// The one pointer in an address, and the offset from it.
    pub fn split_base(&self, address: &Poly) -> Option<(Var, Poly)> {
        let base = address.vars().into_iter().find(|&var| self.is_pointer(var))?;
        let offset = address.clone() - base;
        (!self.has_pointer(&offset)).then_some((base, offset))
    }

    /// A parameter needs its cell to stay as it is. A table is kept apart from all stores by the
    /// array whose rows it holds.
    pub(super) fn loaded(&mut self, load: Value, ty: Ty) -> Option<Symbol> {
        let address = self.symbol(load.operand(0)).filter(|_| !self.table.plain_data.contains(&load))?;
        let (base, offset) = self.split_base(&address.poly).filter(|(base, _)| base.is_param())?;
        if self.seems_overwritten(load) || self.table.temporaries.contains(&base) {
            return None;
        }
        let symbol = if let Some(row) = self.fixed_row(load) {
            row
        } else if offset.is_invariant() {
            let now = self.hoist(load, ty, base, offset, LoadRole::Invariant(address.needs.clone()));
            let earlier = self.earlier_value(load, now, &address.poly);
            earlier.unwrap_or_else(|| Symbol::exactly(now)).needing(Needs::steady([now]))
        } else if ty == Ty::Pointer {
            let entry = self.table_entry(load, base, &offset)?;
            self.varying(load, Form::Row(entry), [])
        } else {
            let entry = self.table_entry(load, base, &offset)?;
            let is_length =
                ty == Ty::INDEX && entry.table.stride >= SMALLEST_ROW_HEADER && self.has_pointer_beside(load);
            let known = is_length.then(|| self.table.loads.length_in(&entry.table))?;
            let value = known.or_else(|| self.hoist_first_row(&entry, ty))?;
            self.note_hoisted(
                value,
                load,
                LoadRole::RowLength { entry, holder: load, minus: None, value, is_source: known.is_none() },
            );
            Symbol::exactly(value).needing(Needs::steady([value]))
        };
        Some(symbol.needing(address.needs))
    }

    /// A load before the region that repeats an earlier one, with only calls between them, as in a
    /// routine that OpenMP has outlined. Needs both to have found the same.
    pub(super) fn repeated_read(&mut self, load: Value, ty: Ty) -> Option<Symbol> {
        let (scope, pointer) = (self.scope, load.operand(0));
        let is_read_only = pointer.argument_number().is_some()
            && pointer.users().all(|user| user.is(Opcode::LLVMLoad) && budget::spend(1));
        let reads = pointer
            .users()
            .filter(|&read| is_read_only && read.ty() == load.ty() && scope.is_available(read));
        let first = reads
            .min_by_key(|&read| scope.cfg.block_of(read))
            .filter(|first| first.block() != load.block())?;
        let (before, now) = (self.symbol(first).filter(|_| ty != Ty::Pointer)?, self.opaque_param(load, ty)?);
        let difference = before.poly.clone() - now.poly;
        Some(before.needing(Needs::zero(difference)))
    }

    fn earlier_value(&mut self, load: Value, now: Var, address: &Poly) -> Option<Symbol> {
        if !self.table.loads.earlier.contains_key(&now) {
            let read = self.earlier_read(load, address);
            let is_still_mapped = read.is_some_and(|read| self.scope.is_quiet_since(read, |_| true));
            let before = read.or(self.table.loads.expected.get(&load).copied());
            // An equal pointer from memory is not based on a `restrict` argument, and has none of its promises.
            let is_restricted = |root: Value| {
                root.argument_number().is_some()
                    && scalar_type(root.ty()) == Some(Ty::Pointer)
                    && root.is_own_object()
            };
            let earlier = before.filter(|&before| !is_restricted(root_pointer(before))).and_then(|before| {
                let symbol = self.symbol(before).filter(|symbol| symbol.poly.is_invariant())?;
                let difference = self.cancel_pointers(Symbol::exactly(symbol.poly.clone() - now))?.poly;
                Some(EarlierValue { symbol: Symbol { exact: true, ..symbol }, difference, is_still_mapped })
            });
            self.table.loads.earlier.insert(now, earlier);
        }
        Some(self.table.loads.earlier_value(now)?.symbol.clone())
    }

    /// A load before the region from the same address, in a function that does not store there.
    fn earlier_read(&mut self, load: Value, address: &Poly) -> Option<Value> {
        let root = root_pointer(load.operand(0));
        if root.is_constant() {
            // A global has users all over the module, and is often set earlier in the same function.
            let is_elsewhere = |store: Value| root_pointer(store.operand(1)) != root;
            return self
                .scope
                .feeding_load_like(load)
                .filter(|&read| self.scope.is_quiet_since(read, is_elsewhere));
        }
        let fields = root.users().take(4 * MOST_FIELD_USES).filter(|&user| is_field(user));
        let (scope, mut found) = (self.scope, Vec::new());
        for pointer in fields.take(MOST_FIELD_USES).chain([root]).collect::<Vec<_>>() {
            let is_like_load = |user: &Value| user.is(Opcode::LLVMLoad) && user.ty() == load.ty();
            budget::spend(pointer.users().count() as u64).then_some(())?;
            let reads: Vec<_> =
                pointer.users().filter(is_like_load).filter(|&read| scope.is_available(read)).collect();
            if !reads.is_empty() && self.symbol(pointer).is_some_and(|symbol| symbol.poly == *address) {
                if pointer.users().any(|user| user.is(Opcode::LLVMStore)) {
                    return None;
                }
                found.extend(reads);
            }
        }
        found.into_iter().max_by_key(|&read| scope.cfg.block_of(read))
    }

    fn hoist(&mut self, load: Value, ty: Ty, base: Var, offset: Poly, role: LoadRole) -> Var {
        let model = &mut self.output.model;
        let name = match offset.as_constant() {
            Some(0) => format!("*{}", model.name(base)),
            _ => format!("*({} + {} bytes)", model.name(base), model.show_poly(&offset)),
        };
        let param =
            model.param(ParamDef::Load { base, offset, align: load.alignment().min(ty.bytes() as u32) }, ty);
        model.params[param.index()].name = name;
        self.introduce(param, load);
        self.note_hoisted(param, load, role);
        param
    }

    fn note_hoisted(&mut self, param: Var, load: Value, role: LoadRole) {
        let has_unknown_time = self.table.phase.as_ref().is_some_and(|phase| phase.is_later);
        self.table.loads.hoisted.push(HoistedLoad { param, load, role, has_unknown_time });
    }

    /// The entry that the load reads in the first iteration of all its loops.
    fn hoist_first_row(&mut self, entry: &RowPointer, ty: Ty) -> Option<Var> {
        let first_row = entry.row.map(&|var| var.is_counter().then(Poly::default));
        let offset = first_row.is_invariant().then(|| entry.table.entry(&first_row))?;
        Some(self.hoist(entry.load, ty, entry.table.base, offset, LoadRole::TableEntry))
    }

    /// Whether the region stores values of this kind through the same pointer. A parameter would
    /// then most likely fail its check.
    fn seems_overwritten(&self, load: Value) -> bool {
        self.scope.stores_through(root_pointer(load.operand(0))).any(|store| {
            !budget::spend(1)
                || (store.operand(0).ty() == load.ty()
                    && !self.scope.source.host.access_types_differ(load, store))
        })
    }

    fn has_pointer_beside(&self, load: Value) -> bool {
        let root = root_pointer(load.operand(0));
        let loads_pointer =
            |other: &Value| other.is(Opcode::LLVMLoad) && scalar_type(other.ty()) == Some(Ty::Pointer);
        let instructions = self.scope.instructions().take_while(|_| budget::spend(1));
        instructions.filter(loads_pointer).any(|other| root_pointer(other.operand(0)) == root)
    }

    /// The guard goes through the table, so the row must be one whose range it can find out.
    fn table_entry(&self, load: Value, base: Var, offset: &Poly) -> Option<RowPointer> {
        let is_piecewise_affine = |var| {
            matches!(
                self.table.dynamics.form(var),
                None | Some(Form::Min(..) | Form::Max(..) | Form::Select { .. })
            )
        };
        let varying = offset.vars().into_iter().filter(|var| !var.is_param());
        let stride = varying
            .map(|var| offset.coefficient(var).as_constant().filter(|_| is_piecewise_affine(var)))
            .try_fold(0, |stride, step| Some(gcd(stride, step?)))?;
        Some(entry_at(load, base, offset, stride))
    }

    /// What it takes for a loaded pointer to be a given row of the table that `entry` is from.
    pub(super) fn is_row(
        &mut self,
        load: Value,
        loaded: &Symbol,
        entry: &RowPointer,
        row: &Poly,
    ) -> Option<Needs> {
        let offset = entry.table.entry(row);
        let mut address = load.is(Opcode::LLVMLoad).then(|| self.symbol(load.operand(0)))??;
        if address.poly != offset.clone() + entry.table.base || entry.row.any(Var::is_dynamic) {
            return None;
        }
        if self.scope.inside(load).is_none() && !self.table.fixed_rows.contains_key(&load) {
            // It was read before the region, and may have changed since. The table is still there.
            let offset = Some(offset).filter(Poly::is_invariant)?;
            let now = self.hoist(entry.load, Ty::Pointer, entry.table.base, offset, LoadRole::TableEntry);
            let difference = self.cancel_pointers(Symbol::exactly(loaded.poly.clone() - now))?.poly;
            address = address.needing(Needs::zero(difference)).needing(Needs::steady([now]));
        }
        Some(address.needs)
    }

    /// Replaces the difference of two pointers by a parameter.
    pub(super) fn cancel_pointers(&mut self, symbol: Symbol) -> Option<Symbol> {
        let pointers = symbol.poly.filter(|monomial, _| monomial.iter().any(|&var| self.is_pointer(var)));
        let &[low, high] = pointers.vars().as_slice() else { return Some(symbol) };
        let sign = [1, -1].into_iter().find(|&sign| pointers == (Poly::from(high) - low) * sign)?;
        let (to, from) = if sign > 0 { (high, low) } else { (low, high) };
        let distance = match [from, to].map(|var| self.table.dynamics.row(var).cloned()) {
            [None, None] => Symbol::exactly(self.distance(to, from)),
            [Some(first), Some(second)] => self.row_length([(first, from), (second, to)])?,
            _ => return None,
        };
        let poly = symbol.poly - pointers + distance.poly;
        Some(Symbol { exact: false, poly, needs: symbol.needs }.needing(distance.needs))
    }

    /// Both directions share one parameter.
    fn distance(&mut self, to: Var, from: Var) -> Poly {
        let model = &mut self.output.model;
        match model.params.iter().position(|param| param.def == ParamDef::Distance(from, to)) {
            Some(reverse) => -Poly::from(Var::Param(reverse as u32)),
            None => model.param(ParamDef::Distance(to, from), Ty::INDEX).into(),
        }
    }

    /// `second - first`, for the two ends of one row. Needs it to be the same in all rows.
    fn row_length(
        &mut self,
        [(first, first_var), (second, second_var)]: [(RowPointer, Var); 2],
    ) -> Option<Symbol> {
        let apart = (second.table.offset.clone() - &first.table.offset).as_constant()?;
        if (first.table.base, first.table.stride, &first.row)
            != (second.table.base, second.table.stride, &second.row)
        {
            return None;
        }
        let (begin, end, end_var) =
            if apart > 0 { (first, second, second_var) } else { (second, first, first_var) };
        let holder = self.table.dynamics.value(end_var);
        let (from, to) =
            (self.hoist_first_row(&begin, Ty::Pointer)?, self.hoist_first_row(&end, Ty::Pointer)?);
        let value = self.output.model.param(ParamDef::Distance(to, from), Ty::INDEX);
        self.note_hoisted(
            to,
            end.load,
            LoadRole::RowLength { entry: end, holder, minus: Some(-apart.abs()), value, is_source: true },
        );
        Some(Symbol::exactly(Poly::from(value) * apart.signum()).needing(Needs::steady([from, to])))
    }
}
