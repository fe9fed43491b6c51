//! A path that the scope has admitted for changing, and the handles that come from such paths.

use std::io;
use std::ops::Deref;
use std::sync::Arc;

use foldhash::HashMap;

use super::ResolvedPath;
use super::workspace::{Workspace, open_real};
use crate::error::{Code, Error, IoContext, Result, is_out_of_handles};
use crate::os::{Access, Dir, WritableDir};
use crate::path::AbsPath;
use crate::patterns::fold_case;

/// However many folders a change touches, it keeps no more than this open.
const MOST_OPEN_FOLDERS: usize = 16;

/// What may be changed may also be read.
#[derive(Clone)]
pub struct WritablePath(pub(super) ResolvedPath);

impl Deref for WritablePath {
    type Target = ResolvedPath;

    fn deref(&self) -> &ResolvedPath {
        &self.0
    }
}

impl WritablePath {
    /// Gives up its handle, for a caller that collects many paths.
    pub fn closed(mut self) -> Self {
        self.0.dir = None;
        self
    }

    /// The path that `relative` will have below this one, once that is a folder. The caller asks the scope about it.
    pub(super) fn below(&self, relative: &[u8]) -> Self {
        let (given, real) = (self.given.join(relative), self.real.join(relative));
        let found = Err(Error::io(&io::ErrorKind::NotADirectory.into(), &given));
        Self(ResolvedPath { given, real, found, ..self.0.clone() })
    }

    /// Whether the system would let this process write the file. It opens nothing, so a watch sees nothing.
    pub fn check_permission(&self) -> Result<()> {
        self.dir()?.check_writable(self.name()).at(&self.given)
    }

    /// Whether both paths find one entry of one folder, as two spellings do where names ignore case.
    pub fn is_same_entry(&self, other: &Self) -> bool {
        if self.real == other.real || fold_case(self.real.bytes()) != fold_case(other.real.bytes()) {
            return self.real == other.real;
        }
        self.kind().is_some() && other.kind().is_some() && super::bounds::is_within(&self.real, &other.real)
    }

    /// If `other` finds this very entry under a name in another case, the path that has that name.
    pub fn respelled_as(&self, other: &Self) -> Option<Self> {
        let name = other.given.name();
        (self.name() != name && fold_case(self.name()) == fold_case(name) && self.is_same_entry(other))
            .then(|| Self(ResolvedPath { real: other.real.parent().join(name), ..other.0.clone() }))
    }

    /// Looks at each path again from the top, once it is locked. It fails as `content_changed` if one is no longer what
    /// it was resolved to.
    pub fn refresh_all(paths: &mut [Self]) -> Result<()> {
        let mut open = HashMap::<AbsPath, Arc<Dir>>::default();
        paths.iter_mut().try_for_each(|Self(path)| {
            let changed = |cause: Option<Error>| match cause {
                Some(error) if error.code == Code::ResourceExhausted => Err(error),
                _ => Err(Error::content_changed(&path.given)),
            };
            let folder = path.dir_path();
            path.dir = open.get(&folder).cloned();
            let dir = match path.dir() {
                Ok(dir) => dir,
                Err(error) => return changed(Some(error)),
            };
            if open.len() < MOST_OPEN_FOLDERS {
                open.insert(folder, dir.clone());
                path.dir = Some(dir.clone());
            }
            let now = match path.missing_folders().next() {
                Some(name) => dir.open_dir(name, Access::Traverse).and_then(|_| dir.stat(name)),
                None => dir.stat(path.name()),
            };
            let now = now.at(&path.given);
            let is_same = match (&path.found, &now) {
                (Ok(then), Ok(now)) => then.id == now.id && then.kind == now.kind,
                (Err(then), Err(now)) => then.reason() == now.reason(),
                _ => false,
            };
            if !is_same {
                return changed(now.err());
            }
            path.found = now;
            Ok(())
        })
    }
}

/// Opens folders for a commit, by their real paths and never through a link.
pub struct WritableFolders {
    workspace: Option<Arc<Workspace>>,
    open: HashMap<AbsPath, WritableDir>,
}

#[allow(clippy::disallowed_methods, reason = "this is where the right to change is granted")]
impl WritableFolders {
    pub(super) fn new() -> Self {
        Self { workspace: None, open: HashMap::default() }
    }

    /// Takes over the paths' handles. The caller may then open the folders above and inside those paths.
    pub fn take<'a>(paths: impl Iterator<Item = &'a mut WritablePath>) -> Self {
        let mut folders = Self::new();
        for WritablePath(path) in paths {
            folders.workspace.clone_from(&path.workspace);
            if let Some(dir) = path.dir.take() {
                folders.open.entry(path.dir_path()).or_insert(WritableDir::grant(dir));
            }
        }
        folders
    }

    pub fn open(&mut self, real: &AbsPath) -> io::Result<WritableDir> {
        if let Some(dir) = self.open.get(real) {
            return Ok(dir.clone());
        }
        // Folders are often made one inside the other, which spares spelling out each from the top.
        let from_top = || open_real(self.workspace.as_deref(), real, Access::Traverse);
        let dir = match self.open.get(&real.parent()) {
            Some(parent) => parent.open_dir(real.name(), Access::Traverse),
            None => from_top(),
        };
        let dir = dir.or_else(|error| {
            if !is_out_of_handles(&error) {
                return Err(error);
            }
            self.open.clear();
            from_top()
        })?;
        if self.open.len() >= MOST_OPEN_FOLDERS {
            self.open.clear();
        }
        Ok(self.open.entry(real.clone()).or_insert(WritableDir::grant(Arc::new(dir))).clone())
    }

    /// Frees its handles, for when the process has run out of them.
    pub fn close_all(&mut self) {
        self.open.clear();
    }

    /// Closes the folders at and below a path that is about to be renamed or removed.
    pub fn forget(&mut self, real: &AbsPath) {
        self.open.retain(|folder, _| !real.holds(folder));
    }
}
