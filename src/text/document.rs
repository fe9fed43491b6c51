//! A whole file as text, and the way back to bytes of the same form.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use makaio_patch::diff::Region;

use super::TextEncoding;
use super::offsets::Offsets;
use crate::error::{Error, Reason, Result};
use crate::path::AbsPath;

pub struct Document<'a> {
    /// With a UTF-8 BOM, so that a diff of it matches the file.
    pub text: Cow<'a, str>,
    form: TextEncoding,
    utf16_bom: &'a [u8],
    body: &'a [u8],
    path: &'a AbsPath,
}

impl<'a> Document<'a> {
    pub fn decode(bytes: &'a [u8], asked: Option<&'static Encoding>, path: &'a AbsPath) -> Result<Self> {
        let form = TextEncoding::of(bytes, asked);
        let (utf16_bom, body) = bytes.split_at(if form.is_utf16() { form.bom_len } else { 0 });
        let text = match form.is_named {
            true => form.encoding.decode_without_bom_handling(body).0,
            false => form.decode(body).map_err(|fault| fault.into_error(form, path, bytes.len() as u64))?,
        };
        Ok(Self { text, form, utf16_bom, body, path })
    }

    /// The file's bytes with `new` as their text, or `None` if those are `new` itself. `regions` gives the places where
    /// `new` differs, and is asked only for a file that decoding and encoding would not bring back as it was.
    pub fn encode(&self, new: &[u8], regions: impl FnOnce() -> Option<Vec<Region>>) -> Result<Option<Vec<u8>>> {
        if self.form.encoding == UTF_8 && matches!(self.text, Cow::Borrowed(_)) {
            return Ok(None);
        }
        let new = str::from_utf8(new).map_err(|_| self.cannot_hold())?;
        let body = if !self.form.is_named || *self.form.encode(&self.text) == *self.body {
            self.form.encode(new).into_owned()
        } else {
            let whole = || vec![Region { old: 0..self.text.len(), new: 0..new.len() }];
            self.splice(new, &regions().unwrap_or_else(whole), self.form.encoding)?
        };
        // An encoder writes a stand-in for what it lacks, and a stray byte may join its new neighbour.
        if self.form.is_named && self.form.encoding.decode_without_bom_handling(&body).0 != new {
            return Err(self.cannot_hold());
        }
        Ok(Some(if self.utf16_bom.is_empty() { body } else { [self.utf16_bom, &body].concat() }))
    }

    /// Encodes only what changed. Invalid bytes, and characters that the encoding spells in two ways, stay as they are.
    fn splice(&self, new: &str, regions: &[Region], encoding: &'static Encoding) -> Result<Vec<u8>> {
        let (mut offsets, mut bytes, mut copied) = (Offsets::new(encoding, self.body), Vec::new(), 0);
        for region in regions {
            let (old_part, new_part) = (&self.text[region.old.clone()], &new[region.new.clone()]);
            let head = shared_len(old_part.chars(), new_part.chars());
            let tail = shared_len(old_part[head..].chars().rev(), new_part[head..].chars().rev());
            let (start, end) = (offsets.seek(region.old.start + head), offsets.seek(region.old.end - tail));
            let (old_part, new_part) = (&old_part[head..old_part.len() - tail], &new_part[head..new_part.len() - tail]);
            if new_part.contains(char::REPLACEMENT_CHARACTER) && *self.form.encode(old_part) != self.body[start..end] {
                let (path, name) = (self.path, encoding.name());
                let message = format!(
                    "The change would overwrite bytes of {path} that are not valid {name}, and show as U+FFFD. \
                     Change the text before and after them in separate edits."
                );
                return Err(Error::invalid(Reason::Unencodable, message).at(path));
            }
            bytes.extend_from_slice(&self.body[copied..start]);
            bytes.extend_from_slice(&self.form.encode(new_part));
            copied = end;
        }
        bytes.extend_from_slice(&self.body[copied..]);
        Ok(bytes)
    }

    fn cannot_hold(&self) -> Error {
        let (path, name) = (self.path, self.form.encoding.name());
        Error::invalid(Reason::Unencodable, format!("The new text has characters that {path} cannot hold as {name}."))
            .advise("Leave them out, or rewrite the file as UTF-8 with write_file.")
            .at(path)
    }
}

/// The bytes of the characters that both start with.
fn shared_len(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(letter, _)| letter.len_utf8()).sum()
}
