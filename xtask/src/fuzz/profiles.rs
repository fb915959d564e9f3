//! Damages a profile, which `polly-rs report` must then read or name.

use std::fs;
use std::process::Command;

use anyhow::{Result, anyhow};
use fastrand::Rng;
use polly_records::{EXTENSION, VERSION};
use serde_json::json;

use super::{Campaign, Totals};
use crate::process;

const PATCHES: [&[u8]; 12] =
    [b"", b"0", b"-", b"9999999999999999999", b"1e999", b"null", b"\"", b"\\", b"}", b"\n", b"\xff", b"<b>"];

pub fn check(campaign: &Campaign, seed: u64) -> Result<Totals> {
    let (work, mut rng) = (tempfile::tempdir()?, Rng::with_seed(seed));
    let record = json!({
        "version": VERSION,
        "place": { "file": "a.c", "directory": ".", "line": 2, "column": 3, "function": "f", "ordinal": 1 },
        "verdict": { "outcome": "optimized", "reason": "loop order j, i", "advice": null },
        "measured": { "runs": 4, "nanoseconds": 900, "guards": [{ "name": "size", "condition": "it pays", "failures": 1 }] },
    });
    let mut bytes = format!("{record}\n").repeat(2).into_bytes();
    for _ in 0..rng.u32(1..4) {
        // Numbers are where a damaged file is still read.
        let digits: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at].is_ascii_digit()).collect();
        let start = rng.choice(digits).filter(|_| rng.bool()).unwrap_or(rng.usize(..bytes.len()));
        let end = bytes.len().min(start + rng.usize(..3));
        bytes.splice(start..end, PATCHES[rng.usize(..PATCHES.len())].iter().copied());
    }
    let name = format!("profile-{seed}.{EXTENSION}");
    fs::write(work.path().join(&name), &bytes)?;
    fs::write(work.path().join("a.c"), "void f(void) {\n  for (;;);\n}\n")?;
    let mut report = Command::new(campaign.toolchain.plugin.with_file_name("polly-rs"));
    let run = process::attempt(report.args(["report", "."]).current_dir(&work), 20)?;
    if run.status.success() || (run.status.code() == Some(1) && run.stderr.contains(&name)) {
        return Ok(Totals { programs: 1, not_run: 1, ..Totals::default() });
    }
    campaign.keep(
        seed,
        &name,
        &anyhow!("it ended with {}\n{}", run.status, process::head(&run.stderr)),
        bytes,
    )
}
