//! Memory that lives for one iteration, such as flang's for an array expression.
//!
//! The new loops may keep it in scratch memory of their own, if its address is never stored, passed on
//! or merged with another. Only the latest allocation can then be reached.

use llvm_bridge::{Host, Opcode, Value};

/// `new[]` and `new`; then the same for `delete`, with and without a size.
const ALLOCATORS: [&str; 3] = ["malloc", "_Znam", "_Znwm"];
const RELEASERS: [&str; 5] = ["free", "_ZdaPv", "_ZdlPv", "_ZdaPvm", "_ZdlPvm"];

fn calls(host: &Host, call: Value, names: &[&str]) -> bool {
    call.is(Opcode::LLVMCall)
        && call.callee().is_some_and(|callee| names.contains(&callee.name().as_str()))
        && host.call_info(call).is_library_function
}

/// All that uses an allocation, if it is a temporary.
pub fn uses(host: &Host, allocation: Value) -> Option<Vec<Value>> {
    (allocation.is(Opcode::LLVMAlloca) || calls(host, allocation, &ALLOCATORS)).then_some(())?;
    let (mut pointers, mut uses) = (vec![allocation], Vec::new());
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users() {
            let is_transfer = || {
                user.intrinsic().is_some_and(|name| ["memset", "memcpy", "memmove"].contains(&name.as_str()))
            };
            match user.opcode()? {
                Opcode::LLVMGetElementPtr => pointers.push(user),
                Opcode::LLVMLoad => {}
                Opcode::LLVMStore if user.operand(0) != pointer => {}
                Opcode::LLVMICmp if pointer == allocation && user.operand(1) == pointer.ty().zero() => {}
                Opcode::LLVMCall if is_transfer() || user.is_lifetime_marker() => {}
                Opcode::LLVMCall if pointer == allocation && calls(host, user, &RELEASERS) => {}
                _ => return None,
            }
            uses.push(user);
        }
    }
    Some(uses)
}

pub fn releases_one(host: &Host, call: Value) -> bool {
    calls(host, call, &RELEASERS) && uses(host, call.operand(0)).is_some()
}

/// Whether the source would notice that the allocation fails.
pub fn may_fail(host: &Host, allocation: Value) -> bool {
    calls(host, allocation, &ALLOCATORS[1..]) || allocation.users().any(|user| user.is(Opcode::LLVMICmp))
}
