//! What the index holds that a tree does not.

use std::ops::Range;
use std::sync::Arc;

use gix::ObjectId;
use gix::objs::tree::EntryKind;
use makaio_patch::Mode;

use crate::cache::{Cache, Fact};
use crate::cancel::Cancel;
use crate::error::Result;
use crate::git::Blob;
use crate::git::repository::Repository;
use crate::git::repository::index::{Index, Loaded, read_tree};
use crate::path;

pub struct Staged {
    tree: ObjectId,
    under: Vec<u8>,
    deltas: Vec<Delta>,
}

#[derive(Clone)]
pub struct Delta {
    pub path: Vec<u8>,
    pub old: Option<Blob>,
    pub new: Option<Blob>,
    pub is_conflicted: bool,
}

impl Fact for Staged {
    fn may_be_mapped() -> bool {
        false
    }

    fn memory(&self) -> usize {
        self.deltas.capacity() * size_of::<Delta>() + self.deltas.iter().map(|delta| delta.path.len()).sum::<usize>()
    }
}

/// Whether `path` is `under` or lies in it. The empty path is the whole repository.
pub fn is_under(under: &[u8], path: &[u8]) -> bool {
    under.is_empty() || path::holds(under, path)
}

impl Staged {
    /// Covers at least the paths `under` one.
    pub fn of(
        cache: &Cache,
        repository: &Repository,
        index: &Index,
        tree: ObjectId,
        under: &[u8],
        cancel: &Cancel,
    ) -> Result<Arc<Self>> {
        let known = index.source.as_ref().and_then(|source| cache.recall::<Self>(&source.stat));
        if let Some(known) = known.filter(|known| known.tree == tree && is_under(&known.under, under)) {
            return Ok(known);
        }
        let mut staged = Self { tree, under: under.to_vec(), deltas: Vec::new() };
        staged.compare(repository, &index.state, cancel)?;
        let staged = Arc::new(staged);
        if let (Some(source), Some(stamp)) = (&index.source, index.stamp) {
            stamp.keep(&source.file, staged.clone());
        }
        Ok(staged)
    }

    pub fn deltas<'a>(&'a self, under: &'a [u8]) -> impl Iterator<Item = &'a Delta> {
        self.deltas.iter().filter(move |delta| is_under(under, &delta.path))
    }

    /// Goes through the tree and the index side by side, past each folder that the index knows to be that very tree.
    fn compare(&mut self, repository: &Repository, index: &Loaded, cancel: &Cancel) -> Result<()> {
        let mut folders = vec![(self.tree, Vec::new(), index.all(), index.cached_tree())];
        while let Some((tree, prefix, mut rest, cached)) = folders.pop() {
            cancel.check()?;
            if cached.is_some_and(|cached| cached.num_entries.is_some() && cached.id == tree) {
                continue;
            }
            for (name, kind, id) in read_tree(repository, tree)? {
                let path = [&prefix[..], &name].concat();
                let here = match kind {
                    EntryKind::Tree => index.inside(&rest, prefix.len(), &name),
                    _ => {
                        index.seek(&rest, prefix.len(), &name)
                            ..index.seek(&rest, prefix.len(), &[&name[..], b"\0"].concat())
                    }
                };
                self.add_all(index, rest.start..here.start);
                rest.start = here.end;
                let mode = match kind {
                    EntryKind::Blob => Mode::File,
                    EntryKind::BlobExecutable => Mode::Executable,
                    EntryKind::Link => Mode::Link,
                    EntryKind::Commit => Mode::Submodule,
                    EntryKind::Tree => {
                        if is_under(&self.under, &path) || is_under(&path, &self.under) {
                            let child = cached.and_then(|cached| {
                                cached.children.get(cached.children.partition_point(|child| child.name[..] < name[..]))
                            });
                            folders.push((
                                id,
                                [&path[..], b"/"].concat(),
                                here,
                                child.filter(|child| child.name[..] == name),
                            ));
                        }
                        continue;
                    }
                };
                self.add(index, &path, Some(Blob { mode, id }), Some(here.start).filter(|_| !here.is_empty()));
            }
            self.add_all(index, rest);
        }
        self.deltas.sort_unstable_by(|one, other| one.path.cmp(&other.path));
        self.deltas.dedup_by(|one, other| one.path == other.path);
        Ok(())
    }

    fn add_all(&mut self, index: &Loaded, positions: Range<usize>) {
        positions.for_each(|position| self.add(index, index.path(position), None, Some(position)));
    }

    fn add(&mut self, index: &Loaded, path: &[u8], old: Option<Blob>, position: Option<usize>) {
        let is_conflicted = position.is_some_and(|position| index.is_conflicted(position));
        let new = position.and_then(|position| index.blob(position)).filter(|_| !is_conflicted);
        if (old != new || is_conflicted) && is_under(&self.under, path) {
            self.deltas.push(Delta { path: path.to_vec(), old, new, is_conflicted });
        }
    }
}
