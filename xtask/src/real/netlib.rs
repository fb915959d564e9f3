//! The reference BLAS and LAPACK, preloaded into Debian's builds of their own test programs.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

use super::Trial;
use crate::compile::NATIVE;
use crate::packages::{self, Package};
use crate::process::{self, Finished};
use crate::{crates, parallel, paths};

/// As many sizes as the BLAS tests accept, up to the largest that they accept.
const BLAS_SIZES: &str = "0 1 2 7 16 31 33 64 65";

/// Each test program of LAPACK, with its inputs for double precision.
const LAPACK_TESTS: [(&str, &str); 3] = [
    ("xlintstd", "dtest"),
    ("xlintstrfd", "dtest_rfp"),
    ("xeigtstd", "nep sep se2 svd dec ded dgg dgd dsb dsg dbal dbak dgbal dgbak dbb glm gqr gsv csd lse"),
];

pub fn blas(trial: &mut Trial) -> Result<()> {
    let tests = debian_folder("blas");
    packages::require([Package::with_file("libblas-test", tests.join("xblat3d"))])?;
    let library =
        shared_library(trial, &[], &paths::files(&crates::netlib()?.join("BLAS/SRC"), &["f", "f90"])?)?;
    let cases: Vec<_> = ["s", "d", "c", "z"].into_iter().flat_map(|kind| [(kind, 2), (kind, 3)]).collect();
    let runs = parallel::map(trial.toolchain.jobs, cases, |(kind, level)| {
        let input = trial.work.join(format!("{kind}blat{level}.in"));
        fs::write(&input, with_larger_sizes(&fs::read_to_string(tests.join(paths::name(&input)))?))?;
        let mut run = run_test(trial.work, &tests.join(format!("xblat{level}{kind}")), &input, &library)?;
        run.stdout = fs::read_to_string(input.with_extension("out"))?;
        // The programs succeed whatever they find, and mark each complaint with stars.
        if let Some(complaint) = run.stdout.lines().find(|line| line.contains("*****")) {
            bail!("{kind}blat{level}: {}", complaint.trim());
        }
        ensure!(run.stdout.contains("END OF TESTS"), "{kind}blat{level} did not finish");
        Ok(run)
    });
    collect(trial, runs)
}

/// The tests are of another release than the source, and even the plain build may miss one of their
/// thresholds. So each build has to report exactly what the plain one does.
pub fn lapack(trial: &mut Trial) -> Result<()> {
    let tests = debian_folder("lapack");
    packages::require([Package::with_file("liblapack-test", tests.join("xlintstd"))])?;
    let source = crates::netlib()?.join("SRC");
    let mut routines = paths::files(&source, &["f", "F", "f90"])?;
    // Debian's BLAS is older than these routines, and lacks some that they call.
    routines.extend(paths::files(&crates::netlib()?.join("BLAS/SRC"), &["f", "f90"])?);
    routines.retain(|file| paths::name(file).starts_with('d'));
    let modules = ["la_constants.f90", "la_xisnan.F90"].map(|name| source.join(name));
    let library = shared_library(trial, &modules, &routines)?;
    let cases: Vec<_> = LAPACK_TESTS
        .iter()
        .flat_map(|&(program, inputs)| inputs.split(' ').map(move |i| (program, i)))
        .collect();
    let runs = parallel::map(trial.toolchain.jobs, cases, |(program, input)| {
        let mut run =
            run_test(trial.work, &tests.join(program), &tests.join(format!("{input}.in")), &library)?;
        ensure!(run.stdout.contains("End of tests"), "{program} did not finish {input}.in");
        run.stdout = run.stdout.split_inclusive('\n').filter(|line| !line.contains("Total time")).collect();
        Ok(run)
    });
    collect(trial, runs)
}

fn debian_folder(name: &str) -> PathBuf {
    format!("/usr/lib/{}-linux-gnu/{name}", std::env::consts::ARCH).into()
}

/// `modules` are compiled first, in order.
fn shared_library(trial: &mut Trial, modules: &[PathBuf], sources: &[PathBuf]) -> Result<PathBuf> {
    trial.toolchain.install_flang()?;
    let mut objects = Vec::new();
    for group in modules.chunks(1).chain([sources]) {
        objects.extend(trial.compile(group, &format!("{NATIVE} -fPIC"))?);
    }
    let library = trial.work.join("libsubject.so");
    process::capture(trial.toolchain.tool("flang").arg("-shared").args(objects).arg("-o").arg(&library))?;
    Ok(library)
}

fn with_larger_sizes(input: &str) -> String {
    let raise = |line: &str| match line.trim_end() {
        line if line.ends_with("NUMBER OF VALUES OF N") => format!("{}\n", BLAS_SIZES.split(' ').count()),
        line if line.ends_with("VALUES OF N") => format!("{BLAS_SIZES}\n"),
        line => format!("{line}\n"),
    };
    input.lines().map(raise).collect()
}

fn run_test(work: &Path, program: &Path, input: &Path, library: &Path) -> Result<Finished> {
    // Routines that we do not build come from the reference libraries, not from a threaded one.
    let references = std::env::join_paths(["blas", "lapack"].map(debian_folder))?;
    let mut command = Command::new(program);
    command.env("LD_PRELOAD", library).env("LD_LIBRARY_PATH", references);
    let run = process::capture(command.current_dir(work).stdin(File::open(input)?))?;
    // The loader only warns, and the test would then pass on Debian's own library.
    ensure!(!run.stderr.contains("cannot be preloaded"), "{}", process::head(&run.stderr));
    Ok(run)
}

fn collect(trial: &mut Trial, runs: Vec<Result<Finished>>) -> Result<()> {
    for run in runs {
        let run = run?;
        trial.results += &run.stdout;
        trial.stderr += &run.stderr;
    }
    Ok(())
}
