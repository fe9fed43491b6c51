//! The one traversal: parallel, on folder handles, without recursion, and blind to whatever the scope denies.
//!
//! A [`Visitor`] chooses among each folder's entries, and is then handed the chosen ones in runs. No other
//! visited path sorts between two entries of a run, so sorting runs by their first path sorts everything.

mod folder;
mod ignores;
mod source;
mod work_queue;

use std::fs::File;
use std::sync::Arc;

use self::folder::Task;
pub use self::ignores::{Dialect, Ignores, Verdict};
use self::source::{CachedDisk, Disk, LazyDir, TreeSource};
use self::work_queue::WorkQueue;
pub use crate::cache::Listing;
use crate::call::Call;
use crate::error::{Error, IoContext, Result};
use crate::os::{Access, Dir, Kind, Stat, has_reliable_times};
use crate::path::AbsPath;
use crate::scope::{DirAccess, Intent, LinkTarget, ResolvedPath};

pub trait Visitor: Sync + Sized {
    /// What a folder hands down to its subfolders.
    type State: Send + Sync;
    /// Scratch space, one for each thread.
    type Worker: Default;

    /// What the entries are wanted for.
    const INTENT: Intent = Intent::Read;
    /// Threads share a folder in runs of at most this many entries.
    const LONGEST_RUN: usize = 64;

    /// Called once the folder is listed.
    fn enter(&self, _folder: &Folder, _state: &mut Self::State) -> Result<()> {
        Ok(())
    }

    /// Called before the deny rules are asked, so it must not let the entry show in a result.
    fn choose(
        &self,
        worker: &mut Self::Worker,
        folder: &Folder,
        state: &Self::State,
        entry: &Entry,
    ) -> Choice<Self::State>;

    fn visit(&self, worker: &mut Self::Worker, folder: &Folder, state: &Self::State, entries: &[Entry]) -> Result<()>;

    /// Called for a subfolder that cannot be opened or listed.
    fn unreadable(&self, path: &AbsPath, error: Error) -> Result<()>;

    /// Called for a chosen entry that the scope withholds.
    fn denied(&self, _folder: &Folder) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum LinkPolicy {
    /// Links are entries like any other, and their targets are not looked at.
    Ignore,
    /// Links come with their targets, and those that leave the scope are dropped.
    Resolve,
    /// As `Resolve`, and the visitor may enter them. A folder is never entered from inside itself.
    Follow,
}

pub struct Choice<State> {
    pub visit: bool,
    pub enter: Option<State>,
}

impl<State> Choice<State> {
    pub const SKIP: Self = Self { visit: false, enter: None };
}

pub struct Folder {
    dir: LazyDir,
    pub access: Arc<DirAccess>,
    pub listing: Arc<Listing>,
    /// Whether this tree was walked before, so that facts about it are worth looking up and keeping.
    pub uses_caches: bool,
}

pub struct Entry<'a> {
    pub name: &'a [u8],
    pub kind: Kind,
    pub link: Option<&'a LinkTarget>,
}

impl Entry<'_> {
    /// What it is, or what it leads to. A link that leads nowhere stays a link.
    pub fn target_kind(&self) -> Kind {
        self.link.and_then(|target| target.stat).map_or(self.kind, |stat| stat.kind)
    }
}

impl Folder {
    pub fn dir(&self) -> Result<&Arc<Dir>> {
        self.dir.open(&self.access)
    }

    pub fn stat(&self, name: &[u8]) -> Result<Stat> {
        self.dir()?.stat(name).or_else(|error| Err(error).at(&self.access.given().join(name)))
    }

    pub fn open_file(&self, name: &[u8]) -> Result<File> {
        self.dir()?.open(name, Access::Read).or_else(|error| Err(error).at(&self.access.given().join(name)))
    }

    /// Adds the folder's own ignore files.
    pub fn add_ignores_to(&self, ignores: &mut Ignores) -> Result<()> {
        ignores.enter(self.access.real(), |name| self.listing.kind_of(name).is_some(), || self.dir().map(Arc::as_ref))
    }

    /// What goes before a name in a result's path.
    pub fn shown_prefix(&self) -> String {
        let mut prefix = self.access.given().shown();
        if !self.access.given().is_root() {
            prefix.push(std::path::MAIN_SEPARATOR);
        }
        prefix
    }
}

struct Walk<'a, V: Visitor> {
    call: &'a Call,
    visitor: &'a V,
    links: LinkPolicy,
    source: &'a dyn TreeSource,
    work_queue: WorkQueue<Task<V::State>>,
}

/// Walks the folder at `root`. It returns once every thread has stopped and every handle is closed.
pub fn walk<V: Visitor>(
    call: &Call,
    root: &ResolvedPath,
    links: LinkPolicy,
    visitor: &V,
    state: V::State,
) -> Result<()> {
    let dir = root.open_dir(Access::List)?;
    let uses_caches = V::INTENT == Intent::Read
        && call.engine.cache.was_walked_before(root.real())
        && has_reliable_times(dir.as_file());
    let source: &dyn TreeSource = if uses_caches { &CachedDisk } else { &Disk };
    let walk = Walk { call, visitor, links, source, work_queue: WorkQueue::new(call.engine) };
    let first = Task::Root { dir: LazyDir::opened(call, dir), access: call.scope.dir_access(root)?, state };
    walk.work_queue.push_next([first].into_iter());
    walk.work_queue.run(|worker, task| walk.perform(worker, task))
}
