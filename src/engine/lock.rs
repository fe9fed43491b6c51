//! Process-wide locks on files, whatever path or thread they are reached through.
//!
//! A lock covers the inode, and the real path too, since a file being created has no inode yet. A call takes all of
//! its locks at once or none, so two calls cannot deadlock. JS is never called while one is held.

use std::hash::{BuildHasher, Hash};
use std::sync::LazyLock;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::{Condvar, Mutex};

use crate::cancel::Cancel;
use crate::error::Result;
use crate::os::FileId;
use crate::path::AbsPath;
use crate::scope::ResolvedPath;

const CANCEL_POLL: Duration = Duration::from_millis(5);

#[derive(Default)]
struct Holders {
    readers: u32,
    has_writer: bool,
    /// New readers wait behind these, so that a stream of reads cannot starve a change.
    waiting_writers: u32,
}

static TABLE: LazyLock<Mutex<HashMap<u64, Holders>>> = LazyLock::new(Mutex::default);
static RELEASED: Condvar = Condvar::new();

pub struct Lock {
    keys: Vec<u64>,
    is_exclusive: bool,
}

fn key(of: impl Hash) -> u64 {
    foldhash::fast::FixedState::default().hash_one(of)
}

impl Lock {
    pub fn shared(real: &AbsPath, id: FileId, cancel: &Cancel) -> Result<Self> {
        Self::acquire(vec![key(real), key(id)], false, cancel)
    }

    /// Locks the places for a change, and brings them up to date with whatever ran before.
    pub fn exclusive(places: &mut [ResolvedPath], cancel: &Cancel) -> Result<Self> {
        let keys_of = |places: &[ResolvedPath]| -> Vec<u64> {
            let inodes = places.iter().filter_map(|resolved| resolved.id().map(key));
            places.iter().map(|resolved| key(&resolved.real)).chain(inodes).collect()
        };
        loop {
            cancel.check()?;
            let keys = keys_of(places);
            let lock = Self::acquire(keys.clone(), true, cancel)?;
            places.iter_mut().for_each(ResolvedPath::refresh);
            if keys_of(places) == keys {
                return Ok(lock);
            }
        }
    }

    fn acquire(mut keys: Vec<u64>, is_exclusive: bool, cancel: &Cancel) -> Result<Self> {
        keys.sort_unstable();
        keys.dedup();
        let blocks = |holders: &Holders| {
            holders.has_writer || if is_exclusive { holders.readers > 0 } else { holders.waiting_writers > 0 }
        };
        let mut table = TABLE.lock();
        while keys.iter().any(|key| table.get(key).is_some_and(blocks)) {
            cancel.check()?;
            update(&mut table, &keys, |holders| holders.waiting_writers += u32::from(is_exclusive));
            RELEASED.wait_for(&mut table, CANCEL_POLL);
            update(&mut table, &keys, |holders| holders.waiting_writers -= u32::from(is_exclusive));
        }
        update(
            &mut table,
            &keys,
            |holders| if is_exclusive { holders.has_writer = true } else { holders.readers += 1 },
        );
        Ok(Self { keys, is_exclusive })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let release =
            |holders: &mut Holders| if self.is_exclusive { holders.has_writer = false } else { holders.readers -= 1 };
        update(&mut TABLE.lock(), &self.keys, release);
        RELEASED.notify_all();
    }
}

fn update(table: &mut HashMap<u64, Holders>, keys: &[u64], change: impl Fn(&mut Holders)) {
    for key in keys {
        let holders = table.entry(*key).or_default();
        change(holders);
        if holders.readers == 0 && !holders.has_writer && holders.waiting_writers == 0 {
            table.remove(key);
        }
    }
}
