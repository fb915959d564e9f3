//! Folded arrays, copies and held cells give each read the value that it would have had.

use super::{Checked, Checker, Fault, lead, second_of, touching};
use crate::math::exact::Space;
use crate::math::{Aff, System, Term, Var};
use crate::model::{Access, ExprId, ParamDef};
use crate::plan::{Frame, Hold, Layout, Leaf, Loop, Node, Pack, Step, Survey};

impl<'a> Checker<'a> {
    pub(super) fn check_storage(&self, node: &'a Node, around: &mut Vec<&'a Loop>) -> Checked {
        let (frame, body) = match node {
            Node::Run(_) => return Ok(()),
            Node::Sequence(children) => {
                return children.iter().try_for_each(|child| self.check_storage(child, around));
            }
            Node::Within(frame, body) => (frame, body),
        };
        let inside: Vec<_> = self
            .leaves
            .iter()
            .filter(|leaf| leaf.frames.iter().any(|own| std::ptr::eq(*own, frame)))
            .collect();
        let depth = around.len();
        match frame {
            Frame::Loop(own)
                if own.step.group().is_none()
                    && own.step != Step::Point
                    && around.iter().any(|outer| outer.step.group().is_some())
                    && !self.is_on_device() =>
            {
                return wrong("a tile inside a group");
            }
            Frame::Loop(own) => around.push(own),
            Frame::InTurn => {
                let mut groups = around.iter().filter(|own| own.step.group().is_some());
                let is_in_lanes = matches!(around.last(), Some(Loop { step: Step::Lanes { .. }, .. }));
                if !is_in_lanes
                    || groups.nth(1).is_some()
                    || inside.iter().any(|leaf| leaf.loops().count() > depth)
                {
                    return wrong("pieces take turns, but not as the body of the only group");
                }
            }
            Frame::Kernel(grid) => self.check_grid(*grid, body, &inside)?,
            Frame::Stage(stages) => {
                stages.iter().try_for_each(|own| self.check_stage(own, &inside, around))?
            }
            Frame::Declare(layout) => self.check_layout(layout, &inside, around)?,
            Frame::Ring(ring) => self.check_ring(ring, body, &inside, around)?,
            Frame::Pack(pack) => self.check_pack(pack, &inside, around)?,
            Frame::Survey(survey) => self.check_survey(survey, &inside, around)?,
            Frame::Hold(holds) => holds.iter().try_for_each(|hold| self.check_hold(hold, &inside, around))?,
        }
        self.check_storage(body, around)?;
        around.truncate(depth);
        Ok(())
    }

    fn instances(&self, leaf: &Leaf) -> System {
        leaf.piece.instances(self.model, leaf.loops())
    }

    /// Pairs of instances that run inside one entry of a frame, or side by side in a group.
    pub(super) fn together(&self, first: &Leaf, second: &Leaf, around: &[&Loop]) -> System {
        around.iter().fold(self.pairs(first, second), |pairs, own| match own.step.group() {
            Some(size) => pairs.and(lead(own) + (size - 1)).and(-lead(own) + (size - 1)),
            None => pairs.and_zero(lead(own)),
        })
    }

    /// Whether a form has one value for all that runs inside one iteration of the loops around.
    fn is_fixed(&self, form: (&Aff, &Aff), leaves: (&Leaf, &Leaf), around: &[&Loop]) -> Checked<bool> {
        let plainly = |form: &Aff, leaf: &Leaf| {
            around
                .iter()
                .position(|own| !matches!(own.step, Step::Tile(_)) && leaf.piece.value_at(own.level) == form)
        };
        if plainly(form.0, leaves.0).is_some_and(|found| Some(found) == plainly(form.1, leaves.1)) {
            return Ok(true);
        }
        let pairs =
            around.iter().fold(self.pairs(leaves.0, leaves.1), |pairs, own| pairs.and_zero(lead(own)));
        let gap = second_of(form.1) - form.0;
        Ok(self.is_empty(&pairs.clone().and(gap.clone() - 1))? && self.is_empty(&pairs.and(-gap - 1))?)
    }

    /// Different cells get different places. That no value outlives the declaration is part of the order.
    fn check_layout(&self, layout: &Layout, inside: &[&Leaf], around: &[&Loop]) -> Checked {
        let accesses = |leaf: &&'_ Leaf| {
            self.accesses(leaf.piece.stmt)
                .into_iter()
                .map(|entry| entry.0)
                .filter(|access| access.array == layout.array)
                .collect::<Vec<_>>()
        };
        let uses: Vec<(&Leaf, &Access)> = inside
            .iter()
            .flat_map(|leaf| accesses(leaf).into_iter().map(move |access| (*leaf, access)))
            .collect();
        for &(leaf, access) in &uses {
            for (position, subscript) in access.subscripts.iter().enumerate() {
                let (Some(subscript), Some(first)) = (subscript, &uses[0].1.subscripts[position]) else {
                    return wrong("a private array has a dynamic subscript");
                };
                match layout.dimensions.iter().find(|dimension| dimension.0 == position) {
                    Some((_, origin, extent)) => {
                        self.check_bounds(&self.instances(leaf), subscript, origin, extent)?
                    }
                    None if self.is_fixed((first, subscript), (uses[0].0, leaf), around)? => {}
                    None => return wrong("two live cells of a private array share a place"),
                }
            }
        }
        Ok(())
    }

    fn check_pack(&self, pack: &Pack, inside: &[&Leaf], around: &[&Loop]) -> Checked {
        let nodes = self.model.exprs.reachable(&[pack.value]);
        let dimensions: Vec<_> = [&pack.across].into_iter().chain(&pack.along).collect();
        for leaf in inside.iter().filter(|leaf| {
            self.model.exprs.reachable(&self.model.stmts[leaf.piece.stmt].roots()).contains(&pack.value)
        }) {
            let (place, instances) = (&self.model.stmts[leaf.piece.stmt].place, self.instances(leaf));
            let is_grouped = |own: &&Loop| {
                own.level == pack.group.level
                    && own.step == pack.group.step
                    && own.anchor.map(Aff::from) == Some(pack.across.origin.clone())
            };
            let is_outside = |frame: &&Frame| matches!(frame, Frame::Pack(own) if std::ptr::eq(own, pack));
            let is_surveyed = leaf.survey().is_some_and(|depth| !leaf.frames[..depth].iter().any(is_outside));
            if !(place.when.is_empty() || is_surveyed)
                || leaf
                    .loops()
                    .find(is_grouped)
                    .is_none_or(|own| *leaf.piece.value_at(own.level) != pack.across.index)
            {
                return wrong("a copy does not match the loops that read it");
            }
            dimensions.iter().try_for_each(|dimension| {
                self.check_bounds(&instances, &dimension.index, &dimension.origin, &dimension.extent)
            })?;
            let is_dimension = |var: Var| dimensions.iter().any(|dimension| dimension.index == var.into());
            for &counter in place.loops.iter().filter(|&&counter| {
                !is_dimension(counter) && nodes.iter().any(|&id| self.model.exprs[id].has(counter))
            }) {
                if !self.is_fixed((&counter.into(), &counter.into()), (leaf, leaf), around)? {
                    return wrong("a copy leaves out a counter that its value depends on");
                }
            }
            self.check_domain(leaf, &pack.domain, around, &is_dimension)?;
            self.check_fresh(pack.value, leaf, inside, around)?;
        }
        Ok(())
    }

    /// Nothing inside a frame writes what a leaf's expression reads.
    fn check_fresh(&self, value: ExprId, leaf: &Leaf, inside: &[&Leaf], around: &[&Loop]) -> Checked {
        for writer in inside {
            let target = &self.model.stmts[writer.piece.stmt].target;
            for read in self.model.exprs.loads(&[value]) {
                if let Some(stale) = touching(&self.together(writer, leaf, around), target, read) {
                    self.require_empty(&stale, || "a copy goes stale".to_owned())?;
                }
            }
        }
        Ok(())
    }

    /// The survey makes the tests that the body would, no others, and with the same outcomes.
    fn check_survey(&self, survey: &Survey, inside: &[&Leaf], around: &[&Loop]) -> Checked {
        let exprs = &self.model.exprs;
        if exprs.sets_errno(survey.test) || around.iter().any(|own| own.step.group().is_some()) {
            return wrong("a survey has an effect, or stands inside a group");
        }
        for leaf in inside {
            let place = &self.model.stmts[leaf.piece.stmt].place;
            let surveys = leaf.frames.iter().filter(|frame| matches!(frame, Frame::Survey(_)));
            if place.when != [survey.test] || surveys.count() > 1 {
                return wrong("a survey does not match the tests inside it");
            }
            let is_left_out = |&&counter: &&Var| {
                !survey.counters.contains(&counter) && exprs.any(survey.test, |node| node.has(counter))
            };
            for &counter in place.loops.iter().filter(is_left_out) {
                if !self.is_fixed((&counter.into(), &counter.into()), (inside[0], leaf), around)? {
                    return wrong("a survey leaves out a counter that its test depends on");
                }
            }
            self.check_domain(leaf, &survey.domain, around, &|var| survey.counters.contains(&var))?;
            self.check_fresh(survey.test, leaf, inside, around)?;
        }
        Ok(())
    }

    fn check_hold(&self, hold: &Hold, inside: &[&Leaf], around: &[&Loop]) -> Checked {
        let uses: Vec<_> = inside
            .iter()
            .flat_map(|&leaf| {
                self.accesses(leaf.piece.stmt).into_iter().map(move |(access, writes)| (leaf, access, writes))
            })
            .collect();
        let (same, others): (Vec<_>, Vec<_>) =
            uses.into_iter().partition(|entry| entry.1.same_cell(&hold.cell));
        for &(leaf, cell, writes) in &same {
            let place = &self.model.stmts[leaf.piece.stmt].place;
            // A lazy cell exists once a user has passed its tests. They all pass together, so it is also written then.
            let exists = match hold.is_lazy {
                true => {
                    let (first, ..) = same[0];
                    self.model.stmts[first.piece.stmt].place == *place
                        && first.piece.splits == leaf.piece.splits
                        && !self.model.exprs.loads(&place.when).iter().any(|read| read.same_cell(cell))
                }
                false => place.when.is_empty() || self.model.is_private(cell.array),
            };
            if (writes && !hold.is_written) || !exists {
                return wrong("a held cell is lost, or may not exist");
            }
            for &counter in place.loops.iter().filter(|&&counter| cell.has(counter)) {
                if !self.is_fixed((&counter.into(), &counter.into()), (same[0].0, leaf), around)? {
                    return wrong("a held cell moves");
                }
            }
            self.check_domain(leaf, &hold.domain, around, &|_| false)?;
        }
        let Some(&(leaf, cell, _)) = same.first() else { return wrong("a held cell is not used") };
        for (other, access, _) in others.into_iter().filter(|entry| hold.is_written || entry.2) {
            if let Some(meeting) = touching(&self.together(leaf, other, around), cell, access) {
                self.require_empty(&meeting, || "a held cell is also used in memory".to_owned())?;
            }
        }
        for own in around.iter().filter(|own| hold.is_written && own.step.group().is_some()) {
            let shared =
                touching(&self.together(leaf, leaf, around), cell, cell).expect("a cell touches itself");
            self.require_empty(&shared.and(lead(own) - 1), || {
                "two members of a group hold the same cell".to_owned()
            })?;
        }
        Ok(())
    }

    /// The domain of a copy is exactly the shadow of the leaf: any less would leave holes, and any
    /// more would read memory that the original does not.
    fn check_domain(
        &self,
        leaf: &Leaf,
        domain: &[Aff],
        around: &[&Loop],
        is_kept: &dyn Fn(Var) -> bool,
    ) -> Checked {
        let points = || around.iter().filter(|own| !matches!(own.step, Step::Tile(_)));
        let instances = leaf.piece.instances(self.model, around.iter().copied());
        let bind = |system, own: &&Loop| own.step.bind(system, own.level, leaf.piece.value_at(own.level));
        let groups = around.iter().filter(|own| own.step.group().is_some());
        let claimed = points().chain(groups).fold(self.model.system(domain), bind);
        let space = Space::new(self.ctx, [&instances, &claimed]);
        let is_inner = |var: Var| {
            var.is_counter() && !is_kept(var) && !points().any(|own| leaf.piece.value_at(own.level).has(var))
        };
        let (shadow, claimed) = (space.eliminate(space.set(&instances)?, is_inner)?, space.set(&claimed)?);
        if shadow.is_subset(&claimed)? && claimed.is_subset(&shadow)? {
            Ok(())
        } else {
            wrong("a copy covers other cells than its users")
        }
    }

    pub(super) fn check_bounds(
        &self,
        instances: &System,
        index: &Aff,
        origin: &Aff,
        extent: &Aff,
    ) -> Checked {
        let mut meanings = Meanings::default();
        for param in
            crate::math::unique(origin.vars().chain(extent.vars())).into_iter().filter(|var| var.is_param())
        {
            if let ParamDef::Formula(term) = &self.model.params[param.index()].def {
                let value = meanings.of(term);
                meanings.clauses.push(vec![value.clone() - param]);
                meanings.clauses.push(vec![Aff::from(param) - value]);
            }
        }
        for outside in [origin.clone() - index - 1, index.clone() - origin - extent] {
            if self.is_possible(instances.clone().and(outside), &meanings.clauses)? {
                return wrong("an access leaves its scratch memory");
            }
        }
        Ok(())
    }

    /// Whether the system has a point that satisfies one constraint of each clause.
    fn is_possible(&self, system: System, clauses: &[Vec<Aff>]) -> Checked<bool> {
        let (units, choices): (Vec<_>, Vec<_>) =
            clauses.iter().cloned().partition(|clause| clause.len() == 1);
        let system = system.and_all(units.iter().flatten());
        if self.is_empty(&system)? {
            return Ok(false);
        }
        let Some((choice, rest)) = choices.split_first() else { return Ok(true) };
        choice.iter().try_fold(false, |found, constraint| {
            Ok(found || self.is_possible(system.clone().and(constraint.clone()), rest)?)
        })
    }
}

pub(super) fn wrong(fault: &str) -> Checked {
    Err(Fault::Wrong(fault.to_owned()))
}

/// What formulas mean, as clauses over a new unknown for each of their parts.
#[derive(Default)]
struct Meanings {
    parts: Vec<Term>,
    clauses: Vec<Vec<Aff>>,
}

impl Meanings {
    fn of(&mut self, term: &Term) -> Aff {
        match term {
            Term::Poly(poly) if let Some(form) = poly.as_aff() => return form,
            Term::Sum(terms) => return terms.iter().fold(Aff::default(), |sum, term| sum + self.of(term)),
            Term::Product(term, factor) if let Some(factor) = factor.as_constant() => {
                return self.of(term) * factor;
            }
            _ => {}
        }
        let unknown = |position: usize| Aff::from(Var::Unknown(u32::MAX - 1 - position as u32));
        if let Some(position) = self.parts.iter().position(|part| part == term) {
            return unknown(position);
        }
        let value = unknown(self.parts.len());
        self.parts.push(term.clone());
        match term {
            Term::Min(terms) | Term::Max(terms) => {
                let sign = if matches!(term, Term::Max(_)) { 1 } else { -1 };
                let excesses: Vec<_> =
                    terms.iter().map(|term| (value.clone() - self.of(term)) * sign).collect();
                self.clauses.extend(excesses.iter().map(|excess| vec![excess.clone()]));
                self.clauses.push(excesses.into_iter().map(|excess| -excess).collect());
            }
            Term::Quotient(dividend, divisor) if let Some(divisor) = divisor.as_constant() => {
                let remainder = self.of(dividend) - value.clone() * divisor;
                self.clauses.extend([vec![remainder.clone()], vec![-remainder + (divisor - 1)]]);
            }
            _ => {}
        }
        value
    }
}
