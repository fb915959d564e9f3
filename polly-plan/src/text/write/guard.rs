//! The checks of the guard, and formulas.

use super::{TextWriter, list};
use crate::math::Term;
use crate::model::{Anchor, Span, Table, TableRows, Test};

impl TextWriter<'_> {
    pub(super) fn guard(&mut self) {
        for check in &self.model.guard {
            let test = self.test(&check.test);
            self.line(format!("assume {}: {test}", check.purpose.words().0));
        }
    }

    fn test(&mut self, test: &Test) -> String {
        match test {
            Test::NonNegative(margin) => format!("{} >= 0", self.term(margin)),
            Test::Holds(condition) => format!("holds({})", self.value(*condition, None)),
            Test::KeepsErrno(call) => format!("keeps_errno({})", self.value(*call, None)),
            Test::Load(param) => format!("load({})", self.names.of_var(*param)),
            Test::Apart(first, second) => format!("apart({}, {})", self.span(first), self.span(second)),
            Test::Uniform { rows, minus, value } => {
                let minus = minus.map_or(String::new(), |bytes| format!(", {bytes}"));
                format!("uniform({}, {}{minus})", self.rows(rows), self.poly(value))
            }
            Test::RowsApart(spans) => {
                let used = |(span, is_written): &(Span, bool)| {
                    format!("{}({})", if *is_written { "written" } else { "read" }, self.span(span))
                };
                format!("rows_apart({})", list(spans.iter().map(used)))
            }
        }
    }

    fn span(&self, span: &Span) -> String {
        let anchor = match &span.anchor {
            Anchor::Pointer(base) => self.names.of_var(*base),
            Anchor::Rows(rows) => self.rows(rows),
            Anchor::Errno => "errno".to_owned(),
        };
        format!("span({anchor}, {}, {})", self.term(&span.start), self.term(&span.end))
    }

    pub(super) fn rows(&self, rows: &TableRows) -> String {
        format!("rows({}, {}, {})", self.table(&rows.table), self.term(&rows.first), self.term(&rows.last))
    }

    pub(super) fn table(&self, table: &Table) -> String {
        format!("table({}, {}, {})", self.names.of_var(table.base), self.poly(&table.offset), table.stride)
    }

    pub(super) fn term(&self, term: &Term) -> String {
        let all = |terms: &[Term]| list(terms.iter().map(|term| self.term(term)));
        match term {
            Term::Poly(poly) => self.poly(poly),
            Term::Sum(terms) => format!("sum({})", all(terms)),
            Term::Min(terms) => format!("min({})", all(terms)),
            Term::Max(terms) => format!("max({})", all(terms)),
            Term::Product(first, second) => format!("product({}, {})", self.term(first), self.term(second)),
            Term::Quotient(dividend, divisor) => {
                format!("floor({}, {})", self.term(dividend), self.term(divisor))
            }
        }
    }
}
