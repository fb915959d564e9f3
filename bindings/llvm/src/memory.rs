//! Addresses, objects and the types of accesses.
//!
//! SAFETY, for every block in this file: `raw` gives only live pointers, and a method that
//! suits only one kind of value checks the kind before it calls LLVM.

use inkwell::llvm_sys::core::{LLVMGetMetadata, LLVMSetMetadata};
use inkwell::llvm_sys::prelude::{LLVMMetadataRef, LLVMValueRef};

use crate::ffi::{self, Opaque, Text};
use crate::handle::Dated;
use crate::{Function, Opcode, Value};

/// LLVM's fixed number for `!tbaa`.
const TYPE_TAG: u32 = 1;

unsafe extern "C" {
    fn polly_rs_gep_offset(
        function: LLVMValueRef,
        gep: LLVMValueRef,
        constant: &mut i64,
        state: Opaque,
        visit: unsafe extern "C" fn(Opaque, LLVMValueRef, i64),
    ) -> bool;
    fn polly_rs_object_bytes(function: LLVMValueRef, object: LLVMValueRef) -> u64;
    fn polly_rs_is_own_object(pointer: LLVMValueRef) -> bool;
    fn polly_rs_type_tag(access: LLVMValueRef) -> LLVMMetadataRef;
    fn polly_rs_type_tag_name(tag: LLVMMetadataRef) -> Text;
    fn polly_rs_type_tag_root(tag: LLVMMetadataRef) -> Text;
}

/// A number of bytes, modulo two to the power 64.
pub struct GepOffset {
    pub constant: i64,
    /// Indices, to be sign-extended, each with what it is multiplied by.
    pub scaled: Vec<(Value, i64)>,
}

/// What type-based alias analysis knows an access by.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct TypeTag(Dated<LLVMMetadataRef>);

impl TypeTag {
    /// The name of the tree of types that it belongs to, which tells the language.
    pub fn root_name(self) -> String {
        unsafe { polly_rs_type_tag_root(self.0.get()).read() }
    }

    /// That of the type which is accessed.
    pub fn name(self) -> String {
        unsafe { polly_rs_type_tag_name(self.0.get()).read() }
    }
}

impl Function {
    /// None for a scalable type, and where addresses are not 64 bits wide.
    pub fn gep_offset(self, gep: Value) -> Option<GepOffset> {
        unsafe extern "C" fn visit(state: Opaque, index: LLVMValueRef, scale: i64) {
            unsafe { ffi::push(state, (Value::of(index), scale)) }
        }
        assert!(gep.is(Opcode::LLVMGetElementPtr));
        let (mut is_fixed, mut constant) = (false, 0);
        let scaled = ffi::collect(|state| {
            is_fixed = unsafe { polly_rs_gep_offset(self.raw(), gep.raw(), &mut constant, state, visit) }
        });
        is_fixed.then_some(GepOffset { constant, scaled })
    }

    /// The size of a global or stack variable, given its start.
    pub fn object_bytes(self, object: Value) -> Option<i64> {
        i64::try_from(unsafe { polly_rs_object_bytes(self.raw(), object.raw()) })
            .ok()
            .filter(|&bytes| bytes > 0)
    }
}

impl Value {
    /// Whether a pointer is into a variable, fresh memory or a `restrict` argument.
    pub fn is_own_object(self) -> bool {
        unsafe { polly_rs_is_own_object(self.raw()) }
    }

    /// Gives an access the type of another, for alias analysis.
    pub fn with_type_tag_of(self, other: Value) -> Self {
        assert!(self.is_instruction() && other.is_instruction());
        unsafe { LLVMSetMetadata(self.raw(), TYPE_TAG, LLVMGetMetadata(other.raw(), TYPE_TAG)) };
        self
    }

    pub fn drop_type_tag(self) {
        assert!(self.is_instruction());
        unsafe { LLVMSetMetadata(self.raw(), TYPE_TAG, std::ptr::null_mut()) };
    }

    pub fn type_tag(self) -> Option<TypeTag> {
        let tag = self.is_instruction().then(|| unsafe { polly_rs_type_tag(self.raw()) })?;
        (!tag.is_null()).then_some(TypeTag(Dated::new(tag)))
    }
}
