//! Builds a product for the GPU, runs it as a user's program would, and reads the runtime's log.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::compilers::{Compiler, Language};
use crate::plugin::{LIBRARY_PATH, OPTIONS_VARIABLE, Plugin};

const OPTIONS: &str = "-polly-target=gpu -polly-process-unprofitable";
const LOG_PREFIX: &str = "polly-rs-gpu: ";
const PROGRAM: &str = "double a[70 * 70], b[70 * 70], c[70 * 70];
int main(void) {
  volatile long n = 70;
  for (volatile int i = 0; i < n * n; i++) a[i] = i, b[i] = i % (n + 1) == 0;
  void (*volatile call)(long, double *, double *, double *) = product;
  call(n, c, a, b);
  for (volatile int i = 0; i < n * n; i++) if (c[i] != i) return 1;
  return 0;
}";

/// Says on which device it ran.
pub fn trial(c_compiler: Option<&Path>, plugin: &Plugin) -> Result<String> {
    let compiler = Compiler::probe(
        Language::C,
        c_compiler.context("trying it needs a C compiler that loads the plugin")?,
    )?;
    let work = tempfile::tempdir()?;
    let (source, program) = (work.path().join("product.c"), work.path().join("product"));
    fs::write(&source, format!("{}\n{PROGRAM}\n", super::C_PRODUCT))?;
    let mut build = compiler.with_plugin(&plugin.path_without_spaces()?);
    crate::process::capture(
        build.arg("-O2").arg(&source).arg("-o").arg(&program).env(OPTIONS_VARIABLE, OPTIONS),
    )?;

    let (mut command, mut advice) = (Command::new(&program), String::new());
    let mut log = run(&mut command)?;
    if log.is_empty() {
        let runtime = plugin.gpu_runtime();
        ensure!(runtime.exists(), "the runtime is not at {}, so nests stay on the CPU", runtime.display());
        plugin.offer_gpu_runtime(&mut command)?;
        log = run(&mut command)?;
        advice = format!("\nprograms find {} only with its folder in {LIBRARY_PATH}", runtime.display());
    }
    let find = |start: &str| log.iter().find_map(|line| Some(line.split_once(start)?.1));
    match (find("stays on the CPU: "), find("the device is ")) {
        (None, Some(device)) => Ok(format!("a product ran on {device}{advice}")),
        (reason, _) => {
            bail!("nests stay on the CPU: {}{advice}", reason.unwrap_or("the runtime does not load"))
        }
    }
}

fn run(program: &mut Command) -> Result<Vec<String>> {
    let output = program.env("POLLY_RS_GPU_LOG", "1").output().context("cannot run the product")?;
    ensure!(
        output.status.success(),
        "a product gave a wrong result or crashed ({}); set POLLY_RS_DEVICE=none",
        output.status
    );
    let log = String::from_utf8_lossy(&output.stderr);
    Ok(log.lines().filter_map(|line| line.strip_prefix(LOG_PREFIX)).map(str::to_owned).collect())
}
