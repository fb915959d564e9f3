//! Emits the new loops: this file their control flow, and each of the others one kind of state.

mod alignment;
mod blocks;
mod columns;
mod contents;
mod masked;
mod members;
mod memory;
mod prefetch;
mod records;
mod registers;
mod shields;
mod spare_lanes;
mod statements;
mod team;
mod transpose;
mod turns;
mod values;

use blocks::HeldColumns;
use llvm_bridge::Value;
use members::{Members, OpenGroup};
use memory::{Memory, TABLES};
use polly_plan::lower::{Code, For, Program};
use polly_plan::math::{Bound, Bounds, unique};
use polly_plan::model::{Access, ArrayId, Model, Storage};
use polly_plan::options::Options;
use polly_plan::plan::Step;
use registers::Registers;
use rustc_hash::FxHashMap;
use statements::Runner;
use team::{Pace, Team};
use turns::Turn;
use values::{Flow, Values};

use super::guard::Guard;
use super::ir::Ir;
use super::threads::ThreadedPart;
use crate::frontend::Links;

/// The lists of scopes grow with the square of their number.
const MOST_SCOPES: usize = 40;

/// What the loops are emitted from.
pub struct Input<'a> {
    pub program: &'a Program,
    pub links: &'a Links,
    pub options: &'a Options,
    pub has_fma: bool,
    pub has_avx512: bool,
    pub threads: Option<Value>,
    pub buffers: FxHashMap<ArrayId, Value>,
}

pub struct EmittedLoops<'a> {
    pub ir: Ir,
    pub guard: Guard<'a>,
    /// The values of the results.
    pub results: Vec<Value>,
    pub threaded_parts: Vec<ThreadedPart>,
}

pub fn emit_loops<'a>(
    ir: Ir,
    guard: Guard<'a>,
    input: Input<'a>,
    code: &Code,
    results: &[Access],
) -> EmittedLoops<'a> {
    let (program, model) = (input.program, &input.program.model);
    let mut memory = Memory::new(model, input.has_avx512);
    memory.buffers = input.buffers.clone();
    let used =
        model.accesses().map(|access| access.array).chain(program.buffers.iter().map(|buffer| buffer.array));
    let in_memory =
        |array: &ArrayId| !matches!(model.array(*array).storage, Storage::Private | Storage::Errno);
    let arrays = unique(used.filter(in_memory).chain([TABLES]));
    if arrays.len() <= MOST_SCOPES {
        memory.scopes = arrays.iter().copied().zip(ir.declare_alias_scopes(arrays.len())).collect();
    }
    let (registers, groups, columns, turn, pace, threaded_parts) = Default::default();
    let values = Values::new(ir, guard);
    let mut emitter =
        Emitter { input, values, memory, registers, groups, columns, turn, pace, threaded_parts };
    results.iter().for_each(|result| emitter.registers.declare(&mut emitter.values, result, &[]));
    emitter.emit(code);

    let Emitter { mut values, registers, threaded_parts, .. } = emitter;
    let slot = |result| registers.slot(result, &Members::all(&[], false)[0]).expect("it was declared");
    let results = results.iter().map(|result| slot(result).load(&mut values)).collect();
    EmittedLoops { ir: values.ir, guard: values.guard, results, threaded_parts }
}

struct Emitter<'a> {
    input: Input<'a>,
    values: Values<'a>,
    memory: Memory<'a>,
    registers: Registers,
    groups: Vec<OpenGroup>,
    columns: Option<HeldColumns>,
    turn: Option<Turn>,
    pace: Option<Pace>,
    threaded_parts: Vec<ThreadedPart>,
}

impl<'a> Flow<'a> for Emitter<'a> {
    fn values(&mut self) -> &mut Values<'a> {
        &mut self.values
    }
}

/// The values of one loop.
#[derive(Clone, Copy)]
struct Steps {
    first: Value,
    last: Value,
    step: Value,
}

impl<'a> Emitter<'a> {
    fn runner(&mut self) -> Runner<'_, 'a> {
        Runner {
            forbids_padding: false,
            exprs: &self.input.program.model.exprs,
            links: self.input.links,
            has_fma: self.input.has_fma,
            values: &mut self.values,
            memory: &self.memory,
            registers: &self.registers,
            columns: self.columns.as_mut(),
        }
    }

    fn emit(&mut self, code: &Code) {
        match code {
            Code::Sequence(parts) => parts.iter().for_each(|part| self.emit(part)),
            Code::Run(stmt) => {
                let (groups, turn) = (self.groups.clone(), self.turn.take());
                self.runner().run(stmt, &groups, turn.as_ref());
                self.turn = turn;
            }
            Code::InTurn(body) => self.take_turns(body),
            Code::AllPass { tests, fast, general } => {
                let all = Members::all(&self.groups, false);
                let mut runner = self.runner();
                let pairs = tests.iter().flat_map(|&test| all.iter().map(move |members| (test, members)));
                let mut results: Vec<_> =
                    pairs.map(|(test, members)| runner.evaluate_for(test, members, None)).collect();
                results.dedup();
                let ir = &self.values.ir;
                let all_pass =
                    ir.all(results.into_iter().map(|passes| ir.not(ir.any(ir.not(ir.freeze(passes))))));
                self.either(all_pass, |emitter| emitter.emit(fast), |emitter| emitter.emit(general));
            }
            Code::Declare(register, body) => {
                let mut groups = self.groups.clone();
                groups.retain(|group| {
                    group.lanes == 1 || !self.input.program.shared_registers.contains(&register.array)
                });
                self.registers.declare(&mut self.values, register, &groups);
                self.emit(body);
            }
            Code::If(constraints, body) => {
                let holds = self.values.holds(constraints);
                self.when(holds, |emitter| emitter.emit(body));
            }
            Code::Either { usual, fast, general } => {
                let is_usual = self.values.holds(usual);
                self.either(is_usual, |emitter| emitter.emit(fast), |emitter| emitter.emit(general));
            }
            Code::For(code) => self.emit_for(code),
            Code::Device(_) => unreachable!("it is not for the CPU"),
        }
    }

    fn emit_for(&mut self, code: &For) {
        let steps @ Steps { first, last, step } = steps(&mut self.values, code);
        let is_finished = !self.groups.is_empty()
            || code.own.step != Step::Point
            || !code.body.is_straight()
            || has_conditional_address(&self.input.program.model, &code.body);
        if code.own.is_threaded {
            return self.share(code, steps);
        }
        let Code::Either { usual, fast, general } = &code.body else {
            self.run_all(code, &code.body, steps, is_finished);
            return;
        };

        // The usual case holds over a range of the loop, which gets a loop of its own.
        let (values, Bounds { lower, upper }) = (&mut self.values, Bounds::of(code.own.level, usual));
        let fixed = values
            .holds(&usual.iter().filter(|bound| !bound.has(code.own.level)).cloned().collect::<Vec<_>>());
        let (mut from, to) = (bounds(values, &lower, true), bounds(values, &upper, false));
        from.extend(alignment::first_aligned(&mut self.values, &self.memory, code, fast, [first, last]));
        let ir = &self.values.ir;
        let to = ir.select(fixed, ir.extreme("smin", to.into_iter().chain([last])), ir.sub(first, ir.int(1)));
        let (long_step, short_step) =
            (ir.mul(step, ir.int(code.own.unroll)), if code.has_single_tail { ir.int(1) } else { step });
        let run_fast = |emitter: &mut Self, first: Value| {
            emitter.run_all(code, fast, Steps { first, last: to, step: long_step }, is_finished)
        };
        let run_general = |emitter: &mut Self, value: Value| {
            emitter.run_edge(code, general, value);
            emitter.values.ir.add_nsw(value, short_step)
        };
        if from.is_empty() {
            let rest = run_fast(self, first);
            self.repeat([rest, last], true, run_general);
            return;
        }
        let from = ir.extreme("smax", from);
        self.repeat([first, last], true, |emitter, value| {
            let ir = &emitter.values.ir;
            let is_usual = ir.all([ir.at_most(from, value), ir.at_most(value, to)]);
            let (mut fast, mut general) = (None, None);
            emitter.either(
                is_usual,
                |emitter| fast = Some((run_fast(emitter, value), emitter.values.ir.block())),
                |emitter| general = Some((run_general(emitter, value), emitter.values.ir.block())),
            );
            match (fast, general) {
                (Some(fast), Some(general)) => emitter.values.ir.phi(value.ty(), &[fast, general]),
                _ => fast.or(general).expect("one of them ran").0,
            }
        });
    }

    /// A loop with one body for all its values. Returns the value that ended it.
    fn run_all(
        &mut self,
        code: &For,
        body: &Code,
        Steps { first, last, step }: Steps,
        is_finished: bool,
    ) -> Value {
        let (level, groups) =
            (code.own.level, [self.groups.clone(), Vec::from_iter(group_of(code))].concat());
        let (model, advance) = (&self.input.program.model, step.as_int().map(|step| (level, step)));
        let has_spare_lanes = code.own.repeats_last || self.values.spare_lanes.is_some();
        let records = code.own.spans_records.then(|| self.records_of(body, &groups)).flatten();
        let mut columns = body
            .statements()
            .filter(|_| records.is_none())
            .and_then(|stmts| HeldColumns::plan(model, &stmts, &groups, advance, has_spare_lanes));
        let ahead = body.statements().filter(|_| code.own.look_ahead > 0);
        let ahead =
            ahead.map(|stmts| prefetch::lines_ahead(model, &stmts, &groups, (level, code.own.look_ahead)));
        let enter = |emitter: &mut Self| {
            emitter.values.levels.push((level, first));
            columns.iter_mut().for_each(|held| held.enter(&mut emitter.values, &emitter.memory));
            emitter.values.levels.pop();
            columns
        };
        self.repeat_after([first, last], is_finished, enter, |emitter, columns, value| {
            let (next, pace) =
                (emitter.values.ir.add_nsw(value, step), emitter.pace.filter(|pace| pace.level == level));
            pace.inspect(|pace| pace.wait_for(&emitter.values.ir, next));
            emitter.at(code, value, groups, |emitter| {
                ahead.iter().for_each(|lines| prefetch::fetch(&mut emitter.values, &emitter.memory, lines));
                emitter.columns = columns;
                emitter
                    .columns
                    .iter_mut()
                    .for_each(|held| held.begin_body(&mut emitter.values, &emitter.memory));
                match &records {
                    Some(records) => emitter.emit_records(body, records),
                    None => emitter.emit(body),
                }
                emitter
                    .columns
                    .take()
                    .into_iter()
                    .for_each(|held| held.end_body(&mut emitter.values, &emitter.memory));
            });
            pace.inspect(|pace| pace.announce(&emitter.values.ir, next));
            next
        })
    }

    /// One iteration that is not the usual one.
    fn run_edge(&mut self, code: &For, body: &Code, value: Value) {
        // Lanes that walk along rows would need gathers here. In turn is faster, and keeps every
        // dependence, since none leads to an earlier lane.
        if let [group @ OpenGroup { lanes: 2.., .. }] = self.groups[..]
            && code.own.unroll > 1
            && !self.uses_outer_vector(body, &mut Vec::new())
        {
            return self.at(code, value, Vec::new(), |emitter| {
                let members = busy_members(&mut emitter.values, group, body);
                emitter.repeat(members, true, |emitter, member| {
                    emitter.values.levels.push((group.member, member));
                    emitter.emit(body);
                    emitter.values.levels.pop();
                    emitter.values.ir.add_nsw(member, emitter.values.ir.int(1))
                });
            });
        }
        let groups =
            self.groups.iter().copied().chain(group_of(code).filter(|_| !code.has_single_tail)).collect();
        self.at(code, value, groups, |emitter| emitter.emit(body));
    }

    fn uses_outer_vector(&self, code: &Code, declared: &mut Vec<ArrayId>) -> bool {
        match code {
            Code::Run(stmt) => stmt
                .accesses(&self.input.program.model.exprs)
                .iter()
                .any(|access| self.registers.is_vector(access.array) && !declared.contains(&access.array)),
            Code::Sequence(parts) => parts.iter().any(|part| self.uses_outer_vector(part, declared)),
            Code::Declare(register, body) => {
                declared.push(register.array);
                self.uses_outer_vector(body, declared)
            }
            _ => true,
        }
    }

    /// Emits one iteration, with these groups open.
    fn at(&mut self, code: &For, value: Value, groups: Vec<OpenGroup>, emit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.groups, groups);
        let (depth, spare_lanes) = (self.values.levels.len(), self.values.spare_lanes);
        self.values.levels.push((code.own.level, value));
        if let (true, Step::Lanes { lanes, .. }) = (code.own.repeats_last, &code.own.step) {
            let last = steps(&mut self.values, code).last;
            self.values.open_spare_lanes(code.own.level, [value, last], *lanes);
        }
        self.in_branch(emit);
        self.values.levels.truncate(depth);
        self.values.spare_lanes = spare_lanes;
        self.groups = outer;
    }

    fn share(&mut self, code: &For, Steps { first, last, step }: Steps) {
        let level = (!code.own.is_parallel)
            .then(|| sole_loop(&code.body).expect("threads keep pace along one loop").own.level);
        let team =
            Team { options: self.input.options, threads: self.input.threads.expect("they were counted") };
        let (shared, buffers) = (self.memory.buffers.clone(), &self.input.program.buffers);
        let take_buffers = |emitter: &mut Self, ticket: Value| {
            for buffer in buffers.iter().filter(|buffer| buffer.is_per_thread) {
                let (bytes, ir) = (emitter.values.guard.term(&buffer.room()), &emitter.values.ir);
                emitter
                    .memory
                    .buffers
                    .insert(buffer.array, ir.offset(shared[&buffer.array], ir.mul(ticket, bytes)));
            }
        };
        let part = team.share(self, [first, last, step], level, take_buffers, |emitter, pace, value| {
            emitter.pace = pace;
            let groups = emitter.groups.iter().copied().chain(group_of(code)).collect();
            emitter.at(code, value, groups, |emitter| emitter.emit(&code.body));
            emitter.pace = None;
        });
        self.memory.buffers = shared;
        self.threaded_parts.push(part);
    }
}

fn group_of(code: &For) -> Option<OpenGroup> {
    let member = code.own.level.member();
    match code.own.step {
        Step::Rows(count) => Some(OpenGroup { member, count, lanes: 1 }),
        Step::Lanes { lanes, vectors } => Some(OpenGroup { member, count: vectors, lanes }),
        Step::Point | Step::Tile(_) => None,
    }
}

/// The first and the last member for which anything in the body may run.
fn busy_members(values: &mut Values, group: OpenGroup, body: &Code) -> [Value; 2] {
    let stmts = body.statements().unwrap_or_default();
    let mut shared = stmts.first().map_or(Vec::new(), |first| first.place.domain.clone());
    shared.retain(|bound| {
        bound.has(group.member) && stmts.iter().all(|stmt| stmt.place.domain.contains(bound))
    });
    let Bounds { lower, upper } = Bounds::of(group.member, &shared);
    let (from, to, ir) = (bounds(values, &lower, true), bounds(values, &upper, false), &values.ir);
    [
        ir.extreme("smax", from.into_iter().chain([ir.int(0)])),
        ir.extreme("smin", to.into_iter().chain([ir.int(group.count * group.lanes - 1)])),
    ]
}

fn steps(values: &mut Values, code: &For) -> Steps {
    let mut side = |lists: &[Vec<Bound>], is_lower: bool| {
        let (inner, outer) = if is_lower { ("smax", "smin") } else { ("smin", "smax") };
        let lists: Vec<_> = lists.iter().map(|list| bounds(values, list, is_lower)).collect();
        values.ir.extreme(outer, lists.into_iter().map(|list| values.ir.extreme(inner, list)))
    };
    let (first, last) = (side(&code.lower, true), side(&code.upper, false));
    let step = match &code.own.step {
        Step::Tile(size) => values.scalar(&size.into()),
        step => values.ir.int(step.group().unwrap_or(1)),
    };
    let first = code.own.anchor.map_or(first, |anchor| {
        let (anchor, ir) = (values.scalar(&anchor.into()), &values.ir);
        ir.add(anchor, ir.mul(ir.floor_divide(ir.sub(first, anchor), step), step))
    });
    Steps { first, last, step }
}

fn bounds(values: &mut Values, bounds: &[Bound], round_up: bool) -> Vec<Value> {
    let each = |bound: &Bound| {
        let numerator = bound.numerator.clone() + if round_up { bound.divisor - 1 } else { 0 };
        let numerator = values.scalar(&(&numerator).into());
        values.ir.floor_divide(numerator, values.ir.int(bound.divisor))
    };
    bounds.iter().map(each).collect()
}

/// Whether an address is divided out or loaded only under a condition. LLVM 22's vectorizer can
/// then store through an address that it did not compute, if the first lane is idle.
fn has_conditional_address(model: &Model, code: &Code) -> bool {
    match code {
        Code::Run(stmt) => {
            let is_indirect = |access: &&Access| {
                !access.dynamics.is_empty() || matches!(model.array(access.array).storage, Storage::Rows(_))
            };
            !(stmt.place.when.is_empty() && stmt.place.domain.is_empty())
                && stmt.accesses(&model.exprs).iter().any(is_indirect)
        }
        Code::Sequence(parts) => parts.iter().any(|part| has_conditional_address(model, part)),
        Code::If(_, body)
        | Code::Declare(_, body)
        | Code::InTurn(body)
        | Code::Either { fast: body, .. }
        | Code::AllPass { general: body, .. } => has_conditional_address(model, body),
        Code::For(_) | Code::Device(_) => false,
    }
}

fn sole_loop(code: &Code) -> Option<&For> {
    match code {
        Code::If(_, body) => sole_loop(body),
        Code::For(own) => Some(own),
        _ => None,
    }
}
