//! Content on its way into the store. A large file is never held whole.

use std::fs::File;

use gix::objs::Kind::Blob;

use super::{Id, Sink};
use crate::cancel::Cancel;
use crate::error::{Error, IoContext, Reason, Result};
use crate::os::read_range;
use crate::path::AbsPath;

const PIECE: u64 = 256 << 10;

#[derive(Clone, Copy)]
pub enum Incoming<'a> {
    Bytes(&'a [u8]),
    /// It is read anew each time, and may have changed in between.
    File {
        file: &'a File,
        size: u64,
        path: &'a AbsPath,
        cancel: &'a Cancel,
    },
}

impl Incoming<'_> {
    pub fn size(self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::File { size, .. } => size,
        }
    }

    /// Returns the id of just the bytes that `sink` was handed.
    pub fn read(self, sink: Sink) -> Result<Id> {
        let mut hasher = Hasher::new(self.size());
        let mut take = |piece: &[u8]| {
            hasher.update(piece);
            sink(piece)
        };
        match self {
            Self::Bytes(bytes) => take(bytes)?,
            Self::File { file, size, path, cancel } => {
                for start in (0..size).step_by(PIECE as usize) {
                    cancel.check()?;
                    take(&read_range(file, start..size.min(start + PIECE)).at(path)?)?;
                }
            }
        }
        hasher.finish()
    }

    pub fn id(self) -> Result<Id> {
        self.read(&mut |_| Ok(()))
    }
}

pub struct Hasher(gix::hash::Hasher);

impl Hasher {
    pub fn new(size: u64) -> Self {
        let mut hasher = gix::hash::hasher(gix::hash::Kind::Sha1);
        hasher.update(&gix::objs::encode::loose_header(Blob, size));
        Self(hasher)
    }

    pub fn update(&mut self, piece: &[u8]) {
        self.0.update(piece);
    }

    /// It fails for bytes that were crafted to share their SHA-1 with others.
    pub fn finish(self) -> Result<Id> {
        let id = self.0.try_finalize().map_err(|error| Error::invalid(Reason::InvalidInput, format!("{error}.")))?;
        Ok(Id::from_git(&id))
    }
}
