//! Gives a loop one exit test again, where jump threading has copied it into several ways.
//!
//! ```text
//! loop { if (p) { A; if (!c) break; B } else { if (!c) break; C } }
//! loop { if (p) { A; if (c) B } else { if (c) C }  if (!c) break; }
//! ```
//!
//! Valid because `c` compares the same two values everywhere, and each way to the latch passes a copy.
//! A latch that does nothing but make the test can take the others' exits itself.

use llvm_bridge::{Block, Builder, Function, IntPredicate, Opcode, Value};
use rustc_hash::FxHashSet;

use crate::frontend::cfg::{BlockId, Cfg};
use crate::frontend::threading::common_sum;

/// A branch that leaves a loop for `exit` when the comparison has the outcome `leaves_if`.
#[derive(Clone, Copy, PartialEq)]
struct ExitTest {
    predicate: IntPredicate,
    operands: [Value; 2],
    leaves_if: bool,
    exit: BlockId,
}

/// Takes loops in simplified form. Returns whether anything changed, which undoes that form.
pub fn merge_copied_tests(function: Function, cfg: &Cfg) -> bool {
    let headers = (0..cfg.nodes.len()).filter(|id| cfg.loops.get(id).is_some_and(|own| own.height > 1));
    let mut changed_loops: Vec<BlockId> = Vec::new();
    for header in headers {
        // What `cfg` says of a loop inside a changed one may be stale.
        if !changed_loops.iter().any(|&outer| cfg.contains(outer, header))
            && merge(function, cfg, header).is_some()
        {
            changed_loops.push(header);
        }
    }
    !changed_loops.is_empty()
}

fn merge(function: Function, cfg: &Cfg, header: BlockId) -> Option<()> {
    let (_, latch) = cfg.entry_and_latch(header)?;
    if cfg.main_exit(header).is_some() {
        return leave_through_latch(function, cfg, header, latch);
    }
    let tests: Vec<_> =
        cfg.loops[&header].blocks.iter().filter_map(|&id| Some((id, exit_test(cfg, header, id)?))).collect();
    let &(_, test) = tests.iter().find(|(_, test)| !cfg.nodes[test.exit].is_doomed)?;
    let copies: Vec<_> = tests.iter().filter(|(_, other)| *other == test).map(|&(id, _)| id).collect();
    // The latch gets new ways in, on which it must find all that it uses. It can compute the next counter itself.
    let above = cfg.nodes[latch].dominator?;
    let has_phis = |id: BlockId| cfg.nodes[id].block.phis().next().is_some();
    let sums = cfg.nodes[latch].block.phis().map(|phi| Some((phi, common_sum(cfg, phi)?)));
    let sums: Vec<_> = sums.collect::<Option<_>>()?;
    if has_phis(test.exit)
        || !copies.iter().all(|&copy| cfg.dominates(above, copy))
        || !cfg.nodes[latch].predecessors.iter().all(|&id| cfg.terminator(id).is(Opcode::LLVMBr))
        || can_avoid(cfg, header, latch, &copies)
    {
        return None;
    }

    let (builder, block) = (Builder::new(function), |id: BlockId| cfg.nodes[id].block);
    for (phi, sum) in sums {
        builder.move_before(
            block(latch).instructions().find(|own| !own.is(Opcode::LLVMPHI)).expect("its branch"),
        );
        let (base, step) = (sum.operand(0), sum.operand(1));
        phi.replace_with(if sum.has_nsw() {
            builder.add_nsw(base, step)
        } else {
            builder.binary(Opcode::LLVMAdd, base, step)
        });
    }
    let merged = builder.new_block("polly.exit_test");
    cfg.nodes[latch]
        .predecessors
        .iter()
        .for_each(|&from| redirect(&builder, block(from), block(latch), merged));
    copies.iter().for_each(|&copy| redirect(&builder, block(copy), block(test.exit), merged));
    builder.move_to(merged);
    let outcome = builder.compare(test.predicate, test.operands[0], test.operands[1]);
    let (then, otherwise) = if test.leaves_if { (test.exit, latch) } else { (latch, test.exit) };
    builder.branch(outcome, block(then), block(otherwise));
    Some(())
}

fn leave_through_latch(function: Function, cfg: &Cfg, header: BlockId, latch: BlockId) -> Option<()> {
    let (test, block) = (exit_test(cfg, header, latch)?, |id: BlockId| cfg.nodes[id].block);
    let is_copy = |&id: &BlockId| id != latch && exit_test(cfg, header, id) == Some(test);
    let copies: Vec<_> = cfg.loops[&header].blocks.iter().copied().filter(is_copy).collect();
    let above = cfg.nodes[latch].dominator?;
    let is_harmless = |own: Value| {
        [Opcode::LLVMICmp, Opcode::LLVMAdd, Opcode::LLVMBr].into_iter().any(|opcode| own.is(opcode))
    };
    if copies.is_empty()
        || block(test.exit).phis().next().is_some()
        || !block(latch).instructions().all(is_harmless)
        || !copies.iter().all(|&copy| cfg.dominates(above, copy))
    {
        return None;
    }
    let builder = Builder::new(function);
    copies.into_iter().for_each(|copy| redirect(&builder, block(copy), block(test.exit), block(latch)));
    Some(())
}

fn redirect(builder: &Builder, from: Block, old: Block, new: Block) {
    let bridge = from.split_edge(old);
    bridge.terminator().erase();
    builder.move_to(bridge);
    builder.jump(new);
}

fn exit_test(cfg: &Cfg, header: BlockId, id: BlockId) -> Option<ExitTest> {
    let node = Some(&cfg.nodes[id]).filter(|node| node.header == Some(header))?;
    let test = cfg.terminator(id).branch_condition().filter(|test| test.is(Opcode::LLVMICmp))?;
    let side = node.successors.iter().position(|&to| !cfg.contains(header, to))?;
    Some(ExitTest {
        predicate: test.int_predicate(),
        operands: [test.operand(0), test.operand(1)],
        leaves_if: side == 0,
        exit: node.successors[side],
    })
}

/// Whether some way from the header to the latch passes none of the blocks.
fn can_avoid(cfg: &Cfg, header: BlockId, latch: BlockId, blocks: &[BlockId]) -> bool {
    let (mut pending, mut seen) = (vec![header], FxHashSet::from_iter(blocks.iter().copied()));
    while let Some(id) = pending.pop() {
        if cfg.contains(header, id) && seen.insert(id) {
            pending.extend(&cfg.nodes[id].successors);
        }
    }
    seen.contains(&latch)
}
