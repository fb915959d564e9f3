//! Puts each load after the checks that lead to it, and each check after the loads that it needs.

use polly_plan::math::Var;
use polly_plan::model::{Check, Purpose, Test};
use polly_plan::verdict::Stop;

use super::GuardBuilder;
use super::loads::LoadTimes;
use crate::frontend::prover::{PendingCheck, WalkPosition};

/// A check, and the last of the guard's loads that it must wait for.
struct Waiting {
    pending: PendingCheck,
    last_load: Option<(WalkPosition, Var)>,
}

impl GuardBuilder<'_> {
    pub(super) fn order_checks(&mut self, times: &LoadTimes) -> Result<(), Stop> {
        let (model, mut waiting) = (&self.output.model, Vec::new());
        for pending in std::mem::take(&mut self.assumptions.checks) {
            let loads = model.loads_behind(model.params_of(&pending.check.test));
            let loads: Option<Vec<_>> =
                loads.into_iter().map(|param| Some((*times.get(&param)?, param))).collect();
            let loads =
                loads.ok_or_else(|| Stop::Bug("a check needs a parameter that is never read".to_owned()))?;
            waiting.push(Waiting { pending, last_load: loads.into_iter().max() });
        }
        // Loops over rows come last: their bounds rely on all the other checks.
        waiting.sort_by_key(|Waiting { pending: PendingCheck { position, check }, .. }| {
            let rank = match &check.test {
                test if model.scans_indices(test) => 4,
                test if self.size_protection.as_ref() == Some(test) => 1,
                Test::Uniform { .. } => 2,
                Test::RowsApart(_) => 3,
                _ => 0,
            };
            (*position, rank)
        });
        let mut guard = Vec::new();
        for load @ (time, param) in
            polly_plan::math::unique(times.iter().map(|(&param, &time)| (time, param)))
        {
            let is_ready =
                |entry: &mut Waiting| entry.pending.position <= time && entry.last_load < Some(load);
            guard.extend(waiting.extract_if(.., is_ready).map(|entry| entry.pending.check));
            if waiting.iter().any(|entry| entry.pending.position < time) {
                return Err(self.refuse_load(param));
            }
            guard.push(Check { test: Test::Load(param), purpose: Purpose::Path });
        }
        guard.extend(waiting.into_iter().map(|entry| entry.pending.check));
        self.output.model.guard = guard;
        Ok(())
    }
}
