//! Rust's own tests.

use std::process::Stdio;

use anyhow::{Result, ensure};

use crate::tally::Tally;
use crate::toolchain::Toolchain;

pub fn run(toolchain: &Toolchain, tally: &Tally) -> Result<()> {
    let mut cargo = toolchain.cargo("test");
    cargo.args(["--workspace", "--release", "--no-fail-fast"]).args(toolchain.features());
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
