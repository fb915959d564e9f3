//! Changed access relations.
//!
//! They are trusted: they change what the nest computes, and the schedule is then checked against the
//! changed nest. Only the bounds of new arrays are known, and the guard tests those.

use isl::{Ctx, Map};

use super::arrays::{Addressing, NamedArray};
use super::export;
use super::file::StatementEntry;
use super::located::{Located, member};
use crate::interop::notation::{Parameters, Writer};
use crate::interop::order::{self, Case};
use crate::math::{Aff, Poly, System, Term, Var, unique};
use crate::model::{Access, ArrayId, Check, Dynamic, Expr, ExprId, Model, Op, Purpose, Test, Ty};
use crate::verdict::Stop;

const LARGEST_OFFSET: i64 = 1 << 24;

/// A statement's read of this expression, or its write, goes to another cell.
struct ChangedAccess<'a> {
    relation: Located<'a, String>,
    stmt: usize,
    read: Option<ExprId>,
    old: Access,
    new: Access,
}

/// Returns how many accesses changed.
pub fn import(
    ctx: &Ctx,
    statements: &[Located<StatementEntry>],
    shapes: &[NamedArray],
    model: &mut Model,
    parameters: &Parameters,
) -> Result<usize, Stop> {
    let mut changes = Vec::new();
    for (stmt, entry) in statements.iter().enumerate() {
        let expected = export::accesses(model, parameters, stmt);
        let nodes = model.exprs.reachable(&model.stmts[stmt].roots()).into_iter();
        let reads = nodes.filter_map(|id| Some((Some(id), model.exprs[id].as_load()?.clone())));
        let sites: Vec<_> = reads.chain([(None, model.stmts[stmt].target.clone())]).collect();
        let given = member!(entry.accesses).items(expected.len())?;
        for ((access, (_, original)), (read, old)) in given.iter().zip(&expected).zip(sites) {
            let relation = member!(access.relation);
            let text = relation.text()?;
            if text == original
                || relation.explain(is_same(ctx, model, parameters, stmt, [text, original]))?
            {
                continue;
            }
            // Otherwise a file from before an edit of the source would bring the old accesses back.
            let (source, present) = (member!(entry.source), model.show_stmt(&model.stmts[stmt]));
            if !source.is_absent() && source.text()? != present {
                return Err(source.fault(format!("the statement is now `{present}`; export it again")));
            }
            let map = relation.explain(Map::parse(ctx, text))?;
            let new = RelationReader { relation: &relation, model, stmt }
                .access(&map, old.ty, shapes, parameters)?;
            changes.push(ChangedAccess { relation, stmt, read, old, new });
        }
    }
    changes.iter().try_for_each(|change| check_private(model, change, &changes))?;
    apply(model, &changes);
    Ok(changes.len())
}

/// Tools print relations in their own way, and may restrict them to the domain.
fn is_same(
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

/// A private array has no contents but what the nest writes, so it moves as a whole or not at all.
fn check_private(model: &Model, change: &ChangedAccess, changes: &[ChangedAccess]) -> Result<(), Stop> {
    let array = change.old.array;
    let all = model.accesses();
    let changed = changes.iter().filter(|other| other.old.array == array).count();
    let name = &model.array(array).name;
    if model.is_result(array) {
        Err(change.relation.fault(format!("{name} is used after the nest, and cannot move")))
    } else if model.is_private(array) && changed < all.filter(|access| access.array == array).count() {
        Err(change.relation.fault(format!("{name} is private to the nest; change all its accesses, or none")))
    } else {
        Ok(())
    }
}

fn apply(model: &mut Model, changes: &[ChangedAccess]) {
    // Nothing has made sure that different subscripts of an array that was only read are different cells.
    let is_shaped = |array: ArrayId| !model.array(array).strides.is_empty();
    let shapeless = unique(changes.iter().map(|change| change.new.array).filter(|&array| !is_shaped(array)));
    let is_written =
        |array: &ArrayId| changes.iter().any(|change| change.read.is_none() && change.new.array == *array);
    let (blurred, unwritten): (Vec<_>, Vec<_>) = shapeless.into_iter().partition(is_written);
    for (index, stmt) in model.stmts.iter_mut().enumerate() {
        let new = |read| changes.iter().find(|change| (change.stmt, change.read) == (index, read));
        stmt.rewrite(&mut model.exprs, |_, id, node| {
            new(Some(id)).map_or(node, |change| Expr::Load(change.new.clone()))
        });
        if let Some(change) = new(None) {
            stmt.target = change.new.clone();
        }
        stmt.map_accesses(&mut model.exprs, |access| match access.array {
            array if blurred.contains(&array) => Access { subscripts: vec![None], ..access },
            array if unwritten.contains(&array) => Access { subscripts: Vec::new(), ..access },
            _ => access,
        });
    }
}

/// Turns one relation into an access.
struct RelationReader<'a> {
    relation: &'a Located<'a, String>,
    model: &'a mut Model,
    stmt: usize,
}

/// An unknown that equals `dividend / divisor`, rounded down.
struct Quotient {
    var: Var,
    dividend: Aff,
    divisor: i64,
}

impl Quotient {
    fn definition(&self) -> [Aff; 2] {
        let remainder = self.dividend.clone() - Aff::from(self.var) * self.divisor;
        [remainder.clone(), -remainder + (self.divisor - 1)]
    }
}

impl RelationReader<'_> {
    fn access(
        mut self,
        map: &Map,
        ty: Ty,
        shapes: &[NamedArray],
        parameters: &Parameters,
    ) -> Result<Access, Stop> {
        let (relation, [_, name]) = (self.relation, map.tuple_names());
        let shape = shapes.iter().find(|shape| shape.name == name);
        let shape = shape.ok_or_else(|| relation.fault(format!("`{name}` is not among the arrays")))?;
        let addressing =
            shape.addressing.as_ref().map_err(|reason| relation.fault(format!("{name} {reason}")))?;
        if shape.ty != ty {
            let [own, theirs] = [ty, shape.ty].map(export::type_name);
            return Err(relation.fault(format!("the value is {own}, but the cells of {name} are {theirs}")));
        }
        let rank = addressing.strides.len() + usize::from(addressing.has_rows);
        if relation.explain(map.dimensions())?.1 != rank {
            return Err(relation.fault(format!("{name} takes {rank} subscripts")));
        }
        let cases = relation.explain(order::cases(self.model, parameters, self.stmt, map))?;
        let [case] = &cases[..] else {
            return Err(relation.fault("a changed access must have exactly one case"));
        };
        if case.values.iter().any(|value| value.constant.saturating_abs() > LARGEST_OFFSET) {
            return Err(relation.fault(format!("it has a constant beyond {LARGEST_OFFSET}")));
        }
        let quotients = self.quotients(case)?;
        self.require_bounds(&case.values, &addressing.sizes, &quotients)?;
        Ok(self.build(shape, addressing, &case.values, &quotients))
    }

    fn instances(&self, quotients: &[Quotient]) -> System {
        let definitions: Vec<_> = quotients.iter().flat_map(Quotient::definition).collect();
        self.model.system(&self.model.stmts[self.stmt].place.domain).and_all(&definitions)
    }

    /// The case's unknowns, provided that it gives each instance exactly one cell.
    fn quotients(&self, case: &Case) -> Result<Vec<Quotient>, Stop> {
        let related = self.instances(&[]).and_all(&case.constraints);
        let define = |var: Var| {
            let ceilings = case.constraints.iter().filter(|form| form.coefficient(var) < 0);
            ceilings
                .map(|form| Quotient { var, dividend: form.without(var), divisor: -form.coefficient(var) })
                .filter(|quotient| {
                    quotient.dividend.vars().all(|other| other.is_param() || other.is_counter())
                })
                .find(|quotient| related.implies_all(&quotient.definition()))
        };
        let quotients =
            case.unknowns().into_iter().map(define).collect::<Option<Vec<_>>>().ok_or_else(|| {
                self.relation
                    .fault("it must name one cell, with affine subscripts, `floor` and `mod` of those")
            })?;
        match self.instances(&quotients).implies_all(&case.constraints) {
            true => Ok(quotients),
            false => Err(self.relation.fault("it leaves some instances without a cell")),
        }
    }

    fn require_bounds(
        &mut self,
        subscripts: &[Aff],
        sizes: &[Aff],
        quotients: &[Quotient],
    ) -> Result<(), Stop> {
        let instances = self.instances(quotients);
        let margins = subscripts.iter().zip(sizes).flat_map(|(at, size)| [at.clone(), size.clone() - at - 1]);
        for margin in margins.filter(|margin| !instances.implies(margin)) {
            let least =
                instances.bounds(&margin, Var::is_param).and_then(|bounds| Term::from_lower(&bounds.lower));
            let least = least.filter(|least| least.as_constant().is_none_or(|value| value >= 0));
            let least = least.ok_or_else(|| self.relation.fault("it leaves the bounds of its array"))?;
            self.model.guard.push(Check { test: Test::NonNegative(least), purpose: Purpose::Shape });
        }
        Ok(())
    }

    fn build(
        &mut self,
        shape: &NamedArray,
        addressing: &Addressing,
        values: &[Aff],
        quotients: &[Quotient],
    ) -> Access {
        let dynamic = |var: Var| Var::Dynamic(var.index() as u32);
        let is_quotient = |var: Var| quotients.iter().any(|quotient| quotient.var == var);
        let mut polys = values
            .iter()
            .map(|value| Poly::from(&value.map(&|var| is_quotient(var).then(|| dynamic(var).into()))));
        let row = addressing.has_rows.then(|| polys.next()).flatten().unwrap_or_default();
        let offset = polys
            .zip(&addressing.strides)
            .fold(addressing.origin.clone(), |sum, (at, stride)| sum + at * stride);
        let dynamics = quotients.iter().map(|quotient| Dynamic {
            var: dynamic(quotient.var),
            value: self.rounded_down(quotient),
            interior: None,
            cases: Vec::new(),
        });
        Access {
            dynamics: dynamics.collect(),
            subscripts: values
                .iter()
                .map(|value| (!value.vars().any(is_quotient)).then(|| value.clone()))
                .collect(),
            align: addressing.align,
            offset,
            row,
            ..Access::scalar(shape.array, shape.ty)
        }
    }

    fn rounded_down(&mut self, quotient: &Quotient) -> ExprId {
        let exprs = &mut self.model.exprs;
        let dividend = exprs.add(Expr::Index(Ty::INDEX, (&quotient.dividend).into()));
        let [divisor, sign_bit] =
            [quotient.divisor, 63].map(|value| exprs.add(Expr::Const(Ty::INDEX, value)));
        let [truncated, remainder] =
            [Op::SDiv, Op::SRem].map(|op| exprs.apply(op, Ty::INDEX, &[dividend, divisor]));
        let correction = exprs.apply(Op::AShr, Ty::INDEX, &[remainder, sign_bit]);
        exprs.apply(Op::Add, Ty::INDEX, &[truncated, correction])
    }
}
