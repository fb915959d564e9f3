//! The code before the new loops: parameters, and the tests that send control to the original.
//!
//! Its arithmetic cannot overflow: each number comes with a bound on its size, and a result that
//! could exceed 62 bits is tested.

use llvm_bridge::{Block, IntPredicate, Opcode, Value};
use polly_plan::math::{Poly, Term, Var};
use polly_plan::model::{
    Anchor, Check, Expr, ExprId, Model, Op, PARAM_BITS, ParamDef, Purpose, Span, Storage, TableRows, Test, Ty,
};
use rustc_hash::FxHashMap;

use super::ir::Ir;
use crate::frontend::Links;

/// What a product is tested against.
const PRODUCT_BITS: u32 = 54;

/// A 64-bit integer whose magnitude is at most two to the power `bits`.
#[derive(Clone, Copy)]
struct Number {
    value: Value,
    bits: u32,
}

type Failures = [Block; Purpose::ALL.len()];

pub struct Guard<'a> {
    pub ir: Ir,
    pub(super) model: &'a Model,
    links: &'a Links,
    /// Where control goes when a test of each purpose fails.
    failures: Failures,
    /// The checks that have been made.
    made: Vec<&'a Check>,
    params: FxHashMap<Var, Number>,
    terms: FxHashMap<Term, Number>,
    exprs: FxHashMap<ExprId, Value>,
    pub(super) extremes: FxHashMap<(TableRows, Ty), [Value; 2]>,
    /// Conditions that have been computed but not yet branched on.
    pending: Vec<Value>,
    /// Stack slots to turn into values at the end.
    pub slots: Vec<Value>,
}

impl<'a> Guard<'a> {
    pub fn new(ir: Ir, model: &'a Model, links: &'a Links, failures: Failures) -> Self {
        Self {
            ir,
            model,
            links,
            failures,
            made: Vec::new(),
            params: FxHashMap::default(),
            terms: FxHashMap::default(),
            exprs: FxHashMap::default(),
            extremes: FxHashMap::default(),
            pending: Vec::new(),
            slots: Vec::new(),
        }
    }

    /// Goes on from here for another model. What both have from `origin` is not done again.
    pub fn fork(&self, model: &'a Model, origin: &Model, failure: Block) -> Self {
        assert!(self.pending.is_empty());
        let is_shared = |param: &Var| {
            let def = |model: &Model| model.params.get(param.index()).map(|param| param.def.clone());
            def(origin).is_some() && def(origin) == def(model) && def(origin) == def(self.model)
        };
        let mut fork = Self::new(self.ir.fork(), model, self.links, [failure; _]);
        fork.params.extend(self.params.iter().filter(|known| is_shared(known.0)));
        let terms = self.terms.iter().filter(|known| known.0.vars().iter().all(is_shared));
        fork.terms.extend(terms.map(|(term, number)| (term.clone(), *number)));
        fork.made.extend(self.made.iter().filter(|check| {
            let loaded = if let Test::Load(param) = check.test { Some(param) } else { None };
            origin.guard.contains(check) && origin.params_of(&check.test).iter().chain(&loaded).all(is_shared)
        }));
        fork
    }

    pub fn failure(&self, purpose: Purpose) -> Block {
        self.failures[purpose as usize]
    }

    /// Whether all that these parameters need from memory has been read.
    pub fn can_read(&self, params: impl IntoIterator<Item = Var>) -> bool {
        self.model
            .loads_behind(params.into_iter().collect())
            .iter()
            .all(|load| self.params.contains_key(load))
    }

    /// Emits each threshold as soon as its parameters can be read. The model's checks are made only as
    /// far as that takes, and until `wanted` can be read too.
    pub fn emit_thresholds(&mut self, thresholds: &[Term], wanted: &[Var]) {
        let (mut thresholds, mut purpose) = (thresholds.to_vec(), Purpose::Size);
        let mut checks = self.checks_left().into_iter();
        loop {
            let ready: Vec<_> = thresholds.extract_if(.., |term| self.can_read(term.vars())).collect();
            if !ready.is_empty() {
                self.branch(purpose);
                ready.iter().for_each(|threshold| self.require_non_negative(threshold));
                self.branch(Purpose::Size);
            }
            if thresholds.is_empty() && self.can_read(wanted.iter().copied()) {
                return self.branch(purpose);
            }
            purpose = self.emit_check(checks.next().expect("a parameter is never read"), purpose);
        }
    }

    /// Emits the rest of the model's checks.
    pub fn emit_checks(&mut self) {
        let checks = self.checks_left().into_iter();
        let purpose = checks.fold(Purpose::NoWrap, |purpose, check| self.emit_check(check, purpose));
        self.branch(purpose);
    }

    fn checks_left(&self) -> Vec<&'a Check> {
        self.model.guard.iter().filter(|check| !self.made.contains(check)).collect()
    }

    /// Checks share a branch where they can. `pending` is the purpose of those that wait for one.
    fn emit_check(&mut self, check: &'a Check, pending: Purpose) -> Purpose {
        if let Test::KeepsErrno(call) = check.test {
            // Its parameters may need tests of their own.
            self.model.params_in(call).into_iter().for_each(|param| _ = self.param(param));
        }
        let reads_memory = !matches!(check.test, Test::NonNegative(_) | Test::Holds(_) | Test::Apart(..));
        if reads_memory || self.failure(check.purpose) != self.failure(pending) {
            self.branch(pending);
        }
        self.emit_test(&check.test, check.purpose);
        self.made.push(check);
        check.purpose
    }

    fn emit_test(&mut self, test: &Test, purpose: Purpose) {
        match test {
            Test::NonNegative(term) => self.require_non_negative(term),
            Test::Holds(condition) => {
                let holds = self.evaluate(*condition);
                self.require(self.ir.freeze(holds));
            }
            Test::KeepsErrno(call) => {
                let (errno, word) = (self.ir.errno(), self.ir.int_type(32));
                let saved = self.ir.load(word, errno, 4);
                self.ir.store(word.zero(), errno, 4);
                self.evaluate(*call);
                self.require(self.ir.equal(self.ir.load(word, errno, 4), word.zero()));
                self.ir.store(saved, errno, 4);
            }
            Test::Load(param) => self.load(*param),
            Test::Apart(first, second) => {
                let apart = self.are_apart(first, second);
                self.require(apart);
            }
            Test::Uniform { rows, minus, value } => self.check_uniform(rows, *minus, value, purpose),
            Test::RowsApart(spans) => self.check_rows_apart(spans, purpose),
        }
    }

    pub fn require(&mut self, condition: Value) {
        self.pending.push(condition);
    }

    pub fn require_non_negative(&mut self, term: &Term) {
        let value = self.term(term);
        self.require(self.ir.at_most(self.ir.int(0), value));
    }

    /// Goes on only if all that was required so far holds.
    pub fn branch(&mut self, purpose: Purpose) {
        let passes = self.ir.all(std::mem::take(&mut self.pending));
        if passes.as_int() != Some(-1) {
            let next = self.ir.new_block("polly.guard");
            // Neither side may look cold, or LLVM would lay it out for size.
            self.ir.weighted_branch(
                passes,
                (next, if purpose == Purpose::Size { 1 } else { 50 }),
                (self.failure(purpose), 1),
            );
            self.ir.move_to(next);
        }
    }

    /// A span may reach far beyond its object, even below address zero. So both are measured from
    /// the first one's anchor: a sum can then wrap only if the anchors are so far apart that the
    /// spans cannot meet, and either answer is safe.
    fn are_apart(&mut self, first: &Span, second: &Span) -> Value {
        let (origin, other) = (self.anchor(first), self.anchor(second));
        let distance = self.ir.sub(other, origin);
        let [start, end] = self.ends(first);
        let [other_start, other_end] = self.ends(second).map(|offset| self.ir.add(distance, offset));
        self.ir.binary(Opcode::LLVMOr, self.ir.at_most(end, other_start), self.ir.at_most(other_end, start))
    }

    pub(super) fn anchor(&mut self, span: &Span) -> Value {
        let base = match &span.anchor {
            Anchor::Pointer(base) => self.param(*base),
            Anchor::Errno => self.ir.errno(),
            Anchor::Rows(_) => unreachable!("each row has its own"),
        };
        self.ir.address(base)
    }

    pub(super) fn ends(&mut self, span: &Span) -> [Value; 2] {
        [&span.start, &span.end].map(|offset| self.term(offset))
    }

    fn load(&mut self, param: Var) {
        let (ParamDef::Load { base, offset, align }, ty) =
            (&self.model.params[param.index()].def, self.model.params[param.index()].ty)
        else {
            unreachable!("not a load")
        };
        let (base, offset) = (self.param(*base), self.term(&offset.into()));
        self.branch(Purpose::NoWrap);
        let value = self.ir.load(self.ir.ty(ty), self.ir.offset(base, offset), *align);
        self.define(param, value);
    }

    /// A pointer, or an integer extended to 64 bits. It is frozen, so all its uses agree.
    pub fn param(&mut self, param: Var) -> Value {
        if !self.params.contains_key(&param) {
            let value = match &self.model.params[param.index()].def {
                ParamDef::Value(expr) => self.evaluate(*expr),
                ParamDef::Formula(term) => self.term(term),
                ParamDef::Distance(to, from) => {
                    let (to, from) = (self.param(*to), self.param(*from));
                    self.ir.sub(self.ir.address(to), self.ir.address(from))
                }
                ParamDef::Extreme { entries, is_greatest } => {
                    self.extremes(entries, self.model.params[param.index()].ty)[usize::from(*is_greatest)]
                }
                ParamDef::Load { .. } => panic!("a parameter is used before it is safe to read"),
            };
            self.define(param, value);
        }
        self.params[&param].value
    }

    fn define(&mut self, param: Var, value: Value) {
        let number = match self.model.params[param.index()].ty {
            // As a constant, it would name another variable in each thread.
            Ty::Pointer if value.is_thread_dependent() => Number { value: self.ir.freeze(value), bits: 64 },
            Ty::Pointer => Number { value, bits: 64 },
            ty => {
                let whole = self.ir.freeze(value);
                let value = self.ir.resize(whole, self.ir.int_type(64));
                if ty.bits() > 64 {
                    self.require(self.ir.equal(self.ir.resize(value, whole.ty()), whole));
                }
                self.confine(Number { value, bits: ty.bits().min(64) - 1 }, PARAM_BITS)
            }
        };
        self.params.insert(param, number);
    }

    /// Requires the number to have at most this many bits.
    fn confine(&mut self, number: Number, bits: u32) -> Number {
        if number.bits > bits {
            let shifted = self.ir.add(number.value, self.ir.int(1 << bits));
            self.require(self.ir.compare(IntPredicate::LLVMIntULT, shifted, self.ir.int(2 << bits)));
        }
        Number { bits: number.bits.min(bits), ..number }
    }

    /// Runs wherever the guard has got to, so no operation in it may trap. Only the last tests, which
    /// repeat what the original is sure to do, have loads and calls.
    fn evaluate(&mut self, expr: ExprId) -> Value {
        if let Some(&known) = self.exprs.get(&expr) {
            return known;
        }
        let value = match &self.model.exprs[expr] {
            Expr::Const(ty, bits) => self.ir.constant(*ty, *bits),
            Expr::Input(_, input) => self.links.value(*input),
            Expr::Index(Ty::Pointer, poly) => self.param(poly.as_var().expect("a base")),
            Expr::Index(ty, poly) => {
                let value = self.term(&poly.into());
                self.ir.resize(value, self.ir.ty(*ty))
            }
            Expr::Apply { op, ty, args, .. } => {
                let args: Vec<_> = args.iter().map(|&arg| self.evaluate(arg)).collect();
                match *op {
                    Op::Call(call, _) | Op::CheckedSqrt(call) => {
                        self.ir.repeat_call(self.links.value(call), &args)
                    }
                    op => self.ir.operation(op, *ty, &args, true),
                }
            }
            Expr::Load(cell) if let Storage::Memory(base) = self.model.array(cell.array).storage => {
                let (base, offset) = (self.param(base), self.term(&(&cell.offset).into()));
                self.ir.load(self.ir.ty(cell.ty), self.ir.offset(base, offset), cell.align)
            }
            Expr::Load(_) | Expr::NonZero(_) => unreachable!("not invariant"),
        };
        self.exprs.insert(expr, value);
        value
    }

    pub fn term(&mut self, term: &Term) -> Value {
        self.number(term).value
    }

    fn number(&mut self, term: &Term) -> Number {
        if let Some(&known) = self.terms.get(term) {
            return known;
        }
        let number = match term {
            Term::Poly(poly) => self.poly(poly),
            Term::Sum(terms) => self.sum(terms),
            Term::Product(first, second) => self.product(first, second),
            Term::Quotient(dividend, divisor) => {
                let (dividend, mut divisor) = (self.number(dividend), self.term(divisor));
                if divisor.as_int().is_none_or(|divisor| divisor < 1) {
                    divisor = self.ir.extreme("smax", [divisor, self.ir.int(1)]);
                }
                Number { value: self.ir.floor_divide(dividend.value, divisor), ..dividend }
            }
            Term::Min(terms) | Term::Max(terms) => {
                let numbers: Vec<_> = terms.iter().map(|term| self.number(term)).collect();
                let value = self.ir.extreme(
                    if matches!(term, Term::Min(_)) { "smin" } else { "smax" },
                    numbers.iter().map(|number| number.value),
                );
                Number { value, bits: numbers.iter().map(|number| number.bits).max().unwrap_or(0) }
            }
        };
        self.terms.insert(term.clone(), number);
        number
    }

    fn poly(&mut self, poly: &Poly) -> Number {
        if let Some(constant) = poly.as_constant() {
            return Number {
                value: self.ir.int(constant),
                bits: 64 - constant.unsigned_abs().leading_zeros(),
            };
        }
        let terms: Vec<_> = poly.terms().collect();
        match terms.as_slice() {
            [(monomial, 1)] if monomial.len() == 1 => {
                self.param(monomial[0]);
                self.params[&monomial[0]]
            }
            [(monomial, 1)] => {
                self.product(&Poly::term(monomial[1..].to_vec(), 1).into(), &monomial[0].into())
            }
            [(monomial, factor)] => self.product(&Poly::term(monomial.to_vec(), 1).into(), &(*factor).into()),
            _ => self.sum(
                &terms
                    .into_iter()
                    .rev()
                    .map(|(monomial, factor)| Poly::term(monomial.clone(), factor).into())
                    .collect::<Vec<_>>(),
            ),
        }
    }

    fn sum(&mut self, terms: &[Term]) -> Number {
        let carries = terms.len().next_power_of_two().ilog2();
        let mut sum = Number { value: self.ir.int(0), bits: 0 };
        for term in terms {
            let number = self.number(term);
            let number = self.confine(number, 61 - carries);
            sum = Number {
                value: self.ir.add(sum.value, number.value),
                bits: sum.bits.max(number.bits + carries),
            };
        }
        sum
    }

    fn product(&mut self, first: &Term, second: &Term) -> Number {
        let (first, second) = (self.number(first), self.number(second));
        if first.bits + second.bits <= 62 {
            let product =
                Number { value: self.ir.mul(first.value, second.value), bits: first.bits + second.bits };
            return if product.bits > 60 { self.confine(product, PRODUCT_BITS) } else { product };
        }
        let both = self.ir.intrinsic("smul.with.overflow", &[first.value.ty()], &[first.value, second.value]);
        self.require(self.ir.not(self.ir.field(both, 1)));
        self.confine(Number { value: self.ir.field(both, 0), bits: 63 }, PRODUCT_BITS)
    }
}
