//! The compiler flags and plugin options under which a program is tested.

use fastrand::Rng;

use crate::compile::{Build, OPTIONS_VARIABLE, Optimizer};
use crate::report::{MONITORING, UNPROFITABLE};
use crate::toolchain::Toolchain;

/// Each line is used now and then, in one of its variants.
const RARE_OPTIONS: [&[&str]; 11] = [
    &["-polly-vectorizer=none", "-polly-register-tiling=false", "-polly-tiling=false"],
    &["-polly-tile-sizes=5,3,7", "-polly-tile-sizes=1,32", "-polly-default-tile-size=8"],
    &["-polly-2nd-level-tiling", "-polly-2nd-level-tiling -polly-2nd-level-default-tile-size=3"],
    &[
        "-polly-register-tile-sizes=3,1",
        "-polly-register-tile-sizes=1,3",
        "-polly-register-default-tile-size=2",
    ],
    &[
        "-polly-target-1st-cache-level-size=512 -polly-target-2nd-cache-level-size=4096",
        "-polly-target-2nd-cache-level-size=1024 -polly-target-3rd-cache-level-size=2048",
    ],
    &["-polly-loopfusion-greedy"],
    &["-polly-enable-mse"],
    &["-polly-run-dce"],
    &["-polly-enable-polyhedralinfo"],
    &["-polly-optimizer=isl", "-polly-optimizer=none"],
    &["-polly-scheduling=static", "-polly-scheduling-chunksize=3", "-polly-run-inliner"],
];

pub struct Setting {
    pub flags: String,
    pub options: String,
    pub threads: Option<u32>,
}

impl Setting {
    pub fn random(seed: u64, args: &super::Args) -> Self {
        // The complement keeps these choices independent of the program with the same seed.
        let mut rng = Rng::with_seed(!seed);
        let mut chance = |percent| rng.u32(..100) < percent;
        let mut flags = vec![if chance(60) { "-O3" } else { "-O2" }, "-w"];
        let mut options = vec![MONITORING];
        flags.extend(chance(65).then_some("-march=native"));
        flags.extend(chance(20).then_some("-g"));
        flags.extend(chance(15).then_some("-fno-strict-aliasing"));
        flags.extend(chance(10).then_some("-fwrapv"));
        options.extend(chance(88).then_some(UNPROFITABLE));
        options.extend(chance(15).then_some("-polly-position=early"));
        let is_threaded = chance(10) || args.threads;
        for variants in RARE_OPTIONS {
            options.extend(rng.choice(variants).filter(|_| rng.u32(..100) < 8));
        }
        let threads = rng.choice([1, 2, 3, 16]).filter(|_| is_threaded);
        options.extend(threads.map(|_| "-polly-parallel -polly-parallel-force"));
        options.extend(args.options.as_deref());
        Self { flags: flags.join(" "), options: options.join(" "), threads }
    }

    pub fn plain<'a>(&self, toolchain: &'a Toolchain) -> Build<'a> {
        Build::new(toolchain, Optimizer::Plain).flags(&self.flags)
    }

    pub fn optimized<'a>(&self, toolchain: &'a Toolchain) -> Build<'a> {
        let build = Build::new(toolchain, Optimizer::Plugin(self.options.clone()));
        build.flags(&self.flags).link(self.threads.map(|_| "-lgomp"))
    }

    /// A command that runs a program built under this setting.
    pub fn command(&self, binary: &std::path::Path) -> std::process::Command {
        let mut command = std::process::Command::new(binary);
        command
            .env("OMP_NUM_THREADS", self.threads.unwrap_or(1).to_string())
            .env("OMP_WAIT_POLICY", "passive");
        command
    }

    /// A C comment that says what went wrong and how to see it again.
    pub fn recipe(&self, toolchain: &Toolchain, fault: &str, inputs: &str) -> String {
        let threads = self.threads.map(|n| format!(" -lgomp && OMP_NUM_THREADS={n}")).unwrap_or(" &&".into());
        let fault: String = fault.lines().map(|line| format!("// {line}\n")).collect();
        format!(
            "{fault}//\n// {OPTIONS_VARIABLE}='{}' {} {} -fpass-plugin={} {inputs} -lm{threads} ./a.out\n",
            self.options,
            toolchain.bin.join("clang").display(),
            self.flags,
            toolchain.plugin.display(),
        )
    }
}
