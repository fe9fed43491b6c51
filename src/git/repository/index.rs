//! The index: loaded once while it is unchanged, and searched by folder.

use std::ops::Range;
use std::sync::Arc;

use gix::ObjectId;
use gix::index::entry::stat::Time;
use gix::index::entry::{self, Flags};
use gix::index::extension::Tree;
use gix::index::{Entry, State};
use gix::objs::tree::EntryKind;
use makaio_patch::Mode;

use crate::cache::{Cache, Fact, Stamp};
use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::git::Blob;
use crate::git::repository::Repository;
use crate::os::Stat;
use crate::path::is_normal;
use crate::scope::{Links, host};

/// Git's own default limit.
const DEEPEST_TREE: usize = 2048;

pub struct Index {
    pub state: Arc<Loaded>,
    /// `None` before anything was staged.
    pub source: Option<Source>,
    /// Taken before it was read, for facts that follow from it.
    pub stamp: Option<Stamp>,
}

pub struct Source {
    pub file: std::fs::File,
    pub stat: Stat,
}

pub struct Loaded(State);

impl Fact for Loaded {
    fn may_be_mapped() -> bool {
        false
    }

    fn memory(&self) -> usize {
        // The cached tree takes about a tenth as much again.
        (size_of_val(self.0.entries()) + self.0.path_backing().len()) / 10 * 11
    }
}

impl Index {
    pub fn load(cache: &'static Cache, repository: &Repository, cancel: &Cancel) -> Result<Self> {
        let (path, hash) = (repository.layout.git.join(b"index"), repository.gix.object_hash());
        if host::kind_of(&path)?.is_none() {
            return Ok(Self { state: Arc::new(Loaded(State::new(hash))), source: None, stamp: None });
        }
        let (file, stat) = host::resolve(&path, Links::Keep)?.open()?;
        let source = Source { file, stat };
        let stamp = cache.stamp(&source.stat);
        let state = cache.recall_or(&source.file, &source.stat, false, || {
            let file = gix::index::File::at(path.to_native(), hash, false, Default::default());
            let mut state = file
                .map_err(|error| Error::git_unsupported(format_args!("The git index is corrupt: {error}")))?
                .into_parts()
                .0;
            expand_sparse_folders(repository, &mut state, cancel).map(|()| Loaded(state))
        })?;
        Ok(Self { state, source: Some(source), stamp })
    }
}

impl Loaded {
    pub fn entries(&self) -> &[Entry] {
        self.0.entries()
    }

    pub fn path(&self, position: usize) -> &[u8] {
        self.entries()[position].path(&self.0)
    }

    pub fn cached_tree(&self) -> Option<&Tree> {
        self.0.tree()
    }

    /// The first of `range` that is not before `rest`, among paths that share their first `shared` bytes.
    pub fn seek(&self, range: &Range<usize>, shared: usize, rest: &[u8]) -> usize {
        range.start + self.entries()[range.clone()].partition_point(|entry| entry.path(&self.0)[shared..] < *rest)
    }

    /// The entry at `rest`. For a conflict, its first stage.
    pub fn find(&self, range: &Range<usize>, shared: usize, rest: &[u8]) -> Option<usize> {
        Some(self.seek(range, shared, rest))
            .filter(|&position| position < range.end && self.path(position)[shared..] == *rest)
    }

    /// The entries inside the folder `rest`.
    pub fn inside(&self, range: &Range<usize>, shared: usize, rest: &[u8]) -> Range<usize> {
        let [start, end] = [b'/', b'/' + 1].map(|next| self.seek(range, shared, &[rest, &[next]].concat()));
        if rest.is_empty() { range.clone() } else { start..end }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.entries().len()
    }

    pub fn lookup(&self, path: &[u8]) -> Option<usize> {
        self.find(&self.all(), 0, path)
    }

    /// Whether the entry has this size, these times and this inode.
    pub fn has_stat(&self, position: usize, stat: &Stat) -> bool {
        let entry = &self.entries()[position];
        // Some builds of git store whole seconds.
        let is_at = |stored: Time, time: i128| match stored.nsecs {
            0 => i128::from(stored.secs) == time.div_euclid(1_000_000_000),
            _ => i128::from(stored.secs) * 1_000_000_000 + i128::from(stored.nsecs) == time,
        };
        entry.stat.size == stat.size as u32
            // Git zeroes the size of an entry that it does not trust itself.
            && (entry.stat.size > 0 || entry.id.is_empty_blob())
            && is_at(entry.stat.mtime, stat.modified)
            && (cfg!(windows) || (is_at(entry.stat.ctime, stat.changed) && entry.stat.ino == stat.id.inode as u32))
    }

    pub fn is_conflicted(&self, position: usize) -> bool {
        self.entries()[position].stage_raw() != 0
    }

    /// `None` for a file that is only intended to be added.
    pub fn blob(&self, position: usize) -> Option<Blob> {
        let entry = &self.entries()[position];
        (!entry.flags.contains(Flags::INTENT_TO_ADD)).then(|| Blob { mode: self.mode(position), id: entry.id })
    }

    pub fn mode(&self, position: usize) -> Mode {
        match self.entries()[position].mode {
            entry::Mode::FILE_EXECUTABLE => Mode::Executable,
            entry::Mode::SYMLINK => Mode::Link,
            entry::Mode::COMMIT => Mode::Submodule,
            _ => Mode::File,
        }
    }

    /// The index that a fresh checkout of `tree` has, and the cached tree that goes with it.
    pub fn of_tree(repository: &Repository, tree: ObjectId, cancel: &Cancel) -> Result<(Self, Tree)> {
        let mut state = State::new(tree.kind());
        let cached = add_tree(repository, &mut state, tree, &mut Vec::new(), Flags::empty(), cancel)?;
        Ok((Self(state), cached))
    }

    pub fn into_state(self) -> State {
        self.0
    }
}

/// A sparse index holds one entry for a whole folder that is not checked out.
fn expand_sparse_folders(repository: &Repository, state: &mut State, cancel: &Cancel) -> Result<()> {
    if state.is_sparse() {
        let folders = state.entries().iter().filter(|entry| entry.mode.is_sparse());
        let folders: Vec<_> = folders.map(|entry| (entry.id, entry.path(state).to_vec())).collect();
        state.remove_entries(|_, _, entry| entry.mode.is_sparse());
        for (tree, mut prefix) in folders {
            add_tree(repository, state, tree, &mut prefix, Flags::SKIP_WORKTREE | Flags::EXTENDED, cancel)?;
        }
        state.sort_entries();
    }
    match state.entries().is_sorted_by_key(|entry| entry.path(state)) {
        true => Ok(()),
        false => Err(Error::git_unsupported("The git index is corrupt: its entries are out of order")),
    }
}

fn add_tree(
    repository: &Repository,
    state: &mut State,
    id: ObjectId,
    prefix: &mut Vec<u8>,
    flags: Flags,
    cancel: &Cancel,
) -> Result<Tree> {
    cancel.check()?;
    if bytecount::count(prefix, b'/') > DEEPEST_TREE {
        return Err(Error::git_unsupported("A git tree is nested too deeply"));
    }
    let (first, prefix_len, mut children) = (state.entries().len(), prefix.len(), Vec::new());
    for (name, kind, id) in read_tree(repository, id)? {
        prefix.extend_from_slice(&name);
        if kind == EntryKind::Tree {
            prefix.push(b'/');
            children.push(Tree { name: name[..].into(), ..add_tree(repository, state, id, prefix, flags, cancel)? });
        } else {
            state.dangerously_push_entry(
                Default::default(),
                id,
                flags,
                gix::objs::tree::EntryMode::from(kind).into(),
                prefix[..].into(),
            );
        }
        prefix.truncate(prefix_len);
    }
    Ok(Tree { name: Default::default(), id, num_entries: Some((state.entries().len() - first) as u32), children })
}

pub fn read_tree(repository: &Repository, id: ObjectId) -> Result<Vec<(Vec<u8>, EntryKind, ObjectId)>> {
    let data = repository.object(id, gix::objs::Kind::Tree)?;
    let entries = gix::objs::TreeRefIter::from_bytes(&data, id.kind()).map(|entry| {
        let entry = entry.ok().filter(|entry| !entry.filename.contains(&b'/') && is_normal(entry.filename));
        entry
            .map(|entry| (entry.filename.to_vec(), entry.mode.kind(), entry.oid.to_owned()))
            .ok_or_else(|| repository.missing(id))
    });
    entries.collect()
}
