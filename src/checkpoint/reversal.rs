//! Decides what each path must become when the change from one tree to another is taken back in a third.
//!
//! A restore is the case in which the second tree is the third, so that nothing can clash.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::changes::{on_disk, stored};
use super::current::{Current, resolve};
use super::metadata::Metadata;
use super::older_files::OlderFiles;
use super::store::Id;
use super::transaction::Checkpoint;
use super::tree::{Difference, Node, Omission, Trees, folders_above, join, split};
use crate::call::Call;
use crate::error::{Error, Reason, Result};
use crate::path::{Named, holds, segments};
use crate::patterns::fold_case;
use crate::scope::{RULE_FILE_NAME, is_version_control_name};
use crate::write::{OWNER, is_temporary_name};

const MOST_PATHS_NAMED: usize = 20;

/// The change to take back.
pub struct Request<'a> {
    pub before: &'a Checkpoint,
    /// The tree after it. For a restore that is today's.
    pub after: Id,
    pub metadata_after: Option<Metadata>,
    pub paths: Option<&'a [Vec<u8>]>,
    /// Paths that stay as they are, with all below them.
    pub left_alone: &'a BTreeMap<Vec<u8>, Omission>,
}

/// The trees before and after the change, and today's.
#[derive(Clone, Copy)]
struct Roots {
    before: Id,
    after: Id,
    now: Id,
}

/// What is at a path, and what is to be there. For a folder, only the permissions count.
#[derive(Clone, Copy)]
pub struct PathChange {
    pub now: Option<Node>,
    pub wanted: Option<Node>,
}

#[derive(Default)]
pub struct Reversal {
    /// A folder comes before what it holds.
    pub steps: BTreeMap<Vec<u8>, PathChange>,
    /// For a step whose path holds a file that must not be lost, the free path that this moves to.
    pub moved_aside: HashMap<Vec<u8>, Vec<u8>>,
    /// Content that no checkpoint has.
    pub merged: HashMap<Id, Vec<u8>>,
    /// What is not put back, because it or something in it is not captured on one side.
    pub skipped: BTreeMap<Vec<u8>, Omission>,
    /// Those of them that are new, and that a later restore must leave too.
    pub spared: BTreeMap<Vec<u8>, Omission>,
    conflicts: BTreeSet<Vec<u8>>,
}

fn is_folder(node: Option<Node>) -> bool {
    node.and_then(Node::folder).is_some()
}

fn is_rule_file(path: &[u8]) -> bool {
    segments(path).next_back().is_some_and(|name| *fold_case(name) == *RULE_FILE_NAME)
}

/// Takes back just the bits that the change flipped.
fn merge_permissions(before: u32, after: u32, now: u32) -> u32 {
    let flipped = before ^ after;
    (now & !flipped) | (before & flipped)
}

impl Reversal {
    pub fn decide(current: &mut Current, request: &Request) -> Result<Self> {
        let (&Request { paths, left_alone, .. }, call) = (request, current.call);
        let roots = Roots { before: request.before.manifest.root, after: request.after, now: current.root };
        let (mut reversal, trees) = (Self::default(), &mut current.trees);
        for Difference { path, old: before, new: after } in
            trees.compare(roots.before, roots.after, paths, &call.cancel)?
        {
            call.cancel.check()?;
            let now = trees.find(roots.now, &path)?;
            let is_named = paths.is_some_and(|paths| is_rule_file(&path) && paths.contains(&path));
            let omission = [now, after, before].into_iter().flatten().find_map(Node::omission);
            if let Some((top, why)) =
                folders_above(&path).chain([&path[..]]).find_map(|top| left_alone.get_key_value(top))
            {
                reversal.skipped.insert(top.clone(), *why);
                continue;
            }
            match (omission, before.map(Node::omission)) {
                // A new file that the checkpoint would have ignored too was never part of the change.
                (Some(Omission::Excluded), None) if after.and_then(Node::omission).is_some() => {
                    let ((folder, name), earlier) = (split(&path), request.before.manifest.metadata.as_ref());
                    let sides = earlier.zip(request.metadata_after.as_ref());
                    let is_alike = sides.map_or(Ok(false), |(one, other)| trees.had_same_lists(one, other, folder))?;
                    if !is_alike
                        && !is_version_control_name(name)
                        && !is_temporary_name(name)
                        && resolve(call, &path)?.is_some()
                    {
                        reversal.spare(path, Omission::Excluded);
                    }
                }
                (Some(Omission::FileTooLarge), None) => reversal.spare(path, Omission::FileTooLarge),
                // Nobody knows what it held before, so here it counts only if it is gone.
                (_, Some(Some(_))) if now.is_some() => {}
                (Some(why), _) => _ = reversal.skipped.insert(path, why),
                // Older rules could lay open a secret that is left where it is.
                (None, _) if is_rule_file(&path) && !is_named && now.is_some() && now != before => {
                    reversal.skipped.insert(path, Omission::ProtectedPath);
                }
                (None, _) => reversal.add(call, trees, path, [before, after, now])?,
            }
        }
        reversal.name_changed_omissions(call, request)?;
        reversal.keep_older_files(current, request.before)?;
        reversal.keep_occupied_folders(&mut current.trees, roots)?;
        reversal.add_folders_above(&mut current.trees, roots)?;
        if reversal.conflicts.is_empty() { Ok(reversal) } else { Err(reversal.conflict()) }
    }

    fn spare(&mut self, path: Vec<u8>, why: Omission) {
        self.skipped.insert(path.clone(), why);
        self.spared.insert(path, why);
    }

    /// What the checkpoint could not capture cannot be put back, which is worth a word if it has changed.
    fn name_changed_omissions(&mut self, call: &Call, Request { before, paths, .. }: &Request) -> Result<()> {
        for (path, why) in &before.manifest.not_captured {
            let is_wanted = paths.is_none_or(|paths| paths.iter().any(|top| top.is_empty() || holds(top, path)));
            if is_wanted
                && *why != Omission::GitUnsupported
                && let Ok(Some(resolved)) = resolve(call, path)
                && resolved.stat()?.changed > before.time
            {
                self.skipped.entry(path.clone()).or_insert(*why);
            }
        }
        Ok(())
    }

    /// A file that is older than the checkpoint, and not in it, stays. Where a captured one belongs, it steps aside.
    fn keep_older_files(&mut self, current: &mut Current, before: &Checkpoint) -> Result<()> {
        let (mut older, mut kept) = (OlderFiles::new(before), Vec::new());
        for (path, step) in &self.steps {
            current.call.cancel.check()?;
            let (now, wanted) = (step.now.and_then(Node::content), step.wanted.and_then(Node::content));
            let lost = now.filter(|_| wanted != now && !wanted.is_some_and(|id| self.merged.contains_key(&id)));
            if lost.map_or(Ok(false), |id| older.includes(current, path, id, step.wanted.is_some()))? {
                kept.push((path.clone(), step.wanted.is_some()));
            }
        }
        kept.extend(self.empty_folders_among(current, before, &kept)?.into_iter().map(|path| (path, false)));
        for (path, is_replaced) in kept {
            match is_replaced.then(|| self.free_path_beside(current, &path)).transpose()?.flatten() {
                Some(aside) => {
                    self.moved_aside.insert(path, aside.clone());
                    self.spare(aside, Omission::Excluded);
                }
                None => {
                    self.steps.remove(&path);
                    self.spare(path, Omission::Excluded);
                }
            }
        }
        Ok(())
    }

    /// The older empty folders that were moved into view along with the `kept` files. A database needs its own.
    fn empty_folders_among(
        &self,
        current: &mut Current,
        before: &Checkpoint,
        kept: &[(Vec<u8>, bool)],
    ) -> Result<Vec<Vec<u8>>> {
        let above = kept.iter().flat_map(|(path, _)| folders_above(path));
        let moved: BTreeSet<_> =
            above.filter(|path| self.steps.get(*path).is_some_and(|step| step.wanted.is_none())).collect();
        let mut found = Vec::new();
        for (path, step) in self.steps.iter().filter(|(_, step)| step.wanted.is_none()) {
            if let Some(id) = step.now.and_then(Node::folder)
                && folders_above(path).any(|folder| moved.contains(folder))
                && current.trees.entries(id)?.is_empty()
                && let Some(resolved) = resolve(current.call, path)?
                && resolved.birth_time()?.is_none_or(|born| born <= before.time)
            {
                found.push(path.clone());
            }
        }
        Ok(found)
    }

    /// `None` if the name is too long to add to.
    fn free_path_beside(&self, current: &mut Current, path: &[u8]) -> Result<Option<Vec<u8>>> {
        const LONGEST_NAME: usize = 240;
        for number in (1..).take_while(|_| split(path).1.len() <= LONGEST_NAME) {
            let aside = [path, format!(".kept-{number}").as_bytes()].concat();
            if !self.steps.contains_key(&aside) && current.trees.find(current.root, &aside)?.is_none() {
                return Ok(Some(aside));
            }
        }
        Ok(None)
    }

    fn add(&mut self, call: &Call, trees: &Trees, path: Vec<u8>, nodes: [Option<Node>; 3]) -> Result<()> {
        use Node::{File, Folder};
        let [before, after, now] = nodes;
        let wanted = match nodes {
            [
                Some(Folder { permissions: old, .. }),
                Some(Folder { permissions: new, .. }),
                Some(Folder { id, permissions }),
            ] => Some(Folder { id, permissions: merge_permissions(old, new, permissions) }),
            // The entries of a folder have their own differences, and clash by themselves.
            [Some(Folder { .. }), Some(Folder { .. }), _] | [Some(Folder { .. }), _, Some(Folder { .. })] => now,
            [_, Some(Folder { .. }), Some(Folder { .. })] => before,
            _ if now == after || now == before => before,
            [
                Some(File { id: old_id, permissions: old }),
                Some(File { id: new_id, permissions: new }),
                Some(File { id, permissions }),
            ] => match self.merge_content(call, trees, &path, [old_id, new_id, id])? {
                Some(id) => Some(File { id, permissions: merge_permissions(old, new, permissions) }),
                None => return self.clash(path),
            },
            _ => return self.clash(path),
        };
        if wanted != now {
            self.steps.insert(path, PathChange { now, wanted });
        }
        Ok(())
    }

    fn clash(&mut self, path: Vec<u8>) -> Result<()> {
        self.conflicts.insert(path);
        Ok(())
    }

    /// `None` if later work clashes with the change.
    fn merge_content(
        &mut self,
        call: &Call,
        trees: &Trees,
        path: &[u8],
        [before, after, now]: [Id; 3],
    ) -> Result<Option<Id>> {
        if now == after || now == before || before == after {
            return Ok(Some(if before == after { now } else { before }));
        }
        let file = |id| Node::File { id, permissions: 0 };
        let ours = on_disk(call, path, file(now))?.filter(|version| version.node.content() == Some(now));
        let ours = ours.ok_or_else(|| Error::content_changed(&call.scope.cwd().join(path)))?.bytes;
        let [base, theirs] =
            [after, before].map(|id| stored(&trees.store, Some(file(id))).map(|version| version?.bytes));
        let texts = base?.zip(ours).zip(theirs?);
        let Some(merged) = texts.and_then(|((base, ours), theirs)| makaio_patch::merge(&base, &ours, &theirs)) else {
            return Ok(None);
        };
        let id = Id::of(&merged)?;
        self.merged.insert(id, merged);
        Ok(Some(id))
    }

    /// A folder can go only if all that it holds goes too. The deepest are settled first.
    fn keep_occupied_folders(&mut self, trees: &mut Trees, roots: Roots) -> Result<()> {
        let removed = self.steps.iter().rev().filter(|(_, step)| !is_folder(step.wanted));
        let removed: Vec<_> = removed.filter_map(|(path, step)| Some((path.clone(), step.now?.folder()?))).collect();
        for (path, id) in removed {
            let goes = |name: &[u8]| self.steps.get(&join(&path, name)).is_some_and(|step| step.wanted.is_none());
            if trees.entries(id)?.iter().all(|entry| goes(&entry.name)) {
                continue;
            }
            match self.steps.remove(&path).and_then(|step| step.wanted) {
                // Ignored files go unnamed, but a repository that has lost its files would be a surprise.
                None => {
                    for entry in trees.entries(id)?.iter().filter(|entry| is_version_control_name(&entry.name)) {
                        self.skipped.insert(join(&path, &entry.name), Omission::Excluded);
                    }
                }
                Some(_) if trees.find(roots.after, &path)?.and_then(Node::folder) == Some(id) => {
                    self.skipped.insert(path, Omission::Excluded);
                }
                Some(_) => self.clash(path)?,
            }
        }
        Ok(())
    }

    /// A folder above a change may be gone or read-only, also one outside the paths that were asked for.
    fn add_folders_above(&mut self, trees: &mut Trees, roots: Roots) -> Result<()> {
        let mut above = BTreeSet::new();
        for path in self.steps.keys() {
            // Those further up came with the nearest one that is known already.
            folders_above(path).rev().all(|folder| above.insert(folder.to_vec()));
        }
        above.retain(|path| !self.steps.contains_key(path));
        for path in above {
            let now = trees.find(roots.now, &path)?;
            match now {
                Some(Node::Folder { permissions, .. }) if permissions & OWNER == OWNER => {}
                Some(Node::Folder { .. }) => _ = self.steps.insert(path, PathChange { now, wanted: now }),
                Some(_) => self.clash(path)?,
                None => {
                    let wanted = trees.find(roots.before, &path)?;
                    self.steps.insert(path, PathChange { now, wanted });
                }
            }
        }
        Ok(())
    }

    fn conflict(&self) -> Error {
        let paths: Vec<_> = self.conflicts.iter().map(|path| String::from_utf8_lossy(path)).collect();
        let more = paths.len().saturating_sub(MOST_PATHS_NAMED);
        let message = format!(
            "Other changes clash with this one in {}{}. Nothing was changed. Leave those out with paths, or restore them.",
            paths[..paths.len() - more].join(", "),
            if more > 0 { format!(" and {more} more") } else { String::new() }
        );
        let files: Vec<_> = self.conflicts.iter().map(|path| Named::new(path).into_shortest()).collect();
        Error::invalid(Reason::Conflict, message).with("files", serde_json::json!(files))
    }
}
