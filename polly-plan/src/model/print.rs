//! The model as text, in the style of C.

use std::fmt;

use super::{Access, Anchor, Expr, ExprId, Model, Op, Span, Stmt, Test, Ty};
use crate::math::{Aff, Poly, Term};

/// Shared subexpressions are printed each time, so their depth and number need a limit.
const DEEPEST_PRINTED: u32 = 12;
const MOST_PRINTED: u32 = 5000;

impl Model {
    pub fn show_poly(&self, poly: &Poly) -> String {
        poly.display(&|var| self.name(var))
    }

    pub fn show_term(&self, term: &Term) -> String {
        term.display(&|var| self.name(var))
    }

    pub fn show_constraints(&self, constraints: &[Aff]) -> String {
        let show = |constraint: &Aff| {
            let positive = Poly::from(constraint).filter(|_, coefficient| coefficient > 0);
            format!("{} <= {}", self.show_poly(&(positive.clone() - constraint)), self.show_poly(&positive))
        };
        constraints.iter().map(show).collect::<Vec<_>>().join(" && ")
    }

    pub fn show_access(&self, access: &Access) -> String {
        let array = self.array(access.array);
        let mut subscripts: Vec<_> = access
            .subscripts
            .iter()
            .map(|subscript| subscript.as_ref().map_or("?".to_owned(), |aff| self.show_poly(&aff.into())))
            .collect();
        if subscripts.is_empty() && !self.is_private(access.array) {
            subscripts.extend(
                matches!(array.storage, super::Storage::Rows(_)).then(|| self.show_poly(&access.row)),
            );
            subscripts.push(match access.ty.bytes() {
                size if access.offset.content() % size == 0 => {
                    self.show_poly(&access.offset.divide_coefficients(size))
                }
                _ => format!("{} bytes", self.show_poly(&access.offset)),
            });
        }
        subscripts.iter().fold(array.name.clone(), |text, subscript| format!("{text}[{subscript}]"))
    }

    pub fn show_expr(&self, id: ExprId) -> String {
        self.show_nested(id, 0, &mut 0)
    }

    fn show_nested(&self, id: ExprId, depth: u32, printed: &mut u32) -> String {
        let wrap = |text: String| if depth > 0 { format!("({text})") } else { text };
        match &self.exprs[id] {
            Expr::Const(Ty::Double, bits) => format!("{:?}", f64::from_bits(*bits as u64)),
            Expr::Const(Ty::Float, bits) => format!("{:?}f", f32::from_bits(*bits as u32)),
            Expr::Const(_, value) => value.to_string(),
            Expr::Input(_, input) => format!("in{}", input.0),
            Expr::Index(_, poly) if poly.terms().count() > 1 => wrap(self.show_poly(poly)),
            Expr::Index(_, poly) => self.show_poly(poly),
            Expr::NonZero(form) => wrap(format!("{} != 0", self.show_poly(&form.into()))),
            Expr::Load(access) => self.show_access(access),
            Expr::Apply { .. } if depth > DEEPEST_PRINTED || *printed > MOST_PRINTED => "...".to_owned(),
            Expr::Apply { op, args, .. } => {
                *printed += 1;
                let args: Vec<_> =
                    args.iter().map(|&arg| self.show_nested(arg, depth + 1, printed)).collect();
                match (op, infix(*op)) {
                    (_, Some(sign)) => wrap(args.join(sign)),
                    (Op::Select, _) => wrap(format!("{} ? {} : {}", args[0], args[1], args[2])),
                    (Op::FNeg, _) => format!("-{}", args[0]),
                    (Op::Intrinsic(name) | Op::ICmp(name) | Op::FCmp(name), _) => {
                        format!("{name}({})", args.join(", "))
                    }
                    (Op::CheckedSqrt(_), _) => format!("sqrt({})", args[0]),
                    (Op::Call(..), _) => format!("call({})", args.join(", ")),
                    _ => format!("{}({})", format!("{op:?}").to_lowercase(), args.join(", ")),
                }
            }
        }
    }

    pub fn show_stmt(&self, stmt: &Stmt) -> String {
        let conditions: String =
            stmt.place.when.iter().map(|&condition| format!("if ({}) ", self.show_expr(condition))).collect();
        format!("{conditions}{} = {};", self.show_access(&stmt.target), self.show_expr(stmt.value))
    }

    fn show_span(&self, span: &Span) -> String {
        let anchor = match &span.anchor {
            Anchor::Pointer(base) => self.name(*base),
            Anchor::Rows(rows) => format!(
                "{}[{}..={}]",
                self.name(rows.table.base),
                self.show_term(&rows.first),
                self.show_term(&rows.last)
            ),
            Anchor::Errno => "errno".to_owned(),
        };
        format!("{anchor} + [{}, {})", self.show_term(&span.start), self.show_term(&span.end))
    }

    pub fn show_test(&self, test: &Test) -> String {
        match test {
            Test::NonNegative(term) => format!("{} >= 0", self.show_term(term)),
            Test::Holds(condition) => self.show_expr(*condition),
            Test::KeepsErrno(call) => format!("{} keeps errno", self.show_expr(*call)),
            Test::Load(param) => format!("read {}", self.name(*param)),
            Test::Apart(first, second) => {
                format!("{} apart from {}", self.show_span(first), self.show_span(second))
            }
            Test::Uniform { rows, value, .. } => {
                format!("each row of {} has length {}", self.name(rows.table.base), self.show_poly(value))
            }
            Test::RowsApart(spans) => format!(
                "all apart: {}",
                spans.iter().map(|span| self.show_span(&span.0)).collect::<Vec<_>>().join("; ")
            ),
        }
    }
}

fn infix(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Add | Op::FAdd | Op::Offset => " + ",
        Op::Sub | Op::FSub => " - ",
        Op::Mul | Op::FMul => " * ",
        Op::SDiv | Op::UDiv | Op::FDiv => " / ",
        Op::SRem | Op::URem | Op::FRem => " % ",
        Op::Shl => " << ",
        Op::LShr | Op::AShr => " >> ",
        Op::And => " & ",
        Op::Or => " | ",
        Op::Xor => " ^ ",
        _ => return None,
    })
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for check in &self.guard {
            writeln!(f, "  assume ({}) {}", check.purpose.words().0, self.show_test(&check.test))?;
        }
        for (index, stmt) in self.stmts.iter().enumerate() {
            let counters: Vec<_> = stmt.place.loops.iter().map(|&counter| self.name(counter)).collect();
            writeln!(
                f,
                "  S{index}[{}] : {}",
                counters.join(", "),
                self.show_constraints(&stmt.place.domain)
            )?;
            writeln!(
                f,
                "    {}{}",
                self.show_stmt(stmt),
                if crate::budget::aside(|| self.is_reduction(stmt)) { " // reduction" } else { "" }
            )?;
        }
        Ok(())
    }
}
