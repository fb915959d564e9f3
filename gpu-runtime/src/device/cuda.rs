//! NVIDIA's driver, which compiles PTX.
//!
//! SAFETY, for every block in this file: each handle came from this driver and is still live, its
//! context is current, and each buffer is as long as the slice that it is copied to or from.

use std::ffi::{CStr, c_void};

use cudarc::driver::result::{self, DriverError, stream};
use cudarc::driver::sys::{self, CUresult};

use super::{Buffer, Device, Failure, Kernel};
use crate::abi::Region;

struct Cuda {
    name: String,
    context: sys::CUcontext,
    /// Our own, so that we neither wait for the program's other work on the device nor hold it up.
    stream: sys::CUstream,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Cuda {}

impl From<DriverError> for Failure {
    fn from(error: DriverError) -> Self {
        match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Self::too_large(),
            code => Self::Device(format!("CUDA reports error {}", code as u32)),
        }
    }
}

/// The first device. `CUDA_VISIBLE_DEVICES` says which that is.
pub fn open() -> Result<Box<dyn Device>, Failure> {
    if !unsafe { sys::is_culib_present() } {
        return Err(Failure::Device("there is no CUDA driver".to_owned()));
    }
    match result::init() {
        Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
            return Err(Failure::Device("CUDA has no device".to_owned()));
        }
        other => other?,
    }
    let device = result::device::get(0)?;
    let context = unsafe { result::primary_ctx::retain(device) }?;
    unsafe { result::ctx::set_current(context) }?;
    let name = format!("{}, through CUDA", result::device::get_name(device)?);
    Ok(Box::new(Cuda { name, context, stream: stream::create(stream::StreamKind::NonBlocking)? }))
}

impl Device for Cuda {
    fn name(&self) -> &str {
        &self.name
    }

    fn enter(&self) -> Result<(), Failure> {
        Ok(unsafe { result::ctx::set_current(self.context) }?)
    }

    fn compile(&self, region: &Region, names: &[&CStr]) -> Result<Vec<Kernel>, Failure> {
        let ptx =
            region.ptx().ok_or_else(|| Failure::Unsuited("its compiler could not make PTX".to_owned()))?;
        let module = unsafe { result::module::load_data(ptx.as_ptr().cast()) }?;
        let find = |&name: &&CStr| {
            Ok(Kernel(unsafe { result::module::get_function(module, name.into()) }? as usize))
        };
        names.iter().map(find).collect()
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer, Failure> {
        Ok(Buffer(unsafe { result::malloc_sync(bytes) }?))
    }

    fn free(&self, buffer: Buffer) {
        _ = unsafe { result::free_sync(buffer.0) };
    }

    fn upload(&self, to: &Buffer, from: &[u8]) -> Result<(), Failure> {
        unsafe { result::memcpy_htod_async(to.0, from, self.stream) }?;
        self.wait()
    }

    fn download(&self, from: &Buffer, to: &mut [u8]) -> Result<(), Failure> {
        unsafe { result::memcpy_dtoh_async(to, from.0, self.stream) }?;
        self.wait()
    }

    fn launch(&self, kernel: Kernel, blocks: u32, threads: u32, arguments: &[u64]) -> Result<(), Failure> {
        let mut places: Vec<_> =
            arguments.iter().map(|word| (&raw const *word).cast::<c_void>().cast_mut()).collect();
        let (kernel, grid, block) = (kernel.0 as sys::CUfunction, (blocks, 1, 1), (threads, 1, 1));
        Ok(unsafe { result::launch_kernel(kernel, grid, block, 0, self.stream, &mut places) }?)
    }

    fn wait(&self) -> Result<(), Failure> {
        Ok(unsafe { stream::synchronize(self.stream) }?)
    }
}
