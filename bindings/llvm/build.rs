//! Compiles the C++ bridge against the headers of the chosen LLVM.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo:rerun-if-changed=bridge");
    let major =
        (18..=22).find(|v| env::var_os(format!("CARGO_FEATURE_LLVM{v}")).is_some()).expect("an LLVM feature");
    let output =
        Command::new(format!("llvm-config-{major}")).arg("--includedir").output().expect("llvm-config runs");
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .files(
            ["registration", "analysis", "diagnostics", "editing"].map(|name| format!("bridge/{name}.cpp")),
        )
        .flag("-isystem")
        .flag(String::from_utf8_lossy(&output.stdout).trim())
        .flags(["-fno-rtti", "-fno-exceptions", "-fvisibility=hidden"])
        .define("NDEBUG", None)
        .opt_level(1)
        .debug(false)
        .compile("polly_rs_bridge");
}
