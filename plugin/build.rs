//! Links the plugin so that it can refuse a host of another LLVM version in words.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Otherwise the loader stops at the first missing function, before any code of ours runs.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,lazy");
}
