//! Scalars, operations and branches, with the reuse of values that are already there.
//!
//! No pass after ours removes common subexpressions, so what the members of a group share must be
//! found here: each operation and load is looked up before it is made.

use llvm_bridge::Value;
use polly_plan::math::{Aff, Poly, Var};
use polly_plan::model::{Op, Ty};
use rustc_hash::FxHashMap;

use super::contents::Contents;
use super::members::LANE;
use super::spare_lanes::SpareLanes;
use crate::codegen::guard::Guard;
use crate::codegen::ir::{Ir, mark_loop};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Operation(Op, Ty, u32, Vec<Value>),
    /// An operand that is tied to the place of one operation.
    Pinned(Op, u32, Value),
    Poly(Poly),
    Splat(Value, u32),
    RowPointer(Value),
    /// The lanes in which some constraints hold, and whether a mask has any.
    Mask(Vec<Aff>, u32),
    Any(Value),
}

pub struct Values<'a> {
    pub ir: Ir,
    /// Stays open while the loops are emitted, to take any parameter that they turn out to need.
    pub guard: Guard<'a>,
    /// The variables in scope, outermost first.
    pub levels: Vec<(Var, Value)>,
    pub contents: Contents,
    pub spare_lanes: Option<SpareLanes>,
    known: FxHashMap<Key, Value>,
    /// The keys of `known`, oldest first.
    log: Vec<Key>,
}

impl<'a> Values<'a> {
    pub fn new(ir: Ir, guard: Guard<'a>) -> Self {
        let (levels, contents, spare_lanes, known, log) = Default::default();
        Self { ir, guard, levels, contents, spare_lanes, known, log }
    }

    /// Room for a value, which ends up in a register.
    pub fn new_slot(&mut self, first: Value) -> Value {
        let slot = self.ir.slot(first.ty(), 8);
        self.ir.store(first, slot, 8);
        self.guard.slots.push(slot);
        slot
    }

    pub fn recall(&self, key: &Key) -> Option<Value> {
        self.known.get(key).copied()
    }

    pub fn reuse(&mut self, key: Key, make: impl FnOnce(&mut Self) -> Value) -> Value {
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let value = make(self);
        self.known.insert(key.clone(), value);
        self.log.push(key);
        value
    }

    pub fn apply(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        self.reuse(Key::Operation(op, ty, 0, args.to_vec()), |values| {
            values.ir.operation(op, ty, args, false)
        })
    }

    pub fn splat(&mut self, value: Value, lanes: u32) -> Value {
        if value.ty().lanes().is_some() {
            value
        } else {
            self.reuse(Key::Splat(value, lanes), |values| values.ir.splat(value, lanes))
        }
    }

    /// The terms of a polynomial by the innermost loop that they vary with, outermost first, so that
    /// each partial sum can be hoisted as far as possible. The constant is left out.
    pub fn layers(&self, poly: &Poly) -> Vec<Poly> {
        let depth = |monomial: &[Var]| {
            monomial.iter().map(|var| self.levels.iter().rposition(|(own, _)| own == var)).max()
        };
        let depths = polly_plan::math::unique(poly.terms().filter_map(|(monomial, _)| depth(monomial)));
        depths.into_iter().map(|wanted| poly.filter(|monomial, _| depth(monomial) == Some(wanted))).collect()
    }

    /// A polynomial over parameters and levels.
    pub fn scalar(&mut self, poly: &Poly) -> Value {
        if let Some(constant) = poly.as_constant() {
            return self.ir.int(constant);
        }
        match poly.as_var() {
            Some(param @ Var::Param(_)) => return self.guard.param(param),
            Some(var) => {
                return self
                    .levels
                    .iter()
                    .rfind(|(own, _)| *own == var)
                    .unwrap_or_else(|| panic!("{var} is not in scope"))
                    .1;
            }
            None => {}
        }
        self.reuse(Key::Poly(poly.clone()), |values| {
            let last = if poly.constant() != 0 {
                Poly::from(poly.constant())
            } else {
                values.layers(poly).pop().expect("not constant")
            };
            let (first, second, multiplies) = match poly.terms().last().expect("not zero") {
                _ if last != *poly => (poly.clone() - &last, last, false),
                // Within a layer, the loop's variable is factored out.
                _ if let Some(level) =
                    values.levels.iter().rev().map(|(var, _)| *var).find(|&level| poly.has(level)) =>
                {
                    (poly.coefficient(level), level.into(), true)
                }
                (monomial, factor) if poly.terms().count() > 1 => {
                    (poly.filter(|other, _| other != monomial), Poly::term(monomial.clone(), factor), false)
                }
                (monomial, 1) => (Poly::term(monomial[1..].to_vec(), 1), monomial[0].into(), true),
                (monomial, factor) => (Poly::term(monomial.clone(), 1), factor.into(), true),
            };
            let (first, second) = (values.scalar(&first), values.scalar(&second));
            if multiplies { values.ir.mul(first, second) } else { values.ir.add(first, second) }
        })
    }

    /// A polynomial that may vary with the lane.
    pub fn index(&mut self, poly: &Poly, ty: Ty, lanes: u32) -> Value {
        let narrow = |values: &mut Self, poly: &Poly| {
            let wide = values.scalar(poly);
            if ty == Ty::INDEX {
                wide
            } else {
                values.apply(if ty.bits() < 64 { Op::Trunc } else { Op::SExt }, ty, &[wide])
            }
        };
        let first = narrow(self, &poly.substitute(LANE, &Poly::default()));
        if !poly.has(LANE) {
            return first;
        }
        let step = narrow(self, &poly.coefficient(LANE));
        let counts = self.lane_numbers(poly, ty, lanes);
        let (first, step) = (self.splat(first, lanes), self.splat(step, lanes));
        let steps = self.apply(Op::Mul, ty, &[step, counts]);
        self.apply(Op::Add, ty, &[first, steps])
    }

    /// The lanes in which all the constraints hold.
    pub fn mask(&mut self, constraints: &[Aff], lanes: u32) -> Value {
        self.reuse(Key::Mask(constraints.to_vec(), lanes), |values| {
            let alike = constraints.chunk_by(|a, b| a.coefficient(LANE) == b.coefficient(LANE));
            let masks: Vec<_> = alike.map(|bounds| values.mask_of_one_slope(bounds, lanes)).collect();
            values.ir.all(masks)
        })
    }

    /// The comparison is narrow, if the lanes differ by less than the clamped value can.
    fn mask_of_one_slope(&mut self, bounds: &[Aff], lanes: u32) -> Value {
        const FAR: i64 = 1 << 28;
        if self.spare_lanes.is_some() {
            let all: Vec<_> =
                bounds.iter().map(|bound| self.index(&bound.into(), Ty::INDEX, lanes)).collect();
            return self.ir.all(all.into_iter().map(|each| self.ir.at_most(each.ty().zero(), each)));
        }
        let first = self.least_in_first_lane(bounds);
        let (ir, slope) = (&self.ir, bounds[0].coefficient(LANE));
        let (near, narrow) = match slope.abs() < FAR / i64::from(lanes) {
            true => (
                ir.extreme("smax", [ir.extreme("smin", [first, ir.int(FAR)]), ir.int(-FAR)]),
                ir.int_type(32),
            ),
            false => (first, first.ty()),
        };
        let least: Vec<_> = (0..lanes).map(|lane| narrow.int(-i64::from(lane) * slope)).collect();
        ir.at_most(Value::vector(&least), ir.splat(ir.resize(near, narrow), lanes))
    }

    /// The last lane in which the constraints hold, if they hold in all before it, and alike all through the innermost
    /// loop. It may lie beyond the vector.
    pub fn steady_last_lane(&mut self, constraints: &[Aff]) -> Option<Value> {
        let &(innermost, _) = self.levels.last().filter(|_| self.spare_lanes.is_none())?;
        let is_steady = |bound: &Aff| bound.coefficient(LANE) == -1 && !bound.has(innermost);
        (!constraints.is_empty() && constraints.iter().all(is_steady))
            .then(|| self.least_in_first_lane(constraints))
    }

    fn least_in_first_lane(&mut self, bounds: &[Aff]) -> Value {
        let firsts = Vec::from_iter(bounds.iter().map(|bound| self.scalar(&(&bound.without(LANE)).into())));
        self.ir.extreme("smin", firsts)
    }

    pub fn holds(&mut self, constraints: &[Aff]) -> Value {
        let values: Vec<_> = constraints.iter().map(|constraint| self.scalar(&constraint.into())).collect();
        self.ir.all(values.into_iter().map(|value| self.ir.at_most(self.ir.int(0), value)))
    }
}

/// Control flow, for whatever emits through `Values`.
pub trait Flow<'a>: Sized {
    fn values(&mut self) -> &mut Values<'a>;

    /// Emits code that what follows cannot count on having run.
    fn in_branch<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.values().log.len();
        self.values().contents.enter_branch();
        let result = emit(self);
        let values = self.values();
        values.contents.leave_branch();
        values.log.split_off(mark).iter().for_each(|key| _ = values.known.remove(key));
        result
    }

    fn when(&mut self, condition: Value, emit: impl FnOnce(&mut Self)) {
        match condition.as_int() {
            Some(0) => {}
            Some(_) => emit(self),
            None => {
                let after = self.values().ir.begin_if(condition);
                self.in_branch(emit);
                self.values().ir.rejoin(after);
            }
        }
    }

    fn either(&mut self, condition: Value, usual: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        if let Some(known) = condition.as_int() {
            return if known != 0 { usual(self) } else { otherwise(self) };
        }
        let [then, other, after] =
            ["polly.usual", "polly.edge", "polly.after"].map(|name| self.values().ir.new_block(name));
        self.values().ir.weighted_branch(condition, (then, 15), (other, 1));
        self.values().ir.move_to(then);
        self.in_branch(usual);
        self.values().ir.jump(after);
        self.values().ir.move_to(other);
        self.in_branch(otherwise);
        self.values().ir.rejoin(after);
    }

    /// Runs `body`, which gives the next value, while the value is at most `last`. Returns the value
    /// that ended the loop. `enter` runs before the first iteration, if there is one.
    fn repeat_after<T>(
        &mut self,
        [first, last]: [Value; 2],
        is_finished: bool,
        enter: impl FnOnce(&mut Self) -> T,
        body: impl FnOnce(&mut Self, T, Value) -> Value,
    ) -> Value {
        let ir = &self.values().ir;
        let (before, [start, header, after]) =
            (ir.block(), ["polly.enter", "polly.loop", "polly.done"].map(|name| ir.new_block(name)));
        ir.weighted_branch(ir.at_most(first, last), (start, 7), (after, 1));
        ir.move_to(start);
        let entered = self.in_branch(enter);
        let Values { ir, contents, .. } = self.values();
        let entry = ir.block();
        ir.rejoin(header);
        let value = ir.phi(first.ty(), &[(first, entry)]);
        contents.forget_all();
        let next = self.in_branch(|own| body(own, entered, value));
        let ir = &self.values().ir;
        let latch = ir.block();
        value.add_incoming(next, latch);
        ir.branch(ir.at_most(next, last), header, after);
        mark_loop(latch, is_finished);
        ir.move_to(after);
        ir.phi(first.ty(), &[(first, before), (next, latch)])
    }

    fn repeat(
        &mut self,
        range: [Value; 2],
        is_finished: bool,
        body: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        self.repeat_after(range, is_finished, |_| (), |own, (), value| body(own, value))
    }
}

impl<'a> Flow<'a> for Values<'a> {
    fn values(&mut self) -> &mut Values<'a> {
        self
    }
}
