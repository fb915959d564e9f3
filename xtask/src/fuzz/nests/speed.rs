//! Looks for nests that the plugin makes slower, at large sizes and under the default options.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::{Harness, RUN_SECONDS, grammar, render, run, runs, valid_runs};
use crate::fuzz::Totals;
use crate::fuzz::setting::Setting;
use crate::process;
use crate::report::{self, MONITORING};

const LEAST_GAIN: f64 = 0.9;
/// A loss counts if it shows so many times in a row.
const MEASUREMENTS: usize = 4;
/// Calls in one process. The better half count.
const REPEATS: usize = 16;

impl Harness<'_> {
    /// Times only the programs in which new loops run.
    pub fn time(&self, seeds: Range<u64>) -> Result<Totals> {
        let (toolchain, work) = (self.campaign.toolchain, tempfile::tempdir()?);
        let generate = |seed| {
            let mut rng = Rng::with_seed(seed);
            let mut program = grammar::kernel(&mut rng, &self.campaign.args.with);
            program.runs = vec![runs::large(&program, &mut rng)];
            program
        };
        let programs: Vec<_> = seeds.clone().map(generate).collect();
        let (setting, monitored) = (Setting::usual(""), Setting::usual(MONITORING));
        let traces = self.trace(&programs, &setting)?;
        let valid: Vec<_> = programs.iter().zip(&traces).map(valid_runs).collect::<Result<_>>()?;
        let [plain, subject, counted] = ["plain", "subject", "counted"].map(|name| work.path().join(name));
        for (build, binary) in [
            (setting.plain(toolchain), &plain),
            (setting.optimized(toolchain), &subject),
            (monitored.optimized(toolchain), &counted),
        ] {
            self.build(build.link([&self.runner]), &render::plain(&valid), binary)?;
        }

        let mut totals = Totals::default();
        for (index, seed) in seeds.enumerate() {
            let has_run = report::nests(&run(&setting, &counted, index)?.stderr).new > 0;
            totals.add(Totals::passed(&setting, has_run));
            let mut gains = Vec::new();
            while has_run && gains.len() < MEASUREMENTS && gains.iter().all(|&gain| gain < LEAST_GAIN) {
                gains.push(seconds(&setting, &plain, index)? / seconds(&setting, &subject, index)?);
            }
            if has_run && gains.iter().all(|&gain| gain < LEAST_GAIN) {
                totals.failed += 1;
                let message =
                    format!("with FUZZ_REPEATS={REPEATS}, it runs at {gains:.2?} of the plain speed");
                let source = render::plain(&valid[index..=index]);
                let path = self.keep(&format!("slow-{seed}.c"), &setting, &message, &source)?;
                println!("seed {seed}: {message}\n  kept as {}", path.display());
            }
        }
        Ok(totals)
    }
}

fn seconds(setting: &Setting, binary: &Path, index: usize) -> Result<f64> {
    let mut command = setting.command(binary);
    command.arg(index.to_string()).env("FUZZ_REPEATS", REPEATS.to_string());
    let stderr = process::attempt_with_cpu_limit(&mut command, RUN_SECONDS)?.stderr;
    let mut times: Vec<_> = stderr.lines().filter_map(|line| report::number(line, "seconds=")).collect();
    ensure!(times.len() == REPEATS, "{} printed {} times", binary.display(), times.len());
    times.sort_by(f64::total_cmp);
    Ok(times[..REPEATS / 2].iter().sum())
}
