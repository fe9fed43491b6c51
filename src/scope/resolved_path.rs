//! A path that the scope has admitted for reading.

use std::fs::File;
use std::sync::Arc;

use super::workspace::{Workspace, open_real};
use crate::error::{Error, IoContext, Reason, Result};
use crate::os::{Access, Dir, FileId, Kind, Owner, Stat, stat_file};
use crate::path::{self, AbsPath};

/// It is held by the deepest folder above it that exists, and remembers what was there when it was resolved.
#[derive(Clone)]
pub struct ResolvedPath {
    pub(super) given: AbsPath,
    pub(super) real: AbsPath,
    /// `None` once it is closed to save handles. It is then opened again by its real path.
    pub(super) dir: Option<Arc<Dir>>,
    /// How many bytes of `real` lead to `dir`.
    pub(super) reached: usize,
    pub(super) found: Result<Stat>,
    pub(super) via: Vec<AbsPath>,
    pub(super) workspace: Option<Arc<Workspace>>,
}

impl ResolvedPath {
    /// The caller's spelling, which results show.
    pub fn given(&self) -> &AbsPath {
        &self.given
    }

    pub fn real(&self) -> &AbsPath {
        &self.real
    }

    /// The real paths of the links that were followed on the way.
    pub fn via(&self) -> &[AbsPath] {
        &self.via
    }

    /// The same place under another spelling.
    pub fn shown_as(self, given: AbsPath) -> Self {
        Self { given, ..self }
    }

    pub(super) fn dir(&self) -> Result<Arc<Dir>> {
        match &self.dir {
            Some(dir) => Ok(dir.clone()),
            None => {
                open_real(self.workspace.as_deref(), &self.dir_path(), Access::Traverse).map(Arc::new).at(&self.given)
            }
        }
    }

    /// The real path of the deepest folder above it that exists.
    pub fn dir_path(&self) -> AbsPath {
        self.real.prefix(self.reached)
    }

    pub fn name(&self) -> &[u8] {
        if self.reached == self.real.len() { b"." } else { self.real.name() }
    }

    /// The folders between [`Self::dir_path`] and the name that could not be entered.
    pub fn missing_folders(&self) -> impl Iterator<Item = &[u8]> {
        path::segments(self.real.bytes().get(self.reached..self.real.parent_len()).unwrap_or_default())
    }

    pub fn stat(&self) -> Result<Stat> {
        self.found.clone()
    }

    pub fn kind(&self) -> Option<Kind> {
        self.found.as_ref().ok().map(|stat| stat.kind)
    }

    pub fn id(&self) -> Option<FileId> {
        self.found.as_ref().ok().map(|stat| stat.id)
    }

    /// What is here, or `None` if the name is free to be created.
    pub fn occupant(&self) -> Result<Option<Stat>> {
        match &self.found {
            Ok(stat) => Ok(Some(*stat)),
            Err(error) if error.reason() == Reason::NotFound => Ok(None),
            Err(error) => Err(error.clone()),
        }
    }

    /// Opens the regular file that is here.
    pub fn open(&self) -> Result<(File, Stat)> {
        require_file(&self.stat()?, &self.given)?;
        let file = self.dir()?.open(self.name(), Access::Read).at(&self.given)?;
        let stat = stat_file(&file).at(&self.given)?;
        require_file(&stat, &self.given)?;
        Ok((file, stat))
    }

    /// Opens the folder that is here.
    pub fn open_dir(&self, access: Access) -> Result<Dir> {
        self.require_folder()?;
        self.dir()?.open_dir(self.name(), access).at(&self.given)
    }

    pub fn read_link(&self) -> Result<Vec<u8>> {
        self.dir()?.read_link(self.name()).at(&self.given)
    }

    pub fn birth_time(&self) -> Result<Option<i128>> {
        Ok(self.dir()?.birth_time(self.name()))
    }

    /// Whom root should give what it puts here: the owner of what is here, or else that of the nearest folder.
    pub fn owner_to_keep(&self) -> Result<Option<Owner>> {
        Ok(self.dir()?.owner_to_keep(if self.found.is_ok() { self.name() } else { b"." }))
    }

    /// Of the folder that holds it.
    pub fn device_above(&self) -> Result<u64> {
        Ok(stat_file(self.dir()?.as_file()).at(&self.given)?.id.device)
    }

    pub fn require_folder(&self) -> Result<()> {
        match self.stat()?.kind {
            Kind::Directory => Ok(()),
            _ => {
                Err(Error::invalid(Reason::NotADirectory, format!("{} is not a directory.", self.given))
                    .at(&self.given))
            }
        }
    }
}

pub fn require_file(stat: &Stat, path: &AbsPath) -> Result<()> {
    let (reason, what) = match stat.kind {
        Kind::File => return Ok(()),
        Kind::Directory => (Reason::IsDirectory, "a directory"),
        Kind::Symlink => (Reason::IsSymlink, "a symbolic link"),
        Kind::Other => (Reason::SpecialFile, "a FIFO, socket or device"),
    };
    Err(Error::invalid(reason, format!("Path is not a regular file: {path} is {what}.")).at(path))
}
