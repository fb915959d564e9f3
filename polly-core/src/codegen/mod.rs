//! From lowered loops to IR: one guard, the new loops, and the original nest as the fallback.
//!
//! ```text
//! guard -+-> the widest version that the CPU and the sizes allow -+-> exit
//!        +-> the original ----------------------------------------+
//! ```
//!
//! Invariant: nothing here decides anything about order or storage.

mod cpu;
mod emit;
pub mod gpu;
mod guard;
pub mod ir;
mod monitor;
pub mod profile;
mod rounding;
mod routine;
mod rows;
mod scratch;
mod threads;
mod timing;
pub mod verify;
mod version;

pub use cpu::avoid_wide_product_crash;
use gpu::{Attempt, Offload};
use guard::Guard;
use ir::{Ir, mark_loop};
use llvm_bridge::{Block, Function, Location, Opcode, Value};
use monitor::{Counter, Monitor};
use polly_plan::lower::Program;
use polly_plan::machine::Machine;
use polly_plan::math::Term;
use polly_plan::model::{Model, Purpose};
use polly_plan::options::{Extension, Options};
pub use rounding::{Rounding, shield_from_constants};
pub use threads::is_bound_to_thread;
use timing::Timer;
use verify::Verifier;
use version::{Setting, Version};

use crate::frontend::Links;

/// Where a region sits in its function.
#[derive(Clone)]
pub struct Site {
    /// The edges into and out of it.
    pub entry: (Block, Block),
    pub exit: (Block, Block),
    pub blocks: Vec<Block>,
    pub latches: Vec<Block>,
    pub location: Option<Location>,
    /// Its name in the monitor's report.
    pub place: String,
    pub function_name: String,
    pub rounding: Rounding,
}

/// A region, and what is to run in its place.
pub struct Change {
    pub site: Site,
    pub links: Links,
    /// The region as the front end saw it. Each program's model has grown out of this one.
    pub lifted: Model,
    /// For the machine that the function is compiled for.
    pub program: Program,
    /// What that program uses of the machine beyond LLVM's own choice.
    pub extension: Option<Extension>,
    /// For CPUs with more than that, the widest first.
    pub wider: Vec<(Extension, Program)>,
    /// For a GPU, which is tried first.
    pub offload: Option<Offload>,
    /// For run-time strides of minus one, where this one takes them to be one. It is tried when the guard fails.
    pub reversed: Option<Box<Change>>,
    pub notes: Vec<String>,
}

impl Change {
    pub fn new(site: Site, links: Links, lifted: Model, program: Program, notes: Vec<String>) -> Self {
        Self {
            site,
            links,
            lifted,
            program,
            extension: None,
            wider: Vec::new(),
            offload: None,
            reversed: None,
            notes,
        }
    }

    /// For a nest that gains nothing on this CPU, but may get versions for others.
    pub fn without_version(site: Site, links: Links, lifted: Model) -> Self {
        Self::new(site, links, lifted.clone(), Program::never_chosen(lifted), Vec::new())
    }
}

pub struct Emitted {
    /// The functions that were made for threads and for other CPUs.
    pub outlined: Vec<Function>,
    /// Whether the function now touches memory that the source does not.
    pub has_new_effects: bool,
    original: Fallback,
}

/// Regions of one function must be emitted last first: a later one may use an earlier one's values.
pub fn emit(
    function: Function,
    change: &mut Change,
    machine: &Machine,
    options: &Options,
    probe: Option<&profile::Probe>,
) -> Emitted {
    let Some(reversed) = &change.reversed else {
        return emit_around(function, change, machine, options, probe);
    };
    // It stands in the place of the original, and its new loops leave that by a side way.
    let inner = emit_around(function, reversed, machine, options, probe);
    let (site, Fallback { before, end, after, .. }) = (&mut change.site, inner.original);
    (site.entry.1, site.exit.0) = (before, after);
    site.blocks.push(end);
    let mut outer = emit_around(function, change, machine, options, probe);
    outer.outlined.extend(inner.outlined);
    outer.has_new_effects |= inner.has_new_effects;
    outer
}

fn emit_around(
    function: Function,
    change: &Change,
    machine: &Machine,
    options: &Options,
    probe: Option<&profile::Probe>,
) -> Emitted {
    let site = &change.site;
    let ir = Ir::new(function, site.location);
    let original = Fallback::set_aside(change);
    ir.move_to(original.before);
    let prediction = change.program.prediction.filter(|_| options.baseline);
    let monitor = options.monitoring.then(|| Monitor::new(&ir, &site.place, options, prediction));
    let timer = Timer::new(&ir, change, machine, options);
    let offload =
        change.offload.as_ref().filter(|_| !options.baseline).map(|own| (own, Attempt::reserve(&ir)));
    let to_original = |reason: Counter| match &monitor {
        Some(monitor) => monitor.on_the_way(&ir, &[Counter::Original, reason], original.start),
        None => original.start,
    };
    let failures = Purpose::ALL.map(|purpose| {
        let next = to_original(Counter::Failed(purpose));
        probe.map_or(next, |probe| probe.note_failure(&ir, purpose, next))
    });
    let mut guard = Guard::new(ir.fork(), &change.program.model, &change.links, failures);
    if options.baseline {
        guard.require_non_negative(&(-1).into());
        guard.branch(Purpose::Size);
    }
    guard.emit_thresholds(thresholds(change).0, &timer.as_ref().map_or(Vec::new(), Timer::params));
    let is_short_first_run = timer.as_ref().map(|timer| timer.start(&mut guard, to_original(Counter::Timed)));
    guard.emit_checks();

    let is_verified = options.verify && verify::obstacle(change, machine).is_none();
    let verifier = is_verified.then(|| Verifier::new(&ir, &mut guard, change));
    let setting = Setting {
        change,
        options,
        has_fma: machine.has_fma,
        has_avx512: ir.is_x86() && machine.registers >= 32,
        monitor: monitor.as_ref(),
        verifier: verifier.as_ref(),
    };
    let versions = emit_versions(&setting, guard, is_short_first_run);

    let on_device = offload.map(|(own, attempt)| attempt.emit(&ir, &setting, own, probe));
    let ends = versions.iter().map(|version| (version.end, version.results.clone())).chain(on_device);
    let results = join(&ir, &ends.collect::<Vec<_>>());
    timer.as_ref().inspect(|timer| timer.stop(&ir, false));
    monitor.as_ref().inspect(|monitor| monitor.count(&ir, Counter::New));
    let rewound = verifier.as_ref().map(|verifier| verifier.rewind(&ir, &results, original.start));
    monitor.as_ref().inspect(|monitor| monitor.stop_clock(&ir));
    let new_end = ir.block();
    ir.jump(site.exit.1);

    ir.move_to(original.end);
    timer.as_ref().inspect(|timer| timer.stop(&ir, true));
    if let Some((verifier, rewound)) = verifier.as_ref().zip(rewound) {
        original.side_exits(site).for_each(|exit| verifier.abandon(&ir.before(exit.terminator())));
        verifier.compare(&ir, &rewound, &original.results(&ir, change), monitor.as_ref());
    }
    monitor.as_ref().inspect(|monitor| monitor.stop_clock(&ir));
    ir.jump(original.after);
    define_results(change, &results, new_end);

    versions.iter().for_each(|version| function.promote(&version.slots));
    let keeps_records = monitor.is_some() || timer.is_some() || is_verified || !change.wider.is_empty();
    Emitted {
        outlined: versions.iter().flat_map(|version| version.outline(function, &setting)).collect(),
        has_new_effects: keeps_records
            || change.offload.is_some()
            || change.program.needs_heap()
            || change.program.thread_threshold.is_some(),
        original,
    }
}

/// The baseline's thresholds that stand before all versions, and those that are its own. Too little work
/// is too little for each, but a shape that does not suit the baseline may suit the others.
fn thresholds(change: &Change) -> (&[Term], &[Term]) {
    let all = &change.program.thresholds;
    all.split_at(match change.wider.is_empty() {
        true => all.len(),
        false => usize::from(!all.is_empty() && !change.program.is_never_chosen()),
    })
}

/// Each wider version adds its own checks to the guard. If one fails, the next version is tried.
fn emit_versions<'a>(
    setting: &Setting<'a>,
    mut guard: Guard<'a>,
    is_short_first_run: Option<Value>,
) -> Vec<Version> {
    let (change, mut versions) = (setting.change, Vec::new());
    if !change.wider.is_empty() {
        guard.branch(Purpose::NoWrap);
        let hurries = is_short_first_run.filter(|_| !change.program.is_never_chosen());
        let vector_bits = cpu::vector_bits(&guard.ir, hurries.unwrap_or(guard.ir.truth(false)));
        for (extension, program) in &change.wider {
            let next = guard.ir.new_block("polly.narrower");
            let mut own = guard.fork(&program.model, &change.lifted, next);
            own.require(own.ir.at_most(own.ir.int(extension.vector_bits().into()), vector_bits));
            own.branch(Purpose::Size);
            own.emit_thresholds(&program.thresholds, &[]);
            own.emit_checks();
            versions.push(Version::emit(setting, own, program, Some(*extension)));
            guard.ir.move_to(next);
        }
    }
    guard.emit_thresholds(thresholds(change).1, &[]);
    versions.push(Version::emit(setting, guard, &change.program, change.extension));
    versions
}

/// Continues after all the versions, each of which ends in a block with its results. Returns the model's.
fn join(ir: &Ir, versions: &[(Block, Vec<Value>)]) -> Vec<Value> {
    let joined = ir.new_block("polly.new");
    for &(end, _) in versions {
        ir.move_to(end);
        ir.rejoin(joined);
    }
    let merge = |(index, result): (usize, &Value)| {
        ir.phi(result.ty(), &versions.iter().map(|(end, results)| (results[index], *end)).collect::<Vec<_>>())
    };
    versions[0].1.iter().enumerate().map(merge).collect()
}

fn is_merged_at_exit(result: Value, site: &Site) -> bool {
    result.is(Opcode::LLVMPHI) && result.block() == Some(site.exit.1)
}

/// Makes the code after the region see the new loops' results, when control comes from `end`.
fn define_results(change: &Change, results: &[Value], end: Block) {
    let (phis, others): (Vec<_>, Vec<_>) =
        change.links.results.iter().zip(results).partition(|(old, _)| is_merged_at_exit(**old, &change.site));
    phis.into_iter().for_each(|(phi, &new)| phi.add_incoming(new, end));
    others.into_iter().for_each(|(old, &new)| old.add_definition(new, end));
    change.links.later_releases.iter().for_each(|release| release.allow_null_argument());
}

/// The blocks around the original loops, in the order in which they run. `before` and `end` have no
/// terminators.
struct Fallback {
    before: Block,
    start: Block,
    end: Block,
    after: Block,
}

impl Fallback {
    fn set_aside(change: &Change) -> Self {
        let Site { entry, exit, latches, .. } = &change.site;
        latches.iter().for_each(|&latch| mark_loop(latch, false));
        // The new loops do not repeat the markers, so the objects must simply always be alive.
        for object in &change.links.scoped_objects {
            let markers: Vec<_> = object.users().filter(|user| user.is_lifetime_marker()).collect();
            markers.into_iter().for_each(Value::erase);
        }
        let (before, end) = (entry.0.split_edge(entry.1), exit.0.split_edge(exit.1));
        let (start, after) = (before.split_edge(entry.1), end.split_edge(exit.1));
        before.terminator().erase();
        end.terminator().erase();
        Self { before, start, end, after }
    }

    /// A new block on each of its other ways out.
    fn side_exits(&self, site: &Site) -> impl Iterator<Item = Block> {
        let edges =
            site.blocks.iter().flat_map(|&from| from.successors().into_iter().map(move |to| (from, to)));
        let is_single =
            |from: Block, to: Block| from.successors().iter().filter(|&&next| next == to).count() == 1;
        let exits =
            edges.filter(|&(from, to)| to != self.end && !site.blocks.contains(&to) && is_single(from, to));
        exits.collect::<Vec<_>>().into_iter().map(|(from, to)| from.split_edge(to))
    }

    /// The values that leave it, as seen at its end.
    fn results(&self, ir: &Ir, change: &Change) -> Vec<Value> {
        let at_end = |&result: &Value| match is_merged_at_exit(result, &change.site) {
            true => result.incoming_from(self.after).expect("the original leads there"),
            // It need not dominate the end: several nests can also be entered in their middle.
            false => ir.before(result.block().expect("an instruction").terminator()).variable(result).get(ir),
        };
        change.links.results.iter().map(at_end).collect()
    }
}
