//! The entry points that LLVM's tools look for.

mod host_version;
mod logging;
mod pipeline;
mod settings;

use llvm_bridge::PluginInfo;

/// Runs when the library is loaded, which is before hosts read the flags that follow.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    host_version::require_match();
    polly_core::install_panic_hook();
    settings::register_flags();
}

#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    const VERSION: &std::ffi::CStr =
        match std::ffi::CStr::from_bytes_with_nul(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes()) {
            Ok(version) => version,
            Err(_) => panic!("a version has no NUL"),
        };
    PluginInfo::new::<pipeline::Plugin>(c"polly-rs", VERSION)
}
