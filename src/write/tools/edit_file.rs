//! `edit_file`.

use std::sync::Arc;

use makaio_patch::diff::{Diff, write_names};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::mismatch;
use crate::answer::Answer;
use crate::call::Call;
use crate::error::{Error, Reason, Result};
use crate::json::is_false;
use crate::operation::{Operation, one_path};
use crate::scope::{Links, WritablePath};
use crate::text::{Document, digest, encoding_for};
use crate::write::preview::name_in_diff;
use crate::write::{Change, Changing, Plan, Room};

const CONTEXT_LINES: usize = 3;

#[derive(Deserialize, JsonSchema)]
pub struct EditFile {
    path: String,
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
    expected_digest: Option<String>,
    encoding: Option<String>,
    #[serde(default)]
    dry_run: bool,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    path: String,
    replacements: usize,
    matched_via: MatchedVia,
    start_line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<&'static str>,
    digest: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_digest: Option<String>,
    #[serde(skip_serializing_if = "is_false")]
    truncated: bool,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
enum MatchedVia {
    Exact,
    Whitespace,
}

impl Operation for EditFile {
    type Output = Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        one_path(&self.path)
    }
}

impl Changing for EditFile {
    type Targets<'a> = [WritablePath; 1];
    type Report = Answer<Output>;

    fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    fn targets(&self, call: &Call) -> Result<[WritablePath; 1]> {
        if self.old_string.is_empty() {
            let message = "old_string is empty. To create or replace a file, use write_file.";
            return Err(Error::invalid(Reason::InvalidInput, message));
        }
        let path = call.scope.resolve_for_change(self.path.as_bytes(), Links::Follow)?;
        call.scope.existing(&path)?;
        Ok([path])
    }

    fn plan(&self, call: &Call, [path]: [WritablePath; 1]) -> Result<(Plan, Answer<Output>)> {
        super::elision::refuse(self.old_string.as_bytes(), self.new_string.as_bytes(), path.given())?;
        let encoding = encoding_for(self.encoding.as_deref())?;
        let mut room = Room::default();
        let old = room.read(call, &path)?;
        if let Some(expected) = &self.expected_digest
            && !digest(&old, &call.cancel)?.eq_ignore_ascii_case(expected)
        {
            return Err(Error::content_changed(path.given()));
        }

        let document = Document::decode(&old, encoding, path.given())?;
        mismatch::refuse_empty(&old, path.given())?;
        let (interrupt, explain) = (&|| call.cancel.has_fired(), |error| mismatch::explain(error, call, path.given()));
        let Self { old_string, new_string, replace_all, .. } = self;
        let edited = makaio_patch::edit(
            document.text.as_bytes(),
            old_string,
            new_string,
            *replace_all,
            mismatch::largest_result(call, &room, document.text.len()),
            interrupt,
        )
        .map_err(explain)?;
        let encoded = document.encode(&edited.text, || edited.regions.clone())?;
        let new = encoded.as_ref().unwrap_or(&edited.text);
        call.scope.check_size(new.len() as u64, path.given())?;
        room.take(old.len(), new.len(), path.given())?;

        let compare = |regions| Diff::within(document.text.as_bytes(), &edited.text, regions, interrupt);
        let changes = edited.regions.as_deref().map(compare).transpose().map_err(explain)?;
        let may_fit = |len| {
            call.budget.response_bytes.is_none_or(|most| len <= most)
                && call.budget.check_string(len, 2 * len, "").is_ok()
        };
        let changes = changes.filter(|changes| may_fit(changes.changed_len()));
        let mut diff = Vec::new();
        if let Some(changes) = changes.as_ref().filter(|changes| !changes.is_empty()) {
            write_names(&mut diff, name_in_diff(call, path.given()), true, true);
            changes.write_hunks(&mut diff, CONTEXT_LINES);
        }
        let diff = String::from_utf8_lossy(&diff);
        let mut output = Output {
            path: path.given().shown(),
            replacements: edited.replacements,
            matched_via: if edited.is_exact { MatchedVia::Exact } else { MatchedVia::Whitespace },
            start_line: edited.start_line,
            diff: Some(""),
            digest: digest(new, &call.cancel)?,
            previous_digest: self.dry_run.then(|| digest(&old, &call.cancel)).transpose()?,
            truncated: false,
        };
        let answer = if changes.is_some()
            && call.budget.has_space_for(&diff, &output)
            && call.budget.check_string(diff.len(), 2 * diff.len(), "").is_ok()
        {
            call.budget.fit(&output)?.with_text(&*diff)
        } else {
            (output.diff, output.truncated) = (None, true);
            call.budget.fit(&output)?
        };
        let new = Arc::new(encoded.unwrap_or(edited.text));
        Ok((Plan { changes: vec![Change::rewrite(path, Some(Arc::new(old)), new)], encoding }, answer))
    }
}
