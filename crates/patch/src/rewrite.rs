//! Writes the text that results from matched hunks. New lines get the file's indentation and line endings here.

use std::ops::Range;

use crate::align::changes;
use crate::lines::{Lines, without_ending};
use crate::patch::Role;
use crate::pattern::{Match, Pattern};
use crate::{Error, Result};

pub struct Rewriter<'a> {
    lines: &'a Lines<'a>,
    largest: u64,
    splices: Vec<Splice>,
    /// The new lines of every splice.
    added: Vec<u8>,
}

struct Splice {
    /// Lines of the old text.
    old: Range<usize>,
    /// Bytes of `added`.
    new: Range<usize>,
    last_ending_len: usize,
    hunk: usize,
}

impl<'a> Rewriter<'a> {
    /// `largest` bounds the new lines, which a deep indentation could make far longer than they were given.
    pub fn new(lines: &'a Lines<'a>, largest: u64) -> Self {
        Self { lines, largest, splices: Vec::new(), added: Vec::new() }
    }

    pub fn first_changed_line(&self) -> Option<usize> {
        self.splices.first().map(|splice| splice.old.start)
    }

    /// Takes the new lines as they are, for a diff that shows the file's very bytes.
    pub fn add_verbatim(&mut self, hunk: usize, pattern: &Pattern, start: usize) {
        for (offsets, run) in changed_runs(pattern) {
            let first_byte = self.added.len();
            for line in added_lines(run) {
                self.added.extend_from_slice(line);
                self.added.push(b'\n');
            }
            let old = start + offsets.start..start + offsets.end;
            self.splices.push(Splice { old, new: first_byte..self.added.len(), last_ending_len: 1, hunk });
        }
    }

    /// Context, and lines that are removed and added back, keep their bytes however loosely they matched.
    pub fn add(&mut self, hunk: usize, pattern: &Pattern, found: Match) -> Result<()> {
        // A hunk with no old lines stands beside the line before it.
        let first_source = if pattern.wanted.is_empty() { found.start.saturating_sub(1) } else { found.start };
        for (offsets, run) in changed_runs(pattern) {
            let old: Vec<&[u8]> = pattern.wanted[offsets.clone()].iter().map(|line| without_ending(line)).collect();
            let new: Vec<&[u8]> = added_lines(run).map(without_ending).collect();
            for mut change in changes(&old, &new) {
                change.old = offsets.start + change.old.start..offsets.start + change.old.end;
                let first_byte = self.added.len();
                let mut ending: &[u8] = b"";
                for index in change.new.clone() {
                    ending = self.lines.ending(first_source + change.ending_source(index));
                    found.reindent.write_line(&mut self.added, new[index]);
                    self.added.extend_from_slice(ending);
                    if self.added.len() as u64 > self.largest.saturating_add(ending.len() as u64) {
                        return Err(Error::TooLarge { size: self.added.len() as u64 });
                    }
                }
                let old = found.start + change.old.start..found.start + change.old.end;
                self.splices.push(Splice {
                    old,
                    new: first_byte..self.added.len(),
                    last_ending_len: ending.len(),
                    hunk,
                });
            }
        }
        Ok(())
    }

    /// Every line is written with an ending, and the last ending is taken off again if the text `stays_open`.
    pub fn finish(mut self, bom: &[u8], stays_open: bool) -> Result<Vec<u8>> {
        let lines = self.lines;
        self.splices.sort_by_key(|splice| (splice.old.start, splice.old.end));
        // An empty splice at the end makes the loop copy the rest of the text.
        self.splices.push(Splice { old: lines.len()..lines.len(), new: 0..0, last_ending_len: 0, hunk: 0 });

        let mut text = Vec::with_capacity(bom.len() + lines.text.len() + self.added.len() + 2);
        text.extend_from_slice(bom);
        let (mut copied, mut last_ending_len) = (0, 0);
        for splice in self.splices {
            if splice.old.start < copied {
                return Err(Error::Conflict(format!("hunk {} changes lines that another hunk changes", splice.hunk)));
            }
            if splice.old.start > copied {
                text.extend_from_slice(&lines.text[lines.span(copied..splice.old.start)]);
                let ending = lines.ending(splice.old.start - 1);
                if splice.old.start == lines.len() && lines.is_open() {
                    text.extend_from_slice(ending);
                }
                last_ending_len = ending.len();
            }
            if !splice.new.is_empty() {
                text.extend_from_slice(&self.added[splice.new]);
                last_ending_len = splice.last_ending_len;
            }
            copied = splice.old.end;
        }
        if stays_open {
            text.truncate(text.len() - last_ending_len);
        }
        Ok(text)
    }
}

type Run<'a> = &'a [(Role, &'a [u8])];

/// Each run of removed and added lines, with the offsets of the old lines that it covers.
fn changed_runs<'a>(pattern: &Pattern<'a>) -> impl Iterator<Item = (Range<usize>, Run<'a>)> {
    let runs = pattern.body.chunk_by(|one, next| (one.0 == Role::Context) == (next.0 == Role::Context));
    let mut end = 0;
    runs.filter_map(move |run| {
        let start = end;
        end += run.iter().filter(|line| line.0 != Role::Added).count();
        if run[0].0 == Role::Context { None } else { Some((start..end, run)) }
    })
}

fn added_lines<'a>(run: Run<'a>) -> impl Iterator<Item = &'a [u8]> {
    run.iter().filter(|line| line.0 == Role::Added).map(|line| line.1)
}
