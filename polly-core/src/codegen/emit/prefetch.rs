//! Asks for the lines that a body will touch some iterations later.

use std::collections::BTreeSet;

use polly_plan::math::{Aff, Poly, Var};
use polly_plan::model::{Model, Stmt, Storage};

use super::contents::Cells;
use super::members::{LANE, Members, OpenGroup};
use super::memory::Memory;
use super::values::Values;

const LINE_BYTES: i64 = 64;

/// One cell of each line, for the iteration that is `steps` further along `level`. Tables of rows are
/// left out, since they would have to be read beyond their ends.
pub fn lines_ahead(
    model: &Model,
    stmts: &[&Stmt],
    groups: &[OpenGroup],
    (level, steps): (Var, i64),
) -> BTreeSet<Cells> {
    let mut lines = BTreeSet::new();
    for access in stmts.iter().flat_map(|stmt| stmt.accesses(&model.exprs)) {
        if !access.dynamics.is_empty() || !matches!(model.array(access.array).storage, Storage::Memory(_)) {
            continue;
        }
        let later = access.offset.substitute(level, &(&(Aff::from(level) + steps)).into());
        for members in Members::all(groups, false) {
            let (placed, first) = (members.place(&later), later.constant());
            for lane in 0..i64::from(members.lanes) {
                let offset = placed.substitute(LANE, &lane.into());
                let within = (offset.constant() - first).rem_euclid(LINE_BYTES);
                lines.insert(Cells {
                    array: access.array,
                    ty: access.ty,
                    row: Poly::default(),
                    offset: offset - within,
                });
            }
        }
    }
    lines
}

pub fn fetch(values: &mut Values, memory: &Memory, lines: &BTreeSet<Cells>) {
    for line in lines {
        let address = memory.address(values, line, &[], 0);
        values.ir.prefetch(address);
    }
}
