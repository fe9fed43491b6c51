//! Reads a file in chunks small enough to stay in the processor's cache while they are checked and counted.

use std::cell::Cell;
use std::fs::File;
use std::io::ErrorKind;

use encoding_rs::Encoding;

use super::{Form, count_line_feeds};
use crate::call::Call;
use crate::error::{Error, IoContext, Result};
use crate::path::AbsPath;
use crate::scope::{Opened, read_at};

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
    let mut buffer = BUFFER.take();
    buffer.resize(CHUNK, 0);
    let (mut offset, mut held) = (0, 0);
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
        let used = each(&buffer[..held], is_last)?;
        if is_last {
            return Ok(offset);
        }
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

/// A run of whole characters.
pub struct Piece<'a> {
    pub text: &'a str,
    /// The bytes that it was decoded from, with the BOM if it is the first piece.
    pub bytes: &'a [u8],
    pub offset: u64,
    pub line_feeds_before: u64,
    pub line_feeds: u64,
    pub form: Form,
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
    let Opened { file, stat, given, .. } = source;
    call.scope.check_size(stat.size, given)?;
    let (mut offset, mut line_feeds_before) = (0, 0);
    let mut known_form = None;
    let size = read_chunks(call, file, stat.size, given, |bytes, is_last| {
        if bytes.len() < 4 && !is_last {
            return Ok(0);
        }
        let form = *known_form.get_or_insert_with(|| Form::of(bytes, encoding));
        let bytes = if is_last { bytes } else { &bytes[..form.whole_characters(bytes)] };
        call.scope.check_size(offset + bytes.len() as u64, given)?;
        let text = form.decode(&bytes[if offset == 0 { form.bom_len } else { 0 }..]).map_err(|mut fault| {
            fault.line_feeds += line_feeds_before;
            fault.into_error(form, given, stat.size)
        })?;
        let line_feeds = count_line_feeds(text.as_bytes());
        each(&Piece { text: &text, bytes, offset, line_feeds_before, line_feeds, form })?;
        offset += bytes.len() as u64;
        line_feeds_before += line_feeds;
        Ok(bytes.len())
    })?;
    Ok(Extent { size, lines: line_feeds_before + 1 })
}
