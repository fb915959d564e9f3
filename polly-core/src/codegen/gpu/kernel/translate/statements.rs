//! The statements of a kernel: their values, loads and stores.

use polly_plan::model::{Access, Expr, ExprId, NO_NANS, Op, Stmt, Ty};
use rustc_hash::FxHashMap;

use super::Translator;
use crate::codegen::gpu::buffers::Home;
use crate::codegen::gpu::kernel::{Address, Instruction, Operation, Scalar, Value};

/// One member of a thread, on its way through a statement.
struct Instance {
    member: i64,
    known: FxHashMap<ExprId, Value>,
}

/// A pointer is only carried along, as the host's address.
pub fn on_device(ty: Ty) -> Ty {
    if ty == Ty::Pointer { Ty::INDEX } else { ty }
}

impl Translator<'_> {
    pub(super) fn run(&mut self, stmt: &Stmt, member: i64) {
        let mut instance = Instance { member, known: FxHashMap::default() };
        self.within(&stmt.place.domain, member, |own| own.run_when(stmt, &stmt.place.when, &mut instance));
    }

    pub(super) fn all_pass(&mut self, tests: &[ExprId]) -> Value {
        let mut results = Vec::new();
        for member in 0..self.member_count() {
            let mut instance = Instance { member, known: FxHashMap::default() };
            results.extend(tests.iter().map(|&test| self.evaluate(test, &mut instance)));
        }
        results.into_iter().reduce(|a, b| self.builder.binary(Op::And, a, b)).expect("a test")
    }

    fn run_when(&mut self, stmt: &Stmt, conditions: &[ExprId], instance: &mut Instance) {
        let Some((&condition, rest)) = conditions.split_first() else {
            let value = self.evaluate(stmt.value, instance);
            return self.store(&stmt.target, value, instance);
        };
        let holds = self.evaluate(condition, instance);
        self.when(holds, |own| own.run_when(stmt, rest, instance));
    }

    fn evaluate(&mut self, expr: ExprId, instance: &mut Instance) -> Value {
        if let Some(&known) = instance.known.get(&expr) {
            return known;
        }
        let (exprs, ty) = (&self.model.exprs, on_device(self.model.exprs[expr].ty()));
        let value = match &exprs[expr] {
            Expr::Const(_, bits) => self.builder.constant(ty, *bits),
            Expr::Input(_, input) => {
                let word = self.builder.scalar(Scalar::Input(*input));
                self.builder.convert(word, ty, Op::ZExt)
            }
            Expr::Index(_, poly) => {
                let word = self.index(poly, instance.member);
                self.builder.convert(word, ty, Op::SExt)
            }
            Expr::NonZero(form) => {
                let word = self.index(&form.into(), instance.member);
                self.builder.with(Op::ICmp("ne"), word, 0)
            }
            Expr::Load(access) => self.load(access, instance),
            Expr::Apply { op: Op::CheckedSqrt(_), args, .. } => {
                let argument = self.evaluate(args[0], instance);
                let is_negative = self.builder.with(Op::FCmp("olt"), argument, 0);
                self.when(is_negative, |own| {
                    let flag = own.cell(own.buffers.errno_cell());
                    own.builder.push(Instruction::Raise(flag));
                });
                self.builder.apply(Op::Intrinsic("sqrt"), ty, &[argument])
            }
            // The only call that is admitted: an invariant root, of which the guard shows that it keeps `errno`.
            Expr::Apply { op: Op::Call(..), args, .. } => {
                let argument = self.evaluate(args[0], instance);
                self.builder.apply(Op::Intrinsic("sqrt"), ty, &[argument])
            }
            Expr::Apply { op, flags, args, .. } => {
                let last = &exprs[args[args.len() - 1]];
                let ends_in_number = flags & NO_NANS != 0
                    || matches!(last, Expr::Const(..))
                    || matches!(last.op(), Some(Op::SiToFp | Op::UiToFp));
                let args: Vec<_> = args.iter().map(|&arg| self.evaluate(arg, instance)).collect();
                self.builder.operation(self.host, *op, ty, &args, ends_in_number)
            }
        };
        instance.known.insert(expr, value);
        value
    }

    fn load(&mut self, access: &Access, instance: &mut Instance) -> Value {
        let ty = on_device(access.ty);
        if let Some(variables) = self.registers.get(&access.array) {
            return self.builder.define(Operation::Get(variables[instance.member as usize]), ty);
        }
        let (pieces, whole) = (self.pieces(access, instance), Ty::Int(8 * ty.bytes() as u32));
        let builder = &mut self.builder;
        let parts: Vec<_> =
            pieces.iter().map(|&(address, ty)| builder.define(Operation::Load(address), ty)).collect();
        let joined = parts.into_iter().rev().reduce(|high, low| {
            let [wide_high, wide_low] = [high, low].map(|part| builder.convert(part, whole, Op::ZExt));
            let shifted = builder.with(Op::Shl, wide_high, low.ty.bits().into());
            builder.binary(Op::Or, shifted, wide_low)
        });
        builder.convert(joined.expect("a piece"), ty, Op::ZExt)
    }

    fn store(&mut self, access: &Access, value: Value, instance: &mut Instance) {
        if let Some(variables) = self.registers.get(&access.array) {
            return self.builder.push(Instruction::Set(variables[instance.member as usize], value));
        }
        for (number, (address, ty)) in (0..).zip(self.pieces(access, instance)) {
            let mut part = value;
            if number > 0 {
                let bits = self.builder.convert(value, Ty::Int(8 * value.ty.bytes() as u32), Op::ZExt);
                part = self.builder.with(Op::LShr, bits, number * i64::from(ty.bits()));
            }
            let part = self.builder.convert(part, ty, Op::ZExt);
            self.builder.push(Instruction::Store(address, part));
        }
    }

    /// The aligned parts of a cell, lowest first.
    fn pieces(&mut self, access: &Access, instance: &mut Instance) -> Vec<(Address, Ty)> {
        let whole = stored_as(access.ty);
        if let Some(&space) = self.shared.get(&access.array) {
            return vec![(Address(space, self.index(&access.offset, instance.member)), whole)];
        }
        let number = match self.buffers.home_of(access.array) {
            Home::Cell(cell) => return vec![(self.cell(cell), whole)],
            Home::Buffer(number) => number,
        };
        let dynamics: Vec<_> =
            access.dynamics.iter().map(|own| (own.var, self.evaluate(own.value, instance))).collect();
        for (var, value) in dynamics {
            self.values.insert(var, self.builder.convert(value, Ty::INDEX, Op::SExt));
        }
        let (buffer, mut offset) = (&self.buffers.all[number], self.index(&access.offset, instance.member));
        if let Some(row) = buffer.row_of(self.model, access) {
            let (row, pitch) =
                (self.index(&row, instance.member), self.builder.scalar(Scalar::Pitch(number)));
            let rows = self.builder.binary(Op::Mul, row, pitch);
            offset = self.builder.binary(Op::Add, rows, offset);
        }
        if buffer.span().is_some() {
            let shift = self.builder.scalar(Scalar::Shift(number));
            offset = self.builder.binary(Op::Add, shift, offset);
        }
        let (space, ty) = (self.builder.buffer(number), buffer.piece_of(access).unwrap_or(whole));
        let mut start = |piece: i64| {
            if piece == 0 { offset } else { self.builder.with(Op::Add, offset, piece * ty.bytes()) }
        };
        (0..whole.bytes() / ty.bytes()).map(|piece| (Address(space, start(piece)), ty)).collect()
    }

    fn cell(&mut self, cell: usize) -> Address {
        Address(self.builder.buffer(self.buffers.number_of_cells()), self.builder.int(8 * cell as i64))
    }
}

/// A condition takes a byte.
pub fn stored_as(ty: Ty) -> Ty {
    if ty.is_float() { ty } else { Ty::Int(8 * ty.bytes() as u32) }
}
