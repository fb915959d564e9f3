//! What the strategies may read, and the contest among them.

use std::cell::RefCell;

use super::candidate::{Candidate, Locality};
use super::components;
use super::cost::Body;
use super::group::{Group, Item};
use super::sizes::{Extents, Spread, TileSizes};
use super::tuning::TUNING;
use crate::budget;
use crate::dependences::Dependence;
use crate::machine::Machine;
use crate::math::{Aff, System, Term, Var, unique};
use crate::model::{Model, Op, ParamDef, Stmt, Ty};
use crate::options::Options;

type Propose = fn(&Context, &Group) -> Option<Candidate>;

pub enum Strategy {
    /// Opens loops around a group or splits it, and searches on inside.
    Outer(Propose),
    /// Gives a perfect group all its loops.
    Kernel(Propose),
}

pub struct Context<'a> {
    pub model: &'a Model,
    pub dependences: &'a [Dependence],
    pub machine: &'a Machine,
    pub options: &'a Options,
    pub extents: Extents<'a>,
    pub tiles: TileSizes<'a>,
    strategies: &'a [(&'static str, Strategy)],
    steps_at_start: u64,
    // These two only hand out fresh names. A name that a losing candidate took stays unused.
    levels: RefCell<Vec<String>>,
    derived: RefCell<Vec<Term>>,
}

impl<'a> Context<'a> {
    pub fn new(
        model: &'a Model,
        dependences: &'a [Dependence],
        machine: &'a Machine,
        options: &'a Options,
        strategies: &'a [(&'static str, Strategy)],
    ) -> Self {
        Self {
            model,
            dependences,
            machine,
            options,
            extents: Extents::new(model),
            tiles: TileSizes { model, options },
            strategies,
            steps_at_start: budget::left(),
            levels: RefCell::default(),
            derived: RefCell::default(),
        }
    }

    /// The best candidate for some items; none if the budget is spent.
    pub fn cheapest(&self, items: Vec<Item>) -> Option<Candidate> {
        budget::check().ok()?;
        if items.iter().all(|item| item.axes.is_empty()) {
            return Some(Candidate::straight_line(items));
        }
        let group = self.group(items);
        let takes_kernel = self.options.reschedule && group.is_perfect() && self.parts(&group).len() == 1;
        // Within a block the first order is chosen for the cache, which the costs do not show.
        let is_in_block = group.items.iter().flat_map(|item| &item.axes).any(|axis| axis.blockings > 0);
        let rival_steps = if is_in_block { 0 } else { TUNING.rival_steps };
        let (mut best, mut has_searched) = (None, false);
        for (name, strategy) in self.strategies {
            let rival = match strategy {
                Strategy::Kernel(propose) if takes_kernel => propose(self, &group),
                Strategy::Outer(propose)
                    if !has_searched || self.steps_at_start - budget::left() < rival_steps =>
                {
                    propose(self, &group).inspect(|_| has_searched = true)
                }
                _ => None,
            };
            best = self.cheaper(best, rival.map(|own| own.proposed_by(name)), is_in_block);
        }
        best
    }

    /// How a perfect group would run if it stood alone.
    pub fn cheapest_kernel(&self, group: &Group) -> Option<Candidate> {
        self.strategies.iter().fold(None, |best, (_, strategy)| match strategy {
            Strategy::Kernel(propose) => self.cheaper(best, propose(self, group), false),
            Strategy::Outer(_) => best,
        })
    }

    fn cheaper(
        &self,
        best: Option<Candidate>,
        rival: Option<Candidate>,
        is_in_block: bool,
    ) -> Option<Candidate> {
        let price = |candidate: &Candidate| -> f64 {
            candidate
                .estimates
                .iter()
                .map(|(&stmt, own)| self.extents.weight(stmt) * own.cost.typical())
                .sum()
        };
        let is_asked_for = |candidate: &Candidate| {
            self.tiles.registers_are_given()
                && candidate.estimates.values().any(|estimate| estimate.shape.is_register_tile())
        };
        let has_tile = |candidate: &Candidate| {
            candidate.estimates.values().any(|own| own.shape.is_register_tile() && own.shape.rows.is_some())
        };
        match (best, rival) {
            (Some(best), Some(rival)) => {
                let wins = match (is_asked_for(&best), is_asked_for(&rival)) {
                    (false, true) => true,
                    (true, false) => false,
                    _ if is_in_block && has_tile(&rival) && !has_tile(&best) => {
                        price(&rival) < TUNING.tile_margin * price(&best)
                    }
                    _ => price(&rival) < TUNING.rival_margin * price(&best),
                };
                log::trace!("a rival at {:.0} meets the best at {:.0}", price(&rival), price(&best));
                Some(if wins { rival } else { best })
            }
            (best, rival) => best.or(rival),
        }
    }

    pub fn new_level(&self, name: String) -> Var {
        let mut levels = self.levels.borrow_mut();
        levels.push(name);
        Var::Level(levels.len() as u32 - 1)
    }

    pub fn level_name(&self, level: Var) -> String {
        self.levels.borrow()[level.index()].clone()
    }

    /// A formula as an affine form, through a parameter of the plan if need be.
    pub fn name_formula(&self, term: Term) -> Aff {
        if let Term::Poly(poly) = &term
            && let Some(form) = poly.as_aff()
        {
            return form;
        }
        let (own, mut derived) = (&self.model.params, self.derived.borrow_mut());
        let index = own
            .iter()
            .position(|param| matches!(&param.def, ParamDef::Formula(known) if *known == term))
            .or_else(|| Some(own.len() + derived.iter().position(|known| *known == term)?))
            .unwrap_or_else(|| {
                derived.push(term);
                own.len() + derived.len() - 1
            });
        Var::Param(index as u32).into()
    }

    /// The origin and the extent of what holds all these values. It has at least one cell.
    pub fn name_hull(&self, spreads: &[Spread]) -> (Aff, Aff) {
        let first = Term::min(
            spreads.iter().map(|own| own.first.clone()).chain(spreads.is_empty().then(|| 0.into())),
        );
        let extents = spreads.iter().map(|own| own.first.clone() + own.count.clone() - first.clone());
        let extent = Term::max(extents.chain([1.into()]));
        (self.name_formula(first), self.name_formula(extent))
    }

    /// The names of the levels, and the formulas of the plan's parameters.
    pub fn into_names(self) -> (Vec<String>, Vec<Term>) {
        (self.levels.into_inner(), self.derived.into_inner())
    }

    pub fn group(&self, items: Vec<Item>) -> Group<'a> {
        Group::new(self.dependences, items)
    }

    /// The members of a group that can run one after the other.
    pub fn parts<'g>(&self, group: &'g Group) -> &'g [Vec<usize>] {
        group.parts.get_or_init(|| match self.options.reschedule {
            true => components::parts(self.model, self.options, group),
            false => vec![(0..group.items.len()).collect()],
        })
    }

    pub fn stmt(&self, item: &Item) -> &'a Stmt {
        &self.model.stmts[item.piece.stmt]
    }

    pub fn instances(&self, item: &Item) -> System {
        item.known.clone().and_all(&self.stmt(item).place.domain).and_all(&self.model.facts)
    }

    pub fn body(&self, items: &[Item]) -> Body<'a> {
        Body::new(self.model, items.iter().map(|item| item.piece.stmt))
    }

    /// The position of the item with the most work.
    pub fn heaviest(&self, group: &Group) -> usize {
        let deepest = group.items.iter().map(|item| item.axes.len()).max().unwrap_or(0);
        let work = |item: &Item| {
            self.extents.weight(item.piece.stmt)
                * self.model.exprs.reachable(&[self.stmt(item).value]).len() as f64
        };
        let items = group.items.iter().enumerate().filter(|(_, item)| item.axes.len() == deepest);
        let works = items.map(|(position, item)| (position, work(item)));
        works.rev().max_by(|(_, a), (_, b)| a.total_cmp(b)).expect("a group has items").0
    }

    /// A statement whose extents stand for all: the first that does not only run at an edge, as under `if (i == 0)`.
    pub fn typical(&self, items: &[Item]) -> usize {
        let alike =
            items.iter().filter(|item| item.counters() == items[0].counters()).map(|item| item.piece.stmt);
        let most = alike.clone().map(|stmt| self.extents.weight(stmt)).fold(0.0, f64::max);
        alike
            .clone()
            .find(|&stmt| self.extents.weight(stmt) >= TUNING.edge_share * most)
            .expect("the heaviest")
    }

    /// The likely number of iterations of an axis, within its tile.
    pub fn trips(&self, group: &Group, counter: Var) -> f64 {
        self.extents.trips(self.typical(&group.items), counter).min(group.axis(counter).most_trips())
    }

    /// The loops in this order, each as long as it gets with large data.
    pub fn large_loops(&self, group: &Group, order: impl IntoIterator<Item = Var>) -> Vec<(Var, f64)> {
        let trips = |counter| self.extents.large_trips(self.typical(&group.items), counter);
        order
            .into_iter()
            .map(|counter| (counter, trips(counter).min(group.axis(counter).most_trips())))
            .collect()
    }

    pub fn can_vectorize(&self, body: &Body) -> bool {
        let mut nodes = body.nodes.iter().map(|&id| &self.model.exprs[id]);
        self.options.vectorize
            && self.machine.lanes(body.widest()) > 1
            && nodes.all(|node| !matches!(node.ty(), Ty::Int(65..)) && node.op() != Some(Op::FRem))
    }

    /// For a change that pays once the items' arrays take more than `limit` bytes.
    pub fn locality(&self, items: &[Item], limit: i64) -> Locality {
        let stmts = unique(items.iter().map(|item| item.piece.stmt));
        Locality { stmts, excess: self.body(items).footprint() - limit, pays_when: Vec::new() }
    }
}
