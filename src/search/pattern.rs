//! Compiles a grep pattern, and explains one that does not compile.

use std::ops::Range;

use grep_regex::{ErrorKind, RegexMatcherBuilder};
use grep_searcher::SearcherBuilder;
use regex_syntax::ast::ErrorKind::{UnsupportedBackreference, UnsupportedLookAround};
use regex_syntax::ast::{self, Ast};
use regex_syntax::hir::{Hir, HirKind};
use schemars::JsonSchema;
use serde::Deserialize;

use super::matcher::Matcher;
use crate::cache::filter::Query;
use crate::cancel::Cancel;
use crate::error::{Error, Reason, Result};

const LONGEST: usize = 64 * 1024;
/// The searcher goes back over the lines of context each time that it reads on.
const MOST_CONTEXT: usize = 10_000;
const LARGEST_COMPILED: usize = 10 << 20;
/// For each thread. The library's default is a gigabyte, which one long line can fill.
const LARGEST_AUTOMATON: usize = 8 << 20;
/// The slowest engine keeps two positions for each group in each state, even where only the match is wanted.
pub const MOST_GROUPS: usize = 50;

#[derive(Deserialize, JsonSchema)]
pub struct Syntax {
    pub pattern: String,
    #[serde(default)]
    pub case_insensitive: bool,
    #[serde(default)]
    pub literal: bool,
    #[serde(default)]
    pub multiline: bool,
}

pub struct Pattern {
    pub matcher: Matcher,
    pub searcher: SearcherBuilder,
    /// What a file must hold to match, if anything is known.
    pub query: Option<Query>,
    pub asks_for_cr: bool,
}

impl Pattern {
    pub fn compile(syntax: &Syntax, context: usize, cancel: &Cancel) -> Result<Self> {
        if syntax.pattern.len() > LONGEST {
            return Err(Error::invalid(Reason::InvalidPattern, "The pattern is too large: the limit is 64 KiB."));
        }
        if context > MOST_CONTEXT {
            let message = format!("context can be at most {MOST_CONTEXT} lines. To see a whole file, read it.");
            return Err(Error::invalid(Reason::InvalidInput, message));
        }
        let source = if syntax.literal { regex::escape(&syntax.pattern) } else { syntax.pattern.clone() };
        let mut parser = regex_syntax::ParserBuilder::new();
        let parsed =
            parser.utf8(false).case_insensitive(syntax.case_insensitive).build().parse(&source).map_err(explain)?;
        let source =
            if parsed.properties().explicit_captures_len() > MOST_GROUPS { without_captures(source) } else { source };

        let mut builder = RegexMatcherBuilder::new();
        builder
            .case_insensitive(syntax.case_insensitive)
            .multi_line(true)
            .size_limit(LARGEST_COMPILED)
            .dfa_size_limit(LARGEST_AUTOMATON);
        let terminator = (!syntax.multiline).then_some(b'\n');
        // A pattern that asks for a CR can have one only if that is no part of the line's end.
        let sees_crlf = syntax.multiline || !asks_for_cr(&parsed);
        let exact = (sees_crlf && !syntax.multiline).then(|| (builder.clone(), source.clone()));
        builder.crlf(sees_crlf).line_terminator(terminator).dot_matches_new_line(!syntax.multiline);
        let regex = builder.build(&source).map_err(|error| match error.kind() {
            ErrorKind::NotAllowed(_) => Error::invalid(
                Reason::InvalidPattern,
                "The pattern holds a line break. Set multiline to match across lines.",
            ),
            _ => Error::invalid(
                Reason::InvalidPattern,
                format!("The pattern is too large or complex: {:.200}.", error.to_string()),
            ),
        })?;
        let mut searcher = SearcherBuilder::new();
        searcher.multi_line(syntax.multiline).bom_sniffing(false);
        searcher.before_context(context).after_context(context);
        Ok(Self {
            matcher: Matcher::new(regex, &parsed, syntax.multiline, exact, cancel.clone()),
            searcher,
            // Filters are made of text in which a lone CR may have become an LF.
            query: Query::of(&parsed).filter(|_| !asks_for_cr(&parsed)),
            asks_for_cr: asks_for_cr(&parsed),
        })
    }
}

fn without_captures(mut source: String) -> String {
    let parsed = ast::parse::Parser::new().parse(&source).ok();
    let mut openers = parsed.and_then(|parsed| ast::visit(&parsed, Openers(Vec::new())).ok()).unwrap_or_default();
    while let Some(opener) = openers.pop() {
        source.replace_range(opener, "(?:");
    }
    source
}

/// Where each capturing group opens, with its name, in order.
struct Openers(Vec<Range<usize>>);

impl ast::Visitor for Openers {
    type Output = Vec<Range<usize>>;
    type Err = ();

    fn visit_pre(&mut self, node: &Ast) -> std::result::Result<(), ()> {
        if let Ast::Group(group) = node {
            let start = group.span.start.offset;
            match &group.kind {
                ast::GroupKind::CaptureIndex(_) => self.0.push(start..start + "(".len()),
                ast::GroupKind::CaptureName { name, .. } => self.0.push(start..name.span.end.offset + ">".len()),
                ast::GroupKind::NonCapturing(_) => {}
            }
        }
        Ok(())
    }

    fn finish(self) -> std::result::Result<Self::Output, ()> {
        Ok(self.0)
    }
}

fn asks_for_cr(regex: &Hir) -> bool {
    matches!(regex.kind(), HirKind::Literal(literal) if literal.0.contains(&b'\r'))
        || regex.kind().subs().iter().any(asks_for_cr)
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
    Error::invalid(Reason::InvalidPattern, message).advise(advice).with("position", position)
}
