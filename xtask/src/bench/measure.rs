//! Builds and times a suite. One process runs at a time, so that none disturbs another.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::Args;
use super::suites::{Case, Code, Contender, Suite};
use crate::compile::{Build, Optimizer};
use crate::toolchain::Toolchain;
use crate::{paths, process, report};

/// A run this long is hardly affected by noise, and is not repeated.
const LONG_RUN_SECONDS: f64 = 10.0;

pub struct Row {
    pub name: String,
    pub group: &'static str,
    /// The number of floating-point operations, if the program reports it.
    pub flops: Option<f64>,
    /// One per contender.
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy)]
pub enum Cell {
    NotApplicable,
    /// A peer did not build or run.
    Failed,
    Timed(Timing),
}

#[derive(Clone, Copy)]
pub struct Timing {
    pub seconds: f64,
    pub build_seconds: f64,
    pub same_output: bool,
}

impl Row {
    pub fn timing(&self, contender: usize) -> Option<Timing> {
        if let Cell::Timed(timing) = self.cells[contender] { Some(timing) } else { None }
    }

    /// Over the plain build.
    pub fn speedup(&self, contender: usize) -> Option<f64> {
        Some(self.timing(0)?.seconds / self.timing(contender)?.seconds)
    }
}

/// The geometric mean over the rows that have a value.
pub fn mean(rows: &[Row], value: impl Fn(&Row) -> Option<f64>) -> Option<f64> {
    let logarithms: Vec<_> = rows.iter().filter_map(value).map(f64::ln).collect();
    (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

pub fn median(rows: &[Row], value: impl Fn(&Row) -> Option<f64>) -> Option<f64> {
    let mut values: Vec<_> = rows.iter().filter_map(value).collect();
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}

pub fn suite(toolchain: &Toolchain, suite: &Suite, args: &Args) -> Result<Vec<Row>> {
    let Some(first) = suite.cases.first() else { return Ok(Vec::new()) };
    let work = tempfile::tempdir()?;
    let mut bench = Bench { toolchain, args, work: work.path(), built: HashMap::new() };
    // Warms the file cache, or the first build time would include reading the compiler.
    bench.build(first, &suite.contenders[0])?;
    let mut rows = Vec::new();
    for (index, case) in suite.cases.iter().enumerate() {
        let row = bench.case(case, &suite.contenders).with_context(|| case.name.clone())?;
        let speedups = suite.contenders.iter().enumerate().skip(1);
        let speedups: Vec<_> =
            speedups.filter_map(|(i, c)| Some(format!("{} {:.2}x", c.name, row.speedup(i)?))).collect();
        println!("[{}/{}] {}: {}", index + 1, suite.cases.len(), case.name, speedups.join("; "));
        rows.push(row);
    }
    Ok(rows)
}

struct Bench<'a> {
    toolchain: &'a Toolchain,
    args: &'a Args,
    work: &'a Path,
    /// Several cases may share a source. A peer that failed to build it has no binary.
    built: HashMap<(PathBuf, Code), Option<Binary>>,
}

#[derive(Clone)]
struct Binary {
    path: PathBuf,
    build_seconds: f64,
}

impl Bench<'_> {
    fn case(&mut self, case: &Case, contenders: &[Contender]) -> Result<Row> {
        let mut row = Row { name: case.name.clone(), group: case.group, flops: None, cells: Vec::new() };
        let mut binaries = Vec::new();
        for contender in contenders {
            let applies = contender.handles(case);
            binaries.push(if applies { self.binary(case, contender)? } else { None });
            row.cells.push(if applies { Cell::Failed } else { Cell::NotApplicable });
        }
        let mut expected = None;
        // Runs alternate so that noise hits every build.
        for _ in 0..self.args.runs {
            for (index, contender) in contenders.iter().enumerate() {
                let best = row.timing(index).map_or(f64::INFINITY, |timing| timing.seconds);
                let Some(binary) = &binaries[index] else { continue };
                if best.is_finite() && best > LONG_RUN_SECONDS {
                    continue;
                }
                let threads = contender.threads.unwrap_or(1).to_string();
                let mut command = Command::new(&binary.path);
                command
                    .args(&case.arguments)
                    .env("OMP_NUM_THREADS", &threads)
                    .env("OPENBLAS_NUM_THREADS", &threads)
                    .envs(openblas_kernels().map(|name| ("OPENBLAS_CORETYPE", name)));
                let Some(run) = tolerate(contender, process::capture(&mut command))? else {
                    (binaries[index], row.cells[index]) = (None, Cell::Failed);
                    continue;
                };
                let difference =
                    report::difference(expected.get_or_insert_with(|| run.stdout.clone()), &run.stdout);
                if let Some(difference) = difference.as_ref().filter(|_| contender.is_ours()) {
                    bail!("{}: {difference}", contender.name);
                }
                let seconds = report::number(&run.stderr, "seconds=").context("printed no seconds= line")?;
                row.flops = report::number(&run.stderr, "flops=");
                row.cells[index] = Cell::Timed(Timing {
                    // Most programs print microseconds, so a tiny size can read as zero.
                    seconds: best.min(if seconds > 0.0 { seconds } else { 1e-6 }),
                    build_seconds: binary.build_seconds,
                    same_output: difference.is_none(),
                });
            }
        }
        Ok(row)
    }

    fn binary(&mut self, case: &Case, contender: &Contender) -> Result<Option<Binary>> {
        let key = (case.source.clone(), contender.code.clone());
        if !self.built.contains_key(&key) {
            let binary = tolerate(contender, self.build(case, contender))?;
            self.built.insert(key.clone(), binary);
        }
        Ok(self.built[&key].clone())
    }

    fn build(&self, case: &Case, contender: &Contender) -> Result<Binary> {
        let path = self.work.join(self.built.len().to_string());
        let build = |optimizer| Build::new(self.toolchain, optimizer).flags(&self.args.flags);
        let build_seconds = match &contender.code {
            Code::OpenBlas => {
                let flags = format!("{} -DOPENBLAS", self.args.flags);
                build(Optimizer::Plain)
                    .flags(&flags)
                    .link(["-lopenblas"])
                    .run(&case.source, &path)?
                    .cpu_seconds
            }
            Code::Compiled(optimizer) => {
                let subject = build(optimizer.clone())
                    .with_directives_of(&case.source)?
                    .link(contender.threads.map(|_| "-lgomp"));
                if case.routines.is_empty() {
                    subject.run(&case.source, &path)?.cpu_seconds
                } else {
                    let objects: Vec<_> = case
                        .routines
                        .iter()
                        .map(|r| self.work.join(format!("{}.o", paths::name(r))))
                        .collect();
                    let compile = |(routine, object): (&PathBuf, &PathBuf)| {
                        Ok(subject.run(routine, object)?.cpu_seconds)
                    };
                    let seconds = case.routines.iter().zip(&objects).map(compile).sum::<Result<f64>>()?;
                    build(Optimizer::Plain).link(&objects).run(&case.source, &path)?;
                    seconds
                }
            }
        };
        Ok(Binary { path, build_seconds })
    }
}

/// OpenBLAS takes narrow kernels on a CPU that is newer than itself, which would flatter us twofold.
fn openblas_kernels() -> Option<&'static str> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512vl") {
        return Some("SkylakeX");
    }
    None
}

/// A peer's failure is a result. A failure of ours or of the plain build ends the benchmark.
fn tolerate<T>(contender: &Contender, outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if !contender.is_ours() && contender.code != Code::Compiled(Optimizer::Plain) => {
            println!("{} failed: {error:#}", contender.name);
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}
