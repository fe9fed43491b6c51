//! Applies a plan entirely, or puts everything back.
//!
//! `script` turns the plan into a list of `step`s, with every temporary name chosen in advance. Each step can be undone
//! from what it holds. Only once all have worked does `cleanup` do what cannot be undone: it deletes what was removed,
//! which waited under a temporary name until then.
//!
//! The script is written to the `journal` before its first step, and so is each step's number before it is taken. After
//! a kill, `repair` goes back from there with the same undoing, or on with the same cleanup. What cannot be put
//! back is `kept`.

mod cleanup;
mod disk;
mod journal;
mod kept;
mod repair;
mod script;
mod splice;
mod step;
#[cfg(test)]
mod tests;

use std::io::ErrorKind;

use foldhash::HashSet;

use self::disk::{Cause, Disk, catching};
use self::journal::Journal;
use self::kept::Kept;
pub use self::repair::{Repaired, is_still_waiting, repair};
use self::script::Script;
pub use self::script::is_temporary_name;
pub use self::step::OWNER;
use super::plan::{Change, Plan};
use crate::call::Call;
use crate::clock;
use crate::error::{Code, Error, Reason, Result};
use crate::scope::WritableFolders;
use crate::state::Slot;

/// The caller holds the plan's locks, in `slot` if there is a state folder.
pub fn commit(call: &Call, mut plan: Plan, mut slot: Option<&mut Slot>) -> Result<()> {
    let _underway = call.engine.commits.begin()?;
    let mut disk = Disk::new(WritableFolders::take(plan.paths_mut()));
    // Whether a rename can be made shows only when it is tried. The script is then written again without it.
    let mut unrenamable = HashSet::default();
    loop {
        let (script, owners) = Script::write(&plan, &unrenamable, &mut disk)?;
        call.cancel.check()?;
        let mut journal = Journal::begin(slot.as_deref_mut().filter(|_| !script.is_atomic()), &script)?;
        let Err((failed, cause)) = perform(&script, &mut disk, &mut journal) else {
            return cleanup::finish(&script.cleanups, &mut disk, None);
        };

        let mut damaged = Vec::new();
        for index in (0..failed + usize::from(disk.has_begun)).rev() {
            // The failure may have been a lack of handles, and going back must not meet it too.
            disk.close_all();
            // Undoing goes on without the journal, since the files matter more.
            let _ = catching(|| Ok(journal.advance(index)?));
            if catching(|| script.steps[index].undo(&mut disk)).is_err() {
                damaged.push(index);
            }
        }
        let blamed = failed.min(script.steps.len() - 1);
        let is_cross_device = matches!(&cause, Cause::System(error) if error.kind() == ErrorKind::CrossesDevices);
        if damaged.is_empty() && is_cross_device && unrenamable.insert(owners[blamed]) {
            continue;
        }
        let error = cause.into_error(&script.steps[blamed].blamed(&plan.changes[owners[blamed]]));
        if damaged.is_empty() {
            return Err(error.advise("Nothing was changed."));
        }
        let error =
            not_undone_error(&error, &damaged.iter().map(|&index| &plan.changes[owners[index]]).collect::<Vec<_>>());
        let Some(slot) = journal.slot() else { return Err(error) };
        let mut kept = Kept::new(slot.folder(), script.folder(), clock::system_time());
        damaged.iter().for_each(|&index| kept.add_replaced_by(&script.steps[index]));
        return Err(kept.sentences().iter().fold(error, |error, sentence| error.advise(sentence)));
    }
}

/// A failure comes with the index of the step that was not completed.
fn perform(script: &Script, disk: &mut Disk, journal: &mut Journal) -> std::result::Result<(), (usize, Cause)> {
    for (index, step) in script.steps.iter().enumerate() {
        disk.has_begun = false;
        catching(|| journal.advance(index).map_err(Cause::from).and_then(|()| step.perform(disk)))
            .map_err(|cause| (index, cause))?;
    }
    // From here on a repair finishes the change, since a cleanup cannot be undone.
    if !script.cleanups.is_empty() {
        disk.has_begun = false;
        catching(|| Ok(journal.advance(script.steps.len())?)).map_err(|cause| (script.steps.len(), cause))?;
    }
    Ok(())
}

fn not_undone_error(cause: &Error, damaged: &[&Change]) -> Error {
    let paths = damaged.iter().flat_map(|change| [change.path()].into_iter().chain(change.destination()));
    let mut files: Vec<String> = paths.map(|path| path.given().shown()).collect();
    files.sort();
    files.dedup();
    let message = format!("{} Undoing that failed too. Check these files: {}.", cause.message, files.join(", "));
    Error::new(Code::ExecutionError, Reason::OutcomeUnknown, message).with("files", files)
}
