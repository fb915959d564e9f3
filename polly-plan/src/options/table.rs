//! The options of polly-rs, each once. The parser, the host's flags and docs/options.md all come from here.

use std::path::PathBuf;

use regex_lite::Regex;

use super::{Extension, Options, Position, Scheduling};

type Outcome = Result<(), String>;

enum Action {
    Switch(fn(&mut Options, bool)),
    /// A placeholder for the reference, and the parser.
    Value(&'static str, fn(&mut Options, &str) -> Outcome),
    /// A request that polly-rs does not meet: a switch in this position, or any value.
    Unmet(Option<bool>),
}

pub struct Spec {
    pub name: &'static str,
    pub help: &'static str,
    action: Action,
}

impl Spec {
    /// A switch that earns a warning in one position. The help says why, or what to use.
    pub(super) const fn unmet_if(position: bool, name: &'static str, help: &'static str) -> Self {
        Self { name, help, action: Action::Unmet(Some(position)) }
    }

    /// An option that earns a warning with any value.
    pub(super) const fn unmet(name: &'static str, help: &'static str) -> Self {
        Self { name, help, action: Action::Unmet(None) }
    }

    /// What stands after the `=`, unless the option is a switch.
    pub fn placeholder(&self) -> Option<&'static str> {
        match self.action {
            Action::Switch(_) | Action::Unmet(Some(_)) => None,
            Action::Value(placeholder, _) => Some(placeholder),
            Action::Unmet(None) => Some("TEXT"),
        }
    }

    pub(super) fn apply(&self, options: &mut Options, value: &str) -> Outcome {
        match self.action {
            Action::Switch(set) => set(options, position(value)?),
            Action::Value(_, parse) => parse(options, value)?,
            Action::Unmet(unmet) => {
                let setting = if unmet == Some(false) { "=false" } else { "" };
                let warning = format!("-{}{setting} is ignored: {}", self.name, self.help);
                options.warnings.retain(|earlier| *earlier != warning);
                if unmet.is_none() || unmet == Some(position(value)?) {
                    options.warnings.push(warning);
                }
            }
        }
        Ok(())
    }
}

fn position(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "" | "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err("expected true or false".to_owned()),
    }
}

pub(super) const fn switch(name: &'static str, help: &'static str, set: fn(&mut Options, bool)) -> Spec {
    Spec { name, help, action: Action::Switch(set) }
}

pub(super) const fn value(
    name: &'static str,
    placeholder: &'static str,
    help: &'static str,
    parse: fn(&mut Options, &str) -> Outcome,
) -> Spec {
    Spec { name, help, action: Action::Value(placeholder, parse) }
}

pub(super) fn set<T>(field: &mut T, parsed: Result<T, String>) -> Outcome {
    parsed.map(|value| *field = value)
}

fn count(text: &str) -> Result<u64, String> {
    text.parse::<u32>().map(u64::from).map_err(|_| "expected a whole number, zero or more".to_owned())
}

fn bounded(text: &str, most: i64) -> Result<i64, String> {
    let number = text.parse().ok().filter(|number| (1..=most).contains(number));
    number.ok_or_else(|| format!("expected a whole number from 1 to {most}"))
}

const LARGEST_TILE: i64 = 1 << 20;
const LARGEST_REGISTER_TILE: i64 = 16;
const LARGEST_CACHE: i64 = 1 << 36;

fn sizes(text: &str, most: i64) -> Result<Vec<i64>, String> {
    text.split(',').map(|size| bounded(size, most)).collect()
}

pub(super) fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let names = || choices.iter().map(|choice| choice.0).collect::<Vec<_>>().join(", ");
    choices
        .iter()
        .find(|choice| choice.0 == text)
        .map(|choice| choice.1)
        .ok_or_else(|| format!("expected one of {}", names()))
}

fn folder(text: &str) -> Result<Option<PathBuf>, String> {
    if text.is_empty() { Err("expected the path of a folder".to_owned()) } else { Ok(Some(text.into())) }
}

fn add_patterns(patterns: &mut Vec<Regex>, text: &str) -> Outcome {
    for pattern in text.split(',') {
        patterns.push(Regex::new(pattern).map_err(|error| error.to_string())?);
    }
    Ok(())
}

fn set_register_tile_size(options: &mut Options, text: &str) -> Outcome {
    set(&mut options.register_default_tile_size, bounded(text, LARGEST_REGISTER_TILE).map(Some))
}

pub static OPTIONS: &[Spec] = &[
    switch("polly", "Optimize at -O2 and -O3. On by default; `-polly=false` turns it off.", |o, on| {
        o.enabled = on
    }),
    value(
        "polly-position",
        "early|before-vectorizer",
        "Where the pass runs. The default, `before-vectorizer`, comes after inlining.",
        |o, text| {
            if text == "after-loopopt" {
                return Err("that position was removed; use before-vectorizer".to_owned());
            }
            set(
                &mut o.position,
                choice(
                    text,
                    &[("early", Position::Early), ("before-vectorizer", Position::BeforeVectorizer)],
                ),
            )
        },
    ),
    switch("polly-run-inliner", "Optimize after inlining, whatever the position.", |o, on| {
        o.run_inliner = on
    }),
    value(
        "polly-only-func",
        "RE,...",
        "Optimize only the functions whose (mangled) names match.",
        |o, text| add_patterns(&mut o.only_functions, text),
    ),
    value("polly-ignore-func", "RE,...", "Leave the functions whose (mangled) names match.", |o, text| {
        add_patterns(&mut o.ignored_functions, text)
    }),
    value(
        "polly-max-nests",
        "N",
        "Change only the first N nests of a compilation, to bisect a fault.",
        |o, text| set(&mut o.max_nests, count(text).map(Some)),
    ),
    switch(
        "polly-process-unprofitable",
        "For testing: transform whatever is legal, at any size, with tiny cache tiles.",
        |o, on| o.process_unprofitable = on,
    ),
    value(
        "polly-detect-profitability-min-per-loop-insts",
        "N",
        "Also consider single loops of at least N instructions. It excludes nothing.",
        |o, text| set(&mut o.min_operations, count(text).map(|least| least.max(1))),
    ),
    switch(
        "polly-detect-keep-going",
        "Report every unsupported instruction of a nest, not only the first.",
        |o, on| o.keep_going = on,
    ),
    value(
        "polly-dependences-computeout",
        "N",
        "Scale the work budgets; the default is 500000, and 0 lifts them.",
        |o, text| set(&mut o.compute_out, count(text)),
    ),
    value(
        "polly-context",
        "SET",
        "An isl set over a nest's parameters, trusted without a run-time test.",
        |o, text| {
            crate::math::exact::ParameterSet::parse(text)?;
            o.context = Some(text.to_owned());
            Ok(())
        },
    ),
    value(
        "polly-vectorizer",
        "stripmine|polly|none",
        "`none` leaves all vectorization to LLVM. The other two are the default.",
        |o, text| {
            set(&mut o.vectorize, choice(text, &[("stripmine", true), ("polly", true), ("none", false)]))
        },
    ),
    value(
        "polly-optimizer",
        "auto|isl|none",
        "`isl` takes every order from isl's scheduler, without tiles; `none` keeps the source order.",
        |o, text| {
            (o.reschedule, o.isl_scheduler) =
                choice(text, &[("auto", (true, false)), ("isl", (true, true)), ("none", (false, false))])?;
            Ok(())
        },
    ),
    switch("polly-tiling", "Make cache tiles. On by default.", |o, on| o.tiling = on),
    value(
        "polly-tile-sizes",
        "A,B,...",
        "Cache tile sizes for the loops of a nest, outermost first.",
        |o, text| set(&mut o.tile_sizes, sizes(text, LARGEST_TILE)),
    ),
    value("polly-default-tile-size", "N", "The cache tile size of the other loops.", |o, text| {
        set(&mut o.default_tile_size, bounded(text, LARGEST_TILE).map(Some))
    }),
    switch("polly-2nd-level-tiling", "Tile each cache tile again.", |o, on| o.second_level_tiling = on),
    value(
        "polly-2nd-level-tile-sizes",
        "A,B,...",
        "Sizes of the second level, outermost first.",
        |o, text| set(&mut o.second_level_tile_sizes, sizes(text, LARGEST_TILE)),
    ),
    value(
        "polly-2nd-level-default-tile-size",
        "N",
        "The second level's size for the other loops; 16 by default.",
        |o, text| set(&mut o.second_level_default_tile_size, bounded(text, LARGEST_TILE)),
    ),
    switch("polly-register-tiling", "Keep several rows of results in registers. On by default.", |o, on| {
        o.register_tiling = on
    }),
    value("polly-register-tile-sizes", "ROWS,VECTORS", "The shape of register tiles.", |o, text| {
        set(&mut o.register_tile_sizes, sizes(text, LARGEST_REGISTER_TILE))
    }),
    value(
        "polly-register-tiling-default-tile-size",
        "N",
        "The side of register tiles that the option above leaves open.",
        set_register_tile_size,
    ),
    value("polly-register-default-tile-size", "N", "The same.", set_register_tile_size),
    value("polly-target-1st-cache-level-size", "BYTES", "Size of the first-level data cache.", |o, text| {
        set(&mut o.caches[0], bounded(text, LARGEST_CACHE).map(Some))
    }),
    value("polly-target-2nd-cache-level-size", "BYTES", "Size of the second-level cache.", |o, text| {
        set(&mut o.caches[1], bounded(text, LARGEST_CACHE).map(Some))
    }),
    value("polly-target-3rd-cache-level-size", "BYTES", "Size of the last-level cache.", |o, text| {
        set(&mut o.caches[2], bounded(text, LARGEST_CACHE).map(Some))
    }),
    switch("polly-loopfusion-greedy", "Fuse neighbouring nests wherever that is legal.", |o, on| {
        o.greedy_fusion = on
    }),
    value("polly-opt-fusion", "min|max", "`max` is the same as `-polly-loopfusion-greedy`.", |o, text| {
        set(&mut o.greedy_fusion, choice(text, &[("min", false), ("max", true)]))
    }),
    switch(
        "polly-enable-mse",
        "Expand scalars and work arrays over every loop that they are private to, whatever the memory.",
        |o, on| o.expand_maximally = on,
    ),
    switch("polly-run-dce", "Remove statement instances whose results are overwritten unread.", |o, on| {
        o.remove_dead_instances = on
    }),
    switch(
        "polly-enable-polyhedralinfo",
        "Say which loops are parallel (`-Rpass-analysis=polly-rs`), and tell LLVM's vectorizer.",
        |o, on| o.annotate_parallel_loops = on,
    ),
    switch(
        "polly-parallel",
        "Run outer tiles on OpenMP threads. Link with `-lgomp` or `-fopenmp`.",
        |o, on| o.parallel = on,
    ),
    value(
        "polly-target",
        "cpu|gpu",
        "With `gpu`, large nests run on a [GPU](gpu.md) where there is one. Experimental.",
        |o, text| set(&mut o.gpu, choice(text, &[("cpu", false), ("gpu", true)])),
    ),
    switch("polly-parallel-force", "Use threads however little work there is.", |o, on| {
        o.force_parallel = on
    }),
    value(
        "polly-omp-backend",
        "GNU|LLVM",
        "Accepted, and needless: the generated calls work with both runtimes.",
        |_, text| choice(text, &[("GNU", ()), ("LLVM", ())]),
    ),
    value(
        "polly-num-threads",
        "N",
        "Number of threads. The default, 0, leaves it to `OMP_NUM_THREADS`.",
        |o, text| set(&mut o.threads, count(text)),
    ),
    value(
        "polly-scheduling",
        "static|dynamic|guided|runtime",
        "`static` deals tiles out in turn. With the others, the default, each thread takes the next tile.",
        |o, text| {
            let dynamic = Scheduling::Dynamic;
            set(
                &mut o.scheduling,
                choice(
                    text,
                    &[
                        ("static", Scheduling::Static),
                        ("dynamic", dynamic),
                        ("guided", dynamic),
                        ("runtime", dynamic),
                    ],
                ),
            )
        },
    ),
    value(
        "polly-scheduling-chunksize",
        "N",
        "Tiles that a thread takes at a time; 1 by default.",
        |o, text| set(&mut o.chunk_size, bounded(text, LARGEST_TILE)),
    ),
    switch("polly-export", "Write a JScop file for each nest.", |o, on| o.export = on),
    switch("polly-import", "Take schedules and accesses from JScop files, where they exist.", |o, on| {
        o.import = on
    }),
    value("polly-import-jscop-dir", "DIR", "The folder of JScop files, for both directions.", |o, text| {
        set(&mut o.jscop_directory, Ok(text.into()))
    }),
    value("polly-import-jscop-postfix", "TEXT", "Import `NAME.jscop.TEXT`.", |o, text| {
        set(&mut o.jscop_postfix, Ok(text.into()))
    }),
    value(
        "polly-cpu-versions",
        "avx2,avx512|none",
        "The versions that new loops get on x86-64 without `-march`, to be chosen at run time. Both by default. `avx512` also allows 512-bit vectors on Xeons.",
        |o, text| {
            let known = Extension::WIDEST_FIRST.map(|extension| (extension.name(), Some(extension)));
            let choices = [known.as_slice(), &[("none", None)]].concat();
            let listed: Result<Vec<_>, _> = text.split(',').map(|name| choice(name, &choices)).collect();
            set(&mut o.cpu_versions, listed.map(|listed| listed.into_iter().flatten().collect()))
        },
    ),
    switch(
        "polly-timing",
        "Time nests as they run, and go back to an original that is faster. On by default.",
        |o, on| o.timing = on,
    ),
    value(
        "polly-timing-clock",
        "NAME",
        "For testing: time nests by the external function `uint64_t NAME(void)`, which counts cycles.",
        |o, text| match text {
            "" => Err("expected the name of a function".to_owned()),
            _ => set(&mut o.timing_clock, Ok(Some(text.to_owned()))),
        },
    ),
    switch(
        "polly-verify",
        "Run both versions of each changed nest, and end the program if their results differ.",
        |o, on| o.verify = on,
    ),
    switch(
        "polly-codegen-perf-monitoring",
        "At exit, print how often each nest took its new loops, the time spent, and why guards failed.",
        |o, on| o.monitoring = on,
    ),
    switch(
        "polly-codegen-perf-baseline",
        "The same, but always run the original loops, and print the gains that were predicted.",
        |o, on| (o.baseline, o.monitoring) = (on, on || o.monitoring),
    ),
    switch("polly-report", "Print a table of verdicts for each file.", |o, on| o.print.report = on),
    value(
        "polly-profile",
        "DIR",
        "Make the program record the time of every nest there, for `polly-rs report`.",
        |o, text| set(&mut o.profile_directory, folder(text)),
    ),
    value("polly-verdicts", "DIR", "Write the verdicts to this folder, as JSON lines.", |o, text| {
        set(&mut o.verdicts_directory, folder(text))
    }),
    switch("polly-print-detect", "Print the nests that can be modelled.", |o, on| o.print.detect = on),
    switch("polly-print-scops", "Print each nest's model.", |o, on| o.print.scops = on),
    switch("polly-print-deps", "Print each nest's dependences.", |o, on| o.print.dependences = on),
    switch("polly-print-opt-isl", "Print each new schedule.", |o, on| o.print.schedule = on),
    switch("polly-print-ast", "Print the new loops as C.", |o, on| o.print.ast = on),
    switch(
        "polly-dot",
        "Draw each nest's statements, dependences and new loops in `polly-rs.FUNCTION.N.dot`.",
        |o, on| o.print.dot = on,
    ),
    switch(
        "polly-dump-nests",
        "Write each nest's model to `polly-rs.FUNCTION.N.nest`, for [`polly-replay`](text-form.md).",
        |o, on| o.dump = on,
    ),
    value("polly-log", "off|info|debug|trace", "Log the optimizer's steps to standard error.", |o, text| {
        set(&mut o.log_level, text.parse().map_err(|_| "expected one of off, info, debug, trace".to_owned()))
    }),
    switch(
        "polly-invariant-load-hoisting",
        "Accepted, and needless: invariant loads always become parameters.",
        |_, _| {},
    ),
    switch(
        "polly-ast-use-context",
        "Accepted, and needless: known facts always simplify the new loops.",
        |_, _| {},
    ),
];
