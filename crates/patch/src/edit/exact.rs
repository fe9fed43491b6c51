//! Finds a string as it is, except that an LF in a string with no CR matches CRLF too.

use std::borrow::Cow;
use std::ops::Range;

use bstr::ByteSlice;
use memchr::memmem::Finder;

use crate::lines::line_at;
use crate::{Error, Interrupt, MOST_LINES_LISTED, Result, check_at};

pub struct Search<'a> {
    text: &'a [u8],
    /// The text, with LF for each CRLF if the string needs that.
    searched: Cow<'a, [u8]>,
    finder: Finder<'a>,
}

impl<'a> Search<'a> {
    pub fn new(text: &'a [u8], wanted: &'a [u8]) -> Self {
        let drops_crs = wanted.contains(&b'\n') && !wanted.contains(&b'\r') && text.find_byte(b'\r').is_some();
        let searched = if drops_crs { text.replace("\r\n", "\n").into() } else { text.into() };
        Self { text, searched, finder: Finder::new(wanted) }
    }

    /// The matches that do not overlap, from the left.
    pub fn all(&self) -> impl Iterator<Item = Range<usize>> {
        self.in_text(self.finder.find_iter(&self.searched))
    }

    /// Fails if there are several matches, even ones that overlap.
    pub fn only(&self, terminator: u8, interrupt: Interrupt) -> Result<Option<Range<usize>>> {
        let Some(first) = self.finder.find(&self.searched) else { return Ok(None) };
        let mut listed = vec![first];
        let (mut start, mut gap, mut count) = (first, usize::MAX, 1);
        while let Some(next) = self.next_start(start, gap) {
            check_at(count, interrupt)?;
            gap = next - start;
            start = next;
            count += 1;
            if count <= MOST_LINES_LISTED {
                listed.push(start);
            }
        }
        if count == 1 {
            return Ok(self.in_text(listed.into_iter()).next());
        }
        let mut lines: Vec<usize> = listed.iter().map(|&start| line_at(&self.searched, start, terminator)).collect();
        lines.dedup();
        Err(Error::Ambiguous { hunk: None, count, is_exact: true, lines })
    }

    /// `gap` is how far the match at `start` lies from the one before it.
    fn next_start(&self, start: usize, gap: usize) -> Option<usize> {
        let wanted = self.finder.needle();
        // Overlapping matches repeat with one period, so the next can be confirmed by its new bytes alone.
        if gap < wanted.len() && self.searched[start + wanted.len()..].starts_with(&wanted[wanted.len() - gap..]) {
            return Some(start + gap);
        }
        Some(start + 1 + self.finder.find(&self.searched[start + 1..])?)
    }

    /// Turns ascending starts in the searched copy into spans of the text, by counting the CRs that the copy lacks.
    fn in_text(&self, starts: impl Iterator<Item = usize>) -> impl Iterator<Item = Range<usize>> {
        let with_dropped_crs = if self.searched.len() < self.text.len() { self.text } else { b"" };
        let mut crlfs = with_dropped_crs.find_iter("\r\n").peekable();
        let mut dropped = 0;
        let mut in_text = move |offset: usize| {
            while crlfs.next_if(|&at| at < offset + dropped).is_some() {
                dropped += 1;
            }
            offset + dropped
        };
        let len = self.finder.needle().len();
        starts.map(move |start| in_text(start)..in_text(start + len))
    }
}
