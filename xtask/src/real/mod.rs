//! Builds third-party code bases with and without the plugin, and compares what they compute.

mod c_libraries;
mod netlib;
mod suites;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::builder::PossibleValuesParser;

use crate::compile::{self, Build, Optimizer};
use crate::report::{self, MONITORING, UNPROFITABLE};
use crate::tally::Tally;
use crate::toolchain::Toolchain;
use crate::{parallel, paths};

#[derive(clap::Args)]
pub struct Args {
    /// Which code bases, or which of Debian's packages [default: all]
    #[arg(value_parser = PossibleValuesParser::new(names()))]
    projects: Vec<String>,
}

type Project = fn(&mut Trial) -> Result<()>;

const PROJECTS: [(Project, &str); 5] = [
    (c_libraries::sqlite, "sqlite"),
    (c_libraries::zstd, "zstd"),
    (c_libraries::stb, "stb"),
    (netlib::blas, "blas"),
    (netlib::lapack, "lapack"),
];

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
    let is_wanted = |name: &str| args.projects.is_empty() || args.projects.iter().any(|own| own == name);
    for (project, name) in PROJECTS.into_iter().filter(|project| is_wanted(project.1)) {
        check(toolchain, project, name, &tally).unwrap_or_else(|error| tally.record(name, Err(error)));
    }
    for suite in suites::ALL.iter().filter(|suite| is_wanted(&suite.name())) {
        suite.check(toolchain, &tally).unwrap_or_else(|error| tally.record(&suite.name(), Err(error)));
    }
    tally.finish()
}

fn names() -> impl Iterator<Item = String> {
    PROJECTS
        .map(|project| project.1.to_owned())
        .into_iter()
        .chain(suites::ALL.iter().map(suites::Suite::name))
}

fn check(toolchain: &Toolchain, project: Project, name: &str, tally: &Tally) -> Result<()> {
    let work = tempfile::tempdir()?;
    let attempt = |label: &str, optimizer| -> Result<Trial> {
        println!("Building and running {name} [{label}]");
        let (results, stderr) = Default::default();
        let mut trial =
            Trial { toolchain, optimizer, work: work.path(), compile_seconds: 0.0, results, stderr };
        project(&mut trial)?;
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
