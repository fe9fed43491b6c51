//! Matches the old lines of a hunk against a text. An edit that has no exact match becomes a hunk, and comes here too.

use std::ops::Range;

use bstr::ByteSlice;

use crate::Result;
use crate::indentation::{Reindent, indentation, is_blank};
use crate::lines::{Level, Lines, plain_letter};
use crate::patch::Role;

pub struct Pattern<'a> {
    pub body: &'a [(Role, &'a [u8])],
    /// The context and the removed lines.
    pub wanted: Vec<&'a [u8]>,
}

#[derive(Clone, Copy)]
pub struct Match<'a> {
    pub start: usize,
    pub level: Level,
    pub reindent: Reindent<'a>,
}

impl Match<'_> {
    /// A match that needs no change of indentation.
    pub fn plain(start: usize, level: Level) -> Self {
        Self { start, level, reindent: Reindent::Keep }
    }
}

impl<'a> Pattern<'a> {
    pub fn new(body: &'a [(Role, &'a [u8])]) -> Self {
        Self { body, wanted: body.iter().filter(|line| line.0 != Role::Added).map(|line| line.1).collect() }
    }

    pub fn at(&self, lines: &Lines<'a>, start: usize, level: Level) -> Option<Match<'a>> {
        if lines.holds_at(start, &self.wanted, level) { Fitter::new(self, level).fit(lines, start) } else { None }
    }

    /// The first `most` matches among the `starts` that `accept` agrees to.
    pub fn find(
        &self,
        lines: &Lines<'a>,
        level: Level,
        starts: Range<usize>,
        most: usize,
        mut accept: impl FnMut(usize) -> bool,
    ) -> Result<Vec<Match<'a>>> {
        let mut fitter = Fitter::new(self, level);
        lines.find(
            &self.wanted,
            level,
            starts,
            most,
            |start| if accept(start) { fitter.fit(lines, start) } else { None },
        )
    }

    fn with_role(&self, role: Role) -> impl Iterator<Item = usize> {
        let old_lines = self.body.iter().filter(|line| line.0 != Role::Added).enumerate();
        old_lines.filter(move |(_, line)| line.0 == role && !is_blank(line.1)).map(|(offset, _)| offset)
    }

    /// The old lines that show how the new ones are indented: the removed ones, or else the context that touches them.
    fn guides(&self) -> Vec<usize> {
        let mut guides: Vec<usize> = self.with_role(Role::Removed).collect();
        if !guides.is_empty() {
            return guides;
        }
        let is_added = |index: usize| self.body.get(index).is_some_and(|line| line.0 == Role::Added);
        let old_lines = self.body.iter().enumerate().filter(|(_, line)| line.0 != Role::Added);
        for (offset, (index, line)) in old_lines.enumerate() {
            if !is_blank(line.1) && (is_added(index + 1) || (index > 0 && is_added(index - 1))) {
                guides.push(offset);
            }
        }
        guides
    }
}

/// Decides whether lines that are equal at a loose level leave only one way to write the new lines.
struct Fitter<'p, 'a> {
    pattern: &'p Pattern<'a>,
    level: Level,
    /// A line with no indentation fits any tab width, so the one with the most settles the change.
    deepest: Option<usize>,
    filled: Offsets,
    guides: Offsets,
}

impl<'p, 'a> Fitter<'p, 'a> {
    fn new(pattern: &'p Pattern<'a>, level: Level) -> Self {
        let wanted = &pattern.wanted;
        let (mut filled, mut guides) = (Vec::new(), Vec::new());
        if level >= Level::Space {
            filled.extend((0..wanted.len()).filter(|&offset| !is_blank(wanted[offset])));
        }
        if level == Level::Typography {
            guides = pattern.guides();
        }
        let deepest = filled.iter().copied().max_by_key(|&offset| indentation(wanted[offset]).len());
        Self { pattern, level, deepest, filled: Offsets(filled), guides: Offsets(guides) }
    }

    fn fit(&mut self, lines: &Lines<'a>, start: usize) -> Option<Match<'a>> {
        let Some(deepest) = self.deepest else { return Some(Match::plain(start, self.level)) };
        let given = |offset: usize| indentation(self.pattern.wanted[offset]);
        let stored = |offset: usize| indentation(lines.line(start + offset));
        let consistent = Reindent::between(given(deepest), stored(deepest))
            .filter(|reindent| self.filled.all(|offset| reindent.fits(given(offset), stored(offset))));
        let reindent = match consistent {
            Some(reindent) => reindent,
            // Context keeps the file's bytes, so its indentation does not matter while the guides have theirs right.
            None if !self.guides.0.is_empty() && self.guides.all(|offset| given(offset) == stored(offset)) => {
                Reindent::Keep
            }
            None => return None,
        };
        if self.level == Level::Typography && self.rewrites_typography(lines, start) {
            return None;
        }
        Some(Match { start, level: self.level, reindent })
    }

    /// If a removed line misspells a quote, a dash or a space, then one in an added line could mean either spelling.
    fn rewrites_typography(&self, lines: &Lines, start: usize) -> bool {
        let mut misspelled = Vec::new();
        for offset in self.pattern.with_role(Role::Removed) {
            let (given, stored) = (self.pattern.wanted[offset].trim_ascii(), lines.line(start + offset).trim_ascii());
            for (given, stored) in given.chars().zip(stored.chars()) {
                if given != stored && !misspelled.contains(&plain_letter(stored)) {
                    misspelled.push(plain_letter(stored));
                }
            }
        }
        let added = self.pattern.body.iter().filter(|line| line.0 == Role::Added);
        !misspelled.is_empty()
            && added
                .flat_map(|line| line.1.trim_ascii().chars())
                .any(|letter| misspelled.contains(&plain_letter(letter)))
    }
}

/// Offsets of wanted lines that are tested at one place after another.
struct Offsets(Vec<usize>);

impl Offsets {
    /// In repetitive text, the line that spoiled the last place is likely to spoil the next, so it moves to the front.
    fn all(&mut self, test: impl Fn(usize) -> bool) -> bool {
        let Some(failed) = self.0.iter().position(|&offset| !test(offset)) else { return true };
        self.0.swap(0, failed);
        false
    }
}
