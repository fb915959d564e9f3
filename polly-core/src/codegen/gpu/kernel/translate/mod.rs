//! From the lowered body of a launch to a kernel: here its indices and control flow.

mod statements;

use polly_plan::lower::{Code, DeviceCode, Fill, For, Launch};
use polly_plan::math::{Aff, Bound, Poly, Var};
use polly_plan::model::{ArrayId, Model, Op, Ty};
use polly_plan::plan::Step;
use rustc_hash::FxHashMap;
use statements::{on_device, stored_as};

use super::builder::Builder;
use super::{Arithmetic, Instruction, Kernel, Operation, Scalar, Space, Value};
use crate::codegen::gpu::buffers::Buffers;

pub fn translate(model: &Model, buffers: &Buffers, host: Arithmetic, launch: &Launch) -> Kernel {
    let (builder, values, threads, groups, registers, shared) = Default::default();
    let mut translator = Translator {
        model,
        buffers,
        host,
        builder,
        values,
        threads,
        groups,
        registers,
        shared,
        is_in_loop: false,
    };
    translator.find_place(launch);
    translator.code(&launch.body);
    translator.builder.kernel
}

struct Translator<'a> {
    model: &'a Model,
    buffers: &'a Buffers,
    host: Arithmetic,
    builder: Builder,
    /// The variables that the kernel gives their values. The host passes all others.
    values: FxHashMap<Var, Value>,
    /// The levels of threads, as sums in which the block's part can cancel.
    threads: FxHashMap<Var, Poly>,
    /// Member variables, with their counts.
    groups: Vec<(Var, i64)>,
    /// A variable for each member.
    registers: FxHashMap<ArrayId, Vec<usize>>,
    shared: FxHashMap<ArrayId, Space>,
    is_in_loop: bool,
}

impl Translator<'_> {
    /// Gives the levels of the grid their values.
    fn find_place(&mut self, launch: &Launch) {
        let builder = &mut self.builder;
        builder.kernel.threads = launch.thread_count();
        let counts: Vec<_> =
            (0..launch.blocks.len()).map(|axis| builder.scalar(Scalar::Blocks(axis))).collect();
        let block = builder.define(Operation::Block, Ty::Int(32));
        for (axis, (own, position)) in launch.blocks.iter().zip(self.digits(block, &counts)).enumerate() {
            let (first, offset) =
                (self.builder.scalar(Scalar::First(axis)), self.builder.with(Op::Mul, position, own.step));
            self.values.insert(own.level, self.builder.binary(Op::Add, first, offset));
        }
        let counts: Vec<_> = launch.threads.iter().map(|axis| self.builder.int(axis.count)).collect();
        let thread = self.builder.define(Operation::Thread, Ty::Int(32));
        for (own, position) in launch.threads.iter().zip(self.digits(thread, &counts)) {
            let number = Var::Unknown(own.level.index() as u32);
            self.values.insert(number, position);
            self.threads.insert(own.level, Poly::from(number) * own.members + own.tile);
            self.groups.extend((own.members > 1).then_some((own.level.member(), own.members)));
        }
    }

    /// A number below the product of the counts, as a position along each. A GPU divides fast only in 32 bits.
    fn digits(&mut self, number: Value, counts: &[Value]) -> Vec<Value> {
        let builder = &mut self.builder;
        let (mut rest, mut digits) = (builder.convert(number, Ty::Int(32), Op::ZExt), Vec::new());
        for (axis, &count) in counts.iter().enumerate().rev() {
            let mut digit = rest;
            if axis > 0 {
                let count = builder.convert(count, Ty::Int(32), Op::ZExt);
                rest = builder.binary(Op::UDiv, rest, count);
                let whole = builder.binary(Op::Mul, rest, count);
                digit = builder.binary(Op::Sub, digit, whole);
            }
            digits.insert(0, builder.convert(digit, Ty::INDEX, Op::ZExt));
        }
        digits
    }

    fn code(&mut self, code: &Code) {
        match code {
            Code::Sequence(parts) => parts.iter().for_each(|part| self.code(part)),
            Code::If(constraints, body) => self.within(constraints, 0, |own| own.code(body)),
            Code::For(own) => self.repeat(own),
            Code::Declare(register, body) => {
                let variables =
                    (0..self.member_count()).map(|_| self.builder.variable(on_device(register.ty)));
                self.registers.insert(register.array, variables.collect());
                self.code(body);
            }
            Code::Run(stmt) => (0..self.member_count()).for_each(|member| self.run(stmt, member)),
            // A second version pays only where members repeat their tests many times.
            Code::Either { usual, fast, general }
                if self.is_in_loop
                    && self.member_count() > 1
                    && let Some(is_usual) = self.holds(usual, 0) =>
            {
                let [then, otherwise] = [fast, general].map(|part| self.list(|own| own.code(part)));
                self.builder.push(Instruction::If(is_usual, then, otherwise));
            }
            Code::Either { general: body, .. } | Code::InTurn(body) => self.code(body),
            // Here the general version is no stand-in: it is empty if a test has moved out of a loop.
            Code::AllPass { tests, fast, general } => {
                let all_pass = self.all_pass(tests);
                let [then, otherwise] = [fast, general].map(|part| self.list(|own| own.code(part)));
                self.builder.push(Instruction::If(all_pass, then, otherwise));
            }
            Code::Device(own) => match &**own {
                DeviceCode::Fill(fill) => self.fill(fill),
                DeviceCode::Barrier => self.builder.push(Instruction::Barrier),
                DeviceCode::Launch(_) => unreachable!("the checker allows no kernel in a kernel"),
            },
        }
    }

    fn member_count(&self) -> i64 {
        self.groups.iter().map(|(_, count)| count).product()
    }

    fn list(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Instruction> {
        let outer = self.builder.begin_list();
        write(self);
        self.builder.end_list(outer)
    }

    fn when(&mut self, condition: Value, write: impl FnOnce(&mut Self)) {
        let then = self.list(write);
        self.builder.push(Instruction::If(condition, then, Vec::new()));
    }

    fn within(&mut self, constraints: &[Aff], member: i64, write: impl FnOnce(&mut Self)) {
        match self.holds(constraints, member) {
            Some(condition) => self.when(condition, write),
            None => write(self),
        }
    }

    /// None if there is nothing to test.
    fn holds(&mut self, constraints: &[Aff], member: i64) -> Option<Value> {
        constraints.iter().fold(None, |all, constraint| {
            let margin = self.index(&constraint.into(), member);
            let holds = self.builder.with(Op::ICmp("sge"), margin, 0);
            Some(all.map_or(holds, |all| self.builder.binary(Op::And, all, holds)))
        })
    }

    fn repeat(&mut self, code: &For) {
        let (first, last) = (self.limit(&code.lower, true), self.limit(&code.upper, false));
        let step =
            if let Step::Tile(size) = &code.own.step { size.as_constant().expect("a fixed tile") } else { 1 };
        let (counter, was_in_loop) =
            (self.builder.fresh(Ty::INDEX), std::mem::replace(&mut self.is_in_loop, true));
        self.values.insert(code.own.level, counter);
        let body = self.list(|own| own.code(&code.body));
        self.builder.push(Instruction::Loop { counter, first, last, step, body });
        self.is_in_loop = was_in_loop;
    }

    /// The loosest among the tightest bounds of each list.
    fn limit(&mut self, lists: &[Vec<Bound>], is_lower: bool) -> Value {
        let [tighter, looser] = if is_lower { ["smax", "smin"] } else { ["smin", "smax"] }.map(Op::Intrinsic);
        let mut tightest = Vec::new();
        for list in lists {
            let each = |Bound { numerator, divisor }: &Bound| {
                let rounded = numerator.clone() + if is_lower { divisor - 1 } else { 0 };
                let dividend = self.index(&(&rounded).into(), 0);
                self.builder.floor_divide(dividend, *divisor)
            };
            let bounds: Vec<_> = list.iter().map(each).collect();
            tightest.extend(bounds.into_iter().reduce(|a, b| self.builder.binary(tighter, a, b)));
        }
        tightest.into_iter().reduce(|a, b| self.builder.binary(looser, a, b)).expect("a loop has bounds")
    }

    fn fill(&mut self, fill: &Fill) {
        let shared = &mut self.builder.kernel.shared;
        self.shared.insert(fill.copy, Space::Shared(shared.len()));
        shared.push((stored_as(fill.ty), fill.cells));
        // Every thread takes the same number of turns, so that the loop can be unrolled.
        let (threads, points) =
            (self.builder.kernel.threads, fill.axes.iter().map(|(_, extent)| extent).product::<i64>());
        assert_eq!(points % threads, 0, "the threads divide a copy evenly");
        let (groups, counter) = (std::mem::take(&mut self.groups), self.builder.fresh(Ty::INDEX));
        let thread = self.builder.define(Operation::Thread, Ty::Int(32));
        let thread = self.builder.convert(thread, Ty::INDEX, Op::ZExt);
        let body = self.list(|own| {
            let point = own.builder.binary(Op::Add, counter, thread);
            let extents = fill.axes.map(|(_, extent)| own.builder.int(extent));
            let positions = own.digits(point, &extents);
            own.values.extend(fill.axes.iter().map(|(level, _)| *level).zip(positions));
            own.code(&fill.body);
        });
        let (first, last) = (self.builder.int(0), self.builder.int(points - 1));
        self.builder.push(Instruction::Loop { counter, first, last, step: threads, body });
        self.groups = groups;
    }

    /// What all members share comes first, so that it is computed once.
    fn index(&mut self, poly: &Poly, member: i64) -> Value {
        let poly = poly.map(&|var| self.threads.get(&var).cloned());
        let position = |var: Var| {
            let group = self.groups.iter().position(|(own, _)| *own == var)?;
            let faster: i64 = self.groups[group + 1..].iter().map(|(_, count)| count).product();
            Some((member / faster % self.groups[group].1).into())
        };
        let common =
            poly.filter(|monomial, _| !monomial.is_empty() && !monomial.iter().any(|var| var.is_member()));
        let own = (poly - &common).map(&position);
        let mut sum = None;
        for (monomial, coefficient) in common.terms().chain(own.terms()) {
            let mut factors = Vec::from_iter(
                (coefficient != 1 || monomial.is_empty()).then(|| self.builder.int(coefficient)),
            );
            for var in monomial {
                factors.push(
                    self.values.get(var).copied().unwrap_or_else(|| self.builder.scalar(Scalar::Var(*var))),
                );
            }
            let product =
                factors.into_iter().reduce(|a, b| self.builder.binary(Op::Mul, a, b)).expect("a factor");
            sum = Some(sum.map_or(product, |sum| self.builder.binary(Op::Add, sum, product)));
        }
        sum.unwrap_or_else(|| self.builder.int(0))
    }
}
