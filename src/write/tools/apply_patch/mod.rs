//! `apply_patch`.
//!
//! `targets` authorizes every path, before anything is locked. `overlay` then plays the operations through in memory,
//! and `changes` turns the difference between the disk and that result into one list of changes.

mod changes;
mod content;
mod overlay;
mod targets;

use serde::{Deserialize, Serialize};

use self::overlay::Overlay;
use self::targets::Targets;
use super::mismatch;
use crate::answer::Answer;
use crate::call::Call;
use crate::error::Result;
use crate::json::{fitting, is_false};
use crate::write::commit;

#[derive(Deserialize)]
pub struct Input {
    #[serde(default)]
    dry_run: bool,
    /// The host's patches may make links, and change files that are not text.
    #[serde(default)]
    is_from_host: bool,
}

#[derive(Serialize)]
struct Output {
    files: Vec<Report>,
    #[serde(skip_serializing_if = "is_false")]
    truncated: bool,
}

#[derive(Serialize)]
struct Report {
    path: String,
    action: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    additions: usize,
    deletions: usize,
}

pub fn paths(patch: &[u8]) -> Vec<Vec<u8>> {
    makaio_patch::parse(patch).iter().flat_map(|patch| patch.paths()).collect()
}

pub fn run(call: &Call, input: Input, patch: &[u8]) -> Result<Answer> {
    // That is what a worktree with no changes is captured as.
    if input.is_from_host && patch.is_empty() {
        return fit(call, Vec::new());
    }
    let patch = makaio_patch::parse(patch).map_err(|error| match error {
        makaio_patch::Error::Malformed { line, problem } => mismatch::malformed(line, &problem),
        other => mismatch::explain(other, call, call.scope.cwd()),
    })?;
    let mut targets = Targets::authorize(call, &patch, input.is_from_host)?;
    let lock = crate::write::lock(call, &mut targets.places)?;
    let mut overlay = Overlay::new(call, &targets, input.is_from_host);
    let files = overlay.play(&targets.batches)?;
    let changes = changes::changes(&overlay)?;
    let answer = fit(call, files)?;
    if !input.dry_run {
        commit(&changes, call)?;
        drop(lock);
        changes::prune_emptied_folders(call, &targets);
    }
    Ok(answer)
}

fn fit(call: &Call, files: Vec<Report>) -> Result<Answer> {
    let mut output = Output { files, truncated: false };
    call.budget.fit(&output).or_else(|_| {
        let left = call.budget.left_beside(&Output { files: Vec::new(), truncated: true }).unwrap_or_default();
        output.files.truncate(fitting(&output.files, left));
        call.budget.fit(&Output { truncated: true, ..output })
    })
}
