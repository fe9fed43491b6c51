//! Bytes to text and back. Text is UTF-8, UTF-16 with a BOM, or the encoding that the caller names.
//!
//! To name one is to say that the file is text: NULs then pass, and invalid bytes read as U+FFFD.

mod document;
mod lines;
mod offsets;
mod scan;

use std::borrow::Cow;

use encoding_rs::{DecoderResult, Encoding, ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE};
use sha2::{Digest, Sha256};

pub use self::document::Document;
pub use self::lines::{LineCounter, LineRange, count_line_feeds, line_ending_of};
pub use self::scan::{Extent, Piece, Position, read_all, read_chunks, scan_text, scan_text_from};
use crate::cancel::Cancel;
use crate::error::{Error, Reason, Result};
use crate::path::AbsPath;

/// How a file stores its text.
#[derive(Clone, Copy)]
pub struct TextEncoding {
    pub encoding: &'static Encoding,
    pub bom_len: usize,
    pub is_named: bool,
    /// Whether a scan shows each CR as an LF. That loses nothing in a file that has no LF.
    pub ends_lines_with_cr: bool,
}

/// Why bytes are not text, and how many line feeds come before the fault.
pub struct Fault {
    is_binary: bool,
    line_feeds: u64,
}

/// The encoding that a caller's label names.
pub fn encoding_for(label: Option<&str>) -> Result<Option<&'static Encoding>> {
    let find = |label: &str| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            let message = format!("\"{label:.50}\" is not an encoding that can be read.");
            Error::invalid(Reason::InvalidEncoding, message)
                .advise("Use a WHATWG label, such as utf-8, windows-1252, shift_jis, gbk, euc-kr or utf-16le.")
        })
    };
    label.map(find).transpose()
}

/// `utf8` in the encoding of the file that starts with `head`, if that is UTF-16 with a BOM.
pub fn keep_utf16(head: &[u8], utf8: &[u8], with_bom: bool) -> Option<Vec<u8>> {
    let form = Some(TextEncoding::of(head, None)).filter(TextEncoding::is_utf16)?;
    // That is the BOM of UTF-32.
    if head.starts_with(b"\xFF\xFE\0\0") {
        return None;
    }
    let text = str::from_utf8(utf8).ok()?;
    Some(match with_bom {
        true => [&head[..form.bom_len], &form.encode(text.strip_prefix('\u{FEFF}').unwrap_or(text))].concat(),
        false => form.encode(text).into_owned(),
    })
}

pub fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// The SHA-256 of `bytes`, in hex.
pub fn digest(bytes: &[u8], cancel: &Cancel) -> Result<String> {
    let mut hasher = Sha256::new();
    bytes.chunks(1 << 20).try_for_each(|chunk| cancel.check().map(|()| hasher.update(chunk)))?;
    Ok(hex(&hasher.finalize()))
}

impl TextEncoding {
    /// `head` is the start of the file. A BOM outranks the caller's encoding.
    pub fn of(head: &[u8], asked: Option<&'static Encoding>) -> Self {
        let (encoding, bom_len) = Encoding::for_bom(head).unwrap_or((asked.unwrap_or(UTF_8), 0));
        Self { encoding, bom_len, is_named: asked.is_some(), ends_lines_with_cr: false }
    }

    pub fn is_utf16(&self) -> bool {
        self.encoding == UTF_16LE || self.encoding == UTF_16BE
    }

    pub fn has_utf8_bom(&self) -> bool {
        self.encoding == UTF_8 && self.bom_len > 0
    }

    /// How much of `bytes` is sure to end between two characters. `None` if only a decoder can tell.
    fn whole_characters(&self, bytes: &[u8]) -> Option<usize> {
        if self.is_utf16() {
            let even = bytes.len() & !1;
            let high_byte = even.checked_sub(if self.encoding == UTF_16LE { 1 } else { 2 }).map(|index| bytes[index]);
            Some(if high_byte.is_some_and(|byte| byte & 0xFC == 0xD8) { even - 2 } else { even })
        } else if self.encoding == UTF_8 {
            let tail = bytes.iter().rev().take(3).position(|&byte| byte >= 0xC0);
            Some(bytes.len() - tail.map_or(0, |distance| distance + 1))
        } else if self.encoding.is_single_byte() {
            Some(bytes.len())
        } else if self.encoding == ISO_2022_JP {
            None
        } else {
            // In the other East Asian encodings, a byte below the digits is never a part of a longer character.
            bytes.iter().rposition(|&byte| byte < b'0').map(|last| last + 1)
        }
    }

    /// Without a BOM. A character that the encoding lacks becomes a numeric reference.
    pub fn encode<'a>(&self, text: &'a str) -> Cow<'a, [u8]> {
        if !self.is_utf16() {
            return self.encoding.encode(text).0;
        }
        let to_bytes = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        text.encode_utf16().flat_map(to_bytes).collect()
    }

    /// `bytes` holds whole characters and no BOM.
    fn decode<'a>(&self, bytes: &'a [u8]) -> std::result::Result<Cow<'a, str>, Fault> {
        let decoded = match self.encoding == UTF_8 {
            true => simdutf8::basic::from_utf8(bytes).ok().map(Cow::Borrowed),
            false => self.encoding.decode_without_bom_handling_and_without_replacement(bytes),
        };
        match decoded {
            Some(text) if memchr::memchr(0, text.as_bytes()).is_none() => Ok(text),
            _ => Err(self.find_fault(bytes)),
        }
    }

    fn find_fault(&self, bytes: &[u8]) -> Fault {
        let mut decoder = self.encoding.new_decoder_without_bom_handling();
        let mut valid = String::with_capacity(3 * bytes.len() + 16);
        let (outcome, _) = decoder.decode_to_string_without_replacement(bytes, &mut valid, true);
        let nul = memchr::memchr(0, valid.as_bytes());
        let is_malformed = outcome != DecoderResult::InputEmpty;
        Fault {
            is_binary: nul.is_some() || (is_malformed && !self.is_utf16() && bytes.contains(&0)),
            line_feeds: count_line_feeds(&valid.as_bytes()[..nul.unwrap_or(valid.len())]),
        }
    }
}

impl Fault {
    pub fn into_error(self, form: TextEncoding, path: &AbsPath, size: u64) -> Error {
        let line = self.line_feeds + 1;
        let error = if self.is_binary {
            let message = format!("{path} has a NUL at line {line}, so it is taken as a binary file of {size} bytes.");
            Error::invalid(Reason::Binary, message).advise(
                "If it is text, pass encoding \"utf-8\" or \"utf-16le\" to read_page, edit_file or apply_patch. \
                 Otherwise use read_image, or read_file with encoding \"base64\".",
            )
        } else {
            let reason = if form.encoding == UTF_8 { Reason::NotUtf8 } else { Reason::InvalidEncoding };
            let error = Error::invalid(reason, format!("{path} is not valid {} at line {line}.", form.encoding.name()));
            if form.bom_len > 0 {
                error.advise(&format!("Pass encoding \"{}\" to read_page, edit_file or apply_patch. The invalid bytes then show as U+FFFD and are kept.", form.encoding.name()))
            } else {
                error.advise(
                "Pass its encoding, such as \"windows-1252\" or \"shift_jis\", to read_page, edit_file or apply_patch. \
                 With \"utf-8\", the invalid bytes show as U+FFFD and are kept.",
            )
            }
        };
        error.at(path).with("line", line).with("size", size)
    }
}
