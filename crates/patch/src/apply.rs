//! Places each hunk in the old text, then writes the new text in one pass.

use std::ops::Range;

use crate::closest::closest;
use crate::lines::{Level, Lines, without_ending};
use crate::patch::{Body, Hunk, Role};
use crate::{BOM, Error, Interrupt, MOST_LINES_LISTED, Result};

type HunkLines<'a> = &'a [(Role, &'a [u8])];

/// Old lines, and the run of a hunk that replaces them.
struct Splice<'a> {
    old: Range<usize>,
    run: HunkLines<'a>,
    /// Whether the new lines bring their own endings.
    is_verbatim: bool,
    hunk: usize,
}

impl Body<'_> {
    /// `largest` bounds what binary data may expand to.
    pub fn apply(&self, old: &[u8], largest: u64, interrupt: Interrupt) -> Result<Vec<u8>> {
        let (hunks, is_unified) = match self {
            Self::Unchanged => return Ok(old.to_vec()),
            Self::Binary(binary) => return binary.apply(old, largest, interrupt),
            Self::Chunks(hunks) => (hunks, false),
            Self::Unified(hunks) => (hunks, true),
        };
        // Git's diffs show a BOM, and a model's do not.
        let shows_bom =
            hunks.iter().any(|hunk| old_lines(&hunk.lines).first().is_some_and(|line| line.starts_with(BOM)));
        let (bom, text) = old.split_at(if old.starts_with(BOM) && !shows_bom { BOM.len() } else { 0 });
        let lines = Lines::new(text, !is_unified, interrupt)?;
        let is_open = text.last().is_some_and(|&last| last != b'\n' && (is_unified || last != b'\r'));

        let mut placer = Placer { lines: &lines, cursor: 0, drift: 0, hunk: 0, splices: Vec::new() };
        for hunk in hunks {
            placer.hunk += 1;
            if is_unified { placer.place_unified(hunk, is_open) } else { placer.place_chunk(hunk) }?;
        }
        let marked = hunks.iter().rfind(|hunk| hunk.old_lacks_newline || hunk.new_lacks_newline);
        let stays_open = marked.map_or(is_open, |hunk| hunk.new_lacks_newline);
        splice(bom, &lines, placer.splices, is_open, stays_open)
    }
}

fn old_lines<'a>(lines: HunkLines<'a>) -> Vec<&'a [u8]> {
    lines.iter().filter(|line| line.0 != Role::Added).map(|line| line.1).collect()
}

struct Placer<'a> {
    lines: &'a Lines<'a>,
    cursor: usize,
    /// How far the last hunk lay from where its header said.
    drift: isize,
    hunk: usize,
    splices: Vec<Splice<'a>>,
}

impl<'a> Placer<'a> {
    fn place_chunk(&mut self, chunk: &'a Hunk) -> Result<()> {
        for anchor in &chunk.anchors {
            self.cursor = self.seek(&[anchor], self.cursor, false)?.ok_or_else(|| self.no_match(&[anchor]))? + 1;
        }
        let without_blank = chunk.lines.split_last().filter(|(last, _)| last.0 != Role::Added && last.1.is_empty());
        for body in std::iter::once(&chunk.lines[..]).chain(without_blank.map(|split| split.1)) {
            let wanted = old_lines(body);
            if wanted.is_empty() {
                let is_anchored = !chunk.anchors.is_empty() && !chunk.is_at_end;
                self.record(if is_anchored { self.cursor } else { self.lines.len() }, body, false);
                return Ok(());
            }
            let found = match self.seek(&wanted, self.cursor, chunk.is_at_end)? {
                // Models often repeat the anchor as the first line.
                None if !chunk.anchors.is_empty() => self.seek(&wanted, self.cursor - 1, chunk.is_at_end)?,
                found => found,
            };
            if let Some(start) = found {
                self.record(start, body, false);
                self.cursor = start + wanted.len();
                return Ok(());
            }
        }
        Err(self.no_match(&old_lines(&chunk.lines)))
    }

    /// The first exact match, or the only looser one.
    fn seek(&self, wanted: &[&[u8]], from: usize, is_at_end: bool) -> Result<Option<usize>> {
        let from = if is_at_end { from.max(self.lines.len().saturating_sub(wanted.len())) } else { from };
        if let Some(&first) = self.lines.find(wanted, Level::Ending, from, 1)?.first() {
            return Ok(Some(first));
        }
        for level in [Level::TrailingSpace, Level::Space, Level::Typography] {
            if let Some(only) = self.only(wanted, level, from)? {
                return Ok(Some(only));
            }
        }
        Ok(None)
    }

    fn place_unified(&mut self, hunk: &'a Hunk, is_open: bool) -> Result<()> {
        let wanted = old_lines(&hunk.lines);
        let (start, level) = self.locate(hunk, &wanted)?.ok_or_else(|| self.no_match(&wanted))?;
        self.drift = hunk.stated_start.map_or(0, |stated| (start as isize).wrapping_sub_unsigned(stated));
        // An unmarked last line shows no ending, and nor does a hunk with no old lines, so neither vouches for a bare LF.
        let is_blind =
            wanted.is_empty() && self.lines.len() > 0 && !hunk.lines.iter().any(|line| line.1.ends_with(b"\r"));
        let is_unvouched = is_open && !hunk.old_lacks_newline && start + wanted.len() == self.lines.len();
        self.record(start, &hunk.lines, level == Level::Bytes && !is_unvouched && !is_blind);
        self.cursor = self.splices.last().map_or(0, |splice| splice.old.end);
        Ok(())
    }

    /// Where the header says if the lines are there, and otherwise the only place where they are.
    fn locate(&self, hunk: &Hunk, wanted: &[&[u8]]) -> Result<Option<(usize, Level)>> {
        const LEVELS: [Level; 2] = [Level::Bytes, Level::Ending];
        let last_start = self.lines.len().checked_sub(wanted.len());
        let is_pinned = hunk.old_lacks_newline || hunk.new_lacks_newline || self.lines.len() == 0;
        let expected = match hunk.stated_start {
            _ if is_pinned => [last_start, None],
            stated => [stated, stated.and_then(|stated| stated.checked_add_signed(self.drift))],
        };
        for start in expected.into_iter().flatten() {
            if let Some(level) = LEVELS.into_iter().find(|&level| self.lines.holds_at(start, wanted, level)) {
                return Ok(Some((start, level)));
            }
        }
        if is_pinned || wanted.is_empty() {
            return Ok(None);
        }
        for from in [self.cursor, 0] {
            if let Some(start) = self.only(wanted, Level::Ending, from)? {
                let is_exact = self.lines.holds_at(start, wanted, Level::Bytes);
                return Ok(Some((start, if is_exact { Level::Bytes } else { Level::Ending })));
            }
        }
        Ok(None)
    }

    fn only(&self, wanted: &[&[u8]], level: Level, from: usize) -> Result<Option<usize>> {
        let found = self.lines.find(wanted, level, from, MOST_LINES_LISTED)?;
        if found.len() <= 1 {
            return Ok(found.first().copied());
        }
        let (count, lines) = (found.len(), found.iter().map(|start| start + 1).collect());
        Err(Error::Ambiguous { hunk: Some(self.hunk), count, is_exact: count < MOST_LINES_LISTED, lines })
    }

    fn no_match(&self, wanted: &[&[u8]]) -> Error {
        closest(self.lines, wanted)
            .map_or_else(|error| error, |closest| Error::NoMatch { hunk: Some(self.hunk), closest })
    }

    /// Context makes no splice, so it keeps its bytes however loosely it matched.
    fn record(&mut self, mut line: usize, body: HunkLines<'a>, is_verbatim: bool) {
        for run in body.chunk_by(|one, other| (one.0 == Role::Context) == (other.0 == Role::Context)) {
            let old = line..line + run.iter().filter(|line| line.0 != Role::Added).count();
            line = old.end;
            if run[0].0 != Role::Context {
                self.splices.push(Splice { old, run, is_verbatim, hunk: self.hunk });
            }
        }
    }
}

/// A text is open when its last line has no ending.
fn splice(bom: &[u8], lines: &Lines, mut splices: Vec<Splice>, is_open: bool, stays_open: bool) -> Result<Vec<u8>> {
    let ending_of = |index: usize| lines.line(index).split_at(without_ending(lines.line(index)).len()).1;
    let ending: &[u8] = if lines.len() > usize::from(is_open) { ending_of(0) } else { b"\n" };
    splices.sort_by_key(|splice| (splice.old.start, splice.old.end));
    splices.push(Splice { old: lines.len()..lines.len(), run: &[], is_verbatim: false, hunk: 0 });

    let mut new = Vec::with_capacity(lines.text.len() + 1024);
    new.extend_from_slice(bom);
    let (mut copied, mut last_ending_len) = (0, 0);
    for Splice { old, run, is_verbatim, hunk } in splices {
        if old.start < copied {
            return Err(Error::Conflict(format!("hunk {hunk} changes lines that another hunk changes")));
        }
        if old.start > copied {
            new.extend_from_slice(&lines.text[lines.span(copied..old.start)]);
            let added = if is_open && old.start == lines.len() { ending } else { b"" };
            new.extend_from_slice(added);
            last_ending_len = if added.is_empty() { ending_of(old.start - 1).len() } else { added.len() };
        }
        for (_, line) in run.iter().filter(|line| line.0 == Role::Added) {
            let (line, ending) = if is_verbatim { (*line, &b"\n"[..]) } else { (without_ending(line), ending) };
            new.extend_from_slice(line);
            new.extend_from_slice(ending);
            last_ending_len = ending.len();
        }
        copied = old.end;
    }
    new.truncate(new.len() - if stays_open { last_ending_len } else { 0 });
    Ok(new)
}
