//! `write_file`.

use serde::{Deserialize, Serialize};

use crate::answer::Answer;
use crate::call::Call;
use crate::error::{Code, Error, Reason, Result};
use crate::os::{Access, read_at};
use crate::scope::{Intent, Links, ResolvedPath};
use crate::text::TextEncoding;
use crate::write::{Change, Content, commit};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Input {
    pub path: String,
    #[serde(default)]
    create_directories: bool,
    #[serde(default)]
    append: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Output {
    path: String,
    bytes_written: usize,
    created: bool,
}

pub fn run(call: &Call, input: Input, content: &[u8]) -> Result<Answer> {
    // Another process may create the same file first, which only makes this an overwrite or a plain append.
    attempt(call, &input, content).or_else(|error| match error.reason() {
        Reason::AlreadyExists => attempt(call, &input, content),
        _ => Err(error),
    })
}

fn attempt(call: &Call, input: &Input, content: &[u8]) -> Result<Answer> {
    let mut places = [call.scope.resolve(input.path.as_bytes(), Links::Follow, Intent::Change)?];
    let _lock = crate::write::lock(call, &mut places)?;
    let [resolved] = &places;
    let change = match resolved.occupant()? {
        Some(_) if input.append => appending(call, resolved, content)?,
        _ => replacing(call, resolved, content, input.create_directories)?,
    };
    let created = matches!(change, Change::Create { .. });
    let answer = call.budget.fit(&Output { path: resolved.given.shown(), bytes_written: content.len(), created })?;
    commit(&[change], call).map(|()| answer)
}

/// The change that leaves exactly `content` at `resolved`.
pub fn replacing<'a>(
    call: &Call,
    resolved: &'a ResolvedPath,
    content: &'a [u8],
    makes_folders: bool,
) -> Result<Change<'a>> {
    call.scope.check_size(content.len() as u64, &resolved.given)?;
    if resolved.occupant()?.is_some() {
        // The old bytes are read for the rollback, but a write-only file can still be written.
        let (file, _) = resolved
            .open_same(Access::ReadWrite)
            .or_else(|error| resolved.open_same(Access::Write).map_err(|_| error))?;
        return Ok(Change::Rewrite { resolved, file, old: None, new: content });
    }
    if !makes_folders && resolved.missing_folders().next().is_some() {
        let message =
            format!("Parent directory does not exist: {}. Set createDirectories to make it.", resolved.given.parent());
        return Err(Error::new(Code::ResourceNotFound, Reason::ParentNotFound, message).at(&resolved.given));
    }
    Ok(Change::Create { resolved, content: Content::File { bytes: content, permissions: 0o666 } })
}

fn appending<'a>(call: &Call, resolved: &'a ResolvedPath, bytes: &'a [u8]) -> Result<Change<'a>> {
    let (file, stat) = resolved.open_same(Access::Append)?;
    call.scope.check_size(stat.size + bytes.len() as u64, &resolved.given)?;
    let mut head = [0; 2];
    if read_at(&file, &mut head, 0).is_ok() && TextEncoding::of(&head, None).is_utf16() {
        let message = format!("{} is UTF-16, and appending UTF-8 would garble it. Use edit_file.", resolved.given);
        return Err(Error::invalid(Reason::Utf16Append, message).at(&resolved.given));
    }
    Ok(Change::Append { resolved, file, bytes })
}
