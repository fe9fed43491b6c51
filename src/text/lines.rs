//! Lines end at LF.

pub fn count_line_feeds(bytes: &[u8]) -> u64 {
    bytecount::count(bytes, b'\n') as u64
}

/// The one kind of line ending that a text has. `None` if it has none, or several.
pub fn line_ending_of(text: &[u8]) -> Option<&'static str> {
    let (line_feeds, returns) = (bytecount::count(text, b'\n'), bytecount::count(text, b'\r'));
    match (line_feeds, returns) {
        (0, 0) => None,
        (_, 0) => Some("\n"),
        (0, _) => Some("\r"),
        _ => (memchr::memmem::find_iter(text, "\r\n").count() == line_feeds).then_some("\r\n"),
    }
}

/// Lines `first..end`, counted from 0.
#[derive(Clone, Copy)]
pub struct LineRange {
    pub first: u64,
    pub end: u64,
}

impl LineRange {
    pub fn new(offset: Option<u64>, limit: Option<u64>) -> Self {
        let first = offset.unwrap_or(0);
        Self { first, end: limit.map_or(u64::MAX, |limit| first.saturating_add(limit)) }
    }

    /// Where the lines, with their ends, lie in a piece of text that follows `before` line feeds and holds `inside`.
    pub fn within(&self, piece: &str, before: u64, inside: u64) -> std::ops::Range<usize> {
        let start_of = |line: u64| match line.saturating_sub(before) {
            0 => 0,
            nth if nth > inside => piece.len(),
            nth => memchr::memchr_iter(b'\n', piece.as_bytes()).nth(nth as usize - 1).map_or(piece.len(), |at| at + 1),
        };
        start_of(self.first)..start_of(self.end)
    }
}

/// Counts the lines of a file as a diff does. Binary content has none.
#[derive(Default)]
pub struct LineCounter {
    line_feeds: u64,
    /// Whether the last line so far has no ending.
    is_open: bool,
    pub is_binary: bool,
}

impl LineCounter {
    pub fn of(bytes: &[u8]) -> usize {
        let mut counter = Self::default();
        counter.add(bytes);
        counter.lines()
    }

    pub fn add(&mut self, bytes: &[u8]) {
        self.line_feeds += count_line_feeds(bytes);
        self.is_open = bytes.last().map_or(self.is_open, |&last| last != b'\n');
        self.is_binary |= memchr::memchr(0, bytes).is_some();
    }

    pub fn lines(&self) -> usize {
        if self.is_binary { 0 } else { self.line_feeds as usize + usize::from(self.is_open) }
    }
}
