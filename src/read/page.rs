//! `read_page`.

use std::fmt::Write;
use std::sync::Arc;

use encoding_rs::Encoding;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::cursor::Cursor;
use crate::answer::{Answer, Budget};
use crate::cache::Fact;
use crate::call::Call;
use crate::engine::Mode;
use crate::error::{Error, Reason, Result};
use crate::json::{digits, is_false, json_len, json_prefix};
use crate::operation::{Operation, Run, one_path};
use crate::os::stat_file;
use crate::scope::Opened;
use crate::text::{
    Extent, LineRange, Piece, Position, TextEncoding, count_line_feeds, encoding_for, hex, scan_text, scan_text_from,
};

const LARGEST_PAGE: usize = 50_000;
/// Up to this size, scanning a file again for each page costs less than syncing it once.
const LARGEST_RESCANNED: u64 = 1 << 20;

#[derive(Deserialize, JsonSchema)]
pub struct ReadPage {
    path: String,
    offset: Option<u64>,
    start_line: Option<i64>,
    limit: Option<u64>,
    cursor: Option<String>,
    line_numbers: Option<bool>,
    encoding: Option<String>,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    path: String,
    content: &'static str,
    offset: u64,
    returned_lines: u64,
    total_lines: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    line_count: Option<u64>,
    size: u64,
    digest: String,
    #[serde(skip_serializing_if = "is_false")]
    partial_line: bool,
    #[serde(skip_serializing_if = "is_false")]
    invalid_bytes: bool,
    next: Option<String>,
}

/// What a full scan learns, which lets a later page start near its place.
struct Outline {
    asked: Option<&'static Encoding>,
    form: TextEncoding,
    has_invalid_bytes: bool,
    /// Unlike the extent's, it has no empty line after a final line ending.
    line_count: u64,
    extent: Extent,
    digest: String,
    marks: Vec<Position>,
}

impl Fact for Outline {
    fn memory(&self) -> usize {
        self.digest.len() + self.marks.capacity() * size_of::<Position>()
    }
}

impl Operation for ReadPage {
    type Output = Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        one_path(&self.path)
    }
}

impl Run for ReadPage {
    const MODE: Mode = Mode::Read;
    const MAY_RUN_AT_ONCE: bool = true;

    fn run(&self, call: &Call) -> Result<Answer<Output>> {
        let places = [
            self.offset.is_some_and(|offset| offset > 0),
            self.start_line.is_some_and(|line| line != 1),
            self.cursor.is_some(),
        ];
        if places.into_iter().filter(|is_given| *is_given).count() > 1 {
            return Err(Error::invalid(Reason::InvalidInput, "Pass only one of start_line, offset and cursor."));
        }
        let cursor = self.cursor.as_deref().map(Cursor::parse).transpose()?;
        let encoding = encoding_for(self.encoding.as_deref())?.or(cursor.as_ref().and_then(|cursor| cursor.encoding));
        let numbers_lines = self.line_numbers.or(cursor.as_ref().map(|cursor| cursor.numbers_lines)).unwrap_or(false);

        let (source, _lock) = super::open(call, self.path.as_bytes())?;
        let first = match self.start_line {
            Some(0) => {
                return Err(Error::invalid(Reason::InvalidInput, "start_line counts from 1, or from -1 at the end."));
            }
            Some(from_end @ ..0) => count_lines(call, &source, encoding)?.saturating_add_signed(from_end),
            Some(line @ 2..) => line.unsigned_abs() - 1,
            Some(1) | None => cursor.as_ref().map(|cursor| cursor.line).or(self.offset).unwrap_or(0),
        };
        let mut lines = LineRange::new(Some(first), self.limit);
        lines.end = lines.end.min(cursor.as_ref().map_or(u64::MAX, |cursor| cursor.end_line));
        let wanted = Excerpt { lines, column: cursor.as_ref().map_or(0, |cursor| cursor.column), text: String::new() };
        let (outline, excerpt) = match recall(call, &source, encoding, wanted.clone()) {
            Some(known) => known,
            None => scan(call, &source, encoding, wanted).map_err(|error| match error.reason() {
                // The file was text when the cursor was made.
                Reason::Binary | Reason::NotUtf8 | Reason::InvalidEncoding if cursor.is_some() => {
                    Error::content_changed(&source.given)
                }
                _ => error,
            })?,
        };
        if cursor.as_ref().is_some_and(|cursor| !outline.digest.starts_with(cursor.digest)) {
            return Err(Error::content_changed(&source.given));
        }

        let column = cursor.map_or(0, |cursor| cursor.column);
        let start =
            Cursor { digest: &outline.digest, line: lines.first, column, end_line: lines.end, numbers_lines, encoding };
        let Extent { size, lines: total_lines } = outline.extent;
        let output = Output {
            path: source.given.shown(),
            content: "",
            offset: lines.first,
            returned_lines: 0,
            total_lines,
            line_count: self.start_line.map(|_| outline.line_count),
            size,
            digest: outline.digest.clone(),
            partial_line: column > 0,
            invalid_bytes: outline.has_invalid_bytes,
            next: None,
        };
        fill(
            &Budget {
                response_bytes: Some(call.budget.response_bytes.unwrap_or(usize::MAX).min(LARGEST_PAGE)),
                ..call.budget
            },
            output,
            &excerpt.text,
            start,
            outline.form,
        )
    }
}

/// Gathers a little more of the wanted lines than a page can hold.
#[derive(Clone)]
struct Excerpt {
    lines: LineRange,
    /// The bytes of the first line that earlier pages took, and that are still to be passed.
    column: u64,
    text: String,
}

impl Excerpt {
    /// False once it needs no more.
    fn take(&mut self, piece: &Piece) -> bool {
        if self.text.len() <= LARGEST_PAGE {
            let text = &piece.text[self.lines.within(piece.text, piece.start.line_feeds, piece.line_feeds)];
            let passed = text.ceil_char_boundary(self.column.min(text.len() as u64) as usize);
            self.column = self.column.saturating_sub(passed as u64);
            self.text.push_str(&text[passed..text.ceil_char_boundary(passed + LARGEST_PAGE + 1)]);
        }
        self.text.len() <= LARGEST_PAGE && piece.start.line_feeds + piece.line_feeds < self.lines.end
    }
}

fn count_lines(call: &Call, source: &Opened, asked: Option<&'static Encoding>) -> Result<u64> {
    let nothing = Excerpt { lines: LineRange::new(None, Some(0)), column: 0, text: String::new() };
    let known = recall(call, source, asked, nothing.clone());
    Ok(known.map_or_else(|| scan(call, source, asked, nothing), Ok)?.0.line_count)
}

fn scan(
    call: &Call,
    source: &Opened,
    asked: Option<&'static Encoding>,
    mut excerpt: Excerpt,
) -> Result<(Arc<Outline>, Excerpt)> {
    let stamp = call.engine.cache.stamp(&source.stat);
    let stamp =
        stamp.map(|stamp| if source.stat.size > LARGEST_RESCANNED { stamp.after_sync(&source.file) } else { stamp });
    let (wanted, mut has_cr) = (excerpt.clone(), false);
    let mut pass = |known: Option<TextEncoding>| {
        let (mut hasher, mut marks, mut is_open) = (Sha256::new(), Vec::new(), false);
        let (mut form, mut has_invalid_bytes) = (TextEncoding::of(b"", asked), false);
        excerpt = wanted.clone();
        let mut each = |piece: &Piece| {
            hasher.update(piece.bytes);
            if piece.can_resume {
                marks.push(piece.start);
            }
            form = piece.form;
            is_open = piece.text.bytes().last().map_or(is_open, |last| last != b'\n');
            has_invalid_bytes |= piece.has_invalid_bytes;
            has_cr |= piece.start.line_feeds + piece.line_feeds == 0 && piece.text.contains('\r');
            excerpt.take(piece);
            Ok(())
        };
        let extent = match known {
            Some(form) => scan_text_from(call, source, Position::default(), form, |piece| each(piece).map(|()| true))?,
            None => scan_text(call, source, asked, each)?,
        };
        let line_count = extent.lines - u64::from(!is_open);
        let outline =
            Outline { asked, form, has_invalid_bytes, line_count, extent, digest: hex(&hasher.finalize()), marks };
        Ok::<_, Error>((has_cr && extent.lines == 1, outline))
    };
    // Only the whole file can show that CR is its one line ending.
    let outline = Arc::new(match pass(None)? {
        (true, Outline { form, .. }) => pass(Some(TextEncoding { ends_lines_with_cr: true, ..form }))?.1,
        (false, outline) => outline,
    });
    if let Some(stamp) = stamp {
        stamp.keep(&source.file, outline.clone());
    }
    Ok((outline, excerpt))
}

fn recall(
    call: &Call,
    source: &Opened,
    asked: Option<&'static Encoding>,
    mut excerpt: Excerpt,
) -> Option<(Arc<Outline>, Excerpt)> {
    let outline = call.engine.cache.recall::<Outline>(&source.stat).filter(|outline| outline.asked == asked)?;
    let marks = &outline.marks;
    let mut start = marks[marks.partition_point(|mark| mark.line_feeds < excerpt.lines.first).saturating_sub(1)];
    let read = |start: Position, each: &mut dyn FnMut(&Piece) -> bool| {
        scan_text_from(call, source, start, outline.form, |piece| Ok(each(piece))).ok()
    };
    if excerpt.column > 0 {
        // Deep in a long line: find where the line starts, and leap from there.
        let mut line_start = 0;
        read(start, &mut |piece| {
            let within = excerpt.lines.within(piece.text, piece.start.line_feeds, piece.line_feeds);
            line_start = piece.start.in_text + within.start as u64;
            piece.start.line_feeds + piece.line_feeds < excerpt.lines.first
        })?;
        let wanted = line_start.saturating_add(excerpt.column);
        let nearest = marks[marks.partition_point(|mark| mark.in_text <= wanted).saturating_sub(1)];
        if nearest.in_text > line_start {
            (start, excerpt.column) = (nearest, wanted - nearest.in_text);
        }
    }
    read(start, &mut |piece| excerpt.take(piece))?;
    (stat_file(&source.file).ok()? == source.stat).then_some((outline, excerpt))
}

/// Takes as many whole lines of `text` as fit, or else a part of the first.
fn fill(budget: &Budget, mut output: Output, text: &str, start: Cursor, form: TextEncoding) -> Result<Answer<Output>> {
    let widest = Cursor { line: output.total_lines, column: 3 * output.size, ..start };
    let framing = Output {
        path: output.path.clone(),
        digest: output.digest.clone(),
        returned_lines: LARGEST_PAGE as u64,
        partial_line: true,
        next: Some(widest.to_string()),
        ..output
    };
    let mut left = budget.left_beside(&framing).unwrap_or_default();

    let (mut numbered, mut taken) = (String::new(), 0);
    if start.numbers_lines {
        for (number, line) in (start.line + 1..).zip(text.split_inclusive('\n')) {
            let is_continued = taken == 0 && start.column > 0;
            let Some(rest) = left.checked_sub(if is_continued { 0 } else { digits(number) + 2 }) else { break };
            let len = json_len(line);
            let part = if len <= rest { line } else { json_prefix(line, if taken == 0 { rest } else { 0 }) };
            if !part.is_empty() && !is_continued {
                let _ = write!(numbered, "{number}\t");
            }
            numbered.push_str(part);
            (taken, left) = (taken + part.len(), rest.saturating_sub(len));
            if part.len() < line.len() {
                break;
            }
        }
    } else {
        let fitting = json_prefix(text, left);
        taken = if fitting.len() == text.len() {
            text.len()
        } else {
            fitting.rfind('\n').map_or(fitting.len(), |at| at + 1)
        };
    }
    if taken == 0 && !text.is_empty() {
        return Err(budget.too_small("Raise maxResponseBytes."));
    }

    let (page, is_last) = (&text[..taken], taken == text.len());
    let (line_feeds, ends_mid_line) = (count_line_feeds(page.as_bytes()), !page.is_empty() && !page.ends_with('\n'));
    output.returned_lines = line_feeds + u64::from(ends_mid_line);
    output.partial_line |= ends_mid_line && !is_last;
    let column = if ends_mid_line { start.column + taken as u64 } else { 0 };
    output.next = (!is_last).then(|| Cursor { line: start.line + line_feeds, column, ..start }.to_string());
    let (answer, page) = (budget.fit(&output)?, if start.numbers_lines { &numbered } else { page });
    Ok(if form.ends_lines_with_cr { answer.with_text(&*page.replace('\n', "\r")) } else { answer.with_text(page) })
}
