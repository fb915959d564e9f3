//! The environment variables, which are read once.

use std::io::{self, Write};
use std::sync::LazyLock;
use std::{env, fmt};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    /// A GPU, through CUDA if possible.
    Any,
    Cuda,
    /// Also a device that is no GPU.
    OpenCl,
    None,
}

pub struct Settings {
    pub choice: Choice,
    logs: bool,
    /// The step that is made to fail, from one.
    pub failing_step: Option<u64>,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let text = |name| env::var_os(name).unwrap_or_default().to_string_lossy().trim().to_lowercase();
    let choice = match text("POLLY_RS_DEVICE").as_str() {
        "" => Choice::Any,
        "cuda" => Choice::Cuda,
        "opencl" => Choice::OpenCl,
        "none" => Choice::None,
        other => {
            say(format_args!("POLLY_RS_DEVICE is '{other}', not cuda, opencl or none; no device is used"));
            Choice::None
        }
    };
    Settings {
        choice,
        logs: !matches!(text("POLLY_RS_GPU_LOG").as_str(), "" | "0"),
        failing_step: text("POLLY_RS_GPU_FAIL").parse().ok(),
    }
});

pub fn log(message: fmt::Arguments) {
    if SETTINGS.logs {
        say(message);
    }
}

/// In one write, and not with `eprintln`, which panics if the stream is closed.
fn say(message: fmt::Arguments) {
    _ = io::stderr().write_all(format!("polly-rs-gpu: {message}\n").as_bytes());
}
