//! Tells the two formats apart, and hands their parsers numbered lines.

mod envelope;
mod header;
mod unified;
mod wrapper;

use bstr::ByteSlice;

use crate::{BOM, Error, Patch, Result};

pub fn parse(text: &[u8]) -> Result<Patch<'_>> {
    let text = text.strip_prefix(BOM).unwrap_or(text);
    let mut reader = Reader { rest: text, line: 1, strips_cr: false };
    if text.trim_ascii().is_empty() {
        return Err(reader.malformed("the patch is empty"));
    }
    let mut unwrapped = reader;
    wrapper::strip(&mut unwrapped);
    // The second line counts too, so that a stray first line is blamed in the terms of the right format.
    let opening = unwrapped.rest.lines().map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    let is_envelope = opening.take(2).any(|line| line.starts_with(envelope::BEGIN));
    // A unified diff may have any text around it, so its wrappers need no stripping.
    let batches = if is_envelope { envelope::parse(&mut unwrapped) } else { unified::parse(&mut reader) }?;
    Ok(Patch { batches })
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    rest: &'a [u8],
    /// The number of the line that comes next.
    line: usize,
    /// Whether the patch itself has CRLF endings, as opposed to the files that it shows.
    strips_cr: bool,
}

impl<'a> Reader<'a> {
    fn peek(&self) -> Option<&'a [u8]> {
        { *self }.take()
    }

    fn take(&mut self) -> Option<&'a [u8]> {
        if self.rest.is_empty() {
            return None;
        }
        let (line, rest) = self.rest.split_once_str("\n").unwrap_or((self.rest, b""));
        self.rest = rest;
        self.line += 1;
        Some(line.strip_suffix(b"\r").filter(|_| self.strips_cr).unwrap_or(line))
    }

    /// Moves on only if `read` makes something of the next line.
    fn take_if<T>(&mut self, read: impl FnOnce(&'a [u8]) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let value = read(ahead.take()?)?;
        *self = ahead;
        Some(value)
    }

    fn skip_if(&mut self, is_skipped: impl FnOnce(&[u8]) -> bool) -> bool {
        let is_skipped = self.peek().is_some_and(is_skipped);
        if is_skipped {
            self.take();
        }
        is_skipped
    }

    fn skip_blank_lines(&mut self) {
        while self.skip_if(|line| line.trim_ascii().is_empty()) {}
    }

    /// Blames the line that comes next.
    fn malformed(&self, problem: &str) -> Error {
        let line = self.peek().unwrap_or_default();
        let problem = match line.trim_ascii() {
            [] => problem.into(),
            _ => format!("{problem}: {:?}", line[..line.len().min(80)].to_str_lossy()),
        };
        Error::Malformed { line: self.line, problem }
    }
}
