//! The lives of local arrays: whether what a region leaves in one is ever read, and what stack they share.

use llvm_bridge::{Function, Host, Opcode, Value};
use rustc_hash::FxHashSet;

use super::cfg::Cfg;
use super::region::Region;
use super::temporaries;

/// Whether the object's address stays in the function, and nothing reads it after the region before its
/// lifetime ends or restarts. The region's own reads count if it can run again: the original loops may run
/// then, and read what the new ones would not.
pub fn is_dead_after(host: &Host, cfg: &Cfg, region: &Region, object: Value) -> bool {
    let Some(uses) = temporaries::uses(host, object) else { return false };
    if !object.is(Opcode::LLVMAlloca) && may_come_back(cfg) {
        return false;
    }
    let readers: FxHashSet<_> = uses.iter().flat_map(|&user| readers(user, &uses, object)).collect();
    !follows(cfg, region, object, &readers)
}

/// The same, for any use of an allocation but its release. Those in other copies of the region's loops do not follow it.
pub fn is_only_freed_after(host: &Host, cfg: &Cfg, region: &Region, allocation: Value) -> bool {
    let Some(uses) = temporaries::uses(host, allocation).filter(|_| !may_come_back(cfg)) else {
        return false;
    };
    let others = uses.into_iter().filter(|&user| !temporaries::only_releases(host, user));
    !follows(cfg, region, allocation, &others.collect())
}

/// The most bytes that the frame gains if these objects lose their scopes, and so share their stack with no other.
pub fn stack_growth(function: Function, objects: &[Value]) -> i64 {
    let scoped = || of(function).filter(|own| own.users().any(Value::is_lifetime_marker));
    let largest = scoped().map(|own| bytes_of(function, [own])).max().unwrap_or(0);
    bytes_of(function, objects.iter().copied()).min(bytes_of(function, scoped()) - largest)
}

/// The objects in a function's frame.
pub fn of(function: Function) -> impl Iterator<Item = Value> {
    function.blocks().take(1).flat_map(|entry| entry.instructions()).filter(|own| own.is(Opcode::LLVMAlloca))
}

pub fn bytes_of(function: Function, objects: impl IntoIterator<Item = Value>) -> i64 {
    objects.into_iter().filter_map(|object| function.object_bytes(object)).fold(0, i64::saturating_add)
}

/// Whether one of these uses may run after the region, before the object's lifetime ends or restarts.
fn follows(cfg: &Cfg, region: &Region, object: Value, readers: &FxHashSet<Value>) -> bool {
    let exit = region.nests.last().and_then(|&last| cfg.main_exit(last));
    let (mut pending, mut seen) = (Vec::from_iter(exit.map(|(_, to)| to)), FxHashSet::default());
    let is_marker = |user: &Value| user.is_lifetime_marker();
    let markers: Vec<_> = object.users().filter(is_marker).chain([object]).collect();
    let eventful: FxHashSet<_> =
        readers.iter().chain(&markers).filter_map(|&user| cfg.block_of(user)).collect();
    while let Some(id) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        let mut instructions = cfg.nodes[id].block.instructions().take_while(|_| eventful.contains(&id));
        match instructions.find(|user| readers.contains(user) || markers.contains(user)) {
            Some(first) if readers.contains(&first) => return true,
            Some(_) => {}
            None => pending.extend(&cfg.nodes[id].successors),
        }
    }
    !polly_plan::budget::spend(seen.len() as u64)
}

/// Whether `longjmp` can lead back into the function, on a way that its blocks do not show. That leaves a
/// changed local array undefined, but not one on the heap.
fn may_come_back(cfg: &Cfg) -> bool {
    let returns_twice = |call: Value| {
        call.intrinsic().as_deref() == Some("eh.sjlj.setjmp")
            || call
                .callee()
                .and_then(Value::as_function)
                .is_some_and(|own| own.has_attribute("returns_twice"))
    };
    let instructions = cfg.nodes.iter().flat_map(|node| node.block.instructions());
    instructions
        .filter(|own| matches!(own.opcode(), Some(Opcode::LLVMCall | Opcode::LLVMInvoke)))
        .any(returns_twice)
}

/// What reads the object through one of its uses.
fn readers(user: Value, uses: &[Value], object: Value) -> Vec<Value> {
    let is_transfer = matches!(user.intrinsic().as_deref(), Some("memcpy" | "memmove"));
    let is_inside = |pointer: Value| pointer == object || uses.contains(&pointer);
    match user.opcode() {
        Some(Opcode::LLVMLoad) => vec![user],
        Some(Opcode::LLVMStore) if user.operand(0) == object => {
            user.operand(1).users().filter(|own| own.is(Opcode::LLVMCall)).collect()
        }
        _ => Vec::from_iter((is_transfer && is_inside(user.operand(1))).then_some(user)),
    }
}
