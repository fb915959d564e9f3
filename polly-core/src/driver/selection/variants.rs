//! Gives regions their further versions, once each has had its turn: for wider vectors, and for strides of
//! minus one.

use polly_plan::budget;
use polly_plan::pipeline::{self, Findings, StageEnd};
use polly_plan::verdict::Stop;

use super::{Change, Choice, Selector};
use crate::driver::versions::Widener;
use crate::driver::{panics, verdicts};
use crate::frontend;
use crate::frontend::region::Region;

/// Instructions. Such strides are rare, and not worth a long build.
const LARGEST_REVERSED: usize = 1000;

impl Selector<'_> {
    pub(super) fn add_variants(&mut self, choices: &mut [Choice]) {
        let mut widener = Widener::new(self.source.function, self.machine, self.options);
        let changed: Vec<_> = choices
            .iter()
            .filter(|choice| choice.outcome.is_ok())
            .map(|choice| choice.region.nests[0])
            .collect();
        for choice in choices {
            let is_free = !changed.iter().any(|&header| choice.region.contains(header));
            let unused =
                choice.unused.take().filter(|_| is_free && widener.is_open() && self.options.has_own_order());
            let mut spare = unused
                .map(|(lifted, links)| Change::without_version(self.site(&choice.region), links, lifted));
            let Some(change) = choice.outcome.as_mut().ok().or(spare.as_mut()) else { continue };
            let (options, place) = (self.options_for(&choice.region), change.site.place.clone());
            widener.widen(change, self.job(&choice.region, &options, &place));
            change.reversed = self.reversed(&choice.region, change).map(Box::new);
            change
                .notes
                .extend(change.reversed.as_ref().map(|_| "also a version for strides of -1".to_owned()));
            if let Some(change) = spare.filter(|change| !change.wider.is_empty()) {
                (choice.outcome, choice.parallel_latches) = (Ok(change), Vec::new());
            }
            if let Ok(change) = &choice.outcome {
                choice.verdict = Some(verdicts::optimized(change));
            }
        }
    }

    fn reversed(&mut self, region: &Region, forward: &Change) -> Option<Change> {
        let room = self.growth_left.min(LARGEST_REVERSED);
        if region.nests.len() > 1 || forward.program.is_never_chosen() || forward.program.size() > room {
            return None;
        }
        let (options, mut site) = (self.options_for(region), forward.site.clone());
        site.place += " with strides of -1";
        let (planned, spent) =
            budget::with_steps(self.steps_left.min(options.scale(budget::NEST_STEPS)), || {
                panics::catch(|| {
                    let (lifted, links) = frontend::lift_reversed(self.source, region, &forward.links)
                        .ok_or_else(|| Stop::no_gain("it has no such strides"))?;
                    let job = self.job(region, &options, &site.place);
                    let (program, notes) =
                        pipeline::run(&job, lifted.clone(), &mut Findings::default(), &mut |_: StageEnd| {})?;
                    Ok(Change::new(site.clone(), links, lifted, program, notes))
                })
            });
        self.steps_left -= spent;
        planned
            .ok()
            .filter(|change| change.program.size() <= room)
            .inspect(|change| self.growth_left -= change.program.size())
    }
}
