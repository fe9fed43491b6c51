//! Moves through a tree with one handle, in time that does not depend on its depth.

use std::io;

use crate::os::{FileId, WritableDir, stat_file};
use crate::path::AbsPath;
use crate::scope::WritableFolders;

pub struct TreeCursor<'a> {
    folders: &'a mut WritableFolders,
    dir: WritableDir,
    path: AbsPath,
    /// The folders that were left on the way down.
    above: Vec<FileId>,
}

impl<'a> TreeCursor<'a> {
    pub fn at(folders: &'a mut WritableFolders, top: &AbsPath) -> io::Result<Self> {
        Ok(Self { dir: folders.open(top)?, folders, path: top.clone(), above: Vec::new() })
    }

    pub fn dir(&self) -> &WritableDir {
        &self.dir
    }

    pub fn path(&self) -> &AbsPath {
        &self.path
    }

    pub fn enter(&mut self, name: &[u8]) -> io::Result<()> {
        let id = stat_file(self.dir.as_file())?.id;
        self.dir = self.dir.enter(name)?;
        self.above.push(id);
        self.path.push(name);
        Ok(())
    }

    /// Returns the name of the folder that it left.
    pub fn leave(&mut self) -> io::Result<Vec<u8>> {
        let name = self.path.name().to_vec();
        self.path.pop();
        // If the folder was moved meanwhile, its `..` is another folder, which may lie anywhere.
        let id = self.above.pop();
        let parent = self.dir.enter(b"..").ok().filter(|dir| stat_file(dir.as_file()).ok().map(|stat| stat.id) == id);
        self.dir = parent.map_or_else(|| self.folders.open(&self.path), Ok)?;
        Ok(name)
    }
}
