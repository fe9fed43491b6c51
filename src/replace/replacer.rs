//! Replaces a pattern in one text, where a search would have matched it.

use regex::{Captures, Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::cancel::Cancel;
use crate::error::{Code, Error, Reason, Result};
use crate::search::pattern::Syntax;
use crate::text::line_ending_of;

const LARGEST_RESULT: usize = 2 << 30;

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
    /// Only a pattern that holds a line break may span lines.
    fn is_multiline(&self) -> bool {
        self.pattern.contains('\n') || (self.regex && self.pattern.replace(r"\\", "").contains(r"\n"))
    }

    /// The search that finds the files.
    pub fn syntax(&self) -> Result<Syntax> {
        if self.pattern.is_empty() {
            return Err(Error::invalid(Reason::InvalidInput, "pattern is empty."));
        }
        let mut pattern = match self.regex {
            true => self.pattern.clone(),
            false => regex::escape(&self.pattern.replace("\r\n", "\n")).replace('\n', r"(?:\r\n|\n|\r)"),
        };
        if self.whole_word {
            pattern = format!(r"\b{{start-half}}(?:{pattern})\b{{end-half}}");
        }
        Ok(Syntax { pattern, case_insensitive: self.case_insensitive, literal: false, multiline: self.is_multiline() })
    }
}

pub struct Replacer {
    regex: Regex,
    /// In the syntax of [`Captures::expand`], with LF for each line break.
    template: String,
    is_by_line: bool,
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
        let replacement = rule.replacement.replace("\r\n", "\n");
        let template =
            if rule.regex { checked_template(&regex, &replacement)? } else { replacement.replace('$', "$$") };
        Ok(Self { regex, template, is_by_line: rule.regex && !rule.is_multiline() })
    }

    /// The new text, and the number of replacements. A BOM is no part of what is matched.
    pub fn replace(&self, text: &str, cancel: &Cancel) -> Result<(String, usize)> {
        let (bom, body) = text.split_at(text.len() - text.strip_prefix('\u{FEFF}').unwrap_or(text).len());
        let ending = line_ending_of(body.as_bytes()).unwrap_or("\n");
        let (template, terminator) = (self.template.replace('\n', ending), if ending == "\r" { '\r' } else { '\n' });
        let (mut new, mut count) = (String::with_capacity(text.len()) + bom, 0);
        for part in body.split_inclusive(|letter| self.is_by_line && letter == terminator) {
            let (mut copied, searched) = (0, if self.is_by_line { part.trim_end_matches(['\r', '\n']) } else { part });
            for found in self.regex.captures_iter(searched) {
                cancel.check()?;
                new.push_str(&part[copied..found.get_match().start()]);
                found.expand(&template, &mut new);
                copied = found.get_match().end();
                count += 1;
                if new.len() > LARGEST_RESULT {
                    return Err(Error::new(
                        Code::ResourceExhausted,
                        Reason::ResultTooLarge,
                        "A file would grow past 2 GiB.",
                    ));
                }
            }
            new.push_str(&part[copied..]);
        }
        Ok((new, count))
    }
}

/// The library reads `$1st` as one name, and silently drops a group that does not exist. Neither is what is meant.
fn checked_template(regex: &Regex, replacement: &str) -> Result<String> {
    let references = Regex::new(r"\$(?:\$|([0-9]+)|\{([^}]*)\}|([A-Za-z_][0-9A-Za-z_]*))").expect("the regex is valid");
    let mut unknown = None;
    let template = references.replace_all(replacement, |found: &Captures| {
        let Some(name) = found.iter().skip(1).flatten().next().map(|name| name.as_str()) else { return "$$".into() };
        let is_known = name.parse().is_ok_and(|number: usize| number < regex.captures_len());
        if !is_known && !regex.capture_names().any(|own| own == Some(name)) {
            unknown = Some(found[0].to_owned());
        }
        format!("${{{name}}}")
    });
    match unknown {
        Some(name) => Err(Error::invalid(
            Reason::InvalidPattern,
            format!("The pattern has no group {name:.50}. Write $$ for a dollar sign."),
        )),
        None => Ok(template.into_owned()),
    }
}
