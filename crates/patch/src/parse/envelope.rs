//! The `*** Begin Patch` format.

use bstr::ByteSlice;

use super::Reader;
use super::unified::ranges;
use crate::Result;
use crate::patch::{Action, Body, FilePatch, Hunk, Role};

pub const BEGIN: &[u8] = b"*** Begin Patch";
const END: &[u8] = b"*** End Patch";
const END_OF_FILE: &[u8] = b"*** End of File";

pub fn parse<'a>(reader: &mut Reader<'a>) -> Result<Vec<Vec<FilePatch<'a>>>> {
    reader.strips_cr = true;
    if !take_marker(reader, BEGIN) {
        return Err(reader.malformed("the first line must be *** Begin Patch"));
    }
    let mut batches = Vec::new();
    while !take_marker(reader, END) {
        batches.push(vec![operation(reader)?]);
    }
    if batches.is_empty() {
        return Err(Reader { line: reader.line - 1, rest: b"", ..*reader }.malformed("the patch is empty"));
    }
    reader.skip_blank_lines();
    reader.peek().map_or(Ok(batches), |_| Err(reader.malformed("nothing may follow *** End Patch")))
}

fn take_marker(reader: &mut Reader, marker: &[u8]) -> bool {
    reader.skip_blank_lines();
    reader.skip_if(|line| is_marker(line, marker))
}

/// Models often close a marker with the stars that open it.
fn is_marker(line: &[u8], marker: &[u8]) -> bool {
    line.trim_ascii().strip_prefix(marker).is_some_and(|rest| matches!(rest.trim_ascii(), b"" | b"***"))
}

fn take_path(reader: &mut Reader, header: &str) -> Option<Vec<u8>> {
    let path = |line: &[u8]| Some(line.trim_ascii().strip_prefix(header.as_bytes())?.trim_ascii().to_vec());
    reader.take_if(|line| path(line).filter(|path| !path.is_empty()))
}

fn operation<'a>(reader: &mut Reader<'a>) -> Result<FilePatch<'a>> {
    let header = *reader;
    if let Some(path) = take_path(reader, "*** Add File:") {
        let lines =
            std::iter::from_fn(|| reader.take_if(|line| Role::split(line).filter(|line| line.0 == Role::Added)));
        let content = Hunk { lines: lines.collect(), ..Hunk::default() };
        Ok(FilePatch::new(Action::Add(path), Body::Chunks(vec![content])))
    } else if let Some(path) = take_path(reader, "*** Delete File:") {
        Ok(FilePatch::new(Action::Delete(path), Body::Unchanged))
    } else if let Some(from) = take_path(reader, "*** Update File:") {
        let to = take_path(reader, "*** Move to:");
        let chunks = chunks(reader)?;
        match to {
            Some(to) if chunks.is_empty() => Ok(FilePatch::new(Action::Move { from, to }, Body::Unchanged)),
            Some(to) => Ok(FilePatch::new(Action::Move { from, to }, Body::Chunks(chunks))),
            None if chunks.is_empty() => Err(header.malformed("this update has neither a chunk nor a move")),
            None => Ok(FilePatch::new(Action::Update(vec![from]), Body::Chunks(chunks))),
        }
    } else if reader.peek().is_none() {
        Err(reader.malformed("the last line must be *** End Patch"))
    } else {
        Err(reader.malformed(
            "expected *** Add File:, *** Update File: or *** Delete File: with a path, or a + line of an added file",
        ))
    }
}

fn chunks<'a>(reader: &mut Reader<'a>) -> Result<Vec<Hunk<'a>>> {
    let mut chunks = Vec::new();
    loop {
        while reader.skip_if(<[u8]>::is_empty) {}
        let opening = *reader;
        let mut chunk = Hunk::default();
        let mut stated_line = None;
        while let Some(header) = reader.take_if(|line| line.starts_with(b"@@").then_some(line)) {
            match ranges(header) {
                Some((start, _)) => stated_line = Some(start),
                None => chunk.anchors.extend(anchor(header)),
            }
        }
        let is_opened = reader.line > opening.line;
        while (is_opened || chunks.is_empty())
            && !is_last_marker(reader)
            && let Some(line) = reader.take_if(Role::split)
        {
            chunk.lines.push(line);
        }
        if let Some(number) = stated_line {
            chunk.state_start(number);
        }
        chunk.is_at_end = reader.skip_if(|line| is_marker(line, END_OF_FILE));
        match (chunk.lines.is_empty(), reader.peek()) {
            (false, _) => chunks.push(chunk),
            (true, _) if is_opened || chunk.is_at_end => return Err(opening.malformed("this chunk has no lines")),
            (true, Some(line)) if !line.trim_ascii().starts_with(b"***") => {
                return Err(reader.malformed("a line of a chunk must start with a space, - or +, and a chunk with @@"));
            }
            (true, _) => return Ok(chunks),
        }
    }
}

fn anchor(line: &[u8]) -> Option<&[u8]> {
    let text = line.strip_prefix(b"@@")?;
    // Line numbers are no anchor, even if they cannot be read.
    let is_numbered = matches!(text, [b' ', b'-', b'0'..=b'9', ..]) && text.contains_str(" @@");
    if is_numbered || text.trim_ascii().is_empty() {
        return None;
    }
    Some(text.strip_prefix(b" ").unwrap_or(text))
}

/// An indented marker is context, unless it closes the whole patch.
fn is_last_marker(reader: &Reader) -> bool {
    let mut ahead = *reader;
    reader.rest.starts_with(b" ") && ahead.skip_if(|line| is_marker(line, END)) && ahead.rest.trim_ascii().is_empty()
}
