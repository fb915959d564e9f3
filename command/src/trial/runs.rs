//! Runs the two programs in turn, and compares what they print.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use regex_lite::Regex;

use super::input::Input;
use crate::plugin::Plugin;
use crate::summary::plain;

/// Short programs are run again, for a steadier time, until either limit is reached.
const MOST_RUNS: u32 = 5;
const ENOUGH_SECONDS: f64 = 2.0;

pub struct Comparison {
    /// The best times, in seconds.
    pub plain: f64,
    pub optimized: f64,
    pub compared_bytes: usize,
}

pub struct Runner<'a> {
    source: &'a Path,
    arguments: &'a [OsString],
    ignored: Option<Regex>,
    input: Input,
    spinner: &'a ProgressBar,
    /// The plugin, if the program may need its GPU runtime.
    pub gpu_plugin: Option<&'a Plugin>,
}

impl<'a> Runner<'a> {
    pub fn new(
        source: &'a Path,
        arguments: &'a [OsString],
        ignored: Option<Regex>,
        spinner: &'a ProgressBar,
    ) -> Self {
        Self { source, arguments, ignored, input: Input::from_stdin(), spinner, gpu_plugin: None }
    }

    pub fn compare(&self, plain: &Path, optimized: &Path, runs: Option<u32>) -> Result<Comparison> {
        let mut best = Comparison { plain: f64::INFINITY, optimized: f64::INFINITY, compared_bytes: 0 };
        let start = Instant::now();
        for _ in 0..runs.unwrap_or(MOST_RUNS) {
            let (expected, plain_seconds) = self.run(plain, "without the plugin")?;
            let (found, optimized_seconds) = self.run(optimized, "with the plugin")?;
            if let Some((line, without, with)) = self.first_difference(&expected, &found) {
                let (again, _) = self.run(plain, "without the plugin")?;
                let cause = match self.first_difference(&expected, &again) {
                    Some(_) => {
                        "It also differs between two runs without the plugin. If such lines hold times or the like, leave them out with --ignore REGEX."
                    }
                    None => {
                        "Fast-math flags allow that, and so do undefined behaviour and a false -polly-context. Otherwise it is a fault of polly-rs: docs/safety.md says how to report it."
                    }
                };
                bail!(
                    "the output differs at line {line}\n  without the plugin: {without}\n  with the plugin:    {with}\n{cause}"
                );
            }
            best.plain = best.plain.min(plain_seconds);
            best.optimized = best.optimized.min(optimized_seconds);
            best.compared_bytes = self.lines(&expected).map(|(_, line)| line.len()).sum();
            if runs.is_none() && start.elapsed().as_secs_f64() > ENOUGH_SECONDS {
                break;
            }
        }
        Ok(best)
    }

    /// The standard output, and the time.
    fn run(&self, program: &Path, way: &str) -> Result<(Vec<u8>, f64)> {
        self.spinner.set_message(format!("running {way}"));
        let mut command = Command::new(program);
        // A program may print its own name.
        command.arg0(self.source.with_extension("")).args(self.arguments);
        self.gpu_plugin.map(|plugin| plugin.offer_gpu_runtime(&mut command)).transpose()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let start = Instant::now();
        let mut child =
            command.spawn().context("cannot start the program; the flags must make an executable")?;
        self.input.feed(child.stdin.take().expect("it is piped"));
        let Output { status, stdout, stderr } = child.wait_with_output()?;
        let seconds = start.elapsed().as_secs_f64();
        let errors = String::from_utf8_lossy(&stderr);
        ensure!(status.success(), "the program built {way} failed with {status}\n{}", errors.trim_end());
        Ok((stdout, seconds))
    }

    fn lines<'text>(&self, output: &'text [u8]) -> impl Iterator<Item = (usize, &'text [u8])> {
        let is_ignored = |line| {
            self.ignored
                .as_ref()
                .is_some_and(|ignored| ignored.is_match(String::from_utf8_lossy(line).trim_end()))
        };
        (1..).zip(output.split_inclusive(|&byte| byte == b'\n')).filter(move |&(_, line)| !is_ignored(line))
    }

    /// The number of the line, and both versions of it.
    fn first_difference(&self, first: &[u8], second: &[u8]) -> Option<(usize, String, String)> {
        let show = |line: Option<(usize, &[u8])>| match line {
            Some((_, text)) => plain(String::from_utf8_lossy(text).trim_end()).chars().take(200).collect(),
            None => "(the end of the output)".to_owned(),
        };
        let (mut firsts, mut seconds) = (self.lines(first), self.lines(second));
        loop {
            let (one, other) = (firsts.next(), seconds.next());
            let (number, _) = one.or(other)?;
            if one.map(|(_, text)| text) != other.map(|(_, text)| text) {
                return Some((number, show(one), show(other)));
            }
        }
    }
}
