//! Prints kernels as LLVM IR for NVIDIA's GPUs, and has LLVM make PTX of it.
//!
//! As text, since the parser of each version of LLVM knows the older names of its intrinsics. No operation
//! has a fast-math flag, so each comes out with `.rn`, which keeps the driver from fusing it.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use polly_plan::model::{Op, Ty};

use super::{Address, Instruction, Kernel, Operation, Space, Value, bits_of};
use crate::frontend::operations::OPCODES;

/// The driver compiles its PTX for every later GPU.
const OLDEST_GPU: &str = "sm_70";

/// None if the host's LLVM has no back end for it.
pub fn compile(kernels: &[Kernel]) -> Option<Result<String, String>> {
    let mut printer = Printer::default();
    for (number, kernel) in kernels.iter().enumerate() {
        printer.kernel = number;
        printer.write_kernel(kernel).expect("a string takes all");
    }
    let module = printer.declarations.into_iter().fold(printer.out, |text, line| text + &line);
    log::trace!("kernels:\n{module}; end of kernels");
    llvm_bridge::compile_to_ptx(&module, "default<O2>", OLDEST_GPU)
}

#[derive(Default)]
struct Printer {
    out: String,
    declarations: BTreeSet<String>,
    kernel: usize,
    names: usize,
}

fn name_of(ty: Ty) -> String {
    match ty {
        Ty::Float => "float".to_owned(),
        Ty::Double => "double".to_owned(),
        _ => format!("i{}", ty.bits()),
    }
}

fn typed(value: Value) -> String {
    format!("{} %{value}", name_of(value.ty))
}

impl Printer {
    fn write_kernel(&mut self, kernel: &Kernel) -> fmt::Result {
        let number = self.kernel;
        for (shared, (ty, cells)) in kernel.shared.iter().enumerate() {
            let array = format!("[{cells} x {}]", name_of(*ty));
            writeln!(
                self.out,
                "@shared_{number}_{shared} = internal addrspace(3) global {array} undef, align 16"
            )?;
        }
        let buffers =
            (0..kernel.buffers.len()).map(|buffer| format!("ptr addrspace(1) noalias align 16 %b{buffer}"));
        let parameters: Vec<_> =
            buffers.chain((0..kernel.scalars.len()).map(|scalar| format!("i64 %a{scalar}"))).collect();
        writeln!(
            self.out,
            "define ptx_kernel void @kernel_{number}({}) convergent nounwind {{",
            parameters.join(", ")
        )?;
        for (variable, ty) in kernel.variables.iter().enumerate() {
            writeln!(self.out, "%r{variable} = alloca {}", name_of(*ty))?;
        }
        self.write_list(&kernel.body)?;
        writeln!(self.out, "ret void\n}}")
    }

    fn new_name(&mut self) -> String {
        self.names += 1;
        format!("t{}", self.names)
    }

    fn write_list(&mut self, list: &[Instruction]) -> fmt::Result {
        list.iter().try_for_each(|instruction| self.write(instruction))
    }

    fn write(&mut self, instruction: &Instruction) -> fmt::Result {
        match instruction {
            Instruction::Define(value, operation) => {
                let text = self.operation(operation, value.ty)?;
                writeln!(self.out, "%{value} = {text}")
            }
            Instruction::Set(variable, value) => {
                writeln!(self.out, "store {}, ptr %r{variable}", typed(*value))
            }
            Instruction::Store(address, value) => {
                let pointer = self.pointer(*address)?;
                writeln!(self.out, "store {}, {pointer}, align {}", typed(*value), value.ty.bytes())
            }
            Instruction::Raise(address) => {
                let (pointer, unused) = (self.pointer(*address)?, self.new_name());
                writeln!(self.out, "%{unused} = atomicrmw or {pointer}, i32 1 monotonic")
            }
            Instruction::If(condition, then, otherwise) => {
                let name = self.new_name();
                writeln!(self.out, "br i1 %{condition}, label %{name}.then, label %{name}.else")?;
                for (side, list) in [("then", then), ("else", otherwise)] {
                    writeln!(self.out, "{name}.{side}:")?;
                    self.write_list(list)?;
                    writeln!(self.out, "br label %{name}.after")?;
                }
                writeln!(self.out, "{name}.after:")
            }
            Instruction::Loop { counter, first, last, step, body } => {
                let name = self.new_name();
                writeln!(
                    self.out,
                    "br label %{name}.start\n{name}.start:\nbr label %{name}.test\n{name}.test:"
                )?;
                writeln!(
                    self.out,
                    "%{counter} = phi i64 [%{first}, %{name}.start], [%{name}.next, %{name}.latch]"
                )?;
                writeln!(self.out, "%{name}.runs = icmp sle i64 %{counter}, %{last}")?;
                writeln!(
                    self.out,
                    "br i1 %{name}.runs, label %{name}.body, label %{name}.after\n{name}.body:"
                )?;
                self.write_list(body)?;
                writeln!(
                    self.out,
                    "br label %{name}.latch\n{name}.latch:\n%{name}.next = add nsw i64 %{counter}, {step}"
                )?;
                writeln!(self.out, "br label %{name}.test\n{name}.after:")
            }
            Instruction::Barrier => {
                let call = self.call("nvvm.barrier0", "void", &[]);
                writeln!(self.out, "{call}")
            }
        }
    }

    /// With its type.
    fn pointer(&mut self, Address(space, offset): Address) -> Result<String, fmt::Error> {
        let (ty, base) = match space {
            Space::Global(buffer) => ("ptr addrspace(1)", format!("%b{buffer}")),
            Space::Shared(shared) => ("ptr addrspace(3)", format!("@shared_{}_{shared}", self.kernel)),
        };
        let name = self.new_name();
        writeln!(self.out, "%{name} = getelementptr inbounds i8, {ty} {base}, i64 %{offset}")?;
        Ok(format!("{ty} %{name}"))
    }

    fn call(&mut self, intrinsic: &str, result: &str, args: &[Value]) -> String {
        let list = |show: fn(&Value) -> String| args.iter().map(show).collect::<Vec<_>>().join(", ");
        self.declarations
            .insert(format!("declare {result} @llvm.{intrinsic}({})\n", list(|arg| name_of(arg.ty))));
        format!("call {result} @llvm.{intrinsic}({})", list(|arg| typed(*arg)))
    }

    fn operation(&mut self, operation: &Operation, ty: Ty) -> Result<String, fmt::Error> {
        let result = name_of(ty);
        Ok(match operation {
            Operation::Const(bits) => format!("bitcast i{} {} to {result}", ty.bits(), bits_of(*bits, ty)),
            Operation::Scalar(scalar) => format!("bitcast i64 %a{scalar} to i64"),
            Operation::Block => self.call("nvvm.read.ptx.sreg.ctaid.x", &result, &[]),
            Operation::Thread => self.call("nvvm.read.ptx.sreg.tid.x", &result, &[]),
            Operation::Get(variable) => format!("load {result}, ptr %r{variable}"),
            Operation::Load(address) => {
                format!("load {result}, {}, align {}", self.pointer(*address)?, ty.bytes())
            }
            Operation::Apply(Op::Intrinsic(name), args) => self.call(
                &format!("{name}.{}{}", if ty.is_float() { 'f' } else { 'i' }, ty.bits()),
                &result,
                args,
            ),
            Operation::Apply(op, args) => {
                let name = mnemonic(*op);
                match args[..] {
                    [only] if matches!(op, Op::FNeg | Op::Freeze) => format!("{name} {}", typed(only)),
                    [only] => format!("{name} {} to {result}", typed(only)),
                    [left, right] => format!("{name} {}, %{right}", typed(left)),
                    _ => format!("{name} {}", Vec::from_iter(args.iter().copied().map(typed)).join(", ")),
                }
            }
        })
    }
}

fn mnemonic(op: Op) -> String {
    match op {
        Op::ICmp(predicate) => format!("icmp {predicate}"),
        Op::FCmp(predicate) => format!("fcmp {predicate}"),
        _ => {
            let (opcode, _) = OPCODES.iter().find(|(_, own)| *own == op).expect("it came from an opcode");
            format!("{opcode:?}").trim_start_matches("LLVM").to_lowercase()
        }
    }
}
