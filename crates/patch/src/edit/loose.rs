//! Treats an edit that has no exact match as a hunk, whose whole lines may differ from the file in whitespace.

use bstr::ByteSlice;

use super::exact::Search;
use super::{Edited, Request};
use crate::diff::Region;
use crate::indentation::is_blank;
use crate::lines::{Level, Lines};
use crate::miss::{self, Closest, Source};
use crate::patch::Role;
use crate::pattern::{Match, Pattern};
use crate::rewrite::Rewriter;
use crate::{Error, MOST_LINES_LISTED, Result};

pub fn replace(request: &Request) -> Result<Edited> {
    let lines = Lines::new(request.text, request.terminator, request.interrupt)?;
    let [old, new] = [request.old, request.new].map(|string| match request.terminator {
        b'\r' => string.replace("\r\n", "\n").replace("\r", "\n"),
        _ => string.to_vec(),
    });
    // If `old` stops short of its last line's ending, that ending stays, and closes one more line of `new`.
    let takes_ending = old.ends_with(b"\n");
    let mut body: Vec<(Role, &[u8])> = old.lines().map(|line| (Role::Removed, line)).collect();
    body.extend(new.lines().map(|line| (Role::Added, line)));
    let new_is_closed = new.is_empty() || new.ends_with(b"\n");
    if !takes_ending && new_is_closed {
        body.push((Role::Added, b""));
    }
    let pattern = Pattern::new(&body);
    // Whitespace alone would match any blank line, and `replace_all` must not reach places that the caller never saw.
    let may_match = !request.replace_all && !is_blank(&old);
    let found = if may_match { only_match(&lines, &pattern)? } else { None };
    let Some(found) = found else {
        return Err(Error::NoMatch { hunk: None, closest: explain(request, &lines, &pattern)? });
    };

    let mut rewriter = Rewriter::new(&lines, request.largest);
    rewriter.add(1, &pattern, found)?;
    let start_line = rewriter.first_changed_line().unwrap_or(found.start) + 1;
    let mut text = rewriter.finish(request.bom, lines.is_open())?;

    let span = lines.span(found.start..found.start + pattern.wanted.len());
    let mut new_end = text.len() - (lines.text.len() - span.end);
    let had_ending = span.end < lines.text.len() || !lines.is_open();
    if takes_ending && !new_is_closed && had_ending {
        // `old` took the last ending and `new` gives none back, so the next line joins on.
        let ending_len = if text[..new_end].ends_with(b"\r\n") { 2 } else { 1 };
        text.drain(new_end - ending_len..new_end);
        new_end -= ending_len;
    }
    if text.len() as u64 > request.largest {
        return Err(Error::TooLarge { size: text.len() as u64 });
    }
    // Removing the last lines of an open text also removes the ending before them.
    let start = new_end.min(request.bom.len() + span.start);
    let region = Region { old: start..request.bom.len() + span.end, new: start..new_end };
    Ok(Edited { text, replacements: 1, regions: Some(vec![region]), is_exact: false, start_line })
}

fn explain(request: &Request, lines: &Lines, pattern: &Pattern) -> Result<Option<Closest>> {
    let ends_line = request.old.ends_with(b"\n") || request.old.ends_with(&[request.terminator]);
    let source = Source::Edit { replace_all: request.replace_all, ends_line };
    let mut closest = miss::explain(lines, &pattern.wanted, source)?;
    if let Some(closest) = closest.as_mut().filter(|closest| closest.difference.is_none())
        && request.old.contains_str("\r\n")
        && Search::new(request.text, &request.old.replace("\r\n", "\n")).all().next().is_some()
    {
        let sentences = "The text is there, but old_string has a CR (U+000D) where the file has none. \
            Send it again with LF alone, which stands for any line ending.";
        closest.difference = Some(sentences.into());
    }
    Ok(closest)
}

fn only_match<'a>(lines: &Lines<'a>, pattern: &Pattern<'a>) -> Result<Option<Match<'a>>> {
    // A match at a strict level is one at the loosest too. Most misses are known after this one pass over the text.
    let find = |level| pattern.find(lines, level, 0..lines.len(), MOST_LINES_LISTED, |_| true);
    let mut found = find(Level::Space)?;
    if found.len() > 1 {
        for level in [Level::Ending, Level::TrailingSpace] {
            let stricter = find(level)?;
            if !stricter.is_empty() {
                found = stricter;
                break;
            }
        }
    }
    if found.len() > 1 {
        return Err(Error::ambiguous(None, found.iter().map(|found| found.start)));
    }
    Ok(found.pop())
}
