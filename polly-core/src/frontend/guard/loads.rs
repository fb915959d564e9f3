//! When the guard may repeat a load of the region.
//!
//! It may once it has made all the checks that lead there: up to that point the model is right, so
//! the original would make the same load.

use std::collections::BTreeMap;

use llvm_bridge::Value;
use polly_plan::budget;
use polly_plan::math::{Aff, Poly, Term, Var, unique};
use polly_plan::model::{Anchor, Check, Op, ParamDef, Purpose, Span, Storage, Test, Ty};
use polly_plan::verdict::{Refusal, Stop};

use super::GuardBuilder;
use super::late_loads::LATE;
use crate::frontend::cfg::BlockId;
use crate::frontend::descriptors;
use crate::frontend::prover::WalkPosition;
use crate::frontend::shapes::{AccessSite, Extent, bytes_touched};
use crate::frontend::symbols::{HoistedLoad, LoadRole, RowPointer};

/// For each parameter that the guard reads, a position: all checks before that come first.
pub type LoadTimes = BTreeMap<Var, WalkPosition>;

impl<'a> GuardBuilder<'a> {
    pub(super) fn schedule_loads(&mut self) -> Result<LoadTimes, Stop> {
        let (mut times, mut late) = (LoadTimes::new(), Vec::new());
        // A parameter is younger than those that its address needs, so these have their times.
        for param in unique(self.output.model.loads_behind(self.assumptions.steady.clone())) {
            budget::check()?;
            let operands = self.output.model.loads_behind(self.output.model.operands_of(param));
            let has_address = operands.iter().all(|operand| times.contains_key(operand));
            let time = has_address.then(|| self.earliest_time(param, &times)).flatten();
            let is_needed_before = |time: WalkPosition| {
                self.assumptions
                    .checks
                    .iter()
                    .any(|own| own.position < time && own.needs_any(&self.output.model, &[param]))
            };
            let Some(time) = time.filter(|&time| !is_needed_before(time)) else {
                late.push(param);
                continue;
            };
            times.insert(param, time);
            self.compare_with_earlier_value(param, time);
        }
        self.postpone_loads(&late)?;
        // A stale parameter could steer a later load astray, so it is vouched for first.
        let latest = times.values().copied().max().unwrap_or(0);
        for &param in times.keys().chain(&late) {
            for hoisted in self.walked_loads(param) {
                if let Some(inner) = self.loops_of(hoisted).last() {
                    self.output.model.loops[inner.index()].reloads = true;
                }
                if self.position(hoisted) + 1 < latest && !late.contains(&param) {
                    self.protect(
                        hoisted,
                        self.loops_of(hoisted),
                        self.position(hoisted),
                        self.position(hoisted) + 1,
                    )?;
                    // What follows one of its loops comes after all iterations of that.
                    for (depth, &counter) in self.loops_of(hoisted).iter().enumerate() {
                        if let Some(time) = self.first_load_after(hoisted, counter, &times) {
                            self.protect(hoisted, &self.loops_of(hoisted)[..depth], time - 1, time - 1)?;
                        }
                    }
                }
            }
        }
        times.extend(late.into_iter().map(|param| (param, LATE)));
        Ok(times)
    }

    /// The loads that a parameter stands for, in source order.
    pub(super) fn walked_loads(&self, param: Var) -> Vec<&'a HoistedLoad> {
        let (symbols, positions) = (self.symbols, &self.itinerary.positions);
        budget::spend(symbols.loads.hoisted.len() as u64 / 16);
        let mut loads: Vec<_> =
            symbols.loads.of(param).filter(|hoisted| positions.contains_key(&hoisted.load)).collect();
        loads.sort_by_key(|hoisted| positions[&hoisted.load]);
        loads
    }

    fn position(&self, hoisted: &HoistedLoad) -> WalkPosition {
        self.itinerary.positions[&hoisted.load]
    }

    fn loops_of(&self, hoisted: &HoistedLoad) -> &'a [Var] {
        &self.itinerary.places[&self.block(hoisted.load)].loops
    }

    /// The time of the first load that could fault, and is sure to run only once a loop around `hoisted` has ended.
    fn first_load_after(
        &self,
        hoisted: &HoistedLoad,
        counter: Var,
        times: &LoadTimes,
    ) -> Option<WalkPosition> {
        let places = self.itinerary.places.iter().filter(|(_, place)| place.loops.contains(&counter));
        let ends =
            places.filter_map(|(&block, _)| self.itinerary.positions.get(&self.scope.cfg.terminator(block)));
        let end = ends.copied().max().unwrap_or(self.position(hoisted));
        let may_fault = |param: Var| self.symbols.loads.of(param).all(|own| !own.load.is_speculatable_load());
        times.iter().filter(|&(&param, &time)| time > end && may_fault(param)).map(|(_, &time)| time).min()
    }

    /// The same for the loop over a table's rows, if a row of another length could make the original leave it early.
    pub(super) fn first_load_behind_exit(
        &self,
        hoisted: &HoistedLoad,
        entry: &RowPointer,
        length: Var,
        times: &LoadTimes,
    ) -> Option<WalkPosition> {
        let model = &self.output.model;
        let is_exit = |check: &Check| {
            check.purpose == Purpose::NoExit
                && model.params_behind(model.params_of(&check.test)).contains(&length)
        };
        let counter = self.loops_of(hoisted).iter().find(|&&counter| entry.row.has(counter))?;
        self.assumptions
            .checks
            .iter()
            .any(|pending| is_exit(&pending.check))
            .then(|| self.first_load_after(hoisted, *counter, times))?
    }

    pub(super) fn block(&self, load: Value) -> BlockId {
        self.scope.inside(load).expect("it was walked")
    }

    pub(super) fn refuse_load(&mut self, param: Var) -> Stop {
        let hoisted = self.symbols.loads.of(param).next().expect("it stands for a load");
        self.output.refuse_at(hoisted.load, Refusal::ConditionalLoad)
    }

    /// The bytes that a parameter is read from.
    pub(super) fn cell_of(&self, param: Var) -> (Var, Span) {
        let param = &self.output.model.params[param.index()];
        let ParamDef::Load { base, offset, .. } = &param.def else { unreachable!("it was loaded") };
        let end = Term::from(offset) + param.ty.bytes();
        (*base, Span { anchor: Anchor::Pointer(*base), start: offset.into(), end })
    }

    fn earliest_time(&mut self, param: Var, times: &LoadTimes) -> Option<WalkPosition> {
        let loads = self.walked_loads(param);
        let operands = self.output.model.loads_behind(self.output.model.operands_of(param));
        let possible = operands.iter().map(|operand| times[operand]).max().unwrap_or(0);
        let was_read = self.symbols.loads.earlier_value(param).is_some_and(|earlier| earlier.is_still_mapped);
        let unconditional = loads.iter().filter(|hoisted| was_read || hoisted.load.is_speculatable_load());
        let anytime = unconditional.filter_map(|hoisted| self.address_time(hoisted, times)).min();
        let time = anytime
            .or_else(|| self.time_in_first_iteration(loads.first()?, times))
            .or_else(|| self.time_in_descriptor(&loads, times))
            .or_else(|| {
                loads.iter().skip(1).find_map(|hoisted| self.time_in_first_iteration(hoisted, times))
            })?;
        Some(time.max(possible))
    }

    /// LLVM leaves these loads in a loop with a condition, as in `WHERE`, and then cannot vectorize it.
    fn time_in_descriptor(&mut self, loads: &[&HoistedLoad], times: &LoadTimes) -> Option<WalkPosition> {
        let first = loads.first().filter(|first| self.position(first) > 0)?;
        let (argument, time) = (
            descriptors::of_dummy(self.scope.source.function, first.load)?,
            self.address_time(first, times)?,
        );
        let operands =
            [argument, argument.ty().zero()].map(|own| self.output.outside_scalar(own, Ty::Pointer));
        let is_present = self.output.model.exprs.apply(Op::ICmp("ne"), Ty::BOOL, &operands);
        self.prover().back_at(0, |prover| prover.add_check(Test::Holds(is_present), Purpose::Path));
        for hoisted in loads {
            let (model, loops) =
                (&mut self.output.model, &self.itinerary.places[&self.scope.inside(hoisted.load)?].loops);
            let mut accesses = model
                .stmts
                .iter()
                .filter(|stmt| stmt.place.loops == *loops)
                .flat_map(|stmt| stmt.accesses(&model.exprs));
            if let Some(inner) = loops.last().filter(|_| accesses.all(|access| access.dynamics.is_empty())) {
                model.loops[inner.index()].was_irregular = true;
            }
        }
        Some(time.max(1))
    }

    /// When a load's address is known to be right, if that is before the load's own position.
    fn address_time(&self, hoisted: &HoistedLoad, times: &LoadTimes) -> Option<WalkPosition> {
        let LoadRole::Invariant(needs) = &hoisted.role else { return None };
        let mut time = needs.is_trivial().then_some(0)?;
        for &operand in &needs.steady {
            let earlier = self
                .walked_loads(operand)
                .into_iter()
                .filter(|load| self.position(load) < self.position(hoisted));
            for load in earlier {
                self.extents
                    .iter()
                    .all(|extent| self.earlier_stores(extent, load, self.position(load)).is_empty())
                    .then_some(())?;
                time = time.max(*times.get(&operand)?);
            }
        }
        Some(time)
    }

    /// From when on the load is sure to run in the first iteration of all its loops. That may be
    /// long before it does, as for a bound that is read at the end of a loop.
    fn time_in_first_iteration(&mut self, hoisted: &HoistedLoad, times: &LoadTimes) -> Option<WalkPosition> {
        let (scope, block) = (self.scope, self.block(hoisted.load));
        if hoisted.has_unknown_time
            || matches!(hoisted.role, LoadRole::RowLength { is_source: false, .. })
            || !self.itinerary.places[&block].when.is_empty()
            || !scope.loops_around(block).all(|header| self.symbols.starts_at_zero(header))
        {
            return None;
        }
        let (mut anchor, mut time) = (block, self.position(hoisted) + 1);
        if let Some(address_time) = self.address_time(hoisted, times) {
            let above = scope.cfg.dominators(block).take_while(|&id| scope.region.contains(id));
            // Other loops have no place that holds for the load.
            let around = above.filter(|&id| {
                scope.cfg.nodes[id].header.is_none_or(|header| scope.cfg.contains(header, block))
            });
            anchor = around.take_while(|&id| scope.always_reaches(id, block)).last()?;
            let first = scope.cfg.nodes[anchor].block.instructions().next()?;
            time = self.itinerary.positions[&first].max(address_time);
        }
        let place = &self.itinerary.places[&anchor];
        // A loop that is entered has a first iteration.
        let entered = self.symbols.counters.get(&anchor).copied();
        let tests =
            place.domain.iter().filter(|constraint| !entered.is_some_and(|counter| constraint.has(counter)));
        let at_start: Vec<Term> = tests
            .map(|constraint| Poly::from(&constraint.map(&|var| var.is_counter().then(Aff::default))).into())
            .collect();
        let mut prover = self.prover();
        if !place.when.is_empty() || at_start.iter().any(|margin| prover.is_refuted(margin)) {
            return None;
        }
        prover.back_at(time.saturating_sub(1), |prover| {
            at_start.into_iter().for_each(|margin| prover.require(margin, Purpose::Path));
        });
        Some(time)
    }

    /// The model uses the earlier value from the parameter's first load on.
    fn compare_with_earlier_value(&mut self, param: Var, time: WalkPosition) {
        let Some(earlier) = self.symbols.loads.earlier_value(param) else { return };
        let first = self.walked_loads(param).first().map_or(time, |hoisted| self.position(hoisted));
        self.prover().back_at(time.min(first), |prover| {
            [1, -1].into_iter().for_each(|sign| {
                prover.require((earlier.difference.clone() * sign).into(), Purpose::NoOverlap)
            });
        });
    }

    /// The stores to an array that come before a position, and that a load might read.
    pub(super) fn earlier_stores<'e>(
        &self,
        extent: &'e Extent,
        hoisted: &HoistedLoad,
        end: WalkPosition,
    ) -> Vec<&'e AccessSite> {
        let ((base, _), origins) = (self.cell_of(hoisted.param), &self.symbols.origins);
        if let Storage::Memory(target) = self.output.model.array(extent.array).storage
            && origins[&target].points_elsewhere_than(origins[&base])
        {
            return Vec::new();
        }
        budget::spend(extent.sites.len() as u64 / 4);
        let threatens = |site: &&AccessSite| {
            let store = self.output.links.value(site.origin);
            self.itinerary.positions[&store] < end
                && !self.scope.source.host.access_types_differ(store, hoisted.load)
        };
        extent.sites.iter().filter(|site| site.writes).filter(threatens).collect()
    }

    /// Tests at a position that no store before `end` changes the cell, in the first iteration of some loops.
    fn protect(
        &mut self,
        hoisted: &HoistedLoad,
        loops: &[Var],
        end: WalkPosition,
        position: WalkPosition,
    ) -> Result<(), Stop> {
        let (_, cell) = self.cell_of(hoisted.param);
        let at_start = |var| loops.contains(&var).then(Aff::default);
        for extent in self.extents {
            let mut stores: Vec<AccessSite> =
                self.earlier_stores(extent, hoisted, end).into_iter().cloned().collect();
            for AccessSite { access, place, .. } in &mut stores {
                *access = access.map_address(&at_start);
                // The forms of dynamic variables still speak of the counters.
                let pins = loops.iter().filter(|_| !access.dynamics.is_empty());
                let pins = pins.flat_map(|&counter| [counter.into(), -Aff::from(counter)]);
                let inner = place.domain.iter().map(|constraint| constraint.map(&at_start));
                place.domain = inner.filter(|constraint| !constraint.is_invariant()).chain(pins).collect();
            }
            if stores.is_empty() {
                continue;
            }
            let Storage::Memory(target) = self.output.model.array(extent.array).storage else {
                return Err(self.refuse_load(hoisted.param));
            };
            let tested = self.prover().back_at(position, |prover| {
                let bytes = bytes_touched(prover, &stores)?;
                let written = Span { anchor: Anchor::Pointer(target), start: bytes.start, end: bytes.end };
                prover.add_check(Test::Apart(written, cell.clone()), Purpose::NoOverlap);
                Some(())
            });
            tested.ok_or_else(|| self.refuse_load(hoisted.param))?;
        }
        Ok(())
    }
}
