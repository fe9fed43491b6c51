//! Reads a file in chunks small enough to stay in the processor's cache while they are checked and counted.

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::File;
use std::io::ErrorKind;

use encoding_rs::{Decoder, Encoding};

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
    /// Whether a later scan could begin at `start`.
    pub can_resume: bool,
    pub has_invalid_bytes: bool,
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
    scan(call, source, Position::default(), |head| TextEncoding::of(head, encoding), |piece| each(piece).map(|()| true))
}

/// Goes on while `each` returns true. `start` and `form` are from a piece of an earlier scan.
pub fn scan_text_from(
    call: &Call,
    source: &Opened,
    start: Position,
    form: TextEncoding,
    each: impl FnMut(&Piece) -> Result<bool>,
) -> Result<Extent> {
    scan(call, source, start, |_| form, each)
}

fn scan(
    call: &Call,
    source: &Opened,
    mut start: Position,
    form_of: impl Fn(&[u8]) -> TextEncoding,
    mut each: impl FnMut(&Piece) -> Result<bool>,
) -> Result<Extent> {
    let Opened { file, stat, given, .. } = source;
    call.scope.check_size(stat.size, given)?;
    let (mut known_form, mut decoder, mut can_resume) = (None, None::<Decoder>, true);
    let size = read_chunks_from(call, file, start.in_file, stat.size, given, |bytes, is_last| {
        if bytes.len() < 4 && !is_last {
            return Ok(Some(0));
        }
        let form = *known_form.get_or_insert_with(|| form_of(bytes));
        let whole = form.whole_characters(bytes).filter(|_| !is_last);
        let bytes = &bytes[..whole.unwrap_or(bytes.len())];
        call.scope.check_size(start.in_file + bytes.len() as u64, given)?;
        let body = &bytes[if start.in_file == 0 { form.bom_len.min(bytes.len()) } else { 0 }..];
        let (text, has_invalid_bytes) = if form.is_named {
            // Where a piece is known to end between characters, the next one starts afresh, as a later scan would.
            let mut own = decoder.take().unwrap_or_else(|| form.encoding.new_decoder_without_bom_handling());
            let mut text = String::with_capacity(own.max_utf8_buffer_length(body.len()).unwrap_or_default());
            let (_, _, has_invalid_bytes) = own.decode_to_string(body, &mut text, is_last || whole.is_some());
            decoder = whole.is_none().then_some(own);
            (Cow::Owned(text), has_invalid_bytes)
        } else {
            let text = form.decode(body).map_err(|mut fault| {
                fault.line_feeds += start.line_feeds;
                fault.into_error(form, given, stat.size)
            })?;
            (text, false)
        };
        let text = if form.ends_lines_with_cr { Cow::Owned(text.replace('\r', "\n")) } else { text };
        let line_feeds = count_line_feeds(text.as_bytes());
        let goes_on = each(&Piece { text: &text, bytes, start, line_feeds, form, can_resume, has_invalid_bytes })?;
        can_resume = whole.is_some();
        start.in_file += bytes.len() as u64;
        start.in_text += text.len() as u64;
        start.line_feeds += line_feeds;
        Ok(goes_on.then_some(bytes.len()))
    })?;
    Ok(Extent { size, lines: start.line_feeds + 1 })
}
