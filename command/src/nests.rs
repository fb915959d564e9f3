//! Reads a folder of records, and gathers those of each source nest.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use polly_records::{EXTENSION, Guard, Place, Record, VERSION, Verdict};
use serde::Deserialize;

pub struct Nest {
    pub place: Place,
    /// Templates and inlining make copies of a nest. This is the verdict on those that took the most
    /// time or, with no times to go by, that fared best.
    pub verdict: Verdict,
    pub runs: u64,
    /// None unless it has a version for a GPU.
    pub gpu_runs: Option<u64>,
    pub seconds: f64,
    pub failed_guards: Vec<Guard>,
}

impl Nest {
    pub fn path(&self) -> PathBuf {
        path_of(&self.place)
    }

    /// The file, by the shortest name that leads to it from here.
    pub fn file(&self) -> String {
        let (path, here) = (self.path(), std::env::current_dir().unwrap_or_default());
        path.strip_prefix(here).unwrap_or(&path).display().to_string()
    }

    pub fn label(&self) -> String {
        match self.place.line {
            0 => format!("{}: loop {} of {}", self.file(), self.place.ordinal, self.place.function),
            line => format!("{}:{line}", self.file()),
        }
    }

    /// As in "optimized: ...".
    pub fn sentence(&self) -> String {
        format!("{}: {}", self.verdict.outcome.words(), self.verdict.reason)
    }

    pub fn guard_notes(&self) -> Vec<String> {
        let note = |Guard { name, condition, failures }: &Guard| {
            format!(
                "the {name} guard failed in {failures} of {} runs; the new loops run only when {condition}",
                self.runs
            )
        };
        let on_gpu = self.gpu_runs.map(|runs| format!("{runs} of {} runs were on a GPU", self.runs));
        on_gpu.into_iter().chain(self.failed_guards.iter().map(note)).collect()
    }
}

pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot read the folder {}", folder.display()))?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
    files.sort();
    Ok(files)
}

/// In the order of the source.
pub fn read(folder: &Path) -> Result<Vec<Nest>> {
    let mut copies: BTreeMap<_, Vec<Record>> = BTreeMap::new();
    let mut real_paths = BTreeMap::new();
    for file in files(folder)? {
        for record in read_file(&file)? {
            let place = &record.place;
            let written = (place.directory.clone(), place.file.clone());
            let path = real_paths.entry(written).or_insert_with(|| path_of(place)).clone();
            let without_lines = (place.line == 0).then(|| (place.function.clone(), place.ordinal));
            copies.entry((path, place.line, place.column, without_lines)).or_default().push(record);
        }
    }
    Ok(copies.into_values().map(|records| merge(&records)).collect())
}

/// One header is reached by different paths from different build folders.
fn path_of(place: &Place) -> PathBuf {
    let path = Path::new(&place.directory).join(&place.file);
    fs::canonicalize(&path).unwrap_or(path)
}

fn read_file(file: &Path) -> Result<Vec<Record>> {
    let name = file.display();
    let text =
        fs::read_to_string(file).with_context(|| format!("the profile {name} is damaged or unreadable"))?;
    let lines =
        (1..).zip(text.trim_start_matches('\u{feff}').lines()).filter(|(_, line)| !line.trim().is_empty());
    let records = lines.map(|(number, line)| parse(line).with_context(|| format!("{name}:{number}")));
    let records = records.collect::<Result<Vec<_>>>()?;
    ensure!(!records.is_empty(), "the profile {name} is damaged: it is empty");
    Ok(records)
}

fn parse(line: &str) -> Result<Record> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    const DAMAGED: &str = "the profile is damaged";
    let Versioned { version } = serde_json::from_str(line).context(DAMAGED)?;
    ensure!(
        version == VERSION,
        "the profile has version {version}, and this polly-rs reads version {VERSION}"
    );
    serde_json::from_str(line).context(DAMAGED)
}

fn merge(records: &[Record]) -> Nest {
    let mut verdicts: Vec<(&Record, f64)> = Vec::new();
    let (mut runs, mut failed_guards) = (0u64, Vec::<Guard>::new());
    for record in records {
        let seconds = record.measured.as_ref().map_or(0.0, |measured| measured.nanoseconds as f64 / 1e9);
        match verdicts.iter_mut().find(|(first, _)| first.verdict == record.verdict) {
            Some((_, total)) => *total += seconds,
            None => verdicts.push((record, seconds)),
        }
        let Some(measured) = &record.measured else { continue };
        runs = runs.saturating_add(measured.runs);
        for guard in measured.guards.iter().filter(|guard| guard.failures > 0) {
            match failed_guards.iter_mut().find(|known| known.name == guard.name) {
                Some(known) => known.failures = known.failures.saturating_add(guard.failures),
                None => failed_guards.push(guard.clone()),
            }
        }
    }
    let (chosen, _) = verdicts
        .iter()
        .max_by(|a, b| a.1.total_cmp(&b.1).then(a.0.verdict.outcome.cmp(&b.0.verdict.outcome)))
        .expect("a nest has a record");
    // The time of an outer loop is a difference of estimates, which can fall below zero.
    let seconds = verdicts.iter().map(|(_, seconds)| seconds).sum::<f64>().max(0.0);
    let gpu_runs =
        records.iter().filter_map(|record| record.measured.as_ref()?.gpu_runs).reduce(u64::saturating_add);
    Nest {
        place: chosen.place.clone(),
        verdict: chosen.verdict.clone(),
        runs,
        gpu_runs,
        seconds,
        failed_guards,
    }
}
