//! What branch weights say about a loop. They come from a profile, or from `__builtin_expect`.

use super::cfg::{BlockId, Cfg};

/// The share of a branch's runs that go to a successor.
fn share(cfg: &Cfg, from: BlockId, to: BlockId) -> Option<f64> {
    let [taken, other] = cfg.terminator(from).branch_weights()?.map(|weight| weight as f64);
    (taken + other > 0.0)
        .then(|| if cfg.nodes[from].successors[0] == to { taken } else { other } / (taken + other))
}

/// The mean number of iterations.
pub fn trips(cfg: &Cfg, header: BlockId) -> Option<u32> {
    let (exiting, exit) = cfg.main_exit(header)?;
    share(cfg, exiting, exit).filter(|&share| share > 0.0).map(|share| share.recip().round() as u32)
}

/// In how many of a hundred iterations of the loop around it the loop is entered.
pub fn percent_entered(cfg: &Cfg, header: BlockId) -> Option<u32> {
    let parent = cfg.loops[&header].parent?;
    let ways = cfg.dominators(header).skip(1).take_while(|&id| id != parent).filter_map(|id| {
        let &[branch] = cfg.nodes[id].predecessors.as_slice() else { return None };
        share(cfg, branch, id).filter(|_| cfg.nodes[branch].header == Some(parent))
    });
    ways.reduce(|a, b| a * b).map(|share| (100.0 * share).ceil() as u32)
}
