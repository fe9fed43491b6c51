//! The one door for access by path, past every scope and rule.
//!
//! It is for the host's own folders, for git's metadata, and for files whose content is never returned. Never pass it
//! a path that a model chose and the scope has not admitted. Clippy refuses these calls anywhere else.

#![allow(clippy::disallowed_methods, reason = "this module is the door")]

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};

use super::bounds::Bounds;
pub use super::bounds::real_path;
use super::{Links, ResolvedPath, WritablePath};
use crate::error::{IoContext, Result};
use crate::os::{self, Access, Dir, Kind, Stat};
use crate::path::AbsPath;

pub fn resolve(path: &AbsPath, links: Links) -> Result<ResolvedPath> {
    Bounds::default().locate(path.clone(), links)
}

pub fn resolve_for_change(path: &AbsPath, links: Links) -> Result<WritablePath> {
    resolve(path, links).map(WritablePath)
}

/// Fails if a link lies on the way.
pub fn open_real_folder(real: &AbsPath, access: Access) -> Result<Dir> {
    os::open_real_dir(None, real, access).at(real)
}

/// What is at `path`, without following a link. A path that cannot be inspected is an error, not absent.
pub fn kind_of(path: &AbsPath) -> Result<Option<Kind>> {
    match stat(path, Links::Keep) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        stat => Ok(Some(stat.at(path)?.kind)),
    }
}

/// A folder that does not exist has no entries.
pub fn list(folder: &AbsPath) -> Result<Vec<(Vec<u8>, Kind)>> {
    let mut entries = Vec::new();
    let listed = os::open_dir_path(folder).and_then(|dir| {
        dir.list(|name, kind| {
            entries.push((name.to_vec(), kind));
            true
        })
    });
    match listed {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error).at(folder),
        _ => Ok(entries),
    }
}

pub fn create_folder(path: &AbsPath) -> Result<()> {
    fs::create_dir(path.to_native()).at(path)
}

pub fn create_folders(path: &AbsPath) -> Result<()> {
    fs::create_dir_all(path.to_native()).at(path)
}

/// Each folder that it makes is for this user alone.
pub fn create_private_folders(path: &AbsPath) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path.to_native()).at(path)
}

pub fn writable(dir: Dir) -> os::WritableDir {
    os::WritableDir::grant(dir.into())
}

/// For repairing what a journal names.
pub fn writable_folders() -> super::WritableFolders {
    super::WritableFolders::new()
}

/// Never writes through a link.
pub fn write_new(path: &AbsPath, content: impl AsRef<[u8]>) -> Result<()> {
    File::create_new(path.to_native()).and_then(|mut file| file.write_all(content.as_ref())).at(path)
}

pub fn open_or_create(path: &AbsPath) -> Result<File> {
    File::options().create(true).write(true).truncate(false).open(path.to_native()).at(path)
}

/// Opens a file for reading and writing, and makes it for this user alone if it is missing.
pub fn open_private(path: &AbsPath) -> Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).read(true).write(true).truncate(false).open(path.to_native()).at(path)
}

/// Opens a file that exists, for reading and writing. An exclusive lock on a range needs both.
pub fn open_for_locking(path: &AbsPath) -> io::Result<File> {
    File::options().read(true).write(true).open(path.to_native())
}

/// Says whether it is gone.
pub fn remove_empty_folder(path: &AbsPath) -> bool {
    fs::remove_dir(path.to_native()).is_ok()
}

/// Replaces a file that is at `to`.
pub fn rename(from: &AbsPath, to: &AbsPath) -> Result<()> {
    fs::rename(from.to_native(), to.to_native()).at(to)
}

/// A file that is already gone is no failure.
pub fn remove_file(path: &AbsPath) -> Result<()> {
    match fs::remove_file(path.to_native()) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error).at(path),
        _ => Ok(()),
    }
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
    by_name: impl FnOnce(&Dir, &[u8]) -> io::Result<T>,
) -> io::Result<T> {
    if !by_path.as_ref().is_err_and(|error| error.kind() == ErrorKind::InvalidFilename) {
        return by_path;
    }
    match resolve(path, links) {
        Ok(resolved) if resolved.kind().is_some() => {
            resolved.dir().map_or(by_path, |dir| by_name(&dir, resolved.name()))
        }
        Ok(_) => Err(ErrorKind::NotFound.into()),
        Err(_) => by_path,
    }
}
