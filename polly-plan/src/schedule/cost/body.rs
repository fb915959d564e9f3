//! A loop body as the cost model sees it: what varies with which counter, and by what stride.

use rustc_hash::FxHashMap;

use crate::math::{Poly, Term, Var, unique};
use crate::model::{Access, ExprId, Model, Stmt, Ty};

pub const CACHE_LINE: i64 = 64;

/// How an address moves with a counter.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Stride {
    Zero,
    Bytes(i64),
    /// A product of this many run-time sizes, or a new row pointer.
    Far(usize),
    /// It depends on data or on a formula that is not affine.
    Irregular,
}

impl Stride {
    pub fn is_far(self) -> bool {
        matches!(self, Stride::Far(_)) || matches!(self, Stride::Bytes(bytes) if bytes.abs() > 2 * CACHE_LINE)
    }

    /// A number that orders strides by their likely size.
    pub fn magnitude(self) -> f64 {
        match self {
            Stride::Zero => 0.0,
            Stride::Bytes(bytes) => (bytes.abs() as f64).log2() + 1.0,
            Stride::Far(factors) => 4.0 + 9.0 * factors as f64,
            Stride::Irregular => 8.0,
        }
    }
}

/// Which iterations run together.
#[derive(Clone, Debug, Default)]
pub struct Arrangement {
    /// The loops that run inside the group, or the one that the lanes step along.
    pub inner: Vec<Var>,
    pub lanes: Option<Var>,
    pub vectors: i64,
    pub rows: Option<Var>,
    pub row_count: i64,
    /// Expressions that are read from contiguous copies: what varies across the lanes, and the rows.
    pub lane_packs: Vec<ExprId>,
    pub row_packs: Vec<ExprId>,
    /// Whether what the lanes read at far strides stays in the cache.
    pub is_resident: bool,
    /// Whether these are the source's loops. What a far access costs depends on a pitch that is rarely known, so
    /// the source gets the low end, and new loops the high one.
    pub is_source: bool,
    /// A loop that is tiled together with the innermost, because some access is contiguous only along it.
    pub crossing: Option<Var>,
    /// A loop of which several steps run at once, so that what each lane has along it moves in blocks.
    pub transposed: Option<Var>,
    /// The number of fields, if the vectors lie along whole records.
    pub fields: Option<i64>,
}

impl Arrangement {
    /// One point at a time.
    pub fn along(inner: Vec<Var>) -> Self {
        Self { inner, vectors: 1, row_count: 1, ..Self::default() }
    }

    pub fn packed(&self) -> Vec<ExprId> {
        [self.lane_packs.as_slice(), &self.row_packs].concat()
    }

    /// Whether the lanes stand outside the inner loops, and read memory directly or from copies.
    pub fn is_register_tile(&self) -> bool {
        self.lanes.is_some_and(|lanes| !self.inner.contains(&lanes)) && self.transposed.is_none()
    }

    /// Whether it is a register tile with rows, under one test that is the same in all lanes.
    pub fn is_under_shared_test(&self, body: &Body) -> bool {
        let when = &body.stmts[0].place.when;
        self.is_register_tile()
            && self.rows.is_some()
            && body.stmts.iter().all(|stmt| stmt.place.when == *when)
            && matches!((&when[..], self.lanes), (&[test], Some(lanes)) if !body.varies(test, lanes))
    }

    /// Whether the loop belongs inside the copies, since they serve all its iterations.
    pub fn reuses_across(&self, body: &Body, counter: Var) -> bool {
        let packed = self.packed();
        !packed.is_empty() && !packed.iter().any(|&id| body.varies(id, counter))
    }
}

/// An access of a body.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub access: &'a Access,
    pub is_store: bool,
}

/// From one lane to the next, an inner counter moves too.
#[derive(Clone, Copy)]
struct Slant {
    lanes: Var,
    inner: Var,
    step: i64,
}

/// Statements that run in the same loops.
#[derive(Clone)]
pub struct Body<'a> {
    pub model: &'a Model,
    pub stmts: Vec<&'a Stmt>,
    pub roots: Vec<ExprId>,
    pub nodes: Vec<ExprId>,
    /// The counters that each node varies with, as bits.
    varies: FxHashMap<ExprId, u64>,
    counters: Vec<Var>,
    slants: Vec<Slant>,
    widest: Ty,
    uses: Vec<Use<'a>>,
}

impl<'a> Body<'a> {
    pub fn new(model: &'a Model, stmts: impl IntoIterator<Item = usize>) -> Self {
        let stmts: Vec<_> = unique(stmts).into_iter().map(|index| &model.stmts[index]).collect();
        let roots: Vec<_> = stmts.iter().flat_map(|stmt| stmt.roots()).collect();
        let counters = unique(stmts.iter().flat_map(|stmt| stmt.place.loops.clone()));
        let values: Vec<_> = stmts.iter().map(|stmt| stmt.value).collect();
        let data = model.exprs.reachable_above(&values, |id| model.exprs[id].as_load().is_some());
        // Arithmetic on counters is wide only because they are.
        let is_data = |id: &ExprId| {
            model.exprs[*id].ty() != Ty::INDEX
                || values.contains(id)
                || model.exprs.any(*id, |node| node.as_load().is_some())
        };
        let types = data.into_iter().filter(is_data).map(|id| model.exprs[id].ty());
        let widest = types.max_by_key(|ty| ty.bytes()).unwrap_or(Ty::INDEX);
        let mut body = Body {
            model,
            nodes: model.exprs.reachable(&roots),
            stmts,
            roots,
            varies: FxHashMap::default(),
            counters,
            slants: Vec::new(),
            widest,
            uses: Vec::new(),
        };
        for &id in &body.nodes {
            let node = &model.exprs[id];
            let own = body
                .counters
                .iter()
                .enumerate()
                .filter(|(_, counter)| node.has(**counter))
                .fold(0, |bits, (bit, _)| bits | 1 << bit.min(63));
            body.varies
                .insert(id, node.operands().iter().fold(own, |bits, operand| bits | body.varies[operand]));
        }
        body.with_uses()
    }

    fn with_uses(mut self) -> Self {
        let stores = self.stmts.iter().map(|stmt| Use { access: &stmt.target, is_store: true });
        let all = stores.chain(self.loads().map(|(_, access)| Use { access, is_store: false }));
        self.uses = all.filter(|own| !self.is_temporary(own.access)).collect();
        self
    }

    /// The body as it looks when each lane is `step` further along `inner` than the one before.
    pub fn slanted(mut self, lanes: Var, inner: Var, step: i64) -> Self {
        self.slants.extend((step != 0).then_some(Slant { lanes, inner, step }));
        self
    }

    /// Some of the statements, and some more expressions, in the same lanes.
    pub fn only(&self, stmts: Vec<&'a Stmt>, more: &[ExprId]) -> Self {
        let roots: Vec<_> = stmts.iter().flat_map(|stmt| stmt.roots()).chain(more.iter().copied()).collect();
        Self { nodes: self.model.exprs.reachable(&roots), stmts, roots, ..self.clone() }.with_uses()
    }

    /// The counters that move with this one, itself included, and by how much.
    fn direction(&self, counter: Var) -> impl Iterator<Item = (Var, i64)> {
        let slants = self.slants.iter().filter(move |slant| slant.lanes == counter);
        slants.map(|slant| (slant.inner, slant.step)).chain([(counter, 1)])
    }

    pub fn varies(&self, id: ExprId, counter: Var) -> bool {
        self.direction(counter).any(|(counter, _)| {
            let bit = self.counters.iter().position(|&own| own == counter);
            bit.is_some_and(|bit| self.varies[&id] >> bit.min(63) & 1 == 1)
        })
    }

    pub fn loads(&self) -> impl Iterator<Item = (ExprId, &'a Access)> {
        self.nodes.iter().filter_map(|&id| Some((id, self.model.exprs[id].as_load()?)))
    }

    /// Targets and loads, without the scalars that live for one iteration.
    pub fn uses(&self) -> &[Use<'a>] {
        &self.uses
    }

    /// The bytes of its arrays that the region may touch.
    pub fn footprint(&self) -> Term {
        let arrays = unique(self.uses().iter().map(|own| own.access.array));
        let footprints = arrays.iter().filter_map(|&array| self.model.array(array).footprint.clone());
        footprints.fold(Term::from(0), |sum, bytes| sum + bytes)
    }

    /// The counters from the one with the largest strides to the one with the smallest.
    pub fn by_falling_stride(&self, mut counters: Vec<Var>) -> Vec<Var> {
        let uses = self.uses();
        let weight = |counter: Var| -> f64 {
            let each = |own: &Use| {
                self.stride(own.access, counter).magnitude() * if own.is_store { 1.1 } else { 1.0 }
            };
            uses.iter().map(each).sum()
        };
        counters.sort_by(|&a, &b| weight(b).total_cmp(&weight(a)));
        counters
    }

    /// A scalar that belongs to one iteration of this body.
    pub fn is_temporary(&self, access: &Access) -> bool {
        self.model.is_private(access.array)
            && self
                .stmts
                .iter()
                .any(|stmt| stmt.target.array == access.array && self.model.is_temporary_in(stmt, access))
    }

    pub fn stride(&self, access: &Access, counter: Var) -> Stride {
        if self.model.is_private(access.array) {
            // The layout follows the loops.
            return if access.has(counter) { Stride::Bytes(access.ty.bytes()) } else { Stride::Zero };
        }
        let access = if access.dynamics.is_empty() { access } else { &access.interior().0 };
        let far = |step: Poly| step.as_constant().map_or(Stride::Far(step.degree()), Stride::Bytes);
        let step = |poly: &Poly| {
            self.direction(counter)
                .fold(Poly::default(), |sum, (counter, step)| sum + poly.coefficient(counter) * step)
        };
        match access.dynamics.iter().find(|dynamic| self.varies(dynamic.value, counter)) {
            Some(dynamic)
                if access.row.has(dynamic.var) || far(access.offset.coefficient(dynamic.var)).is_far() =>
            {
                Stride::Far(1)
            }
            Some(_) => Stride::Irregular,
            None if !step(&access.row).is_zero() => Stride::Far(1),
            None => Some(step(&access.offset)).filter(|step| !step.is_zero()).map_or(Stride::Zero, far),
        }
    }

    pub fn is_contiguous(&self, access: &Access, counter: Var) -> bool {
        matches!(self.stride(access, counter), Stride::Bytes(bytes) if bytes.abs() == access.ty.bytes())
    }

    /// Whether the access is a field of records that the loop takes one after the other, and of which
    /// the body uses at least half.
    pub fn is_field(&self, access: &Access, counter: Var) -> bool {
        let Stride::Bytes(record) = self.stride(access, counter) else { return false };
        let uses = self.uses();
        let gaps = uses.iter().filter(|other| other.access.array == access.array).filter_map(|other| {
            (other.access.offset.clone() - &access.offset)
                .as_constant()
                .filter(|gap| gap.abs() < record.abs())
        });
        let size = access.ty.bytes();
        record.abs() > 4 * size && 2 * size * unique(gaps).len() as i64 >= record.abs()
    }

    /// Whether each step of the loop takes the access to another line, and soon to another page.
    pub fn jumps(&self, access: &Access, counter: Var) -> bool {
        self.stride(access, counter).is_far() && !self.is_field(access, counter)
    }

    /// Whether several steps of a loop can take the access in one piece for each lane. For an array
    /// that the loop writes, it must be plain which accesses share a cell.
    pub fn moves_in_blocks(&self, access: &Access, along: Var) -> bool {
        let is_written =
            self.stmts.iter().any(|stmt| stmt.target.array == access.array && stmt.target.has(along));
        let is_apart =
            |other: &Use| other.access.array == access.array && !are_neighbours(access, other.access);
        self.is_contiguous(access, along)
            && access.dynamics.is_empty()
            && !(is_written && self.uses().iter().any(is_apart))
    }

    /// Whether two counters move the access alike, so that one retraces the other's steps.
    pub fn slides(&self, access: &Access, counters: &[Var]) -> Vec<(Var, Var)> {
        let access = access.interior().0;
        let step = |counter: Var| (access.offset.coefficient(counter), access.row.coefficient(counter));
        let alike =
            |a: Var, b: Var| access.has(a) && (step(a) == step(b) || step(a) == (-step(b).0, -step(b).1));
        counters
            .iter()
            .flat_map(|&a| counters.iter().map(move |&b| (a, b)))
            .filter(|&(a, b)| a != b && alike(a, b))
            .collect()
    }

    /// The widest type of the data, which decides the number of lanes.
    pub fn widest(&self) -> Ty {
        self.widest
    }

    /// The nodes that are evaluated when border cases are out of the way.
    pub fn evaluated(&self, packed: &[ExprId]) -> Vec<ExprId> {
        let is_plain = |id: ExprId| {
            self.model.exprs[id]
                .as_load()
                .is_some_and(|access| access.dynamics.iter().all(|dynamic| dynamic.interior.is_some()))
        };
        self.model.exprs.reachable_above(&self.roots, |id| packed.contains(&id) || is_plain(id))
    }
}

/// Whether two accesses are a fixed distance apart, as the points of a stencil or the fields of a record are.
pub fn are_neighbours(first: &Access, second: &Access) -> bool {
    let moving = |access: &Access| {
        let access = access.interior().0;
        [access.row, access.offset]
            .map(|poly| poly.filter(|monomial, _| !monomial.iter().all(|var| var.is_param())))
    };
    first.array == second.array && moving(first) == moving(second)
}
