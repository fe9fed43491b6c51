//! `edit_file`.

use makaio_patch::diff::{Diff, write_names};
use serde::{Deserialize, Serialize};

use super::mismatch;
use crate::answer::Answer;
use crate::call::Call;
use crate::error::{Error, Reason, Result};
use crate::json::is_false;
use crate::os::Access;
use crate::path::AbsPath;
use crate::scope::{Intent, Links};
use crate::text::{Document, digest, encoding_for, read_all};
use crate::write::{Change, commit};

const CONTEXT_LINES: usize = 3;

#[derive(Deserialize)]
pub struct Input {
    pub path: String,
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
    expected_digest: Option<String>,
    encoding: Option<String>,
    #[serde(default)]
    dry_run: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Output {
    path: String,
    replacements: usize,
    matched_via: &'static str,
    start_line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<&'static str>,
    digest: String,
    #[serde(skip_serializing_if = "is_false")]
    truncated: bool,
}

pub fn run(call: &Call, input: Input) -> Result<Answer> {
    if input.old_string.is_empty() {
        return Err(Error::invalid(
            Reason::InvalidInput,
            "old_string is empty. To create or replace a file, use write_file.",
        ));
    }
    let encoding = encoding_for(input.encoding.as_deref())?;
    let mut places = [call.scope.resolve(input.path.as_bytes(), Links::Follow, Intent::Change)?];
    call.scope.existing(&places[0])?;
    let _lock = crate::write::lock(call, &mut places)?;
    let [resolved] = &places;
    let (file, stat) = resolved.open_same(Access::ReadWrite)?;
    let old = read_all(call, &file, stat.size, &resolved.given)?;
    if let Some(expected) = &input.expected_digest
        && !digest(&old, &call.cancel)?.eq_ignore_ascii_case(expected)
    {
        return Err(Error::content_changed(&resolved.given));
    }

    let document = Document::decode(&old, encoding, &resolved.given)?;
    let (interrupt, explain) = (&|| call.cancel.has_fired(), |error| mismatch::explain(error, call, &resolved.given));
    let Input { old_string, new_string, replace_all, .. } = &input;
    let edited = makaio_patch::edit(
        &document.text,
        old_string,
        new_string,
        *replace_all,
        mismatch::largest_result(call),
        interrupt,
    )
    .map_err(explain)?;
    let encoded = document.encode(&edited.text)?;
    let new = encoded.as_ref().unwrap_or(&edited.text);
    call.scope.check_size(new.len() as u64, &resolved.given)?;

    let changes = Diff::within(document.text.as_bytes(), &edited.text, &edited.regions, interrupt).map_err(explain)?;
    let mut diff = Vec::new();
    if !changes.is_empty() {
        write_names(&mut diff, name_in_diff(call, &resolved.given), true, true);
        changes.write_hunks(&mut diff, CONTEXT_LINES);
    }
    let diff = String::from_utf8_lossy(&diff);
    let mut output = Output {
        path: resolved.given.shown(),
        replacements: edited.regions.len(),
        matched_via: if edited.is_exact { "exact" } else { "whitespace" },
        start_line: edited.start_line,
        diff: Some(""),
        digest: digest(new, &call.cancel)?,
        truncated: false,
    };
    let answer = if call.budget.has_space_for(&diff, &output)
        && call.budget.check_string(diff.len(), 2 * diff.len(), "").is_ok()
    {
        call.budget.fit(&output)?.with_text(&*diff)
    } else {
        (output.diff, output.truncated) = (None, true);
        call.budget.fit(&output)?
    };
    if !input.dry_run {
        commit(&[Change::Rewrite { resolved, file, old: Some(&old), new }], call)?;
    }
    Ok(answer)
}

/// Relative to the working folder, or else to the root.
fn name_in_diff<'a>(call: &Call, path: &'a AbsPath) -> &'a [u8] {
    let cwd = call.scope.cwd();
    path.after(if cwd.holds(path) { cwd.len() } else { path.root().len() })
}
