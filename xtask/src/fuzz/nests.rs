//! Builds random nests with and without the plugin, and compares what they leave in memory.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::program::Program;
use super::setting::Setting;
use super::{Args, Kind, Totals, generate, render, shrink};
use crate::compile::{Build, Optimizer};
use crate::toolchain::Toolchain;
use crate::{paths, process, report};

/// Programs in one file, which share the cost of starting the compiler and the linker. The seeds of
/// a batch differ only in their last digit, so a seed always meets the same setting.
pub const BATCH: u64 = 10;
const RUN_LIMIT_SECONDS: u32 = 30;

pub struct Harness<'a> {
    toolchain: &'a Toolchain,
    args: &'a Args,
    driver: PathBuf,
}

enum Verdict {
    Same { transformed: bool },
    Fault(Fault, String),
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    Compiler,
    Crash,
    Output,
}

impl<'a> Harness<'a> {
    pub fn new(toolchain: &'a Toolchain, args: &'a Args, work: &Path) -> Result<Self> {
        let driver = work.join("driver.o");
        Build::new(toolchain, Optimizer::Plain).flags("-O2").run(&support().join("driver.c"), &driver)?;
        Ok(Self { toolchain, args, driver })
    }

    pub fn check(&self, seeds: Range<u64>) -> Result<Totals> {
        let setting = Setting::random(seeds.start / BATCH, self.args);
        let programs: Vec<_> = seeds.clone().map(generate::program).collect();
        let verdicts = self.judge(&programs, &setting).with_context(|| format!("seeds {seeds:?}"))?;
        let mut totals = Totals::default();
        for ((seed, program), verdict) in seeds.zip(programs).zip(verdicts) {
            totals.programs += 1;
            match verdict {
                Verdict::Same { transformed } => totals.transformed += u64::from(transformed),
                Verdict::Fault(fault, message) => {
                    totals.failed += 1;
                    self.keep(seed, program, &setting, fault, &message)?;
                }
            }
        }
        Ok(totals)
    }

    /// An error means that the fuzzer or the plain build is at fault.
    fn judge(&self, programs: &[Program], setting: &Setting) -> Result<Vec<Verdict>> {
        let work = tempfile::tempdir()?;
        let [source, plain, subject] = ["nests.c", "plain", "subject"].map(|name| work.path().join(name));
        fs::write(&source, render::file(programs))?;
        let compile = |build: Build, output: &Path| {
            let mut command = build.link([&self.driver]).command(&source, output)?;
            crate::compile::checked(command.arg("-I").arg(support()))
        };
        let build = match self.args.kind {
            Kind::Generator => setting.plain(self.toolchain).flags(&format!("{} {SANITIZED}", setting.flags)),
            _ => setting.optimized(self.toolchain),
        };
        compile(setting.plain(self.toolchain), &plain)?;
        if let Err(error) = compile(build, &subject) {
            if programs.len() == 1 {
                return Ok(vec![Verdict::Fault(Fault::Compiler, format!("{error:#}"))]);
            }
            let alone: Vec<_> =
                programs.chunks(1).map(|one| self.judge(one, setting)).collect::<Result<_>>()?;
            let alone: Vec<_> = alone.into_iter().flatten().collect();
            let explained = alone.iter().any(|verdict| matches!(verdict, Verdict::Fault(Fault::Compiler, _)));
            return if explained { Ok(alone) } else { Err(error.context("the programs fail only together")) };
        }

        let compare = |index: usize| {
            let expected = process::capture(setting.command(&plain).arg(index.to_string()))?;
            let actual =
                process::attempt(setting.command(&subject).arg(index.to_string()), RUN_LIMIT_SECONDS)?;
            Ok(if !actual.status.success() {
                Verdict::Fault(
                    Fault::Crash,
                    format!("ended with {}\n{}", actual.status, process::head(&actual.stderr)),
                )
            } else if let Some(difference) = report::difference(&expected.stdout, &actual.stdout) {
                Verdict::Fault(Fault::Output, difference)
            } else {
                Verdict::Same { transformed: report::nests(&actual.stderr).new > 0 }
            })
        };
        (0..programs.len()).map(compare).collect()
    }

    fn keep(
        &self,
        seed: u64,
        program: Program,
        setting: &Setting,
        fault: Fault,
        message: &str,
    ) -> Result<()> {
        let save = |name: String, program: &Program, message: &str| {
            let path = self.args.folder()?.join(name);
            let inputs = format!("-I{0} {0}/driver.c {1}", support().display(), path.display());
            let text = setting.recipe(self.toolchain, message, &inputs)
                + &render::file(std::slice::from_ref(program));
            fs::write(&path, text).map(|()| path).context("cannot keep the failure")
        };
        let path = save(format!("nest-{seed}.c"), &program, message)?;
        println!("seed {seed}: {}\n  kept as {}", message.trim_end(), path.display());
        if !self.args.may_shrink() {
            return Ok(());
        }
        let mut message = message.to_owned();
        let reduced = shrink::shrink(program, |candidate| {
            match self.judge(std::slice::from_ref(candidate), setting).as_deref() {
                Ok([Verdict::Fault(found, text)]) if *found == fault => {
                    message.clone_from(text);
                    true
                }
                _ => false,
            }
        });
        println!(
            "seed {seed}: reduced to {}",
            save(format!("nest-{seed}-reduced.c"), &reduced, &message)?.display()
        );
        Ok(())
    }
}

/// Traps need no run-time library.
const SANITIZED: &str = "-O0 -fno-wrapv -fsanitize=undefined,float-cast-overflow -fsanitize-trap=all";

fn support() -> PathBuf {
    paths::root().join("tests/fuzz")
}
