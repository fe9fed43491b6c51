//! One step of a commit, and its way back. Paths are real, and a step holds no handle.

use std::fs::File;
use std::io::{self, ErrorKind, Write};

use super::disk::{Attempt, Cause, Disk};
use super::splice::Splice;
use crate::os::{Access, Kind, Stat, WriteAccess, copy_owner, read_range, set_permissions, stat_file};
use crate::path::AbsPath;
use crate::write::plan::Change;
use crate::write::tree::{Tree, TreeCursor};

pub enum Step<'a> {
    /// With `like`, it stands in for that folder, which could not be renamed.
    MakeFolder {
        path: AbsPath,
        like: Option<AbsPath>,
    },
    /// The folder must be empty by now.
    RemoveFolder {
        path: AbsPath,
        permissions: u32,
    },
    CreateFile {
        path: AbsPath,
        bytes: &'a [u8],
        permissions: u32,
        is_synced: bool,
    },
    CreateLink {
        path: AbsPath,
        target: &'a [u8],
    },
    CopyFile {
        from: AbsPath,
        to: AbsPath,
    },
    Rename {
        from: AbsPath,
        to: AbsPath,
        expected: Option<Expected>,
    },
    /// `source` is the whole content that the splice was derived from.
    Write {
        path: AbsPath,
        splice: Splice<'a>,
        stat: Stat,
        source: Option<&'a [u8]>,
    },
    /// Cuts off the tail that a `Write` left, and is undone with it.
    Truncate {
        path: AbsPath,
        len: u64,
    },
    Append {
        path: AbsPath,
        old_len: u64,
        bytes: &'a [u8],
    },
    SetPermissions {
        path: AbsPath,
        before: u32,
        after: u32,
        expected: Expected,
    },
    /// Fails unless the folder holds exactly `tree`, and this process may delete all of that.
    CheckTree {
        path: AbsPath,
        tree: &'a Tree,
    },
    /// The only step of its script, since it cannot be undone.
    Delete {
        path: AbsPath,
        expected: Expected,
    },
}

/// What a name must still lead to.
#[derive(Clone, Copy)]
pub struct Expected {
    pub stat: Stat,
    /// Whether its content decided the change.
    pub was_read: bool,
}

impl Expected {
    /// A container's overlay file system may give a file a new identity when it is first changed, and so does a move
    /// to another device. Both keep its size and time.
    fn check(&self, now: &Stat) -> Attempt {
        let has_same_content = now.size == self.stat.size && now.modified == self.stat.modified;
        let is_same = now.kind == self.stat.kind && (has_same_content || (now.id == self.stat.id && !self.was_read));
        if is_same { Ok(()) } else { Err(Cause::Changed) }
    }
}

impl Step<'_> {
    pub fn perform(&self, disk: &mut Disk) -> Attempt {
        match self {
            Self::MakeFolder { path, like } => make_folder(disk, path, like.as_ref()),
            Self::RemoveFolder { path, .. } => match remove(disk, path, Kind::Directory) {
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Err(Cause::Changed),
                removed => Ok(removed?),
            },
            Self::CreateFile { path, bytes, permissions, is_synced } => {
                let file = create_file(disk, path, *permissions)?;
                disk.write_all(bytes, |rest, _| { &file }.write(rest))?;
                Ok(if *is_synced { file.sync_all() } else { Ok(()) }?)
            }
            Self::CreateLink { path, target } => {
                let dir = disk.parent(path)?;
                Ok(disk.change(|| dir.create_link(path.name(), target))?)
            }
            Self::CopyFile { from, to } => Ok(copy_file(disk, from, to)?),
            Self::Rename { from, to, expected } => {
                if let Some(expected) = expected {
                    expected.check(&disk.parent(from)?.stat(from.name())?)?;
                }
                Ok(rename(disk, from, to)?)
            }
            Self::Write { path, splice, stat, source } => {
                let file = disk.file(path)?;
                let now = stat_file(&file)?;
                match source {
                    // A touch, or the copy that an overlay makes on opening, changes the stat but not the bytes.
                    Some(source)
                        if now != *stat
                            && (now.size != splice.old_len || read_range(&file, 0..now.size)? != *source) =>
                    {
                        return Err(Cause::Changed);
                    }
                    Some(_) => {}
                    None => Expected { stat: *stat, was_read: false }.check(&now)?,
                }
                Ok(splice.write(&file, disk)?)
            }
            Self::Truncate { path, len } => {
                let file = disk.file(path)?;
                Ok(disk.change(|| file.set_len(*len))?)
            }
            // Another program may be appending too, so the system picks the offset.
            Self::Append { path, bytes, .. } => {
                let file = disk.parent(path)?.open_for_writing(path.name(), WriteAccess::Append)?;
                if stat_file(&file)?.kind != Kind::File {
                    return Err(Cause::Changed);
                }
                Ok(disk.write_all(bytes, |rest, _| { &file }.write(rest))?)
            }
            Self::SetPermissions { path, after, expected, .. } => {
                let file = open(disk, path)?;
                expected.check(&stat_file(&file)?)?;
                Ok(disk.change(|| set_permissions(&file, *after))?)
            }
            Self::CheckTree { path, tree } => {
                let mut cursor = TreeCursor::at(&mut disk.folders, path)?;
                let now = Tree::read(&mut cursor, |cursor| cursor.dir().check_writable(b"."));
                match now {
                    Ok(now) if now == **tree => Ok(()),
                    Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                        let inside = String::from_utf8_lossy(cursor.path().after(path.len()));
                        let advice = format!("Its folder \"./{inside}\" does not let its entries be deleted.");
                        Err(Cause::Inside(error, advice))
                    }
                    Err(error) => Err(error.into()),
                    Ok(_) => Err(Cause::Changed),
                }
            }
            Self::Delete { path, expected } => {
                expected.check(&disk.parent(path)?.stat(path.name())?)?;
                Ok(remove(disk, path, expected.stat.kind)?)
            }
        }
    }

    /// For a step that has had some or all of its effect.
    pub fn undo(&self, disk: &mut Disk) -> Attempt {
        match self {
            // Another call may have put a file of its own in a new folder.
            Self::MakeFolder { path, .. } => match remove(disk, path, Kind::Directory) {
                Err(error) if matches!(error.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::NotFound) => Ok(()),
                removed => Ok(removed?),
            },
            Self::RemoveFolder { path, permissions } => {
                make_folder(disk, path, None)?;
                let dir = disk.parent(path)?.open_dir(path.name(), Access::List)?;
                Ok(disk.change(|| set_permissions(dir.as_file(), *permissions))?)
            }
            Self::CreateFile { path, .. } | Self::CreateLink { path, .. } | Self::CopyFile { to: path, .. } => {
                Ok(remove(disk, path, Kind::File)?)
            }
            Self::Rename { from, to, .. } => Ok(rename(disk, to, from)?),
            Self::Write { path, splice, .. } => splice.undo(&*disk.file(path)?, disk),
            Self::Append { path, old_len, bytes } => {
                let file = disk.file(path)?;
                // Anything but our own bytes at the end is someone else's.
                if !bytes.starts_with(&read_range(&file, *old_len..*old_len + bytes.len() as u64 + 1)?) {
                    return Err(Cause::Changed);
                }
                Ok(disk.change(|| file.set_len(*old_len))?)
            }
            Self::SetPermissions { path, before, .. } => {
                let file = open(disk, path)?;
                Ok(disk.change(|| set_permissions(&file, *before))?)
            }
            Self::Truncate { .. } | Self::CheckTree { .. } | Self::Delete { .. } => Ok(()),
        }
    }

    /// The path to name when this step of `change` fails.
    pub fn blamed(&self, change: &Change) -> AbsPath {
        let is_about_destination = match self {
            Self::Rename { to, .. } => change.destination().is_some_and(|destination| destination.real().holds(to)),
            step => matches!(step, Self::MakeFolder { .. } | Self::CopyFile { .. }),
        };
        change.destination().filter(|_| is_about_destination).unwrap_or(change.path()).given().clone()
    }
}

pub fn remove(disk: &mut Disk, path: &AbsPath, kind: Kind) -> io::Result<()> {
    disk.close(path);
    let dir = disk.parent(path)?;
    disk.change(|| dir.remove(path.name(), kind))
}

pub fn rename(disk: &mut Disk, from: &AbsPath, to: &AbsPath) -> io::Result<()> {
    disk.close(from);
    let (source, destination) = (disk.parent(from)?, disk.parent(to)?);
    disk.change(|| source.rename(from.name(), &destination, to.name()))
}

pub fn open(disk: &mut Disk, path: &AbsPath) -> io::Result<File> {
    disk.parent(path)?.open(path.name(), Access::Read)
}

fn create_file(disk: &mut Disk, path: &AbsPath, permissions: u32) -> io::Result<File> {
    let dir = disk.parent(path)?;
    disk.change(|| dir.open_for_writing(path.name(), WriteAccess::Create(permissions)))
}

fn make_folder(disk: &mut Disk, path: &AbsPath, like: Option<&AbsPath>) -> Attempt {
    let dir = disk.parent(path)?;
    match disk.change(|| dir.create_dir(path.name())) {
        // Calls that write different files may need the same folder.
        Err(error) if error.kind() == ErrorKind::AlreadyExists && like.is_none() => return Ok(()),
        made => made?,
    }
    let Some(like) = like else { return Ok(()) };
    let (model, copy) = (disk.folders.open(like)?, dir.open_dir(path.name(), Access::List)?);
    copy_owner(model.as_file(), copy.as_file());
    Ok(disk.change(|| set_permissions(copy.as_file(), stat_file(model.as_file())?.permissions))?)
}

fn copy_file(disk: &mut Disk, from: &AbsPath, to: &AbsPath) -> io::Result<()> {
    let mut original = open(disk, from)?;
    let mut copy = create_file(disk, to, 0o600)?;
    disk.change(|| io::copy(&mut original, &mut copy))?;
    copy.set_modified(original.metadata()?.modified()?)?;
    set_permissions(&copy, stat_file(&original)?.permissions & 0o777)
}
