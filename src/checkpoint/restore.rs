//! Takes a change back, and saves what that replaces. It starts over, or does less and says so, when files keep changing.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::changes::ChangedFile;
use super::current::{Current, resolve};
use super::hidden::Sizes;
use super::memo::Memo;
use super::restore_plan::Restore;
use super::reversal::{PathChange, Request, Reversal};
use super::store::Id;
use super::transaction::{Checkpoint, OmittedPath, Transaction, omitted_paths};
use super::tree::{Node, Omission, Trees};
use crate::error::{Error, Reason, Result};
use crate::write;

/// The first change that gets in the way has it look at the workspace again. Each later one costs an attempt, and those
/// paths are then left alone.
const MOST_ATTEMPTS: usize = 16;

#[derive(JsonSchema, Serialize)]
pub struct Restored {
    files: Vec<ChangedFile>,
    /// `None` after a dry run, or if none was wanted.
    redo: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<OmittedPath>,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub paths: Option<&'a [Vec<u8>]>,
    pub is_dry_run: bool,
    pub wants_redo: bool,
}

/// What is saved before a restore.
#[derive(Clone, Copy, PartialEq)]
enum Redo {
    None,
    Whole,
    /// For a workspace that has outgrown the store. All else counts as excluded.
    OnlyReplaced,
}

/// One restore or undo, with what its attempts have learned.
struct Job<'a> {
    before: Checkpoint,
    after: Option<Checkpoint>,
    options: Options<'a>,
    redo: Redo,
    left_alone: BTreeMap<Vec<u8>, Omission>,
    /// The paths that were found changed in the last attempt.
    changed: Vec<Vec<u8>>,
    /// All that it was to change, once it has deleted files to make room.
    planned: Option<Vec<ChangedFile>>,
}

impl<'a> Transaction<'a> {
    /// Takes back the change from `before` to `after`, or else all that has changed since `before`.
    pub fn take_back(&mut self, before: &str, after: Option<&str>, options: Options) -> Result<Restored> {
        let (before, after) = (self.open(before)?, after.map(|after| self.open(after)).transpose()?);
        let (mut trees, mut left_alone) = (Trees::new(&self.store), BTreeMap::new());
        for (path, why) in self.spared_since(before.time).filter(|_| after.is_none()) {
            let is_discarded = why == Omission::FileTooLarge && !options.wants_redo;
            if !is_discarded && trees.find(before.manifest.root, &path)?.is_none() {
                left_alone.insert(path, why);
            }
        }
        let redo = if options.wants_redo && !options.is_dry_run { Redo::Whole } else { Redo::None };
        let mut job = Job { before, after, options, redo, left_alone, changed: Vec::new(), planned: None };
        let (mut attempts, mut was_overtaken, mut was_damaged) = (1..MOST_ATTEMPTS, false, false);
        loop {
            let had_made_room = job.planned.is_some();
            let error = match self.attempt(&mut job) {
                Err(error) if attempts.next().is_some() => error,
                outcome => return outcome.map_err(|error| job.explain(error)),
            };
            match error.reason() {
                Reason::CheckpointTooLarge | Reason::DiskFull if job.redo == Redo::Whole => {
                    job.redo = Redo::OnlyReplaced
                }
                Reason::DiskFull if job.planned.is_some() && !had_made_room => {}
                // Reading every file again stores anew whatever of the damaged content the disk still has.
                Reason::CheckpointDamaged if !std::mem::replace(&mut was_damaged, true) => {
                    *self.memo = Some(Memo::default())
                }
                _ if write::was_overtaken(&error) => {
                    let changed = self.changed_paths(std::mem::take(&mut job.changed), &error);
                    // What it took for unchanged is not.
                    changed.iter().for_each(|path| self.memo().doubt(path));
                    if std::mem::replace(&mut was_overtaken, true) {
                        job.left_alone.extend(changed.into_iter().map(|path| (path, Omission::ContentChanged)));
                    }
                }
                _ => return Err(job.explain(error)),
            }
        }
    }

    /// Those that a plan has noted, or else the one that the error is about.
    fn changed_paths(&self, mut noted: Vec<Vec<u8>>, error: &Error) -> Vec<Vec<u8>> {
        let root = self.call.scope.cwd();
        let named = error.path().and_then(|path| root.resolve(path.as_bytes()).ok());
        noted.extend(named.filter(|path| root.holds(path) && path != root).map(|path| path.after(root.len()).to_vec()));
        noted
    }

    fn attempt(&mut self, job: &mut Job) -> Result<Restored> {
        let mut current = self.scan(job.redo == Redo::Whole)?;
        refuse_globs(job, &mut current)?;
        let reversal = self.decide(job, &mut current)?;
        let redo = self.save_redo(job, &mut current, &reversal)?;
        drop(current);
        let Options { is_dry_run, wants_redo, .. } = job.options;
        // On a full disk this has to wait until the restore has made room.
        let has_spared = is_dry_run || self.spare(&reversal.spared).is_ok();
        let restore = Restore::new(&self.store, &reversal, is_dry_run, redo.is_some());
        if let Err(error) = write::apply(self.call, &restore) {
            job.changed = restore.changed.take();
            // It is the only way back from a change that could not be undone.
            if error.reason() != Reason::OutcomeUnknown {
                let _ = self.drop_where(|record| Some(record.id) == redo);
            }
            if error.reason() == Reason::DiskFull
                && !wants_redo
                && job.planned.is_none()
                && self.make_room(&reversal)?
            {
                job.planned = Some(restore.files.take());
            }
            return Err(error);
        }
        if !has_spared && let Err(error) = self.spare(&reversal.spared) {
            self.call.engine.state.warn(format!("A later restore may not skip what this one did. {}", error.message));
        }
        let files = job.planned.take().unwrap_or_else(|| restore.files.take());
        drop(restore);
        Ok(Restored {
            files,
            redo: redo.map(|id| id.to_string()),
            skipped: omitted_paths(reversal.skipped.into_iter().collect()),
        })
    }

    fn decide(&self, job: &Job, current: &mut Current) -> Result<Reversal> {
        let (Job { before, left_alone, options: Options { paths, wants_redo, .. }, .. }, largest) =
            (job, self.owner.limits.max_file_size);
        // A file that no redo may hold is deleted only for a caller who wants none.
        let largest_new = match &job.after {
            Some(_) => 0,
            None if *wants_redo => largest,
            None => u64::MAX,
        };
        for checkpoint in [before].into_iter().chain(&job.after) {
            current.add_hidden(checkpoint.manifest.root, *paths, Sizes { largest, largest_new })?;
        }
        let (after, metadata_after) = match &job.after {
            Some(after) => {
                (current.tree_with_hidden(before.manifest.root, after, *paths)?, after.manifest.metadata.clone())
            }
            None => (current.root, Some(current.metadata.clone())),
        };
        Reversal::decide(current, &Request { before, after, metadata_after, paths: *paths, left_alone })
    }

    fn save_redo(&mut self, job: &Job, current: &mut Current, reversal: &Reversal) -> Result<Option<Id>> {
        match job.redo {
            Redo::None => return Ok(None),
            Redo::Whole => {}
            Redo::OnlyReplaced => {
                current
                    .store_only(reversal.steps.iter().map(|(path, step)| (&path[..], step.now)), self.new_intake())?;
                // What it knows of the other files is not in this checkpoint.
                *self.memo = None;
            }
        }
        let label = if job.after.is_some() { "Before undo" } else { "Before restore" };
        let in_use: Vec<Id> = job.after.iter().chain([&job.before]).map(|checkpoint| checkpoint.id).collect();
        self.record(current, Some(label.into()), &in_use).map(|(record, _)| Some(record.id))
    }

    /// Deletes the files that are to go, and those that are to shrink. Each deletion by itself needs no journal, and so
    /// no space. Says whether it deleted any.
    fn make_room(&self, reversal: &Reversal) -> Result<bool> {
        let mut has_deleted = false;
        for (path, &PathChange { now, wanted }) in &reversal.steps {
            let size = resolve(self.call, path)?.map_or(Ok(0), |resolved| resolved.stat().map(|stat| stat.size))?;
            let frees_space = match wanted.and_then(Node::content) {
                Some(id) => !reversal.merged.contains_key(&id) && self.store.size_of(id)? < size,
                None => true,
            };
            if now.and_then(Node::content).is_some() && frees_space && !reversal.moved_aside.contains_key(path) {
                let mut deletion = Reversal::default();
                deletion.steps.insert(path.clone(), PathChange { now, wanted: None });
                has_deleted |= write::apply(self.call, &Restore::new(&self.store, &deletion, false, false)).is_ok();
            }
        }
        Ok(has_deleted)
    }
}

/// A glob among the paths would restore nothing, and pass for a success.
fn refuse_globs(job: &Job, current: &mut Current) -> Result<()> {
    for path in job.options.paths.into_iter().flatten().filter(|path| path.contains(&b'*') || path.contains(&b'{')) {
        if current.trees.find(job.before.manifest.root, path)?.or(current.trees.find(current.root, path)?).is_none() {
            let message = format!(
                "No file is named {:.200}. paths takes files and folders, not globs.",
                String::from_utf8_lossy(path)
            );
            return Err(Error::invalid(Reason::InvalidPath, message));
        }
    }
    Ok(())
}

impl Job<'_> {
    fn explain(&self, mut error: Error) -> Error {
        if self.planned.is_some() {
            error.message = error.message.replace(" Nothing was changed.", "");
            return error
                .advise("Files that were to go or to be put back are already deleted, to make room. Restore again.");
        }
        match error.reason() {
            Reason::CheckpointTooLarge | Reason::DiskFull if self.options.wants_redo => error
                .advise("There is no room to save what this would replace. Pass redo: false to discard that for good."),
            _ => error,
        }
    }
}
