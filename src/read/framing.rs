//! Follows an image's blocks to its end, without decoding them. Whatever comes after that end is ignored.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek};

use super::image::MimeType;
use crate::cancel::Cancel;
use crate::error::{Error, IoContext, Reason, Result};
use crate::scope::Opened;

/// A provider that is sent half an image refuses that request, and every later one that repeats it.
pub fn check(source: &Opened, mime_type: MimeType, cancel: &Cancel) -> Result<()> {
    let mut blocks = Blocks { content: BufReader::new(&source.file), cancel };
    let outcome = blocks.content.rewind().and_then(|()| match mime_type {
        MimeType::Png => blocks.png(),
        MimeType::Jpeg => blocks.jpeg(),
        MimeType::Gif => blocks.gif(),
        MimeType::WebP => blocks.webp(),
    });
    cancel.check()?;
    let (path, size) = (&source.given, source.stat.size);
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::InvalidData) => {
            let message = format!("{path} ({size} bytes) is cut short or damaged. Make or fetch the image again.");
            Err(Error::invalid(Reason::NotAnImage, message).at(path))
        }
        outcome => outcome.at(path),
    }
}

struct Blocks<'a> {
    content: BufReader<&'a File>,
    cancel: &'a Cancel,
}

impl Blocks<'_> {
    fn read<const LEN: usize>(&mut self) -> io::Result<[u8; LEN]> {
        if self.cancel.has_fired() {
            return Err(ErrorKind::Interrupted.into());
        }
        let mut bytes = [0; LEN];
        self.content.read_exact(&mut bytes).map(|()| bytes)
    }

    /// It reads the last byte, since a seek past the end would succeed.
    fn skip(&mut self, len: impl Into<i64>) -> io::Result<()> {
        match len.into() {
            ..0 => Err(ErrorKind::InvalidData.into()),
            0 => Ok(()),
            len => self.content.seek_relative(len - 1).and_then(|()| self.read::<1>()).map(drop),
        }
    }

    fn png(&mut self) -> io::Result<()> {
        self.skip(8)?;
        loop {
            let (len, kind) = (u32::from_be_bytes(self.read()?), self.read()?);
            // A checksum follows the data.
            self.skip(i64::from(len) + 4)?;
            if kind == *b"IEND" {
                return Ok(());
            }
        }
    }

    /// Segments are skipped whole, since a thumbnail in one has an end of its own.
    fn jpeg(&mut self) -> io::Result<()> {
        loop {
            match self.jpeg_marker()? {
                0xD9 => return Ok(()),
                // An escaped 0xFF, and the markers that have no length.
                0x00 | 0x01 | 0xD0..=0xD8 => {}
                _ => {
                    let len = i64::from(u16::from_be_bytes(self.read()?));
                    self.skip(len - 2)?;
                }
            }
        }
    }

    fn jpeg_marker(&mut self) -> io::Result<u8> {
        self.content.skip_until(0xFF)?;
        loop {
            if let [marker @ 0..=0xFE] = self.read()? {
                return Ok(marker);
            }
        }
    }

    fn gif(&mut self) -> io::Result<()> {
        let palette_len = |flags: u8| if flags & 0x80 == 0 { 0 } else { 6 << (flags & 7) };
        let [.., flags, _, _] = self.read::<13>()?;
        self.skip(palette_len(flags))?;
        loop {
            match self.read()? {
                [b';'] => return Ok(()),
                [b'!'] => self.skip(1)?,
                [b','] => {
                    let [.., flags] = self.read::<9>()?;
                    self.skip(palette_len(flags) + 1)?;
                }
                // Some encoders end a block twice.
                [0] => continue,
                _ => return Err(ErrorKind::InvalidData.into()),
            }
            while let [len @ 1..=255] = self.read()? {
                self.skip(len)?;
            }
        }
    }

    fn webp(&mut self) -> io::Result<()> {
        self.skip(4)?;
        let mut left = i64::from(u32::from_le_bytes(self.read()?)) - 4;
        self.skip(4)?;
        while left >= 8 {
            self.skip(4)?;
            let len = i64::from(u32::from_le_bytes(self.read()?));
            // A chunk is padded to an even length, though not every encoder pads the last.
            let padded = len + i64::from(len % 2 == 1 && 8 + len < left);
            self.skip(padded)?;
            left -= 8 + padded;
        }
        Ok(())
    }
}
