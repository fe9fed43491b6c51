//! Parses, applies and writes patches and edits. It works on bytes in memory and does no I/O.
//!
//! - [`parse`] reads the `*** Begin Patch` format and unified diffs into one [`Patch`].
//! - [`Body::apply`] turns a file's old bytes into its new ones, and [`edit`] replaces a string.
//! - [`diff`] writes patches, and [`merge`] joins two changes to one text.
//!
//! Hunks and edits share their matching: `lines` finds runs of lines, `pattern` decides which of them fit, `rewrite`
//! writes the result, and `miss` explains a run that is not there.

mod align;
mod apply;
mod binary;
pub mod diff;
mod edit;
mod indentation;
mod lines;
mod merge;
mod miss;
mod parse;
mod patch;
mod pattern;
mod place;
mod quote;
mod rewrite;

pub use self::apply::Applied;
pub use self::edit::{Edited, edit};
pub use self::merge::merge;
pub use self::miss::Closest;
pub use self::parse::parse;
pub use self::patch::{Action, Body, FilePatch, Mode, Patch};

pub type Result<T> = std::result::Result<T, Error>;

/// Says whether to give up. It is asked often.
pub type Interrupt<'a> = &'a dyn Fn() -> bool;

/// Hunks and lines count from 1. An edit has no hunk.
#[derive(Debug, PartialEq)]
pub enum Error {
    Malformed {
        line: usize,
        problem: String,
    },
    NoMatch {
        hunk: Option<usize>,
        closest: Option<Closest>,
    },
    /// `lines` holds the first few places. `count` is a lower bound unless `is_exact`.
    Ambiguous {
        hunk: Option<usize>,
        count: usize,
        is_exact: bool,
        lines: Vec<usize>,
    },
    /// The patch is well formed, but was made for other content.
    Conflict(String),
    TooLarge {
        size: u64,
    },
    /// The text has more than [`MOST_LINES`].
    TooManyLines,
    Interrupted,
}

impl Error {
    /// `starts` count from 0, and the search for them stopped at [`MOST_LINES_LISTED`].
    fn ambiguous(hunk: Option<usize>, starts: impl Iterator<Item = usize>) -> Self {
        let mut lines: Vec<usize> = starts.map(|start| start + 1).collect();
        lines.sort_unstable();
        lines.dedup();
        lines.truncate(MOST_LINES_LISTED);
        Self::Ambiguous { hunk, count: lines.len(), is_exact: lines.len() < MOST_LINES_LISTED, lines }
    }
}

/// To match or compare by lines takes tens of bytes for each, however short it is.
pub const MOST_LINES: usize = 20_000_000;
const BOM: &[u8] = "\u{FEFF}".as_bytes();
const MOST_LINES_LISTED: usize = 20;

fn check(interrupt: Interrupt) -> Result<()> {
    if interrupt() { Err(Error::Interrupted) } else { Ok(()) }
}

/// For loops whose steps are too cheap to ask each time.
fn check_at(step: usize, interrupt: Interrupt) -> Result<()> {
    if step % 1024 == 1023 { check(interrupt) } else { Ok(()) }
}

fn count_line_feeds(bytes: &[u8]) -> usize {
    bytecount::count(bytes, b'\n')
}
