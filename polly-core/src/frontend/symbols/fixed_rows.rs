//! Rows that the source takes from a fixed place of a table, as `a[0]` or `a[n - 1]` beside `a[i]`.
//!
//! As an array of its own, such a row would overlap its table's, and the guard would always fail. As a row of
//! the table, its pointer is read from there again. For a load before the region, the guard tests that the entry
//! still holds it.

use llvm_bridge::{Opcode, Value};
use polly_plan::math::{Aff, Var};
use polly_plan::model::{Access, Model, Stmt, Storage, Table};
use rustc_hash::FxHashMap;

use super::loads::entry_at;
use super::{Form, LoadRole, RowPointer, Symbol, Symbolizer};
use crate::frontend::ir::pointers::root_pointer;

impl Symbolizer<'_> {
    /// After an attempt: the loads that the next should take for rows, each with the size of an entry.
    pub fn rows_read_apart(&mut self) -> FxHashMap<Value, i64> {
        let mut tables: Vec<Table> = Vec::new();
        for entry in self.table.dynamics.rows() {
            tables.extend((!tables.contains(&entry.table)).then(|| entry.table.clone()));
        }
        let mut found = FxHashMap::default();
        for table in tables {
            for (pointer, load) in self.loaded_from(table.base) {
                let entry = self.entry_of(load, table.stride).filter(|entry| entry.table == table);
                let Some(row) = entry.and_then(|entry| entry.row.as_aff()) else { continue };
                let model = &self.output.model;
                let is_better = match self.scope.inside(load) {
                    // The guard could not read it under its condition.
                    Some(_) if row.as_constant().is_some() || is_used_at_edge(model, pointer) => true,
                    _ => overlaps_table(model, pointer, &table, &row),
                };
                found.extend(is_better.then_some((load, table.stride)));
            }
        }
        found
    }

    /// The symbol of a load that an earlier attempt has found.
    pub(super) fn fixed_row(&mut self, load: Value) -> Option<Symbol> {
        let entry = self.entry_of(load, *self.table.fixed_rows.get(&load)?)?;
        let address = self.symbol(load.operand(0))?;
        Some(self.varying(load, Form::Row(entry), [address]))
    }

    fn entry_of(&mut self, load: Value, stride: i64) -> Option<RowPointer> {
        let address = self.symbol(load.operand(0))?;
        let (base, offset) = self.split_base(&address.poly)?;
        (base.is_param() && offset.is_invariant()).then(|| entry_at(load, base, &offset, stride))
    }

    /// The parameters that may be entries of a table and serve only as addresses, each with a load.
    fn loaded_from(&self, table: Var) -> Vec<(Var, Value)> {
        let (symbols, model) = (&self.table, &self.output.model);
        let inside = symbols.loads.hoisted.iter().filter(|own| matches!(own.role, LoadRole::Invariant(_)));
        let params = (0..model.params.len() as u32).map(Var::Param);
        let before =
            params.filter_map(|param| Some((param, *symbols.origins.get(&param)?))).filter(|&(_, load)| {
                load.is(Opcode::LLVMLoad)
                    && self.scope.inside(load).is_none()
                    && symbols
                        .origins
                        .get(&table)
                        .is_some_and(|&start| root_pointer(start) == root_pointer(load.operand(0)))
            });
        let is_address = |user: Value| !user.is(Opcode::LLVMPtrToInt) && !user.is(Opcode::LLVMICmp);
        let all = inside.map(|own| (own.param, own.load)).chain(before);
        all.filter(|&(param, load)| model.is_pointer(param) && load.users().all(is_address)).collect()
    }
}

fn accesses_to<'m>(model: &'m Model, storage: &'m Storage) -> impl Iterator<Item = (&'m Stmt, &'m Access)> {
    let all = model
        .stmts
        .iter()
        .flat_map(|stmt| stmt.accesses(&model.exprs).into_iter().map(move |own| (stmt, own)));
    all.filter(move |(_, access)| model.array(access.array).storage == *storage)
}

fn is_used_at_edge(model: &Model, pointer: Var) -> bool {
    accesses_to(model, &Storage::Memory(pointer)).all(|(stmt, _)| model.is_flat(&stmt.place.domain))
}

/// Whether the region also comes to the row through the table, at all but tiny sizes, and writes to either.
fn overlaps_table(model: &Model, pointer: Var, table: &Table, row: &Aff) -> bool {
    let [own, rows] = [Storage::Memory(pointer), Storage::Rows(table.clone())];
    let is_written = |stmt: &Stmt| [&own, &rows].contains(&&model.array(stmt.target.array).storage);
    let reaches_row = |(stmt, access): (&Stmt, &Access)| {
        let all = model.system(&stmt.place.domain);
        let is_likely = |bound: &Aff| bound.terms().iter().all(|&(_, step)| step > 0) || all.implies(bound);
        let there =
            access.row.as_aff().and_then(|other| all.clone().and_zero(other - row).project(Var::is_param));
        there.is_some_and(|bounds| bounds.iter().all(is_likely))
    };
    model.stmts.iter().any(is_written) && accesses_to(model, &rows).any(reaches_row)
}
