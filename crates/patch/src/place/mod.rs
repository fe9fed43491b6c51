//! Decides where each hunk goes, and refuses a hunk that could go in two places.
//!
//! The hunks are first taken in order, each at its earliest match after the one before. If another placement in order
//! exists, then the last hunk that it moves could also move alone, while its neighbours stay. So it is enough to look
//! for a second match of each hunk between its neighbours, and those stretches add up to one pass over the text.
//!
//! If the hunks do not fit in order, their order settles nothing, and each must have one place in the whole text.

mod anchors;
pub mod ends;
mod explain;
mod section;

use std::ops::Range;

use self::anchors::{Anchors, Chain};
use crate::indentation::{indentation, is_blank};
use crate::lines::{Level, Lines};
use crate::patch::{Hunk, Role};
use crate::pattern::{Match, Pattern};
use crate::{Error, MOST_LINES_LISTED, Result, check_at};

/// A hunk matches at the strictest of these that finds anything.
const LEVELS: [Level; 4] = [Level::Ending, Level::TrailingSpace, Level::Space, Level::Typography];

pub struct Placed<'a> {
    pub pattern: Pattern<'a>,
    pub found: Match<'a>,
    basis: Basis,
    chain: Chain,
}

/// Why a hunk is where it is.
#[derive(Clone, Copy, PartialEq)]
enum Basis {
    /// Its line numbers or the end of the file fix it.
    Stated,
    /// It only adds lines and names no place, so they go at the end, whatever its position among the hunks.
    Appended,
    /// It is at its first match, and may have others.
    Searched,
}

pub fn place<'a>(lines: &'a Lines<'a>, hunks: &'a [Hunk<'a>], is_unified: bool) -> Result<Vec<Placed<'a>>> {
    let placer = Placer { lines, hunks, is_unified, anchors: Anchors::new(lines, hunks) };
    let placements = match placer.in_order()? {
        Some(placements) => placements,
        None => placer.in_any_order()?,
    };
    match placements.iter().position(|placed| placer.is_in_another_block(placed)) {
        Some(index) => Err(explain::in_another_block(lines, &placements[index], index)),
        None => Ok(placements),
    }
}

struct Placer<'a> {
    lines: &'a Lines<'a>,
    hunks: &'a [Hunk<'a>],
    is_unified: bool,
    anchors: Anchors<'a>,
}

impl<'a> Placer<'a> {
    fn in_order(&self) -> Result<Option<Vec<Placed<'a>>>> {
        let mut placements = Vec::with_capacity(self.hunks.len());
        // The index of each hunk that takes part in the order, and the lines that it keeps from the others.
        let mut claims: Vec<(usize, Range<usize>)> = Vec::new();
        let mut drift = 0;
        for index in 0..self.hunks.len() {
            let from = claims.last().map_or(0, |claim| claim.1.end);
            let Some(placed) = self.locate(index, from, &mut drift)? else { return Ok(None) };
            if placed.basis != Basis::Appended {
                if placed.found.start < from || self.has_left_its_section(&placed, from)? {
                    return Ok(None);
                }
                claims.push((index, self.claim(&placed)));
            }
            placements.push(placed);
        }
        for (position, (index, claim)) in claims.iter().enumerate() {
            let placed = &placements[*index];
            if placed.basis == Basis::Searched {
                let earlier = &claims[..position];
                let from = earlier.last().map_or(0, |claim| claim.1.end);
                let next = claims.get(position + 1).map_or(self.lines.len(), |next| next.1.start);
                let mut rivals = self.rivals(placed, from..next - claim.len() + 1)?;
                rivals.extend(self.rivals_out_of_order(placed, earlier)?);
                refuse_rivals(*index, placed, &rivals)?;
            }
        }
        Ok(Some(placements))
    }

    fn in_any_order(&self) -> Result<Vec<Placed<'a>>> {
        let mut placements = Vec::with_capacity(self.hunks.len());
        let mut drift = 0;
        // A hunk that matches nowhere is reported first, since it may be all that spoils the order.
        for index in 0..self.hunks.len() {
            match self.locate(index, 0, &mut drift)? {
                Some(placed) => placements.push(placed),
                None => return Err(explain::no_match(self.lines, &self.anchors, &self.hunks[index], index)?),
            }
        }
        for (index, placed) in placements.iter().enumerate().filter(|(_, placed)| placed.basis == Basis::Searched) {
            refuse_rivals(index, placed, &self.rivals(placed, 0..self.lines.len() + 1)?)?;
        }
        Ok(placements)
    }

    /// The next hunk starts after these lines. Unified hunks that were written one by one may share their context.
    fn claim(&self, placed: &Placed) -> Range<usize> {
        let trailing_context = placed.pattern.body.iter().rev().take_while(|line| line.0 == Role::Context);
        let shared = if self.is_unified { trailing_context.count() } else { 0 };
        placed.found.start..placed.found.start + placed.pattern.wanted.len() - shared
    }

    /// `drift` is how far the last hunk lay from where its header said.
    fn locate(&self, index: usize, from: usize, drift: &mut isize) -> Result<Option<Placed<'a>>> {
        check_at(index, self.lines.interrupt)?;
        let hunk = &self.hunks[index];
        let Ok(chain) = self.anchors.chain(hunk)? else { return Ok(None) };
        let mut pattern = Pattern::new(&hunk.lines);
        let mut located = self.locate_pattern(hunk, &pattern, &chain, from, *drift)?;
        if located.is_none()
            && let Some(body) = self.without_gap(&hunk.lines)
        {
            pattern = Pattern::new(body);
            located = self.locate_pattern(hunk, &pattern, &chain, from, *drift)?;
        }
        let Some((found, basis)) = located else { return Ok(None) };
        *drift = hunk.stated_start.map_or(0, |stated| (found.start as isize).wrapping_sub_unsigned(stated));
        Ok(Some(Placed { pattern, found, basis, chain }))
    }

    /// An empty last line of a chunk may be only a gap before the next one.
    fn without_gap(&self, body: &'a [(Role, &'a [u8])]) -> Option<&'a [(Role, &'a [u8])]> {
        match body {
            [rest @ .., (Role::Context | Role::Removed, b"")] if !self.is_unified => Some(rest),
            _ => None,
        }
    }

    fn locate_pattern(
        &self,
        hunk: &Hunk,
        pattern: &Pattern<'a>,
        chain: &Chain,
        from: usize,
        drift: isize,
    ) -> Result<Option<(Match<'a>, Basis)>> {
        let levels = if hunk.is_strict { &LEVELS[..1] } else { &LEVELS };
        let is_at_end = hunk.must_be_last() || self.lines.len() == 0;
        let stated_starts = match hunk.stated_start {
            _ if is_at_end => [self.lines.len().checked_sub(pattern.wanted.len()), None],
            stated => [stated, stated.and_then(|stated| stated.checked_add_signed(drift))],
        };
        // A diff from git nearly always stops at the first level here, and so needs no index of the text.
        for &level in [Level::Bytes].iter().chain(levels) {
            let mut starts = stated_starts.into_iter().flatten().filter(|&start| start >= chain.first_line);
            if let Some(found) = starts.find_map(|start| pattern.at(self.lines, start, level)) {
                return Ok(Some((found, Basis::Stated)));
            }
        }
        if is_at_end {
            return Ok(None);
        }
        if pattern.wanted.is_empty() && hunk.anchors.is_empty() {
            if self.is_unified || hunk.stated_start.is_some() {
                return Ok(None);
            }
            return Ok(Some((Match::plain(self.lines.len(), Level::Ending), Basis::Appended)));
        }
        for &level in levels {
            if let Some(found) = self.find(pattern, chain, level, from..self.lines.len() + 1, 1, |_| true)?.pop() {
                return Ok(Some((found, Basis::Searched)));
            }
        }
        Ok(None)
    }

    /// The first `most` matches after the anchors. `accept` is asked about the line that a match is tied to.
    fn find(
        &self,
        pattern: &Pattern<'a>,
        chain: &Chain,
        level: Level,
        starts: Range<usize>,
        most: usize,
        mut accept: impl FnMut(usize) -> bool,
    ) -> Result<Vec<Match<'a>>> {
        if !pattern.wanted.is_empty() {
            return pattern.find(self.lines, level, starts.start.max(chain.first_line)..starts.end, most, accept);
        }
        // A hunk with no old lines goes right after its anchor.
        let copies = chain.innermost();
        let first = copies.partition_point(|&line| line < chain.first_line || line + 1 < starts.start);
        let anchors = copies[first..].iter().take_while(|&&line| line + 1 < starts.end).filter(|&&line| accept(line));
        Ok(anchors.take(most).map(|line| Match::plain(line + 1, level)).collect())
    }

    /// The other matches among `starts` that are as good as the one that was found.
    fn rivals(&self, placed: &Placed<'a>, starts: Range<usize>) -> Result<Vec<Match<'a>>> {
        let Placed { pattern, chain, found, .. } = placed;
        let later = found.start + 1..starts.end;
        let mut rivals = self.find(pattern, chain, found.level, later.clone(), MOST_LINES_LISTED, |_| true)?;
        let Some(&last_heading) = chain.innermost().last() else { return Ok(rivals) };
        let is_enclosed = |line| self.anchors.encloses(chain, line);
        if !self.is_enclosed(placed) {
            // The match is past the anchor's section, so a looser one inside it may be what was meant.
            let looser = Pattern::new(self.without_gap(pattern.body).unwrap_or(pattern.body));
            if !looser.wanted.is_empty() {
                let earlier = starts.start..found.start;
                rivals.extend(self.find(&looser, chain, Level::Space, earlier, MOST_LINES_LISTED, is_enclosed)?);
            }
            return Ok(rivals);
        }
        if rivals.is_empty() {
            return Ok(rivals);
        }
        // An anchor says "in this section", so matches in other sections do not count against one that is in it.
        let end = later.end.min(self.anchors.section_end(last_heading, later.end) + 1);
        self.find(pattern, chain, found.level, later.start..end, MOST_LINES_LISTED, is_enclosed)
    }

    /// A hunk that matches only loosely in order may be out of order, if it matches better in lines that are free.
    fn rivals_out_of_order(&self, placed: &Placed<'a>, earlier: &[(usize, Range<usize>)]) -> Result<Vec<Match<'a>>> {
        let Placed { pattern, chain, found, .. } = placed;
        let starts = 0..earlier.last().map_or(0, |claim| claim.1.end);
        let is_free = |start: usize| {
            let next = earlier.get(earlier.partition_point(|claim| claim.1.end <= start));
            next.is_none_or(|claim| start + pattern.wanted.len() <= claim.1.start)
        };
        let is_rival = |start| is_free(start) && (self.anchors.encloses(chain, start) || !self.is_enclosed(placed));
        let mut rivals = Vec::new();
        for level in LEVELS.into_iter().take_while(|&level| level < found.level) {
            rivals.extend(self.find(pattern, chain, level, starts.clone(), MOST_LINES_LISTED, is_rival)?);
        }
        Ok(rivals)
    }

    /// Whether the order pushed a hunk out of its anchor's section, where it matches before line `from`.
    fn has_left_its_section(&self, placed: &Placed<'a>, from: usize) -> Result<bool> {
        if placed.basis != Basis::Searched || self.is_enclosed(placed) {
            return Ok(false);
        }
        let Placed { pattern, chain, found, .. } = placed;
        let is_enclosed = |line| self.anchors.encloses(chain, line);
        let level = if found.level < Level::Space { Level::Space } else { found.level };
        Ok(!self.find(pattern, chain, level, 0..from, 1, is_enclosed)?.is_empty())
    }

    /// Whether the anchor opens an indented block, and the hunk lies inside a later one, such as the next function.
    /// A hunk between blocks is let pass, since git's own headers name the block before it.
    fn is_in_another_block(&self, placed: &Placed) -> bool {
        let (start, copies) = (placed.found.start, placed.chain.innermost());
        let Some(&heading) = copies[..copies.partition_point(|&copy| copy <= start)].last() else { return false };
        if placed.basis != Basis::Searched
            || self.is_enclosed(placed)
            || self.anchors.section_end(heading, start + 1) > start
        {
            return false;
        }
        let depth = indentation(self.lines.line(heading)).len();
        let starts_deeper = |lines: Range<usize>| {
            let mut lines = lines.map(|line| self.lines.line(line));
            lines
                .find(|line| !is_blank(line) && line.trim_ascii() != b"{")
                .is_some_and(|line| indentation(line).len() > depth)
        };
        starts_deeper(heading + 1..start) && starts_deeper(start..start + placed.pattern.wanted.len())
    }

    /// A hunk with no anchor counts as enclosed.
    fn is_enclosed(&self, placed: &Placed) -> bool {
        let line = if placed.pattern.wanted.is_empty() { placed.found.start - 1 } else { placed.found.start };
        self.anchors.encloses(&placed.chain, line)
    }
}

fn refuse_rivals(index: usize, placed: &Placed, rivals: &[Match]) -> Result<()> {
    if rivals.is_empty() {
        return Ok(());
    }
    // A hunk with no old lines is told by the line of its anchor.
    let offset = usize::from(placed.pattern.wanted.is_empty());
    Err(Error::ambiguous(Some(index + 1), rivals.iter().chain([&placed.found]).map(|found| found.start - offset)))
}
