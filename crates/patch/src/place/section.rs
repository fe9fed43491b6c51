//! The lines that belong under an anchor, such as the body of a function or the keys under an `[ini]` heading.

use crate::indentation::{indentation, is_blank};
use crate::lines::Lines;

/// It is read only as far as it is asked about, and never twice, since many hunks may share one anchor.
pub struct Section {
    heading: usize,
    /// The first line that is not known to belong to it.
    end: usize,
    /// Whether its first line is indented below the heading. `None` until that line is read.
    is_indented: Option<bool>,
}

impl Section {
    pub fn new(heading: usize) -> Self {
        Self { heading, end: heading + 1, is_indented: None }
    }

    /// The first line that is not in it, or `limit` if that comes sooner.
    pub fn end(&mut self, lines: &Lines, limit: usize) -> usize {
        while self.end < limit.min(lines.len()) && self.takes(lines.line(self.heading), lines.line(self.end)) {
            self.end += 1;
        }
        if self.end == lines.len() { limit } else { self.end.min(limit) }
    }

    fn takes(&mut self, heading: &[u8], line: &[u8]) -> bool {
        let (heading_depth, depth) = (indentation(heading).len(), indentation(line).len());
        // A bracket at the heading's own depth opens its body, or closes its parameters or its body.
        if is_blank(line) || (depth == heading_depth && b"{}])".contains(&line[depth])) {
            return true;
        }
        if *self.is_indented.get_or_insert(depth > heading_depth) {
            return depth > heading_depth;
        }
        // With no indentation to go by, it runs up to the next heading of its kind.
        depth > heading_depth || (depth == heading_depth && opening(line) != opening(heading))
    }
}

/// The first word of a line, or its first run of one mark, such as `##` or `[`.
fn opening(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii_start();
    let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
    let mut runs = line.chunk_by(|&one, &next| one == next || (is_letter(one) && is_letter(next)));
    runs.next().unwrap_or_default()
}
