//! What a clamped, wrapped or chosen subscript is away from the borders.
//!
//! ```text
//! min(max(i - 1, 0), n - 1)      is      i - 1      where      0 <= i - 1 <= n - 1
//! ```

use polly_plan::math::{Aff, Poly, Var, unique};
use rustc_hash::FxHashMap;

use super::{Convex, Prover};
use crate::frontend::symbols::{Arm, Form};

/// A remainder by a smaller constant is a pattern, and has no interior to speak of.
const SMALLEST_PERIOD: i64 = 65;

/// A polynomial without dynamic variables, which equals another wherever the constraints hold.
#[derive(Clone)]
struct Interior {
    value: Poly,
    constraints: Vec<Aff>,
}

/// One search, within one domain. Chains of clamps share their links, so each is solved once.
struct InteriorSearch<'a, 'b> {
    prover: &'a mut Prover<'b>,
    domain: &'a [Aff],
    known: FxHashMap<Var, Option<Interior>>,
}

impl Prover<'_> {
    /// The affine form that a dynamic variable has in the interior, and the constraints of that.
    pub fn interior(&mut self, var: Var, domain: &[Aff]) -> Option<(Aff, Vec<Aff>)> {
        let interior = InteriorSearch { prover: self, domain, known: FxHashMap::default() }.of_var(var)?;
        let mut constraints = unique(interior.constraints);
        constraints.dedup_by(|weaker, stronger| weaker.terms() == stronger.terms());
        Some((self.model.linearize(&interior.value)?, constraints))
    }
}

impl InteriorSearch<'_, '_> {
    fn of_poly(&mut self, poly: &Poly) -> Option<Interior> {
        let mut whole = Interior { value: poly.clone(), constraints: Vec::new() };
        for var in poly.vars().into_iter().filter(|var| var.is_dynamic()) {
            let part = self.of_var(var).filter(|part| poly.coefficient(var).fits_product(&part.value))?;
            whole.value = whole.value.substitute(var, &part.value);
            whole.constraints = unique([whole.constraints, part.constraints].concat());
        }
        Some(whole)
    }

    fn of_var(&mut self, var: Var) -> Option<Interior> {
        if !self.known.contains_key(&var) {
            let interior = polly_plan::budget::spend(20).then(|| self.of_form(var)).flatten();
            self.known.insert(var, interior);
        }
        self.known[&var].clone()
    }

    fn plainer_arm(&mut self, arms: &[Arm; 2]) -> usize {
        let [then, otherwise] = arms
            .each_ref()
            .map(|arm| self.of_poly(&arm.value).map_or_else(Poly::default, |plain| plain.value));
        usize::from(!is_plainer(&then, &otherwise))
    }

    fn of_form(&mut self, var: Var) -> Option<Interior> {
        let mut constraints = Vec::new();
        let (value, margins) = match self.prover.dynamics.form(var)?.clone() {
            Form::Min(first, second) if is_plainer(&first, &second) => (first.clone(), vec![second - first]),
            Form::Min(first, second) => (second.clone(), vec![first - second]),
            Form::Max(first, second) if is_plainer(&first, &second) => (first.clone(), vec![first - second]),
            Form::Max(first, second) => (second.clone(), vec![second - first]),
            Form::Remainder(_, divisor)
                if divisor.as_constant().is_some_and(|size| size < SMALLEST_PERIOD) =>
            {
                return None;
            }
            // Whole turns may be taken off a dividend that stays at least zero.
            Form::Remainder(dividend, divisor) => {
                let turns = divisor.as_var().map_or(Some(0), |size| dividend.coefficient(size).as_constant());
                let value = dividend - divisor.clone() * turns.filter(|&turns| turns >= 0)?;
                (value.clone(), vec![value.clone(), divisor - value - 1])
            }
            Form::Select { arms, .. } => {
                let places = arms
                    .each_ref()
                    .map(|arm| self.prover.enter_arm(arm, self.domain).filter(|convex| convex.is_complete));
                let is_edge = places.each_ref().map(|place| {
                    let Some(Convex { constraints, .. }) = place else { return true };
                    self.prover.model.is_flat(&[self.domain, constraints].concat())
                });
                let chosen = match is_edge {
                    [false, true] => 0,
                    [true, false] => 1,
                    _ => self.plainer_arm(&arms),
                };
                constraints = places.into_iter().nth(chosen)??.constraints;
                (arms[chosen].value.clone(), Vec::new())
            }
            _ => return None,
        };
        for margin in margins {
            let margin = self.of_poly(&margin)?;
            constraints
                .extend(margin.constraints.into_iter().chain([self.prover.model.linearize(&margin.value)?]));
        }
        let plain = self.of_poly(&value)?;
        Some(Interior { value: plain.value, constraints: unique([constraints, plain.constraints].concat()) })
    }
}

/// The one that varies more or, of two that differ by a size, the one without it.
fn is_plainer(first: &Poly, second: &Poly) -> bool {
    varies_more(first, second) || (!varies_more(second, first) && first.vars().len() < second.vars().len())
}

fn varies_more(first: &Poly, second: &Poly) -> bool {
    let fastest = |poly: &Poly| poly.vars().pop().filter(|var| !var.is_param());
    fastest(first) > fastest(second)
}
