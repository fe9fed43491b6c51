//! Pairs each changed path's old and new version, and writes the patch between them.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use gix::ObjectId;
use gix::objs::Kind::Blob as BLOB;
use makaio_patch::Mode;
use makaio_patch::diff::{Diff, Version, write_binary, write_git_header, write_names};

use super::disk::{Found, WorkingFiles};
use super::staged::Delta;
use super::view::{RepoView, Unstaged};
use crate::error::{Error, Result};
use crate::git::{Blob, Filter, is_same_type};

#[derive(Clone, Copy)]
pub struct Pair {
    pub old: Option<Blob>,
    pub new: Source,
    pub is_conflicted: bool,
}

#[derive(Clone, Copy)]
pub enum Source {
    Index(Option<Blob>),
    Disk,
}

/// With `staged`, the old side is its tree, and otherwise the index. A nested repository has no content to pair.
pub fn pairs(view: &RepoView, staged: &[Delta], unstaged: &Unstaged) -> BTreeMap<Vec<u8>, Pair> {
    let index = &view.index.state;
    let pair = |delta: &Delta| Pair {
        old: delta.old,
        new: if delta.is_conflicted { Source::Disk } else { Source::Index(delta.new) },
        is_conflicted: delta.is_conflicted,
    };
    let mut pairs: BTreeMap<_, _> = staged.iter().map(|delta| (delta.path.clone(), pair(delta))).collect();
    for path in unstaged.changed.keys().chain(&unstaged.untracked).filter(|path| !path.ends_with(b"/")) {
        let old = index.lookup(path).and_then(|position| index.blob(position));
        pairs.entry(path.clone()).or_insert(Pair { old, new: Source::Disk, is_conflicted: false }).new = Source::Disk;
    }
    pairs
}

/// A path whose two versions may differ.
pub struct FileComparison<'a> {
    path: &'a [u8],
    pub old: Option<Blob>,
    new: Side,
    pub filter: Filter,
}

enum Side {
    Stored(Option<Blob>),
    Working(Box<Found>),
}

pub struct Compared {
    pub mode: Mode,
    pub bytes: Vec<u8>,
    pub id: ObjectId,
}

impl<'a> FileComparison<'a> {
    pub fn new(view: &RepoView, disk: &mut WorkingFiles, path: &'a [u8], pair: Pair) -> Result<Self> {
        let (new, filter) = match pair.new {
            Source::Index(blob) => (Side::Stored(blob), Filter::None),
            Source::Disk => match disk.find(path)? {
                None => (Side::Stored(None), Filter::None),
                Some(found) if found.mode == Mode::Submodule => {
                    let head =
                        view.submodule(path, &found)?.map(|submodule| submodule.repository.head()).transpose()?;
                    let staged = view.index.state.lookup(path).and_then(|position| view.index.state.blob(position));
                    (
                        Side::Stored(
                            head.and_then(|head| head.commit).map(|id| Blob { mode: Mode::Submodule, id }).or(staged),
                        ),
                        Filter::None,
                    )
                }
                Some(found) => {
                    let filter = disk.filter(path, &found)?;
                    (Side::Working(Box::new(found)), filter)
                }
            },
        };
        Ok(Self { path, old: pair.old, new, filter })
    }

    pub fn new_mode(&self) -> Option<Mode> {
        match &self.new {
            Side::Stored(blob) => blob.map(|blob| blob.mode),
            Side::Working(found) => Some(found.mode),
        }
    }

    pub fn new_blob(&self, disk: &mut WorkingFiles) -> Result<Option<Blob>> {
        match &self.new {
            Side::Stored(blob) => Ok(*blob),
            Side::Working(found) => Ok(Some(Blob { mode: found.mode, id: disk.id(self.path, found)? })),
        }
    }

    /// Reads as little as it takes to tell.
    pub fn is_real(&self, disk: &mut WorkingFiles) -> Result<bool> {
        match (&self.new, self.old, self.filter) {
            _ if self.old.map(|old| old.mode) != self.new_mode() => Ok(true),
            (_, _, Filter::External) => Ok(true),
            (Side::Working(found), Some(old), Filter::Lfs { .. }) if disk.is_pointed_at(self.path, found, old)? => {
                Ok(false)
            }
            _ => Ok(self.new_blob(disk)? != self.old),
        }
    }

    /// The size of the larger version.
    pub fn size(&self, disk: &WorkingFiles) -> Result<u64> {
        let size_of = |blob: Option<Blob>| {
            blob.filter(|blob| blob.mode != Mode::Submodule).map_or(Ok(0), |blob| disk.repository.size_of(blob.id))
        };
        let new = match &self.new {
            Side::Stored(blob) => size_of(*blob)?,
            Side::Working(found) => found.stat.size,
        };
        Ok(new.max(size_of(self.old)?))
    }

    /// Whether the working file starts as binary files do.
    pub fn looks_binary(&self) -> bool {
        let (Side::Working(found), mut head) = (&self.new, [0; 8000]) else { return false };
        let read = found.resolved.open().ok().and_then(|(file, _)| crate::os::read_at(&file, &mut head, 0).ok());
        read.is_some_and(|len| head[..len].contains(&0))
    }

    /// The working file is converted as git would store it. With `keeps_endings`, not if only its line endings would change.
    pub fn load(&self, disk: &mut WorkingFiles, keeps_endings: bool) -> Result<Versions<'a>> {
        let repository = disk.repository;
        let stored = |Blob { mode, id }| {
            let bytes = if mode == Mode::Submodule {
                format!("Subproject commit {id}\n").into_bytes()
            } else {
                repository.object(id, BLOB)?
            };
            Ok::<_, Error>(Compared { mode, bytes, id })
        };
        let new = match &self.new {
            Side::Stored(blob) => blob.map(stored).transpose()?,
            Side::Working(found) => {
                let mut bytes = disk.content(self.path, found, false)?;
                if keeps_endings && bytes.len() as u64 != found.stat.size {
                    let raw = disk.content(self.path, found, true)?;
                    bytes = if raw.replace("\r\n", "\n") == bytes { raw } else { bytes };
                }
                let id = gix::objs::compute_hash(repository.gix.object_hash(), BLOB, &bytes)
                    .map_err(Error::git_unsupported)?;
                Some(Compared { mode: found.mode, bytes, id })
            }
        };
        Ok(Versions { path: self.path, old: self.old.map(stored).transpose()?, new })
    }
}

pub struct Versions<'a> {
    pub path: &'a [u8],
    pub old: Option<Compared>,
    pub new: Option<Compared>,
}

impl Versions<'_> {
    pub fn differ(&self) -> bool {
        let [old, new] = [&self.old, &self.new].map(|side| side.as_ref().map(|content| (content.mode, content.id)));
        old != new
    }

    pub fn hold_nul(&self) -> bool {
        self.old.iter().chain(&self.new).any(|content| memchr::memchr(0, &content.bytes).is_some())
    }

    pub fn are_text(&self) -> bool {
        !self.hold_nul()
            && self.old.iter().chain(&self.new).all(|content| simdutf8::basic::from_utf8(&content.bytes).is_ok())
    }

    /// Writes hunks with `context` lines around them, or else binary data. Returns the lines added and removed.
    pub fn write(
        &self,
        out: &mut Vec<u8>,
        context: Option<usize>,
        interrupt: makaio_patch::Interrupt,
    ) -> Result<(usize, usize)> {
        let sections = match (self.old.as_ref(), self.new.as_ref()) {
            (Some(old), Some(new)) if !is_same_type(old.mode, new.mode) => vec![(Some(old), None), (None, Some(new))],
            sides => vec![sides],
        };
        let (mut additions, mut deletions) = (0, 0);
        for (old, new) in sections {
            let null = old.or(new).map(|content| content.id.kind().null().to_string()).unwrap_or_default();
            let version = |side: Option<&Compared>| Version {
                mode: side.map(|side| side.mode),
                id: side.map_or(null.clone(), |side| side.id.to_string()),
            };
            let (mut old_version, mut new_version) = (version(old), version(new));
            // Only binary data needs full ids, and a model pays for each character.
            if context.is_some() {
                old_version.id.truncate(12);
                new_version.id.truncate(12);
            }
            write_git_header(out, self.path, &old_version, &new_version);
            let [old_bytes, new_bytes] = [old, new].map(|side| side.map_or(&[][..], |content| &content.bytes));
            match context {
                _ if old_bytes == new_bytes => {}
                None => write_binary(out, old_bytes, new_bytes, interrupt).map_err(|_| Error::aborted())?,
                Some(context) => {
                    let diff = Diff::new(old_bytes, new_bytes, interrupt).map_err(|_| Error::aborted())?;
                    write_names(out, self.path, old.is_some(), new.is_some());
                    diff.write_hunks(out, context);
                    (additions, deletions) = (additions + diff.additions, deletions + diff.deletions);
                }
            }
        }
        Ok((additions, deletions))
    }
}
