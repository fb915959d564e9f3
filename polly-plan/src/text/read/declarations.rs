//! Parameters, inputs, counters, arrays and the other declarations about the model.

use super::accesses::TextArray;
use super::forms::{in_range, integer, name_of, product, type_of};
use super::{Meaning, Read, Reader, flags};
use crate::math::{Poly, Var};
use crate::model::{Array, ArrayId, Expr, Param, ParamDef, Storage, Table, Ty};
use crate::text::syntax::{Declaration, Phrase};
use crate::text::words::display_name;

impl<'a> Reader<'a> {
    pub(super) fn declare(&mut self, own: &Declaration<'a>) -> Read<()> {
        if own.keyword != "let" && self.place != Default::default() {
            return Err(format!("`{}` must stand outside all blocks", own.keyword));
        }
        match (own.keyword, own.subjects.as_slice(), &own.kind) {
            ("format", ..) => Err("`format` stands once, at the start".to_owned()),
            ("errno", [], None) => Ok(_ = self.model.add_array(Storage::Errno, "errno".to_owned())),
            ("flags", [value], None) => flags(value).map(|flags| self.flags = flags),
            ("assume", [purpose], Some(test)) => self.assume(name_of(purpose)?, test),
            ("assume", ..) => Err("expected a purpose and a test, as in `assume size: n >= 8`".to_owned()),
            (keyword, [], _) | (keyword @ ("errno" | "flags"), ..) => {
                Err(format!("`{keyword}` is malformed"))
            }
            (_, subjects, _) => subjects.iter().try_for_each(|subject| self.declare_one(own, subject)),
        }
    }

    fn declare_one(&mut self, own: &Declaration<'a>, subject: &Phrase<'a>) -> Read<()> {
        let kind = || own.kind.as_ref().ok_or(format!("expected a type, as in `{} x: f64`", own.keyword));
        match own.keyword {
            "fact" => self.constraints(subject).map(|facts| self.model.facts.extend(facts)),
            "result" if self.is_scalar(name_of(subject)?) => {
                self.access(subject).map(|scalar| self.model.results.push(scalar))
            }
            "result" => Err("only a scalar can be a result".to_owned()),
            "let" => {
                let value = self.value(own.value.as_ref().ok_or("expected `=` and a value")?, None)?;
                self.define(name_of(subject)?, Meaning::Value(value))
            }
            "input" => {
                let input = Expr::Input(type_of(kind()?)?, self.new_input());
                let value = self.model.exprs.add(input);
                self.define(name_of(subject)?, Meaning::Value(value))
            }
            "param" => self.complete_param(self.param(subject)?, own),
            "counter" => self.declare_counter(name_of(subject)?, &own.notes),
            _ => self.declare_array(name_of(subject)?, kind()?, own),
        }
    }

    /// As a value from outside the region, until its declaration says otherwise.
    pub(super) fn add_param(&mut self, name: &'a str, ty: Ty) -> Read<Var> {
        if ty.is_float() {
            return Err("a parameter is an integer or a pointer; declare a float with `input`".to_owned());
        }
        let (input, param) = (Expr::Input(ty, self.new_input()), Var::Param(self.model.params.len() as u32));
        let def = ParamDef::Value(self.model.exprs.add(input));
        self.model.params.push(Param { def, ty, name: display_name(name).to_owned() });
        self.define(name, Meaning::Param(param)).map(|()| param)
    }

    fn complete_param(&mut self, param: Var, own: &Declaration<'a>) -> Read<()> {
        for note in &own.notes {
            self.model.params[param.index()].name = given_name(note).ok_or("expected name(\"...\")")?;
        }
        let Some(value) = &own.value else { return Ok(()) };
        self.model.params[param.index()].def = match value.as_call() {
            Some(("formula", [term])) => ParamDef::Formula(self.term(term)?),
            Some((which @ ("least" | "greatest"), [entries])) => {
                ParamDef::Extreme { entries: self.rows(entries)?, is_greatest: which == "greatest" }
            }
            Some(("distance", [first, second])) => {
                ParamDef::Distance(self.param(first)?, self.param(second)?)
            }
            Some(("load", [base, offset, align])) => ParamDef::Load {
                base: self.param(base)?,
                offset: self.poly(offset)?,
                align: in_range(align, 1..=1 << 30)? as u32,
            },
            _ => ParamDef::Value(self.typed_value(value, self.model.params[param.index()].ty)?),
        };
        let (mut pending, mut seen) = (self.model.operands_of(param), Vec::new());
        while let Some(operand) = pending.pop() {
            if !seen.contains(&operand) {
                seen.push(operand);
                pending.extend(self.model.operands_of(operand));
            }
        }
        if seen.contains(&param) { Err("the parameter is defined by itself".to_owned()) } else { Ok(()) }
    }

    fn declare_counter(&mut self, name: &'a str, notes: &[Phrase<'a>]) -> Read<()> {
        let counter = self.model.add_loop(display_name(name).to_owned());
        let own = &mut self.model.loops[counter.index()];
        for note in notes {
            match note {
                Phrase::Name("exits") => own.has_exits = true,
                Phrase::Name("irregular") => own.was_irregular = true,
                Phrase::Name("reloads") => own.reloads = true,
                _ if let Some((word @ ("calls" | "trips" | "entered"), [count])) = note.as_call() => {
                    let count = integer(count)?.try_into().map_err(|_| "expected a count")?;
                    match word {
                        "calls" => own.lost_calls = count,
                        "trips" => own.trips = Some(count),
                        _ => own.percent_entered = Some(count),
                    }
                }
                _ => {
                    own.name = given_name(note).ok_or(
                        "expected exits, irregular, reloads, calls(N), trips(N), entered(N) or name(\"...\")",
                    )?
                }
            }
        }
        self.define(name, Meaning::Counter(counter))
    }

    fn declare_array(&mut self, name: &'a str, kind: &Phrase<'a>, own: &Declaration<'a>) -> Read<()> {
        let (ty, extents) = match kind {
            Phrase::Subscripted(kind) => (type_of(&Phrase::Name(kind.name))?, kind.parts.as_slice()),
            _ => (type_of(kind)?, &[][..]),
        };
        let (mut strides, mut bytes) = (Vec::new(), Some(Poly::from(ty.bytes())));
        for extent in extents.iter().rev() {
            let stride = bytes.ok_or("only the first extent may be `*`")?;
            strides.insert(0, stride.clone());
            bytes =
                if let Phrase::Unknown = extent { None } else { Some(product(stride, self.poly(extent)?)?) };
        }
        let (mut storage, mut is_shaped) =
            ((own.keyword == "scalar").then_some(Storage::Private), self.written.contains(name));
        let (mut shown, mut is_local) = (display_name(name).to_owned(), false);
        let mut footprint = bytes.filter(|_| !extents.is_empty()).map(Into::into);
        for note in &own.notes {
            match note.as_call() {
                _ if let Some(given) = given_name(note) => shown = given,
                Some(("at", [base])) => storage = Some(Storage::Memory(self.param(base)?)),
                Some(("rows", [table])) => storage = Some(Storage::Rows(self.table(table)?)),
                Some(("rows", [])) => {
                    let table = Table { base: self.base_of(name)?, offset: Poly::default(), stride: 8 };
                    storage = Some(Storage::Rows(table));
                }
                Some(("private", [])) => storage = Some(Storage::Private),
                Some((word @ ("scratch" | "padded"), [])) => {
                    storage = Some(Storage::Scratch { padded: word == "padded" })
                }
                Some(("strides", all)) => {
                    strides = all.iter().map(|own| self.poly(own)).collect::<Read<_>>()?
                }
                Some(("footprint", [bytes])) => footprint = Some(self.term(bytes)?),
                Some(("local", [])) => is_local = true,
                Some(("shaped", [])) => is_shaped = true,
                _ => {
                    return Err(
                        "expected at, rows, private, scratch, padded, strides, footprint, local, shaped or name".into()
                    );
                }
            }
        }
        if strides.is_empty() != (own.keyword == "scalar") {
            return Err("an array has extents, as in `f64[n][m]`, and a scalar has none".to_owned());
        }
        let storage = storage.map_or_else(|| self.base_of(name).map(Storage::Memory), Ok)?;
        let is_private = storage == Storage::Private;
        if self.arrays.contains_key(name) || (is_private && self.names.contains_key(name)) {
            return Err(format!("`{name}` is declared twice"));
        }
        let (id, kept) = (ArrayId(self.model.arrays.len() as u32), is_shaped || is_private);
        let own_strides = if kept { strides.clone() } else { Vec::new() };
        self.model.arrays.push(Array {
            storage,
            name: shown,
            strides: own_strides,
            footprint,
            is_local,
            fresh_within: None,
        });
        self.arrays.insert(name, TextArray { id, ty, strides, rank: None });
        Ok(())
    }

    /// The pointer that has the array's name, declared now if need be.
    fn base_of(&mut self, name: &'a str) -> Read<Var> {
        let known = self.variable(name).filter(|&param| self.model.is_pointer(param));
        known.map_or_else(|| self.add_param(name, Ty::Pointer), Ok)
    }
}

fn given_name(note: &Phrase) -> Option<String> {
    if let Some(("name", [Phrase::Quoted(name)])) = note.as_call() { Some(name.clone()) } else { None }
}
