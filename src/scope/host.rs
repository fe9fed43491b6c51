//! The one door for access by path, past every scope and rule.
//!
//! It is for the host's own folders, for git's metadata, and for files whose content is never returned. Never pass it
//! a path that a model chose and the scope has not admitted. Clippy refuses these calls anywhere else.

#![allow(clippy::disallowed_methods, reason = "this module is the door")]

use std::fs::File;
use std::io::{self, ErrorKind};

use super::{Links, ResolvedPath, Scope};
use crate::error::Result;
use crate::os::{self, Access, Stat};
use crate::path::AbsPath;

pub fn resolve(path: &AbsPath, links: Links) -> Result<ResolvedPath> {
    Scope::unrestricted().locate(path.clone(), links)
}

pub fn stat(path: &AbsPath, links: Links) -> io::Result<Stat> {
    let stat = os::stat_path(path, links == Links::Follow);
    or_name_by_name(stat, path, links, |dir, name| dir.stat(name))
}

/// Follows links, and never waits for a FIFO.
pub fn open(path: &AbsPath) -> io::Result<File> {
    or_name_by_name(os::open_path(path), path, Links::Follow, |dir, name| dir.open(name, Access::Read))
}

/// Past the system's longest path, a file can still be reached name by name.
fn or_name_by_name<T>(
    by_path: io::Result<T>,
    path: &AbsPath,
    links: Links,
    by_name: impl FnOnce(&os::Dir, &[u8]) -> io::Result<T>,
) -> io::Result<T> {
    if !by_path.as_ref().is_err_and(|error| error.kind() == ErrorKind::InvalidFilename) {
        return by_path;
    }
    match resolve(path, links) {
        Ok(resolved) if resolved.kind().is_some() => by_name(&resolved.dir, resolved.name()),
        Ok(_) => Err(ErrorKind::NotFound.into()),
        Err(_) => by_path,
    }
}
