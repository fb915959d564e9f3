//! Masked loads and stores, in forms that LLVM's code for AVX-512 gets right.
//!
//! It can otherwise touch cells outside the mask in two ways. It merges a truncation into the store, and writes
//! the wide value if the mask turns out to have one lane. And it accesses eight bytes as sixteen, but drops the
//! move that clears the other half of the mask when it spills that.

use llvm_bridge::{AliasScope, IntPredicate, Opcode, Type, TypeKind, Value};

use crate::codegen::ir::Ir;

/// One access. A vector of addresses makes it a gather or a scatter, which neither fault affects.
pub struct Masked<'a> {
    pub ir: &'a Ir,
    pub address: Value,
    pub align: u32,
    pub mask: Value,
    pub has_avx512: bool,
}

impl Masked<'_> {
    pub fn load(&self, ty: Type, scope: Option<AliasScope>) -> Value {
        let Self { ir, address, align, mask, .. } = *self;
        if !self.is_half_a_register(ty) {
            return ir.masked_load(ty, address, align, mask, scope);
        }
        let whole = ir.masked_load(ty.element().vector(16), address, align, self.whole_mask(), scope);
        ir.shuffle(whole, None, 0..8)
    }

    pub fn store(&self, vector: Value) -> Value {
        let Self { ir, address, align, mask, .. } = *self;
        let (vector, mask) = match self.is_half_a_register(vector.ty()) {
            true => (ir.shuffle(vector, None, (0..8).chain(0..8)), self.whole_mask()),
            false => (vector, mask),
        };
        ir.masked_store(self.kept_narrow(vector), address, align, mask)
    }

    fn is_at_risk(&self) -> bool {
        self.has_avx512 && self.address.ty().lanes().is_none()
    }

    /// Shorter masks are cleared by shifts, which stay.
    fn is_half_a_register(&self, ty: Type) -> bool {
        self.is_at_risk() && ty == self.ir.int_type(8).vector(8) && !self.mask.is_constant()
    }

    /// The mask and eight idle lanes, joined in a vector register.
    fn whole_mask(&self) -> Value {
        let (ir, half) = (self.ir, self.ir.int_type(8).vector(8));
        let own = hidden(ir, ir.cast(Opcode::LLVMSExt, self.mask, half), 8);
        let whole = hidden(ir, ir.shuffle(own, Some(half.zero()), 0..16), 8);
        ir.compare(IntPredicate::LLVMIntSLT, whole, whole.ty().zero())
    }

    fn kept_narrow(&self, vector: Value) -> Value {
        match vector.ty().element().kind() {
            TypeKind::Int(bits @ ..64) if self.is_at_risk() => hidden(self.ir, vector, bits),
            _ => vector,
        }
    }
}

/// The same vector of integers, of which LLVM cannot see how it was made.
fn hidden(ir: &Ir, vector: Value, bits: u32) -> Value {
    // Only floats can be fenced, and an idle lane's poison must not spread to those that share one.
    let lanes = vector.ty().lanes().expect("a vector");
    let padded_lanes = lanes.next_multiple_of(32 / bits);
    let padded = ir.shuffle(ir.freeze(vector), None, (0..padded_lanes).map(|lane| lane % lanes));
    let floats = ir.cast(Opcode::LLVMBitCast, padded, ir.float_type().vector(padded_lanes * bits / 32));
    ir.shuffle(ir.cast(Opcode::LLVMBitCast, ir.fence(floats), padded.ty()), None, 0..lanes)
}
