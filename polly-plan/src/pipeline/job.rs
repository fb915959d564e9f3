//! A region's circumstances, and the small stages that only its options or its machine call for.

use isl::Ctx;

use crate::explain::{self, LoopFinding};
use crate::interop::context;
use crate::interop::jscop::Identity;
use crate::interop::notation::Parameters;
use crate::lower::Program;
use crate::machine::Machine;
use crate::math::exact::ParameterSet;
use crate::model::Model;
use crate::options::{Options, Stage};
use crate::simplify::dead::{self, Removal};
use crate::verdict::{Refusal, Stop};
use crate::{budget, dependences, simplify};

/// What the pipeline needs to know about a region besides its model.
pub struct Job<'a> {
    pub machine: &'a Machine,
    pub options: &'a Options,
    /// For people.
    pub place: &'a str,
    pub identity: Identity,
    /// Several nests, of interest only if they fuse.
    pub must_fuse: bool,
}

/// What was learned about a region, whatever becomes of it.
#[derive(Default)]
pub struct Findings {
    pub loops: Vec<LoopFinding>,
    pub warnings: Vec<String>,
}

impl Job<'_> {
    pub(super) fn isl(&self) -> Ctx {
        Ctx::new(self.options.scale(budget::ISL_OPERATIONS))
    }

    pub(super) fn reach(&self, stage: Stage) -> Result<(), Stop> {
        if self.options.last_stage < stage {
            Err(Stop::no_gain("the pass was told to stop early"))
        } else {
            Ok(())
        }
    }

    /// The user's set speaks of single nests. Several together number their parameters differently.
    pub(super) fn apply_context(
        &self,
        model: &mut Model,
        parameters: &Parameters,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let Some(text) = self.options.context.as_ref().filter(|_| !self.must_fuse) else { return Ok(()) };
        if !context::trust(&ParameterSet::parse(text).map_err(Stop::BadInput)?, model, parameters)? {
            let expected = parameters.legend(model);
            findings.warnings.push(format!("{}: -polly-context is ignored; expected {expected}", self.place));
        }
        Ok(())
    }

    pub(super) fn classify_loops(&self, model: &Model) -> Result<Vec<LoopFinding>, Stop> {
        if !self.options.annotate_parallel_loops {
            return Ok(Vec::new());
        }
        Ok(explain::classify_loops(model, &dependences::compute(model)?))
    }

    pub(super) fn restructure(&self, model: &mut Model, isl: &Ctx) -> Result<(), Stop> {
        if self.options.has_own_order() { simplify::restructure(model, isl) } else { Ok(()) }
    }

    pub(super) fn remove_dead_instances(&self, model: &mut Model) -> Removal {
        match self.options.remove_dead_instances {
            true => dead::remove_dead_instances(&self.isl(), model),
            false => Removal::Nothing,
        }
    }

    /// Refuses a program that needs what the machine lacks.
    pub(super) fn admit(&self, program: &Program) -> Result<(), Stop> {
        if program.needs_heap() && !self.machine.has_heap {
            return Err(Refusal::Target("scratch memory, in a program without malloc,").into());
        }
        Ok(())
    }
}
