//! Compiles kernels with the host's NVPTX back end, in a context that nothing else sees.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use inkwell::llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::error::LLVMConsumeError;
use inkwell::llvm_sys::prelude::LLVMModuleRef;
use inkwell::llvm_sys::target::{LLVMDisposeTargetData, LLVMSetModuleDataLayout};
use inkwell::llvm_sys::target_machine::*;
use inkwell::llvm_sys::transforms::pass_builder::*;

use crate::ffi::{c_name, read_text};

const TRIPLE: &CStr = c"nvptx64-nvidia-cuda";

unsafe extern "C" {
    fn dlsym(library: *mut c_void, name: *const c_char) -> Option<unsafe extern "C" fn()>;
}

/// A host may be built without the back end, or leave it unregistered, as rustc and flang can.
static HAS_BACK_END: LazyLock<bool> = LazyLock::new(|| {
    // SAFETY: null searches the whole process.
    let find = |name: &str| unsafe { dlsym(null_mut(), c_name(name).as_ptr()) };
    let parts = ["TargetInfo", "Target", "TargetMC", "AsmPrinter"]
        .map(|part| find(&format!("LLVMInitializeNVPTX{part}")));
    let helpers = ["LLVMParseIRInContext", "LLVMRunPasses", "LLVMTargetMachineEmitToMemoryBuffer"].map(find);
    let is_whole = parts.iter().chain(&helpers).all(Option::is_some);
    // SAFETY: each takes no argument, and may be called again.
    parts.into_iter().flatten().filter(|_| is_whole).for_each(|register| unsafe { register() });
    is_whole
});

/// Runs `passes` on a module given as text, and returns its PTX for `cpu`. None without the back end.
/// The module must hold only what the back end supports, since LLVM aborts on anything else.
pub fn compile_to_ptx(module: &str, passes: &str, cpu: &str) -> Option<Result<String, String>> {
    // SAFETY: each object is made here, and disposed of once, before its context. The parser takes the buffer.
    HAS_BACK_END.then(|| unsafe {
        let (context, mut parsed, mut message) = (LLVMContextCreate(), null_mut(), null_mut());
        let text = LLVMCreateMemoryBufferWithMemoryRangeCopy(
            module.as_ptr().cast(),
            module.len(),
            c"kernels".as_ptr(),
        );
        #[allow(deprecated, reason = "its successor is not in LLVM 18")]
        let has_failed =
            inkwell::llvm_sys::ir_reader::LLVMParseIRInContext(context, text, &mut parsed, &mut message) != 0
                || LLVMVerifyModule(parsed, LLVMVerifierFailureAction::LLVMReturnStatusAction, &mut message)
                    != 0;
        let message = take(message);
        let ptx = if has_failed { Err(message) } else { emit(parsed, passes, cpu) };
        // That ends its modules too.
        LLVMContextDispose(context);
        ptx
    })
}

/// # Safety
/// The module is live and valid.
unsafe fn emit(module: LLVMModuleRef, passes: &str, cpu: &str) -> Result<String, String> {
    // SAFETY: each object is made here and disposed of once, and the text is copied before its buffer ends.
    unsafe {
        let (mut target, mut output, mut message) = (null_mut(), null_mut(), null_mut());
        if LLVMGetTargetFromTriple(TRIPLE.as_ptr(), &mut target, &mut message) != 0 {
            return Err(take(message));
        }
        let machine = LLVMCreateTargetMachine(
            target,
            TRIPLE.as_ptr(),
            c_name(cpu).as_ptr(),
            c"".as_ptr(),
            LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
            LLVMRelocMode::LLVMRelocDefault,
            LLVMCodeModel::LLVMCodeModelDefault,
        );
        let (layout, options) = (LLVMCreateTargetDataLayout(machine), LLVMCreatePassBuilderOptions());
        LLVMSetTarget(module, TRIPLE.as_ptr());
        LLVMSetModuleDataLayout(module, layout);
        let (error, kind) = (
            LLVMRunPasses(module, c_name(passes).as_ptr(), machine, options),
            LLVMCodeGenFileType::LLVMAssemblyFile,
        );
        let ptx = if !error.is_null() {
            LLVMConsumeError(error);
            Err(format!("LLVM does not know the pipeline {passes}"))
        } else if LLVMTargetMachineEmitToMemoryBuffer(machine, module, kind, &mut message, &mut output) != 0 {
            Err(take(message))
        } else {
            let ptx = read_text(LLVMGetBufferStart(output), LLVMGetBufferSize(output));
            LLVMDisposeMemoryBuffer(output);
            Ok(ptx)
        };
        LLVMDisposePassBuilderOptions(options);
        LLVMDisposeTargetData(layout);
        LLVMDisposeTargetMachine(machine);
        ptx
    }
}

/// # Safety
/// It is null, or a message that LLVM has left to the caller.
unsafe fn take(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    // SAFETY: passed on to the caller.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        text
    }
}
