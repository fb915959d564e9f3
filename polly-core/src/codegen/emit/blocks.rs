//! Moves columns between memory and registers in transposed blocks, around a straight body.

use std::collections::BTreeMap;

use llvm_bridge::{Opcode, Value};
use polly_plan::model::{Model, Stmt};
use polly_plan::schedule::cost::CACHE_LINE;

use super::columns::{Advance, Blocks, Carry, Column, Event};
use super::contents::Cells;
use super::members::{LANE, Members, OpenGroup, lanes_of};
use super::memory::Memory;
use super::transpose;
use super::values::Values;

const SHORT_ROW_BYTES: i64 = 8192;
/// How far ahead a long row is fetched.
const AHEAD_BYTES: i64 = 384;

/// The columns that are in registers while one body runs.
pub struct HeldColumns {
    blocks: Blocks,
    lanes: u32,
    /// The lanes of all vectors, and the loop in which each walks along its row.
    rows: i64,
    walked: Option<Advance>,
    /// For each carry.
    slots: Vec<Value>,
    vectors: Vectors,
    /// Of the body's branch. What is loaded deeper is not there for the rest of it.
    depth: usize,
}

/// For each line, vectors with their first lanes, oldest first.
#[derive(Default)]
struct Vectors(BTreeMap<Cells, Vec<(i64, Value)>>);

impl Vectors {
    fn note(&mut self, column: &Column, value: Value) {
        self.0.entry(column.line.clone()).or_default().push((column.first_lane, value));
    }

    /// The vector that has the present value of a cell, and its lane there.
    fn find(&self, line: &Cells, lane: i64, lanes: u32) -> Option<(Value, u32)> {
        let has = |(first, _): &&(i64, Value)| (0..i64::from(lanes)).contains(&(lane - first));
        self.0.get(line)?.iter().rfind(has).map(|&(first, vector)| (vector, (lane - first) as u32))
    }
}

impl HeldColumns {
    /// None if nothing moves in blocks.
    pub fn plan(
        model: &Model,
        stmts: &[&Stmt],
        groups: &[OpenGroup],
        advance: Option<Advance>,
        has_spare_lanes: bool,
    ) -> Option<Self> {
        let &OpenGroup { member, count, .. } = groups.iter().find(|group| group.lanes > 1)?;
        let lanes = lanes_of(groups);
        let walked = advance.filter(|(level, _)| level.member() != member);
        let (all, mut events) = (Members::all(groups, false), Vec::new());
        let mut apart = Vec::new();
        for access in stmts.iter().flat_map(|stmt| stmt.accesses(&model.exprs)) {
            let stride = access.offset.coefficient(member).as_constant();
            if access.row.has(member) || stride.is_none_or(|bytes| bytes.abs() > access.ty.bytes()) {
                apart.push(access.array);
            }
        }
        for stmt in stmts {
            let is_certain = stmt.place.domain.is_empty() && stmt.place.when.is_empty();
            let reads = stmt.reads(&model.exprs).into_iter().map(|read| (read, false));
            let mut accesses: Vec<_> = reads.chain([(&stmt.target, true)]).collect();
            accesses.retain(|(access, _)| apart.contains(&access.array));
            for members in &all {
                events.extend(accesses.iter().map(|&(access, is_store)| Event {
                    access: access.map_address(&|var| members.value_of(var)),
                    is_store,
                    is_certain,
                }));
            }
        }
        let blocks = Blocks::find(&events, lanes.into(), advance);
        let is_usable = !(blocks.is_empty() || (has_spare_lanes && blocks.shifts_lanes()));
        is_usable.then(|| Self {
            blocks,
            lanes,
            rows: count * i64::from(lanes),
            walked,
            slots: Vec::new(),
            vectors: Vectors::default(),
            depth: 0,
        })
    }

    /// Loads what the first iteration would carry over. That iteration must be certain to follow.
    pub fn enter(&mut self, values: &mut Values, memory: &Memory) {
        let slot = |carry: &Carry| {
            let first = self.compose(values, memory, &carry.column);
            values.new_slot(first)
        };
        self.slots = self.blocks.carries.iter().map(slot).collect();
    }

    pub fn begin_body(&mut self, values: &mut Values, memory: &Memory) {
        self.depth = values.contents.depth();
        for (carry, &slot) in self.blocks.carries.iter().zip(&self.slots) {
            let ty = values.ir.ty(carry.column.line.ty).vector(self.lanes);
            self.vectors.note(&carry.column, values.ir.load(ty, slot, 8));
        }
        self.fetch_ahead(values, memory);
        for run in &self.blocks.loads {
            let Column { line, first_lane } = &run[0];
            let piece = values.ir.ty(line.ty).vector(run.len() as u32);
            let load = |lane: u32| {
                let address = memory.address(values, line, &[], first_lane + i64::from(lane));
                memory.in_scope(line.array, values.ir.load(piece, address, self.blocks.align))
            };
            let pieces: Vec<_> = (0..self.lanes).map(load).collect();
            let vectors = transpose::to_columns(&values.ir, &pieces, line.ty.bytes() as u32);
            run.iter().zip(vectors).for_each(|(column, vector)| self.vectors.note(column, vector));
        }
    }

    /// Short rows end before the hardware has learnt them, so the next group's are fetched meanwhile. Long ones
    /// would only crowd the cache. A row needs that once for each line, so neighbouring rows take turns.
    fn fetch_ahead(&self, values: &mut Values, memory: &Memory) {
        let Some((level, steps)) = self.walked else { return };
        let mut fetched: Vec<&Column> = Vec::new();
        for column @ Column { line, first_lane } in self.blocks.loads.iter().map(|run| &run[0]) {
            if !line.offset.has(level) || line.row.has(LANE) || fetched.iter().any(|own| column.is_near(own))
            {
                continue;
            }
            fetched.push(column);
            let bytes =
                line.offset.coefficient(level).as_constant().map_or(CACHE_LINE, |each| each.abs() * steps);
            let turns = 1 << (CACHE_LINE / bytes.max(1)).clamp(1, self.lanes.into()).ilog2();
            let (step, pitch) = (values.scalar(&level.into()), values.scalar(&line.offset.coefficient(LANE)));
            let ir = &values.ir;
            let turn = ir.binary(
                Opcode::LLVMAnd,
                ir.binary(Opcode::LLVMUDiv, step, ir.int(steps)),
                ir.int(turns - 1),
            );
            let is_short = ir.at_most(pitch, ir.int(SHORT_ROW_BYTES));
            let distance = ir.add(
                ir.mul(turn, pitch),
                ir.select(is_short, ir.mul(ir.int(self.rows), pitch), ir.int(AHEAD_BYTES)),
            );
            for lane in (0..i64::from(self.lanes)).step_by(turns as usize) {
                let address = memory.address(values, line, &[], first_lane + lane);
                values.ir.prefetch(values.ir.offset(address, distance));
            }
        }
    }

    pub fn end_body(self, values: &mut Values, memory: &Memory) {
        for (carry, &slot) in self.blocks.carries.iter().zip(&self.slots) {
            let value = self.compose(values, memory, &carry.source);
            values.ir.store(value, slot, 8);
        }
        for run in &self.blocks.stores {
            let Column { line, first_lane } = &run[0];
            let vectors: Vec<_> = run.iter().map(|column| self.compose(values, memory, column)).collect();
            for (lane, piece) in (0..).zip(transpose::to_pieces(&values.ir, &vectors, line.ty.bytes() as u32))
            {
                let address = memory.address(values, line, &[], first_lane + lane);
                memory.in_scope(line.array, values.ir.store(piece, address, self.blocks.align));
            }
            values.contents.forget_array(line.array);
        }
    }

    /// None if the cells are not among the held columns.
    pub fn load(&mut self, values: &mut Values, memory: &Memory, cells: &Cells) -> Option<Value> {
        let column = self.blocks.column(cells)?;
        let value = self.compose(values, memory, column);
        if values.contents.depth() == self.depth {
            self.vectors.note(column, value);
        }
        Some(value)
    }

    /// Returns whether the cells are among the held columns.
    pub fn store(&mut self, values: &mut Values, cells: &Cells, value: Value) -> bool {
        self.blocks
            .column(cells)
            .inspect(|column| self.vectors.note(column, values.splat(value, self.lanes)))
            .is_some()
    }

    /// Puts a column together from the vectors that overlap it, and from memory.
    fn compose(&self, values: &mut Values, memory: &Memory, Column { line, first_lane }: &Column) -> Value {
        let (lanes, element) = (self.lanes, values.ir.ty(line.ty));
        let sources: Vec<_> =
            (0..lanes).map(|lane| self.vectors.find(line, first_lane + i64::from(lane), lanes)).collect();
        let mut vectors = Vec::new();
        for &(vector, _) in sources.iter().flatten() {
            vectors.extend((!vectors.contains(&vector)).then_some(vector));
        }
        if let [only] = vectors[..]
            && (0..).zip(&sources).all(|(lane, source)| *source == Some((only, lane)))
        {
            return only;
        }
        // Memory comes first, so that a value that was just computed waits for one shuffle only.
        let mut result = element.vector(lanes).poison();
        for (lane, _) in (0..).zip(&sources).filter(|(_, source)| source.is_none()) {
            let address = memory.address(values, line, &[], first_lane + i64::from(lane));
            let cell = memory.in_scope(line.array, values.ir.load(element, address, self.blocks.align));
            result = values.ir.with_lane(result, lane, cell);
        }
        vectors.into_iter().fold(result, |result, vector| {
            let pick = |(lane, source): (u32, &Option<(Value, u32)>)| match *source {
                Some((own, position)) if own == vector => lanes + position,
                _ => lane,
            };
            values.ir.shuffle(result, Some(vector), (0..).zip(&sources).map(pick))
        })
    }
}
