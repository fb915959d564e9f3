//! Random kernels in Fortran and Rust, compared with their plain build. They are valid by construction: the
//! subscripts of the first stay within margins, and the second may panic.

mod fortran;
mod rust;

use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use fastrand::Rng;

use super::setting::Setting;
use super::{Campaign, Totals, nests};
use crate::compile::OPTIONS_VARIABLE;
use crate::process::{self, Finished};
use crate::report;

pub struct Language {
    extension: &'static str,
    comment: &'static str,
    /// The body of one kernel.
    kernel: fn(&mut Rng) -> String,
    /// A program that runs the kernel which its argument numbers.
    file: fn(&[String]) -> String,
}

pub const FORTRAN: Language =
    Language { extension: "f90", comment: "!", kernel: fortran::kernel, file: fortran::file };
pub const RUST: Language =
    Language { extension: "rs", comment: "//", kernel: rust::kernel, file: rust::file };

pub fn check(campaign: &Campaign, language: &Language, seeds: Range<u64>) -> Result<Totals> {
    let (toolchain, work) = (campaign.toolchain, tempfile::tempdir()?);
    let mut setting = Setting::random(seeds.start / nests::BATCH, campaign);
    let is_for_all = |flag: &&str| flag.starts_with("-O") || flag.starts_with("-march") || *flag == "-g";
    setting.flags = setting.flags.split(' ').filter(is_for_all).collect::<Vec<_>>().join(" ");
    let kernels: Vec<_> = seeds.clone().map(|seed| (language.kernel)(&mut Rng::with_seed(seed))).collect();
    let [plain, subject] = ["plain", "subject"].map(|name| work.path().join(name));
    let source = plain.with_extension(language.extension);
    fs::write(&source, (language.file)(&kernels))?;
    setting.plain(toolchain).run(&source, &plain)?;

    let keep = |seed: u64, kernels: &[String], error: anyhow::Error| {
        let recipe =
            format!("{} {OPTIONS_VARIABLE}='{}' {}\n", language.comment, setting.options, setting.flags);
        let name = format!("kernel-{seed}.{}", language.extension);
        campaign.keep(seed, &name, &error, recipe + &(language.file)(kernels))
    };
    match setting.optimized(toolchain).run(&source, &subject) {
        Ok(built) => campaign.mechanisms.note(&built.stderr),
        Err(error) => return keep(seeds.start, &kernels, error),
    }
    let run =
        |binary: &Path, index: usize| process::attempt(setting.command(binary).arg(index.to_string()), 120);
    // flang 22 miscompiles some shifts by a negative amount.
    let unoptimized = |index: usize| {
        let binary = work.path().join("unoptimized");
        if !binary.exists() {
            setting.plain(toolchain).flags("-O0").run(&source, &binary)?;
        }
        let finished = run(&binary, index)?;
        ensure!(finished.status.success() && !finished.stdout.is_empty(), "a generated kernel fails at -O0");
        Ok(finished)
    };
    let mut totals = Totals::default();
    for (index, seed) in seeds.enumerate() {
        let (expected, actual) = (run(&plain, index)?, run(&subject, index)?);
        totals.add(match compare(&expected, &actual) {
            Ok(()) => Totals::passed(&setting, setting.was_exercised(&actual.stderr)),
            Err(_) if compare(&unoptimized(index)?, &expected).is_err() => {
                println!("seed {seed}: the compiler gets it wrong without the plugin too");
                Totals { programs: 1, not_run: 1, ..Totals::default() }
            }
            Err(error) => keep(seed, &kernels[index..=index], error)?,
        });
    }
    Ok(totals)
}

fn compare(expected: &Finished, actual: &Finished) -> Result<()> {
    ensure!(actual.status.success(), "ended with {}\n{}", actual.status, process::head(&actual.stderr));
    report::difference(&expected.stdout, &actual.stdout).map_or(Ok(()), |difference| bail!(difference))
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// Operands, with operators between them.
fn expression(rng: &mut Rng, mut operand: impl FnMut(&mut Rng) -> String) -> String {
    let first = operand(rng);
    (0..rng.u32(..4))
        .fold(first, |text, _| format!("{text} {} {}", pick(rng, &["+", "+", "-", "*"]), operand(rng)))
}
