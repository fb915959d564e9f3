//! Reads a JScop file. Statements and accesses are matched by position.

use isl::{Ctx, Map};
use serde_json::Value;

use super::{Script, export};
use crate::context::Context;
use crate::model::Model;
use crate::notation::{Parameters, Writer};
use crate::order::{self, Timed};
use crate::verdict::Stop;

/// The file's order. Its context joins the guard.
pub fn import(
    ctx: &Ctx,
    script: &Script,
    model: &mut Model,
    parameters: &Parameters,
) -> Result<Vec<Timed>, Stop> {
    let file: Value = serde_json::from_str(&decode(&script.bytes)).map_err(|error| script.blame(error))?;
    let root = Field { script, path: String::new(), value: &file };
    let context = root.get("context");
    if !Context::parse(context.text()?).map_err(|reason| context.fault(reason))?.require(model, parameters)? {
        return Err(
            context.fault(format!("it has other parameters than the nest's {}", parameters.legend(model)))
        );
    }
    let mut order = Vec::new();
    for (stmt, entry) in root.get("statements").items(model.stmts.len())?.into_iter().enumerate() {
        let expected = export::accesses(model, parameters, stmt);
        for (access, (_, original)) in entry.get("accesses").items(expected.len())?.iter().zip(&expected) {
            let relation = access.get("relation");
            let given = relation.text()?;
            let is_same = || is_same_relation(ctx, model, parameters, stmt, [given, original]);
            if given != original && !relation.explain(is_same())? {
                return Err(relation.fault(format!("only schedules can be changed; expected {original}")));
            }
        }
        let schedule = entry.get("schedule");
        let map = schedule.explain(Map::parse(ctx, schedule.text()?))?;
        order.extend(schedule.explain(order::from_map(model, parameters, stmt, &map))?);
    }
    Ok(order)
}

/// Editors add byte order marks, and some save UTF-16.
fn decode(bytes: &[u8]) -> String {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}

/// Tools print relations in their own way, and may restrict them to the domain.
fn is_same_relation(
    ctx: &Ctx,
    model: &Model,
    parameters: &Parameters,
    stmt: usize,
    texts: [&str; 2],
) -> isl::Result<bool> {
    let (given, original) = (Map::parse(ctx, texts[0])?, Map::parse(ctx, texts[1])?);
    if given.tuple_names() != original.tuple_names() || given.dimensions()? != original.dimensions()? {
        return Ok(false);
    }
    let writer = Writer::new(parameters, model, stmt);
    let cell =
        (0..original.dimensions()?.1).map(|position| format!("o{position}")).collect::<Vec<_>>().join(", ");
    let domain = writer.constraints(&model.system(&model.stmts[stmt].place.domain));
    let anywhere = format!("{} -> {}[{cell}] : {domain}", writer.instance(), original.tuple_names()[1]);
    let anywhere = Map::parse(ctx, &parameters.wrap(&anywhere))?.pairs()?;
    let (given, original) =
        (given.pairs()?.intersect(anywhere.clone())?, original.pairs()?.intersect(anywhere)?);
    Ok(given.is_subset(&original)? && original.is_subset(&given)?)
}

/// A value of the file, with the way to it for messages.
struct Field<'a> {
    script: &'a Script,
    path: String,
    value: &'a Value,
}

impl<'a> Field<'a> {
    fn get(&self, key: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self { script: self.script, path: format!("{}{dot}{key}", self.path), value: &self.value[key] }
    }

    fn text(&self) -> Result<&'a str, Stop> {
        self.value.as_str().ok_or_else(|| self.fault("expected a string"))
    }

    fn items(&self, count: usize) -> Result<Vec<Self>, Stop> {
        let items = self.value.as_array().ok_or_else(|| self.fault("expected a list"))?;
        if items.len() != count {
            let found = items.len();
            return Err(
                self.fault(format!("it has {found} entries, but the nest has {count}; export it again"))
            );
        }
        let item =
            |(index, value)| Self { script: self.script, path: format!("{}[{index}]", self.path), value };
        Ok(items.iter().enumerate().map(item).collect())
    }

    fn fault(&self, reason: impl std::fmt::Display) -> Stop {
        self.script.blame(format!("{}: {reason}", self.path))
    }

    fn explain<T>(&self, result: isl::Result<T>) -> Result<T, Stop> {
        result.map_err(|error| match error {
            isl::Error::Failed(reason) => self.fault(reason),
            isl::Error::Quota => error.into(),
        })
    }
}
