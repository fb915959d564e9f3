//! Induction variables, and the iterations of a loop.

use llvm_bridge::{Opcode, Value};
use polly_plan::math::{Poly, Term, Var, unique};

use super::{Condition, Form, Needs, RowPointer, Symbol, SymbolTable, Symbolizer};
use crate::frontend::cfg::BlockId;
use crate::frontend::ir::threading::common_sum;
use crate::frontend::operations::scalar_type;

/// The counter runs upward from `first`. Another iteration follows as long as all of `continues`
/// are at least zero. That holds for the iterations themselves once the guard has made sure that it
/// would have held before the first.
#[derive(Clone, Debug)]
pub struct Trip {
    pub first: Poly,
    /// Each falls as the counter rises, and has no dynamic variable that varies within the loop.
    pub continues: Vec<Poly>,
    /// The counter's last value, where that is one polynomial.
    pub last: Option<Poly>,
    pub needs: Needs,
}

impl Trip {
    /// That the loop goes on to an iteration from the one before.
    pub fn reaches(&self, counter: Var, iteration: &Poly) -> Condition {
        let before = iteration.clone() - 1;
        Condition::All(
            self.continues
                .iter()
                .map(|room| Condition::AtLeastZero(room.substitute(counter, &before)))
                .collect(),
        )
    }
}

/// What a phi of a loop's header gets from before the loop, and from its latch.
pub struct PhiEnds {
    pub start: Value,
    pub next: Value,
}

impl SymbolTable {
    pub fn starts_at_zero(&self, header: BlockId) -> bool {
        !self.late_starters.contains(&header)
    }
}

impl Symbolizer<'_> {
    /// Takes a step that is the same in all iterations. Exact only if the start is, and the step
    /// cannot overflow.
    pub(super) fn induction(&mut self, phi: Value, header: BlockId) -> Option<Symbol> {
        let PhiEnds { start, next } = self.ends(phi, header)?;
        let start = self.symbol(start)?;
        let step = match constant_step(phi, next) {
            None if self.steps_while_continuing(phi, next, header) => Symbol::exactly(1).inexact(),
            Some(step) => Symbol { exact: next.has_nsw(), ..Symbol::exactly(step) },
            None => {
                let guess = self.table.dynamics.add(phi, Form::Unknown);
                let next = self.supposing(vec![(phi, Symbol::exactly(guess))], |this| this.symbol(next));
                let next = next.filter(|next| !next.needs.any(|var| var == guess))?;
                if !next.poly.has(guess) {
                    return self.trailing(phi, header, start, next);
                }
                Symbol { poly: next.poly - guess, exact: false, needs: next.needs }
            }
        };
        if !step.poly.is_invariant() || self.has_pointer(&step.poly) || step.needs.any(|var| !var.is_param())
        {
            return None;
        }
        let (counter, first) = (self.table.counters[&header], self.first_iteration(header));
        let name = &mut self.output.model.loops[counter.index()].name;
        if name.is_empty() {
            *name = self.scope.source.names.variable(phi).unwrap_or_default();
        }
        let steps =
            self.table.rotating_iteration(header).cloned().unwrap_or_else(|| counter.into()) - first.poly;
        let poly = start.poly + step.poly.fits_product(&steps).then(|| step.poly * steps)?;
        let exact = start.exact && step.exact;
        Some(Symbol { poly, exact, needs: start.needs }.needing(step.needs).needing(first.needs))
    }

    pub(super) fn ends(&self, phi: Value, header: BlockId) -> Option<PhiEnds> {
        let cfg = self.scope.cfg;
        let (entry, latch) = cfg.entry_and_latch(header)?;
        let [start, next] = [entry, latch].map(|from| phi.incoming_from(cfg.nodes[from].block));
        Some(PhiEnds { start: start?, next: common_sum(cfg, next?).or(next)? })
    }

    /// A phi that is one iteration behind another value, and starts where that one would have.
    fn trailing(&mut self, phi: Value, header: BlockId, start: Symbol, next: Symbol) -> Option<Symbol> {
        let counter = self.table.counters[&header];
        if !self.first_iteration(header).poly.is_zero()
            || self.table.rotating_iteration(header).is_some()
            || next.needs.any(Var::is_dynamic)
        {
            return None;
        }
        let previous = Poly::from(counter) - 1;
        let before = |poly: &Poly| poly.substitute(counter, &(-1).into());
        let symbol = match next.poly.as_var().and_then(|var| self.table.dynamics.row(var)).cloned() {
            Some(entry) => {
                let same = self.is_row(self.ends(phi, header)?.start, &start, &entry, &before(&entry.row))?;
                let row = entry.row.substitute(counter, &previous);
                self.varying(phi, Form::Row(RowPointer { row, ..entry }), []).needing(same)
            }
            None if next.poly.any(Var::is_dynamic) || before(&next.poly) != start.poly => return None,
            None => Symbol {
                exact: start.exact && next.exact,
                ..Symbol::exactly(next.poly.substitute(counter, &previous))
            },
        };
        Some(symbol.needing(next.needs.substitute(counter, &previous)).needing(start.needs))
    }

    /// `next = phi + (condition as integer)`, where the loop goes on only if the condition holds.
    /// Rust's inclusive ranges are written so.
    fn steps_while_continuing(&self, phi: Value, next: Value, header: BlockId) -> bool {
        let is_shaped =
            next.is(Opcode::LLVMAdd) && next.operand(0) == phi && next.operand(1).is(Opcode::LLVMZExt);
        is_shaped
            && self
                .continuation(header)
                .is_some_and(|continues| continues.implies(Literal::new(next.operand(1).operand(0), true), 0))
    }

    /// What holds when the loop's main exit is not taken.
    fn continuation(&self, header: BlockId) -> Option<Literal> {
        let cfg = self.scope.cfg;
        let (exiting, exit) = cfg.main_exit(header)?;
        Some(Literal::new(
            cfg.terminator(exiting).branch_condition()?,
            cfg.nodes[exiting].successors[0] != exit,
        ))
    }

    /// Zero, unless the loop starts at a minimum or maximum: subscripts stay affine only if the
    /// counter starts there too.
    pub(super) fn first_iteration(&mut self, header: BlockId) -> Symbol {
        for phi in self.scope.cfg.nodes[header].block.phis() {
            let Some(PhiEnds { start, next }) = self.ends(phi, header) else { continue };
            let Some(step) = constant_step(phi, next).filter(|step| step.abs() == 1) else { continue };
            let Some(start) = self.symbol(start) else { continue };
            let dynamics = &self.table.dynamics;
            if start.poly.any(|var| dynamics.is_extreme(var)) {
                let extremes = start
                    .poly
                    .filter(|monomial, _| matches!(monomial[..], [var] if dynamics.is_extreme(var)));
                return Symbol { poly: extremes * step, ..start };
            }
        }
        Symbol::exactly(0)
    }

    pub fn trip(&mut self, header: BlockId) -> Option<Trip> {
        if let Some(known) = self.table.trips.get(&header) {
            return known.clone();
        }
        // A loop whose count depends on its own count has none.
        self.table.trips.insert(header, None);
        let trip = self.count_iterations(header);
        self.table.trips.insert(header, trip.clone());
        trip
    }

    fn count_iterations(&mut self, header: BlockId) -> Option<Trip> {
        let Literal { test, truth } = self.continuation(header)?;
        let (counter, first) = (self.table.counters[&header], self.first_iteration(header));
        // Where the test looks at a conditional step, that matters only if the step was taken.
        let mut stepped = Vec::new();
        for phi in self.scope.cfg.nodes[header].block.phis() {
            if let Some(ends) = self.ends(phi, header)
                && self.steps_while_continuing(phi, ends.next, header)
            {
                let now = self.symbol(phi)?;
                stepped.push((ends.next, Symbol { poly: now.poly + 1, exact: false, needs: now.needs }));
            }
        }
        let outcome = match stepped.is_empty() {
            true => self.outcome(test, truth),
            false => self.supposing(stepped, |this| this.outcome(test, truth)),
        };
        self.table.late_starters.extend((!first.poly.is_zero()).then_some(header));
        let mut trip = Trip { first: first.poly, continues: Vec::new(), last: None, needs: first.needs };
        trip.needs.add(outcome.needs);
        self.add_limits(outcome.condition, header, &mut trip)?;
        trip.continues = unique(trip.continues);
        if let [only] = trip.continues.as_slice() {
            trip.last = (only.coefficient(counter) == Poly::from(-1) && !only.any(Var::is_dynamic))
                .then(|| only.clone() + counter + 1);
        }
        (!trip.continues.is_empty()).then_some(trip)
    }

    /// Whether the polynomial changes from one iteration to the next other than by its own terms in
    /// the counter. It could not then be moved to another iteration by substitution.
    fn hides_counter(&self, poly: &Poly, header: BlockId) -> bool {
        let dynamics = &self.table.dynamics;
        let sources =
            dynamics.sources(&poly.filter(|monomial, _| monomial.iter().any(|var| var.is_dynamic())));
        sources.into_iter().any(|var| match var.is_dynamic() {
            true => self.scope.is_in_loop(dynamics.value(var), header),
            false => var == self.table.counters[&header],
        })
    }

    fn add_limits(&mut self, condition: Condition, header: BlockId, trip: &mut Trip) -> Option<()> {
        let counter = self.table.counters[&header];
        match condition {
            Condition::All(parts) => {
                parts.into_iter().try_for_each(|part| self.add_limits(part, header, trip))?
            }
            // It is taken to count upward to its limit, and not to start below zero.
            Condition::Outside { value, limit } => {
                trip.needs.add_margin(value.clone());
                self.add_limits(Condition::AtLeastZero(value - limit), header, trip)?;
            }
            Condition::AtLeastZero(room) if self.hides_counter(&room, header) => {
                self.add_limits(Condition::split_extreme(&room, &self.table.dynamics)?, header, trip)?;
            }
            Condition::NonZero(difference) if self.hides_counter(&difference, header) => return None,
            // It is taken to land on its limit, and not to step over it.
            Condition::NonZero(difference) => {
                let step = difference.coefficient(counter).as_constant().filter(|&step| step != 0)?;
                let remaining =
                    self.divide_exactly(Symbol::exactly(difference * -step.signum()), step.abs())?;
                trip.needs.add(remaining.needs);
                trip.continues.push(remaining.poly - 1);
            }
            Condition::AtLeastZero(room) => {
                let step = -room.coefficient(counter);
                let at_start = room.substitute(counter, &Poly::default());
                match step.as_constant() {
                    Some(..=0) => trip.needs.add_margin(room),
                    Some(1) => trip.continues.push(room),
                    Some(_) if !at_start.is_invariant() => trip.continues.push(room),
                    _ if !at_start.is_invariant() => return None,
                    _ => {
                        let count = self.output.model.name_formula(Term::from(at_start).over(&step));
                        trip.needs.add_margin(step - 1);
                        trip.continues.push(Poly::from(&count) - counter);
                    }
                }
            }
            // A fixed reason to go on would never let it end, so the guard rules that out.
            Condition::Any(parts) => {
                let (fixed, varying): (Vec<_>, Vec<_>) = parts.into_iter().partition(|part| {
                    part.is_transparent() && part.polys().into_iter().all(Poly::is_invariant)
                });
                let [only] = varying.try_into().ok()?;
                for part in &fixed {
                    trip.needs.add_margin(part.margin_against()?);
                }
                self.add_limits(only, header, trip)?;
            }
            Condition::Opaque => return None,
        }
        Some(())
    }
}

/// A test that is no negation, and the truth that it is said to have.
#[derive(Clone, Copy, PartialEq)]
struct Literal {
    test: Value,
    truth: bool,
}

impl Literal {
    fn new(test: Value, truth: bool) -> Self {
        let is_negation = test.is(Opcode::LLVMXor) && test.operand(1).as_int() == Some(-1);
        if is_negation { Self::new(test.operand(0), !truth) } else { Self { test, truth } }
    }

    fn implies(self, wanted: Literal, depth: u32) -> bool {
        let Self { test, truth } = self;
        let is_conjunction = match (test.opcode(), truth) {
            (Some(Opcode::LLVMAnd), true) | (Some(Opcode::LLVMOr), false) => true,
            (Some(Opcode::LLVMSelect), true) => test.operand(2).as_int() == Some(0),
            (Some(Opcode::LLVMSelect), false) => test.operand(1).as_int() == Some(-1),
            _ => false,
        };
        self == wanted
            || (is_conjunction
                && depth < 3
                && test.operands().any(|operand| Self::new(operand, truth).implies(wanted, depth + 1)))
    }
}

fn constant_step(phi: Value, next: Value) -> Option<i64> {
    let is_increment = next.is(Opcode::LLVMAdd) && next.operand(0) == phi && scalar_type(phi.ty()).is_some();
    is_increment.then(|| next.operand(1).as_int())?.filter(|step| step.unsigned_abs() < 1 << 30)
}
