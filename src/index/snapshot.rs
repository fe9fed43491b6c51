//! What is known about one folder's entries. A change makes a new one, so what is added to one later stays true of it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use gix_glob::pattern::Case;
use parking_lot::Mutex;

use super::Shared;
use crate::cache::filter::Filter;
use crate::cache::{Fact, Listing};
use crate::os::{Dir, Kind, Stat, stat_for_watch};
use crate::patterns::{Patterns, fold_case, letter_mask};
use crate::scope::is_denied_by_default;

#[derive(Clone)]
pub struct IndexedFilter {
    pub filter: Filter,
    /// Whether the file's stat alone proves it true, so that it may be saved.
    pub is_provable: bool,
}

pub struct Snapshot {
    pub listing: Arc<Listing>,
    /// How many of the entries are folders.
    pub folders: usize,
    pub has_symlinks: bool,
    pub may_be_worktree: bool,
    /// Whether it has a hidden folder, or a hidden file that the default deny patterns match.
    pub may_hide_secrets: bool,
    /// The [`letter_mask`] of each name, with its case folded.
    pub letters: Box<[u32]>,
    /// For each entry whose every change the watch reports. That leaves out folders, mounts and files with several names.
    stats: Box<[Option<Stat>]>,
    /// Each was gathered while its file was at rest.
    filters: Box<[OnceLock<IndexedFilter>]>,
    pattern_files: Mutex<Vec<(usize, Case, Arc<Patterns>)>>,
    /// Which entries are ignored, with the fingerprint of the lists that say so.
    ignored: Mutex<Option<(u64, Arc<[bool]>)>>,
    /// The fingerprint of a git index that tracks exactly these entries, as they are.
    pub clean_under: AtomicU64,
    memory: AtomicUsize,
    shared: Arc<Shared>,
}

impl Snapshot {
    /// Takes over from `old` what is not `changed`. If `is_unsure`, that is only what a stat shows to be the same.
    pub(super) fn new(
        shared: &Arc<Shared>,
        dir: &Dir,
        listing: Arc<Listing>,
        old: Option<&Self>,
        changed: &HashSet<usize>,
        is_unsure: bool,
    ) -> Self {
        let (mut stats, mut filters) = (Vec::with_capacity(listing.len()), Vec::with_capacity(listing.len()));
        for (index, (name, kind)) in listing.iter().enumerate() {
            let before = old.and_then(|old| {
                let index = if Arc::ptr_eq(&old.listing, &listing) { index } else { old.listing.index_of(name)? };
                (!changed.contains(&index)).then(|| (old.stats[index], &old.filters[index]))
            });
            let stat = match before {
                _ if kind == Kind::Directory => None,
                Some((stat, _)) if !is_unsure => stat,
                _ => stat_for_watch(dir, name).ok().and_then(|found| {
                    shared.has_met_links.fetch_or(found.has_other_names && old.is_none(), Relaxed);
                    (found.stat.kind == kind && !found.is_mount && !found.has_other_names).then_some(found.stat)
                }),
            };
            stats.push(stat);
            filters.push(before.filter(|before| before.0 == stat).map(|before| before.1.clone()).unwrap_or_default());
        }
        let may_hide = |(name, kind): (&[u8], Kind)| {
            name.starts_with(b".") && (kind != Kind::File || is_denied_by_default(name, false))
        };
        let snapshot = Self {
            folders: listing.iter().filter(|(_, kind)| *kind == Kind::Directory).count(),
            has_symlinks: listing.iter().any(|(_, kind)| kind == Kind::Symlink),
            may_be_worktree: listing.may_be_worktree(),
            may_hide_secrets: listing.iter().any(may_hide),
            letters: listing.iter().map(|(name, _)| letter_mask(&fold_case(name))).collect(),
            listing: listing.clone(),
            stats: stats.into(),
            filters: filters.into(),
            pattern_files: Mutex::default(),
            ignored: Mutex::default(),
            clean_under: AtomicU64::new(0),
            memory: AtomicUsize::new(0),
            shared: shared.clone(),
        };
        let kept: usize = snapshot.known_filters().map(|(_, known)| known.filter.memory()).sum();
        let tables = size_of_val(&*snapshot.stats) + size_of_val(&*snapshot.filters) + snapshot.listing.memory();
        snapshot.count_memory(kept + tables + size_of::<Self>() + size_of::<super::Node>());
        snapshot
    }

    fn count_memory(&self, bytes: usize) {
        self.memory.fetch_add(bytes, Relaxed);
        self.shared.memory.fetch_add(bytes, Relaxed);
    }

    pub fn stat(&self, index: usize) -> Option<&Stat> {
        self.stats[index].as_ref()
    }

    pub fn filter(&self, index: usize) -> Option<&Filter> {
        self.filters[index].get().map(|known| &known.filter)
    }

    pub fn filters(&self) -> impl Iterator<Item = &Filter> + Clone {
        self.filters.iter().filter_map(|known| Some(&known.get()?.filter))
    }

    pub fn known_filters(&self) -> impl Iterator<Item = (&Stat, &IndexedFilter)> {
        self.stats.iter().zip(&self.filters).filter_map(|(stat, known)| stat.as_ref().zip(known.get()))
    }

    /// False once the index is at its cap.
    pub fn has_room(&self) -> bool {
        self.shared.has_room()
    }

    /// The filter is of the file as [`Self::stat`] shows it.
    pub fn keep_filter(&self, index: usize, known: IndexedFilter) {
        let memory = known.filter.memory();
        if self.filters[index].set(known).is_ok() {
            self.count_memory(memory);
        }
    }

    /// The patterns in an entry. They are kept only if the watch reports its changes.
    pub fn patterns_or<E>(
        &self,
        index: usize,
        case: Case,
        load: impl FnOnce() -> Result<Option<Arc<Patterns>>, E>,
    ) -> Result<Option<Arc<Patterns>>, E> {
        let mut files = self.pattern_files.lock();
        if let Some((.., known)) = files.iter().find(|file| (file.0, file.1) == (index, case)) {
            return Ok(Some(known.clone()));
        }
        let loaded = load()?;
        if let Some(patterns) = loaded.clone().filter(|_| self.stats[index].is_some()) {
            self.count_memory(patterns.memory());
            files.push((index, case, patterns));
        }
        Ok(loaded)
    }

    pub fn ignored_or(&self, fingerprint: u64, decide: impl FnOnce() -> Arc<[bool]>) -> Arc<[bool]> {
        match &mut *self.ignored.lock() {
            Some((known, ignored)) if *known == fingerprint => ignored.clone(),
            other => other.insert((fingerprint, decide())).1.clone(),
        }
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        self.shared.memory.fetch_sub(*self.memory.get_mut(), Relaxed);
    }
}
