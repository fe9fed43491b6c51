//! Decides where each hunk goes.

use crate::closest::closest;
use crate::lines::{Level, Lines};
use crate::patch::{Hunk, Role};
use crate::pattern::{Match, Pattern};
use crate::{Error, MOST_LINES_LISTED, Result};

const LEVELS: [Level; 4] = [Level::Ending, Level::TrailingSpace, Level::Space, Level::Typography];

pub struct Placed<'a> {
    pub pattern: Pattern<'a>,
    pub found: Match<'a>,
}

pub fn place<'a>(lines: &'a Lines<'a>, hunks: &'a [Hunk<'a>], is_unified: bool) -> Result<Vec<Placed<'a>>> {
    let mut placer = Placer { lines, cursor: 0, drift: 0, hunk: 0 };
    let place = |hunk| {
        placer.hunk += 1;
        if is_unified { placer.place_unified(hunk) } else { placer.place_chunk(hunk) }
    };
    hunks.iter().map(place).collect()
}

struct Placer<'a> {
    lines: &'a Lines<'a>,
    cursor: usize,
    /// How far the last hunk lay from where its header said.
    drift: isize,
    hunk: usize,
}

impl<'a> Placer<'a> {
    fn place_chunk(&mut self, chunk: &'a Hunk) -> Result<Placed<'a>> {
        for &anchor in &chunk.anchors {
            let body = [(Role::Context, anchor)];
            let pattern = Pattern::new(&body);
            self.cursor = self.seek(&pattern, self.cursor, false)?.ok_or_else(|| self.no_match(&pattern))?.start + 1;
        }
        let without_blank = chunk.lines.split_last().filter(|(last, _)| last.0 != Role::Added && last.1.is_empty());
        for body in std::iter::once(&chunk.lines[..]).chain(without_blank.map(|split| split.1)) {
            let pattern = Pattern::new(body);
            if pattern.wanted.is_empty() {
                let is_anchored = !chunk.anchors.is_empty() && !chunk.is_at_end;
                let start = if is_anchored { self.cursor } else { self.lines.len() };
                return Ok(Placed { pattern, found: Match::plain(start, Level::Ending) });
            }
            let found = match self.seek(&pattern, self.cursor, chunk.is_at_end)? {
                // Models often repeat the anchor as the first line.
                None if !chunk.anchors.is_empty() => self.seek(&pattern, self.cursor - 1, chunk.is_at_end)?,
                found => found,
            };
            if let Some(found) = found {
                self.cursor = found.start + pattern.wanted.len();
                return Ok(Placed { pattern, found });
            }
        }
        Err(self.no_match(&Pattern::new(&chunk.lines)))
    }

    /// The first exact match, or the only looser one.
    fn seek<'p>(&self, pattern: &Pattern<'p>, from: usize, is_at_end: bool) -> Result<Option<Match<'p>>>
    where
        'a: 'p,
    {
        let from = if is_at_end { from.max(self.lines.len().saturating_sub(pattern.wanted.len())) } else { from };
        match pattern.find(self.lines, Level::Ending, from..self.lines.len(), 1, |_| true)?.pop() {
            None => self.only(pattern, &LEVELS[1..], from),
            first => Ok(first),
        }
    }

    fn place_unified(&mut self, hunk: &'a Hunk) -> Result<Placed<'a>> {
        let pattern = Pattern::new(&hunk.lines);
        let found = self.locate(hunk, &pattern)?.ok_or_else(|| self.no_match(&pattern))?;
        self.drift = hunk.stated_start.map_or(0, |stated| (found.start as isize).wrapping_sub_unsigned(stated));
        let trailing_context = hunk.lines.iter().rev().take_while(|line| line.0 == Role::Context).count();
        self.cursor = found.start + pattern.wanted.len() - trailing_context;
        Ok(Placed { pattern, found })
    }

    /// Where the header says if the lines are there, and otherwise the only place where they are.
    fn locate(&self, hunk: &Hunk, pattern: &Pattern<'a>) -> Result<Option<Match<'a>>> {
        let levels = if hunk.is_strict { &LEVELS[..1] } else { &LEVELS };
        let last_start = self.lines.len().checked_sub(pattern.wanted.len());
        let is_pinned = hunk.old_lacks_newline || hunk.new_lacks_newline || self.lines.len() == 0;
        let expected = match hunk.stated_start {
            _ if is_pinned => [last_start, None],
            stated => [stated, stated.and_then(|stated| stated.checked_add_signed(self.drift))],
        };
        for &level in levels {
            if let Some(found) = expected.into_iter().flatten().find_map(|start| pattern.at(self.lines, start, level)) {
                return Ok(Some(found));
            }
        }
        if is_pinned || pattern.wanted.is_empty() {
            return Ok(None);
        }
        match self.only(pattern, levels, self.cursor)? {
            None => self.only(pattern, levels, 0),
            found => Ok(found),
        }
    }

    fn only<'p>(&self, pattern: &Pattern<'p>, levels: &[Level], from: usize) -> Result<Option<Match<'p>>>
    where
        'a: 'p,
    {
        for &level in levels {
            match pattern.find(self.lines, level, from..self.lines.len(), MOST_LINES_LISTED, |_| true)?[..] {
                [] => {}
                [only] => return Ok(Some(only)),
                ref several => return Err(Error::ambiguous(Some(self.hunk), several.iter().map(|found| found.start))),
            }
        }
        Ok(None)
    }

    fn no_match(&self, pattern: &Pattern) -> Error {
        closest(self.lines, &pattern.wanted)
            .map_or_else(|error| error, |closest| Error::NoMatch { hunk: Some(self.hunk), closest })
    }
}
