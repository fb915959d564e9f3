//! Turns "this holds in every iteration" into a check on parameters, unless it follows from the facts.
//!
//! Invariant: a check becomes a fact only once it has been made, and relies only on the facts of
//! earlier checks. The guard may therefore stop at any point, and all before that point holds.

mod convex;
mod interior;
mod pieces;
mod range;

pub use convex::Convex;
use polly_plan::budget;
use polly_plan::math::{Aff, Poly, System, Term, Var, unique};
use polly_plan::model::{Check, LARGEST_FACT, Model, Purpose, Test};
use polly_plan::verdict::{Refusal, Stop};
pub use range::{Interval, Stretch};

use super::symbols::{Condition, Dynamics, Needs};

/// What every size is taken to reach, when we ask whether a check could ever pass.
const USUAL_SIZE: i64 = 6;

/// How many instructions the walk has met before one.
pub type WalkPosition = usize;

pub struct PendingCheck {
    /// The instruction that it was made for. Later ones may rely on it.
    pub position: WalkPosition,
    pub check: Check,
}

impl PendingCheck {
    pub fn needs_any(&self, model: &Model, params: &[Var]) -> bool {
        model.params_behind(model.params_of(&self.check.test)).iter().any(|own| params.contains(own))
    }
}

/// What the guard will have to see to.
#[derive(Default)]
pub struct Assumptions {
    pub checks: Vec<PendingCheck>,
    /// The parameters that stand for loads which the model relies on.
    pub steady: Vec<Var>,
    /// That of the checks made from now on.
    pub position: WalkPosition,
}

/// Answers questions about polynomials. Of the model, it writes only facts and named formulas.
pub struct Prover<'a> {
    pub model: &'a mut Model,
    pub dynamics: &'a Dynamics,
    assumptions: &'a mut Assumptions,
}

impl<'a> Prover<'a> {
    pub fn new(model: &'a mut Model, dynamics: &'a Dynamics, assumptions: &'a mut Assumptions) -> Self {
        Self { model, dynamics, assumptions }
    }

    /// Makes checks for an earlier position, where no fact is sure to have been tested yet.
    pub fn back_at<T>(&mut self, position: WalkPosition, work: impl FnOnce(&mut Self) -> T) -> T {
        let facts = std::mem::take(&mut self.model.facts);
        let now = std::mem::replace(&mut self.assumptions.position, position);
        let result = work(self);
        (self.model.facts, self.assumptions.position) = (facts, now);
        result
    }

    pub fn add_check(&mut self, test: Test, purpose: Purpose) {
        let Assumptions { checks, position, .. } = self.assumptions;
        budget::spend(checks.len() as u64 / 8);
        match checks.iter_mut().find(|pending| pending.check.test == test) {
            Some(same) => same.position = same.position.min(*position),
            None => checks.push(PendingCheck { position: *position, check: Check { test, purpose } }),
        }
    }

    pub fn assume_needs(&mut self, needs: &Needs, domain: &[Aff]) -> Result<(), Stop> {
        self.rely_on(needs);
        let mut conditions = needs.margins.iter().cloned().map(Condition::AtLeastZero);
        conditions.try_for_each(|condition| self.assume(&condition, domain, Purpose::NoWrap))
    }

    /// Assumes the needs if all of them are plausible, and otherwise none.
    pub fn try_needs(&mut self, needs: &Needs, domain: &[Aff]) -> bool {
        let conditions = needs.margins.iter().cloned().map(Condition::AtLeastZero);
        let margins: Option<Vec<_>> = conditions.map(|condition| self.margin(&condition, domain)).collect();
        let Some(margins) = margins.filter(|margins| !margins.iter().any(|margin| self.is_refuted(margin)))
        else {
            return false;
        };
        self.rely_on(needs);
        margins.into_iter().for_each(|margin| self.require(margin, Purpose::NoWrap));
        true
    }

    fn rely_on(&mut self, needs: &Needs) {
        self.assumptions.steady = unique(self.assumptions.steady.iter().chain(&needs.steady).copied());
        for guess in &needs.guesses {
            [1, -1].into_iter().for_each(|sign| self.require((guess.clone() * sign).into(), Purpose::Shape));
        }
    }

    /// Makes the guard test that a condition holds throughout a domain.
    pub fn assume(&mut self, condition: &Condition, domain: &[Aff], purpose: Purpose) -> Result<(), Stop> {
        if let Condition::All(parts) = condition {
            return parts.iter().try_for_each(|part| self.assume(part, domain, purpose));
        }
        budget::check()?;
        let refusal = match (self.margin(condition, domain), purpose) {
            (Some(margin), _) if !self.is_refuted(&margin) => {
                self.require(margin, purpose);
                return Ok(());
            }
            (None, Purpose::NoExit) => Refusal::DataDependentExit,
            (Some(_), Purpose::NoExit) => Refusal::ExitAlwaysTaken,
            (_, Purpose::Path) => Refusal::UnknownTripCount,
            _ => Refusal::Wraps,
        };
        Err(refusal.into())
    }

    /// Makes the guard test that `margin` is at least zero.
    pub fn require(&mut self, margin: Term, purpose: Purpose) {
        if let Term::Min(parts) = margin {
            return parts.into_iter().for_each(|part| self.require(part, purpose));
        }
        if self.is_proved(&margin) {
            return;
        }
        if let Term::Poly(poly) = &margin
            && let Some(fact) = poly.as_aff().filter(|fact| {
                fact.constant.abs() < LARGEST_FACT && poly.largest_coefficient() < LARGEST_FACT
            })
        {
            self.model.facts.retain(|old| old.terms() != fact.terms());
            self.model.facts.push(fact);
        }
        budget::spend(self.assumptions.checks.len() as u64 / 2);
        for pending in &mut self.assumptions.checks {
            // Of two checks that differ by a constant, the stronger serves both, in the earlier place.
            if let Test::NonNegative(old) = &mut pending.check.test
                && let merged = Term::min([old.clone(), margin.clone()])
                && (merged == *old || merged == margin)
            {
                *old = merged;
                pending.position = pending.position.min(self.assumptions.position);
                pending.check.purpose = pending.check.purpose.min(purpose);
                return;
            }
        }
        self.add_check(Test::NonNegative(margin), purpose);
    }

    /// A formula that is at least zero only if the condition holds throughout the domain.
    fn margin(&mut self, condition: &Condition, domain: &[Aff]) -> Option<Term> {
        let at_least_zero = Condition::AtLeastZero;
        match condition {
            Condition::Opaque => None,
            Condition::All(parts) => Some(Term::min(
                parts.iter().map(|part| self.margin(part, domain)).collect::<Option<Vec<_>>>()?,
            )),
            Condition::Any(parts) => {
                let margins: Vec<_> = parts.iter().filter_map(|part| self.margin(part, domain)).collect();
                let plausible: Vec<_> =
                    margins.iter().filter(|margin| !self.is_refuted(margin)).cloned().collect();
                if plausible.is_empty() { margins.into_iter().next() } else { Some(Term::max(plausible)) }
            }
            Condition::Outside { value, limit } => self.margin(&at_least_zero(value.clone() - limit), domain),
            Condition::NonZero(poly) => match poly.vars().as_slice() {
                // A size that differs from a constant is larger than it.
                &[size] if size.is_param() && poly.degree() == 1 => self.margin(
                    &at_least_zero(poly.clone() * poly.coefficient(size).constant().signum() - 1),
                    domain,
                ),
                _ => self.margin(
                    &Condition::Any(vec![at_least_zero(poly.clone() - 1), at_least_zero(-poly.clone() - 1)]),
                    domain,
                ),
            },
            Condition::AtLeastZero(poly) => {
                if let Some(cases) = Condition::split_extreme(poly, self.dynamics) {
                    return self.margin(&cases, domain);
                }
                if let Some(form) = poly.as_aff().filter(|_| !poly.any(Var::is_dynamic))
                    && self.known(domain, &form).implies(&form)
                {
                    return Some(0.into());
                }
                self.least(poly, domain)
            }
        }
    }

    /// The domain with the facts and, for a question about overflow, the limits of narrow types.
    fn known(&self, domain: &[Aff], question: &Aff) -> System {
        let mut system = self.model.system(domain);
        if question.constant.abs() >= LARGEST_FACT {
            for param in
                unique(domain.iter().chain([question]).flat_map(Aff::vars).filter(|var| var.is_param()))
            {
                if let bits @ ..=32 = self.model.params[param.index()].ty.bits() {
                    system = system
                        .and(Aff::from(param) + (1 << (bits - 1)))
                        .and(-Aff::from(param) + ((1 << (bits - 1)) - 1));
                }
            }
        }
        system
    }

    pub fn is_proved(&self, margin: &Term) -> bool {
        margin.estimates(false).iter().any(|low| match low.as_aff() {
            Some(form) => self.known(&[], &form).implies(&form),
            None => {
                low.terms().all(|(_, factor)| factor > 0)
                    && low.vars().into_iter().all(|param| self.model.system(&[]).implies(&param.into()))
            }
        })
    }

    /// Whether the check would fail for all but tiny sizes.
    pub fn is_refuted(&self, margin: &Term) -> bool {
        if let Term::Max(parts) = margin {
            return parts.iter().all(|part| self.is_refuted(part));
        }
        let facts = self.model.system(&[]);
        // An array of fixed size may have bounded it already.
        let is_size =
            |param: Var| matches!(facts.range(&param.into()), (Some(0..), None | Some(USUAL_SIZE..)));
        margin.estimates(true).iter().any(|high| match high.as_aff() {
            Some(high) => {
                let sizes = high.vars().filter(|&param| high.coefficient(param) < 0 && is_size(param));
                let usual: Vec<_> = sizes.map(|size| Aff::from(size) - USUAL_SIZE).collect();
                let at_usual = facts.clone().and_all(&usual);
                if at_usual.is_empty() { facts.clone() } else { at_usual }.and(high).is_empty()
            }
            // It is below zero at the usual sizes, and only falls from there.
            None if high.constant() < LARGEST_FACT && high.largest_coefficient() < LARGEST_FACT => {
                let beyond = high.map(&|param| Some(Poly::from(param) + USUAL_SIZE));
                beyond.terms().all(|(_, factor)| factor < 0) && high.vars().into_iter().all(is_size)
            }
            None => false,
        })
    }
}
