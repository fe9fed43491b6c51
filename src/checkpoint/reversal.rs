//! Decides what each path must become when the change from one tree to another is taken back in a third.
//!
//! A restore is the case in which the second tree is the third, so that nothing can clash.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::changes::{changed_meanwhile, on_disk};
use super::store::Id;
use super::tree::{Difference, Node, Omission, Trees, folders_above, join};
use crate::call::Call;
use crate::error::{Error, Reason, Result};
use crate::path::{Named, segments};
use crate::patterns::fold_case;
use crate::scope::RULE_FILE_NAME;
use crate::write::OWNER;

const MOST_PATHS_NAMED: usize = 20;

/// The trees before and after the change, and today's.
#[derive(Clone, Copy)]
pub struct Roots {
    pub before: Id,
    pub after: Id,
    pub now: Id,
}

/// What is at a path, and what is to be there. For a folder, only the permissions count.
#[derive(Clone, Copy)]
pub struct Step {
    pub now: Option<Node>,
    pub wanted: Option<Node>,
}

#[derive(Default)]
pub struct Reversal {
    /// A folder comes before what it holds.
    pub steps: BTreeMap<Vec<u8>, Step>,
    /// Content that no checkpoint has.
    pub merged: HashMap<Id, Vec<u8>>,
    /// What is not put back, because it or something in it is not captured on one side.
    pub skipped: BTreeMap<Vec<u8>, Omission>,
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
    pub fn decide(call: &Call, trees: &mut Trees, roots: Roots, paths: Option<&[Vec<u8>]>) -> Result<Self> {
        let mut reversal = Self::default();
        for Difference { path, old: before, new: after } in
            trees.compare(roots.before, roots.after, paths, &call.cancel)?
        {
            call.cancel.check()?;
            let now = trees.find(roots.now, &path)?;
            let is_named = paths.is_some_and(|paths| is_rule_file(&path) && paths.contains(&path));
            let omission = [now, after, before].into_iter().flatten().find_map(Node::omission);
            match (omission, before.map(Node::omission)) {
                // A new file that is ignored was never part of the change.
                (Some(Omission::Excluded), None) if after.and_then(Node::omission).is_some() => {}
                // Nobody knows what it held before, so it counts only if it is gone.
                (_, Some(Some(_))) if now.is_some() => {}
                (Some(why), _) => _ = reversal.skipped.insert(path, why),
                // Older rules could lay open a secret that is left where it is.
                (None, _) if is_rule_file(&path) && !is_named && now.is_some() && now != before => {
                    reversal.skipped.insert(path, Omission::ProtectedPath);
                }
                (None, _) => reversal.add(call, trees, path, [before, after, now])?,
            }
        }
        reversal.keep_occupied_folders(trees, roots)?;
        reversal.add_folders_above(trees, roots)?;
        if reversal.conflicts.is_empty() { Ok(reversal) } else { Err(reversal.conflict()) }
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
            self.steps.insert(path, Step { now, wanted });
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
        let current = on_disk(call, path)?;
        let (_, ours) =
            current.filter(|(node, _)| node.content() == Some(now)).ok_or_else(|| changed_meanwhile(call, path))?;
        let Some(merged) = makaio_patch::merge(&trees.store.read(after)?, &ours, &trees.store.read(before)?) else {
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
                None => {}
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
                Some(Node::Folder { .. }) => _ = self.steps.insert(path, Step { now, wanted: now }),
                Some(_) => self.clash(path)?,
                None => {
                    let wanted = trees.find(roots.before, &path)?;
                    self.steps.insert(path, Step { now, wanted });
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
