//! `polly-rs try`: builds one program both ways, runs both, and compares.

mod input;
mod runs;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use polly_records::Outcome;
use regex_lite::Regex;
use runs::Runner;

use crate::compilers::{Compiler, Language};
use crate::plugin::{OPTIONS_VARIABLE, Options, Plugin};
use crate::{nests, process, summary};

#[derive(clap::Args)]
pub struct Args {
    /// The compiler [default: one that can load the plugin]
    #[arg(long, value_name = "PROGRAM")]
    compiler: Option<PathBuf>,
    /// Run each program N times, and take the best time [default: 1 to 5, more for a short program]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
    /// Leave the lines that match out of the comparison, such as times
    #[arg(long, value_name = "REGEX")]
    ignore: Option<Regex>,
    /// A C, C++, Fortran or Rust program
    file: PathBuf,
    /// More files and flags for the compiler, and -polly-* options. The default is -O3 for this CPU
    #[arg(allow_hyphen_values = true)]
    flags: Vec<OsString>,
    /// Arguments for the program
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

pub fn run(mut args: Args) -> Result<()> {
    // Among values that may start with a hyphen, clap takes `--` for one more.
    if let Some(end) = args.flags.iter().position(|flag| flag == "--") {
        args.arguments = args.flags.drain(end..).skip(1).collect();
    }
    let name = args.file.display();
    args.file.metadata().with_context(|| format!("cannot read {name}"))?;
    let language = Language::of_file(&args.file).with_context(|| {
        format!("cannot tell the language of {name}; expected an extension such as .c, .cpp, .f90 or .rs")
    })?;
    let plugin = Plugin::find()?;
    let compiler = match &args.compiler {
        Some(program) => Compiler::require(language, program, &plugin)?,
        None => Compiler::find(language, &plugin)?,
    };
    let work = tempfile::tempdir()?;
    let (flags, options) = separate_options(&args.flags);
    let options = Options::inherited().with(options).with_folder("-polly-verdicts", Some(work.path()))?;
    let flags = [default_flags(language, &flags), flags].concat();
    let shown: Vec<_> = flags.iter().map(|flag| flag.to_string_lossy()).collect();
    let mut out = io::stdout();
    writeln!(out, "Building {name} with {} {}", compiler.path.display(), shown.join(" "))?;

    let spinner = process::spinner();
    let build = Build { language, file: &args.file, flags: &flags, work: work.path(), options: &options };
    spinner.set_message("building without the plugin");
    let (plain, _) =
        build.run(Command::new(&compiler.path), "plain").context("the build without the plugin failed")?;
    spinner.set_message("building with the plugin");
    let (optimized, messages) = build
        .run(compiler.with_plugin(&plugin.path_without_spaces()?), "optimized")
        .context("the build with the plugin failed")?;
    let nests = nests::read(work.path())?;
    spinner.suspend(|| {
        eprint!("{messages}");
        summary::write(&mut out, &nests, usize::MAX)
    })?;

    let mut runner = Runner::new(&args.file, &args.arguments, args.ignore, &spinner);
    runner.gpu_plugin = options.wants_gpu().then_some(&plugin);
    let found = runner.compare(&plain, &optimized, args.runs)?;
    spinner.finish_and_clear();
    writeln!(
        out,
        "\nWithout the plugin: {:.4} s\nWith the plugin:    {:.4} s",
        found.plain, found.optimized
    )?;
    match found.compared_bytes {
        0 => writeln!(out, "The program printed nothing, so its results were not compared.")?,
        bytes => writeln!(out, "The output is identical ({}).", summary::counted(bytes, "byte"))?,
    }
    let is_changed = nests.iter().any(|nest| nest.verdict.outcome == Outcome::Optimized);
    let caveat = if is_changed { "" } else { " (no nest changed, so any difference is noise)" };
    Ok(writeln!(out, "Speed-up: {:.1}x{caveat}", found.plain / found.optimized)?)
}

/// The plain build must not see `-mllvm -polly`, which would turn on the Polly inside the compiler.
fn separate_options(words: &[OsString]) -> (Vec<OsString>, Vec<String>) {
    let (mut flags, mut options) = (Vec::<OsString>::new(), Vec::new());
    for word in words {
        let text = word.to_string_lossy();
        let bare = text.strip_prefix("-mllvm=").unwrap_or(&text);
        if bare.starts_with("-polly") || bare.starts_with("--polly") {
            flags.pop_if(|flag| flag == "-mllvm");
            options.push(bare.to_owned());
        } else {
            flags.push(word.clone());
        }
    }
    (flags, options)
}

/// Those that the user's own flags leave open.
fn default_flags(language: Language, own: &[OsString]) -> Vec<OsString> {
    let cpu = if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" };
    let mut defaults: Vec<(&str, &[&str])> = match language {
        Language::Rust => vec![
            ("--edition=2021", &["--edition"]),
            ("-Copt-level=3", &["-O", "opt-level"]),
            ("-Ctarget-cpu=native", &["target-cpu"]),
            ("-Ccodegen-units=1", &["codegen-units"]),
            ("-Cdebuginfo=2", &["-g", "debuginfo"]),
        ],
        _ => vec![("-O3", &["-O"]), (cpu, &["-march", "-mcpu", "--target", "-target"]), ("-g", &["-g"])],
    };
    if language == Language::Fortran {
        // Otherwise the back end fuses whichever multiplications and additions it meets.
        defaults.push(("-ffp-contract=off", &["-ffp-contract"]));
    }
    let is_given = |start: &&str| {
        own.iter().any(|flag| flag.to_string_lossy().trim_start_matches("-C").starts_with(start))
    };
    defaults
        .into_iter()
        .filter(|(_, starts)| !starts.iter().any(is_given))
        .map(|(flag, _)| flag.into())
        .collect()
}

struct Build<'a> {
    language: Language,
    file: &'a Path,
    flags: &'a [OsString],
    work: &'a Path,
    options: &'a Options,
}

impl Build<'_> {
    /// The program, and what the compiler said.
    fn run(&self, mut compiler: Command, name: &str) -> Result<(PathBuf, String)> {
        let program = self.work.join(name);
        compiler.arg(self.file).args(self.flags).arg("-o").arg(&program);
        let has = |start: &str| self.flags.iter().any(|flag| flag.to_string_lossy().starts_with(start));
        match self.language {
            Language::C | Language::Cxx => compiler.arg("-lm"),
            Language::Fortran if has("-J") || has("-module-dir") => &mut compiler,
            Language::Fortran => compiler.arg("-module-dir").arg(self.work),
            // By default it is the file's name, which may have a space in it.
            Language::Rust if has("--crate-name") => &mut compiler,
            Language::Rust => compiler.arg("--crate-name=program"),
        };
        if self.options.wants_threads() && !has("-fopenmp") {
            compiler.arg(if self.language == Language::Rust { "-Clink-arg=-lgomp" } else { "-lgomp" });
        }
        compiler.env(OPTIONS_VARIABLE, self.options.text()).stdin(Stdio::null());
        let output = compiler.output().with_context(|| process::cannot_start(&compiler))?;
        let messages = String::from_utf8_lossy(&output.stderr).into_owned();
        ensure!(
            output.status.success(),
            "the compiler ended with {}:\n{}",
            output.status,
            messages.trim_end()
        );
        Ok((program, messages))
    }
}
