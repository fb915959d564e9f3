//! Dependences and parallel loops of a nest that is described in Rust, without LLVM.
//!
//! ```
//! # use polly_plan as polly_core;
//! use polly_core::analysis::{Cell, Nest};
//!
//! // for i in 1..n: for j in 0..n: A[i][j] = f(A[i - 1][j])
//! let mut nest = Nest::default();
//! let n = nest.parameter();
//! nest.repeat("i", 1, &n, |nest, i| {
//!     nest.repeat("j", 0, &n, |nest, j| {
//!         nest.assign(Cell::new("A", [i, j]), [Cell::new("A", [&(i - 1), j])]);
//!     });
//! });
//! let analysis = nest.analyze()?;
//! assert_eq!(analysis.parallel_loops, ["j"]);
//! assert_eq!(analysis.dependences[0].distance, [Some(1), Some(0)]);
//! # Ok::<(), polly_core::analysis::Error>(())
//! ```
//!
//! Arrays with different names do not overlap, and neither do cells with different subscripts. The
//! answers err on one side: a dependence may be listed that no integer point has, but a loop that is
//! called parallel is parallel.

use std::ops::{Add, Mul, Sub};

use crate::explain::{self, Parallelism};
use crate::math::{Aff, Var};
use crate::model::{Access, ArrayId, Model, Op, Place, Stmt, Storage, Ty};
use crate::{dependences, model};

pub use DependenceSummary as Dependence;

/// An affine expression of a nest's counters and parameters. Its numbers must fit in 32 bits.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Index(Aff);

impl From<i32> for Index {
    fn from(constant: i32) -> Self {
        Self(i64::from(constant).into())
    }
}

impl From<&Index> for Index {
    fn from(index: &Index) -> Self {
        index.clone()
    }
}

macro_rules! arithmetic {
    ($($index:ty),*) => {$(
        impl<T: Into<Index>> Add<T> for $index {
            type Output = Index;
            fn add(self, other: T) -> Index {
                Index(other.into().0 + &self.0)
            }
        }

        impl<T: Into<Index>> Sub<T> for $index {
            type Output = Index;
            fn sub(self, other: T) -> Index {
                Index(-other.into().0 + &self.0)
            }
        }

        impl Mul<i32> for $index {
            type Output = Index;
            fn mul(self, factor: i32) -> Index {
                Index(Aff::from(&self.0) * factor.into())
            }
        }
    )*};
}

arithmetic!(Index, &Index);

/// An element of an array. With no subscripts, it is a scalar.
#[derive(Clone, Debug)]
pub struct Cell {
    array: String,
    subscripts: Vec<Aff>,
}

impl Cell {
    pub fn new<'a>(array: &str, subscripts: impl IntoIterator<Item = &'a Index>) -> Self {
        Self {
            array: array.to_owned(),
            subscripts: subscripts.into_iter().map(|index| index.0.clone()).collect(),
        }
    }
}

/// Loops and assignments, in the order in which they are added.
#[derive(Clone, Default, Debug)]
pub struct Nest {
    model: Model,
    place: Place,
    parameters: u32,
    /// The number of subscripts of each array.
    ranks: Vec<usize>,
    error: Option<Error>,
}

/// A mistake in the description of a nest.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("array {0} is used with different numbers of subscripts")]
    Rank(String),
    #[error("a counter is used outside its loop")]
    Scope,
    #[error("a number does not fit in 32 bits")]
    Range,
}

/// Instances of two assignments that touch one cell, at least one of them writing it.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct DependenceSummary {
    /// The assignment that runs first, and the one that must follow. They count from 0.
    pub source: usize,
    pub sink: usize,
    pub array: String,
    /// The outermost loop in which the two instances differ, if there is one.
    pub carrier: Option<String>,
    /// For each loop around both, outermost first: how far the sink is ahead, if that is constant.
    pub distance: Vec<Option<i64>>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Analysis {
    pub dependences: Vec<DependenceSummary>,
    /// The loops that hold an assignment and carry no dependence, in the order in which they start.
    pub parallel_loops: Vec<String>,
}

impl Nest {
    /// A new integer that is unknown, but fixed while the nest runs.
    pub fn parameter(&mut self) -> Index {
        self.parameters += 1;
        Index(Var::Param(self.parameters - 1).into())
    }

    /// A loop over `start..end`. The body receives its counter.
    pub fn repeat(
        &mut self,
        name: &str,
        start: impl Into<Index>,
        end: impl Into<Index>,
        body: impl FnOnce(&mut Self, &Index),
    ) {
        let (start, end) = (self.admit(start.into().0), self.admit(end.into().0));
        let (outside, counter) = (self.place.clone(), self.model.add_loop(name.to_owned()));
        self.place.loops.push(counter);
        self.place.domain.extend([-start + counter, end - counter - 1]);
        body(self, &Index(counter.into()));
        self.place = outside;
    }

    /// An assignment to `target` of any function of `reads`.
    pub fn assign(&mut self, target: Cell, reads: impl IntoIterator<Item = Cell>) {
        let reads: Vec<_> = reads.into_iter().map(|read| self.access(read)).collect();
        let loads: Vec<_> = reads.iter().map(|read| self.model.exprs.load(read)).collect();
        let origin = model::InputId(0);
        let value = self.model.exprs.apply(Op::Call(origin, None), Ty::Double, &loads);
        let target = self.access(target);
        self.model.stmts.push(Stmt { place: self.place.clone(), target, value, origin });
    }

    /// Fails with the first mistake that was made in describing the nest.
    pub fn analyze(&self) -> Result<Analysis, Error> {
        self.error.clone().map_or(Ok(()), Err)?;
        let model = &self.model;
        let found = dependences::compute(model).expect("only the pass sets a budget");
        let mut dependences = Vec::new();
        for own in &found {
            let ranges = explain::distances(model, own).into_iter();
            let dependence = DependenceSummary {
                source: own.source,
                sink: own.sink,
                array: model.array(own.cells.0.array).name.clone(),
                carrier: own.carrier.map(|counter| model.name(counter)),
                distance: ranges.map(|(least, most)| least.filter(|_| least == most)).collect(),
            };
            if !dependences.contains(&dependence) {
                dependences.push(dependence);
            }
        }
        let loops = explain::classify_loops(model, &found).into_iter();
        let parallel = loops.filter(|own| own.parallelism == Parallelism::Parallel);
        Ok(Analysis { dependences, parallel_loops: parallel.map(|own| model.name(own.counter)).collect() })
    }

    fn access(&mut self, cell: Cell) -> Access {
        let known = self.model.arrays.iter().position(|array| array.name == cell.array);
        let array = known.map(|index| ArrayId(index as u32)).unwrap_or_else(|| {
            self.ranks.push(cell.subscripts.len());
            self.model.add_array(Storage::Private, cell.array.clone())
        });
        if self.ranks[array.0 as usize] != cell.subscripts.len() {
            self.error.get_or_insert(Error::Rank(cell.array));
        }
        let subscripts = cell.subscripts.into_iter().map(|form| Some(self.admit(form))).collect();
        Access { subscripts, ..Access::scalar(array, Ty::Double) }
    }

    /// The form if it is valid here. Otherwise zero, and the mistake is kept for `analyze`.
    fn admit(&mut self, form: Aff) -> Aff {
        let mut numbers = form.terms().iter().map(|term| term.1).chain([form.constant]);
        let error = if numbers.any(|number| i32::try_from(number).is_err()) {
            Error::Range
        } else if form.vars().any(|var| var.is_counter() && !self.place.loops.contains(&var)) {
            Error::Scope
        } else {
            return form;
        };
        self.error.get_or_insert(error);
        Aff::default()
    }
}

#[cfg(test)]
impl Nest {
    /// For the tests of other stages. The arrays become memory, and the parameters get names.
    pub(crate) fn into_model(mut self) -> Model {
        for index in 0..self.parameters {
            let value = self.model.exprs.add(model::Expr::Input(Ty::INDEX, model::InputId(index)));
            self.model.param(model::ParamDef::Value(value), Ty::INDEX);
        }
        self.model.arrays.iter_mut().for_each(|array| array.storage = Storage::Memory(Var::Param(0)));
        self.model
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn even_and_odd_cells_do_not_meet() {
        let mut nest = Nest::default();
        let n = nest.parameter();
        nest.repeat("i", 0, &n, |nest, i| {
            nest.assign(Cell::new("A", [&(i * 2)]), [Cell::new("A", [&(i * 2 + 3)])])
        });
        nest.repeat("k", 0, &n, |nest, k| {
            nest.assign(Cell::new("s", []), [Cell::new("s", []), Cell::new("A", [k])])
        });
        let analysis = nest.analyze().unwrap();
        assert_eq!(analysis.parallel_loops, ["i"]);
        let ends: Vec<_> =
            analysis.dependences.iter().map(|own| (own.source, own.sink, &*own.array)).collect();
        assert_eq!(ends, [(0, 1, "A"), (1, 1, "s")]);
    }

    #[test]
    fn mistakes_are_errors() {
        let mistake = |write: fn(&mut Nest, &Index)| {
            let (mut nest, mut escaped) = (Nest::default(), None);
            nest.repeat("i", 0, 9, |_, i| escaped = Some(i.clone()));
            write(&mut nest, &escaped.unwrap());
            nest.analyze().unwrap_err()
        };
        assert_eq!(mistake(|nest, i| nest.assign(Cell::new("A", [i]), [])), Error::Scope);
        assert_eq!(
            mistake(|nest, _| nest.repeat("j", 0, Index::from(i32::MAX) + 1, |_, _| {})),
            Error::Range
        );
        let mixed = mistake(|nest, _| nest.assign(Cell::new("A", []), [Cell::new("A", [&0.into()])]));
        assert_eq!(mixed, Error::Rank("A".to_owned()));
    }
}
