//! Installs missing system packages on Debian 12, and names them elsewhere.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process;

/// A Debian package, and whether what we need from it is already here, from any source.
pub struct Package {
    pub name: String,
    pub present: bool,
}

impl Package {
    pub fn with_file(name: impl Into<String>, file: impl AsRef<std::path::Path>) -> Self {
        Self { name: name.into(), present: file.as_ref().exists() }
    }

    pub fn with_program(name: &str, program: &str) -> Self {
        Self { name: name.into(), present: succeeds(Command::new(program).arg("--version")) }
    }

    pub fn with_library(name: &str, library: &str) -> Self {
        // The compiler echoes the bare name of a library that it cannot find.
        let answer = process::capture(Command::new("cc").arg(format!("-print-file-name={library}")));
        Self { name: name.into(), present: answer.is_ok_and(|answer| answer.stdout.starts_with('/')) }
    }
}

pub fn require(packages: impl IntoIterator<Item = Package>) -> Result<()> {
    let missing: Vec<_> = packages.into_iter().filter(|p| !p.present).map(|p| p.name).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(" ");
    ensure!(is_debian_12(), "please install what Debian packages as: {names}");
    println!("Installing missing packages with apt-get: {names}");
    process::show(apt_get().arg("update"))?;
    process::show(apt_get().args(["install", "--yes", "--no-install-recommends"]).args(missing))
}

pub fn succeeds(command: &mut Command) -> bool {
    process::capture(command).is_ok()
}

fn is_debian_12() -> bool {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    ["ID=debian", "VERSION_ID=\"12\""].iter().all(|wanted| release.lines().any(|line| line == *wanted))
}

pub fn is_root() -> bool {
    // SAFETY: `geteuid` has no preconditions.
    unsafe { libc::geteuid() == 0 }
}

fn apt_get() -> Command {
    let mut command = Command::new(if is_root() { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
    command
}
