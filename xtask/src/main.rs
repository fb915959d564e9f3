//! Development commands: `cargo xtask --help`.

mod bench;
mod compile;
mod crates;
mod debian_source;
mod demo;
mod fuzz;
mod gpu;
mod packages;
mod parallel;
mod paths;
mod process;
mod real;
mod report;
mod tally;
mod test;
mod toolchain;
mod versions;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::toolchain::{Toolchain, ToolchainArgs};

/// Builds, tests and measures polly-rs. On Debian 12, missing packages are installed first.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
struct Cli {
    #[command(subcommand)]
    task: Task,
    #[command(flatten)]
    toolchain: ToolchainArgs,
}

#[derive(clap::Subcommand)]
enum Task {
    /// Build one example with and without the plugin, and compare
    Demo,
    /// Run the linters and all tests
    Test(test::Args),
    /// Run the tests on every supported LLVM version
    Versions(versions::Args),
    /// Look for wrong code and crashes with random programs
    Fuzz(fuzz::Args),
    /// Time the plugin against plain builds, other optimizers and OpenBLAS
    Bench(bench::Args),
    /// Build third-party code with the plugin, and check its results
    Real(real::Args),
    /// Pack programs that check and time -polly-target=gpu on a machine with a GPU
    GpuBundle(gpu::bundle::Args),
}

fn main() -> ExitCode {
    match run(&Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(cli: &Cli) -> Result<()> {
    let toolchain = || Toolchain::prepare(&cli.toolchain);
    match &cli.task {
        Task::Demo => demo::run(&toolchain()?),
        Task::Test(args) => test::run(&toolchain()?, args),
        Task::Versions(args) => versions::run(args, cli.toolchain.jobs),
        Task::Fuzz(args) => fuzz::run(&toolchain()?, args),
        Task::Bench(args) => bench::run(&toolchain()?, args),
        Task::GpuBundle(args) => gpu::bundle::run(&toolchain()?, args),
        Task::Real(args) => real::run(&toolchain()?, args),
    }
}
