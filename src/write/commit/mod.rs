//! Applies a plan entirely, or puts everything back.
//!
//! `script` turns the plan into a list of `step`s, with every temporary name chosen in advance. Each step can be undone
//! from what it holds. Only once all have worked does `cleanup` do what cannot be undone: it deletes what was removed,
//! which waited under a temporary name until then.

mod cleanup;
mod disk;
mod script;
mod splice;
mod step;
#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};

use foldhash::HashSet;

use self::disk::{Cause, Disk};
use self::script::Script;
pub use self::script::is_temporary_name;
use super::plan::{Change, Plan};
use crate::call::Call;
use crate::error::{Code, Error, Reason, Result};
use crate::scope::WritableFolders;

pub fn commit(call: &Call, mut plan: Plan) -> Result<()> {
    let _underway = call.engine.commits.begin()?;
    let mut disk = Disk::new(WritableFolders::take(plan.paths_mut()));
    // Whether a rename can be made shows only when it is tried. The script is then written again without it.
    let mut unrenamable = HashSet::default();
    loop {
        let (script, owners) = Script::write(&plan, &unrenamable, &mut disk)?;
        call.cancel.check()?;
        let Err(Failure { index, cause }) = perform(&script, &mut disk) else {
            return cleanup::finish(&script.cleanups, &mut disk);
        };
        let change_of = |index: usize| &plan.changes[owners[index]];
        let begun = index + usize::from(disk.has_begun);
        let not_undone = (0..begun).rev().filter(|&index| catching(|| script.steps[index].undo(&mut disk)).is_err());
        let damaged: Vec<&Change> = not_undone.map(change_of).collect();
        let is_cross_device =
            matches!(&cause, Cause::System(error) if error.kind() == std::io::ErrorKind::CrossesDevices);
        if damaged.is_empty() && is_cross_device && unrenamable.insert(owners[index]) {
            continue;
        }
        let error = cause.into_error(&script.steps[index].blamed(change_of(index)));
        return Err(if damaged.is_empty() {
            error.advise("Nothing was changed.")
        } else {
            not_undone_error(&error, &damaged)
        });
    }
}

struct Failure {
    /// The step that failed.
    index: usize,
    cause: Cause,
}

fn perform(script: &Script, disk: &mut Disk) -> std::result::Result<(), Failure> {
    script.steps.iter().enumerate().try_for_each(|(index, step)| {
        disk.has_begun = false;
        catching(|| step.perform(disk)).map_err(|cause| Failure { index, cause })
    })
}

/// A panic is a failure like any other, so that it too is rolled back.
fn catching(work: impl FnOnce() -> std::result::Result<(), Cause>) -> std::result::Result<(), Cause> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(Cause::Other(Error::panic(&*panic))))
}

fn not_undone_error(cause: &Error, damaged: &[&Change]) -> Error {
    let paths = damaged.iter().flat_map(|change| [change.path()].into_iter().chain(change.destination()));
    let mut files: Vec<String> = paths.map(|path| path.given().shown()).collect();
    files.sort();
    files.dedup();
    let message = format!("{} Undoing that failed too. Check these files: {}.", cause.message, files.join(", "));
    Error::new(Code::ExecutionError, Reason::OutcomeUnknown, message).with("files", files)
}
