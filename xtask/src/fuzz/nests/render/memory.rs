//! Lays out a program's arrays, and describes its runs to the driver.

use super::{Footprint, ValidRuns, join};
use crate::fuzz::nests::estimate::{Estimate, estimate};
use crate::fuzz::nests::program::*;

/// A dimension is declared as a size plus at most this, or else gets a parameter of its own.
const MAX_MARGIN: i64 = 4;
const POINTER_BYTES: i64 = 8;

pub struct Memory<'a> {
    program: &'a Program,
    /// One for each run.
    estimates: Vec<Estimate>,
    /// For each array that the kernel mentions.
    pub declared: Vec<Option<Vec<Extent>>>,
}

/// How the source spells the extent of a dimension.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Size { parameter: usize, margin: i64 },
    Constant(i64),
    Passed,
}

/// Where an array lies in one run.
struct Placement {
    /// The array whose block holds its cells, and the bytes that it starts into that block.
    host: usize,
    offset: i64,
    extents: Vec<i64>,
    /// In cells.
    pitches: Vec<i64>,
}

impl<'a> Memory<'a> {
    pub fn new(program: &'a Program) -> Self {
        let estimates = program.runs.iter().map(|run| estimate(program, &run.parameters)).collect();
        let mut memory = Self { program, estimates, declared: Vec::new() };
        let mentioned = estimate(program, &Parameters::default()).extents;
        for (id, array) in program.arrays.iter().enumerate() {
            let is_used = mentioned[id].is_some();
            let declared = is_used.then(|| (0..array.sizes.len()).map(|at| memory.declare(id, at)).collect());
            memory.declared.push(declared);
        }
        memory
    }

    pub fn used(&self) -> impl Iterator<Item = (usize, &'a Array)> {
        self.program.arrays.iter().enumerate().filter(|&(id, _)| self.declared[id].is_some())
    }

    /// Arrays that differ only in name need the same extents, since the kernel may swap them.
    fn needed(&self, run: usize, id: usize, dimension: usize) -> i64 {
        let arrays = &self.program.arrays;
        let twins = (0..arrays.len()).filter(|&other| other == id || self.is_swapped(id, other));
        let needs = twins.filter_map(|twin| Some(self.estimates[run].extents[twin].as_ref()?[dimension]));
        // C has no array types of length zero.
        needs.fold(i64::from(!matches!(arrays[id].layout, Layout::Flat | Layout::Leading)), i64::max)
    }

    fn is_swapped(&self, a: usize, b: usize) -> bool {
        let is_swap =
            |statement: &Statement| [Statement::Swap(a, b), Statement::Swap(b, a)].contains(statement);
        self.program
            .body
            .iter()
            .any(|outer| matches!(outer, Statement::Loop(outer) if outer.body.iter().any(is_swap)))
    }

    fn declare(&self, id: usize, dimension: usize) -> Extent {
        let array = &self.program.arrays[id];
        let needs =
            self.program.runs.iter().enumerate().map(|(at, run)| (self.needed(at, id, dimension), run));
        if matches!(array.layout, Layout::Fixed | Layout::Local) {
            return Extent::Constant(needs.map(|(need, _)| need).fold(1, i64::max));
        }
        let parameter = array.sizes[dimension];
        let margin = needs.map(|(need, run)| need - run.parameters[parameter]).fold(0, i64::max);
        if margin <= MAX_MARGIN { Extent::Size { parameter, margin } } else { Extent::Passed }
    }

    /// The table of runs. Without footprints, the driver is to find them.
    pub fn runs(&self, number: usize, valid: Option<&ValidRuns>) -> String {
        let runs: String = match valid {
            Some(valid) => valid.iter().map(|(at, footprint)| self.run(*at, Some(footprint))).collect(),
            None => (0..self.program.runs.len()).map(|at| self.run(at, None)).collect(),
        };
        format!("static const struct run runs{number}[] = {{\n{runs}}};\n")
    }

    fn run(&self, position: usize, footprint: Option<&Footprint>) -> String {
        let (run, estimate) = (&self.program.runs[position], &self.estimates[position]);
        let placements: Vec<_> = (0..self.program.arrays.len()).map(|id| self.place(position, id)).collect();
        let hosts: Vec<_> = self.used().map(|(id, _)| id).filter(|&id| placements[id].host == id).collect();
        let mut blocks: Vec<_> = hosts.iter().map(|&host| self.data_block(run, host, &placements)).collect();
        let mut arguments = Vec::new();
        let mut bytes = 0;
        for (id, array) in self.used() {
            let Placement { host, offset, extents, pitches } = &placements[id];
            let cells = extents.first().map_or(1, |rows| rows.saturating_mul(pitches[0].abs().max(1)));
            bytes += cells.max(extents.iter().product()) * array.cell_bytes();
            let mut pointer =
                format!("{}, {offset}", hosts.iter().position(|known| known == host).unwrap_or(0));
            let mut lead_to = |contents: &str, pitches: String, count: i64| {
                blocks.push(format!(
                    "{contents}, I64, 8, .to = {{{pointer}}}, .pitches = {{{pitches}}}, .limit = {count}"
                ));
                pointer = format!("{}, 0", blocks.len() - 1);
            };
            if array.layout == Layout::Descriptor {
                lead_to("DESCRIPTOR", join(pitches), 0);
            }
            for level in (1..extents.len()).rev().filter(|_| array.layout == Layout::Rows) {
                let unit = if level + 1 == extents.len() { array.cell_bytes() } else { POINTER_BYTES };
                let order = format!("{:?}_ROWS", run.rows).to_uppercase();
                lead_to(&order, (extents[level] * unit).to_string(), extents[..level].iter().product());
            }
            let numbers =
                if matches!(array.layout, Layout::Leading | Layout::Strided) { pitches } else { extents };
            arguments.push(format!("{{{{{pointer}}}, {{{}}}}}", join(numbers)));
        }
        let block = |(index, fields): (usize, &String)| {
            let (low, high) = footprint.map_or((0, 0), |footprint| footprint[index]);
            let at_end = run.guard_ends >> (index % 64) & 1;
            format!("\n     {{{fields}, .ends_at_guard = {at_end}, .low = {low}, .high = {high}}},")
        };
        let options = format!("{:?}_DATA, {:?}", run.data, run.environment).to_uppercase();
        format!(
            "  {{{{{}}}, {:#x}u, {options}, .calls = {}, .low_addresses = {}, .work = {}, .bytes = {bytes},\n   \
             .argument_count = {}, .arguments = (const struct argument[]){{{}}},\n   .block_count = {}, .blocks = (const struct block[]){{{}}}}},\n",
            join(run.parameters),
            self.origin(run, estimate) as u64,
            run.calls,
            u8::from(run.low_addresses),
            estimate.work,
            arguments.len(),
            arguments.join(", "),
            blocks.len(),
            blocks.iter().enumerate().map(block).collect::<String>(),
        )
    }

    fn data_block(&self, run: &Run, host: usize, placements: &[Placement]) -> String {
        let Array { element, contents, .. } = self.program.arrays[host];
        let members = || self.used().filter(|&(id, _)| placements[id].host == host);
        let alignment = members().map(|(_, array)| array.element.bytes()).fold(1, i64::max);
        let is_punned = members()
            .any(|(id, array)| array.element != element || placements[id].offset % element.bytes() != 0);
        let (contents, limit) = match contents {
            Contents::Any => ("ANY", 0),
            Contents::Sparse => ("SPARSE", run.zeros),
            Contents::Small => ("BELOW", SMALL),
            Contents::Below(size) => ("BELOW", run.parameters[size].max(1)),
            Contents::Extreme => ("EXTREME", 0),
            Contents::Ascending => ("ASCENDING", SMALL),
        };
        format!(
            "{contents}, {element:?}, {alignment}, .limit = {limit}, .is_punned = {}",
            u8::from(is_punned)
        )
    }

    fn place(&self, position: usize, id: usize) -> Placement {
        let (run, array) = (&self.program.runs[position], &self.program.arrays[id]);
        let extents = self.extents(position, id);
        let (mut host, mut offset) = (id, 0);
        let has_pitches =
            |array: &Array| matches!(array.layout, Layout::Leading | Layout::Strided | Layout::Descriptor);
        let mut row = extents.last().map(|&extent| extent + if has_pitches(array) { run.padding } else { 0 });
        match run.sharing {
            Sharing::Overlap { host: other, guest, bytes }
                if guest == id && self.declared[other].is_some() =>
            {
                (host, offset) = (other, bytes);
            }
            Sharing::Blocks => {
                let is_block = |other: &Array| {
                    has_pitches(other)
                        && other.may_share_memory()
                        && other.sizes.len() == 2
                        && other.element == array.element
                };
                let members: Vec<_> =
                    self.used().filter(|(_, other)| is_block(other)).map(|(id, _)| id).collect();
                if let Some(place) = members.iter().position(|&member| member == id) {
                    let columns = |members: &[usize]| -> i64 {
                        members.iter().map(|&member| self.extents(position, member)[1] + run.padding).sum()
                    };
                    (host, offset) = (members[0], columns(&members[..place]) * array.cell_bytes());
                    row = Some(columns(&members));
                }
            }
            _ => {}
        }
        let unit = if array.layout == Layout::Strided { run.element_stride } else { 1 };
        let mut pitches = vec![unit; extents.len()];
        for dimension in (1..extents.len()).rev() {
            let extent = row.take().unwrap_or(extents[dimension]);
            pitches[dimension - 1] = pitches[dimension].abs().max(1) * extent.max(0);
        }
        if run.bottom_up && has_pitches(array) && pitches.len() > 1 {
            pitches[0] = -pitches[0];
        }
        Placement { host, offset, extents, pitches }
    }

    fn extents(&self, position: usize, id: usize) -> Vec<i64> {
        let extent = |(dimension, declared): (usize, &Extent)| match *declared {
            Extent::Size { parameter, margin } => self.program.runs[position].parameters[parameter] + margin,
            Extent::Constant(extent) => extent,
            Extent::Passed => self.needed(position, id, dimension),
        };
        self.declared[id].iter().flatten().enumerate().map(extent).collect()
    }

    fn origin(&self, run: &Run, estimate: &Estimate) -> i128 {
        let (least, greatest) = self.program.index.limits();
        let top = greatest - i128::from(estimate.furthest);
        match run.origin {
            Origin::Zero => 0,
            Origin::Top => top,
            Origin::Bottom => least + 1,
            Origin::Across(bit) => top.min((1 << bit) - i128::from(estimate.furthest / 2)),
        }
    }
}
