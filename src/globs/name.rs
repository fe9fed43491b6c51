//! A pattern for one name. globset parses it and translates it to a regex.

use std::borrow::Cow;

use bstr::ByteSlice;
use globset::GlobBuilder;
use icu_normalizer::ComposingNormalizerBorrowed;
use regex::{Regex, RegexBuilder};

use super::split::{Atom, fault};
use crate::error::{Error, Reason, Result};

/// globset has no escapes inside a class, so an escaped character that is special there passes through it as the
/// private-use character this far above it.
const STAND_IN: u32 = 0x10_FF00;
const LARGEST_COMPILED: usize = 1 << 21;

pub struct NamePattern {
    matcher: Matcher,
    /// Whether it could match a name only once that is composed. The pattern itself is composed already.
    composes: bool,
}

enum Matcher {
    Literal(Vec<u8>),
    /// A star and then plain text, which is common enough to spare the regex.
    Suffix(Vec<u8>),
    Other(Regex),
}

impl NamePattern {
    pub(super) fn compile(atoms: &[Atom], ignores_case: bool) -> Result<Self> {
        let literal = |atoms: &[Atom]| atoms.iter().map(Atom::literal).collect::<Option<String>>();
        let simple = match atoms {
            [Atom { text: "*", .. }, rest @ ..] => literal(rest).map(|text| (Matcher::Suffix as fn(_) -> _, text)),
            _ => literal(atoms).map(|text| (Matcher::Literal as _, text)),
        };
        if let Some((kind, text)) = simple.filter(|_| !ignores_case) {
            return Ok(Self { matcher: kind(compose(&text).as_bytes().to_vec()), composes: !text.is_ascii() });
        }
        // Web frameworks name files and folders `[id]`, so a class also matches its own spelling. One such as
        // `[post-id]` is no valid class, and matches only that.
        let as_name = |atom: &Atom| if atom.text.starts_with('[') { escape(atom.text, &[]) } else { atom.text.into() };
        let own = atoms
            .iter()
            .any(|atom| atom.text.starts_with('['))
            .then(|| translate(&atoms.iter().map(as_name).collect::<String>()));
        let is_word = |atom: &Atom| atom.text.len() > "[z-a]".len() && !atom.text.contains(':');
        let source = match (translate(&atoms.iter().map(spell).collect::<String>()), own) {
            (Ok(source), Some(Ok(own))) => format!("{source}|{own}"),
            (Ok(source), _) => source,
            (Err(error), own) => {
                let culprit = atoms.iter().find(|atom| translate(&spell(atom)).is_err()).unwrap_or(&atoms[0]);
                own.and_then(std::result::Result::ok)
                    .filter(|_| is_word(culprit))
                    .ok_or_else(|| fault(&error.kind().to_string(), culprit.position))?
            }
        };
        let too_long = || Error::invalid(Reason::InvalidGlob, "A part of the glob is too long for a file name.");
        build(&source, ignores_case).ok_or_else(too_long)
    }

    /// Only `*` and `?` are special, and case is ignored. `None` if it is too long.
    pub fn wildcards(pattern: &str) -> Option<Self> {
        build(&translate(&escape(pattern, &['*', '?'])).ok()?, true)
    }

    /// The one name that it matches, if there is just one.
    pub fn only_match(&self) -> Option<&[u8]> {
        match &self.matcher {
            Matcher::Literal(name) if !self.composes => Some(name),
            _ => None,
        }
    }

    /// macOS and its archives store `é` as two characters, and people type it as one.
    pub fn matches(&self, name: &[u8]) -> bool {
        self.matches_as_is(name)
            || (self.composes && !name.is_ascii() && self.matches_as_is(compose(&name.to_str_lossy()).as_bytes()))
    }

    fn matches_as_is(&self, name: &[u8]) -> bool {
        match &self.matcher {
            Matcher::Literal(literal) => name == literal,
            // Comparing a byte or two in place is quicker than a call to `memcmp`.
            Matcher::Suffix(suffix) => {
                name.len() >= suffix.len()
                    && name.iter().rev().zip(suffix.iter().rev()).all(|(one, other)| one == other)
            }
            Matcher::Other(regex) => regex.is_match(&name.to_str_lossy()),
        }
    }
}

fn compose(text: &str) -> Cow<'_, str> {
    ComposingNormalizerBorrowed::new_nfc().normalize(text)
}

fn escape(text: &str, special: &[char]) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        if letter.is_ascii() && !special.contains(&letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

fn build(source: &str, ignores_case: bool) -> Option<NamePattern> {
    let mut builder = RegexBuilder::new(&compose(source));
    builder.case_insensitive(ignores_case).dot_matches_new_line(true).size_limit(LARGEST_COMPILED);
    Some(NamePattern { matcher: Matcher::Other(builder.build().ok()?), composes: true })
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
