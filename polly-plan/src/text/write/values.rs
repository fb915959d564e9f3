//! Expressions and accesses. What is shared or long gets a `let`, just before its first use.

use rustc_hash::FxHashMap;

use super::{TextWriter, list, with_notes};
use crate::math::{Poly, unique};
use crate::model::{Access, Dynamic, Expr, ExprId, Model, Op, ParamDef, Storage, Test, Ty};
use crate::text::words::{
    ERRNOS, INFIX, first_peer, level_of, op_name, takes_flags, type_name, usual_result, usual_width,
};

/// In characters.
const LONGEST_OPERAND: usize = 72;

#[derive(Clone)]
pub struct Written {
    text: String,
    /// That of its outermost sign.
    level: usize,
}

impl Written {
    pub fn atom(text: String) -> Self {
        Self { text, level: usize::MAX }
    }

    fn at_level(self, least: usize) -> String {
        if self.level < least { format!("({})", self.text) } else { self.text }
    }
}

pub fn count_uses(model: &Model) -> FxHashMap<ExprId, usize> {
    let defined = |def: &ParamDef| if let ParamDef::Value(value) = def { Some(*value) } else { None };
    let tested =
        |test: &Test| if let Test::Holds(expr) | Test::KeepsErrno(expr) = test { Some(*expr) } else { None };
    let mut roots = unique(model.stmts.iter().flat_map(|stmt| stmt.place.when.iter().copied()));
    roots.extend(model.stmts.iter().flat_map(|stmt| stmt.roots().split_off(stmt.place.when.len())));
    roots.extend(model.params.iter().filter_map(|param| defined(&param.def)));
    roots.extend(model.guard.iter().filter_map(|check| tested(&check.test)));
    let operands = model.exprs.reachable(&roots).into_iter().flat_map(|id| model.exprs[id].operands());
    let mut uses = FxHashMap::default();
    roots.iter().copied().chain(operands).for_each(|id| *uses.entry(id).or_default() += 1);
    uses
}

/// The flags that all sums and products have.
pub fn usual_flags(model: &Model) -> u32 {
    let values: Vec<_> = model.stmts.iter().map(|stmt| stmt.value).collect();
    let flags = model.exprs.reachable(&values).into_iter().filter_map(|id| match model.exprs[id] {
        Expr::Apply { op: Op::FAdd | Op::FSub | Op::FMul | Op::Intrinsic("fmuladd"), flags, .. } => {
            Some(flags)
        }
        _ => None,
    });
    flags.reduce(|shared, own| shared & own).unwrap_or(0)
}

impl TextWriter<'_> {
    /// `wanted` is the type that the reader would give a bare number here.
    pub(super) fn value(&mut self, id: ExprId, wanted: Option<Ty>) -> String {
        // Operands first and from the left, without recursion: a sum can have thousands of terms.
        let mut pending = vec![id];
        while let Some(&next) = pending.last() {
            let is_due = |id: &ExprId| !self.written.contains_key(id) && self.number(*id).is_none();
            match self.model.exprs[next].operands().into_iter().find(is_due) {
                _ if !is_due(&next) => _ = pending.pop(),
                Some(operand) => pending.push(operand),
                None => self.write_node(next, next == id),
            }
        }
        self.operand(id, wanted).text
    }

    fn write_node(&mut self, id: ExprId, is_root: bool) {
        let (expr, mut written) = (&self.model.exprs[id], self.node(id));
        let is_long = !is_root && written.text.len() > LONGEST_OPERAND;
        if is_long || (self.uses[&id] > 1 && !expr.operands().is_empty()) {
            let name = self.names.fresh("", "e");
            self.line(format!("let {name} = {}", written.text));
            written = Written::atom(name);
        }
        self.written.insert(id, written);
    }

    /// The digits of a constant, if they give it back exactly.
    fn number(&self, id: ExprId) -> Option<String> {
        match self.model.exprs[id] {
            Expr::Const(Ty::Double, bits) => {
                Some(f64::from_bits(bits as u64)).filter(|own| own.is_finite()).map(|own| format!("{own:?}"))
            }
            Expr::Const(Ty::Float, bits) => u32::try_from(bits)
                .ok()
                .map(f32::from_bits)
                .filter(|own| own.is_finite())
                .map(|own| format!("{own:?}")),
            Expr::Const(_, value) => Some(value.to_string()),
            _ => None,
        }
    }

    fn operand(&self, id: ExprId, wanted: Option<Ty>) -> Written {
        let Some(number) = self.number(id) else { return self.written[&id].clone() };
        let ty = self.model.exprs[id].ty();
        let is_plain = ty == wanted.unwrap_or(if ty.is_float() { Ty::Double } else { Ty::INDEX });
        Written::atom(if is_plain { number } else { format!("{number}:{}", type_name(ty)) })
    }

    fn node(&mut self, id: ExprId) -> Written {
        Written::atom(match &self.model.exprs[id] {
            Expr::Const(ty, bits) => format!("bits({bits}; {})", type_name(*ty)),
            Expr::Input(..) => unreachable!("inputs are named first"),
            Expr::Index(ty, poly) => match poly.as_var() {
                Some(var) if *ty == if self.model.is_pointer(var) { Ty::Pointer } else { Ty::INDEX } => {
                    self.poly(poly)
                }
                _ => format!(
                    "index({}{})",
                    self.poly(poly),
                    with_notes([(*ty != Ty::INDEX).then(|| type_name(*ty))])
                ),
            },
            Expr::NonZero(form) => format!("nonzero({})", self.poly(&form.into())),
            Expr::Load(access) => self.access(access),
            Expr::Apply { op, ty, flags, args } => return self.operation(*op, *ty, *flags, args),
        })
    }

    fn operation(&mut self, op: Op, ty: Ty, flags: u32, args: &[ExprId]) -> Written {
        let types: Vec<_> = args.iter().map(|&arg| self.model.exprs[arg].ty()).collect();
        let peer =
            (first_peer(op)..args.len()).find(|&at| self.number(args[at]).is_none()).map(|at| types[at]);
        let operands: Vec<_> = args.iter().map(|&arg| self.operand(arg, peer)).collect();
        let (name, own_note) = match op {
            Op::Call(callee, errno) => {
                let word = ERRNOS.iter().find(|known| Some(known.1) == errno).map(|known| known.0.to_owned());
                (self.callee("call", callee), word)
            }
            Op::CheckedSqrt(callee) => (self.callee("checked_sqrt", callee), None),
            Op::ComplexPart(callee, part) => (self.callee("complex", callee), Some(format!("part({part})"))),
            _ => (op_name(op), None),
        };
        let notes = with_notes([
            (usual_result(op, &types) != Some(ty)).then(|| type_name(ty)),
            (flags != if takes_flags(op, &types) { self.flags } else { 0 })
                .then(|| format!("flags({flags})")),
            own_note,
        ]);
        match (INFIX.iter().find(|(_, int, float)| [*int, *float].contains(&op)), operands.as_slice()) {
            (Some(&(sign, ..)), [left, right]) if notes.is_empty() => {
                let level = level_of(sign).expect("an infix sign");
                Written {
                    text: format!(
                        "{} {sign} {}",
                        left.clone().at_level(level),
                        right.clone().at_level(level + 1)
                    ),
                    level,
                }
            }
            _ => Written::atom(format!("{name}({}{notes})", list(operands.into_iter().map(|own| own.text)))),
        }
    }

    fn callee(&mut self, family: &str, callee: crate::model::InputId) -> String {
        if !self.callees.contains(&callee) {
            self.callees.push(callee);
        }
        format!("{family}.f{}", self.callees.iter().position(|&known| known == callee).expect("it was added"))
    }

    pub(super) fn access(&mut self, access: &Access) -> String {
        let (array, (name, ty)) = (self.model.array(access.array), self.names.arrays[&access.array].clone());
        let (strides, has_rows) = (self.strides(access.array), matches!(array.storage, Storage::Rows(_)));
        let mut positions: Vec<_> =
            access.subscripts.iter().map(|own| own.as_ref().map(Poly::from)).collect();
        let is_private = array.storage == Storage::Private;
        if positions.is_empty() && !is_private {
            positions.extend(has_rows.then(|| Some(access.row.clone())));
            let is_whole = access.offset.content() % ty.bytes() == 0;
            positions.push(is_whole.then(|| access.offset.divide_coefficients(ty.bytes())));
        }
        let steps = positions.iter().skip(has_rows.into()).zip(strides);
        let mut offsets = steps.map(|(position, stride)| Some(stride * position.as_ref()?));
        let implied = offsets.try_fold(Poly::default(), |sum, own| Some(sum + own?));
        let mut notes = vec![
            (access.ty != ty).then(|| type_name(access.ty)),
            (has_rows && positions[0].as_ref() != Some(&access.row))
                .then(|| format!("row({})", self.poly(&access.row))),
            (implied.as_ref() != Some(&access.offset))
                .then(|| format!("offset({})", self.poly(&access.offset))),
            (i64::from(access.align) != access.ty.bytes()).then(|| format!("align({})", access.align)),
            (access.width != usual_width(access.ty, &array.strides))
                .then(|| format!("width({})", access.width)),
        ];
        notes.extend(access.dynamics.iter().map(|dynamic| Some(self.dynamic(dynamic))));
        let notes = if is_private { String::new() } else { with_notes(notes) };
        let shown: Vec<_> =
            positions.iter().map(|own| own.as_ref().map_or("?".to_owned(), |own| self.poly(own))).collect();
        if shown.is_empty() { name } else { format!("{name}[{}{notes}]", shown.join("][")) }
    }

    fn dynamic(&mut self, dynamic: &Dynamic) -> String {
        let mut parts = vec![self.names.of_var(dynamic.var), self.value(dynamic.value, Some(Ty::INDEX))];
        if let Some((form, constraints)) = &dynamic.interior {
            parts.push(self.poly(&form.into()));
            parts.extend((!constraints.is_empty()).then(|| self.constraints(constraints)));
        }
        let cases = dynamic.cases.iter().map(|case| {
            let mut parts = vec![case.dimension.to_string(), self.poly(&(&case.subscript).into())];
            parts.extend((!case.constraints.is_empty()).then(|| self.constraints(&case.constraints)));
            format!(", case({})", list(parts))
        });
        format!("dynamic({}){}", list(parts), cases.collect::<String>())
    }
}
