//! `apply_patch`.
//!
//! `targets` authorizes every path, before anything is locked. `overlay` then plays the operations through in memory,
//! and `changes` turns the difference between the disk and that result into a plan.

mod changes;
mod content;
mod overlay;
mod targets;

use std::sync::{Arc, OnceLock};

use makaio_patch::{Action, Patch};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::overlay::Overlay;
use self::targets::Targets;
use super::mismatch;
use crate::answer::Answer;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::json::{fitting, is_false};
use crate::operation::{Operation, Payload};
use crate::path;
use crate::text::encoding_for;
use crate::write::{Changing, FileSummary, Plan};

/// The host's patches may make links, and change files that are not text.
#[derive(Deserialize, JsonSchema)]
pub struct ApplyPatch<const IS_FROM_HOST: bool = false> {
    patch: Payload,
    encoding: Option<String>,
    #[serde(default)]
    dry_run: bool,
    #[serde(skip)]
    parsed: OnceLock<Result<Parsed>>,
}

self_cell::self_cell! {
    /// A patch together with the text that it borrows its lines from.
    struct Parsed {
        owner: Arc<Vec<u8>>,
        #[covariant]
        dependent: Patch,
    }
}

#[derive(JsonSchema, Serialize)]
pub struct Output {
    files: Vec<PatchedFile>,
    #[serde(skip_serializing_if = "is_false")]
    truncated: bool,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
struct PatchedFile {
    #[serde(flatten)]
    summary: FileSummary,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hunk_lines: Vec<usize>,
}

impl<const IS_FROM_HOST: bool> ApplyPatch<IS_FROM_HOST> {
    fn parsed(&self) -> Result<&Patch<'_>> {
        let parse = || {
            Parsed::try_new(self.patch.0.clone(), |text| match makaio_patch::parse(text) {
                // That is what a worktree with no changes is captured as.
                _ if IS_FROM_HOST && text.is_empty() => Ok(Patch { batches: Vec::new() }),
                Err(makaio_patch::Error::Malformed { line, problem }) => Err(mismatch::malformed(line, &problem)),
                parsed => parsed.map_err(|error| mismatch::malformed(1, &format!("{error:?}"))),
            })
        };
        self.parsed.get_or_init(parse).as_ref().map(Parsed::borrow_dependent).map_err(Error::clone)
    }
}

impl<const IS_FROM_HOST: bool> Operation for ApplyPatch<IS_FROM_HOST> {
    type Output = Output;
    const HAS_PATHS_IN_PAYLOAD: bool = true;

    fn paths(&self) -> Vec<Vec<u8>> {
        self.parsed().iter().flat_map(|patch| patch.paths()).collect()
    }

    /// Whether a git diff leaves a folder empty, and so removes it, depends on every other call in that folder.
    fn claimed_paths(&self) -> Vec<Vec<u8>> {
        let files = self.parsed().into_iter().flat_map(|patch| patch.batches.iter().flatten());
        let outermost_folders = files.filter(|file| file.is_git).filter_map(|file| match &file.action {
            Action::Delete(from) | Action::Move { from, .. } if path::is_normal(from) => {
                path::segments(from).next().map(<[u8]>::to_vec)
            }
            _ => None,
        });
        self.paths().into_iter().chain(outermost_folders).collect()
    }

    fn payload(&mut self) -> Option<&mut Payload> {
        Some(&mut self.patch)
    }
}

impl<const IS_FROM_HOST: bool> Changing for ApplyPatch<IS_FROM_HOST> {
    type Targets<'a> = Targets<'a>;
    type Report = Answer<Output>;

    fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    fn targets<'a>(&'a self, call: &Call) -> Result<Targets<'a>> {
        Targets::authorize(call, self.parsed()?, IS_FROM_HOST)
    }

    fn plan<'a>(&'a self, call: &Call, targets: Targets<'a>) -> Result<(Plan, Answer<Output>)> {
        let encoding = encoding_for(self.encoding.as_deref())?;
        let mut overlay = Overlay::new(call, &targets, content::Options { is_from_host: IS_FROM_HOST, encoding });
        let files = overlay.play(&targets.batches)?;
        Ok((Plan { encoding, ..changes::plan(call, &overlay)? }, fit(call, files)?))
    }
}

fn fit(call: &Call, files: Vec<PatchedFile>) -> Result<Answer<Output>> {
    let mut output = Output { files, truncated: false };
    call.budget.fit(&output).or_else(|_| {
        let left = call.budget.left_beside(&Output { files: Vec::new(), truncated: true }).unwrap_or_default();
        output.files.truncate(fitting(&output.files, left));
        call.budget.fit(&Output { truncated: true, ..output })
    })
}
