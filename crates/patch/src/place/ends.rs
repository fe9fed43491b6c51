//! Refuses a hunk with context on one side only, where the text has gone on past its other side.
//!
//! Such a hunk still matches once it is applied, and would add its lines again.

use super::Placed;
use crate::lines::{Level, Lines};
use crate::patch::{Hunk, Role};
use crate::{Error, Result};

/// `number` counts the hunks from 1.
pub fn check(lines: &Lines, hunk: &Hunk, placed: &Placed, number: usize, is_unified: bool) -> Result<()> {
    let (start, len) = (placed.found.start, placed.pattern.wanted.len());
    let refuse = |problem: &str| Err(Error::Conflict(format!("hunk {number} {problem}")));
    let is_at_top = hunk.stated_start == Some(0);
    // Git gives all the context that there is, so what it leaves out was the end of the file.
    match hunk.context() {
        [true, false] if hunk.is_strict && start + len < lines.len() => {
            return refuse(
                "ends the file, but this one goes on. It may be applied already. If not, add the next line as context",
            );
        }
        [false, true] if hunk.is_strict && is_at_top && start > 0 => {
            return refuse(
                "starts the file, but this one starts otherwise. It may be applied already. If not, add the line before as context",
            );
        }
        [false, false] if is_unified && is_at_top && len == 0 && lines.len() > 0 => {
            return refuse("is for an empty file. To add lines at the top of this one, give its first line as context");
        }
        _ => {}
    }
    let body = placed.pattern.body;
    let new: Vec<&[u8]> = body.iter().filter(|line| line.0 != Role::Removed).map(|line| line.1).collect();
    let new_start = match hunk.context() {
        [true, false] => Some(start),
        [false, false] if len > 0 => Some(start),
        [false, true] => (start + len).checked_sub(new.len()),
        _ => None,
    };
    // Another bracket or blank line beside its like may well be meant.
    let adds_words = || body.iter().any(|line| line.0 == Role::Added && line.1.iter().any(u8::is_ascii_alphanumeric));
    let level = placed.found.level.max(Level::Ending);
    if new.len() > len && new_start.is_some_and(|at| lines.holds_at(at, &new, level)) && adds_words() {
        return refuse("is applied already. To add those lines once more, give context on both sides of them");
    }
    Ok(())
}
