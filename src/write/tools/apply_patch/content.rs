//! Applies one file's part of a patch to its bytes, keeping their encoding.

use bstr::ByteSlice;
use encoding_rs::Encoding;
use makaio_patch::diff::Diff;
use makaio_patch::{Action, Applied, Body, FilePatch};

use crate::call::Call;
use crate::error::Result;
use crate::path::AbsPath;
use crate::text::{Document, TextEncoding};
use crate::write::Room;
use crate::write::tools::mismatch;

#[derive(Clone, Copy)]
pub struct Options {
    pub is_from_host: bool,
    pub encoding: Option<&'static Encoding>,
}

pub fn patched(
    call: &Call,
    file: &FilePatch,
    old: &[u8],
    path: &AbsPath,
    options: Options,
    room: &mut Room,
) -> Result<Applied> {
    let explain = |error| match (&error, mismatch::refuse_empty(old, path)) {
        (makaio_patch::Error::NoMatch { .. }, Err(empty)) => empty,
        _ => mismatch::explain(error, call, path),
    };
    let is_for_these_bytes = || file.old_id.is_some_and(|id| blob_id_starts_with(old, id));
    // Under `autocrlf`, git knew the file with LF.
    let is_original =
        || is_for_these_bytes() || file.old_id.is_some_and(|id| blob_id_starts_with(&old.replace("\r\n", "\n"), id));
    let apply = |old: &[u8]| {
        let largest = mismatch::largest_result(call, room, old.len());
        file.body.apply_to(old, &is_original, largest, &|| call.cancel.has_fired()).map_err(explain)
    };
    let new = match file.body {
        // Binary data has no context, so only the id can tell that it would overwrite someone's change.
        Body::Binary(_) if !old.is_empty() && !is_for_these_bytes() => {
            if !is_original() {
                return Err(explain(makaio_patch::Error::Conflict(
                    "the binary patch was made for other content".into(),
                )));
            }
            apply(&old.replace("\r\n", "\n"))?
        }
        Body::Binary(_) | Body::Unchanged => apply(old)?,
        _ => match Document::decode(old, options.encoding, path) {
            Ok(_) if TextEncoding::of(old, options.encoding).is_utf16() && is_for_these_bytes() => apply(old)?,
            Ok(document) => {
                let Applied { text, hunk_lines } = apply(document.text.as_bytes())?;
                let regions = || {
                    Diff::new(document.text.as_bytes(), &text, &|| call.cancel.has_fired()).ok().map(Diff::into_regions)
                };
                Applied { text: document.encode(&text, regions)?.unwrap_or(text), hunk_lines }
            }
            // Git diffs bytes, whatever their encoding.
            Err(_) if options.is_from_host || is_for_these_bytes() => apply(old)?,
            Err(error) => return Err(error),
        },
    };
    call.scope.check_size(new.text.len() as u64, path)?;
    let replaced = if matches!(file.action, Action::Copy { .. }) { 0 } else { old.len() };
    room.take(replaced, new.text.len(), path).map(|()| new)
}

/// Whether `content` is the blob whose id, under either hash, starts with `hex`.
fn blob_id_starts_with(content: &[u8], hex: &[u8]) -> bool {
    let id_under = |hash| gix::objs::compute_hash(hash, gix::objs::Kind::Blob, content);
    let kinds = [gix::hash::Kind::Sha1, gix::hash::Kind::Sha256];
    hex.len() >= 4
        && kinds.into_iter().any(|hash| id_under(hash).is_ok_and(|id| id.to_string().as_bytes().starts_with(hex)))
}
