//! Runs the C and C++ programs on an emulated AArch64, with and without the plugin.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow, bail};

use super::programs;
use crate::compile::{Build, Optimizer};
use crate::packages::{self, Package};
use crate::process::Finished;
use crate::report::{self, MONITORING, UNPROFITABLE};
use crate::tally::Tally;
use crate::toolchain::Toolchain;
use crate::{parallel, paths, process};

/// There LLVM fuses a sum's products only in the iterations that it does not vectorize.
const FLAGS: &str = "--target=aarch64-linux-gnu -fuse-ld=lld -static -O3 -ffp-contract=off";
/// Of the programs that are compared, in percent.
const LEAST_TRANSFORMED: usize = 75;

pub fn run(toolchain: &Toolchain, filter: &str, tally: &Tally) -> Result<()> {
    toolchain.require(&[("lld-N", "ld.lld")])?;
    packages::require([
        Package::with_program("qemu-user", "qemu-aarch64"),
        Package::with_file(
            "libstdc++-12-dev-arm64-cross",
            "/usr/lib/gcc-cross/aarch64-linux-gnu/12/libstdc++.a",
        ),
    ])?;
    let mut sources = Vec::new();
    for folder in programs::folders() {
        sources.extend(paths::programs(folder)?);
    }
    sources.retain(|source: &PathBuf| {
        source.to_string_lossy().contains(filter) && matches!(paths::extension(source), "c" | "cpp")
    });
    let outcomes = parallel::map(toolchain.jobs, &sources, |source| {
        let name = format!("{} [aarch64]", source.strip_prefix(paths::root()).unwrap_or(source).display());
        let Some(outcome) = check_program(toolchain, source).transpose() else {
            println!("skip  {name}: it is not for this target, even without the plugin");
            return None;
        };
        let has_run = outcome.as_ref().is_ok_and(|&nests| nests > 0);
        tally.record(&name, outcome.map(|nests| format!("{nests} nests ran new loops")));
        Some(has_run)
    });
    let compared = outcomes.iter().flatten().count();
    let transformed = outcomes.iter().filter(|&&has_run| has_run == Some(true)).count();
    let note = format!("new loops ran in {transformed} of {compared} programs");
    let is_enough = compared > 0 && 100 * transformed >= LEAST_TRANSFORMED * compared;
    tally.record("aarch64", if is_enough { Ok(note) } else { Err(anyhow!(note)) });
    Ok(())
}

/// The number of nests that ran new loops. None for a program that needs another CPU, or says `only on x86-64`.
fn check_program(toolchain: &Toolchain, source: &Path) -> Result<Option<usize>> {
    let work = tempfile::tempdir()?;
    let binary = work.path().join("program");
    let build = |optimizer| {
        Build::new(toolchain, optimizer).flags(FLAGS).with_directives_of(source)?.run(source, &binary)
    };
    let run = || process::capture(Command::new("qemu-aarch64").arg(&binary).arg("small"));
    if fs::read_to_string(source)?.contains("only on x86-64") {
        return Ok(None);
    }
    let Ok(Finished { stdout: expected, .. }) = build(Optimizer::Plain).and_then(|_| run()) else {
        return Ok(None);
    };
    let mut nests = 0;
    for options in [String::new(), format!("{MONITORING} {UNPROFITABLE}")] {
        build(Optimizer::Plugin(options.clone()))?;
        let actual = run()?;
        if let Some(difference) = report::difference(&expected, &actual.stdout) {
            bail!("with the options '{options}', {difference}");
        }
        nests += report::nests(&actual.stderr).new;
    }
    Ok(Some(nests))
}
