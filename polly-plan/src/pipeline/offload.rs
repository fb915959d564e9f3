//! The stages that a region goes through a second time, for a GPU.

use super::choice::{rejected, stop};
use super::{Findings, Job};
use crate::check;
use crate::interop::notation::Parameters;
use crate::lower::{self, Program};
use crate::model::Model;
use crate::schedule::device::{self, Estimate, Rival};
use crate::simplify::dead;
use crate::verdict::Stop;
use crate::{budget, dependences, explain, simplify};

pub struct DevicePlan {
    /// Loops on the host, with kernels inside.
    pub program: Program,
    /// None if any size is to be offloaded.
    pub estimate: Option<Estimate>,
    pub notes: Vec<String>,
}

/// From a model as it was lifted to proved kernels.
pub fn plan_for_device(job: &Job, mut model: Model, rival: &Rival) -> Result<DevicePlan, Stop> {
    let isl = job.isl();
    simplify::simplify(&mut model, &isl, true)?;
    let parameters = Parameters::of(&model);
    job.apply_context(&mut model, &parameters, &mut Findings::default())?;
    // A value that leaves the nest would otherwise keep all the iterations that assign it in order.
    if !model.results.is_empty() {
        dead::remove_dead_instances(&job.isl(), &mut model);
    }
    let dependences = dependences::compute(&model)?;
    let (plan, estimate) = device::map(&model, &dependences, rival, job.options)?;
    let verified = check::verify(&isl, &model, plan).map_err(|fault| stop(fault, rejected))?;
    print(job, job.options.print.schedule, "schedule", || {
        explain::show_plan(verified.model(), verified.plan())
    });

    let notes = verified.plan().notes.clone();
    let program = lower::lower(verified)?;
    print(job, job.options.print.ast, "loops", || program.to_string());
    Ok(DevicePlan { program, estimate, notes })
}

fn print(job: &Job, is_wanted: bool, title: &str, text: impl FnOnce() -> String) {
    if is_wanted {
        eprint!("polly-rs: {}: {title} for a GPU\n{}", job.place, budget::aside(text));
    }
}
