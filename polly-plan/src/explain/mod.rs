//! Dependences and plans, for people to read.

mod dot;
mod parallel;

pub use dot::draw;
pub use parallel::{LoopFinding, Parallelism, classify_loops};

use crate::dependences::{Dependence, Kind, distance};
use crate::math::{Aff, Var};
use crate::model::Model;
use crate::plan::{Frame, Node, Plan, Step};

/// A line for each dependence.
pub fn show_dependences(model: &Model, dependences: &[Dependence]) -> String {
    let line = |dependence: &Dependence| {
        let (from, to) = (model.show_access(&dependence.cells.0), model.show_access(&dependence.cells.1));
        format!(
            "  S{} {from} -> S{} {to}: {}\n",
            dependence.source,
            dependence.sink,
            describe(model, dependence)
        )
    };
    if dependences.is_empty() { "  none\n".to_owned() } else { dependences.iter().map(line).collect() }
}

/// The least and greatest distance in each loop around both ends, where they are bounded.
pub fn distances(model: &Model, dependence: &Dependence) -> Vec<(Option<i64>, Option<i64>)> {
    let shared = model.stmts[dependence.source].place.shared_loops(&model.stmts[dependence.sink].place);
    shared.iter().map(|&counter| dependence.pairs.range(&distance(counter))).collect()
}

fn describe(model: &Model, dependence: &Dependence) -> String {
    let kind = match dependence.kind {
        _ if dependence.is_reduction => "reduction",
        Kind::Flow => "flow",
        Kind::Anti => "anti",
        Kind::Output => "output",
    };
    let Some(carrier) = dependence.carrier else { return format!("{kind}, within an iteration") };
    let range = |range| match range {
        (Some(least), Some(most)) if least == most => format!("{least}"),
        (Some(least), Some(most)) => format!("{least}..{most}"),
        (Some(least), None) => format!(">={least}"),
        (None, Some(most)) => format!("<={most}"),
        (None, None) => "*".to_owned(),
    };
    let ranges: Vec<_> = distances(model, dependence).into_iter().map(range).collect();
    format!("{kind}, carried by {}, distance ({})", model.name(carrier), ranges.join(", "))
}

/// The plan as a tree. Each statement says which value it has in each loop around it.
pub fn show_plan(model: &Model, plan: &Plan) -> String {
    show_node(model, &plan.levels, &plan.root, 1)
}

fn show_node(model: &Model, levels: &[String], node: &Node, depth: usize) -> String {
    let name = |var: Var| if let Var::Level(_) = var { levels[var.index()].clone() } else { model.name(var) };
    let (show, indent) = (|form: &Aff| form.display(&name), "  ".repeat(depth));
    let (frame, body) = match node {
        Node::Within(frame, body) => (frame, body),
        Node::Sequence(nodes) => {
            return nodes.iter().map(|node| show_node(model, levels, node, depth)).collect();
        }
        Node::Run(piece) => {
            let counters: Vec<_> = model.stmts[piece.stmt].place.loops.iter().map(|&own| name(own)).collect();
            let time: Vec<_> = piece.bindings.iter().map(|binding| show(&binding.1)).collect();
            let splits: Vec<_> = piece.splits.iter().map(|split| format!("{} >= 0", show(split))).collect();
            let part = if splits.is_empty() { String::new() } else { format!(" : {}", splits.join(" and ")) };
            return format!(
                "{indent}S{}[{}] -> [{}]{part}\n",
                piece.stmt,
                counters.join(", "),
                time.join(", ")
            );
        }
    };
    let head = match frame {
        Frame::InTurn => "one lane after the other".to_owned(),
        Frame::Loop(own) => {
            let step = match &own.step {
                Step::Point => String::new(),
                Step::Tile(size) => format!(", tiles of {}", show(size)),
                Step::Rows(rows) => format!(", {rows} rows together"),
                Step::Lanes { lanes, vectors } => format!(", {vectors} x {lanes} lanes"),
            };
            format!("loop {}{step}{}", name(own.level), if own.is_threaded { ", threads" } else { "" })
        }
        Frame::Kernel(grid) => {
            format!("kernel, with {} loops of blocks and {} of threads", grid.blocks, grid.threads)
        }
        Frame::Stage(stages) => {
            let values: Vec<_> = stages.iter().map(|stage| model.show_expr(stage.value)).collect();
            format!("copy {} to shared memory", values.join(", "))
        }
        Frame::Pack(pack) => format!("pack {}", model.show_expr(pack.value)),
        Frame::Survey(survey) => format!("see if {} always holds", model.show_expr(survey.test)),
        Frame::Hold(holds) => {
            let cells: Vec<_> = holds.iter().map(|hold| model.show_access(&hold.cell)).collect();
            format!("hold {} in registers", cells.join(", "))
        }
        Frame::Ring(ring) => format!("keep {} rows of {}", ring.rows, model.array(ring.array).name),
        Frame::Declare(layout) => {
            let extents: String = layout.dimensions.iter().map(|own| format!("[{}]", show(&own.2))).collect();
            format!("declare {}{extents}", model.array(layout.array).name)
        }
    };
    format!("{indent}{head}\n{}", show_node(model, levels, body, depth + 1))
}
