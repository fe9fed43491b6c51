//! Says why a hunk has no place.

use super::anchors::Anchors;
use crate::lines::{Level, Lines};
use crate::miss::{self, Closest, Source};
use crate::patch::{Hunk, Role};
use crate::pattern::Pattern;
use crate::{Error, Result};

pub fn no_match<'a>(lines: &Lines, anchors: &Anchors<'a>, hunk: &Hunk<'a>, index: usize) -> Result<Error> {
    if hunk.anchors.is_empty() && hunk.lines.iter().all(|line| line.0 == Role::Added) {
        let (number, count) = (index + 1, lines.len());
        return Ok(Error::Conflict(format!(
            "hunk {number} only adds lines, and its @@ line gives no line number up to {count} for them to follow, \
            so add a line of context"
        )));
    }
    let closest = match anchors.chain(hunk)? {
        Ok(_) => explain_lines(lines, hunk)?,
        Err(anchor) => explain_anchor(lines, hunk, anchor)?,
    };
    Ok(Error::NoMatch { hunk: Some(index + 1), closest })
}

pub fn in_another_block(lines: &Lines, placed: &super::Placed, index: usize) -> Error {
    let sentences = "The text is there, but outside the block that the hunk's @@ line opens. \
        If this is the place meant, send it again with a bare @@.";
    let closest = miss::at(lines, &placed.pattern.wanted, placed.found.start, Some(sentences.into()));
    Error::NoMatch { hunk: Some(index + 1), closest: Some(closest) }
}

fn explain_anchor(lines: &Lines, hunk: &Hunk, anchor: &[u8]) -> Result<Option<Closest>> {
    let mut closest = miss::explain(lines, &[anchor], Source::Hunk)?;
    if closest.is_none() {
        closest = miss::explain(lines, &Pattern::new(&hunk.lines).wanted, Source::Hunk)?;
    }
    if let Some(closest) = closest.as_mut() {
        let sentences = "No line holds the text after the hunk's @@, below any earlier @@ line of that hunk. \
            Send it again with a line of the file there, without a line number, or with a bare @@.";
        closest.difference = Some(sentences.into());
    }
    Ok(closest)
}

/// Lines that are in the text, only not where the hunk says, would otherwise be shown back unchanged.
fn explain_lines(lines: &Lines, hunk: &Hunk) -> Result<Option<Closest>> {
    let pattern = Pattern::new(&hunk.lines);
    let level = if hunk.is_strict { Level::Ending } else { Level::Space };
    let Some(found) = pattern.find(lines, level, 0..lines.len(), 1, |_| true)?.pop() else {
        return miss::explain(lines, &pattern.wanted, Source::Hunk);
    };
    let sentences = if hunk.must_be_last() {
        "The text is there, but not at the end of the file. \
        Send the hunk again without its *** End of File or \\ No newline at end of file line."
    } else {
        "The text is there, but above the line that the hunk's @@ names. \
        Send it again with a line from above the text after the @@, or with a bare @@."
    };
    Ok(Some(miss::at(lines, &pattern.wanted, found.start, Some(sentences.into()))))
}
