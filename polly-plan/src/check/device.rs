//! Kernels have the form that a device can run, and copies in shared memory are complete and current.
//!
//! That no two blocks or threads conflict is part of the order, since their loops are threaded.

use std::ptr;

use super::storage::wrong;
use super::{Checked, Checker};
use crate::math::exact::Space;
use crate::math::{Aff, Var};
use crate::plan::{Frame, Grid, Leaf, Loop, Node, Stage, Step};

impl Checker<'_> {
    pub(super) fn is_on_device(&self) -> bool {
        self.leaves.iter().any(|leaf| leaf.frames.iter().any(|frame| matches!(frame, Frame::Kernel(_))))
    }

    /// The host only counts and launches. A thread has registers, and runs its loops one step at a time.
    pub(super) fn check_division_of_work(&self) -> Checked {
        if !self.is_on_device() {
            return Ok(());
        }
        for leaf in &self.leaves {
            let mut frames = leaf.frames.iter().skip_while(|frame| match frame {
                Frame::Loop(own) => own.step == Step::Point && !own.is_threaded,
                other => matches!(other, Frame::Declare(_)),
            });
            let Some(Frame::Kernel(grid)) = frames.next() else {
                return wrong("a statement runs on the host");
            };
            let suits_thread = |frame: &&Frame| match frame {
                Frame::Loop(own) => own.step.group().is_none() && !own.is_threaded,
                Frame::Declare(layout) => layout.dimensions.is_empty(),
                Frame::Hold(holds) => holds.iter().all(|hold| !hold.is_lazy),
                Frame::Stage(_) => true,
                _ => false,
            };
            if !frames.skip(grid.blocks + grid.threads).all(suits_thread) {
                return wrong("a thread does what only the host can");
            }
        }
        Ok(())
    }

    /// Each loop of threads divides one tile of the blocks evenly.
    pub(super) fn check_grid(&self, grid: Grid, body: &Node, inside: &[&Leaf]) -> Checked {
        let Some((blocks, threads, _)) = grid.split(body) else {
            return wrong("a grid is not a perfect nest");
        };
        let size_of = |own: &Loop| match &own.step {
            Step::Tile(size) => size.as_constant(),
            step => (*step == Step::Point).then_some(1),
        };
        let divides_tile = |own: &&Loop| {
            blocks.iter().find(|tile| Some(tile.level) == own.anchor).is_some_and(|tile| {
                let members = if let Step::Rows(members) = own.step { members } else { 1 };
                matches!(own.step, Step::Point | Step::Rows(_))
                    && size_of(tile).is_some_and(|size| size % members == 0)
                    && inside
                        .iter()
                        .all(|leaf| leaf.piece.value_at(own.level) == leaf.piece.value_at(tile.level))
            })
        };
        let is_sound = blocks.iter().chain(&threads).all(|own| own.is_threaded && own.is_parallel)
            && blocks.iter().all(|own| own.anchor.is_none() && size_of(own).is_some())
            && threads.iter().all(divides_tile);
        if is_sound { Ok(()) } else { wrong("the threads of a kernel do not fill its blocks") }
    }

    pub(super) fn check_stage(&self, stage: &Stage, inside: &[&Leaf], around: &[&Loop]) -> Checked {
        let (exprs, dimensions) = (&self.model.exprs, [&stage.along, &stage.across]);
        let Some(read) = exprs[stage.value].as_load().filter(|read| read.dynamics.is_empty()) else {
            return wrong("a shared copy is not of a plain load");
        };
        let kernel_of = |leaf: &Leaf| {
            leaf.frames.iter().find(|frame| matches!(frame, Frame::Kernel(_))).map(|&own| ptr::from_ref(own))
        };
        let mut kernel =
            self.leaves.iter().filter(|leaf| inside.iter().any(|own| kernel_of(own) == kernel_of(leaf)));
        if !self.is_on_device()
            || kernel.any(|leaf| self.model.stmts[leaf.piece.stmt].target.array == read.array)
        {
            return wrong("a shared copy goes stale");
        }
        let is_thread = |own: &Loop| own.is_threaded && own.anchor.is_some();
        let is_common = |form: &Aff| around.iter().all(|own| !is_thread(own) || !form.has(own.level));
        if stage.across.extent.as_constant().is_none_or(|cells| cells > stage.pitch)
            || stage.along.extent.as_constant().is_none()
            || !dimensions.iter().all(|own| is_common(&own.origin))
        {
            return wrong("the threads of a block disagree about a shared copy");
        }
        for leaf in inside {
            let stmt = &self.model.stmts[leaf.piece.stmt];
            if !exprs.load_ids(&stmt.roots()).contains(&stage.value) {
                continue;
            }
            let instances = leaf.piece.instances(self.model, leaf.loops());
            dimensions
                .iter()
                .try_for_each(|own| self.check_bounds(&instances, &own.index, &own.origin, &own.extent))?;
            // The counters that say which cell of the copy it is, and those that all threads share.
            let fixed = around.iter().filter(|own| own.step == Step::Point && !is_thread(own));
            let known: Vec<_> = fixed
                .map(|own| leaf.piece.value_at(own.level))
                .chain(dimensions.map(|own| &own.index))
                .collect();
            let is_unknown = |var: Var| var.is_counter() && !known.contains(&&var.into());
            let systems = [
                self.model.system(&stmt.place.domain).and_all(&leaf.piece.splits),
                self.model.system(&stage.domain),
            ];
            let space = Space::new(self.ctx, &systems);
            let (shadow, claimed) =
                (space.eliminate(space.set(&systems[0])?, is_unknown)?, space.set(&systems[1])?);
            if !stmt.place.when.is_empty()
                || stmt.place.loops.iter().any(|&counter| is_unknown(counter) && read.has(counter))
                || !(shadow.is_subset(&claimed)? && claimed.is_subset(&shadow)?)
            {
                return wrong("a shared copy covers other cells than its users");
            }
        }
        Ok(())
    }
}
