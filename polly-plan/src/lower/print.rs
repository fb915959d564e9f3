//! The new loops as C, for people to read.

use std::fmt;

use super::{Code, DeviceCode, Program};
use crate::math::{Bound, Term};
use crate::plan::Step;

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write(f, &self.code, 1)
    }
}

impl Program {
    fn write(&self, out: &mut fmt::Formatter, code: &Code, depth: usize) -> fmt::Result {
        let (model, indent) = (&self.model, "  ".repeat(depth));
        let mut block = |head: String, body: &Code| {
            writeln!(out, "{indent}{head}")?;
            self.write(out, body, depth + 1)?;
            writeln!(out, "{indent}}}")
        };
        match code {
            Code::Sequence(parts) => parts.iter().try_for_each(|part| self.write(out, part, depth)),
            Code::Declare(_, body) => self.write(out, body, depth),
            Code::If(conditions, body) => {
                block(format!("if ({}) {{", model.show_constraints(conditions)), body)
            }
            Code::Run(stmt) if stmt.place.domain.is_empty() => {
                writeln!(out, "{indent}{}", model.show_stmt(stmt))
            }
            Code::Run(stmt) => writeln!(
                out,
                "{indent}if ({}) {}",
                model.show_constraints(&stmt.place.domain),
                model.show_stmt(stmt)
            ),
            Code::Either { usual, fast, general } => {
                block(format!("if ({}) {{", model.show_constraints(usual)), fast)?;
                block("else {".to_owned(), general)
            }
            Code::AllPass { tests, fast, general } => {
                let tests: Vec<_> = tests.iter().map(|&test| model.show_expr(test)).collect();
                block(format!("if ({}) {{ // in all members", tests.join(" && ")), fast)?;
                block("else {".to_owned(), general)
            }
            Code::InTurn(body) => block("{ // one lane after the other".to_owned(), body),
            Code::Device(own) => match &**own {
                DeviceCode::Launch(launch) => {
                    let blocks = launch.blocks.iter().map(|axis| {
                        let [first, last] = ends(&axis.lower, &axis.upper).map(|end| model.show_term(&end));
                        format!("{} = {first}..={last} by {}", model.name(axis.level), axis.step)
                    });
                    let threads = launch.threads.iter().map(|axis| {
                        format!("{} in {} threads of {}", model.name(axis.level), axis.count, axis.members)
                    });
                    block(
                        format!("kernel ({}) {{", blocks.chain(threads).collect::<Vec<_>>().join("; ")),
                        &launch.body,
                    )
                }
                DeviceCode::Fill(fill) => {
                    let axes = fill.axes.map(|(level, extent)| format!("{} < {extent}", model.name(level)));
                    block(format!("together ({}) {{", axes.join("; ")), &fill.body)
                }
                DeviceCode::Barrier => writeln!(out, "{indent}barrier;"),
            },
            Code::For(code) => {
                let (own, level) = (&code.own, model.name(code.own.level));
                let [first, last] = ends(&code.lower, &code.upper);
                let (step, mut remark) = match &own.step {
                    Step::Point if own.unroll > 1 => {
                        (format!(" += {}", own.unroll), " // or one step, in the else part".to_owned())
                    }
                    Step::Point => ("++".to_owned(), String::new()),
                    Step::Tile(size) => (format!(" += {}", model.show_poly(&size.into())), String::new()),
                    Step::Rows(rows) => (format!(" += {rows}"), format!(" // {rows} rows together")),
                    Step::Lanes { lanes, vectors } => {
                        (format!(" += {}", lanes * vectors), format!(" // {vectors} x {lanes} lanes"))
                    }
                };
                remark += if own.repeats_last { ", spare ones repeat the last" } else { "" };
                remark += if own.is_threaded { " // threads" } else { "" };
                block(
                    format!(
                        "for ({level} = {}; {level} <= {}; {level}{step}) {{{remark}",
                        model.show_term(&first),
                        model.show_term(&last)
                    ),
                    &code.body,
                )
            }
        }
    }
}

fn ends(lower: &[Vec<Bound>], upper: &[Vec<Bound>]) -> [Term; 2] {
    [
        Term::min(lower.iter().filter_map(|list| Term::from_lower(list))),
        Term::max(upper.iter().filter_map(|list| Term::from_upper(list))),
    ]
}
