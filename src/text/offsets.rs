//! Finds the byte of a file that a place in its decoded text came from.

use encoding_rs::{Decoder, DecoderResult, Encoding};

/// A byte decodes to at most this many bytes of UTF-8.
const GROWTH: usize = 3;
/// More than a decoder can hold back of one character.
const MARGIN: usize = 16;
const LONGEST_STEP: usize = 4096;

pub struct Offsets<'a> {
    decoder: Decoder,
    bytes: &'a [u8],
    read: usize,
    has_read_ahead: bool,
    /// The end of the last whole character, in the text and in the bytes.
    in_text: usize,
    in_bytes: usize,
}

impl<'a> Offsets<'a> {
    pub fn new(encoding: &'static Encoding, bytes: &'a [u8]) -> Self {
        Self {
            decoder: encoding.new_decoder_without_bom_handling(),
            bytes,
            read: 0,
            has_read_ahead: false,
            in_text: 0,
            in_bytes: 0,
        }
    }

    /// `target` lies between two characters, and not before the last one asked for.
    pub fn seek(&mut self, target: usize) -> usize {
        let mut scratch = [0; GROWTH * LONGEST_STEP + MARGIN];
        while self.in_text < target {
            if std::mem::take(&mut self.has_read_ahead) {
                // After an invalid sequence, gb18030 may hold back a digit that it has read.
                let (_, _, written) = self.decoder.decode_to_utf8_without_replacement(b"", &mut scratch, false);
                self.in_text += written;
                self.in_bytes += written;
                continue;
            }
            // Long steps cannot pass the target, and the last few bytes go in one by one.
            let step = ((target - self.in_text).saturating_sub(MARGIN) / GROWTH).clamp(1, LONGEST_STEP);
            let rest = &self.bytes[self.read..];
            if rest.is_empty() {
                // All that is left of the text stands for a character that was cut off.
                return self.bytes.len();
            }
            let input = &rest[..step.min(rest.len())];
            let (outcome, read, written) = self.decoder.decode_to_utf8_without_replacement(input, &mut scratch, false);
            self.read += read;
            self.in_text += written;
            self.in_bytes = self.read;
            if let DecoderResult::Malformed(_, read_ahead) = outcome {
                self.in_text += char::REPLACEMENT_CHARACTER.len_utf8();
                self.in_bytes -= usize::from(read_ahead);
                self.has_read_ahead = read_ahead > 0;
            }
        }
        self.in_bytes
    }
}
