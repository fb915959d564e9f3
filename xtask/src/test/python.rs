//! Installs Python tools into a private environment under the target directory.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::packages::{self, Package};
use crate::{paths, process};

/// The program `name` from the package of the same name.
pub fn tool(name: &str, version: &str) -> Result<PathBuf> {
    let environment = paths::target().join("python");
    let program = environment.join("bin").join(name);
    if !program.exists() {
        let present = packages::succeeds(Command::new("python3").args(["-c", "import ensurepip"]));
        packages::require([Package { name: "python3-venv".into(), present }])?;
        println!("Installing {name} with pip into {}", environment.display());
        let pip = environment.join("bin/pip");
        if !pip.exists() {
            process::capture(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
        }
        process::capture(Command::new(pip).arg("install").arg(format!("{name}=={version}")))?;
    }
    Ok(program)
}
