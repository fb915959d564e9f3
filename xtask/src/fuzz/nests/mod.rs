//! Builds random nests with and without the plugin, and compares what they leave in memory.
//!
//! A program is built twice. The first build, at -O0 with sanitizers, traces every access. It drops the
//! runs that have undefined behaviour, and finds the results and the footprint of the others. The
//! second build has the plugin, and gets no more memory than that footprint.

mod estimate;
mod grammar;
mod program;
mod render;
mod runs;
mod shrink;
mod speed;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

pub use self::grammar::Feature;
use self::program::Program;
use self::render::ValidRuns;
use super::setting::Setting;
use super::{Campaign, Kind, Totals};
use crate::compile::{self, Build, Optimizer};
use crate::process::{self, Finished};
use crate::{paths, report};

/// Programs in one file, which share the cost of starting the compiler and the linker. The seeds of
/// a batch differ only in their last digit, so a seed always meets the same setting.
pub const BATCH: u64 = 10;
/// Limits on CPU time, each far beyond the usual fraction of a second.
const RUN_SECONDS: u32 = 30;
const COMPILE_SECONDS: u32 = 20;
const COMPILE_SECONDS_EACH: u32 = 3;
/// Traps need no run-time library.
const TRACED_FLAGS: &str = "-O0 -g0 -fno-wrapv -fsanitize-trap=all \
                            -fsanitize=signed-integer-overflow,integer-divide-by-zero,array-bounds,vla-bound";

pub struct Harness<'a> {
    campaign: &'a Campaign<'a>,
    /// The objects of tests/fuzz.
    driver: PathBuf,
    tracer: PathBuf,
    runner: PathBuf,
}

enum Verdict {
    Same {
        transformed: bool,
    },
    /// None of its runs is valid.
    Undefined,
    /// With the source of the program alone.
    Fault(Fault, String, String),
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    Compiler,
    Crash,
    Output,
}

fn generate(seed: u64, real_sizes: bool, wanted: &[Feature]) -> Program {
    let mut rng = Rng::with_seed(seed);
    let mut program = grammar::kernel(&mut rng, wanted);
    program.runs = runs::random(&program, real_sizes, &mut rng);
    program
}

impl<'a> Harness<'a> {
    pub fn new(campaign: &'a Campaign, work: &Path) -> Result<Self> {
        let build = |name: &str| {
            let object = work.join(name).with_extension("o");
            let plain = Build::new(campaign.toolchain, Optimizer::Plain).flags("-O2");
            plain.run(&support().join(name), &object).map(|_| object)
        };
        Ok(Self { campaign, driver: build("driver.c")?, tracer: build("trace.c")?, runner: build("run.c")? })
    }

    pub fn check(&self, seeds: Range<u64>) -> Result<Totals> {
        let setting = Setting::random(seeds.start / BATCH, self.campaign);
        let programs: Vec<_> = seeds
            .clone()
            .map(|seed| generate(seed, setting.has_thresholds(), &self.campaign.args.with))
            .collect();
        let verdicts = self.judge(&programs, &setting).with_context(|| format!("seeds {seeds:?}"))?;
        let mut totals = Totals::default();
        for ((seed, program), verdict) in seeds.zip(programs).zip(verdicts) {
            match verdict {
                Verdict::Same { transformed } => totals.add(Totals::passed(&setting, transformed)),
                Verdict::Undefined => totals.add(Totals { programs: 1, not_run: 1, ..Totals::default() }),
                Verdict::Fault(fault, message, source) => {
                    totals.add(Totals { programs: 1, failed: 1, ..Totals::default() });
                    let path = self.keep(&format!("nest-{seed}.c"), &setting, &message, &source)?;
                    println!("seed {seed}: {}\n  kept as {}", message.trim_end(), path.display());
                    if self.campaign.may_shrink() {
                        let (message, source) =
                            self.reduce(program, &setting, fault).unwrap_or((message, source));
                        let path =
                            self.keep(&format!("nest-{seed}-reduced.c"), &setting, &message, &source)?;
                        println!("seed {seed}: reduced to {}", path.display());
                    }
                }
            }
        }
        Ok(totals)
    }

    /// Builds the programs into one with the plugin, `forced`, and one without, `plain`.
    pub fn pack(&self, seeds: Range<u64>, folder: &Path) -> Result<Totals> {
        let (toolchain, work) = (self.campaign.toolchain, tempfile::tempdir()?);
        let setting = Setting::random(seeds.start / BATCH, self.campaign).portable();
        let programs: Vec<_> = seeds.clone().map(|seed| generate(seed, seed % 4 == 0, &[])).collect();
        let traces = self.trace(&programs, &setting)?;
        let valid: Vec<_> = programs.iter().zip(&traces).map(valid_runs).collect::<Result<_>>()?;
        let folder = folder.join(format!("seed_{}", seeds.start));
        fs::create_dir_all(&folder)?;
        for (name, build) in [("plain", setting.plain(toolchain)), ("forced", setting.optimized(toolchain))] {
            let binary = work.path().join(name);
            self.build(build.link([&self.runner]).link(["-Wl,-s"]), &render::plain(&valid), &binary)?;
            fs::copy(binary, folder.join(name))?;
        }
        let count = programs.len() as u64;
        Ok(Totals { programs: count, not_run: count, ..Totals::default() })
    }

    /// An error means that the fuzzer or the plain build is at fault.
    fn judge(&self, programs: &[Program], setting: &Setting) -> Result<Vec<Verdict>> {
        let (toolchain, work) = (self.campaign.toolchain, tempfile::tempdir()?);
        let [plain, subject] = ["plain", "subject"].map(|name| work.path().join(name));
        let run = |binary: &Path, index: usize| run(setting, binary, index);
        let traces = self.trace(programs, setting)?;
        let valid: Vec<_> = programs.iter().zip(&traces).map(valid_runs).collect::<Result<_>>()?;
        let fault = |index: usize, (fault, message)| {
            Verdict::Fault(fault, message, render::plain(&valid[index..=index]))
        };

        let tests_plugin = self.campaign.args.kind != Kind::Generator;
        let build = if tests_plugin { setting.optimized(toolchain) } else { setting.plain(toolchain) };
        if let Err(error) = self.build(build.link([&self.runner]), &render::plain(&valid), &subject) {
            if programs.len() == 1 {
                return Ok(vec![fault(0, (Fault::Compiler, format!("{error:#}")))]);
            }
            let alone: Vec<_> =
                programs.chunks(1).map(|one| self.judge(one, setting)).collect::<Result<_>>()?;
            let alone: Vec<_> = alone.into_iter().flatten().collect();
            let explained =
                alone.iter().any(|verdict| matches!(verdict, Verdict::Fault(Fault::Compiler, ..)));
            return if explained { Ok(alone) } else { Err(error.context("the programs fail only together")) };
        }

        // PoCL takes a second to compile a process's first kernel, and none to find it in its cache.
        if setting.offloads() && programs.len() > 1 {
            process::attempt_with_cpu_limit(setting.command(&subject).arg("all"), RUN_SECONDS)?;
        }
        let compare = |index: usize| {
            if valid[index].1.is_empty() {
                return Ok(Verdict::Undefined);
            }
            let actual = run(&subject, index)?;
            let mut found = difference(&traces[index], &actual);
            if found.is_some() && tests_plugin {
                // The promise is about the same flags without the plugin, which may round differently from -O0.
                let source = render::plain(&valid[index..=index]);
                self.build(setting.plain(toolchain).link([&self.runner]), &source, &plain)?;
                let expected = run(&plain, 0)?;
                if !expected.status.success() {
                    return Ok(Verdict::Undefined);
                }
                found = difference(&expected, &actual);
                if found.is_some() {
                    // LLVM's vectorizer gets a few programs wrong by itself. Those are judged without it.
                    let scalar = setting.with_flag("-fno-vectorize");
                    self.build(scalar.plain(toolchain).link([&self.runner]), &source, &plain)?;
                    if difference(&expected, &run(&plain, 0)?).is_some()
                        && !setting.flags.contains("-fno-vectorize")
                    {
                        return Ok(self.judge(&programs[index..=index], &scalar)?.remove(0));
                    }
                }
            }
            let transformed = setting.was_exercised(&actual.stderr);
            Ok(found.map_or(Verdict::Same { transformed }, |found| fault(index, found)))
        };
        (0..programs.len()).map(compare).collect()
    }

    fn trace(&self, programs: &[Program], setting: &Setting) -> Result<Vec<Finished>> {
        let (work, flags) = (tempfile::tempdir()?, format!("{} {TRACED_FLAGS}", setting.flags));
        let (build, traced) =
            (setting.plain(self.campaign.toolchain).flags(&flags), work.path().join("traced"));
        self.build(build.link([&self.tracer]), &render::traced(programs), &traced)?;
        (0..programs.len()).map(|index| run(setting, &traced, index)).collect()
    }

    fn build(&self, build: Build, text: &str, binary: &Path) -> Result<()> {
        let source = binary.with_extension("c");
        fs::write(&source, text)?;
        let mut command = build.link([&self.driver]).command(&source, binary)?;
        let seconds = COMPILE_SECONDS + COMPILE_SECONDS_EACH * text.matches("KERNEL").count() as u32;

        let finished = process::attempt_with_cpu_limit(command.arg("-I").arg(support()), seconds)?;
        ensure!(
            finished.status.success(),
            "the compiler ended with {}\n{}",
            finished.status,
            process::head(&finished.stderr)
        );
        self.campaign.mechanisms.note(&finished.stderr);
        compile::ensure_no_internal_error(&finished)
    }

    /// The message and the source of a smaller program with the same kind of fault.
    fn reduce(&self, program: Program, setting: &Setting, fault: Fault) -> Option<(String, String)> {
        let mut smallest = None;
        shrink::shrink(program, |candidate| {
            match self
                .judge(std::slice::from_ref(candidate), setting)
                .ok()
                .and_then(|mut verdicts| verdicts.pop())
            {
                Some(Verdict::Fault(found, message, source)) if found == fault => {
                    smallest = Some((message, source));
                    true
                }
                _ => false,
            }
        });
        smallest
    }

    fn keep(&self, name: &str, setting: &Setting, message: &str, source: &str) -> Result<PathBuf> {
        let path = self.campaign.folder()?.join(name);
        let inputs = format!("-I{0} {0}/driver.c {0}/run.c {1}", support().display(), path.display());
        let text = setting.recipe(self.campaign.toolchain, message, &inputs) + source;
        fs::write(&path, text).map(|()| path).context("cannot keep the failure")
    }
}

fn run(setting: &Setting, binary: &Path, index: usize) -> Result<Finished> {
    process::attempt_with_cpu_limit(setting.command(binary).arg(index.to_string()), RUN_SECONDS)
}

/// Keeps the runs for which the trace has a line `footprint RUN LOW HIGH LOW HIGH ...`.
fn valid_runs<'p>((program, trace): (&'p Program, &Finished)) -> Result<(&'p Program, ValidRuns)> {
    ensure!(trace.status.success(), "a trace ended with {}\n{}", trace.status, process::head(&trace.stderr));
    let mut valid = Vec::new();
    for line in trace.stderr.lines().filter_map(|line| line.strip_prefix("footprint ")) {
        let numbers: Vec<i64> = line.split(' ').map(str::parse).collect::<Result<_, _>>()?;
        let footprint = numbers[1..].chunks(2).map(|ends| (ends[0], ends[1])).collect();
        valid.push((usize::try_from(numbers[0])?, footprint));
    }
    Ok((program, valid))
}

fn difference(expected: &Finished, actual: &Finished) -> Option<(Fault, String)> {
    if !actual.status.success() {
        return Some((
            Fault::Crash,
            format!("ended with {}\n{}", actual.status, process::head(&actual.stderr)),
        ));
    }
    report::difference(&expected.stdout, &actual.stdout).map(|difference| (Fault::Output, difference))
}

fn support() -> PathBuf {
    paths::root().join("tests/fuzz")
}
