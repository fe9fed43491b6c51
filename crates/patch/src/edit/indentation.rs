//! Finds whole lines that differ only by trailing spaces and by one consistent change of indentation.

use std::ops::Range;

use bstr::ByteSlice;

use crate::closest::closest;
use crate::lines::{Level, Lines, without_ending};
use crate::{Error, Interrupt, MOST_LINES_LISTED, Result};

const WIDEST_TAB: usize = 8;

/// What turns the caller's indentation into the file's.
#[derive(Clone, Copy)]
enum Change<'a> {
    Add(&'a [u8]),
    Remove(&'a [u8]),
    ToTabs(usize),
    ToSpaces(usize),
}

/// The bytes to replace, and `new` with the file's indentation. Unless `may_match`, it only explains the miss.
pub fn find(
    text: &[u8],
    old: &[u8],
    new: &[u8],
    may_match: bool,
    interrupt: Interrupt,
) -> Result<(Range<usize>, Vec<u8>)> {
    let lines = Lines::new(text, false, interrupt)?;
    let wanted: Vec<&[u8]> = old.lines().collect();
    let filled: Vec<usize> = (0..wanted.len()).filter(|&offset| !wanted[offset].trim_ascii().is_empty()).collect();
    let indents = |start: usize, offset: usize| (indentation(wanted[offset]), indentation(lines.line(start + offset)));
    // A line with no indentation fits any tab width, so the one with the most settles the change.
    let deepest = filled.iter().copied().max_by_key(|&offset| indentation(wanted[offset]).len()).filter(|_| may_match);
    let (mut found, mut change) = (Vec::new(), None);
    if let Some(deepest) = deepest {
        // In repetitive text, the line that spoiled the last place is likely to spoil this one.
        let mut suspect = deepest;
        found = lines.find_where(&wanted, Level::Space, 0, MOST_LINES_LISTED, |start| {
            let Some(candidate) = Change::between(indents(start, deepest)) else { return false };
            let misfit =
                [suspect].iter().chain(&filled).copied().find(|&offset| !candidate.fits(indents(start, offset)));
            match misfit {
                Some(offset) => suspect = offset,
                None => change = Some(candidate),
            }
            misfit.is_none()
        })?;
    }
    match (&found[..], change) {
        (&[start], Some(change)) => Ok(replacement(&lines, start, old, new, change)),
        ([_, _, ..], _) => {
            let (count, lines) = (found.len(), found.iter().map(|start| start + 1).collect());
            Err(Error::Ambiguous { hunk: None, count, is_exact: count < MOST_LINES_LISTED, lines })
        }
        _ => Err(Error::NoMatch { hunk: None, closest: closest(&lines, &wanted)? }),
    }
}

/// Lines at either end that the edit leaves as they are keep the file's bytes.
fn replacement(lines: &Lines, start: usize, old: &[u8], new: &[u8], change: Change) -> (Range<usize>, Vec<u8>) {
    let (old_lines, new_lines): (Vec<_>, Vec<_>) =
        (old.lines_with_terminator().collect(), new.lines_with_terminator().collect());
    let head = old_lines.iter().zip(&new_lines).take_while(|(old, new)| old == new).count();
    let tail =
        old_lines[head..].iter().rev().zip(new_lines[head..].iter().rev()).take_while(|(old, new)| old == new).count();
    let mut span = lines.span(start + head..start + old_lines.len() - tail);
    let mut text = Vec::new();
    for line in &new_lines[head..new_lines.len() - tail] {
        match line.trim_ascii().is_empty() {
            true => text.extend_from_slice(line),
            false => text.extend(change.apply(indentation(line)).iter().chain(&line[indentation(line).len()..])),
        }
    }
    if tail == 0 && !old.ends_with(b"\n") {
        span.end = span.start + without_ending(&lines.text[span.clone()]).len();
    } else if tail == 0 && !lines.text[..span.end].ends_with(b"\n") {
        // The file's last line has no ending, and stays without one.
        match span.is_empty() && !text.is_empty() {
            true => text = [b"\n", without_ending(&text)].concat(),
            false => text.truncate(without_ending(&text).len()),
        }
    }
    (span, text)
}

fn indentation(line: &[u8]) -> &[u8] {
    &line[..line.find_not_byteset(b" \t").unwrap_or(line.len())]
}

fn tabs(indent: &[u8]) -> usize {
    bytecount::count(indent, b'\t')
}

fn columns(indent: &[u8], tab_width: usize) -> usize {
    indent.len() + tabs(indent) * (tab_width - 1)
}

impl<'a> Change<'a> {
    fn between((given, stored): (&'a [u8], &'a [u8])) -> Option<Self> {
        let shift = stored.strip_suffix(given).map(Self::Add).or(given.strip_suffix(stored).map(Self::Remove));
        shift.or_else(|| {
            let width = (1..=WIDEST_TAB).find(|&width| columns(given, width) == columns(stored, width))?;
            Some(if tabs(stored) > tabs(given) { Self::ToTabs(width) } else { Self::ToSpaces(width) })
        })
    }

    fn fits(self, (given, stored): (&[u8], &[u8])) -> bool {
        match self {
            Self::Add(prefix) => stored.strip_prefix(prefix) == Some(given),
            Self::Remove(prefix) => given.strip_prefix(prefix) == Some(stored),
            Self::ToTabs(_) | Self::ToSpaces(_) => self.apply(given) == stored,
        }
    }

    fn apply(self, given: &[u8]) -> Vec<u8> {
        match self {
            Self::Add(prefix) => [prefix, given].concat(),
            Self::Remove(prefix) => {
                given[given.iter().zip(prefix).take_while(|(one, other)| one == other).count()..].to_vec()
            }
            Self::ToTabs(width) => {
                [b"\t".repeat(columns(given, width) / width), b" ".repeat(columns(given, width) % width)].concat()
            }
            Self::ToSpaces(width) => b" ".repeat(columns(given, width)),
        }
    }
}
