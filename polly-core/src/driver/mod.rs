//! Runs the optimizer on a function: picks regions, plans each, and commits the result.

mod allocations;
mod copies;
mod exits;
mod inlining;
mod odd_widths;
mod panics;
mod prepare;
mod profile;
mod report;
mod requests;
mod selection;
mod shift_amounts;
mod switches;
mod verdicts;
mod versions;

use std::sync::atomic::{AtomicU64, Ordering};

use llvm_bridge::{Function, Host, TargetInfo};
pub use panics::install_panic_hook;
use polly_plan::machine::{Family, Machine};
use polly_plan::model::Storage;
use polly_plan::options::Options;
use polly_plan::verdict::{Exclusion, Stop};
use report::Reporter;
use rustc_hash::FxHashSet;
use selection::Selector;

use crate::codegen;
use crate::frontend::cfg::Cfg;
use crate::frontend::{Names, Source};

/// LLVM's vectorizer comes next, and gathers through a row pointer that is still read in the loop.
const HOISTING: &str = "loop-mssa(licm)";
/// A coroutine comes again once it has been split.
const UNSEEN_ATTRIBUTES: [&str; 3] = ["optnone", "naked", "presplitcoroutine"];

/// Nests changed in this process, for `-polly-max-nests`.
static CHANGED_NESTS: AtomicU64 = AtomicU64::new(0);

/// The pass. One serves all the functions of a module.
pub struct Optimizer {
    options: Options,
    reporter: Reporter,
    scripts: requests::Scripts,
}

impl Optimizer {
    pub fn new(options: Options) -> Self {
        Self { reporter: Reporter::new(&options), scripts: Default::default(), options }
    }

    /// Returns whether the function changed.
    pub fn run(&self, host: &Host) -> bool {
        let mut imported = Vec::new();
        let outcome =
            panics::catch(|| Ok(self.is_selected(host.function()) && self.optimize(host, &mut imported)?));
        if self.options.import
            && self.options.enabled
            && self.options.selects_function(&host.function().as_value().name())
        {
            self.scripts.warn_of_unused(host, &self.reporter, &self.options, &imported);
        }
        outcome.unwrap_or_else(|stop| {
            host.warn(&format!(
                "polly-rs: {stop} (in {}, which stays as it was)",
                host.function().as_value().name()
            ));
            false
        })
    }

    /// Runs before `run` where LLVM's vectorizer follows, and where the pipeline later drops unused functions.
    #[doc(hidden)]
    pub fn keep_for_callers(&self, host: &Host) {
        if self.options.has_own_order() {
            inlining::keep_for_callers(host);
        }
    }

    fn is_selected(&self, function: Function) -> bool {
        self.options.enabled
            && !UNSEEN_ATTRIBUTES.iter().any(|name| function.has_attribute(name))
            && function.string_attribute("polly.skip.fn").is_none()
            && self.options.selects_function(&function.as_value().name())
    }

    /// `imported` receives the positions of the loops that were not refused before their JScop file was read.
    fn optimize(&self, host: &Host, imported: &mut Vec<usize>) -> Result<bool, Stop> {
        let original = host.function();
        if !original.has_cycle() {
            return Ok(false);
        }
        let wants_verdicts = self.reporter.has_reader(host) || self.options.profile_directory.is_some();
        let (info, triple) = (host.target_info(), original.target_triple());
        let has_errno = triple.contains("linux") && !triple.contains("android");
        let machine = self.machine(original, &info, has_errno);
        if let Some(exclusion) = exclusion(original) {
            if wants_verdicts {
                let (cfg, names) = (Cfg::new(original), Names::new(original));
                let source = Source { host, function: original, cfg: &cfg, names: &names, has_errno };
                let choices = Selector::new(&source, &machine, &self.options, true).refuse_all(exclusion);
                self.reporter.report(host, &choices);
            }
            return Ok(false);
        }
        let is_promising = |cfg: &Cfg| {
            selection::has_candidate(host, cfg, &self.options)
                || !odd_widths::accesses(cfg).is_empty()
                || !inlining::callers(host, cfg).is_empty()
                || !copies::candidates(host, cfg).is_empty()
                || switches::are_worth_lowering(cfg)
        };
        if !wants_verdicts && !is_promising(&Cfg::new(original)) {
            return Ok(false);
        }
        // The first draft inlines all that it can, the second what was worth it, and the third nothing.
        let mut worthwhile = (!self.options.has_own_order()).then(Vec::new);
        let (draft, cfg, names, mut choices) = loop {
            let (draft, is_first) = (host.draft(), worthwhile.is_none());
            let function = draft.function();
            let may_inline = |header| worthwhile.as_ref().is_none_or(|all| all.contains(&header));
            let ((cfg, inlined), names) = (
                prepare::prepare(host, function, self.options.has_own_order(), may_inline),
                Names::new(function),
            );
            let source = Source { host, function, cfg: &cfg, names: &names, has_errno };
            let choices = Selector::new(&source, &machine, &self.options, wants_verdicts).select();
            let gained = inlining::worthwhile(&cfg, &choices);
            if inlined.iter().all(|header| gained.contains(header)) {
                break (draft, cfg, names, choices);
            }
            worthwhile = Some(if is_first { gained } else { Vec::new() });
        };
        let function = draft.function();
        let source = Source { host, function, cfg: &cfg, names: &names, has_errno };
        imported.extend(
            choices
                .iter()
                .filter(|choice| !matches!(choice.outcome, Err(Stop::Refused(..))))
                .map(|choice| choice.ordinals[0]),
        );
        if self.options.parallel && !machine.has_heap {
            let text = "-polly-parallel is ignored: threads need Linux other than Android, its C library, and a function that may block";
            self.reporter.warn_once(host, text);
        }

        let stay_on_cpu = match self.options.gpu {
            true => Selector::new(&source, &machine, &self.options, wants_verdicts).offload(&mut choices),
            false => Vec::new(),
        };

        let is_allowed =
            || self.options.max_nests.is_none_or(|most| CHANGED_NESTS.fetch_add(1, Ordering::Relaxed) < most);
        for choice in choices.iter_mut().filter(|choice| choice.outcome.is_ok() && !is_allowed()) {
            choice.leave_alone("-polly-max-nests has been reached");
        }
        let profile = self.options.profile_directory.as_deref().filter(|_| {
            let can_profile = has_errno && info.has_heap && info.pointer_bits == 64;
            if !can_profile {
                self.reporter
                    .warn_once(host, "-polly-profile is ignored: it needs 64-bit Linux and its C library");
            }
            can_profile
        });
        let probes: Vec<_> =
            choices.iter().map(|choice| profile.and_then(|_| profile::probe(&source, choice))).collect();
        let is_profiled = probes.iter().any(Option::is_some);
        let (mut has_new_effects, mut outlined, mut with_row_tables) = (is_profiled, Vec::new(), Vec::new());
        for position in selection::order_of_emission(&choices) {
            let (choice, probe) = (&mut choices[position], &probes[position]);
            choice.annotate();
            let Ok(change) = &mut choice.outcome else { continue };
            let emitted = codegen::emit(function, change, &machine, &self.options, probe.as_ref());
            if change.program.model.arrays.iter().any(|array| matches!(array.storage, Storage::Rows(_))) {
                with_row_tables.extend(&emitted.outlined);
                with_row_tables.extend((!with_row_tables.contains(&function)).then_some(function));
            }
            outlined.extend(emitted.outlined);
            has_new_effects |= emitted.has_new_effects;
        }
        if let Some(folder) = profile.filter(|_| is_profiled) {
            codegen::profile::emit(function, &probes.into_iter().flatten().collect::<Vec<_>>(), folder);
        }
        let changed = is_profiled
            || choices.iter().any(|choice| choice.outcome.is_ok() || !choice.parallel_latches.is_empty());
        if changed {
            outlined.iter().copied().chain([function]).try_for_each(Function::verify).map_err(Stop::Bug)?;
        }
        with_row_tables.into_iter().for_each(|function| host.run_passes(function, HOISTING));
        self.reporter.report(host, &choices);
        for (position, obstacle) in &stay_on_cpu {
            self.reporter.report_not_offloaded(host, &choices[*position], obstacle);
        }
        for choice in &choices {
            let verified = choice.outcome.as_ref().ok().filter(|_| self.options.verify);
            if let Some(obstacle) = verified.and_then(|change| codegen::verify::obstacle(change, &machine)) {
                self.reporter.report_unverified(host, choice, &obstacle.to_string());
            }
        }
        if changed {
            draft.commit();
            let target = host.target_info();
            outlined
                .into_iter()
                .chain([host.function()])
                .for_each(|own| codegen::avoid_wide_product_crash(own, &target));
        }
        if has_new_effects {
            host.forget_effects();
        }
        Ok(changed)
    }

    fn machine(&self, function: Function, info: &TargetInfo, has_errno: bool) -> Machine {
        let cpu = function.string_attribute("target-cpu").unwrap_or_else(|| "generic".to_owned());
        let family = Family::tuned(&cpu, function.string_attribute("tune-cpu").as_deref());
        Machine {
            pointer_bits: info.pointer_bits,
            vector_bits: if function.has_attribute("noimplicitfloat") || info.vector_bits < 128 {
                0
            } else {
                info.vector_bits
            },
            registers: info.vector_registers.into(),
            has_fma: info.has_fma,
            has_heap: info.has_heap && has_errno && !is_real_time(function),
            caches: family.caches,
            family,
        }
        .with_caches(self.options.caches)
    }
}

fn exclusion(function: Function) -> Option<Exclusion> {
    [
        (function.has_annotation("polly.skip.fn"), Exclusion::Skipped),
        (function.has_attribute("optsize") || function.has_attribute("minsize"), Exclusion::Size),
        (function.has_attribute("strictfp"), Exclusion::StrictFloats),
        (function.has_attribute("null_pointer_is_valid"), Exclusion::NullIsValid),
        (function.blocks().any(|block| block.has_address_taken()), Exclusion::ComputedGoto),
    ]
    .into_iter()
    .find_map(|(applies, exclusion)| applies.then_some(exclusion))
}

/// Whether the function, or one in this module that leads to it, has promised not to block.
fn is_real_time(function: Function) -> bool {
    let (mut pending, mut seen) = (vec![function], FxHashSet::default());
    while let Some(function) = pending.pop() {
        if function.has_attribute("sanitize_realtime") {
            return true;
        }
        pending.extend(function.callers().filter(|&caller| seen.insert(caller)));
    }
    false
}
