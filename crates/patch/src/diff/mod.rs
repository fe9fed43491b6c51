//! Writes patches that `git apply` accepts.

mod header;

use std::io::Write;
use std::ops::Range;

use bstr::ByteSlice;
use imara_diff::{Algorithm, InternedInput};

pub use self::header::{Version, write_git_header, write_names};
use crate::binary::write_literal;
use crate::{Interrupt, MOST_LINES, Result, check, count_line_feeds};

/// Bytes of the old text, and the bytes of the new text that take their place.
#[derive(Clone)]
pub struct Region {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub struct Diff<'a> {
    old: &'a [u8],
    new: &'a [u8],
    /// Whole lines, in order.
    changes: Vec<Region>,
    pub additions: usize,
    pub deletions: usize,
}

impl<'a> Diff<'a> {
    pub fn new(old: &'a [u8], new: &'a [u8], interrupt: Interrupt) -> Result<Self> {
        const BLOCK: usize = 256;
        let is_same = |(old, new): &(&[u8], &[u8])| old == new;
        let head = BLOCK * old.chunks_exact(BLOCK).zip(new.chunks_exact(BLOCK)).take_while(is_same).count();
        let tail =
            BLOCK * old[head..].rchunks_exact(BLOCK).zip(new[head..].rchunks_exact(BLOCK)).take_while(is_same).count();
        Self::within(old, new, &[Region { old: head..old.len() - tail, new: head..new.len() - tail }], interrupt)
    }

    /// For texts that are known to be equal outside `regions`.
    pub fn within(old: &'a [u8], new: &'a [u8], regions: &[Region], interrupt: Interrupt) -> Result<Self> {
        let mut diff = Self { old, new, changes: Vec::new(), additions: 0, deletions: 0 };
        let mut regions = regions.iter().peekable();
        while let Some(first) = regions.next() {
            check(interrupt)?;
            let before = first.old.start - line_start(old, first.old.start);
            let (mut last, mut end) = (first, line_end(old, first.old.end));
            while let Some(next) = regions.next_if(|next| next.old.start < end) {
                last = next;
                if next.old.end >= end {
                    end = line_end(old, next.old.end);
                }
            }
            let after = end - last.old.end;
            diff.compare(Region {
                old: first.old.start - before..end,
                new: first.new.start - before..last.new.end + after,
            });
        }
        Ok(diff)
    }

    /// A region with too many lines is taken as one change.
    fn compare(&mut self, region: Region) {
        let (before, after) = (&self.old[region.old.clone()], &self.new[region.new.clone()]);
        let (deletions, additions) = (count_lines(before), count_lines(after));
        if deletions + additions > MOST_LINES {
            if before != after {
                (self.deletions, self.additions) = (self.deletions + deletions, self.additions + additions);
                self.add(region);
            }
            return;
        }
        // The library would guess the number of lines from the first few, and reserve room for that many.
        let mut input = InternedInput::default();
        input.reserve(deletions as u32, additions as u32);
        input.update_before(before.lines_with_terminator());
        input.update_after(after.lines_with_terminator());
        let mut diff = imara_diff::Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_lines(&input);
        // Each side's position, as a line and as a byte.
        let (mut old, mut new) = ((0, region.old.start), (0, region.new.start));
        let advance = |position: &mut (usize, usize), tokens: &[imara_diff::Token], lines: Range<u32>| {
            let [start, end] = [lines.start as usize, lines.end as usize].map(|line| {
                *position = (
                    line,
                    position.1
                        + tokens[position.0..line].iter().map(|&token| input.interner[token].len()).sum::<usize>(),
                );
                position.1
            });
            start..end
        };
        for hunk in diff.hunks() {
            self.deletions += hunk.before.len();
            self.additions += hunk.after.len();
            let change = Region {
                old: advance(&mut old, &input.before, hunk.before),
                new: advance(&mut new, &input.after, hunk.after),
            };
            self.add(change);
        }
    }

    fn add(&mut self, change: Region) {
        match self.changes.last_mut().filter(|last| last.old.end == change.old.start) {
            Some(last) => {
                last.old.end = change.old.end;
                last.new.end = change.new.end;
            }
            None => self.changes.push(change),
        }
    }

    /// The runs of whole lines that differ, in order.
    pub fn into_regions(self) -> Vec<Region> {
        self.changes
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// The bytes of the changed lines. The hunks are longer, so a caller with less room need not write them.
    pub fn changed_len(&self) -> usize {
        self.changes.iter().map(|change| change.old.len() + change.new.len()).sum()
    }

    pub fn write_hunks(&self, out: &mut Vec<u8>, context: usize) {
        let Self { old, new, .. } = *self;
        let is_near = |one: &Region, next: &Region| {
            count_line_feeds(&old[one.old.end..next.old.start]) <= context.saturating_mul(2)
        };
        let (mut counted, mut old_line, mut gained) = (0, 0, 0);
        for hunk in self.changes.chunk_by(is_near) {
            let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
            let start = memchr::memrchr_iter(b'\n', &old[..first.old.start]).nth(context).map_or(0, |at| at + 1);
            let after: usize = old[last.old.end..].lines_with_terminator().take(context).map(<[u8]>::len).sum();
            let end = last.old.end + after;
            old_line += count_line_feeds(&old[counted..start]);
            counted = start;
            let old_count = count_lines(&old[start..end]);
            let new_count = count_lines(&new[first.new.start - (first.old.start - start)..last.new.end + after]);
            let new_line = old_line.wrapping_add(gained);
            gained = gained.wrapping_add(new_count).wrapping_sub(old_count);
            let _ = writeln!(out, "@@ -{} +{} @@", range(old_line, old_count), range(new_line, new_count));

            let mut shown = start;
            for change in hunk {
                write_lines(out, b' ', &old[shown..change.old.start]);
                write_lines(out, b'-', &old[change.old.clone()]);
                write_lines(out, b'+', &new[change.new.clone()]);
                shown = change.old.end;
            }
            write_lines(out, b' ', &old[shown..end]);
        }
    }
}

/// The body of a binary patch, with the way back that `git apply -R` needs.
pub fn write_binary(out: &mut Vec<u8>, old: &[u8], new: &[u8], interrupt: Interrupt) -> Result<()> {
    out.extend_from_slice(b"GIT binary patch\n");
    write_literal(out, new, interrupt)?;
    write_literal(out, old, interrupt)
}

/// A last line counts with or without its ending.
pub fn count_lines(text: &[u8]) -> usize {
    count_line_feeds(text) + usize::from(text.last().is_some_and(|&last| last != b'\n'))
}

fn line_start(text: &[u8], offset: usize) -> usize {
    text[..offset].rfind_byte(b'\n').map_or(0, |at| at + 1)
}

fn line_end(text: &[u8], offset: usize) -> usize {
    text[offset..].find_byte(b'\n').map_or(text.len(), |distance| offset + distance + 1)
}

fn range(lines_before: usize, count: usize) -> String {
    match count {
        0 => format!("{lines_before},0"),
        1 => format!("{}", lines_before + 1),
        _ => format!("{},{count}", lines_before + 1),
    }
}

fn write_lines(out: &mut Vec<u8>, sign: u8, text: &[u8]) {
    for line in text.lines_with_terminator() {
        out.push(sign);
        out.extend_from_slice(line);
        if !line.ends_with(b"\n") {
            out.extend_from_slice(b"\n\\ No newline at end of file\n");
        }
    }
}
