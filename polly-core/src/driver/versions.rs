//! Decides which CPUs get versions of their own, and plans a changed region again for each. Also gives
//! a region the full width of a CPU of which LLVM uses only half.

use std::slice;

use llvm_bridge::{Builder, Function};
use polly_plan::budget;
use polly_plan::lower::{Code, For, Program};
use polly_plan::machine::{Family, Machine};
use polly_plan::model::{Model, Op};
use polly_plan::options::{Extension, Options};
use polly_plan::pipeline::{self, Findings, Job, StageEnd};
use polly_plan::plan::Step;
use polly_plan::verdict::Stop;

use super::panics;
use crate::codegen::Change;

/// Systems whose programs may ask the CPU about itself, and use what they find.
const HOSTED_SYSTEMS: [&str; 5] = ["linux", "freebsd", "netbsd", "openbsd", "apple"];

/// So many nests of each depth get versions in one function. Each costs about as much compile time
/// again, whatever its size, and a run of shallow nests must leave some for a deep one.
const MOST_NESTS: usize = 12;

/// Intel's servers lower their clock for 512-bit vectors, which is why LLVM stops at 256. So the full
/// width must promise this much, in a nest that does not wait for memory at any width.
const LEAST_FULL_WIDTH_GAIN: f64 = 1.15;

/// The versions have budgets of their own, so that they take nothing from a later nest.
pub struct Widener {
    machines: Vec<(Extension, Machine)>,
    /// The build's own machine, if it has wider vectors than LLVM uses.
    at_full_width: Option<Machine>,
    steps_left: u64,
    growth_left: usize,
    /// Those of the nests so far.
    depths: Vec<usize>,
}

impl Widener {
    pub fn new(function: Function, baseline: &Machine, options: &Options) -> Self {
        let machine_with = |extension: Extension| {
            let level = if extension == Extension::Avx2 { "x86-64-v3" } else { "x86-64-v4" };
            let usual = Machine::new(level, extension.vector_bits());
            let (vector_bits, registers) = (usual.vector_bits, usual.registers);
            let tuned = if is_tuned(function) { baseline.clone() } else { usual.with_caches(options.caches) };
            Machine {
                vector_bits,
                registers,
                has_fma: baseline.has_fma,
                has_heap: baseline.has_heap,
                ..tuned
            }
        };
        let wanted = Extension::WIDEST_FIRST.into_iter().filter(|extension| {
            options.cpu_versions.contains(extension)
                && baseline.vector_bits == 128
                && allows(function, *extension)
        });
        let cpu = function.string_attribute("target-cpu").unwrap_or_else(|| "generic".to_owned());
        let is_held_back = baseline.vector_bits == 256
            && baseline.has_masks()
            && Family::of(&cpu).unit_bits == 512
            && options.cpu_versions.contains(&Extension::Avx512)
            && allows(function, Extension::Avx512);
        Self {
            at_full_width: is_held_back.then(|| Machine { vector_bits: 512, ..baseline.clone() }),
            machines: wanted.map(|extension| (extension, machine_with(extension))).collect(),
            steps_left: options.scale(budget::FUNCTION_STEPS),
            growth_left: options.scale(2 * budget::FUNCTION_GROWTH as u64) as usize,
            depths: Vec::new(),
        }
    }

    /// Whether any nest can get versions.
    pub fn is_open(&self) -> bool {
        !self.machines.is_empty() && self.steps_left > 0
    }

    /// `job` is the one that made the change. A version that cannot be planned is left out.
    pub fn widen(&mut self, change: &mut Change, job: Job) {
        if job.options.import
            || job.options.export
            || !(has_vectors(&change.program.code) || change.program.is_never_chosen())
        {
            return;
        }
        match self.at_full_width.clone() {
            Some(machine) => self.take_full_width(change, &Job { machine: &machine, ..job }),
            None => self.add_versions(change, job),
        }
    }

    /// The new loops replace the narrower ones, since every CPU that runs the program has their vectors.
    fn take_full_width(&mut self, change: &mut Change, job: &Job) {
        let Some(narrow) = change.program.prediction.filter(|own| own.reuses_data) else { return };
        let Ok((mut program, notes)) = self.plan(change, job) else { return };
        // The original stays at LLVM's width.
        program.prediction = program.prediction.map(|own| own.against(narrow));
        let pays = program.prediction.is_some_and(|own| own.cached >= LEAST_FULL_WIDTH_GAIN * narrow.cached);
        if pays && has_vectors(&program.code) && program.size() <= self.room(job.options) {
            self.growth_left -= program.size().saturating_sub(change.program.size());
            (change.program, change.notes, change.extension) = (program, notes, Some(Extension::Avx512));
            change.notes.push("512-bit vectors".to_owned());
        }
    }

    fn plan(&mut self, change: &Change, job: &Job) -> Result<(Program, Vec<String>), Stop> {
        let steps = self.steps_left.min(job.options.scale(budget::NEST_STEPS));
        let run =
            || pipeline::run(job, change.lifted.clone(), &mut Findings::default(), &mut |_: StageEnd| {});
        let (planned, spent) = budget::with_steps(steps, || panics::catch(run));
        self.steps_left -= spent;
        planned
    }

    /// The most instructions that one more version may have.
    fn room(&self, options: &Options) -> usize {
        self.growth_left.min(options.scale(budget::NEST_GROWTH as u64) as usize)
    }

    fn add_versions(&mut self, change: &mut Change, job: Job) {
        let depth = change.lifted.depth();
        if self.machines.is_empty()
            || self.depths.iter().filter(|&&other| other == depth).count() == MOST_NESTS
        {
            return;
        }
        let (machines, mut job) = (self.machines.clone(), job);
        for (extension, machine) in &machines {
            let needs_fences =
                *extension == Extension::Avx512 && change.site.rounding.may_contract && !machine.has_fma;
            job.machine = machine;
            let (planned, limit) = (self.plan(change, &job), self.room(job.options));
            let pays = |program: &Program| {
                has_vectors(&program.code)
                    && !(needs_fences && leaves_products_to_llvm(&program.code, &program.model))
            };
            match planned {
                Ok((program, notes)) if program.size() <= limit && pays(&program) => {
                    if change.program.is_never_chosen() && change.wider.is_empty() {
                        (change.notes, change.program.prediction) = (notes, program.prediction);
                    }
                    self.growth_left -= program.size();
                    change.wider.push((*extension, program));
                }
                // What gains nothing with the widest vectors gains nothing with others.
                Err(_) if change.program.is_never_chosen() && change.wider.is_empty() => return,
                other => log::info!("{}: no {} version: {:?}", job.place, extension.name(), other.err()),
            }
        }
        self.depths.extend((!change.wider.is_empty()).then_some(depth));
        let only = if change.program.is_never_chosen() { "only " } else { "" };
        let title = |extension| if extension == Extension::Avx2 { "AVX2" } else { "AVX-512" };
        let titles: Vec<_> = change.wider.iter().map(|version| title(version.0)).collect();
        change
            .notes
            .extend((!titles.is_empty()).then(|| format!("versions {only}for {}", titles.join(" and "))));
    }
}

/// Whether the build leaves the extension open, and is not a kernel or a freestanding program.
fn allows(function: Function, extension: Extension) -> bool {
    let triple = function.target_triple();
    let is_hosted = HOSTED_SYSTEMS.iter().any(|system| triple.contains(system))
        && function.string_attribute("no-builtins").is_none()
        && !function.has_attribute("noredzone");
    let features = function.string_attribute("target-features").unwrap_or_default();
    let is_forbidden = |feature: &str| match feature.strip_prefix('-') {
        Some("sse3" | "ssse3" | "sse4.1" | "sse4.2" | "avx" | "avx2") => true,
        Some("fma" | "f16c" | "evex512" | "avx512f" | "avx512dq" | "avx512cd" | "avx512bw" | "avx512vl") => {
            extension == Extension::Avx512
        }
        _ => false,
    };
    let preferred =
        function.string_attribute("prefer-vector-width").and_then(|bits| bits.parse::<u32>().ok());
    triple.starts_with("x86_64")
        && is_hosted
        && !features.split(',').any(is_forbidden)
        && preferred.is_none_or(|bits| bits >= extension.vector_bits())
        && Builder::new(function).can_assemble()
}

/// Whether `-mtune` names a CPU. An old `-march` says nothing about the CPUs that take these versions.
fn is_tuned(function: Function) -> bool {
    function.string_attribute("tune-cpu").is_some_and(|cpu| !Family::of(&cpu).is_generic())
}

/// Whether some loop runs in lanes, or is left to LLVM's vectorizer.
fn has_vectors(code: &Code) -> bool {
    matches!(code, Code::For(own) if matches!(own.own.step, Step::Lanes { .. }) || is_left_to_llvm(own))
        || parts(code).iter().any(has_vectors)
}

/// LLVM's vectorizer stops at a fence around a product.
fn leaves_products_to_llvm(code: &Code, model: &Model) -> bool {
    match code {
        Code::For(own) if own.own.step.group().is_some() => false,
        Code::For(own) if is_left_to_llvm(own) => multiplies(&own.body, model),
        _ => parts(code).iter().any(|part| leaves_products_to_llvm(part, model)),
    }
}

fn is_left_to_llvm(code: &For) -> bool {
    code.own.step == Step::Point && code.body.is_straight()
}

fn multiplies(code: &Code, model: &Model) -> bool {
    let is_product = |op| matches!(op, Op::FMul | Op::Intrinsic("fmuladd"));
    matches!(code, Code::Run(stmt) if stmt.has_op(&model.exprs, is_product))
        || parts(code).iter().any(|part| multiplies(part, model))
}

/// What usually runs inside the code.
fn parts(code: &Code) -> &[Code] {
    match code {
        Code::Run(_) | Code::Device(_) => &[],
        Code::Sequence(parts) => parts,
        Code::If(_, body) | Code::Declare(_, body) | Code::InTurn(body) => slice::from_ref(body),
        Code::Either { fast, .. } | Code::AllPass { fast, .. } => slice::from_ref(fast),
        Code::For(own) => slice::from_ref(&own.body),
    }
}
