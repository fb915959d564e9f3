//! Bounds an array that is reached through an array of indices, by the least and the greatest of those.
//!
//! ```text
//! x[3 * near[i] + c]      lies within      x[3 * least(near) .. 3 * greatest(near) + 3]
//! ```
//!
//! The guard may go through the indices if the source is sure to read the first, the last, and some in each
//! page between. So no test on data may skip them, and earlier checks must have shown that no store changes a
//! size or a pointer. The bounds then hold throughout, since the indices are themselves kept apart from all
//! that is written.

use polly_plan::budget;
use polly_plan::math::{Aff, Poly, Term, Var, gcd, unique};
use polly_plan::model::{
    Access, Anchor, Dynamic, Expr, Op, ParamDef, Place, Purpose, Span, Storage, Table, Test, Ty,
};
use rustc_hash::FxHashMap;

use super::GuardBuilder;
use super::claims::Claim;
use crate::frontend::prover::{Interval, Stretch};

/// Each doubles the cases of a subscript.
const MOST_INDICES: usize = 2;
/// A gap of so many bytes holds no whole page.
const WIDEST_GAP: i64 = 2048;

/// The load behind a dynamic variable.
struct IndexRead {
    var: Var,
    cell: Access,
    place: Place,
    is_unsigned: bool,
}

impl GuardBuilder<'_> {
    /// Gives spans to the claims in these pairs that have none, where their indices can be scanned.
    pub(super) fn bound_by_indices(&mut self, claims: &mut [Claim], pairs: &[[usize; 2]]) -> Option<()> {
        let is_unbounded = |index: &usize| claims[*index].span.is_none();
        let must_wait = |pair: &[usize; 2]| {
            pair.iter().any(|&index| claims[index].has_rows())
                || (pair.iter().any(|&index| claims[index].is_read_first) && pair.iter().any(is_unbounded))
        };
        let unbounded = unique(pairs.iter().flatten().copied().filter(is_unbounded));
        if unbounded.is_empty() || pairs.iter().any(must_wait) {
            return None;
        }
        let sites = unbounded.iter().flat_map(|&index| claims[index].sites);
        let mut dynamics: Vec<_> = sites.flat_map(|site| &site.access.dynamics).collect();
        dynamics.retain(|dynamic| !self.symbols.dynamics.is_bounded(&dynamic.var.into()));
        dynamics.sort_by_key(|dynamic| dynamic.var);
        dynamics.dedup_by_key(|dynamic| dynamic.var);
        let mut reads: Vec<_> =
            dynamics.into_iter().map(|own| self.index_read(own)).collect::<Option<_>>()?;
        reads.sort_by_key(|read| (read.cell.array, read.cell.ty));
        let mut ends = FxHashMap::default();
        for alike in reads.chunk_by(|a, b| (a.cell.array, a.cell.ty) == (b.cell.array, b.cell.ty)) {
            let extremes = self.extremes(alike)?;
            ends.extend(alike.iter().map(|read| (read.var, extremes)));
        }
        let spans = unbounded.iter().map(|&index| self.span_between(&claims[index], &ends));
        for (span, index) in spans.collect::<Option<Vec<_>>>()?.into_iter().zip(unbounded) {
            claims[index].span = Some(span);
        }
        Some(())
    }

    fn index_read(&self, dynamic: &Dynamic) -> Option<IndexRead> {
        let model = &self.output.model;
        let (value, is_unsigned) = match &model.exprs[dynamic.value] {
            Expr::Apply { op: op @ (Op::SExt | Op::ZExt), args, .. } => (args[0], *op == Op::ZExt),
            _ => (dynamic.value, false),
        };
        let scalar = model.exprs[value].as_load().filter(|read| model.is_scalar(read.array))?;
        budget::spend(model.stmts.len() as u64 / 16);
        let mut writers = model.stmts.iter().filter(|stmt| stmt.target.array == scalar.array);
        let stmt = writers.next().filter(|stmt| stmt.place.when.is_empty() && writers.next().is_none())?;
        let cell = model.exprs[stmt.value].as_load().filter(|cell| cell.dynamics.is_empty())?;
        let is_steady = self
            .extents
            .iter()
            .all(|own| own.array != cell.array || own.sites.iter().all(|site| !site.writes));
        (is_steady && matches!(cell.ty, Ty::Int(32 | 64))).then(|| IndexRead {
            var: dynamic.var,
            cell: cell.clone(),
            place: stmt.place.clone(),
            is_unsigned,
        })
    }

    /// Parameters for the least and the greatest of the entries that some reads of one array span.
    fn extremes(&mut self, reads: &[IndexRead]) -> Option<[Var; 2]> {
        let Access { array, ty, offset: first, .. } = &reads[0].cell;
        let Storage::Memory(base) = self.output.model.array(*array).storage else { return None };
        let origin = first.invariant_part();
        let gaps: Vec<_> = reads.iter().map(|read| read.cell.offset.clone() - &origin).collect();
        let stride = gaps.iter().fold(0, |stride, gap| gcd(stride, gap.content()));
        let step = gaps.iter().fold(0, |step, gap| gcd(step, (gap.clone() - gap.constant()).content()));
        // The other fields of a record would be taken for indices.
        if stride < ty.bytes() || (unique(gaps.iter().map(Poly::constant)).len() as i64) * stride < step {
            return None;
        }
        let rows = gaps
            .iter()
            .zip(reads)
            .map(|(gap, read)| (gap.divide_coefficients(stride), &read.place.domain[..]));
        let rows: Vec<_> = rows.collect();
        let entries = self.rows_read(Table { base, offset: origin, stride }, &rows).ok()?;
        self.rule_out_gaps(&rows, (WIDEST_GAP / stride).max(1))?;
        let extremes = [false, true].map(|is_greatest| {
            self.output.model.param(ParamDef::Extreme { entries: entries.clone(), is_greatest }, *ty)
        });
        if reads.iter().any(|read| read.is_unsigned) {
            self.prover().add_check(Test::NonNegative(extremes[0].into()), Purpose::NoOverlap);
        }
        Some(extremes)
    }

    /// Has the guard test that no two neighbours among the entries that are read lie further apart than `reach`.
    fn rule_out_gaps(&mut self, reads: &[(Poly, &[Aff])], reach: i64) -> Option<()> {
        let mut earlier: Vec<(&Poly, &[Aff], Interval)> = Vec::new();
        for &(ref entry, domain) in reads {
            let is_near = |other: &Poly| other.as_constant().is_some_and(|gap| gap.abs() <= reach);
            if earlier.iter().any(|other| other.1 == domain && is_near(&(entry.clone() - other.0))) {
                continue;
            }
            let mut span = |start: Poly| self.prover().hull(&[Stretch { start, length: 0, domain }]);
            let mut margins = Vec::new();
            let counters = entry.vars().into_iter().filter(|var| var.is_counter());
            match counters.filter(|&own| !is_near(&entry.coefficient(own))).collect::<Vec<_>>()[..] {
                [] => {}
                // Rows of one length must nearly meet.
                [row] if domain.iter().all(|bound| !bound.has(row) || bound.without(row).is_invariant()) => {
                    let (pitch, own) =
                        (entry.coefficient(row), span(entry.substitute(row, &Poly::default()))?);
                    let room = own.end - own.start + reach;
                    margins.extend([room.clone() - Term::from(pitch.clone()), room + &pitch]);
                }
                _ => return None,
            }
            let own = span(entry.clone())?;
            let meets = |other: &Interval| {
                Term::min([other.end.clone() - own.start.clone(), own.end.clone() - other.start.clone()])
                    + reach
            };
            margins.extend(
                (!earlier.is_empty()).then(|| Term::max(earlier.iter().map(|other| meets(&other.2)))),
            );
            margins.into_iter().for_each(|margin| self.prover().require(margin, Purpose::NoOverlap));
            earlier.push((entry, domain, own));
        }
        Some(())
    }

    /// An offset is linear in each index, so it is least and greatest where they are.
    fn span_between(&mut self, claim: &Claim, ends: &FxHashMap<Var, [Var; 2]>) -> Option<Span> {
        let mut stretches = Vec::new();
        for site in claim.sites {
            let mut starts = vec![site.access.offset.clone()];
            for (var, ends) in
                site.access.offset.vars().into_iter().filter_map(|var| Some((var, ends.get(&var)?)))
            {
                (starts.len() < 1 << MOST_INDICES && site.access.offset.coefficient(var).is_invariant())
                    .then_some(())?;
                starts = starts
                    .iter()
                    .flat_map(|start| ends.map(|end| start.substitute(var, &end.into())))
                    .collect();
            }
            let (length, domain) = (site.access.ty.bytes(), &site.place.domain[..]);
            stretches.extend(starts.into_iter().map(|start| Stretch { start, length, domain }));
        }
        let (base, bytes) = (claim.base?, self.prover().hull(&stretches)?);
        Some(Span { anchor: Anchor::Pointer(base), start: bytes.start, end: bytes.end })
    }
}
