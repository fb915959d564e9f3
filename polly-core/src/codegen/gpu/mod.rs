//! `-polly-target=gpu`: a region's kernels, and the code that tries them before the CPU's versions.
//!
//! ```text
//! would it pay? -> guard -> find the runtime -> run on the device -+-> exit
//!       +------------+------------+------------------+             |
//!                                                    +-> the CPU's guard and versions
//! ```
//!
//! Invariant: each way to the CPU's guard leaves memory and `errno` untouched.

mod abi;
mod admit;
mod buffers;
mod decision;
mod host_loops;
mod kernel;
mod loader;

use admit::admit_model;
pub use admit::{Obstacle, admit_function};
use buffers::Buffers;
use kernel::{Arithmetic, Kernel};
use llvm_bridge::{Block, Builder, Value};
use polly_plan::lower::{Code, DeviceCode, Launch};
use polly_plan::model::{ArrayId, Model, Op, Purpose, Stmt, Ty};
use polly_plan::pipeline::{DevicePlan, Job, plan_for_device};
use polly_plan::schedule::device::Rival;
use polly_plan::verdict::Stop;

use super::guard::Guard;
use super::ir::Ir;
use super::monitor::Counter;
use super::profile::Probe;
use super::version::Setting;
use crate::frontend::{Links, Source};

/// OpenCL promises room for 1,024 bytes of them.
const MOST_ARGUMENTS: usize = 128;

pub struct Offload {
    plan: DevicePlan,
    buffers: Buffers,
    /// In the order of their launches in the host's loops.
    kernels: Vec<Kernel>,
    ptx: Option<String>,
}

impl Offload {
    /// The CPU's version is `gain` times as fast as the original. The kernels may have `room` instructions.
    pub fn plan(
        source: &Source,
        job: &Job,
        lifted: &Model,
        links: &Links,
        gain: f64,
        room: usize,
    ) -> Result<Self, Obstacle> {
        admit_model(source.host, lifted, links, job.machine.has_fma)?;
        let plan =
            plan_for_device(job, lifted.clone(), &Rival { machine: job.machine, gain, spans: &links.spans })?;
        let mut outline = Outline::default();
        outline.visit(&plan.program.code, false);
        let buffers = Buffers::new(&plan.program, &links.spans, &outline.stmts, outline.registers);
        let host = Arithmetic {
            fuses: job.machine.has_fma,
            orders_zeros: Ir(Builder::new(source.function)).is_aarch64(),
        };
        let kernels: Vec<_> = outline
            .launches
            .iter()
            .map(|launch| kernel::translate(&plan.program.model, &buffers, host, launch))
            .collect();
        if kernels.iter().all(|kernel| kernel.buffers.is_empty()) {
            return Err(Stop::no_gain("it has no work to speak of").into());
        }
        if kernels.iter().any(|kernel| kernel.buffers.len() + kernel.scalars.len() > MOST_ARGUMENTS) {
            return Err(Obstacle::OverBudget("the arguments of a kernel"));
        }
        let mut offload = Self { plan, buffers, kernels, ptx: None };
        if offload.size() > room {
            return Err(Obstacle::OverBudget("the size of kernels"));
        }
        offload.ptx = kernel::nvvm::compile(&offload.kernels).transpose().map_err(Stop::Bug)?;
        Ok(offload)
    }

    pub fn size(&self) -> usize {
        self.kernels.iter().map(|kernel| kernel.size).sum()
    }

    /// For the remark.
    pub fn note(&self) -> String {
        let caveat =
            if self.ptx.is_none() { " (through OpenCL only, since this LLVM cannot make PTX)" } else { "" };
        format!("on a GPU{caveat}: {}", self.plan.notes.join(", "))
    }
}

/// The parts of a program, in order.
#[derive(Default)]
struct Outline<'a> {
    launches: Vec<&'a Launch>,
    stmts: Vec<&'a Stmt>,
    /// Those that are declared outside all kernels.
    registers: Vec<ArrayId>,
}

impl<'a> Outline<'a> {
    fn visit(&mut self, code: &'a Code, is_in_kernel: bool) {
        match code {
            Code::Run(stmt) => self.stmts.push(stmt),
            Code::Sequence(parts) => parts.iter().for_each(|part| self.visit(part, is_in_kernel)),
            Code::If(_, body) | Code::InTurn(body) => self.visit(body, is_in_kernel),
            Code::For(own) => self.visit(&own.body, is_in_kernel),
            Code::Declare(register, body) => {
                self.registers.extend((!is_in_kernel).then_some(register.array));
                self.visit(body, is_in_kernel);
            }
            Code::Either { fast, general, .. } | Code::AllPass { fast, general, .. } => {
                [fast, general].into_iter().for_each(|part| self.visit(part, is_in_kernel));
            }
            Code::Device(own) => match &**own {
                DeviceCode::Launch(launch) => {
                    self.launches.push(launch);
                    self.visit(&launch.body, true);
                }
                DeviceCode::Fill(fill) => self.visit(&fill.body, true),
                DeviceCode::Barrier => {}
            },
        }
    }
}

/// A place before the CPU's guard, kept for the device until the rest of the region is there.
pub struct Attempt {
    start: Block,
    on_cpu: Block,
}

impl Attempt {
    pub fn reserve(ir: &Ir) -> Self {
        let attempt = Self { start: ir.block(), on_cpu: ir.new_block("polly.cpu") };
        ir.move_to(attempt.on_cpu);
        attempt
    }

    /// Returns the block in which the region has run on the device, and the model's results there.
    pub(super) fn emit(
        self,
        ir: &Ir,
        setting: &Setting,
        offload: &Offload,
        probe: Option<&Probe>,
    ) -> (Block, Vec<Value>) {
        let (change, model) = (setting.change, &offload.plan.program.model);
        ir.move_to(self.start);
        let mut guard = Guard::new(ir.fork(), model, &change.links, [self.on_cpu; _]);
        let forecast = decision::weigh(&mut guard, offload.plan.estimate.as_ref(), setting);
        decision::require_usual_environment(&mut guard);
        let record = abi::Record::fill(&mut guard, setting, offload, &forecast);
        guard.branch(Purpose::NoWrap);

        let ir = &guard.ir;
        setting.verifier.inspect(|verifier| verifier.begin(ir));
        let has_run = ir.new_block("polly.offloaded");
        let declined = ir.new_block("polly.declined");
        ir.branch(loader::run(ir, record.region, &forecast), has_run, declined);
        ir.move_to(declined);
        setting.verifier.inspect(|verifier| verifier.abandon(ir));
        ir.jump(self.on_cpu);

        ir.move_to(has_run);
        let cell = |cell: usize| ir.word_at(record.cells, cell as i64);
        if let Some((call, ty)) = offload.buffers.checked_root {
            // The C library knows whether a negative root sets `errno`.
            ir.when(ir.is_set(ir.load(ir.int_type(64), cell(offload.buffers.errno_cell()), 8)), || {
                ir.repeat_call(
                    change.links.value(call),
                    &[ir.operation(Op::SiToFp, ty, &[ir.int(-1)], false)],
                );
            });
        }
        setting.monitor.inspect(|monitor| monitor.count(ir, Counter::Device));
        probe.inspect(|probe| probe.note_device(ir));
        let results = model.results.iter().enumerate().map(|(number, result)| match result.ty {
            Ty::Int(_) => ir.resize(ir.load(ir.int_type(64), cell(number), 8), ir.ty(result.ty)),
            ty => ir.load(ir.ty(ty), cell(number), 8),
        });
        let results = results.collect();
        (ir.block(), results)
    }
}
