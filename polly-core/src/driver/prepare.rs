//! Brings a draft into the form that the front end reads.

use llvm_bridge::{Function, Host};

use super::{allocations, copies, exits, inlining, odd_widths, shift_amounts, switches};
use crate::frontend::cfg::{BlockId, Cfg};

/// What turns front-end output into loops with counters in registers.
const EARLY_PASSES: &str = "sroa,early-cse,simplifycfg,loop(loop-rotate),instsimplify,simplifycfg";
const AFTER_INLINING: &str = "sroa,early-cse,simplifycfg";
const SWITCHES: &str = if llvm_bridge::VERSION >= 19 { "lower-switch" } else { "lowerswitch" };
/// Finds that the new loops read the same fields of descriptors as the old ones.
const SAME_FIELDS: &str = "gvn";
const LOOP_FORM: &str = "loop-simplify,lcssa";
/// Cancels the shifts that put parts together against those that take them apart.
const FOLDING: &str = "instcombine<no-verify-fixpoint>";

/// Also returns the loops whose calls were inlined: those that `may_inline` names.
pub fn prepare(
    host: &Host,
    draft: Function,
    has_own_order: bool,
    may_inline: impl Fn(BlockId) -> bool,
) -> (Cfg, Vec<BlockId>) {
    let after = |passes: &[&str]| {
        passes.iter().for_each(|passes| host.run_passes(draft, passes));
        Cfg::new(draft)
    };
    let mut cfg =
        after(if draft.has_promotable_allocas() { &[EARLY_PASSES, LOOP_FORM] } else { &[LOOP_FORM] });
    shift_amounts::mend(&cfg);
    let mut callers = inlining::callers(host, &cfg);
    callers.retain(|caller| may_inline(caller.header));
    if !callers.is_empty() {
        inlining::inline(host, draft, &cfg, &callers);
        cfg = after(&[AFTER_INLINING, LOOP_FORM]);
    }
    if switches::are_worth_lowering(&cfg) {
        cfg = after(&[SWITCHES, LOOP_FORM]);
    }
    if odd_widths::split_accesses(draft, &cfg) {
        cfg = after(&[FOLDING, LOOP_FORM]);
    }
    if has_own_order {
        allocations::merge_copies(host, draft, &cfg);
    }
    if has_own_order && copies::expand(host, draft, &cfg) {
        cfg = after(&[SAME_FIELDS, LOOP_FORM]);
    }
    if exits::merge_copied_tests(draft, &cfg) {
        cfg = after(&[LOOP_FORM]);
    }
    (cfg, callers.iter().map(|caller| caller.header).collect())
}
