//! Follows an image's blocks to its end, without decoding them. Whatever comes after that end is ignored.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek};

use super::image::{Header, MimeType};
use crate::cancel::Cancel;
use crate::error::{Error, IoContext, Reason, Result};
use crate::scope::Opened;

/// A provider that is sent half an image refuses that request, and every later one that repeats it.
/// Returns the most bytes that a decoder needs beside the file and the pixels, which the blocks tell.
pub fn check(source: &Opened, header: &Header, cancel: &Cancel) -> Result<u64> {
    let pixels = header.pixels();
    let mut blocks = Blocks { content: BufReader::new(&source.file), cancel };
    let outcome = blocks.content.rewind().and_then(|()| match header.mime_type {
        MimeType::Png => blocks.png().map(|()| 0),
        MimeType::Jpeg => blocks.jpeg(pixels),
        MimeType::Gif => blocks.gif(pixels),
        MimeType::WebP => blocks.webp(pixels),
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

    /// A width and a height, of whose bits only those in `mask` count.
    fn area(&mut self, mask: u16) -> io::Result<u64> {
        let sides = [self.read()?, self.read()?];
        Ok(sides.map(|side| u64::from(u16::from_le_bytes(side) & mask)).iter().product())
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
    fn jpeg(&mut self, pixels: u64) -> io::Result<u64> {
        let (mut components, mut scans, mut is_progressive) = (0, 0, false);
        loop {
            let marker = self.jpeg_marker()?;
            let mut len = match marker {
                // Unless one scan holds everything, two bytes of each sample are kept until the last.
                0xD9 if is_progressive || scans > 1 => return Ok(pixels.saturating_mul(2 * components)),
                0xD9 => return Ok(0),
                // An escaped 0xFF, and the markers that have no length.
                0x00 | 0x01 | 0xD0..=0xD8 => continue,
                _ => i64::from(u16::from_be_bytes(self.read()?)) - 2,
            };
            match marker {
                0xC0..=0xC2 => {
                    let [.., count] = self.read::<6>()?;
                    components = components.max(count.into());
                    is_progressive |= marker == 0xC2;
                    len -= 6;
                }
                // A scan that lacks a component counts as one of several.
                0xDA => {
                    let [count] = self.read()?;
                    scans += if u64::from(count) < components { 2u64 } else { 1 };
                    len -= 1;
                }
                _ => {}
            }
            self.skip(len)?;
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

    fn gif(&mut self, pixels: u64) -> io::Result<u64> {
        let palette_len = |flags: u8| if flags & 0x80 == 0 { 0 } else { 6 << (flags & 7) };
        let [.., flags, _, _] = self.read::<13>()?;
        self.skip(palette_len(flags))?;
        let mut first_frame = None;
        loop {
            match self.read()? {
                // A frame that is not the whole image is decoded apart from it, and may be larger.
                [b';'] => return Ok(first_frame.unwrap_or(pixels) * 5),
                [b'!'] => self.skip(1)?,
                [b','] => {
                    self.skip(4)?;
                    first_frame = first_frame.or(Some(self.area(u16::MAX)?));
                    let [flags] = self.read()?;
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

    fn webp(&mut self, mut pixels: u64) -> io::Result<u64> {
        self.skip(4)?;
        let mut left = i64::from(u32::from_le_bytes(self.read()?)) - 4;
        self.skip(4)?;
        // The colours and the alpha are each decoded apart, and an animation also has a canvas.
        let mut bytes_per_pixel = 7;
        while left >= 8 {
            let (kind, len) = (self.read()?, i64::from(u32::from_le_bytes(self.read()?)));
            // A chunk is padded to an even length, though not every encoder pads the last.
            let mut padded = len + i64::from(len % 2 == 1 && 8 + len < left);
            match &kind {
                // The frame's own chunks follow its header.
                b"ANMF" => {
                    (bytes_per_pixel, padded) = (12, 16);
                    self.skip(padded)?;
                }
                // It states a size of its own, which is compared only once it is decoded.
                b"VP8 " => {
                    self.skip(6)?;
                    pixels = pixels.max(self.area(0x3FFF)?);
                    self.skip(padded - 10)?;
                }
                _ => self.skip(padded)?,
            }
            left -= 8 + padded;
        }
        Ok(pixels.saturating_mul(bytes_per_pixel))
    }
}
