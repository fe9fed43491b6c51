//! A regex that looks for a literal from its middle first.
//!
//! For `\w+_lock\(` the engine may step through every byte, where a substring search leaps to the few lines that
//! could match.

use std::sync::{Arc, LazyLock};

use grep_matcher::{ByteSet, LineMatchKind, LineTerminator, Match, NoCaptures, NoError};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use memchr::memmem::Finder;
use regex_syntax::hir::{Hir, HirKind};

use crate::cancel::Cancel;

/// A shorter literal is on too many lines.
const SHORTEST: usize = 4;
const WINDOW: usize = 32 * 1024;
/// A pattern whose matches are all shorter is quick in every engine.
const SHORTEST_SLOW: usize = 256;
/// Past this, the searcher's buffer has grown to hold a long line.
const LONGEST_BUFFER: usize = 256 * 1024;

#[derive(Clone)]
pub struct Matcher {
    regex: RegexMatcher,
    literal: Option<Finder<'static>>,
    exact: Option<Arc<Exact>>,
    /// The most bytes in a match, for a pattern that is slow enough to be run a window at a time.
    longest_match: Option<usize>,
    cancel: Cancel,
}

/// The regex that searches takes any CR as a possible line end, and also as a character. This one, which is compiled
/// only if a line with a CR is found, settles it.
type Exact = LazyLock<Option<RegexMatcher>, Box<dyn FnOnce() -> Option<RegexMatcher> + Send>>;

impl Matcher {
    /// `parsed` is the same pattern.
    pub fn new(
        regex: RegexMatcher,
        parsed: &Hir,
        is_multiline: bool,
        exact: Option<(RegexMatcherBuilder, String)>,
        cancel: Cancel,
    ) -> Self {
        let literals = match parsed.kind() {
            HirKind::Concat(parts) if !is_multiline => parts.iter().map(literal_of).collect(),
            _ => Vec::new(),
        };
        // The engine leaps to a leading literal by itself.
        let leading = literals.first().map_or(0, |literal| literal.len());
        let longest = literals
            .into_iter()
            .max_by_key(|literal| literal.len())
            .filter(|literal| literal.len() >= SHORTEST && leading < SHORTEST);
        let exact = exact.map(|(builder, source)| Arc::new(Exact::new(Box::new(move || builder.build(&source).ok()))));
        let longest_match = parsed.properties().maximum_len().filter(|len| (SHORTEST_SLOW..WINDOW).contains(len));
        Self { regex, literal: longest.map(|literal| Finder::new(literal).into_owned()), exact, longest_match, cancel }
    }

    /// One search cannot be stopped, and a long repetition may take microseconds for each byte. A match of bounded
    /// length lies within some window, so those are searched in turn, for as long as the call is wanted.
    fn find_by_windows(&self, haystack: &[u8], at: usize, longest_match: usize) -> Option<Match> {
        use grep_matcher::Matcher as _;
        (at..=haystack.len()).step_by(WINDOW).take_while(|_| !self.cancel.has_fired()).find_map(|start| {
            // The extra bytes let an assertion at the end of a match see the next character.
            let end = haystack.len().min(start + WINDOW + longest_match + 4);
            let found = self.regex.find_at(&haystack[..end], start).ok()??;
            (found.start() < start + WINDOW || end == haystack.len()).then_some(found)
        })
    }

    /// For a line that was found, with its ending.
    pub fn confirms(&self, line: &[u8]) -> bool {
        let exact = self
            .exact
            .as_ref()
            .filter(|_| memchr::memchr(b'\r', line).is_some())
            .and_then(|exact| exact.as_ref().as_ref());
        exact.is_none_or(|exact| grep_matcher::Matcher::is_match(exact, without_ending(line)) == Ok(true))
    }
}

pub fn without_ending(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line))
}

fn literal_of(part: &Hir) -> &[u8] {
    if let HirKind::Literal(literal) = part.kind() { &literal.0 } else { &[] }
}

impl grep_matcher::Matcher for Matcher {
    type Captures = NoCaptures;
    type Error = NoError;

    fn find_at(&self, haystack: &[u8], at: usize) -> Result<Option<Match>, NoError> {
        match self.longest_match {
            Some(longest) => Ok(self.find_by_windows(haystack, at, longest)),
            None => self.regex.find_at(haystack, at),
        }
    }

    fn new_captures(&self) -> Result<NoCaptures, NoError> {
        Ok(NoCaptures::new())
    }

    fn shortest_match_at(&self, haystack: &[u8], at: usize) -> Result<Option<usize>, NoError> {
        match self.longest_match {
            Some(longest) => Ok(self.find_by_windows(haystack, at, longest).map(|found| found.end())),
            None => self.regex.shortest_match_at(haystack, at),
        }
    }

    fn non_matching_bytes(&self) -> Option<&ByteSet> {
        self.regex.non_matching_bytes()
    }

    fn line_terminator(&self) -> Option<LineTerminator> {
        self.regex.line_terminator()
    }

    fn find_candidate_line(&self, haystack: &[u8]) -> Result<Option<LineMatchKind>, NoError> {
        match &self.literal {
            Some(literal) => Ok(literal.find(haystack).map(LineMatchKind::Candidate)),
            None if self.longest_match.is_some() && haystack.len() > LONGEST_BUFFER => {
                Ok(self.shortest_match(haystack)?.map(LineMatchKind::Confirmed))
            }
            None => self.regex.find_candidate_line(haystack),
        }
    }
}
