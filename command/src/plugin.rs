//! Finds the plugin that belongs to this command, and passes options to it.

use std::os::fd::IntoRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

const FILE: &str = "libpolly_rs.so";
const GPU_RUNTIME: &str = "libpolly_rs_gpu.so";
pub const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
/// Twin of `VERSION_MARK` in the plugin. Two digits follow it.
const VERSION_MARK: &[u8] = b"polly-rs plugin for LLVM ";
pub const OPTIONS_VARIABLE: &str = "POLLY_RS_OPTIONS";

pub struct Plugin {
    pub path: PathBuf,
    pub llvm: u32,
}

impl Plugin {
    /// The one in `POLLY_RS_PLUGIN`, beside the command as Cargo leaves it, or in the same prefix.
    pub fn find() -> Result<Self> {
        if let Some(path) = env::var_os("POLLY_RS_PLUGIN").filter(|path| !path.is_empty()) {
            return Self::read(path.as_ref()).context("POLLY_RS_PLUGIN does not name a plugin");
        }
        let command = env::current_exe()?;
        let places = [command.with_file_name(FILE), command.with_file_name("../lib").join(FILE)];
        let found = places.iter().find(|path| path.exists()).with_context(|| {
            let [beside, installed] = places.each_ref().map(|path| path.display());
            format!("the plugin is at neither {beside} nor {installed}; set POLLY_RS_PLUGIN to its path")
        })?;
        Self::read(found)
    }

    /// The file cannot be asked by loading it, since it runs only inside LLVM.
    fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let version = |window: &[u8]| str::from_utf8(window.strip_prefix(VERSION_MARK)?).ok()?.parse().ok();
        let llvm = bytes.windows(VERSION_MARK.len() + 2).find_map(version);
        let llvm = llvm.with_context(|| format!("{} is not a plugin of this polly-rs", path.display()))?;
        Ok(Self { path: fs::canonicalize(path)?, llvm })
    }

    /// Lets a program find the GPU runtime that came with the plugin, unless it finds another first.
    pub fn offer_gpu_runtime(&self, program: &mut Command) -> Result<()> {
        let own = env::var_os(LIBRARY_PATH).filter(|folders| !folders.is_empty());
        let folders = own.iter().flat_map(env::split_paths).chain(self.path.parent().map(Path::to_owned));
        program.env(LIBRARY_PATH, env::join_paths(folders)?);
        Ok(())
    }

    pub fn gpu_runtime(&self) -> PathBuf {
        self.path.with_file_name(GPU_RUNTIME)
    }

    /// For rustc and clang's override variable, which split their values at white space.
    pub fn path_without_spaces(&self) -> Result<PathBuf> {
        if !self.path.to_string_lossy().contains(char::is_whitespace) {
            return Ok(self.path.clone());
        }
        // The file stays open, and so the path valid, as long as this process and its compilers run.
        let descriptor = fs::File::open(&self.path)?.into_raw_fd();
        Ok(format!("/proc/{}/fd/{descriptor}", std::process::id()).into())
    }
}

/// A value for `POLLY_RS_OPTIONS`: what the user has there, and then more.
#[derive(Clone, Serialize, Deserialize)]
pub struct Options(String);

impl Options {
    pub fn inherited() -> Self {
        Self(env::var_os(OPTIONS_VARIABLE).unwrap_or_default().to_string_lossy().into_owned())
    }

    pub fn with(mut self, options: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        for option in options {
            self.0 += &format!(" '{}'", option.as_ref().replace('\'', r#"'"'"'"#));
        }
        self
    }

    /// Compilers and programs run in other folders than the user's, so the path is made absolute.
    pub fn with_folder(self, name: &str, folder: Option<&Path>) -> Result<Self> {
        let Some(folder) = folder else { return Ok(self) };
        let folder = std::path::absolute(folder)?;
        let text = folder.to_str().with_context(|| format!("the path {} is not UTF-8", folder.display()))?;
        Ok(self.with([format!("{name}={text}")]))
    }

    pub fn wants_threads(&self) -> bool {
        let last = self.values("polly-parallel").pop();
        last.is_some_and(|value| !matches!(value.to_lowercase().as_str(), "0" | "false"))
    }

    pub fn wants_gpu(&self) -> bool {
        self.values("polly-target").pop().is_some_and(|target| target == "gpu")
    }

    pub fn wants_profile(&self) -> bool {
        !self.values("polly-profile").is_empty()
    }

    fn values(&self, name: &str) -> Vec<String> {
        let value = |word: String| {
            let (given, value) = word.split_once('=').unwrap_or((&word, ""));
            (given.trim_start_matches('-') == name).then(|| value.to_owned())
        };
        shlex::Shlex::new(&self.0).filter_map(value).collect()
    }

    pub fn text(&self) -> &str {
        &self.0
    }
}
