//! The package's own folder, which all of one user's processes share.
//!
//! It holds the file `locks`, and a journal for each `slot`. A change takes a slot, and through it locks its files
//! against other processes and records what it is about to do.

mod folder;
mod slot;

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use parking_lot::Mutex;

use self::folder::Candidate;
pub use self::slot::{Flag, Slot};
use crate::error::{Code, Result};
use crate::os::FileId;
use crate::path::AbsPath;

const LOCK_FILE: &[u8] = b"locks";
/// Each holds two handles open.
const MOST_IDLE_SLOTS: usize = 4;

#[derive(Default)]
pub struct State {
    candidates: OnceLock<Vec<Candidate>>,
    reserved: OnceLock<Vec<AbsPath>>,
    /// The first candidate that has not turned out unusable.
    chosen: Mutex<usize>,
    idle: Mutex<Vec<Slot>>,
    has_named_stand_in: AtomicBool,
    warnings: Mutex<Vec<String>>,
    /// Whether this process has looked for what killed ones left.
    pub has_repaired: AtomicBool,
    /// For each journal that waits, its folder and what was at that path then. That spares reading it for each change.
    pub awaited_folders: Mutex<HashMap<usize, (AbsPath, Option<FileId>)>>,
}

impl State {
    #[cfg(test)]
    pub fn at(folder: &std::path::Path) -> Self {
        Self { candidates: OnceLock::from(vec![Candidate::named(folder)]), ..Self::default() }
    }

    /// The environment is read at the first call, so a host can still set it after the import.
    fn candidates(&self) -> &[Candidate] {
        self.candidates.get_or_init(folder::candidates)
    }

    /// What no tool may touch. It covers every candidate: another process may use another one, and would replay a
    /// journal that a tool had forged there.
    pub fn reserved_paths(&self) -> &[AbsPath] {
        self.reserved.get_or_init(|| {
            let mut paths: Vec<AbsPath> = self.candidates().iter().flat_map(Candidate::spellings).collect();
            paths.dedup();
            paths
        })
    }

    /// `None` if no state folder can be had.
    pub fn take_slot(&self) -> Result<Option<Slot>> {
        // A cleaner of temporary files may have deleted the folder, and other processes then use a new one.
        while let Some(slot) = { self.idle.lock().pop() } {
            if slot.is_current() {
                return Ok(Some(slot));
            }
        }
        let mut chosen = self.chosen.lock();
        while let Some(candidate) = self.candidates().get(*chosen) {
            match candidate.prepare().and_then(Slot::claim) {
                // A lack that passes is no cause to go elsewhere, where other processes would not look.
                Err(error) if error.code != Code::ResourceExhausted => {
                    *chosen += 1;
                    if *chosen == self.candidates().len() {
                        self.warn(format!(
                            "No state folder can be used, so changes are neither locked against other processes nor \
                             repaired after a kill. Set MAKAIO_FS_STATE_DIR to a folder of your own. {}",
                            error.message
                        ));
                    }
                }
                claimed => return claimed.map(Some),
            }
        }
        Ok(None)
    }

    /// `None` if no state folder can be had.
    pub fn folder_for_checkpoints(&self) -> Result<Option<AbsPath>> {
        let Some(slot) = self.take_slot()? else { return Ok(None) };
        let folder = slot.folder().clone();
        self.return_slot(slot);
        // A journal can lie anywhere, but checkpoints are looked for again, and temporary folders get emptied.
        let chosen = *self.chosen.lock();
        if (chosen > 0 || self.candidates().len() == 1) && !self.has_named_stand_in.swap(true, Relaxed) {
            self.warn(format!(
                "The usual state folder cannot be used, so checkpoints are kept in {folder}. To choose the place, set \
                 MAKAIO_FS_STATE_DIR, or pass a stateRoot to openWorkspace."
            ));
        }
        Ok(Some(folder))
    }

    /// One that still has a journal to repair is closed, so that it counts as left by a dead process.
    pub fn return_slot(&self, mut slot: Slot) {
        if slot.unlock() && !slot.is_busy() {
            let mut idle = self.idle.lock();
            if idle.len() < MOST_IDLE_SLOTS {
                idle.push(slot);
            }
        }
    }

    /// The next call to settle passes it on as a process warning.
    pub fn warn(&self, message: String) {
        self.warnings.lock().push(message);
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock())
    }
}
