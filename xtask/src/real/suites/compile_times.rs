//! The CPU time that somebody's build spends on each source file.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::paths;
use crate::toolchain::Toolchain;

const RECORD: &str = "compile-times.txt";
/// A file is too slow if it takes both this many times as long, and so many seconds more.
const LIMITS: (f64, f64) = (10.0, 3.0);

/// By the names of the files. Those of one name add up.
#[derive(Default)]
pub struct CompileTimes(BTreeMap<String, f64>);

impl CompileTimes {
    /// Writes compilers that record their times in `folder`, and returns the variables that name them.
    pub fn install(toolchain: &Toolchain, folder: &Path) -> Result<Vec<(&'static str, PathBuf)>> {
        let mut variables = Vec::new();
        for (variable, name) in [("CC", "clang"), ("CXX", "clang++"), ("FC", "flang")] {
            let (script, compiler) = (folder.join(name), toolchain.bin.join(name));
            let timer =
                format!("/usr/bin/time --quiet --append --format='%U %C' --output=\"${{0%/*}}/{RECORD}\"");
            fs::write(&script, format!("#!/bin/sh\nexec {timer} '{}' \"$@\"\n", compiler.display()))?;
            fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;
            variables.push((variable, script));
        }
        Ok(variables)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let mut times = Self::default();
        for line in fs::read_to_string(folder.join(RECORD))?.lines() {
            let mut words = line.split(' ');
            let seconds = words.next().and_then(|word| word.parse::<f64>().ok());
            let is_source =
                |word: &&Path| ["c", "cpp", "f", "F", "f90", "F90"].contains(&paths::extension(word));
            if let Some((seconds, file)) = seconds.zip(words.map(Path::new).rfind(is_source)) {
                *times.0.entry(paths::name(file).to_owned()).or_default() += seconds;
            }
        }
        Ok(times)
    }

    pub fn total(&self) -> f64 {
        self.0.values().sum()
    }

    pub fn far_beyond(&self, plain: &Self) -> Vec<String> {
        let pairs = self.0.iter().filter_map(|(file, &own)| Some((file, own, *plain.0.get(file)?)));
        let slow = pairs.filter(|&(_, own, plain)| own > LIMITS.0 * plain && own > plain + LIMITS.1);
        slow.map(|(file, own, plain)| format!("{file}: {own:.1} s against {plain:.1} s")).collect()
    }
}
