//! Which of the source's loops have independent iterations.

use crate::dependences::Dependence;
use crate::math::{Var, unique};
use crate::model::{Model, Op, Stmt};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Parallelism {
    Parallel,
    Reduction,
    Sequential,
}

pub struct LoopFinding {
    pub counter: Var,
    pub parallelism: Parallelism,
    /// Parallel and innermost, with a body that LLVM's vectorizer can take.
    pub suits_vectorizer: bool,
    pub remark: String,
}

pub fn classify_loops(model: &Model, dependences: &[Dependence]) -> Vec<LoopFinding> {
    let counters = unique(model.stmts.iter().flat_map(|stmt| stmt.place.loops.iter().copied()));
    counters.into_iter().map(|counter| classify(model, dependences, counter)).collect()
}

fn classify(model: &Model, dependences: &[Dependence], counter: Var) -> LoopFinding {
    let carried = || dependences.iter().filter(|dependence| dependence.carrier == Some(counter));
    let array = |dependence: &Dependence| &model.array(dependence.cells.0.array).name;
    let (parallelism, verdict) = match (carried().find(|own| !own.is_reduction), carried().next()) {
        (Some(own), _) => (
            Parallelism::Sequential,
            format!("not parallel: its iterations depend on each other through {}", array(own)),
        ),
        (_, Some(own)) => {
            (Parallelism::Reduction, format!("parallel but for a reduction into {}", array(own)))
        }
        _ => (Parallelism::Parallel, "parallel".to_owned()),
    };
    let inside: Vec<_> = model.stmts.iter().filter(|stmt| stmt.place.loops.contains(&counter)).collect();
    let written = inside.iter().map(|stmt| stmt.target.array).filter(|&id| model.is_private(id));
    let work_arrays =
        unique(written.map(|id| model.array(id)).filter(|own| !own.strides.is_empty()).map(|own| &own.name));

    let conditions = unique(model.tested_purposes()).into_iter().map(|purpose| purpose.words().1.to_owned());
    let copies = work_arrays.iter().map(|name| format!("each iteration has its own {name}"));
    let conditions: Vec<_> = conditions.chain(copies).collect();
    let provided = match parallelism == Parallelism::Sequential || conditions.is_empty() {
        true => String::new(),
        false => format!(", provided that {}", conditions.join(", ")),
    };
    // LLVM would make the call in idle lanes too, where it can set `errno`. A remainder becomes one.
    let is_call = |op: Op| matches!(op, Op::Call(..) | Op::FRem) || op.errno().is_some();
    let is_plain = |stmt: &&Stmt| {
        stmt.place.loops.last() == Some(&counter)
            && !stmt.has_op(&model.exprs, is_call)
            && stmt.accesses(&model.exprs).iter().all(|access| access.dynamics.is_empty())
    };
    let suits_vectorizer = parallelism == Parallelism::Parallel
        && !model.loops[counter.index()].has_exits
        && inside.iter().all(is_plain);
    let remark = format!("loop {} is {verdict}{provided}", model.name(counter));
    LoopFinding { counter, parallelism, suits_vectorizer, remark }
}
