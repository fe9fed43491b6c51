//! Facts about a file's content, kept for as long as a stat proves the file unchanged.
//!
//! A fact is used only when a stat made during the call equals the one it was gathered under, and it is kept only
//! when that stat's times were already safely old, so that a later write cannot leave them the same.
//!
//! A write through a memory map moves the times only if it dirties a clean page. So a fact about a file's bytes also
//! needs every page to have been written back: by the system, which takes a while, or by a sync.
//!
//! Facts never hold access decisions.

pub mod filter;
mod listing;
mod store;

use std::any::Any;
use std::collections::VecDeque;
use std::fs::File;
use std::sync::Arc;

use parking_lot::Mutex;

pub use self::listing::Listing;
use self::store::FactTable;
use crate::clock::{self, MILLISECOND};
use crate::os::{Stat, has_reliable_times, shows_mapped_writes, stat_file};
use crate::path::AbsPath;

/// Linux writes a dirty page back within about 35 seconds, unless it was set up otherwise.
const WRITEBACK: i128 = 60_000 * MILLISECOND;

/// The listings and filters of a tree as large as Linux's need a little over 128.
const DEFAULT_CAP_MIB: usize = 192;
const MOST_ROOTS_REMEMBERED: usize = 256;

pub trait Fact: Any + Send + Sync {
    /// False for a folder, and for a file that its owner only ever replaces.
    fn may_be_mapped() -> bool
    where
        Self: Sized,
    {
        true
    }

    /// The bytes that it holds on the heap.
    fn memory(&self) -> usize;
}

pub struct Cache {
    store: FactTable,
    /// The trees that were walked, so that a tree that is walked only once costs no caching.
    walked_roots: Mutex<VecDeque<AbsPath>>,
}

impl Cache {
    pub fn from_environment() -> Self {
        let mebibytes = std::env::var("MAKAIO_FS_CACHE_MB").ok().and_then(|value| value.trim().parse().ok());
        let store = FactTable::new(mebibytes.unwrap_or(DEFAULT_CAP_MIB).saturating_mul(1 << 20));
        Self { store, walked_roots: Mutex::default() }
    }

    /// The fact of this type about the file that `stat` was just taken of.
    pub fn recall<T: Fact>(&self, stat: &Stat) -> Option<Arc<T>> {
        self.store.with::<T, _>(stat, |fact| fact.clone().downcast().ok())
    }

    /// Asks a quick question of a fact without taking a share in it.
    pub fn peek<T: Fact, Reply>(&self, stat: &Stat, ask: impl FnOnce(&T) -> Reply) -> Option<Reply> {
        self.store.with::<T, _>(stat, |fact| fact.downcast_ref().map(ask))
    }

    /// `None` if the file may still be changing.
    pub fn stamp(&'static self, stat: &Stat) -> Option<Stamp> {
        let stamp = || Stamp { store: &self.store, stat: *stat, is_written_back: is_written_back(stat) };
        (self.store.is_enabled() && is_at_rest(stat)).then(stamp)
    }

    /// Recalls a fact about an open file, or gathers it.
    pub fn recall_or<T: Fact, E>(
        &'static self,
        file: &File,
        stat: &Stat,
        is_worth_sync: bool,
        gather: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        if let Some(fact) = self.recall(stat) {
            return Ok(fact);
        }
        let stamp = self.stamp(stat).map(|stamp| if is_worth_sync { stamp.after_sync(file) } else { stamp });
        let fact = Arc::new(gather()?);
        if let Some(stamp) = stamp {
            stamp.keep(file, fact.clone());
        }
        Ok(fact)
    }

    /// Whether it is worth gathering facts that no call is waiting for.
    pub fn has_room(&self) -> bool {
        self.store.has_room()
    }

    /// Notes a walk of `root`, and says whether an earlier one covered it.
    pub fn was_walked_before(&self, root: &AbsPath) -> bool {
        let mut roots = self.walked_roots.lock();
        let is_known = roots.iter().any(|known| known.holds(root));
        if !is_known && self.store.is_enabled() {
            roots.push_front(root.clone());
            roots.truncate(MOST_ROOTS_REMEMBERED);
        }
        is_known
    }
}

/// Proof that a file was at rest before it was read. Take it first, and redeem it once the fact is gathered.
#[derive(Clone, Copy)]
pub struct Stamp {
    store: &'static FactTable,
    stat: Stat,
    is_written_back: bool,
}

impl Stamp {
    /// For a fact that is worth a wait for the disk. Without this, none is kept about the bytes of a young file.
    pub fn after_sync(self, file: &File) -> Self {
        let is_written_back = self.is_written_back || (shows_mapped_writes(file) && file.sync_data().is_ok());
        Self { is_written_back, ..self }
    }

    pub fn can_prove_content(&self, file: &File) -> bool {
        self.is_written_back && shows_mapped_writes(file)
    }

    pub fn keep<T: Fact>(self, file: &File, fact: Arc<T>) {
        let is_provable = match T::may_be_mapped() {
            true => self.can_prove_content(file),
            false => has_reliable_times(file),
        };
        if is_provable && stat_file(file).is_ok_and(|after| after == self.stat) {
            self.store.put(self.stat, fact);
            self.store.start_sweeping();
        }
    }
}

pub fn is_at_rest(stat: &Stat) -> bool {
    let written = stat.modified.max(stat.changed);
    was_at_rest(stat, written + clock::age(written), false)
}

/// Whether the file is old enough for the system to have cleaned its pages.
pub fn is_written_back(stat: &Stat) -> bool {
    clock::age(stat.modified.max(stat.changed)) > WRITEBACK
}

/// Whether any write after the moment `now` is sure to change the file's times. `is_coarse` if only their seconds count.
pub fn was_at_rest(stat: &Stat, now: i128, is_coarse: bool) -> bool {
    let has_whole_seconds = is_coarse || stat.changed % (1000 * MILLISECOND) == 0;
    let clock_step = if has_whole_seconds { 3000 * MILLISECOND } else { 30 * MILLISECOND };
    // A write sets the times as it starts, so a large one may still be copying: allow a nanosecond a byte.
    now - stat.modified.max(stat.changed) > clock_step + i128::from(stat.size)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::{FileId, Kind};

    #[test]
    fn a_file_is_at_rest_only_when_no_write_could_share_its_times() {
        let at_rest = |changed: i128, size, age_in_ms: i128| {
            let id = FileId { device: 1, inode: 1 };
            let stat = Stat { kind: Kind::File, id, size, modified: 0, changed, permissions: 0 };
            was_at_rest(&stat, changed + age_in_ms * MILLISECOND, false)
        };
        let (fine, coarse) = (5_000_000_001, 5_000_000_000);
        assert!(!at_rest(fine, 1, 10) && at_rest(fine, 1, 40));
        assert!(!at_rest(coarse, 1, 2000) && at_rest(coarse, 1, 4000));
        assert!(!at_rest(fine, 500_000_000, 400) && at_rest(fine, 500_000_000, 600));
        assert!(!at_rest(fine, 1, -10_000));
    }
}
