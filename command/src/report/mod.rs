//! `polly-rs report`: where the time of a profiled program goes.

mod page;

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use polly_records::{Guard, Outcome, VERSION};
use serde::Serialize;

use crate::nests::{self, Nest};
use crate::summary::{counted, plain};

#[derive(clap::Args)]
pub struct Args {
    /// The folder that -polly-profile=DIR named
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Also write a page with a chart, and the source beside the verdicts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print only the N nests that take the longest
    #[arg(long, value_name = "N")]
    top: Option<usize>,
}

struct Profile {
    /// The longest first.
    nests: Vec<Nest>,
    seconds: f64,
}

impl Profile {
    fn percent(&self, seconds: f64) -> f64 {
        if self.seconds > 0.0 { 100.0 * seconds / self.seconds } else { 0.0 }
    }
}

pub fn run(args: &Args) -> Result<()> {
    let mut nests = nests::read(&args.folder)?;
    ensure!(
        !nests.is_empty(),
        "there is no profile in {}; build the program with -polly-profile=DIR at -O2 or -O3, and run it",
        args.folder.display()
    );
    nests.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    let profile = Profile { seconds: nests.iter().map(|nest| nest.seconds).sum(), nests };
    if let Some(file) = &args.html {
        fs::write(file, page::render(&profile)?)
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    let listed = &profile.nests[..args.top.unwrap_or(usize::MAX).min(profile.nests.len())];
    let write = if args.json { write_json } else { write_text };
    Ok(write(&mut io::stdout().lock(), &profile, listed)?)
}

fn write_text(out: &mut dyn Write, profile: &Profile, listed: &[Nest]) -> io::Result<()> {
    let (total, count) = (duration(profile.seconds), counted(profile.nests.len(), "nest"));
    writeln!(out, "{total} in {count}. The time of a nest leaves out the nests that it contains or calls.")?;
    if profile.nests.iter().any(|nest| nest.place.line == 0) {
        writeln!(out, "Build with -g to get the line of each nest.")?;
    }
    for nest in listed {
        let (percent, time) = (profile.percent(nest.seconds), duration(nest.seconds));
        let function =
            if nest.place.line == 0 { String::new() } else { format!(" in {}", nest.place.function) };
        let head = format!("{}{function}, {}", nest.label(), counted(nest.runs as usize, "run"));
        writeln!(out, "\n{percent:5.1}% {time:>9}  {}", plain(&head))?;
        let advice = nest.verdict.advice.iter().map(|advice| format!("advice: {advice}"));
        for line in [nest.sentence()].into_iter().chain(nest.guard_notes()).chain(advice) {
            writeln!(out, "{:18}{}", "", plain(&line))?;
        }
    }
    Ok(())
}

#[derive(Serialize)]
struct Entry<'a> {
    file: PathBuf,
    line: u32,
    column: u32,
    function: &'a str,
    seconds: f64,
    percent: f64,
    runs: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    gpu_runs: Option<u64>,
    outcome: Outcome,
    verdict: String,
    advice: Option<&'a str>,
    failed_guards: &'a [Guard],
}

fn write_json(out: &mut dyn Write, profile: &Profile, listed: &[Nest]) -> io::Result<()> {
    let entries = listed.iter().map(|nest| Entry {
        file: nest.path(),
        line: nest.place.line,
        column: nest.place.column,
        function: &nest.place.function,
        seconds: nest.seconds,
        percent: profile.percent(nest.seconds),
        runs: nest.runs,
        gpu_runs: nest.gpu_runs,
        outcome: nest.verdict.outcome,
        verdict: nest.sentence(),
        advice: nest.verdict.advice.as_deref(),
        failed_guards: &nest.failed_guards,
    });
    let nests = serde_json::to_value(entries.collect::<Vec<_>>())?;
    writeln!(
        out,
        "{:#}",
        serde_json::json!({ "version": VERSION, "seconds": profile.seconds, "nests": nests })
    )
}

fn duration(seconds: f64) -> String {
    match seconds {
        1.0.. => format!("{seconds:.2} s"),
        0.001.. => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{:.0} µs", seconds * 1e6),
    }
}
