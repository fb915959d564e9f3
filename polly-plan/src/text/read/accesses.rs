//! Cells of arrays. The subscripts give the address, unless notes do.

use super::forms::{in_range, polynomial, product, sum, type_of};
use super::{Read, Reader};
use crate::math::{Poly, Var};
use crate::model::{Access, ArrayId, Case, Dynamic, Op, Storage, Ty};
use crate::text::syntax::Phrase;
use crate::text::words::usual_width;

/// Dynamic variables that the text does not name are numbered from here.
const FIRST_UNNAMED: u32 = 1 << 16;

/// An array as it was declared. The model keeps the strides only of those that are written.
pub struct TextArray {
    pub id: ArrayId,
    pub ty: Ty,
    pub strides: Vec<Poly>,
    /// How many subscripts the first access of a private array had.
    pub rank: Option<usize>,
}

impl<'a> Reader<'a> {
    pub(super) fn access(&mut self, phrase: &Phrase<'a>) -> Read<Access> {
        let (name, parts, notes) = match phrase {
            Phrase::Name(name) => (*name, &[][..], &[][..]),
            Phrase::Subscripted(own) => (own.name, own.parts.as_slice(), own.notes.as_slice()),
            _ => return Err("expected a scalar or a cell of an array".to_owned()),
        };
        let declared = self
            .arrays
            .get_mut(name)
            .ok_or_else(|| format!("`{name}` is not declared as an array or scalar"))?;
        let (array, strides) = (self.model.array(declared.id).clone(), declared.strides.clone());
        let (has_rows, is_private) =
            (matches!(array.storage, Storage::Rows(_)), array.storage == Storage::Private);
        let rank = match is_private {
            true => *declared.rank.get_or_insert(parts.len().max(strides.len())),
            false => strides.len() + usize::from(has_rows),
        };
        if parts.len() != rank {
            return Err(format!("`{name}` takes {rank} subscripts, not {}", parts.len()));
        }
        let (id, declared_type) = (declared.id, declared.ty);
        let ty = notes.iter().find_map(|note| type_of(note).ok()).unwrap_or(declared_type);
        let mut access = Access { width: usual_width(ty, &array.strides), ..Access::scalar(id, ty) };
        if is_private {
            access.subscripts = parts.iter().map(|part| self.affine(part).map(Some)).collect::<Read<_>>()?;
            return if notes.is_empty() { Ok(access) } else { Err(format!("`{name}` takes no notes")) };
        }

        let mut positions = Vec::new();
        for part in parts {
            positions.push(if let Phrase::Unknown = part {
                None
            } else {
                Some(self.address(part, &mut access)?)
            });
        }
        if !array.strides.is_empty() {
            let affine =
                |position: &Option<Poly>| position.as_ref().filter(|own| !own.any(Var::is_dynamic))?.as_aff();
            access.subscripts = positions.iter().map(affine).collect();
        }
        let mut row = if has_rows { positions.remove(0) } else { Some(Poly::default()) };
        let mut offset = Some(Poly::default());
        for (position, stride) in positions.into_iter().zip(strides) {
            offset =
                offset.zip(position).map(|(so_far, own)| sum(so_far, product(own, stride)?)).transpose()?;
        }
        for note in notes.iter().filter(|note| type_of(note).is_err()) {
            match note.as_call() {
                Some(("offset", [bytes])) => offset = Some(self.address(bytes, &mut access)?),
                Some(("row", [number])) => row = Some(self.address(number, &mut access)?),
                Some(("align", [bytes])) => access.align = in_range(bytes, 1..=1 << 30)? as u32,
                Some(("width", [cells])) => access.width = in_range(cells, 1..=16)?,
                Some(("dynamic", parts)) => access.dynamics.push(self.dynamic(parts)?),
                Some(("case", parts)) => self.case(parts, &mut access)?,
                _ => return Err("expected a type, offset, row, align, width, dynamic or case".to_owned()),
            }
        }
        (access.row, access.offset) = row.zip(offset).ok_or("a subscript `?` needs an offset or a row")?;
        let is_defined = |var: Var| !var.is_dynamic() || access.dynamics.iter().any(|own| own.var == var);
        match [access.row.vars(), access.offset.vars()].concat().into_iter().find(|&var| !is_defined(var)) {
            Some(var) => Err(format!("`${}` needs a note with its value", var.index())),
            None => Ok(access),
        }
    }

    /// Any value may stand in it, and becomes a dynamic variable of the access.
    fn address(&mut self, phrase: &Phrase<'a>, access: &mut Access) -> Read<Poly> {
        polynomial(phrase, &mut |leaf| {
            if let Phrase::Name(name) = leaf
                && let Some(var) = self.variable(name).or(dynamic_var(name))
            {
                return Ok(var.into());
            }
            let value = self.value(leaf, None)?;
            let value = match self.model.exprs[value].ty() {
                Ty::INDEX => value,
                Ty::Int(..64) => self.model.exprs.apply(Op::SExt, Ty::INDEX, &[value]),
                _ => return Err("a subscript is an integer".to_owned()),
            };
            let var = Var::Dynamic(FIRST_UNNAMED + self.new_input().0);
            access.dynamics.push(Dynamic { var, value, interior: None, cases: Vec::new() });
            Ok(var.into())
        })
    }

    /// `$0, value`, and perhaps the form that it equals under some constraints.
    fn dynamic(&mut self, parts: &[Phrase<'a>]) -> Read<Dynamic> {
        let expected = "expected dynamic($N, VALUE) or dynamic($N, VALUE, FORM, CONSTRAINTS)";
        let [Phrase::Name(name), value, rest @ ..] = parts else { return Err(expected.to_owned()) };
        let interior = match rest {
            [] => None,
            [form] => Some((self.affine(form)?, Vec::new())),
            [form, constraints] => Some((self.affine(form)?, self.constraints(constraints)?)),
            _ => return Err(expected.to_owned()),
        };
        Ok(Dynamic {
            var: dynamic_var(name).ok_or(expected)?,
            value: self.typed_value(value, Ty::INDEX)?,
            interior,
            cases: Vec::new(),
        })
    }

    /// Adds `DIMENSION, SUBSCRIPT, CONSTRAINTS` to the dynamic variable before it.
    fn case(&self, parts: &[Phrase<'a>], access: &mut Access) -> Read<()> {
        let expected = "expected case(DIMENSION, SUBSCRIPT, CONSTRAINTS) after a dynamic variable";
        let ([dimension, subscript, rest @ ..], Some(dynamic)) = (parts, access.dynamics.last_mut()) else {
            return Err(expected.to_owned());
        };
        let constraints = rest.iter().map(|own| self.constraints(own)).collect::<Read<Vec<_>>>()?.concat();
        let dimension = in_range(dimension, 0..=access.subscripts.len() as i64 - 1)? as usize;
        dynamic.cases.push(Case { dimension, subscript: self.affine(subscript)?, constraints });
        Ok(())
    }
}

fn dynamic_var(name: &str) -> Option<Var> {
    name.strip_prefix('$')?.parse().ok().map(Var::Dynamic)
}
