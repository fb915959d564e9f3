//! The least and greatest values of a polynomial over a domain, as formulas over parameters.

use std::collections::BTreeMap;

use polly_plan::math::{Aff, Poly, Term, Var};
use polly_plan::model::Purpose;

use super::Prover;
use crate::frontend::shapes::strides::{decompose, stride_candidates};
use crate::frontend::symbols::{Arm, Condition, Form};

/// With more choices in one polynomial, each is bounded by itself.
const MOST_JOINT_CHOICES: usize = 3;

/// The values `start..start + length`, for each point of a domain.
pub struct Stretch<'a> {
    pub start: Poly,
    pub length: i64,
    pub domain: &'a [Aff],
}

/// `start..end`.
#[derive(Clone, Debug)]
pub struct Interval {
    pub start: Term,
    pub end: Term,
}

impl Interval {
    pub fn length(&self) -> Term {
        self.end.clone() - self.start.clone()
    }
}

impl Prover<'_> {
    /// An interval around all the stretches. It may be wider than they are, and says nothing if
    /// their domains are empty.
    pub fn hull(&mut self, stretches: &[Stretch]) -> Option<Interval> {
        // Stretches that differ by an invariant share the hard part of the work.
        let mut groups = BTreeMap::<_, Vec<(Poly, i64)>>::new();
        for Stretch { start, length, domain } in stretches {
            let invariant = start.invariant_part();
            groups.entry((start.clone() - &invariant, *domain)).or_default().push((invariant, *length));
        }
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        for ((varying, domain), shifts) in groups {
            polly_plan::budget::spend((shifts.len() + starts.len()) as u64);
            let lowest = Term::min(shifts.iter().map(|(shift, _)| shift.into()));
            let highest = Term::max(shifts.iter().map(|(shift, length)| (shift.clone() + *length).into()));
            starts.push(self.least(&varying, domain)? + lowest);
            ends.push(self.greatest(&varying, domain)? + highest);
        }
        Some(Interval { start: self.tidy(Term::min(starts)), end: self.tidy(Term::max(ends)) })
    }

    pub fn greatest(&mut self, poly: &Poly, domain: &[Aff]) -> Option<Term> {
        Some(-self.least(&-poly.clone(), domain)?)
    }

    /// At most the least value. It may have the guard test that strides are not negative.
    pub fn least(&mut self, poly: &Poly, domain: &[Aff]) -> Option<Term> {
        if poly.any(|var| self.dynamics.is_pointer(self.model, var)) || !polly_plan::budget::spend(50) {
            return None;
        }
        if poly.is_invariant() {
            return Some(poly.into());
        }
        if let Some(var) = poly.vars().pop().filter(|var| var.is_dynamic()) {
            if let Some(Form::Select { arms, .. }) = self.dynamics.form(var)
                && poly.vars().iter().filter(|var| var.is_dynamic()).count() <= MOST_JOINT_CHOICES
            {
                return self.least_of_arms(poly, var, arms, domain);
            }
            let (scale, rest) = (poly.coefficient(var), poly.substitute(var, &Poly::default()));
            let sign = scale.leading().map(|(_, lead)| lead.signum())?;
            let part = self.least_dynamic(var, sign, domain)?;
            return Some(self.scaled(self.tidy(part), &(scale * sign))? + self.least(&rest, domain)?);
        }
        let invariant = poly.invariant_part();
        if let Some(form) = (poly.clone() - &invariant).as_aff() {
            let Some(bounds) = self.model.system(domain).bounds(&form, Var::is_param) else {
                return Some(0.into());
            };
            return Some(self.tidy(Term::from_lower(&bounds.lower)?) + invariant);
        }
        let mut estimates = Vec::new();
        for strides in stride_candidates(&[poly], 1, false) {
            let Some(parts) = decompose(&(poly.clone() - &invariant), &strides) else { continue };
            let mut sum = Some(Term::from(&invariant));
            for (part, stride) in parts.iter().zip(&strides) {
                let is_signed =
                    self.is_signed_stride(stride, &strides) || self.is_signed_step(stride, &strides);
                sum = sum
                    .zip(self.least_product(part, stride, is_signed, domain))
                    .map(|(sum, part)| sum + part);
            }
            estimates.extend(sum);
        }
        (!estimates.is_empty()).then(|| Term::max(estimates))
    }

    /// Whether a stride is allowed either sign, as the pitch of a bottom-up image is: it is the only
    /// one that is not constant, and is no size.
    pub fn is_signed_stride(&self, stride: &Poly, all: &[Poly]) -> bool {
        stride.degree() == 1
            && stride.terms().count() == 1
            && all.iter().filter(|other| other.degree() > 0).count() == 1
            && !self.is_proved(&stride.into())
    }

    /// The same for the steps of an index such as `hop * x + dilation * k`. Neither is a pitch, so a mirrored window
    /// may have a negative one.
    fn is_signed_step(&self, stride: &Poly, all: &[Poly]) -> bool {
        let is_bare = |own: &Poly| {
            own.as_aff().is_some_and(|form| form.constant == 0 && matches!(form.terms(), [(_, 1)]))
        };
        is_bare(stride)
            && all.iter().all(|own| own.degree() == 0 || is_bare(own))
            && !self.is_proved(&stride.into())
    }

    fn least_product(&mut self, part: &Poly, stride: &Poly, is_signed: bool, domain: &[Aff]) -> Option<Term> {
        let least = self.least(part, domain)?;
        match is_signed.then(|| self.greatest(part, domain)).flatten() {
            Some(greatest) => Some(Term::min([least.times(stride), greatest.times(stride)])),
            None => self.scaled(least, stride),
        }
    }

    fn scaled(&mut self, term: Term, stride: &Poly) -> Option<Term> {
        if self.is_refuted(&stride.into()) {
            return None;
        }
        self.require(stride.into(), Purpose::Shape);
        Some(term.times(stride))
    }

    /// Drops the operands of minima and maxima that the facts rule out.
    pub fn tidy(&self, term: Term) -> Term {
        let (terms, largest) = match term {
            Term::Min(terms) => (terms, false),
            Term::Max(terms) => (terms, true),
            other => return other,
        };
        let beats = |a: &Term, b: &Term| {
            self.is_proved(&if largest { a.clone() - b.clone() } else { b.clone() - a.clone() })
        };
        let mut kept: Vec<Term> = Vec::new();
        for term in terms.into_iter().map(|term| self.tidy(term)) {
            if !kept.iter().any(|old| beats(old, &term)) {
                kept.retain(|old| !beats(&term, old));
                kept.push(term);
            }
        }
        if largest { Term::max(kept) } else { Term::min(kept) }
    }

    /// Case by case, so that `i + (i == 0 ? 0 : -1)` is known not to go below zero.
    fn least_of_arms(&mut self, poly: &Poly, var: Var, arms: &[Arm; 2], domain: &[Aff]) -> Option<Term> {
        let mut cases = Vec::new();
        for arm in arms {
            let narrowed = [domain, &self.enter_arm(arm, domain)?.constraints].concat();
            if !self.model.system(&narrowed).is_empty() {
                let value = poly
                    .coefficient(var)
                    .fits_product(&arm.value)
                    .then(|| poly.substitute(var, &arm.value))?;
                let by_test = self.least_under_test(poly, var, arm, domain);
                cases.push(Term::max([self.least(&value, &narrowed)?].into_iter().chain(by_test)));
            }
        }
        Some(if cases.is_empty() { 0.into() } else { self.tidy(Term::min(cases)) })
    }

    /// What a test that is not affine says about its arm, as in the clamp `x > 0 ? min(x, last) : 0`.
    fn least_under_test(&mut self, poly: &Poly, var: Var, arm: &Arm, domain: &[Aff]) -> Option<Term> {
        let Condition::AtLeastZero(margin) = &arm.taken.condition else { return None };
        let (scale, rest) = (poly.coefficient(var), poly.substitute(var, &Poly::default()));
        let &[(smaller, 1)] = arm.value.as_aff().filter(|form| form.constant == 0)?.terms() else {
            return None;
        };
        let Form::Min(first, second) = smaller.is_dynamic().then(|| self.dynamics.form(smaller))??.clone()
        else {
            return None;
        };
        let floor =
            |own: Poly| [own.clone(), own - margin].into_iter().find(Poly::is_invariant).map(Term::from);
        let least = Term::min([floor(first)?, floor(second)?]);
        let is_rising = scale.is_invariant() && scale.leading()?.1 > 0;
        (is_rising && margin.as_aff().is_none() && self.try_needs(&arm.taken.needs, domain)).then_some(())?;
        Some(self.scaled(least, &scale)? + self.least(&rest, domain)?)
    }

    /// The least value of `sign * var`.
    fn least_dynamic(&mut self, var: Var, sign: i64, domain: &[Aff]) -> Option<Term> {
        let signed = |poly: Poly| poly * sign;
        Some(match (self.dynamics.form(var)?.clone(), sign > 0) {
            (Form::Min(first, second), true) | (Form::Max(first, second), false) => {
                Term::min([self.least(&signed(first), domain)?, self.least(&signed(second), domain)?])
            }
            (Form::Min(first, second), false) | (Form::Max(first, second), true) => {
                let known: Vec<_> = [first, second]
                    .into_iter()
                    .filter_map(|case| self.least(&signed(case), domain))
                    .collect();
                (!known.is_empty()).then(|| Term::max(known))?
            }
            (Form::Select { arms, .. }, _) => self.least_of_arms(&signed(var.into()), var, &arms, domain)?,
            (Form::Remainder(dividend, divisor), true) => {
                let by_dividend = self.least(&dividend, domain).map(|least| Term::min([least, 0.into()]));
                Term::max(by_dividend.into_iter().chain([(-divisor + 1).into()]))
            }
            (Form::Remainder(_, divisor), false) => (-divisor + 1).into(),
            (Form::Quotient { dividend, divisor, truncates }, _) => {
                let least = self.least(&signed(dividend), domain)?;
                // The negative of a quotient that rounds down rounds up.
                let rounds_up = sign < 0 && (!truncates || self.is_proved(&-least.clone()));
                if rounds_up { -(-least).over(divisor) } else { least.over(divisor) }
            }
            (Form::Between(ends), _) => Term::min(
                ends.into_iter().map(|end| self.least(&signed(end), domain)).collect::<Option<Vec<_>>>()?,
            ),
            (Form::Within(low, _), true) => low.into(),
            (Form::Within(_, high), false) => (-high).into(),
            (Form::Unknown | Form::Row(_), _) => return None,
        })
    }
}
