//! A regex that looks for a literal from its middle first.
//!
//! For `\w+_lock\(` the engine may step through every byte, where a substring search leaps to the few lines that
//! could match.

use std::sync::{Arc, LazyLock};

use grep_matcher::{ByteSet, LineMatchKind, LineTerminator, Match, NoCaptures, NoError};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use memchr::memmem::Finder;
use regex_syntax::hir::{Hir, HirKind};

/// A shorter literal is on too many lines.
const SHORTEST: usize = 4;

#[derive(Clone)]
pub struct Matcher {
    regex: RegexMatcher,
    literal: Option<Finder<'static>>,
    exact: Option<Arc<Exact>>,
}

/// The regex that searches takes any CR as a possible line end, and also as a character. This one, which is compiled
/// only if a line with a CR is found, settles it.
type Exact = LazyLock<Option<RegexMatcher>, Box<dyn FnOnce() -> Option<RegexMatcher> + Send>>;

impl Matcher {
    /// `parsed` is the same pattern, unless a match can span lines.
    pub fn new(regex: RegexMatcher, parsed: Option<&Hir>, exact: Option<(RegexMatcherBuilder, String)>) -> Self {
        let literals = match parsed.map(Hir::kind) {
            Some(HirKind::Concat(parts)) => parts.iter().map(literal_of).collect(),
            _ => Vec::new(),
        };
        // The engine leaps to a leading literal by itself.
        let leading = literals.first().map_or(0, |literal| literal.len());
        let longest = literals
            .into_iter()
            .max_by_key(|literal| literal.len())
            .filter(|literal| literal.len() >= SHORTEST && leading < SHORTEST);
        let exact = exact.map(|(builder, source)| Arc::new(Exact::new(Box::new(move || builder.build(&source).ok()))));
        Self { regex, literal: longest.map(|literal| Finder::new(literal).into_owned()), exact }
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
        self.regex.find_at(haystack, at)
    }

    fn new_captures(&self) -> Result<NoCaptures, NoError> {
        Ok(NoCaptures::new())
    }

    fn shortest_match_at(&self, haystack: &[u8], at: usize) -> Result<Option<usize>, NoError> {
        self.regex.shortest_match_at(haystack, at)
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
            None => self.regex.find_candidate_line(haystack),
        }
    }
}
