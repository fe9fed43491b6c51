//! Pairs new lines with the old lines that they replace. Edits and hunks both take their line endings from this.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

/// Old lines, and the new lines that take their place.
pub struct Change {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Change {
    /// The old line whose ending the new line at `index` takes.
    pub fn ending_source(&self, index: usize) -> usize {
        if self.old.is_empty() {
            // Inserted lines follow the line before them, or the line after them if they come first.
            return self.old.start.saturating_sub(1);
        }
        // The last lines are paired, because an edit that stops short of the last ending leaves it in place.
        let last = self.old.end - 1;
        if index + 1 == self.new.end { last } else { last.min(self.old.start + index - self.new.start) }
    }
}

/// The lines between the changes are the same on both sides, so they can keep the file's bytes.
pub fn changes(old: &[&[u8]], new: &[&[u8]]) -> Vec<Change> {
    let head = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[head..old.len() - tail], &new[head..new.len() - tail]);
    if old.is_empty() && new.is_empty() {
        return Vec::new();
    }
    if old.is_empty() || new.is_empty() || (old.len() == 1 && new.len() == 1) {
        return vec![Change { old: head..head + old.len(), new: head..head + new.len() }];
    }
    let mut input = InternedInput::default();
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    let after_head = |lines: Range<u32>| head + lines.start as usize..head + lines.end as usize;
    let diff = Diff::compute(Algorithm::Myers, &input);
    diff.hunks().map(|hunk| Change { old: after_head(hunk.before), new: after_head(hunk.after) }).collect()
}

/// For each new line, the old line whose ending it takes.
pub fn ending_sources(old: &[&[u8]], new: &[&[u8]]) -> Vec<usize> {
    let mut sources = Vec::with_capacity(new.len());
    let mut kept = 0;
    for change in changes(old, new) {
        sources.extend(kept..change.old.start);
        sources.extend(change.new.clone().map(|index| change.ending_source(index)));
        kept = change.old.end;
    }
    sources.extend(kept..old.len());
    sources
}
