//! Builds third-party code bases with and without the plugin, and compares what they compute.

mod c_libraries;
mod netlib;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;

use crate::compile::{self, Build, Optimizer};
use crate::report::{self, MONITORING, UNPROFITABLE};
use crate::tally::Tally;
use crate::toolchain::Toolchain;
use crate::{parallel, paths};

#[derive(clap::Args)]
pub struct Args {
    /// Which code bases [default: all]
    projects: Vec<Project>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Project {
    Sqlite,
    Zstd,
    Stb,
    /// The reference BLAS, under its level 2 and 3 test programs
    Blas,
    /// The reference LAPACK's double-precision routines, under its test programs
    Lapack,
}

/// One build of a code base.
struct Trial<'a> {
    toolchain: &'a Toolchain,
    optimizer: Optimizer,
    work: &'a Path,
    compile_seconds: f64,
    /// What has to be the same in every build.
    results: String,
    /// Where a monitored build reports its nests.
    stderr: String,
}

pub fn run(toolchain: &Toolchain, args: &Args) -> Result<()> {
    let tally = Tally::default();
    for &project in if args.projects.is_empty() { Project::value_variants() } else { &args.projects } {
        let name = format!("{project:?}").to_lowercase();
        if let Err(error) = check(toolchain, project, &name, &tally) {
            tally.record(&name, Err(error));
        }
    }
    tally.finish()
}

fn check(toolchain: &Toolchain, project: Project, name: &str, tally: &Tally) -> Result<()> {
    let work = tempfile::tempdir()?;
    let attempt = |label: &str, optimizer| -> Result<Trial> {
        println!("Building and running {name} [{label}]");
        let (results, stderr) = Default::default();
        let mut trial =
            Trial { toolchain, optimizer, work: work.path(), compile_seconds: 0.0, results, stderr };
        match project {
            Project::Sqlite => c_libraries::sqlite(&mut trial),
            Project::Zstd => c_libraries::zstd(&mut trial),
            Project::Stb => c_libraries::stb(&mut trial),
            Project::Blas => netlib::blas(&mut trial),
            Project::Lapack => netlib::lapack(&mut trial),
        }?;
        ensure!(!trial.results.is_empty(), "printed no results");
        Ok(trial)
    };
    let plain = attempt("plain", Optimizer::Plain)?;
    for (label, options) in
        [("default", String::new()), ("unprofitable", format!("{UNPROFITABLE} {MONITORING}"))]
    {
        let monitored = options.contains(MONITORING);
        let outcome = attempt(label, Optimizer::Plugin(options)).and_then(|trial| {
            if let Some(difference) = report::difference(&plain.results, &trial.results) {
                bail!(difference);
            }
            let (before, after) = (plain.compile_seconds, trial.compile_seconds);
            let mut note =
                format!("compiles in {after:.1} s, {:.3} times the plain {before:.1} s", after / before);
            if monitored {
                note += &format!("; new loops ran in {} nests", report::nests(&trial.stderr).new);
            }
            Ok(note)
        });
        tally.record(&format!("{name} [{label}]"), outcome);
    }
    Ok(())
}

impl Trial<'_> {
    /// Compiles each source to an object, and adds up the CPU time.
    fn compile(&mut self, sources: &[PathBuf], flags: &str) -> Result<Vec<PathBuf>> {
        let build = Build::new(self.toolchain, self.optimizer.clone()).flags(flags);
        let object = |source: &PathBuf| self.work.join(format!("{}.o", paths::name(source)));
        let seconds = parallel::map(self.toolchain.jobs, sources, |source| -> Result<f64> {
            Ok(compile::checked(build.command(source, &object(source))?.current_dir(self.work))?.cpu_seconds)
        });
        let objects = sources.iter().map(object).collect();
        self.compile_seconds += seconds.into_iter().sum::<Result<f64>>()?;
        Ok(objects)
    }
}
