//! Turns the steps of a reversal into one plan. It holds the content of few files, however many there are.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::changes::{ChangedFile, Version, describe, read_version, stored};
use super::reversal::{PathChange, Reversal};
use super::store::{Id, Store};
use super::tree::{Node, folders_above};
use crate::call::Call;
use crate::error::{Error, IoContext, Reason, Result};
use crate::os::{Kind, Owner, has_other_names};
use crate::scope::WritablePath;
use crate::write::{Change, Changing, Content, OWNER, Plan, Rewrite, StoredFile};

/// Changing a file in place takes both of its versions, in memory and in the journal. Past this, files are replaced.
const MOST_HELD: usize = 32 << 20;

pub struct Restore<'a> {
    pub store: Rc<Store>,
    pub reversal: &'a Reversal,
    pub is_dry_run: bool,
    /// Whether the store must be able to give back what is replaced.
    pub has_redo: bool,
    /// What the last plan was to change.
    pub files: RefCell<Vec<ChangedFile>>,
    /// The paths that the last plan found to be no longer as they were scanned.
    pub changed: RefCell<Vec<Vec<u8>>>,
}

impl<'a> Restore<'a> {
    pub fn new(store: &Store, reversal: &'a Reversal, is_dry_run: bool, has_redo: bool) -> Self {
        let (files, changed) = Default::default();
        Self { store: Rc::new(store.clone()), reversal, is_dry_run, has_redo, files, changed }
    }

    /// The outermost folder above `path` that is to be made. Its lock covers all that goes into it.
    fn new_folder_above<'p>(&self, path: &'p [u8]) -> Option<&'p [u8]> {
        let is_made = |step: &PathChange| {
            step.wanted.and_then(Node::folder).is_some() && step.now.and_then(Node::folder).is_none()
        };
        folders_above(path).find(|folder| self.reversal.steps.get(*folder).is_some_and(is_made))
    }

    /// The versions that a path has and is to have, or `None` if it has changed. The lock is held by now, and the real
    /// bytes are checked against the scan: nothing is replaced unless the redo checkpoint can give it back.
    fn load(&self, call: &Call, path: &WritablePath, step: &PathChange) -> Result<Option<[Option<Version>; 2]>> {
        let scanned = step.now.filter(|node| node.content().is_some());
        let old = scanned.map_or(Ok(None), |node| read_version(call, path, node))?;
        let is_as_scanned = match step.now {
            Some(Node::Folder { .. }) => path.kind() == Some(Kind::Directory),
            // Where names ignore case, the path may find an entry that another step removes.
            None => true,
            now => old.as_ref().map(|old| old.node) == now,
        };
        if !is_as_scanned {
            return Ok(None);
        }
        if self.has_redo && scanned.and_then(Node::content).is_some_and(|id| !self.store.has_intact(id)) {
            return Err(self.store.damaged());
        }
        let merged = step.wanted.and_then(|node| Some((node, self.reversal.merged.get(&node.content()?)?)));
        let new = match merged {
            Some((node, bytes)) => Some(Version { node, bytes: Some(bytes.clone()) }),
            None => stored(&self.store, step.wanted)?,
        };
        Ok(Some([old, new]))
    }

    /// The content is read once now, which proves it whole, and once more as it is written.
    fn stored_file(&self, id: Id, bytes: Option<Vec<u8>>, permissions: u32, owner: Option<Owner>) -> Result<Content> {
        let (len, hash) = match &bytes {
            Some(bytes) => (bytes.len() as u64, xxh3_64(bytes)),
            None => {
                let mut hasher = Xxh3Default::new();
                self.store.stream(id, &mut |piece| {
                    hasher.update(piece);
                    Ok(())
                })?;
                (self.store.size_of(id)?, hasher.digest())
            }
        };
        let (store, merged) = (self.store.clone(), bytes.filter(|_| self.reversal.merged.contains_key(&id)));
        let stream = Box::new(move |sink: &mut dyn FnMut(&[u8]) -> Result<()>| match &merged {
            Some(bytes) => sink(bytes),
            None => store.stream(id, sink),
        });
        Ok(Content::Stored(StoredFile { len, hash, permissions, owner, stream }))
    }
}

fn resolve(call: &Call, path: &[u8], above: Option<&WritablePath>) -> Result<WritablePath> {
    call.scope.resolve_for_restore(&call.scope.cwd().join(path), above).map(WritablePath::closed)
}

/// A file is changed in place, which keeps its identity and its watchers. It is replaced if that would change it under
/// another name too, if it is not to be written, or if it may be running.
fn can_change_in_place(path: &WritablePath, permissions: u32) -> Result<bool> {
    const OWNER_WRITES: u32 = 0o200;
    const EXECUTABLE: u32 = 0o6111;
    let (file, stat) = path.open()?;
    let is_writable = stat.permissions & permissions & OWNER_WRITES != 0 && path.check_permission().is_ok();
    Ok(is_writable
        && (cfg!(windows) || (stat.permissions | permissions) & EXECUTABLE == 0)
        && !has_other_names(&file).at(path.given())?)
}

impl Changing for Restore<'_> {
    /// For each step that is in no new folder, its path, and then the one that its file moves to, if it has one.
    type Targets<'a>
        = Vec<WritablePath>
    where
        Self: 'a;
    type Report = ();

    fn is_dry_run(&self) -> bool {
        self.is_dry_run
    }

    fn targets(&self, call: &Call) -> Result<Vec<WritablePath>> {
        let names = self.reversal.steps.keys().filter(|name| self.new_folder_above(name).is_none());
        let names = names.flat_map(|name| [name].into_iter().chain(self.reversal.moved_aside.get(name)));
        names.map(|name| call.cancel.check().and_then(|()| resolve(call, name, None))).collect()
    }

    fn plan(&self, call: &Call, targets: Vec<WritablePath>) -> Result<(Plan, ())> {
        let (mut targets, mut new_folders) = (targets.into_iter(), HashMap::<&[u8], (WritablePath, _)>::default());
        let (mut changes, mut files, mut changed, mut held) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (name, step) in &self.reversal.steps {
            call.cancel.check()?;
            let (path, owner) = match self.new_folder_above(name).map(|above| new_folders.get(above)) {
                Some(Some((above, owner))) => (resolve(call, name, Some(above))?, *owner),
                // That folder's path has changed.
                Some(None) => continue,
                None => {
                    let path = targets.next().expect("each other step has a target");
                    path.owner_to_keep().map(|owner| (path, owner))?
                }
            };
            let aside = self.reversal.moved_aside.get(name).and_then(|_| targets.next());
            let naming = |error: Error| match error.path() {
                None if error.reason() == Reason::CheckpointDamaged => {
                    error.advise(&format!("It is that of {}. Nothing was changed.", path.given())).at(path.given())
                }
                _ => error,
            };
            let Some(versions) = self.load(call, &path, step).map_err(naming)? else {
                changed.push(name.clone());
                continue;
            };
            let (file, [old, new]) = describe(call, name, versions, None)?;
            files.extend(file);
            let size = old.as_ref().zip(new.as_ref()).map(|(old, new)| old.len() + new.len());
            let content = match (step.now, step.wanted) {
                (Some(Node::Folder { .. }), Some(Node::Folder { permissions, .. })) => {
                    changes.push(Change::Update { path, to: None, rewrite: None, permissions: Some(permissions) });
                    continue;
                }
                (Some(Node::File { id: had, permissions: before }), Some(Node::File { id, permissions }))
                    if aside.is_none()
                        && (had == id || size.is_some_and(|size| held + size <= MOST_HELD))
                        && can_change_in_place(&path, permissions)? =>
                {
                    let bytes = old.zip(new).filter(|_| had != id);
                    held += size.filter(|_| had != id).unwrap_or(0);
                    let rewrite = bytes.map(|(old, new)| Rewrite { old: Some(Arc::new(old)), new: Arc::new(new) });
                    let permissions = (permissions != before).then_some(permissions);
                    changes.push(Change::Update { path, to: None, rewrite, permissions });
                    continue;
                }
                (_, Some(Node::File { id, permissions })) => {
                    Some(self.stored_file(id, new, permissions, owner).map_err(naming)?)
                }
                (_, Some(Node::Folder { permissions, .. })) => Some(Content::Folder { permissions, owner }),
                (_, Some(Node::Link { .. })) => {
                    Some(Content::Link { target: Arc::new(new.unwrap_or_default()), owner })
                }
                (_, None | Some(Node::Omitted(_))) => None,
            };
            changes.extend(step.now.map(|now| vacate(&path, now, aside)).into_iter().flatten());
            if let Some(content) = content {
                // Where names ignore case, the path may have found an entry that goes, and that is spelled otherwise.
                let path = path.respelled_as(&path).unwrap_or(path);
                if matches!(content, Content::Folder { .. }) {
                    new_folders.insert(name, (path.clone(), owner));
                }
                changes.push(Change::Create { path, content });
            }
        }
        let first_changed = changed.first().map(|name| Error::content_changed(&call.scope.cwd().join(name)));
        self.files.replace(files);
        self.changed.replace(changed);
        first_changed.map_or(Ok((Plan { changes, encoding: None }, ())), Err)
    }
}

/// The changes that free a path, which holds `now`.
fn vacate(path: &WritablePath, now: Node, aside: Option<WritablePath>) -> impl Iterator<Item = Change> {
    let update = |to, permissions| Change::Update { path: path.clone(), to, rewrite: None, permissions };
    let opening = match now {
        Node::Folder { permissions, .. } if permissions & OWNER != OWNER => {
            Some(update(None, Some(permissions | OWNER)))
        }
        _ => None,
    };
    let leaving = match aside {
        Some(aside) => update(Some(Box::new(aside)), None),
        None => Change::Remove { path: path.clone(), was_read: now.folder().is_none() },
    };
    opening.into_iter().chain([leaving])
}
