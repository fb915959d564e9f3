//! Opens loops around items, and makes a candidate of them.

use super::candidate::{Candidate, Estimate};
use super::context::Context;
use super::cost::{Arrangement, Cost};
use super::decision::Decision;
use super::group::{Item, Tile};
use super::tuning::TUNING;
use crate::math::{Aff, Term, Var, unique};
use crate::plan::{Frame, Loop, Step};

/// Frames that are being opened around some items, outermost first.
pub struct PartialNest<'a> {
    pub context: &'a Context<'a>,
    pub items: Vec<Item>,
    pub frames: Vec<Frame>,
}

impl<'a> PartialNest<'a> {
    pub fn new(context: &'a Context<'a>, items: &[Item]) -> Self {
        Self { context, items: items.to_vec(), frames: Vec::new() }
    }

    /// A loop for a counter, not yet opened.
    pub fn new_loop(&self, counter: Var, step: Step, is_parallel: bool) -> Loop {
        let suffix = if matches!(step, Step::Tile(_)) { "_tile" } else { "" };
        let level = self.context.new_level(format!("{}{suffix}", self.context.model.name(counter)));
        Loop { is_parallel, masks_tail: self.context.machine.has_masks(), ..Loop::new(level, step) }
    }

    /// Opens a loop in which each item runs over a value of its own.
    pub fn open_over(&mut self, own: Loop, value: impl Fn(usize, &Item) -> Aff) {
        for (index, item) in self.items.iter_mut().enumerate() {
            let value = value(index, item);
            item.known = own.step.bind(std::mem::take(&mut item.known), own.level, &value);
            item.piece.bindings.push((own.level, value));
        }
        self.frames.push(Frame::Loop(own));
    }

    /// Opens the loop of an axis, or a loop over tiles of it.
    pub fn open_as(&mut self, own: Loop, counter: Var) {
        let (level, step) = (own.level, own.step.clone());
        self.open_over(own, |_, item| item.axis(counter).expect("a common axis").value.clone());
        for item in &mut self.items {
            match &step {
                Step::Tile(size) => item
                    .axes
                    .iter_mut()
                    .filter(|axis| axis.counter == counter)
                    .for_each(|axis| axis.tile = size.as_constant().map(|size| Tile { level, size })),
                _ => item.axes.retain(|axis| axis.counter != counter),
            }
        }
    }

    pub fn open(&mut self, counter: Var, step: Step, is_parallel: bool) -> Var {
        let own = self.new_loop(counter, step, is_parallel);
        let level = own.level;
        self.open_as(own, counter);
        level
    }

    /// Makes the loop of an axis run over its counter plus `shift`.
    pub fn shift(&mut self, counter: Var, shift: &Aff) {
        let axes = self.items.iter_mut().flat_map(|item| &mut item.axes);
        axes.filter(|axis| axis.counter == counter).for_each(|axis| axis.value = axis.value.clone() + shift);
    }

    /// Puts the frames around the best candidate for what is left.
    pub fn search_inside(self) -> Option<Candidate> {
        Some(self.context.cheapest(self.items)?.within(self.frames))
    }

    /// For items that have all their loops. `cost` is that of one instance of each, together.
    pub fn finish(self, shape: &Arrangement, cost: Cost, pays_when: Vec<Term>) -> Candidate {
        let body = Candidate::straight_line(self.items.clone());
        self.finish_as(body, shape, cost, pays_when)
    }

    /// The same, with the items arranged in a body of their own.
    pub fn finish_as(
        self,
        body: Candidate,
        shape: &Arrangement,
        cost: Cost,
        mut pays_when: Vec<Term>,
    ) -> Candidate {
        let stmts = unique(self.items.iter().map(|item| item.piece.stmt));
        let decisions = self.describe(shape);
        log::trace!("{decisions:?} at {cost:?}");
        let width = self.context.machine.lanes(self.context.body(&self.items).widest());
        // Where the source waits for each step of a sum, copies pay even for a single row.
        let (model, typical) = (self.context.model, self.context.typical(&self.items));
        let stmt = &model.stmts[typical];
        let waits = stmt.place.loops.last().is_some_and(|inner| shape.inner.contains(inner))
            && stmt.target.ty.is_float()
            && !model.is_reduction(stmt);
        let beyond = |counter: Var, least: i64| self.context.extents.count(typical, counter) - least;
        let is_long = stmt.place.loops.last().filter(|_| waits && !shape.packed().is_empty());
        let is_long = is_long.map(|&sum| beyond(sum, TUNING.overlapped_trips as i64));
        pays_when.extend(shape.lanes.map(|lanes| beyond(lanes, width)));
        pays_when.extend(
            shape
                .rows
                .map(|rows| Term::max(is_long.into_iter().chain([beyond(rows, shape.row_count.min(4))]))),
        );

        // Cells are held in vain for outer loops that have moved inward, if those run only once.
        let was_outside =
            |counter: &Var| stmt.place.loops.last() != Some(counter) && !stmt.target.has(*counter);
        let repeats = Vec::from_iter(shape.inner.iter().map(|&counter| beyond(counter, 2)));
        let is_open = !repeats.is_empty() && repeats.iter().all(|margin| margin.as_constant().is_none());
        pays_when.extend((is_open && shape.inner.iter().all(was_outside)).then(|| Term::max(repeats)));

        let estimate =
            Estimate { cost: cost * (1.0 / stmts.len() as f64), shape: shape.clone(), decisions, pays_when };
        let estimates = stmts.into_iter().map(|stmt| (stmt, estimate.clone())).collect();
        Candidate { estimates, ..body.within(self.frames) }
    }

    fn describe(&self, shape: &Arrangement) -> Vec<Decision> {
        let (context, model) = (self.context, self.context.model);
        let order = self.items[0].piece.bindings.iter().map(|(level, _)| context.level_name(*level));
        let mut decisions = vec![Decision::Order(order.collect())];
        for frame in &self.frames {
            let Frame::Loop(own) = frame else { continue };
            let level = context.level_name(own.level);
            decisions.extend(match own.step {
                Step::Tile(ref size) => size.as_constant().map(|size| Decision::Tile { level, size }),
                Step::Rows(rows) => Some(Decision::Rows { level, rows }),
                Step::Lanes { lanes, vectors } => Some(Decision::Lanes { level, vectors, lanes }),
                Step::Point => None,
            });
        }
        let packed = model.exprs.loads(&shape.packed());
        let arrays = unique(packed.iter().map(|read| model.array(read.array).name.clone()));
        decisions.extend((!arrays.is_empty()).then_some(Decision::Pack { arrays }));
        decisions.extend(shape.fields.map(|_| Decision::SpanRecords));
        decisions.extend(shape.transposed.map(|_| Decision::TransposeInRegisters));
        decisions
    }
}
