//! Whether a path matches a fuzzy query, and how well.
//!
//! Each word must match: its letters come in order in the path, or all but one of them do in the name. That test is
//! quick and also sorts matches into classes. Only a path whose class could put it on the page is scored by frizbee.

use std::borrow::Cow;

use bstr::ByteSlice;
use frizbee::{CaseMatching, Config, Matcher};

use crate::error::{Error, Reason, Result};
use crate::path::without_position;
use crate::patterns::{fold_case, letter_mask};

const LONGEST: usize = 256;
/// With one letter dropped, a shorter word would match nearly everything.
const SHORTEST_WITH_TYPO: usize = 4;

pub struct Query(Vec<Word>);

struct Word {
    /// With its case folded.
    text: String,
    letters: Vec<char>,
    /// For each position, the mask of the letters from there on.
    masks: Vec<u32>,
    has_slash: bool,
}

/// How many of a word's letters were found in order: all of those, and all but one.
#[derive(Clone, Copy)]
struct LettersFound {
    exact: usize,
    with_typo: usize,
}

const START: LettersFound = LettersFound { exact: 0, with_typo: 1 };

/// The query as it stands in one folder.
#[derive(Clone, Default)]
pub struct InFolder {
    /// Relative, folded, and with a final slash unless it is empty.
    path: String,
    words: Vec<WordInFolder>,
}

#[derive(Clone)]
struct WordInFolder {
    progress: LettersFound,
    is_substring: bool,
    /// A name must have all the letters of one of the first two masks, or all but one of the third.
    masks: [u32; 3],
}

fn fold(text: &[u8]) -> Cow<'_, str> {
    match fold_case(text) {
        Cow::Borrowed(same) => same.to_str_lossy(),
        Cow::Owned(folded) => folded.to_str_lossy().into_owned().into(),
    }
}

impl Word {
    fn advance(&self, mut progress: LettersFound, text: &str) -> LettersFound {
        for letter in text.chars() {
            progress.with_typo += usize::from(self.letters.get(progress.with_typo) == Some(&letter));
            progress.exact += usize::from(self.letters.get(progress.exact) == Some(&letter));
            progress.with_typo = progress.with_typo.max(progress.exact + 1);
        }
        progress
    }

    fn mask_from(&self, position: usize) -> u32 {
        self.masks.get(position).copied().unwrap_or_default()
    }

    /// Higher is better, and 0 is no match.
    fn class(&self, folder: &InFolder, own: &WordInFolder, name: &str) -> u32 {
        let len = self.letters.len();
        let in_name = self.advance(if self.has_slash { own.progress } else { START }, name);
        if in_name.exact < len {
            let has_typo = len >= SHORTEST_WITH_TYPO && in_name.with_typo >= len;
            let is_in_path = || !self.has_slash && self.advance(own.progress, name).exact == len;
            return if has_typo || own.is_substring { 2 } else { u32::from(is_in_path()) };
        }
        let whole = if self.has_slash { Cow::Owned(format!("{}{name}", folder.path)) } else { Cow::Borrowed(name) };
        let ends_with_word =
            |text: &str| text.strip_suffix(&self.text).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
        if !whole.contains(&self.text) {
            2
        } else if self.has_slash && whole.starts_with(&self.text) {
            // The path is being typed from its start.
            5 + u32::from(*whole == self.text || whole.rsplit_once('.').is_some_and(|(stem, _)| stem == self.text))
        } else if ends_with_word(&whole) || whole.rsplit_once('.').is_some_and(|(stem, _)| ends_with_word(stem)) {
            4
        } else {
            3
        }
    }
}

impl Query {
    pub fn parse(query: &str) -> Result<Self> {
        if query.len() > LONGEST {
            return Err(Error::invalid(
                Reason::InvalidPattern,
                format!("A query cannot be longer than {LONGEST} bytes."),
            ));
        }
        let word = |text: &str| {
            let text = fold(without_position(text).trim_start_matches("./").replace('\\', "/").as_bytes()).into_owned();
            let masks = text.char_indices().map(|(at, _)| letter_mask(&text.as_bytes()[at..])).collect();
            Word { letters: text.chars().collect(), masks, has_slash: text.contains('/'), text }
        };
        Ok(Self(query.split_whitespace().map(word).filter(|word| !word.text.is_empty()).collect()))
    }

    /// `path` is the folder's, relative to where the search starts.
    pub fn in_folder(&self, path: &[u8]) -> InFolder {
        let path = if path.is_empty() { String::new() } else { fold(path).into_owned() + "/" };
        let in_folder = |word: &Word| {
            let progress = word.advance(START, &path);
            let typo = if word.has_slash { progress } else { START };
            let masks = match word.letters.len() >= SHORTEST_WITH_TYPO {
                true => [progress.exact, typo.with_typo, typo.exact].map(|position| word.mask_from(position)),
                false => [word.mask_from(progress.exact), u32::MAX, u32::MAX],
            };
            WordInFolder {
                progress,
                is_substring: progress.exact == word.letters.len() && path.contains(&word.text),
                masks,
            }
        };
        InFolder { words: self.0.iter().map(in_folder).collect(), path }
    }

    /// `None` if an entry of the folder does not match.
    pub fn class(&self, folder: &InFolder, name: &[u8]) -> Option<u32> {
        let name = fold(name);
        let classes = self.0.iter().zip(&folder.words).map(|(word, own)| word.class(folder, own, &name));
        classes.map(|class| (class > 0).then_some(class)).sum()
    }

    pub fn scorer(&self) -> Scorer {
        let config = Config { max_typos: None, casing: CaseMatching::Ignore, ..Config::default() };
        let matcher = |word: &Word| (Matcher::new(word.text.as_str(), &config), word.has_slash);
        Scorer(self.0.iter().map(matcher).collect())
    }
}

impl InFolder {
    /// Whether a name with this [`letter_mask`] could match.
    pub fn may_match(&self, letters: u32) -> bool {
        self.words.iter().all(|word| {
            let [exact, past_typo, before_typo] = word.masks.map(|mask| mask & !letters);
            exact == 0 || past_typo == 0 || before_typo & before_typo.wrapping_sub(1) == 0
        })
    }
}

/// Each word's matcher, with whether the word has a slash.
pub struct Scorer(Vec<(Matcher, bool)>);

impl Scorer {
    /// `path` is relative, and ends in `name`. A word counts for more in the name than in the folders.
    pub fn score(&mut self, path: &str, name: &str, class: u32) -> u32 {
        let is_in_name = self.0.len() == 1 && class > 2;
        let mut total = 0;
        for (matcher, has_slash) in &mut self.0 {
            let mut score = |text: &str| matcher.match_one(text, 0).map_or(0, |found| u32::from(found.score));
            total += match (*has_slash, is_in_name) {
                (true, _) => 4 * score(path),
                (false, true) => 4 * score(name),
                (false, false) => (4 * score(name)).max(3 * score(path)),
            };
        }
        total
    }
}
