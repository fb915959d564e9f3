//! Picks the regions of a function: each outermost nest if it can be modelled, else the nests inside
//! it, and runs of neighbours where they fuse.

mod interest;
mod offload;
mod variants;

use std::borrow::Cow;

pub use interest::has_candidate;
use interest::{is_copy, is_of_interest, is_written_copy};
use llvm_bridge::{Block, Location, TypeKind, Value};
pub use offload::order_of_emission;
use polly_plan::budget;
use polly_plan::interop::jscop::Identity;
use polly_plan::machine::Machine;
use polly_plan::model::Model;
use polly_plan::options::Options;
use polly_plan::pipeline::{Findings, Job, plan_region};
use polly_plan::verdict::{Exclusion, Refusal, Stop};
use polly_records::{Outcome, Verdict};

use super::panics;
use super::verdicts::{self, Subject};
pub use crate::codegen::Change;
use crate::codegen::profile::PROFILED;
use crate::codegen::{Rounding, Site, is_bound_to_thread};
use crate::frontend::cfg::{BlockId, Cfg};
use crate::frontend::region::{DONE, Region, is_side_copy};
use crate::frontend::{self, Links, Source};
use crate::source::{describe, function_name, is_library, users_frame};

const MOST_FUSED_NESTS: usize = 8;
const VECTORIZE: &str = "llvm.loop.vectorize.enable";

/// What becomes of a region.
pub struct Choice {
    pub outcome: Result<Change, Stop>,
    pub region: Region,
    /// Where each of its nests starts, and its position among the function's loops.
    pub locations: Vec<Option<Location>>,
    pub ordinals: Vec<usize>,
    /// The model of a nest that gained nothing, but might with wider vectors.
    unused: Option<(Model, Links)>,
    /// The instruction at fault.
    culprit: Option<Value>,
    /// None if nobody asks, or if the loop is a library's and stays as it is.
    pub verdict: Option<Verdict>,
    /// For `-polly-detect-keep-going`.
    pub other_obstacles: Vec<Verdict>,
    /// Original loops for LLVM's vectorizer to take.
    pub parallel_latches: Vec<Block>,
    pub loop_remarks: Vec<(Option<Location>, String)>,
    pub warnings: Vec<String>,
}

/// What is known of a region that was tried, whatever became of it.
#[derive(Default)]
struct Evidence {
    findings: Findings,
    links: Links,
    lifted: Option<Model>,
}

impl Choice {
    pub fn leave_alone(&mut self, reason: &str) {
        self.outcome = Err(Stop::no_gain(reason));
        self.verdict = Some(verdicts::plain(Outcome::LeftAlone, reason));
    }

    /// Independence holds only under the guard, so this is a hint, after which LLVM makes its own tests.
    pub fn annotate(&self) {
        self.parallel_latches.iter().for_each(|latch| latch.add_loop_property(VECTORIZE, Some((1, 1))));
    }
}

pub struct Selector<'a> {
    source: &'a Source<'a>,
    cfg: &'a Cfg,
    machine: &'a Machine,
    options: &'a Options,
    wants_verdicts: bool,
    steps_left: u64,
    growth_left: usize,
    changed_nests: usize,
    exclusion: Option<Exclusion>,
}

impl<'a> Selector<'a> {
    pub fn new(
        source: &'a Source<'a>,
        machine: &'a Machine,
        options: &'a Options,
        wants_verdicts: bool,
    ) -> Self {
        // A routine with many variants of one nest, as a BLAS has, is large to begin with.
        let size: usize = source.function.blocks().map(|block| block.instructions().count()).sum();
        let long: usize = source
            .cfg
            .outermost
            .iter()
            .map(|&nest| long_size(source.cfg, &Region::of_nest(source.cfg, nest)))
            .sum();
        let growth = budget::FUNCTION_GROWTH + (8 * size).min(budget::FUNCTION_GROWTH / 2) + long;
        let growth_left = options.scale(growth as u64) as usize;
        Self {
            source,
            cfg: source.cfg,
            machine,
            options,
            wants_verdicts,
            steps_left: options.scale(budget::FUNCTION_STEPS + long as u64 * budget::STEPS_AN_INSTRUCTION),
            growth_left,
            changed_nests: 0,
            exclusion: None,
        }
    }

    pub fn refuse_all(self, exclusion: Exclusion) -> Vec<Choice> {
        Self { exclusion: Some(exclusion), ..self }.select()
    }

    /// In the order in which they run.
    pub fn select(mut self) -> Vec<Choice> {
        let mut choices = self.among(&self.cfg.outermost);
        choices.sort_by_key(|choice| choice.0);
        let mut choices: Vec<_> = choices.into_iter().map(|choice| choice.1).collect();
        self.add_variants(&mut choices);
        choices
    }

    fn among(&mut self, siblings: &[BlockId]) -> Vec<(BlockId, Choice)> {
        let cfg = self.cfg;
        let is_open = |&&header: &&BlockId| {
            !cfg.latches(header)
                .any(|latch| [DONE, PROFILED].iter().any(|name| latch.loop_property(name).is_some()))
                && !is_side_copy(cfg, header)
        };
        let mut choices: Vec<_> = siblings
            .iter()
            .filter(is_open)
            .map(|&header| (header, self.choose(&Region::of_nest(cfg, header))))
            .collect();
        let mut index = 0;
        while index < choices.len() {
            if let Some((region, fused)) = self.fuse(choices[index].0, &choices) {
                choices[index].1 = fused;
                choices.retain(|choice| !region.nests[1..].contains(&choice.0));
            }
            index += 1;
        }
        for index in 0..choices.len() {
            let (header, choice) = &choices[index];
            let children = &cfg.loops[header].children;
            let looks_inside = match &choice.outcome {
                Err(Stop::Refused(refusal, _)) => *refusal != Refusal::Pragma,
                // The sweeps of a time loop may still fuse.
                Err(Stop::NoGain(_)) => {
                    choice.region.nests.len() == 1
                        && children.iter().filter(|child| cfg.loops[child].height > 1).count() > 1
                }
                _ => false,
            };
            if looks_inside {
                let inner = self.among(children);
                let is_repeat = |inner: &Choice| self.repeats(&choices[index].1, inner);
                let news: Vec<_> = inner.into_iter().filter(|(_, inner)| !is_repeat(inner)).collect();
                choices.extend(news);
            }
        }
        choices
    }

    /// Whether a loop is just one more level of the refused nest around it, with no verdict of its own.
    fn repeats(&self, outer: &Choice, inner: &Choice) -> bool {
        let culprit = outer.culprit.and_then(|culprit| self.cfg.block_of(culprit));
        let has_culprit = culprit.is_some_and(|block| inner.region.contains(block));
        let is_same = match (&outer.outcome, &inner.outcome) {
            (Err(Stop::Refused(outer, _)), Err(Stop::Refused(inner, _))) => {
                outer == inner && (has_culprit || culprit.is_none())
            }
            // Its verdict covers what is inside it.
            (Err(Stop::NoGain(_)), Err(Stop::Refused(..) | Stop::NoGain(_))) => {
                return inner.loop_remarks.is_empty();
            }
            (_, Err(Stop::NoGain(_))) => has_culprit && self.cfg.loops[&inner.region.nests[0]].height == 1,
            _ => false,
        };
        // A nest that was inlined from another function is a nest of its own in the source.
        let function = |choice: &Choice| choice.locations[0].map(Location::function_name);
        is_same
            && function(outer) == function(inner)
            && self.cfg.loops[&outer.region.nests[0]].children == inner.region.nests
            && inner.loop_remarks.is_empty()
    }

    /// Those in the loop's own body come first, since the nests inside get their own verdicts.
    fn obstacles(&self, region: &Region) -> Vec<(Refusal, Option<Value>)> {
        if let Some(exclusion) = self.exclusion {
            return vec![(Refusal::Function(exclusion), None)];
        }
        let (host, cfg) = (self.source.host, self.cfg);
        let mut obstacles = region.obstacles(host, cfg, self.options.keep_going);
        if !obstacles.is_empty() && !self.options.keep_going {
            let mut own = region.clone();
            own.blocks.retain(|&id| cfg.nodes[id].header == Some(region.nests[0]));
            let in_own_body = own.obstacles(host, cfg, false).into_iter().find(|(_, at)| at.is_some());
            obstacles = in_own_body.map_or(obstacles, |obstacle| vec![obstacle]);
        }
        obstacles
    }

    /// The longest run of nests from this one that is better off fused.
    fn fuse(&mut self, first: BlockId, alone: &[(BlockId, Choice)]) -> Option<(Region, Choice)> {
        let is_sweep = |header: &BlockId| {
            let outcome = alone.iter().find(|choice| choice.0 == *header).map(|choice| &choice.1.outcome);
            let is_plain = outcome.is_some_and(|outcome| {
                outcome.as_ref().map_or_else(
                    |stop| matches!(stop, Stop::NoGain(_)),
                    |change| change.program.buffers.is_empty() || self.options.greedy_fusion,
                )
            });
            let is_copied_row = self.cfg.loops[header].source_height > 1;
            let follows_as_copy = *header != first && is_copy(self.cfg, *header);
            is_plain && (is_copied_row || follows_as_copy || is_of_interest(self.cfg, *header, self.options))
        };
        let runs =
            std::iter::successors(Some(Region::of_nest(self.cfg, first)), |region| region.extended(self.cfg));
        let runs: Vec<_> = runs
            .take(MOST_FUSED_NESTS)
            .take_while(|region| region.nests.iter().all(is_sweep))
            .skip(1)
            .collect();
        // An order from elsewhere is for single nests, as the source has them.
        let is_automatic = self.options.has_own_order();
        let is_final = |choice: &Choice| matches!(choice.outcome, Ok(_) | Err(Stop::Bug(_)));
        runs.into_iter()
            .rev()
            .filter(|_| is_automatic)
            .map(|region| (self.choose(&region), region))
            .find(|found| is_final(&found.0))
            .map(|(choice, region)| (region, choice))
    }

    fn location(&self, header: BlockId) -> Option<Location> {
        self.own_location(header).map(users_frame)
    }

    fn own_location(&self, header: BlockId) -> Option<Location> {
        let own = self.cfg.latches(header).find_map(Block::loop_location);
        own.or_else(|| {
            self.cfg
                .latches(header)
                .map(Block::terminator)
                .chain(self.cfg.instructions(&[header]))
                .find_map(|instruction| instruction.location().filter(|at| at.line() > 0))
        })
    }

    fn choose(&mut self, region: &Region) -> Choice {
        let locations: Vec<_> = region.nests.iter().map(|&header| self.location(header)).collect();
        let (mut obstacles, mut evidence) = (self.obstacles(region).into_iter(), Evidence::default());
        let (outcome, culprit) = match obstacles.next() {
            Some((refusal, at)) => (Err(refusal.into()), at),
            None => self.attempt(region, locations[0], &mut evidence),
        };
        let subject = Subject::new(self.source, region, locations[0]);
        let stop =
            outcome.as_ref().err().filter(|stop| self.wants_verdicts && self.is_users(region, stop, culprit));
        let verdict = stop.map(|stop| match stop {
            Stop::Refused(refusal, _) => subject.refused(refusal, culprit),
            Stop::NoGain(idle) => subject.left_alone(idle, &evidence.links, evidence.lifted.as_ref()),
            Stop::BadInput(_) | Stop::Bug(_) => verdicts::plain(Outcome::NotOptimized, stop.to_string()),
        });
        let other_obstacles = obstacles.map(|(refusal, at)| subject.refused(&refusal, at)).collect();
        let findings = evidence.findings;
        // Counters beyond the region's headers stand for `memset` and the like.
        let loops = findings
            .loops
            .iter()
            .filter_map(|own| Some((region.headers(self.cfg).nth(own.counter.index())?, own)));
        let hinted = loops
            .clone()
            .filter(|(header, own)| outcome.is_err() && own.suits_vectorizer && self.takes_hint(*header));
        Choice {
            parallel_latches: hinted.flat_map(|entry| self.cfg.latches(entry.0)).collect(),
            loop_remarks: loops.map(|(header, own)| (self.location(header), own.remark.clone())).collect(),
            warnings: findings.warnings,
            unused: evidence
                .lifted
                .filter(|_| matches!(&outcome, Err(Stop::NoGain(idle)) if idle.is_scalar))
                .map(|model| (model, evidence.links)),
            outcome,
            region: region.clone(),
            locations,
            ordinals: region.nests.iter().map(|&header| self.ordinal(header)).collect(),
            culprit,
            verdict,
            other_obstacles,
        }
    }

    /// Not so a loop of a library, nor one that was inlined from there with its allocation, as in a destructor.
    fn is_users(&self, region: &Region, stop: &Stop, culprit: Option<Value>) -> bool {
        let in_library = |at: Option<Location>| at.as_ref().is_some_and(is_library);
        let is_container = matches!(stop, Stop::Refused(Refusal::Allocation, _))
            && in_library(culprit.and_then(Value::location))
            && in_library(self.own_location(region.nests[0]));
        // An earlier run of the pass has spoken of it, before it held new loops and their guard.
        let is_known = region.has_property(self.cfg, DONE);
        !is_container
            && !is_known
            && !is_written_copy(self.cfg, region.nests[0])
            && !in_library(self.location(region.nests[0]))
    }

    /// The hint would let LLVM reorder a floating-point recurrence, and must not overrule a pragma.
    fn takes_hint(&self, header: BlockId) -> bool {
        let is_decided = |latch: Block| {
            [VECTORIZE, "llvm.loop.vectorize.width", "llvm.loop.isvectorized"]
                .iter()
                .any(|name| latch.loop_property(name).is_some())
        };
        !self.cfg.latches(header).any(is_decided)
            && self.cfg.nodes[header]
                .block
                .phis()
                .all(|phi| matches!(phi.ty().kind(), TypeKind::Int(_) | TypeKind::Pointer { .. }))
    }

    /// Why the region is not worth a model.
    fn dismiss(&self, region: &Region) -> Result<(), Stop> {
        if self.machine.pointer_bits != 64 {
            return Err(Refusal::Target("a target whose pointers are not 64 bits wide").into());
        }
        if region.has_property(self.cfg, DONE) {
            return Err(Stop::no_gain("its inner loops were optimized earlier"));
        }
        if region.nests.len() == 1 && !is_of_interest(self.cfg, region.nests[0], self.options) {
            return Err(Stop::no_gain("a single loop has no other order, and LLVM's vectorizer comes next"));
        }
        Ok(())
    }

    fn options_for(&self, region: &Region) -> Cow<'a, Options> {
        if self.options.parallel
            && is_bound_to_thread(self.source.host, self.cfg.instructions(&region.blocks))
        {
            Cow::Owned(Options { parallel: false, ..self.options.clone() })
        } else {
            Cow::Borrowed(self.options)
        }
    }

    fn ordinal(&self, header: BlockId) -> usize {
        self.cfg.loops.keys().filter(|&&other| other <= header).count()
    }

    fn job<'b>(&'b self, region: &Region, options: &'b Options, place: &'b str) -> Job<'b> {
        let identity = Identity {
            function: self.source.host.function().as_value().name(),
            ordinal: self.ordinal(region.nests[0]),
            location: self.location(region.nests[0]).map(|at| format!("{}:{}", at.file().0, at.line())),
        };
        Job { machine: self.machine, options, place, identity, must_fuse: region.nests.len() > 1 }
    }

    /// The region's name in logs and in the monitor's report.
    fn place(&self, region: &Region, location: Option<Location>) -> String {
        let (ordinal, shown) = (self.ordinal(region.nests[0]), function_name(self.source.host.function()));
        location.map_or(format!("{shown}#{ordinal}"), |at| format!("{} ({shown})", describe(at)))
    }

    fn attempt(
        &mut self,
        region: &Region,
        location: Option<Location>,
        evidence: &mut Evidence,
    ) -> (Result<Change, Stop>, Option<Value>) {
        let place = self.place(region, location);
        let Evidence { findings, links, lifted } = evidence;
        let more = long_size(self.cfg, region) as u64 * budget::STEPS_AN_INSTRUCTION;
        let steps = self.steps_left.min(self.options.scale(budget::NEST_STEPS.max(more)));
        let (planned, spent) = budget::with_steps(steps, || {
            panics::catch(|| {
                self.dismiss(region)?;
                if self.growth_left < budget::crowding(self.changed_nests) {
                    return Err(Refusal::OverBudget("code growth").into());
                }
                let options = self.options_for(region);
                let job = self.job(region, &options, &place);
                let model;
                (model, *links) = frontend::lift(self.source, region, self.options.has_own_order());
                // Once the steps have run out, any other complaint is only a consequence.
                model
                    .and_then(|model| plan_region(&job, lifted.insert(model).clone(), findings))
                    .or_else(|stop| budget::check().map_err(Stop::from).and(Err(stop)))
            })
        });
        self.steps_left -= spent;
        log::info!(
            "{place}: {} after {spent} steps",
            planned
                .as_ref()
                .map_or_else(Stop::to_string, |planned| format!("about {} instructions", planned.0.size()))
        );
        let culprit =
            if let Err(Stop::Refused(_, Some(at))) = &planned { Some(links.value(*at)) } else { None };
        let change = planned.and_then(|(program, notes)| {
            let limit = self.growth_left.min(self.options.scale(budget::NEST_GROWTH as u64) as usize);
            if program.size() > limit {
                return Err(Refusal::OverBudget("code growth").into());
            }
            self.changed_nests += 1;
            self.growth_left =
                (self.growth_left - program.size()).saturating_sub(budget::crowding(self.changed_nests));
            let lifted = lifted.take().expect("it was planned");
            Ok(Change::new(self.site(region), std::mem::take(links), lifted, program, notes))
        });
        (change, culprit)
    }

    fn site(&self, region: &Region) -> Site {
        let location = self.location(region.nests[0]);
        let (place, function_name) =
            (self.place(region, location), self.source.host.function().as_value().name());
        let (first, last) = (region.nests[0], region.nests[region.nests.len() - 1]);
        let edge = |(from, to): (BlockId, BlockId)| (self.cfg.nodes[from].block, self.cfg.nodes[to].block);
        let (entry, exit) = (
            self.cfg.entry_and_latch(first).expect("it was modelled").0,
            self.cfg.main_exit(last).expect("it was modelled"),
        );
        let latches = region.headers(self.cfg).flat_map(|header| self.cfg.latches(header)).collect();
        let location = location
            .or_else(|| self.cfg.instructions(&region.blocks).find_map(|instruction| instruction.location()));
        let blocks = region.blocks.iter().map(|&id| self.cfg.nodes[id].block).collect();
        let rounding =
            Rounding::of(self.source.host, self.cfg.instructions(&region.blocks), self.machine.has_fma);
        Site {
            entry: edge((entry, first)),
            exit: edge(exit),
            blocks,
            latches,
            location,
            place,
            function_name,
            rounding,
        }
    }
}

/// The instructions of a single long nest that may be modelled. Zero for any other region.
fn long_size(cfg: &Cfg, region: &Region) -> usize {
    let size = cfg.instructions(&region.blocks).count();
    if region.nests.len() == 1 && (budget::LONG_NEST..=budget::NEST_INSTRUCTIONS).contains(&size) {
        size
    } else {
        0
    }
}
