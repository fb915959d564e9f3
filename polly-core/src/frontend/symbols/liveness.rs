//! Which edges the guard will prove untaken: exits other than a loop's main one, and the ways
//! around inner loops that serve empty sizes or odd strides. The walk assumes the branch wherever an edge is not
//! live, so a wrong choice here makes a guard fail, and never makes wrong code.

use polly_plan::math::{Poly, Var};
use rustc_hash::FxHashMap;

use super::{Form, Symbolizer};
use crate::frontend::cfg::BlockId;
use crate::frontend::region::is_odd_stride;

#[derive(Default)]
pub struct Liveness {
    blocks: FxHashMap<BlockId, bool>,
    /// For each branch, the successor that is assumed away.
    skipped: FxHashMap<BlockId, Option<BlockId>>,
}

impl Liveness {
    pub fn without(dead_ways: &FxHashMap<BlockId, BlockId>) -> Self {
        Self {
            skipped: dead_ways.iter().map(|(&branch, &to)| (branch, Some(to))).collect(),
            ..Self::default()
        }
    }
}

impl Symbolizer<'_> {
    pub fn edge_is_live(&mut self, from: BlockId, to: BlockId) -> bool {
        self.block_is_live(from)
            && !self.scope.leaves_early(from, to)
            && self.skipped_successor(from) != Some(to)
    }

    fn block_is_live(&mut self, id: BlockId) -> bool {
        if let Some(&known) = self.table.liveness.blocks.get(&id) {
            return known;
        }
        let cfg = self.scope.cfg;
        let live = id == self.scope.region.nests[0]
            || (self.scope.region.contains(id)
                && cfg.nodes[id].predecessors.iter().any(|&from| from < id && self.edge_is_live(from, id)));
        self.table.liveness.blocks.insert(id, live);
        live
    }

    fn skipped_successor(&mut self, branch: BlockId) -> Option<BlockId> {
        if let Some(&known) = self.table.liveness.skipped.get(&branch) {
            return known;
        }
        // While this is being decided, both ways count as live, which is always safe.
        self.table.liveness.skipped.insert(branch, None);
        let skipped = self.way_for_odd_strides(branch).or_else(|| self.way_for_empty_sizes(branch));
        self.table.liveness.skipped.insert(branch, skipped);
        skipped
    }

    /// The way to a copy of inner loops that serves unusual strides, beside one for the usual ones.
    fn way_for_odd_strides(&mut self, branch: BlockId) -> Option<BlockId> {
        let (scope, test) = (self.scope, self.scope.cfg.terminator(branch).branch_condition()?);
        let ways = &scope.cfg.nodes[branch].successors;
        let odd = [true, false].into_iter().find(|&truth| is_odd_stride(test, truth))?;
        for &way in ways {
            // The odd ways of earlier tests may lead to the same copy.
            let mut others = scope.cfg.nodes[way].predecessors.iter().filter(|&&from| from != branch);
            let is_only_way = others.all(|&from| {
                from < way && !scope.cfg.dominates(branch, from) && !self.edge_is_live(from, way)
            });
            (is_only_way && !scope.leaves_early(branch, way) && scope.cfg.nodes[way].deepest_nest > 0)
                .then_some(())?;
        }
        self.invariant(test).map(|_| ways[usize::from(!odd)])
    }

    fn way_for_empty_sizes(&mut self, branch: BlockId) -> Option<BlockId> {
        let cfg = self.scope.cfg;
        let test = cfg.terminator(branch).branch_condition()?;
        let &[then, otherwise] = cfg.nodes[branch].successors.as_slice() else { return None };
        let depths = [then, otherwise].map(|to| cfg.nest_behind(branch, to));
        if depths[0] == depths[1]
            || [then, otherwise].iter().any(|&to| {
                cfg.nodes[to].header != cfg.nodes[branch].header || !self.scope.region.contains(to)
            })
        {
            return None;
        }
        let (main, other) = if depths[0] > depths[1] { (then, otherwise) } else { (otherwise, then) };
        let condition = self.outcome(test, main == then).condition;
        if !condition.is_transparent()
            || !condition.polys().into_iter().all(|poly| poly.is_invariant() || self.is_chunk_length(poly))
        {
            return None;
        }
        // A flag that switches a loop on is no size: it does not occur in the loop's bound.
        let tested = self.roots(condition.polys().into_iter().flat_map(Poly::vars).collect());
        let headers: Vec<_> =
            self.scope.region.headers(cfg).filter(|&header| cfg.dominates(main, header)).collect();
        let bounds = headers
            .into_iter()
            .filter_map(|header| self.trip(header))
            .flat_map(|trip| trip.continues)
            .flat_map(|limit| limit.vars())
            .collect();
        self.roots(bounds).iter().any(|param| tested.contains(param)).then_some(other)
    }

    /// A minimum such as `min(n, len - i * n)`, which is `n` for all but a last, shorter chunk.
    fn is_chunk_length(&self, poly: &Poly) -> bool {
        poly.any(|var| match self.table.dynamics.form(var) {
            Some(Form::Min(first, second)) if polly_plan::budget::spend(5) => [first, second]
                .into_iter()
                .any(|side| (side.degree() > 1 && !side.is_invariant()) || self.is_chunk_length(side)),
            _ => false,
        })
    }

    /// The parameters among `vars`, and the integers that they are computed from.
    fn roots(&self, mut vars: Vec<Var>) -> Vec<Var> {
        let (model, mut seen) = (&self.output.model, Vec::new());
        while let Some(var) = vars.pop() {
            if model.is_pointer(var) || seen.contains(&var) {
                continue;
            }
            seen.push(var);
            if let Some(Form::Min(first, second) | Form::Max(first, second)) = self.table.dynamics.form(var) {
                vars.extend([first.vars(), second.vars()].concat());
            } else if var.is_param() {
                vars.extend(model.operands_of(var));
            }
        }
        seen.retain(|var| var.is_param());
        seen
    }
}
