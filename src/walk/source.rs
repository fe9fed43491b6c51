//! Where a walk learns what a folder holds.

use std::sync::{Arc, OnceLock};

use super::Listing;
use crate::call::Call;
use crate::error::{Error, IoContext, Result};
use crate::os::{Access, Dir, Kind, stat_file};
use crate::scope::{DirAccess, Scope};

/// A source that knows the answer leaves the folder unopened.
pub trait TreeSource: Sync {
    fn list(&self, call: &Call, folder: &DirAccess, dir: &LazyDir) -> Result<Arc<Listing>>;

    /// Whether facts about this tree's files are worth looking up and keeping.
    fn uses_caches(&self) -> bool;
}

/// Reads every folder.
pub struct Disk;

impl TreeSource for Disk {
    fn list(&self, call: &Call, folder: &DirAccess, dir: &LazyDir) -> Result<Arc<Listing>> {
        Listing::read(dir.open(folder)?, folder.given(), &call.cancel).map(Arc::new)
    }

    fn uses_caches(&self) -> bool {
        false
    }
}

/// Reads only the folders whose stat has changed since they were last read.
pub struct CachedDisk;

impl TreeSource for CachedDisk {
    fn list(&self, call: &Call, folder: &DirAccess, dir: &LazyDir) -> Result<Arc<Listing>> {
        let cache = &call.engine.cache;
        let from_above = dir.parent.as_ref().and_then(|parent| parent.stat(folder.real().name()).ok());
        if let Some(known) = from_above.filter(|stat| stat.kind == Kind::Directory).and_then(|stat| cache.recall(&stat))
        {
            return Ok(known);
        }
        let dir = dir.open(folder)?;
        let stat = stat_file(dir.as_file()).at(folder.given())?;
        cache.recall_or(dir.as_file(), &stat, false, || Listing::read(dir, folder.given(), &call.cancel))
    }

    fn uses_caches(&self) -> bool {
        true
    }
}

/// The handle of a folder, which is opened when something in it must first be read.
pub struct LazyDir {
    scope: Arc<Scope>,
    /// Without it, the folder is found again from the top.
    parent: Option<Arc<Dir>>,
    opened: OnceLock<Result<Arc<Dir>>>,
}

impl LazyDir {
    pub fn below(call: &Call, parent: Option<Arc<Dir>>) -> Self {
        Self { scope: call.scope.clone(), parent, opened: OnceLock::new() }
    }

    pub fn opened(call: &Call, dir: Dir) -> Self {
        Self { opened: OnceLock::from(Ok(Arc::new(dir))), ..Self::below(call, None) }
    }

    pub fn is_open(&self) -> bool {
        self.opened.get().is_some()
    }

    pub fn open(&self, folder: &DirAccess) -> Result<&Arc<Dir>> {
        let open = || match &self.parent {
            Some(parent) => parent.open_dir(folder.real().name(), Access::List).at(folder.given()),
            None => self.scope.open_folder(folder, Access::List),
        };
        self.opened.get_or_init(|| open().map(Arc::new)).as_ref().map_err(Error::clone)
    }
}
