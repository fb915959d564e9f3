//! Builds Debian's source packages with their own build systems, through `polly-rs build`, and runs their own
//! tests under `-polly-verify`. Builds and their logs are kept in target/suites.

mod attempt;
mod compile_times;

use anyhow::{Result, ensure};

use self::attempt::Attempt;
use crate::packages::{self, Package};
use crate::report::{MONITORING, UNPROFITABLE};
use crate::tally::Tally;
use crate::toolchain::Toolchain;

pub struct Suite {
    package: &'static str,
    system: System,
    /// For `configure` or `cmake`. Hand-written vector code is turned off, so that the plain loops run.
    settings: &'static str,
}

#[derive(Clone, Copy)]
enum System {
    Autotools,
    CMake,
}

const fn autotools(package: &'static str, settings: &'static str) -> Suite {
    Suite { package, system: System::Autotools, settings }
}

const fn cmake(package: &'static str, settings: &'static str) -> Suite {
    Suite { package, system: System::CMake, settings }
}

pub const ALL: &[Suite] = &[
    cmake("cminpack", "-DUSE_BLAS=OFF"),
    cmake("libsoxr", "-DWITH_OPENMP=OFF -DWITH_CR32S=OFF -DWITH_CR64S=OFF -DWITH_AVFFT=OFF"),
    cmake("libsamplerate", "-DLIBSAMPLERATE_EXAMPLES=OFF"),
    autotools("libvorbis", ""),
    autotools("lcms2", "--without-jpeg --without-tiff"),
    cmake("libjpeg-turbo", "-DWITH_SIMD=OFF -DENABLE_SHARED=OFF"),
    cmake("openjpeg2", "-DBUILD_TESTING=ON -DBUILD_CODEC=ON -DBUILD_SHARED_LIBS=OFF"),
    autotools("opus", "--disable-intrinsics --disable-rtcd --disable-doc"),
    autotools("flac", "--disable-asm-optimizations --disable-thorough-tests --disable-doxygen-docs"),
    cmake("arpack", "-DEXAMPLES=ON -DBUILD_SHARED_LIBS=OFF"),
    autotools("fftw3", "--disable-fortran --disable-doc"),
    autotools("gsl", ""),
    cmake("lapack", "-DBUILD_TESTING=ON"),
];

impl Suite {
    pub fn name(&self) -> String {
        format!("debian-{}", self.package)
    }

    /// The monitor's lines would fail such a test, so a profile counts the nests.
    fn reads_stderr(&self) -> bool {
        self.package == "flac"
    }

    pub fn check(&self, toolchain: &Toolchain, tally: &Tally) -> Result<()> {
        install_tools(toolchain)?;
        let plain = Attempt::new(toolchain, self, "plain", "-polly=false")?;
        ensure!(!plain.passed.is_empty(), "no test passes without the plugin");
        for (label, thresholds) in [("default", ""), ("unprofitable", UNPROFITABLE)] {
            let counting = match self.reads_stderr() {
                true => format!("-polly-profile={}", attempt::profile(self, label).display()),
                false => MONITORING.to_owned(),
            };
            let options = format!("-polly-verify {counting} {thresholds}");
            let outcome = Attempt::new(toolchain, self, label, &options).and_then(|own| {
                let lost: Vec<_> = plain.passed.difference(&own.passed).collect();
                ensure!(lost.is_empty(), "these pass only without the plugin: {lost:?}");
                ensure!(own.faults.is_empty(), "{:#?}", own.faults);
                let compared = match self.reads_stderr() {
                    true => String::new(),
                    false => format!(", and were compared in {}", own.compared.len()),
                };
                let note = format!(
                    "{} tests pass; new loops ran in {} nests{compared}; compiles in {:.2} times the plain {:.0} s",
                    own.passed.len(),
                    own.ran.len(),
                    own.times.total() / plain.times.total(),
                    plain.times.total(),
                );
                let slow = own.times.far_beyond(&plain.times);
                // Without thresholds, the plugin also compiles loops that nobody would get.
                ensure!(slow.is_empty() || label != "default", "{note}; slow to compile: {slow:#?}");
                Ok(note)
            });
            tally.record(&format!("{} [{label}]", self.name()), outcome);
        }
        Ok(())
    }
}

fn install_tools(toolchain: &Toolchain) -> Result<()> {
    toolchain.install_flang()?;
    let programs = ["cmake", "make", "autoconf", "automake", "gettext", "pkg-config", "time"];
    let libraries = [
        ("libogg-dev", "libogg.so"),
        ("libtiff-dev", "libtiff.so"),
        ("libblas-dev", "libblas.so"),
        ("liblapack-dev", "liblapack.so"),
    ];
    let programs = programs.map(|name| Package::with_program(name, name));
    let libraries = libraries.map(|(name, library)| Package::with_library(name, library));
    packages::require(
        programs.into_iter().chain(libraries).chain([Package::with_program("libtool", "libtoolize")]),
    )
}
