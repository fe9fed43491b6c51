//! The lock of one change, against this process's other calls and against the user's other processes.

use std::sync::atomic::Ordering::Relaxed;

use super::commit::{Repaired, is_still_waiting, repair};
use crate::cancel::Cancel;
use crate::engine::{Engine, Lock, LockSet};
use crate::error::{Code, Error, Reason, Result};
use crate::path::AbsPath;
use crate::state::Slot;

/// Each further round takes another process that is killed just then.
const MOST_REPAIR_ROUNDS: usize = 16;

pub struct ChangeLock {
    engine: &'static Engine,
    /// `None` if there is no state folder.
    pub slot: Option<Slot>,
    in_process: Lock<'static>,
}

impl ChangeLock {
    /// Once it returns, none of its files is left half changed by a process that was killed.
    pub fn acquire(engine: &'static Engine, set: LockSet, cancel: &Cancel) -> Result<Self> {
        let in_process = engine.locks.acquire(set, cancel)?;
        let mut lock = Self { engine, slot: engine.state.take_slot()?, in_process };
        let Some(slot) = &mut lock.slot else { return Ok(lock) };
        let (keys, mut passed_over) = (lock.in_process.keys(), Vec::new());
        for _ in 0..MOST_REPAIR_ROUNDS {
            slot.lock(keys.as_deref(), cancel)?;
            // The last holder of these locks may have given them up by dying.
            let mut journals = unrepaired(engine, slot)?;
            journals.retain(|number| !passed_over.contains(number));
            if journals.is_empty() {
                return Ok(lock);
            }
            slot.unlock();
            for number in journals {
                if repair(engine, slot, number, lock.in_process.top(), cancel)? != Repaired::Done {
                    passed_over.push(number);
                }
            }
        }
        let message = "Other processes keep being killed while they change files, so nothing was changed. Retry.";
        Err(Error::invalid(Reason::ContentChanged, message))
    }
}

fn unrepaired(engine: &Engine, slot: &Slot) -> Result<Vec<usize>> {
    let abandoned = slot.abandoned()?.into_iter();
    Ok(abandoned.filter(|&(number, flag)| !is_still_waiting(engine, number, flag)).map(|(number, _)| number).collect())
}

impl Drop for ChangeLock {
    fn drop(&mut self) {
        if let Some(slot) = self.slot.take() {
            self.engine.state.return_slot(slot);
        }
    }
}

/// Repairs what killed processes have left, before this one answers its first call. `top` finds the real path that
/// holds all that the call is about.
pub fn repair_once(engine: &'static Engine, top: impl Fn() -> Option<AbsPath>, cancel: &Cancel) -> Result<()> {
    if engine.state.has_repaired.load(Relaxed) {
        return Ok(());
    }
    let repair_all = || -> Result<bool> {
        let Some(mut slot) = engine.state.take_slot()? else { return Ok(true) };
        let mut is_settled = true;
        for number in unrepaired(engine, &slot)? {
            is_settled &= repair(engine, &mut slot, number, top().as_ref(), cancel)? != Repaired::Locked;
        }
        engine.state.return_slot(slot);
        Ok(is_settled)
    };
    match repair_all() {
        Ok(is_settled) => _ = engine.state.has_repaired.fetch_or(is_settled, Relaxed),
        // A full disk must not stop reading. The next call tries again.
        Err(error) if error.code != Code::Aborted => {}
        Err(error) => return Err(error),
    }
    Ok(())
}
