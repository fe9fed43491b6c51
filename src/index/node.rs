//! One watched folder.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashSet;
use parking_lot::RwLock;

use super::{Degraded, Shared, Snapshot};
use crate::cache::Listing;
use crate::cancel::Cancel;
use crate::os::{Access, Dir, FileId, FolderEvent, stat_for_watch};
use crate::path::AbsPath;
use crate::scope::host;

/// Nodes are searched and dropped by recursion, so deeper folders are left to the walk, which has none.
const DEEPEST: usize = 128;

pub struct Node {
    pub real: AbsPath,
    id: FileId,
    watch: i32,
    depth: usize,
    shared: Arc<Shared>,
    state: RwLock<State>,
    /// The last walk that found nothing to want in here or below.
    unwanted_by: AtomicU64,
}

struct State {
    snapshot: Option<Arc<Snapshot>>,
    staleness: Staleness,
    /// The snapshot's entries that an event has named.
    changed: HashSet<usize>,
    children: BTreeMap<Box<[u8]>, Arc<Node>>,
}

/// How much of the snapshot must be made anew. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Staleness {
    Fresh,
    NamedEntries,
    Listing,
    /// Events may have been missed, so every entry needs a stat.
    Everything,
    /// The watch has ended, and the node is never used again.
    Gone,
}

impl Node {
    /// The watch comes before the first listing, so no change can fall between them.
    pub(super) fn watch(shared: &Arc<Shared>, real: &AbsPath, dir: &Dir, depth: usize) -> Option<Arc<Self>> {
        let found = stat_for_watch(dir, b"").ok().filter(|found| depth == 0 || !found.is_mount)?;
        // Under this lock, a node that is being dropped cannot take away the watch that the kernel gives out again.
        let mut nodes = shared.nodes.lock();
        let Ok(watch) = shared.watcher.add(dir) else {
            *shared.degraded.lock() = Some(Degraded::WatchLimit);
            return None;
        };
        let (changed, children) = Default::default();
        let state = RwLock::new(State { snapshot: None, staleness: Staleness::Listing, changed, children });
        let (real, id, unwanted_by) = (real.clone(), found.stat.id, AtomicU64::new(0));
        let node = Arc::new(Self { real, id, watch, depth, shared: shared.clone(), state, unwanted_by });
        let replaced = nodes.insert(watch, Arc::downgrade(&node));
        drop(nodes);
        // The folder was moved, and its events now go to the new node.
        if let Some(old) = replaced.and_then(|old| old.upgrade()) {
            old.note(b"", FolderEvent::WatchEnded);
        }
        Some(node)
    }

    /// Only a survey may call this. `dir` is the subfolder.
    pub fn adopt(&self, real: &AbsPath, dir: &Dir) -> Option<Arc<Self>> {
        let may_watch = self.depth < DEEPEST && self.shared.has_room();
        let Some(child) = may_watch.then(|| Self::watch(&self.shared, real, dir, self.depth + 1)).flatten() else {
            // No snapshot will show whether it holds a link.
            self.shared.has_met_links.store(true, Relaxed);
            return None;
        };
        self.state.write().children.insert(real.name().into(), child.clone());
        Some(child)
    }

    pub fn forget(&self, name: &[u8]) {
        self.state.write().children.remove(name);
    }

    pub fn child(&self, name: &[u8]) -> Option<Arc<Self>> {
        self.state.read().children.get(name).cloned()
    }

    pub(super) fn is_open_as(&self, dir: &Dir) -> bool {
        stat_for_watch(dir, b"").is_ok_and(|found| found.stat.id == self.id && (self.depth == 0 || !found.is_mount))
    }

    pub(super) fn doubt(&self) {
        let mut state = self.state.write();
        state.staleness = state.staleness.max(Staleness::Everything);
    }

    /// Marks the files that are not as the snapshot has them, or that have got another name.
    pub(super) fn check_stats(&self, rest: &mut impl FnMut()) {
        let Some(snapshot) = self.state.read().snapshot.clone() else { return };
        let Ok(dir) = host::open_real_folder(&self.real, Access::Traverse) else { return };
        for (index, (name, _)) in snapshot.listing.iter().enumerate() {
            let is_same =
                |known| stat_for_watch(&dir, name).is_ok_and(|found| found.stat == known && !found.has_other_names);
            if !snapshot.stat(index).copied().is_none_or(is_same) {
                self.note(name, FolderEvent::Written);
            }
            rest();
        }
    }

    /// Returns whether the snapshot has such an entry.
    pub(super) fn note(&self, name: &[u8], event: FolderEvent) -> bool {
        let mut state = self.state.write();
        let staleness = match event {
            FolderEvent::WatchEnded => Staleness::Gone,
            // The folder's own permissions may have changed.
            _ if name.is_empty() => Staleness::Everything,
            FolderEvent::Written => Staleness::NamedEntries,
            _ => {
                state.children.remove(name);
                Staleness::Listing
            }
        };
        state.staleness = state.staleness.max(staleness);
        let index = state.snapshot.as_ref().and_then(|snapshot| snapshot.listing.index_of(name));
        state.changed.extend(index);
        index.is_some()
    }

    /// `open` is called only if something has changed. `None` if the folder must be read as if there were no index.
    pub fn snapshot<'a>(&self, open: impl FnOnce() -> Option<&'a Dir>, cancel: &Cancel) -> Option<Arc<Snapshot>> {
        match &*self.state.read() {
            State { staleness: Staleness::Fresh, snapshot, .. } => return snapshot.clone(),
            State { staleness: Staleness::Gone, .. } => return None,
            _ => {}
        }
        let dir = open().filter(|dir| self.is_open_as(dir))?;
        // Events wait for this lock, so one about a change that the new snapshot misses will mark it.
        let mut state = self.state.write();
        let is_unsure = state.staleness == Staleness::Everything;
        // A lost event may have been the end of this watch, and a new folder may have got the same inode.
        if is_unsure && self.shared.watcher.add(dir).ok() != Some(self.watch) {
            state.staleness = Staleness::Gone;
        }
        let listing = match (state.staleness, &state.snapshot) {
            (Staleness::Gone, _) => return None,
            (Staleness::Fresh, snapshot) => return snapshot.clone(),
            (Staleness::NamedEntries, Some(old)) => old.listing.clone(),
            // A handle lists only once, and the caller may need its own if this fails.
            _ => Arc::new(Listing::read(&dir.open_dir(b".", Access::List).ok()?, &self.real, cancel).ok()?),
        };
        if is_unsure {
            let is_same = |name: &[u8], child: &Self| {
                stat_for_watch(dir, name).is_ok_and(|found| found.stat.id == child.id && !found.is_mount)
            };
            state.children.retain(|name, child| is_same(name, child));
        }
        let changed = std::mem::take(&mut state.changed);
        let snapshot = Snapshot::new(&self.shared, dir, listing, state.snapshot.as_deref(), &changed, is_unsure);
        state.staleness = Staleness::Fresh;
        Some(state.snapshot.insert(Arc::new(snapshot)).clone())
    }

    /// Whether the walk with this number must look in here. It must wherever something is unknown, or `wants` says so.
    pub fn is_wanted(&self, walk: u64, wants: &impl Fn(&AbsPath, &Snapshot) -> bool) -> bool {
        if self.unwanted_by.load(Relaxed) == walk {
            return false;
        }
        let State { staleness: Staleness::Fresh, snapshot: Some(snapshot), children, .. } = &*self.state.read() else {
            return true;
        };
        let is_wanted = children.len() != snapshot.folders
            || wants(&self.real, snapshot)
            || children.values().any(|child| child.is_wanted(walk, wants));
        if !is_wanted {
            self.unwanted_by.store(walk, Relaxed);
        }
        is_wanted
    }

    /// Every snapshot in here and below, fresh or not.
    pub fn snapshots(&self, found: &mut Vec<Arc<Snapshot>>) {
        let state = self.state.read();
        found.extend(state.snapshot.clone());
        state.children.values().for_each(|child| child.snapshots(found));
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let mut nodes = self.shared.nodes.lock();
        if nodes.get(&self.watch).is_some_and(|node| std::ptr::eq(node.as_ptr(), self)) {
            nodes.remove(&self.watch);
            self.shared.watcher.remove(self.watch);
        }
    }
}
