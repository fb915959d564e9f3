//! Memory that lives for one iteration, such as flang's for an array expression.
//!
//! The new loops may keep it in scratch memory of their own, if its address is never stored, passed on
//! or merged with another, except to be freed. Only the latest allocation can then be reached.

use llvm_bridge::{Host, Opcode, Value};

/// `new[]` and `new`; then the same for `delete`, with and without a size.
const ALLOCATORS: [&str; 3] = ["malloc", "_Znam", "_Znwm"];
const RELEASERS: [&str; 5] = ["free", "_ZdaPv", "_ZdlPv", "_ZdaPvm", "_ZdlPvm"];

/// flang's routine for an assignment that may reallocate. It takes the descriptors of both sides.
pub const ASSIGN: &str = "_FortranAAssign";

fn calls(host: &Host, call: Value, names: &[&str]) -> bool {
    call.is(Opcode::LLVMCall)
        && call.callee().is_some_and(|callee| names.contains(&callee.name().as_str()))
        && host.call_info(call).is_library_function
}

pub fn is_malloc(host: &Host, call: Value) -> bool {
    calls(host, call, &ALLOCATORS[..1])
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
                Opcode::LLVMStore if pointer == allocation && is_only_assigned(user) => {}
                Opcode::LLVMICmp if pointer == allocation && user.operand(1) == pointer.ty().zero() => {}
                Opcode::LLVMCall if is_transfer() || user.is_lifetime_marker() => {}
                Opcode::LLVMCall if pointer == allocation && calls(host, user, &RELEASERS) => {}
                Opcode::LLVMPHI if pointer == allocation && only_releases(host, user) => {}
                _ => return None,
            }
            uses.push(user);
        }
    }
    Some(uses)
}

/// The one store of an address into the local descriptor that only this assignment reads, as its right side.
pub fn description(assignment: Value) -> Option<Value> {
    let descriptor = Some(assignment.operand(1))
        .filter(|&own| own.is(Opcode::LLVMAlloca) && own != assignment.operand(0))?;
    let is_filled = |field: Value| {
        field
            .users()
            .all(|user| user.is(Opcode::LLVMLoad) || (user.is(Opcode::LLVMStore) && user.operand(0) != field))
    };
    let is_later_field = |user: &Value| {
        user.is(Opcode::LLVMGetElementPtr)
            && user.operand_count() == 2
            && user.operand(1).as_int().is_some_and(|offset| offset > 0)
            && is_filled(*user)
    };
    let mut others = descriptor.users().filter(|user| *user != assignment && !is_later_field(user));
    let (Some(store), None) = (others.next(), others.next()) else { return None };
    (store.is(Opcode::LLVMStore) && store.operand(0) != descriptor).then_some(store)
}

/// Whether the store only shows an address to an assignment, which keeps nothing of its right side.
fn is_only_assigned(store: Value) -> bool {
    let is_assignment = |user: &Value| {
        user.is(Opcode::LLVMCall) && user.callee().is_some_and(|callee| callee.name() == ASSIGN)
    };
    store.operand(1).users().find(is_assignment).and_then(description) == Some(store)
}

/// Whether it frees a pointer, or is a phi that is only freed.
pub fn only_releases(host: &Host, user: Value) -> bool {
    let releases = |call: Value| calls(host, call, &RELEASERS);
    releases(user) || (user.is(Opcode::LLVMPHI) && user.users().all(releases))
}

/// The calls that free a pointer through one of its uses.
pub fn releases_through(host: &Host, user: Value) -> Vec<Value> {
    let candidates = if user.is(Opcode::LLVMPHI) { user.users().collect() } else { vec![user] };
    candidates.into_iter().filter(|&call| calls(host, call, &RELEASERS)).collect()
}

pub fn releases_one(host: &Host, call: Value) -> bool {
    calls(host, call, &RELEASERS) && uses(host, call.operand(0)).is_some()
}

/// Whether the source would notice that the allocation fails.
pub fn may_fail(host: &Host, allocation: Value) -> bool {
    calls(host, allocation, &ALLOCATORS[1..]) || allocation.users().any(|user| user.is(Opcode::LLVMICmp))
}
