//! A regex that looks for a literal from its middle first.
//!
//! For `\w+_lock\(` the engine may step through every byte, where a substring search leaps to the few lines that
//! could match.

use grep_matcher::{ByteSet, LineMatchKind, LineTerminator, Match, NoCaptures, NoError};
use grep_regex::RegexMatcher;
use memchr::memmem::Finder;
use regex_syntax::hir::{Hir, HirKind};

/// A shorter literal is on too many lines.
const SHORTEST: usize = 4;

#[derive(Clone)]
pub struct Matcher {
    regex: RegexMatcher,
    literal: Option<Finder<'static>>,
}

impl Matcher {
    /// `parsed` is the same pattern, unless a match can span lines.
    pub fn new(regex: RegexMatcher, parsed: Option<&Hir>) -> Self {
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
        Self { regex, literal: longest.map(|literal| Finder::new(literal).into_owned()) }
    }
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
