//! Bounds that are reached, as opposed to bounds that are merely safe.
//!
//! ```text
//! min(i, n - 1 - i), for 0 <= i < n      is at most n - 1, but reaches only (n - 1) / 2
//! ```
//!
//! The guard may read memory up to a bound only if some iteration of the original does.

use polly_plan::budget;
use polly_plan::math::{Aff, Poly, Term, Var, unique};
use polly_plan::model::{LARGEST_FACT, Purpose};

use super::Prover;
use crate::frontend::symbols::Form;

const MOST_BRANCHES: usize = 32;
const MOST_TURNS: i64 = 3;
const MOST_CONSTRAINTS: usize = 64;

/// A polynomial's value in a part of its domain.
struct Branch {
    domain: Vec<Aff>,
    value: Aff,
}

impl Prover<'_> {
    /// The greatest of some polynomials' values, each in its own domain. It has the guard test
    /// that one of them takes that value.
    pub fn reached_maximum(&mut self, uses: &[(Poly, &[Aff])]) -> Option<Term> {
        let (mut bounds, mut branches) = (Vec::new(), Vec::new());
        for (poly, domain) in uses {
            let (mut bound, mut own) = (self.greatest(poly, domain)?, Vec::new());
            if self.split(poly, &[], domain, &mut own) && poly.any(Var::is_dynamic) {
                let tight = own.iter().map(|branch| self.greatest(&(&branch.value).into(), &branch.domain));
                let tight = tight.collect::<Option<Vec<_>>>().filter(|tight| !tight.is_empty())?;
                bound = Term::min([bound, self.tidy(Term::max(tight))]);
            }
            bounds.push(self.tidy(bound));
            branches.append(&mut own);
        }
        let maximum = self.tidy(Term::max(bounds));
        let goal = self.model.name_formula(maximum.clone());
        let mut witnesses = Vec::new();
        for Branch { mut domain, value } in branches {
            domain.push(value - &goal);
            let Some(conditions) = sure_to_have_point(domain) else { continue };
            let open: Vec<_> =
                conditions.iter().map(Term::from).filter(|margin| !self.is_proved(margin)).collect();
            if open.is_empty() {
                return Some(maximum);
            }
            witnesses.push(Term::min(open));
        }
        witnesses.retain(|margin| !self.is_refuted(margin));
        self.require((!witnesses.is_empty()).then(|| Term::max(witnesses))?, Purpose::Path);
        Some(maximum)
    }

    /// Has the guard test that one of the domains has a point. Returns whether that can be.
    pub fn require_point_in_any(&mut self, domains: Vec<Vec<Aff>>) -> bool {
        let witnesses = domains.into_iter().filter_map(sure_to_have_point);
        let margin = |conditions: Vec<Aff>| Term::min(conditions.iter().map(Term::from).chain([0.into()]));
        let margins = Vec::from_iter(witnesses.map(margin).filter(|margin| !self.is_refuted(margin)));
        (!margins.is_empty()).then(|| self.require(Term::max(margins), Purpose::Path)).is_some()
    }

    /// The values of a polynomial, each with the further constraints under which it has it. None unless they
    /// cover the domain.
    pub fn cases(&mut self, poly: &Poly, domain: &[Aff]) -> Option<Vec<(Aff, Vec<Aff>)>> {
        let mut branches = Vec::new();
        self.split(poly, &[], domain, &mut branches).then_some(())?;
        let known = self.model.system(domain);
        Some(branches.into_iter().map(|branch| (branch.value, known.essential(&branch.domain))).collect())
    }

    /// Adds the affine branches of a polynomial, within a domain where `margins` are at least zero.
    /// Returns whether they cover all of that.
    fn split(&mut self, poly: &Poly, margins: &[Poly], domain: &[Aff], branches: &mut Vec<Branch>) -> bool {
        if branches.len() >= MOST_BRANCHES || !budget::spend(100) {
            return false;
        }
        let polys = || margins.iter().chain([poly]);
        let Some(var) = polys().flat_map(Poly::vars).filter(|var| var.is_dynamic()).max() else {
            let forms: Option<Vec<_>> = polys().map(|poly| self.model.linearize(poly)).collect();
            let Some((value, constraints)) = forms.as_deref().and_then(<[Aff]>::split_last) else {
                return false;
            };
            let domain = [domain, constraints].concat();
            if !self.model.system(&domain).is_empty() {
                branches.push(Branch { domain, value: value.clone() });
            }
            return true;
        };
        let mut cases: Vec<(Poly, Vec<Poly>)> = Vec::new();
        match self.dynamics.form(var).cloned() {
            Some(Form::Min(a, b)) => {
                cases = vec![(a.clone(), vec![b.clone() - &a]), (b.clone(), vec![a - b])]
            }
            Some(Form::Max(a, b)) => {
                cases = vec![(a.clone(), vec![a.clone() - &b]), (b.clone(), vec![b - a])]
            }
            Some(Form::Select { arms, .. }) => {
                for arm in *arms {
                    let Some(convex) = self.enter_arm(&arm, domain) else { continue };
                    let margins = convex.constraints.iter().map(Poly::from).collect();
                    cases.extend(convex.is_complete.then_some((arm.value, margins)));
                }
            }
            _ => {}
        }
        let mut is_covered = cases.len() == 2;
        if let Some(Form::Remainder(dividend, divisor)) = self.dynamics.form(var).cloned()
            && let Some(last_turn) = self.last_turn(&dividend, &divisor, domain)
        {
            let values = (0..=last_turn).map(|turns| dividend.clone() - divisor.clone() * turns);
            // The first turn also has the small negative dividends, which stay as they are.
            let margins = |value: &Poly| {
                let from_zero = (*value != dividend).then(|| value.clone());
                from_zero.into_iter().chain([divisor.clone() - value - 1]).collect()
            };
            (cases, is_covered) = (values.map(|value| (value.clone(), margins(&value))).collect(), true);
        }
        for (value, more) in cases {
            let margins: Vec<_> =
                margins.iter().map(|margin| margin.substitute(var, &value)).chain(more).collect();
            is_covered &= self.split(&poly.substitute(var, &value), &margins, domain, branches);
        }
        is_covered
    }

    /// How many times the divisor fits into a dividend at most, if that is seldom and the dividend stays
    /// above its negative.
    fn last_turn(&mut self, dividend: &Poly, divisor: &Poly, domain: &[Aff]) -> Option<i64> {
        let (dividend, divisor) = (self.model.linearize(dividend)?, self.model.linearize(divisor)?);
        let known = self.model.system(domain);
        known.implies(&(dividend.clone() + &divisor - 1)).then_some(())?;
        (0..=MOST_TURNS).find(|&turns| known.implies(&(divisor.clone() * (turns + 1) - &dividend - 1)))
    }
}

/// Constraints on parameters under which the given ones have an integer point. This is the dark
/// shadow of Pugh's Omega test, which errs on the other side from `System::project`.
fn sure_to_have_point(mut constraints: Vec<Aff>) -> Option<Vec<Aff>> {
    while let Some(counter) = constraints.iter().flat_map(Aff::vars).filter(|var| !var.is_param()).max() {
        let is_modest = |form: &Aff| {
            form.constant.abs() < 1 << 40
                && form.terms().iter().all(|(_, factor)| factor.abs() < LARGEST_FACT)
        };
        if constraints.len() > MOST_CONSTRAINTS || !constraints.iter().all(is_modest) {
            return None;
        }
        let (bounds, mut rest): (Vec<_>, Vec<_>) =
            constraints.into_iter().partition(|form| form.has(counter));
        for lower in bounds.iter().filter(|bound| bound.coefficient(counter) > 0) {
            for upper in bounds.iter().filter(|bound| bound.coefficient(counter) < 0) {
                let (a, b) = (lower.coefficient(counter), -upper.coefficient(counter));
                rest.push(lower.clone() * b + upper.clone() * a - (a - 1) * (b - 1));
            }
        }
        constraints = unique(rest);
    }
    Some(constraints)
}
