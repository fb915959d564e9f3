//! Finds LLVM and builds the plugin for it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::packages::{self, Package};
use crate::{parallel, paths, process};

#[derive(clap::Args)]
#[command(next_help_heading = "Toolchain")]
pub struct ToolchainArgs {
    /// Use this plugin instead of building one
    #[arg(long, global = true, value_name = "PATH")]
    plugin: Option<PathBuf>,
    /// LLVM's major version [default: that of the chosen installation, or 22]
    #[arg(long, global = true, value_name = "N")]
    llvm: Option<u32>,
    /// LLVM's bin directory [default: the one that LLVM_DIR belongs to, or Debian's]
    #[arg(long, global = true, value_name = "DIR")]
    llvm_bin: Option<PathBuf>,
    /// How many programs to build or check at once
    #[arg(long, short, global = true, value_name = "N", default_value_t = parallel::cores())]
    pub jobs: usize,
}

const DEFAULT_VERSION: u32 = 22;

pub struct Toolchain {
    pub version: u32,
    pub bin: PathBuf,
    pub plugin: PathBuf,
    pub jobs: usize,
    /// The user chose the installation, so Debian's packages would not complete it.
    custom: bool,
}

impl Toolchain {
    /// Installs what is missing, and builds the plugin unless one was given.
    pub fn prepare(args: &ToolchainArgs) -> Result<Self> {
        let custom_bin = custom_bin(args)?;
        let version = match &custom_bin {
            Some(bin) => installed_version(bin)?,
            None => args.llvm.unwrap_or(DEFAULT_VERSION),
        };
        ensure!(args.llvm.is_none_or(|asked| asked == version), "the chosen installation is LLVM {version}");
        let plugin = match &args.plugin {
            Some(path) => path.canonicalize().with_context(|| format!("no plugin at {}", path.display()))?,
            None => paths::target().join("release/libpolly_rs.so"),
        };
        let custom = custom_bin.is_some();
        let bin = custom_bin.unwrap_or_else(|| format!("/usr/lib/llvm-{version}/bin").into());
        let toolchain = Self { version, bin, plugin, jobs: args.jobs, custom };

        packages::require([Package::with_program("g++", "c++")])?;
        toolchain.require(&[("clang-N", "clang"), ("llvm-N", "opt")])?;
        if args.plugin.is_none() {
            toolchain.require(&[("llvm-N-dev", "../include/llvm/Pass.h")])?;
            println!("Building the plugin for LLVM {version}");
            process::show(toolchain.cargo("build").arg("--release").args(toolchain.features()))?;
        }
        Ok(toolchain)
    }

    /// Takes Debian packages, with N for the version, each with one of its files relative to `bin`.
    pub fn require(&self, needs: &[(&str, &str)]) -> Result<()> {
        for (_, file) in needs.iter().filter(|_| self.custom) {
            ensure!(self.bin.join(file).exists(), "{} has no {file}", self.bin.display());
        }
        let version = self.version.to_string();
        packages::require(
            needs
                .iter()
                .map(|(name, file)| Package::with_file(name.replace('N', &version), self.bin.join(file))),
        )
    }

    /// Like `require`, for what only Debian's default version is sure to offer.
    pub fn install_extras(&self, needs: &[(&str, &str)]) -> Result<()> {
        if self.custom || self.version != DEFAULT_VERSION { Ok(()) } else { self.require(needs) }
    }

    pub fn install_flang(&self) -> Result<()> {
        self.install_extras(&[("flang-N", "flang")])
    }

    /// Takes a path relative to `bin`.
    pub fn has(&self, file: &str) -> bool {
        self.bin.join(file).exists()
    }

    /// rustc can load the plugin only if it has the same LLVM.
    pub fn has_rustc(&self) -> bool {
        let line = format!("LLVM version: {}.", self.version);
        process::capture(Command::new("rustc").arg("-vV")).is_ok_and(|answer| answer.stdout.contains(&line))
    }

    pub fn can_compile(&self, source: &Path) -> bool {
        match paths::extension(source) {
            "f" | "f90" => self.has("flang"),
            "rs" => self.has_rustc(),
            _ => true,
        }
    }

    pub fn tool(&self, name: &str) -> Command {
        Command::new(self.bin.join(name))
    }

    pub fn cargo(&self, subcommand: &str) -> Command {
        let mut command = cargo(subcommand);
        if let Some(prefix) = self.bin.parent().filter(|_| self.custom) {
            command.env("LLVM_DIR", prefix.join("lib/cmake/llvm"));
        }
        command
    }

    /// Cargo's flags that select this LLVM.
    pub fn features(&self) -> Vec<String> {
        if self.version == DEFAULT_VERSION {
            return Vec::new();
        }
        vec!["--no-default-features".into(), format!("--features=llvm{}", self.version)]
    }
}

pub fn cargo(subcommand: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(paths::root()).arg(subcommand);
    hide_xtask_package(&mut command);
    command
}

/// `cargo run` describes xtask in the environment. Build scripts that watch it would run again.
pub fn hide_xtask_package(command: &mut Command) {
    let describes_xtask = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(describes_xtask)) {
        command.env_remove(name);
    }
}

fn custom_bin(args: &ToolchainArgs) -> Result<Option<PathBuf>> {
    if let Some(bin) = &args.llvm_bin {
        return Ok(Some(std::path::absolute(bin)?));
    }
    let Some(directory) = env::var_os("LLVM_DIR") else { return Ok(None) };
    // LLVM_DIR names either the prefix or, as for CMake, its lib/cmake/llvm.
    let directory = std::path::absolute(directory)?;
    let bin =
        directory.ancestors().take(4).map(|dir| dir.join("bin")).find(|bin| bin.join("llvm-config").exists());
    bin.map(Some).with_context(|| format!("LLVM_DIR={} belongs to no LLVM installation", directory.display()))
}

pub fn installed_version(bin: &Path) -> Result<u32> {
    let version = process::capture(Command::new(bin.join("llvm-config")).arg("--version"))?.stdout;
    version.split('.').next().and_then(|major| major.parse().ok()).context("llvm-config gave no version")
}
