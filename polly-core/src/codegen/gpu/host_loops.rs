//! The loops that stay on the host, as a routine that the runtime calls once the arrays are on the device.

use llvm_bridge::{Function, Value};
use polly_plan::lower::{Code, DeviceCode, Launch};
use polly_plan::math::{Aff, Bound, Var};

use super::abi::in_memory;
use super::kernel::{Kernel, Scalar};
use crate::codegen::ir::Ir;

/// Returns the routine, and the words that it wants to be given.
pub fn emit(ir: &Ir, code: &Code, kernels: &[Kernel]) -> (Function, Vec<Scalar>) {
    let mut wanted = Vec::new();
    let routine =
        ir.new_routine("polly_rs.gpu.host_loops", ir.void_type(), [ir.pointer_type(); 3], |ir, arguments| {
            let [session, launcher, words] = arguments;
            HostLoops {
                ir,
                session,
                launcher,
                words,
                wanted: &mut wanted,
                levels: Vec::new(),
                kernels,
                launches: 0,
            }
            .emit(code);
            None
        });
    (routine, wanted)
}

struct HostLoops<'a> {
    ir: &'a Ir,
    session: Value,
    launcher: Value,
    words: Value,
    wanted: &'a mut Vec<Scalar>,
    levels: Vec<(Var, Value)>,
    kernels: &'a [Kernel],
    /// Those emitted so far.
    launches: usize,
}

impl HostLoops<'_> {
    fn emit(&mut self, code: &Code) {
        let ir = self.ir;
        match code {
            Code::Sequence(parts) => parts.iter().for_each(|part| self.emit(part)),
            Code::Declare(_, body) => self.emit(body),
            Code::If(constraints, body) => {
                let holds = ir.all(constraints.iter().map(|own| ir.at_most(ir.int(0), self.affine(own))));
                ir.when(holds, || self.emit(body));
            }
            Code::For(own) => {
                ir.count(self.limit(&own.lower, true), self.limit(&own.upper, false), |value| {
                    self.levels.push((own.own.level, value));
                    self.emit(&own.body);
                    self.levels.pop();
                })
            }
            Code::Device(own) if let DeviceCode::Launch(launch) = &**own => self.launch(launch),
            _ => unreachable!("the checker allows no statement on the host"),
        }
    }

    fn launch(&mut self, launch: &Launch) {
        let (ir, kernel) = (self.ir, &self.kernels[self.launches]);
        let mut axes = Vec::new();
        for axis in &launch.blocks {
            let (first, last) = (self.limit(&axis.lower, true), self.limit(&axis.upper, false));
            let count = ir.add(ir.floor_divide(ir.sub(last, first), ir.int(axis.step)), ir.int(1));
            axes.push((first, ir.extreme("smax", [count, ir.int(0)])));
        }
        let mut arguments: Vec<_> = kernel.buffers.iter().map(|&buffer| ir.int(buffer as i64)).collect();
        arguments.extend(kernel.scalars.iter().map(|&scalar| match scalar {
            Scalar::First(axis) => axes[axis].0,
            Scalar::Blocks(axis) => axes[axis].1,
            other => self.scalar(other),
        }));
        let counts =
            [self.launches, kernel.threads as usize, kernel.buffers.len(), axes.len(), arguments.len()];
        let record = [&counts.map(|count| ir.int(count as i64))[..], &[in_memory(ir, &arguments)]].concat();
        ir.call_pointer(self.launcher, &[self.session, in_memory(ir, &record)]);
        self.launches += 1;
    }

    fn scalar(&mut self, scalar: Scalar) -> Value {
        if let Some(&(_, value)) = self.levels.iter().find(|(level, _)| scalar == Scalar::Var(*level)) {
            return value;
        }
        let position = super::kernel::position_in(self.wanted, scalar);
        self.ir.load(self.ir.int_type(64), self.ir.word_at(self.words, position as i64), 8)
    }

    fn affine(&mut self, form: &Aff) -> Value {
        let ir = self.ir;
        let terms =
            form.terms().iter().map(|&(var, factor)| ir.mul(self.scalar(Scalar::Var(var)), ir.int(factor)));
        terms.fold(ir.int(form.constant), |sum, term| ir.add(sum, term))
    }

    /// The loosest among the tightest bounds of each list.
    fn limit(&mut self, lists: &[Vec<Bound>], is_lower: bool) -> Value {
        let (ir, (tightest, loosest)) = (self.ir, if is_lower { ("smax", "smin") } else { ("smin", "smax") });
        let mut bound = |Bound { numerator, divisor }: &Bound| {
            ir.floor_divide(
                self.affine(&(numerator.clone() + if is_lower { divisor - 1 } else { 0 })),
                ir.int(*divisor),
            )
        };
        ir.extreme(loosest, lists.iter().map(|list| ir.extreme(tightest, list.iter().map(&mut bound))))
    }
}
