//! Runs whole programs with every nest offloaded, on PoCL and with no device, and assembles their PTX.
//!
//! A nest that stays on the CPU passes any comparison, so the runs on the device are counted. A comment
//! `expect-gpu: N` in a program demands that at least so many of its nests run there.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, anyhow, bail, ensure};

use crate::compile::{self, Build, Optimizer};
use crate::gpu::{self, OFFLOAD};
use crate::report::{self, MONITORING, UNPROFITABLE};
use crate::tally::Tally;
use crate::toolchain::Toolchain;
use crate::{parallel, paths, process};

/// Each folder, with the number of its programs that must run on the device.
type Folders = [(&'static str, usize)];
pub const USUAL: &Folders = &[("tests/gpu", 0), ("tests/corpus/textbook", 24), ("tests/corpus/field", 20)];
/// PoCL takes seconds for each program, so these are run only on request.
pub const MORE: &Folders = &[
    ("tests/corpus/traps", 24),
    ("tests/corpus/faults", 0),
    ("tests/corpus/recurrences", 0),
    ("tests/programs", 0),
];

pub fn run(toolchain: &Toolchain, folders: &Folders, filter: &str, tally: &Tally) -> Result<()> {
    toolchain.install_flang()?;
    gpu::install_devices()?;
    let ptxas = gpu::ptxas()?;
    for &(folder, minimum) in folders {
        let all = paths::programs(folder)?;
        let is_wanted = |source: &&std::path::PathBuf| {
            source.to_string_lossy().contains(filter) && toolchain.can_compile(source)
        };
        let sources: Vec<_> = all.iter().filter(is_wanted).collect();
        let offloaded = parallel::map(toolchain.jobs, &sources, |source| {
            let outcome = check_program(toolchain, &ptxas, source);
            let has_run = outcome.as_ref().is_ok_and(|&(nests, _)| nests > 0);
            let note =
                |(nests, kernels)| format!("{nests} nests ran on the device, {kernels} kernels assemble");
            tally.record(&format!("{folder}/{} [gpu]", paths::name(source)), outcome.map(note));
            has_run
        });
        // Programs that were left out get the benefit of the doubt.
        let (count, minimum) = (
            offloaded.iter().filter(|&&has_run| has_run).count(),
            minimum.saturating_sub(all.len() - sources.len()),
        );
        if minimum > 0 {
            let note = format!("kernels ran in {count} of {} programs, {minimum} required", sources.len());
            tally.record(
                &format!("{folder} [gpu]"),
                if count >= minimum { Ok(note) } else { Err(anyhow!(note)) },
            );
        }
    }
    Ok(())
}

/// Returns the number of nests that ran on the device, and of kernels.
fn check_program(toolchain: &Toolchain, ptxas: &Path, source: &Path) -> Result<(usize, usize)> {
    let work = tempfile::tempdir()?;
    let [plain, binary] = ["plain", "program"].map(|name| work.path().join(name));
    Build::new(toolchain, Optimizer::Plain).with_directives_of(source)?.run(source, &plain)?;
    let expected = process::capture(Command::new(&plain).arg("small"))?.stdout;
    let options = Optimizer::Plugin(format!("{OFFLOAD} {UNPROFITABLE} {MONITORING}"));
    Build::new(toolchain, options).with_directives_of(source)?.run(source, &binary)?;

    let nests_on = |device: &str| {
        let mut command = Command::new(&binary);
        command.arg("small").envs(gpu::on_pocl(toolchain, &gpu::pocl_cache())).env("POLLY_RS_DEVICE", device);
        let run = process::capture(&mut command)?;
        match report::difference(&expected, &run.stdout) {
            Some(difference) => bail!("with POLLY_RS_DEVICE={device}, {difference}"),
            None => Ok(gpu::nests_on_device(&run.stderr)),
        }
    };
    ensure!(nests_on("none")? == 0, "a nest ran on a device although none is allowed");
    let nests = nests_on("opencl")?;
    let wanted = compile::directive(&fs::read_to_string(source)?, "expect-gpu:").parse().unwrap_or(0);
    ensure!(nests >= wanted, "{nests} nests ran on the device, not {wanted}");
    let kernels = gpu::assemble_kernels(ptxas, &binary)?;
    ensure!(kernels > 0 || nests == 0, "the program carries no PTX");
    Ok((nests, kernels))
}
