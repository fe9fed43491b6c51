//! Bounds the content of one change. A plan holds all of it in memory, and a short input can ask for any amount.

use crate::call::Call;
use crate::error::{Code, Error, Reason, Result};
use crate::path::AbsPath;
use crate::scope::WritablePath;
use crate::text::read_all;

const MOST_CONTENT: u64 = 1 << 30;
const MOST_GROWTH: u64 = 256 << 20;
/// For one file in a change that is not bounded as a whole.
const LARGEST_FILE: u64 = 2 << 30;

/// How many more bytes a change may read, make, and add to what its files held.
pub struct Room {
    to_read: u64,
    to_make: u64,
    to_add: u64,
}

impl Default for Room {
    fn default() -> Self {
        Self { to_read: MOST_CONTENT, to_make: MOST_CONTENT, to_add: MOST_GROWTH }
    }
}

impl Room {
    /// For the host's own patch, which may carry all the work of a worktree.
    pub const UNBOUNDED: Self = Self { to_read: u64::MAX, to_make: u64::MAX, to_add: u64::MAX };

    pub fn read(&mut self, call: &Call, path: &WritablePath) -> Result<Vec<u8>> {
        let (file, stat) = path.open()?;
        call.scope.check_size(stat.size, path.given())?;
        self.to_read = self.to_read.checked_sub(stat.size).ok_or_else(|| Self::exceeded(path.given()))?;
        read_all(call, &file, stat.size, path.given())
    }

    /// The most that `old_len` bytes may become.
    pub fn largest(&self, old_len: usize) -> u64 {
        self.to_add.saturating_add(old_len as u64).min(self.to_make).min(LARGEST_FILE)
    }

    /// Counts content that takes the place of `old_len` bytes.
    pub fn take(&mut self, old_len: usize, new_len: usize, path: &AbsPath) -> Result<()> {
        if new_len as u64 > self.largest(old_len) {
            return Err(Self::exceeded(path));
        }
        self.to_make -= new_len as u64;
        self.to_add -= new_len.saturating_sub(old_len) as u64;
        Ok(())
    }

    pub fn exceeded(path: &AbsPath) -> Error {
        let message = format!(
            "The change is too large at {path}: one call can rewrite 1 GiB of files, and add 256 MiB to them. \
             Check what it would write, or make it in parts."
        );
        Error::new(Code::ResourceExhausted, Reason::ResultTooLarge, message).at(path)
    }
}
