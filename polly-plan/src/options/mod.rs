//! The options, as one value that is parsed once and passed down.

mod inherited;
#[cfg(test)]
mod reference;
mod table;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use regex_lite::Regex;
pub use table::{OPTIONS, Spec};

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Position {
    Early,
    #[default]
    BeforeVectorizer,
}

/// How the iterations of a threaded loop are handed out.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Scheduling {
    Static,
    Dynamic,
}

/// Wider vectors that an x86-64 CPU may have.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Extension {
    Avx2,
    Avx512,
}

impl Extension {
    pub const WIDEST_FIRST: [Self; 2] = [Self::Avx512, Self::Avx2];

    /// As options, symbols and the monitor spell it.
    pub fn name(self) -> &'static str {
        if self == Self::Avx2 { "avx2" } else { "avx512" }
    }

    pub fn vector_bits(self) -> u32 {
        if self == Self::Avx2 { 256 } else { 512 }
    }
}

/// The stages that `stopafter=` can name, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Stage {
    Detect,
    Model,
    Dependences,
    Schedule,
    Codegen,
}

#[derive(Clone, Debug, Default)]
pub struct Prints {
    pub detect: bool,
    pub scops: bool,
    pub dependences: bool,
    pub schedule: bool,
    pub ast: bool,
    pub report: bool,
    pub dot: bool,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub enabled: bool,
    pub position: Position,
    pub run_inliner: bool,
    pub only_functions: Vec<Regex>,
    pub ignored_functions: Vec<Regex>,
    /// How many nests of a compilation may change.
    pub max_nests: Option<u64>,
    pub process_unprofitable: bool,
    /// Single loops of at least this many instructions are considered too; zero admits none.
    pub min_operations: u64,
    pub keep_going: bool,
    /// Scales the work budgets; zero lifts them.
    pub compute_out: u64,
    pub context: Option<String>,

    pub reschedule: bool,
    pub isl_scheduler: bool,
    pub vectorize: bool,
    pub tiling: bool,
    pub tile_sizes: Vec<i64>,
    pub default_tile_size: Option<i64>,
    pub second_level_tiling: bool,
    pub second_level_tile_sizes: Vec<i64>,
    pub second_level_default_tile_size: i64,
    pub register_tiling: bool,
    pub register_tile_sizes: Vec<i64>,
    pub register_default_tile_size: Option<i64>,
    pub greedy_fusion: bool,
    pub expand_maximally: bool,
    pub remove_dead_instances: bool,
    pub annotate_parallel_loops: bool,
    /// Bytes of the three levels of data cache, where given.
    pub caches: [Option<i64>; 3],

    pub parallel: bool,
    pub force_parallel: bool,
    /// Zero leaves the number to the OpenMP runtime.
    pub threads: u64,
    pub scheduling: Scheduling,
    pub chunk_size: i64,

    /// Whether nests also get a version for a GPU.
    pub gpu: bool,

    pub export: bool,
    pub import: bool,
    pub jscop_directory: PathBuf,
    pub jscop_postfix: String,

    /// The extensions for which a build without them gets versions of the new loops.
    pub cpu_versions: Vec<Extension>,
    /// Whether the program times its nests, and keeps the faster version of each.
    pub timing: bool,
    /// A function to read in place of the CPU's cycle counter.
    pub timing_clock: Option<String>,
    pub verify: bool,
    pub monitoring: bool,
    /// With `monitoring`: every guard fails, and the report gives the predicted gains.
    pub baseline: bool,
    pub profile_directory: Option<PathBuf>,
    pub verdicts_directory: Option<PathBuf>,
    pub print: Prints,
    pub dump: bool,
    pub log_level: log::LevelFilter,
    pub last_stage: Stage,
    /// One for each option that asks for something that polly-rs does not do.
    pub warnings: Vec<String>,
    /// The options that were applied, as they were written.
    pub words: Vec<String>,
}

/// [`OPTIONS`], and the others that LLVM's Polly has.
pub fn known_options() -> impl Iterator<Item = &'static Spec> {
    OPTIONS.iter().chain(inherited::INHERITED)
}

/// The default of `-polly-dependences-computeout`, against which it scales the budgets.
pub const DEFAULT_COMPUTE_OUT: u64 = 500_000;

impl Default for Options {
    fn default() -> Self {
        Self {
            enabled: true,
            position: Position::default(),
            run_inliner: false,
            only_functions: Vec::new(),
            ignored_functions: Vec::new(),
            max_nests: None,
            process_unprofitable: false,
            min_operations: 0,
            keep_going: false,
            compute_out: DEFAULT_COMPUTE_OUT,
            context: None,
            reschedule: true,
            isl_scheduler: false,
            vectorize: true,
            tiling: true,
            tile_sizes: Vec::new(),
            default_tile_size: None,
            second_level_tiling: false,
            second_level_tile_sizes: Vec::new(),
            second_level_default_tile_size: 16,
            register_tiling: true,
            register_tile_sizes: Vec::new(),
            register_default_tile_size: None,
            greedy_fusion: false,
            expand_maximally: false,
            remove_dead_instances: false,
            annotate_parallel_loops: false,
            caches: [None; 3],
            parallel: false,
            force_parallel: false,
            threads: 0,
            scheduling: Scheduling::Dynamic,
            chunk_size: 1,
            gpu: false,
            export: false,
            import: false,
            jscop_directory: PathBuf::from("."),
            jscop_postfix: String::new(),
            cpu_versions: Extension::WIDEST_FIRST.to_vec(),
            timing: true,
            timing_clock: None,
            verify: false,
            monitoring: false,
            baseline: false,
            profile_directory: None,
            verdicts_directory: None,
            print: Prints::default(),
            dump: false,
            log_level: log::LevelFilter::Off,
            last_stage: Stage::Codegen,
            warnings: Vec::new(),
            words: Vec::new(),
        }
    }
}

#[derive(thiserror::Error, Clone, PartialEq, Eq, Debug)]
pub enum OptionError {
    #[error("unknown option '{0}'; docs/options.md lists them all")]
    Unknown(String),
    #[error("option '{option}': {reason}")]
    Malformed { option: String, reason: String },
    #[error("a quote is not closed in '{0}'")]
    OpenQuote(String),
}

impl Options {
    /// Applies options separated by white space. Quotes keep a value with spaces together.
    pub fn apply_all(&mut self, text: &str) -> Result<(), OptionError> {
        split_words(text)?.iter().filter(|word| *word != "-mllvm").try_for_each(|word| self.apply(word))
    }

    /// Applies one `-name` or `-name=value`.
    pub fn apply(&mut self, word: &str) -> Result<(), OptionError> {
        let unknown = || OptionError::Unknown(word.to_owned());
        let bare = word.strip_prefix("--").or_else(|| word.strip_prefix('-')).ok_or_else(unknown)?;
        let (name, value) = bare.split_once('=').unwrap_or((bare, ""));
        let spec = known_options().find(|spec| spec.name == name).ok_or_else(unknown)?;
        self.words.push(word.to_owned());
        spec.apply(self, value).map_err(|reason| OptionError::Malformed { option: word.to_owned(), reason })
    }

    /// Applies the `a;b` of `polly-rs<a;b>`: phases, or options without their `-polly-`.
    pub fn apply_pass_parameters(&mut self, parameters: &str) -> Result<(), OptionError> {
        for parameter in parameters.split(';').filter(|parameter| !parameter.is_empty()) {
            let (name, on) = parameter.strip_prefix("no-").map_or((parameter, true), |name| (name, false));
            if let Some(phase) = parameter.strip_prefix("stopafter=") {
                self.last_stage =
                    stage_of(phase).ok_or_else(|| OptionError::Unknown(parameter.to_owned()))?;
                continue;
            }
            match name {
                "import-jscop" => self.import = on,
                "export-jscop" => self.export = on,
                "dce" => self.apply(&format!("-polly-run-dce={on}"))?,
                "mse" => self.apply(&format!("-polly-enable-mse={on}"))?,
                "prune" => self.apply(&format!("-polly-process-unprofitable={}", !on))?,
                "opt-isl" => self.apply(&format!("-polly-reschedule={on}"))?,
                "codegen" | "ast" if !on => self.last_stage = Stage::Schedule,
                // The other phases are always needed.
                _ if stage_of(name).is_some() => {}
                _ => self.apply(&format!("-polly-{name}{}", if on { "" } else { "=false" })).map_err(
                    |error| match error {
                        OptionError::Unknown(_) => OptionError::Unknown(parameter.to_owned()),
                        other => other,
                    },
                )?,
            }
        }
        Ok(())
    }

    /// A limit on work, as `-polly-dependences-computeout` scales it.
    pub fn scale(&self, limit: u64) -> u64 {
        match self.compute_out {
            0 => u64::MAX,
            factor => (limit.saturating_mul(factor) / DEFAULT_COMPUTE_OUT).max(1),
        }
    }

    /// The default position comes after inlining, so it also serves a request for the inliner.
    pub fn effective_position(&self) -> Position {
        if self.run_inliner { Position::BeforeVectorizer } else { self.position }
    }

    /// Whether the order is ours to choose, and comes from neither the source, isl nor a file.
    #[doc(hidden)]
    pub fn has_own_order(&self) -> bool {
        self.reschedule && !self.isl_scheduler && !self.import && !self.export
    }

    pub fn selects_function(&self, name: &str) -> bool {
        let matches = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(name));
        (self.only_functions.is_empty() || matches(&self.only_functions)) && !matches(&self.ignored_functions)
    }
}

/// The stage that does the work of one of the phases of LLVM's Polly.
fn stage_of(phase: &str) -> Option<Stage> {
    Some(match phase {
        "prepare" | "detect" => Stage::Detect,
        "scops" | "simplify" | "optree" | "delicm" | "dce" | "mse" => Stage::Model,
        "deps" => Stage::Dependences,
        "import-jscop" | "prune" | "opt-isl" | "export-jscop" | "ast" => Stage::Schedule,
        "codegen" => Stage::Codegen,
        _ => return None,
    })
}

fn split_words(text: &str) -> Result<Vec<String>, OptionError> {
    let (mut words, mut quote) = (vec![String::new()], None);
    for character in text.chars() {
        match (character, quote) {
            ('\'' | '"', None) => quote = Some(character),
            (_, Some(open)) if open == character => quote = None,
            (_, None) if character.is_whitespace() => words.push(String::new()),
            _ => words.last_mut().expect("never empty").push(character),
        }
    }
    words.retain(|word| !word.is_empty());
    quote.map_or(Ok(words), |_| Err(OptionError::OpenQuote(text.to_owned())))
}
