//! Folder handles and the system calls on them. Each takes one name and never follows a link.

#[cfg(target_os = "linux")]
mod cached;
#[cfg(target_os = "linux")]
mod inotify;
#[cfg(target_os = "linux")]
mod linux;
mod no_wait;
#[cfg(not(target_os = "linux"))]
mod no_watch;
#[cfg(unix)]
mod unix;
#[cfg(unix)]
mod unix_locks;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
mod windows_calls;
#[cfg(windows)]
mod windows_locks;
#[cfg(any(windows, test))]
mod windows_records;

use std::io;
use std::ops::Deref;
use std::sync::Arc;

#[cfg(target_os = "linux")]
pub use inotify::{FolderWatcher, stat_for_watch, sync_file_system};
#[cfg(target_os = "linux")]
pub use linux::{generation, open_linkless, open_linkless_dir};
#[cfg(target_os = "linux")]
use no_wait::may_wait;
pub use no_wait::{allow_wait, without_waiting};
#[cfg(not(target_os = "linux"))]
pub use no_watch::{FolderWatcher, stat_for_watch, sync_file_system};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
#[cfg(unix)]
pub use unix::*;
#[cfg(unix)]
pub use unix_locks::*;
#[cfg(windows)]
pub use windows::*;
#[cfg(windows)]
pub use windows_locks::*;

use crate::path::{self, AbsPath};

/// Only Linux can open a whole path while refusing links.
#[cfg(not(target_os = "linux"))]
pub fn open_linkless(_base: Option<&Dir>, _path: &[u8], _access: Access) -> Option<std::fs::File> {
    None
}

#[cfg(not(target_os = "linux"))]
pub fn open_linkless_dir(_base: Option<&Dir>, _path: &[u8], _access: Access) -> Option<Dir> {
    None
}

#[cfg(not(target_os = "linux"))]
pub fn generation(_dir: &Dir) -> u32 {
    0
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    File,
    Directory,
    Symlink,
    Other,
}

impl Kind {
    /// In the order of their numbers.
    pub const ALL: [Self; 4] = [Self::File, Self::Directory, Self::Symlink, Self::Other];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    pub kind: Kind,
    pub id: FileId,
    pub size: u64,
    /// Nanoseconds since 1970, like `changed`.
    pub modified: i128,
    pub changed: i128,
    pub permissions: u32,
}

#[derive(Clone, Copy)]
#[cfg_attr(windows, allow(dead_code, reason = "a new file there takes its access from its folder"))]
pub struct Owner {
    user: u32,
    group: u32,
}

/// A stat, with what decides whether a folder's watch reports all of the entry's changes.
pub struct Watchable {
    pub stat: Stat,
    pub is_mount: bool,
    /// It means nothing for a folder.
    pub has_other_names: bool,
}

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux has such a watch"))]
pub enum FolderEvent {
    /// Its content or its metadata.
    Written,
    Created,
    Removed,
    /// The two halves of one rename share the number.
    MovedOut(u32),
    MovedIn(u32),
    WatchEnded,
    /// Anything may have changed, in any folder.
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// A folder to reach names in, which needs no right to list it.
    Traverse,
    List,
}

#[derive(Clone, Copy, PartialEq)]
pub enum WriteAccess {
    Write,
    ReadWrite,
    Append,
    /// Fails if the name is taken. The process's umask narrows the permissions.
    Create(u32),
}

/// A folder whose entries may be changed. A [`Dir`] can only read them.
#[derive(Clone)]
pub struct WritableDir(Arc<Dir>);

impl WritableDir {
    /// Clippy lets only `scope` call this.
    pub fn grant(dir: Arc<Dir>) -> Self {
        Self(dir)
    }

    pub fn enter(&self, name: &[u8]) -> io::Result<Self> {
        self.open_dir(name, Access::Traverse).map(|dir| Self(Arc::new(dir)))
    }
}

impl Deref for WritableDir {
    type Target = Dir;

    fn deref(&self) -> &Dir {
        &self.0
    }
}

/// Opens the folder at a real path, and fails if a link lies on the way. `start` is a folder above it that is already
/// open, with the length of its path.
#[allow(clippy::disallowed_methods, reason = "it is itself one of the guarded calls")]
pub fn open_real_dir(start: Option<(&Dir, usize)>, real: &AbsPath, access: Access) -> io::Result<Dir> {
    let whole = match start {
        Some((_, len)) if len == real.len() => b".",
        Some((_, len)) => real.after(len),
        None => real.bytes(),
    };
    if let Some(dir) = open_linkless_dir(start.map(|(dir, _)| dir), whole, access) {
        return Ok(dir);
    }
    let mut dir = match start {
        Some((dir, _)) => dir.open_dir(b".", Access::Traverse)?,
        None => Dir::open_root(&real.root())?,
    };
    let mut names = path::segments(real.after(start.map_or(real.root().len(), |(_, len)| len)));
    let last = names.next_back().unwrap_or(b".");
    for name in names {
        dir = dir.open_dir(name, Access::Traverse)?;
    }
    dir.open_dir(last, access)
}

/// The bytes in `range`, or fewer if the file ends before.
pub fn read_range(file: &std::fs::File, range: std::ops::Range<u64>) -> io::Result<Vec<u8>> {
    let (mut bytes, mut filled) = (vec![0; (range.end - range.start) as usize], 0);
    while filled < bytes.len() {
        match read_at(file, &mut bytes[filled..], range.start + filled as u64) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    bytes.truncate(filled);
    Ok(bytes)
}

pub fn write_all_at(file: &std::fs::File, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        match write_at(file, bytes, offset) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(count) => {
                bytes = &bytes[count..];
                offset += count as u64;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
