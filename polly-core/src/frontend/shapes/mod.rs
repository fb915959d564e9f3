//! Recovers the dimensions of arrays from byte offsets.
//!
//! `8*n*i + 8*j` becomes `[i][j]`, under the assumption that the `j`s span at most `n` cells. Only
//! the span matters and not where it starts, so halos and lower bounds need no special care.

mod cases;
mod members;
pub mod strides;
pub mod unit_strides;

use std::collections::BTreeMap;

use polly_plan::budget;
use polly_plan::math::{Aff, Poly, Term, Var, gcd};
use polly_plan::model::{Access, ArrayId, InputId, Place, Purpose, Storage};
use polly_plan::verdict::Stop;
use strides::{decompose, stride_candidates};

use super::prover::{Interval, Prover, Stretch};

/// A smaller multiple of a bounded parameter cannot wrap around the address space.
const WRAPPING_FACTOR: i64 = 1 << 20;
const MOST_SHAPES: usize = 12;

/// The dimensions of an array, and the subscripts that each offset has in them.
struct Dimensions {
    strides: Vec<Poly>,
    subscripts: BTreeMap<Poly, Vec<Poly>>,
}

/// One access to memory, and where it happens.
#[derive(Clone)]
pub struct AccessSite {
    pub access: Access,
    pub place: Place,
    pub writes: bool,
    pub origin: InputId,
}

/// How the region uses an array.
pub struct Extent {
    pub array: ArrayId,
    pub sites: Vec<AccessSite>,
    /// The offset that its subscripts count from.
    origin: i64,
    /// None if they have no bounds.
    pub bytes: Option<Interval>,
}

/// Measures each array in memory, and gives subscripts to those that are written.
pub fn find(prover: &mut Prover) -> Result<Vec<Extent>, Stop> {
    let mut by_array: BTreeMap<ArrayId, Vec<AccessSite>> = BTreeMap::new();
    for stmt in &prover.model.stmts {
        for (index, access) in stmt.accesses(&prover.model.exprs).into_iter().enumerate() {
            if !prover.model.is_private(access.array) {
                let (access, place) = (access.clone(), stmt.place.clone());
                let sites = by_array.entry(access.array).or_default();
                sites.push(AccessSite { access, place, writes: index == 0, origin: stmt.origin });
            }
        }
    }
    let whole_arrays = prover.model.arrays.len();
    let arrays = by_array.into_iter().flat_map(|(array, sites)| members::separate(prover, array, sites));
    let mut extents = Vec::new();
    for (array, sites) in arrays.collect::<Vec<_>>() {
        let origin = if array.0 as usize >= whole_arrays { sites[0].access.offset.constant() } else { 0 };
        let extent = Extent { array, origin, bytes: bytes_touched(prover, &sites), sites };
        prover.model.array_mut(array).footprint = extent.bytes.as_ref().map(Interval::length);
        if extent.sites.iter().any(|site| site.writes) {
            rule_out_wrap(prover, &extent);
            give_subscripts(prover, &extent);
        }
        budget::check()?;
        extents.push(extent);
    }
    Ok(extents)
}

pub fn bytes_touched(prover: &mut Prover, sites: &[AccessSite]) -> Option<Interval> {
    let stretches = sites.iter().map(|AccessSite { access, place, .. }| Stretch {
        start: access.offset.clone(),
        length: access.ty.bytes(),
        domain: &place.domain,
    });
    prover.hull(&stretches.collect::<Vec<_>>())
}

/// Different offsets are different cells only if they are less than the address space apart.
fn rule_out_wrap(prover: &mut Prover, extent: &Extent) {
    let could_wrap =
        |site: &AccessSite| site.access.offset.invariant_part().largest_coefficient() >= WRAPPING_FACTOR;
    if let Some(bytes) = extent.bytes.as_ref().filter(|_| extent.sites.iter().any(could_wrap)) {
        prover.require(Term::from(1 << 56) - bytes.length(), Purpose::NoWrap);
    }
}

fn give_subscripts(prover: &mut Prover, extent: &Extent) {
    // An offset that all sites share, such as the start of a submatrix, is part of the base.
    let first = &extent.sites[0].access.offset;
    let in_all = |monomial: &Vec<Var>, coefficient| {
        extent.sites.iter().all(|site| site.access.offset.terms().any(|term| term == (monomial, coefficient)))
    };
    let shared = first.filter(|monomial, coefficient| {
        monomial.len() > 2 && monomial.iter().all(|var| var.is_param()) && in_all(monomial, coefficient)
    });
    let offsets: Vec<_> =
        extent.sites.iter().map(|site| site.access.offset.clone() - &shared - extent.origin).collect();
    let unit = extent
        .sites
        .iter()
        .zip(&offsets)
        .fold(0, |unit, (site, offset)| gcd(gcd(unit, site.access.ty.bytes()), offset.content()));

    // An irregular access that fits no shape may be anywhere, and need not spoil that of the others.
    let shape = find_shape(prover, &extent.sites, &offsets, unit).or_else(|| {
        let pairs = extent.sites.iter().cloned().zip(offsets.iter().cloned());
        let (sites, regular): (Vec<_>, Vec<_>) =
            pairs.filter(|(_, offset)| !offset.any(Var::is_dynamic)).unzip();
        (1..offsets.len()).contains(&regular.len()).then(|| find_shape(prover, &sites, &regular, unit))?
    });
    let Dimensions { strides, subscripts } =
        shape.unwrap_or(Dimensions { strides: vec![unit.into()], subscripts: BTreeMap::new() });
    let has_rows = matches!(prover.model.array(extent.array).storage, Storage::Rows(_));
    let mut table = BTreeMap::new();
    for (AccessSite { access, .. }, offset) in extent.sites.iter().zip(&offsets) {
        let within = (0..strides.len()).map(|dimension| Some(subscripts.get(offset)?[dimension].clone()));
        let parts: Vec<_> = has_rows.then(|| Some(access.row.clone())).into_iter().chain(within).collect();
        table.insert((access.row.clone(), access.offset.clone()), parts);
    }
    prover.model.array_mut(extent.array).strides = strides;
    let mut linearized = BTreeMap::new();
    for (address, parts) in &table {
        let forms: Vec<_> = parts.iter().map(|part| prover.model.linearize(part.as_ref()?)).collect();
        linearized.insert(address, forms);
    }
    for stmt in &mut prover.model.stmts {
        stmt.map_accesses(&mut prover.model.exprs, |mut access| {
            if access.array == extent.array {
                access.subscripts = linearized[&(access.row.clone(), access.offset.clone())].clone();
                access.width = access.ty.bytes() / unit;
            }
            access
        });
    }
    cases::add(prover, extent.array, &table);
}

fn find_shape(prover: &mut Prover, sites: &[AccessSite], offsets: &[Poly], unit: i64) -> Option<Dimensions> {
    let mut candidates = stride_candidates(&offsets.iter().collect::<Vec<_>>(), unit, true);
    let block_steps: Vec<_> = sites.iter().flat_map(steps_of_clipped_blocks).collect();
    candidates.iter_mut().for_each(|strides| strides.retain(|stride| !block_steps.contains(stride)));
    for attempt in 0..MOST_SHAPES {
        let strides = candidates.get(attempt)?.clone();
        if let Some(subscripts) = try_shape(prover, sites, offsets, &strides) {
            return Some(Dimensions {
                strides,
                subscripts: offsets.iter().cloned().zip(subscripts).collect(),
            });
        }
        // Constant strides that cannot be dimensions, such as that of a diagonal, are dropped in turn.
        for dropped in (0..strides.len() - 1).rev().filter(|&index| strides[index].as_constant().is_some()) {
            let fewer = [&strides[..dropped], &strides[dropped + 1..]].concat();
            if !candidates.contains(&fewer) {
                candidates.push(fewer);
            }
        }
    }
    None
}

/// In `a[32*b + i]` with `32*b + i < n`, the last block is shorter, so blocks are no dimension.
fn steps_of_clipped_blocks(AccessSite { access, place, .. }: &AccessSite) -> Vec<Poly> {
    let mut steps = Vec::new();
    for constraint in &place.domain {
        let counters = || constraint.terms().iter().filter(|(var, _)| var.is_counter());
        for (&(block, size), &(within, one)) in counters().flat_map(|a| counters().map(move |b| (a, b))) {
            let [long, short] =
                [block, within].map(|counter| access.offset.coefficient(counter).constant().abs());
            steps.extend(
                (one.abs() == 1 && size.abs() > 1 && short > 0 && long == short * size.abs())
                    .then(|| long.into()),
            );
        }
    }
    steps
}

/// The subscripts of each site, if the check that they are unambiguous is plausible.
fn try_shape(
    prover: &mut Prover,
    sites: &[AccessSite],
    offsets: &[Poly],
    strides: &[Poly],
) -> Option<Vec<Vec<Poly>>> {
    budget::spend((sites.len() * sites.len() / 16) as u64).then_some(())?;
    let mut parts: Vec<Vec<Poly>> = Vec::new();
    for (index, (site, offset)) in sites.iter().zip(offsets).enumerate() {
        let earlier =
            offsets[..index].iter().position(|other| other == offset).map(|earlier| parts[earlier].clone());
        parts
            .push(earlier.or_else(|| {
                Some(borrow(prover, decompose(offset, strides)?, strides, &site.place.domain))
            })?);
    }
    let last = strides.len() - 1;
    let unit = strides[last].as_constant()?;
    let mut counts = Vec::new();
    for dimension in 0..strides.len() {
        let cells = |site: &AccessSite| if dimension == last { site.access.ty.bytes() / unit } else { 1 };
        let stretches: Vec<_> = sites
            .iter()
            .zip(&parts)
            .map(|(site, parts)| Stretch {
                start: parts[dimension].clone(),
                length: cells(site),
                domain: &site.place.domain,
            })
            .collect();
        counts.push(prover.hull(&stretches).as_ref().map(Interval::length));
    }
    // Strides that do not divide each other, as in a descriptor, may come in either order.
    let mut orders = vec![(0..=last).collect::<Vec<_>>()];
    for upper in (0..last.saturating_sub(1)).filter(|&upper| {
        strides[upper].degree() == strides[upper + 1].degree() && strides[upper].degree() > 0
    }) {
        let swapped: Vec<_> =
            orders.iter().flat_map(|order| (0..=upper).map(move |at| moved(order, upper + 1, at))).collect();
        orders.extend(swapped.into_iter().take(4));
    }

    let margins: Vec<_> = orders
        .iter()
        .filter_map(|order| {
            separation(order, strides, &counts, prover.is_signed_stride(&strides[0], strides))
        })
        .filter(|margin| !prover.is_refuted(margin))
        .collect();
    let margin = (!margins.is_empty()).then(|| Term::max(margins))?;
    prover.require(margin, Purpose::Shape);
    Some(parts)
}

/// A subscript that runs down without limit from at most this counts from the end of the row before.
const MOST_HALO: i64 = 2;

/// `[i + 1][-1 - j]` becomes `[i][n - 1 - j]`.
fn borrow(prover: &mut Prover, mut parts: Vec<Poly>, strides: &[Poly], domain: &[Aff]) -> Vec<Poly> {
    for lower in (1..parts.len()).rev() {
        let (length, rest) = strides[lower - 1].divide(&strides[lower]);
        let counts_from_end = |form: Aff| {
            let never_falls =
                |&(var, step): &(Var, i64)| step > 0 && (var.is_param() || domain.contains(&var.into()));
            (form.constant < 0 || !form.terms().iter().all(never_falls))
                && matches!(
                    prover.model.system(domain).range(&form),
                    (_, Some(..0)) | (None, Some(..=MOST_HALO))
                )
        };
        if rest.is_zero() && parts[lower].as_aff().is_some_and(counts_from_end) {
            parts[lower] = parts[lower].clone() + length;
            parts[lower - 1] = parts[lower - 1].clone() - 1;
        }
    }
    parts
}

fn moved(order: &[usize], from: usize, to: usize) -> Vec<usize> {
    let mut order = order.to_vec();
    let item = order.remove(from);
    order.insert(to, item);
    order
}

/// At least zero if each stride steps over all that the dimensions after it cover. The first
/// may do so in either direction if it `is_signed`.
fn separation(order: &[usize], strides: &[Poly], counts: &[Option<Term>], is_signed: bool) -> Option<Term> {
    let mut margins = vec![Term::from(0)];
    let mut covered = Term::from(&strides[*order.last()?]);
    for pair in order.windows(2).rev() {
        let (stride, count, above) = (&strides[pair[1]], counts[pair[1]].clone()?, &strides[pair[0]]);
        covered = covered + (count.clone() - 1).times(stride);
        // Where strides divide, counting cells keeps the check affine.
        let (length, rest) = above.divide(stride);
        let (step, needed) = if rest.is_zero() { (length, count) } else { (above.clone(), covered.clone()) };
        let backward = (is_signed && pair[0] == 0).then(|| Term::from(-step.clone()) - needed.clone());
        margins.push(Term::max(backward.into_iter().chain([Term::from(step) - needed])));
        if stride.as_constant().is_none() {
            margins.push(Term::from(stride) - 1);
        }
    }
    if margins.len() > 1 {
        margins.remove(0);
    }
    Some(Term::min(margins))
}
