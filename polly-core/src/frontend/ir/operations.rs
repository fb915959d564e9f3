//! Which of LLVM's types, instructions and calls have a counterpart in the model.

use llvm_bridge::{FloatPredicate, Host, IntPredicate, Opcode, Type, TypeKind, Value};
use polly_plan::model::{Errno, Op, Ty};
use polly_plan::verdict::Refusal;

use super::callees::refusal_of;
use super::{effects, temporaries};

/// Vectors up to this length, which is what small structs become, are taken apart.
const MOST_LANES: u32 = 4;

pub const OPCODES: [(Opcode, Op); 32] = {
    use Opcode::*;
    [
        (LLVMAdd, Op::Add),
        (LLVMSub, Op::Sub),
        (LLVMMul, Op::Mul),
        (LLVMSDiv, Op::SDiv),
        (LLVMUDiv, Op::UDiv),
        (LLVMSRem, Op::SRem),
        (LLVMURem, Op::URem),
        (LLVMShl, Op::Shl),
        (LLVMLShr, Op::LShr),
        (LLVMAShr, Op::AShr),
        (LLVMAnd, Op::And),
        (LLVMOr, Op::Or),
        (LLVMXor, Op::Xor),
        (LLVMFAdd, Op::FAdd),
        (LLVMFSub, Op::FSub),
        (LLVMFMul, Op::FMul),
        (LLVMFDiv, Op::FDiv),
        (LLVMFRem, Op::FRem),
        (LLVMFNeg, Op::FNeg),
        (LLVMSelect, Op::Select),
        (LLVMFreeze, Op::Freeze),
        (LLVMTrunc, Op::Trunc),
        (LLVMZExt, Op::ZExt),
        (LLVMSExt, Op::SExt),
        (LLVMFPTrunc, Op::FpTrunc),
        (LLVMFPExt, Op::FpExt),
        (LLVMFPToSI, Op::FpToSi),
        (LLVMFPToUI, Op::FpToUi),
        (LLVMSIToFP, Op::SiToFp),
        (LLVMUIToFP, Op::UiToFp),
        (LLVMBitCast, Op::Bitcast),
        (LLVMPtrToInt, Op::PtrToInt),
    ]
};

pub const INT_PREDICATES: [(IntPredicate, &str); 10] = {
    use IntPredicate::*;
    [
        (LLVMIntEQ, "eq"),
        (LLVMIntNE, "ne"),
        (LLVMIntUGT, "ugt"),
        (LLVMIntUGE, "uge"),
        (LLVMIntULT, "ult"),
        (LLVMIntULE, "ule"),
        (LLVMIntSGT, "sgt"),
        (LLVMIntSGE, "sge"),
        (LLVMIntSLT, "slt"),
        (LLVMIntSLE, "sle"),
    ]
};

pub const FLOAT_PREDICATES: [(FloatPredicate, &str); 16] = {
    use FloatPredicate::*;
    [
        (LLVMRealPredicateFalse, "false"),
        (LLVMRealOEQ, "oeq"),
        (LLVMRealOGT, "ogt"),
        (LLVMRealOGE, "oge"),
        (LLVMRealOLT, "olt"),
        (LLVMRealOLE, "ole"),
        (LLVMRealONE, "one"),
        (LLVMRealORD, "ord"),
        (LLVMRealUNO, "uno"),
        (LLVMRealUEQ, "ueq"),
        (LLVMRealUGT, "ugt"),
        (LLVMRealUGE, "uge"),
        (LLVMRealULT, "ult"),
        (LLVMRealULE, "ule"),
        (LLVMRealUNE, "une"),
        (LLVMRealPredicateTrue, "true"),
    ]
};

/// Intrinsics that work lane by lane on operands of their result's type.
const PLAIN_INTRINSICS: &str = "fmuladd fma sqrt fabs copysign minnum maxnum minimum maximum floor ceil trunc rint \
    nearbyint round roundeven smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat ctpop bswap bitreverse fshl fshr \
    arithmetic.fence";
/// The same, with a last argument that only makes some results poison.
pub const FLAGGED_INTRINSICS: [&str; 3] = ["abs", "ctlz", "cttz"];
/// The same, overloaded on the operand's type too.
pub const CONVERTING_INTRINSICS: [&str; 2] = ["fptosi.sat", "fptoui.sat"];

const DOMAIN_ERRORS: &str = "sin cos tan asin acos acosh fmod remainder";
const RANGE_ERRORS: &str = "exp exp2 exp10 expm1 sinh cosh tanh atan atan2 asinh erf erfc cbrt hypot ldexp";
const EITHER_ERROR: &str = "log log2 log10 log1p pow atanh tgamma";

pub fn scalar_type(ty: Type) -> Option<Ty> {
    match ty.kind() {
        TypeKind::Int(bits @ ..=128) => Some(Ty::Int(bits)),
        TypeKind::Float => Some(Ty::Float),
        TypeKind::Double => Some(Ty::Double),
        TypeKind::Pointer { address_space: 0 } => Some(Ty::Pointer),
        TypeKind::Vector { element, lanes: ..=MOST_LANES } => scalar_type(element),
        _ => None,
    }
}

pub fn lanes(value: Value) -> u32 {
    if is_complex_product(value) { 2 } else { value.ty().lanes().unwrap_or(1) }
}

/// A call to the routine that C and C++ fall back on when a complex product comes out as NaN.
pub fn is_complex_product(value: Value) -> bool {
    let is_named = value.is(Opcode::LLVMCall)
        && value.callee().is_some_and(|callee| ["__mulsc3", "__muldc3"].contains(&callee.name().as_str()));
    is_named && value.ty().kind() != TypeKind::Void && value.arguments().len() == 4
}

pub fn restores_stack(instruction: Value) -> bool {
    instruction.intrinsic().is_some_and(|name| name == "stackrestore")
}

/// What a call does.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Callee {
    Hint,
    Fill,
    Copy,
    Intrinsic(&'static str),
    CheckedSqrt,
    Function(Option<Errno>),
    /// Of a temporary.
    Allocate,
    Release,
}

/// Whether it computes a function that LLVM knows, and so can fold.
pub fn is_library_call(host: &Host, instruction: Value) -> bool {
    instruction.is(Opcode::LLVMCall)
        && (instruction.intrinsic().is_some() || host.call_info(instruction).is_library_function)
        && matches!(classify_call(host, instruction), Ok(Callee::Function(_)))
}

pub fn classify_call(host: &Host, call: Value) -> Result<Callee, Refusal> {
    classify_at_depth(host, call, 0)
}

/// For a call in a function that is `depth` calls away from the nest.
pub fn classify_at_depth(host: &Host, call: Value, depth: u32) -> Result<Callee, Refusal> {
    let (name, info) = (call.callee().map(Value::name).unwrap_or_default(), host.call_info(call));
    let listed =
        |list: &str| list.split(' ').any(|known| name == known || name.strip_suffix('f') == Some(known));
    let intrinsic = call.intrinsic().unwrap_or_default();
    let mut known =
        PLAIN_INTRINSICS.split_whitespace().chain(FLAGGED_INTRINSICS).chain(CONVERTING_INTRINSICS);
    let is_plain = || call.operand(3).as_int() == Some(0);
    let scalar = |value: Value| value.ty().lanes().is_none() && scalar_type(value.ty()).is_some();
    let can_repeat = !info.is_convergent && scalar(call) && call.arguments().into_iter().all(scalar);
    Ok(match intrinsic.as_str() {
        _ if call.callee().is_none() => {
            let targets = effects::likely_targets(host, call).into_iter().map(|(_, errno)| errno);
            Callee::Function(
                targets.reduce(Errno::join).filter(|_| can_repeat).ok_or_else(|| refusal_of(call))?,
            )
        }
        _ if info.is_hint => Callee::Hint,
        "prefetch" => Callee::Hint,
        // What is left of a variable-length array that has gone into registers.
        "stacksave" if call.users().all(restores_stack) => Callee::Hint,
        "stackrestore" => Callee::Hint,
        "memset" if is_plain() => Callee::Fill,
        "memcpy" | "memmove" if is_plain() => Callee::Copy,
        _ if let Some(name) = known.find(|known| *known == intrinsic) => Callee::Intrinsic(name),
        _ if can_repeat && !info.accesses_memory && info.always_returns => Callee::Function(None),
        "" if can_repeat && info.is_library_function && listed("sqrt") => Callee::CheckedSqrt,
        "" if can_repeat && info.is_library_function && listed(DOMAIN_ERRORS) => {
            Callee::Function(Some(Errno::Domain))
        }
        "" if can_repeat && info.is_library_function && listed(RANGE_ERRORS) => {
            Callee::Function(Some(Errno::Range))
        }
        "" if can_repeat && info.is_library_function && listed(EITHER_ERROR) => {
            Callee::Function(Some(Errno::Either))
        }
        "" if temporaries::uses(host, call).is_some() => Callee::Allocate,
        "" if temporaries::releases_one(host, call) => Callee::Release,
        _ => {
            let callee =
                call.callee().and_then(Value::as_function).filter(|callee| can_repeat && callee.suits(call));
            Callee::Function(
                callee
                    .and_then(|callee| effects::of_body(host, callee, depth))
                    .ok_or_else(|| refusal_of(call))?,
            )
        }
    })
}

/// Refuses an instruction that no model can hold, whatever surrounds it.
pub fn screen(host: &Host, instruction: Value) -> Result<(), Refusal> {
    use Opcode::*;
    let unsupported = |what: &str| Err(Refusal::Unsupported(what.to_owned()));
    let opcode = instruction.opcode().expect("an instruction");
    match opcode {
        LLVMBr => return Ok(()),
        LLVMCall if is_complex_product(instruction) => return Ok(()),
        LLVMExtractValue if is_complex_product(instruction.operand(0)) => return Ok(()),
        LLVMCall => match classify_call(host, instruction)? {
            Callee::Hint => return Ok(()),
            _ if instruction.arguments().iter().any(|argument| scalar_type(argument.ty()).is_none()) => {
                return unsupported("an argument of this type");
            }
            _ if instruction.ty().kind() == TypeKind::Void => return Ok(()),
            _ => {}
        },
        LLVMInvoke => return Err(refusal_of(instruction)),
        LLVMLoad | LLVMStore if !instruction.is_plain_access() => return Err(Refusal::OrderedAccess),
        LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence => return Err(Refusal::OrderedAccess),
        LLVMLoad | LLVMStore => {
            let data = if opcode == LLVMLoad { instruction } else { instruction.operand(0) };
            let is_flag = opcode == LLVMLoad && data.ty().kind() == TypeKind::Int(1);
            if !is_flag && scalar_type(data.ty()).is_some_and(|ty| !matches!(ty.bits(), 8 | 16 | 32 | 64)) {
                return unsupported("an access of this width");
            }
        }
        LLVMSwitch => return unsupported("a switch"),
        LLVMAlloca if temporaries::uses(host, instruction).is_some() => return Ok(()),
        LLVMAlloca => return unsupported("a variable-length local array"),
        LLVMBitCast if lanes(instruction) != lanes(instruction.operand(0)) => {
            return unsupported("a cast between a vector and a scalar");
        }
        LLVMGetElementPtr if lanes(instruction) > 1 => return unsupported("a vector of pointers"),
        LLVMPHI | LLVMICmp | LLVMFCmp | LLVMGetElementPtr | LLVMExtractElement | LLVMInsertElement
        | LLVMShuffleVector => {}
        _ if OPCODES.iter().any(|(own, _)| *own == opcode) => {}
        _ => return unsupported(&format!("the instruction '{}'", format!("{opcode:?}")[4..].to_lowercase())),
    }
    let operands = instruction.operands().filter(|_| opcode != LLVMCall);
    let result = Some(instruction).filter(|_| opcode != LLVMStore);
    if operands.chain(result).any(|value| scalar_type(value.ty()).is_none()) {
        return unsupported(
            "a value of this type (a wide vector, a struct, another address space or an unusual float)",
        );
    }
    Ok(())
}
