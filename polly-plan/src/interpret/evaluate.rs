//! The state of a run, and the meaning of formulas, expressions and one instance of a statement.

use rustc_hash::FxHashMap;

use super::memory::{Address, SparseMemory};
use super::operations::{self, Bits, Operand, random_bits, truncate};
use super::{Effects, Scenario, Trap};
use crate::math::{Aff, Bound, Poly, Term, Var};
use crate::model::{Access, ArrayId, Errno, Expr, ExprId, Model, Op, ParamDef, Stmt, Storage, Test, Ty};

const MOST_STEPS: u64 = 3_000_000;
const EDOM: u8 = 33;
const ERANGE: u8 = 34;

/// None if it was never assigned. Such a value may be computed with, as long as nothing comes of it.
type Datum = Option<Bits>;

enum Location {
    Memory(Address),
    Private(ArrayId, Vec<i64>),
}

/// A store whose place and value are known, and that has yet to happen.
pub struct PendingStore {
    location: Location,
    ty: Ty,
    value: Datum,
}

#[derive(Default)]
struct PrivateCells {
    /// The members that each have a register of their own.
    members: Vec<Var>,
    values: FxHashMap<Vec<i64>, Datum>,
}

pub struct Interpreter<'a> {
    pub model: &'a Model,
    scenario: Scenario,
    vars: FxHashMap<Var, i64>,
    memory: SparseMemory,
    private: FxHashMap<ArrayId, PrivateCells>,
    buffer_bytes: FxHashMap<ArrayId, i64>,
    errno: Option<u8>,
    /// The expressions of the present instance.
    known: FxHashMap<ExprId, Datum>,
    steps: u64,
}

impl<'a> Interpreter<'a> {
    pub fn new(model: &'a Model, scenario: Scenario) -> Result<Self, Trap> {
        let (vars, private, buffer_bytes, known) = Default::default();
        let memory = SparseMemory::new(scenario);
        let mut interpreter =
            Self { model, scenario, vars, memory, private, buffer_bytes, errno: None, known, steps: 0 };
        (0..model.params.len() as u32).try_for_each(|index| interpreter.define(Var::Param(index)))?;
        Ok(interpreter)
    }

    fn define(&mut self, param: Var) -> Result<(), Trap> {
        if self.vars.contains_key(&param) {
            return Ok(());
        }
        self.model.operands_of(param).into_iter().try_for_each(|operand| self.define(operand))?;
        let own = &self.model.params[param.index()];
        let value = match &own.def {
            ParamDef::Value(value) => self.integer(*value, "a parameter")?,
            ParamDef::Formula(term) => self.term(term),
            ParamDef::Load { .. } | ParamDef::Distance(..) | ParamDef::Extreme { .. } => {
                self.size(self.scenario.draw(param))
            }
        };
        self.set(param, value);
        Ok(())
    }

    /// Mostly in the upper half, where loops have full groups as well as edges.
    fn size(&self, draw: u64) -> i64 {
        let [first, second] =
            [draw, draw >> 32].map(|half| i64::from(half as u32) % (self.scenario.largest + 1));
        first.max(second)
    }

    /// The tests of addresses are true here by construction.
    pub fn passes_guard(&mut self) -> bool {
        self.holds(&self.model.facts)
            && self.model.guard.iter().all(|check| match &check.test {
                Test::NonNegative(margin) => self.term(margin) >= 0,
                Test::Holds(condition) => self.value(*condition) == Ok(Some(1)),
                Test::KeepsErrno(call) => self.value(*call).is_ok() && self.errno.take().is_none(),
                _ => true,
            })
    }

    pub fn finish(mut self) -> Result<Effects, Trap> {
        let results =
            self.model.results.iter().map(|result| self.load(result)?.ok_or_else(|| undefined("a result")));
        Ok(Effects { results: results.collect::<Result<_, _>>()?, memory: self.memory, errno: self.errno })
    }

    pub fn set(&mut self, var: Var, value: i64) {
        self.vars.insert(var, value);
    }

    /// Code that still uses the variable then panics, as the emitter would.
    pub fn unset(&mut self, var: Var) {
        self.vars.remove(&var);
    }

    pub fn count_step(&mut self) -> Result<(), Trap> {
        self.steps += 1;
        if self.steps > MOST_STEPS { Err(Trap::TooLong) } else { Ok(()) }
    }

    pub fn add_buffer(&mut self, array: ArrayId, bytes: &Term) {
        self.buffer_bytes.insert(array, self.term(bytes));
    }

    /// An empty register for each value of these members.
    pub fn declare(&mut self, array: ArrayId, members: Vec<Var>) {
        self.private.insert(array, PrivateCells { members, values: FxHashMap::default() });
    }

    fn var(&self, var: Var) -> i64 {
        *self.vars.get(&var).unwrap_or_else(|| panic!("{} is not in scope", self.model.name(var)))
    }

    pub fn affine(&self, form: &Aff) -> i64 {
        form.terms().iter().fold(form.constant, |sum, &(var, factor)| sum + factor * self.var(var))
    }

    pub fn holds(&self, constraints: &[Aff]) -> bool {
        constraints.iter().all(|constraint| self.affine(constraint) >= 0)
    }

    /// The greatest of some lower bounds.
    pub fn first(&self, bounds: &[Bound]) -> Option<i64> {
        bounds.iter().map(|bound| -(-self.affine(&bound.numerator)).div_euclid(bound.divisor)).max()
    }

    /// The least of some upper bounds.
    pub fn last(&self, bounds: &[Bound]) -> Option<i64> {
        bounds.iter().map(|bound| self.affine(&bound.numerator).div_euclid(bound.divisor)).min()
    }

    /// It wraps, since data can stand in an address.
    fn poly(&self, poly: &Poly) -> i64 {
        let products = poly
            .terms()
            .map(|(vars, factor)| vars.iter().fold(factor, |own, &var| own.wrapping_mul(self.var(var))));
        products.fold(0, i64::wrapping_add)
    }

    fn term(&self, term: &Term) -> i64 {
        let each = |terms: &[Term]| terms.iter().map(|term| self.term(term)).collect::<Vec<_>>().into_iter();
        match term {
            Term::Poly(poly) => self.poly(poly),
            Term::Sum(terms) => each(terms).fold(0, i64::saturating_add),
            Term::Product(first, second) => self.term(first).saturating_mul(self.term(second)),
            Term::Quotient(dividend, divisor) => self.term(dividend).div_euclid(self.term(divisor).max(1)),
            Term::Min(terms) => each(terms).min().expect("not empty"),
            Term::Max(terms) => each(terms).max().expect("not empty"),
        }
    }

    /// Does all the reading of an instance. None if it does not run.
    pub fn prepare(&mut self, stmt: &Stmt) -> Result<Option<PendingStore>, Trap> {
        self.count_step()?;
        self.known.clear();
        if !self.holds(&stmt.place.domain) {
            return Ok(None);
        }
        for &condition in &stmt.place.when {
            if self.integer(condition, "a condition")? == 0 {
                return Ok(None);
            }
        }
        let value = self.value(stmt.value)?;
        Ok(Some(PendingStore { location: self.locate(&stmt.target)?, ty: stmt.target.ty, value }))
    }

    pub fn passes(&mut self, test: ExprId) -> Result<bool, Trap> {
        self.known.clear();
        Ok(self.integer(test, "a condition")? != 0)
    }

    pub fn commit(&mut self, PendingStore { location, ty, value }: PendingStore) -> Result<(), Trap> {
        match location {
            Location::Private(array, key) => {
                _ = self.private.entry(array).or_default().values.insert(key, value)
            }
            Location::Memory(address) if value.is_none() && !self.is_scratch(address.array) => {
                return Err(undefined(&self.model.array(address.array).name));
            }
            Location::Memory(address) => {
                self.memory.store(address, ty.bytes(), self.is_scratch(address.array), value)
            }
        }
        Ok(())
    }

    fn is_scratch(&self, array: ArrayId) -> bool {
        matches!(self.model.array(array).storage, Storage::Scratch { .. })
    }

    fn locate(&mut self, access: &Access) -> Result<Location, Trap> {
        if self.model.is_private(access.array) {
            let members = self.private.get(&access.array).into_iter().flat_map(|own| &own.members);
            let subscripts = access.subscripts.iter().flatten().map(|subscript| self.affine(subscript));
            return Ok(Location::Private(
                access.array,
                members.map(|&own| self.var(own)).chain(subscripts).collect(),
            ));
        }
        let values = access
            .dynamics
            .iter()
            .map(|dynamic| Ok((dynamic.var, self.integer(dynamic.value, "an address")?)));
        let values = values.collect::<Result<Vec<_>, Trap>>()?;
        self.vars.extend(values);
        let (row, byte) = (self.poly(&access.row), self.poly(&access.offset));
        if self
            .buffer_bytes
            .get(&access.array)
            .is_some_and(|bytes| !(0..=bytes - access.ty.bytes()).contains(&byte))
        {
            return Err(Trap::OutOfBounds(self.model.array(access.array).name.clone()));
        }
        Ok(Location::Memory(Address { array: self.model.whole_array(access.array), row, byte }))
    }

    fn load(&mut self, access: &Access) -> Result<Datum, Trap> {
        Ok(match self.locate(access)? {
            Location::Private(array, key) => {
                self.private.get(&array).and_then(|own| *own.values.get(&key)?)
            }
            Location::Memory(address) => {
                self.memory.load(address, access.ty.bytes(), self.is_scratch(access.array))
            }
        })
    }

    fn integer(&mut self, id: ExprId, what: &str) -> Result<i64, Trap> {
        let bits = self.value(id)?.ok_or_else(|| undefined(what))?;
        Ok(Operand { bits, ty: self.model.exprs[id].ty() }.signed() as i64)
    }

    fn value(&mut self, id: ExprId) -> Result<Datum, Trap> {
        if let Some(&known) = self.known.get(&id) {
            return Ok(known);
        }
        let expr = &self.model.exprs[id];
        let value = match expr {
            Expr::Const(_, bits) => Some(*bits as Bits),
            Expr::Input(ty, input) if ty.is_float() => Some(random_bits(self.scenario.draw(input), *ty)),
            Expr::Input(_, input) => Some(self.size(self.scenario.draw(input)) as Bits),
            Expr::Index(_, poly) => Some(self.poly(poly) as Bits),
            Expr::NonZero(form) => Some((self.affine(form) != 0).into()),
            Expr::Load(access) => self.load(access)?,
            Expr::Apply { op, ty, flags, args } => self.apply(*op, *ty, *flags, args)?,
        };
        let value = value.map(|bits| truncate(bits, expr.ty()));
        self.known.insert(id, value);
        Ok(value)
    }

    fn apply(&mut self, op: Op, ty: Ty, flags: u32, args: &[ExprId]) -> Result<Datum, Trap> {
        self.count_step()?;
        let mut operands = Vec::with_capacity(args.len());
        for &arg in args {
            operands.push(self.value(arg)?.map(|bits| Operand { bits, ty: self.model.exprs[arg].ty() }));
        }
        if op == Op::Select {
            return Ok(operands[0]
                .and_then(|test| operands[if test.bits != 0 { 1 } else { 2 }])
                .map(|own| own.bits));
        }
        let Some(operands) = operands.into_iter().collect::<Option<Vec<_>>>() else {
            return if op.is_expensive() && !ty.is_float() {
                Err(undefined("a division or a call"))
            } else {
                Ok(None)
            };
        };
        // Seldom, or each run would end with the same value whatever the order.
        let failure = || Some(self.scenario.draw(&operands) % 16).filter(|&draw| draw < 2);
        let errno = match (op, op.errno()) {
            (Op::CheckedSqrt(_), _) => (operands[0].float() < 0.0).then_some(EDOM),
            (_, Some(Errno::Domain)) => failure().map(|_| EDOM),
            (_, Some(Errno::Range)) => failure().map(|_| ERANGE),
            (_, Some(Errno::Either)) => failure().map(|draw| EDOM + draw as u8),
            (_, None) => None,
        };
        self.errno = errno.or(self.errno);
        operations::apply(op, ty, flags, &operands, self.scenario).map(Some)
    }
}

fn undefined(what: &str) -> Trap {
    Trap::Undefined(what.to_owned())
}
