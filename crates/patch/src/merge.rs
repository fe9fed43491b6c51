//! Merges two texts that both come from a third, by line, as `git merge-file` does.

use std::ops::Range;

use bstr::ByteSlice;
use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

/// Git takes a text for binary if it has a NUL this early.
const SNIFFED: usize = 8000;

/// One of the two texts, with its changes that are still to be merged.
struct Side<'a> {
    lines: Vec<&'a [u8]>,
    hunks: std::iter::Peekable<std::vec::IntoIter<Hunk>>,
    /// The lines that it has gained over the base so far.
    gained: i64,
}

impl<'a> Side<'a> {
    fn new(base: &[u8], text: &'a [u8]) -> Self {
        let input = InternedInput::new(base, text);
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        // Git merges without its indent heuristic, and where a hunk sits decides what it clashes with.
        diff.postprocess_no_heuristic(&input);
        let hunks: Vec<Hunk> = diff.hunks().collect();
        Self { lines: text.lines_with_terminator().collect(), hunks: hunks.into_iter().peekable(), gained: 0 }
    }

    /// Where a line of the base that lies between hunks is in this text.
    fn line_for(&self, base_line: u32) -> usize {
        (i64::from(base_line) + self.gained) as usize
    }

    /// Takes the next hunk into `span` if it overlaps or touches it.
    fn extend(&mut self, span: &mut Range<u32>) -> bool {
        let Some(hunk) = self.hunks.next_if(|hunk| hunk.before.start <= span.end) else { return false };
        span.end = span.end.max(hunk.before.end);
        self.gained = i64::from(hunk.after.end) - i64::from(hunk.before.end);
        true
    }
}

/// `None` if both change the same or neighbouring lines in different ways, or if any of the three is binary.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    if [base, ours, theirs].iter().any(|text| text[..text.len().min(SNIFFED)].contains(&0)) {
        return None;
    }
    let (mut ours, mut theirs) = (Side::new(base, ours), Side::new(base, theirs));
    let (mut merged, mut copied) = (Vec::new(), 0);
    // The result is our text, with their lines wherever only they made a change.
    while let Some(start) =
        [&mut ours, &mut theirs].into_iter().filter_map(|side| Some(side.hunks.peek()?.before.start)).min()
    {
        let (our_start, their_start) = (ours.line_for(start), theirs.line_for(start));
        let (mut span, mut is_ours, mut is_theirs) = (start..start, false, false);
        loop {
            match (ours.extend(&mut span), theirs.extend(&mut span)) {
                (false, false) => break,
                (by_us, by_them) => (is_ours, is_theirs) = (is_ours || by_us, is_theirs || by_them),
            }
        }
        let our_end = ours.line_for(span.end);
        let their_lines = &theirs.lines[their_start..theirs.line_for(span.end)];
        if !is_ours {
            merged.extend([&ours.lines[copied..our_start], their_lines].concat());
            copied = our_end;
        } else if is_theirs && ours.lines[our_start..our_end] != *their_lines {
            return None;
        }
    }
    merged.extend(&ours.lines[copied..]);
    Some(merged.concat())
}
