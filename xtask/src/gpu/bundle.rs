//! Packs prebuilt programs, the runtime and a script, to check and time offloading on another machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::OFFLOAD;
use crate::compile::{Build, Optimizer};
use crate::report::{MONITORING, UNPROFITABLE};
use crate::toolchain::Toolchain;
use crate::{fuzz, parallel, paths, process};

const NAME: &str = "polly-rs-gpu-bundle";
/// Each folder, and whether its programs are timed as well as checked.
const FOLDERS: [(&str, bool); 5] = [
    ("benchmarks/gpu", true),
    ("tests/corpus/textbook", true),
    ("tests/corpus/field", true),
    ("tests/corpus/traps", false),
    ("tests/gpu", false),
];

#[derive(clap::Args)]
pub struct Args {
    /// Take only the programs whose path contains this
    #[arg(long, value_name = "TEXT", default_value = "")]
    filter: String,
    /// The flags for all builds. They must suit the other machine's CPU
    #[arg(long, allow_hyphen_values = true, default_value = "-O3 -march=x86-64-v3")]
    flags: String,
    /// Add this many random programs
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    fuzz: u64,
    /// The seed of the first of them
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

pub fn run(toolchain: &Toolchain, args: &Args) -> Result<()> {
    toolchain.install_flang()?;
    let work = tempfile::tempdir()?;
    let (root, support) = (work.path().join(NAME), paths::root().join("benchmarks/gpu/bundle"));
    fs::create_dir_all(root.join("lib"))?;
    fs::copy(toolchain.plugin.with_file_name("libpolly_rs_gpu.so"), root.join("lib/libpolly_rs_gpu.so"))?;
    fs::copy(support.join("run.sh"), root.join("run.sh"))?;
    Build::new(toolchain, Optimizer::Plain)
        .flags("-O2")
        .link(["-ldl"])
        .run(&support.join("cublas.c"), &root.join("cublas"))?;

    let mut programs = Vec::new();
    for (folder, is_timed) in FOLDERS {
        let is_wanted = |source: &PathBuf| {
            source.to_string_lossy().contains(&args.filter) && toolchain.can_compile(source)
        };
        programs
            .extend(paths::programs(folder)?.into_iter().filter(is_wanted).map(|source| (source, is_timed)));
    }
    println!("Building {} programs", programs.len());
    let built = parallel::map(toolchain.jobs, &programs, |(source, is_timed)| {
        let folder = root.join(if *is_timed { "timed" } else { "checked" }).join(paths::name(source));
        build_variants(toolchain, &args.flags, source, &folder)
    });
    built.into_iter().collect::<Result<()>>()?;
    if args.fuzz > 0 {
        fuzz::pack(toolchain, args.seed, args.fuzz, root.join("fuzzed"))?;
    }

    let archive = paths::target().join(NAME).with_extension("tar.gz");
    process::capture(Command::new("tar").arg("-czf").arg(&archive).arg("-C").arg(work.path()).arg(NAME))?;
    println!("Wrote {}. Unpack it on a machine with a GPU, and run {NAME}/run.sh.", archive.display());
    Ok(())
}

fn build_variants(toolchain: &Toolchain, flags: &str, source: &Path, folder: &Path) -> Result<()> {
    let variants = [
        ("plain", Optimizer::Plain),
        ("cpu", Optimizer::Plugin(String::new())),
        ("gpu", Optimizer::Plugin(format!("{OFFLOAD} {MONITORING}"))),
        ("forced", Optimizer::Plugin(format!("{OFFLOAD} {MONITORING} {UNPROFITABLE}"))),
    ];
    fs::create_dir_all(folder)?;
    for (name, optimizer) in variants {
        let library = (paths::extension(source) == "cpp").then_some("-static-libstdc++");
        let build = Build::new(toolchain, optimizer).flags(flags).with_directives_of(source)?;
        build.link(library.into_iter().chain(["-Wl,-s"])).run(source, &folder.join(name))?;
    }
    Ok(())
}
