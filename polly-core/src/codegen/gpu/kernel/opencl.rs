//! Prints kernels as OpenCL C 1.2.
//!
//! Each integer is an unsigned one of 32 or 64 bits, with zeros above its own width, so none overflows.

use std::fmt::{self, Write};

use polly_plan::model::{Op, Ty};

use super::{Address, Instruction, Kernel, Operation, Space, Value, bits_of};

const PRELUDE: &str = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#pragma OPENCL FP_CONTRACT OFF\n";

pub fn print(kernels: &[Kernel]) -> String {
    let mut text = PRELUDE.to_owned();
    for (number, kernel) in kernels.iter().enumerate() {
        write_kernel(&mut text, number, kernel).expect("a string takes all");
    }
    text
}

fn write_kernel(out: &mut String, number: usize, kernel: &Kernel) -> fmt::Result {
    let buffers = (0..kernel.buffers.len()).map(|buffer| format!("global char *restrict b{buffer}"));
    let parameters: Vec<_> =
        buffers.chain((0..kernel.scalars.len()).map(|scalar| format!("ulong a{scalar}"))).collect();
    writeln!(out, "kernel __attribute__((reqd_work_group_size({}, 1, 1)))", kernel.threads)?;
    writeln!(out, "void kernel_{number}({}) {{", parameters.join(", "))?;
    for (shared, (ty, cells)) in kernel.shared.iter().enumerate() {
        writeln!(out, "local {} s{shared}[{cells}];", in_memory(*ty))?;
    }
    for (variable, ty) in kernel.variables.iter().enumerate() {
        writeln!(out, "{} r{variable};", in_register(*ty))?;
    }
    write_list(out, &kernel.body)?;
    writeln!(out, "}}")
}

fn write_list(out: &mut String, list: &[Instruction]) -> fmt::Result {
    list.iter().try_for_each(|instruction| match instruction {
        Instruction::Define(value, operation) => {
            writeln!(out, "{} {value} = {};", in_register(value.ty), expression(operation, value.ty))
        }
        Instruction::Set(variable, value) => writeln!(out, "r{variable} = {value};"),
        Instruction::Store(address, value) => writeln!(out, "*{} = {value};", pointer(*address, value.ty)),
        Instruction::Raise(address) => writeln!(out, "atomic_or({}, 1u);", pointer(*address, Ty::Int(32))),
        Instruction::If(condition, then, otherwise) => {
            writeln!(out, "if ({condition}) {{")?;
            write_list(out, then)?;
            if !otherwise.is_empty() {
                writeln!(out, "}} else {{")?;
                write_list(out, otherwise)?;
            }
            writeln!(out, "}}")
        }
        Instruction::Loop { counter, first, last, step, body } => {
            writeln!(
                out,
                "for (ulong {counter} = {first}; (long){counter} <= (long){last}; {counter} += {step}) {{"
            )?;
            write_list(out, body)?;
            writeln!(out, "}}")
        }
        Instruction::Barrier => writeln!(out, "barrier(CLK_LOCAL_MEM_FENCE);"),
    })
}

fn in_register(ty: Ty) -> &'static str {
    match ty {
        Ty::Float => "float",
        Ty::Double => "double",
        Ty::Int(..=32) => "uint",
        _ => "ulong",
    }
}

fn in_memory(ty: Ty) -> &'static str {
    match ty {
        Ty::Int(8) => "uchar",
        Ty::Int(16) => "ushort",
        _ => in_register(ty),
    }
}

fn pointer(Address(space, offset): Address, ty: Ty) -> String {
    match space {
        Space::Global(buffer) => format!("(global {} *)(b{buffer} + {offset})", in_memory(ty)),
        Space::Shared(shared) => format!("(local {} *)((local char *)s{shared} + {offset})", in_memory(ty)),
    }
}

fn literal(bits: i64, ty: Ty) -> String {
    format!("{}{}", bits_of(bits, ty), if ty.bits() > 32 { "ul" } else { "u" })
}

/// The signed type of a register, and its bits above the value's.
fn signed_register(ty: Ty) -> (&'static str, u32) {
    if ty.bits() > 32 { ("long", 64 - ty.bits()) } else { ("int", 32 - ty.bits()) }
}

fn signed(value: Value) -> String {
    match signed_register(value.ty) {
        (name, 0) => format!("({name}){value}"),
        (name, spare) => format!("(({name})({value} << {spare}) >> {spare})"),
    }
}

fn expression(operation: &Operation, ty: Ty) -> String {
    match operation {
        Operation::Const(bits) if ty.is_float() => format!("as_{}({})", in_register(ty), literal(*bits, ty)),
        Operation::Const(bits) => literal(*bits, ty),
        Operation::Scalar(scalar) => format!("a{scalar}"),
        Operation::Block => "get_group_id(0)".to_owned(),
        Operation::Thread => "get_local_id(0)".to_owned(),
        Operation::Get(variable) => format!("r{variable}"),
        Operation::Load(address) => format!("*{}", pointer(*address, ty)),
        Operation::Apply(op, args)
            if matches!(ty.bits(), 32 | 64) || matches!(op, Op::ICmp(_) | Op::FCmp(_)) =>
        {
            apply(*op, ty, args)
        }
        Operation::Apply(op, args) => format!("({}) & {}", apply(*op, ty, args), literal(-1, ty)),
    }
}

/// The assignment converts the result to its register.
fn apply(op: Op, ty: Ty, args: &[Value]) -> String {
    let (a, b) = (args[0], args[args.len() - 1]);
    let (plain, with_signs) =
        (|sign| format!("{a} {sign} {b}"), |sign| format!("{} {sign} {}", signed(a), signed(b)));
    match op {
        Op::Add | Op::FAdd => plain("+"),
        Op::Sub | Op::FSub => plain("-"),
        Op::Mul | Op::FMul => plain("*"),
        // OpenCL rounds these two correctly only for doubles, which have enough bits to be rounded again.
        Op::FDiv => format!("(double){a} / (double){b}"),
        Op::Intrinsic("sqrt") => format!("sqrt((double){a})"),
        Op::UDiv => plain("/"),
        Op::URem => plain("%"),
        Op::SDiv => with_signs("/"),
        Op::SRem => with_signs("%"),
        Op::Shl => plain("<<"),
        Op::LShr => plain(">>"),
        Op::AShr => format!("{} >> {b}", signed(a)),
        Op::And => plain("&"),
        Op::Or => plain("|"),
        Op::Xor => plain("^"),
        Op::FNeg => format!("-{a}"),
        Op::ICmp(name) if name.starts_with('s') => with_signs(relation(name)),
        Op::ICmp(name) => plain(relation(name)),
        Op::FCmp(name) => compare_floats(name, a, b),
        Op::Select => format!("{a} ? {} : {b}", args[1]),
        Op::Freeze | Op::Trunc | Op::ZExt | Op::FpTrunc | Op::FpExt | Op::UiToFp => a.to_string(),
        Op::SExt | Op::SiToFp => signed(a),
        Op::FpToSi => format!("({}){a}", signed_register(ty).0),
        Op::FpToUi => format!("({}){a}", in_register(ty)),
        Op::Bitcast => format!("as_{}({a})", in_register(ty)),
        Op::Intrinsic(name @ ("smin" | "smax")) => format!("{}({}, {})", &name[1..], signed(a), signed(b)),
        Op::Intrinsic(name @ ("umin" | "umax")) => format!("{}({a}, {b})", &name[1..]),
        Op::Intrinsic("ctpop") => format!("popcount({a})"),
        Op::Intrinsic(name) => {
            format!("{name}({})", Vec::from_iter(args.iter().map(Value::to_string)).join(", "))
        }
        _ => unreachable!("{op:?} is not admitted"),
    }
}

/// By the last two letters of a predicate.
fn relation(predicate: &str) -> &'static str {
    let relations = [("eq", "=="), ("ne", "!="), ("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")];
    relations.iter().find(|(name, _)| predicate.ends_with(name)).expect("a relation").1
}

fn compare_floats(predicate: &str, a: Value, b: Value) -> String {
    let is_unordered = format!("({a} != {a}) | ({b} != {b})");
    match predicate {
        "false" => "0".to_owned(),
        "true" => "1".to_owned(),
        "uno" => is_unordered,
        "ord" => format!("!({is_unordered})"),
        "one" => format!("({a} < {b}) | ({a} > {b})"),
        _ if predicate.starts_with('u') => format!("{is_unordered} | ({a} {} {b})", relation(predicate)),
        _ => format!("{a} {} {b}", relation(predicate)),
    }
}
