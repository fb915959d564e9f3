//! Any vendor's OpenCL 1.2 driver, which compiles OpenCL C.
//!
//! SAFETY, for every block in this file: each handle came from this driver and is still live, copies
//! block, and each buffer is as long as the slice that it is copied to or from.

use std::cell::RefCell;
use std::ffi::CStr;
use std::ptr::{null, null_mut};

use cl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, error_text,
};
use cl3::types::{CL_BLOCKING, cl_command_queue, cl_context, cl_device_id, cl_event, cl_kernel, cl_mem};
use cl3::{command_queue, context, device, event, kernel, memory, platform, program};

use super::{Buffer, Device, Failure, Kernel};
use crate::abi::Region;
use crate::process::keeping_signal_handlers;

struct OpenCl {
    name: String,
    device: cl_device_id,
    context: cl_context,
    queue: cl_command_queue,
    /// Those since the last wait.
    launches: RefCell<Vec<cl_event>>,
}

// SAFETY: the driver's handles may be used from any thread, by one at a time.
unsafe impl Send for OpenCl {}

fn failure(code: i32) -> Failure {
    match code {
        CL_INVALID_BUFFER_SIZE | CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => {
            Failure::too_large()
        }
        _ => Failure::Device(format!("OpenCL reports {}", error_text(code))),
    }
}

/// The first GPU that computes as the host does. Failing that, if it `admits_any`, another such device.
pub fn open(admits_any: bool) -> Result<Box<dyn Device>, Failure> {
    if !cl3::is_opencl_runtime_available() {
        return Err(Failure::Device("there is no OpenCL driver".to_owned()));
    }
    keeping_signal_handlers(|| {
        let platforms = platform::get_platform_ids().unwrap_or_default();
        let of_type = |kind| {
            platforms.iter().flat_map(move |&own| device::get_device_ids(own, kind).unwrap_or_default())
        };
        let kinds = [Some(device::CL_DEVICE_TYPE_GPU), admits_any.then_some(device::CL_DEVICE_TYPE_ALL)];
        let device = kinds.into_iter().flatten().flat_map(of_type).find(|&device| is_exact(device));
        let wanted = if admits_any { "device" } else { "GPU" };
        let device = device
            .ok_or_else(|| Failure::Device(format!("OpenCL has no {wanted} with doubles and subnormals")))?;
        let name = String::from(device::get_device_info(device, device::CL_DEVICE_NAME).map_err(failure)?);
        let context = context::create_context(&[device], null(), None, null_mut()).map_err(failure)?;
        let queue = unsafe { command_queue::create_command_queue(context, device, 0) }.map_err(failure)?;
        Ok(Box::new(OpenCl {
            name: format!("{name}, through OpenCL"),
            device,
            context,
            queue,
            launches: RefCell::default(),
        }) as _)
    })
}

fn is_exact(own: cl_device_id) -> bool {
    let wanted = device::CL_FP_DENORM | device::CL_FP_INF_NAN | device::CL_FP_ROUND_TO_NEAREST;
    let has_all = |precision| {
        device::get_device_info(own, precision).is_ok_and(|has| has.to_ulong() & wanted == wanted)
    };
    let is_like_host =
        device::get_device_info(own, device::CL_DEVICE_ENDIAN_LITTLE).is_ok_and(|is| is.to_uint() != 0);
    is_like_host && has_all(device::CL_DEVICE_SINGLE_FP_CONFIG) && has_all(device::CL_DEVICE_DOUBLE_FP_CONFIG)
}

/// A command that fails after it was queued may show that only in its event.
fn completed(queued: Result<cl_event, i32>) -> Result<(), Failure> {
    let own = queued.map_err(failure)?;
    let waited = event::wait_for_events(&[own]);
    unsafe { event::release_event(own) }.and(waited).map_err(failure)
}

impl Device for OpenCl {
    fn name(&self) -> &str {
        &self.name
    }

    fn enter(&self) -> Result<(), Failure> {
        Ok(())
    }

    fn compile(&self, region: &Region, names: &[&CStr]) -> Result<Vec<Kernel>, Failure> {
        let source = region.opencl().to_string_lossy();
        let built = program::create_program_with_source(self.context, &[&source]).map_err(failure)?;
        // A driver may print the count of its warnings.
        if let Err(code) =
            keeping_signal_handlers(|| program::build_program(built, &[self.device], c"-w", None, null_mut()))
        {
            let messages = program::get_program_build_info(built, self.device, program::CL_PROGRAM_BUILD_LOG);
            let messages = messages.map(String::from).unwrap_or_default();
            return Err(Failure::Unsuited(format!("{}\n{messages}", failure(code))));
        }
        let find = |name: &&CStr| Ok(Kernel(kernel::create_kernel(built, name).map_err(failure)? as usize));
        names.iter().map(find).collect()
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer, Failure> {
        let buffer =
            unsafe { memory::create_buffer(self.context, memory::CL_MEM_READ_WRITE, bytes, null_mut()) };
        Ok(Buffer(buffer.map_err(failure)? as u64))
    }

    fn free(&self, buffer: Buffer) {
        _ = unsafe { memory::release_mem_object(buffer.0 as cl_mem) };
    }

    fn upload(&self, to: &Buffer, from: &[u8]) -> Result<(), Failure> {
        let (buffer, bytes, start) = (to.0 as cl_mem, from.len(), from.as_ptr().cast());
        completed(unsafe {
            command_queue::enqueue_write_buffer(self.queue, buffer, CL_BLOCKING, 0, bytes, start, 0, null())
        })
    }

    fn download(&self, from: &Buffer, to: &mut [u8]) -> Result<(), Failure> {
        let (buffer, bytes, start) = (from.0 as cl_mem, to.len(), to.as_mut_ptr().cast());
        completed(unsafe {
            command_queue::enqueue_read_buffer(self.queue, buffer, CL_BLOCKING, 0, bytes, start, 0, null())
        })
    }

    fn launch(&self, own: Kernel, blocks: u32, threads: u32, arguments: &[u64]) -> Result<(), Failure> {
        let own = own.0 as cl_kernel;
        for (index, word) in (0..).zip(arguments) {
            unsafe { kernel::set_kernel_arg(own, index, size_of_val(word), (&raw const *word).cast()) }
                .map_err(failure)?;
        }
        let (all, group) = (blocks as usize * threads as usize, threads as usize);
        let queued = unsafe {
            command_queue::enqueue_nd_range_kernel(self.queue, own, 1, null(), &all, &group, 0, null())
        };
        self.launches.borrow_mut().push(queued.map_err(failure)?);
        Ok(())
    }

    fn wait(&self) -> Result<(), Failure> {
        let finished = command_queue::finish(self.queue).map_err(failure);
        self.launches.take().into_iter().map(|launch| completed(Ok(launch))).fold(finished, Result::and)
    }
}
