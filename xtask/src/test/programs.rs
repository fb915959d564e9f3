//! Builds whole programs with and without the plugin, and compares their output at the small size.
//!
//! A refusal passes any comparison, so monitored builds also count where new loops ran. A comment
//! `expect: new` in a program demands that some nest ran its new loops, and `expect: original` that
//! some guard failed. A line `expect remark: TEXT` demands that of some remark. All apply to the configuration `UNPROFITABLE`. Under `PINNED`, which has the
//! default options, every program but those of `NO_GAIN` must run new loops. `expect: gain` asks for that in
//! any folder, and then also of each nest that starts on a line with `must gain`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail, ensure};

use super::verdicts;
use crate::compile::{Build, NATIVE, Optimizer};
use crate::report::{self, Nests};
use crate::tally::Tally;
use crate::toolchain::Toolchain;
use crate::{parallel, paths, process};

/// Each folder's configurations, with the number of its programs that must run new loops.
const FOLDERS: &[(&str, &[(Configuration, usize)])] = &[
    ("tests/corpus/textbook", &[(DEFAULT, 0), (PINNED, 0), (UNPROFITABLE, 24), (EARLY, 24), (THREADS, 24)]),
    ("tests/corpus/traps", &[(DEFAULT, 0), (UNPROFITABLE, 26), (EARLY, 24), (THREADS, 26)]),
    ("tests/corpus/field", &[(DEFAULT, 0), (PINNED, 0), (UNPROFITABLE, 22)]),
    ("tests/corpus/idioms", &[(PINNED, 0)]),
    ("tests/corpus/recurrences", &[(PINNED, 0)]),
    ("tests/corpus/slower", &[(PINNED, 0)]),
    ("tests/corpus/physics", &[(DEFAULT, 0), (UNPROFITABLE, 4)]),
    ("tests/corpus/reports", &[(DEFAULT, 0), (UNPROFITABLE, 7)]),
    ("tests/corpus/faults", &[(DEFAULT, 0), (UNPROFITABLE, 0)]),
    ("tests/programs", &[(DEFAULT, 0), (UNPROFITABLE, 17)]),
    ("benchmarks/ordinary", &[(UNPROFITABLE, 12)]),
    ("benchmarks/spellings", &[(UNPROFITABLE, 4)]),
];

/// The programs of pinned folders that gain nothing, or so little that some CPUs leave them alone.
const NO_GAIN: &str = "acoustic_wave_3d.f90 motion_search_sad.c rgb_to_ycbcr.cpp \
    colour_mixing_short_rows.f90 common_block_plankton.f90 \
    common_block_soil.f90 nested_pointer_grid.c orchard_intrinsics.f90 \
    pivoted_elimination.c pow_amid_divisions.c section_temporary_scatter.f90 \
    static_set_once.c few_active_columns.c gather_by_column.c narrow_band.c \
    rare_recalibration.f90 runtime_stride_axpy.c";

#[derive(PartialEq)]
struct Configuration {
    name: &'static str,
    options: &'static [&'static str],
    /// The thread counts to run with. Empty for a build without threads.
    threads: &'static [u32],
}

/// Not monitored, so that it tests exactly what users get. Its verdicts are checked too.
const DEFAULT: Configuration = Configuration { name: "default", options: &[], threads: &[] };
/// Goes on to the large size if the small one is below the program's thresholds.
const PINNED: Configuration = Configuration { name: "pinned", options: &[report::MONITORING], threads: &[] };
const UNPROFITABLE: Configuration = Configuration {
    name: "unprofitable",
    options: &[report::MONITORING, report::UNPROFITABLE],
    threads: &[],
};
const EARLY: Configuration = Configuration {
    name: "early",
    options: &[report::MONITORING, report::UNPROFITABLE, "-polly-position=early"],
    threads: &[],
};
const THREADS: Configuration = Configuration {
    name: "threads",
    options: &[report::MONITORING, report::UNPROFITABLE, "-polly-parallel", "-polly-parallel-force"],
    threads: &[1, 2, 3, 16],
};

pub fn folders() -> impl Iterator<Item = &'static str> {
    FOLDERS.iter().map(|&(folder, _)| folder)
}

pub fn run(toolchain: &Toolchain, filter: &str, tally: &Tally) -> Result<()> {
    toolchain.install_flang()?;
    for &(folder, configurations) in FOLDERS {
        let all = paths::programs(folder)?;
        let (sources, skipped): (Vec<_>, Vec<_>) = all
            .iter()
            .filter(|source| source.to_string_lossy().contains(filter))
            .partition(|source| toolchain.can_compile(source));
        for source in skipped {
            println!("skip  {folder}/{}: no compiler with LLVM {}", paths::name(source), toolchain.version);
        }
        let transformed = parallel::map(toolchain.jobs, &sources, |source| {
            let name = format!("{folder}/{}", paths::name(source));
            check_program(toolchain, &name, source, configurations, tally).unwrap_or_else(|error| {
                tally.record(&name, Err(error));
                vec![false; configurations.len()]
            })
        });
        for (index, (configuration, minimum)) in configurations.iter().enumerate() {
            // Programs that were left out get the benefit of the doubt.
            let minimum = minimum.saturating_sub(all.len() - sources.len());
            if minimum > 0 {
                let count = transformed.iter().filter(|ran| ran[index]).count();
                let note =
                    format!("new loops ran in {count} of {} programs, {minimum} required", sources.len());
                let outcome = if count >= minimum { Ok(note) } else { Err(anyhow::anyhow!(note)) };
                tally.record(&format!("{folder} [{}]", configuration.name), outcome);
            }
        }
    }
    Ok(())
}

/// Returns, for each configuration, whether new loops ran.
fn check_program(
    toolchain: &Toolchain,
    name: &str,
    source: &Path,
    configurations: &[(Configuration, usize)],
    tally: &Tally,
) -> Result<Vec<bool>> {
    let work = tempfile::tempdir()?;
    let [plain, binary] = ["plain", "program"].map(|name| work.path().join(name));
    let plain_build =
        Build::new(toolchain, Optimizer::Plain).flags(&format!("{NATIVE} {}", verdicts::LOOP_REMARKS));
    let loop_remarks = plain_build.with_directives_of(source)?.run(source, &plain)?.stderr;
    let expected = process::capture(Command::new(&plain).arg("small"))?.stdout;
    ensure!(!expected.is_empty(), "the plain build printed nothing");

    let check = |(configuration, _): &(Configuration, usize)| {
        let mut outcome = compare(toolchain, source, &binary, configuration, &expected);
        let must_gain =
            *configuration == PINNED && !NO_GAIN.split_whitespace().any(|own| own == paths::name(source));
        if must_gain && outcome.as_ref().is_ok_and(|nests| nests.new == 0) {
            outcome = compare_large(&plain, &binary);
        }
        let transformed = outcome.as_ref().is_ok_and(|nests| nests.new > 0);
        let note = |nests: Nests| match nests {
            Nests { new: 0, original: 0 } => String::new(),
            Nests { new, original } => format!("nests: {new} new, {original} original"),
        };
        tally.record(&format!("{name} [{}]", configuration.name), outcome.map(note));
        if *configuration == DEFAULT {
            tally.record(&format!("{name} [verdicts]"), verdicts::check(source, &loop_remarks, work.path()));
        }
        transformed
    };
    if fs::read_to_string(source)?.contains("expect: gain") {
        check(&(PINNED, 0));
    }
    Ok(configurations.iter().map(check).collect())
}

fn compare_large(plain: &Path, binary: &Path) -> Result<Nests> {
    let expected = process::capture(&mut Command::new(plain))?;
    let actual = process::capture(&mut Command::new(binary))?;
    if let Some(difference) = report::difference(&expected.stdout, &actual.stdout) {
        bail!("at the large size, {difference}");
    }
    let nests = report::nests(&actual.stderr);
    ensure!(nests.new > 0, "no nest ran its new loops under the default options, at either size");
    Ok(nests)
}

fn compare(
    toolchain: &Toolchain,
    source: &Path,
    binary: &Path,
    configuration: &Configuration,
    expected: &str,
) -> Result<Nests> {
    let threaded = !configuration.threads.is_empty();
    let (mut options, mut flags) = (configuration.options.join(" "), NATIVE.to_owned());
    if *configuration == DEFAULT {
        options += &format!(" '-polly-verdicts={}'", binary.with_file_name("").display());
        flags += " -g";
    }
    let text = fs::read_to_string(source)?;
    // What LLVM's own passes make of a nest depends on their version.
    let is_marked = |(_, line): &(usize, &str)| {
        line.contains("must gain") && *configuration == PINNED && toolchain.version == 22
    };
    let marked = Vec::from_iter((1..).zip(text.lines()).filter(is_marked).map(|(number, _)| number));
    if !marked.is_empty() {
        flags += " -gline-tables-only";
    }
    let remark = text
        .lines()
        .find_map(|line| line.split_once("expect remark: "))
        .map(|line| line.1.trim_end_matches(" */"));
    let remark = remark.filter(|_| *configuration == UNPROFITABLE).inspect(|_| flags += " -Rpass=polly-rs");
    let built = Build::new(toolchain, Optimizer::Plugin(options))
        .flags(&flags)
        .with_directives_of(source)?
        .link(threaded.then_some("-lgomp"))
        .run(source, binary)?;
    ensure!(remark.is_none_or(|text| built.stderr.contains(text)), "no remark says {remark:?}");
    let mut nests = Nests::default();
    for threads in if threaded { configuration.threads } else { &[1] } {
        let mut command = Command::new(binary);
        command.arg("small").env("OMP_NUM_THREADS", threads.to_string()).env("OMP_WAIT_POLICY", "passive");
        let run = process::attempt(&mut command, 120)?;
        let on = if threaded { format!("on {threads} threads, ") } else { String::new() };
        ensure!(run.status.success(), "{on}ended with {}\n{}", run.status, process::head(&run.stderr));
        if let Some(difference) = report::difference(expected, &run.stdout) {
            bail!("{on}{difference}");
        }
        for number in &marked {
            let place = format!("{}:{number}:", paths::name(source));
            let mut own = report::monitor_lines(&run.stderr).filter(|line| line.contains(&place));
            ensure!(
                own.any(|line| report::nests(line).new > 0),
                "the nest on line {number} never ran new loops"
            );
        }
        nests = report::nests(&run.stderr);
    }
    if *configuration == UNPROFITABLE {
        let is_excused = text.contains(&format!("expect: new, but not on LLVM {}", toolchain.version));
        ensure!(nests.new > 0 || !text.contains("expect: new") || is_excused, "no nest ran its new loops");
        ensure!(nests.original > 0 || !text.contains("expect: original"), "no guard failed");
    }
    Ok(nests)
}
