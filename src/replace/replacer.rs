//! Replaces a pattern in one text, where a search would have matched it.

use std::borrow::Cow;

use regex::{Regex, RegexBuilder};
use regex_syntax::ast::AssertionKind::{EndLine, EndText, StartLine, StartText};
use regex_syntax::ast::{self, Ast, ClassSet, ClassSetItem};
use schemars::JsonSchema;
use serde::Deserialize;

use super::template::Template;
use crate::cancel::Cancel;
use crate::error::{Error, Reason, Result};
use crate::search::pattern::{MOST_GROUPS, Syntax};
use crate::text::line_ending_of;

#[derive(Deserialize, JsonSchema)]
pub struct Rule {
    pattern: String,
    replacement: String,
    #[serde(default)]
    regex: bool,
    #[serde(default)]
    whole_word: bool,
    #[serde(default)]
    case_insensitive: bool,
}

/// A pattern as a regex in which each line break takes any line ending.
struct Source {
    whole: String,
    /// It may match more, and a search can take it.
    for_search: String,
    spans_lines: bool,
}

impl Rule {
    fn source(&self) -> Result<Source> {
        if self.pattern.is_empty() {
            return Err(Error::invalid(Reason::InvalidInput, "pattern is empty."));
        }
        let source = if self.regex { self.pattern.clone() } else { regex::escape(&self.pattern.replace("\r\n", "\n")) };
        let parsed = ast::parse::Parser::new().parse(&source).ok();
        let marks = parsed.and_then(|parsed| ast::visit(&parsed, Marks::default()).ok()).unwrap_or_default();
        let spell = |drops_anchors: bool| {
            let mut source = source.clone();
            for (span, is_break) in marks.spans.iter().rev().filter(|(_, is_break)| *is_break || drops_anchors) {
                source.replace_range(span.clone(), if *is_break { r"(?:\r?\n)" } else { "(?:)" });
            }
            if self.whole_word { format!(r"\b{{start-half}}(?:{source})\b{{end-half}}") } else { source }
        };
        let spans_lines = marks.names_file_ends || marks.takes_any_character || marks.spans.iter().any(|span| span.1);
        // A search finds lines, and the end of a file is on none.
        Ok(Source { whole: spell(false), for_search: spell(marks.names_file_ends), spans_lines })
    }

    /// The search that finds the files.
    pub fn syntax(&self) -> Result<Syntax> {
        let Source { for_search, spans_lines, .. } = self.source()?;
        Ok(Syntax {
            pattern: for_search,
            case_insensitive: self.case_insensitive,
            literal: false,
            multiline: spans_lines,
        })
    }

    /// For a call that found nothing.
    pub fn note_on_no_match(&self) -> Option<String> {
        let is_like_regex =
            [r"\b", r"\d", r"\s", r"\w", r"\(", r"\.", ".*", ".+"].iter().any(|mark| self.pattern.contains(mark));
        (!self.regex && is_like_regex).then(|| "The pattern was taken literally. For a regex, set regex.".into())
    }
}

/// What says that a pattern is about more than single lines. A `\n` in a class, as in `[^\n]`, does not.
#[derive(Default)]
struct Marks {
    /// Each line break and anchor, with whether it is a line break.
    spans: Vec<(std::ops::Range<usize>, bool)>,
    names_file_ends: bool,
    /// By `(?s)`, or by a class such as `[\s\S]`.
    takes_any_character: bool,
}

impl ast::Visitor for Marks {
    type Output = Self;
    type Err = ();

    fn visit_pre(&mut self, node: &Ast) -> std::result::Result<(), ()> {
        let span = node.span().start.offset..node.span().end.offset;
        let flags = match node {
            Ast::Flags(set) => Some(&set.flags),
            Ast::Group(group) => group.flags(),
            _ => None,
        };
        let state = |flag| flags.and_then(|flags| flags.flag_state(flag));
        self.takes_any_character |= state(ast::Flag::DotMatchesNewLine) == Some(true);
        self.names_file_ends |= state(ast::Flag::MultiLine) == Some(false);
        match node {
            Ast::Literal(literal) if literal.c == '\n' => self.spans.push((span, true)),
            Ast::Assertion(assertion) if matches!(assertion.kind, StartText | EndText | StartLine | EndLine) => {
                self.names_file_ends |= matches!(assertion.kind, StartText | EndText);
                self.spans.push((span, false));
            }
            Ast::ClassBracketed(class) if !class.negated => {
                if let ClassSet::Item(ClassSetItem::Union(union)) = &class.kind
                    && let [ClassSetItem::Perl(one), ClassSetItem::Perl(other)] = &union.items[..]
                {
                    self.takes_any_character |= one.kind == other.kind && one.negated != other.negated;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(self) -> std::result::Result<Self, ()> {
        Ok(self)
    }
}

pub struct Replacer {
    regex: Regex,
    template: Template,
    is_by_line: bool,
    sees_cr: bool,
}

impl Replacer {
    pub fn new(rule: &Rule) -> Result<Self> {
        let source = rule.source()?;
        let regex = RegexBuilder::new(&source.whole)
            .case_insensitive(rule.case_insensitive)
            .multi_line(true)
            .crlf(true)
            .build();
        let regex = regex.map_err(|error| {
            Error::invalid(Reason::InvalidPattern, format!("Invalid regex: {:.300}.", error.to_string()))
        })?;
        if regex.captures_len() - 1 > MOST_GROUPS {
            let message =
                format!("The pattern has over {MOST_GROUPS} groups. Write (?:...) for those that are not used.");
            return Err(Error::invalid(Reason::InvalidPattern, message));
        }
        let replacement = rule.replacement.replace("\r\n", "\n");
        let template = match rule.regex {
            true => Template::for_regex(&regex, &replacement)?,
            false => Template::literal(&rule.pattern, &replacement)?,
        };
        Ok(Self {
            regex,
            template,
            is_by_line: rule.regex && !source.spans_lines,
            // An optional CR only allows for either ending, unless the ending is all that is replaced.
            sees_cr: rule.regex && (rule.pattern == r"\r?\n" || rule.pattern.replace(r"\r?\n", "").contains(r"\r")),
        })
    }

    /// The new text, and the number of replacements, or `None` once it would pass `largest` bytes.
    /// A BOM is no part of what is matched.
    pub fn replace(&self, text: &str, largest: u64, cancel: &Cancel) -> Result<Option<(String, usize)>> {
        let (bom, body) = text.split_at(text.len() - text.strip_prefix('\u{FEFF}').unwrap_or(text).len());
        // In a text with one kind of line ending, that is LF while it is matched, so no match can split a CRLF.
        let ending = line_ending_of(body.as_bytes()).filter(|ending| *ending != "\n" && !self.sees_cr);
        let body = ending.map_or(Cow::Borrowed(body), |ending| body.replace(ending, "\n").into());
        let (mut new, mut count) = (String::with_capacity(text.len()) + bom, 0);
        for part in body.split_inclusive(|letter| self.is_by_line && letter == '\n') {
            let (mut copied, searched) = (0, if self.is_by_line { part.trim_end_matches(['\r', '\n']) } else { part });
            for found in self.regex.captures_iter(searched) {
                cancel.check()?;
                new.push_str(&part[copied..found.get_match().start()]);
                let groups = self.template.references.iter().filter_map(|&group| found.get(group));
                if groups.map(|group| group.len() as u64).sum::<u64>() + new.len() as u64 > largest {
                    return Ok(None);
                }
                found.expand(&self.template.text, &mut new);
                copied = found.get_match().end();
                count += 1;
            }
            new.push_str(&part[copied..]);
        }
        Ok(Some((if let Some(ending) = ending { new.replace('\n', ending) } else { new }, count)))
    }
}
