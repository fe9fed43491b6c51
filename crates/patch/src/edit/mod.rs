//! Replaces one string with another.

mod exact;
mod loose;
mod replacement;

use std::ops::Range;

use bstr::ByteSlice;

use self::exact::Search;
use self::replacement::Replacement;
use crate::diff::Region;
use crate::lines::{line_at, terminator_of};
use crate::{BOM, Error, Interrupt, Result, check_at};

/// Beyond this many matches nothing is stored for each, so that memory stays near the size of the text.
const MOST_REGIONS: usize = 100_000;

pub struct Edited {
    pub text: Vec<u8>,
    pub replacements: usize,
    /// One for each replacement, or `None` if there are more than 100,000.
    pub regions: Option<Vec<Region>>,
    pub is_exact: bool,
    /// Counted from 1.
    pub start_line: usize,
}

/// An edit's inputs. The strings are never matched against the BOM.
struct Request<'a> {
    bom: &'a [u8],
    text: &'a [u8],
    terminator: u8,
    old: &'a [u8],
    new: &'a [u8],
    replace_all: bool,
    largest: u64,
    interrupt: Interrupt<'a>,
}

/// `old` is not empty. `text` may hold any bytes, and a UTF-8 BOM that starts it stays.
pub fn edit(
    text: &(impl AsRef<[u8]> + ?Sized),
    old: &str,
    new: &str,
    replace_all: bool,
    largest: u64,
    interrupt: Interrupt,
) -> Result<Edited> {
    let text = text.as_ref();
    let (bom, text) = text.split_at(if text.starts_with(BOM) { BOM.len() } else { 0 });
    let (old, new) = (old.as_bytes(), new.as_bytes());
    let (old, new) = match old.strip_prefix(bom).filter(|rest| !rest.is_empty()) {
        Some(old) => (old, new.strip_prefix(bom).unwrap_or(new)),
        None => (old, new),
    };
    let request = Request { bom, text, terminator: terminator_of(text), old, new, replace_all, largest, interrupt };
    let exact = if request.terminator == b'\r' {
        let [old, new] = [old, new].map(|string| string.replace("\r\n", "\r").replace("\n", "\r"));
        replace_exact(&Request { old: &old, new: &new, ..request })?
    } else {
        replace_exact(&request)?
    };
    match exact {
        Some(edited) => Ok(edited),
        None => loose::replace(&request),
    }
}

/// Goes over the matches twice: first to learn the size of the result, and then to write it.
fn replace_exact(request: &Request) -> Result<Option<Edited>> {
    let search = Search::new(request.text, request.old);
    let spans: Vec<Range<usize>> = if request.replace_all {
        search.all().take(MOST_REGIONS + 1).collect()
    } else {
        search.only(request.terminator, request.interrupt)?.into_iter().collect()
    };
    if spans.is_empty() {
        return Ok(None);
    }
    let replacement = Replacement::new(request.text, request.old, request.new, spans.len() > 1);
    let edited = if spans.len() > MOST_REGIONS {
        let size = measure(request, search.all(), replacement.clone())?;
        write(request, search.all(), replacement, size)
    } else {
        let size = measure(request, spans.iter().cloned(), replacement.clone())?;
        write(request, spans.into_iter(), replacement, size)
    };
    edited.map(Some)
}

fn measure(request: &Request, spans: impl Iterator<Item = Range<usize>>, mut replacement: Replacement) -> Result<u64> {
    let mut size = (request.bom.len() + request.text.len()) as u64;
    for (step, span) in spans.enumerate() {
        check_at(step, request.interrupt)?;
        let (span, new) = replacement.at(span);
        size = (size - span.len() as u64).saturating_add(new.len() as u64);
    }
    Ok(size)
}

fn write(
    request: &Request,
    spans: impl Iterator<Item = Range<usize>>,
    mut replacement: Replacement,
    size: u64,
) -> Result<Edited> {
    let Request { bom, text, .. } = *request;
    let mut edited = Vec::new();
    if size > request.largest || edited.try_reserve_exact(size as usize).is_err() {
        return Err(Error::TooLarge { size });
    }
    edited.extend_from_slice(bom);
    let mut regions = Vec::new();
    let (mut copied, mut replacements) = (0, 0);
    for span in spans {
        check_at(replacements, request.interrupt)?;
        let (span, new) = replacement.at(span);
        edited.extend_from_slice(&text[copied..span.start]);
        if replacements < MOST_REGIONS {
            let old = bom.len() + span.start..bom.len() + span.end;
            regions.push(Region { old, new: edited.len()..edited.len() + new.len() });
        }
        edited.extend_from_slice(new);
        copied = span.end;
        replacements += 1;
    }
    edited.extend_from_slice(&text[copied..]);
    let start_line = line_at(text, regions[0].old.start - bom.len(), request.terminator);
    let regions = if replacements <= MOST_REGIONS { Some(regions) } else { None };
    Ok(Edited { text: edited, replacements, regions, is_exact: true, start_line })
}
