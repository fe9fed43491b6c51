//! Content on its way into the store. A large file is never held whole.

use std::fs::File;

use gix::objs::Kind::Blob;

use super::Id;
use crate::error::{Error, IoContext, Reason, Result};
use crate::os::read_range;
use crate::path::AbsPath;

const PIECE: u64 = 256 << 10;

#[derive(Clone, Copy)]
pub enum Content<'a> {
    Bytes(&'a [u8]),
    /// It is read anew each time, and may have changed in between.
    File {
        file: &'a File,
        size: u64,
        path: &'a AbsPath,
    },
}

impl Content<'_> {
    pub fn size(self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::File { size, .. } => size,
        }
    }

    /// Hands `each` the content in pieces, and returns the id of just those bytes.
    /// It fails for bytes that were crafted to share their SHA-1 with others.
    pub fn read(self, mut each: impl FnMut(&[u8])) -> Result<Id> {
        let mut hasher = gix::hash::hasher(gix::hash::Kind::Sha1);
        hasher.update(&gix::objs::encode::loose_header(Blob, self.size()));
        let mut take = |piece: &[u8]| {
            hasher.update(piece);
            each(piece);
        };
        match self {
            Self::Bytes(bytes) => take(bytes),
            Self::File { file, size, path } => {
                for start in (0..size).step_by(PIECE as usize) {
                    take(&read_range(file, start..size.min(start + PIECE)).at(path)?);
                }
            }
        }
        let id = hasher.try_finalize().map_err(|error| Error::invalid(Reason::InvalidInput, format!("{error}.")))?;
        Ok(Id::from_git(&id))
    }

    pub fn id(self) -> Result<Id> {
        self.read(|_| {})
    }
}
