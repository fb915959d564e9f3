//! One build of a package, and one run of its tests.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;
use walkdir::WalkDir;

use super::compile_times::CompileTimes;
use super::{Suite, System};
use crate::compile::{NATIVE, OPTIONS_VARIABLE};
use crate::toolchain::Toolchain;
use crate::{debian_source, packages, paths, process, report};

/// FLAC's tests expect that a read-only file cannot be written.
const OBEY_FILE_MODES: [&str; 2] = ["setpriv", "--bounding-set=-dac_override"];

#[derive(Default)]
pub struct Attempt {
    pub passed: BTreeSet<String>,
    /// Internal errors, and differences that `-polly-verify` found.
    pub faults: BTreeSet<String>,
    /// The places of nests.
    pub ran: BTreeSet<String>,
    pub compared: BTreeSet<String>,
    pub times: CompileTimes,
}

impl Attempt {
    pub fn new(toolchain: &Toolchain, suite: &Suite, label: &str, options: &str) -> Result<Self> {
        let source = debian_source::fetch(suite.package)?;
        let folder = folder(suite, label);
        println!("Building and testing {} in {}", suite.package, folder.display());
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        let tree = folder.join("source");
        process::capture(
            Command::new("cp").args(["--archive", "--no-preserve=ownership"]).arg(source).arg(&tree),
        )?;

        let compilers = CompileTimes::install(toolchain, &folder)?;
        let polly_rs = || Command::new(toolchain.plugin.with_file_name("polly-rs"));
        let run = |step: &str, script: &str| -> Result<bool> {
            let log = File::create(folder.join(format!("{step}.log")))?;
            let mut command = polly_rs();
            command
                .args(["build", "--"])
                .args(OBEY_FILE_MODES.iter().filter(|_| packages::is_root()))
                .args(["sh", "-ec", script])
                .current_dir(&tree);
            command.env("POLLY_RS_PLUGIN", &toolchain.plugin).env(OPTIONS_VARIABLE, options);
            command.envs(compilers.clone()).envs(flags());
            Ok(command.stdout(log.try_clone()?).stderr(log).status()?.success())
        };
        let [build, test] = scripts(suite, toolchain.jobs);
        ensure!(run("build", &build)?, "the build failed: see {}/build.log", folder.display());
        let mut attempt = Self::default();
        attempt.passed.extend(run("test", &test)?.then(|| "the whole suite".to_owned()));
        attempt.times = CompileTimes::read(&folder)?;
        attempt.read_logs(&folder)?;
        let profile = profile(suite, label);
        if profile.exists() {
            let report = process::capture(polly_rs().arg("report").arg(profile).arg("--json"))?;
            attempt.note_profile(&serde_json::from_str(&report.stdout)?);
        }
        Ok(attempt)
    }

    fn read_logs(&mut self, folder: &Path) -> Result<()> {
        for entry in WalkDir::new(folder) {
            let entry = entry?;
            if entry.file_type().is_file()
                && ["log", "out", "err", "trs"].contains(&paths::extension(entry.path()))
            {
                // Each folder of a package may have a test of the same name.
                let file = entry.path().strip_prefix(folder)?.to_string_lossy();
                String::from_utf8_lossy(&fs::read(entry.path())?)
                    .lines()
                    .for_each(|line| self.note(&file, line));
            }
        }
        Ok(())
    }

    fn note(&mut self, file: &str, line: &str) {
        self.passed.extend(passed_test(line).map(|test| format!("{file}: {test}")));
        let Some((_, message)) = line.split_once("polly-rs: ") else { return };
        if message.starts_with("internal error") || message.contains(": results differ") {
            self.faults.insert(message.to_owned());
        }
        let Some((place, _)) = message.split_once(": new=") else { return };
        for (key, nests) in [(" new=", &mut self.ran), (" compared=", &mut self.compared)] {
            nests.extend(report::number(message, key).filter(|&runs| runs > 0.0).map(|_| place.to_owned()));
        }
    }

    fn note_profile(&mut self, report: &Value) {
        for nest in report["nests"].as_array().into_iter().flatten() {
            let guards = nest["failed_guards"].as_array().into_iter().flatten();
            let failures: u64 = guards.filter_map(|guard| guard["failures"].as_u64()).sum();
            if nest["outcome"] == "optimized" && nest["runs"].as_u64() > Some(failures) {
                self.ran.insert(format!("{}:{}:{}", nest["file"], nest["line"], nest["column"]));
            }
        }
    }
}

fn folder(suite: &Suite, label: &str) -> PathBuf {
    paths::target().join("suites").join(suite.package).join(label)
}

pub fn profile(suite: &Suite, label: &str) -> PathBuf {
    folder(suite, label).join("profile")
}

fn flags() -> [(&'static str, String); 3] {
    // The packages are written for GCC, and older than the errors that clang has made of some warnings.
    let lenient = format!("{NATIVE} -w -Wno-error=implicit-function-declaration -Wno-error=implicit-int");
    [("CFLAGS", lenient.clone()), ("CXXFLAGS", lenient), ("FFLAGS", format!("{NATIVE} -ffp-contract=off"))]
}

/// The shell commands that build it, and those that test it.
fn scripts(suite: &Suite, jobs: usize) -> [String; 2] {
    let settings = suite.settings;
    match suite.system {
        System::Autotools => [
            format!(
                "autoreconf --force --install; ./configure --disable-shared {settings}; make -j{jobs} MAKEINFO=true"
            ),
            format!("make -j{jobs} --keep-going check MAKEINFO=true"),
        ],
        System::CMake => [
            format!("cmake -B built -DCMAKE_BUILD_TYPE=Release {settings}; cmake --build built -j{jobs}"),
            format!("ctest --test-dir built --verbose -j{jobs}"),
        ],
    }
}

/// In the words of Automake, of CTest, or of LAPACK's test programs, which succeed whatever they find.
fn passed_test(line: &str) -> Option<&str> {
    let of_ctest = || {
        let (_, rest) = line.split_once(" Test ")?.1.split_once(": ")?;
        rest.split_once(' ').filter(|(_, rest)| rest.contains(" Passed ")).map(|(name, _)| name)
    };
    let of_lapack = || {
        let (_, rest) = line.split_once("All tests for ")?;
        rest.split_once(" passed the threshold").map(|(name, _)| name)
    };
    (line == ":test-result: PASS").then_some("all").or_else(of_ctest).or_else(of_lapack)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Attempt;

    #[test]
    fn logs_give_passed_tests_nests_and_faults() {
        let mut attempt = Attempt::default();
        let log = ":test-result: PASS\n:test-result: FAIL\n 3/9 Test  #3: three ....   Passed    0.1 sec\n\
                   4/9 Test  #4: four ....***Failed    0.1 sec\n All tests for DGE routines passed the threshold (3 tests run)\n\
                   7: polly-rs: a.c:3:5 (f): new=2 original=0 nanoseconds=9 compared=0\n\
                   polly-rs: a.c:9:5 (g): new=0 original=4 nanoseconds=9 compared=0\n\
                   polly-rs: a.c:3:5 (f): results differ: u[0] is 1";
        log.lines().for_each(|line| attempt.note("x", line));
        assert!(attempt.passed.iter().eq(["x: DGE routines", "x: all", "x: three"]));
        assert!(attempt.ran.iter().eq(["a.c:3:5 (f)"]) && attempt.compared.is_empty());
        assert_eq!(attempt.faults.len(), 1);
    }

    #[test]
    fn a_profile_gives_the_nests_whose_guards_passed() {
        let nest = |line: u32, outcome: &str, failures: u32| {
            let guards = json!([{ "failures": failures }, { "failures": 1 }]);
            json!({ "file": "a.c", "line": line, "column": 5, "outcome": outcome, "runs": 3, "failed_guards": guards })
        };
        let nests = [nest(1, "optimized", 1), nest(2, "optimized", 2), nest(3, "left-alone", 0)];
        let mut attempt = Attempt::default();
        attempt.note_profile(&json!({ "nests": nests }));
        assert!(attempt.ran.iter().eq([r#""a.c":1:5"#]));
    }
}
