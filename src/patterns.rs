//! Lists of gitignore patterns, for ignore files and deny rules alike.
//!
//! gix parses and matches them, so they mean what they mean to git. The index here keeps a long list cheap:
//! a name is tried only against the patterns that its first and last byte allow.

use std::borrow::Cow;
use std::sync::Arc;

use bstr::ByteSlice;
use gix_glob::pattern::Case;
use gix_glob::{Pattern, wildmatch};
use icu_normalizer::ComposingNormalizerBorrowed;
use memchr::memmem::Finder;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub struct Patterns {
    groups: Vec<Group>,
    case: Case,
    fingerprint: u64,
}

/// Up to 64 rules, with one bit for each in the tables.
struct Group {
    rules: Vec<Rule>,
    by_first_byte: [u64; 256],
    by_last_byte: [u64; 256],
}

pub struct Rule {
    pattern: Pattern,
    /// Plain text that every matching path holds.
    literal: Option<Finder<'static>>,
    /// The line as its author spelled it.
    pub text: Box<str>,
}

impl Rule {
    pub fn excludes(&self) -> bool {
        !self.pattern.is_negative()
    }
}

impl Patterns {
    /// With `Case::Fold`, paths must be passed through [`fold_case`] before they are matched.
    pub fn parse(source: &[u8], case: Case) -> Self {
        let mut groups: Vec<Group> = Vec::new();
        for (pattern, ..) in gix_ignore::parse(source, false) {
            let text = pattern.to_string().into();
            let pattern = if case == Case::Fold { fold_pattern(pattern) } else { pattern };
            if groups.last().is_none_or(|group| group.rules.len() == 64) {
                groups.push(Group { rules: Vec::new(), by_first_byte: [0; 256], by_last_byte: [0; 256] });
            }
            groups.last_mut().expect("a group was just ensured").add(pattern, text);
        }
        Self { groups, case, fingerprint: xxh3_64(source) }
    }

    /// The last rule that matches `path`, which is relative to the list's folder and ends in a name of `name_len` bytes.
    pub fn last_match(&self, path: &[u8], name_len: usize, is_folder: bool) -> Option<&Rule> {
        let name_start = path.len().checked_sub(name_len)?;
        let (first, last) = (*path.get(name_start)?, *path.last()?);
        let name_start = (name_start > 0).then_some(name_start);
        for group in self.groups.iter().rev() {
            let mut candidates = group.by_first_byte[usize::from(first)] & group.by_last_byte[usize::from(last)];
            while let Some(index) = candidates.checked_ilog2() {
                candidates ^= 1 << index;
                let rule = &group.rules[index as usize];
                let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
                if rule.literal.as_ref().is_none_or(|literal| literal.find(path).is_some())
                    && rule.pattern.matches_repo_relative_path(
                        path.into(),
                        name_start,
                        Some(is_folder),
                        self.case,
                        mode,
                    )
                {
                    return Some(rule);
                }
            }
        }
        None
    }

    pub fn memory(&self) -> usize {
        let rules = self.groups.iter().flat_map(|group| &group.rules);
        size_of_val(&self.groups[..]) + rules.map(|rule| size_of::<Rule>() + 3 * rule.text.len()).sum::<usize>()
    }
}

impl Group {
    fn add(&mut self, pattern: Pattern, text: Box<str>) {
        let bit = 1 << self.rules.len();
        // Classes and escapes can hide a slash or a wildcard, so only the text before the first one is analysed.
        let plain_len = pattern.text.find_byteset(b"[\\").unwrap_or(pattern.text.len());
        let plain = &pattern.text[..plain_len];
        let name = plain.rsplit_str("/").next().unwrap_or_default();
        let first = name.first().filter(|_| !pattern.text[plain_len..].contains(&b'/') && !name.contains_str("**"));
        for (table, edge) in [(&mut self.by_first_byte, first), (&mut self.by_last_byte, pattern.text.last())] {
            match edge.filter(|byte| !b"*?]".contains(byte)) {
                Some(&byte) => table[usize::from(byte)] |= bit,
                None => table.iter_mut().for_each(|bits| *bits |= bit),
            }
        }
        let longest = plain.split(|byte| b"*?/".contains(byte)).max_by_key(|run| run.len());
        let literal = longest.filter(|run| run.len() > 1 && pattern.first_wildcard_pos.is_some());
        let literal = literal.map(|run| Finder::new(run).into_owned());
        self.rules.push(Rule { pattern, literal, text });
    }
}

fn fold_pattern(pattern: Pattern) -> Pattern {
    let text = fold_case(&pattern.text).into_owned();
    Pattern { first_wildcard_pos: text.find_byteset(b"*?[\\"), text: text.into(), mode: pattern.mode }
}

/// One spelling for all the names that a case-insensitive file system takes as equal.
pub fn fold_case(text: &[u8]) -> Cow<'_, [u8]> {
    if text.iter().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return text.into();
    }
    if text.is_ascii() {
        return text.to_ascii_lowercase().into();
    }
    let mut folded = Vec::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        let lower: String = chunk.valid().chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect();
        folded.extend_from_slice(ComposingNormalizerBorrowed::new_nfc().normalize(&lower).as_bytes());
        folded.extend_from_slice(chunk.invalid());
    }
    folded.into()
}

/// A bit for each ASCII letter in folded text, and a few that the other bytes share.
pub fn letter_mask(folded: &[u8]) -> u32 {
    let bit = |byte: u8| match byte {
        b'a'..=b'z' => byte - b'a',
        b'0'..=b'9' => 26 + byte % 3,
        b'/' => 29,
        b'_' | b'-' => 30,
        _ => 31,
    };
    folded.iter().fold(0, |mask, &byte| mask | 1 << bit(byte))
}

/// The lists in force in one folder, deepest first. Cloning shares them.
#[derive(Clone)]
pub struct Layers<Label = ()>(Option<Arc<Layer<Label>>>);

pub struct Layer<Label> {
    patterns: Arc<Patterns>,
    /// The length of the path of the folder that the list is relative to.
    base_len: usize,
    pub label: Label,
    fingerprint: u64,
    outer: Layers<Label>,
}

impl<Label> Default for Layers<Label> {
    fn default() -> Self {
        Self(None)
    }
}

impl<Label> Layers<Label> {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Equal for equal lists in equal places.
    pub fn fingerprint(&self) -> u64 {
        self.0.as_ref().map_or(0, |layer| layer.fingerprint)
    }

    pub fn push(&mut self, patterns: Arc<Patterns>, base_len: usize, label: Label) {
        let fields = [patterns.fingerprint, base_len as u64].map(u64::to_le_bytes);
        let fingerprint = xxh3_64_with_seed(fields.as_flattened(), self.fingerprint());
        self.0 = Some(Arc::new(Layer { patterns, base_len, label, fingerprint, outer: std::mem::take(self) }));
    }

    pub fn last_match(&self, path: &[u8], name_len: usize, is_folder: bool) -> Option<(&Rule, &Layer<Label>)> {
        std::iter::successors(self.0.as_deref(), |layer| layer.outer.0.as_deref()).find_map(|layer| {
            Some((layer.patterns.last_match(path.get(layer.base_len + 1..)?, name_len, is_folder)?, layer))
        })
    }
}
