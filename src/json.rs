//! Writes JSON, and measures how much of it a value takes.

use serde::Serialize;

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("answers hold only strings, numbers, lists and records")
}

/// How many of the first items take at most `budget` bytes inside a JSON list.
pub fn fitting(items: &[impl Serialize], budget: usize) -> usize {
    let ends = items.iter().scan(0, |end, item| {
        *end += to_json(item).len() + 1;
        Some(*end - 1)
    });
    ends.take_while(|&end| end <= budget).count()
}

fn escaped_len(byte: u8) -> usize {
    let has_short_escape = matches!(byte, b'"' | b'\\' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0C);
    1 + usize::from(has_short_escape) + 5 * usize::from(byte < b' ' && !has_short_escape)
}

/// The bytes that `text` takes inside a JSON string.
pub fn json_len(text: &str) -> usize {
    // Summing a block in a narrow integer lets the loop use wide vectors.
    let block_len = |block: &[u8]| usize::from(block.iter().fold(0, |sum, &byte| sum + escaped_len(byte) as u16));
    text.as_bytes().chunks(4096).map(block_len).sum()
}

/// The longest start of `text` that takes at most `budget` bytes inside a JSON string.
pub fn json_prefix(text: &str, mut budget: usize) -> &str {
    let mut end = 0;
    for step in [4096, 64, 4, 1] {
        while end < text.len() {
            let next = text.ceil_char_boundary(end + step);
            let Some(left) = budget.checked_sub(json_len(&text[end..next])) else { break };
            (budget, end) = (left, next);
        }
    }
    &text[..end]
}

pub fn digits(number: u64) -> usize {
    number.checked_ilog10().unwrap_or(0) as usize + 1
}

pub fn is_false(flag: &bool) -> bool {
    !flag
}
