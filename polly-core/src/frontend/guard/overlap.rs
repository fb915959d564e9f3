//! Tests that no claim meets another that is written.

use polly_plan::budget;
use polly_plan::math::unique;
use polly_plan::model::{Anchor, Purpose, Span, Test};
use polly_plan::verdict::{Refusal, Stop};

use super::GuardBuilder;
use super::claims::Claim;
use super::stripes::{Stripe, View, clearance};
use super::types::Types;
use crate::frontend::prover::Interval;

/// With more pairs than this, sorting the spans is less code than comparing them.
const MOST_PAIRS: usize = 48;
/// The test for rows that interleave takes several divisions for each pair.
const MOST_PAIRS_OF_VIEWS: usize = 10;

impl GuardBuilder<'_> {
    pub(super) fn keep_apart(&mut self, mut claims: Vec<Claim>) -> Result<(), Stop> {
        let pairs = self.pairs_that_may_meet(&claims)?;
        if pairs.len() <= MOST_PAIRS {
            self.bound_by_indices(&mut claims, &pairs);
        }
        let is_sorted = |pair: &&[usize; 2]| {
            pairs.len() > MOST_PAIRS || pair.iter().any(|&index| claims[index].has_rows())
        };
        let (sorted, compared): (Vec<&[usize; 2]>, Vec<_>) = pairs.iter().partition(is_sorted);
        for &[first, second] in compared {
            let (a, b) = (self.span_of(&claims[first])?, self.span_of(&claims[second])?);
            let may_interleave = pairs.len() <= MOST_PAIRS_OF_VIEWS;
            let views =
                may_interleave.then(|| self.view(&claims[first]).zip(self.view(&claims[second]))).flatten();
            let test = match views.filter(|(a, b)| a.stripe.is_some() || b.stripe.is_some()) {
                Some((a, b)) => Test::NonNegative(clearance(&mut self.output.model, &a, &b)),
                None => Test::Apart(a, b),
            };
            self.prover().add_check(test, Purpose::NoOverlap);
        }
        self.protect_sizes_from_rows(&claims, &pairs)?;
        // The rows of one table may meet each other.
        let written_rows =
            (0..claims.len()).filter(|&index| claims[index].object.is_none() && claims[index].is_written());
        let members = unique(sorted.into_iter().flatten().copied().chain(written_rows));
        let mut spans = Vec::new();
        for claim in members.iter().map(|&index| &claims[index]) {
            spans.push((self.span_of(claim)?, claim.is_written()));
        }
        if !spans.is_empty() {
            let has_rows = members.iter().any(|&index| claims[index].has_rows());
            self.prover()
                .add_check(Test::RowsApart(spans), if has_rows { Purpose::Rows } else { Purpose::NoOverlap });
        }
        self.protect_errno(&claims)
    }

    /// A row that lies over a size could end the original early, before the end of a table. So before any
    /// scan trusts the sizes, the written rows are tried in order, up to the first that meets one.
    fn protect_sizes_from_rows(&mut self, claims: &[Claim], pairs: &[[usize; 2]]) -> Result<(), Stop> {
        let is_threat = |&[rows, size]: &[usize; 2]| {
            claims[rows].has_rows() && claims[rows].is_written() && claims[size].is_parameter
        };
        let threats: Vec<_> = pairs.iter().flat_map(|&[a, b]| [[a, b], [b, a]]).filter(is_threat).collect();
        let mut spans = Vec::new();
        for index in unique(threats.into_iter().flatten()) {
            // Those that count as written are listed first.
            spans.push((self.span_of(&claims[index])?, claims[index].is_parameter));
        }
        if !spans.is_empty() {
            self.size_protection = Some(Test::RowsApart(spans.clone()));
            self.prover().add_check(Test::RowsApart(spans), Purpose::Rows);
        }
        Ok(())
    }

    fn pairs_that_may_meet(&self, claims: &[Claim]) -> Result<Vec<[usize; 2]>, Stop> {
        budget::spend((claims.len() * claims.len()) as u64);
        budget::check()?;
        let types = Types::new(self.scope, claims);
        let may_meet = |&[first, second]: &[usize; 2]| {
            let (a, b) = (&claims[first], &claims[second]);
            (a.is_written() || b.is_written())
                && (a.base.is_none() || a.base != b.base)
                && !a.object.zip(b.object).is_some_and(|(a, b)| a.points_elsewhere_than(b))
                && !a.is_beside(b)
                && !b.is_beside(a)
                && !types.keep_apart(first, second)
        };
        let pairs = (0..claims.len()).flat_map(|first| (0..first).map(move |second| [first, second]));
        Ok(pairs.filter(may_meet).collect())
    }

    /// None for all but arrays that may be parts of a larger one.
    fn view(&mut self, claim: &Claim) -> Option<View> {
        let (base, Span { start, end, .. }) = (claim.base?, claim.span.clone()?);
        Some(View {
            base,
            whole: Interval { start, end },
            stripe: Stripe::of(&mut self.prover(), claim.sites),
        })
    }

    fn span_of(&mut self, claim: &Claim) -> Result<Span, Stop> {
        let refusal = || Refusal::UnboundedSubscript(claim.name.clone());
        claim.span.clone().ok_or_else(|| self.output.refuse_at(claim.accesses[0], refusal()))
    }

    /// A call that sets `errno` writes an `int` that the region might also reach through a pointer.
    fn protect_errno(&mut self, claims: &[Claim]) -> Result<(), Stop> {
        let model = &self.output.model;
        if !model.stmts.iter().any(|stmt| stmt.sets_errno(&model.exprs)) {
            return Ok(());
        }
        let errno = Span { anchor: Anchor::Errno, start: 0.into(), end: 4.into() };
        let is_exposed = |claim: &&Claim| {
            claim.could_be_errno && !claim.object.is_some_and(|object| object.is_own_object())
        };
        for claim in claims.iter().filter(is_exposed) {
            let (span, errno) = (self.span_of(claim)?, errno.clone());
            match claim.has_rows() {
                true => self
                    .prover()
                    .add_check(Test::RowsApart(vec![(span, false), (errno, true)]), Purpose::Rows),
                false => self.prover().add_check(Test::Apart(span, errno), Purpose::NoOverlap),
            }
        }
        Ok(())
    }
}
