//! A whole file as text, and the way back to bytes of the same form.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};

use super::TextEncoding;
use crate::error::{Error, Reason, Result};
use crate::path::AbsPath;

pub struct Document<'a> {
    /// With a UTF-8 BOM, so that a diff of it matches the file.
    pub text: Cow<'a, str>,
    encoding: &'static Encoding,
    utf16_bom: &'a [u8],
    path: &'a AbsPath,
}

impl<'a> Document<'a> {
    pub fn decode(bytes: &'a [u8], asked: Option<&'static Encoding>, path: &'a AbsPath) -> Result<Self> {
        let form = TextEncoding::of(bytes, asked);
        let (utf16_bom, body) = bytes.split_at(if form.is_utf16() { form.bom_len } else { 0 });
        let text = form.decode(body).map_err(|fault| fault.into_error(form, path, bytes.len() as u64))?;
        Ok(Self { text, encoding: form.encoding, utf16_bom, path })
    }

    /// `None` if `utf8` needs no conversion.
    pub fn encode(&self, utf8: &[u8]) -> Result<Option<Vec<u8>>> {
        if self.encoding == UTF_8 {
            return Ok(None);
        }
        let unfit = || {
            let message =
                format!("The new text has characters that {} cannot hold as {}.", self.path, self.encoding.name());
            Error::invalid(Reason::Unencodable, message)
                .advise("Leave them out, or rewrite the file as UTF-8 with write_file.")
                .at(self.path)
        };
        let text = str::from_utf8(utf8).map_err(|_| unfit())?;
        if self.utf16_bom.is_empty() {
            let (bytes, _, has_unmappable) = self.encoding.encode(text);
            return if has_unmappable { Err(unfit()) } else { Ok(Some(bytes.into_owned())) };
        }
        let to_bytes = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        Ok(Some(self.utf16_bom.iter().copied().chain(text.encode_utf16().flat_map(to_bytes)).collect()))
    }
}
