//! Splits accesses that no machine word fits, such as Rust's `[u8; 3]`, into their parts.
//!
//! ```text
//! pixel = load i24 p      becomes      pixel = p[0] | p[1] << 8 | p[2] << 16
//! ```
//!
//! Valid for plain accesses, which promise nothing about being whole. The parts are the same bytes,
//! on a target that stores the lowest first.

use llvm_bridge::{Builder, Function, Opcode, TypeKind, Value};

use crate::frontend::cfg::Cfg;

/// Returns whether there were any.
pub fn split_accesses(function: Function, cfg: &Cfg) -> bool {
    let accesses = if function.is_little_endian() { accesses(cfg) } else { Vec::new() };
    accesses.iter().for_each(|&access| split(&Builder::new(function), access));
    !accesses.is_empty()
}

/// Those in loops.
pub fn accesses(cfg: &Cfg) -> Vec<Value> {
    let in_loops = cfg.nodes.iter().filter(|node| node.header.is_some());
    in_loops.flat_map(|node| node.block.instructions()).filter(|&own| has_parts(own)).collect()
}

fn has_parts(access: Value) -> bool {
    let data = match access.opcode() {
        Some(Opcode::LLVMLoad) => access,
        Some(Opcode::LLVMStore) => access.operand(0),
        _ => return false,
    };
    matches!(data.ty().kind(), TypeKind::Int(24 | 40 | 48 | 56 | 96)) && access.is_plain_access()
}

fn split(builder: &Builder, access: Value) {
    let is_load = access.is(Opcode::LLVMLoad);
    let (data, address) =
        if is_load { (access, access.operand(0)) } else { (access.operand(0), access.operand(1)) };
    let TypeKind::Int(bits) = data.ty().kind() else { unreachable!("it has parts") };
    let (whole, part_bits) = (data.ty(), 1 << bits.trailing_zeros());
    let (part, count) = (builder.int_type(part_bits), bits / part_bits);
    let align = access.alignment().min(part_bits / 8);
    builder.move_before(access);
    builder.set_location(access.location());
    let mut loaded = whole.int(0);
    for index in 0..count {
        let cell = builder.offset(address, builder.int_type(64).int((index * part_bits / 8).into()));
        let shift = whole.int((index * part_bits).into());
        if is_load {
            let value = builder.cast(Opcode::LLVMZExt, builder.load(part, cell, align), whole);
            loaded = builder.binary(Opcode::LLVMOr, loaded, builder.binary(Opcode::LLVMShl, value, shift));
        } else {
            let value = builder.binary(Opcode::LLVMLShr, data, shift);
            builder.store(builder.cast(Opcode::LLVMTrunc, value, part), cell, align);
        }
    }
    if is_load { access.replace_with(loaded) } else { access.erase() }
}
