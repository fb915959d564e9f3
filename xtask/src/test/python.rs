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
        println!("Installing {name} with pip into {}", environment.display());
        process::capture(pip()?.arg(format!("{name}=={version}")))?;
    }
    Ok(program)
}

/// A file that a package only carries. All versions of LLVM share it, and its dependencies are left out.
pub fn file_of_package(name: &str, version: &str, file: &str) -> Result<PathBuf> {
    let folder = paths::root().join("target/packages").join(name);
    if !folder.join(file).exists() {
        println!("Installing {name} with pip into {}", folder.display());
        process::capture(
            pip()?
                .args(["--no-deps", "--upgrade", "--target"])
                .arg(&folder)
                .arg(format!("{name}=={version}")),
        )?;
    }
    Ok(folder.join(file))
}

fn pip() -> Result<Command> {
    let environment = paths::target().join("python");
    let pip = environment.join("bin/pip");
    if !pip.exists() {
        let present = packages::succeeds(Command::new("python3").args(["-c", "import ensurepip"]));
        packages::require([Package { name: "python3-venv".into(), present }])?;
        process::capture(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    }
    let mut command = Command::new(pip);
    command.arg("install");
    Ok(command)
}
