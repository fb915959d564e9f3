//! The checks of the guard.

use super::forms::{integer, margins};
use super::{Read, Reader};
use crate::math::Term;
use crate::model::{Anchor, Check, Purpose, Span, Table, TableRows, Test, Ty};
use crate::text::syntax::Phrase;

impl<'a> Reader<'a> {
    pub(super) fn assume(&mut self, purpose: &str, test: &Phrase<'a>) -> Read<()> {
        let words = Purpose::ALL.map(|own| own.words().0);
        let position = words.iter().position(|&word| word == purpose);
        let purpose =
            Purpose::ALL[position.ok_or_else(|| format!("expected a purpose: {}", words.join(", ")))?];
        let tests = match test.as_call() {
            Some(("holds", [condition])) => vec![Test::Holds(self.typed_value(condition, Ty::BOOL)?)],
            Some(("keeps_errno", [call])) => vec![Test::KeepsErrno(self.value(call, None)?)],
            Some(("load", [param])) => vec![Test::Load(self.param(param)?)],
            Some(("apart", [first, second])) => vec![Test::Apart(self.span(first)?, self.span(second)?)],
            Some(("uniform", [rows, value, minus @ ..])) if minus.len() < 2 => vec![Test::Uniform {
                rows: self.rows(rows)?,
                value: self.poly(value)?,
                minus: minus.first().map(integer).transpose()?,
            }],
            Some(("rows_apart", spans)) => {
                let used = |phrase: &Phrase<'a>| match phrase.as_call() {
                    Some((how @ ("read" | "written"), [span])) => Ok((self.span(span)?, how == "written")),
                    _ => Err("expected read(SPAN) or written(SPAN)".to_owned()),
                };
                vec![Test::RowsApart(spans.iter().map(used).collect::<Read<_>>()?)]
            }
            _ => margins(test, &|larger, smaller, gap| {
                self.margin(larger, smaller, gap).map(Test::NonNegative)
            })?,
        };
        self.model.guard.extend(tests.into_iter().map(|test| Check { test, purpose }));
        Ok(())
    }

    fn margin(&self, larger: &Phrase<'a>, smaller: &Phrase<'a>, gap: i64) -> Read<Term> {
        match (self.term(larger)?, self.term(smaller)?) {
            (Term::Poly(larger), Term::Poly(smaller)) => {
                Ok(super::forms::sum(super::forms::sum(larger, -smaller)?, (-gap).into())?.into())
            }
            (margin, zero) if zero.as_constant() == Some(0) && gap == 0 => Ok(margin),
            _ => Err("a formula can only be tested with `>= 0`".to_owned()),
        }
    }

    fn span(&self, phrase: &Phrase<'a>) -> Read<Span> {
        let Some(("span", [anchor, start, end])) = phrase.as_call() else {
            return Err("expected span(ANCHOR, START, END)".to_owned());
        };
        let anchor = match anchor {
            Phrase::Name("errno") => Anchor::Errno,
            Phrase::Name(_) => Anchor::Pointer(self.param(anchor)?),
            _ => Anchor::Rows(self.rows(anchor)?),
        };
        Ok(Span { anchor, start: self.term(start)?, end: self.term(end)? })
    }

    pub(super) fn rows(&self, phrase: &Phrase<'a>) -> Read<TableRows> {
        let Some(("rows", [table, first, last])) = phrase.as_call() else {
            return Err("expected rows(TABLE, FIRST, LAST)".to_owned());
        };
        Ok(TableRows { table: self.table(table)?, first: self.term(first)?, last: self.term(last)? })
    }

    pub(super) fn table(&self, phrase: &Phrase<'a>) -> Read<Table> {
        let Some(("table", [base, offset, stride])) = phrase.as_call() else {
            return Err("expected table(BASE, OFFSET, STRIDE)".to_owned());
        };
        Ok(Table { base: self.param(base)?, offset: self.poly(offset)?, stride: integer(stride)? })
    }
}
