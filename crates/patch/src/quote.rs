//! File names in git's C-style quotes.

use bstr::ByteSlice;
use gix_quote::ansi_c;

/// Reads a name that starts with a quote, and returns what follows it too.
pub fn unquote(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    if !text.starts_with(b"\"") {
        return None;
    }
    let (name, len) = ansi_c::undo(text.into()).ok()?;
    Some((name.into_owned().into(), &text[len..]))
}

/// Leaves a name bare when git reads it back the same.
pub fn quote(name: &[u8]) -> Vec<u8> {
    if str::from_utf8(name).is_err() {
        return ansi_c::quote(name.into()).to_vec();
    }
    // The library escapes every byte above ASCII. Valid UTF-8 stays readable, as with `core.quotePath=false`.
    let mut escaped = Vec::new();
    for run in name.chunk_by(|one, next| one.is_ascii() == next.is_ascii()) {
        match ansi_c::quote(run.into()).as_bytes() {
            [b'"', inside @ .., b'"'] if run.is_ascii() => escaped.extend_from_slice(inside),
            _ => escaped.extend_from_slice(run),
        }
    }
    if escaped == name { escaped } else { [b"\"", &escaped[..], b"\""].concat() }
}
