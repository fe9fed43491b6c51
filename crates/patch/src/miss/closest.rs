//! The part of a text that is most like some lines that it does not hold.

use bstr::ByteSlice;
use foldhash::HashMap;

use crate::lines::{Level, Lines, without_ending};
use crate::{Result, check_at};

const MOST_VOTERS: usize = 64;
const MOST_VOTES_EACH: usize = 1000;
const MOST_LINES_SHOWN: usize = 12;
const MOST_BYTES_OF_A_LINE: usize = 200;
const LEAST_SIMILARITY: f64 = 0.3;

/// The line where the likeness starts.
pub fn find(lines: &Lines, wanted: &[&[u8]]) -> Result<Option<usize>> {
    match by_shared_lines(lines, wanted)? {
        None => by_spelling(lines, wanted),
        found => Ok(found),
    }
}

/// A few of the lines from `start` on, around the first that differs, and the index of the first of them.
pub fn excerpt(lines: &Lines, wanted: &[&[u8]], start: usize) -> (usize, String) {
    let len = wanted.len().min(lines.len() - start);
    let differs = |&offset: &usize| !lines.holds_at(start + offset, &wanted[offset..=offset], Level::TrailingSpace);
    let first_difference = (0..len).find(differs).unwrap_or(0);
    let first = first_difference.saturating_sub(MOST_LINES_SHOWN / 2).min(len.saturating_sub(MOST_LINES_SHOWN));
    let shown = (first..len).take(MOST_LINES_SHOWN).map(|offset| clip(lines.line(start + offset), wanted[offset]));
    (start + first, shown.collect::<Vec<_>>().join("\n"))
}

/// Each wanted line votes for the starts that its copies imply. A long or rare line counts for more.
fn by_shared_lines(lines: &Lines, wanted: &[&[u8]]) -> Result<Option<usize>> {
    let mut votes: HashMap<usize, f64> = HashMap::default();
    let telling = wanted
        .iter()
        .enumerate()
        .filter(|(_, line)| line.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii()));
    for (offset, line) in telling.step_by(wanted.len() / MOST_VOTERS + 1) {
        let candidates = lines.copies_of(line, Level::Space)?.iter().map(|&index| index as usize);
        let is_copy = |&index: &usize| lines.holds_at(index, &[line], Level::Space);
        let copies: Vec<usize> = candidates.take(MOST_VOTES_EACH).filter(is_copy).collect();
        for index in &copies {
            *votes.entry(index.saturating_sub(offset)).or_default() += line.len() as f64 / copies.len() as f64;
        }
    }
    Ok(votes.into_iter().max_by(|one, other| one.1.total_cmp(&other.1).then(other.0.cmp(&one.0))).map(|best| best.0))
}

/// Finds the line that shares the most letter pairs with the longest wanted one.
fn by_spelling(lines: &Lines, wanted: &[&[u8]]) -> Result<Option<usize>> {
    let trimmed = wanted.iter().map(|line| line.trim_ascii()).enumerate();
    let Some((offset, longest)) = trimmed.max_by_key(|(_, line)| line.len()) else { return Ok(None) };
    let pair = |pair: &[u8]| usize::from(u16::from_le_bytes([pair[0], pair[1]]));
    let mut is_wanted = vec![false; 1 << 16];
    longest.windows(2).for_each(|letters| is_wanted[pair(letters)] = true);

    let mut best = (LEAST_SIMILARITY, None);
    for index in 0..lines.len() {
        check_at(index, lines.interrupt)?;
        let line = window(lines.line(index).trim_ascii(), longest, longest.len().max(MOST_BYTES_OF_A_LINE));
        let shared = line.windows(2).filter(|letters| is_wanted[pair(letters)]).count().min(longest.len());
        // A line may hold the wanted text and more, so extra length counts for little.
        let similarity = shared as f64 / (longest.len() as f64 + (line.len() - shared) as f64 / 8.0);
        if similarity > best.0 {
            best = (similarity, Some(index.saturating_sub(offset)));
        }
    }
    Ok(best.1)
}

/// At most `len` bytes of `line`, from where the start of `wanted` is, if it is there.
fn window<'a>(line: &'a [u8], wanted: &[u8], len: usize) -> &'a [u8] {
    let spare = line.len().saturating_sub(len);
    let head = &wanted[..wanted.len().min(12)];
    let start = if spare == 0 { 0 } else { line.find(head).unwrap_or(0).min(spare) };
    &line[start..line.len().min(start + len)]
}

fn clip(line: &[u8], wanted: &[u8]) -> String {
    let line = without_ending(line);
    let shown = window(line, wanted.trim_ascii(), MOST_BYTES_OF_A_LINE);
    if shown.len() < line.len() {
        format!("…{}…", shown.to_str_lossy().trim_matches('\u{FFFD}'))
    } else {
        shown.to_str_lossy().into_owned()
    }
}
