//! A live index: a tree's listings, stats and content filters, kept true by a watch in place of a stat for each file.
//!
//! Each watched folder is a [`Node`] with a [`Snapshot`]. Before a walk, `events` drains the watch and marks what has
//! changed, and a walk that comes to a marked node makes its snapshot anew. Only a [`Sweep`] runs between calls. Whatever has no
//! node or no stat here is looked up on the disk, as it is without an index. Like the caches, it holds no access decision.

mod events;
mod node;
pub mod saved;
mod snapshot;
mod sweep;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Weak};
use std::time::Instant;

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use schemars::JsonSchema;
use serde::Serialize;

pub use self::node::Node;
pub use self::snapshot::{IndexedFilter, Snapshot};
pub use self::sweep::Sweep;
use crate::error::Result;
use crate::os::{Dir, FolderWatcher, has_reliable_times};
use crate::path::{self, AbsPath};
use crate::scope::Scope;

/// The indexes that are ready. Each lives for as long as its handle, or a call that uses it.
#[derive(Default)]
pub struct Indexes {
    ready: RwLock<Vec<Weak<Index>>>,
    walks: AtomicU64,
}

impl Indexes {
    pub fn publish(&self, index: &Arc<Index>) {
        let mut ready = self.ready.write();
        ready.retain(|index| index.strong_count() > 0);
        ready.push(Arc::downgrade(index));
    }

    /// The innermost one that holds the folder.
    pub fn holding(&self, real: &AbsPath) -> Option<Arc<Index>> {
        let ready = self.ready.read();
        let holders = ready.iter().filter_map(Weak::upgrade).filter(|index| index.root.real.holds(real));
        holders.max_by_key(|index| index.root.real.len())
    }

    /// A number that no other walk has. It is never 0.
    pub fn next_walk(&self) -> u64 {
        self.walks.fetch_add(1, Relaxed) + 1
    }
}

/// Why some of the tree is checked by stat or read, though it is not ignored.
#[derive(Clone, Copy, JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Degraded {
    /// The system or the file system has no watch that can be trusted.
    Unwatchable,
    WatchLimit,
    MemoryLimit,
}

/// How much of the tree must be walked to find the folders that should be watched.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Survey {
    /// The folders in which something has come or gone.
    Changed,
    /// What is ignored may have changed.
    Whole,
}

pub struct Index {
    pub root: Arc<Node>,
    /// Its owner's, which decides what gets watched. Each call still goes by its own.
    pub scope: Arc<Scope>,
    shared: Arc<Shared>,
    /// Whether folders may have come, gone, or become ignored. The lock is held while events are applied or nodes are
    /// added, so that no event about a folder can come between its opening and its joining the tree.
    needs_survey: Mutex<Option<Survey>>,
}

/// What the nodes of one index have in common.
struct Shared {
    watcher: FolderWatcher,
    nodes: Mutex<HashMap<i32, Weak<Node>>>,
    memory: AtomicUsize,
    most_memory: usize,
    degraded: Mutex<Option<Degraded>>,
    /// Set when a new folder may hold a file with several names, one of which may be known as a file's only one.
    has_met_links: AtomicBool,
    last_sweep: Mutex<Option<Instant>>,
}

impl Shared {
    fn has_room(&self) -> bool {
        let has_room = self.memory.load(Relaxed) < self.most_memory;
        if !has_room {
            *self.degraded.lock() = Some(Degraded::MemoryLimit);
        }
        has_room
    }

    fn all_nodes(&self) -> Vec<Weak<Node>> {
        self.nodes.lock().values().cloned().collect()
    }

    fn doubt_everything(&self) {
        self.all_nodes().iter().filter_map(Weak::upgrade).for_each(|node| node.doubt());
    }
}

impl Index {
    pub fn new(
        real: &AbsPath,
        dir: &Dir,
        scope: Arc<Scope>,
        most_memory: usize,
    ) -> std::result::Result<Self, Degraded> {
        let watcher = FolderWatcher::new().map_err(|error| match error.kind() {
            std::io::ErrorKind::Unsupported | std::io::ErrorKind::NotFound => Degraded::Unwatchable,
            _ => Degraded::WatchLimit,
        })?;
        if !has_reliable_times(dir.as_file()) {
            return Err(Degraded::Unwatchable);
        }
        let shared = Arc::new(Shared {
            watcher,
            nodes: Mutex::default(),
            memory: AtomicUsize::new(0),
            most_memory,
            degraded: Mutex::default(),
            has_met_links: AtomicBool::new(false),
            last_sweep: Mutex::default(),
        });
        let root = Node::watch(&shared, real, dir, 0)
            .ok_or_else(|| shared.degraded.lock().unwrap_or(Degraded::Unwatchable))?;
        Ok(Self { root, scope, shared, needs_survey: Mutex::new(Some(Survey::Whole)) })
    }

    /// Takes in every change that has finished. `sweep_later` is given what no call should wait for.
    pub fn catch_up(
        &self,
        is_ignored: impl Fn(&AbsPath) -> bool,
        survey: impl FnOnce(Survey) -> Result<()>,
        sweep_later: impl FnOnce(Sweep),
    ) -> Result<()> {
        let mut needs_survey = self.needs_survey.lock();
        let owed = events::apply(&self.shared, is_ignored);
        if owed.sweep {
            sweep_later(Sweep(Arc::downgrade(&self.shared)));
        }
        *needs_survey = owed.survey.max(*needs_survey);
        if let Some(extent) = *needs_survey {
            survey(extent)?;
            *needs_survey = None;
            if self.shared.has_met_links.swap(false, Relaxed) {
                self.shared.doubt_everything();
            }
        }
        Ok(())
    }

    /// The node of a folder in the tree, if it is still the one that is open as `dir`.
    pub fn node_of(&self, real: &AbsPath, dir: &Dir) -> Option<Arc<Node>> {
        let mut names = path::segments(real.after(self.root.real.len()));
        names.try_fold(self.root.clone(), |node, name| node.child(name)).filter(|node| node.is_open_as(dir))
    }

    pub fn memory(&self) -> usize {
        self.shared.memory.load(Relaxed)
    }

    pub fn degraded(&self) -> Option<Degraded> {
        *self.shared.degraded.lock()
    }
}
