//! The compiler flags and plugin options under which a program is tested.

use std::ffi::OsString;

use fastrand::Rng;

use super::{Campaign, Kind};
use crate::compile::{Build, NATIVE, OPTIONS_VARIABLE, Optimizer};
use crate::report::{MONITORING, UNPROFITABLE};
use crate::toolchain::Toolchain;
use crate::{gpu, packages, paths, report};

pub const VERIFY: &str = "-polly-verify";

const RARE_FLAGS: [&str; 8] = [
    "-g",
    "-fno-strict-aliasing",
    "-fwrapv",
    "-fno-math-errno",
    "-ffp-contract=off",
    "-fPIC",
    "-DOWN_LIBRARY_NAMES",
    // LLVM then inlines nothing, so that minima, maxima and conversions are left to the plugin.
    "-mllvm -inline-threshold=-30000 -mllvm -inlinehint-threshold=-30000",
];

/// Each line is used now and then, in one of its variants.
const RARE_OPTIONS: [&[&str]; 11] = [
    &["-polly-vectorizer=none", "-polly-register-tiling=false", "-polly-tiling=false"],
    &["-polly-tile-sizes=5,3,7", "-polly-tile-sizes=1,32", "-polly-default-tile-size=8"],
    &["-polly-2nd-level-tiling", "-polly-2nd-level-tiling -polly-2nd-level-default-tile-size=3"],
    &[
        "-polly-register-tile-sizes=3,1",
        "-polly-register-tile-sizes=1,3",
        "-polly-register-tile-sizes=2,5",
        "-polly-register-tile-sizes=7,4",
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

#[derive(Clone)]
pub struct Setting {
    pub flags: String,
    pub options: String,
    pub threads: Option<u32>,
    /// What selects the device. Empty without offloading.
    device: Vec<(&'static str, OsString)>,
}

impl Setting {
    pub fn random(seed: u64, campaign: &Campaign) -> Self {
        // The complement keeps these choices independent of the program with the same seed.
        let mut rng = Rng::with_seed(!seed);
        let target = rng.choice(targets()).unwrap_or_default();
        let mut chance = |percent| rng.u32(..100) < percent;
        let mut flags = vec![if chance(55) { "-O3" } else { "-O2" }, target, "-w"];
        flags.extend(RARE_FLAGS.into_iter().filter(|_| chance(10)));
        // Without the plugin to blame, a difference in rounding from -O0 would fail the program.
        flags.extend((campaign.args.kind == Kind::Generator).then_some("-ffp-contract=off"));
        // Monitoring shows whether new loops ran, but it also changes the code.
        let mut options = Vec::from_iter(chance(92).then_some(MONITORING));
        let mut is_threaded = campaign.args.threads;
        // Every other setting leaves all choices to the plugin.
        if seed % 2 == 1 {
            options.extend(chance(80).then_some(UNPROFITABLE));
            options.extend(chance(15).then_some("-polly-position=early"));
            options.extend((chance(20) && campaign.can_verify).then_some(VERIFY));
            is_threaded |= chance(20);
            for variants in RARE_OPTIONS {
                options.extend(rng.choice(variants).filter(|_| rng.u32(..100) < 12));
            }
        }
        let threads = rng.choice([1, 2, 3, 16]).filter(|_| is_threaded);
        options.extend(threads.map(|_| "-polly-parallel -polly-parallel-force"));
        // Otherwise the first thread may take every tile of a short nest before the others wake up.
        options.extend(threads.filter(|_| rng.u32(..100) < 70).map(|_| "-polly-scheduling=static"));
        options.extend(campaign.args.options.as_deref());
        options.extend(campaign.args.mechanisms.then_some(super::mechanisms::LOGGING));
        let mut device = Vec::new();
        if campaign.args.gpu {
            options.retain(|option| !option.starts_with("-polly-optimizer"));
            options.extend([gpu::OFFLOAD, UNPROFITABLE, MONITORING]);
            device = gpu::on_pocl(campaign.toolchain, campaign.work);
        }
        Self { flags: flags.join(" "), options: options.join(" "), threads, device }
    }

    /// For this CPU, with no options but these.
    pub fn usual(options: &str) -> Self {
        Self { flags: format!("{NATIVE} -w"), options: options.to_owned(), threads: None, device: Vec::new() }
    }

    pub fn with_flag(&self, flag: &str) -> Self {
        Self { flags: format!("{} {flag}", self.flags), ..self.clone() }
    }

    /// For another machine, which has AVX2 and perhaps no OpenMP.
    pub fn portable(self) -> Self {
        let without = |text: &str, starts: &[&str]| {
            let kept = text.split(' ').filter(|word| !starts.iter().any(|start| word.starts_with(start)));
            Vec::from_iter(kept).join(" ")
        };
        let flags = match self.flags.contains("-march") {
            true => without(&self.flags, &["-march", "-mprefer"]) + " -march=x86-64-v3",
            false => self.flags,
        };
        Self { flags, options: without(&self.options, &["-polly-parallel"]), threads: None, ..self }
    }

    pub fn offloads(&self) -> bool {
        !self.device.is_empty()
    }

    /// Whether what is being tested has run, by a program's standard error.
    pub fn was_exercised(&self, stderr: &str) -> bool {
        if self.offloads() { gpu::nests_on_device(stderr) > 0 } else { report::nests(stderr).new > 0 }
    }

    /// Whether new loops run only at sizes where they pay.
    pub fn has_thresholds(&self) -> bool {
        !self.options.contains(UNPROFITABLE)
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
            .envs(self.device.iter().cloned())
            .env("OMP_NUM_THREADS", self.threads.unwrap_or(1).to_string())
            .env("OMP_WAIT_POLICY", "passive");
        command
    }

    /// A C comment that says what went wrong and how to see it again.
    pub fn recipe(&self, toolchain: &Toolchain, fault: &str, inputs: &str) -> String {
        let threads = self.threads.map(|n| format!(" -lgomp && OMP_NUM_THREADS={n}")).unwrap_or(" &&".into());
        let device = self.device.iter().take(2).map(|(name, value)| format!(" {name}={}", value.display()));
        let environment = threads + &device.collect::<String>();
        let fault: String = fault.lines().map(|line| format!("// {line}\n")).collect();
        format!(
            "{fault}//\n// {OPTIONS_VARIABLE}='{}' {} {} -fpass-plugin={} {inputs} -lm{environment} ./a.out\n",
            self.options,
            toolchain.bin.join("clang").display(),
            self.flags,
            toolchain.plugin.display(),
        )
    }
}

/// The flags for the CPUs that this machine can stand in for, the likelier ones several times. With no
/// flag, the plugin chooses among versions at run time.
fn targets() -> [&'static str; 10] {
    let native = "-march=native";
    // Another CPU's tuning gives other plans, and other code from the back end.
    #[cfg(target_arch = "x86_64")]
    let [amd, intel] = ["-march=native -mtune=znver4", "-march=native -mtune=sapphirerapids"];
    #[cfg(not(target_arch = "x86_64"))]
    let [amd, intel] = [native; 2];
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512vl") {
        let (narrow, wide) = ("-march=x86-64-v3", "-march=x86-64-v4 -mprefer-vector-width=512");
        return ["", "", native, native, "-march=skylake-avx512", narrow, narrow, wide, amd, intel];
    }
    ["", "", native, native, native, native, native, native, amd, intel]
}

pub fn plugin_knows(toolchain: &Toolchain, option: &str) -> bool {
    let mut clang = toolchain.tool("clang");
    clang.arg(format!("-fpass-plugin={}", toolchain.plugin.display())).env(OPTIONS_VARIABLE, option);
    packages::succeeds(
        clang.args(["-O2", "-c", "-o", "/dev/null"]).arg(paths::root().join("tests/fuzz/run.c")),
    )
}
