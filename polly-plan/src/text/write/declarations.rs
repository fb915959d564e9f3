//! Inputs, parameters, counters, arrays, results and facts.

use super::names::name_note;
use super::values::Written;
use super::{TextWriter, list, with_notes};
use crate::math::{Poly, Var, unique};
use crate::model::{ArrayId, Expr, ExprId, ParamDef, Storage, Ty};
use crate::text::words::{FAST_MATH, type_name};

/// A name, and the rest of its line. Neighbours with the same rest share the line.
struct Declared {
    keyword: &'static str,
    name: String,
    rest: String,
}

impl TextWriter<'_> {
    pub(super) fn declarations(&mut self) {
        match self.flags {
            0 => {}
            FAST_MATH => self.line("flags fast".to_owned()),
            flags => self.line(format!("flags {flags}")),
        }
        self.inputs();
        let params: Vec<_> = (0..self.model.params.len() as u32).map(|index| self.param(index)).collect();
        self.declare(params);
        self.declare(self.counters());
        self.declare(
            (0..self.model.arrays.len() as u32).filter_map(|index| self.array(ArrayId(index))).collect(),
        );
        if !self.model.results.is_empty() {
            let names = self.model.results.iter().map(|result| self.names.of_array(result.array).to_owned());
            self.line(format!("result {}", list(names)));
        }
        for facts in self.model.facts.chunks(4) {
            self.line(format!("fact {}", self.constraints(facts)));
        }
    }

    fn declare(&mut self, all: Vec<Declared>) {
        for alike in all.chunk_by(|a, b| (a.keyword, &a.rest) == (b.keyword, &b.rest)) {
            for some in alike.chunks(16) {
                let names = list(some.iter().map(|own| own.name.clone()));
                self.line(format!("{} {names}{}", some[0].keyword, some[0].rest).trim_end().to_owned());
            }
        }
    }

    /// Whether an expression is a value from outside that only one parameter stands for.
    fn is_only_a_param(&self, id: ExprId) -> bool {
        matches!(self.model.exprs[id], Expr::Input(..))
            && self.uses[&id] == 1
            && self.model.params.iter().any(|param| param.def == ParamDef::Value(id))
    }

    pub(super) fn inputs(&mut self) {
        let mut inputs = Vec::new();
        for id in unique(self.uses.keys().copied()) {
            if matches!(self.model.exprs[id], Expr::Input(..)) && !self.is_only_a_param(id) {
                let name = self.names.fresh("", "x");
                self.written.insert(id, Written::atom(name.clone()));
                inputs.push(Declared {
                    keyword: "input",
                    name,
                    rest: format!(": {}", type_name(self.model.exprs[id].ty())),
                });
            }
        }
        self.declare(inputs);
    }

    fn param(&mut self, index: u32) -> Declared {
        let (own, name) = (&self.model.params[index as usize], self.names.of_var(Var::Param(index)));
        let ty = if own.ty == Ty::INDEX { String::new() } else { format!(": {}", type_name(own.ty)) };
        let value = match &own.def {
            ParamDef::Value(value) if self.is_only_a_param(*value) => String::new(),
            ParamDef::Value(value) => format!(" = {}", self.value(*value, Some(own.ty))),
            ParamDef::Load { base, offset, align } => {
                format!(" = load({}, {}, {align})", self.names.of_var(*base), self.poly(offset))
            }
            ParamDef::Distance(first, second) => {
                format!(" = distance({}, {})", self.names.of_var(*first), self.names.of_var(*second))
            }
            ParamDef::Formula(term) => format!(" = formula({})", self.term(term)),
            ParamDef::Extreme { entries, is_greatest } => {
                format!(" = {}({})", if *is_greatest { "greatest" } else { "least" }, self.rows(entries))
            }
        };
        Declared {
            keyword: "param",
            rest: format!("{ty}{value}{}", with_notes([name_note(&name, &own.name)])),
            name,
        }
    }

    /// None if their loops say it all.
    fn counters(&self) -> Vec<Declared> {
        let declared = |counter: Var| {
            let (own, name) = (&self.model.loops[counter.index()], self.names.of_var(counter));
            let [exits, irregular, reloads] =
                [(own.has_exits, "exits"), (own.was_irregular, "irregular"), (own.reloads, "reloads")]
                    .map(|(is_set, word)| is_set.then(|| word.to_owned()));
            let [calls, trips, entered] = [
                ("calls", Some(own.lost_calls).filter(|&calls| calls > 0)),
                ("trips", own.trips),
                ("entered", own.percent_entered),
            ]
            .map(|(word, number)| Some(format!("{word}({})", number?)));
            let rest =
                with_notes([exits, irregular, reloads, calls, trips, entered, name_note(&name, &own.name)]);
            Declared { keyword: "counter", name, rest }
        };
        let all: Vec<_> = unique(self.names.counters.iter().copied()).into_iter().map(declared).collect();
        if self.names.counters.is_sorted() && all.iter().all(|own| own.rest.is_empty()) {
            Vec::new()
        } else {
            all
        }
    }

    /// None if nothing uses it.
    fn array(&self, id: ArrayId) -> Option<Declared> {
        let own = self.model.array(id);
        if own.storage == Storage::Errno {
            return Some(Declared { keyword: "errno", name: String::new(), rest: String::new() });
        }
        let (name, ty) = self.names.arrays.get(&id)?;
        let is_private = own.storage == Storage::Private;
        let is_scalar = is_private && own.strides.is_empty();
        let extents = if is_scalar { Some(String::new()) } else { self.extents(&self.strides(id), *ty) };
        let storage = match &own.storage {
            Storage::Memory(base) => {
                Some(self.names.of_var(*base)).filter(|base| base != name).map(|base| format!("at({base})"))
            }
            Storage::Rows(table) => Some(format!("rows({})", self.table(table))),
            Storage::Private | Storage::Errno => (!is_scalar).then(|| "private".to_owned()),
            Storage::Scratch { padded } => Some(if *padded { "padded" } else { "scratch" }.to_owned()),
        };
        let is_written = || self.model.stmts.iter().any(|stmt| stmt.target.array == id);
        let notes = with_notes([
            storage,
            extents
                .is_none()
                .then(|| format!("strides({})", list(own.strides.iter().map(|own| self.poly(own))))),
            (!is_private && !own.strides.is_empty() && !is_written()).then(|| "shaped".to_owned()),
            own.footprint.as_ref().map(|bytes| format!("footprint({})", self.term(bytes))),
            own.is_local.then(|| "local".to_owned()),
            name_note(name, &own.name),
        ]);
        let rest = format!(": {}{}{notes}", type_name(*ty), extents.unwrap_or_default());
        Some(Declared { keyword: if is_scalar { "scalar" } else { "array" }, name: name.clone(), rest })
    }

    /// An array without strides is written as one long row.
    pub(super) fn strides(&self, array: ArrayId) -> Vec<Poly> {
        match self.model.array(array).strides.as_slice() {
            [] => vec![self.names.arrays[&array].1.bytes().into()],
            strides => strides.to_vec(),
        }
    }

    /// `[*][n][m]`, if each stride is a multiple of the next.
    fn extents(&self, strides: &[Poly], ty: Ty) -> Option<String> {
        let ratio = |pair: &[Poly]| {
            let (extent, rest) = (!pair[1].is_zero()).then(|| pair[0].divide(&pair[1]))?;
            rest.is_zero().then(|| format!("[{}]", self.poly(&extent)))
        };
        let inner = strides.windows(2).map(ratio).collect::<Option<String>>()?;
        (strides.last()?.as_constant() == Some(ty.bytes())).then(|| format!("[*]{inner}"))
    }
}
