//! Tells the user what became of each nest: once for each place and outcome.

use std::cell::{Cell, RefCell};
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use llvm_bridge::{Function, Host, Location, RemarkKind};
use polly_plan::options::Options;
use polly_plan::verdict::Stop;
use polly_records::{EXTENSION, Outcome, Record, VERSION, Verdict};
use rustc_hash::{FxHashMap, FxHashSet};

use super::selection::Choice;
use crate::codegen::gpu::Obstacle;
use crate::source::{self, describe, is_library};

/// The places and verdicts so far. rustc runs the pass twice on a module, and in several threads.
static SAID: LazyLock<Mutex<FxHashSet<(String, String)>>> = LazyLock::new(Mutex::default);

pub struct Reporter {
    prints_table: bool,
    folder: Option<PathBuf>,
    has_begun_table: Cell<bool>,
    /// For each place, the function in which it was met first, and the outcome there.
    first_verdicts: RefCell<FxHashMap<String, (String, Outcome)>>,
    warned: RefCell<FxHashSet<String>>,
}

impl Reporter {
    pub fn new(options: &Options) -> Self {
        Self {
            prints_table: options.print.report,
            folder: options.verdicts_directory.clone(),
            has_begun_table: Cell::new(false),
            first_verdicts: RefCell::default(),
            warned: RefCell::default(),
        }
    }

    pub fn has_reader(&self, host: &Host) -> bool {
        host.remarks_wanted() || self.prints_table || self.folder.is_some()
    }

    pub fn warn_once(&self, host: &Host, text: &str) {
        if self.warned.borrow_mut().insert(text.to_owned()) {
            host.warn(&format!("polly-rs: {text}"));
        }
    }

    /// LLVM makes copies of a nest for special cases. Of those, the one that fared best speaks for all.
    pub fn report(&self, host: &Host, choices: &[Choice]) {
        let merit =
            |choice: &Choice| (choice.outcome.is_ok(), choice.verdict.is_some(), choice.region.blocks.len());
        let mut main: FxHashMap<String, &Choice> = FxHashMap::default();
        for choice in choices {
            for &at in choice.locations.iter().flatten() {
                let best = main.entry(describe(at)).or_insert(choice);
                *best = if merit(choice) > merit(best) { choice } else { best };
            }
        }
        for choice in choices {
            let is_main = choice.locations[0].is_none_or(|at| std::ptr::eq(main[&describe(at)], choice));
            self.report_one(host, choice, is_main || choice.outcome.is_ok());
        }
    }

    /// A nest that is inlined or instantiated in another function may fare differently there.
    fn as_copy(&self, host: &Host, location: Option<Location>, verdict: &Verdict) -> Verdict {
        let (mut verdict, function) = (verdict.clone(), host.function().as_value().name());
        let Some(location) = location else { return verdict };
        let mut firsts = self.first_verdicts.borrow_mut();
        let first = firsts.entry(describe(location)).or_insert_with(|| (function.clone(), verdict.outcome));
        if first.0 != function && first.1 != verdict.outcome {
            verdict.reason += &format!(" (for its copy in {})", source::function_name(host.function()));
        }
        verdict
    }

    fn report_one(&self, host: &Host, choice: &Choice, is_main: bool) {
        choice.warnings.iter().for_each(|warning| self.warn_once(host, warning));
        for (location, text) in
            choice.loop_remarks.iter().filter(|(at, _)| !at.as_ref().is_some_and(is_library))
        {
            self.say(host, (RemarkKind::Analysis, "Parallelism"), *location, text);
        }
        let first = choice.locations[0];
        match &choice.outcome {
            Err(stop @ Stop::BadInput(_)) => return host.error(&format!("polly-rs: {stop}")),
            Err(stop @ Stop::Bug(_)) => {
                return host
                    .warn(&format!("polly-rs: {stop} (at {}, which stays as it was)", place(host, first)));
            }
            _ => {}
        }
        let Some(verdict) = choice.verdict.as_ref().filter(|_| is_main) else { return };
        for (index, &location) in choice.locations.iter().enumerate() {
            let verdict = &self.as_copy(host, location, verdict);
            if self.say_verdict(host, location, verdict)
                && let Some(folder) = &self.folder
                && let Err(error) = append(folder, &record(host.function(), choice, index, verdict.clone()))
            {
                return host
                    .error(&format!("polly-rs: cannot write verdicts to {}: {error}", folder.display()));
            }
        }
        for other in &choice.other_obstacles {
            self.say_verdict(host, first, other);
        }
    }

    pub fn report_unverified(&self, host: &Host, choice: &Choice, reason: &str) {
        self.say(
            host,
            (RemarkKind::Missed, "NotVerified"),
            choice.locations[0],
            &format!("not verified: {reason}"),
        );
    }

    pub fn report_not_offloaded(&self, host: &Host, choice: &Choice, obstacle: &Obstacle) {
        let at = choice.locations[0];
        if let Obstacle::Bug(bug) = obstacle {
            host.warn(&format!("polly-rs: {bug} (at {}, which stays on the CPU)", place(host, at)));
        } else if choice.verdict.is_some() {
            self.say(host, (RemarkKind::Missed, "NotOffloaded"), at, &format!("not offloaded: {obstacle}"));
        }
    }

    fn say_verdict(&self, host: &Host, location: Option<Location>, verdict: &Verdict) -> bool {
        let remark = match verdict.outcome {
            Outcome::Optimized => (RemarkKind::Passed, "Optimized"),
            Outcome::LeftAlone => (RemarkKind::Missed, "LeftAlone"),
            Outcome::NotOptimized => (RemarkKind::Missed, "Refused"),
        };
        let advice = verdict.advice.as_ref().map_or(String::new(), |advice| format!("; {advice}"));
        self.say(host, remark, location, &format!("{}: {}{advice}", verdict.outcome.words(), verdict.reason))
    }

    /// Returns whether it is news.
    fn say(
        &self,
        host: &Host,
        (kind, name): (RemarkKind, &str),
        location: Option<Location>,
        text: &str,
    ) -> bool {
        let place = place(host, location);
        if location.is_some()
            && !SAID.lock().expect("no holder panics").insert((place.clone(), text.to_owned()))
        {
            return false;
        }
        host.remark(kind, name, location, text);
        if self.prints_table && !self.has_begun_table.replace(true) {
            // flang and rustc name a module after no file.
            let module = Some(host.function().source_file()).filter(|file| Path::new(file).is_file());
            let file = module.or(location.map(|at| at.file().0)).unwrap_or_else(|| "this module".to_owned());
            eprintln!("polly-rs: nests of {file}");
        }
        if self.prints_table {
            eprintln!("  {:<28} {text}", place.rsplit('/').next().unwrap_or_default());
        }
        true
    }
}

/// For one of the nests of a region.
pub fn record(function: Function, choice: &Choice, nest: usize, verdict: Verdict) -> Record {
    let place = source::place(function, choice.locations[nest], choice.ordinals[nest]);
    Record { version: VERSION, place, verdict, measured: None }
}

/// In one write, since the host's other threads append to the same file.
fn append(folder: &Path, record: &Record) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let path = folder.join(format!("{}.{EXTENSION}", std::process::id()));
    let line = serde_json::to_string(record)? + "\n";
    OpenOptions::new().create(true).append(true).open(path)?.write_all(line.as_bytes())
}

fn place(host: &Host, location: Option<Location>) -> String {
    location.map_or_else(|| source::function_name(host.function()), describe)
}
