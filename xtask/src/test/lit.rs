//! Runs the cases in tests/lit.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use super::python;
use crate::packages::{self, Package};
use crate::tally::Tally;
use crate::toolchain::Toolchain;
use crate::{gpu, paths};

/// What a case may name in `REQUIRES:`, with its Debian package and a file relative to LLVM's bin.
const EXTRAS: [(&str, &str, &str); 3] = [
    ("flang", "flang-N", "flang"),
    ("lld", "lld-N", "ld.lld"),
    ("libomp", "libomp-N-dev", "../lib/libomp.so"),
];

pub fn run(toolchain: &Toolchain, filter: &str, tally: &Tally) -> Result<()> {
    toolchain.require(&[("llvm-N-tools", "FileCheck")])?;
    toolchain.install_extras(&EXTRAS.map(|(_, package, file)| (package, file)))?;
    toolchain.install_extras(&[("qemu-user", "/usr/bin/qemu-x86_64")])?;
    packages::require([Package::with_program("make", "make")])?;
    gpu::install_devices()?;
    let bundled = toolchain.bin.join("lit");
    let mut lit = Command::new(if bundled.exists() { bundled } else { python::tool("lit", "18.*")? });

    let work = tempfile::tempdir()?;
    let results = work.path().join("results.json");
    let present = EXTRAS.iter().filter(|(_, _, file)| toolchain.has(file)).map(|(feature, _, _)| *feature);
    let features: Vec<_> = present.chain(toolchain.has_rustc().then_some("rustc")).collect();
    lit.arg(paths::root().join("tests/lit"))
        .args(["--verbose", "--succinct", "--no-progress-bar"])
        .arg(format!("--workers={}", toolchain.jobs))
        .arg(format!("--filter={filter}"))
        .arg(format!("--output={}", results.display()))
        .arg(format!("-Dplugin={}", toolchain.plugin.display()))
        .arg(format!("-Dllvm_bin={}", toolchain.bin.display()))
        .arg(format!("-Dllvm={}", toolchain.version))
        .arg(format!("-Doutput={}", paths::target().join("lit").display()))
        .arg(format!("-Dptxas={}", gpu::ptxas()?.display()))
        .arg(format!("-Dpocl_cache={}", gpu::pocl_cache().display()))
        .arg(format!("-Dhosts={}", features.join(",")));
    if !filter.is_empty() {
        lit.arg("--allow-empty-runs");
    }
    let status = lit.status().context("cannot start lit")?;
    if status.success() && !results.exists() {
        return Ok(());
    }

    let results: Value = serde_json::from_slice(&fs::read(results).context("lit ran no test")?)?;
    for test in results["tests"].as_array().context("lit's results list no tests")? {
        let name = test["name"].as_str().unwrap_or_default();
        match test["code"].as_str() {
            Some("PASS") => tally.add(name, 1, 0),
            Some("UNSUPPORTED" | "EXCLUDED") => {}
            _ => tally.add(name, 0, 1),
        }
    }
    Ok(())
}
