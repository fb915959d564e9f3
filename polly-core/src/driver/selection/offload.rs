//! Gives regions a version for a GPU, once their versions for the CPU are settled.
//!
//! Those stay exactly as they would be without it. A nest that gains nothing on the CPU may still gain
//! here, and keeps its original as its only other version.

use polly_plan::budget;
use polly_plan::options::Stage;
use polly_plan::verdict::Stop;

use super::{Change, Choice, Selector};
use crate::codegen::gpu::{self, Obstacle, Offload};
use crate::driver::{panics, verdicts};
use crate::frontend;
use crate::frontend::region::Region;

/// Instructions of kernels, for one nest and for one function.
const NEST_KERNELS: u64 = 20_000;
const FUNCTION_KERNELS: u64 = 60_000;

impl Selector<'_> {
    /// Returns why choices stay on the CPU, each with its position. It has budgets of its own.
    pub fn offload(mut self, choices: &mut [Choice]) -> Vec<(usize, Obstacle)> {
        self.growth_left = self.options.scale(FUNCTION_KERNELS) as usize;
        let mut obstacles = Vec::new();
        for (position, choice) in choices.iter_mut().enumerate() {
            let is_candidate = match &choice.outcome {
                Ok(_) => true,
                Err(Stop::NoGain(_)) => self.dismiss(&choice.region).is_ok(),
                Err(_) => false,
            };
            if !is_candidate || self.options.last_stage < Stage::Codegen {
                continue;
            }
            let steps = self.steps_left.min(self.options.scale(budget::NEST_STEPS));
            let (outcome, spent) =
                budget::with_steps(steps, || panics::catch(|| Ok(self.add_offload(choice))));
            self.steps_left -= spent;
            let obstacle = outcome.unwrap_or_else(|bug| Err(bug.into())).err();
            if let Ok(change) = &mut choice.outcome {
                change.notes.extend(change.offload.as_ref().map(Offload::note));
                change.notes.extend(obstacle.as_ref().and_then(Obstacle::note));
                choice.verdict = Some(verdicts::optimized(change));
            }
            obstacles.extend(obstacle.map(|obstacle| (position, obstacle)));
        }
        obstacles
    }

    fn add_offload(&mut self, choice: &mut Choice) -> Result<(), Obstacle> {
        gpu::admit_function(self.source.function, self.machine)?;
        if !self.options.has_own_order() {
            return Err(Obstacle::ForeignOrder);
        }
        match &mut choice.outcome {
            Ok(change) => change.offload = Some(self.plan_offload(&choice.region, change)?),
            Err(_) => {
                let (lifted, links) = frontend::lift(self.source, &choice.region, true);
                let mut change = Change::without_version(self.site(&choice.region), links, lifted?);
                change.notes.push("left alone on the CPU".to_owned());
                change.offload = Some(self.plan_offload(&choice.region, &change)?);
                choice.outcome = Ok(change);
            }
        }
        Ok(())
    }

    fn plan_offload(&mut self, region: &Region, change: &Change) -> Result<Offload, Obstacle> {
        let room = self.growth_left.min(self.options.scale(NEST_KERNELS) as usize);
        let job = self.job(region, self.options, &change.site.place);
        let planned =
            Offload::plan(self.source, &job, &change.lifted, &change.links, gain_on_cpu(change), room);
        // Once the steps have run out, any other complaint is only a consequence.
        budget::check().map_err(Stop::from)?;
        planned.inspect(|offload| self.growth_left -= offload.size())
    }
}

/// That of the fastest version, over the original.
fn gain_on_cpu(change: &Change) -> f64 {
    let Some(baseline) = change.program.prediction else { return 1.0 };
    let predictions = change.wider.iter().filter_map(|(_, program)| program.prediction).chain([baseline]);
    predictions.map(|own| own.against(baseline).cached).fold(1.0, f64::max)
}

/// The positions of the choices, in the order in which to emit them: last first, since a later region may
/// use an earlier one's values. A nest that only a GPU takes may hold changed ones, and goes before them.
pub fn order_of_emission(choices: &[Choice]) -> Vec<usize> {
    let key = |position: &usize| {
        let holds = |outer: &usize| {
            choices[*outer].outcome.is_ok()
                && choices[*outer].region.contains(choices[*position].region.nests[0])
        };
        // The changed nests around it, outermost first, then itself, and an end that sorts above its inner nests.
        let around = (0..*position).filter(holds).chain([*position, usize::MAX]);
        std::cmp::Reverse(around.collect::<Vec<_>>())
    };
    let mut order: Vec<_> = (0..choices.len()).collect();
    order.sort_by_cached_key(key);
    order
}
