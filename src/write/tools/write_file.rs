//! `write_file`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spelling::{refuse_file_as_folder, refuse_misspelled};
use crate::answer::Answer;
use crate::call::Call;
use crate::error::{Code, Error, Reason, Result};
use crate::operation::{Operation, Payload, one_path};
use crate::path::AbsPath;
use crate::scope::{Links, WritablePath, require_file};
use crate::text::{Document, digest, keep_utf16, line_ending_of, read_all};
use crate::write::{Change, Changing, Content, Plan};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WriteFile {
    path: String,
    content: Payload,
    #[serde(default)]
    create_directories: bool,
    #[serde(default)]
    append: bool,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    path: String,
    bytes_written: usize,
    created: bool,
}

impl Operation for WriteFile {
    type Output = Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        one_path(&self.path)
    }

    fn payload(&mut self) -> Option<&mut Payload> {
        Some(&mut self.content)
    }
}

impl Changing for WriteFile {
    type Targets<'a> = [WritablePath; 1];
    type Report = Answer<Output>;

    fn targets(&self, call: &Call) -> Result<[WritablePath; 1]> {
        let spelled = self.path.as_bytes();
        let path = call.scope.resolve_for_change(spelled, Links::Follow)?;
        refuse_file_as_folder(spelled, &path, true)?;
        refuse_misspelled(call, spelled, &path).map(|()| [path])
    }

    fn plan(&self, call: &Call, [path]: [WritablePath; 1]) -> Result<(Plan, Answer<Output>)> {
        let (existing, given) = (path.occupant()?, path.given());
        let kept = existing.filter(|_| self.append).map_or(0, |stat| stat.size);
        existing.iter().try_for_each(|stat| require_file(stat, given))?;
        let rules = &call.write_rules;
        let needs_old = existing.is_some() && !self.append && (rules.keeps_form || rules.expected_digest.is_some());
        let old = needs_old
            .then(|| path.open().and_then(|(file, stat)| read_all(call, &file, stat.size, given)))
            .transpose()?;
        if let Some((old, expected)) = old.as_ref().zip(rules.expected_digest.as_ref()) {
            check_digest(call, old, expected, given)?;
            super::elision::refuse(old, &self.content.0, given)?;
        }
        let content = old.as_ref().filter(|_| rules.keeps_form).and_then(|old| in_form_of(old, &self.content.0, given));
        let content = content.map_or_else(|| self.content.0.clone(), Arc::new);
        let bytes = existing.and_then(|stat| as_utf16_file(&path, stat.size, &content, self.append));
        if bytes.is_some() && !kept.is_multiple_of(2) {
            let message = format!(
                "{given} is UTF-16 and ends in half a character, so anything added would be garbled. Write it whole."
            );
            return Err(Error::invalid(Reason::InvalidEncoding, message).at(given));
        }
        let bytes = bytes.map_or(content, Arc::new);
        call.scope.check_size(kept + bytes.len() as u64, given)?;
        let answer = call.budget.fit(&Output {
            path: given.shown(),
            bytes_written: bytes.len(),
            created: existing.is_none(),
        })?;
        let change = match existing {
            Some(_) if self.append => Change::Append { path, bytes },
            Some(_) => Change::rewrite(path, old.map(Arc::new), bytes),
            None if !self.create_directories && path.missing_folders().next().is_some() => {
                let message =
                    format!("Parent directory does not exist: {}. Set createDirectories to make it.", given.parent());
                return Err(Error::new(Code::ResourceNotFound, Reason::ParentNotFound, message).at(given));
            }
            None => Change::Create { path, content: Content::file(bytes) },
        };
        Ok((change.into(), answer))
    }
}

fn check_digest(call: &Call, old: &[u8], expected: &str, path: &AbsPath) -> Result<()> {
    if expected.is_empty() {
        let message = format!("{path} exists, and has not been read. Read it first, or use edit_file.");
        return Err(Error::invalid(Reason::AlreadyExists, message).at(path));
    }
    if digest(old, &call.cancel)?.eq_ignore_ascii_case(expected) { Ok(()) } else { Err(Error::content_changed(path)) }
}

/// `new` with the UTF-8 BOM and the one kind of line ending that `old` has. `None` if `old` is not text.
fn in_form_of(old: &[u8], new: &[u8], path: &AbsPath) -> Option<Vec<u8>> {
    let (old, new) = (Document::decode(old, None, path).ok()?.text, str::from_utf8(new).ok()?);
    let bom = if old.starts_with('\u{FEFF}') && !new.starts_with('\u{FEFF}') { "\u{FEFF}" } else { "" };
    let ending = line_ending_of(old.as_bytes());
    let body = ending.map_or_else(|| new.to_owned(), |ending| new.replace("\r\n", "\n").replace('\n', ending));
    Some([bom, &body].concat().into_bytes())
}

/// `text` as the file at `path` would hold it, if that is UTF-16.
fn as_utf16_file(path: &WritablePath, size: u64, text: &[u8], appends: bool) -> Option<Vec<u8>> {
    if size < 2 {
        return None;
    }
    // A file that may be written but not read was not read by the caller either.
    let head = crate::os::read_range(&path.open().ok()?.0, 0..size.min(4)).ok()?;
    keep_utf16(&head, text, !appends)
}
