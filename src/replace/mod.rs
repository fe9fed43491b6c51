//! `replace_in_files`: a search finds the files, and one plan rewrites them.

mod replacer;
mod template;

use std::sync::Arc;

use foldhash::HashSet;
use makaio_patch::diff::{Diff, write_names};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::replacer::{Replacer, Rule};
use crate::answer::Answer;
use crate::call::Call;
use crate::engine::Lane;
use crate::error::{Code, Error, Reason, Result};
use crate::json::{fitting, is_false};
use crate::operation::{Operation, path_or_cwd};
use crate::path::AbsPath;
use crate::scope::{Links, WritablePath};
use crate::search::grep::{GrepFiles, MatchingFiles};
use crate::search::summary::Skipped;
use crate::text::Document;
use crate::write::{Change, Changing, Plan, Room, name_in_diff};

/// With no budget, a longer diff is still left out.
const LONGEST_DIFF: usize = 1 << 20;

#[derive(Deserialize, JsonSchema)]
pub struct ReplaceInFiles {
    #[serde(flatten)]
    rule: Rule,
    path: Option<String>,
    glob: Option<String>,
    #[serde(default)]
    exclude: Vec<String>,
    expected_count: Option<usize>,
    #[serde(default)]
    dry_run: bool,
}

#[derive(Default, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    files: Vec<File>,
    total_replacements: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<Skipped>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    #[serde(skip_serializing_if = "is_false")]
    truncated: bool,
}

#[derive(JsonSchema, Serialize)]
struct File {
    path: String,
    replacements: usize,
}

pub struct Targets {
    replacer: Replacer,
    paths: Vec<WritablePath>,
    skipped: Vec<Skipped>,
    note: Option<String>,
}

impl AsMut<[WritablePath]> for Targets {
    fn as_mut(&mut self) -> &mut [WritablePath] {
        &mut self.paths
    }
}

impl Operation for ReplaceInFiles {
    type Output = Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        path_or_cwd(self.path.as_deref())
    }

    fn lane(&self) -> Lane {
        Lane::Long
    }
}

/// Notes a file that cannot be changed for a cause of its own, and passes on any other failure.
fn skip(skipped: &mut Vec<Skipped>, path: &AbsPath, error: Error) -> Result<()> {
    if !matches!(error.code, Code::PermissionDenied | Code::ValidationFailed) {
        return Err(error);
    }
    skipped.push(Skipped { path: path.shown(), reason: error.reason() });
    Ok(())
}

impl Changing for ReplaceInFiles {
    type Targets<'a> = Targets;
    type Report = Answer<Output>;

    fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    fn targets(&self, call: &Call) -> Result<Targets> {
        let search =
            GrepFiles::for_files(self.rule.syntax()?, self.path.clone(), self.glob.clone(), self.exclude.clone());
        let MatchingFiles { paths: found, mut skipped, note } = search.matching_files(call).map_err(|mut error| {
            error.message = error.message.replace("or set literal", "or leave out regex");
            error
        })?;
        let note = note.or_else(|| self.rule.note_on_no_match().filter(|_| found.is_empty()));
        let (mut paths, mut seen) = (Vec::new(), HashSet::default());
        for path in found {
            call.cancel.check()?;
            match call
                .scope
                .resolve_for_change(path.bytes(), Links::Follow)
                .and_then(|path| path.check_permission().map(|()| path))
            {
                // Hard links share their content, which must be changed once.
                Ok(path) if seen.insert(path.id()) => paths.push(path.closed()),
                Ok(_) => {}
                Err(error) => skip(&mut skipped, &path, error)?,
            }
        }
        Ok(Targets { replacer: Replacer::new(&self.rule)?, paths, skipped, note })
    }

    fn plan(&self, call: &Call, Targets { replacer, paths, skipped, note }: Targets) -> Result<(Plan, Answer<Output>)> {
        let (mut output, mut changes) = (Output { skipped, note, ..Output::default() }, Vec::new());
        let (mut diff, longest_diff) = (Some(Vec::new()), call.budget.response_bytes.unwrap_or(LONGEST_DIFF));
        let mut room = Room::default();
        for path in paths {
            let given = path.given().clone();
            let old = room.read(call, &path);
            let document = old.as_ref().map_err(Error::clone).and_then(|old| Document::decode(old, None, &given));
            let document = match document {
                Ok(document) => document,
                Err(error) => {
                    skip(&mut output.skipped, &given, error)?;
                    continue;
                }
            };
            let (text, replacements) = replacer
                .replace(&document.text, room.largest(document.text.len()), &call.cancel)?
                .ok_or_else(|| Room::exceeded(&given))?;
            if text == document.text {
                continue;
            }
            output.total_replacements += replacements;
            output.files.push(File { path: given.shown(), replacements });
            // A comparison can take far more time and memory than the change, so none is made that cannot be shown.
            diff.take_if(|_| replacements.max(text.len().abs_diff(document.text.len())) > longest_diff);
            if let Some(written) = diff.as_mut() {
                let changed = Diff::new(document.text.as_bytes(), text.as_bytes(), &|| call.cancel.has_fired());
                let changed = changed.map_err(|_| Error::aborted())?;
                if changed.changed_len() > longest_diff {
                    diff = None;
                } else {
                    write_names(written, name_in_diff(call, &given), true, true);
                    changed.write_hunks(written, 1);
                }
            }
            diff.take_if(|diff| diff.len() > longest_diff);
            let new = document.encode(text.as_bytes(), || None)?.unwrap_or(text.into_bytes());
            call.scope.check_size(new.len() as u64, &given)?;
            let old = old?;
            room.take(old.len(), new.len(), &given)?;
            changes.push(Change::rewrite(path, Some(Arc::new(old)), Arc::new(new)));
        }
        if let Some(expected) = self.expected_count.filter(|&expected| expected != output.total_replacements) {
            let (found, files) = (output.total_replacements, output.files.len());
            let message = format!(
                "There are {found} matches in {files} files, not {expected}. Nothing was changed. See them with dry_run."
            );
            return Err(Error::invalid(if found < expected { Reason::NoMatch } else { Reason::Ambiguous }, message)
                .with("count", found));
        }
        Ok((Plan { changes, encoding: None }, fit(call, output, diff)?))
    }
}

/// The diff is the first to go, then the end of the list of files. What was skipped matters most.
fn fit(call: &Call, mut output: Output, diff: Option<Vec<u8>>) -> Result<Answer<Output>> {
    output.truncated = diff.is_none();
    output.diff = diff.map(|diff| String::from_utf8_lossy(&diff).into_owned());
    call.budget.fit(&output).or_else(|_| {
        let (mut files, mut skipped) = (std::mem::take(&mut output.files), std::mem::take(&mut output.skipped));
        let bare = Output { diff: None, truncated: true, ..output };
        skipped.truncate(fitting(&skipped, call.budget.left_beside(&bare).unwrap_or_default() / 2));
        let bare = Output { skipped, ..bare };
        files.truncate(fitting(&files, call.budget.left_beside(&bare).unwrap_or_default()));
        call.budget.fit(&Output { files, ..bare })
    })
}
