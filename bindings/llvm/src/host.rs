//! One run of the pass: the function, what the host knows about it, and a draft to edit.
//!
//! SAFETY, for every block in this file: the host is live during the run, `raw` gives only live
//! pointers, and each visitor pushes the type that its `collect` gathers.

use std::iter::successors;
use std::ptr::null_mut;

use inkwell::llvm_sys::LLVMAttributeFunctionIndex;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMMetadataRef, LLVMModuleRef, LLVMValueRef};

use crate::ffi::{self, Opaque, RawBlockInfo, Text, c_name, read_text};
use crate::{Block, CallInfo, Location, Opcode, Value, handle};

/// Twin of `TargetInfo` in analysis.cpp.
#[repr(C)]
#[derive(Clone, Copy, Default, Debug)]
pub struct TargetInfo {
    pub vector_bits: u32,
    pub vector_registers: u32,
    pub pointer_bits: u32,
    pub has_fma: bool,
    pub has_heap: bool,
}

/// Twin of `Kind` in diagnostics.cpp.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum RemarkKind {
    Passed,
    Missed,
    Analysis,
}

/// A block's place in the dominator tree and among the loops, which are named by their headers.
#[derive(Clone, Copy, Debug)]
pub struct BlockInfo {
    pub block: Block,
    pub dominator: Option<Block>,
    pub header: Option<Block>,
    pub parent_header: Option<Block>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Function(Value);

impl Function {
    pub(crate) fn of(raw: LLVMValueRef) -> Self {
        Self(Value::of(raw))
    }

    pub(crate) fn raw(self) -> LLVMValueRef {
        self.0.raw()
    }

    pub fn as_value(self) -> Value {
        self.0
    }

    pub(crate) fn module(self) -> LLVMModuleRef {
        unsafe { LLVMGetGlobalParent(self.raw()) }
    }

    pub fn target_triple(self) -> String {
        unsafe { std::ffi::CStr::from_ptr(LLVMGetTarget(self.module())).to_string_lossy().into_owned() }
    }

    pub fn is_little_endian(self) -> bool {
        use inkwell::llvm_sys::target::{LLVMByteOrder, LLVMByteOrdering, LLVMGetModuleDataLayout};
        unsafe { LLVMByteOrder(LLVMGetModuleDataLayout(self.module())) == LLVMByteOrdering::LLVMLittleEndian }
    }

    pub fn source_file(self) -> String {
        let mut size = 0;
        unsafe { read_text(LLVMGetSourceFileName(self.module(), &mut size), size) }
    }

    pub fn argument(self, index: u32) -> Value {
        assert!(index < unsafe { LLVMCountParams(self.raw()) });
        Value::of(unsafe { LLVMGetParam(self.raw(), index) })
    }

    /// Whether the function has one of LLVM's built-in attributes, such as `optnone`.
    pub fn has_attribute(self, name: &str) -> bool {
        unsafe {
            let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
            kind != 0 && !LLVMGetEnumAttributeAtIndex(self.raw(), LLVMAttributeFunctionIndex, kind).is_null()
        }
    }

    pub fn string_attribute(self, name: &str) -> Option<String> {
        unsafe {
            let found = LLVMGetStringAttributeAtIndex(
                self.raw(),
                LLVMAttributeFunctionIndex,
                name.as_ptr().cast(),
                name.len() as u32,
            );
            let mut size = 0;
            (!found.is_null())
                .then(|| read_text(LLVMGetStringAttributeValue(found, &mut size), size as usize))
        }
    }

    pub fn forbid_inlining(self) {
        let name = "noinline";
        unsafe {
            let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
            let attribute = LLVMCreateEnumAttribute(LLVMGetTypeContext(LLVMTypeOf(self.raw())), kind, 0);
            LLVMAddAttributeAtIndex(self.raw(), LLVMAttributeFunctionIndex, attribute);
        }
    }

    pub fn set_string_attribute(self, name: &str, value: &str) {
        unsafe {
            LLVMAddTargetDependentFunctionAttr(self.raw(), c_name(name).as_ptr(), c_name(value).as_ptr())
        }
    }

    /// Whether the module has its body, and the linker cannot put a different one in its place.
    pub fn has_exact_definition(self) -> bool {
        unsafe { ffi::polly_rs_has_exact_definition(self.raw()) }
    }

    /// Whether its branch weights were measured.
    pub fn has_profile(self) -> bool {
        unsafe { ffi::polly_rs_has_profile(self.raw()) }
    }

    /// All those of its module.
    pub fn siblings(self) -> impl Iterator<Item = Function> {
        let found = |raw: LLVMValueRef| (!raw.is_null()).then(|| Function::of(raw));
        let first = found(unsafe { LLVMGetFirstFunction(LLVMGetGlobalParent(self.raw())) });
        successors(first, move |function| found(unsafe { LLVMGetNextFunction(function.raw()) }))
    }

    pub fn sibling(self, name: &str) -> Option<Function> {
        let raw = unsafe { LLVMGetNamedFunction(self.module(), c_name(name).as_ptr()) };
        (!raw.is_null()).then(|| Function::of(raw))
    }

    /// Whether a call through a pointer has this function's type.
    pub fn suits(self, call: Value) -> bool {
        call.is(Opcode::LLVMCall)
            && unsafe { LLVMGlobalGetValueType(self.raw()) == LLVMGetCalledFunctionType(call.raw()) }
    }

    /// The functions whose instructions mention this one.
    pub fn callers(self) -> impl Iterator<Item = Function> {
        let blocks = self.as_value().users().filter_map(Value::block);
        blocks.map(|block| Function::of(unsafe { LLVMGetBasicBlockParent(block.raw()) }))
    }

    /// All blocks, in layout order.
    pub fn blocks(self) -> impl Iterator<Item = Block> {
        successors(Block::new(unsafe { LLVMGetFirstBasicBlock(self.raw()) }), |b| {
            Block::new(unsafe { LLVMGetNextBasicBlock(b.raw()) })
        })
    }

    /// The reachable blocks, in reverse post-order.
    pub fn analyze_blocks(self) -> Vec<BlockInfo> {
        unsafe extern "C" fn visit(state: Opaque, raw: &RawBlockInfo) {
            let [dominator, header, parent_header] =
                [raw.dominator, raw.header, raw.parent_header].map(Block::new);
            unsafe {
                ffi::push(state, BlockInfo { block: Block::of(raw.block), dominator, header, parent_header })
            }
        }
        ffi::collect(|state| unsafe { ffi::polly_rs_visit_blocks(self.raw(), state, visit) })
    }

    /// Whether there is any loop. Cheaper than `analyze_blocks`.
    pub fn has_cycle(self) -> bool {
        unsafe { ffi::polly_rs_has_cycle(self.raw()) }
    }

    /// Whether the source has `__attribute__((annotate(TEXT)))` on the function.
    pub fn has_annotation(self, text: &str) -> bool {
        unsafe { ffi::polly_rs_has_annotation(self.raw(), Text::new(text)) }
    }

    pub fn has_promotable_allocas(self) -> bool {
        unsafe { ffi::polly_rs_has_promotable_allocas(self.raw()) }
    }

    /// The source variables that debug information ties to values, and where each is declared.
    pub fn variable_names(self) -> Vec<(Value, String, Option<Location>)> {
        unsafe extern "C" fn visit(state: Opaque, value: LLVMValueRef, name: Text, at: LLVMMetadataRef) {
            unsafe { ffi::push(state, (Value::of(value), name.read(), Location::new(at))) }
        }
        ffi::collect(|state| unsafe { ffi::polly_rs_visit_variable_names(self.raw(), state, visit) })
    }

    /// Turns those of the stack slots that are only loaded and stored into values.
    pub fn promote(self, slots: &[Value]) {
        assert!(slots.iter().all(|slot| slot.is(Opcode::LLVMAlloca) && slot.owner() == Some(self)));
        unsafe { ffi::polly_rs_promote(self.raw(), Value::raw_list(slots).as_ptr(), slots.len()) }
    }

    /// Moves a single-entry set of blocks, entry first, to a function. It takes one pointer,
    /// unless values leave the blocks.
    /// Returns that function, and the call that stands in their place.
    pub fn outline(self, blocks: &[Block], name: &str) -> Option<(Function, Value)> {
        assert!(!blocks.is_empty() && blocks.iter().all(|block| block.as_value().owner() == Some(self)));
        let blocks: Vec<_> = blocks.iter().map(|block| block.raw()).collect();
        let call =
            Value::new(unsafe { ffi::polly_rs_outline(blocks.as_ptr(), blocks.len(), Text::new(name)) })?;
        Some((Function::of(call.callee()?.raw()), call))
    }

    /// What LLVM's verifier objects to, if anything.
    pub fn verify(self) -> Result<(), String> {
        ffi::collect(|state| unsafe { ffi::polly_rs_verify(self.raw(), state, ffi::push_text) })
            .pop()
            .map_or(Ok(()), Err)
    }
}

/// The compiler that runs the pass, and the function that it runs it on.
pub struct Host {
    raw: Opaque,
    function: Function,
}

impl Drop for Host {
    fn drop(&mut self) {
        handle::end_run();
    }
}

impl Host {
    pub(crate) fn new(raw: Opaque, function: LLVMValueRef) -> Self {
        Self { raw, function: Function::of(function) }
    }

    pub fn function(&self) -> Function {
        self.function
    }

    pub fn draft(&self) -> Draft<'_> {
        Draft {
            host: self,
            function: Function::of(unsafe { ffi::polly_rs_clone_function(self.function.raw()) }),
        }
    }

    /// Runs a pipeline, written as for `opt -passes=`, on a draft or on a function made from one. It
    /// may delete any instruction.
    pub fn run_passes(&self, function: Function, pipeline: &str) {
        assert!(function != self.function, "the original changes only through a draft");
        let parsed = unsafe { ffi::polly_rs_run_passes(self.raw, function.raw(), Text::new(pipeline)) };
        assert!(parsed, "LLVM does not know the pipeline {pipeline}");
    }

    /// Leaves a copy of the function as it is now, which no later pass of this round changes, and which is
    /// never emitted.
    pub fn keep_copy(&self, name: &str) {
        unsafe { ffi::polly_rs_keep_copy(self.function.raw(), Text::new(name)) }
    }

    /// Replaces a call in a draft by an edited copy of `body`, which must do what the callee does. Returns
    /// whether that was possible.
    pub fn inline(&self, call: Value, body: Function, edit: impl FnOnce(Function)) -> bool {
        let caller = call.block().map(|block| Function::of(unsafe { LLVMGetBasicBlockParent(block.raw()) }));
        assert!(body.suits(call) && caller.is_some_and(|caller| caller != self.function));
        let callee = call.callee().expect("it is a call");
        let copy =
            Draft { host: self, function: Function::of(unsafe { ffi::polly_rs_clone_function(body.raw()) }) };
        edit(copy.function);
        let call_instead = |target: Value| call.set_operand(call.operand_count() - 1, target);
        call_instead(copy.function.as_value());
        let is_done = unsafe { ffi::polly_rs_inline_call(call.raw()) };
        if !is_done {
            call_instead(callee);
        }
        is_done
    }

    /// Whether the two functions agree on sanitizers, built-in functions and whatever else inlining must keep.
    pub fn is_built_like(&self, callee: Function) -> bool {
        unsafe { ffi::polly_rs_is_built_like(self.raw, callee.raw()) }
    }

    pub fn target_info(&self) -> TargetInfo {
        let mut info = TargetInfo::default();
        unsafe { ffi::polly_rs_target_info(self.raw, &mut info) };
        info
    }

    pub fn call_info(&self, call: Value) -> CallInfo {
        assert!(call.is(Opcode::LLVMCall));
        let mut info = CallInfo::default();
        unsafe { ffi::polly_rs_call_info(self.raw, call.raw(), &mut info) };
        info
    }

    /// Whether type-based aliasing keeps two loads or stores apart.
    pub fn access_types_differ(&self, first: Value, second: Value) -> bool {
        first.is_instruction()
            && second.is_instruction()
            && unsafe { ffi::polly_rs_access_types_differ(self.raw, first.raw(), second.raw()) }
    }

    /// Withdraws what was inferred about the effects of the function and of its callers.
    pub fn forget_effects(&self) {
        unsafe { ffi::polly_rs_forget_effects(self.function.raw()) }
    }

    pub fn remarks_wanted(&self) -> bool {
        unsafe { ffi::polly_rs_remarks_wanted(self.raw) }
    }

    pub fn remark(&self, kind: RemarkKind, name: &str, at: Option<Location>, body: &str) {
        let at = at.map_or(null_mut(), |location| location.raw());
        unsafe { ffi::polly_rs_remark(self.raw, kind as u32, Text::new(name), at, Text::new(body)) }
    }

    pub fn warn(&self, body: &str) {
        unsafe { ffi::polly_rs_diagnose(self.raw, false, Text::new(body)) }
    }

    /// Makes the compilation fail.
    pub fn error(&self, body: &str) {
        unsafe { ffi::polly_rs_diagnose(self.raw, true, Text::new(body)) }
    }
}

/// A copy of the function. Dropping it leaves the original as it was.
pub struct Draft<'host> {
    host: &'host Host,
    function: Function,
}

impl Draft<'_> {
    pub fn function(&self) -> Function {
        self.function
    }

    /// Gives the draft's body to the original function.
    pub fn commit(self) {
        unsafe { ffi::polly_rs_replace_body(self.host.raw, self.function.raw()) }
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        unsafe { ffi::polly_rs_erase_function(self.host.raw, self.function.raw()) }
    }
}
