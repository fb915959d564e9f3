//! Small conveniences over the builder, and the model's operations as instructions.

use std::ops::Deref;

use llvm_bridge::{Block, Builder, Function, IntPredicate, Location, Opcode, Type, Value};
use polly_plan::model::{Op, Ty};

use crate::frontend::operations::{
    CONVERTING_INTRINSICS, FLAGGED_INTRINSICS, FLOAT_PREDICATES, INT_PREDICATES, OPCODES,
};
use crate::frontend::region::DONE;

pub struct Ir(pub Builder);

impl Deref for Ir {
    type Target = Builder;
    fn deref(&self) -> &Builder {
        &self.0
    }
}

impl Ir {
    pub fn new(function: Function, location: Option<Location>) -> Self {
        let ir = Self(Builder::new(function));
        ir.set_location(location);
        ir
    }

    /// Another builder at the end of the present block.
    pub fn fork(&self) -> Self {
        let ir = Self::new(self.function(), self.location());
        ir.move_to(self.block());
        ir
    }

    /// Another builder, before an instruction.
    pub fn before(&self, instruction: Value) -> Self {
        let ir = Self::new(self.function(), None);
        ir.move_before(instruction);
        ir
    }

    /// Another builder, at the end of the function's first block.
    pub fn at_entry(&self) -> Self {
        self.before(self.function().blocks().next().expect("an entry").terminator())
    }

    pub fn ty(&self, ty: Ty) -> Type {
        match ty {
            Ty::Int(bits) => self.int_type(bits),
            Ty::Float => self.float_type(),
            Ty::Double => self.double_type(),
            Ty::Pointer => self.pointer_type(),
        }
    }

    pub fn int(&self, value: i64) -> Value {
        self.int_type(64).int(value)
    }

    pub fn truth(&self, value: bool) -> Value {
        self.int_type(1).int(value.into())
    }

    pub fn constant(&self, ty: Ty, bits: i64) -> Value {
        match ty {
            Ty::Pointer => self.pointer_type().zero(),
            _ => self.cast(Opcode::LLVMBitCast, self.int_type(ty.bits()).int(bits), self.ty(ty)),
        }
    }

    pub fn add(&self, left: Value, right: Value) -> Value {
        match (left.as_int(), right.as_int()) {
            (Some(0), _) => right,
            (_, Some(0)) => left,
            _ => self.binary(Opcode::LLVMAdd, left, right),
        }
    }

    pub fn sub(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::LLVMSub, left, right)
    }

    pub fn mul(&self, left: Value, right: Value) -> Value {
        match (left.as_int(), right.as_int()) {
            (Some(1), _) => right,
            (_, Some(1)) => left,
            _ => self.binary(Opcode::LLVMMul, left, right),
        }
    }

    pub fn all(&self, conditions: impl IntoIterator<Item = Value>) -> Value {
        let open = conditions.into_iter().filter(|condition| condition.as_int() != Some(-1));
        open.reduce(|all, next| self.binary(Opcode::LLVMAnd, all, next)).unwrap_or_else(|| self.truth(true))
    }

    pub fn not(&self, condition: Value) -> Value {
        self.binary(Opcode::LLVMXor, condition, condition.ty().int(1))
    }

    pub fn at_most(&self, left: Value, right: Value) -> Value {
        self.compare(IntPredicate::LLVMIntSLE, left, right)
    }

    /// `smin` or `smax` of at least one value.
    pub fn extreme(&self, name: &str, values: impl IntoIterator<Item = Value>) -> Value {
        values
            .into_iter()
            .reduce(|best, next| self.intrinsic(name, &[best.ty()], &[best, next]))
            .expect("a value")
    }

    /// Rounds down. The divisor must be positive.
    pub fn floor_divide(&self, dividend: Value, divisor: Value) -> Value {
        match divisor.as_int().map(|divisor| divisor as u64) {
            Some(1) => dividend,
            Some(power) if power.is_power_of_two() => {
                self.binary(Opcode::LLVMAShr, dividend, self.int(power.ilog2().into()))
            }
            _ => {
                let sign = self.binary(Opcode::LLVMAShr, dividend, self.int(63));
                let flip = |value| self.binary(Opcode::LLVMXor, value, sign);
                flip(self.binary(Opcode::LLVMUDiv, flip(dividend), divisor))
            }
        }
    }

    pub fn address(&self, pointer: Value) -> Value {
        self.cast(Opcode::LLVMPtrToInt, pointer, self.int_type(64))
    }

    /// Asks for a line in the second-level cache. Any address is harmless.
    pub fn prefetch(&self, address: Value) {
        let [read, second_level, data] = [0, 2, 1].map(|code| self.int_type(32).int(code));
        self.intrinsic("prefetch", &[address.ty()], &[address, read, second_level, data]);
    }

    /// Whether any lane of a mask is set.
    pub fn any(&self, mask: Value) -> Value {
        let Some(lanes) = mask.ty().lanes() else { return mask };
        let bits = self.cast(Opcode::LLVMBitCast, mask, self.int_type(lanes));
        self.compare(IntPredicate::LLVMIntNE, bits, bits.ty().zero())
    }

    /// Starts the code that runs only if the condition holds. Returns the block to `rejoin`.
    pub fn begin_if(&self, condition: Value) -> Block {
        let (then, after) = (self.new_block("polly.then"), self.new_block("polly.after"));
        self.branch(condition, then, after);
        self.move_to(then);
        after
    }

    pub fn rejoin(&self, after: Block) {
        self.jump(after);
        self.move_to(after);
    }

    /// A plain loop over `first..=last` that LLVM leaves as it is.
    pub fn count(&self, first: Value, last: Value, body: impl FnOnce(Value)) {
        let after = self.begin_if(self.at_most(first, last));
        let (entry, header) = (self.block(), self.new_block("polly.loop"));
        self.rejoin(header);
        let counter = self.phi(first.ty(), &[(first, entry)]);
        body(counter);
        let next = self.add_nsw(counter, self.int(1));
        counter.add_incoming(next, self.block());
        self.branch(self.at_most(next, last), header, after);
        mark_loop(self.block(), true);
        self.move_to(after);
    }

    /// Calls a function of the C library, and leaves `errno` as it was.
    pub fn call_keeping_errno(&self, name: &str, result: Type, arguments: &[Value]) -> Value {
        let errno = self.errno();
        let saved = self.load(self.int_type(32), errno, 4);
        let value = self.call(name, result, arguments);
        self.store(saved, errno, 4);
        value
    }

    /// Prints to standard error, through names that ISO C reserves: programs have their own `dprintf`.
    pub fn print(&self, format: &str, values: &[Value]) {
        let name = if self.function().target_triple().contains("linux") { "stderr" } else { "__stderrp" };
        let stream =
            self.load(self.pointer_type(), self.external_variable(name, self.pointer_type(), false), 8);
        self.call_variadic(
            "fprintf",
            self.int_type(32),
            &[&[stream, self.string(format)], values].concat(),
            Some(2),
        );
    }

    pub fn errno(&self) -> Value {
        self.call("__errno_location", self.pointer_type(), &[])
    }

    /// An operation other than a call, on scalars or on vectors of one length. Flags that make
    /// poison are not carried over. With `speculative`, a division cannot trap.
    pub fn operation(&self, op: Op, ty: Ty, args: &[Value], speculative: bool) -> Value {
        let result = args
            .iter()
            .find_map(|arg| arg.ty().lanes())
            .map_or(self.ty(ty), |lanes| self.ty(ty).vector(lanes));
        let opcode = || OPCODES.iter().find(|entry| entry.1 == op).expect("it came from an opcode").0;
        match op {
            Op::ICmp(name) => self.compare(
                INT_PREDICATES.iter().find(|entry| entry.1 == name).expect("listed").0,
                args[0],
                args[1],
            ),
            Op::FCmp(name) => self.compare_floats(
                FLOAT_PREDICATES.iter().find(|entry| entry.1 == name).expect("listed").0,
                args[0],
                args[1],
            ),
            Op::Select => self.select(args[0], args[1], args[2]),
            Op::Freeze => self.freeze(args[0]),
            Op::FNeg => self.negate_float(args[0]),
            Op::Offset => self.offset(args[0], args[1]),
            Op::Intrinsic(name) if FLAGGED_INTRINSICS.contains(&name) => {
                self.intrinsic(name, &[result], &[args[0], self.truth(false)])
            }
            Op::Intrinsic(name) if CONVERTING_INTRINSICS.contains(&name) => {
                self.intrinsic(name, &[result, args[0].ty()], args)
            }
            Op::Intrinsic(name) => self.intrinsic(name, &[result], args),
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem if speculative => {
                let (dividend, divisor) = (
                    self.freeze(args[0]),
                    if args[1].is_constant() { args[1] } else { self.freeze(args[1]) },
                );
                let equals = |value: i64| self.compare(IntPredicate::LLVMIntEQ, divisor, result.int(value));
                let is_minus_one = if matches!(op, Op::SDiv | Op::SRem) { equals(-1) } else { equals(0) };
                let safe =
                    self.select(self.binary(Opcode::LLVMOr, equals(0), is_minus_one), result.int(1), divisor);
                let value = self.binary(opcode(), dividend, safe);
                if op == Op::SDiv {
                    self.select(is_minus_one, self.sub(result.zero(), dividend), value)
                } else {
                    value
                }
            }
            _ if args.len() == 1 => self.cast(opcode(), args[0], result),
            _ => self.binary(opcode(), args[0], args[1]),
        }
    }

    /// The same floating-point value, about which LLVM knows nothing.
    pub fn fence(&self, value: Value) -> Value {
        self.intrinsic("arithmetic.fence", &[value.ty()], &[value])
    }
}

/// Keeps a second run of the pass away from the loop and, if it is `finished`, LLVM's passes too.
pub fn mark_loop(latch: Block, finished: bool) {
    latch.add_loop_property(DONE, None);
    if finished {
        latch.add_loop_property("llvm.loop.unroll.disable", None);
        latch.add_loop_property("llvm.loop.isvectorized", Some((32, 1)));
    }
}
