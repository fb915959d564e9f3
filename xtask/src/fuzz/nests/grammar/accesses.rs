//! Which array an access goes to, and its subscripts.

use super::dialect::Feature;
use super::{Axis, Generator};
use crate::fuzz::nests::program::IndexOperator::*;
use crate::fuzz::nests::program::*;

const MAX_RANK: usize = 4;

impl Generator {
    /// A cell to assign. `axes` come back in the order of its subscripts.
    pub(super) fn target(&mut self, axes: &mut Vec<Axis>) -> Access {
        self.arrange(axes);
        let known: Vec<_> = (0..self.program.arrays.len()).collect();
        let array = self.reused(&known, axes).unwrap_or_else(|| self.array_for(axes, Contents::Any));
        let subscripts = axes
            .iter()
            .map(|axis| if self.chance(40) { self.subscript(axis, 15) } else { axis.index.clone() });
        Access { array, subscripts: subscripts.collect() }
    }

    /// A cell to read, perhaps of the array `own`.
    pub(super) fn operand(&mut self, axes: &[Axis], own: Option<usize>) -> Access {
        let (array, axes) = self.source(axes, own);
        Access { array, subscripts: axes.iter().map(|axis| self.subscript(axis, 25)).collect() }
    }

    pub(super) fn near(&mut self, array: usize, axes: &[Axis]) -> Access {
        Access { array, subscripts: axes.iter().map(|axis| self.subscript(axis, 100)).collect() }
    }

    /// An array to read, with the axes in the order of its subscripts.
    pub(super) fn source(&mut self, axes: &[Axis], own: Option<usize>) -> (usize, Vec<Axis>) {
        let mut axes = axes.to_vec();
        if axes.len() >= 2 && self.uses(Feature::Windows) {
            let (moved, along) = (axes.remove(self.rng.usize(1..axes.len())), self.rng.usize(..axes.len()));
            let hop =
                self.pick(&[None, None, None, Some(Index::Constant(2)), Some(Index::Parameter(STRIDE))]);
            let start =
                hop.into_iter().fold(axes[along].index.clone(), |index, hop| index.with(Multiply, hop));
            axes[along].index = start.with(Add, moved.index);
        }
        if let Some(own) = own.filter(|_| self.uses(Feature::InPlace))
            && self.fit(own, &mut axes)
        {
            if self.chance(25) && self.uses(Feature::Square) {
                axes.reverse();
            }
            return (own, axes);
        }
        self.arrange(&mut axes);
        let mut known = self.written.clone();
        if self.chance(20) {
            known = (0..self.program.arrays.len()).collect();
        }
        known.retain(|&array| Some(array) != own);
        (self.reused(&known, &mut axes).unwrap_or_else(|| self.array_for(&axes, Contents::Any)), axes)
    }

    pub(super) fn fresh_cell(&mut self, axes: &[Axis], contents: Contents) -> Access {
        Access {
            array: self.array_for(axes, contents),
            subscripts: axes.iter().map(|axis| axis.index.clone()).collect(),
        }
    }

    pub(super) fn any_axis(&mut self) -> Axis {
        self.pick(&self.scope.axes.clone())
    }

    pub(super) fn some_axes(&mut self) -> Vec<Axis> {
        let mut axes = self.scope.axes.clone();
        while axes.len() > 3 || !axes.is_empty() && self.chance(if axes.len() > 1 { 40 } else { 10 }) {
            axes.remove(self.rng.usize(..axes.len()));
        }
        self.arrange(&mut axes);
        axes
    }

    fn arrange(&mut self, axes: &mut Vec<Axis>) {
        if self.uses(Feature::Transposes) {
            axes.reverse();
            if axes.len() > 2 {
                self.rng.shuffle(axes);
            }
        }
        axes.truncate(MAX_RANK);
    }

    /// One of `arrays` that the axes fit, if the dialect wants one.
    fn reused(&mut self, arrays: &[usize], axes: &mut Vec<Axis>) -> Option<usize> {
        let mut arrays = arrays.to_vec();
        self.rng.shuffle(&mut arrays);
        let is_data = |array: &Array| !array.holds_indices() && !array.is_local();
        let wanted = self.uses(Feature::Reuse);
        arrays
            .into_iter()
            .find(|&array| wanted && is_data(&self.program.arrays[array]) && self.fit(array, axes))
    }

    /// Orders the axes so that each has the size of its dimension, if that can be done.
    fn fit(&self, array: usize, axes: &mut Vec<Axis>) -> bool {
        let mut unused = axes.clone();
        let mut take = |&size| Some(unused.remove(unused.iter().position(|axis| axis.size == size)?));
        let ordered: Option<Vec<_>> = self.program.arrays[array].sizes.iter().map(&mut take).collect();
        ordered.filter(|_| unused.is_empty()).map(|ordered| *axes = ordered).is_some()
    }

    pub(super) fn subscript(&mut self, axis: &Axis, offset_percent: u32) -> Index {
        let (index, size) = (axis.index.clone(), Index::Parameter(axis.size));
        let last = size.clone().offset(-1);
        if self.uses(Feature::Folded) {
            return self.folded(index, size);
        }
        if self.uses(Feature::Edges) {
            let inward = self.pick(&[0, 0, 1]);
            return if self.rng.bool() { Index::Constant(inward) } else { last.offset(-inward) };
        }
        if self.uses(Feature::DataSubscripts) {
            return self.loaded_subscript(axis);
        }
        if self.uses(Feature::Scaled) {
            return match self.rng.u32(..4) {
                0 => last.with(Subtract, index),
                1 => index.with(Multiply, Index::Parameter(STRIDE)),
                _ => index.with(Multiply, Index::Constant(self.pick(&[2, 3]))).offset(self.rng.i64(0..2)),
            };
        }
        if self.chance(offset_percent) && self.uses(Feature::Neighbours) {
            return index.offset(self.rng.i64(-axis.least.min(2)..=self.margin));
        }
        index
    }

    fn folded(&mut self, index: Index, size: Index) -> Index {
        let (last, shift) = (size.clone().offset(-1), self.rng.i64(1..3));
        match self.rng.u32(..9) {
            0 => index.offset(shift).with(Minimum, last),
            1 => index.with(Maximum, Index::Constant(shift)).offset(-shift),
            2 | 3 => index.clone().with(self.pick(&[Minimum, Minimum, Maximum]), last.with(Subtract, index)),
            4 => index.offset(shift).with(Remainder, size),
            5 => index.with(Add, last).with(Remainder, size),
            6 => index.with(self.pick(&[Divide, And]), Index::Constant(self.pick(&[2, 3, 7]))),
            7 => index.with(ByteAdd, Index::Constant(self.pick(&[1, 200]))),
            _ => {
                let condition = if self.rng.bool() { self.index_test() } else { self.data_test() };
                Index::Select(condition.into(), index.clone().offset(1).into(), index.into())
            }
        }
    }

    fn loaded_subscript(&mut self, axis: &Axis) -> Index {
        let along = if self.chance(70) { axis.clone() } else { self.any_axis() };
        let array = self.new_index_array(vec![along.size], Contents::Below(axis.size));
        let loaded = Index::Cell(Access { array, subscripts: vec![along.index] });
        match self.rng.u32(..6) {
            0 => loaded.with(And, Index::Constant(7)),
            1 | 2 => {
                let array = self.new_index_array(Vec::new(), Contents::Below(axis.size));
                let limits = [Index::Cell(Access { array, subscripts: Vec::new() }), axis.index.clone()];
                loaded.with(Minimum, self.pick(&limits)).with(Maximum, Index::Constant(0))
            }
            _ => loaded,
        }
    }

    fn array_for(&mut self, axes: &[Axis], contents: Contents) -> usize {
        self.new_array(axes.iter().map(|axis| axis.size).collect(), contents)
    }

    pub(super) fn new_array(&mut self, sizes: Vec<usize>, contents: Contents) -> usize {
        let element = self.usual_element();
        let layout = match if self.uses(Feature::MixedLayouts) { self.any_layout() } else { self.layout } {
            _ if sizes.is_empty() => Layout::Flat,
            Layout::Rows if !(2..=3).contains(&sizes.len()) => Layout::Flat,
            Layout::Bytes(_) if element.is_real() => Layout::Bytes(element.bytes()),
            Layout::Bytes(_) => Layout::Bytes(self.pick(&[1, 2, element.bytes(), element.bytes() + 1])),
            layout => layout,
        };
        let restrict =
            self.chance(self.restrict_percent) && !matches!(layout, Layout::Rows | Layout::Descriptor);
        self.program.arrays.push(Array { element, sizes, layout, restrict, contents });
        self.program.arrays.len() - 1
    }

    pub(super) fn new_index_array(&mut self, sizes: Vec<usize>, contents: Contents) -> usize {
        use Element::*;
        let own = if self.element.is_real() { I32 } else { self.element };
        let counters =
            if matches!(self.program.index, IndexType::Int | IndexType::Unsigned) { I32 } else { I64 };
        let element = match contents {
            Contents::Small => self.pick(&[own, own, own, I32]),
            Contents::Below(_) => self.pick(&[I16, I16, I32, I32, counters, U8]),
            _ => self.pick(&[counters, counters, I32]),
        };
        let restrict = self.chance(self.restrict_percent.max(40));
        self.program.arrays.push(Array { element, sizes, layout: Layout::Flat, restrict, contents });
        self.program.arrays.len() - 1
    }
}
