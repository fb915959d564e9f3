//! The stages that one region goes through.

mod choice;
mod job;
mod observer;
mod offload;
mod printer;

use choice::Chooser;
pub use job::{Findings, Job};
pub use observer::{Observer, StageEnd};
pub use offload::{DevicePlan, plan_for_device};
use printer::Printer;

use crate::interop::notation::Parameters;
use crate::lower::{self, Program};
use crate::model::Model;
use crate::options::Stage;
use crate::verdict::Stop;
use crate::{dependences, simplify};

/// The new loops, and notes on what was done.
pub type Planned = Result<(Program, Vec<String>), Stop>;

/// From a model as it was lifted to proved new loops.
pub fn run(job: &Job, mut model: Model, findings: &mut Findings, observer: &mut dyn Observer) -> Planned {
    let isl = job.isl();
    observer.notify(StageEnd::Lifted(&model));

    job.reach(Stage::Model)?;
    simplify::simplify(&mut model, &isl, job.options.has_own_order())?;
    let parameters = Parameters::of(&model);
    job.apply_context(&mut model, &parameters, findings)?;
    // This speaks of the original loops, so it comes before any instance is removed.
    findings.loops = job.classify_loops(&model)?;
    job.restructure(&mut model, &isl)?;
    let removal = job.remove_dead_instances(&mut model);
    removal.note().inspect(|_| log::debug!("used simplify/dead"));
    observer.notify(StageEnd::Simplified(&model, &parameters));

    job.reach(Stage::Dependences)?;
    let dependences = dependences::compute(&model)?;
    observer.notify(StageEnd::Analyzed(&model, &dependences));

    job.reach(Stage::Schedule)?;
    let verified = Chooser { job, isl, model, parameters, dependences: &dependences, removal }.choose()?;
    observer.notify(StageEnd::Proved(&verified));

    let notes = verified.plan().notes.iter().cloned().chain(removal.note()).collect();
    let program = lower::lower(verified)?;
    observer.notify(StageEnd::Lowered(&program));

    job.reach(Stage::Codegen)?;
    job.admit(&program)?;
    Ok((program, notes))
}

/// [`run`], with the output that the job's options ask for.
pub fn plan_region(job: &Job, model: Model, findings: &mut Findings) -> Planned {
    let mut printer = Printer::new(job);
    let planned = run(job, model, findings, &mut printer);
    printer.finish(&planned)?;
    planned
}
