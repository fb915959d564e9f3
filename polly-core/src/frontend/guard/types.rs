//! When the types of their accesses are enough to keep two claims apart.
//!
//! Types show that a load does not read an earlier store. They do not show that a store leaves an
//! earlier access alone: in C and C++, a store gives allocated memory a new type.

use llvm_bridge::{Opcode, Value};
use polly_plan::budget;
use rustc_hash::FxHashSet;

use super::claims::Claim;
use crate::frontend::scope::Scope;

pub struct Types<'a> {
    scope: &'a Scope<'a>,
    claims: Vec<ClaimTypes>,
}

struct ClaimTypes {
    /// One instruction for each tag.
    stores: Vec<Value>,
    accesses: Vec<Value>,
    is_read_first: bool,
    /// Whether each store goes to a cell that the region has read as the same type.
    keeps_types: bool,
    /// Whether the tags name Fortran's variables, which never share memory that one of them writes.
    names_variables: bool,
    /// Whether they come from a Fortran routine that was inlined. Those hold only within one call, and the
    /// region may make several.
    is_inlined: bool,
}

impl<'a> Types<'a> {
    pub fn new(scope: &'a Scope<'a>, claims: &[Claim]) -> Self {
        let is_variable =
            |access: &Value| access.type_tag().is_some_and(|tag| tag.root_name().starts_with("Flang"));
        let function = scope.source.host.function().as_value().name();
        let is_inlined = |access: &Value| {
            access.type_tag().is_some_and(|tag| is_of_another_routine(&tag.root_name(), &function))
        };
        let types = claims.iter().map(|claim| ClaimTypes {
            stores: one_for_each_tag(&claim.stores),
            accesses: one_for_each_tag(&claim.accesses),
            is_read_first: claim.is_read_first,
            is_inlined: one_for_each_tag(&claim.accesses).iter().any(is_inlined),
            keeps_types: !claim.was_read_before
                && claim.stores.iter().all(|&store| follows_load(scope, store)),
            names_variables: one_for_each_tag(&claim.accesses).iter().all(is_variable),
        });
        Self { scope, claims: types.collect() }
    }

    pub fn keep_apart(&self, first: usize, second: usize) -> bool {
        let (a, b) = (&self.claims[first], &self.claims[second]);
        let cannot_be_retyped = a.is_read_first
            || b.is_read_first
            || (a.keeps_types && b.keeps_types)
            || (a.names_variables && b.names_variables);
        cannot_be_retyped
            && !a.is_inlined
            && !b.is_inlined
            && self.differ(&a.stores, &b.accesses)
            && self.differ(&b.stores, &a.accesses)
    }

    fn differ(&self, stores: &[Value], accesses: &[Value]) -> bool {
        let host = self.scope.source.host;
        budget::spend((stores.len() * accesses.len()) as u64)
            && stores
                .iter()
                .all(|&store| accesses.iter().all(|&access| host.access_types_differ(store, access)))
    }
}

/// flang names the root of each routine's tags after it, and calls the external routine `name_` `_QPname`.
fn is_of_another_routine(root: &str, function: &str) -> bool {
    let symbol = function.split('.').next().unwrap_or(function);
    root.strip_prefix("Flang function root ").is_some_and(|routine| {
        routine != symbol
            && routine.strip_prefix("_QP").is_none_or(|name| symbol.strip_suffix('_') != Some(name))
    })
}

fn one_for_each_tag(accesses: &[Value]) -> Vec<Value> {
    let mut seen = FxHashSet::default();
    accesses.iter().copied().filter(|access| seen.insert(access.type_tag())).collect()
}

fn follows_load(scope: &Scope, store: Value) -> bool {
    let Some(block) = scope.inside(store).filter(|_| store.is(Opcode::LLVMStore)) else { return false };
    let comes_first = |load: Value| match scope.inside(load) {
        Some(same) if same == block => {
            let mut before = scope.cfg.nodes[block].block.instructions().take_while(|&other| other != store);
            before.any(|other| other == load)
        }
        other => other.is_some_and(|other| scope.cfg.dominates(other, block)),
    };
    let mut loads = store.operand(1).users().filter(|user| user.is(Opcode::LLVMLoad));
    loads.any(|load| {
        load.ty() == store.operand(0).ty() && load.type_tag() == store.type_tag() && comes_first(load)
    })
}
