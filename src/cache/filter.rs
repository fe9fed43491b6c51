//! A small filter of the four-byte sequences, or grams, in a file, and what a regex needs of it.
//!
//! A large source file holds nearly every three letters of an identifier. Four rule out several times as many files in
//! the same memory, at the price that a pattern of three letters rules out none.
//!
//! Both sides lower ASCII letters. The filter may claim a gram that is not there, but never misses one.

use regex_syntax::hir::{Class, Hir, HirKind};

use super::Fact;

const GRAM: usize = 4;
const MOST_BITS: usize = 1 << 22;
/// A class with more members than this says too little.
const MOST_MEMBERS: usize = 8;
const MOST_SPELLINGS: usize = 32;
const MOST_CLAUSES: usize = 48;

/// Its size is a power of two, which a count of references beside it would push into the allocator's next class.
#[derive(Clone)]
pub struct Filter(Box<[u64]>);

impl Filter {
    pub fn of_binary() -> Self {
        Self(Box::default())
    }

    pub fn is_valid_len(words: usize) -> bool {
        words == 0 || (words.is_power_of_two() && words <= MOST_BITS / 64)
    }

    pub fn from_words(words: Box<[u64]>) -> Self {
        Self(words)
    }

    pub fn words(&self) -> &[u64] {
        &self.0
    }

    pub fn is_of_binary(&self) -> bool {
        self.0.is_empty()
    }
}

impl Fact for Filter {
    fn memory(&self) -> usize {
        size_of_val(&*self.0)
    }
}

fn hash(gram: u32) -> u32 {
    (u64::from(gram).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as u32
}

fn roll(recent: u32, byte: u8) -> u32 {
    recent << 8 | u32::from(byte.to_ascii_lowercase())
}

pub struct Builder {
    words: Vec<u64>,
    recent: u32,
}

impl Builder {
    pub fn new(size: u64) -> Self {
        let bits = (size.saturating_mul(2).min(MOST_BITS as u64) as usize).next_power_of_two();
        Self { words: vec![0; bits.div_ceil(64)], recent: 0 }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        let (mask, mut recent) = (self.words.len() - 1, self.recent);
        let words = &mut self.words[..=mask];
        for &byte in bytes {
            recent = roll(recent, byte);
            let hash = hash(recent) as usize;
            words[hash >> 6 & mask] |= 1 << (hash & 63);
        }
        self.recent = recent;
    }

    fn bits_set(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Folds the table in half for as long as that leaves at most about half of it set.
    pub fn finish(mut self) -> Filter {
        while self.words.len() > 1 && 10 * self.bits_set() <= 3 * 64 * self.words.len() {
            let high = self.words.split_off(self.words.len() / 2);
            self.words.iter_mut().zip(high).for_each(|(low, high)| *low |= high);
        }
        Filter(self.words[..].into())
    }
}

pub enum Query {
    Has(u32),
    All(Vec<Query>),
    Any(Vec<Query>),
}

/// The ways to spell one step of a match.
type Step = Vec<Vec<u8>>;

impl Query {
    /// `None` if a match could hold anything.
    pub fn of(regex: &Hir) -> Option<Self> {
        let (mut clauses, mut run) = (Vec::new(), Vec::new());
        gather(regex, &mut run, &mut clauses);
        close(&mut run, &mut clauses);
        clauses.truncate(MOST_CLAUSES);
        (!clauses.is_empty()).then_some(Self::All(clauses))
    }

    pub fn may_match(&self, filter: &Filter) -> bool {
        match self {
            Self::Has(hash) => filter.0[*hash as usize >> 6 & (filter.0.len() - 1)] >> (hash & 63) & 1 == 1,
            Self::All(parts) => parts.iter().all(|part| part.may_match(filter)),
            Self::Any(parts) => parts.iter().any(|part| part.may_match(filter)),
        }
    }

    fn holding(text: &[u8]) -> Self {
        let has = |gram: &[u8]| Self::Has(hash(gram.iter().fold(0, |recent, &byte| roll(recent, byte))));
        if text.len() == GRAM { has(text) } else { Self::All(text.windows(GRAM).map(has).collect()) }
    }
}

/// Extends `run`, the steps that every match takes one right after another.
fn gather(regex: &Hir, run: &mut Vec<Step>, clauses: &mut Vec<Query>) {
    match regex.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => run.extend(literal.0.iter().map(|&byte| vec![vec![byte]])),
        HirKind::Capture(group) => gather(&group.sub, run, clauses),
        HirKind::Concat(parts) => parts.iter().for_each(|part| gather(part, run, clauses)),
        HirKind::Class(class) => match members(class) {
            Some(step) => run.push(step),
            None => close(run, clauses),
        },
        HirKind::Repetition(repetition) => {
            close(run, clauses);
            clauses.extend((repetition.min > 0).then(|| Query::of(&repetition.sub)).flatten());
        }
        HirKind::Alternation(choices) => {
            close(run, clauses);
            clauses.extend(choices.iter().map(Query::of).collect::<Option<_>>().map(Query::Any));
        }
    }
}

fn members(class: &Class) -> Option<Step> {
    let mut members: Step = match class {
        Class::Unicode(class) => {
            let letters = class.iter().flat_map(|range| range.start()..=range.end());
            letters.take(MOST_MEMBERS + 1).map(|letter| letter.to_ascii_lowercase().to_string().into_bytes()).collect()
        }
        Class::Bytes(class) => {
            let bytes = class.iter().flat_map(|range| range.start()..=range.end());
            bytes.take(MOST_MEMBERS + 1).map(|byte| vec![byte.to_ascii_lowercase()]).collect()
        }
    };
    if members.len() > MOST_MEMBERS {
        return None;
    }
    members.sort();
    members.dedup();
    Some(members)
}

/// From each step on, takes just enough steps for every spelling to hold a gram.
fn close(run: &mut Vec<Step>, clauses: &mut Vec<Query>) {
    for start in 0..run.len().min(MOST_CLAUSES) {
        let mut spellings = vec![Vec::new()];
        for step in &run[start..] {
            spellings =
                spellings.iter().flat_map(|head| step.iter().map(move |tail| [&head[..], tail].concat())).collect();
            if spellings.len() > MOST_SPELLINGS {
                break;
            }
            if spellings.iter().all(|spelling| spelling.len() >= GRAM) {
                clauses.push(match &spellings[..] {
                    [only] => Query::holding(only),
                    _ => Query::Any(spellings.iter().map(|spelling| Query::holding(spelling)).collect()),
                });
                break;
            }
        }
    }
    run.clear();
}
