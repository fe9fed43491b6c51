//! The bytes that take the place of an exact match: the new string, with the line endings found at that match.

use std::ops::Range;

use bstr::ByteSlice;

use crate::align::ending_sources;

/// It is asked about matches in ascending order.
#[derive(Clone)]
pub struct Replacement<'a> {
    text: &'a [u8],
    new: &'a [u8],
    /// Each line of `new`, and the matched line whose ending it takes. Empty if `new` goes in as it is.
    lines: Vec<(&'a [u8], usize)>,
    starts_with_ending: bool,
    is_one_of_many: bool,
    /// Whether each line of the current match ends with CRLF.
    crlfs: Vec<bool>,
    /// Where the line that was last looked at ends, and how. Many matches may lie in one long line.
    line_end: usize,
    line_is_crlf: bool,
    bytes: Vec<u8>,
}

impl<'a> Replacement<'a> {
    pub fn new(text: &'a [u8], old: &[u8], new: &'a [u8], is_one_of_many: bool) -> Self {
        // A caller who spells out a CR in the old string is choosing the endings.
        let spans_lines = old.contains(&b'\n') || new.contains(&b'\n');
        let is_literal = !spans_lines || old.contains(&b'\r') || text.find_byte(b'\r').is_none();
        Self {
            text,
            new,
            lines: if is_literal { Vec::new() } else { paired_lines(old, new) },
            starts_with_ending: old.starts_with(b"\n"),
            is_one_of_many,
            crlfs: Vec::new(),
            line_end: 0,
            line_is_crlf: false,
            bytes: Vec::new(),
        }
    }

    /// The span to replace, which may take in the line ending after the match, and its new bytes.
    pub fn at(&mut self, mut span: Range<usize>) -> (Range<usize>, &[u8]) {
        let Some(&(last_line, last_source)) = self.lines.last() else { return (span, self.new) };
        self.read_endings(&span);
        let ending = |source: usize| if self.crlfs[source] { &b"\r\n"[..] } else { b"\n" };
        self.bytes.clear();
        for &(line, source) in &self.lines[..self.lines.len() - 1] {
            self.bytes.extend_from_slice(line);
            self.bytes.extend_from_slice(if line.ends_with(b"\r") { b"\n" } else { ending(source) });
        }
        self.bytes.extend_from_slice(last_line);

        // When the last lines of the match are removed, their ending goes with them, as it does for a hunk.
        let following = ending(self.crlfs.len() - 1);
        let may_start_next_match = self.is_one_of_many && self.starts_with_ending;
        if ending(last_source) != following && self.text[span.end..].starts_with(following) && !may_start_next_match {
            span.end += following.len();
            self.bytes.extend_from_slice(ending(last_source));
        }
        (span, &self.bytes)
    }

    fn read_endings(&mut self, span: &Range<usize>) {
        let text = self.text;
        let is_crlf = |line_feed: usize| text[..line_feed].ends_with(b"\r");
        self.crlfs.clear();
        self.crlfs.extend(memchr::memchr_iter(b'\n', &text[span.clone()]).map(|at| is_crlf(span.start + at)));
        if span.end >= self.line_end {
            let next = text[span.end..].find_byte(b'\n').map(|distance| span.end + distance);
            // A last line with no ending follows the one before it.
            self.line_is_crlf = next.or_else(|| text.rfind_byte(b'\n')).is_some_and(is_crlf);
            self.line_end = next.map_or(usize::MAX, |at| at + 1);
        }
        // A match that starts with the ending of an earlier line continues that line, and keeps to the endings it holds.
        let continues_line = self.starts_with_ending && span.start > 0 && text[span.start - 1] != b'\n';
        let last = if continues_line { self.crlfs[self.crlfs.len() - 1] } else { self.line_is_crlf };
        self.crlfs.push(last);
    }
}

fn paired_lines<'a>(old: &[u8], new: &'a [u8]) -> Vec<(&'a [u8], usize)> {
    let old_lines: Vec<&[u8]> = old.split_str("\n").collect();
    let new_lines: Vec<&[u8]> = new.split_str("\n").collect();
    // What follows a final LF is no line, and pairing it would shift the others.
    let unpaired = usize::from(old.ends_with(b"\n") && (new.ends_with(b"\n") || new.is_empty()));
    let mut sources =
        ending_sources(&old_lines[..old_lines.len() - unpaired], &new_lines[..new_lines.len() - unpaired]);
    sources.resize(new_lines.len(), old_lines.len() - 1);
    new_lines.into_iter().zip(sources).collect()
}
