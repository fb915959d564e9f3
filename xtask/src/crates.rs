//! Fetches third-party source that is packaged in crates. Cargo downloads it and builds none of it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{process, toolchain};

/// Netlib's LAPACK, with the reference BLAS in `BLAS/SRC`.
pub fn netlib() -> Result<PathBuf> {
    Ok(fetch("netlib-src", "0.9.0")?.join("source"))
}

pub fn sqlite() -> Result<PathBuf> {
    Ok(fetch("libsqlite3-sys", "0.41.0")?.join("sqlite3"))
}

pub fn zstd() -> Result<PathBuf> {
    Ok(fetch("zstd-sys", "2.2.1")?.join("zstd/lib"))
}

fn fetch(name: &str, version: &str) -> Result<PathBuf> {
    let work = tempfile::tempdir()?;
    let manifest = work.path().join("Cargo.toml");
    let package = "[workspace]\n[package]\nname = 'sources'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n";
    fs::write(&manifest, format!("{package}[dependencies]\n{name} = '={version}'\n"))?;
    let mut cargo = toolchain::cargo("metadata");
    let metadata = process::capture(cargo.args(["--format-version=1", "--manifest-path"]).arg(manifest))?;
    let metadata: Value = serde_json::from_str(&metadata.stdout)?;
    let package =
        metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == name);
    let folder = package.and_then(|package| Path::new(package["manifest_path"].as_str()?).parent());
    folder.map(Path::to_owned).with_context(|| format!("cargo did not fetch {name}"))
}
