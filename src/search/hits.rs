//! The matching lines of one file, with the lines around them.

use std::io;
use std::ops::Range;

use bstr::ByteSlice;
use grep_matcher::Matcher as _;
use grep_searcher::{Searcher, Sink, SinkContext, SinkMatch};

use super::matcher::{Matcher, without_ending};
use super::ranking::{Ranking, Weight};
use crate::answer::Rows;
use crate::cancel::Cancel;
use crate::error::Result;

/// In UTF-16 units, which are what JS counts.
const CLIPPED_LEN: usize = 500;

#[derive(Default)]
pub struct Hits {
    /// Of all the file's matching lines, kept or not.
    pub count: u64,
    text: String,
    lines: Vec<Line>,
}

pub struct Line {
    pub number: u64,
    text: Range<usize>,
    is_kept_match: bool,
    pub is_clipped: bool,
}

/// A match with the lines before and after it.
pub struct Excerpt<'a> {
    pub lines: &'a [Line],
    pub matched: usize,
}

impl Hits {
    pub fn text_of(&self, line: &Line) -> &str {
        &self.text[line.text.clone()]
    }

    pub fn excerpts(&self, context: usize) -> impl Iterator<Item = Excerpt<'_>> {
        // The lines around a kept match are all here, so any that is further off belongs to another.
        self.lines.iter().enumerate().filter(|(_, line)| line.is_kept_match).map(move |(index, _)| {
            let first = index.saturating_sub(context);
            Excerpt {
                lines: &self.lines[first..self.lines.len().min(index.saturating_add(context) + 1)],
                matched: index - first,
            }
        })
    }
}

pub struct Collector<'a> {
    pub hits: Hits,
    pub matcher: &'a Matcher,
    pub context: usize,
    pub clips: bool,
    pub cancel: &'a Cancel,
    pub ranking: &'a Ranking<'a, Hits>,
    /// Which of the file's matches to keep. It is asked at the first one, since most files have none.
    pub decide: &'a dyn Fn() -> Range<u64>,
    pub kept: Option<Range<u64>>,
    /// The number of the last line that was kept as a match.
    pub last_kept: u64,
    pub outcome: Result<()>,
}

impl Collector<'_> {
    pub fn weight(&self) -> Weight {
        let items = self.kept.as_ref().map_or(0, |kept| self.hits.count.min(kept.end).saturating_sub(kept.start));
        Weight { items, heap_cost: Rows::cost_of(self.hits.lines.len(), self.hits.text.len()) }
    }

    /// `bytes` is the line, and `whole` runs on to the end of its match.
    fn line(&mut self, number: u64, bytes: &[u8], whole: &[u8], is_match: bool) {
        let kept = self.kept.get_or_insert_with(self.decide).clone();
        let index = self.hits.count;
        self.hits.count += u64::from(is_match);
        let Hits { text, lines, .. } = &mut self.hits;
        if kept.is_empty() || (index >= kept.end && number - self.last_kept > self.context as u64) {
            return;
        }
        if index <= kept.start && lines.len() > self.context.saturating_mul(2).saturating_add(64) {
            lines.drain(..lines.len() - self.context);
            let dropped = text.drain(..lines.first().map_or(text.len(), |line| line.text.start)).as_str().len();
            lines.iter_mut().for_each(|line| line.text = line.text.start - dropped..line.text.end - dropped);
        }
        let bytes = without_ending(bytes);
        let shown = if self.clips { clip(bytes, whole, self.matcher) } else { bytes };
        let start = text.len();
        text.push_str(&shown.to_str_lossy());
        let is_kept_match = is_match && kept.contains(&index);
        self.last_kept = if is_kept_match { number } else { self.last_kept };
        lines.push(Line { number, text: start..text.len(), is_kept_match, is_clipped: shown.len() < bytes.len() });
        if lines.len().is_multiple_of(1024) || shown.len() > 1 << 16 {
            self.outcome = self.ranking.check_heap(self.weight());
        }
    }

    fn goes_on(&self) -> io::Result<bool> {
        Ok(self.outcome.is_ok() && !self.cancel.has_fired())
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    /// A multiline match counts once for each line that it touches.
    fn matched(&mut self, searcher: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        let first = found.line_number().unwrap_or_default();
        if !searcher.multi_line() {
            self.line(first, found.bytes(), found.bytes(), self.matcher.confirms(found.bytes()));
            return self.goes_on();
        }
        for (number, bytes) in (first..).zip(found.lines()) {
            self.line(number, bytes, if number == first { found.bytes() } else { bytes }, true);
            if !self.goes_on()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        self.line(line.line_number().unwrap_or_default(), line.bytes(), line.bytes(), false);
        self.goes_on()
    }
}

/// A window around the line's first match, or at its start.
fn clip<'a>(line: &'a [u8], whole: &[u8], matcher: &Matcher) -> &'a [u8] {
    if line.len() <= CLIPPED_LEN {
        return line;
    }
    let found = matcher.find(whole).ok().flatten().map_or(0..0, |found| found.start().min(line.len())..found.end());
    let forward = |start: usize, most| start + bytes_of(line[start..].char_indices(), most);
    let backward = |end: usize, most| end - bytes_of(line[..end].char_indices().rev(), most);
    let start = backward(found.start, CLIPPED_LEN.saturating_sub(found.len()) / 2);
    let end = forward(start, CLIPPED_LEN);
    &line[start.min(backward(end, CLIPPED_LEN))..end]
}

/// How many bytes the first letters take that make at most `most` units.
fn bytes_of(letters: impl Iterator<Item = (usize, usize, char)>, mut most: usize) -> usize {
    let widths = letters.map_while(|(start, end, letter)| {
        most = most.checked_sub(letter.len_utf16())?;
        Some(end - start)
    });
    widths.sum()
}
