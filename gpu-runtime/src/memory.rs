//! Reads the program's arrays, and stores the results.
//!
//! An array's span may have gaps, which the nest does not touch. They may be unmapped, so Linux does the
//! reading, and reports a fault as an error. They may belong to another thread, so only cells that differ
//! from what was uploaded are stored. The nest has certainly written those, and any other that it has
//! written holds the right value already.

use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::io;

use crate::abi::{Array, Region};
use crate::device::Failure;

/// Fresh pages take longer to get than to fill, so up to this many bytes are kept for the next run.
const KEPT_BYTES: usize = 512 << 20;
/// Linux takes at most so many pieces in one call, and a little under 2 GiB.
const MOST_PIECES: usize = 1024;
const LONGEST_PIECE: usize = 1 << 20;

/// Host memory for arrays in the layout that they have on the device.
#[derive(Default)]
pub struct Staging(Vec<u8>);

impl Staging {
    pub fn take(&mut self, bytes: usize) -> Result<&mut [u8], Failure> {
        if self.0.len() < bytes {
            self.0 = Vec::new();
            self.0 = zeroed(bytes).ok_or_else(Failure::too_large)?;
        }
        Ok(&mut self.0[..bytes])
    }

    pub fn trim(&mut self) {
        if self.0.len() > KEPT_BYTES {
            self.0 = Vec::new();
        }
    }
}

/// Unlike `vec!`, it may fail. Unlike `resize`, it touches no page before the arrays prove readable.
fn zeroed(bytes: usize) -> Option<Vec<u8>> {
    let layout = Layout::array::<u8>(bytes).ok().filter(|_| bytes > 0)?;
    // SAFETY: the size is not zero, and the vector gets initialized memory of its own layout.
    unsafe {
        let start = alloc::alloc_zeroed(layout);
        (!start.is_null()).then(|| Vec::from_raw_parts(start, bytes, bytes))
    }
}

pub fn copy_aside(array: &Array, copy: &mut [u8]) -> Result<(), Failure> {
    let (mut from, mut to) = (Vec::new(), Vec::new());
    for (row, line) in copy.chunks_exact_mut(array.pitch).take(array.rows).enumerate() {
        let start = array.row_start(row);
        if array.unit > 0 {
            keep_contents(start, array.bytes);
        }
        for (number, piece) in line[array.lead..][..array.bytes].chunks_mut(LONGEST_PIECE).enumerate() {
            let (source, iov_len) = (start.wrapping_add(number * LONGEST_PIECE), piece.len());
            from.push(libc::iovec { iov_base: source as *mut c_void, iov_len });
            to.push(libc::iovec { iov_base: piece.as_mut_ptr().cast(), iov_len });
        }
    }
    for (from, to) in from.chunks(MOST_PIECES).zip(to.chunks(MOST_PIECES)) {
        let (pieces, wanted) = (from.len() as _, from.iter().map(|piece| piece.iov_len).sum());
        // SAFETY: the targets are parts of `copy`, and Linux checks the sources.
        let read =
            unsafe { libc::process_vm_readv(libc::getpid(), to.as_ptr(), pieces, from.as_ptr(), pieces, 0) };
        match (usize::try_from(read), io::Error::last_os_error()) {
            (Ok(read), _) if read == wanted => {}
            (Err(_), error) if error.raw_os_error() != Some(libc::EFAULT) => {
                return Err(Failure::Device(format!("process_vm_readv: {error}")));
            }
            _ => return Err(Failure::Unsuited("the span of an array includes unmapped memory".to_owned())),
        }
    }
    Ok(())
}

/// An allocator may have offered these pages back with `MADV_FREE`. Until something is stored there, Linux
/// can turn them into zeros, and with them a result that needed no store. This counts as one, and changes
/// no byte. It fails, harmlessly, at a gap that cannot be written.
fn keep_contents(start: usize, bytes: usize) {
    // SAFETY: neither call changes what any memory holds.
    unsafe {
        let before = start % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::madvise((start - before) as *mut c_void, before + bytes, libc::MADV_POPULATE_WRITE);
    }
}

/// A written array, as it went to the device and as it came back.
pub struct Change<'a> {
    pub array: &'a Array,
    pub before: &'a [u8],
    pub after: &'a [u8],
}

impl Change<'_> {
    pub fn commit(&self, region: &Region) {
        match self.array.unit {
            8 => self.commit_units::<8>(region),
            4 => self.commit_units::<4>(region),
            2 => self.commit_units::<2>(region),
            _ => self.commit_units::<1>(region),
        }
    }

    fn commit_units<const UNIT: usize>(&self, region: &Region) {
        let array = self.array;
        let skipped = (array.lead.next_multiple_of(UNIT) - array.lead).min(array.bytes);
        for row in 0..array.rows {
            let line = row * array.pitch + array.lead;
            let [before, after] = [self.before, self.after]
                .map(|all| all[line + skipped..line + array.bytes].as_chunks::<UNIT>().0);
            let first = array.row_start(row) + skipped;
            for (index, (old, new)) in before.iter().zip(after).enumerate() {
                if old != new {
                    let address = first + index * UNIT;
                    region.note_store(array, address);
                    // SAFETY: a kernel has written this cell, so the original loops would have too.
                    unsafe { (address as *mut [u8; UNIT]).write(*new) };
                }
            }
        }
    }
}
