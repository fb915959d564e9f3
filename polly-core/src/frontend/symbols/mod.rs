//! Integers and pointers as polynomials over counters, parameters and dynamic variables.
//!
//! Invariant: evaluating assumes nothing. Each result carries its [`Needs`], and only its user
//! turns them into checks.

mod arithmetic;
mod choices;
mod conditions;
mod division;
mod dynamics;
mod fixed_rows;
mod flattened;
mod liveness;
mod loads;
mod phis;
mod rotation;
mod shifts;
mod symbol;
mod trips;

pub use conditions::{Condition, TestOutcome};
pub use dynamics::{Arm, Dynamics, Form, RowPointer};
pub use flattened::FlatRows;
use llvm_bridge::{Opcode, Value};
pub use loads::{HoistedLoad, LoadRole};
use polly_plan::budget;
use polly_plan::math::{Poly, Var};
use polly_plan::model::{Expr, ExprId, Op, ParamDef, Place, Ty};
pub use rotation::Phase;
use rustc_hash::{FxHashMap, FxHashSet};
pub use symbol::{Needs, Symbol};
pub use trips::Trip;

use super::cfg::BlockId;
use super::concessions::Concessions;
use super::ir::temporaries;
use super::operations::scalar_type;
use super::output::Output;
use super::scope::Scope;

const DEEPEST_EXPRESSION: u32 = 200;
/// The guard repeats at most this many operations in a row that are not polynomial.
const DEEPEST_INVARIANT: u32 = 6;

/// All that evaluation has found out about one region.
#[derive(Default)]
pub struct SymbolTable {
    known: FxHashMap<Value, Option<Symbol>>,
    /// The keys of `known`, in order, so that a guess can be taken back.
    log: Vec<Value>,
    depth: u32,
    plain_data: FxHashSet<Value>,
    unit_strides: Vec<Value>,
    unit: i64,
    fixed_rows: FxHashMap<Value, i64>,
    pub dynamics: Dynamics,
    pub loads: loads::Loads,
    /// A value that each parameter came from.
    pub origins: FxHashMap<Var, Value>,
    pub temporaries: Vec<Var>,
    /// Row pointers that each way to a join has read for itself.
    pub merged_rows: Vec<Var>,
    pub counters: FxHashMap<BlockId, Var>,
    trips: FxHashMap<BlockId, Option<Trip>>,
    /// The loops whose counters do not start at zero.
    late_starters: FxHashSet<BlockId>,
    /// The loop whose counter counts several iterations at a time, if one is being walked.
    phase: Option<rotation::CurrentPhase>,
    liveness: liveness::Liveness,
    /// The places on the edges walked so far.
    pub edge_places: FxHashMap<(BlockId, BlockId), Place>,
}

impl SymbolTable {
    pub fn new(concessions: &Concessions) -> Self {
        let liveness = liveness::Liveness::without(&concessions.dead_ways);
        Self {
            plain_data: concessions.plain_data.clone(),
            unit_strides: concessions.unit_strides.clone(),
            unit: if concessions.is_reversed { -1 } else { 1 },
            fixed_rows: concessions.fixed_rows.clone(),
            liveness,
            ..Self::default()
        }
    }

    /// A load, and the others that one parameter stands for with it.
    pub fn loads_of_same_cell(&self, load: Value) -> Vec<Value> {
        let own = self.loads.hoisted.iter().filter(|hoisted| hoisted.load == load);
        own.flat_map(|hoisted| self.loads.of(hoisted.param))
            .map(|hoisted| hoisted.load)
            .chain([load])
            .collect()
    }

    /// Whether the value's symbol needs something of a dynamic variable.
    pub fn is_irregular(&self, value: Value) -> bool {
        let symbol = self.known.get(&value).and_then(Option::as_ref);
        symbol.is_some_and(|symbol| symbol.needs.any(Var::is_dynamic))
    }

    /// Whether the parameter is a phi of a loop around the region, and so no size.
    pub fn is_outer_counter(&self, scope: &Scope, param: Var) -> bool {
        let phi = self.origins.get(&param).filter(|value| value.is(Opcode::LLVMPHI));
        phi.and_then(|&phi| scope.cfg.block_of(phi)).is_some_and(|id| {
            scope.cfg.loops.contains_key(&id) && scope.cfg.contains(id, scope.region.nests[0])
        })
    }

    fn remember(&mut self, value: Value, symbol: Option<Symbol>) {
        self.known.insert(value, symbol);
        self.log.push(value);
    }
}

/// Evaluates values of a region. Of the model, it writes only parameters, their expressions, and
/// counters.
pub struct Symbolizer<'a> {
    scope: &'a Scope<'a>,
    output: &'a mut Output,
    table: &'a mut SymbolTable,
}

impl<'a> Symbolizer<'a> {
    pub fn new(scope: &'a Scope<'a>, output: &'a mut Output, table: &'a mut SymbolTable) -> Self {
        Self { scope, output, table }
    }

    pub fn symbol(&mut self, value: Value) -> Option<Symbol> {
        if let Some(known) = self.table.known.get(&value) {
            return known.clone();
        }
        let ty = symbolic_type(value)?;
        self.table.depth += 1;
        let affordable = self.table.depth < DEEPEST_EXPRESSION
            && !self.table.plain_data.contains(&value)
            && budget::spend(20);
        let found = affordable.then(|| self.interpret(value, ty)).flatten().filter(Symbol::is_modest);
        let found = found
            .or_else(|| affordable.then(|| self.opaque_param(value, ty))?)
            .or_else(|| self.unknown(value, ty));
        let found = found.map(|symbol| {
            let unit = self.table.unit;
            match self.table.unit_strides.contains(&value) && symbol.poly.is_invariant() {
                true => {
                    Symbol::exactly(unit).needing(symbol.needs).needing(Needs::guess_zero(symbol.poly - unit))
                }
                false => symbol,
            }
        });
        self.table.depth -= 1;
        self.table.remember(value, found.clone());
        found
    }

    /// Evaluates `work` as if some values had the given symbols, then forgets what followed.
    fn supposing<T>(&mut self, guesses: Vec<(Value, Symbol)>, work: impl FnOnce(&mut Self) -> T) -> T {
        let (mark, trips) = (self.table.log.len(), self.table.trips.clone());
        guesses.into_iter().for_each(|(value, symbol)| self.table.remember(value, Some(symbol)));
        let result = work(self);
        for value in self.table.log.split_off(mark) {
            self.table.known.remove(&value);
        }
        self.table.trips = trips;
        result
    }

    pub fn is_pointer(&self, var: Var) -> bool {
        self.table.dynamics.is_pointer(&self.output.model, var)
    }

    fn has_pointer(&self, poly: &Poly) -> bool {
        poly.any(|var| self.is_pointer(var))
    }

    fn unknown(&mut self, value: Value, ty: Ty) -> Option<Symbol> {
        let form = match ty {
            Ty::Pointer => return None,
            Ty::Int(bits @ ..=16) => Form::Within(-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            _ => Form::Unknown,
        };
        Some(self.varying(value, form, []))
    }

    /// A new dynamic variable, whose form holds if the needs of its operands do.
    fn varying(&mut self, value: Value, form: Form, operands: impl IntoIterator<Item = Symbol>) -> Symbol {
        let symbol = Symbol::exactly(self.table.dynamics.add(value, form));
        operands.into_iter().fold(symbol, |symbol, operand| symbol.needing(operand.needs))
    }

    fn opaque_param(&mut self, value: Value, ty: Ty) -> Option<Symbol> {
        let (expr, needs) = self.invariant(value)?;
        let param = self.output.model.param(ParamDef::Value(expr), ty);
        self.introduce(param, value);
        Some(Symbol::exactly(param).needing(needs))
    }

    /// The base of a temporary: an address that is not null, and at which there is nothing.
    fn temporary(&mut self, allocation: Value) -> Option<Symbol> {
        let is_stored = |user: &Value| user.is(Opcode::LLVMStore) && user.operand(0) == allocation;
        temporaries::uses(self.scope.source.host, allocation).filter(|uses| !uses.iter().any(is_stored))?;
        let address = (1 << 62) + (i64::from(self.output.input(allocation).0) << 44);
        let exprs = &mut self.output.model.exprs;
        let parts =
            [Expr::Const(Ty::Pointer, 0), Expr::Const(Ty::INDEX, address)].map(|part| exprs.add(part));
        let base = exprs.apply(Op::Offset, Ty::Pointer, &parts);
        let param = self.output.model.param(ParamDef::Value(base), Ty::Pointer);
        self.introduce(param, allocation);
        self.table.temporaries.push(param);
        Some(Symbol::exactly(param))
    }

    fn introduce(&mut self, param: Var, value: Value) {
        if let Some(name) = self.scope.source.names.of(value) {
            self.output.model.params[param.index()].name = name;
        }
        self.table.origins.entry(param).or_insert(value);
    }

    /// The value as an expression that the guard can evaluate, even where the original would not:
    /// it has no call, and the guard's divisions do not trap.
    pub fn invariant(&mut self, value: Value) -> Option<(ExprId, Needs)> {
        let mut needs = Needs::default();
        self.invariant_at(value, &mut needs, 0).map(|expr| (expr, needs))
    }

    fn invariant_at(&mut self, value: Value, needs: &mut Needs, depth: u32) -> Option<ExprId> {
        let ty = scalar_type(value.ty()).filter(|_| value.ty().lanes().is_none())?;
        if depth >= DEEPEST_INVARIANT || !budget::spend(1) {
            return None;
        }
        if self.scope.inside(value).is_none() {
            let is_available = !value.is_instruction() || self.scope.is_available(value);
            return is_available.then(|| self.output.outside_scalar(value, ty));
        }
        if depth > 0 && symbolic_type(value).is_some() {
            return self.invariant_symbol(value, ty, needs);
        }
        if value.is(Opcode::LLVMLoad) && ty == Ty::BOOL {
            let byte = self.loaded(value, Ty::Int(8)).filter(|byte| byte.poly.is_invariant())?;
            needs.add(byte.needs);
            let byte = self.output.poly_expr(Ty::Int(8), &byte.poly, &FxHashMap::default())?;
            return Some(self.output.resized(byte, ty));
        }
        let (op, operands) = self.output.operation(self.scope.source.host, value)?;
        if matches!(op, Op::Call(..) | Op::CheckedSqrt(_) | Op::ComplexPart(..)) {
            return None;
        }
        let args = operands
            .into_iter()
            .map(|operand| self.invariant_at(operand, needs, depth + 1))
            .collect::<Option<_>>()?;
        Some(self.output.model.exprs.add(Expr::Apply { op, ty, flags: 0, args }))
    }

    fn invariant_symbol(&mut self, value: Value, ty: Ty, needs: &mut Needs) -> Option<ExprId> {
        let symbol = self.symbol(value).filter(|symbol| symbol.poly.is_invariant())?;
        needs.add(symbol.needs);
        self.output.poly_expr(ty, &symbol.poly, &FxHashMap::default())
    }
}

/// The type of a value that can have a symbol.
fn symbolic_type(value: Value) -> Option<Ty> {
    scalar_type(value.ty())
        .filter(|ty| value.ty().lanes().is_none() && matches!(ty, Ty::Int(2..=64) | Ty::Pointer))
}
