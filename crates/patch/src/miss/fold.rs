//! Folds away what a reader cannot tell apart: look-alike and invisible characters, and the composition of accents.

use bstr::ByteSlice;
use unicode_normalization::char::decompose_canonical;

use crate::lines::{Lines, plain_letter};
use crate::{Result, check_at};

pub fn is_invisible(letter: char) -> bool {
    matches!(letter, '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{2060}' | '\u{FEFF}')
}

/// Whitespace at either end of a line is compared apart from the rest.
pub fn is_margin(letter: char) -> bool {
    letter.is_whitespace() || is_invisible(letter)
}

fn fold_letter(letter: char, mut emit: impl FnMut(char)) {
    if !is_invisible(letter) {
        decompose_canonical(plain_letter(letter), &mut emit);
    }
}

/// Writes the line without its margins, and an LF.
pub fn fold_line(out: &mut Vec<u8>, line: &[u8]) {
    let line = line.trim_with(is_margin);
    if line.is_ascii() {
        out.extend_from_slice(line);
    } else {
        for letter in line.chars() {
            fold_letter(letter, |folded| out.extend_from_slice(folded.encode_utf8(&mut [0; 4]).as_bytes()));
        }
    }
    out.push(b'\n');
}

/// An LF comes first too, so that every whole line lies between two.
pub fn fold_text(lines: &Lines) -> Result<Vec<u8>> {
    let mut folded = Vec::with_capacity(lines.text.len() + 2);
    folded.push(b'\n');
    for index in 0..lines.len() {
        check_at(index, lines.interrupt)?;
        fold_line(&mut folded, lines.line(index));
    }
    Ok(folded)
}

/// Reads a line letter by letter, and keeps count of how long the part that was read is when folded.
pub struct Cursor<'a> {
    pub line: &'a [u8],
    pub offset: usize,
    pub folded_len: usize,
}

impl<'a> Cursor<'a> {
    /// Starts after the margin.
    pub fn new(line: &'a [u8]) -> Self {
        Self { line, offset: line.len() - line.trim_start_with(is_margin).len(), folded_len: 0 }
    }

    pub fn advance(&mut self) -> Option<()> {
        let (_, len, letter) = self.line[self.offset..].char_indices().next()?;
        fold_letter(letter, |folded| self.folded_len += folded.len_utf8());
        self.offset += len;
        Some(())
    }

    pub fn is_at_invisible(&self) -> bool {
        self.line[self.offset..].chars().next().is_some_and(is_invisible)
    }
}
