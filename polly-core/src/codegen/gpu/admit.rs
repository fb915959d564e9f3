//! What keeps a region on the CPU, whatever its loops are.

use llvm_bridge::{Builder, Function, Host};
use polly_plan::machine::Machine;
use polly_plan::model::{CONTRACT, Expr, Model, NO_NANS, Op, Storage, Ty};
use polly_plan::verdict::Stop;

use crate::codegen::ir::Ir;
use crate::frontend::Links;

/// With `NO_NANS`, the flags that only rule out some inputs.
const NO_INFINITIES: u32 = 4;
const SANITIZERS: [&str; 4] =
    ["sanitize_address", "sanitize_hwaddress", "sanitize_memory", "sanitize_thread"];

/// Each completes "not offloaded:".
#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("a GPU would round {0} differently")]
    Inexact(String),
    #[error("a GPU cannot call {0}")]
    Call(String),
    #[error(
        "fast-math flags leave its bits open, so a GPU could give others; build without them (in Fortran, with -ffp-contract=off)"
    )]
    OpenBits,
    #[error("it computes with integers of more than 64 bits")]
    WideInteger,
    #[error("the extent of {0} is not known, so it cannot be copied")]
    UnknownExtent(String),
    #[error("a sanitizer would not see what a GPU reads and writes")]
    Sanitizer,
    #[error(
        "that needs Linux on x86-64 or little-endian AArch64, its C library, and a function that may block"
    )]
    Target,
    #[error("its order comes from an option, and not from the scheduler")]
    ForeignOrder,
    #[error("it exceeds the limit on {0}")]
    OverBudget(&'static str),
    #[error("{0}")]
    Unplanned(String),
    /// A fault of ours.
    #[error("{0}")]
    Bug(Stop),
}

impl Obstacle {
    /// For the verdict on a nest that the CPU gains on.
    pub fn note(&self) -> Option<String> {
        (!matches!(self, Self::Bug(_))).then(|| format!("not offloaded, since {self}"))
    }
}

impl From<Stop> for Obstacle {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::NoGain(idle) => Self::Unplanned(idle.reason),
            Stop::Refused(refusal, _) => Self::Unplanned(refusal.to_string()),
            Stop::BadInput(reason) => Self::Unplanned(reason),
            bug @ Stop::Bug(_) => Self::Bug(bug),
        }
    }
}

pub fn admit_function(function: Function, machine: &Machine) -> Result<(), Obstacle> {
    let ir = Ir(Builder::new(function));
    let is_known = ir.is_x86() || function.target_triple().starts_with("aarch64-");
    if !is_known || !machine.has_heap || machine.vector_bits == 0 {
        return Err(Obstacle::Target);
    }
    if SANITIZERS.iter().any(|name| function.has_attribute(name)) { Err(Obstacle::Sanitizer) } else { Ok(()) }
}

/// For a model as it was lifted.
pub fn admit_model(host: &Host, model: &Model, links: &Links, has_fma: bool) -> Result<(), Obstacle> {
    let roots: Vec<_> = model.stmts.iter().flat_map(|stmt| stmt.roots()).collect();
    let nodes: Vec<_> = model.exprs.reachable(&roots).into_iter().map(|id| &model.exprs[id]).collect();
    for node in &nodes {
        match node.op() {
            Some(Op::Call(call, _) | Op::ComplexPart(call, _)) => {
                let call = links.value(call);
                let name = call.intrinsic().or_else(|| call.callee().map(|callee| callee.demangled_name()));
                let name = name.unwrap_or_else(|| "a function through a pointer".to_owned());
                let is_math = call.intrinsic().is_some() || host.call_info(call).is_library_function;
                return Err(if is_math && node.ty().is_float() {
                    Obstacle::Inexact(name)
                } else {
                    Obstacle::Call(name)
                });
            }
            Some(Op::FRem) => return Err(Obstacle::Inexact("fmod".to_owned())),
            _ if matches!(node.ty(), Ty::Int(65..)) => return Err(Obstacle::WideInteger),
            _ => {}
        }
    }
    if nodes.iter().any(|node| leaves_bits_open(node, has_fma)) {
        return Err(Obstacle::OpenBits);
    }
    let mut arrays = model.accesses().map(|access| access.array);
    let is_in_memory = |array| matches!(model.array(array).storage, Storage::Memory(_) | Storage::Rows(_));
    match arrays.find(|&array| is_in_memory(array) && !links.spans.contains_key(&array)) {
        Some(array) => Err(Obstacle::UnknownExtent(model.array(array).name.clone())),
        None => Ok(()),
    }
}

/// Which version runs may change from run to run, so they must agree even where LLVM would not mind.
fn leaves_bits_open(node: &Expr, has_fma: bool) -> bool {
    let Expr::Apply { op, flags, .. } = node else { return false };
    let rounds =
        matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Intrinsic("fmuladd" | "fma" | "sqrt"));
    let harmless = NO_NANS | NO_INFINITIES | if has_fma { 0 } else { CONTRACT };
    rounds && flags & !harmless != 0
}
