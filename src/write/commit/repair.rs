//! Brings a commit that was killed to one of its ends, without destroying what anyone has done since.
//!
//! A step is undone only if the disk shows just what that step could have left. The journal's progress goes down as the
//! steps are undone, so a repair that is killed too is taken up by the next.

use std::fs::File;
use std::io::{self, ErrorKind, Write};

use foldhash::HashSet;

use super::cleanup;
use super::disk::{Attempt, Cause, Disk, before_change, catching};
use super::journal::{self, Recorded};
use super::script::{Script, is_temporary_name};
use super::splice::Progress;
use super::step::{Step, open};
use crate::cancel::Cancel;
use crate::engine::Engine;
use crate::error::{IoContext, Result};
use crate::os::{Kind, Stat, read_range, stat_file};
use crate::path::AbsPath;
use crate::scope::host;
use crate::state::Slot;

const COMPARED_AT_ONCE: u64 = 1 << 20;

/// Repairs every abandoned journal. `slot` must hold no lock, and holds none afterwards.
pub fn repair(engine: &Engine, slot: &mut Slot, cancel: &Cancel) -> Result<()> {
    // Kills are rare, so a repair simply waits until no change at all is under way.
    slot.lock_everything(cancel)?;
    let _underway = engine.commits.begin()?;
    for number in slot.abandoned()? {
        let folder = slot.folder().clone();
        match slot.open_journal(number) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
            file => repair_journal(engine, slot, &file.at(&folder)?).at(&folder)?,
        }
        before_change().and_then(|()| slot.set_flag(number, false)).at(&folder)?;
    }
    slot.unlock();
    Ok(())
}

fn repair_journal(engine: &Engine, slot: &Slot, file: &File) -> io::Result<()> {
    let stat = stat_file(file)?;
    let bytes = read_range(file, 0..stat.size)?;
    let notes = match journal::decode(&bytes) {
        Recorded::Nothing => Vec::new(),
        Recorded::OtherVersion => {
            let (mut copy, path) = slot.create_kept(b"journal")?;
            copy.write_all(&bytes)?;
            vec![format!(
                "Its journal is from another version of this package, and was not replayed. It is kept as {path}."
            )]
        }
        Recorded::Script { script, progress } => {
            let disk = Disk::new(host::writable_folders());
            Repair { slot, script: &script, disk, left_alone: HashSet::default(), notes: Vec::new() }.run(
                file,
                progress,
                stat.modified,
            )?
        }
    };
    if !notes.is_empty() {
        engine.state.warn(format!("A process was killed while it changed files. {}", notes.join(" ")));
    }
    before_change().and_then(|()| file.set_len(0))
}

struct Repair<'a> {
    slot: &'a Slot,
    script: &'a Script<'a>,
    disk: Disk,
    left_alone: HashSet<&'a AbsPath>,
    notes: Vec<String>,
}

impl<'a> Repair<'a> {
    /// Returns what the user should be told.
    fn run(mut self, journal: &File, progress: usize, killed_at: i128) -> io::Result<Vec<String>> {
        let steps = &self.script.steps;
        let is_complete = progress == steps.len()
            || (progress + 1 == steps.len() && matches!(self.progress_of(&steps[progress]), Ok(Progress::Whole)));
        if is_complete {
            if progress < steps.len() {
                journal::set_progress(journal, steps.len())?;
            }
            self.notes.extend(
                cleanup::finish(&self.script.cleanups, &mut self.disk, Some(killed_at))
                    .err()
                    .map(|error| error.message),
            );
            return Ok(self.notes);
        }
        for (index, step) in steps.iter().enumerate().take(progress + 1).rev() {
            journal::set_progress(journal, index)?;
            if let Err(cause) = catching(|| self.undo(step, index == progress)) {
                self.leave(step, cause);
            }
        }
        Ok(self.notes)
    }

    /// Only the step that is in doubt may be half done. Any other is whole, unless someone has been at its file.
    fn undo(&mut self, step: &Step, is_in_doubt: bool) -> Attempt {
        if self.left_alone.contains(step.target()) {
            return Ok(());
        }
        match self.progress_of(step) {
            Ok(Progress::Untouched) => Ok(()),
            Ok(Progress::Partial)
                if !is_in_doubt && matches!(step, Step::CreateFile { .. } | Step::CopyFile { .. }) =>
            {
                Err(Cause::Changed)
            }
            Ok(_) => step.undo(&mut self.disk),
            // The step never ran, so whatever has its name is not ours.
            Err(Cause::Changed) if is_in_doubt && matches!(step, Step::Rename { .. }) => Ok(()),
            Err(cause) => Err(cause),
        }
    }

    /// How much of a step the disk shows. It is `Cause::Changed` if the disk shows anything else.
    fn progress_of(&mut self, step: &Step) -> Attempt<Progress> {
        let found = self.stat(step.target())?;
        let is = |kind| found.is_some_and(|stat| stat.kind == kind);
        Ok(match step {
            Step::CheckTree { .. } | Step::Delete { .. } => Progress::Untouched,
            Step::Truncate { len, .. } if found.is_some_and(|stat| stat.size == *len) => Progress::Whole,
            Step::Truncate { .. } => Progress::Untouched,
            Step::RemoveFolder { .. } if found.is_none() => Progress::Whole,
            // Its mode may still have to be put back.
            Step::RemoveFolder { .. } | Step::MakeFolder { .. } if is(Kind::Directory) => Progress::Partial,
            Step::MakeFolder { .. }
            | Step::CreateFile { .. }
            | Step::CreateLink { .. }
            | Step::CopyFile { .. }
            | Step::Rename { .. }
                if found.is_none() =>
            {
                Progress::Untouched
            }
            Step::CreateFile { path, bytes, .. } if is(Kind::File) => self.progress_of_bytes(path, 0, bytes)?,
            Step::CreateLink { path, target }
                if is(Kind::Symlink) && self.disk.parent(path)?.read_link(path.name())? == *target =>
            {
                Progress::Whole
            }
            Step::CopyFile { from, to } if is(Kind::File) => self.progress_of_copy(from, to)?,
            Step::Rename { from, to, expected } if self.stat(from)?.is_none() => {
                // A file that the plan also writes is checked by that step, and a set-aside one is nobody else's.
                let is_written =
                    self.script.steps.iter().any(|other| matches!(other, Step::Write { path, .. } if path == to));
                let is_checked = !is_written && !is_temporary_name(to.name());
                match expected.zip(found).filter(|(_, stat)| is_checked && stat.kind == Kind::File) {
                    Some((expected, stat)) if !expected.has_content_of(&stat) => return Err(Cause::Changed),
                    _ => Progress::Whole,
                }
            }
            Step::Write { path, splice, .. } if is(Kind::File) => splice.progress_in(&open(&mut self.disk, path)?)?,
            Step::Append { old_len, .. } if found.is_some_and(|stat| stat.size == *old_len) => Progress::Untouched,
            Step::Append { path, old_len, bytes } if found.is_some_and(|stat| stat.size > *old_len) => {
                self.progress_of_bytes(path, *old_len, bytes)?
            }
            Step::SetPermissions { after, .. } if found.is_some_and(|stat| stat.permissions == *after) => {
                Progress::Whole
            }
            Step::SetPermissions { before, .. } if found.is_some_and(|stat| stat.permissions == *before) => {
                Progress::Untouched
            }
            Step::SetFirstPermissions { permissions, .. }
                if found.is_some_and(|stat| stat.permissions == *permissions) =>
            {
                Progress::Whole
            }
            Step::SetFirstPermissions { .. } => Progress::Untouched,
            _ => return Err(Cause::Changed),
        })
    }

    fn stat(&mut self, path: &AbsPath) -> io::Result<Option<Stat>> {
        match self.disk.parent(path).and_then(|dir| dir.stat(path.name())) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            stat => stat.map(Some),
        }
    }

    /// For a file that should end with `bytes` from `start` on.
    fn progress_of_bytes(&mut self, path: &AbsPath, start: u64, bytes: &[u8]) -> Attempt<Progress> {
        let found = read_range(&open(&mut self.disk, path)?, start..start + bytes.len() as u64 + 1)?;
        match bytes.strip_prefix(&found[..]) {
            Some([]) => Ok(Progress::Whole),
            Some(_) => Ok(Progress::Partial),
            None => Err(Cause::Changed),
        }
    }

    fn progress_of_copy(&mut self, from: &AbsPath, to: &AbsPath) -> Attempt<Progress> {
        let (original, copy) = (open(&mut self.disk, from)?, open(&mut self.disk, to)?);
        let (whole, copied) = (stat_file(&original)?.size, stat_file(&copy)?.size);
        for start in (0..copied).step_by(COMPARED_AT_ONCE as usize) {
            let range = start..copied.min(start + COMPARED_AT_ONCE);
            if read_range(&original, range.clone())? != read_range(&copy, range)? {
                return Err(Cause::Changed);
            }
        }
        // Its mode and time are set last.
        let is_finished = stat_file(&copy)?.permissions == stat_file(&original)?.permissions & 0o777;
        Ok(if copied == whole && is_finished { Progress::Whole } else { Progress::Partial })
    }

    fn leave(&mut self, step: &'a Step, cause: Cause) {
        self.left_alone.insert(step.target());
        let path = match step {
            Step::Rename { from, to, .. } if is_temporary_name(to.name()) => from,
            _ => step.target(),
        };
        self.notes.push(match cause {
            Cause::Changed => format!("{path} has been changed since, so it was left alone."),
            other => format!("{path} could not be put back. {}", other.into_error(path).message),
        });
        self.notes.extend(keep_old_bytes(self.slot, step));
    }
}

/// Saves what a step that cannot be undone has replaced, and returns a sentence that says where.
pub fn keep_old_bytes(slot: &Slot, step: &Step) -> Option<String> {
    match step {
        Step::Rename { from, to, .. } => Some(format!("What was at {from} is kept as {to}.")),
        Step::Write { path, splice, .. } => {
            let old = splice.old.as_ref()?;
            let (mut file, kept) = slot.create_kept(path.name()).ok()?;
            file.write_all(old).ok()?;
            Some(match old.len() as u64 == splice.old_len {
                true => format!("Its earlier content is kept as {kept}."),
                false => {
                    format!("The {} bytes that it held from offset {} are kept as {kept}.", old.len(), splice.start)
                }
            })
        }
        _ => None,
    }
}
