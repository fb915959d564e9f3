//! Chooses the LLVM to build against. `cmake/PollyRsFindLLVM.cmake` looks in the same places.

use std::env;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::installation::Installation;

pub const SUPPORTED: RangeInclusive<u32> = 18..=22;

/// The error says what to do about it.
pub fn find(major: u32) -> Result<Installation, String> {
    let llvm = match setting("LLVM_DIR") {
        Some(directory) => named(Path::new(&directory), major)?,
        None => search(major)?,
    };
    let place = llvm.directory.display();
    if !llvm.loads_plugins() {
        return Err(format!(
            "the LLVM in {place} cannot load plugins\nrebuild it with -DLLVM_ENABLE_PLUGINS=ON, or set LLVM_DIR to another"
        ));
    }
    if !llvm.include_directories().any(|directory| directory.join("llvm/IR/PassManager.h").exists()) {
        return Err(format!(
            "the LLVM in {place} has no headers\ninstall them (llvm-{major}-dev on Debian), or set LLVM_DIR to another"
        ));
    }
    Ok(llvm)
}

fn named(directory: &Path, major: u32) -> Result<Installation, String> {
    let place = directory.display();
    if directory.is_relative() {
        // Cargo does not tell a build script where it was started.
        return Err(format!("LLVM_DIR={place} is relative\ngive the whole path"));
    }
    let llvm = Installation::at(directory).ok_or_else(|| {
        format!("LLVM_DIR={place} has no LLVMConfig.cmake\nset it to what `llvm-config --cmakedir` prints")
    })?;
    match llvm.major {
        found if found == major => Ok(llvm),
        found if SUPPORTED.contains(&found) => Err(format!(
            "LLVM_DIR={place} is LLVM {found}, but the feature llvm{major} is enabled\n{}",
            feature_advice(found)
        )),
        found => Err(format!(
            "LLVM_DIR={place} is LLVM {found}, which is not supported\nset it to one of LLVM {} to {}",
            SUPPORTED.start(),
            SUPPORTED.end()
        )),
    }
}

fn search(major: u32) -> Result<Installation, String> {
    installed(major).ok_or_else(|| {
        let advice = match SUPPORTED.rev().find_map(installed) {
            Some(other) => {
                format!("for the LLVM {} that is here, {}", other.major, feature_advice(other.major))
            }
            None => {
                format!("install it (llvm-{major}-dev on Debian), or set LLVM_DIR to <prefix>/lib/cmake/llvm")
            }
        };
        format!("LLVM {major} was not found\n{advice}")
    })
}

fn installed(major: u32) -> Option<Installation> {
    let prefixes = setting("CMAKE_PREFIX_PATH").unwrap_or_default();
    // The PATH is not watched: editors and shells differ in it, and would rebuild in turn.
    let path = env::var_os("PATH").unwrap_or_default();
    let tools = [format!("llvm-config-{major}"), "llvm-config".to_owned()];
    let on_path = env::split_paths(&path)
        .flat_map(|directory| tools.each_ref().map(|tool| directory.join(tool)))
        .filter_map(|tool| cmake_directory(&tool));
    let customary = ["/usr/lib/llvm-", "/usr/lib/llvm", "/usr/lib64/llvm", "/usr/lib/llvm/"]
        .map(|start| PathBuf::from(format!("{start}{major}")));
    env::split_paths(&prefixes)
        .chain(on_path)
        .chain(customary)
        .filter_map(|place| Installation::at(&place))
        .find(|llvm| llvm.major == major)
}

fn cmake_directory(llvm_config: &Path) -> Option<PathBuf> {
    let output = Command::new(llvm_config).arg("--cmakedir").output().ok()?;
    Some(String::from_utf8(output.stdout).ok()?.trim().into())
}

fn feature_advice(major: u32) -> String {
    format!(
        "add `--no-default-features --features llvm{major}`, or build with CMake, which picks the feature"
    )
}

fn setting(name: &str) -> Option<OsString> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty())
}
