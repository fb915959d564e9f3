//! Builds random nests with and without the plugin, and compares what they leave in memory.

use std::fs;
use std::ops::Range;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::program::Program;
use super::setting::Setting;
use super::{Args, Kind, Totals, generate, render, shrink};
use crate::compile::{Build, Optimizer};
use crate::process::Finished;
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
    Same {
        transformed: bool,
    },
    /// Its signed data overflows, so it has no right result.
    Undefined,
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
                Verdict::Undefined => totals.not_run += 1,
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
        let [source, reference, plain, subject] =
            ["nests.c", "reference", "plain", "subject"].map(|name| work.path().join(name));
        fs::write(&source, render::file(programs))?;
        let compile = |build: Build, output: &Path| {
            let mut command = build.link([&self.driver]).command(&source, output)?;
            crate::compile::checked(command.arg("-I").arg(support()))
        };
        let has_signed_data = programs.iter().any(|program| program.signed_data);
        let (checks, build) = match self.args.kind {
            Kind::Generator => (ALL_CHECKS, setting.plain(self.toolchain)),
            _ => (if has_signed_data { OVERFLOW_CHECKS } else { "" }, setting.optimized(self.toolchain)),
        };
        let unoptimized = format!("{} {UNOPTIMIZED} {checks}", setting.flags);
        compile(setting.plain(self.toolchain).flags(&unoptimized), &reference)?;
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

        let run = |binary: &Path, index: usize| {
            process::attempt(setting.command(binary).arg(index.to_string()), RUN_LIMIT_SECONDS)
        };
        let compare = |index: usize| {
            let expected = run(&reference, index)?;
            if programs[index].signed_data && expected.status.signal().is_some_and(|s| TRAPS.contains(&s)) {
                return Ok(Verdict::Undefined);
            }
            ensure!(expected.status.success(), "program {index} ended with {} at -O0", expected.status);
            let actual = run(&subject, index)?;
            let verdict = Verdict::of(&expected, &actual);
            if matches!(verdict, Verdict::Same { .. }) || self.args.kind == Kind::Generator {
                return Ok(verdict);
            }
            // The reference is quick to build, but the promise is about the same flags without the plugin.
            compile(setting.plain(self.toolchain), &plain)?;
            let expected = run(&plain, index)?;
            ensure!(
                expected.status.success(),
                "program {index} ended with {} without the plugin",
                expected.status
            );
            Ok(Verdict::of(&expected, &actual))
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

impl Verdict {
    fn of(expected: &Finished, actual: &Finished) -> Self {
        if !actual.status.success() {
            Self::Fault(
                Fault::Crash,
                format!("ended with {}\n{}", actual.status, process::head(&actual.stderr)),
            )
        } else if let Some(difference) = report::difference(&expected.stdout, &actual.stdout) {
            Self::Fault(Fault::Output, difference)
        } else {
            Self::Same { transformed: report::nests(&actual.stderr).new > 0 }
        }
    }
}

/// Traps need no run-time library.
const UNOPTIMIZED: &str = "-O0 -g0 -fno-wrapv -fsanitize-trap=all";
const OVERFLOW_CHECKS: &str = "-fsanitize=signed-integer-overflow";
const ALL_CHECKS: &str = "-fsanitize=undefined,float-cast-overflow";
const TRAPS: [i32; 2] = [libc::SIGILL, libc::SIGTRAP];

fn support() -> PathBuf {
    paths::root().join("tests/fuzz")
}
