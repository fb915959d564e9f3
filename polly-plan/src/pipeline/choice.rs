//! Where a region's plan comes from: a JScop file, isl's scheduler, or ours. Each goes through the
//! checker.

use isl::Ctx;

use super::Job;
use crate::check::{self, Fault, Verified};
use crate::dependences::Dependence;
use crate::interop::jscop::{self, Script};
use crate::interop::notation::Parameters;
use crate::interop::order::{self, Timed};
use crate::math::{Aff, Var};
use crate::model::Model;
use crate::simplify::dead::Removal;
use crate::verdict::Stop;
use crate::{budget, schedule};

const STEEPEST_ORDER: i64 = 4;

/// A region that is ready to be scheduled.
pub struct Chooser<'a> {
    pub job: &'a Job<'a>,
    pub isl: Ctx,
    pub model: Model,
    pub parameters: Parameters,
    pub dependences: &'a [Dependence],
    pub removal: Removal,
}

impl Chooser<'_> {
    pub fn choose(mut self) -> Result<Verified, Stop> {
        let (job, options) = (self.job, self.job.options);
        let script = if options.import { Script::find(&job.identity, options)? } else { None };
        if options.export {
            budget::aside(|| jscop::export(&self.model, &self.parameters, &job.identity, options))?;
        }
        if let Some(script) = script {
            let imported = jscop::import(&self.isl, &script, &mut self.model, &self.parameters)?;
            let mut note = format!("took the schedule from {}", script.path.display());
            if imported.changed_accesses > 0 {
                note += &format!(", and trusted it to change {} of the accesses", imported.changed_accesses);
            }
            return self.realize(imported.order, note, |what| {
                script.blame(format!("the schedule is illegal: {what}"))
            });
        }
        if options.isl_scheduler && options.reschedule {
            return self.ask_isl(options.process_unprofitable);
        }
        let plan = match schedule::search(&self.model, self.dependences, job.machine, options, job.must_fuse)
        {
            // The cost model sees only the instances that are left.
            Err(Stop::NoGain(_)) if self.removal == Removal::Most && !job.must_fuse => {
                return self.realize(order::of_source(&self.model), "kept the order".to_owned(), rejected);
            }
            searched => searched?,
        };
        let is_idle =
            options.process_unprofitable && options.reschedule && order::is_source_order(&self.model, &plan);
        let verified = check::verify(&self.isl, &self.model, plan).map_err(|fault| stop(fault, rejected))?;
        if !is_idle || job.must_fuse {
            return Ok(verified);
        }
        match self.ask_isl(false) {
            Err(Stop::NoGain(_) | Stop::Refused(..)) => Ok(verified),
            found => found,
        }
    }

    fn ask_isl(&mut self, takes_source_order: bool) -> Result<Verified, Stop> {
        let isl = Ctx::new(self.job.options.scale(budget::ISL_SCHEDULER_OPERATIONS));
        let order = order::from_isl_scheduler(&isl, &mut self.model, &self.parameters, self.dependences)
            .map_err(|error| match error {
                isl::Error::Failed(reason) => {
                    Stop::no_gain(format!("isl's scheduler gave no order: {reason}"))
                }
                isl::Error::Quota => error.into(),
            })?;
        // The loops of such an order would mostly visit points at which nothing runs.
        let is_steep =
            |form: &Aff| form.terms().iter().any(|term| term.0.is_counter() && term.1.abs() > STEEPEST_ORDER);
        // A parameter may be a far origin, and not a size.
        let is_shifted = |form: &Aff| form.vars().any(Var::is_param);
        let has_gaps = |timed: &Timed| {
            timed.time.iter().chain(&timed.piece.splits).any(is_steep) || timed.time.iter().any(is_shifted)
        };
        let sparse = || Stop::no_gain("isl's scheduler found only an order with large gaps");
        if order.iter().any(has_gaps) {
            return Err(sparse());
        }
        let verified = self.realize(order, "took the order from isl's scheduler".to_owned(), rejected)?;
        if verified.plan().root.leaves().iter().any(|leaf| leaf.loops().count() > verified.model().depth()) {
            return Err(sparse());
        }
        if !takes_source_order
            && self.removal < Removal::Most
            && order::is_source_order(&self.model, verified.plan())
        {
            return Err(Stop::no_gain("isl's scheduler keeps the order of its loops"));
        }
        Ok(verified)
    }

    fn realize(
        &mut self,
        order: Vec<Timed>,
        note: String,
        blame: impl FnOnce(String) -> Stop,
    ) -> Result<Verified, Stop> {
        order::realize(&self.isl, &mut self.model, order, note, self.job.machine, self.job.options)
            .map_err(|fault| stop(fault, blame))
    }
}

pub(super) fn stop(fault: Fault, blame: impl FnOnce(String) -> Stop) -> Stop {
    match fault {
        Fault::Wrong(what) => blame(what),
        Fault::Isl(error) => error.into(),
    }
}

pub(super) fn rejected(what: String) -> Stop {
    Stop::Bug(format!("the checker rejected the plan: {what}"))
}
