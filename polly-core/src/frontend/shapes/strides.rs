//! Guesses at the strides behind byte offsets. A wrong guess fails its test, so none is trusted.

use std::collections::BTreeMap;

use polly_plan::math::{Poly, Var, gcd, unique};

/// Lists of strides that could explain the offsets, each from the largest down to `unit`.
pub fn stride_candidates(offsets: &[&Poly], unit: i64, with_constants: bool) -> Vec<Vec<Poly>> {
    let steps = offsets.iter().flat_map(|offset| {
        offset.vars().into_iter().filter(|var| !var.is_param()).map(|var| offset.coefficient(var))
    });
    let steps = unique(steps.map(|step| step.clone() * leading_factor(&step).signum()));
    // Of two steps that are nearly equal, one is a row's and the other a diagonal's or an antidiagonal's.
    let constants = [false, true].map(|prefers_larger| {
        let mut constants: Vec<Poly> = vec![unit.into()];
        for step in unique(steps.iter().filter_map(Poly::as_constant)).into_iter().filter(|_| with_constants)
        {
            if step >= 2 * constants[0].constant() {
                constants.insert(0, step.into());
            } else if constants.len() > 1 && prefers_larger {
                constants[0] = step.into();
            }
        }
        constants
    });
    let mut by_lead: BTreeMap<(usize, Vec<Var>), Vec<&Poly>> = BTreeMap::new();
    for step in steps.iter().filter(|step| step.degree() > 0) {
        let (lead, _) = step.leading().expect("not zero");
        by_lead.entry((step.degree(), lead.clone())).or_default().push(step);
    }
    // A stride is a whole step such as `n + 1`, or else each product of parameters is one.
    let whole = by_lead.values().rev().map(|group| {
        let simplest =
            group.iter().min_by_key(|step| (step.terms().count(), step.constant().abs())).expect("not empty");
        let shape = simplest.divide_coefficients(simplest.content());
        let scale = group.iter().map(|step| leading_factor(step)).fold(0, gcd) / leading_factor(&shape);
        shape * scale.max(1)
    });
    let mut products: BTreeMap<(usize, Vec<Var>), i64> = BTreeMap::new();
    for (monomial, coefficient) in
        steps.iter().flat_map(Poly::terms).filter(|(monomial, _)| !monomial.is_empty())
    {
        let scale = products.entry((monomial.len(), monomial.clone())).or_insert(0);
        *scale = gcd(*scale, coefficient);
    }
    let bare: Vec<_> =
        products.into_iter().rev().map(|((_, monomial), scale)| Poly::term(monomial, scale)).collect();
    // A record of several fields, each as long as a fraction of the stride, is as many rows.
    let by_fields = bare.iter().map(|stride| {
        let shifts = offsets.iter().flat_map(|offset| offset.terms());
        let (monomial, scale) = stride.leading().expect("not zero");
        let field = shifts.filter(|(other, _)| *other == monomial).map(|(_, factor)| factor).fold(scale, gcd);
        Poly::term(monomial.clone(), field)
    });
    let (whole, mut candidates): (Vec<_>, Vec<Vec<Poly>>) = (whole.collect(), Vec::new());
    for symbolic in without_hops(&whole).into_iter().chain([whole.clone(), bare.clone(), by_fields.collect()])
    {
        for strides in constants.iter().map(|constants| [symbolic.as_slice(), constants].concat()) {
            candidates.extend((!candidates.contains(&strides)).then_some(strides));
        }
    }
    candidates
}

/// In `a[(hop*y + v) * width + hop*x + u]`, windows may overlap, so the steps of `y` and `x` are no
/// strides. They show as two multiples of other steps, without which each step divides the one before.
fn without_hops(steps: &[Poly]) -> Option<Vec<Poly>> {
    let is_chain = |steps: &[Poly]| steps.windows(2).all(|pair| pair[0].divide(&pair[1]).1.is_zero());
    let without = |hop: Var| -> Vec<Poly> { steps.iter().filter(|step| !step.has(hop)).cloned().collect() };
    let is_hop = |&hop: &Var| {
        let scaled: Vec<_> =
            steps.iter().filter(|step| step.has(hop)).map(|step| step.coefficient(hop)).collect();
        scaled.len() > 1
            && scaled.iter().all(|step| step.degree() == 0 || steps.contains(step))
            && is_chain(&without(hop))
    };
    let params = unique(steps.iter().flat_map(Poly::vars));
    params.into_iter().filter(|_| !is_chain(steps)).find(is_hop).map(without)
}

/// Factors for the strides whose products add up to the offset, each affine in the counters but for
/// those that a `hop` scales.
pub fn decompose(offset: &Poly, strides: &[Poly]) -> Option<Vec<Poly>> {
    let mut rest = offset.clone();
    let mut parts = Vec::new();
    for (index, stride) in strides.iter().enumerate() {
        let part = match stride.as_constant() {
            Some(stride) if index + 1 < strides.len() => round_to_multiples(&rest, stride),
            _ => rest.divide(stride).0,
        };
        rest = rest - part.clone() * stride;
        parts.push(part);
    }
    let is_affine = |part: &Poly| {
        let is_hop = |var: &Var| var.is_param() && !strides.iter().any(|stride| stride.has(*var));
        part.terms().all(|(factors, _)| {
            factors.len() <= 1
                || factors.iter().all(|var| var.is_param())
                || (strides.len() > 1 && factors.len() == 2 && factors.iter().any(is_hop))
        })
    };
    (rest.is_zero() && parts.iter().all(is_affine)).then_some(parts)
}

fn round_to_multiples(offset: &Poly, stride: i64) -> Poly {
    let nearest = |value: i64| (value.abs() + (stride - 1) / 2) / stride * value.signum();
    let part = offset
        .terms()
        .filter(|(monomial, _)| !monomial.is_empty())
        .fold(Poly::default(), |sum, (monomial, factor)| sum + Poly::term(monomial.clone(), nearest(factor)));
    // A field of a small struct is never negative, but a neighbour in a long row may lie just before it.
    let slack = if stride >= 256 { stride / 8 } else { 0 };
    part + (offset.constant() + slack).div_euclid(stride)
}

fn leading_factor(poly: &Poly) -> i64 {
    poly.leading().map_or(1, |(_, factor)| factor)
}
