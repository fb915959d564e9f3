//! Runs a lowered program as the emitted code would.
//!
//! A new kind of [`Code`] gets its meaning in `ProgramRun::code`, and a new [`Step`] in `ProgramRun::iteration`.

use super::Trap;
use super::evaluate::Interpreter;
use crate::lower::{Code, For, Program};
use crate::math::Var;
use crate::model::{ExprId, Stmt};
use crate::plan::Step;

pub fn run(interpreter: &mut Interpreter, program: &Program) -> Result<(), Trap> {
    program.buffers.iter().for_each(|buffer| interpreter.add_buffer(buffer.array, &buffer.bytes));
    ProgramRun { interpreter, rows: Vec::new(), lanes: None, stores: 0 }.code(&program.code)
}

#[derive(Clone, Copy)]
struct OpenLanes {
    member: Var,
    lanes: i64,
    vectors: i64,
}

struct ProgramRun<'a, 'm> {
    interpreter: &'a mut Interpreter<'m>,
    /// The member and size of each open group of rows.
    rows: Vec<(Var, i64)>,
    lanes: Option<OpenLanes>,
    stores: usize,
}

impl ProgramRun<'_, '_> {
    fn code(&mut self, code: &Code) -> Result<(), Trap> {
        match code {
            Code::Sequence(parts) => parts.iter().try_for_each(|part| self.code(part)),
            Code::If(constraints, body) if self.interpreter.holds(constraints) => self.code(body),
            Code::If(..) => Ok(()),
            Code::Either { usual, fast, general } => {
                self.code(if self.interpreter.holds(usual) { fast } else { general })
            }
            Code::Declare(register, body) => {
                let members =
                    self.rows.iter().map(|&(member, _)| member).chain(self.lanes.map(|open| open.member));
                self.interpreter.declare(register.array, members.collect());
                self.code(body)
            }
            Code::AllPass { tests, fast, general } => {
                match self.all_pass(0, tests) {
                    Ok(all_pass) => self.code(if all_pass { fast } else { general }),
                    // The emitter freezes the test, so either way may be taken. That is harmless if no statement runs.
                    Err(trap @ Trap::Undefined(_)) => {
                        let before = self.stores;
                        [fast, general].into_iter().try_for_each(|way| self.code(way))?;
                        if self.stores == before { Ok(()) } else { Err(trap) }
                    }
                    Err(trap) => Err(trap),
                }
            }
            Code::InTurn(body) => {
                let Some(open) = self.lanes.take() else { return self.code(body) };
                for lane in 0..open.lanes * open.vectors {
                    self.interpreter.set(open.member, lane);
                    self.code(body)?;
                }
                self.lanes = Some(open);
                Ok(())
            }
            Code::Run(stmt) => self.rows_from(0, stmt),
            Code::For(own) => self.repeat(own),
            Code::Device(_) => unreachable!("kernels are tested on a device"),
        }
    }

    fn repeat(&mut self, code: &For) -> Result<(), Trap> {
        let (interpreter, own) = (&*self.interpreter, &code.own);
        let mut value =
            code.lower.iter().filter_map(|list| interpreter.first(list)).min().ok_or(Trap::TooLong)?;
        let last = code.upper.iter().filter_map(|list| interpreter.last(list)).max().ok_or(Trap::TooLong)?;
        let step = if let Step::Tile(size) = &own.step {
            interpreter.affine(size)
        } else {
            own.step.group().unwrap_or(1)
        };
        if let Some(anchor) = own.anchor {
            value -= (value - interpreter.affine(&anchor.into())).rem_euclid(step);
        }
        let mut iterations = Vec::new();
        while value <= last {
            self.interpreter.count_step()?;
            self.interpreter.set(own.level, value);
            let is_usual =
                !matches!(&code.body, Code::Either { usual, .. } if !self.interpreter.holds(usual));
            let is_single = !is_usual && (code.has_single_tail || own.unroll > 1);
            iterations.push((value, is_single));
            value += if is_single { 1 } else { step * own.unroll };
        }
        // Threads take independent iterations in any order.
        if own.is_threaded && own.is_parallel {
            iterations.reverse();
        }
        iterations
            .into_iter()
            .try_for_each(|(value, is_single)| self.iteration(code, value, last, is_single))?;
        self.interpreter.unset(own.level);
        self.interpreter.unset(own.level.member());
        Ok(())
    }

    fn iteration(&mut self, code: &For, value: i64, last: i64, is_single: bool) -> Result<(), Trap> {
        let (member, rows, lanes) = (code.own.level.member(), self.rows.len(), self.lanes);
        match code.own.step {
            _ if is_single => self.interpreter.unset(member),
            Step::Point | Step::Tile(_) => {}
            Step::Rows(count) => self.rows.push((member, count)),
            Step::Lanes { lanes, vectors } => {
                let lanes = if code.own.repeats_last { lanes.min(last - value + 1) } else { lanes };
                self.lanes = Some(OpenLanes { member, lanes, vectors });
            }
        }
        self.interpreter.set(code.own.level, value);
        self.code(&code.body)?;
        self.rows.truncate(rows);
        self.lanes = lanes;
        Ok(())
    }

    fn all_pass(&mut self, depth: usize, tests: &[ExprId]) -> Result<bool, Trap> {
        let lanes = self.lanes.map(|open| (open.member, open.lanes * open.vectors));
        let Some((member, count)) = self.rows.iter().copied().chain(lanes).nth(depth) else {
            return tests.iter().try_fold(true, |all, &test| Ok(self.interpreter.passes(test)? && all));
        };
        (0..count).try_fold(true, |all, value| {
            self.interpreter.set(member, value);
            Ok(self.all_pass(depth + 1, tests)? && all)
        })
    }

    /// Row by row and vector by vector. A vector reads all its lanes before it writes any.
    fn rows_from(&mut self, depth: usize, stmt: &Stmt) -> Result<(), Trap> {
        if let Some(&(member, count)) = self.rows.get(depth) {
            return (0..count).try_for_each(|row| {
                self.interpreter.set(member, row);
                self.rows_from(depth + 1, stmt)
            });
        }
        let (lanes, vectors) = self.lanes.map_or((1, 1), |open| (open.lanes, open.vectors));
        for vector in 0..vectors {
            let mut stores = Vec::new();
            for lane in 0..lanes {
                self.lanes.inspect(|open| self.interpreter.set(open.member, vector * lanes + lane));
                stores.extend(self.interpreter.prepare(stmt)?);
            }
            self.stores += stores.len();
            stores.into_iter().try_for_each(|store| self.interpreter.commit(store))?;
        }
        Ok(())
    }
}
