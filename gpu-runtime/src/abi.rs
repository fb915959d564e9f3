//! What generated code hands over. Twin of `codegen/gpu/abi.rs` in `polly-core`.
//!
//! Each field is one 64-bit word. A change to any of this needs a new version of the entry point.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::slice;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// One run of a region. Its pointers are valid, and its strings terminated, until the call returns.
#[repr(C)]
pub struct Region {
    place: *const c_char,
    /// Null if the compiler had no back end for it.
    ptx: *const c_char,
    opencl: *const c_char,
    kernel_count: usize,
    history: *const History,
    arrays: *const Array,
    array_count: usize,
    /// The loops that stay on the host. They compute only with `words`.
    host_loops: unsafe extern "C" fn(session: *mut c_void, launch: Launcher, words: *const u64),
    words: *const u64,
    /// In nanoseconds, as the cost model expects. Both are `i64::MAX` if it was not asked.
    time_on_cpu: i64,
    saving: i64,
    /// For `-polly-verify`: called before each store.
    note: Option<unsafe extern "C" fn(journal: *mut c_void, address: usize, bytes: usize, tag: u64)>,
    journal: *mut c_void,
}

// SAFETY: the thread that owns it waits while ours reads it, and `History` is atomic.
unsafe impl Sync for Region {}

/// What is remembered of a region from run to run. It starts as zeros.
#[repr(C)]
pub struct History {
    /// One more than the number of its compiled module.
    pub module: AtomicUsize,
    /// The program does not call again for a run that is expected to save less.
    least_saving: AtomicI64,
}

/// The bytes `start..start + bytes` from each of some addresses. On the device each such row takes
/// `pitch` bytes, of which the first `lead` are padding.
#[repr(C)]
pub struct Array {
    pub kind: Kind,
    /// The base of a plain array, or the entry of a table that points to the first row.
    address: usize,
    pub rows: usize,
    entry_step: isize,
    start: isize,
    pub bytes: usize,
    pub lead: usize,
    pub pitch: usize,
    /// Each store covers whole units of this many bytes, at multiples of it. Zero if there is none.
    pub unit: usize,
    /// What `note` is told about it. Zero for no call.
    pub tag: u64,
}

#[repr(u64)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// It exists only on the device.
    Scratch,
    Plain,
    Table,
}

pub type Launcher = unsafe extern "C" fn(session: *mut c_void, launch: &Launch);

#[repr(C)]
pub struct Launch {
    pub kernel: usize,
    pub threads: u64,
    /// The arguments begin with so many numbers of arrays, and then the count of blocks along each axis.
    pub arrays: usize,
    pub axes: usize,
    argument_count: usize,
    arguments: *const u64,
}

impl Region {
    fn text(&self, text: *const c_char) -> Option<&CStr> {
        // SAFETY: it is one of the region's strings.
        (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
    }

    pub fn place(&self) -> Cow<'_, str> {
        self.text(self.place).unwrap_or_default().to_string_lossy()
    }

    pub fn ptx(&self) -> Option<&CStr> {
        self.text(self.ptx)
    }

    pub fn opencl(&self) -> &CStr {
        self.text(self.opencl).unwrap_or_default()
    }

    pub fn kernel_names(&self) -> impl Iterator<Item = String> {
        (0..self.kernel_count).map(|number| format!("kernel_{number}"))
    }

    pub fn history(&self) -> &History {
        // SAFETY: it is a variable of the calling module.
        unsafe { &*self.history }
    }

    pub fn arrays(&self) -> &[Array] {
        // SAFETY: the caller has filled in that many.
        unsafe { slice::from_raw_parts(self.arrays, self.array_count) }
    }

    /// # Safety
    /// `launch` accepts `session`.
    pub unsafe fn run_host_loops(&self, session: *mut c_void, launch: Launcher) {
        // SAFETY: the loops read `words`, and pass `session` on untouched.
        unsafe { (self.host_loops)(session, launch, self.words) }
    }

    pub fn is_forced(&self) -> bool {
        self.saving == i64::MAX
    }

    pub fn time_on_cpu(&self) -> Duration {
        Duration::from_nanos(self.time_on_cpu.max(0).cast_unsigned())
    }

    pub fn ask_only_for_more(&self) {
        self.history().least_saving.store(self.saving.saturating_mul(2), Relaxed);
    }

    pub fn never_ask_again(&self) {
        self.history().least_saving.store(i64::MAX, Relaxed);
    }

    pub fn note_store(&self, array: &Array, address: usize) {
        if let Some(note) = self.note.filter(|_| array.tag != 0) {
            // SAFETY: the journal is the one that came with the function.
            unsafe { note(self.journal, address, array.unit, array.tag) }
        }
    }
}

impl Array {
    /// The address of a row's first byte. Nothing says that it is mapped.
    pub fn row_start(&self, row: usize) -> usize {
        let base = match self.kind {
            Kind::Table => {
                let entry = self.address.wrapping_add_signed(row as isize * self.entry_step);
                // SAFETY: the original loops read the first and the last entry, in the same object.
                unsafe { (entry as *const usize).read_unaligned() }
            }
            Kind::Plain | Kind::Scratch => self.address,
        };
        base.wrapping_add_signed(self.start)
    }
}

impl Launch {
    pub fn arguments(&self) -> &[u64] {
        // SAFETY: the host loops have filled in that many.
        unsafe { slice::from_raw_parts(self.arguments, self.argument_count) }
    }
}
