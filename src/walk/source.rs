//! Where a walk learns what a folder holds.

use std::sync::{Arc, OnceLock};

use super::Listing;
use crate::call::Call;
use crate::error::{Error, IoContext, Result};
use crate::os::{Access, Dir, Kind, stat_file};
use crate::scope::{DirAccess, Scope};

/// Reads a folder. With `uses_caches`, one whose stat is the same as when it was last read is left unopened.
pub fn list(call: &Call, folder: &DirAccess, dir: &LazyDir, uses_caches: bool) -> Result<Arc<Listing>> {
    if !uses_caches {
        return Listing::read(dir.open(folder)?, folder.given(), &call.cancel).map(Arc::new);
    }
    let cache = &call.engine.cache;
    let from_above = dir.parent.as_ref().and_then(|parent| parent.stat(folder.real().name()).ok());
    if let Some(known) = from_above.filter(|stat| stat.kind == Kind::Directory).and_then(|stat| cache.recall(&stat)) {
        return Ok(known);
    }
    let dir = dir.open(folder)?;
    let stat = stat_file(dir.as_file()).at(folder.given())?;
    cache.recall_or(dir.as_file(), &stat, false, || Listing::read(dir, folder.given(), &call.cancel))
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
