//! Working files as git would store them. They are read through the scope.

use std::io::Read;

use bstr::ByteSlice;
use gix::ObjectId;
use gix::filter::plumbing::pipeline::CrlfRoundTripCheck;
use gix::filter::plumbing::pipeline::convert::ToGitOutcome;
use gix::objs::Kind::Blob as BLOB;
use makaio_patch::Mode;
use sha2::{Digest, Sha256};

use crate::call::Call;
use crate::discovery::{Layout, has_dot_git};
use crate::error::{Code, Error, Result};
use crate::git::lfs::Pointer;
use crate::git::repository::Repository;
use crate::git::repository::index::Loaded;
use crate::git::{Attributes, Blob, Filter};
use crate::os::{Kind, Stat};
use crate::scope::ResolvedPath;
use crate::text::{hex, read_chunks};

pub struct WorkingFiles<'a> {
    pub call: &'a Call,
    pub repository: &'a Repository,
    index: &'a Loaded,
    pub attributes: Attributes<'a>,
    pipeline: gix::filter::plumbing::Pipeline,
    checks_executable_bit: bool,
    has_links: bool,
}

/// A file or link in the working tree.
pub struct Found {
    pub resolved: ResolvedPath,
    pub stat: Stat,
    pub mode: Mode,
}

/// Git's conversions, without the programs that a repository's configuration may name.
pub fn conversions(repository: &Repository) -> Result<gix::filter::plumbing::pipeline::Options> {
    let options = gix::filter::Pipeline::options(&repository.gix)
        .map_err(|error| Error::git_unsupported(format_args!("The git config is not valid: {error}")))?;
    Ok(gix::filter::plumbing::pipeline::Options {
        drivers: Vec::new(),
        crlf_roundtrip_check: CrlfRoundTripCheck::Skip,
        ..options
    })
}

impl<'a> WorkingFiles<'a> {
    pub fn new(call: &'a Call, repository: &'a Repository, index: &'a Loaded) -> Result<Self> {
        Ok(Self {
            attributes: Attributes::new(repository, index, true)?,
            pipeline: gix::filter::plumbing::Pipeline::new(
                Default::default(),
                repository.gix.object_hash(),
                conversions(repository)?,
            ),
            checks_executable_bit: repository.flag("core.fileMode", true) && cfg!(unix),
            has_links: repository.flag("core.symlinks", true),
            call,
            repository,
            index,
        })
    }

    /// `path` is one that the scope admits. A folder counts only as a submodule, and nothing counts beyond a link.
    pub fn find(&self, path: &[u8]) -> Result<Option<Found>> {
        self.call.cancel.check()?;
        let real = self.repository.layout.root.join(path);
        let resolved = match self.call.scope.resolve_linkless(&real) {
            Ok(Some(resolved)) => resolved,
            Err(error) if error.code != Code::ResourceNotFound => return Err(error),
            _ => return Ok(None),
        };
        let stat = match resolved.stat() {
            Err(error) if error.code == Code::ResourceNotFound => return Ok(None),
            stat => stat?,
        };
        let tracked = self.index.lookup(path).map(|position| self.index.mode(position));
        let mode = match (stat.kind, tracked) {
            (Kind::Directory, Some(Mode::Submodule)) => Mode::Submodule,
            (Kind::Directory, Some(_)) if self.has_commit(&resolved) => Mode::Submodule,
            (Kind::Directory | Kind::Other, _) => return Ok(None),
            (Kind::Symlink, _) => Mode::Link,
            (Kind::File, Some(Mode::Link)) if !self.has_links => Mode::Link,
            (Kind::File, Some(Mode::Executable)) if !self.checks_executable_bit => Mode::Executable,
            (Kind::File, _) if self.checks_executable_bit && stat.permissions & 0o100 != 0 => Mode::Executable,
            (Kind::File, _) => Mode::File,
        };
        Ok(Some(Found { resolved, stat, mode }))
    }

    /// Whether a folder is a repository that git could record in place of a file.
    fn has_commit(&self, folder: &ResolvedPath) -> bool {
        let head = || Repository::open(Layout::at(folder.real(), &self.call.scope)?)?.head();
        has_dot_git(folder.real()) && head().is_ok_and(|head| head.commit.is_some())
    }

    pub fn filter(&mut self, path: &[u8], found: &Found) -> Result<Filter> {
        if matches!(found.mode, Mode::File | Mode::Executable) {
            self.attributes.filter(path)
        } else {
            Ok(Filter::None)
        }
    }

    /// Hands `each` the content in pieces, after its total size. It is converted unless `is_raw`.
    fn read(
        &mut self,
        path: &[u8],
        found: &Found,
        is_raw: bool,
        each: &mut dyn FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let Found { resolved, stat, .. } = found;
        if stat.kind == Kind::Symlink {
            let target = resolved.read_link()?;
            let target = crate::path::with_forward_slashes(&target);
            return each(target.len() as u64, &target);
        }
        let (file, stat) = resolved.open()?;
        if !is_raw && found.mode != Mode::Link {
            self.attributes.load(path)?;
            let Self { pipeline, attributes, index, repository, .. } = self;
            let mut in_index = |buffer: &mut Vec<u8>| {
                let blob = index.lookup(path).and_then(|position| index.blob(position));
                Ok(blob.and_then(|blob| repository.object(blob.id, BLOB).ok()).map(|data| *buffer = data))
            };
            let converted = pipeline.convert_to_git(
                (&file).take(stat.size),
                &path.to_path_lossy(),
                &mut |_, outcome| attributes.fill(path, outcome),
                &mut in_index,
            );
            let converted = converted.map_err(|error| {
                Error::git_unsupported(format_args!(
                    "{} cannot be converted as its attributes ask: {error}",
                    resolved.given()
                ))
            })?;
            if let ToGitOutcome::Buffer(bytes) = converted {
                return each(bytes.len() as u64, bytes);
            }
        }
        read_chunks(self.call, &file, stat.size, resolved.given(), |bytes, _| {
            each(stat.size, bytes).map(|()| bytes.len())
        })
        .map(drop)
    }

    pub fn content(&mut self, path: &[u8], found: &Found, is_raw: bool) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.read(path, found, is_raw, &mut |size, bytes| {
            let reserved = content.try_reserve_exact((size as usize).saturating_sub(content.len()));
            reserved
                .map(|()| content.extend_from_slice(bytes))
                .map_err(|_| Error::io(&std::io::ErrorKind::OutOfMemory.into(), found.resolved.given()))
        })?;
        Ok(content)
    }

    pub fn id(&mut self, path: &[u8], found: &Found) -> Result<ObjectId> {
        let (hash, mut hasher) = (self.repository.gix.object_hash(), None);
        self.read(path, found, false, &mut |size, bytes| {
            let start = || {
                let mut hasher = gix::hash::hasher(hash);
                hasher.update(&gix::objs::encode::loose_header(BLOB, size));
                hasher
            };
            hasher.get_or_insert_with(start).update(bytes);
            Ok(())
        })?;
        hasher.map_or(Ok(ObjectId::empty_blob(hash)), |hasher| hasher.try_finalize().map_err(Error::git_unsupported))
    }

    /// Whether `blob` is a Git LFS pointer to the file's content.
    pub fn is_pointed_at(&mut self, path: &[u8], found: &Found, blob: Blob) -> Result<bool> {
        let pointer = if blob.mode == Mode::Submodule { None } else { Pointer::read(self.repository, blob.id)? };
        let Some(pointer) = pointer.filter(|pointer| pointer.size == found.stat.size) else { return Ok(false) };
        let mut hasher = Sha256::new();
        self.read(path, found, true, &mut |_, bytes| {
            hasher.update(bytes);
            Ok(())
        })?;
        Ok(pointer.sha256 == hex(&hasher.finalize()))
    }
}
