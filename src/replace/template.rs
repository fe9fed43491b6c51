//! Reads the replacement for a regex. What another tool would expand is refused, since we would write it into the files.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::error::{Error, Reason, Result};

/// Each is work at every match, even if its group is empty.
const MOST_REFERENCES: usize = 1000;

/// Our own marks come first, so that what they hold is not taken for another tool's. Any `&` may be sed's, but for
/// the few forms that are plainly code: `&&`, a borrow and an entity.
static MARKS: LazyLock<Regex> = LazyLock::new(|| {
    let marks = r#"(?x)
        \$\$ | \$\{(?<literal>[\\&])\} | \$(?<group>[0-9]+|[A-Za-z_][0-9A-Za-z_]*) | \$\{(?<braced>[^}]*)\}
        | (?: \\+(?<number>[0-9]) | \\+[gk]<(?<python>\w+)> | \$<(?<js>\w+)> | \$& | ^\$[`'] )
        | \\(?<escape>[ntrULulE[:punct:]&&[^"']])
        | (?<code>&&\B | &&[0-9A-Za-z] | &mut\b | \(&[a-z]\w* | &(?:[a-z]+|\#[0-9]+);) | (?<sed>\w_& | &)"#;
    Regex::new(marks).expect("the regex is valid")
});

/// In the syntax of [`Captures::expand`], with LF for each line break.
pub struct Template {
    pub text: String,
    /// The group of each reference in it.
    pub references: Vec<usize>,
}

fn refusal(message: String) -> Error {
    Error::invalid(Reason::InvalidPattern, message)
}

impl Template {
    /// JavaScript expands `$&` even where the pattern is a string.
    pub fn literal(pattern: &str, replacement: &str) -> Result<Self> {
        // After a backslash it is JavaScript's own way to escape a regex, and after a dollar sign a shell's.
        let is_mark = |(at, _): (usize, &str)| !replacement[..at].ends_with(['\\', '$']);
        if replacement.match_indices("$&").any(is_mark) && !pattern.contains("$&") {
            let advice = "Set regex, and write $0 for the match or $$& for those characters.";
            return Err(refusal(format!("$& is not expanded. {advice}")));
        }
        Ok(Self { text: replacement.replace('$', "$$"), references: Vec::new() })
    }

    /// The library reads `$1st` as one name, and silently drops a group that does not exist. Neither is what is meant.
    pub fn for_regex(regex: &Regex, replacement: &str) -> Result<Self> {
        let (mut text, mut references, mut copied) = (String::new(), Vec::new(), 0);
        let may_be_sed = !regex.as_str().contains('&') && !replacement.contains('$');
        for found in MARKS.captures_iter(replacement) {
            text += &replacement[copied..found.get_match().start()];
            copied = found.get_match().end();
            if let Some(name) = found.name("group").or(found.name("braced")).map(|name| name.as_str()) {
                let number = name.parse().ok().filter(|&number: &usize| number < regex.captures_len());
                let group = number.or_else(|| regex.capture_names().position(|own| own == Some(name)));
                let unknown =
                    || refusal(format!("The pattern has no group {:.50}. Write $$ for a dollar sign.", &found[0]));
                references.push(group.ok_or_else(unknown)?);
                text += &format!("${{{name}}}");
            } else if let Some(literal) = found.name("literal") {
                text += literal.as_str();
            } else if &found[0] == "$$" || found.name("code").is_some() || (found.name("sed").is_some() && !may_be_sed)
            {
                text += &found[0];
            } else {
                return Err(refusal(explain(&found)));
            }
        }
        if references.len() > MOST_REFERENCES {
            return Err(refusal("The replacement refers to groups over 1,000 times. Use fewer.".into()));
        }
        Ok(Self { text: text + &replacement[copied..], references })
    }
}

/// Gives the spelling for each of the two things that another tool's mark may stand for.
fn explain(found: &Captures) -> String {
    let mark = if found.name("sed").is_some() { "&" } else { &found[0] };
    let meant = match (["number", "python", "js"].iter().find_map(|name| found.name(name)), found.name("escape")) {
        (Some(name), _) if name.len() == 1 && name.as_str() < ":" => format!("${} for the group", name.as_str()),
        (Some(name), _) => format!("${{{}}} for the group, as in $1", name.as_str()),
        (None, Some(escape)) => match escape.as_str() {
            "n" | "r" => "a real line break".into(),
            "t" => "a real tab".into(),
            "U" | "L" | "u" | "l" | "E" => "the case that you want".into(),
            "\\" => r"${\} for one backslash".into(),
            "$" => "$$ for a dollar sign".into(),
            other => format!("{other} alone"),
        },
        (None, None) => "$0 for the match and $1 for a group".into(),
    };
    let literal = if mark == "&" { "${&}".into() } else { mark.replace('$', "$$").replace('\\', r"${\}") };
    format!("{mark:.50} is not expanded in a replacement. Write {meant}, or {literal:.100} for those very characters.")
}
