//! Short ways to write patches and to run them, and a seeded generator.

// Each test file uses only a part of this.
#![allow(dead_code)]

use makaio_patch::{Edited, Error, Result, edit, parse};

pub const NO_NEWLINE: &str = "\\ No newline at end of file";

/// Lines are separated by `|`.
pub fn envelope(lines: &str) -> String {
    format!("*** Begin Patch\n{}\n*** End Patch\n", lines.replace('|', "\n"))
}

pub fn update(lines: &str) -> String {
    envelope(&format!("*** Update File: f|{lines}"))
}

pub fn unified(lines: &str) -> String {
    format!("--- a/f\n+++ b/f\n{}\n", lines.replace('|', "\n"))
}

pub fn apply_bytes(old: &[u8], patch: &[u8]) -> Result<Vec<u8>> {
    parse(patch)?.batches[0][0].body.apply(old, 1 << 30, &|| false).map(|applied| applied.text)
}

pub fn apply(old: &str, patch: &str) -> Result<String> {
    apply_bytes(old.as_bytes(), patch.as_bytes()).map(text)
}

pub fn try_edit(before: &str, old: &str, new: &str, replace_all: bool) -> Result<Edited> {
    edit(before, old, new, replace_all, 1 << 30, &|| false)
}

pub fn edited(before: &str, old: &str, new: &str) -> Result<String> {
    try_edit(before, old, new, false).map(|edited| text(edited.text))
}

pub fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).expect("the result is UTF-8")
}

pub fn ambiguous(hunk: Option<usize>, lines: &[usize]) -> Error {
    Error::Ambiguous { hunk, count: lines.len(), is_exact: true, lines: lines.to_vec() }
}

/// A linear congruential generator, so that a failure can be repeated from its seed.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub fn text(&mut self, most: usize, pieces: &[&str]) -> String {
        (0..self.below(most + 1)).map(|_| self.pick(pieces)).collect()
    }
}
