//! Applies a list of changes entirely, or puts everything back.
//!
//! Steps that can run out of space come first and steps that lose bytes last, so that going back needs no space.
//! Removed files wait under a temporary name until everything else has worked.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::sync::Arc;

use super::undo::{Name, Undo, write_counted};
use super::{Change, Content};
use crate::call::Call;
use crate::error::{Code, Error, IoContext, Reason, Result};
use crate::os::{Access, Dir, Kind, read_at, set_permissions, stat_file, write_at};
use crate::path::AbsPath;
use crate::scope::ResolvedPath;

pub fn commit(changes: &[Change], call: &Call) -> Result<()> {
    let _underway = call.engine.commits.begin()?;
    changes.iter().try_for_each(Change::verify)?;
    call.cancel.check()?;
    let mut log = Log::default();
    match log.apply(changes) {
        Ok(()) => log.discard_removed(),
        Err(cause) => Err(log.roll_back(cause)),
    }
}

#[derive(Default)]
struct Log<'a> {
    undo: Vec<(&'a AbsPath, Undo<'a>)>,
    removed: Vec<(&'a ResolvedPath, Name)>,
}

pub fn temporary_name() -> Vec<u8> {
    format!(".makaio-{}.tmp", uuid::Uuid::new_v4().simple()).into_bytes()
}

pub fn is_temporary_name(name: &[u8]) -> bool {
    name.strip_prefix(b".makaio-").and_then(|rest| rest.strip_suffix(b".tmp")).is_some_and(|id| id.len() == 32)
}

fn name_of(resolved: &ResolvedPath) -> Name {
    Name { dir: resolved.dir().clone(), name: resolved.name().to_vec() }
}

impl<'a> Log<'a> {
    fn apply(&mut self, changes: &'a [Change]) -> Result<()> {
        if let [Change::Remove { resolved, .. }] = changes {
            let kind = resolved.stat()?.kind;
            return step().and_then(|()| resolved.dir().remove(resolved.name(), kind)).at(&resolved.given);
        }
        // When a destination is still taken, moved files step aside first, so that they can trade places.
        let is_crowded = changes.len() > 1
            && changes.iter().filter_map(Change::destination).any(|resolved| !matches!(resolved.occupant(), Ok(None)));
        let mut moves = Vec::new();
        for change in changes {
            match change {
                Change::Remove { resolved, .. } => self.remove(resolved, name_of(resolved))?,
                Change::Move { from, to } if is_crowded => moves.push((from, self.set_aside(from, name_of(from))?, to)),
                Change::Move { from, to } => moves.push((from, name_of(from), to)),
                _ => {}
            }
        }
        let mut tails = Vec::new();
        for change in changes {
            match change {
                Change::Create { resolved, content } => self.create(resolved, content).at(&resolved.given)?,
                Change::Append { resolved, file, bytes } => self.append(resolved, file, bytes).at(&resolved.given)?,
                Change::SetPermissions { resolved, file, permissions } => {
                    let before = resolved.stat()?.permissions;
                    step().and_then(|()| set_permissions(file, *permissions)).at(&resolved.given)?;
                    self.undo.push((&resolved.given, Undo::Permissions { file, permissions: before }));
                }
                Change::Rewrite { resolved, file, old, new } => {
                    let old_len = self.rewrite(resolved, file, *old, new).at(&resolved.given)?;
                    tails.extend((old_len > new.len() as u64).then_some((resolved, file, old, new.len())));
                }
                Change::Remove { .. } | Change::Move { .. } => {}
            }
        }
        for (resolved, file, old, len) in tails {
            step().and_then(|()| file.set_len(len as u64)).at(&resolved.given)?;
            let restore = old.map(|old| Undo::Restore { file, offset: len as u64, bytes: old[len..].into() });
            self.undo.push((&resolved.given, restore.unwrap_or(Undo::Impossible)));
        }
        // Last, so that a copy to another file system carries the new content.
        moves.into_iter().try_for_each(|(from, source, to)| self.relocate(from, source, to))
    }

    fn remove(&mut self, resolved: &'a ResolvedPath, name: Name) -> Result<()> {
        let aside = self.set_aside(resolved, name)?;
        self.removed.push((resolved, aside));
        Ok(())
    }

    fn set_aside(&mut self, resolved: &'a ResolvedPath, before: Name) -> Result<Name> {
        let now = Name { dir: before.dir.clone(), name: temporary_name() };
        self.rename(resolved, before, now.clone()).at(&resolved.given)?;
        Ok(now)
    }

    fn rename(&mut self, resolved: &'a ResolvedPath, before: Name, now: Name) -> io::Result<()> {
        step()?;
        before.dir.rename(&before.name, &now.dir, &now.name)?;
        self.undo.push((&resolved.given, Undo::Rename { now, before }));
        Ok(())
    }

    /// Makes the folders above `resolved`, and returns its name in the last of them.
    fn make_way(&mut self, resolved: &'a ResolvedPath) -> io::Result<Name> {
        let mut dir = resolved.dir().clone();
        for name in resolved.missing_folders() {
            match step().and_then(|()| dir.create_dir(name)) {
                Ok(()) => {
                    let made = Name { dir: dir.clone(), name: name.to_vec() };
                    self.undo.push((&resolved.given, Undo::Remove(made, Kind::Directory)));
                }
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            }
            dir = Arc::new(dir.open_dir(name, Access::Traverse)?);
        }
        Ok(Name { dir, name: resolved.name().to_vec() })
    }

    fn create_file(&mut self, resolved: &'a ResolvedPath, at: Name, permissions: u32) -> io::Result<File> {
        let file = step().and_then(|()| at.dir.open(&at.name, Access::Create(permissions)))?;
        self.undo.push((&resolved.given, Undo::Remove(at, Kind::File)));
        Ok(file)
    }

    fn create(&mut self, resolved: &'a ResolvedPath, content: &Content) -> io::Result<()> {
        let at = self.make_way(resolved)?;
        match content {
            Content::File { bytes, permissions } => {
                let mut file = self.create_file(resolved, at, *permissions)?;
                step().and_then(|()| file.write_all(bytes))
            }
            Content::Link { target } => {
                step().and_then(|()| at.dir.create_link(&at.name, target))?;
                self.undo.push((&resolved.given, Undo::Remove(at, Kind::Symlink)));
                Ok(())
            }
        }
    }

    fn relocate(&mut self, from: &'a ResolvedPath, source: Name, to: &'a ResolvedPath) -> Result<()> {
        let destination = self.make_way(to).at(&to.given)?;
        let stat = from.stat()?;
        match self.rename(from, source.clone(), destination.clone()) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices && stat.kind == Kind::File => {
                let mut original = source.dir.open(&source.name, Access::Read).at(&from.given)?;
                let copied = self.create_file(to, destination, 0o600).and_then(|mut copy| {
                    step().and_then(|()| io::copy(&mut original, &mut copy))?;
                    copy.set_modified(original.metadata()?.modified()?)?;
                    set_permissions(&copy, stat_file(&original)?.permissions & 0o777)
                });
                copied.at(&to.given)?;
                self.remove(from, source)
            }
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                let message = format!("{} is on another file system, and only regular files move across.", to.given);
                Err(Error::invalid(Reason::CrossDevice, message).at(&to.given))
            }
            moved => moved.at(&to.given),
        }
    }

    fn append(&mut self, resolved: &'a ResolvedPath, file: &'a File, bytes: &[u8]) -> io::Result<()> {
        let len = stat_file(file)?.size;
        let (count, outcome) = write_counted(bytes, |rest, _| step().and_then(|()| { file }.write(rest)));
        if count > 0 {
            self.undo.push((&resolved.given, Undo::Unappend { file, len, grown_len: len + count as u64 }));
        }
        outcome
    }

    /// Writes `new` over the file, leaving any longer tail. Returns the old length.
    fn rewrite(
        &mut self,
        resolved: &'a ResolvedPath,
        file: &'a File,
        old: Option<&'a [u8]>,
        new: &[u8],
    ) -> io::Result<u64> {
        let old_len = old.map_or_else(|| stat_file(file).map(|stat| stat.size), |old| Ok(old.len() as u64))?;
        let overlap = old_len.min(new.len() as u64) as usize;
        let (start, replaced) = match old {
            Some(old) => {
                let span = differing_span(&old[..overlap], &new[..overlap]);
                (span.start, Some(Cow::Borrowed(&old[span])))
            }
            None => (0, read_start(file, overlap).map(Cow::Owned)),
        };
        let write = |bytes: &[u8], offset: usize| {
            write_counted(bytes, |rest, done| step().and_then(|()| write_at(file, rest, offset as u64 + done)))
        };

        let (count, outcome) = write(&new[overlap..], overlap);
        if count > 0 {
            self.undo.push((&resolved.given, Undo::Truncate { file, len: old_len }));
        }
        outcome?;
        let (count, outcome) =
            write(&new[start..replaced.as_ref().map_or(overlap, |bytes| start + bytes.len())], start);
        if count > 0 {
            let restore = replaced.map(|bytes| match bytes {
                Cow::Borrowed(bytes) => Cow::Borrowed(&bytes[..count]),
                Cow::Owned(mut bytes) => {
                    bytes.truncate(count);
                    Cow::Owned(bytes)
                }
            });
            let undo = restore.map_or(Undo::Impossible, |bytes| Undo::Restore { file, offset: start as u64, bytes });
            self.undo.push((&resolved.given, undo));
        }
        outcome.map(|()| old_len)
    }

    fn discard_removed(self) -> Result<()> {
        drop(self.undo);
        let mut left = Vec::new();
        for (resolved, Name { dir, name }) in self.removed {
            if discard(&dir, &name, resolved.stat()?.kind).is_err() {
                left.push(resolved.given.parent().join(&name).shown());
            }
        }
        match left.is_empty() {
            true => Ok(()),
            false => Err(outcome_unknown("The changes were made, but removed files remain under these names", left)),
        }
    }

    fn roll_back(self, cause: Error) -> Error {
        let failed = self.undo.into_iter().rev().filter_map(|(path, undo)| undo.perform().err().map(|_| path.shown()));
        let mut damaged: Vec<String> = failed.collect();
        if damaged.is_empty() {
            return cause.advise("Nothing was changed.");
        }
        damaged.sort();
        damaged.dedup();
        outcome_unknown(&format!("{} Undoing that failed too. Check these files", cause.message), damaged)
    }
}

fn outcome_unknown(what: &str, files: Vec<String>) -> Error {
    Error::new(Code::ExecutionError, Reason::OutcomeUnknown, format!("{what}: {}.", files.join(", ")))
        .with("files", files)
}

/// A removed folder holds nothing by now but the folders that its files left empty.
fn discard(dir: &Dir, name: &[u8], kind: Kind) -> io::Result<()> {
    if kind == Kind::Directory {
        let (inner, mut subfolders) = (dir.open_dir(name, Access::List)?, Vec::new());
        inner.list(|name, kind| {
            subfolders.extend((kind == Kind::Directory).then(|| name.to_vec()));
            true
        })?;
        subfolders.iter().try_for_each(|name| discard(&inner, name, kind))?;
    }
    dir.remove(name, kind)
}

/// `None` if the file may be written but not read.
fn read_start(file: &File, len: usize) -> Option<Vec<u8>> {
    let (mut bytes, mut filled) = (vec![0; len], 0);
    while filled < len {
        match read_at(file, &mut bytes[filled..], filled as u64).ok()? {
            0 => break,
            count => filled += count,
        }
    }
    Some(bytes)
}

/// Covers every byte in which two slices of one length differ, to the nearest block.
fn differing_span(old: &[u8], new: &[u8]) -> std::ops::Range<usize> {
    const BLOCK: usize = 1024;
    let blocks = || old.chunks(BLOCK).zip(new.chunks(BLOCK));
    match (blocks().position(|(old, new)| old != new), blocks().rposition(|(old, new)| old != new)) {
        (Some(first), Some(last)) => first * BLOCK..old.len().min((last + 1) * BLOCK),
        _ => 0..0,
    }
}

/// Comes before each system call that changes the disk, so that tests can make that call fail.
#[cfg(not(test))]
pub fn step() -> io::Result<()> {
    Ok(())
}

#[cfg(test)]
pub use super::tests::step;
