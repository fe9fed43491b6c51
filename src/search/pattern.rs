//! Compiles a grep pattern, and explains one that does not compile.

use grep_matcher::LineTerminator;
use grep_regex::{ErrorKind, RegexMatcherBuilder};
use grep_searcher::SearcherBuilder;
use regex_syntax::ast::ErrorKind::{UnsupportedBackreference, UnsupportedLookAround};
use serde::Deserialize;

use super::matcher::Matcher;
use super::trigrams::Query;
use crate::error::{Error, Result};

const LONGEST: usize = 64 * 1024;
const LARGEST_COMPILED: usize = 10 << 20;

#[derive(Deserialize)]
pub struct Syntax {
    pattern: String,
    #[serde(default)]
    case_insensitive: bool,
    #[serde(default)]
    literal: bool,
    #[serde(default)]
    multiline: bool,
}

pub struct Pattern {
    pub matcher: Matcher,
    pub searcher: SearcherBuilder,
    /// What a file must hold to match, if anything is known.
    pub query: Option<Query>,
}

impl Pattern {
    pub fn compile(syntax: &Syntax, context: usize) -> Result<Self> {
        if syntax.pattern.len() > LONGEST {
            return Err(Error::invalid("invalid_pattern", "The pattern is too large: the limit is 64 KiB."));
        }
        let source = if syntax.literal { regex::escape(&syntax.pattern) } else { syntax.pattern.clone() };
        let mut parser = regex_syntax::ParserBuilder::new();
        let parsed =
            parser.utf8(false).case_insensitive(syntax.case_insensitive).build().parse(&source).map_err(explain)?;

        let build = |ends_at_cr: bool| {
            let mut builder = RegexMatcherBuilder::new();
            builder
                .case_insensitive(syntax.case_insensitive)
                .multi_line(true)
                .size_limit(LARGEST_COMPILED)
                .crlf(ends_at_cr);
            if syntax.multiline || !ends_at_cr {
                builder.line_terminator((!syntax.multiline).then_some(b'\n'));
            }
            let terminator =
                if ends_at_cr && !syntax.multiline { LineTerminator::crlf() } else { LineTerminator::byte(b'\n') };
            builder.build(&source).map(|matcher| (matcher, terminator))
        };
        // A pattern that asks for a CR can have one only if that does not end the line.
        let built = build(true)
            .or_else(|error| if matches!(error.kind(), ErrorKind::NotAllowed(_)) { build(false) } else { Err(error) });
        let (matcher, terminator) = built.map_err(|error| match error.kind() {
            ErrorKind::NotAllowed(_) => Error::invalid(
                "invalid_pattern",
                "The pattern holds a line break. Set multiline to match across lines.",
            ),
            _ => Error::invalid(
                "invalid_pattern",
                format!("The pattern is too large or complex: {:.200}.", error.to_string()),
            ),
        })?;
        let mut searcher = SearcherBuilder::new();
        searcher.line_terminator(terminator).multi_line(syntax.multiline).bom_sniffing(false);
        searcher.before_context(context).after_context(context);
        Ok(Self {
            matcher: Matcher::new(matcher, (!syntax.multiline).then_some(&parsed)),
            searcher,
            query: Query::of(&parsed),
        })
    }
}

fn explain(error: regex_syntax::Error) -> Error {
    let (problem, pattern, offset) = match &error {
        regex_syntax::Error::Parse(error) => (error.kind().to_string(), error.pattern(), error.span().start.offset),
        regex_syntax::Error::Translate(error) => (error.kind().to_string(), error.pattern(), error.span().start.offset),
        other => (other.to_string(), "", 0),
    };
    let advice = match &error {
        regex_syntax::Error::Parse(error)
            if matches!(error.kind(), UnsupportedLookAround | UnsupportedBackreference) =>
        {
            "That is unsupported here: match the surrounding text instead."
        }
        _ => "Escape special characters with a backslash, or set literal.",
    };
    let position = pattern[..offset].chars().count();
    let message = format!("Invalid regex at position {position} ({:.20}): {problem}.", &pattern[offset..]);
    Error::invalid("invalid_pattern", message).advise(advice).with("position", position)
}
