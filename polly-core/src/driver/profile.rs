//! Tells `-polly-profile` where a region begins and ends.

use llvm_bridge::Opcode;
use polly_plan::math::unique;

use super::report;
use super::selection::Choice;
use crate::codegen::profile::{Outline, Probe};
use crate::frontend::Source;

/// A loop without a verdict gets none, and its time goes to the nest around it.
pub fn probe(source: &Source, choice: &Choice) -> Option<Probe> {
    let (cfg, region) = (source.cfg, &choice.region);
    let record = report::record(source.host.function(), choice, 0, choice.verdict.clone()?);
    let header = region.nests[0];
    let entries: Vec<_> = cfg.nodes[header].predecessors.iter().filter(|&&id| !region.contains(id)).collect();
    // Only a computed jump keeps a loop from having one block of its own before it.
    let &[&entry] = entries.as_slice() else { return None };
    if cfg.nodes[entry].successors.len() > 1 {
        return None;
    }
    let successors = region.blocks.iter().flat_map(|&id| &cfg.nodes[id].successors).copied();
    let exits = unique(successors.filter(|&id| !region.contains(id)));
    let has_calls = cfg.instructions(&region.blocks).any(|instruction| {
        instruction.is(Opcode::LLVMInvoke)
            || (instruction.is(Opcode::LLVMCall) && instruction.intrinsic().is_none())
    });
    let keeps_its_loops = choice.outcome.as_ref().map_or(true, |change| change.program.is_never_chosen());
    let outline = Outline {
        entry: cfg.nodes[entry].block,
        exits: exits.into_iter().map(|id| cfg.nodes[id].block).collect(),
        latches: region.headers(cfg).flat_map(|header| cfg.latches(header)).collect(),
        has_inner_nests: has_calls || (keeps_its_loops && cfg.loops[&header].height > 1),
        has_offload: choice.outcome.as_ref().is_ok_and(|change| change.offload.is_some()),
    };
    Some(Probe::new(source.function, outline, choice.locations[0], record))
}
