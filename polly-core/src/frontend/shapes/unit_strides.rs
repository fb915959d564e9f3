//! Strides that are known only at run time, and are nearly always one element.

use llvm_bridge::Value;
use polly_plan::math::{Aff, Poly, Term, Var, unique};
use polly_plan::model::{Access, Model, ParamDef, Purpose, Storage};

use crate::frontend::ir::descriptors::{DIMENSION_BYTES, DIMENSIONS, STRIDE};
use crate::frontend::ir::pointers::field_of;
use crate::frontend::prover::Prover;
use crate::frontend::scope::Scope;
use crate::frontend::symbols::SymbolTable;

/// In a Fortran array's descriptor, the bytes from its address to the stride of its first dimension.
const FIRST_STRIDE: i64 = DIMENSIONS + STRIDE;

/// A parameter, and the value that makes it a step of one element.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnitStride {
    param: Var,
    value: i64,
}

/// The strides of the first dimensions of Fortran's pointer and assumed-shape arrays.
pub fn in_descriptors(scope: &Scope, symbols: &SymbolTable, model: &Model) -> Vec<UnitStride> {
    let field = |param: Var| field_of(scope.source.function, *symbols.origins.get(&param)?);
    let mut strides = Vec::new();
    for access in model.accesses() {
        let Storage::Memory(base) = model.array(access.array).storage else { continue };
        let Some((descriptor, start)) = field(base) else { continue };
        let counts_bytes = |&param: &Var| {
            let mut steps = access.offset.terms().filter(|(monomial, _)| monomial.contains(&param));
            steps.any(|(monomial, step)| step.abs() == 1 && monomial.iter().any(|var| !var.is_param()))
        };
        let is_first = |&param: &Var| field(param) == Some((descriptor, start + FIRST_STRIDE));
        let first = access.offset.vars().into_iter().filter(counts_bytes).find(is_first);
        // Any other offset is that of a component, in an element of unknown size.
        strides.extend(
            first.map(|param| (UnitStride { param, value: access.ty.bytes() }, access.offset.constant())),
        );
    }
    let is_plain = |stride: &UnitStride| {
        strides.iter().all(|(other, offset)| other.param != stride.param || (other == stride && *offset == 0))
    };
    unique(strides.iter().map(|&(stride, _)| stride).filter(|stride| stride.value > 1 && is_plain(stride)))
}

/// The strides of the further dimensions of those arrays, each with the size of an element.
pub fn further(
    scope: &Scope,
    symbols: &SymbolTable,
    model: &Model,
    firsts: &[UnitStride],
) -> Vec<(Var, i64)> {
    let field = |param: Var| field_of(scope.source.function, *symbols.origins.get(&param)?);
    let mut strides = Vec::new();
    for (descriptor, first, size) in
        firsts.iter().filter_map(|own| field(own.param).map(|(descriptor, at)| (descriptor, at, own.value)))
    {
        let is_further = |&param: &Var| {
            field(param).is_some_and(|(own, at)| {
                own == descriptor && at > first && (at - first) % DIMENSION_BYTES == 0
            })
        };
        for access in model.accesses() {
            let counts_bytes = |&param: &Var| access.offset.coefficient(param).content() % size != 0;
            strides.extend(
                access
                    .offset
                    .vars()
                    .into_iter()
                    .filter(counts_bytes)
                    .filter(is_further)
                    .map(|param| (param, size)),
            );
        }
    }
    unique(strides)
}

/// Has the guard test that they step by whole elements. Otherwise two cells could share some of their bytes, for
/// all that subscripts show, and none could stay in a register.
pub fn assume_whole_elements(prover: &mut Prover, strides: &[(Var, i64)]) {
    for &(bytes, size) in strides {
        let whole = prover.model.name_formula(Term::from(bytes).over(size)) * size;
        prover.require((&(whole.clone() - bytes)).into(), Purpose::Shape);
        prover.model.map_accesses(|access| access.map_address(&|var| (var == bytes).then(|| whole.clone())));
    }
}

/// The steps of vectors, as in `x[i * incx]`: each moves an access along an innermost loop, and is
/// no size, and nowhere the distance between the rows of a matrix.
pub fn of_vectors(scope: &Scope, symbols: &SymbolTable, model: &Model) -> Vec<Value> {
    let (mut steps, mut others) = (Vec::new(), Vec::new());
    let outer_loops =
        unique(model.stmts.iter().flat_map(|stmt| stmt.place.loops.iter().rev().skip(1).copied()));
    for stmt in &model.stmts {
        others.extend(stmt.place.domain.iter().flat_map(Aff::vars));
        for Access { offset, ty, .. } in stmt.accesses(&model.exprs) {
            let moves: Vec<_> = stmt
                .place
                .loops
                .iter()
                .map(|&counter| offset.coefficient(counter))
                .filter(|step| !step.is_zero())
                .collect();
            let is_column = |param: Var| {
                offset.coefficient(param).constant() != 0 && symbols.is_outer_counter(scope, param)
            };
            if moves.iter().any(|step| step.constant() != 0) || offset.any(is_column) {
                others.extend(moves.iter().flat_map(Poly::vars));
            } else if let Some(step) = stmt
                .place
                .loops
                .last()
                .filter(|inner| !outer_loops.contains(inner))
                .map(|&inner| offset.coefficient(inner))
                && let &[param] = step.vars().as_slice()
            {
                let factor = step.coefficient(param).as_constant().filter(|_| step.constant() == 0);
                // Twice the size of an access is that of a complex number.
                steps.extend(
                    factor
                        .filter(|factor| [1, 2].map(|parts| parts * ty.bytes()).contains(&factor.abs()))
                        .map(|_| param),
                );
            }
        }
    }
    let steps = unique(steps.into_iter().filter(|param| !others.contains(param)));
    steps
        .iter()
        .filter_map(|step| symbols.origins.get(step))
        .flat_map(|&origin| symbols.loads_of_same_cell(origin))
        .collect()
}

/// flang has a stride both in bytes and divided into elements. Where that is exact, the second serves for both.
pub fn count_in_elements(model: &mut Model) {
    let (facts, mut exact) = (model.system(&[]), Vec::new());
    for (index, param) in model.params.iter().enumerate() {
        if let ParamDef::Formula(Term::Quotient(dividend, divisor)) = &param.def
            && let (Term::Poly(dividend), Some(size @ 2..)) = (&**dividend, divisor.as_constant())
            && let (Some(bytes), elements) = (dividend.as_var(), Aff::from(Var::Param(index as u32)) * size)
            && facts.implies(&(elements.clone() - bytes))
        {
            exact.push((bytes, elements));
        }
    }
    let bytes = exact.clone();
    // A multiple of such a stride is divided on its own.
    for (index, param) in model.params.iter().enumerate() {
        if let ParamDef::Formula(Term::Quotient(dividend, divisor)) = &param.def
            && let (Term::Poly(dividend), Some(size @ 2..)) = (&**dividend, divisor.as_constant())
            && let Some(whole) = dividend.as_aff().filter(|_| dividend.as_var().is_none())
            && let whole =
                Poly::from(&whole.map(&|var| bytes.iter().find(|own| own.0 == var).map(|own| own.1.clone())))
            && whole.content() % size == 0
        {
            exact.extend(
                whole.divide_coefficients(size).as_aff().map(|elements| (Var::Param(index as u32), elements)),
            );
        }
    }
    if !exact.is_empty() {
        let known = |var| exact.iter().find(|(bytes, _)| *bytes == var).map(|(_, elements)| elements.clone());
        model.map_accesses(|access| access.map_address(&known));
    }
}

/// Has the guard test the strides, and puts their values in all addresses.
pub fn assume(prover: &mut Prover, strides: &[UnitStride]) {
    for &UnitStride { param, value } in strides {
        prover.require((&(Aff::from(param) - value)).into(), Purpose::Shape);
        prover.require((&(-Aff::from(param) + value)).into(), Purpose::Shape);
    }
    let known = |var| strides.iter().find(|stride| stride.param == var).map(|stride| Aff::from(stride.value));
    for stmt in prover.model.stmts.iter_mut().filter(|_| !strides.is_empty()) {
        // LLVM's vectorizer tries a stride of one byte instead, and so the source runs in scalars.
        if let Some(&inner) = stmt.place.loops.last() {
            let is_strided =
                |access: &&Access| access.offset.coefficient(inner).any(|var| known(var).is_some());
            prover.model.loops[inner.index()].was_irregular |=
                stmt.accesses(&prover.model.exprs).iter().any(is_strided);
        }
        stmt.map_accesses(&mut prover.model.exprs, |access| access.map_address(&known));
    }
}
