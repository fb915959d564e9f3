//! Compiles the C++ bridge against the headers of the chosen LLVM.

#[path = "build/installation.rs"]
mod installation;
#[path = "build/search.rs"]
mod search;

use std::path::Path;
use std::{env, fs};

use installation::Installation;

fn main() {
    println!("cargo::rerun-if-changed=bridge");
    match wanted_major().and_then(search::find) {
        Ok(llvm) => compile_bridge(&llvm),
        Err(message) => message.lines().for_each(|line| println!("cargo::error={line}")),
    }
}

fn wanted_major() -> Result<u32, String> {
    let enabled = |major: &u32| env::var_os(format!("CARGO_FEATURE_LLVM{major}")).is_some();
    match search::SUPPORTED.filter(enabled).collect::<Vec<_>>()[..] {
        [major] => Ok(major),
        _ => Err("enable exactly one LLVM feature, as in `--no-default-features --features llvm19`".into()),
    }
}

fn compile_bridge(llvm: &Installation) {
    // An upgrade in place may keep the old dates on files, but not on their directory.
    println!("cargo::rerun-if-changed={}", llvm.directory.display());
    println!("cargo::rustc-env=LLVM_MAJOR={}", llvm.major);
    println!("cargo::rustc-env=LLVM_TOOLS={}", llvm.tools());
    // Clippy links nothing.
    if cfg!(clippy) {
        return;
    }
    let entries = fs::read_dir("bridge").expect("the bridge is part of this package");
    let mut sources: Vec<_> = entries.map(|entry| entry.expect("the bridge is readable").path()).collect();
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "cpp"));
    sources.sort();

    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").files(sources).opt_level(1).debug(false);
    // Code without RTTI loads into a host built either way; code with it does not.
    build.flags(["-fno-rtti", "-fno-exceptions", "-fvisibility=hidden"]).flags(llvm.definitions());
    // Naming the compiler's own directory again would break `#include_next`.
    for directory in llvm.include_directories().filter(|&directory| directory != Path::new("/usr/include")) {
        build.flag("-isystem").flag(directory);
    }
    if !llvm.is_on("LLVM_ENABLE_ASSERTIONS") {
        build.define("NDEBUG", None);
    }
    build.compile("polly_rs_bridge");
}
