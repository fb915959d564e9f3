//! Declarations of the functions in `bridge/`.

use std::ffi::{CString, c_char, c_void};

use inkwell::llvm_sys::prelude::{
    LLVMBasicBlockRef as BlockRef, LLVMBuilderRef as BuilderRef, LLVMMetadataRef as MetadataRef,
    LLVMModuleRef as ModuleRef, LLVMTypeRef as TypeRef, LLVMValueRef as ValueRef,
};

use crate::{CallInfo, TargetInfo};

pub type Opaque = *mut c_void;

/// Borrowed text, not terminated.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Text {
    data: *const c_char,
    size: usize,
}

impl Text {
    pub fn new(text: &str) -> Self {
        Self { data: text.as_ptr().cast(), size: text.len() }
    }

    /// # Safety
    /// The text must still be alive.
    pub unsafe fn read(self) -> String {
        // SAFETY: passed on to the caller.
        unsafe { read_text(self.data, self.size) }
    }
}

pub fn c_name(name: &str) -> CString {
    CString::new(name.replace('\0', "")).expect("no NUL is left")
}

/// # Safety
/// `data` is null or points to `size` bytes.
pub unsafe fn read_text(data: *const c_char, size: usize) -> String {
    if data.is_null() {
        return String::new();
    }
    // SAFETY: passed on to the caller.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(data.cast(), size) }).into_owned()
}

/// Appends to the vector behind a visitor's state pointer.
///
/// # Safety
/// `state` came from [`collect`] with the same `T`.
pub unsafe fn push<T>(state: Opaque, item: T) {
    // SAFETY: passed on to the caller.
    unsafe { (*state.cast::<Vec<T>>()).push(item) }
}

/// A visitor that gathers strings.
///
/// # Safety
/// As for [`push`] and [`Text::read`].
pub unsafe extern "C" fn push_text(state: Opaque, text: Text) {
    // SAFETY: passed on to the caller.
    unsafe { push(state, text.read()) }
}

/// Gathers what a bridge function hands to its visitor.
pub fn collect<T>(visit: impl FnOnce(Opaque)) -> Vec<T> {
    let mut items = Vec::new();
    visit((&raw mut items).cast());
    items
}

#[repr(C)]
pub struct RawBlockInfo {
    pub block: BlockRef,
    pub dominator: BlockRef,
    pub header: BlockRef,
    pub parent_header: BlockRef,
}

pub type Release = unsafe extern "C" fn(Opaque);

unsafe extern "C" {
    pub fn polly_rs_add_pass(
        manager: Opaque,
        state: Opaque,
        run: unsafe extern "C" fn(Opaque, Opaque, ValueRef) -> bool,
        free: Release,
    );
    pub fn polly_rs_extend(
        builder: Opaque,
        point: u32,
        state: Opaque,
        call: unsafe extern "C" fn(Opaque, Opaque, u32, Text) -> bool,
        free: Release,
    );
    pub fn polly_rs_register_option(
        name: Text,
        help: Text,
        needs_value: bool,
        seen: unsafe extern "C" fn(Text, Text),
    ) -> bool;
    pub fn polly_rs_plugin_info(
        info: Opaque,
        name: *const c_char,
        version: *const c_char,
        register: unsafe extern "C" fn(Opaque),
    );
    pub fn polly_rs_plugin_info_size() -> usize;

    pub fn polly_rs_number_of(value: ValueRef) -> u64;
    pub fn polly_rs_value_at(number: u64) -> ValueRef;
    pub fn polly_rs_current_run() -> u64;
    pub fn polly_rs_end_run();

    pub fn polly_rs_visit_blocks(
        function: ValueRef,
        state: Opaque,
        visit: unsafe extern "C" fn(Opaque, &RawBlockInfo),
    );
    pub fn polly_rs_can_assemble(module: ModuleRef) -> bool;
    pub fn polly_rs_has_cycle(function: ValueRef) -> bool;
    pub fn polly_rs_has_annotation(function: ValueRef, text: Text) -> bool;
    pub fn polly_rs_has_promotable_allocas(function: ValueRef) -> bool;
    pub fn polly_rs_load_is_speculatable(load: ValueRef) -> bool;
    pub fn polly_rs_is_thread_dependent(constant: ValueRef) -> bool;
    pub fn polly_rs_has_exact_definition(function: ValueRef) -> bool;
    pub fn polly_rs_objects_differ(first: ValueRef, second: ValueRef) -> bool;
    pub fn polly_rs_access_types_differ(host: Opaque, first: ValueRef, second: ValueRef) -> bool;
    pub fn polly_rs_is_built_like(host: Opaque, callee: ValueRef) -> bool;
    pub fn polly_rs_call_info(host: Opaque, call: ValueRef, info: &mut CallInfo);
    pub fn polly_rs_target_info(host: Opaque, info: &mut TargetInfo);
    pub fn polly_rs_visit_variable_names(
        function: ValueRef,
        state: Opaque,
        visit: unsafe extern "C" fn(Opaque, ValueRef, Text, MetadataRef),
    );
    pub fn polly_rs_loop_property(latch: ValueRef, name: Text) -> i64;
    pub fn polly_rs_loop_location(latch: ValueRef) -> MetadataRef;

    pub fn polly_rs_remarks_wanted(host: Opaque) -> bool;
    pub fn polly_rs_remark(host: Opaque, kind: u32, name: Text, at: MetadataRef, body: Text);
    pub fn polly_rs_demangle(name: Text, state: Opaque, take: unsafe extern "C" fn(Opaque, Text));
    pub fn polly_rs_function_name_at(
        location: MetadataRef,
        state: Opaque,
        take: unsafe extern "C" fn(Opaque, Text),
    );
    pub fn polly_rs_diagnose(host: Opaque, is_error: bool, body: Text);

    pub fn polly_rs_clone_function(function: ValueRef) -> ValueRef;
    pub fn polly_rs_erase_function(host: Opaque, function: ValueRef);
    pub fn polly_rs_replace_body(host: Opaque, copy: ValueRef);
    pub fn polly_rs_run_passes(host: Opaque, function: ValueRef, pipeline: Text) -> bool;
    pub fn polly_rs_verify(function: ValueRef, state: Opaque, complain: unsafe extern "C" fn(Opaque, Text));
    pub fn polly_rs_promote(function: ValueRef, allocas: *const ValueRef, count: usize);
    pub fn polly_rs_add_definition(old: ValueRef, new: ValueRef, new_block: BlockRef);
    pub fn polly_rs_split_edge(from: BlockRef, to: BlockRef) -> BlockRef;
    pub fn polly_rs_split_block(first: ValueRef) -> BlockRef;
    pub fn polly_rs_add_loop_property(latch: ValueRef, name: Text, bits: u32, number: u64);
    pub fn polly_rs_declare_scopes(builder: BuilderRef, pairs: *mut MetadataRef, count: usize);
    pub fn polly_rs_set_scope(access: ValueRef, own: MetadataRef, others: MetadataRef);
    pub fn polly_rs_set_branch_weights(branch: ValueRef, taken: u32, not_taken: u32);
    pub fn polly_rs_masked_load(
        builder: BuilderRef,
        ty: TypeRef,
        address: ValueRef,
        align: u32,
        mask: ValueRef,
    ) -> ValueRef;
    pub fn polly_rs_masked_store(
        builder: BuilderRef,
        value: ValueRef,
        address: ValueRef,
        align: u32,
        mask: ValueRef,
    ) -> ValueRef;
    pub fn polly_rs_branch_weights(branch: ValueRef, weights: *mut u64) -> bool;
    pub fn polly_rs_has_profile(function: ValueRef) -> bool;
    pub fn polly_rs_keep_copy(function: ValueRef, name: Text);
    pub fn polly_rs_inline_call(call: ValueRef) -> bool;
    pub fn polly_rs_repeat_call(
        builder: BuilderRef,
        model: ValueRef,
        callee: ValueRef,
        arguments: *const ValueRef,
        count: usize,
    ) -> ValueRef;
    pub fn polly_rs_outline(blocks: *const BlockRef, count: usize, name: Text) -> ValueRef;
    pub fn polly_rs_forget_effects(function: ValueRef);
    pub fn polly_rs_define_function(module: ModuleRef, ty: TypeRef, name: Text) -> ValueRef;
    pub fn polly_rs_external_symbol(module: ModuleRef, name: Text) -> ValueRef;
    pub fn polly_rs_pin(global: ValueRef);
    pub fn polly_rs_run_at_start(function: ValueRef);
    pub fn polly_rs_run_at_exit(function: ValueRef);
}
