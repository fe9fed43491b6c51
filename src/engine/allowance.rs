//! Memory that calls take turns with, so that many of them at once need no more than one may.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::cancel::Cancel;
use crate::error::Result;

const CANCEL_POLL: Duration = Duration::from_millis(5);
/// A share up to this size goes ahead of those that wait, if there is room for it.
const SMALL: u64 = 64_000_000;

#[derive(Default)]
pub struct Allowance {
    ledger: Mutex<Ledger>,
    changed: Condvar,
}

#[derive(Default)]
struct Ledger {
    taken: u64,
    last_turn: u64,
    waiting: VecDeque<u64>,
}

pub struct Share<'a> {
    allowance: &'a Allowance,
    bytes: u64,
}

impl Allowance {
    pub const BYTES: u64 = 800_000_000;

    /// Waits until so much is free. The caller holds no other share, and asks for at most [`Self::BYTES`].
    pub fn take(&self, bytes: u64, cancel: &Cancel) -> Result<Share<'_>> {
        let mut ledger = self.ledger.lock();
        ledger.last_turn += 1;
        let turn = ledger.last_turn;
        ledger.waiting.push_back(turn);
        let may_start =
            |ledger: &Ledger| ledger.taken + bytes <= Self::BYTES && (bytes <= SMALL || ledger.waiting[0] == turn);
        while !may_start(&ledger) && !cancel.has_fired() {
            cancel.while_blocked(|| self.changed.wait_for(&mut ledger, CANCEL_POLL));
        }
        ledger.waiting.retain(|&other| other != turn);
        self.changed.notify_all();
        cancel.check()?;
        ledger.taken += bytes;
        Ok(Share { allowance: self, bytes })
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        // The next call runs on another thread, which might not reuse what this one has freed.
        if self.bytes > SMALL {
            crate::memory::trim();
        }
        self.allowance.ledger.lock().taken -= self.bytes;
        self.allowance.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_share_overtakes_a_large_one_whose_wait_can_be_aborted() {
        let (allowance, never, abort) = (Allowance::default(), Cancel::default(), Cancel::default());
        let held = allowance.take(Allowance::BYTES - SMALL, &never).unwrap();
        std::thread::scope(|threads| {
            let large = threads.spawn(|| allowance.take(SMALL + 1, &abort).is_ok());
            while allowance.ledger.lock().waiting.is_empty() {
                std::thread::yield_now();
            }
            assert!(allowance.take(SMALL, &never).is_ok());
            abort.fire();
            assert!(!large.join().unwrap());
        });
        drop(held);
        assert!(allowance.take(Allowance::BYTES, &never).is_ok());
    }
}
