//! The symbols of phis: where ways join, where a loop hands a value out, and where a field is read again.

use llvm_bridge::{Opcode, Value};
use polly_plan::budget;
use polly_plan::math::{Aff, Poly, Var};

use super::trips::PhiEnds;
use super::{Form, Needs, RowPointer, Symbol, Symbolizer};
use crate::frontend::cfg::BlockId;
use crate::frontend::ir::pointers::{is_field, offset_chain};
use crate::frontend::ir::threading::common_sum;

impl Symbolizer<'_> {
    pub(super) fn phi(&mut self, phi: Value, block: BlockId) -> Option<Symbol> {
        let cfg = self.scope.cfg;
        if let Some(symbol) = self.reloaded(phi) {
            Some(symbol)
        } else if cfg.loops.contains_key(&block) {
            self.induction(phi, block).or_else(|| self.position_found(phi, block))
        } else if let Some(sum) = common_sum(cfg, phi) {
            self.symbol(sum)
        } else {
            self.joined(phi, block).or_else(|| self.chosen_by_branch(phi, block))
        }
    }

    /// A size or pointer that is read again now and then. Needs all the reads to agree.
    fn reloaded(&mut self, phi: Value) -> Option<Symbol> {
        let scope = self.scope;
        let (mut web, mut leaves, mut next) = (vec![phi], Vec::new(), 0);
        while let Some(&value) = web.get(next) {
            next += 1;
            budget::spend(1).then_some(())?;
            for operand in value.operands() {
                let is_phi = operand.is(Opcode::LLVMPHI) && scope.inside(operand).is_some();
                let list = if is_phi { &mut web } else { &mut leaves };
                if !list.contains(&operand) {
                    list.push(operand);
                }
            }
        }
        let (reloads, starts): (Vec<_>, Vec<_>) =
            leaves.into_iter().partition(|&leaf| scope.inside(leaf).is_some());
        // Its address must be plain, or finding it could lead back here.
        let is_reload = |leaf: &Value| {
            leaf.is(Opcode::LLVMLoad)
                && offset_chain(leaf.operand(0)).all(|step| scope.inside(step).is_none() || is_field(step))
        };
        // Without a loop, it chooses between a field and something else.
        let is_header = |&phi: &Value| scope.inside(phi).is_some_and(|id| scope.cfg.loops.contains_key(&id));
        if !reloads.iter().all(is_reload)
            || starts.iter().any(|start| start.is_constant())
            || !(starts.is_empty() || web.iter().any(is_header))
        {
            return None;
        }
        if let Some(&start) = starts.first() {
            reloads.iter().for_each(|&load| self.table.loads.expect(load, start));
        }
        let mut symbol = self.symbol(*reloads.first()?).filter(|symbol| symbol.poly.is_invariant())?;
        for leaf in reloads.into_iter().chain(starts) {
            let other = self.symbol(leaf).filter(|other| other.poly.is_invariant())?;
            let difference = self.cancel_pointers(Symbol::exactly(other.poly - &symbol.poly))?.poly;
            if !difference.is_zero() && scope.inside(leaf).is_some() {
                return None;
            }
            symbol = symbol.needing(other.needs).needing(Needs::zero(difference));
        }
        Some(symbol)
    }

    /// The place of the best so far, as in a pivot search: `best = is_better ? k : best`. It lies
    /// among its start and the first and the present candidate, provided that those move in equal steps.
    fn position_found(&mut self, phi: Value, header: BlockId) -> Option<Symbol> {
        let PhiEnds { start, next } = self.ends(phi, header)?;
        let kept = [1, 2].into_iter().find(|&arm| next.is(Opcode::LLVMSelect) && next.operand(arm) == phi)?;
        let (counter, guess) = (self.table.counters[&header], self.table.dynamics.add(phi, Form::Unknown));
        let candidate =
            self.supposing(vec![(phi, Symbol::exactly(guess))], |this| this.signed(next.operand(3 - kept)))?;
        let start = self.signed(start)?;
        let is_plain =
            |symbol: &Symbol| !symbol.poly.any(Var::is_dynamic) && !symbol.needs.any(Var::is_dynamic);
        candidate.poly.coefficient(counter).as_constant()?;
        if !is_plain(&start)
            || !is_plain(&candidate)
            || self.table.rotating_iteration(header).is_some()
            || !self.first_iteration(header).poly.is_zero()
        {
            return None;
        }
        // Needs are affine in the counter, so those of the first and the present iteration cover all between.
        let (first, needs) = (
            candidate.poly.substitute(counter, &Poly::default()),
            candidate.needs.substitute(counter, &Poly::default()),
        );
        let form = Form::Between(vec![start.poly.clone(), first, candidate.poly.clone()]);
        Some(self.varying(phi, form, [start, candidate]).needing(needs))
    }

    /// One arrival may cover the others: `j * n` is also the `0` that arrives when `j == 0`. Ways
    /// that the guard rules out do not count.
    fn joined(&mut self, phi: Value, block: BlockId) -> Option<Symbol> {
        let mut arrivals = Vec::new();
        for (value, from) in phi.incoming() {
            if let Some(from) = self.scope.cfg.id(from).filter(|&from| self.edge_is_live(from, block)) {
                arrivals.push((self.symbol_on_edge(value, from, block)?, from));
            }
        }
        self.merge_rows(phi, block, &mut arrivals);
        let covers = |general: &&Symbol| {
            arrivals.iter().all(|(special, from)| {
                self.vanishes_on_edge(general.poly.clone() - &special.poly, *from, block)
            })
        };
        let symbols = || arrivals.iter().map(|(symbol, _)| symbol);
        let general =
            Symbol { exact: symbols().all(|symbol| symbol.exact), ..symbols().find(covers)?.clone() };
        Some(symbols().fold(general, |general, special| general.needing(special.needs.clone())))
    }

    /// Gives arrivals that lie in one row of one table the same variable for it.
    fn merge_rows(&mut self, phi: Value, block: BlockId, arrivals: &mut [(Symbol, BlockId)]) -> Option<()> {
        let dynamics = &self.table.dynamics;
        let row_of = |(symbol, from): &(Symbol, BlockId)| {
            symbol.poly.vars().into_iter().find_map(|var| Some((var, dynamics.row(var)?.clone(), *from)))
        };
        let rows: Vec<_> = arrivals
            .iter()
            .map(row_of)
            .collect::<Option<_>>()
            .filter(|rows: &Vec<_>| rows.iter().any(|own| own.0 != rows[0].0))?;
        let covers = |general: &&RowPointer| {
            rows.iter().all(|(_, own, from)| {
                own.table == general.table
                    && self.vanishes_on_edge(general.row.clone() - &own.row, *from, block)
            })
        };
        let entry = rows
            .iter()
            .map(|(_, entry, _)| entry)
            .find(covers)
            .filter(|entry| !entry.row.any(Var::is_dynamic))?;
        let merged = self.table.dynamics.add(phi, Form::Row(entry.clone()));
        self.table.merged_rows.push(merged);
        for ((symbol, _), (var, ..)) in arrivals.iter_mut().zip(&rows) {
            symbol.poly = symbol.poly.substitute(*var, &merged.into());
        }
        Some(())
    }

    /// What a value is on an edge. Out of a loop, that is its value in the last iteration, which
    /// takes one polynomial for that iteration, and no dynamic variable of the loop's.
    fn symbol_on_edge(&mut self, value: Value, from: BlockId, to: BlockId) -> Option<Symbol> {
        let (symbol, cfg) = (self.symbol(value)?, self.scope.cfg);
        let Some(header) = cfg.nodes[from].header.filter(|&header| !cfg.contains(header, to)) else {
            return Some(symbol);
        };
        let counter = *self.table.counters.get(&header)?;
        let dynamics = &self.table.dynamics;
        let is_same_row = |var| {
            dynamics.row(var).is_some_and(|entry| !entry.row.any(|own| own == counter || own.is_dynamic()))
        };
        let is_loop_dynamic = |var: Var| {
            var.is_dynamic() && self.scope.is_in_loop(dynamics.value(var), header) && !is_same_row(var)
        };
        if symbol.poly.any(is_loop_dynamic) || symbol.needs.any(is_loop_dynamic) {
            return None;
        }
        if !symbol.poly.has(counter) && !symbol.needs.any(|var| var == counter) {
            return Some(symbol);
        }
        let trip = self.trip(header)?;
        let (last, symbol) = (trip.last?, symbol.needing(trip.needs));
        let fits = |poly: &Poly| poly.coefficient(counter).fits_product(&last);
        symbol.needs.margins.iter().chain([&symbol.poly]).all(fits).then(|| Symbol {
            poly: symbol.poly.substitute(counter, &last),
            exact: symbol.exact,
            needs: symbol.needs.substitute(counter, &last),
        })
    }

    fn vanishes_on_edge(&self, difference: Poly, from: BlockId, to: BlockId) -> bool {
        if difference.is_zero() {
            return true;
        }
        let Some(place) = self.table.edge_places.get(&(from, to)) else { return false };
        let system = self.output.model.system(&place.domain);
        let fixed = |var: Var| match var.is_counter().then(|| system.range(&var.into()))? {
            (Some(low), Some(high)) if low == high && low.abs() < 1 << 20 => Some(Poly::from(low)),
            _ => None,
        };
        if difference.map(&fixed).is_zero() {
            return true;
        }
        // The last iteration of a loop, or the first of one that goes down, has its counter at a bound.
        let at_bound = |rest: Poly, bound: &Aff| {
            let is_unit = |&(var, step): &(Var, i64)| var.is_counter() && step.abs() == 1 && rest.has(var);
            let &(counter, step) = bound.terms().iter().rfind(|term| is_unit(term))?;
            let value = Poly::from(&(bound.without(counter) * -step));
            (rest.coefficient(counter).fits_product(&value) && system.implies(&-bound.clone()))
                .then(|| rest.substitute(counter, &value))
        };
        let rest = place
            .domain
            .iter()
            .rfold(difference, |rest, bound| at_bound(rest.clone(), bound).unwrap_or(rest));
        rest.map(&fixed).is_zero()
    }
}
