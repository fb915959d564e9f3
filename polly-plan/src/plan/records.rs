//! Bodies that do the same to each field of their records, whose vectors can therefore lie along memory.
//!
//! ```text
//! for i: { v[i].x += w[i] * u[i].x;  v[i].y += w[i] * u[i].y;  v[i].z += w[i] * u[i].z; }
//!
//! 4 records are 3 vectors:  xyzx yzxy zxyz, and w is spread as 0001 1122 2333
//! ```
//!
//! Valid for iterations that may share lanes, if the statements for one field touch no other field of a written
//! array, and each field has its statements in the same order. The scalars of an iteration come first, so they
//! must read nothing that it writes.

use rustc_hash::FxHashMap;

use crate::math::{Var, unique};
use crate::model::{Access, ArrayId, Expr, ExprId, Model, Op, Stmt};

const FIELDS: std::ops::RangeInclusive<i64> = 2..=8;

pub struct Records {
    pub fields: i64,
    pub stores: Vec<RecordStore>,
}

/// One statement for each field.
pub struct RecordStore {
    /// That of the first field.
    pub first: Stmt,
    /// Operands stand before their users, and the stored value last.
    pub parts: Vec<Part>,
}

pub enum Part {
    /// The same for all fields of a record.
    Shared(ExprId),
    /// For each field, a value that is the same in all records.
    Fixed(Vec<ExprId>),
    /// All the fields, from this one on.
    Load(Access),
    /// An operation like this one, on other parts.
    Apply(ExprId, Vec<usize>),
}

impl Records {
    /// `counter` steps from one record to the next.
    pub fn of(model: &Model, stmts: &[&Stmt], counter: Var) -> Option<Self> {
        let (scalars, mut stores): (Vec<_>, Vec<_>) =
            stmts.iter().copied().enumerate().partition(|(_, stmt)| model.is_private(stmt.target.array));
        let first = stores.first()?.1;
        let fields = first.target.offset.coefficient(counter).as_constant()? / first.target.ty.bytes();
        let is_plain = |stmt: &&Stmt| stmt.place.when.is_empty() && stmt.place.domain == first.place.domain;
        if !FIELDS.contains(&fields) || stores.len() % fields as usize != 0 || !stmts.iter().all(is_plain) {
            return None;
        }
        stores.sort_by_key(|(_, Stmt { target, .. })| {
            let constant = target.offset.constant();
            (target.array, target.row.clone(), target.offset.clone() - constant, constant)
        });
        let mut runs: Vec<_> = stores.chunks(fields as usize).collect();
        runs.sort_by_key(|run| run[0].0);
        let leaders = runs.iter().map(|run| (run[0].1.target.array, &run[0].1.target)).collect();
        let matcher = Matcher { model, counter, fields, leaders };

        let is_ahead = |&(position, scalar): &(usize, &Stmt)| {
            let uses =
                |stmt: &&Stmt| stmt.accesses(&model.exprs).iter().any(|own| own.array == scalar.target.array);
            let assigns = |stmt: &&Stmt| stmt.target.array == scalar.target.array;
            matcher.is_shared(scalar.value)
                && !stmts[..position].iter().any(uses)
                && !stmts[position + 1..].iter().any(assigns)
        };
        let keeps_order = runs.windows(2).all(|pair| pair[0].iter().zip(pair[1]).all(|(a, b)| a.0 < b.0));
        if !keeps_order || !scalars.iter().all(is_ahead) {
            return None;
        }
        let store = |run: &[(usize, &Stmt)]| {
            let (targets, values): (Vec<_>, Vec<_>) =
                run.iter().map(|(_, stmt)| (&stmt.target, stmt.value)).unzip();
            let mut parts = Vec::new();
            matcher.part(values, &mut parts, &mut FxHashMap::default())?;
            matcher.are_fields(&targets).then(|| RecordStore { first: run[0].1.clone(), parts })
        };
        Some(Self { fields, stores: runs.into_iter().map(store).collect::<Option<_>>()? })
    }
}

struct Matcher<'a> {
    model: &'a Model,
    counter: Var,
    fields: i64,
    /// A first field of each written array.
    leaders: FxHashMap<ArrayId, &'a Access>,
}

impl Matcher<'_> {
    /// The position of the part that has these values in its fields.
    fn part(
        &self,
        ids: Vec<ExprId>,
        parts: &mut Vec<Part>,
        known: &mut FxHashMap<Vec<ExprId>, usize>,
    ) -> Option<usize> {
        if let Some(&position) = known.get(&ids) {
            return Some(position);
        }
        let nodes: Vec<_> = ids.iter().map(|&id| &self.model.exprs[id]).collect();
        let part = match nodes[0] {
            _ if unique(ids.iter()).len() == 1 => self.is_shared(ids[0]).then_some(Part::Shared(ids[0]))?,
            _ if ids.iter().all(|&id| self.is_fixed(id)) => Part::Fixed(ids.clone()),
            Expr::Load(first) => {
                let reads = nodes.iter().map(|node| node.as_load()).collect::<Option<Vec<_>>>()?;
                self.are_fields(&reads).then(|| Part::Load(first.clone()))?
            }
            Expr::Apply { op, ty, flags, args } if !is_call(*op) => {
                let is_alike = |node: &&Expr| matches!(node, Expr::Apply { op: a, ty: b, flags: c, .. } if (a, b, c) == (op, ty, flags));
                nodes.iter().all(is_alike).then_some(())?;
                let operands = |index: usize| nodes.iter().map(|node| node.operands()[index]).collect();
                let args = (0..args.len()).map(|index| self.part(operands(index), parts, known));
                Part::Apply(ids[0], args.collect::<Option<_>>()?)
            }
            _ => return None,
        };
        nodes.iter().all(|node| node.ty() == nodes[0].ty()).then_some(())?;
        parts.push(part);
        known.insert(ids, parts.len() - 1);
        Some(parts.len() - 1)
    }

    fn is_shared(&self, id: ExprId) -> bool {
        !self.model.exprs.any(id, |node| {
            node.op().is_some_and(is_call)
                || node.as_load().is_some_and(|read| self.leaders.contains_key(&read.array))
        })
    }

    fn is_fixed(&self, id: ExprId) -> bool {
        let varies = |node: &Expr| {
            node.has(self.counter) || node.as_load().is_some_and(|read| self.model.is_private(read.array))
        };
        self.is_shared(id) && !self.model.exprs.any(id, varies)
    }

    /// Whether they fill a record, in order, and line up with the records that are written.
    fn are_fields(&self, accesses: &[&Access]) -> bool {
        let (first, size) = (accesses[0], accesses[0].ty.bytes());
        let is_field = |(field, own): (i64, &&Access)| {
            (own.array, own.ty, &own.row) == (first.array, first.ty, &first.row)
                && own.dynamics.is_empty()
                && own.offset == first.offset.clone() + field * size
        };
        let lines_up = |leader: &&Access| {
            leader.ty == first.ty
                && (first.offset.clone() - &leader.offset)
                    .terms()
                    .all(|(_, bytes)| bytes % (self.fields * size) == 0)
        };
        first.offset.coefficient(self.counter).as_constant() == Some(self.fields * size)
            && !first.row.has(self.counter)
            && i64::from(first.ty.bits()) == 8 * size
            && (0..).zip(accesses).all(is_field)
            && self.leaders.get(&first.array).is_none_or(lines_up)
    }
}

/// Calls keep their order, for the sake of `errno`.
fn is_call(op: Op) -> bool {
    matches!(op, Op::Call(..) | Op::ComplexPart(..) | Op::CheckedSqrt(_))
}
