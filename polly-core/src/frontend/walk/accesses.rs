//! Addresses as cells of arrays. Each base pointer, and each table of rows, is an array.

use llvm_bridge::Value;
use polly_plan::math::{Poly, Var, unique};
use polly_plan::model::{Access, ArrayId, Dynamic, Place, Storage, Ty};
use polly_plan::verdict::{Refusal, Stop};

use super::Walker;
use crate::frontend::symbols::Form;

impl Walker<'_> {
    /// The cell at `pointer` plus `extra` bytes.
    pub(super) fn access(
        &mut self,
        pointer: Value,
        extra: Poly,
        ty: Ty,
        align: u32,
        place: &Place,
    ) -> Result<Access, Stop> {
        let address = self.address(pointer, place)?;
        self.cell(&(address + extra), ty, align, place)
    }

    pub(super) fn address(&mut self, pointer: Value, place: &Place) -> Result<Poly, Stop> {
        let address = self.symbolizer().symbol(pointer).ok_or(Refusal::VaryingBase)?;
        self.prover().assume_needs(&address.needs, &place.domain)?;
        Ok(address.poly)
    }

    /// If a test of data picks an address from two regular ones: that test, and the address where
    /// it holds and where it does not. Two masked loads then do the work of a gather.
    ///
    /// ```text
    /// x = a[wind > 0 ? i - 1 : i]      becomes      if (wind > 0) x = a[i - 1]; else x = a[i];
    /// ```
    pub(super) fn alternatives(&mut self, address: &Poly, place: &Place) -> Option<(Value, [Poly; 2])> {
        let (mut chooser, mut addresses) = (None, [address.clone(), address.clone()]);
        for var in address.vars() {
            let Some(Form::Select { test, arms }) = self.symbols.dynamics.form(var).cloned() else {
                continue;
            };
            if arms[0].taken.condition.is_transparent() || *chooser.get_or_insert(test) != test {
                continue;
            }
            for (address, arm) in addresses.iter_mut().zip(*arms) {
                let is_regular = !self.symbols.dynamics.sources(&arm.value).into_iter().any(Var::is_dynamic)
                    && address.coefficient(var).fits_product(&arm.value)
                    && self.prover().try_needs(&arm.needs, &place.domain);
                *address = is_regular.then(|| address.substitute(var, &arm.value))?;
            }
        }
        // A test that the innermost loop does not repeat leaves the access contiguous as it is.
        let innermost = |value: Value| self.scope.cfg.nodes[self.scope.inside(value)?].header;
        let repeats = |test: &Value| {
            innermost(*test).is_some_and(|header| self.symbols.counters.get(&header) == place.loops.last())
        };
        // A choice between two fixed cells gains no lanes, and would only become a branch.
        let moves =
            place.loops.last().is_some_and(|&inner| addresses.iter().any(|address| address.has(inner)));
        Some((chooser.filter(|test| moves && repeats(test))?, addresses))
    }

    pub(super) fn cell(&mut self, address: &Poly, ty: Ty, align: u32, place: &Place) -> Result<Access, Stop> {
        let (base, offset) = self.symbolizer().split_base(address).ok_or(Refusal::VaryingBase)?;
        let (storage, row, named) = match self.symbols.dynamics.row(base).cloned() {
            Some(entry) => {
                let block =
                    self.scope.inside(entry.load).filter(|_| !self.symbols.merged_rows.contains(&base));
                match block
                    .and_then(|block| self.itinerary.places.get(&block))
                    .is_some_and(|own| own.when.is_empty())
                {
                    true => self
                        .itinerary
                        .row_loads
                        .push((entry.clone(), Place { when: Vec::new(), ..place.clone() })),
                    false => self.itinerary.doubtful_rows.push((entry.clone(), place.clone())),
                }
                (Storage::Rows(entry.table.clone()), entry.row, entry.table.base)
            }
            None => (Storage::Memory(base), Poly::default(), base),
        };
        let model = &mut self.output.model;
        let known = model.arrays.iter().position(|array| array.storage == storage);
        let array =
            known.map_or_else(|| model.add_array(storage, model.name(named)), |index| ArrayId(index as u32));
        let mut access =
            Access { offset, row, align: align.min(ty.bytes() as u32), ..Access::scalar(array, ty) };
        for var in unique([access.offset.vars(), access.row.vars()].concat()) {
            if var.is_dynamic() {
                let (value, interior) =
                    (self.dynamic_value(var)?, self.prover().interior(var, &place.domain));
                access.dynamics.push(Dynamic { var, value, interior, cases: Vec::new() });
            }
        }
        Ok(access)
    }
}
