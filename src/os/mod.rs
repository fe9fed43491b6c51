//! Folder handles and the system calls on them. Each takes one name and never follows a link.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
pub use linux::{generation, open_linkless, traverse_linkless};
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// Only Linux can open a whole path while refusing links.
#[cfg(not(target_os = "linux"))]
pub fn open_linkless(_base: Option<&Dir>, _path: &[u8], _access: Access) -> Option<std::fs::File> {
    None
}

#[cfg(not(target_os = "linux"))]
pub fn traverse_linkless(_base: Option<&Dir>, _path: &[u8]) -> Option<Dir> {
    None
}

#[cfg(not(target_os = "linux"))]
pub fn generation(_dir: &Dir) -> u32 {
    0
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    File,
    Directory,
    Symlink,
    Other,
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

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    ReadWrite,
    Append,
    /// Fails if the name is taken. The process's umask narrows the permissions.
    Create(u32),
    /// A folder to reach names in, which needs no right to list it.
    Traverse,
    List,
}
