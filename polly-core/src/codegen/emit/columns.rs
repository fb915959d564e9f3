//! Finds the accesses of a straight body that can move in blocks.
//!
//! Where each lane has a row or a record of its own, an access takes a *column*: one cell from each.
//! Columns that lie side by side can be loaded as one short piece for each lane, and transposed.
//!
//! Loads then move to the start of the body, and stores to its end. That is valid for an array that
//! the body only reads. It is valid for one that it writes if the subscripts of all accesses differ
//! by constants, for then it is known exactly which lanes share a cell, and if all accesses run.

use std::collections::{BTreeMap, BTreeSet};

use polly_plan::machine::transposed_run;
use polly_plan::math::{Aff, Poly, Var};
use polly_plan::model::{Access, ArrayId};
use polly_plan::schedule::cost::CACHE_LINE;

use super::contents::Cells;
use super::members::LANE;

/// One vector of a line, which is the cells for all values of `LANE`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Column {
    pub line: Cells,
    pub first_lane: i64,
}

impl Column {
    fn moved(&self, bytes: i64) -> Column {
        Column { line: Cells { offset: self.line.offset.clone() + bytes, ..self.line.clone() }, ..*self }
    }

    /// Whether its cells are less than a cache line from the other's.
    pub fn is_near(&self, other: &Column) -> bool {
        let gap = (self.line.offset.clone() - other.line.offset.clone()).as_constant();
        (self.line.array, self.first_lane) == (other.line.array, other.first_lane)
            && gap.is_some_and(|bytes| bytes.abs() < CACHE_LINE)
    }

    /// Whether it has at least half of the other's cells. The rest are then loaded one by one.
    fn mostly_covers(&self, other: &Column, lanes: i64) -> bool {
        self.line == other.line && (self.first_lane - other.first_lane).abs() <= lanes / 2
    }
}

/// An access for one row and one vector of the open groups.
pub struct Event {
    pub access: Access,
    pub is_store: bool,
    /// Whether all its lanes always run.
    pub is_certain: bool,
}

/// A column that the step before had at hand, as `source`.
pub struct Carry {
    pub column: Column,
    pub source: Column,
}

#[derive(Default)]
pub struct Blocks {
    columns: BTreeMap<Cells, Column>,
    pub carries: Vec<Carry>,
    /// Runs of neighbouring columns.
    pub loads: Vec<Vec<Column>>,
    pub stores: Vec<Vec<Column>>,
    pub align: u32,
}

/// How the loop around the body goes on: its level, and by how much.
pub type Advance = (Var, i64);

impl Blocks {
    /// `events` are in the order in which they run.
    pub fn find(events: &[Event], lanes: i64, advance: Option<Advance>) -> Self {
        let mut by_array: BTreeMap<ArrayId, Vec<&Event>> = BTreeMap::new();
        events.iter().for_each(|event| by_array.entry(event.access.array).or_default().push(event));
        let mut blocks = Self { align: u32::MAX, ..Self::default() };
        for events in by_array.into_values() {
            let Some(placed) = place(&events, lanes) else { continue };
            let (carries, needed) = first_reads(&placed, lanes, advance);
            let written = placed.iter().filter(|(event, _)| event.is_store).map(|(_, column)| column.clone());
            let (loads, stores) = (runs(needed, lanes), runs(written.collect(), lanes));
            if loads.iter().chain(&stores).all(|run| run.len() == 1) {
                continue;
            }
            for (event, column) in placed {
                blocks.align = blocks.align.min(event.access.align).min(column.line.ty.bytes() as u32);
                blocks.columns.insert(line_of(&event.access), column);
            }
            blocks.carries.extend(carries);
            blocks.loads.extend(loads.into_iter().filter(|run| run.len() > 1));
            blocks.stores.extend(stores);
        }
        blocks
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// Whether a lane takes a cell from another's vector.
    pub fn shifts_lanes(&self) -> bool {
        self.columns.values().any(|column| column.first_lane != 0)
    }

    pub fn column(&self, address: &Cells) -> Option<&Column> {
        self.columns.get(address)
    }
}

fn line_of(access: &Access) -> Cells {
    Cells { array: access.array, ty: access.ty, row: access.row.clone(), offset: access.offset.clone() }
}

/// The column of each event of one array that may take part.
fn place<'a>(events: &[&'a Event], lanes: i64) -> Option<Vec<(&'a Event, Column)>> {
    let is_written = events.iter().any(|event| event.is_store);
    let takes_part = |event: &&Event| {
        let (access, size) = (&event.access, event.access.ty.bytes());
        // Near strides are cheaper to load whole.
        let near = -size..=if is_written { size } else { 4 * size };
        let stride = access.offset.coefficient(LANE).as_constant();
        event.is_certain
            && access.dynamics.is_empty()
            && i64::from(access.ty.bits()) == 8 * size
            && size <= 8
            && (access.row.has(LANE) || stride.is_none_or(|bytes| !near.contains(&bytes)))
    };
    if !is_written {
        let own = events.iter().copied().filter(takes_part);
        return Some(
            own.map(|event| (event, Column { line: line_of(&event.access), first_lane: 0 })).collect(),
        );
    }
    let leader = &events.iter().find(|event| event.is_store)?.access;
    let subscripts = |access: &Access| access.subscripts.iter().cloned().collect::<Option<Vec<Aff>>>();
    let origin = subscripts(leader)?;
    let (position, step) =
        origin.iter().map(|own| own.coefficient(LANE)).enumerate().find(|&(_, step)| step != 0)?;
    let column = |event: &'a Event| {
        let access = &event.access;
        let gaps =
            subscripts(access)?.into_iter().zip(&origin).map(|(own, first)| (own - first).as_constant());
        let first_lane = gaps.collect::<Option<Vec<_>>>()?.get(position)?.div_euclid(step);
        // Stores that overlap in part would have to keep their order.
        let is_whole = !event.is_store || first_lane % lanes == 0;
        let back = |poly: &Poly| poly.substitute(LANE, &(Poly::from(LANE) - first_lane));
        let line = Cells { row: back(&access.row), offset: back(&access.offset), ..line_of(access) };
        (takes_part(&event)
            && is_whole
            && access.ty == leader.ty
            && access.width == leader.width
            && access.width == 1)
            .then_some((event, Column { line, first_lane }))
    };
    events.iter().copied().map(column).collect()
}

/// The columns that are read before the body writes them: those to carry, and those to load.
fn first_reads(
    placed: &[(&Event, Column)],
    lanes: i64,
    advance: Option<Advance>,
) -> (Vec<Carry>, BTreeSet<Column>) {
    let (mut written, mut fresh): (Vec<&Column>, BTreeSet<&Column>) = Default::default();
    for (event, column) in placed {
        if event.is_store {
            written.push(column);
        } else if !written.iter().any(|own| own.mostly_covers(column, lanes)) {
            fresh.insert(column);
        }
    }
    let touched: BTreeSet<_> = placed.iter().map(|(_, column)| column).collect();
    let source = |column: &Column| {
        let (level, steps) = advance.filter(|&(level, _)| !column.line.row.has(level))?;
        Some(column.moved(column.line.offset.coefficient(level).as_constant()? * steps))
            .filter(|own| touched.contains(own))
    };
    let mut fresh = Vec::from_iter(fresh);
    fresh.sort_by_key(|column| column.first_lane % lanes != 0);
    let (mut carries, mut needed): (Vec<Carry>, BTreeSet<Column>) = Default::default();
    for column in fresh {
        let mut at_hand = needed.iter().chain(carries.iter().map(|carry| &carry.column));
        if !at_hand.any(|own| own.mostly_covers(column, lanes)) {
            match source(column) {
                Some(source) => carries.push(Carry { column: column.clone(), source }),
                None => _ = needed.insert(column.clone()),
            }
        }
    }
    (carries, needed)
}

/// Covers the columns with runs whose lengths are powers of two. The last of a stretch may overlap.
fn runs(columns: BTreeSet<Column>, lanes: i64) -> Vec<Vec<Column>> {
    let mut runs = Vec::new();
    for first in columns.iter().filter(|column| !columns.contains(&column.moved(-column.line.ty.bytes()))) {
        let next =
            |column: &Column| Some(column.moved(column.line.ty.bytes())).filter(|own| columns.contains(own));
        let stretch: Vec<_> = std::iter::successors(Some(first.clone()), next).collect();
        let mut done = 0;
        while done < stretch.len() {
            let most = 1 << stretch.len().min(transposed_run(first.line.ty, lanes) as usize).ilog2();
            let length = (stretch.len() - done).next_power_of_two().min(most);
            done = (done + length).min(stretch.len());
            runs.push(stretch[done - length..done].to_vec());
        }
    }
    runs
}
