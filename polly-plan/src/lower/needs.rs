//! What a program needs from its host: scratch memory, and room for code.

use super::{Buffer, Code, Program};
use crate::math::{Term, Var};
use crate::model::{Access, Stmt, Test};
use crate::plan::Step;

pub const ALIGNMENT: i64 = 64;
/// Scratch up to this size is on the stack. Threads and recursion leave little room there.
const STACK_BYTES: i64 = 2048;
const FREE_BYTES: i64 = 16 << 20;

/// Instructions for one vector whose lanes lie apart. LLVM spends long on each shuffle.
const CROSSING: usize = 6;

impl Buffer {
    /// The buffer of a loop that does not run may have a negative extent, and must take no room from others.
    pub fn room(&self) -> Term {
        Term::max([(self.bytes.clone() + (ALIGNMENT - 1)).over(ALIGNMENT).times(ALIGNMENT), 0.into()])
    }
}

/// The groups around some code.
#[derive(Clone, Copy)]
struct Copies {
    count: usize,
    /// The member that the lanes count, and their number.
    lanes: Option<(Var, usize)>,
}

impl Program {
    pub fn scratch_bytes(&self) -> Term {
        self.buffers.iter().fold(Term::from(0), |sum, buffer| sum + buffer.room())
    }

    /// The most scratch memory for one thread: a fixed amount, or as much as the nest's own arrays have.
    /// None if it never wants more.
    pub fn scratch_allowance(&self) -> Option<Term> {
        let own = self.model.arrays.iter().filter_map(|array| array.footprint.clone());
        let allowance = Term::max([own.fold(Term::from(0), |sum, bytes| sum + bytes), FREE_BYTES.into()]);
        self.scratch_bytes().as_constant().is_none_or(|bytes| bytes > FREE_BYTES).then_some(allowance)
    }

    pub fn fits_stack(&self) -> bool {
        self.thread_threshold.is_none()
            && self.scratch_bytes().as_constant().is_some_and(|bytes| bytes <= STACK_BYTES)
    }

    /// Whether the generated code calls `malloc`.
    pub fn needs_heap(&self) -> bool {
        (!self.buffers.is_empty() && !self.fits_stack())
            || self.model.guard.iter().any(|check| matches!(check.test, Test::RowsApart(_)))
    }

    /// About how many instructions the new loops will have.
    pub fn size(&self) -> usize {
        self.size_of(&self.code, Copies { count: 1, lanes: None }) + 12 * self.model.guard.len()
    }

    fn size_of(&self, code: &Code, copies: Copies) -> usize {
        match code {
            _ if let Some(stmts) = code.statements() => {
                copies.count * self.size_of_body(&stmts, copies.lanes)
            }
            Code::Sequence(parts) => parts.iter().map(|part| self.size_of(part, copies)).sum(),
            Code::If(_, body) | Code::Declare(_, body) => self.size_of(body, copies),
            Code::InTurn(body) => self.size_of(body, Copies { count: 8 * copies.count, lanes: None }),
            Code::Either { fast, general, .. } | Code::AllPass { fast, general, .. } => {
                self.size_of(fast, copies) + self.size_of(general, copies)
            }
            Code::For(code) => {
                let inside = match code.own.step {
                    Step::Lanes { lanes, vectors } => Copies {
                        count: copies.count * vectors as usize,
                        lanes: Some((code.own.level.member(), lanes as usize)),
                    },
                    ref step => Copies { count: copies.count * step.group().unwrap_or(1) as usize, ..copies },
                };
                10 + match &code.body {
                    Code::Either { fast, general, .. } if code.has_single_tail => {
                        self.size_of(fast, inside) + self.size_of(general, copies)
                    }
                    body => self.size_of(body, inside),
                }
            }
            Code::Device(_) => unreachable!("kernels are measured as they are translated"),
            Code::Run(_) => unreachable!("it is one statement"),
        }
    }

    /// The emitter computes once what neighbouring statements share.
    fn size_of_body(&self, stmts: &[&Stmt], lanes: Option<(Var, usize)>) -> usize {
        let roots: Vec<_> = stmts.iter().flat_map(|stmt| stmt.roots()).collect();
        let crossing = lanes.map_or(0, |(member, lanes)| {
            let crosses = |access: &&Access| {
                let stride = access.offset.coefficient(member).as_constant();
                access.row.has(member) || stride.is_none_or(|bytes| bytes.abs() > 4 * access.ty.bytes())
            };
            let accesses =
                self.model.exprs.loads(&roots).into_iter().chain(stmts.iter().map(|stmt| &stmt.target));
            accesses.filter(crosses).count() * CROSSING * lanes.ilog2() as usize
        });
        2 * stmts.len() + self.model.exprs.reachable(&roots).len() + crossing
    }
}
