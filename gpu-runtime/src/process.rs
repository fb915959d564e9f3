//! Keeps the drivers and the program that hosts them out of each other's way.

use std::ffi::{CStr, c_int, c_void};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::{mem, panic, ptr, thread};

use crate::device::Failure;
use crate::settings::log;

/// A driver compiles kernels on the thread that calls it.
const STACK_BYTES: usize = 16 << 20;
const STANDARD_SIGNALS: std::ops::Range<c_int> = 1..32;

static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// The hook belongs to this library's copy of `std`, so that of a Rust program stays.
pub fn silence_panics() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| panic::set_hook(Box::new(|panic| log(format_args!("{panic}")))));
}

/// The loops that we stand in for have no point at which their thread can be cancelled.
pub fn without_cancellation<T>(work: impl FnOnce() -> T) -> T {
    const DISABLED: c_int = 1;
    unsafe extern "C" {
        safe fn pthread_setcancelstate(state: c_int, before: &mut c_int) -> c_int;
    }
    let mut usual = 0;
    pthread_setcancelstate(DISABLED, &mut usual);
    let result = work();
    pthread_setcancelstate(usual, &mut 0);
    result
}

/// A forked child has lost the drivers' threads, and at exit their state is taken apart.
pub fn may_use_drivers() -> bool {
    static FIRST_PROCESS: AtomicU32 = AtomicU32::new(0);
    let own = std::process::id();
    let first = FIRST_PROCESS.compare_exchange(0, own, Relaxed, Relaxed).err().unwrap_or(own);
    first == own && !IS_EXITING.load(Relaxed)
}

/// Comes after a driver is loaded, so that the handler runs before the driver's own.
pub fn stop_at_exit() {
    extern "C" fn stop() {
        IS_EXITING.store(true, Relaxed);
    }
    // SAFETY: the library is never unloaded.
    unsafe { libc::atexit(stop) };
}

/// There the cores share the work already, and would each pay for the transfers.
pub fn is_in_parallel_region() -> bool {
    // SAFETY: where the function exists, it has this type. Null becomes `None`.
    let query: Option<extern "C" fn() -> c_int> = unsafe {
        let found = libc::dlsym(libc::RTLD_DEFAULT, c"omp_in_parallel".as_ptr());
        libc::dlerror();
        mem::transmute(found)
    };
    query.is_some_and(|query| query() != 0)
}

/// The thread takes none of the program's signals, nor do those that a driver starts from it.
pub fn on_own_thread<T: Send>(work: impl FnOnce() -> Result<T, Failure> + Send) -> Result<T, Failure> {
    thread::scope(|scope| {
        let usual = set_signal_mask(&asynchronous_signals());
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        set_signal_mask(&usual);
        let worker = worker.map_err(|error| Failure::Unsuited(format!("no thread can start: {error}")))?;
        worker.join().unwrap_or_else(|_| Err(Failure::panicked()))
    })
}

fn asynchronous_signals() -> libc::sigset_t {
    // SAFETY: zeros are a valid set, and the calls only change it.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigfillset(&mut set);
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL] {
            libc::sigdelset(&mut set, fault);
        }
        set
    }
}

/// Returns the mask before.
fn set_signal_mask(mask: &libc::sigset_t) -> libc::sigset_t {
    // SAFETY: both sets are valid.
    unsafe {
        let mut before = mem::zeroed();
        libc::pthread_sigmask(libc::SIG_SETMASK, mask, &mut before);
        before
    }
}

/// PoCL and its LLVM install signal handlers, even when the loader only lists the platforms. This takes
/// them out again, and leaves alone any that another thread of the program has installed meanwhile.
pub fn keeping_signal_handlers<T>(work: impl FnOnce() -> T) -> T {
    let before: Vec<_> = STANDARD_SIGNALS.map(action_of).collect();
    let result = work();
    for (signal, old) in STANDARD_SIGNALS.zip(before) {
        let handler = action_of(signal).sa_sigaction;
        if handler != old.sa_sigaction && belongs_to_driver(handler) {
            // SAFETY: it is the action that the program had.
            unsafe { libc::sigaction(signal, &old, ptr::null_mut()) };
        }
    }
    result
}

fn action_of(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid action, and the call only fills it in.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action
    }
}

fn belongs_to_driver(code: usize) -> bool {
    // SAFETY: `dladdr` takes any address, and the name that it gives lasts as long as the library.
    let library = unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        let is_known = libc::dladdr(code as *const c_void, &mut info) != 0 && !info.dli_fname.is_null();
        is_known.then(|| CStr::from_ptr(info.dli_fname).to_string_lossy())
    };
    library.is_some_and(|path| ["/libpocl", "/libLLVM"].iter().any(|name| path.contains(name)))
}
