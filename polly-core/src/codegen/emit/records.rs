//! Emits a body whose vectors lie along whole records.

use llvm_bridge::Value;
use polly_plan::lower::Code;
use polly_plan::math::Poly;
use polly_plan::model::{Access, Expr};
use polly_plan::plan::{Part, RecordStore, Records};

use super::Emitter;
use super::contents::Cells;
use super::members::{LANE, Members, OpenGroup};
use super::memory::Placed;

impl Emitter<'_> {
    /// None unless the body has that form, and is in one vector of lanes without any tests.
    pub(super) fn records_of(&self, body: &Code, groups: &[OpenGroup]) -> Option<Records> {
        let (stmts, &[OpenGroup { member, count: 1, lanes: 2.. }]) = (body.statements()?, groups) else {
            return None;
        };
        let is_certain = stmts.iter().all(|stmt| stmt.place.domain.is_empty());
        Records::of(&self.input.program.model, &stmts, member).filter(|_| is_certain)
    }

    pub(super) fn emit_records(&mut self, body: &Code, records: &Records) {
        let (model, mut scalars) = (&self.input.program.model, body.clone());
        scalars.retain_runs(&mut |stmt| model.is_private(stmt.target.array));
        self.emit(&scalars);
        let members = Members::all(&self.groups, false).remove(0);
        for store in &records.stores {
            self.runner().locate(&store.first);
            let vectors =
                (0..records.fields).map(|vector| self.vector_of(store, records.fields, &members, vector));
            for (vector, value) in (0..).zip(vectors.collect::<Vec<_>>()) {
                self.memory.store(
                    &mut self.values,
                    along_memory(&store.first.target, &members, vector),
                    value,
                );
            }
        }
    }

    fn vector_of(&mut self, store: &RecordStore, fields: i64, members: &Members, vector: i64) -> Value {
        let (exprs, lanes) = (&self.input.program.model.exprs, members.lanes);
        let cells = (0..lanes).map(|lane| vector as u32 * lanes + lane);
        let mut done: Vec<Value> = Vec::new();
        for part in &store.parts {
            let value = match part {
                Part::Shared(id) => {
                    let each = self.runner().evaluate_for(*id, members, None);
                    let each = self.values.splat(each, lanes);
                    self.values.ir.shuffle(each, None, cells.clone().map(|cell| cell / fields as u32))
                }
                Part::Fixed(ids) => {
                    let each: Vec<_> =
                        ids.iter().map(|&id| self.runner().evaluate_for(id, members, None)).collect();
                    (0..).zip(cells.clone()).fold(each[0].ty().vector(lanes).poison(), |all, (lane, cell)| {
                        self.values.ir.with_lane(all, lane, each[cell as usize % each.len()])
                    })
                }
                Part::Load(first) => self.memory.load(&mut self.values, along_memory(first, members, vector)),
                Part::Apply(like, args) => {
                    let Expr::Apply { op, ty, flags, .. } = exprs[*like] else {
                        unreachable!("it is an operation")
                    };
                    let args: Vec<_> = args.iter().map(|&arg| done[arg]).collect();
                    self.runner().operation(op, ty, flags, &args, None)
                }
            };
            done.push(value);
        }
        done.pop().expect("something is stored")
    }
}

/// One of the vectors that cover the lanes' records.
fn along_memory(first: &Access, members: &Members, vector: i64) -> Placed {
    let (&Access { array, ty, .. }, lanes) = (first, members.lanes);
    let start = members.place(&first.offset).substitute(LANE, &Poly::default());
    let offset = start + (Poly::from(LANE) + vector * i64::from(lanes)) * ty.bytes();
    let cells = Cells { array, ty, row: first.row.clone(), offset };
    Placed {
        cells,
        dynamics: Vec::new(),
        align: first.align.min(ty.bytes() as u32),
        lanes,
        mask: None,
        last_lane: None,
    }
}
