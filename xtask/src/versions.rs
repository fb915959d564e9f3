//! Tests the plugin against other LLVM versions, and as CMake builds and installs it.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};

use crate::packages::{self, Package};
use crate::tally::Tally;
use crate::toolchain::{self, Toolchain};
use crate::{parallel, paths, process};

const SUPPORTED: [u32; 5] = [22, 21, 20, 19, 18];
/// The others come from conda-forge.
const IN_DEBIAN: [u32; 2] = [22, 19];
/// An older clang cannot read the headers of the newest C++ library.
const CONDA_GCC: [&str; 2] = ["libstdcxx-devel_linux-64=13", "libgcc-devel_linux-64=13"];

#[derive(clap::Args)]
pub struct Args {
    /// Major versions [default: all that are supported]
    #[arg(value_name = "N", value_parser = clap::value_parser!(u32).range(18..=22))]
    versions: Vec<u32>,
    /// Take the LLVM in this prefix for its version, and install none
    #[arg(long, value_name = "DIR")]
    prefix: Vec<PathBuf>,
    /// The steps of `cargo xtask test` to run for each version
    #[arg(long, value_name = "STEPS", default_value = "unit,lit,programs,gpu,cmake")]
    only: String,
}

pub fn run(args: &Args, jobs: usize) -> Result<()> {
    let versions = if args.versions.is_empty() { &SUPPORTED[..] } else { &args.versions };
    let prefixes =
        versions.iter().map(|&version| obtain(version, &args.prefix)).collect::<Result<Vec<_>>>()?;
    let tally = Tally::default();
    for (version, prefix) in versions.iter().zip(&prefixes) {
        println!("\n==== LLVM {version} in {}", prefix.display());
        let mut test = test_command(prefix, &args.only, jobs)?;
        test.env("POLLY_RS_TEST_OTHER_LLVMS", env::join_paths(&prefixes)?);
        tally.record(&format!("LLVM {version}"), process::show(&mut test).map(|()| String::new()));
    }
    tally.finish()
}

/// The other steps test the plugin as users build it. Those that build it again save minutes with a quicker build.
pub const OPT_LEVEL: &str = "CARGO_PROFILE_RELEASE_OPT_LEVEL";

/// Such a build leaves its products apart, but finds isl and the macros that the usual one has compiled.
fn quickly<'a>(command: &'a mut Command, opt_level: &str) -> &'a mut Command {
    command.env(OPT_LEVEL, opt_level).env("CARGO_BUILD_BUILD_DIR", paths::target())
}

/// The step of the test suite that keeps Debian's older LLVM working.
pub fn test_llvm19(toolchain: &Toolchain, filter: &str) -> Result<String> {
    if toolchain.version == 19 {
        return Ok("the other steps test it".into());
    }
    let prefix = obtain(19, &[])?;
    // `cargo xtask versions` runs the other folders too, which would take CI over its time.
    let folders = ["tests/programs", "corpus/faults", "corpus/traps", "corpus/field"];
    let filters = if filter.is_empty() { &folders[..] } else { &[filter] };
    for (step, filter) in [("lit", filter)].into_iter().chain(filters.iter().map(|&own| ("programs", own))) {
        let mut test = test_command(&prefix, step, toolchain.jobs)?;
        process::show(quickly(&mut test, "1").arg(format!("--filter={filter}")))?;
    }
    Ok(String::new())
}

/// The step of the test suite that runs tests/cmake.
pub fn test_cmake(toolchain: &Toolchain) -> Result<String> {
    let programs = ["cmake", "make", "meson", "ccache", "file", "python3", "pkg-config"];
    let programs = programs.map(|name| Package::with_program(name, name));
    packages::require(programs.into_iter().chain([Package::with_program("ninja-build", "ninja")]))?;
    toolchain.require(&[("lld-N", "ld.lld"), ("llvm-N-dev", "../include/llvm/Pass.h")])?;
    toolchain.install_flang()?;
    let prefix = toolchain.bin.parent().unwrap_or(&toolchain.bin);
    if prefix == debian_prefix(toolchain.version) {
        let runtimes = format!("../lib/clang/{}/lib/linux", toolchain.version);
        let packages = [("libclang-rt-N-dev", runtimes.as_str()), ("libomp-N-dev", "../lib/libomp.so")];
        // Debian allows only one version of libomp at a time.
        let wanted = if toolchain.version == SUPPORTED[0] { &packages[..] } else { &packages[..1] };
        require_from_debian(toolchain.version, wanted)?;
    }

    // CMake sets LLVM_DIR, and Cargo builds again whenever that changes.
    let target = if env::var_os("LLVM_DIR").is_some() { paths::target() } else { shared_target() };
    let folder = paths::root().join("tests/cmake");
    let mut modules = paths::files(&folder, &["py"])?;
    modules.retain(|module| paths::name(module).starts_with("test_"));
    let outcomes = parallel::map(toolchain.jobs, &modules, |module| {
        let mut tests = Command::new("python3");
        tests.args(["-B", "-m", "unittest", paths::name(module)]).current_dir(&folder);
        toolchain::hide_xtask_package(&mut tests);
        // They build the plugin several times, and run it on little.
        process::show(
            quickly(&mut tests, "0").env("POLLY_RS_TEST_LLVM", prefix).env("CARGO_TARGET_DIR", &target),
        )
    });
    outcomes.into_iter().collect::<Result<()>>().map(|()| String::new())
}

fn test_command(prefix: &Path, steps: &str, jobs: usize) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command
        .args(["test", "--only", steps, "--jobs", &jobs.to_string()])
        .env("LLVM_DIR", prefix.canonicalize()?.join("lib/cmake/llvm"))
        .env("CARGO_TARGET_DIR", shared_target());
    Ok(command)
}

/// One for all versions, so that isl is built once; and apart, so that the default plugin stays.
fn shared_target() -> PathBuf {
    paths::target().join("versions")
}

/// The prefix of an installation of that version.
fn obtain(version: u32, given: &[PathBuf]) -> Result<PathBuf> {
    for prefix in given {
        if toolchain::installed_version(&prefix.join("bin"))? == version {
            return Ok(prefix.canonicalize()?);
        }
    }
    let debian = debian_prefix(version);
    if !IN_DEBIAN.contains(&version) && !debian.join("include/llvm/Pass.h").exists() {
        return install_from_conda_forge(version);
    }
    require_from_debian(
        version,
        &[
            ("clang-N", "clang"),
            ("lld-N", "ld.lld"),
            ("llvm-N", "opt"),
            ("llvm-N-dev", "../include/llvm/Pass.h"),
            ("llvm-N-tools", "FileCheck"),
        ],
    )?;
    if version == SUPPORTED[0] {
        require_from_debian(version, &[("flang-N", "flang")])?;
    }
    Ok(debian)
}

fn debian_prefix(version: u32) -> PathBuf {
    format!("/usr/lib/llvm-{version}").into()
}

/// Takes packages, with N for the version, each with one of its files relative to LLVM's `bin`.
fn require_from_debian(version: u32, needs: &[(&str, &str)]) -> Result<()> {
    let bin = debian_prefix(version).join("bin");
    let package = |(name, file): &(&str, &str)| {
        Package::with_file(name.replace('N', &version.to_string()), bin.join(file))
    };
    packages::require(needs.iter().map(package))
}

fn install_from_conda_forge(version: u32) -> Result<PathBuf> {
    let prefix = paths::target().join(format!("llvm/{version}"));
    // The last link is made last, so an interrupted installation is done again.
    if prefix.join("bin/FileCheck").exists() {
        return Ok(prefix);
    }
    ensure!(
        packages::succeeds(Command::new("micromamba").arg("--version")),
        "LLVM {version} is not installed: name one with --prefix, or install micromamba to get it from conda-forge"
    );
    println!("Installing LLVM {version} from conda-forge into {}", prefix.display());
    let names = ["llvmdev", "llvm-tools", "clang", "clangxx", "lld", "llvm-openmp"]
        .map(|name| format!("{name}={version}"));
    let mut create = Command::new("micromamba");
    create.args(["create", "--quiet", "--yes", "--override-channels", "--channel=conda-forge", "--prefix"]);
    process::show(create.arg(&prefix).args(names).args(CONDA_GCC))?;
    // Later packages put the prefix's own libraries on the linker's path themselves.
    for driver in ["clang", "clang++"].iter().filter(|_| version == 18) {
        let flags = "-L<CFGDIR>/../lib -Wl,-rpath,<CFGDIR>/../lib";
        let quietly = format!("--start-no-unused-arguments {flags} --end-no-unused-arguments\n");
        fs::write(prefix.join(format!("bin/{driver}.cfg")), quietly)?;
    }
    for tool in ["count", "not", "split-file", "FileCheck"] {
        symlink(format!("../libexec/llvm/{tool}"), prefix.join("bin").join(tool))?;
    }
    Ok(prefix)
}
