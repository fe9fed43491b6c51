//! Lets commits that have begun finish before the process exits, and starts no more.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::{RwLock, RwLockReadGuard};

use crate::error::{Error, Result};

#[derive(Default)]
pub struct Commits {
    is_exiting: AtomicBool,
    underway: RwLock<()>,
}

impl Commits {
    /// The process does not exit while the guard lives.
    pub fn begin(&self) -> Result<RwLockReadGuard<'_, ()>> {
        let guard = self.underway.read_recursive();
        if self.is_exiting.load(SeqCst) { Err(Error::aborted()) } else { Ok(guard) }
    }

    pub fn finish(&self) {
        self.is_exiting.store(true, SeqCst);
        drop(self.underway.write());
    }
}
