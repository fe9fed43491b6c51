//! Only Linux can say that a watch has reported every finished change, so no other system has one to trust.

use std::fs::File;
use std::io::{self, ErrorKind};

use super::{Dir, FolderEvent, Watchable};

pub enum FolderWatcher {}

impl FolderWatcher {
    pub fn new() -> io::Result<Self> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn add(&self, _: &Dir) -> io::Result<i32> {
        match *self {}
    }

    pub fn remove(&self, _: i32) {
        match *self {}
    }

    pub fn drain(&self, _: impl FnMut(i32, &[u8], bool, FolderEvent)) {
        match *self {}
    }
}

pub fn stat_for_watch(_: &Dir, _: &[u8]) -> io::Result<Watchable> {
    Err(ErrorKind::Unsupported.into())
}

pub fn sync_file_system(_: &File) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}
