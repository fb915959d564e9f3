//! Safe access to the LLVM that loaded the plugin.
//!
//! Invariant: nothing here decides anything; it translates.
//! Invariant: no LLVM library is linked. Every symbol comes from the host process.
//!
//! Invariant: safe code cannot reach freed IR. Handles come only from a [`Host`] and cannot leave its
//! thread. One that outlives its value, or the run of the pass, panics when it is used.

mod builder;
mod ffi;
mod handle;
mod host;
mod location;
mod memory;
mod pass;
mod ptx;
mod value;

pub use builder::{AliasScope, Builder};
pub use host::{BlockInfo, Draft, Function, Host, RemarkKind, TargetInfo};
pub use inkwell::llvm_sys::{
    LLVMIntPredicate as IntPredicate, LLVMOpcode as Opcode, LLVMRealPredicate as FloatPredicate,
};
pub use location::Location;
pub use memory::{GepOffset, TypeTag};
pub use pass::{FunctionPass, PassBuilder, PassManager, PluginInfo, Registrar, register_option};
pub use ptx::compile_to_ptx;
pub use value::{Block, CallInfo, Type, TypeKind, Value};

/// The major version of the LLVM that this was built for.
pub const VERSION: u32 = match u32::from_str_radix(env!("LLVM_MAJOR"), 10) {
    Ok(major) => major,
    Err(_) => panic!("the build script writes a number"),
};
