//! One run of a region, up to the point where its results are back in host memory of our own.

use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};

use crate::abi::{Array, Kind, Launch, Region};
use crate::device::{Buffer, Driver, Failure, Kernel};
use crate::memory::{self, Change, Staging};

/// Kernels number their blocks in 32 bits.
const MOST_BLOCKS: u64 = i32::MAX as u64;
/// A driver may queue launches without limit, and each takes memory.
const LAUNCHES_IN_FLIGHT: u64 = 4096;

pub fn run<'a>(
    driver: &mut Driver,
    kernels: &[Kernel],
    region: &'a Region,
    staging: &'a mut Staging,
) -> Result<Vec<Change<'a>>, Failure> {
    let mut session = Session { driver, kernels, buffers: Vec::new(), launches: 0, outcome: Ok(()) };
    let changes = session.run(region, staging);
    session.driver.release(session.buffers);
    changes
}

struct Session<'a> {
    driver: &'a mut Driver,
    kernels: &'a [Kernel],
    /// One for each array.
    buffers: Vec<Buffer>,
    launches: u64,
    /// The first error sticks, and later launches are skipped.
    outcome: Result<(), Failure>,
}

impl Session<'_> {
    fn run<'a>(&mut self, region: &'a Region, staging: &'a mut Staging) -> Result<Vec<Change<'a>>, Failure> {
        let size_of =
            |array: &Array| array.rows.max(1).checked_mul(array.pitch).ok_or_else(Failure::too_large);
        let mut copied = Vec::new();
        for (number, array) in region.arrays().iter().enumerate() {
            let bytes = size_of(array)?;
            self.buffers.push(self.driver.allocate(bytes)?);
            copied.extend((array.kind != Kind::Scratch).then_some((number, array, bytes)));
        }
        let (written, read): (Vec<_>, Vec<_>) = copied.into_iter().partition(|(_, array, _)| array.unit > 0);

        // What is only read passes through the room that later takes the results.
        let written_bytes: usize = written.iter().map(|&(.., bytes)| bytes).sum();
        let room = read.iter().map(|&(.., bytes)| bytes).fold(written_bytes, usize::max);
        let (mut befores, mut afters) = staging.take(written_bytes + room)?.split_at_mut(written_bytes);
        for &(number, array, bytes) in &read {
            self.upload(number, array, &mut afters[..bytes])?;
        }
        let mut uploaded = Vec::new();
        for &(number, array, bytes) in &written {
            let before = befores.split_off_mut(..bytes).expect("it was counted");
            self.upload(number, array, before)?;
            uploaded.push(&*before);
        }

        // SAFETY: `launch` takes a session, and nothing else uses this one until the loops end.
        unsafe { region.run_host_loops((&raw mut *self).cast(), launch) };
        std::mem::replace(&mut self.outcome, Ok(()))?;
        self.driver.wait()?;

        let download = |(&(number, array, bytes), before)| {
            let after = afters.split_off_mut(..bytes).expect("it was counted");
            self.driver.download(&self.buffers[number], after)?;
            Ok(Change { array, before, after })
        };
        written.iter().zip(uploaded).map(download).collect()
    }

    fn upload(&mut self, number: usize, array: &Array, copy: &mut [u8]) -> Result<(), Failure> {
        memory::copy_aside(array, copy)?;
        self.driver.upload(&self.buffers[number], copy)
    }

    fn launch(&mut self, launch: &Launch) -> Result<(), Failure> {
        let (arrays, scalars) = launch.arguments().split_at(launch.arrays);
        let blocks =
            scalars[..launch.axes].iter().fold(1, |blocks: u64, &count| blocks.saturating_mul(count));
        if blocks == 0 {
            return Ok(());
        }
        if blocks > MOST_BLOCKS {
            return Err(Failure::Unsuited(format!("a grid has {blocks} blocks")));
        }
        let buffers = arrays.iter().map(|&array| self.buffers[array as usize].handle());
        let arguments: Vec<_> = buffers.chain(scalars.iter().copied()).collect();
        self.driver.launch(
            self.kernels[launch.kernel],
            [blocks as u32, launch.threads as u32],
            &arguments,
        )?;
        self.launches += 1;
        if self.launches.is_multiple_of(LAUNCHES_IN_FLIGHT) { self.driver.wait() } else { Ok(()) }
    }
}

unsafe extern "C" fn launch(session: *mut c_void, launch: &Launch) {
    // SAFETY: `Session::run` passed it to the host loops.
    let session = unsafe { &mut *session.cast::<Session>() };
    if session.outcome.is_ok() {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| session.launch(launch)));
        session.outcome = outcome.unwrap_or_else(|_| Err(Failure::panicked()));
    }
}
