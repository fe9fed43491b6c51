//! A file's bytes as a search sees them: without a BOM, decoded, and not at all if they are binary.
//!
//! Text with a few NULs is searched, so that the caller can be told of a match in it.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, ErrorKind, Read};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::cancel::Cancel;
use crate::os::read_at;
use crate::text::TextEncoding;

/// A file up to this size is searched in one piece.
const HEAD: usize = 256 * 1024;
/// Enough to tell most binary files before any regex runs over them.
const SNIFFED: usize = 1024;
/// Text may have this many NULs or control characters at its start, and one more NUL in each further kilobyte.
const FEW: usize = 16;

pub enum Haystack<'a> {
    /// It may still hold NULs, which matters only if it matches.
    Whole(&'a [u8]),
    /// Fails with [`BINARY`] once there are more than a few NULs.
    Stream(Box<dyn Read + 'a>),
}

pub const BINARY: ErrorKind = ErrorKind::InvalidData;

#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// Whether the file system is one where a short read means the end, which saves the read that would confirm it.
    pub is_local: bool,
    /// Whether the caller has said that the file is text, by naming it or its encoding.
    pub is_text: bool,
    pub encoding: Option<&'static Encoding>,
    /// Whether CRs stay even in a file that has no other line ending, since the pattern asks for one.
    pub keeps_cr: bool,
}

/// `nuls` counts those in a stream, unless it is known to be text.
pub fn read<'a>(
    file: &'a File,
    Reading { is_local, is_text, encoding, keeps_cr }: Reading,
    buffer: &'a mut Vec<u8>,
    nuls: &'a Cell<usize>,
    cancel: &'a Cancel,
) -> io::Result<Haystack<'a>> {
    if buffer.is_empty() {
        *buffer = vec![0; HEAD];
    }
    let mut rest = Positioned { file, offset: 0 };
    while (rest.offset as usize) < HEAD && rest.read(&mut buffer[rest.offset as usize..])? > 0 && !is_local {}
    let head = &mut buffer[..rest.offset as usize];
    let form = TextEncoding::of(head, encoding);
    let head = &mut head[form.bom_len..];
    let ends_lines_with_cr =
        !keeps_cr && memchr::memchr(b'\n', head).is_none() && memchr::memchr(b'\r', head).is_some();
    if ends_lines_with_cr && form.encoding == UTF_8 {
        replace_crs(head);
    }
    let (head, nuls) = (&*head, (!is_text).then_some(nuls));
    if form.encoding != UTF_8 {
        let decoded =
            DecodeReaderBytesBuilder::new().encoding(Some(form.encoding)).bom_sniffing(false).build(head.chain(rest));
        return Ok(Haystack::Stream(Box::new(Guarded { inner: decoded, nuls, len: 0, ends_lines_with_cr, cancel })));
    }
    if !is_text && starts_as_binary(&head[..head.len().min(SNIFFED)]) {
        return Err(BINARY.into());
    }
    Ok(if (rest.offset as usize) < HEAD {
        Haystack::Whole(head)
    } else {
        Haystack::Stream(Box::new(Guarded { inner: head.chain(rest), nuls, len: 0, ends_lines_with_cr, cancel }))
    })
}

fn replace_crs(bytes: &mut [u8]) {
    bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
}

/// Compressed data has as few NULs as text may, but a tenth of its bytes are control characters.
fn starts_as_binary(start: &[u8]) -> bool {
    let controls = || start.iter().filter(|byte| **byte < b' ' && !b"\t\n\r\x0c\x1b".contains(byte)).count();
    memchr::memchr(0, start).is_some() && controls() > FEW.min(1 + start.len() / 16)
}

/// Fails unless `len` bytes with so many NULs are still text.
pub fn check_nuls(nuls: usize, len: usize) -> io::Result<()> {
    if nuls > FEW + len / 1024 { Err(BINARY.into()) } else { Ok(()) }
}

/// Reading by offset spares the kernel a lock on the file's position.
struct Positioned<'a> {
    file: &'a File,
    offset: u64,
}

impl Read for Positioned<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        read_at(self.file, buffer, self.offset).inspect(|&count| self.offset += count as u64)
    }
}

struct Guarded<'a, Inner> {
    inner: Inner,
    nuls: Option<&'a Cell<usize>>,
    len: usize,
    ends_lines_with_cr: bool,
    cancel: &'a Cancel,
}

impl<Inner: Read> Read for Guarded<'_, Inner> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.cancel.has_fired() {
            return Err(ErrorKind::Other.into());
        }
        let len = buffer.len().min(HEAD);
        let count = self.inner.read(&mut buffer[..len])?;
        if self.ends_lines_with_cr {
            replace_crs(&mut buffer[..count]);
        }
        self.len += count;
        if let Some(nuls) = self.nuls {
            nuls.set(nuls.get() + memchr::memchr_iter(0, &buffer[..count]).count());
            check_nuls(nuls.get(), self.len)?;
        }
        Ok(count)
    }
}
