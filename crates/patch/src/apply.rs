//! Applies one file's part of a patch: places each hunk in the old text, then writes the new text in one pass.

use std::cell::LazyCell;

use crate::lines::{Level, Lines, terminator_of};
use crate::patch::{Body, Hunk, Role};
use crate::place::{Placed, ends, place};
use crate::rewrite::Rewriter;
use crate::{BOM, Interrupt, Result};

#[derive(Debug)]
pub struct Applied {
    pub text: Vec<u8>,
    /// For each hunk, in the patch's order, the line of the old text where it starts, counted from 1. Context counts
    /// as part of a hunk. For a hunk that only adds lines, it is the line that they go before.
    pub hunk_lines: Vec<usize>,
}

impl Applied {
    fn without_hunks(text: Vec<u8>) -> Self {
        Self { text, hunk_lines: Vec::new() }
    }
}

impl Body<'_> {
    /// `largest` bounds what binary data and re-indented lines may expand to.
    pub fn apply(&self, old: &[u8], largest: u64, interrupt: Interrupt) -> Result<Applied> {
        self.apply_to(old, &|| false, largest, interrupt)
    }

    /// `is_original` says whether the text is the very one that the patch was made from. A hunk may then have as little
    /// context as it likes.
    pub fn apply_to(
        &self,
        old: &[u8],
        is_original: &dyn Fn() -> bool,
        largest: u64,
        interrupt: Interrupt,
    ) -> Result<Applied> {
        let (hunks, is_unified) = match self {
            Self::Unchanged => return Ok(Applied::without_hunks(old.to_vec())),
            Self::Binary(binary) => return binary.apply(old, largest, interrupt).map(Applied::without_hunks),
            Self::Chunks(hunks) => (hunks, false),
            Self::Unified(hunks) => (hunks, true),
        };
        // Git's diffs show a BOM, and a model's do not.
        let shows_bom = hunks.iter().filter_map(first_old_line).any(|line| line.starts_with(BOM));
        let (bom, text) = old.split_at(if old.starts_with(BOM) && !shows_bom { BOM.len() } else { 0 });
        // To git and `diff`, a file whose lines end with CR is one line with no ending.
        let is_split_as_by_git =
            |hunk: &Hunk| hunk.is_strict || (hunk.old_lacks_newline && first_old_line(hunk) == Some(text));
        let terminator = if hunks.iter().any(is_split_as_by_git) { b'\n' } else { terminator_of(text) };
        let lines = Lines::new(text, terminator, interrupt)?;

        let placements = place(&lines, hunks, is_unified)?;
        let mut placed = hunks.iter().zip(&placements).zip(1..);
        let fits_ends =
            placed.try_for_each(|((hunk, placed), number)| ends::check(&lines, hunk, placed, number, is_unified));
        fits_ends.or_else(|error| if is_original() { Ok(()) } else { Err(error) })?;
        let is_all_crlf = LazyCell::new(|| (0..lines.len()).all(|index| lines.ending(index) == b"\r\n"));
        let mut rewriter = Rewriter::new(&lines, largest);
        for (index, (hunk, placed)) in hunks.iter().zip(&placements).enumerate() {
            if is_unified && shows_endings(&lines, hunk, placed, || *is_all_crlf) {
                rewriter.add_verbatim(index + 1, &placed.pattern, placed.found.start);
            } else {
                rewriter.add(index + 1, &placed.pattern, placed.found)?;
            }
        }
        let marked = hunks.iter().rfind(|hunk| hunk.old_lacks_newline || hunk.new_lacks_newline);
        let text = rewriter.finish(bom, marked.map_or(lines.is_open(), |hunk| hunk.new_lacks_newline))?;
        Ok(Applied { text, hunk_lines: placements.iter().map(|placed| placed.found.start + 1).collect() })
    }
}

fn first_old_line<'a>(hunk: &Hunk<'a>) -> Option<&'a [u8]> {
    hunk.lines.iter().find(|line| line.0 != Role::Added).map(|line| line.1)
}

/// Whether a unified hunk has shown that it spells endings as the file does, so that its new lines can keep theirs.
fn shows_endings(lines: &Lines, hunk: &Hunk, placed: &Placed, is_all_crlf: impl Fn() -> bool) -> bool {
    let (wanted, found) = (&placed.pattern.wanted, placed.found);
    // An unmarked last line shows no ending.
    let ends_unmarked = lines.is_open() && !hunk.old_lacks_newline && found.start + wanted.len() == lines.len();
    if lines.terminator != b'\n' || ends_unmarked {
        return false;
    }
    if wanted.is_empty() {
        // Git is trusted with a bare LF, except where `autocrlf` may have hidden every CR from it.
        let has_cr = hunk.lines.iter().any(|line| line.1.ends_with(b"\r"));
        return has_cr || lines.len() == 0 || (hunk.is_strict && !is_all_crlf());
    }
    found.level == Level::Bytes || lines.holds_at(found.start, wanted, Level::Bytes)
}
