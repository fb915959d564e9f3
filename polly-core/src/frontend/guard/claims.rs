//! Lists the memory that the region touches: arrays, tables of rows, and the cells of parameters.

use std::ops::Range;

use llvm_bridge::Value;
use polly_plan::math::{Aff, Poly, Term, Var, unique};
use polly_plan::model::{
    Anchor, Expr, Op, ParamDef, Place, Purpose, Span, Storage, Table, TableRows, Test, Ty,
};
use polly_plan::verdict::{Refusal, Stop};

use super::GuardBuilder;
use super::loads::LoadTimes;
use crate::frontend::ir::locals::is_dead_after;
use crate::frontend::prover::{Prover, Stretch};
use crate::frontend::shapes::{AccessSite, Extent};
use crate::frontend::symbols::{LoadRole, RowPointer};

/// Memory that the region touches.
pub struct Claim<'a> {
    /// None if it has no bounds.
    pub span: Option<Span>,
    /// A pointer into the object, where one is known.
    pub object: Option<Value>,
    /// The base of an array. Arrays with the same one are members that have been tested already.
    pub base: Option<Var>,
    /// The accesses to an array, as the model has them.
    pub sites: &'a [AccessSite],
    pub name: String,
    pub stores: Vec<Value>,
    /// The stores, and the loads.
    pub accesses: Vec<Value>,
    /// Whether it is read only by the guard, before the new loops store anything.
    pub is_read_first: bool,
    /// Whether the source has read part of it before the region, and may have given that another type since.
    pub was_read_before: bool,
    /// For the entries of a table: its layout, and the bytes of an entry that are read.
    pub field: Option<(Table, Range<i64>)>,
    /// Whether it is the cell of one parameter.
    pub is_parameter: bool,
    /// Whether it is accessed as an `int`, or in smaller parts.
    pub could_be_errno: bool,
}

impl Claim<'_> {
    pub fn is_written(&self) -> bool {
        !self.stores.is_empty()
    }

    /// Whether the other is an array of other fields of this table's entries.
    pub fn is_beside(&self, other: &Claim) -> bool {
        let Some((table, bytes)) = self.field.as_ref().filter(|(table, _)| other.base == Some(table.base))
        else {
            return false;
        };
        other.sites.iter().all(|AccessSite { access, .. }| {
            let gap = access.offset.clone() - &table.offset - bytes.end;
            let (steps, start) = (gap.clone() - gap.constant(), gap.constant().rem_euclid(table.stride));
            steps.content() % table.stride == 0
                && start + access.ty.bytes() + (bytes.end - bytes.start) <= table.stride
        })
    }

    pub fn has_rows(&self) -> bool {
        matches!(self.span, Some(Span { anchor: Anchor::Rows(_), .. }))
    }
}

impl<'a> GuardBuilder<'a> {
    pub(super) fn claim_arrays(&mut self) -> Result<Vec<Claim<'a>>, Stop> {
        let mut claims = Vec::new();
        for extent in self.extents {
            let claim = match self.output.model.array(extent.array).storage.clone() {
                Storage::Memory(base) if self.symbols.temporaries.contains(&base) => continue,
                Storage::Memory(base) => self.claim_memory(extent, base),
                Storage::Rows(table) => {
                    let rows = self.rows_used(table)?;
                    self.compare_earlier_rows(&rows);
                    let entries = self.symbols.dynamics.rows().filter(|entry| entry.table == rows.table);
                    let loads = Vec::from_iter(entries.map(|entry| entry.load));
                    let was_read_before = loads.iter().any(|&load| self.scope.inside(load).is_none());
                    claims.push(Claim { was_read_before, ..self.claim_table(&rows, 0, loads) });
                    let footprint = &mut self.output.model.array_mut(extent.array).footprint;
                    *footprint =
                        footprint.take().map(|bytes| bytes.times(rows.last.clone() - rows.first.clone() + 1));
                    let AccessSite { access, place, .. } = &extent.sites[0];
                    self.claim_sites(extent, Anchor::Rows(in_order_of(rows, &access.row, &place.loops)))
                }
                _ => unreachable!("only memory has extents"),
            };
            self.output.links.spans.extend(claim.span.clone().map(|span| (extent.array, span)));
            claims.push(claim);
        }
        Ok(claims)
    }

    /// Scratch memory overlaps nothing, and needs no claim.
    pub(super) fn move_temporaries_to_scratch(&mut self) -> Result<(), Stop> {
        for extent in self.extents {
            let Storage::Memory(base) = self.output.model.array(extent.array).storage else { continue };
            if self.symbols.temporaries.contains(&base) {
                let unbounded = || self.output.refuse_at(self.symbols.origins[&base], Refusal::Allocation);
                let bytes = extent.bytes.clone().ok_or_else(unbounded)?;
                self.prover().require(bytes.start, Purpose::Shape);
                let array = self.output.model.array_mut(extent.array);
                (array.storage, array.footprint) = (Storage::Scratch { padded: false }, Some(bytes.end));
                array.is_local = true;
                // Its cost goes to the loop that fills it, which is often short.
                let filler = extent.sites[0]
                    .place
                    .loops
                    .last()
                    .filter(|_| self.symbols.origins[&base].callee().is_some());
                filler.inspect(|inner| self.output.model.loops[inner.index()].lost_calls += 1);
            }
        }
        Ok(())
    }

    fn claim_memory(&mut self, extent: &'a Extent, base: Var) -> Claim<'a> {
        let (object, claim) = (self.symbols.origins[&base], self.claim_sites(extent, Anchor::Pointer(base)));
        self.output.model.array_mut(extent.array).is_local = claim.is_written()
            && is_dead_after(self.scope.source.host, self.scope.cfg, self.scope.region, object);
        // Whatever its subscripts are, they stay within a declared object.
        let whole = || {
            let bytes = self.scope.source.function.object_bytes(object)?;
            Some(Span { anchor: Anchor::Pointer(base), start: 0.into(), end: bytes.into() })
        };
        Claim { span: claim.span.or_else(whole), object: Some(object), base: Some(base), ..claim }
    }

    fn claim_sites(&self, extent: &'a Extent, anchor: Anchor) -> Claim<'a> {
        let origin = |site: &AccessSite| self.output.links.value(site.origin);
        Claim {
            span: extent.bytes.clone().map(|bytes| Span { anchor, start: bytes.start, end: bytes.end }),
            object: None,
            base: None,
            sites: &extent.sites,
            name: self.output.model.array(extent.array).name.clone(),
            stores: extent.sites.iter().filter(|site| site.writes).map(origin).collect(),
            accesses: extent.sites.iter().map(origin).collect(),
            is_read_first: false,
            was_read_before: false,
            field: None,
            is_parameter: false,
            could_be_errno: extent.sites.iter().any(|site| matches!(site.access.ty, Ty::Int(..=32))),
        }
    }

    /// The rows whose entries the source is sure to read. The guard tests that they include all that it uses.
    fn rows_used(&mut self, table: Table) -> Result<TableRows, Stop> {
        let itinerary = self.itinerary;
        let loads: Vec<_> = itinerary.row_loads.iter().filter(|(entry, _)| entry.table == table).collect();
        let is_certain = |(entry, place): &&&(RowPointer, Place)| {
            let alike =
                loads.iter().filter(|(other, there)| other.row == entry.row && there.domain == place.domain);
            self.output
                .model
                .exprs
                .are_exhaustive(&alike.map(|(_, there)| &there.when[..]).collect::<Vec<_>>())
        };
        // Under `i != j` a load is sure to run on both sides of the diagonal.
        let beside_diagonals = |(entry, place): &&(RowPointer, Place)| {
            let parts = place.when.iter().try_fold(vec![place.domain.clone()], |parts, &test| {
                let Expr::NonZero(gap) = &self.output.model.exprs[test] else { return None };
                let sides = |part: &Vec<Aff>| {
                    [gap.complement(), gap.clone() - 1].map(|side| [&part[..], &[side]].concat())
                };
                Some(parts.iter().flat_map(sides).collect())
            });
            let row = entry.row.clone();
            parts.into_iter().flatten().map(move |part| (row.clone(), part))
        };
        let sides = Vec::from_iter(
            loads.iter().filter(|(_, place)| (1..=2).contains(&place.when.len())).flat_map(beside_diagonals),
        );
        let certain =
            loads.iter().filter(is_certain).map(|(entry, place)| (entry.row.clone(), &place.domain[..]));
        let certain = unique(certain.chain(sides.iter().map(|(row, domain)| (row.clone(), &domain[..]))));
        let mut doubtful =
            itinerary.doubtful_rows.iter().filter(|(entry, _)| entry.table == table).peekable();
        if let Some((entry, _)) = doubtful.peek().filter(|_| certain.is_empty()) {
            return Err(self.output.refuse_at(entry.load, Refusal::ConditionalLoad));
        }
        let rows = self.rows_read(table.clone(), &certain)?;
        for (entry, place) in
            doubtful.filter(|(entry, place)| !certain.contains(&(entry.row.clone(), &place.domain)))
        {
            let mut prover = self.prover();
            let used = prover.hull(&[Stretch { start: entry.row.clone(), length: 0, domain: &place.domain }]);
            let margins = used.map(|used| [used.start - rows.first.clone(), rows.last.clone() - used.end]);
            match margins.filter(|margins| !margins.iter().any(|margin| prover.is_refuted(margin))) {
                Some(margins) => margins.into_iter().for_each(|margin| prover.require(margin, Purpose::Rows)),
                None => return Err(self.output.refuse_at(entry.load, Refusal::ConditionalLoad)),
            }
        }
        Ok(rows)
    }

    /// The new loops read the table even for a row whose pointer the source has read before the region.
    fn compare_earlier_rows(&mut self, rows: &TableRows) {
        let (scope, symbols) = (self.scope, self.symbols);
        let is_earlier =
            |entry: &&RowPointer| entry.table == rows.table && scope.inside(entry.load).is_none();
        for entry in symbols.dynamics.rows().filter(is_earlier) {
            let (row, before) = (Term::from(&entry.row), self.output.outside_scalar(entry.load, Ty::Pointer));
            let (model, offset) = (&mut self.output.model, entry.table.entry(&entry.row));
            let param = model.param(ParamDef::Load { base: entry.table.base, offset, align: 1 }, Ty::Pointer);
            let now = model.exprs.add(Expr::Index(Ty::Pointer, param.into()));
            let is_same = model.exprs.apply(Op::ICmp("eq"), Ty::BOOL, &[before, now]);
            let mut prover = self.prover();
            prover.require(
                Term::min([row.clone() - rows.first.clone(), rows.last.clone() - row]),
                Purpose::Rows,
            );
            prover.add_check(Test::Holds(is_same), Purpose::Rows);
            self.entries_read_last.push(param);
        }
    }

    /// The rows of a table that the guard may read. The original reads the first and the last of
    /// them, so those between are in the same object. Each use must run throughout its domain.
    pub(super) fn rows_read(&mut self, table: Table, uses: &[(Poly, &[Aff])]) -> Result<TableRows, Stop> {
        Ok(rows_reached(&mut self.prover(), table, uses).ok_or(Refusal::VaryingBase)?)
    }

    /// The 64-bit fields of some rows' entries, and `before` more bytes where that is negative.
    fn claim_table(&self, rows: &TableRows, before: i64, loads: Vec<Value>) -> Claim<'a> {
        let TableRows { table, first, last } = rows;
        let at = |row: &Term| row.clone().times(table.stride) + &table.offset;
        let span = Span { anchor: Anchor::Pointer(table.base), start: at(first) + before, end: at(last) + 8 };
        Claim { field: Some((table.clone(), before..8)), ..self.claim_read(table.base, span, loads) }
    }

    fn claim_read(&self, base: Var, span: Span, accesses: Vec<Value>) -> Claim<'a> {
        Claim {
            span: Some(span),
            object: Some(self.symbols.origins[&base]),
            base: None,
            sites: &[],
            name: self.output.model.name(base),
            stores: Vec::new(),
            accesses,
            is_read_first: false,
            was_read_before: false,
            field: None,
            is_parameter: false,
            could_be_errno: false,
        }
    }

    /// Also tests that rows have the length that the first of them has.
    pub(super) fn claim_parameters(&mut self, times: &LoadTimes) -> Result<Vec<Claim<'a>>, Stop> {
        let mut claims = Vec::new();
        for &param in times.keys() {
            let ((base, cell), loads) = (self.cell_of(param), self.walked_loads(param));
            claims.push(Claim {
                is_read_first: true,
                is_parameter: true,
                could_be_errno: matches!(self.output.model.params[param.index()].ty, Ty::Int(..=32)),
                ..self.claim_read(base, cell, loads.iter().map(|hoisted| hoisted.load).collect())
            });
            for hoisted in &loads {
                let LoadRole::RowLength { entry, holder, minus, value, .. } = &hoisted.role else { continue };
                let itinerary = self.itinerary;
                let place = &itinerary.places[&self.block(*holder)];
                let places = loads.iter().filter_map(|other| match &other.role {
                    LoadRole::RowLength { entry: own, holder, .. }
                        if own.row == entry.row && own.table == entry.table =>
                    {
                        Some(&itinerary.places[&self.block(*holder)])
                    }
                    _ => None,
                });
                let tests: Vec<_> =
                    places.filter(|own| own.domain == place.domain).map(|own| &own.when[..]).collect();
                if !self.output.model.exprs.are_exhaustive(&tests) || hoisted.has_unknown_time {
                    return Err(self.refuse_load(param));
                }
                let rows = self.rows_read(entry.table.clone(), &[(entry.row.clone(), &place.domain)])?;
                claims.push(Claim {
                    is_read_first: true,
                    ..self.claim_table(&rows, minus.unwrap_or(0), vec![hoisted.load])
                });
                let uniform = |rows| Test::Uniform {
                    rows: in_order_of(rows, &entry.row, &place.loops),
                    minus: *minus,
                    value: (*value).into(),
                };
                let Some(time) = self.first_load_behind_exit(hoisted, entry, *value, times) else {
                    self.prover().add_check(uniform(rows), Purpose::Rows);
                    continue;
                };
                let scan = |prover: &mut Prover| {
                    let rows =
                        rows_reached(prover, entry.table.clone(), &[(entry.row.clone(), &place.domain)])?;
                    prover.add_check(uniform(rows), Purpose::Rows);
                    Some(())
                };
                self.prover().back_at(time - 1, scan).ok_or(Refusal::VaryingBase)?;
            }
        }
        Ok(claims)
    }
}

fn rows_reached(prover: &mut Prover, table: Table, uses: &[(Poly, &[Aff])]) -> Option<TableRows> {
    let negated: Vec<_> = uses.iter().map(|(row, domain)| (-row.clone(), *domain)).collect();
    Some(TableRows { table, first: -prover.reached_maximum(&negated)?, last: prover.reached_maximum(uses)? })
}

/// The same rows, so that a scan goes the way that the loops do. One that stops at the first bad row
/// then reads no entry that the original would not have reached.
fn in_order_of(rows: TableRows, row: &Poly, loops: &[Var]) -> TableRows {
    let step = loops.iter().find(|&&counter| row.has(counter)).map(|&counter| row.coefficient(counter));
    match step.is_some_and(|step| step.constant() < 0) {
        true => TableRows {
            table: Table { stride: -rows.table.stride, ..rows.table },
            first: -rows.last,
            last: -rows.first,
        },
        false => rows,
    }
}
