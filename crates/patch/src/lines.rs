//! Finds a run of lines in a text. After one linear pass, a search costs a step for each copy of the run's rarest line.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::hash::BuildHasher;
use std::ops::Range;

use bstr::ByteSlice;

use crate::{Error, Interrupt, MOST_LINES, Result, check, check_at};

/// The base of the rolling hash.
const BASE: u64 = 0x9E37_79B9_7F4A_7C15;

/// What a comparison of lines overlooks. Each level overlooks what the one before does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// Only the LF.
    Bytes,
    Ending,
    TrailingSpace,
    Space,
    /// Only hunks go this far. A Unicode space at either end of a line is not trimmed, as it cannot be re-indented.
    Typography,
}

impl Level {
    pub fn key(self, line: &[u8]) -> Cow<'_, [u8]> {
        let bytes = line.strip_suffix(b"\n").unwrap_or(line);
        match self {
            Self::Bytes => bytes.into(),
            Self::Ending => without_ending(line).into(),
            Self::TrailingSpace => bytes.trim_ascii_end().into(),
            Self::Typography if !bytes.is_ascii() => plain_typography(bytes.trim_ascii()).into(),
            Self::Space | Self::Typography => bytes.trim_ascii().into(),
        }
    }

    fn hash(self, line: &[u8]) -> u64 {
        foldhash::quality::FixedState::default().hash_one(self.key(line))
    }
}

/// The byte that ends lines. A lone CR does so only in a text with no LF, since elsewhere it is part of its line.
pub fn terminator_of(text: &[u8]) -> u8 {
    if text.find_byte(b'\n').is_none() && text.find_byte(b'\r').is_some() { b'\r' } else { b'\n' }
}

/// The line that holds the byte at `offset`, counted from 1.
pub fn line_at(text: &[u8], offset: usize, terminator: u8) -> usize {
    bytecount::count(&text[..offset], terminator) + 1
}

pub fn without_ending(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// The ASCII dash, quote or space that `letter` looks like, or else `letter`.
pub fn plain_letter(letter: char) -> char {
    match letter {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201B}' => '\'',
        '\u{201C}'..='\u{201F}' => '"',
        '\u{A0}' | '\u{1680}' | '\u{2000}'..='\u{200A}' | '\u{202F}' | '\u{205F}' | '\u{3000}' => ' ',
        _ => letter,
    }
}

fn plain_typography(line: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(line.len());
    for (start, end, letter) in line.char_indices() {
        match plain_letter(letter) {
            same if same == letter => plain.extend_from_slice(&line[start..end]),
            ascii => plain.push(ascii as u8),
        }
    }
    plain
}

pub struct Lines<'a> {
    pub text: &'a [u8],
    pub terminator: u8,
    pub interrupt: Interrupt<'a>,
    /// Where each line starts, and then where the text ends.
    starts: Vec<usize>,
    indexes: [OnceCell<Index>; 5],
}

struct Index {
    /// The rolling hash of the lines before each one.
    prefixes: Vec<u64>,
    /// Line numbers, grouped by hash and ascending in each group.
    grouped: Vec<u32>,
    group_starts: Vec<u32>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a [u8], terminator: u8, interrupt: Interrupt<'a>) -> Result<Self> {
        let endings = bytecount::count(text, terminator);
        if endings > MOST_LINES {
            return Err(Error::TooManyLines);
        }
        let mut starts = Vec::with_capacity(endings + 2);
        starts.push(0);
        for at in memchr::memchr_iter(terminator, text) {
            check_at(starts.len(), interrupt)?;
            starts.push(at + 1);
        }
        if starts.last() != Some(&text.len()) {
            starts.push(text.len());
        }
        Ok(Self { text, terminator, interrupt, starts, indexes: Default::default() })
    }

    /// A text is open when its last line has no ending.
    pub fn is_open(&self) -> bool {
        self.text.last().is_some_and(|&last| last != self.terminator)
    }

    /// A last line with no ending follows the one before it, and a text with no endings takes LF.
    pub fn ending(&self, index: usize) -> &'a [u8] {
        let Some(last_closed) = (self.len() - usize::from(self.is_open())).checked_sub(1) else { return b"\n" };
        let line = self.line(index.min(last_closed));
        &line[without_ending(line).len()..]
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn span(&self, lines: Range<usize>) -> Range<usize> {
        self.starts[lines.start]..self.starts[lines.end]
    }

    /// With its ending.
    pub fn line(&self, index: usize) -> &'a [u8] {
        &self.text[self.span(index..index + 1)]
    }

    pub fn holds_at(&self, start: usize, wanted: &[&[u8]], level: Level) -> bool {
        start.checked_add(wanted.len()).is_some_and(|end| end <= self.len())
            && wanted.iter().zip(start..).all(|(line, index)| level.key(line) == level.key(self.line(index)))
    }

    /// Every line that equals `line`, among a few that do not.
    pub fn copies_of(&self, line: &[u8], level: Level) -> Result<&[u32]> {
        Ok(self.index(level)?.group(level.hash(line)))
    }

    /// What `accept` makes of the first `most` places where `wanted` starts. It is asked before the lines are fully
    /// compared, so that it can spare that work, and may be asked about a place whose hash only happens to agree.
    pub fn find<T>(
        &self,
        wanted: &[&[u8]],
        level: Level,
        starts: Range<usize>,
        most: usize,
        mut accept: impl FnMut(usize) -> Option<T>,
    ) -> Result<Vec<T>> {
        if starts.is_empty() {
            return Ok(Vec::new());
        }
        check(self.interrupt)?;
        let index = self.index(level)?;
        let hashes: Vec<u64> = wanted.iter().map(|line| level.hash(line)).collect();
        let whole = hashes.iter().fold(0, |prefix, &hash| roll(prefix, hash));
        let shift = BASE.wrapping_pow(wanted.len() as u32);
        let groups = hashes.iter().map(|&hash| index.group(hash)).enumerate();
        let (offset, rarest) = groups.min_by_key(|(_, group)| group.len()).unwrap_or_default();

        let mut found = Vec::new();
        let candidates = &rarest[rarest.partition_point(|&line| (line as usize) < starts.start + offset)..];
        for (step, start) in candidates.iter().map(|&line| line as usize - offset).enumerate() {
            check_at(step, self.interrupt)?;
            if found.len() == most || start >= starts.end || start + wanted.len() > self.len() {
                break;
            }
            let hash = index.prefixes[start + wanted.len()].wrapping_sub(index.prefixes[start].wrapping_mul(shift));
            if hash == whole
                && let Some(accepted) = accept(start)
                && self.holds_at(start, wanted, level)
            {
                found.push(accepted);
            }
        }
        Ok(found)
    }

    fn index(&self, level: Level) -> Result<&Index> {
        let cell = &self.indexes[level as usize];
        match cell.get() {
            Some(index) => Ok(index),
            None => Index::new(self, level).map(|index| cell.get_or_init(|| index)),
        }
    }
}

fn roll(prefix: u64, hash: u64) -> u64 {
    prefix.wrapping_mul(BASE).wrapping_add(hash)
}

impl Index {
    /// A counting sort, which is linear and can stop at any point.
    fn new(lines: &Lines, level: Level) -> Result<Self> {
        let mask = (lines.len() / 4).next_power_of_two() - 1;
        let (mut prefixes, mut group_starts) = (Vec::with_capacity(lines.len() + 1), vec![0u32; mask + 2]);
        prefixes.push(0);
        for line in 0..lines.len() {
            check_at(line, lines.interrupt)?;
            let hash = level.hash(lines.line(line));
            prefixes.push(roll(prefixes[line], hash));
            group_starts[hash as usize & mask] += 1;
        }
        (1..group_starts.len()).for_each(|group| group_starts[group] += group_starts[group - 1]);
        let mut grouped = vec![0; lines.len()];
        for line in (0..lines.len()).rev() {
            check_at(line, lines.interrupt)?;
            let hash = prefixes[line + 1].wrapping_sub(prefixes[line].wrapping_mul(BASE));
            let start = &mut group_starts[hash as usize & mask];
            *start -= 1;
            grouped[*start as usize] = line as u32;
        }
        Ok(Self { prefixes, grouped, group_starts })
    }

    fn group(&self, hash: u64) -> &[u32] {
        let group = hash as usize & (self.group_starts.len() - 2);
        &self.grouped[self.group_starts[group] as usize..self.group_starts[group + 1] as usize]
    }
}
