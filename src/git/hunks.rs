//! Pages one file's patch. Each page has the file's header and whole hunks.

use std::borrow::Cow;

use crate::json::{json_len, json_prefix};

/// Room for a hunk's header, with four numbers of any size.
const HEADER_LEN: usize = 60;
const CUT_MARK: &str = " [clipped]\n";

pub struct Hunks<'a> {
    header: &'a str,
    hunks: Vec<String>,
    /// The bytes of JSON that a page has for its hunks.
    room: usize,
}

impl<'a> Hunks<'a> {
    /// A hunk that could not fit a page of `budget` bytes of JSON becomes several, and such a line is clipped.
    pub fn split(patch: &'a str, budget: usize) -> Self {
        let (header, body) = patch.split_at(patch.find("\n@@ ").map_or(patch.len(), |at| at + 1));
        let room = budget.saturating_sub(json_len(header));
        let (most, mut hunks, mut piece) = (room.saturating_sub(HEADER_LEN), Vec::new(), Piece::default());
        for line in body.split_inclusive('\n') {
            if let Some(starts) = line.strip_prefix("@@ ") {
                piece.finish(&mut hunks);
                piece.next = [first_line(starts, '-'), first_line(starts, '+')];
                continue;
            }
            let line = match json_len(line) <= most {
                true => Cow::Borrowed(line),
                false => format!("{}{CUT_MARK}", json_prefix(line, most.saturating_sub(json_len(CUT_MARK)))).into(),
            };
            if piece.json_len + json_len(&line) > most {
                piece.finish(&mut hunks);
            }
            piece.add(&line);
        }
        piece.finish(&mut hunks);
        Self { header, hunks, room }
    }

    /// The hunks from `offset` on that fit, and the number of the next. `None` if there is no such hunk.
    pub fn page(&self, offset: usize) -> Option<(String, Option<usize>)> {
        let mut page = [self.header, self.hunks.get(offset).or((offset == 0).then_some(&String::new()))?].concat();
        let mut used = json_len(&page[self.header.len()..]);
        for (number, hunk) in self.hunks.iter().enumerate().skip(offset + 1) {
            used += json_len(hunk);
            if used > self.room {
                return Some((page, Some(number)));
            }
            page.push_str(hunk);
        }
        Some((page, None))
    }
}

/// The first line of one side of a hunk. A side without lines states the line before.
fn first_line(header: &str, sign: char) -> usize {
    let range = header.split(' ').find_map(|range| range.strip_prefix(sign)).unwrap_or_default();
    let (start, count) = range.split_once(',').unwrap_or((range, "1"));
    start.parse::<usize>().unwrap_or_default() + usize::from(count == "0")
}

/// A hunk that is being gathered. Each pair is for the old and the new side.
#[derive(Default)]
struct Piece {
    next: [usize; 2],
    counts: [usize; 2],
    lines: String,
    json_len: usize,
}

impl Piece {
    fn add(&mut self, line: &str) {
        for (side, sign) in ['-', '+'].into_iter().enumerate() {
            let is_on_side = usize::from(line.starts_with([sign, ' ']));
            self.next[side] += is_on_side;
            self.counts[side] += is_on_side;
        }
        self.lines.push_str(line);
        self.json_len += json_len(line);
    }

    fn finish(&mut self, hunks: &mut Vec<String>) {
        if self.lines.is_empty() {
            return;
        }
        let [old, new] = [0, 1].map(|side| match self.counts[side] {
            1 => (self.next[side] - 1).to_string(),
            count => format!("{},{count}", self.next[side] - count.max(1)),
        });
        hunks.push(format!("@@ -{old} +{new} @@\n{}", self.lines));
        *self = Self { next: self.next, ..Self::default() };
    }
}
