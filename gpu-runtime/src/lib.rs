//! `libpolly_rs_gpu.so`: runs a region's kernels on a device, as one transaction.
//!
//! ```text
//! copy each array aside -> upload -> launch ... -> download -> store the cells that changed
//! ```
//!
//! Invariant: the program's memory changes only in the last step, which cannot fail.
//! Invariant: drivers run on a thread of ours. The caller's stack may be tiny, and its signal mask,
//! floating-point state and CUDA context stay as they were.
//!
//! Programs find this library with `dlopen`. [`abi`] is all that they know of it.

mod abi;
mod device;
mod memory;
mod process;
mod settings;
mod transaction;

use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use abi::Region;
use device::{Driver, Failure};
use memory::Staging;
use settings::{SETTINGS, log};

#[derive(Default)]
enum Connection {
    #[default]
    NotTried,
    Open(Driver),
    /// There is no device, or it has failed.
    Closed,
}

#[derive(Default)]
struct Runtime {
    connection: Connection,
    staging: Staging,
}

static RUNTIME: Mutex<Option<Runtime>> = Mutex::new(None);

/// Returns one if the region has run. Otherwise memory is as it was, and the caller must run it.
///
/// # Safety
/// `region` is as [`Region`] describes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn polly_rs_gpu_run_v1(region: &Region) -> u64 {
    process::silence_panics();
    process::without_cancellation(|| panic::catch_unwind(AssertUnwindSafe(|| run(region))).unwrap_or(false))
        .into()
}

fn run(region: &Region) -> bool {
    let decline = |reason: &dyn Display| {
        log(format_args!("{}: stays on the CPU: {reason}", region.place()));
        false
    };
    if !process::may_use_drivers() {
        region.never_ask_again();
        return decline(&"the process was forked, or is ending");
    }
    if process::is_in_parallel_region() {
        return decline(&"it runs in a parallel region");
    }
    // A thread is better off on its own core than in a queue. After a panic, the lock is poisoned.
    let lock = if region.is_forced() { RUNTIME.lock().ok() } else { RUNTIME.try_lock().ok() };
    let Some(mut runtime) = lock else { return decline(&"another thread is using the device") };
    let runtime = runtime.get_or_insert_default();
    let outcome = runtime.offload(region);
    runtime.staging.trim();
    match &outcome {
        Ok(time) if *time <= region.time_on_cpu() => {}
        Ok(_) | Err(Failure::Unsuited(_)) => region.ask_only_for_more(),
        Err(Failure::Device(_) | Failure::Closed) => {
            runtime.connection = Connection::Closed;
            region.never_ask_again();
        }
    }
    match outcome {
        Ok(time) => log(format_args!("{}: ran on the device in {time:.1?}", region.place())),
        Err(failure) => return decline(&failure),
    }
    true
}

impl Runtime {
    /// Returns the time taken, without what is spent only once.
    fn offload(&mut self, region: &Region) -> Result<Duration, Failure> {
        let Self { connection, staging } = self;
        if let Connection::Closed = connection {
            return Err(Failure::Closed);
        }
        let (start, changes) = process::on_own_thread(move || {
            if let Connection::NotTried = connection {
                *connection = Connection::Open(Driver::open(SETTINGS.choice)?);
                process::stop_at_exit();
            }
            let Connection::Open(driver) = connection else { return Err(Failure::Closed) };
            let kernels = driver.prepare(region)?;
            Ok((Instant::now(), transaction::run(driver, &kernels, region, staging)?))
        })?;
        changes.iter().for_each(|change| change.commit(region));
        Ok(start.elapsed())
    }
}
