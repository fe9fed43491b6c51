//! The one map behind every cache, with its memory cap and its expiry.

use std::any::{Any, TypeId};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::sync::{Arc, Once};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::RwLock;

use super::Fact;
use crate::os::{FileId, Stat};

const TICK: Duration = Duration::from_secs(5);
const TICKS_UNTIL_IDLE: u32 = 60;
/// When the store is full, facts this old make room. Evicting newer ones would make a tree that does not fit
/// push out its own start on every scan.
const TICKS_UNTIL_EVICTABLE: u32 = 6;
const SHARDS: usize = 64;

type Key = (FileId, TypeId);
type Stored = Arc<dyn Any + Send + Sync>;

struct Entry {
    stat: Stat,
    fact: Stored,
    memory: usize,
    last_used: AtomicU32,
}

pub struct FactTable {
    shards: [RwLock<HashMap<Key, Entry>>; SHARDS],
    cap: usize,
    used: AtomicUsize,
    tick: AtomicU32,
    overflowed: AtomicBool,
    sweeper: Once,
}

impl FactTable {
    pub fn new(cap: usize) -> Self {
        let shards = std::array::from_fn(|_| RwLock::default());
        Self { shards, cap, used: 0.into(), tick: 0.into(), overflowed: false.into(), sweeper: Once::new() }
    }

    pub fn is_enabled(&self) -> bool {
        self.cap > 0
    }

    pub fn has_room(&self) -> bool {
        let has_room = self.used.load(Relaxed) < self.cap / 16 * 15;
        self.overflowed.fetch_or(!has_room, Relaxed);
        has_room
    }

    /// A native thread does not keep the process alive. If none can be had, facts stay until they are replaced.
    pub fn start_sweeping(&'static self) {
        self.sweeper.call_once(|| {
            let _ = std::thread::Builder::new().name("makaio-fs-sweep".into()).spawn(|| {
                loop {
                    std::thread::sleep(TICK);
                    self.sweep();
                }
            });
        });
    }

    fn shard(&self, id: FileId) -> &RwLock<HashMap<Key, Entry>> {
        // Files of one folder have neighbouring inodes, so threads in different folders seldom meet.
        &self.shards[(id.inode >> 6) as usize % SHARDS]
    }

    pub fn with<T: Fact, Reply>(&self, stat: &Stat, ask: impl FnOnce(&Stored) -> Option<Reply>) -> Option<Reply> {
        let shard = self.shard(stat.id).read();
        let entry = shard.get(&(stat.id, TypeId::of::<T>())).filter(|entry| entry.stat == *stat)?;
        entry.last_used.store(self.tick.load(Relaxed), Relaxed);
        ask(&entry.fact)
    }

    pub fn put<T: Fact>(&self, stat: Stat, fact: Arc<T>) {
        // A hash table is on average about half empty.
        let memory = fact.memory() + size_of::<T>() + 2 * size_of::<(Key, Entry)>();
        let key = (stat.id, TypeId::of::<T>());
        let mut shard = self.shard(stat.id).write();
        if let Some(stale) = shard.remove(&key) {
            self.used.fetch_sub(stale.memory, Relaxed);
        }
        if self.used.fetch_update(Relaxed, Relaxed, |used| Some(used + memory).filter(|&sum| sum <= self.cap)).is_ok() {
            shard.insert(key, Entry { stat, fact, memory, last_used: self.tick.load(Relaxed).into() });
        } else {
            self.overflowed.store(true, Relaxed);
        }
    }

    fn sweep(&self) {
        let now = self.tick.fetch_add(1, Relaxed) + 1;
        let lifetime = if self.overflowed.swap(false, Relaxed) { TICKS_UNTIL_EVICTABLE } else { TICKS_UNTIL_IDLE };
        if !now.is_multiple_of(TICKS_UNTIL_EVICTABLE) && lifetime == TICKS_UNTIL_IDLE {
            return;
        }
        for shard in &self.shards {
            let mut shard = shard.write();
            let expired = shard.extract_if(|_, entry| now.saturating_sub(*entry.last_used.get_mut()) > lifetime);
            self.used.fetch_sub(expired.map(|(_, entry)| entry.memory).sum(), Relaxed);
            shard.shrink_to_fit();
        }
        crate::memory::trim();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::Kind;

    struct Kilobytes(usize);

    impl Fact for Kilobytes {
        fn memory(&self) -> usize {
            self.0 * 1000
        }
    }

    fn file(inode: u64) -> Stat {
        Stat { kind: Kind::File, id: FileId { device: 1, inode }, size: 1, modified: 1, changed: 1, permissions: 0 }
    }

    #[test]
    fn a_full_store_keeps_what_is_in_use_and_makes_room_from_the_rest() {
        let store = FactTable::new(25_000);
        let has = |inode| store.with::<Kilobytes, _>(&file(inode), |_| Some(())).is_some();
        (1..=3).for_each(|inode| store.put(file(inode), Arc::new(Kilobytes(10))));
        assert_eq!([has(1), has(2), has(3)], [true, true, false]);
        for _ in 0..=TICKS_UNTIL_EVICTABLE {
            assert!(has(1));
            store.sweep();
            store.put(file(3), Arc::new(Kilobytes(10)));
        }
        assert_eq!([has(1), has(2), has(3)], [true, false, true]);
    }

    #[test]
    fn an_idle_store_empties() {
        let store = FactTable::new(25_000);
        store.put(file(1), Arc::new(Kilobytes(10)));
        (0..TICKS_UNTIL_IDLE + TICKS_UNTIL_EVICTABLE).for_each(|_| store.sweep());
        assert_eq!(store.used.load(Relaxed), 0);
    }
}
