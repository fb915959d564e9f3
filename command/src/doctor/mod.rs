//! `polly-rs doctor`: tries the plugin in each compiler here, and a kernel on the GPU.

mod gpu;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, ensure};
use polly_records::Outcome;
use regex_lite::Regex;

use crate::compilers::{self, Compiler, Language};
use crate::plugin::{OPTIONS_VARIABLE, Options, Plugin};
use crate::{nests, process};

const C_PRODUCT: &str = "void product(long n, double *c, double *a, double *b) {
  for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) for (long k = 0; k < n; k++)
    c[i * n + j] += a[i * n + k] * b[k * n + j];
}";
const FORTRAN_PRODUCT: &str = "subroutine multiply(n, c, a, b)
  real(8) :: c(n, n), a(n, n), b(n, n)
  do i = 1, n; do j = 1, n; do k = 1, n
    c(i, j) = c(i, j) + a(i, k) * b(k, j)
  end do; end do; end do
end";
const RUST_PRODUCT: &str = "#[inline(never)] pub fn product(n: usize, c: &mut [f64], a: &[f64], b: &[f64]) {
  for i in 0..n { for j in 0..n { for k in 0..n { c[i * n + j] += a[i * n + k] * b[k * n + j] } } }
}";

pub fn run() -> Result<()> {
    let (plugin, mut out) = (Plugin::find()?, io::stdout());
    writeln!(out, "The plugin is {}, for LLVM {}.", plugin.path.display(), plugin.llvm)?;
    let (mut any_works, mut c_compiler) = (false, None);
    for language in Language::ALL {
        writeln!(out, "\n{language}")?;
        let compilers = installed(language, plugin.llvm)?;
        let mut trials: Vec<_> =
            compilers.iter().map(|path| (path, trial(language, path, &plugin))).collect();
        trials.sort_by_key(|(_, outcome)| outcome.is_err());
        let working = trials.iter().find(|(_, outcome)| outcome.is_ok()).map(|(path, _)| path.display());
        for (path, outcome) in &trials {
            let Err(error) = outcome else {
                writeln!(out, "  ok  {} loads the plugin", path.display())?;
                continue;
            };
            let advice = language.how_to_get(plugin.llvm);
            let instead = working.as_ref().map_or(advice.clone(), |working| format!("use {working}"));
            let cause = format!("{error:#}").replace(&advice, &instead).replace('\n', "\n      ");
            writeln!(out, "  no  {} cannot load it: {cause}", path.display())?;
        }
        if compilers.is_empty() {
            writeln!(out, "  no compiler was found; {}", language.how_to_get(plugin.llvm))?;
        }
        any_works |= working.is_some();
        if matches!(language, Language::C) {
            c_compiler = trials.iter().find(|(_, outcome)| outcome.is_ok()).map(|&(path, _)| path.clone());
        }
    }
    writeln!(out, "\nGPU, for -polly-target=gpu")?;
    match gpu::trial(c_compiler.as_deref(), &plugin) {
        Ok(report) => writeln!(out, "  ok  {}", report.replace('\n', "\n      "))?,
        Err(error) => writeln!(out, "  no  {}", format!("{error:#}").replace('\n', "\n      "))?,
    }
    ensure!(any_works, "no compiler here can load the plugin");
    Ok(())
}

/// Each compiler of the language once, under the first name found for it.
fn installed(language: Language, llvm: u32) -> Result<Vec<PathBuf>> {
    let names: Vec<_> = language
        .llvm_names()
        .iter()
        .chain(language.other_names())
        .map(|name| regex_lite::escape(name))
        .collect();
    let pattern = Regex::new(&format!(r"^({})(-\d+)?$", names.join("|")))?;
    let entries = process::search_path().into_iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten();
    let on_path: BTreeSet<_> = entries
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .filter(|name| pattern.is_match(name))
        .collect();
    let named = env::var_os(language.variable()).map(PathBuf::from);
    let all = named
        .into_iter()
        .chain(compilers::usual_places(language, llvm))
        .chain(on_path.into_iter().map(PathBuf::from));
    let mut seen = BTreeSet::new();
    Ok(all
        .filter_map(|name| process::find_program(&name))
        .filter(|path| seen.insert(fs::canonicalize(path).ok()))
        .collect())
}

/// The right version is not enough: a compiler may have been built without support for plugins.
fn trial(language: Language, path: &Path, plugin: &Plugin) -> Result<()> {
    let compiler = Compiler::probe(language, path)?;
    ensure!(compiler.llvm == Some(plugin.llvm), compiler.mismatch(plugin));
    let work = tempfile::tempdir()?;
    let (name, source, flags) = match language {
        Language::C => ("product.c", C_PRODUCT, ["-O2", "-c"]),
        Language::Cxx => ("product.cpp", C_PRODUCT, ["-O2", "-c"]),
        Language::Fortran => ("product.f90", FORTRAN_PRODUCT, ["-O2", "-c"]),
        Language::Rust => ("product.rs", RUST_PRODUCT, ["-O", "--crate-type=lib"]),
    };
    let file = work.path().join(name);
    fs::write(&file, source)?;
    let options = Options::inherited().with_folder("-polly-verdicts", Some(work.path()))?;
    let mut command = compiler.with_plugin(&plugin.path_without_spaces()?);
    command.args(flags).arg(&file).arg("-o").arg(file.with_extension("o"));
    process::capture(command.env(OPTIONS_VARIABLE, options.text()))?;
    let is_optimized =
        nests::read(work.path())?.iter().any(|nest| nest.verdict.outcome == Outcome::Optimized);
    ensure!(
        is_optimized,
        "a matrix product was not optimized; check {OPTIONS_VARIABLE}, and that the target is 64-bit"
    );
    Ok(())
}
