//! Gives the integers that `memset` and `memcpy` store the type of the array's other accesses.
//!
//! ```text
//! (i64) A[i] = 0;  A[i] += 1.0;      becomes      A[i] = 0.0;  A[i] += 1.0;
//! ```
//!
//! Always valid: the value keeps its size and its bits.

use rustc_hash::FxHashMap;

use crate::model::{Access, Expr, Model, Storage};

/// With `in_copies`, also what is copied into a local array.
pub fn retype_fills(model: &mut Model, in_copies: bool) {
    let targets = model.stmts.iter().map(|stmt| &stmt.target);
    let locals = model.accesses().filter(|access| in_copies && model.array(access.array).is_local);
    let floats = targets.chain(locals).filter(|access| access.ty.is_float());
    let floats: FxHashMap<_, _> = floats.map(|own| ((own.array, own.ty.bits()), own.ty)).collect();
    for stmt in &mut model.stmts {
        let Some(&ty) = floats.get(&(stmt.target.array, stmt.target.ty.bits())) else { continue };
        let is_local = |access: &Access| model.arrays[access.array.0 as usize].is_local;
        let is_private = |access: &Access| model.arrays[access.array.0 as usize].storage == Storage::Private;
        let value = match &model.exprs[stmt.value] {
            &Expr::Const(_, bits) => Expr::Const(ty, bits),
            // Only memory has no type of its own.
            Expr::Load(read) if in_copies && is_local(&stmt.target) && !is_private(read) => {
                Expr::Load(Access { ty, ..read.clone() })
            }
            _ => continue,
        };
        (stmt.value, stmt.target.ty) = (model.exprs.add(value), ty);
    }
}
