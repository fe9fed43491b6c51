//! What it takes to reverse each step of a commit.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use crate::os::{Dir, Kind, set_permissions, stat_file, write_at};

/// A name in a folder.
#[derive(Clone)]
pub struct Name {
    pub dir: Arc<Dir>,
    pub name: Vec<u8>,
}

pub enum Undo<'a> {
    Remove(Name, Kind),
    Rename {
        now: Name,
        before: Name,
    },
    Truncate {
        file: &'a File,
        len: u64,
    },
    /// Only if the file is still exactly `grown_len` long: anything more is someone else's.
    Unappend {
        file: &'a File,
        len: u64,
        grown_len: u64,
    },
    Restore {
        file: &'a File,
        offset: u64,
        bytes: Cow<'a, [u8]>,
    },
    Permissions {
        file: &'a File,
        permissions: u32,
    },
    /// The old bytes could not be read first.
    Impossible,
}

impl Undo<'_> {
    pub fn perform(self) -> io::Result<()> {
        super::commit::step()?;
        match self {
            // Another call may have put a file of its own in a new folder.
            Self::Remove(Name { dir, name }, kind) => match dir.remove(&name, kind) {
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
                removed => removed,
            },
            Self::Rename { now, before } => now.dir.rename(&now.name, &before.dir, &before.name),
            Self::Truncate { file, len } => file.set_len(len),
            Self::Unappend { file, len, grown_len } if stat_file(file)?.size == grown_len => file.set_len(len),
            Self::Restore { file, offset, bytes } => {
                write_counted(&bytes, |rest, done| write_at(file, rest, offset + done)).1
            }
            Self::Permissions { file, permissions } => set_permissions(file, permissions),
            Self::Unappend { .. } | Self::Impossible => Err(ErrorKind::Other.into()),
        }
    }
}

/// Writes all of `bytes`, and says how many were written even if that fails.
pub fn write_counted(bytes: &[u8], mut write: impl FnMut(&[u8], u64) -> io::Result<usize>) -> (usize, io::Result<()>) {
    let mut done = 0;
    while done < bytes.len() {
        match write(&bytes[done..], done as u64) {
            Ok(0) => return (done, Err(ErrorKind::WriteZero.into())),
            Ok(count) => done += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return (done, Err(error)),
        }
    }
    (done, Ok(()))
}
