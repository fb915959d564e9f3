//! Rust's own tests.

use std::process::Stdio;

use anyhow::{Result, ensure};

use crate::tally::Tally;
use crate::toolchain::Toolchain;
use crate::versions;

pub fn run(toolchain: &Toolchain, tally: &Tally) -> Result<()> {
    let mut cargo = toolchain.cargo("test");
    cargo.args(["--workspace", "--release", "--no-fail-fast"]).args(toolchain.features());
    // The step for LLVM 19 finds the planner built at this level.
    cargo.env(versions::OPT_LEVEL, "1");
    let output = cargo.stderr(Stdio::inherit()).output()?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    print!("{stdout}");
    let count =
        |verdict| stdout.lines().filter(|line| line.starts_with("test ") && line.ends_with(verdict)).count();
    let failed = count("... FAILED");
    tally.add("unit", count("... ok"), failed);
    ensure!(output.status.success() || failed > 0, "cargo test ended with {}", output.status);
    Ok(())
}
