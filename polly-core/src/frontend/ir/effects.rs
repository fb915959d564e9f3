//! What a call does, where its attributes do not say: from the bodies of the functions that it can reach.

use llvm_bridge::{Function, Host, Opcode, TypeKind, Value};
use polly_plan::model::Errno;

use super::operations::{Callee, classify_at_depth};

const LONGEST_BODY: usize = 400;
const DEEPEST_CALL: u32 = 2;
/// The guard compares the pointer with each.
const MOST_TARGETS: usize = 12;

/// Some if the function returns, and touches no memory other than `errno`, which it only sets.
pub fn of_body(host: &Host, function: Function, depth: u32) -> Option<Option<Errno>> {
    if depth >= DEEPEST_CALL
        || !function.has_exact_definition()
        || ["strictfp", "convergent"].iter().any(|name| function.has_attribute(name))
    {
        return None;
    }
    let mut errno = None;
    for (count, instruction) in function.blocks().flat_map(|block| block.instructions()).enumerate() {
        use Opcode::*;
        let own = match instruction.opcode().filter(|_| count < LONGEST_BODY)? {
            LLVMCall if instruction.callee().is_some() => {
                match classify_at_depth(host, instruction, depth + 1).ok()? {
                    Callee::Hint | Callee::Intrinsic(_) => None,
                    Callee::CheckedSqrt => Some(Errno::Domain),
                    Callee::Function(errno) => errno,
                    Callee::Fill | Callee::Copy | Callee::Allocate | Callee::Release => return None,
                }
            }
            LLVMCall | LLVMInvoke | LLVMCallBr | LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg
            | LLVMFence | LLVMVAArg | LLVMUnreachable => return None,
            _ => None,
        };
        errno = Errno::join(errno, own);
    }
    (function.has_attribute("willreturn") || !function.has_cycle()).then_some(errno)
}

/// The functions of the module that a call through a pointer may be to, and that [`of_body`] knows. A
/// nest may count on one of them only if its guard compares the pointer.
pub fn likely_targets(host: &Host, call: Value) -> Vec<(Function, Option<Errno>)> {
    let is_number =
        |value: Value| matches!(value.ty().kind(), TypeKind::Int(_) | TypeKind::Float | TypeKind::Double);
    let pointer = call.operand(call.operand_count() - 1);
    let is_pointer = pointer.is_instruction() || pointer.argument_number().is_some();
    if !is_pointer || !is_number(call) || !call.arguments().into_iter().any(is_number) {
        return Vec::new();
    }
    let is_passed = |function: &Function| {
        let own = function.as_value();
        own.users().any(|user| user.callee() != Some(own) || user.arguments().contains(&own))
    };
    let candidates = host.function().siblings().filter(|function| function.suits(call)).filter(is_passed);
    candidates
        .filter_map(|function| Some((function, of_body(host, function, 0)?)))
        .take(MOST_TARGETS)
        .collect()
}
