//! Names a cell by its subscripts, at run time.

use llvm_bridge::Value;
use polly_plan::model::{Anchor, ArrayId, Span, Storage, Test};

use crate::codegen::guard::Guard;
use crate::codegen::ir::Ir;
use crate::codegen::routine::Variable;

/// What it takes to turn an address in an array into subscripts.
pub struct Shape {
    pub array: ArrayId,
    origin: Origin,
    strides: Vec<Variable>,
}

enum Origin {
    Base(Variable),
    /// The table's entry for row zero, the rows in use, and the bytes in use of each.
    Rows {
        entries: Variable,
        stride: i64,
        rows: [Variable; 2],
        ends: [Variable; 2],
    },
}

impl Shape {
    pub fn of(guard: &mut Guard, array: ArrayId) -> Option<Self> {
        let model = guard.model;
        let keep = |guard: &mut Guard, term| {
            let value = guard.term(&term);
            guard.ir.variable(value)
        };
        let origin = match &model.array(array).storage {
            Storage::Memory(base) if guard.can_read([*base]) => {
                let base = guard.param(*base);
                Origin::Base(guard.ir.variable(guard.ir.address(base)))
            }
            Storage::Rows(table) => {
                let mut spans = model.guard.iter().flat_map(|check| match &check.test {
                    Test::RowsApart(spans) => spans.as_slice(),
                    _ => &[],
                });
                let (rows, start, end) = spans.find_map(|span| match &span.0 {
                    Span { anchor: Anchor::Rows(rows), start, end } if rows.table == *table => {
                        Some((rows, start, end))
                    }
                    _ => None,
                })?;
                let (base, offset) = (guard.param(table.base), guard.term(&(&table.offset).into()));
                Origin::Rows {
                    entries: guard.ir.variable(guard.ir.offset(base, offset)),
                    stride: table.stride,
                    rows: [&rows.first, &rows.last].map(|row| keep(guard, row.clone())),
                    ends: [start, end].map(|end| keep(guard, end.clone())),
                }
            }
            _ => return None,
        };
        let strides = &model.array(array).strides;
        let are_known = guard.can_read(strides.iter().flat_map(|stride| stride.vars()));
        let strides = strides.iter().filter(|_| are_known).map(|stride| keep(guard, stride.into())).collect();
        Some(Self { array, origin, strides })
    }

    /// Sets it again, on a path that goes through another guard.
    pub fn set_from(&self, guard: &mut Guard) {
        let Some(other) = Self::of(guard, self.array) else { return };
        self.variables()
            .zip(other.variables())
            .for_each(|(own, other)| own.set(&guard.ir, other.get(&guard.ir)));
    }

    fn variables(&self) -> impl Iterator<Item = Variable> {
        let origin = match self.origin {
            Origin::Base(base) => vec![base],
            Origin::Rows { entries, rows, ends, .. } => [&[entries][..], &rows, &ends].concat(),
        };
        origin.into_iter().chain(self.strides.iter().copied())
    }

    /// An array without strides counts as one row of cells.
    pub fn print_subscripts(&self, ir: &Ir, address: Value, cell_bytes: Value) {
        let mut rest = match self.origin {
            Origin::Base(base) => ir.sub(address, base.get(ir)),
            Origin::Rows { entries, stride, rows, ends } => {
                let found = ir.variable(ir.int(0));
                ir.count(rows[0].get(ir), rows[1].get(ir), |row| {
                    let entry = ir.offset(entries.get(ir), ir.mul(row, ir.int(stride)));
                    let offset = ir.sub(address, ir.load(ir.int_type(64), entry, 1));
                    ir.when(
                        ir.all([ir.at_most(ends[0].get(ir), offset), ir.less(offset, ends[1].get(ir))]),
                        || {
                            ir.print("[%lld]", &[row]);
                            found.set(ir, offset);
                        },
                    );
                });
                found.get(ir)
            }
        };
        let strides = self.strides.iter().map(|stride| stride.get(ir));
        for stride in strides.chain(self.strides.is_empty().then_some(cell_bytes)) {
            let length = ir.extreme("smax", [stride, ir.sub(ir.int(0), stride), ir.int(1)]);
            let steps = ir.floor_divide(rest, length);
            ir.print("[%lld]", &[ir.select(ir.less(stride, ir.int(0)), ir.sub(ir.int(0), steps), steps)]);
            rest = ir.sub(rest, ir.mul(steps, length));
        }
        ir.when(ir.is_set(rest), || ir.print(" at byte %lld", &[rest]));
    }
}
