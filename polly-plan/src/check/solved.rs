//! Inverts a piece's bindings: its counters and its domain, in terms of levels and members.

use crate::math::{Aff, System, Var, unique};
use crate::model::Model;
use crate::plan::{Loop, Piece, Step};

pub struct Solved {
    counters: Vec<(Var, Aff)>,
    pub constraints: Vec<Aff>,
}

impl Solved {
    /// None if the loops do not determine the counters.
    pub fn of<'a>(model: &Model, piece: &Piece, loops: impl IntoIterator<Item = &'a Loop>) -> Option<Self> {
        let constraints = [model.stmts[piece.stmt].place.domain.as_slice(), &piece.splits].concat();
        let mut solved = Solved { counters: Vec::new(), constraints };
        for own in loops {
            if let Some((_, value)) = piece.bindings.iter().find(|binding| binding.0 == own.level) {
                solved.bind(own, value);
            }
        }
        solved.constraints = unique(solved.constraints.iter().map(|constraint| solved.translate(constraint)));
        let is_determined = !solved.constraints.iter().flat_map(Aff::vars).any(Var::is_counter);
        is_determined.then_some(solved)
    }

    fn bind(&mut self, own: &Loop, value: &Aff) {
        if matches!(own.step, Step::Tile(_)) {
            return self.constraints.extend(own.step.bind(System::default(), own.level, value).inequalities);
        }
        let member = if own.step.group().is_some() { own.level.member().into() } else { Aff::default() };
        let gap = self.translate(value) - own.level - member;
        match gap.terms().iter().rfind(|term| term.0.is_counter() && term.1.abs() == 1) {
            Some(&(counter, sign)) => {
                let solution = gap.without(counter) * -sign;
                self.counters.iter_mut().for_each(|entry| entry.1 = entry.1.substitute(counter, &solution));
                self.counters.push((counter, solution));
            }
            None => self.constraints.extend([gap.clone(), -gap]),
        }
    }

    pub fn value_of(&self, var: Var) -> Option<Aff> {
        self.counters.iter().find(|entry| entry.0 == var).map(|entry| entry.1.clone())
    }

    pub fn translate(&self, form: &Aff) -> Aff {
        form.map(&|var| self.value_of(var))
    }
}
