//! What a call would change. A plan owns all that it needs, and says nothing about how the disk gets there.

use std::sync::Arc;

use encoding_rs::Encoding;

use super::tree::Tree;
use crate::error::Result;
use crate::os::Owner;
use crate::scope::WritablePath;

/// Content that the call may need again, if it has to prepare its plan anew.
pub type Bytes = Arc<Vec<u8>>;

/// Its changes take effect together, so two files may trade names.
#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// How a preview reads the files, if the caller named an encoding.
    pub encoding: Option<&'static Encoding>,
}

/// Each path shows what was there when the plan was prepared. Missing folders above a new name are made.
pub enum Change {
    Create {
        path: WritablePath,
        content: Content,
    },
    /// Anything can move. A file or a folder can get other permissions, and a file can change in place.
    Update {
        path: WritablePath,
        to: Option<Box<WritablePath>>,
        rewrite: Option<Rewrite>,
        permissions: Option<u32>,
    },
    Append {
        path: WritablePath,
        bytes: Bytes,
    },
    /// A file, a link, or a folder that holds no file once the other changes are made.
    /// `was_read` if its content decided the matter.
    Remove {
        path: WritablePath,
        was_read: bool,
    },
    /// A folder that holds exactly `tree`. It first leaves its name in one step, unless `is_in_place`.
    RemoveTree {
        path: WritablePath,
        tree: Tree,
        is_in_place: bool,
    },
    /// Removes up to `levels` folders above `path`, as far as the other changes leave them empty.
    Prune {
        path: WritablePath,
        levels: usize,
    },
}

pub enum Content {
    File {
        bytes: Bytes,
        permissions: u32,
    },
    /// A file that appears whole or not at all, even to other programs and after a power loss.
    DurableFile {
        bytes: Bytes,
    },
    Link {
        target: Bytes,
        owner: Option<Owner>,
    },
    Stored(StoredFile),
    /// A folder with exactly these permissions, once the plan has filled it.
    Folder {
        permissions: u32,
        owner: Option<Owner>,
    },
}

/// A file whose content is kept elsewhere, so that neither the plan nor the journal has to hold it.
pub struct StoredFile {
    pub len: u64,
    /// The content's XXH3.
    pub hash: u64,
    /// It gets exactly these, whatever the umask.
    pub permissions: u32,
    pub owner: Option<Owner>,
    pub stream: Box<Stream>,
}

/// Hands its argument some content, in pieces.
pub type Stream = dyn Fn(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>;

pub struct Rewrite {
    /// The content that `new` was derived from, if it was.
    pub old: Option<Bytes>,
    pub new: Bytes,
}

impl Content {
    pub fn file(bytes: Bytes) -> Self {
        Self::File { bytes, permissions: 0o666 }
    }
}

impl Change {
    pub fn rewrite(path: WritablePath, old: Option<Bytes>, new: Bytes) -> Self {
        Self::Update { path, to: None, rewrite: Some(Rewrite { old, new }), permissions: None }
    }

    pub fn path(&self) -> &WritablePath {
        match self {
            Self::Create { path, .. }
            | Self::Update { path, .. }
            | Self::Append { path, .. }
            | Self::Remove { path, .. }
            | Self::RemoveTree { path, .. }
            | Self::Prune { path, .. } => path,
        }
    }

    /// The name that must be free.
    pub fn destination(&self) -> Option<&WritablePath> {
        match self {
            Self::Create { path, .. } => Some(path),
            Self::Update { to, .. } => to.as_deref(),
            _ => None,
        }
    }

    fn paths_mut(&mut self) -> impl Iterator<Item = &mut WritablePath> {
        let (path, to) = match self {
            Self::Update { path, to, .. } => (path, to.as_deref_mut()),
            Self::Create { path, .. }
            | Self::Append { path, .. }
            | Self::Remove { path, .. }
            | Self::RemoveTree { path, .. }
            | Self::Prune { path, .. } => (path, None),
        };
        [path].into_iter().chain(to)
    }
}

impl From<Change> for Plan {
    fn from(change: Change) -> Self {
        Self { changes: vec![change], encoding: None }
    }
}

impl Plan {
    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut WritablePath> {
        self.changes.iter_mut().flat_map(Change::paths_mut)
    }

    /// For a plan that is only shown, so that it fails as its commit would.
    pub fn check_permissions(&self) -> Result<()> {
        let is_written =
            |change: &&Change| matches!(change, Change::Update { rewrite: Some(_), .. } | Change::Append { .. });
        self.changes.iter().filter(is_written).try_for_each(|change| change.path().check_permission())
    }
}
