//! A name in scope, held by the handle of the deepest folder above it that exists.

use std::fs::File;
use std::sync::Arc;

use crate::error::{Error, IoContext, Reason, Result};
use crate::os::{Access, Dir, FileId, Kind, Stat, stat_file};
use crate::path::{self, AbsPath};

#[derive(Clone)]
pub struct ResolvedPath {
    /// The caller's spelling, which results show.
    pub given: AbsPath,
    pub real: AbsPath,
    pub(super) dir: Arc<Dir>,
    /// How many bytes of `real` lead to `dir`.
    pub(super) reached: usize,
    pub(super) found: Result<Stat>,
    /// The real paths of the links that were followed on the way.
    pub via: Vec<AbsPath>,
}

impl ResolvedPath {
    pub fn dir(&self) -> &Arc<Dir> {
        &self.dir
    }

    /// The real path of [`Self::dir`].
    pub fn dir_path(&self) -> AbsPath {
        self.real.prefix(self.reached)
    }

    /// Uses the handle that `open` has for the same folder, or adds its own.
    pub fn share_dir(&mut self, open: &mut foldhash::HashMap<AbsPath, Arc<Dir>>) {
        self.dir = open.entry(self.dir_path()).or_insert_with(|| self.dir.clone()).clone();
    }

    pub fn name(&self) -> &[u8] {
        if self.reached == self.real.len() { b"." } else { self.real.name() }
    }

    /// The folders between [`Self::dir`] and the name that could not be entered.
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

    /// Looks again, entering folders that have appeared since.
    pub fn refresh(&mut self) {
        self.found = self.enter_missing_folders().and_then(|()| self.dir.stat(self.name()).at(&self.given));
    }

    fn enter_missing_folders(&mut self) -> Result<()> {
        loop {
            let Some(name) = self.missing_folders().next() else { return Ok(()) };
            let (dir, step) = (self.dir.open_dir(name, Access::Traverse).at(&self.given)?, name.len() + 1);
            self.dir = Arc::new(dir);
            self.reached += step;
        }
    }

    /// Opens the regular file that is here.
    pub fn open(&self, access: Access) -> Result<(File, Stat)> {
        require_file(&self.stat()?, &self.given)?;
        let file = self.dir.open(self.name(), access).at(&self.given)?;
        let stat = stat_file(&file).at(&self.given)?;
        require_file(&stat, &self.given)?;
        Ok((file, stat))
    }

    /// Opens the very file that was found here, for a change that is prepared from it.
    pub fn open_same(&self, access: Access) -> Result<(File, Stat)> {
        let (file, stat) = self.open(access)?;
        if Some(stat.id) == self.id() { Ok((file, stat)) } else { Err(Error::content_changed(&self.given)) }
    }

    /// Opens the folder that is here.
    pub fn open_dir(&self, access: Access) -> Result<Dir> {
        self.require_folder()?;
        self.dir.open_dir(self.name(), access).at(&self.given)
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
    Err(Error::invalid(reason, format!("{path} is not a file: it is {what}.")).at(path))
}
