//! Writes the copy of a temporary array as loops, so that it can join the nest that filled the array.
//!
//! ```text
//! for i: T[i] = ...;    memcpy(A, T)      becomes      for i: T[i] = ...;    for i: A[i] = T[i]
//! ```
//!
//! flang leaves an assignment that may reallocate to its library. There the loops run if the left side
//! is allocated and dense, and has the temporary's type and shape; the library would then only copy.

use llvm_bridge::{Function, Host, Opcode, Type, TypeKind, Value};

use crate::codegen::ir::Ir;
use crate::frontend::cfg::Cfg;
use crate::frontend::descriptors::{DIMENSION_BYTES, DIMENSIONS, ELEMENT_BYTES, EXTENT, RANK, STRIDE};
use crate::frontend::region::{COPY, Region};
use crate::frontend::root_pointer;
use crate::frontend::temporaries::{self, ASSIGN};

/// A temporary that one store fills, in loops of their own, and one call copies.
pub struct Candidate {
    temporary: Value,
    store: Value,
    rank: usize,
    call: Value,
    /// The store of its address into the descriptor that the library gets.
    description: Option<Value>,
}

/// Returns whether there were any.
pub fn expand(host: &Host, draft: Function, cfg: &Cfg) -> bool {
    let candidates = candidates(host, cfg);
    candidates.iter().for_each(|candidate| candidate.expand(draft));
    !candidates.is_empty()
}

pub fn candidates(host: &Host, cfg: &Cfg) -> Vec<Candidate> {
    let calls =
        cfg.nodes.iter().flat_map(|node| node.block.instructions()).filter(|own| own.is(Opcode::LLVMCall));
    calls.filter_map(|call| candidate(host, cfg, call)).collect()
}

fn candidate(host: &Host, cfg: &Cfg, call: Value) -> Option<Candidate> {
    let description = match call.intrinsic().as_deref() {
        Some("memcpy") if call.operand(3).as_int() == Some(0) => None,
        None if call.callee()?.name() == ASSIGN => Some(temporaries::description(call)?),
        _ => return None,
    };
    let temporary = description.map_or(call.operand(1), |store| store.operand(0));
    let uses = temporary.is(Opcode::LLVMCall).then(|| temporaries::uses(host, temporary))??;
    let touches = |user: &&Value| {
        matches!(user.opcode(), Some(Opcode::LLVMLoad | Opcode::LLVMStore)) || user.intrinsic().is_some()
    };
    let mut others = uses.iter().filter(touches).filter(|&&user| user != call && Some(user) != description);
    let (Some(&store), None) = (others.next(), others.next()) else { return None };

    let loops = |instruction: Value| {
        let header = cfg.nodes[cfg.block_of(instruction)?].header;
        Some(header.map_or(Vec::new(), |header| cfg.loops_around(header)))
    };
    let (at_call, around, filling) = (cfg.block_of(call)?, loops(call)?, loops(store)?);
    let rank = filling.len().checked_sub(around.len()).filter(|&rank| rank > 0)?;
    let bytes = store.is(Opcode::LLVMStore).then(|| cell_bytes(store))??;
    let is_whole = match description {
        Some(description) => {
            let descriptor = host.function().object_bytes(description.operand(1));
            descriptor == Some(DIMENSIONS + DIMENSION_BYTES * rank as i64)
        }
        None => {
            let size = call.operand(2);
            rank == 1
                && size.is(Opcode::LLVMShl)
                && size.operand(1).as_int().is_some_and(|shift| shift >= bytes.ilog2().into())
                && size.ty().kind() == TypeKind::Int(64)
                && root_pointer(call.operand(0)) != temporary
        }
    };
    let nest = *filling.iter().find(|header| cfg.loops[header].parent == cfg.nodes[at_call].header)?;
    (is_whole
        && loops(temporary)? == around
        && Region::of_nest(cfg, nest).obstacles(host, cfg, false).is_empty())
    .then_some(Candidate { temporary, store, rank, call, description })
}

fn cell_bytes(store: Value) -> Option<i64> {
    match store.operand(0).ty().kind() {
        TypeKind::Float | TypeKind::Int(32) => Some(4),
        TypeKind::Double | TypeKind::Int(64) => Some(8),
        _ => None,
    }
}

impl Candidate {
    fn expand(&self, function: Function) {
        let (call, before) = (self.call, self.call.block().expect("an instruction"));
        let ir = Ir::new(function, call.location());
        let next = before.instructions().skip_while(|&own| own != call).nth(1).expect("a terminator follows");
        let (after, otherwise) = (before.split_before(next), before.split_before(call));
        before.terminator().erase();
        ir.move_to(before);
        let bytes = ir.int(cell_bytes(self.store).expect("it is a candidate"));
        let (target, extents, conditions) = match self.description {
            Some(description) => self.compare_descriptors(&ir, description, bytes),
            None => (call.operand(0), vec![call.operand(2)], vec![ir.less(ir.int(0), call.operand(2))]),
        };
        for condition in conditions {
            let passed = ir.new_block("polly.copy");
            ir.branch(condition, passed, otherwise);
            ir.move_to(passed);
        }
        self.copy(&ir, target, &extents, ir.int(0), bytes);
        ir.jump(after);

        match self.description {
            // Only this way shows the library where the temporary is.
            Some(old) => {
                ir.before(call).store(old.operand(0), old.operand(1), old.alignment());
                old.erase();
            }
            None => call.erase(),
        }
    }

    /// Returns the left side's cells, the extents as `copy` takes them, and when a copy is all that is needed.
    fn compare_descriptors(
        &self,
        ir: &Ir,
        description: Value,
        bytes: Value,
    ) -> (Value, Vec<Value>, Vec<Value>) {
        let field = |side: u32, ty: Type, offset: i64| {
            ir.load(ty, ir.offset(self.call.operand(side), ir.int(offset)), 1).with_type_tag_of(description)
        };
        let both = |bits: u32, offset: i64| [0, 1].map(|side| field(side, ir.int_type(bits), offset));
        let target = field(0, ir.pointer_type(), 0);
        let [left, right] = both(16, RANK);
        let mut tests = vec![ir.equal(left, right)];
        tests.extend(both(64, ELEMENT_BYTES).map(|own| ir.equal(own, bytes)));
        let (mut extents, mut stride) = (Vec::new(), bytes);
        for start in (0..self.rank as i64).map(|dimension| DIMENSIONS + DIMENSION_BYTES * dimension) {
            let [left, extent] = both(64, start + EXTENT);
            tests.extend([ir.less(ir.int(0), extent), ir.equal(left, extent)]);
            tests.extend(both(64, start + STRIDE).map(|own| ir.equal(own, stride)));
            stride = ir.mul(stride, extent);
            extents.push(if extents.is_empty() { stride } else { extent });
        }
        // The tests of numbers stay apart, so that the front end can read them as bounds.
        (target, extents, vec![ir.not(ir.equal(target, target.ty().zero())), ir.all(tests)])
    }

    /// A loop for each extent, none of which is zero. The first is the innermost, and is in bytes.
    fn copy(&self, ir: &Ir, target: Value, extents: &[Value], row: Value, bytes: Value) {
        let (&extent, inner) = extents.split_last().expect("it has a dimension");
        let (entry, header) = (ir.block(), ir.new_block("polly.copy"));
        ir.rejoin(header);
        let counter = ir.phi(extent.ty(), &[(ir.int(0), entry)]);
        let cell = ir.add(ir.mul(row, extent), counter);
        if inner.is_empty() {
            let value = ir.load(self.store.operand(0).ty(), ir.offset(self.temporary, cell), 1);
            ir.store(value, ir.offset(target, cell), 1).with_type_tag_of(self.call);
        } else {
            self.copy(ir, target, inner, cell, bytes);
        }
        let step = if inner.is_empty() { bytes } else { ir.int(1) };
        let (next, latch, end) = (ir.add_nsw(counter, step), ir.block(), ir.new_block("polly.copied"));
        counter.add_incoming(next, latch);
        ir.branch(ir.equal(next, extent), end, header);
        latch.add_loop_property(COPY, None);
        ir.move_to(end);
    }
}
