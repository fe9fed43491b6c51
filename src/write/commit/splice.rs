//! The part of a file that a rewrite changes, with what it takes to go either way.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::disk::{Attempt, Cause, Disk};
use crate::os::{read_range, stat_file, write_at};

/// The old and the new content agree before `start`, and after the two parts if they are of one length.
#[derive(Deserialize, Serialize)]
pub struct Splice<'a> {
    pub start: u64,
    pub old_len: u64,
    pub new_len: u64,
    /// `None` for a file that may be written but not read. It lacks the tail of a file that was overwritten unread:
    /// cutting that off is the last step of its plan, and so is never undone.
    #[serde(borrow, with = "serde_bytes")]
    pub old: Option<Cow<'a, [u8]>>,
    #[serde(with = "serde_bytes")]
    pub new: &'a [u8],
    /// Of the bytes that stay, so that a repair notices a later change to those.
    rest_hash: u64,
}

/// How much of a step a file shows.
pub enum SpliceState {
    Untouched,
    Partial,
    Whole,
}

/// A file up to this size is saved whole, which is of more use to a person than a part of it.
const LARGEST_SAVED_WHOLE: usize = 16 * 1024;

impl<'a> Splice<'a> {
    pub fn between(old: &'a [u8], new: &'a [u8]) -> Self {
        let overlap = old.len().min(new.len());
        let span = if old.len() <= LARGEST_SAVED_WHOLE {
            0..overlap
        } else {
            differing_span(&old[..overlap], &new[..overlap])
        };
        let part =
            |content: &'a [u8]| &content[span.start..if old.len() == new.len() { span.end } else { content.len() }];
        let (start, old_len, new_len) = (span.start as u64, old.len() as u64, new.len() as u64);
        Self {
            start,
            old_len,
            new_len,
            old: Some(part(old).into()),
            new: part(new),
            rest_hash: hash_rest(&old[..span.start], &old[span.start + part(old).len()..]),
        }
    }

    /// For new content that owes nothing to the old.
    pub fn over(file: &File, new: &'a [u8]) -> io::Result<Self> {
        let (old_len, new_len) = (stat_file(file)?.size, new.len() as u64);
        let saved = if old_len <= LARGEST_SAVED_WHOLE as u64 { old_len } else { old_len.min(new_len) };
        let old = read_range(file, 0..saved).ok().map(Cow::Owned);
        Ok(Self { start: 0, old_len, new_len, old, new, rest_hash: hash_rest(b"", b"") })
    }

    /// Writes the new part, and leaves any longer tail. The file grows first, so that a full disk shows before a byte
    /// is lost.
    pub fn write(&self, file: &File, disk: &mut Disk) -> io::Result<()> {
        let (over, beyond) = self.new.split_at(self.new.len().min((self.old_len - self.start) as usize));
        disk.write_all(beyond, |rest, done| write_at(file, rest, self.old_len + done))?;
        disk.write_all(over, |rest, done| write_at(file, rest, self.start + done))
    }

    /// It is `Cause::Changed` unless the file holds what writing, cutting or undoing could have left.
    pub fn progress_in(&self, file: &File) -> Attempt<SpliceState> {
        let size = stat_file(file)?.size;
        let Some(old) = self
            .old
            .as_deref()
            .filter(|_| (self.old_len.min(self.new_len)..=self.old_len.max(self.new_len)).contains(&size))
        else {
            return Err(Cause::Changed);
        };
        let end = self.start + old.len().max(self.new.len()) as u64;
        let has_unsaved_tail = self.old_len > self.new_len && end < self.old_len;
        let after = if has_unsaved_tail { Vec::new() } else { read_range(file, end..size.max(end))? };
        let current = read_range(file, self.start..end)?;
        let (over, beyond) = current.split_at_checked(old.len().min(self.new.len())).ok_or(Cause::Changed)?;
        let longer = if old.len() > self.new.len() { old } else { self.new };

        // Writes and their undoing both go from the front, so the overlap is old, then new, then old again.
        let mut at = 0;
        for expected in [old, self.new, old] {
            at += over[at..].iter().zip(&expected[at..]).take_while(|(found, expected)| found == expected).count();
        }
        let is_ours = at == over.len()
            && longer[over.len()..].starts_with(beyond)
            && (!has_unsaved_tail || size == self.old_len || size == self.new_len)
            && hash_rest(&read_range(file, 0..self.start)?, &after) == self.rest_hash;
        match is_ours {
            true if size == self.new_len && current == self.new => Ok(SpliceState::Whole),
            true => Ok(SpliceState::Partial),
            false => Err(Cause::Changed),
        }
    }

    /// Brings the old content back from any state that writing, cutting or an earlier undo has left.
    pub fn undo(&self, file: &File, disk: &mut Disk) -> Attempt {
        let size = stat_file(file)?.size;
        if size > self.old_len {
            disk.change(|| file.set_len(self.old_len))?;
        }
        let Some(old) = &self.old else {
            // Nothing is overwritten until the file has grown to its new length.
            return if size < self.new_len { Ok(()) } else { Err(Cause::Changed) };
        };
        // Only what differs is written, since whatever stopped the write could stop this at the same place.
        let current = read_range(file, self.start..self.start + old.len() as u64)?;
        let mut span = differing_span(&current, &old[..current.len()]);
        if current.len() < old.len() {
            span.end = old.len();
        }
        let offset = self.start + span.start as u64;
        Ok(disk.write_all(&old[span], |rest, done| write_at(file, rest, offset + done))?)
    }
}

fn hash_rest(before: &[u8], after: &[u8]) -> u64 {
    xxh3_64_with_seed(after, xxh3_64(before))
}

/// From the first to the last byte in which two slices of one length differ. It is empty, at their end, if none does.
fn differing_span(old: &[u8], new: &[u8]) -> Range<usize> {
    const BLOCK: usize = 256;
    let is_same = |(old, new): &(&[u8], &[u8])| old == new;
    let mut start = old.len().min(BLOCK * old.chunks(BLOCK).zip(new.chunks(BLOCK)).take_while(is_same).count());
    start += old[start..].iter().zip(&new[start..]).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[start..], &new[start..]);
    let mut len =
        old.len().saturating_sub(BLOCK * old.rchunks(BLOCK).zip(new.rchunks(BLOCK)).take_while(is_same).count());
    len -= old[..len].iter().rev().zip(new[..len].iter().rev()).take_while(|(old, new)| old == new).count();
    start..start + len
}
