//! Builds one example with and without the plugin, and shows the difference.

use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::compile::{self, Build, NATIVE, Optimizer};
use crate::toolchain::Toolchain;
use crate::{paths, process, report};

const EXAMPLE: &str = "tests/corpus/textbook/matmul.c";

pub fn run(toolchain: &Toolchain) -> Result<()> {
    let work = tempfile::tempdir()?;
    let binary = work.path().join("example");
    let measure = |optimizer| -> Result<(f64, String)> {
        let build = Build::new(toolchain, optimizer).flags(&format!("{NATIVE} -Rpass=polly-rs"));
        let compiled =
            compile::checked(build.command(EXAMPLE.as_ref(), &binary)?.current_dir(paths::root()))?;
        print!("{}", compiled.stderr);
        let run = process::capture(&mut Command::new(&binary))?;
        let seconds = report::number(&run.stderr, "seconds=").context("the example printed no time")?;
        println!("{seconds:.3} s, {}", run.stdout.trim_end());
        Ok((seconds, run.stdout))
    };

    println!("\nA 900 x 900 matrix product, written as three plain loops.");
    println!("\n$ clang {NATIVE} {EXAMPLE}");
    let (plain_seconds, expected) = measure(Optimizer::Plain)?;
    println!("\n$ clang {NATIVE} -fpass-plugin={} -Rpass=polly-rs {EXAMPLE}", toolchain.plugin.display());
    let (seconds, actual) = measure(Optimizer::Plugin(String::new()))?;
    if let Some(difference) = report::difference(&expected, &actual) {
        bail!(difference);
    }
    println!("\nThe outputs match bit for bit. Speed-up: {:.1}x.", plain_seconds / seconds);
    Ok(())
}
