//! Replaces one string with another.

mod exact;
mod indentation;

use std::ops::Range;

use bstr::ByteSlice;

use crate::diff::Region;
use crate::{Error, Interrupt, Result, count_line_feeds};

pub struct Edited {
    pub text: Vec<u8>,
    /// One for each replacement.
    pub regions: Vec<Region>,
    pub is_exact: bool,
    /// Counted from 1.
    pub start_line: usize,
}

/// `old` is not empty. A UTF-8 BOM that starts `text` stays.
pub fn edit(text: &str, old: &str, new: &str, replace_all: bool, largest: u64, interrupt: Interrupt) -> Result<Edited> {
    let body = text.strip_prefix('\u{FEFF}').unwrap_or(text);
    let (text, bom_len) = (text.as_bytes(), text.len() - body.len());
    let (old, new) = match old.strip_prefix('\u{FEFF}').filter(|rest| bom_len > 0 && !rest.is_empty()) {
        Some(old) => (old, new.strip_prefix('\u{FEFF}').unwrap_or(new)),
        None => (old, new),
    };
    let (body, old, new) = (body.as_bytes(), old.as_bytes(), new.as_bytes());

    let (mut spans, mut new) = (exact::find(body, old, replace_all, interrupt)?, new.to_vec());
    let is_exact = !spans.is_empty();
    if !is_exact {
        let (span, reindented) = indentation::find(body, old, &new, !replace_all, interrupt)?;
        (spans, new) = (vec![span], reindented.replace("\r\n", "\n"));
    }
    let with_crlf =
        if old.contains(&b'\r') && is_exact { new.clone() } else { new.replace("\r\n", "\n").replace("\n", "\r\n") };
    let mut endings = Endings { text: body, line_end: 0, is_crlf: false };
    let replacements: Vec<&[u8]> =
        spans.iter().map(|span| &if endings.is_crlf_at(span.start) { &with_crlf } else { &new }[..]).collect();

    let removed: usize = spans.iter().map(Range::len).sum();
    let size =
        replacements.iter().fold((text.len() - removed) as u64, |size, new| size.saturating_add(new.len() as u64));
    let mut edited = Vec::new();
    if size > largest || edited.try_reserve_exact(size as usize).is_err() {
        return Err(Error::TooLarge { size });
    }
    let (mut regions, mut copied) = (Vec::with_capacity(spans.len()), 0);
    for (span, new) in spans.iter().zip(replacements) {
        let old = span.start + bom_len..span.end + bom_len;
        edited.extend_from_slice(&text[copied..old.start]);
        copied = old.end;
        regions.push(Region { old, new: edited.len()..edited.len() + new.len() });
        edited.extend_from_slice(new);
    }
    edited.extend_from_slice(&text[copied..]);
    Ok(Edited { text: edited, regions, is_exact, start_line: count_line_feeds(&body[..spans[0].start]) + 1 })
}

/// Tells how the lines at ascending offsets end. A last line with no ending follows the one before it.
struct Endings<'a> {
    text: &'a [u8],
    line_end: usize,
    is_crlf: bool,
}

impl Endings<'_> {
    fn is_crlf_at(&mut self, offset: usize) -> bool {
        if offset >= self.line_end {
            let next = self.text[offset..].find_byte(b'\n').map(|distance| offset + distance);
            let line_feed = next.or_else(|| self.text.rfind_byte(b'\n'));
            self.is_crlf = line_feed.is_some_and(|at| self.text[..at].ends_with(b"\r"));
            self.line_end = next.map_or(usize::MAX, |at| at + 1);
        }
        self.is_crlf
    }
}
