//! Loops: their domains, their phases, and what they hand out.

use llvm_bridge::Value;
use polly_plan::math::{Aff, Poly};
use polly_plan::model::{ExprId, Place, Purpose, SourceLoop};
use polly_plan::verdict::{Refusal, Stop};

use super::branches::{Path, Route, WayTaken};
use super::{LaneValues, Traversal, Walker};
use crate::frontend::cfg::BlockId;
use crate::frontend::ir::weights;
use crate::frontend::region::INLINED;
use crate::frontend::symbols::{Condition, FlatRows, Needs, Phase, Trip};

impl Walker<'_> {
    /// Returns what the loop gives the phis of its exit. A loop that is entered runs once whatever
    /// its bounds say, so the guard tests that they agree.
    pub(super) fn walk_loop(&mut self, header: BlockId, outer: &Place) -> Result<LaneValues, Stop> {
        let cfg = self.scope.cfg;
        self.current = cfg.main_exit(header).map(|(exiting, _)| cfg.terminator(exiting));
        let trip = self.symbolizer().trip(header).ok_or(Refusal::UnknownTripCount)?;
        let counter = self.symbols.counters[&header];
        let (varying, fixed): (Vec<_>, _) = trip
            .needs
            .margins
            .iter()
            .cloned()
            .partition(|margin| self.symbols.dynamics.sources(margin).contains(&counter));
        let fixed = Needs { margins: fixed, ..trip.needs.clone() };
        let varying = Needs::at_least_zero(varying);
        self.prover().assume_needs(&fixed, &outer.domain)?;
        self.prover().assume(&trip.reaches(counter, &trip.first), &outer.domain, Purpose::Path)?;
        let inlined = cfg.latches(header).find_map(|latch| latch.loop_property(INLINED));
        let SourceLoop { name, lost_calls, trips, percent_entered, .. } =
            &mut self.output.model.loops[counter.index()];
        *trips = weights::trips(cfg, header).filter(|_| self.scope.source.host.function().has_profile());
        *percent_entered = weights::percent_entered(cfg, header).filter(|_| !outer.when.is_empty());
        *lost_calls = inlined.map_or(0, |mark| u32::from(mark as u16));
        if name.is_empty() {
            *name = counter.to_string();
        }

        // What the loop hands out is settled now: within a phase, it would look like that phase's value.
        let (_, exit) = cfg.main_exit(header).expect("the loop was counted");
        self.phi_lanes(exit);
        let mut variables = self.phi_lanes(header);
        if let Some(rows) = self
            .symbolizer()
            .rows_of(header, &trip)
            .filter(|rows| self.prover().try_needs(&rows.needs, &outer.domain))
        {
            self.symbolizer().enter_rows(header, &rows);
            self.settle_variables(header, &mut variables, Some(outer))?;
            return self.walk_rows(header, &rows, &varying, outer);
        }
        let phases = self.symbolizer().phases(header);
        let (mut results, mut first_phase) = (LaneValues::default(), None);
        for (index, phase) in phases.iter().enumerate() {
            let iteration = Poly::from(counter) * phases.len() as i64 + index as i64;
            if index > 0 {
                first_phase
                    .get_or_insert_with(|| (self.itinerary.places.clone(), self.symbols.counters.clone()));
                self.symbolizer().renew_inner_counters(header);
            }
            if phases.len() > 1 {
                self.enter_phase(header, Some(iteration.clone()), phase);
                self.settle_variables(header, &mut variables, (index == 0).then_some(outer))?;
            }
            let place = self.body_place(header, &trip, &iteration, outer)?;
            results = self.walk_body(header, place, &varying.substitute(counter, &iteration), results)?;
        }
        if let Some(first) = first_phase {
            // The guard reads what the first iteration does.
            (self.itinerary.places, self.symbols.counters) = first;
            self.enter_phase(header, None, &Phase::default());
        }
        Ok(results)
    }

    /// Makes a phase agree with the loop's entry on which phis are variables. Only the first phase, which is
    /// given the place of the entry, can still add one.
    fn settle_variables(
        &mut self,
        header: BlockId,
        variables: &mut Vec<(Value, u32)>,
        entry: Option<&Place>,
    ) -> Result<(), Stop> {
        variables.iter().for_each(|&(phi, _)| self.symbolizer().keep_varying(phi));
        for (phi, lane) in self.phi_lanes(header) {
            if !variables.contains(&(phi, lane)) {
                let ends = self.scope.cfg.entry_and_latch(header);
                let (place, (from, _)) = entry.zip(ends).ok_or(Refusal::TangledFlow)?;
                let start = self.data(self.incoming(phi, from), lane)?;
                let variable = self.variable(phi, lane, self.output.model.exprs[start].ty());
                self.emit(phi, variable, start, place);
                variables.push((phi, lane));
            }
        }
        Ok(())
    }

    fn walk_rows(
        &mut self,
        header: BlockId,
        rows: &FlatRows,
        needs: &Needs,
        outer: &Place,
    ) -> Result<LaneValues, Stop> {
        let (row, mut place) = (self.symbols.counters[&header], outer.clone());
        place.loops.extend([row, rows.column]);
        if !self.prover().narrow(&mut place.domain, &rows.bounds) {
            return Err(Refusal::UnknownTripCount.into());
        }
        self.output.model.loops[rows.column.index()].was_irregular = true;
        let results =
            self.walk_body(header, place, &needs.substitute(row, &rows.iteration), LaneValues::default())?;
        self.enter_phase(header, None, &Phase::default());
        Ok(results)
    }

    /// Adds to what earlier phases have handed out.
    fn walk_body(
        &mut self,
        header: BlockId,
        place: Place,
        needs: &Needs,
        results: LaneValues,
    ) -> Result<LaneValues, Stop> {
        self.prover().assume_needs(needs, &place.domain)?;
        let mut body = Traversal { header: Some(header), results, ..Traversal::default() };
        let route = body.start(place);
        self.walk_block(header, &route, &mut body)?;
        self.walk_blocks(&self.scope.cfg.loops[&header].blocks, Some(header), &mut body)?;
        Ok(body.results)
    }

    fn body_place(
        &mut self,
        header: BlockId,
        trip: &Trip,
        iteration: &Poly,
        outer: &Place,
    ) -> Result<Place, Stop> {
        let counter = self.symbols.counters[&header];
        let has_started = Condition::AtLeastZero(Poly::from(counter) - &trip.first);
        let bounds = Condition::All(vec![trip.reaches(counter, iteration), has_started]);
        let mut place = outer.clone();
        place.loops.push(counter);
        if !self.prover().narrow(&mut place.domain, &bounds) {
            // A bound that is not affine, such as the end of a last, shorter chunk, is assumed not to bite.
            self.prover().assume(&bounds, &place.domain, Purpose::Path)?;
        }
        Ok(place)
    }

    fn enter_phase(&mut self, header: BlockId, iteration: Option<Poly>, phase: &Phase) {
        self.temporaries.retain(|&(value, _), _| !self.scope.is_in_loop(value, header));
        self.expressions.retain(|&(value, _), _| !self.scope.is_in_loop(value, header));
        self.symbolizer().enter_phase(header, iteration, phase);
    }

    /// The test must run in every iteration.
    pub(super) fn walk_main_exit(
        &mut self,
        header: BlockId,
        route: &Route,
        body: &mut Traversal,
    ) -> Result<(), Stop> {
        if route.paths != [Path::new()] {
            return Err(Refusal::TangledFlow.into());
        }
        let cfg = self.scope.cfg;
        let (id, exit) = cfg.main_exit(header).expect("the loop was counted");
        let next = *cfg.nodes[id].successors.iter().find(|&&to| to != exit).expect("a way on");
        let trip = self.symbolizer().trip(header).expect("the loop was counted");
        let rest = if next == header {
            // Assigning for an iteration that never comes does no harm, and keeps the domains whole.
            route.clone()
        } else {
            let continues =
                Condition::All(trip.continues.iter().cloned().map(Condition::AtLeastZero).collect());
            let mut place = route.place.clone();
            if !self.prover().narrow(&mut place.domain, &continues) {
                return Err(Refusal::UnknownTripCount.into());
            }
            body.turn(route, WayTaken { branch: id, truth: true }, place)
        };
        self.follow(id, next, rest, body)?;

        for (phi, lane) in self.phi_lanes(exit) {
            // Another phase may not have it in its variable.
            let is_one_phase =
                self.symbols.rotating_iteration(header).is_none() || self.symbols.is_walked_by_rows();
            if next == header
                && is_one_phase
                && self.variables.holds(&body.contents, phi, self.incoming(phi, id))
            {
                continue;
            }
            let value = self.data(self.incoming(phi, id), lane)?;
            let result = if let Some(last) = self.in_last_iteration(value, header, &trip) {
                last
            } else if let Some(&earlier_phase) = body.results.get(&(phi, lane)) {
                let scalar = self.output.model.exprs[earlier_phase].as_load().expect("it was copied").clone();
                self.emit(phi, scalar, value, &route.place);
                earlier_phase
            } else {
                let scalar = self.copy_to_scalar(phi, value, &route.place);
                self.output.model.exprs.load(&scalar)
            };
            body.results.insert((phi, lane), result);
        }
        Ok(())
    }

    /// The last value of an expression that reads nothing, as one that can stand after the loop.
    fn in_last_iteration(&mut self, value: ExprId, header: BlockId, trip: &Trip) -> Option<ExprId> {
        let (last, counter) = (trip.last.as_ref()?.as_aff()?, self.symbols.counters[&header]);
        let exprs = &mut self.output.model.exprs;
        let is_plain = exprs.loads(&[value]).is_empty() && self.symbols.rotating_iteration(header).is_none();
        let at_end = |var| (var == counter).then(|| Aff::from(&last));
        is_plain.then(|| exprs.rewrite(&[value], |_, _, node| node.map_vars(&at_end))[0])
    }
}
