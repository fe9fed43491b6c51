//! Brings a commit that was killed to one of its ends, or leaves it where the user has built on it.
//!
//! The journal's progress goes down as the steps are undone, so a repair that is killed too is taken up by the next.

use std::fs::File;
use std::io;

use foldhash::HashSet;

use super::evidence::Evidence;
use crate::path::AbsPath;
use crate::write::commit::cleanup;
use crate::write::commit::disk::{Attempt, Cause, catching};
use crate::write::commit::journal::{Interrupted, set_progress};
use crate::write::commit::kept::{Kept, abridged};
use crate::write::commit::script::is_temporary_name;
use crate::write::commit::splice::SpliceState;
use crate::write::commit::step::{Step, rename};

pub struct Replay<'a> {
    pub commit: &'a Interrupted<'a>,
    pub journal: &'a File,
    pub evidence: Evidence<'a>,
    pub kept: Kept,
}

impl Replay<'_> {
    /// `touched` is a file that has been changed since the kill. Returns the sentences that the user should hear.
    pub fn run(mut self, touched: Option<&AbsPath>) -> io::Result<Vec<String>> {
        let steps = &self.commit.script.steps[self.commit.progress..];
        let is_complete = steps.iter().all(|step| matches!(self.evidence.progress_of(step), Ok(SpliceState::Whole)));
        let mut sentences = match touched {
            // Once someone else has done the steps that were left, what we set aside may be all that there is of it.
            _ if is_complete && (steps.is_empty() || touched.is_none()) => self.finish()?,
            Some(touched) => self.leave_half_made(touched),
            None => self.take_back()?,
        };
        sentences.extend(self.kept.sentences());
        Ok(sentences)
    }

    fn finish(&mut self) -> io::Result<Vec<String>> {
        let Interrupted { script, version, progress, time } = self.commit;
        if *progress < script.steps.len() {
            set_progress(self.journal, *version, script.steps.len())?;
        }
        Ok(match cleanup::finish(&script.cleanups, &mut self.evidence.disk, Some(*time)) {
            Err(error) => vec![error.message],
            Ok(()) => Vec::from_iter(self.evidence.disk.has_begun.then(|| "That change is now finished.".into())),
        })
    }

    fn take_back(&mut self) -> io::Result<Vec<String>> {
        let Interrupted { script, version, progress, .. } = self.commit;
        let (mut left_alone, mut failures) = (HashSet::default(), Vec::new());
        for (index, step) in script.steps.iter().enumerate().take(progress + 1).rev() {
            set_progress(self.journal, *version, index)?;
            if left_alone.contains(step.target()) {
                continue;
            }
            let Err(cause) = catching(|| self.undo(step, index == *progress)) else { continue };
            left_alone.insert(step.target());
            let path = match step {
                Step::Rename { from, to, .. } if is_temporary_name(to.name()) => from,
                _ => step.target(),
            };
            failures.push(match cause {
                Cause::Changed => format!("{path} has been changed since, so it was left alone."),
                other => format!("{path} could not be put back. {}", other.into_error(path).message),
            });
            self.kept.add_replaced_by(step);
        }
        let done = self.evidence.disk.has_begun.then(|| "That change was taken back.".into());
        Ok(done.into_iter().chain(abridged(failures)).collect())
    }

    /// Only the step that is in doubt may be half done. Any other is whole, unless someone has been at its file.
    fn undo(&mut self, step: &Step, is_in_doubt: bool) -> Attempt {
        match self.evidence.progress_of(step) {
            Ok(SpliceState::Untouched) => Ok(()),
            Ok(SpliceState::Partial)
                if !is_in_doubt && matches!(step, Step::CreateFile { .. } | Step::CopyFile { .. }) =>
            {
                Err(Cause::Changed)
            }
            Ok(_) => step.undo(&mut self.evidence.disk),
            // The step never ran, so whatever has its name is not ours.
            Err(Cause::Changed) if is_in_doubt && matches!(step, Step::Rename { .. }) => Ok(()),
            Err(cause) => Err(cause),
        }
    }

    /// The user has gone on from what the kill left, and may have committed it. So each whole file stays as it is.
    fn leave_half_made(&mut self, touched: &AbsPath) -> Vec<String> {
        let Interrupted { script, progress, .. } = self.commit;
        let pending: HashSet<_> = script.steps[*progress..].iter().flat_map(Step::names).map(|name| name.0).collect();
        let (mut has_had_effect, mut failures) = (false, Vec::new());
        for (index, step) in script.steps.iter().enumerate().take(progress + 1).rev() {
            let shown = self.evidence.progress_of(step);
            if index == *progress && matches!(shown, Ok(SpliceState::Untouched)) {
                continue;
            }
            has_had_effect = true;
            if let Step::Rename { from, to, .. } = step {
                if is_temporary_name(to.name()) && matches!(self.evidence.stat(to), Ok(Some(_))) {
                    // One that was on its way elsewhere, or about to be replaced, is missed. One that was deleted is not.
                    let is_missed = pending.contains(to) || (index < *progress && pending.contains(from));
                    if !is_missed || rename(&mut self.evidence.disk, to, from).is_err() {
                        self.kept.add_set_aside(from, to);
                    }
                }
                continue;
            }
            self.kept.add_replaced_by(step);
            if shown.is_ok_and(|shown| self.is_torn(step, shown, index == *progress))
                && let Err(cause) = catching(|| step.undo(&mut self.evidence.disk))
            {
                failures.push(format!("{} is torn. {}", step.target(), cause.into_error(step.target()).message));
            }
        }
        let summary =
            has_had_effect.then(|| format!("{touched} has been changed since, so whole files stay as they are."));
        summary.into_iter().chain(abridged(failures)).collect()
    }

    /// Whether the step has left something that nobody would have made on purpose.
    fn is_torn(&mut self, step: &Step, shown: SpliceState, is_in_doubt: bool) -> bool {
        match (step, shown) {
            // Where lengths differ, no edit gives a mix of the two versions at their own offsets.
            (Step::Write { splice, .. }, SpliceState::Partial) if splice.old_len != splice.new_len => true,
            (
                Step::Write { .. } | Step::Append { .. } | Step::CreateFile { .. } | Step::CopyFile { .. },
                SpliceState::Partial,
            ) => is_in_doubt && !self.evidence.was_touched(step.target()),
            (Step::CreateStored { .. }, SpliceState::Partial) => true,
            (Step::CreateFile { path, .. }, _) => is_temporary_name(path.name()),
            _ => false,
        }
    }
}
