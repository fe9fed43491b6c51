//! Looks at what a checkpoint captured and a later scan left out.
//!
//! Ignore rules and size limits decide only what a checkpoint takes in. Once it has a path, a restore cares about that
//! path whatever became of them. Deny rules still hold.

use super::capture::permissions;
use super::current::{Current, resolve};
use super::memo::stamp;
use super::scan::is_anothers;
use super::store::Id;
use super::transaction::Checkpoint;
use super::tree::{Difference, Edits, Node, Omission, join, split};
use crate::error::Result;
use crate::os::{Kind, Stat};

const EXCLUDED: Option<Node> = Some(Node::Omitted(Omission::Excluded));

/// Which new files that the scan left out for their size are taken in.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// Where nothing is stored, a larger file is not read, and is known by its stat.
    pub largest: u64,
    pub largest_new: u64,
}

/// Stands for a file that was not read, for as long as it does not change.
pub fn unread_file(stat: &Stat) -> Result<Node> {
    Ok(Node::File { id: Id::of(format!("unread {}", stamp(stat)).as_bytes())?, permissions: permissions(stat) })
}

fn is_captured(node: Option<Node>) -> bool {
    node.is_some_and(|node| node.omission().is_none())
}

fn is_hidden(node: Option<Node>) -> bool {
    matches!(node.and_then(Node::omission), Some(Omission::Excluded | Omission::FileTooLarge))
}

/// An ignore file that hides itself would otherwise stay, and go on hiding the folder that it was put in.
fn is_new_ignore_file(path: &[u8], earlier: Option<Node>) -> bool {
    earlier.is_none() && split(path).1 == b".gitignore"
}

impl Current<'_> {
    /// Adds what is now at the paths that the tree `earlier` has captured, at and below `paths`.
    pub fn add_hidden(&mut self, earlier: Id, paths: Option<&[Vec<u8>]>, sizes: Sizes) -> Result<()> {
        let (mut ahead, mut edits) = (Vec::new(), Edits::new());
        for Difference { path, old, new } in self.trees.compare(earlier, self.root, paths, &self.call.cancel)? {
            let is_new_and_large = old.is_none() && new.and_then(Node::omission) == Some(Omission::FileTooLarge);
            let is_ignore_file =
                is_new_ignore_file(&path, old) && is_captured(self.trees.find(earlier, split(&path).0)?);
            if is_hidden(new) && (is_captured(old) || is_ignore_file || is_new_and_large) {
                ahead.push((path, old, if is_new_and_large { sizes.largest_new } else { u64::MAX }));
            }
        }
        while let Some((path, old, largest)) = ahead.pop() {
            self.call.cancel.check()?;
            let Some(resolved) = resolve(self.call, &path)? else { continue };
            let stat = resolved.stat()?;
            let node = match stat.kind {
                Kind::Directory if is_captured(old) => {
                    let earlier = old.and_then(Node::folder);
                    let listed = self.list(&resolved)?.filter(|(listing, _)| !is_anothers(resolved.real(), listing));
                    let Some((listing, permissions)) = listed else { continue };
                    for (name, _) in listing.iter() {
                        let inner = join(&path, name);
                        let old = earlier.map_or(Ok(None), |id| self.trees.find(id, name))?;
                        edits.insert(inner.clone(), EXCLUDED);
                        if is_captured(old) || is_new_ignore_file(&inner, old) {
                            ahead.push((inner, old, u64::MAX));
                        }
                    }
                    Some(Node::Folder { id: self.add_empty_folder()?, permissions })
                }
                Kind::Directory => continue,
                _ if stat.size > largest => continue,
                Kind::File if self.intake.is_none() && stat.size > sizes.largest => Some(unread_file(&stat)?),
                _ => self.read(&path, u64::MAX)?.map(|read| read.node),
            };
            edits.insert(path, node);
        }
        self.amend(&edits)
    }

    /// The tree of `later`, with what it left out of the tree `earlier`, as far as that has not changed since.
    pub fn tree_with_hidden(&mut self, earlier: Id, later: &Checkpoint, paths: Option<&[Vec<u8>]>) -> Result<Id> {
        let differences = self.trees.compare(earlier, later.manifest.root, paths, &self.call.cancel)?.into_iter();
        let mut ahead: Vec<_> = differences.filter(|one| is_hidden(one.new)).map(|one| one.path).collect();
        let (mut edits, mut unstored) = (Edits::new(), |_, _: &[u8]| Ok(()));
        while let Some(path) = ahead.pop() {
            self.call.cancel.check()?;
            let (old, now) = (self.trees.find(earlier, &path)?, self.trees.find(self.root, &path)?);
            if !is_captured(now) || !(is_captured(old) || is_new_ignore_file(&path, old)) {
                continue;
            }
            if let Some(Node::Folder { id, permissions }) = now {
                for entry in self.trees.entries(id)?.iter() {
                    ahead.push(join(&path, &entry.name));
                    edits.insert(join(&path, &entry.name), EXCLUDED);
                }
                edits.insert(path, Some(Node::Folder { id: self.trees.add([].into(), &mut unstored)?, permissions }));
            } else if resolve(self.call, &path)?
                .is_some_and(|path| path.stat().is_ok_and(|stat| stat.changed <= later.time))
            {
                edits.insert(path, now);
            }
        }
        self.trees.amend(later.manifest.root, &edits, &mut unstored)
    }
}
