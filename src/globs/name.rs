//! A pattern for one name. globset parses it and translates it to a regex.

use bstr::ByteSlice;
use globset::GlobBuilder;
use regex::{Regex, RegexBuilder};

use super::split::{Atom, fault};
use crate::error::{Error, Reason, Result};

/// globset has no escapes inside a class, so an escaped character that is special there passes through it as the
/// private-use character this far above it.
const STAND_IN: u32 = 0x10_FF00;
const LARGEST_COMPILED: usize = 1 << 21;

pub enum NamePattern {
    Literal(Vec<u8>),
    /// A star and then plain text, which is common enough to spare the regex.
    Suffix(Vec<u8>),
    Other(Regex),
}

impl NamePattern {
    pub(super) fn compile(atoms: &[Atom]) -> Result<Self> {
        let literal =
            |atoms: &[Atom]| atoms.iter().map(Atom::literal).collect::<Option<String>>().map(String::into_bytes);
        let simple = match atoms {
            [Atom { text: "*", .. }, rest @ ..] => literal(rest).map(Self::Suffix),
            _ => literal(atoms).map(Self::Literal),
        };
        if let Some(simple) = simple {
            return Ok(simple);
        }
        let source = translate(&atoms.iter().map(spell).collect::<String>()).map_err(|error| {
            let culprit = atoms.iter().find(|atom| translate(&spell(atom)).is_err()).unwrap_or(&atoms[0]);
            fault(&error.kind().to_string(), culprit.position)
        })?;
        let too_long = || Error::invalid(Reason::InvalidGlob, "A part of the glob is too long for a file name.");
        build(&source, false).ok_or_else(too_long)
    }

    /// Only `*` and `?` are special, and case is ignored. `None` if it is too long.
    pub fn wildcards(pattern: &str) -> Option<Self> {
        let escaped = pattern
            .chars()
            .flat_map(|letter| (!matches!(letter, '*' | '?')).then_some('\\').into_iter().chain([letter]));
        build(&translate(&escaped.collect::<String>()).ok()?, true)
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        match self {
            Self::Literal(literal) => name == literal,
            Self::Suffix(suffix) => name.ends_with(suffix),
            Self::Other(regex) => regex.is_match(&name.to_str_lossy()),
        }
    }
}

fn build(source: &str, ignores_case: bool) -> Option<NamePattern> {
    let mut builder = RegexBuilder::new(source);
    builder.case_insensitive(ignores_case).dot_matches_new_line(true).size_limit(LARGEST_COMPILED);
    builder.build().ok().map(NamePattern::Other)
}

/// An atom as globset reads it.
fn spell(atom: &Atom) -> String {
    if !atom.text.starts_with('[') {
        return atom.text.into();
    }
    let (mut spelled, mut letters) = (String::new(), atom.text.chars());
    while let Some(letter) = letters.next() {
        spelled.extend(match if letter == '\\' { letters.next() } else { None } {
            Some(special @ (']' | '-' | '!' | '^')) => char::from_u32(STAND_IN + u32::from(special)),
            escaped => escaped.or(Some(letter)),
        });
    }
    spelled
}

/// globset's regex works on bytes, so its `?` and its classes would take only one byte of a character. This gives the
/// same regex over characters.
fn translate(glob: &str) -> std::result::Result<String, globset::Error> {
    let glob = GlobBuilder::new(glob).backslash_escape(true).build()?;
    let (mut rest, mut bytes) = (glob.regex().trim_start_matches("(?-u)").as_bytes(), Vec::new());
    loop {
        let len = match rest {
            [] => break,
            [b'\\', b'x', digits @ ..] => {
                bytes.extend(str::from_utf8(&digits[..2]).ok().and_then(|hex| u8::from_str_radix(hex, 16).ok()));
                rest = &digits[2..];
                continue;
            }
            [b'\\', ..] => 2,
            _ => 1,
        };
        bytes.extend_from_slice(&rest[..len]);
        rest = &rest[len..];
    }
    let restore = |letter: char| match u32::from(letter).checked_sub(STAND_IN) {
        Some(special) => format!("\\x{special:02x}"),
        None => letter.into(),
    };
    Ok(bytes.chars().map(restore).collect())
}
