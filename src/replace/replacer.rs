//! Replaces a pattern in one text, where a search would have matched it.

use std::borrow::Cow;

use regex::{Captures, Regex, RegexBuilder};
use regex_syntax::ast;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::cancel::Cancel;
use crate::error::{Error, Reason, Result};
use crate::search::pattern::{MOST_GROUPS, Syntax};
use crate::text::line_ending_of;

/// Each is work at every match, even if its group is empty.
const MOST_REFERENCES: usize = 1000;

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

impl Rule {
    /// The pattern as a regex in which each line break takes any line ending, and whether it has one. Only then may a
    /// match span lines. A `\n` in a class, as in `[^\n]`, is none.
    fn source(&self) -> (String, bool) {
        let mut source =
            if self.regex { self.pattern.clone() } else { regex::escape(&self.pattern.replace("\r\n", "\n")) };
        let parsed = ast::parse::Parser::new().parse(&source).ok();
        let breaks = parsed.and_then(|parsed| ast::visit(&parsed, LineBreaks(Vec::new())).ok()).unwrap_or_default();
        breaks.iter().rev().for_each(|span| source.replace_range(span.clone(), r"(?:\r?\n)"));
        (source, !breaks.is_empty())
    }

    /// The search that finds the files.
    pub fn syntax(&self) -> Result<Syntax> {
        if self.pattern.is_empty() {
            return Err(Error::invalid(Reason::InvalidInput, "pattern is empty."));
        }
        let (mut pattern, multiline) = self.source();
        if self.whole_word {
            pattern = format!(r"\b{{start-half}}(?:{pattern})\b{{end-half}}");
        }
        Ok(Syntax { pattern, case_insensitive: self.case_insensitive, literal: false, multiline })
    }
}

struct LineBreaks(Vec<std::ops::Range<usize>>);

impl ast::Visitor for LineBreaks {
    type Output = Vec<std::ops::Range<usize>>;
    type Err = ();

    fn visit_pre(&mut self, node: &ast::Ast) -> std::result::Result<(), ()> {
        if let ast::Ast::Literal(literal) = node
            && literal.c == '\n'
        {
            self.0.push(literal.span.start.offset..literal.span.end.offset);
        }
        Ok(())
    }

    fn finish(self) -> std::result::Result<Self::Output, ()> {
        Ok(self.0)
    }
}

pub struct Replacer {
    regex: Regex,
    /// In the syntax of [`Captures::expand`], with LF for each line break.
    template: String,
    /// The group of each reference in it.
    references: Vec<usize>,
    is_by_line: bool,
    sees_cr: bool,
}

impl Replacer {
    pub fn new(rule: &Rule) -> Result<Self> {
        let regex = RegexBuilder::new(&rule.syntax()?.pattern)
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
        let (template, references) = if rule.regex {
            checked_template(&regex, &replacement)?
        } else {
            (replacement.replace('$', "$$"), Vec::new())
        };
        Ok(Self {
            regex,
            template,
            references,
            is_by_line: rule.regex && !rule.source().1,
            sees_cr: rule.regex && rule.pattern.contains(r"\r"),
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
                let groups = self.references.iter().filter_map(|&group| found.get(group));
                if groups.map(|group| group.len() as u64).sum::<u64>() + new.len() as u64 > largest {
                    return Ok(None);
                }
                found.expand(&self.template, &mut new);
                copied = found.get_match().end();
                count += 1;
            }
            new.push_str(&part[copied..]);
        }
        Ok(Some((if let Some(ending) = ending { new.replace('\n', ending) } else { new }, count)))
    }
}

/// The library reads `$1st` as one name, and silently drops a group that does not exist. Neither is what is meant.
fn checked_template(regex: &Regex, replacement: &str) -> Result<(String, Vec<usize>)> {
    let references = Regex::new(r"\$(?:\$|([0-9]+)|\{([^}]*)\}|([A-Za-z_][0-9A-Za-z_]*))").expect("the regex is valid");
    let (mut unknown, mut groups) = (None, Vec::new());
    let template = references.replace_all(replacement, |found: &Captures| {
        let Some(name) = found.iter().skip(1).flatten().next().map(|name| name.as_str()) else { return "$$".into() };
        let number = name.parse().ok().filter(|&number: &usize| number < regex.captures_len());
        match number.or_else(|| regex.capture_names().position(|own| own == Some(name))) {
            Some(group) => groups.push(group),
            None => unknown = Some(found[0].to_owned()),
        }
        format!("${{{name}}}")
    });
    match unknown {
        Some(name) => Err(Error::invalid(
            Reason::InvalidPattern,
            format!("The pattern has no group {name:.50}. Write $$ for a dollar sign."),
        )),
        None if groups.len() > MOST_REFERENCES => {
            Err(Error::invalid(Reason::InvalidPattern, "The replacement refers to groups over 1,000 times. Use fewer."))
        }
        None => Ok((template.into_owned(), groups)),
    }
}
