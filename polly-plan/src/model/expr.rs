//! Expressions: a shared DAG of operations over loads, constants and counters.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ArrayId;
use crate::budget;
use crate::math::{Aff, Poly, Var, unique};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Ty {
    Int(u32),
    Float,
    Double,
    Pointer,
}

impl Ty {
    pub const BOOL: Ty = Ty::Int(1);
    pub const INDEX: Ty = Ty::Int(64);

    pub fn bits(self) -> u32 {
        match self {
            Ty::Int(bits) => bits,
            Ty::Float => 32,
            Ty::Double | Ty::Pointer => 64,
        }
    }

    pub fn bytes(self) -> i64 {
        self.bits().div_ceil(8).next_power_of_two().into()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Ty::Float | Ty::Double)
    }
}

/// What a library call can leave in `errno`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Errno {
    Domain,
    Range,
    Either,
}

impl Errno {
    /// What two calls can leave.
    pub fn join(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        first.into_iter().chain(second).reduce(|a, b| if a == b { a } else { Self::Either })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    Add,
    Sub,
    Mul,
    SDiv,
    UDiv,
    SRem,
    URem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,
    FNeg,
    /// The predicate's name, as in `slt`.
    ICmp(&'static str),
    FCmp(&'static str),
    Select,
    Freeze,
    Trunc,
    ZExt,
    SExt,
    FpTrunc,
    FpExt,
    FpToSi,
    FpToUi,
    SiToFp,
    UiToFp,
    Bitcast,
    PtrToInt,
    /// A pointer plus a number of bytes.
    Offset,
    /// An intrinsic that works lane by lane, as in `smin`.
    Intrinsic(&'static str),
    /// C's `sqrt`, which sets `errno` for a negative argument.
    CheckedSqrt(InputId),
    /// A call like the given one, with no effect other than on `errno`.
    Call(InputId, Option<Errno>),
    /// The real or imaginary part of what a call like the given one returns.
    ComplexPart(InputId, u32),
}

impl Op {
    pub fn errno(self) -> Option<Errno> {
        match self {
            Op::CheckedSqrt(_) => Some(Errno::Domain),
            Op::Call(_, errno) => errno,
            _ => None,
        }
    }

    /// Too slow to compute twice, or in lanes that nobody wants.
    pub fn is_expensive(self) -> bool {
        match self {
            Op::SDiv
            | Op::UDiv
            | Op::SRem
            | Op::URem
            | Op::FDiv
            | Op::FRem
            | Op::CheckedSqrt(_)
            | Op::Call(..)
            | Op::ComplexPart(..) => true,
            Op::Intrinsic(name) => name == "sqrt",
            _ => false,
        }
    }
}

/// LLVM's fast-math flags that the optimizer looks at.
pub const REASSOCIATE: u32 = 1;
pub const NO_NANS: u32 = 2;
pub const NO_SIGNED_ZEROS: u32 = 8;
pub const CONTRACT: u32 = 32;

/// Something outside the model, known to the code that reads and writes IR.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct InputId(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct ExprId(u32);

/// The value of a dynamic variable in an address.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Dynamic {
    pub var: Var,
    pub value: ExprId,
    /// What it equals away from the borders, and the constraints that say "away".
    pub interior: Option<(Aff, Vec<Aff>)>,
    /// None, or what the subscript that it stands in can be. One holds wherever the access is made.
    pub cases: Vec<Case>,
}

/// A clamped or wrapped subscript, in a part of its domain.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Case {
    pub dimension: usize,
    pub subscript: Aff,
    pub constraints: Vec<Aff>,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Access {
    pub array: ArrayId,
    pub ty: Ty,
    pub align: u32,
    /// Bytes from the base of the array, or of the row.
    pub offset: Poly,
    /// The row, in an array that is a table of pointers.
    pub row: Poly,
    pub dynamics: Vec<Dynamic>,
    /// The same place in the array's dimensions, outermost first; `None` is "anywhere".
    /// Only arrays that are written have them.
    pub subscripts: Vec<Option<Aff>>,
    /// How many cells of the last dimension it covers.
    pub width: i64,
}

impl Access {
    pub fn scalar(array: ArrayId, ty: Ty) -> Self {
        let (offset, row) = Default::default();
        Self {
            array,
            ty,
            align: ty.bytes() as u32,
            offset,
            row,
            dynamics: Vec::new(),
            subscripts: Vec::new(),
            width: 1,
        }
    }

    /// Whether both certainly name the same value.
    pub fn same_cell(&self, other: &Access) -> bool {
        self.ty == other.ty && self.same_address(other)
    }

    pub fn same_address(&self, other: &Access) -> bool {
        (self.array, &self.offset, &self.row, &self.subscripts)
            == (other.array, &other.offset, &other.row, &other.subscripts)
            && self.dynamics.is_empty()
            && other.dynamics.is_empty()
    }

    /// A quick proof that two accesses to one array share no byte: a subscript that mentions no counter
    /// differs by a constant.
    pub fn is_plainly_apart_from(&self, other: &Access) -> bool {
        let reach = self.width.max(other.width).unsigned_abs();
        self.subscripts.iter().zip(&other.subscripts).any(|pair| {
            matches!(pair, (Some(a), Some(b))
                if a.constant.abs_diff(b.constant) >= reach && a.terms() == b.terms() && a.is_invariant())
        })
    }

    /// Whether `var` occurs in the address, its dynamic parts aside.
    pub fn has(&self, var: Var) -> bool {
        self.offset.has(var)
            || self.row.has(var)
            || self.subscripts.iter().flatten().any(|subscript| subscript.has(var))
    }

    /// Replaces variables in the address, but not in the values of its dynamic parts.
    pub fn map_address(&self, value: &impl Fn(Var) -> Option<Aff>) -> Access {
        let as_poly = |var| value(var).map(|aff| Poly::from(&aff));
        let mut access = self.clone();
        (access.offset, access.row) = (self.offset.map(&as_poly), self.row.map(&as_poly));
        access.subscripts.iter_mut().flatten().for_each(|subscript| *subscript = subscript.map(value));
        for (form, constraints) in access.dynamics.iter_mut().filter_map(|dynamic| dynamic.interior.as_mut())
        {
            constraints.iter_mut().chain([form]).for_each(|aff| *aff = aff.map(value));
        }
        for case in access.dynamics.iter_mut().flat_map(|dynamic| &mut dynamic.cases) {
            case.constraints.iter_mut().chain([&mut case.subscript]).for_each(|aff| *aff = aff.map(value));
        }
        access
    }

    /// The access with the subscripts of each combination of cases, and the constraints of that.
    pub fn by_cases(&self) -> Vec<(Access, Vec<Aff>)> {
        let known = self.dynamics.iter().filter(|dynamic| !dynamic.cases.is_empty());
        known.fold(vec![(self.clone(), Vec::new())], |so_far, dynamic| {
            let pairs =
                so_far.iter().flat_map(|own| dynamic.cases.iter().map(move |case| (own.clone(), case)));
            let narrowed = |((mut access, mut constraints), case): ((Access, Vec<Aff>), &Case)| {
                access.subscripts[case.dimension] = Some(case.subscript.clone());
                constraints.extend_from_slice(&case.constraints);
                (access, constraints)
            };
            pairs.map(narrowed).collect()
        })
    }

    /// The address away from the borders, and the constraints under which it holds.
    pub fn interior(&self) -> (Access, Vec<Aff>) {
        if self.dynamics.is_empty() {
            return (self.clone(), Vec::new());
        }
        let form = |var| {
            self.dynamics
                .iter()
                .find(|dynamic| dynamic.var == var)?
                .interior
                .as_ref()
                .map(|known| known.0.clone())
        };
        let mut access = self.map_address(&form);
        access.dynamics.retain(|dynamic| dynamic.interior.is_none());
        (
            access,
            self.dynamics
                .iter()
                .filter_map(|dynamic| dynamic.interior.as_ref())
                .flat_map(|known| known.1.clone())
                .collect(),
        )
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Expr {
    /// A bit pattern.
    Const(Ty, i64),
    Input(Ty, InputId),
    /// A polynomial, truncated to the type.
    Index(Ty, Poly),
    /// Whether an affine form differs from zero.
    NonZero(Aff),
    Load(Access),
    Apply {
        op: Op,
        ty: Ty,
        flags: u32,
        args: Vec<ExprId>,
    },
}

impl Expr {
    pub fn ty(&self) -> Ty {
        match self {
            Expr::Const(ty, _) | Expr::Input(ty, _) | Expr::Index(ty, _) | Expr::Apply { ty, .. } => *ty,
            Expr::NonZero(_) => Ty::BOOL,
            Expr::Load(access) => access.ty,
        }
    }

    pub fn operands(&self) -> Vec<ExprId> {
        match self {
            Expr::Load(access) => access.dynamics.iter().map(|dynamic| dynamic.value).collect(),
            Expr::Apply { args, .. } => args.clone(),
            _ => Vec::new(),
        }
    }

    pub fn op(&self) -> Option<Op> {
        if let Expr::Apply { op, .. } = self { Some(*op) } else { None }
    }

    pub fn as_load(&self) -> Option<&Access> {
        if let Expr::Load(access) = self { Some(access) } else { None }
    }

    /// Whether this node itself, its operands aside, mentions `var`.
    pub fn has(&self, var: Var) -> bool {
        match self {
            Expr::Index(_, poly) => poly.has(var),
            Expr::NonZero(form) => form.has(var),
            Expr::Load(access) => access.has(var),
            _ => false,
        }
    }

    /// This node with other variables; its operands stay.
    pub fn map_vars(self, value: &impl Fn(Var) -> Option<Aff>) -> Expr {
        match self {
            Expr::Index(ty, poly) => Expr::Index(ty, poly.map(&|var| value(var).map(|aff| Poly::from(&aff)))),
            Expr::NonZero(form) => Expr::NonZero(form.map(value)),
            Expr::Load(access) => Expr::Load(access.map_address(value)),
            other => other,
        }
    }
}

/// Equal expressions have equal ids, and operands have smaller ids than their users.
#[derive(Clone, Default, Debug)]
pub struct Exprs {
    nodes: Vec<Expr>,
    ids: FxHashMap<Expr, ExprId>,
    summaries: Vec<Summary>,
}

/// What lies under a node. Many statements can share one long expression, and each is asked often.
#[derive(Clone, Debug)]
struct Summary {
    sets_errno: bool,
    is_expensive: bool,
    /// Filled in for the nodes that are asked.
    loads: OnceLock<Vec<ExprId>>,
}

/// Visiting this many nodes takes about as long as a step of elimination.
const NODES_IN_A_STEP: u64 = 6;

impl std::ops::Index<ExprId> for Exprs {
    type Output = Expr;
    fn index(&self, id: ExprId) -> &Expr {
        &self.nodes[id.0 as usize]
    }
}

impl Exprs {
    pub fn add(&mut self, expr: Expr) -> ExprId {
        let (nodes, summaries) = (&mut self.nodes, &mut self.summaries);
        *self.ids.entry(expr).or_insert_with_key(|expr| {
            let below = || expr.operands().into_iter().map(|operand| &summaries[operand.0 as usize]);
            let summary = Summary {
                sets_errno: expr.op().and_then(Op::errno).is_some() || below().any(|own| own.sets_errno),
                is_expensive: expr.op().is_some_and(Op::is_expensive) || below().any(|own| own.is_expensive),
                loads: OnceLock::new(),
            };
            summaries.push(summary);
            nodes.push(expr.clone());
            ExprId(nodes.len() as u32 - 1)
        })
    }

    pub fn apply(&mut self, op: Op, ty: Ty, args: &[ExprId]) -> ExprId {
        self.add(Expr::Apply { op, ty, flags: 0, args: args.to_vec() })
    }

    pub fn load(&mut self, access: &Access) -> ExprId {
        self.add(Expr::Load(access.clone()))
    }

    /// Every node under the roots, once, operands first.
    pub fn reachable(&self, roots: &[ExprId]) -> Vec<ExprId> {
        self.reachable_above(roots, |_| false)
    }

    /// The same, without looking inside the nodes that `is_leaf` names.
    pub fn reachable_above(&self, roots: &[ExprId], is_leaf: impl Fn(ExprId) -> bool) -> Vec<ExprId> {
        let (mut seen, mut pending, mut found) = (FxHashSet::default(), roots.to_vec(), Vec::new());
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                found.push(id);
                match &self[id] {
                    _ if is_leaf(id) => {}
                    Expr::Apply { args, .. } => pending.extend_from_slice(args),
                    other => pending.extend(other.operands()),
                }
            }
        }
        budget::spend(found.len() as u64 / NODES_IN_A_STEP + 1);
        found.sort_unstable();
        found
    }

    /// The test that this one is the opposite of.
    pub fn negated(&self, test: ExprId) -> Option<ExprId> {
        let Expr::Apply { op: Op::Xor, args, .. } = &self[test] else { return None };
        matches!(self[args[1]], Expr::Const(_, -1)).then_some(args[0])
    }

    /// Whether all the tests of some list hold, whatever their outcomes are.
    pub fn are_exhaustive(&self, lists: &[&[ExprId]]) -> bool {
        let after =
            |test: ExprId| -> Vec<_> { lists.iter().filter_map(|list| list.strip_prefix(&[test])).collect() };
        lists.iter().any(|list| list.is_empty())
            || unique(lists.iter().map(|list| list[0])).into_iter().any(|test| {
                self.negated(test)
                    .is_some_and(|other| [test, other].iter().all(|&way| self.are_exhaustive(&after(way))))
            })
    }

    pub fn any(&self, root: ExprId, test: impl Fn(&Expr) -> bool) -> bool {
        self.reachable(&[root]).into_iter().any(|id| test(&self[id]))
    }

    pub fn loads(&self, roots: &[ExprId]) -> Vec<&Access> {
        self.load_ids(roots).into_iter().filter_map(|id| self[id].as_load()).collect()
    }

    pub fn load_ids(&self, roots: &[ExprId]) -> Vec<ExprId> {
        // The price is the same the first time, so that it does not matter who asked before.
        let under = |&root: &ExprId| {
            self.summaries[root.0 as usize].loads.get_or_init(|| {
                let nodes = budget::aside(|| self.reachable(&[root]));
                nodes.into_iter().filter(|&id| self[id].as_load().is_some()).collect()
            })
        };
        let loads = unique(roots.iter().flat_map(under).copied());
        budget::spend(loads.len() as u64 / NODES_IN_A_STEP + 1);
        loads
    }

    /// Whether anything under the node is too slow to compute twice.
    pub fn is_expensive(&self, root: ExprId) -> bool {
        self.summaries[root.0 as usize].is_expensive
    }

    /// Whether anything under the node is a call that can set `errno`.
    pub fn sets_errno(&self, root: ExprId) -> bool {
        self.summaries[root.0 as usize].sets_errno
    }

    /// Rebuilds the roots from the leaves up. `change` receives each node's old id, and the node
    /// with its new operands.
    pub fn rewrite(
        &mut self,
        roots: &[ExprId],
        mut change: impl FnMut(&Exprs, ExprId, Expr) -> Expr,
    ) -> Vec<ExprId> {
        let mut new: FxHashMap<ExprId, ExprId> = FxHashMap::default();
        let nodes = self.reachable(roots);
        budget::spend(nodes.len() as u64 / 3);
        for id in nodes {
            let mut node = self[id].clone();
            match &mut node {
                Expr::Load(access) => {
                    access.dynamics.iter_mut().for_each(|dynamic| dynamic.value = new[&dynamic.value])
                }
                Expr::Apply { args, .. } => args.iter_mut().for_each(|arg| *arg = new[arg]),
                _ => {}
            }
            let node = change(self, id, node);
            new.insert(id, if node == self[id] { id } else { self.add(node) });
        }
        roots.iter().map(|root| new[root]).collect()
    }
}
