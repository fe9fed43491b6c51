//! Locks on files, whatever path or thread they are reached through.
//!
//! The queue orders calls by the paths as they are spelled. Locks go by what those lead to, so they also cover links.
//! A call takes all of its locks at once, behind the earlier calls that it conflicts with, so calls can neither
//! deadlock nor starve. JS is never called while a lock is held.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::os::{FileId, allow_wait};
use crate::path::AbsPath;
use crate::patterns::fold_case;

const CANCEL_POLL: Duration = Duration::from_millis(5);
/// The system searches a file's locks one by one, so a larger change locks its folder against other processes.
const MOST_SYSTEM_LOCKS: usize = 2048;

/// What one call locks, as hashes. Two things with one hash only wait for each other needlessly.
#[derive(Default)]
pub struct LockSet {
    /// Each key with whether it is exclusive.
    keys: Vec<(u64, bool)>,
    /// The deepest path that holds all that is changed.
    top: Option<AbsPath>,
}

impl LockSet {
    pub fn reading(real: &AbsPath, id: FileId) -> Self {
        let own = path_keys(real).last().unwrap_or_default();
        Self { keys: vec![(own, false), (file_key(id), false)], top: None }
    }

    /// The path is locked beside the file, since a file that is being created has no identity yet. The folders above
    /// it are shared, which keeps them from being moved or deleted.
    pub fn add_change(&mut self, real: &AbsPath, id: Option<FileId>) {
        self.keys.extend(path_keys(real).map(|key| (key, false)));
        if let Some((_, is_exclusive)) = self.keys.last_mut() {
            *is_exclusive = true;
        }
        self.keys.extend(id.map(|id| (file_key(id), true)));
        self.top.get_or_insert_with(|| real.clone()).widen_to(real);
    }

    /// The keys that keep every other change out of a folder, sorted. `None` for the root, which has no key.
    pub fn keys_of_folder(real: &AbsPath) -> Option<Vec<(u64, bool)>> {
        let mut set = Self::default();
        set.add_change(real, None);
        set.normalize();
        Some(set.keys).filter(|keys| !keys.is_empty())
    }

    /// Sorts the keys and keeps each once, as exclusive if it is ever asked for so.
    fn normalize(&mut self) {
        self.keys.sort_unstable_by_key(|&(key, is_exclusive)| (key, !is_exclusive));
        self.keys.dedup_by_key(|(key, _)| *key);
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        let (few, many) = if self.keys.len() <= other.keys.len() { (self, other) } else { (other, self) };
        few.keys.iter().any(|&(key, is_exclusive)| {
            many.keys.binary_search_by_key(&key, |entry| entry.0).is_ok_and(|at| is_exclusive || many.keys[at].1)
        })
    }
}

/// One key for each name of the path. Each is seeded with the one before, so a deep path takes linear time.
fn path_keys(real: &AbsPath) -> impl Iterator<Item = u64> {
    real.segments().scan(0, |key, name| {
        *key = xxh3_64_with_seed(&fold_case(name), *key);
        Some(*key)
    })
}

fn file_key(id: FileId) -> u64 {
    xxh3_64_with_seed(&id.inode.to_le_bytes(), id.device)
}

#[derive(Default)]
pub struct LockTable {
    /// Holders and waiters alike, oldest first. Each is a thread, so the list stays short.
    requests: Mutex<Vec<Arc<LockSet>>>,
    released: Condvar,
}

pub struct Lock<'a> {
    table: &'a LockTable,
    set: Arc<LockSet>,
}

impl LockTable {
    pub fn acquire(&self, mut set: LockSet, cancel: &Cancel) -> Result<Lock<'_>> {
        set.normalize();
        // It is declared first, so an abort gives up the mutex before the lock takes its request back.
        let lock = Lock { table: self, set: Arc::new(set) };
        let mut requests = self.requests.lock();
        requests.push(lock.set.clone());
        loop {
            let mut earlier = requests.iter().take_while(|request| !Arc::ptr_eq(request, &lock.set));
            if !earlier.any(|request| request.conflicts_with(&lock.set)) {
                return Ok(lock);
            }
            cancel.check()?;
            allow_wait().map_err(|_| Error::aborted())?;
            cancel.while_blocked(|| self.released.wait_for(&mut requests, CANCEL_POLL));
        }
    }
}

impl Lock<'_> {
    /// What to lock against other processes: sorted keys, each with whether it is exclusive, or with `None` everything.
    /// Keys are the same in every process, and every version.
    pub fn keys(&self) -> Option<Cow<'_, [(u64, bool)]>> {
        match self.top().filter(|_| self.set.keys.len() > MOST_SYSTEM_LOCKS) {
            Some(top) => LockSet::keys_of_folder(top).map(Cow::Owned),
            None => Some(Cow::Borrowed(&self.set.keys)),
        }
    }

    pub fn top(&self) -> Option<&AbsPath> {
        self.set.top.as_ref()
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        self.table.requests.lock().retain(|request| !Arc::ptr_eq(request, &self.set));
        self.table.released.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changing(path: &str, inode: u64) -> LockSet {
        let mut set = LockSet::default();
        set.add_change(&AbsPath::parse(path.as_bytes()).unwrap(), Some(FileId { device: 1, inode }));
        set
    }

    fn reading(path: &str, inode: u64) -> LockSet {
        LockSet::reading(&AbsPath::parse(path.as_bytes()).unwrap(), FileId { device: 1, inode })
    }

    #[test]
    fn a_change_excludes_its_file_under_any_name_and_the_folders_above_it() {
        let (table, aborted) = (LockTable::default(), Cancel::default());
        aborted.fire();
        let held = table.acquire(changing("/d/f", 1), &aborted).unwrap();
        let is_free = |set| table.acquire(set, &aborted).is_ok();
        assert!(!is_free(changing("/d/f", 2)) && !is_free(changing("/link", 1)) && !is_free(changing("/d", 3)));
        assert!(!is_free(reading("/link", 1)) && !is_free(changing("/d/f/below", 4)));
        assert!(is_free(changing("/d/g", 5)) && is_free(reading("/d/g", 5)) && is_free(changing("/e", 6)));
        drop(held);
        assert!(is_free(changing("/d", 3)));
    }
}
