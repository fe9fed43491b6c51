//! The one traversal: parallel, on folder handles, without recursion, and blind to whatever the scope denies.
//!
//! A [`Visitor`] chooses among each folder's entries, and is then handed the chosen ones in runs. No other
//! visited path sorts between two entries of a run, so sorting runs by their first path sorts everything.

mod folder;
mod ignores;
mod source;
mod survey;
mod work_queue;

use std::fs::File;
use std::sync::Arc;

use self::folder::Task;
pub use self::ignores::{Dialect, Ignores, Verdict, patterns_of};
use self::source::LazyDir;
pub use self::survey::catch_up;
use self::work_queue::WorkQueue;
pub use crate::cache::Listing;
use crate::call::Call;
use crate::error::{Error, IoContext, Result};
use crate::index::{Index, Node, Snapshot};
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
    /// Whether it needs each folder's handle. One that is gone is then `unreadable`, even if its listing is known.
    const OPENS_FOLDERS: bool = false;

    /// Whether a live index may stand in for the disk. Whatever guards a change must look for itself.
    fn uses_index(&self) -> bool {
        Self::INTENT == Intent::Read
    }

    /// Whether anything in a folder of a live index could matter, apart from what lies in its subfolders.
    /// A tree in which nothing does is passed over without a walk.
    fn may_want(&self, _real: &AbsPath, _snapshot: &Snapshot) -> bool {
        true
    }

    /// Whether a subfolder may be passed over in that way.
    fn may_pass_over(&self, _state: &Self::State) -> bool {
        false
    }

    fn passed_over(&self, _state: &Self::State) {}

    /// Whether the walk has found so much by now that a subfolder need not be entered after all.
    fn is_needless(&self, _state: &Self::State, _given: impl FnOnce() -> AbsPath) -> bool {
        false
    }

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
    pub live: Option<Live>,
}

/// A folder in a live index.
pub struct Live {
    node: Arc<Node>,
    pub snapshot: Arc<Snapshot>,
}

pub struct Entry<'a> {
    /// Its position in the folder's listing.
    pub index: usize,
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

    pub fn stat(&self, &Entry { index, name, .. }: &Entry) -> Result<Stat> {
        if let Some(known) = self.live.as_ref().and_then(|live| live.snapshot.stat(index)) {
            return Ok(*known);
        }
        self.dir()?.stat(name).or_else(|error| Err(error).at(&self.access.given().join(name)))
    }

    pub fn open_file(&self, name: &[u8]) -> Result<File> {
        self.dir()?.open(name, Access::Read).or_else(|error| Err(error).at(&self.access.given().join(name)))
    }

    /// Adds the folder's own ignore files.
    pub fn add_ignores_to(&self, ignores: &mut Ignores) -> Result<()> {
        let (real, may_have_any) = (self.access.real(), self.listing.may_have_hidden());
        ignores.enter(
            real,
            |name| may_have_any && self.listing.kind_of(name).is_some(),
            |loader, name| {
                let load = || patterns_of(loader.load(Some(self.dir()?), &real.join(name)), real);
                match self.live.as_ref().zip(self.listing.index_of(name)) {
                    Some((live, index)) => live.snapshot.patterns_or(index, loader.case, load),
                    None => load(),
                }
            },
        )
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
    /// See [`Folder::uses_caches`].
    uses_caches: bool,
    work_queue: WorkQueue<Task<V::State>>,
    number: u64,
    /// Whether it adds the folders that it enters to the index.
    adopts: bool,
}

impl<'a, V: Visitor> Walk<'a, V> {
    fn new(call: &'a Call, visitor: &'a V, links: LinkPolicy, uses_caches: bool) -> Self {
        let (work_queue, number) = (WorkQueue::new(call.engine), call.engine.indexes.next_walk());
        Self { call, visitor, links, uses_caches, work_queue, number, adopts: false }
    }

    fn run(&self, root: &ResolvedPath, node: Option<Arc<Node>>, dir: Dir, state: V::State) -> Result<()> {
        let (dir, access) = (LazyDir::opened(self.call, dir), self.call.scope.dir_access(root)?);
        self.work_queue.push_next([Task::Root { dir, access, node, state }].into_iter());
        self.work_queue.run(|worker, task| self.perform(worker, task))
    }
}

/// Walks the folder at `root`. It returns once every thread has stopped and every handle is closed.
pub fn walk<V: Visitor>(
    call: &Call,
    root: &ResolvedPath,
    links: LinkPolicy,
    visitor: &V,
    state: V::State,
) -> Result<()> {
    let index = visitor.uses_index().then(|| call.engine.indexes.holding(root.real())).flatten();
    // An index that cannot catch up is left aside.
    let index = index.filter(|index| catch_up(call, index).is_ok());
    walk_over(call, root, index.as_deref(), links, visitor, state)
}

/// As [`walk`], with an index that has caught up.
pub fn walk_over<V: Visitor>(
    call: &Call,
    root: &ResolvedPath,
    index: Option<&Index>,
    links: LinkPolicy,
    visitor: &V,
    state: V::State,
) -> Result<()> {
    let dir = root.open_dir(Access::List)?;
    let node = index.and_then(|index| index.node_of(root.real(), &dir));
    let uses_caches = node.is_some()
        || (V::INTENT == Intent::Read
            && call.engine.cache.was_walked_before(root.real())
            && has_reliable_times(dir.as_file()));
    Walk::new(call, visitor, links, uses_caches).run(root, node, dir, state)
}
