//! Git's binary patches: zlib data in base 85, holding either the new content or a delta from the old.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::{ZlibDecoder, ZlibEncoder};

use crate::{Error, Interrupt, Result, check, check_at};

const DIGITS: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// The letter that opens a line of 1 to 52 bytes.
const LENGTHS: &[u8] = DIGITS.split_at(62).0.split_at(10).1;
const VALUES: [u8; 256] = {
    let (mut values, mut index) = ([u8::MAX; 256], 0);
    while index < DIGITS.len() {
        values[DIGITS[index] as usize] = index as u8;
        index += 1;
    }
    values
};

pub struct Binary {
    pub(crate) is_delta: bool,
    pub(crate) size: u64,
    pub(crate) deflated: Vec<u8>,
    /// Where it starts in the patch.
    pub(crate) line: usize,
}

pub(crate) fn decode_line(line: &[u8], bytes: &mut Vec<u8>) -> Option<()> {
    let (letter, digits) = line.split_first()?;
    let len = LENGTHS.iter().position(|known| known == letter)? + 1;
    let end = bytes.len() + len;
    for group in Some(digits).filter(|digits| digits.len() == len.div_ceil(4) * 5)?.chunks(5) {
        let word = group.iter().try_fold(0u32, |word, &digit| {
            let value = Some(VALUES[usize::from(digit)]).filter(|&value| value != u8::MAX)?;
            word.checked_mul(85)?.checked_add(value.into())
        })?;
        bytes.extend(word.to_be_bytes());
    }
    bytes.truncate(end);
    Some(())
}

pub(crate) fn write_literal(out: &mut Vec<u8>, content: &[u8], interrupt: Interrupt) -> Result<()> {
    let _ = writeln!(out, "literal {}", content.len());
    let (mut encoder, mut deflated) = (ZlibEncoder::new(content, Compression::fast()), Vec::new());
    let block = 2048 * LENGTHS.len() as u64;
    while (&mut encoder).take(block).read_to_end(&mut deflated).is_ok_and(|count| count > 0) {
        check(interrupt)?;
        for line in deflated.chunks(LENGTHS.len()) {
            out.push(LENGTHS[line.len() - 1]);
            for group in line.chunks(4) {
                let word = u32::from_be_bytes(std::array::from_fn(|index| group.get(index).copied().unwrap_or(0)));
                out.extend([4, 3, 2, 1, 0].map(|place| DIGITS[(word / 85u32.pow(place) % 85) as usize]));
            }
            out.push(b'\n');
        }
        deflated.clear();
    }
    out.push(b'\n');
    Ok(())
}

impl Binary {
    pub(crate) fn apply(&self, old: &[u8], largest: u64, interrupt: Interrupt) -> Result<Vec<u8>> {
        // A delta can be longer than its result: several times if that is short, and else a little.
        let slack = if self.is_delta { 7 * largest.min(16 << 20) + 32 } else { 0 };
        if self.size > largest.saturating_add(slack) {
            return Err(Error::TooLarge { size: self.size });
        }
        let (mut decoder, mut data) =
            (ZlibDecoder::new(&self.deflated[..]).take(self.size.saturating_add(1)), Vec::new());
        while (&mut decoder).take(1 << 20).read_to_end(&mut data).map_err(|_| self.corrupt())? > 0 {
            check(interrupt)?;
        }
        match (data.len() as u64 == self.size, self.is_delta) {
            (false, _) => Err(self.corrupt()),
            (true, false) => Ok(data),
            (true, true) => self.apply_delta(old, &data, largest, interrupt),
        }
    }

    fn apply_delta<'a>(
        &self,
        old: &'a [u8],
        mut delta: &'a [u8],
        largest: u64,
        interrupt: Interrupt,
    ) -> Result<Vec<u8>> {
        let (old_size, size) = read_size(&mut delta).zip(read_size(&mut delta)).ok_or_else(|| self.corrupt())?;
        if old_size != old.len() as u64 {
            return Err(Error::Conflict("the binary patch was made for other content".into()));
        }
        if size > largest {
            return Err(Error::TooLarge { size });
        }
        let (mut new, mut step) = (Vec::new(), 0);
        while !delta.is_empty() {
            check_at(step, interrupt)?;
            step += 1;
            let piece = read_piece(&mut delta, old).filter(|piece| (new.len() + piece.len()) as u64 <= size);
            new.extend_from_slice(piece.ok_or_else(|| self.corrupt())?);
        }
        if new.len() as u64 == size { Ok(new) } else { Err(self.corrupt()) }
    }

    fn corrupt(&self) -> Error {
        Error::Malformed { line: self.line, problem: "the binary data is corrupt".into() }
    }
}

fn read_size(delta: &mut &[u8]) -> Option<u64> {
    let mut size = 0;
    for shift in (0..63).step_by(7) {
        let byte = *delta.split_off_first()?;
        size |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(size);
        }
    }
    None
}

/// One instruction: bytes that follow it, or a range of `old` whose bytes of offset and length its bits select.
fn read_piece<'a>(delta: &mut &'a [u8], old: &'a [u8]) -> Option<&'a [u8]> {
    let instruction = *delta.split_off_first()?;
    if instruction < 0x80 {
        return delta.split_off(..usize::from(instruction)).filter(|bytes| !bytes.is_empty());
    }
    let mut fields = 0u64;
    for index in (0..7).filter(|index| instruction >> index & 1 == 1) {
        fields |= u64::from(*delta.split_off_first()?) << (8 * index);
    }
    let len = Some((fields >> 32) as usize).filter(|&len| len > 0).unwrap_or(0x10000);
    old.get(fields as u32 as usize..)?.get(..len)
}
