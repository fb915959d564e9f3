//! What a region computes, without any reference to LLVM.
//!
//! Invariant: if every check of `guard` passes, running the statements in source order has exactly
//! the effect of the region, and different arrays share no byte that is written.
//! Invariant: a scalar is assigned before it is read, in the same iteration of the loops around all its
//! uses. If only one statement assigns it, then in the same iteration of the loops around both.

mod expr;
mod guard;
mod print;
mod reduction;

pub use expr::*;
pub use guard::*;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::math::{Aff, Poly, System, Term, Var};

/// The guard makes sure that integer parameters have at most this many bits besides their sign.
/// SourceLoop bounds then cannot overflow.
pub const PARAM_BITS: u32 = 38;

/// Larger numbers are about overflow. They can settle a check, but as facts only slow elimination.
pub const LARGEST_FACT: i64 = 1 << 20;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum ParamDef {
    Value(ExprId),
    /// Memory that the guard reads, and proves that the region does not write.
    Load {
        base: Var,
        offset: Poly,
        align: u32,
    },
    /// The bytes from the second pointer to the first.
    Distance(Var, Var),
    Formula(Term),
    /// The least or the greatest of some integers in memory, which the guard goes through.
    Extreme {
        entries: TableRows,
        is_greatest: bool,
    },
}

/// A pointer, or an integer taken as signed.
#[derive(Clone, Debug)]
pub struct Param {
    pub def: ParamDef,
    pub ty: Ty,
    pub name: String,
}

#[derive(Clone, Debug, Default)]
pub struct SourceLoop {
    pub name: String,
    /// Whether the source loop has checks or exits that keep LLVM's vectorizer away.
    pub has_exits: bool,
    /// Whether its subscripts are irregular in the source, by a division or a choice, and not here.
    pub was_irregular: bool,
    /// Whether each iteration of the source reads a size or a pointer anew, which keeps the vectorizer away too.
    pub reloads: bool,
    /// How many more calls an iteration makes in the source than here.
    pub lost_calls: u32,
    /// From a profile or a hint: its mean length, and how often a test on data lets it run.
    pub trips: Option<u32>,
    pub percent_entered: Option<u32>,
    pub former: Option<Former>,
}

/// What slows a loop of the source, and `simplify` has removed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Former {
    Blocks,
    Maximum,
    /// An array that it filled, and the nest that copied it.
    Temporary,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct ArrayId(pub u32);

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Storage {
    Memory(Var),
    Rows(Table),
    /// Values that live only inside the region. The first subscripts are the counters of the loops
    /// that they are private to; the plan decides where they are kept.
    Private,
    /// Stands for `errno` where the order of the calls that write it matters.
    Errno,
    /// Scratch memory of the plan, a temporary of the source's, or an array that a JScop file adds.
    Scratch {
        padded: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Array {
    pub storage: Storage,
    pub name: String,
    /// The bytes that a step of each subscript moves, where the array has subscripts.
    pub strides: Vec<Poly>,
    /// The bytes that the region may touch, where known.
    pub footprint: Option<Term>,
    /// Whether nothing outside the region uses it.
    pub is_local: bool,
    /// Set for a local array if no value comes into it from before the region, or from an earlier iteration of so
    /// many loops, which stand around all its uses.
    pub fresh_within: Option<usize>,
}

/// Where statements run: inside which loops, and under which conditions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    /// Counters, outermost first.
    pub loops: Vec<Var>,
    pub domain: Vec<Aff>,
    /// Conditions that are not affine, each evaluated only if the ones before it hold.
    pub when: Vec<ExprId>,
}

impl Place {
    pub fn shared_loops(&self, other: &Place) -> &[Var] {
        &self.loops[..self.loops.iter().zip(&other.loops).take_while(|(a, b)| a == b).count()]
    }
}

/// `target = value`.
#[derive(Clone, Debug)]
pub struct Stmt {
    pub place: Place,
    pub target: Access,
    pub value: ExprId,
    /// The instruction that it came from.
    pub origin: InputId,
}

impl Stmt {
    /// The expressions that it evaluates.
    pub fn roots(&self) -> Vec<ExprId> {
        let addresses = self.target.dynamics.iter().map(|dynamic| dynamic.value);
        self.place.when.iter().copied().chain(addresses).chain([self.value]).collect()
    }

    pub fn roots_mut(&mut self) -> impl Iterator<Item = &mut ExprId> {
        let addresses = self.target.dynamics.iter_mut().map(|dynamic| &mut dynamic.value);
        self.place.when.iter_mut().chain(addresses).chain([&mut self.value])
    }

    pub fn reads<'a>(&self, exprs: &'a Exprs) -> Vec<&'a Access> {
        exprs.loads(&self.roots())
    }

    /// The target, then the reads.
    pub fn accesses<'a>(&'a self, exprs: &'a Exprs) -> Vec<&'a Access> {
        [vec![&self.target], self.reads(exprs)].concat()
    }

    pub fn has_op(&self, exprs: &Exprs, test: impl Fn(Op) -> bool) -> bool {
        exprs.reachable(&self.roots()).into_iter().any(|id| exprs[id].op().is_some_and(&test))
    }

    pub fn sets_errno(&self, exprs: &Exprs) -> bool {
        self.roots().into_iter().any(|root| exprs.sets_errno(root))
    }

    /// Rewrites all its expressions, as [`Exprs::rewrite`] does.
    pub fn rewrite(&mut self, exprs: &mut Exprs, change: impl FnMut(&Exprs, ExprId, Expr) -> Expr) {
        let new = exprs.rewrite(&self.roots(), change);
        self.roots_mut().zip(new).for_each(|(root, new)| *root = new);
    }

    pub fn replace(&mut self, exprs: &mut Exprs, old: ExprId, new: ExprId) {
        self.rewrite(exprs, |exprs, id, node| if id == old { exprs[new].clone() } else { node });
    }

    /// Changes the target and every read.
    pub fn map_accesses(&mut self, exprs: &mut Exprs, mut change: impl FnMut(Access) -> Access) {
        self.rewrite(
            exprs,
            |_, _, node| if let Expr::Load(access) = node { Expr::Load(change(access)) } else { node },
        );
        self.target = change(self.target.clone());
    }

    pub fn map_vars(&mut self, exprs: &mut Exprs, value: &impl Fn(Var) -> Option<Aff>) {
        self.rewrite(exprs, |_, _, node| node.map_vars(value));
        self.target = self.target.map_address(value);
        self.place.domain.iter_mut().for_each(|constraint| *constraint = constraint.map(value));
    }
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub params: Vec<Param>,
    pub loops: Vec<SourceLoop>,
    pub arrays: Vec<Array>,
    pub exprs: Exprs,
    /// In source order. Statements of one loop are neighbours.
    pub stmts: Vec<Stmt>,
    /// In the order in which they are safe to make.
    pub guard: Vec<Check>,
    /// Constraints on parameters that hold once the guard has passed.
    pub facts: Vec<Aff>,
    /// Private scalars whose last values are used after the region.
    pub results: Vec<Access>,
    /// The names of the new loops' levels, once the model has been lowered.
    pub levels: Vec<String>,
}

impl Model {
    pub fn array(&self, id: ArrayId) -> &Array {
        &self.arrays[id.0 as usize]
    }

    pub fn array_mut(&mut self, id: ArrayId) -> &mut Array {
        &mut self.arrays[id.0 as usize]
    }

    pub fn add_array(&mut self, storage: Storage, name: String) -> ArrayId {
        self.arrays.push(Array {
            storage,
            name,
            strides: Vec::new(),
            footprint: None,
            is_local: false,
            fresh_within: None,
        });
        ArrayId(self.arrays.len() as u32 - 1)
    }

    pub fn is_private(&self, id: ArrayId) -> bool {
        self.array(id).storage == Storage::Private
    }

    /// Whether it is private and has one cell, in each iteration of the loops that it is private to.
    pub fn is_scalar(&self, id: ArrayId) -> bool {
        self.is_private(id) && self.array(id).strides.is_empty()
    }

    /// Whether the access is to a scalar that lives for one iteration of the statement's body.
    pub fn is_temporary_in(&self, stmt: &Stmt, access: &Access) -> bool {
        self.is_scalar(access.array) && stmt.place.loops.len() == access.subscripts.len()
    }

    /// Those of all statements, in order.
    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.stmts.iter().flat_map(|stmt| stmt.accesses(&self.exprs))
    }

    /// Changes each target and read. What statements share is rewritten once.
    pub fn map_accesses(&mut self, mut change: impl FnMut(Access) -> Access) {
        let roots: Vec<_> = self.stmts.iter().flat_map(Stmt::roots).collect();
        let new = self.exprs.rewrite(&roots, |_, _, node| match node {
            Expr::Load(access) => Expr::Load(change(access)),
            other => other,
        });
        self.stmts.iter_mut().flat_map(Stmt::roots_mut).zip(new).for_each(|(root, new)| *root = new);
        self.stmts.iter_mut().for_each(|stmt| stmt.target = change(stmt.target.clone()));
    }

    pub fn is_result(&self, id: ArrayId) -> bool {
        self.results.iter().any(|result| result.array == id)
    }

    pub fn is_pointer(&self, var: Var) -> bool {
        var.is_param() && self.params[var.index()].ty == Ty::Pointer
    }

    pub fn add_loop(&mut self, name: String) -> Var {
        self.loops.push(SourceLoop { name, ..SourceLoop::default() });
        Var::Counter(self.loops.len() as u32 - 1)
    }

    /// The parameter with this definition, made if need be.
    pub fn param(&mut self, def: ParamDef, ty: Ty) -> Var {
        let index =
            self.params.iter().position(|param| param.def == def && param.ty == ty).unwrap_or_else(|| {
                let name = match &def {
                    ParamDef::Formula(term) => format!("({})", term.display(&|var| self.name(var))),
                    _ => format!("p_{}", self.params.len()),
                };
                self.params.push(Param { def, ty, name });
                self.params.len() - 1
            });
        Var::Param(index as u32)
    }

    /// A formula as an affine form, through a new parameter if need be.
    pub fn name_formula(&mut self, term: Term) -> Aff {
        let direct = if let Term::Poly(poly) = &term { poly.as_aff() } else { None };
        direct.unwrap_or_else(|| self.param(ParamDef::Formula(term), Ty::INDEX).into())
    }

    /// The polynomial as an affine form, with a parameter for each product of parameters.
    pub fn linearize(&mut self, poly: &Poly) -> Option<Aff> {
        let products = poly.filter(|monomial, _| monomial.len() > 1);
        if !products.is_invariant() || poly.any(|var| var.is_dynamic() || self.is_pointer(var)) {
            return None;
        }
        let linear = (poly.clone() - &products).as_aff()?;
        Some(products.terms().fold(linear, |sum, (monomial, coefficient)| {
            sum + self.name_formula(Poly::term(monomial.clone(), 1).into()) * coefficient
        }))
    }

    /// The points of a domain, with the facts.
    pub fn system(&self, domain: &[Aff]) -> System {
        System::of(domain).and_all(&self.facts)
    }

    /// Whether one of the domain's bounds is also its opposite, so that it is only an edge.
    pub fn is_flat(&self, domain: &[Aff]) -> bool {
        let system = self.system(domain);
        domain.iter().any(|bound| !bound.is_invariant() && system.implies(&-bound.clone()))
    }

    /// For each statement, the first one that has the same loops and domain.
    pub fn first_of_same_iterations(&self) -> Vec<usize> {
        let mut firsts = FxHashMap::default();
        let places = self.stmts.iter().map(|stmt| (&stmt.place.loops, &stmt.place.domain));
        places.enumerate().map(|(index, place)| *firsts.entry(place).or_insert(index)).collect()
    }

    /// The statements that read or write each array, in source order.
    pub fn users(&self) -> BTreeMap<ArrayId, Vec<usize>> {
        let mut users = BTreeMap::<_, Vec<_>>::new();
        for (index, stmt) in self.stmts.iter().enumerate() {
            for array in crate::math::unique(stmt.accesses(&self.exprs).iter().map(|access| access.array)) {
                users.entry(array).or_default().push(index);
            }
        }
        users
    }

    /// The most loops around any statement.
    pub fn depth(&self) -> usize {
        self.stmts.iter().map(|stmt| stmt.place.loops.len()).max().unwrap_or(0)
    }

    /// The parameters that another one is computed from.
    pub fn operands_of(&self, param: Var) -> Vec<Var> {
        match &self.params[param.index()].def {
            ParamDef::Value(expr) => self.params_in(*expr),
            ParamDef::Load { base, offset, .. } => [vec![*base], offset.vars()].concat(),
            ParamDef::Distance(first, second) => vec![*first, *second],
            ParamDef::Formula(term) => term.vars(),
            ParamDef::Extreme { entries, .. } => entries.params(),
        }
    }

    pub fn params_in(&self, expr: ExprId) -> Vec<Var> {
        let polys = self
            .exprs
            .reachable(&[expr])
            .into_iter()
            .filter_map(|id| if let Expr::Index(_, poly) = &self.exprs[id] { Some(poly) } else { None });
        polys.flat_map(Poly::vars).collect()
    }

    /// The parameters that these are computed from, themselves included.
    pub fn params_behind(&self, params: Vec<Var>) -> Vec<Var> {
        let (mut pending, mut seen) = (params, Vec::new());
        while let Some(param) = pending.pop() {
            if !seen.contains(&param) {
                seen.push(param);
                pending.extend(self.operands_of(param));
            }
        }
        seen
    }

    /// Those of them that are read from memory.
    pub fn loads_behind(&self, params: Vec<Var>) -> Vec<Var> {
        let mut loads = self.params_behind(params);
        loads.retain(|param| matches!(self.params[param.index()].def, ParamDef::Load { .. }));
        loads
    }

    pub fn name(&self, var: Var) -> String {
        match var {
            Var::Param(_) => self.params[var.index()].name.clone(),
            Var::Counter(_) => self.loops[var.index()].name.clone(),
            Var::Level(_) if let Some(name) = self.levels.get(var.index()) => name.clone(),
            Var::Member(_) if let Some(name) = self.levels.get(var.index()) => format!("{name}_member"),
            _ => var.to_string(),
        }
    }
}
