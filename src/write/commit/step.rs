//! One step of a commit, and its way back. Paths are real, and a step holds no handle.

use std::fs::File;
use std::io::{self, ErrorKind, Write};

use serde::{Deserialize, Serialize};

use super::disk::{Attempt, Cause, Disk};
use super::script::temporary_name_for;
use super::splice::Splice;
use crate::error::IoContext;
use crate::os::{
    Access, Kind, Owner, Stat, WriteAccess, copy_owner, read_range, set_owner, set_permissions, stat_file,
};
use crate::path::AbsPath;
use crate::write::plan::{Change, StoredFile};
use crate::write::tree::{Tree, TreeCursor};

/// The owner's permission bits.
pub const OWNER: u32 = 0o700;

/// The journal stores these by position, so a new one goes last, and any other change needs a new version of its format.
#[derive(Deserialize, Serialize)]
pub enum Step<'a> {
    /// With `like`, it stands in for that folder, which could not be renamed.
    MakeFolder {
        path: AbsPath,
        like: Option<AbsPath>,
        #[serde(skip)]
        owner: Option<Owner>,
    },
    /// The folder must be empty by now.
    RemoveFolder {
        path: AbsPath,
        permissions: u32,
    },
    CreateFile {
        path: AbsPath,
        #[serde(with = "serde_bytes")]
        bytes: &'a [u8],
        permissions: u32,
        is_synced: bool,
    },
    CreateLink {
        path: AbsPath,
        #[serde(with = "serde_bytes")]
        target: &'a [u8],
        #[serde(skip)]
        owner: Option<Owner>,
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
    Write {
        path: AbsPath,
        #[serde(borrow)]
        splice: Splice<'a>,
        #[serde(skip)]
        source: Option<Source<'a>>,
    },
    /// Cuts off the tail that a `Write` left, and is undone with it.
    Truncate {
        path: AbsPath,
        len: u64,
    },
    Append {
        path: AbsPath,
        old_len: u64,
        #[serde(with = "serde_bytes")]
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
        #[serde(skip)]
        tree: Option<&'a Tree>,
    },
    /// The only step of its script, since it cannot be undone.
    Delete {
        path: AbsPath,
        expected: Expected,
    },
    /// For a file or folder that an earlier step has made.
    SetFirstPermissions {
        path: AbsPath,
        permissions: u32,
    },
    /// It is filled under a temporary name, since a repair could not tell a part of it from someone else's file.
    CreateStored {
        path: AbsPath,
        draft: [u8; 16],
        len: u64,
        hash: u64,
        #[serde(skip)]
        file: Option<&'a StoredFile>,
    },
}

/// The file that a rewrite was prepared for. A repair only undoes, and does not need it.
pub struct Source<'a> {
    pub stat: Stat,
    /// The whole content that the new one was derived from, if it was.
    pub content: Option<&'a [u8]>,
}

impl Source<'_> {
    fn check(&self, file: &File) -> Attempt {
        let now = stat_file(file)?;
        let Some(content) = self.content else { return Expected::new(&self.stat, false).check(&now) };
        // A touch, or the copy that an overlay makes on opening, changes the stat but not the bytes.
        let is_same =
            now.size == content.len() as u64 && (now == self.stat || read_range(file, 0..now.size)? == content);
        if is_same { Ok(()) } else { Err(Cause::Changed) }
    }
}

/// What a name must still lead to.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Expected {
    kind: Kind,
    size: u64,
    modified: i128,
    /// `None` if its content decided the change, so that being the same file is not enough.
    inode: Option<u64>,
}

impl Expected {
    pub fn new(stat: &Stat, was_read: bool) -> Self {
        Self {
            kind: stat.kind,
            size: stat.size,
            modified: stat.modified,
            inode: Some(stat.id.inode).filter(|_| !was_read),
        }
    }

    pub fn has_content_of(&self, now: &Stat) -> bool {
        now.size == self.size && now.modified == self.modified
    }

    /// A container's overlay file system may give a file a new identity when it is first changed, and so does a move
    /// to another device. Both keep its size and time.
    fn check(&self, now: &Stat) -> Attempt {
        let is_same = now.kind == self.kind && (self.has_content_of(now) || self.inode == Some(now.id.inode));
        if is_same { Ok(()) } else { Err(Cause::Changed) }
    }
}

impl Step<'_> {
    pub fn perform(&self, disk: &mut Disk) -> Attempt {
        match self {
            Self::MakeFolder { path, like, owner } => make_folder(disk, path, like.as_ref(), *owner),
            Self::RemoveFolder { path, .. } => match remove(disk, path, Kind::Directory) {
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Err(Cause::Changed),
                removed => Ok(removed?),
            },
            Self::CreateFile { path, bytes, permissions, is_synced } => {
                let file = create_file(disk, path, *permissions)?;
                disk.write_all(bytes, |rest, _| { &file }.write(rest))?;
                Ok(if *is_synced { file.sync_all() } else { Ok(()) }?)
            }
            Self::CreateStored { path, draft, file, .. } => {
                create_stored(disk, path, &draft_of(path, *draft), file.expect("a repair performs no step"))
            }
            Self::CreateLink { path, target, owner } => {
                let dir = disk.parent(path)?;
                disk.change(|| dir.create_link(path.name(), target))?;
                owner.iter().for_each(|&owner| dir.set_owner_of_link(path.name(), owner));
                Ok(())
            }
            Self::CopyFile { from, to } => Ok(copy_file(disk, from, to)?),
            Self::Rename { from, to, expected } => {
                if let Some(expected) = expected {
                    expected.check(&disk.parent(from)?.stat(from.name())?)?;
                }
                Ok(rename(disk, from, to)?)
            }
            Self::Write { path, splice, source } => {
                let file = disk.file(path)?;
                source.iter().try_for_each(|source| source.check(&file))?;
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
            Self::SetFirstPermissions { path, permissions } => {
                let file = open(disk, path)?;
                Ok(disk.change(|| set_permissions(&file, *permissions))?)
            }
            Self::CheckTree { path, tree } => {
                let mut cursor = TreeCursor::at(&mut disk.folders, path)?;
                let now = Tree::read(&mut cursor, |cursor| cursor.dir().check_writable(b"."));
                match now {
                    Ok(now) if Some(&now) == *tree => Ok(()),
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
                Ok(remove(disk, path, expected.kind)?)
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
                make_folder(disk, path, None, None)?;
                let dir = disk.parent(path)?.open_dir(path.name(), Access::List)?;
                Ok(disk.change(|| set_permissions(dir.as_file(), *permissions))?)
            }
            Self::CreateFile { path, .. } | Self::CreateLink { path, .. } | Self::CopyFile { to: path, .. } => {
                Ok(remove(disk, path, Kind::File)?)
            }
            Self::CreateStored { path, draft, .. } => match remove(disk, &draft_of(path, *draft), Kind::File) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(remove(disk, path, Kind::File)?),
                removed => Ok(removed?),
            },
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
            // Its removal comes next, and for that a folder must let its entries go.
            Self::SetFirstPermissions { path, permissions } => {
                let file = open(disk, path)?;
                Ok(disk.change(|| set_permissions(&file, permissions | OWNER))?)
            }
            Self::Truncate { .. } | Self::CheckTree { .. } | Self::Delete { .. } => Ok(()),
        }
    }

    /// The path that shows its effect.
    pub fn target(&self) -> &AbsPath {
        match self {
            Self::CopyFile { to: path, .. }
            | Self::Rename { to: path, .. }
            | Self::MakeFolder { path, .. }
            | Self::RemoveFolder { path, .. }
            | Self::CreateFile { path, .. }
            | Self::CreateStored { path, .. }
            | Self::CreateLink { path, .. }
            | Self::Write { path, .. }
            | Self::Truncate { path, .. }
            | Self::Append { path, .. }
            | Self::SetPermissions { path, .. }
            | Self::SetFirstPermissions { path, .. }
            | Self::CheckTree { path, .. }
            | Self::Delete { path, .. } => path,
        }
    }

    /// The paths that it is about, each with whether something is there before it and after it.
    pub fn names(&self) -> impl Iterator<Item = (&AbsPath, bool, bool)> {
        let (source, before, after) = match self {
            Self::Rename { from, .. } => (Some((from, true, false)), false, true),
            Self::CopyFile { from, .. } => (Some((from, true, true)), false, true),
            Self::MakeFolder { .. } | Self::CreateFile { .. } | Self::CreateStored { .. } | Self::CreateLink { .. } => {
                (None, false, true)
            }
            Self::RemoveFolder { .. } | Self::Delete { .. } => (None, true, false),
            _ => (None, true, true),
        };
        source.into_iter().chain([(self.target(), before, after)])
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

pub fn draft_of(path: &AbsPath, draft: [u8; 16]) -> AbsPath {
    path.parent().join(&temporary_name_for(draft))
}

fn create_stored(disk: &mut Disk, path: &AbsPath, draft: &AbsPath, stored: &StoredFile) -> Attempt {
    let file = create_file(disk, draft, 0o600)?;
    (stored.stream)(&mut |piece| disk.write_all(piece, |rest, _| { &file }.write(rest)).at(path))?;
    // A new owner clears the set-id bits, so it comes first.
    stored.owner.iter().for_each(|&owner| set_owner(&file, owner));
    if cfg!(unix) {
        disk.change(|| set_permissions(&file, stored.permissions))?;
    }
    drop(file);
    Ok(rename(disk, draft, path)?)
}

fn make_folder(disk: &mut Disk, path: &AbsPath, like: Option<&AbsPath>, owner: Option<Owner>) -> Attempt {
    let dir = disk.parent(path)?;
    match disk.change(|| dir.create_dir(path.name())) {
        // Calls that write different files may need the same folder.
        Err(error) if error.kind() == ErrorKind::AlreadyExists && like.is_none() => return Ok(()),
        made => made?,
    }
    if let Some(owner) = owner {
        set_owner(dir.open_dir(path.name(), Access::List)?.as_file(), owner);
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
