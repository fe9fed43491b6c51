//! Facts about a file's content, kept for as long as a stat proves the file unchanged.
//!
//! A fact is used only when a stat made during the call equals the one it was gathered under, and it is kept only
//! when that stat's times were already safely old, so that a later write cannot leave them the same.
//! Facts never hold access decisions.

mod recent;
mod store;

use std::any::Any;
use std::fs::File;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

pub use self::recent::was_walked_before;
pub use self::store::has_room;
use crate::os::{Stat, has_reliable_times, stat_file};

const MILLISECOND: i128 = 1_000_000;

pub trait Fact: Any + Send + Sync {
    /// The bytes that it holds on the heap.
    fn memory(&self) -> usize;
}

/// The fact of this type about the file that `stat` was just taken of.
pub fn recall<T: Fact>(stat: &Stat) -> Option<Arc<T>> {
    store::with::<T, _>(stat, |fact| fact.clone().downcast().ok())
}

/// Asks a quick question of a fact without taking a share in it.
pub fn peek<T: Fact, Reply>(stat: &Stat, ask: impl FnOnce(&T) -> Reply) -> Option<Reply> {
    store::with::<T, _>(stat, |fact| fact.downcast_ref().map(ask))
}

/// Proof that a file was at rest before it was read. Take it first, and redeem it once the fact is gathered.
#[derive(Clone, Copy)]
pub struct Stamp(Stat);

impl Stamp {
    pub fn take(stat: &Stat) -> Option<Self> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_nanos() as i128;
        (store::is_enabled() && was_at_rest(stat, now, false)).then_some(Self(*stat))
    }

    pub fn keep<T: Fact>(self, file: &File, fact: Arc<T>) {
        if stat_file(file).is_ok_and(|after| after == self.0) && has_reliable_times(file) {
            store::put(self.0, fact);
        }
    }
}

/// Recalls a fact about an open file, or gathers it.
pub fn recall_or<T: Fact, E>(file: &File, stat: &Stat, gather: impl FnOnce() -> Result<T, E>) -> Result<Arc<T>, E> {
    if let Some(fact) = recall(stat) {
        return Ok(fact);
    }
    let stamp = Stamp::take(stat);
    let fact = Arc::new(gather()?);
    if let Some(stamp) = stamp {
        stamp.keep(file, fact.clone());
    }
    Ok(fact)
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
