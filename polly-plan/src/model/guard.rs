//! The run-time conditions under which the model describes the region.

use super::{ExprId, ParamDef};
use crate::math::{Poly, Term, Var};

/// The rows `first..=last` of a table whose entry for row `r` is at `base + offset + r * stride`.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct TableRows {
    pub table: Table,
    pub first: Term,
    pub last: Term,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Table {
    pub base: Var,
    pub offset: Poly,
    pub stride: i64,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Anchor {
    Pointer(Var),
    /// Each of these row pointers.
    Rows(TableRows),
    Errno,
}

/// The bytes `start..end` from an anchor.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Span {
    pub anchor: Anchor,
    pub start: Term,
    pub end: Term,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Test {
    NonNegative(Term),
    Holds(ExprId),
    /// The calls in the expression leave `errno` alone. The original makes them too.
    KeepsErrno(ExprId),
    /// Not a test: from here on, it is safe to read this parameter from memory.
    Load(Var),
    Apart(Span, Span),
    /// In each row, the 64-bit field (less the one `minus` bytes away, if any) equals `value`.
    Uniform {
        rows: TableRows,
        minus: Option<i64>,
        value: Poly,
    },
    /// No two intervals of these spans meet, unless neither is written.
    RowsApart(Vec<(Span, bool)>),
}

/// Why a test is there, in words that complete "the new loops run when ...".
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Purpose {
    Size,
    Path,
    NoExit,
    NoWrap,
    Shape,
    NoOverlap,
    Rows,
    Scratch,
}

impl Purpose {
    pub const ALL: [Purpose; 8] = [
        Self::Size,
        Self::Path,
        Self::NoExit,
        Self::NoWrap,
        Self::Shape,
        Self::NoOverlap,
        Self::Rows,
        Self::Scratch,
    ];

    /// The name in the monitor's report, and the words in a remark.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Size => ("size", "the sizes are large enough"),
            Self::Path => ("path", "the inner loops are entered"),
            Self::NoExit => ("exit", "no check or early exit fires"),
            Self::NoWrap => ("wrap", "no index wraps"),
            Self::Shape => ("shape", "subscripts stay within their rows"),
            Self::NoOverlap => ("overlap", "the arrays do not overlap"),
            Self::Rows => ("rows", "the rows are distinct and equally long"),
            Self::Scratch => ("scratch", "scratch memory is available"),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Check {
    pub test: Test,
    pub purpose: Purpose,
}

impl Table {
    /// The bytes from `base` to a row's entry.
    pub fn entry(&self, row: &Poly) -> Poly {
        row.clone() * self.stride + &self.offset
    }
}

impl TableRows {
    pub(super) fn params(&self) -> Vec<Var> {
        [vec![self.table.base], self.table.offset.vars(), self.first.vars(), self.last.vars()].concat()
    }
}

impl Span {
    fn params(&self) -> Vec<Var> {
        let anchor = match &self.anchor {
            Anchor::Pointer(base) => vec![*base],
            Anchor::Rows(rows) => rows.params(),
            Anchor::Errno => Vec::new(),
        };
        [anchor, self.start.vars(), self.end.vars()].concat()
    }
}

impl super::Model {
    /// Why the guard can fail, once for each test.
    pub fn tested_purposes(&self) -> impl Iterator<Item = Purpose> {
        self.guard.iter().filter(|check| !matches!(check.test, Test::Load(_))).map(|check| check.purpose)
    }

    /// Whether the test goes through an array of indices.
    pub fn scans_indices(&self, test: &Test) -> bool {
        let params = self.params_behind(self.params_of(test));
        params.iter().any(|param| matches!(self.params[param.index()].def, ParamDef::Extreme { .. }))
    }

    pub fn params_of(&self, test: &Test) -> Vec<Var> {
        match test {
            Test::NonNegative(term) => term.vars(),
            Test::Holds(expr) | Test::KeepsErrno(expr) => self.params_in(*expr),
            Test::Load(param) => self.operands_of(*param),
            Test::Apart(first, second) => [first.params(), second.params()].concat(),
            Test::Uniform { rows, value, .. } => [rows.params(), value.vars()].concat(),
            Test::RowsApart(spans) => spans.iter().flat_map(|span| span.0.params()).collect(),
        }
    }
}
