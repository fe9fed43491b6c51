//! Unified diffs, as git, `diff -u` and models write them.

use bstr::ByteSlice;
use foldhash::HashSet;

use super::{Reader, header};
use crate::Result;
use crate::binary::{Binary, decode_line};
use crate::patch::{Action, Body, FilePatch, Hunk, Role};

pub fn parse<'a>(reader: &mut Reader<'a>) -> Result<Vec<Vec<FilePatch<'a>>>> {
    let start = *reader;
    let mut batches = Batches::default();
    // A commit's message may hold anything, but after a hunk a stray line would be a change that is lost.
    let mut is_in_message = true;
    let mut first_stray = None;
    while let Some(line) = reader.peek() {
        if header::is_next(reader) {
            batches.push(file(reader)?);
            is_in_message = false;
            first_stray = None;
            continue;
        }
        let is_commit = |word: &[u8]| {
            line.strip_prefix(word).and_then(|id| id.get(..7)).is_some_and(|id| id.iter().all(u8::is_ascii_hexdigit))
        };
        if is_commit(b"From ") || is_commit(b"commit ") {
            batches.close();
            is_in_message = true;
        } else if line.starts_with(b"Binary files ") {
            return Err(reader.malformed(NO_BINARY_DATA));
        } else if line.starts_with(b"*** ") && (!is_in_message || line.contains_str(" File:")) {
            return Err(reader.malformed(
                "nothing may stand around a patch in the *** Begin Patch format, neither prose nor a unified diff",
            ));
        } else if line.starts_with(b"@@") && is_in_message {
            return Err(reader.malformed("this hunk has no --- and +++ lines above it"));
        } else if !is_in_message && line != b"-- " {
            let stray = first_stray.get_or_insert(*reader);
            if matches!(line.first(), Some(b'+' | b'-' | b'@')) {
                return Err(stray.malformed("a line of a hunk must start with a space, - or +"));
            }
        }
        reader.take();
    }
    batches.close();
    if batches.closed.is_empty() {
        return Err(start.malformed("expected *** Begin Patch, or a unified diff with --- and +++ lines"));
    }
    Ok(batches.closed)
}

const NO_BINARY_DATA: &str = "the diff leaves out a binary file's data, so make it with git diff --binary";

/// Gathers the files of one git diff. A file that comes up again starts the next diff.
#[derive(Default)]
struct Batches<'a> {
    closed: Vec<Vec<FilePatch<'a>>>,
    open: Vec<FilePatch<'a>>,
    consumed: HashSet<Vec<u8>>,
    produced: HashSet<Vec<u8>>,
}

impl<'a> Batches<'a> {
    fn push(&mut self, file: FilePatch<'a>) {
        let (source, result) = match &file.action {
            Action::Add(to) | Action::Copy { to, .. } => (None, Some(to)),
            Action::Update(names) => (names.first(), names.first()),
            Action::Delete(from) => (Some(from), None),
            Action::Move { from, to } => (Some(from), Some(to)),
        };
        // Two renames may trade names, so a rename's source can be another's result.
        let is_rename = matches!(file.action, Action::Move { .. });
        let is_again = |name| self.consumed.contains(name) || (!is_rename && self.produced.contains(name));
        if !file.is_git || source.is_some_and(is_again) {
            self.close();
        }
        self.consumed.extend(source.cloned());
        self.produced.extend(result.cloned());
        self.open.push(file);
    }

    fn close(&mut self) {
        if !self.open.is_empty() {
            self.closed.push(std::mem::take(&mut self.open));
            self.consumed = HashSet::default();
            self.produced = HashSet::default();
        }
    }
}

fn file<'a>(reader: &mut Reader<'a>) -> Result<FilePatch<'a>> {
    let opening = *reader;
    let mut file = header::parse(reader)?;
    if reader.skip_if(|line| line == b"GIT binary patch") {
        file.body = Body::Binary(binary(reader)?);
        // The way back is of no use here.
        if reader.rest.starts_with(b"literal ") || reader.rest.starts_with(b"delta ") {
            binary(reader)?;
        }
        return Ok(file);
    }
    if reader.rest.starts_with(b"Binary files ") {
        return Err(reader.malformed(NO_BINARY_DATA));
    }
    let mut hunks = Vec::new();
    let is_strict = file.old_id.is_some() || matches!(file.action, Action::Delete(_));
    while reader.rest.starts_with(b"@@") {
        hunks.push(Hunk { is_strict, ..hunk(reader)? });
        while reader.skip_if(<[u8]>::is_empty) {}
    }
    match &file.action {
        Action::Update(_) if hunks.is_empty() && file.new_mode.is_none() => {
            return Err(opening.malformed("this file has no hunks"));
        }
        Action::Update(_) | Action::Move { .. } | Action::Copy { .. } if hunks.is_empty() => {}
        _ => file.body = Body::Unified(hunks),
    }
    Ok(file)
}

fn binary(reader: &mut Reader) -> Result<Binary> {
    let line = reader.line;
    let opening = reader.take_if(|line| {
        let (kind, size) = line.to_str().ok()?.split_once(' ')?;
        matches!(kind, "literal" | "delta").then_some((kind == "delta", size.parse().ok()?))
    });
    let (is_delta, size) = opening.ok_or_else(|| reader.malformed("expected literal or delta with a size"))?;
    let mut deflated = Vec::new();
    while reader.take_if(|line| decode_line(line, &mut deflated)).is_some() {}
    if reader.peek().is_some_and(|line| !line.is_empty()) {
        return Err(reader.malformed("the binary data is corrupt"));
    }
    reader.take();
    Ok(Binary { is_delta, size, deflated, line })
}

fn hunk<'a>(reader: &mut Reader<'a>) -> Result<Hunk<'a>> {
    let opening = *reader;
    let ranges = reader.take().and_then(ranges);
    let mut counted = *reader;
    let mut hunk = match ranges.and_then(|(_, counts)| by_counts(&mut counted, counts)) {
        Some(hunk) => {
            *reader = counted;
            hunk
        }
        None => by_shape(reader),
    };
    if hunk.lines.is_empty() {
        return Err(opening.malformed("this hunk has no lines, which start with a space, - or +"));
    }
    if let Some((start, _)) = ranges {
        hunk.state_start(start);
    }
    Ok(hunk)
}

/// The old start, and the counts of old and new lines.
pub fn ranges(line: &[u8]) -> Option<(usize, (usize, usize))> {
    let mut fields = line.strip_prefix(b"@@ ")?.split_str(" ");
    let mut range = |sign| -> Option<(usize, usize)> {
        let text = fields.next()?.to_str().ok()?.strip_prefix(sign)?;
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        start.parse().ok().zip(count.parse().ok())
    };
    let (old, new) = (range('-')?, range('+')?);
    Some((old.0, (old.1, new.1)))
}

/// Only counts can tell a removed `-- x` and an added `++ y` from a header. `None` if they are wrong.
fn by_counts<'a>(reader: &mut Reader<'a>, (mut old, mut new): (usize, usize)) -> Option<Hunk<'a>> {
    let mut hunk = Hunk::default();
    while old > 0 || new > 0 {
        let role = take_line(reader, &mut hunk)?;
        old = old.checked_sub(usize::from(role != Role::Added))?;
        new = new.checked_sub(usize::from(role != Role::Removed))?;
    }
    let mut ahead = *reader;
    while ahead.skip_if(<[u8]>::is_empty) {}
    let is_signature = { ahead }.take() == Some(b"-- ") && ahead.rest.get(4).is_some_and(u8::is_ascii_digit);
    // Counts that are too high by one can swallow the next file's header.
    let took_header = ahead.rest.starts_with(b"@@")
        && matches!(
            hunk.lines[..],
            [
                ..,
                (Role::Removed, [b'-', b'-', b' ', b'a', b'/', ..]),
                (Role::Added, [b'+', b'+', b' ', b'b', b'/', ..])
            ]
        );
    let is_over = is_signature || header::is_next(&ahead) || ahead.peek().and_then(Role::split).is_none();
    (is_over && !took_header).then_some(hunk)
}

fn by_shape<'a>(reader: &mut Reader<'a>) -> Hunk<'a> {
    let (mut hunk, mut len_without_gap) = (Hunk::default(), 0);
    loop {
        let is_gap = reader.peek().is_some_and(<[u8]>::is_empty);
        if header::is_next(reader) || take_line(reader, &mut hunk).is_none() {
            hunk.lines.truncate(len_without_gap);
            return hunk;
        }
        if !is_gap {
            len_without_gap = hunk.lines.len();
        }
    }
}

/// Takes a line, and the `\ No newline at end of file` that may follow it.
fn take_line<'a>(reader: &mut Reader<'a>, hunk: &mut Hunk<'a>) -> Option<Role> {
    let is_past_the_end =
        |role| (hunk.old_lacks_newline && role != Role::Added) || (hunk.new_lacks_newline && role != Role::Removed);
    let (role, text) = reader.take_if(|line| Role::split(line).filter(|line| !is_past_the_end(line.0)))?;
    hunk.lines.push((role, text));
    if reader.rest.starts_with(b"\\ ") {
        reader.take();
        hunk.old_lacks_newline |= role != Role::Added;
        hunk.new_lacks_newline |= role != Role::Removed;
    }
    Some(role)
}
