//! Tests the plugin on the output of other generators: csmith and llvm-stress.

use std::fs;
use std::process::Command;

use anyhow::{Result, bail, ensure};

use super::setting::Setting;
use super::{Campaign, Totals};
use crate::compile::{self, OPTIONS_VARIABLE};
use crate::{process, report};

pub const CSMITH_HEADERS: &str = "/usr/include/csmith";

pub fn csmith(campaign: &Campaign, seed: u64) -> Result<Totals> {
    let toolchain = campaign.toolchain;
    let work = tempfile::tempdir()?;
    let [source, binary] = ["program.c", "program"].map(|name| work.path().join(name));
    // csmith leaves a file in its working directory.
    let text =
        process::capture(Command::new("csmith").args(["--seed", &seed.to_string()]).current_dir(&work))?
            .stdout;
    fs::write(&source, &text)?;
    let mut setting = Setting::random(seed, campaign);
    setting.flags += &format!(" -I{CSMITH_HEADERS}");

    setting.plain(toolchain).run(&source, &binary)?;
    let expected = process::attempt(&mut setting.command(&binary), 2)?;
    let only_compiled = Totals { programs: 1, not_run: 1, ..Totals::default() };
    let compare = || {
        setting.optimized(toolchain).run(&source, &binary)?;
        // Some of csmith's programs never end. They still test the compiler.
        if !expected.status.success() {
            return Ok(only_compiled);
        }
        let actual = process::attempt(&mut setting.command(&binary), 60)?;
        // C lets a compiler delete an endless loop, so such a program may end in one build only.
        if !actual.status.success() || actual.stdout != expected.stdout {
            setting
                .plain(toolchain)
                .flags(&format!("{} -fno-finite-loops", setting.flags))
                .run(&source, &binary)?;
            if !process::attempt(&mut setting.command(&binary), 20)?.status.success() {
                return Ok(only_compiled);
            }
        }
        ensure!(actual.status.success(), "ended with {}", actual.status);
        if let Some(difference) = report::difference(&expected.stdout, &actual.stdout) {
            bail!(difference);
        }
        Ok(Totals::passed(&setting, report::nests(&actual.stderr).new > 0))
    };
    compare().or_else(|error| {
        let name = format!("csmith-{seed}.c");
        campaign.keep(seed, &name, &error, setting.recipe(toolchain, &format!("{error:#}"), &name) + &text)
    })
}

pub fn stress(campaign: &Campaign, seed: u64) -> Result<Totals> {
    let toolchain = campaign.toolchain;
    let work = tempfile::tempdir()?;
    let source = work.path().join("stress.ll");
    let size = 50 << (seed % 5);
    process::capture(
        toolchain
            .tool("llvm-stress")
            .arg(format!("-seed={seed}"))
            .arg(format!("-size={size}"))
            .arg("-o")
            .arg(&source),
    )?;
    let options = Setting::random(seed, campaign).options;
    let mut opt = toolchain.tool("opt");
    opt.arg(format!("-load-pass-plugin={}", toolchain.plugin.display()));
    opt.args(["-passes=polly-rs,verify", "-disable-output"]).arg(&source).env(OPTIONS_VARIABLE, &options);
    match compile::checked(&mut opt) {
        Ok(_) => Ok(Totals { programs: 1, not_run: 1, ..Totals::default() }),
        Err(error) => {
            let text = format!("; {OPTIONS_VARIABLE}='{options}'\n{}", fs::read_to_string(source)?);
            campaign.keep(seed, &format!("stress-{seed}.ll"), &error, &text)
        }
    }
}
