//! Charges arithmetic on big numbers to the quota.
//!
//! isl counts pivots and allocations of its own. Where its cuts make the coefficients grow, a few
//! thousand pivots can take minutes.

use std::cell::RefCell;

use isl_sys::*;

thread_local! {
    /// Big numbers belong to no context, so all that are alive on the thread pay.
    static PAYERS: RefCell<Vec<*mut isl_ctx>> = const { RefCell::new(Vec::new()) };
}

/// # Safety
/// The context stays alive until [`remove`] is called for it, on this thread.
pub unsafe fn add(ctx: *mut isl_ctx) {
    PAYERS.with_borrow_mut(|payers| payers.push(ctx));
    // SAFETY: it only stores the pointer.
    unsafe { polly_rs_observe_big_numbers(charge) }
}

pub fn remove(ctx: *mut isl_ctx) {
    PAYERS.with_borrow_mut(|payers| payers.retain(|&payer| payer != ctx));
}

/// Products and divisors take quadratic time.
extern "C" fn charge(bytes: usize) {
    let operations = 1 + (bytes / 32).saturating_pow(2);
    PAYERS.with_borrow(|payers| {
        for &ctx in payers {
            // SAFETY: listed contexts are alive. Once the quota is spent, isl's next own step fails.
            _ = (0..operations).find(|_| unsafe { isl_ctx_next_operation(ctx) } < 0);
        }
    });
}
