//! The stages that one region goes through.

use crate::check::{self, Fault};
use crate::lower::{self, Program};
use crate::model::Model;
use crate::options::{Options, Stage};
use crate::target::Target;
use crate::verdict::{Refusal, Stop};
use crate::{budget, dependences, schedule, simplify};

/// What the pipeline needs to know about a region besides its model.
pub struct Job<'a> {
    pub target: &'a Target,
    pub options: &'a Options,
    /// For people.
    pub place: &'a str,
    /// Several nests, of interest only if they fuse.
    pub must_fuse: bool,
}

impl Job<'_> {
    fn print(&self, is_wanted: bool, title: &str, text: impl FnOnce() -> String) {
        if is_wanted {
            eprint!("polly-rs: {}: {title}\n{}", self.place, text());
        }
    }

    fn reach(&self, stage: Stage) -> Result<(), Stop> {
        if self.options.last_stage < stage {
            Err(Stop::NoGain("the pass was told to stop early".to_owned()))
        } else {
            Ok(())
        }
    }
}

/// The new loops, and notes on what was done.
pub fn plan_region(job: &Job, mut model: Model) -> Result<(Program, Vec<String>), Stop> {
    let (options, print) = (job.options, &job.options.print);
    let isl = isl::Ctx::new(budget::scaled(budget::ISL_OPERATIONS, options));
    job.print(print.detect && !job.must_fuse, "can be modelled", String::new);
    job.reach(Stage::Model)?;
    log::trace!("as lifted:\n{model}");
    simplify::simplify(&mut model, &isl)?;
    job.print(print.scops, "model", || model.to_string());

    job.reach(Stage::Dependences)?;
    let dependences = dependences::compute(&model)?;

    job.reach(Stage::Schedule)?;
    let plan = schedule::search(&mut model, &dependences, job.target, options, job.must_fuse)?;
    let notes = plan.notes.clone();
    let verified = check::verify(&isl, &model, plan).map_err(|fault| match fault {
        Fault::Wrong(what) => Stop::Bug(format!("the checker rejected the plan: {what}")),
        Fault::Isl(error) => error.into(),
    })?;
    let program = lower::lower(model, &verified)?;
    job.print(print.ast, "new loops", || program.to_string());

    job.reach(Stage::Codegen)?;
    if program.needs_heap() && !job.target.has_heap {
        return Err(Refusal::Unsupported("scratch memory, in a program without malloc,".to_owned()).into());
    }
    Ok((program, notes))
}
