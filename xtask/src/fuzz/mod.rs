//! Looks for wrong code and compiler crashes with random programs.

mod foreign;
mod languages;
mod mechanisms;
mod nests;
mod profiles;
mod setting;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{fmt, fs};

use anyhow::{Result, ensure};
use clap::Parser;

use self::mechanisms::Mechanisms;
use self::setting::Setting;
use crate::packages::{self, Package};
use crate::toolchain::Toolchain;
use crate::{gpu, parallel, paths};

#[derive(Parser)]
pub struct Args {
    /// What to generate
    #[arg(value_enum, default_value_t = Kind::Nests)]
    kind: Kind,
    /// The first program's seed; the others follow [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// Stop after this many programs [default: 1000, unless --seconds is given]
    #[arg(long)]
    count: Option<u64>,
    /// Start no program after this time
    #[arg(long)]
    seconds: Option<u64>,
    /// Build every program with -polly-parallel, not one in ten, and run on 1, 2, 3 or 16 threads
    #[arg(long)]
    threads: bool,
    /// Offload every nest to PoCL, and count only what runs there
    #[arg(long)]
    gpu: bool,
    /// Give every nest these features, to test what a change has touched
    #[arg(long, value_name = "FEATURE", value_delimiter = ',')]
    with: Vec<nests::Feature>,
    /// More options for the plugin
    #[arg(long, allow_hyphen_values = true)]
    options: Option<String>,
    /// Fail unless this share of the programs ran new loops
    #[arg(long, value_name = "PERCENT", default_value_t = 0)]
    min_transformed: u64,
    /// Count the changed nests in which each rewrite and each strategy took part
    #[arg(long)]
    mechanisms: bool,
    /// Reduce at most this many failing nests
    #[arg(long, value_name = "N", default_value_t = 3)]
    shrink: usize,
    /// Where to keep failures [default: target/fuzz]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Only build the nests, into this folder
    #[arg(skip)]
    pack: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    /// Loop nests, compared with their plain build
    Nests,
    /// Array statements and loops in Fortran, likewise
    Fortran,
    /// Loops over slices and vectors in Rust, likewise
    Rust,
    /// Loop nests at large sizes, timed against their plain build. Use --jobs=1
    Speed,
    /// Damaged profiles, through `polly-rs report`
    Profiles,
    /// Programs from csmith, compared with their plain build
    Csmith,
    /// IR from llvm-stress, checked by LLVM's verifier
    Stress,
    /// The fuzzer itself: with no plugin, its nests must agree with their traces
    Generator,
}

/// What all programs of one run of the fuzzer share.
struct Campaign<'a> {
    toolchain: &'a Toolchain,
    args: &'a Args,
    /// An earlier release, given with `--plugin`, does not know `-polly-verify`.
    can_verify: bool,
    shrunk: AtomicUsize,
    mechanisms: Mechanisms,
    /// It is removed at the end.
    work: &'a Path,
}

impl Campaign<'_> {
    fn folder(&self) -> Result<PathBuf> {
        let folder =
            std::path::absolute(self.args.output.clone().unwrap_or_else(|| paths::target().join("fuzz")))?;
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }

    /// Keeps a program that has failed.
    fn keep(&self, seed: u64, name: &str, error: &anyhow::Error, text: impl AsRef<[u8]>) -> Result<Totals> {
        let path = self.folder()?.join(name);
        fs::write(&path, text)?;
        println!("seed {seed}: {error:#}\n  kept as {}", path.display());
        Ok(Totals { programs: 1, failed: 1, ..Totals::default() })
    }

    fn may_shrink(&self) -> bool {
        self.shrunk.fetch_add(1, Ordering::Relaxed) < self.args.shrink
    }
}

#[derive(Clone, Copy, Default)]
struct Totals {
    programs: u64,
    transformed: u64,
    /// Those among them that the cost model chose, at real sizes.
    transformed_by_default: u64,
    /// Only compiled.
    not_run: u64,
    failed: u64,
}

pub fn run(toolchain: &Toolchain, args: &Args) -> Result<()> {
    println!("{}", campaign(toolchain, args)?);
    Ok(())
}

/// What the test suite runs. A slow machine gets through fewer of the same programs.
pub fn seeded_minute(toolchain: &Toolchain) -> Result<String> {
    let args = Args::parse_from(["fuzz", "--seed=0", "--seconds=60", "--min-transformed=35", "--shrink=1"]);
    Ok(campaign(toolchain, &args)?.to_string())
}

/// Builds offloaded nests for the GPU bundle.
pub fn pack(toolchain: &Toolchain, seed: u64, count: u64, folder: PathBuf) -> Result<()> {
    let usual = Args::parse_from(["fuzz", "--gpu"]);
    campaign(toolchain, &Args { seed: Some(seed), count: Some(count), pack: Some(folder), ..usual }).map(drop)
}

fn campaign(toolchain: &Toolchain, args: &Args) -> Result<Totals> {
    if args.kind == Kind::Csmith {
        let headers = Package::with_file("libcsmith-dev", foreign::CSMITH_HEADERS);
        packages::require([Package::with_file("csmith", "/usr/bin/csmith"), headers])?;
    }
    if args.kind == Kind::Fortran {
        toolchain.install_flang()?;
    }
    if args.gpu {
        gpu::install_devices()?;
    }
    let work = tempfile::tempdir()?;
    let can_verify = setting::plugin_knows(toolchain, setting::VERIFY);
    let campaign = Campaign {
        toolchain,
        args,
        can_verify,
        shrunk: AtomicUsize::new(0),
        mechanisms: Mechanisms::default(),
        work: work.path(),
    };
    let harness = nests::Harness::new(&campaign, work.path())?;
    let first = args.seed.unwrap_or_else(|| fastrand::u64(..1_000_000_000));
    let end =
        first.saturating_add(args.count.unwrap_or(if args.seconds.is_some() { u64::MAX } else { 1000 }));
    let batch =
        if matches!(args.kind, Kind::Csmith | Kind::Stress | Kind::Profiles) { 1 } else { nests::BATCH };
    println!("Fuzzing from seed {first}");

    let (start, broken) = (Instant::now(), AtomicBool::new(false));
    let in_time = || args.seconds.is_none_or(|limit| start.elapsed().as_secs() < limit);
    let batches = (first / batch..)
        .map(|index| (index * batch).max(first)..((index + 1) * batch).min(end))
        .take_while(|seeds| !seeds.is_empty() && in_time() && !broken.load(Ordering::Relaxed));
    let progress = Mutex::new((Totals::default(), start));
    let outcomes = parallel::map(toolchain.jobs, batches, |seeds| -> Result<()> {
        let outcome = match args.kind {
            Kind::Nests if let Some(folder) = &args.pack => harness.pack(seeds, folder),
            Kind::Nests | Kind::Generator => harness.check(seeds),
            Kind::Speed => harness.time(seeds),
            Kind::Fortran => languages::check(&campaign, &languages::FORTRAN, seeds),
            Kind::Rust => languages::check(&campaign, &languages::RUST, seeds),
            Kind::Profiles => profiles::check(&campaign, seeds.start),
            Kind::Csmith => foreign::csmith(&campaign, seeds.start),
            Kind::Stress => foreign::stress(&campaign, seeds.start),
        };
        let more = outcome.inspect_err(|_| broken.store(true, Ordering::Relaxed))?;
        let (totals, reported) = &mut *progress.lock().expect("counting does not panic");
        totals.add(more);
        if reported.elapsed() > Duration::from_secs(20) {
            println!("  {totals}");
            *reported = Instant::now();
        }
        Ok(())
    });
    outcomes.into_iter().collect::<Result<()>>()?;

    print!("{}", campaign.mechanisms.table());
    let (totals, _) = progress.into_inner().expect("counting does not panic");
    ensure!(totals.programs > 0 && totals.failed == 0, "{totals}");
    let enough = 100 * totals.transformed >= args.min_transformed * totals.programs;
    ensure!(enough, "{totals}; {}% must run new loops", args.min_transformed);
    Ok(totals)
}

impl Totals {
    fn passed(setting: &Setting, transformed: bool) -> Self {
        let transformed_by_default = (transformed && setting.has_thresholds()).into();
        Self { programs: 1, transformed: transformed.into(), transformed_by_default, ..Self::default() }
    }

    fn add(&mut self, more: Self) {
        self.programs += more.programs;
        self.transformed += more.transformed;
        self.transformed_by_default += more.transformed_by_default;
        self.not_run += more.not_run;
        self.failed += more.failed;
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { programs, transformed, transformed_by_default, not_run, failed } = *self;
        write!(formatter, "{programs} programs, {failed} failed")?;
        if not_run < programs {
            write!(formatter, ", {transformed} ran new loops ({}%)", 100 * transformed / programs)?;
            write!(formatter, ", {transformed_by_default} of them at the default thresholds")?;
        }
        if not_run > 0 {
            write!(formatter, ", {not_run} only compiled")?;
        }
        Ok(())
    }
}
