//! The two drivers, behind one interface that numbers and logs each step, and can make it fail.

mod cuda;
mod opencl;

use std::ffi::{CStr, CString};
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;

use crate::abi::Region;
use crate::settings::{Choice, SETTINGS, log};

pub enum Failure {
    /// This run cannot be offloaded, though another may be.
    Unsuited(String),
    /// No run can, from now on.
    Device(String),
    /// An earlier run has found that.
    Closed,
}

impl Failure {
    pub fn too_large() -> Self {
        Self::Unsuited("there is too little memory for its arrays".to_owned())
    }

    pub fn panicked() -> Self {
        Self::Device("the runtime has panicked".to_owned())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unsuited(reason) | Self::Device(reason) => f.write_str(reason),
            Self::Closed => f.write_str("no device is in use"),
        }
    }
}

/// Device memory. Only a device makes one, and only `Driver::release` ends it.
pub struct Buffer(u64);

impl Buffer {
    /// As a kernel's argument.
    pub fn handle(&self) -> u64 {
        self.0
    }
}

/// Only a device makes one, and it lasts as long as the process.
#[derive(Clone, Copy)]
pub struct Kernel(usize);

/// Work is done in the order in which it is given.
trait Device: Send {
    fn name(&self) -> &str;
    /// Comes first on each thread.
    fn enter(&self) -> Result<(), Failure>;
    fn compile(&self, region: &Region, names: &[&CStr]) -> Result<Vec<Kernel>, Failure>;
    fn allocate(&self, bytes: usize) -> Result<Buffer, Failure>;
    fn free(&self, buffer: Buffer);
    /// Both return once they are done with the host's memory.
    fn upload(&self, to: &Buffer, from: &[u8]) -> Result<(), Failure>;
    fn download(&self, from: &Buffer, to: &mut [u8]) -> Result<(), Failure>;
    /// Each argument takes 64 bits. It does not wait.
    fn launch(&self, kernel: Kernel, blocks: u32, threads: u32, arguments: &[u64]) -> Result<(), Failure>;
    fn wait(&self) -> Result<(), Failure>;
}

pub struct Driver {
    device: Box<dyn Device>,
    steps: Steps,
    /// The kernels of each region so far.
    modules: Vec<Vec<Kernel>>,
}

#[derive(Default)]
struct Steps(u64);

impl Steps {
    fn begin(&mut self, what: fmt::Arguments) -> Result<(), Failure> {
        self.0 += 1;
        log(format_args!("step {}: {what}", self.0));
        match SETTINGS.failing_step == Some(self.0) {
            true => Err(Failure::Device("POLLY_RS_GPU_FAIL names this step".to_owned())),
            false => Ok(()),
        }
    }
}

impl Driver {
    pub fn open(choice: Choice) -> Result<Self, Failure> {
        let mut steps = Steps::default();
        steps.begin(format_args!("find a device"))?;
        let device = match choice {
            Choice::Cuda => cuda::open()?,
            Choice::OpenCl => opencl::open(true)?,
            Choice::Any => cuda::open().or_else(|first| {
                opencl::open(false).map_err(|second| Failure::Device(format!("{first}; {second}")))
            })?,
            Choice::None => return Err(Failure::Device("POLLY_RS_DEVICE allows none".to_owned())),
        };
        log(format_args!("the device is {}", device.name()));
        Ok(Self { device, steps, modules: Vec::new() })
    }

    /// The region's kernels, which are compiled the first time.
    pub fn prepare(&mut self, region: &Region) -> Result<Vec<Kernel>, Failure> {
        self.device.enter()?;
        let number = &region.history().module;
        if number.load(Relaxed) == 0 {
            let names: Vec<_> =
                region.kernel_names().map(|name| CString::new(name).expect("no NUL")).collect();
            self.steps.begin(format_args!("compile the kernels of {}", region.place()))?;
            self.modules
                .push(self.device.compile(region, &Vec::from_iter(names.iter().map(CString::as_c_str)))?);
            number.store(self.modules.len(), Relaxed);
        }
        Ok(self.modules[number.load(Relaxed) - 1].clone())
    }

    pub fn allocate(&mut self, bytes: usize) -> Result<Buffer, Failure> {
        self.steps.begin(format_args!("allocate {bytes} bytes"))?;
        self.device.allocate(bytes)
    }

    pub fn upload(&mut self, to: &Buffer, from: &[u8]) -> Result<(), Failure> {
        self.steps.begin(format_args!("upload {} bytes", from.len()))?;
        self.device.upload(to, from)
    }

    pub fn download(&mut self, from: &Buffer, to: &mut [u8]) -> Result<(), Failure> {
        self.steps.begin(format_args!("download {} bytes", to.len()))?;
        self.device.download(from, to)
    }

    pub fn launch(
        &mut self,
        kernel: Kernel,
        [blocks, threads]: [u32; 2],
        arguments: &[u64],
    ) -> Result<(), Failure> {
        self.steps.begin(format_args!("launch {blocks} blocks of {threads} threads"))?;
        self.device.launch(kernel, blocks, threads, arguments)
    }

    pub fn wait(&mut self) -> Result<(), Failure> {
        self.steps.begin(format_args!("wait"))?;
        self.device.wait()
    }

    /// After a failure, kernels may still be running.
    pub fn release(&mut self, buffers: Vec<Buffer>) {
        _ = self.device.wait();
        buffers.into_iter().for_each(|buffer| self.device.free(buffer));
    }
}
