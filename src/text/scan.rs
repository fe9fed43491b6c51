//! Reads a file in chunks small enough to stay in the processor's cache while they are checked and counted.

use std::cell::Cell;
use std::fs::File;
use std::io::ErrorKind;

use encoding_rs::Encoding;

use super::{TextEncoding, count_line_feeds};
use crate::call::Call;
use crate::error::{Error, IoContext, Result};
use crate::os::read_at;
use crate::path::AbsPath;
use crate::scope::Opened;

const CHUNK: usize = 128 * 1024;

thread_local!(static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });

/// Hands `each` the file's bytes and says whether they are the last. It returns how many it used, and gets the rest
/// again. Returns the number of bytes read.
pub fn read_chunks(
    call: &Call,
    file: &File,
    expected_size: u64,
    path: &AbsPath,
    mut each: impl FnMut(&[u8], bool) -> Result<usize>,
) -> Result<u64> {
    read_chunks_from(call, file, 0, expected_size, path, |bytes, is_last| each(bytes, is_last).map(Some))
}

/// As [`read_chunks`], and `each` may return `None` to stop.
fn read_chunks_from(
    call: &Call,
    file: &File,
    mut offset: u64,
    expected_size: u64,
    path: &AbsPath,
    mut each: impl FnMut(&[u8], bool) -> Result<Option<usize>>,
) -> Result<u64> {
    let mut buffer = BUFFER.take();
    buffer.resize(CHUNK, 0);
    let mut held = 0;
    let outcome = (|| loop {
        call.cancel.check()?;
        let count = match read_at(file, &mut buffer[held..], offset) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            read => read.at(path)?,
        };
        offset += count as u64;
        held += count;
        // A short read that ends at the known size saves the call that would return nothing.
        let is_last = count == 0 || (offset == expected_size && held < CHUNK);
        let Some(used) = each(&buffer[..held], is_last)?.filter(|_| !is_last) else { return Ok(offset) };
        buffer.copy_within(used..held, 0);
        held -= used;
    })();
    BUFFER.set(buffer);
    outcome
}

/// The whole file, within `maxFileSize`.
pub fn read_all(call: &Call, file: &File, expected_size: u64, path: &AbsPath) -> Result<Vec<u8>> {
    call.scope.check_size(expected_size, path)?;
    let mut content = Vec::new();
    content.try_reserve_exact(expected_size as usize).map_err(|_| Error::io(&ErrorKind::OutOfMemory.into(), path))?;
    read_chunks(call, file, expected_size, path, |bytes, _| {
        content.extend_from_slice(bytes);
        call.scope.check_size(content.len() as u64, path).map(|()| bytes.len())
    })?;
    Ok(content)
}

/// A place between two characters of a file.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub in_file: u64,
    /// In the decoded text, as UTF-8 without a BOM.
    pub in_text: u64,
    pub line_feeds: u64,
}

/// A run of whole characters.
pub struct Piece<'a> {
    pub text: &'a str,
    /// The bytes that it was decoded from, with the BOM if it is the first piece.
    pub bytes: &'a [u8],
    pub start: Position,
    pub line_feeds: u64,
    pub form: TextEncoding,
}

#[derive(Clone, Copy)]
pub struct Extent {
    pub size: u64,
    pub lines: u64,
}

/// Validates and counts the whole file, within `maxFileSize`.
pub fn scan_text(
    call: &Call,
    source: &Opened,
    encoding: Option<&'static Encoding>,
    mut each: impl FnMut(&Piece) -> Result<()>,
) -> Result<Extent> {
    scan_text_from(call, source, Position::default(), encoding, |piece| each(piece).map(|()| true))
}

/// Goes on while `each` returns true. Past the file's start, `encoding` must be the one that was found there.
pub fn scan_text_from(
    call: &Call,
    source: &Opened,
    mut start: Position,
    encoding: Option<&'static Encoding>,
    mut each: impl FnMut(&Piece) -> Result<bool>,
) -> Result<Extent> {
    let Opened { file, stat, given, .. } = source;
    call.scope.check_size(stat.size, given)?;
    let mut known_form = (start.in_file > 0).then(|| TextEncoding::of(b"", encoding));
    let size = read_chunks_from(call, file, start.in_file, stat.size, given, |bytes, is_last| {
        if bytes.len() < 4 && !is_last {
            return Ok(Some(0));
        }
        let form = *known_form.get_or_insert_with(|| TextEncoding::of(bytes, encoding));
        let bytes = if is_last { bytes } else { &bytes[..form.whole_characters(bytes)] };
        call.scope.check_size(start.in_file + bytes.len() as u64, given)?;
        let text = form.decode(&bytes[if start.in_file == 0 { form.bom_len } else { 0 }..]).map_err(|mut fault| {
            fault.line_feeds += start.line_feeds;
            fault.into_error(form, given, stat.size)
        })?;
        let line_feeds = count_line_feeds(text.as_bytes());
        let goes_on = each(&Piece { text: &text, bytes, start, line_feeds, form })?;
        start.in_file += bytes.len() as u64;
        start.in_text += text.len() as u64;
        start.line_feeds += line_feeds;
        Ok(goes_on.then_some(bytes.len()))
    })?;
    Ok(Extent { size, lines: start.line_feeds + 1 })
}
