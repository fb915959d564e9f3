//! The whole test suite.

mod aarch64;
mod gpu;
mod lint;
mod lit;
mod programs;
pub mod python;
mod unit;
mod verdicts;

use std::time::Instant;

use anyhow::Result;
use clap::ValueEnum;

use crate::tally::Tally;
use crate::toolchain::Toolchain;
use crate::{fuzz, versions};

#[derive(clap::Args)]
pub struct Args {
    /// Run only these steps
    #[arg(long, value_name = "STEP", value_delimiter = ',')]
    only: Vec<Step>,
    /// In the steps lit, programs, gpu and aarch64, take only the files whose path contains this
    #[arg(long, value_name = "TEXT", default_value = "")]
    filter: String,
}

#[derive(Clone, Copy, PartialEq, Debug, ValueEnum)]
enum Step {
    /// Formatters and linters
    Lint,
    /// Rust's tests
    Unit,
    /// The cases in tests/lit
    Lit,
    /// Whole programs, with and without the plugin
    Programs,
    /// Whole programs, with their kernels on PoCL and through ptxas
    Gpu,
    /// More such programs. It runs only if it is named
    GpuMore,
    /// The C and C++ programs under qemu, likewise
    Aarch64,
    /// A minute of random nests from a fixed seed
    Fuzz,
    /// The CMake build, its packages and their users
    Cmake,
    /// The step lit, and the programs that test exactness, on LLVM 19
    Llvm19,
}

pub fn run(toolchain: &Toolchain, args: &Args) -> Result<()> {
    let tally = Tally::default();
    let usual: Vec<_> = Step::value_variants()
        .iter()
        .copied()
        .filter(|&step| !matches!(step, Step::GpuMore | Step::Aarch64))
        .collect();
    let steps = if args.only.is_empty() { &usual } else { &args.only };
    for step in steps {
        let name = format!("{step:?}").to_lowercase();
        println!("\n== {name}");
        let start = Instant::now();
        let outcome = match step {
            Step::Lint => lint::run(toolchain, &tally),
            Step::Unit => unit::run(toolchain, &tally),
            Step::Lit => lit::run(toolchain, &args.filter, &tally),
            Step::Programs => programs::run(toolchain, &args.filter, &tally),
            Step::Gpu => gpu::run(toolchain, gpu::USUAL, &args.filter, &tally),
            Step::GpuMore => gpu::run(toolchain, gpu::MORE, &args.filter, &tally),
            Step::Aarch64 => aarch64::run(toolchain, &args.filter, &tally),
            Step::Fuzz => fuzz::seeded_minute(toolchain).map(|summary| tally.record("fuzz", Ok(summary))),
            Step::Cmake => versions::test_cmake(toolchain).map(|note| tally.record(&name, Ok(note))),
            Step::Llvm19 => {
                versions::test_llvm19(toolchain, &args.filter).map(|note| tally.record(&name, Ok(note)))
            }
        };
        if let Err(error) = outcome {
            tally.record(&name, Err(error));
        }
        println!("{name} took {} s", start.elapsed().as_secs());
    }
    tally.finish()
}
