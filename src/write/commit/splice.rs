//! The part of a file that a rewrite changes, with what it takes to go either way.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::ops::Range;

use super::disk::{Attempt, Cause, Disk};
use crate::os::{read_range, stat_file, write_at};

/// The old and the new content agree before `start`, and after the two parts if they are of one length.
pub struct Splice<'a> {
    pub start: u64,
    pub old_len: u64,
    pub new_len: u64,
    /// `None` for a file that may be written but not read. It lacks the tail of a file that was overwritten unread:
    /// cutting that off is the last step of its plan, and so is never undone.
    pub old: Option<Cow<'a, [u8]>>,
    pub new: &'a [u8],
}

impl<'a> Splice<'a> {
    pub fn between(old: &'a [u8], new: &'a [u8]) -> Self {
        let overlap = old.len().min(new.len());
        let span = differing_span(&old[..overlap], &new[..overlap]);
        let part =
            |content: &'a [u8]| &content[span.start..if old.len() == new.len() { span.end } else { content.len() }];
        let (start, old_len, new_len) = (span.start as u64, old.len() as u64, new.len() as u64);
        Self { start, old_len, new_len, old: Some(part(old).into()), new: part(new) }
    }

    /// For new content that owes nothing to the old.
    pub fn over(file: &File, new: &'a [u8]) -> io::Result<Self> {
        let (old_len, new_len) = (stat_file(file)?.size, new.len() as u64);
        let old = read_range(file, 0..old_len.min(new_len)).ok().map(Cow::Owned);
        Ok(Self { start: 0, old_len, new_len, old, new })
    }

    /// Writes the new part, and leaves any longer tail. The file grows first, so that a full disk shows before a byte
    /// is lost.
    pub fn write(&self, file: &File, disk: &mut Disk) -> io::Result<()> {
        let (over, beyond) = self.new.split_at(self.new.len().min((self.old_len - self.start) as usize));
        disk.write_all(beyond, |rest, done| write_at(file, rest, self.old_len + done))?;
        disk.write_all(over, |rest, done| write_at(file, rest, self.start + done))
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
