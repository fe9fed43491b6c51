//! Finds a string as it is, except that an LF in a string with no CR matches CRLF too.

use std::ops::Range;

use bstr::ByteSlice;
use memchr::memmem::Finder;

use crate::{Error, Interrupt, MOST_LINES_LISTED, Result, check_at, count_line_feeds};

/// Fails if there are several matches and only one is wanted.
pub fn find(text: &[u8], wanted: &[u8], is_all: bool, interrupt: Interrupt) -> Result<Vec<Range<usize>>> {
    let drops_crs = wanted.contains(&b'\n') && !wanted.contains(&b'\r') && text.contains(&b'\r');
    let with_lf = drops_crs.then(|| text.replace("\r\n", "\n"));
    let searched = with_lf.as_deref().unwrap_or(text);
    let finder = Finder::new(wanted);
    let mut starts = Vec::new();
    if is_all {
        for start in finder.find_iter(searched) {
            check_at(starts.len(), interrupt)?;
            starts.push(start);
        }
    } else {
        starts.extend(only(searched, &finder, interrupt)?);
    }

    let mut crlfs = text.find_iter("\r\n").take_while(|_| drops_crs).peekable();
    let mut dropped = 0;
    let mut in_text = |offset: usize| {
        while crlfs.next_if(|&at| at < offset + dropped).is_some() {
            dropped += 1;
        }
        offset + dropped
    };
    Ok(starts.into_iter().map(|start| in_text(start)..in_text(start + wanted.len())).collect())
}

fn only(text: &[u8], finder: &Finder, interrupt: Interrupt) -> Result<Option<usize>> {
    let wanted = finder.needle();
    let Some(first) = finder.find(text) else { return Ok(None) };
    let (mut start, mut gap, mut count) = (first, usize::MAX, 1);
    let mut listed = vec![first];
    loop {
        check_at(count, interrupt)?;
        // Overlapping matches repeat with one period, so the next can be confirmed by its new bytes alone.
        let repeats = gap < wanted.len() && text[start + wanted.len()..].starts_with(&wanted[wanted.len() - gap..]);
        let Some(next_gap) = repeats.then_some(gap).or_else(|| Some(finder.find(&text[start + 1..])? + 1)) else {
            break;
        };
        (start, gap, count) = (start + next_gap, next_gap, count + 1);
        listed.extend((count <= MOST_LINES_LISTED).then_some(start));
    }
    if count == 1 {
        return Ok(Some(first));
    }
    let (mut line, mut counted) = (1, 0);
    let mut lines: Vec<usize> = listed
        .into_iter()
        .map(|start| {
            (line, counted) = (line + count_line_feeds(&text[counted..start]), start);
            line
        })
        .collect();
    lines.dedup();
    Err(Error::Ambiguous { hunk: None, count, is_exact: true, lines })
}
