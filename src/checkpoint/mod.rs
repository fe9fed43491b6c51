//! Checkpoints of a workspace.
//!
//! A `scan` walks what the `selection` wants, has `capture` read the files that the `memo` cannot vouch for, and puts a
//! `tree` and its `metadata` in the `store`. That tree is `current`. `large_files` are added to it by path, and so are the
//! `hidden` ones that an earlier checkpoint has. `changes` shows how two trees differ.
//!
//! For a `restore`, `reversal` decides what taking a change back means for today's tree. It keeps `older_files` and
//! those that an earlier restore `spared`, and `restore_plan` makes the rest one plan. Each call is a `transaction`.

mod capture;
pub mod changes;
mod current;
mod hidden;
mod large_files;
mod memo;
mod metadata;
mod older_files;
pub mod restore;
mod restore_plan;
mod reversal;
mod scan;
mod selection;
mod spared;
mod store;
mod transaction;
mod tree;

use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use self::memo::Memo;
use self::store::WorkspaceKey;
pub use self::transaction::{Summary, Transaction};
use crate::call::Call;
use crate::clock::{DAY, MILLISECOND};
use crate::error::{Code, Error, Reason, Result};
use crate::path::AbsPath;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    max_bytes: u64,
    max_age_days: f64,
    max_file_size: u64,
}

impl Limits {
    /// In milliseconds.
    fn max_age(&self) -> u64 {
        (self.max_age_days * (DAY / MILLISECOND) as f64) as u64
    }
}

/// What an open workspace keeps between calls.
pub struct Checkpoints {
    state_root: Option<AbsPath>,
    workspace: WorkspaceKey,
    limits: Limits,
    /// `None` until a call needs it.
    memo: Mutex<Option<Memo>>,
    /// The files that the scan under way has looked at.
    pub progress: AtomicU64,
}

impl Checkpoints {
    /// Both paths are real.
    pub fn new(directory: &AbsPath, state_root: Option<AbsPath>, limits: Limits) -> Self {
        let workspace = *Sha256::digest(directory.bytes()).first_chunk().expect("a digest has 32 bytes");
        Self { state_root, workspace, limits, memo: Mutex::default(), progress: AtomicU64::new(0) }
    }

    /// Runs `work` after the earlier calls on this handle.
    pub fn hold<T>(&self, call: &Call, work: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        let base = self
            .state_root
            .clone()
            .map_or_else(|| call.engine.state.folder_for_checkpoints(), |root| Ok(Some(root)))?;
        let base = base.ok_or_else(|| {
            Error::invalid(Reason::InvalidContext, "No state folder can be used. Pass a stateRoot to openWorkspace.")
        })?;
        let memo = &mut *call.cancel.wait_for(|| Ok(self.memo.try_lock()))?;
        let mut transaction = Transaction::begin(call, self, &base.join(b"checkpoints"), memo)?;
        let outcome = work(&mut transaction);
        // The outcome stands either way, and the next call tries again.
        if let Err(error) = transaction.end()
            && error.code != Code::ResourceExhausted
        {
            call.engine.state.warn(format!("The checkpoint store could not be cleaned up. {}", error.message));
        }
        outcome
    }
}
