//! C libraries, each exercised by a program in tests/real.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::Trial;
use crate::compile::{Build, NATIVE, Optimizer};
use crate::packages::{self, Package};
use crate::{crates, paths, process};

pub fn sqlite(trial: &mut Trial) -> Result<()> {
    let source = crates::sqlite()?;
    let objects = trial.compile(&[source.join("sqlite3.c")], "-O2")?;
    exercise(trial, "sqlite.c", &source, &objects)
}

pub fn zstd(trial: &mut Trial) -> Result<()> {
    let source = crates::zstd()?;
    let mut files = Vec::new();
    for folder in ["common", "compress", "decompress", "dictBuilder"] {
        files.extend(paths::files(&source.join(folder), &["c"])?);
    }
    let objects = trial.compile(&files, &format!("{NATIVE} -DZSTD_DISABLE_ASM"))?;
    exercise(trial, "zstd.c", &source, &objects)
}

pub fn stb(trial: &mut Trial) -> Result<()> {
    let headers = Path::new("/usr/include/stb");
    packages::require([Package::with_file("libstb-dev", headers)])?;
    let objects = trial.compile(&[paths::root().join("tests/real/stb_implementation.c")], NATIVE)?;
    exercise(trial, "stb.c", headers, &objects)
}

fn exercise(trial: &mut Trial, driver: &str, headers: &Path, objects: &[PathBuf]) -> Result<()> {
    let binary = trial.work.join("driver");
    let build = Build::new(trial.toolchain, Optimizer::Plain).flags("-O1").link(objects);
    process::capture(
        build.command(&paths::root().join("tests/real").join(driver), &binary)?.arg("-I").arg(headers),
    )?;
    let run = process::capture(&mut Command::new(binary))?;
    (trial.results, trial.stderr) = (run.stdout, run.stderr);
    Ok(())
}
