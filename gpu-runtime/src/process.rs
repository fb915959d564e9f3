//! Keeps the drivers and the program that hosts them out of each other's way.

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Once, mpsc};
use std::time::Duration;
use std::{mem, panic, ptr, thread};

use crate::device::Failure;
use crate::settings::log;

/// A driver compiles kernels on the thread that calls it.
const STACK_BYTES: usize = 16 << 20;
const LOADER_PATIENCE: Duration = Duration::from_secs(2);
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
    if is_loader_busy() {
        return Err(Failure::Unsuited("the dynamic loader is busy".to_owned()));
    }
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        let worker = without_signals(|| builder.spawn_scoped(scope, work));
        let worker = worker.map_err(|error| Failure::Unsuited(format!("no thread can start: {error}")))?;
        worker.join().unwrap_or_else(|_| Err(Failure::panicked()))
    })
}

/// A library's constructor runs with the loader's lock held, for which our thread would wait forever. So a
/// thread that can be left behind tries the lock first.
fn is_loader_busy() -> bool {
    static IS_WAITING: AtomicBool = AtomicBool::new(false);
    if IS_WAITING.swap(true, Relaxed) {
        return true;
    }
    let (answer, question) = mpsc::channel();
    let probe = move || {
        library_at(is_loader_busy as *const c_void);
        IS_WAITING.store(false, Relaxed);
        _ = answer.send(());
    };
    match without_signals(|| thread::Builder::new().spawn(probe)) {
        Ok(_) => question.recv_timeout(LOADER_PATIENCE).is_err(),
        Err(_) => {
            IS_WAITING.store(false, Relaxed);
            false
        }
    }
}

/// A thread that `work` starts inherits the mask.
fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    let usual = set_signal_mask(&asynchronous_signals());
    let result = work();
    set_signal_mask(&usual);
    result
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
    library_at(code as *const c_void)
        .is_some_and(|path| ["/libpocl", "/libLLVM"].iter().any(|name| path.contains(name)))
}

/// It takes the loader's lock.
fn library_at(address: *const c_void) -> Option<String> {
    // SAFETY: `dladdr` takes any address, and the name that it gives lasts as long as the library.
    unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        let is_known = libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null();
        is_known.then(|| CStr::from_ptr(info.dli_fname).to_string_lossy().into_owned())
    }
}
