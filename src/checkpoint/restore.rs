//! Takes a change back, as one plan.

use std::sync::Arc;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::changes::{ChangedFile, changed_meanwhile, describe, read_version};
use super::memo::Memo;
use super::reversal::{Reversal, Roots, Step};
use super::store::Id;
use super::transaction::{OmittedPath, Transaction, omitted_paths};
use super::tree::{Node, folders_above};
use crate::call::Call;
use crate::error::{Error, IoContext, Reason, Result};
use crate::os::{Kind, has_other_names};
use crate::scope::WritablePath;
use crate::write::{self, Change, Changing, Content, OWNER, Plan, Rewrite};

/// How often it starts over because a file changed between the scan and the plan.
const MOST_ATTEMPTS: usize = 4;

#[derive(JsonSchema, Serialize)]
pub struct Restored {
    files: Vec<ChangedFile>,
    /// `None` after a dry run.
    redo: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<OmittedPath>,
}

/// What is saved before a restore.
#[derive(Clone, Copy, PartialEq)]
enum Redo {
    /// For a dry run.
    None,
    Whole,
    /// For a workspace that has outgrown the store. All else counts as excluded.
    OnlyReplaced,
}

impl Transaction<'_> {
    /// Takes back the change from `before` to `after`, or else all that has changed since `before`.
    pub fn take_back(
        &mut self,
        before: &str,
        after: Option<&str>,
        paths: Option<&[Vec<u8>]>,
        is_dry_run: bool,
    ) -> Result<Restored> {
        let (before, after) =
            (self.find(before)?.id, after.map(|after| self.find(after)).transpose()?.map(|record| record.id));
        let (mut attempts, mut redo) = (1..MOST_ATTEMPTS, if is_dry_run { Redo::None } else { Redo::Whole });
        loop {
            let error = match self.attempt(before, after, paths, redo) {
                Err(error) if attempts.next().is_some() => error,
                outcome => return outcome,
            };
            match error.reason() {
                Reason::CheckpointTooLarge if redo == Redo::Whole => redo = Redo::OnlyReplaced,
                // Reading every file again stores anew whatever of the damaged content the disk still has.
                Reason::CheckpointDamaged if attempts.start == 2 => *self.memo = Some(Memo::default()),
                _ if write::was_overtaken(&error) => {}
                _ => return Err(error),
            }
        }
    }

    fn attempt(&mut self, before: Id, after: Option<Id>, paths: Option<&[Vec<u8>]>, redo: Redo) -> Result<Restored> {
        let label = Some(if after.is_some() { "Before undo" } else { "Before restore" }.into());
        let (before_root, after_root) = (self.root_of(before)?, after.map(|id| self.root_of(id)).transpose()?);
        let mut current = self.scan(redo == Redo::Whole)?;
        let roots = Roots { before: before_root, after: after_root.unwrap_or(current.root), now: current.root };
        let reversal = Reversal::decide(self.call, &mut current.trees, roots, paths)?;
        if redo == Redo::OnlyReplaced {
            current.store_only(reversal.steps.iter().map(|(path, step)| (&path[..], step.now)), self.new_intake())?;
            // What it knows of the other files is not in this checkpoint.
            *self.memo = None;
        }

        let (is_dry_run, in_use) = (redo == Redo::None, Vec::from_iter(after.into_iter().chain([before])));
        let redo =
            (!is_dry_run).then(|| self.record(&mut current, label, &in_use)).transpose()?.map(|(record, _)| record.id);
        let applied = write::apply(self.call, &Restore { transaction: self, reversal: &reversal, is_dry_run });
        // It is the only way back from a change that could not be undone.
        if let Some(error) = applied.as_ref().err().filter(|error| error.reason() != Reason::OutcomeUnknown) {
            let _ = self.drop_where(|record| Some(record.id) == redo);
            if write::was_overtaken(error) {
                // What it took for unchanged may not be.
                *self.memo = Some(Memo::default());
            }
        }
        let skipped = omitted_paths(reversal.skipped.into_iter().collect());
        Ok(Restored { files: applied?, redo: redo.map(|id| id.to_string()), skipped })
    }
}

struct Restore<'a> {
    transaction: &'a Transaction<'a>,
    reversal: &'a Reversal,
    is_dry_run: bool,
}

impl Restore<'_> {
    /// The outermost folder above `path` that is to be made. Its lock covers all that goes into it.
    fn new_folder_above<'p>(&self, path: &'p [u8]) -> Option<&'p [u8]> {
        let is_made =
            |step: &Step| step.wanted.and_then(Node::folder).is_some() && step.now.and_then(Node::folder).is_none();
        folders_above(path).find(|folder| self.reversal.steps.get(*folder).is_some_and(is_made))
    }

    /// Returns the file's summary, and the bytes that it has and is to have. The lock is held by now, and the real bytes
    /// are checked against the scan: nothing is replaced unless the redo checkpoint can give it back.
    fn load(
        &self,
        call: &Call,
        name: &[u8],
        path: &WritablePath,
        step: &Step,
    ) -> Result<(Option<ChangedFile>, [Vec<u8>; 2])> {
        let is_file = step.now.and_then(Node::content).is_some();
        let old = if is_file { read_version(call, path)? } else { None };
        let is_as_scanned = match step.now {
            Some(Node::Folder { .. }) => path.kind() == Some(Kind::Directory),
            now => old.as_ref().map(|old| old.0) == now,
        };
        if !is_as_scanned {
            return Err(changed_meanwhile(call, name));
        }
        let at = |error: Error| error.advise(&format!("It is that of {}.", path.given())).at(path.given());
        if !self.is_dry_run {
            self.transaction.stored(step.now).map_err(at)?;
        }
        let new = match step.wanted.and_then(Node::content).and_then(|id| self.reversal.merged.get(&id)) {
            Some(merged) => step.wanted.zip(Some(merged.clone())),
            None => self.transaction.stored(step.wanted).map_err(at)?,
        };
        describe(call, name, old, new, None)
    }
}

fn resolve(call: &Call, path: &[u8], above: Option<&WritablePath>) -> Result<WritablePath> {
    call.scope.resolve_for_restore(&call.scope.cwd().join(path), above).map(WritablePath::closed)
}

/// A file is changed in place, which keeps its owner and its watchers. It is replaced if that would change it under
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
    type Targets<'a>
        = Vec<WritablePath>
    where
        Self: 'a;
    type Report = Vec<ChangedFile>;

    fn is_dry_run(&self) -> bool {
        self.is_dry_run
    }

    fn targets(&self, call: &Call) -> Result<Vec<WritablePath>> {
        let steps = self.reversal.steps.iter().filter(|(name, _)| self.new_folder_above(name).is_none());
        steps.map(|(name, _)| call.cancel.check().and_then(|()| resolve(call, name, None))).collect()
    }

    fn plan(&self, call: &Call, targets: Vec<WritablePath>) -> Result<(Plan, Vec<ChangedFile>)> {
        let (mut targets, mut new_folders) = (targets.into_iter(), HashMap::<&[u8], WritablePath>::default());
        let (mut changes, mut files) = (Vec::new(), Vec::new());
        for (name, step) in &self.reversal.steps {
            call.cancel.check()?;
            let path = match self.new_folder_above(name) {
                Some(above) => resolve(call, name, Some(&new_folders[above]))?,
                None => targets.next().expect("each other step has a target"),
            };
            let (file, [old, new]) = self.load(call, name, &path, step)?;
            files.extend(file);
            let new = Arc::new(new);
            let content = match (step.now, step.wanted) {
                (Some(Node::Folder { .. }), Some(Node::Folder { permissions, .. })) => {
                    changes.push(Change::Update { path, to: None, rewrite: None, permissions: Some(permissions) });
                    continue;
                }
                (Some(Node::File { permissions: before, .. }), Some(Node::File { permissions, .. }))
                    if can_change_in_place(&path, permissions)? =>
                {
                    let rewrite = (old != *new).then(|| Rewrite { old: Some(Arc::new(old)), new });
                    let permissions = (permissions != before).then_some(permissions);
                    changes.push(Change::Update { path, to: None, rewrite, permissions });
                    continue;
                }
                (_, Some(Node::File { permissions, .. })) => Some(Content::ExactFile { bytes: new, permissions }),
                (_, Some(Node::Folder { permissions, .. })) => Some(Content::Folder { permissions }),
                (_, Some(Node::Link { .. })) => Some(Content::Link { target: new }),
                (_, None | Some(Node::Omitted(_))) => None,
            };
            if let Some(now) = step.now {
                if let Node::Folder { permissions, .. } = now
                    && permissions & OWNER != OWNER
                {
                    let permissions = Some(permissions | OWNER);
                    changes.push(Change::Update { path: path.clone(), to: None, rewrite: None, permissions });
                }
                changes.push(Change::Remove { path: path.clone(), was_read: now.folder().is_none() });
            }
            if let Some(content) = content {
                // Where names ignore case, the path may have found an entry that goes, and that is spelled otherwise.
                let path = path.respelled_as(&path).unwrap_or(path);
                if matches!(content, Content::Folder { .. }) {
                    new_folders.insert(name, path.clone());
                }
                changes.push(Change::Create { path, content });
            }
        }
        Ok((Plan { changes, encoding: None }, files))
    }
}
