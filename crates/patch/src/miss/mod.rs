//! Explains why some lines are not in a text. Nothing here decides a match.

mod closest;
mod difference;
mod fold;

use crate::Result;
use crate::lines::Lines;

#[derive(Debug, PartialEq)]
pub struct Closest {
    /// Of the first line shown, counted from 1.
    pub line: usize,
    pub text: String,
    /// If the text is there but for something that is hard to see: whole sentences that name it, and the next call.
    pub difference: Option<String>,
}

/// What the wanted lines came from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// `ends_line` is whether the string ends with a line ending.
    Edit {
        replace_all: bool,
        ends_line: bool,
    },
    Hunk,
}

pub fn explain(lines: &Lines, wanted: &[&[u8]], source: Source) -> Result<Option<Closest>> {
    if let Some(found) = difference::find(lines, wanted, source)? {
        return Ok(Some(at(lines, wanted, found.start, Some(found.sentences))));
    }
    Ok(closest::find(lines, wanted)?.map(|start| at(lines, wanted, start, None)))
}

pub fn at(lines: &Lines, wanted: &[&[u8]], start: usize, difference: Option<String>) -> Closest {
    let (first, text) = closest::excerpt(lines, wanted, start);
    Closest { line: first + 1, text, difference }
}
