//! Counts and prints the outcomes of checks.

use std::sync::Mutex;

use anyhow::{Result, ensure};

#[derive(Default)]
pub struct Tally(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    passed: usize,
    failed: usize,
    failures: Vec<String>,
}

impl Tally {
    /// Records one check. A passing one brings a note to print beside its name.
    pub fn record(&self, name: &str, outcome: Result<String>) {
        match &outcome {
            Ok(note) => println!("{}", format!("ok    {name}  {note}").trim_end()),
            Err(error) => println!("FAIL  {name}: {error:#}"),
        }
        self.add(name, outcome.is_ok().into(), outcome.is_err().into());
    }

    /// Adds the counts of another test runner.
    pub fn add(&self, name: &str, passed: usize, failed: usize) {
        let mut counts = self.0.lock().expect("counting does not panic");
        counts.passed += passed;
        counts.failed += failed;
        counts.failures.extend((failed > 0).then(|| name.to_owned()));
    }

    /// Prints the closing line, and exits with a failure after it if any check failed.
    pub fn finish(self) -> Result<()> {
        let Counts { passed, failed, failures } = self.0.into_inner().expect("counting does not panic");
        ensure!(passed + failed > 0, "nothing was checked");
        println!();
        failures.iter().for_each(|name| println!("failed: {name}"));
        println!("{passed} passed, {failed} failed");
        if failed > 0 {
            std::process::exit(1);
        }
        Ok(())
    }
}
