//! Owned, safe isl types.
//!
//! A method that takes `self` hands the object to isl; one that takes `&self` lends it. A lifetime
//! keeps the context alive. An isl error is always an `Err`, never `false` or an empty set.

mod map;
mod quota;
mod set;

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::NonNull;

use isl_sys::*;
pub use map::{Map, compute_schedule};
pub use set::{Polyhedron, Set};

#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum Error {
    #[error("isl ran out of its budget")]
    Quota,
    #[error("isl: {0}")]
    Failed(String),
}

pub type Result<T> = std::result::Result<T, Error>;

pub struct Ctx(NonNull<isl_ctx>);

impl Ctx {
    /// A context whose calls fail with [`Error::Quota`] after this many operations.
    pub fn new(operations: u64) -> Self {
        // SAFETY: the new context is checked for null before it is configured, and `drop` takes it off
        // the list of payers.
        unsafe {
            let raw = NonNull::new(isl_ctx_alloc()).expect("memory for an isl context");
            isl_options_set_on_error(raw.as_ptr(), ISL_ON_ERROR_CONTINUE);
            isl_ctx_set_max_operations(raw.as_ptr(), operations);
            quota::add(raw.as_ptr());
            Self(raw)
        }
    }

    fn raw(&self) -> *mut isl_ctx {
        self.0.as_ptr()
    }

    fn error(&self) -> Error {
        // SAFETY: the context is alive, its message is null or a string that it owns, and freeing a
        // null value does nothing.
        unsafe {
            let message = borrowed_text(isl_ctx_last_error_msg(self.raw()));
            // A later error may have replaced the one about the quota, but with none left, all fails.
            let probe = isl_val_int_from_si(self.raw(), 0);
            isl_val_free(probe);
            if probe.is_null() && isl_ctx_last_error(self.raw()) == ISL_ERROR_QUOTA {
                return Error::Quota;
            }
            Error::Failed(message.unwrap_or_else(|| "syntax error".to_owned()))
        }
    }

    fn adopt<T>(&self, raw: *mut T) -> Result<NonNull<T>> {
        NonNull::new(raw).ok_or_else(|| self.error())
    }

    fn count(&self, size: c_int) -> Result<usize> {
        usize::try_from(size).map_err(|_| self.error())
    }

    fn truth(&self, answer: c_int) -> Result<bool> {
        self.count(answer).map(|answer| answer != 0)
    }

    /// # Safety
    /// `raw` is null, or a string from `malloc` that nobody else frees.
    unsafe fn owned_text(&self, raw: *mut c_char) -> Result<String> {
        // SAFETY: passed on to the caller.
        unsafe {
            let text = borrowed_text(raw);
            free(raw.cast());
            text.ok_or_else(|| self.error())
        }
    }
}

impl Drop for Ctx {
    fn drop(&mut self) {
        quota::remove(self.raw());
        // SAFETY: every object borrows the context, so none is left.
        unsafe { isl_ctx_free(self.raw()) }
    }
}

/// # Safety
/// `raw` is null or a terminated string.
unsafe fn borrowed_text(raw: *const c_char) -> Option<String> {
    // SAFETY: passed on to the caller.
    (!raw.is_null()).then(|| unsafe { CStr::from_ptr(raw) }.to_string_lossy().into_owned())
}

/// isl's parser recurses on brackets, signs and keywords, so a long text could exhaust the stack.
const LONGEST_TEXT: usize = 4000;

fn c_text(text: &str, longest: usize) -> Result<CString> {
    if text.len() > longest {
        return Err(Error::Failed(format!("the text is longer than {longest} characters")));
    }
    CString::new(text).map_err(|_| Error::Failed("the text contains a NUL".to_owned()))
}
