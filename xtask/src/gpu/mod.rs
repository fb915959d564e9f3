//! Stand-ins for a GPU, and NVIDIA's assembler.

pub mod bundle;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::packages::{self, Package};
use crate::test::python;
use crate::toolchain::Toolchain;
use crate::{paths, process, report};

pub const OFFLOAD: &str = "-polly-target=gpu";
const POCL: &str = "/etc/OpenCL/vendors/pocl.icd";
const OCLGRIND: &str = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";
/// The oldest that this `ptxas` knows, and an H100.
const ARCHITECTURES: [&str; 2] = ["sm_75", "sm_90"];

pub fn install_devices() -> Result<()> {
    packages::require([
        Package::with_library("ocl-icd-libopencl1", "libOpenCL.so.1"),
        Package::with_file("pocl-opencl-icd", POCL),
        Package::with_file("oclgrind", OCLGRIND),
    ])
}

/// The environment in which a program runs its kernels on PoCL, which keeps what it compiles in `cache`.
pub fn on_pocl(toolchain: &Toolchain, cache: &Path) -> Vec<(&'static str, OsString)> {
    vec![
        ("LD_LIBRARY_PATH", toolchain.plugin.with_file_name("").into()),
        ("POLLY_RS_DEVICE", "opencl".into()),
        ("OCL_ICD_VENDORS", POCL.into()),
        ("POCL_CACHE_DIR", cache.into()),
    ]
}

/// All tests share it, so that a kernel is compiled once for both versions of LLVM.
pub fn pocl_cache() -> PathBuf {
    paths::root().join("target/pocl-cache")
}

/// How many nests of a monitored program ran on the device.
pub fn nests_on_device(stderr: &str) -> usize {
    report::monitor_lines(stderr)
        .filter(|line| report::number(line, " gpu=").is_some_and(|runs| runs > 0.0))
        .count()
}

pub fn ptxas() -> Result<PathBuf> {
    python::file_of_package("nvidia-cuda-nvcc", "13.0.*", "nvidia/cu13/bin/ptxas")
}

/// Assembles the PTX that a program carries, which must not spill. Returns the number of its kernels.
pub fn assemble_kernels(ptxas: &Path, program: &Path) -> Result<usize> {
    let (bytes, file) = (fs::read(program)?, program.with_extension("ptx"));
    let texts = bytes.split(|&byte| byte == 0).filter_map(|text| str::from_utf8(text).ok());
    let mut kernels = 0;
    for module in texts.filter(|text| text.contains("\n.target sm_")) {
        fs::write(&file, module)?;
        for architecture in ARCHITECTURES {
            let mut command = Command::new(ptxas);
            command.args(["--warn-on-spills", "--warning-as-error", "--gpu-name", architecture]);
            process::capture(command.arg(&file).arg("-o").arg(file.with_extension("cubin")))
                .with_context(|| format!("its PTX does not assemble cleanly for {architecture}"))?;
        }
        kernels += module.matches(".entry ").count();
    }
    Ok(kernels)
}
