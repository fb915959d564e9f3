//! Formatters and linters.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::python;
use crate::packages::{self, Package};
use crate::tally::Tally;
use crate::toolchain::{self, Toolchain};
use crate::{paths, process};

/// Layouts change between versions, so this one serves whichever LLVM is tested.
const CLANG_FORMAT: &str = "clang-format-22";

pub fn run(toolchain: &Toolchain, tally: &Tally) -> Result<()> {
    let check = |name, command: &mut Command| {
        tally.record(name, process::show(command.current_dir(paths::root())).map(|()| String::new()));
    };
    check("rustfmt", toolchain::cargo("fmt").args(["--all", "--check"]));
    // The release profile shares macros and build scripts with the plugin's build.
    let mut clippy = toolchain.cargo("clippy");
    clippy.args(["--workspace", "--all-targets", "--release"]).args(toolchain.features());
    check("clippy", clippy.args(["--", "-D", "warnings"]));

    packages::require([Package::with_program(CLANG_FORMAT, CLANG_FORMAT)])?;
    let mut bridge = paths::files(&paths::root().join("bindings/llvm/bridge"), &["cpp", "h"])?;
    bridge.extend(paths::files(&paths::root().join("bindings/isl-sys"), &["c"])?);
    check("clang-format", Command::new(CLANG_FORMAT).args(["--dry-run", "--Werror"]).args(bridge));

    check("mutants", Command::new("python3").args(["-B", "tests/mutations/run.py", "--check"]));
    let scripts = python_sources(paths::root())?;
    if !scripts.is_empty() {
        let (ruff, mypy) = (python::tool("ruff", "0.14.*")?, python::tool("mypy", "1.18.*")?);
        check("ruff check", Command::new(&ruff).args(["check", "--no-cache"]).args(&scripts));
        check("ruff format", Command::new(&ruff).args(["format", "--no-cache", "--check"]).args(&scripts));
        check("mypy", Command::new(mypy).args(["--strict", "--cache-dir=/dev/null"]).args(&scripts));
    }
    Ok(())
}

fn python_sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = paths::files(folder, &["py"])?;
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let generated = ["CACHEDIR.TAG", "CMakeCache.txt"].iter().any(|mark| path.join(mark).exists());
        if path.is_dir() && !generated && path != paths::target() && !paths::name(&path).starts_with('.') {
            found.extend(python_sources(&path)?);
        }
    }
    Ok(found)
}
