//! Where the next page starts. It grants nothing: the path is checked again, and the digest against the content.

use std::fmt;

use encoding_rs::Encoding;

use crate::error::{Error, Reason, Result};
use crate::text::encoding_for;

/// A model copies the cursor, so it holds only the start of the digest.
const DIGEST_LEN: usize = 20;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub digest: &'a str,
    pub line: u64,
    /// In bytes of UTF-8.
    pub column: u64,
    pub end_line: u64,
    pub numbers_lines: bool,
    pub encoding: Option<&'static Encoding>,
}

impl<'a> Cursor<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let parse = || {
            let [digest, line, column, end_line, numbers, encoding] = text.splitn(7, '.').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let number = |text: &str| text.parse().ok().filter(|&number: &u64| number < 1 << 60);
            Some(Self {
                digest: Some(digest).filter(|digest| digest.len() == DIGEST_LEN)?,
                line: number(line)?,
                column: number(column)?,
                end_line: if end_line == "e" { u64::MAX } else { number(end_line)? },
                numbers_lines: numbers == "n",
                encoding: encoding_for(Some(encoding).filter(|&label| label != "u")).ok()?,
            })
            .filter(|cursor| cursor.line < cursor.end_line)
        };
        parse().ok_or_else(|| {
            Error::invalid(Reason::InvalidCursor, "The cursor is not valid. Pass a page's next exactly, or use offset.")
        })
    }
}

impl fmt::Display for Cursor<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let end_line = if self.end_line == u64::MAX { "e".into() } else { self.end_line.to_string() };
        let (numbers, encoding) =
            (if self.numbers_lines { "n" } else { "p" }, self.encoding.map_or("u", Encoding::name));
        write!(
            formatter,
            "{}.{}.{}.{end_line}.{numbers}.{encoding}",
            &self.digest[..DIGEST_LEN],
            self.line,
            self.column
        )
    }
}
