//! The lock of one change, against this process's other calls and against the user's other processes.

use std::sync::atomic::Ordering::Relaxed;

use super::commit::repair;
use crate::cancel::Cancel;
use crate::engine::{Engine, Lock, LockSet};
use crate::error::{Code, Result};
use crate::state::Slot;

pub struct ChangeLock {
    engine: &'static Engine,
    /// `None` if there is no state folder.
    pub slot: Option<Slot>,
    in_process: Lock<'static>,
}

impl ChangeLock {
    /// Once it returns, no file is left half changed by a process that was killed.
    pub fn acquire(engine: &'static Engine, set: LockSet, cancel: &Cancel) -> Result<Self> {
        let in_process = engine.locks.acquire(set, cancel)?;
        let mut lock = Self { engine, slot: engine.state.take_slot()?, in_process };
        while let Some(slot) = &mut lock.slot {
            slot.lock(lock.in_process.keys(), cancel)?;
            // The last holder of these locks may have given them up by dying.
            if slot.abandoned()?.is_empty() {
                break;
            }
            slot.unlock();
            repair(engine, slot, cancel)?;
        }
        Ok(lock)
    }
}

impl Drop for ChangeLock {
    fn drop(&mut self) {
        if let Some(slot) = self.slot.take() {
            self.engine.state.return_slot(slot);
        }
    }
}

/// Repairs what killed processes have left, before this one answers its first call.
pub fn repair_once(engine: &'static Engine, cancel: &Cancel) -> Result<()> {
    if engine.state.has_repaired.load(Relaxed) {
        return Ok(());
    }
    match ChangeLock::acquire(engine, LockSet::default(), cancel) {
        Ok(_) => engine.state.has_repaired.store(true, Relaxed),
        // A full disk must not stop reading. The next call tries again.
        Err(error) if error.code != Code::Aborted => {}
        Err(error) => return Err(error),
    }
    Ok(())
}
