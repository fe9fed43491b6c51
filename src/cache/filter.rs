//! A small filter of the short sequences of bytes, or grams, in a file, and what a regex needs of it.
//!
//! Each place in the file sets three bits of one word, which its first three bytes choose. Two bits stand for those
//! three as they are: they rule out a short pattern, and a file that has the words only in another case. One stands for
//! four bytes in any case, since a large source file holds nearly every three letters of an identifier.
//!
//! The filter may claim a gram that is not there, but never misses one.

use regex_syntax::hir::{Class, Hir, HirKind};

use super::Fact;

const SHORT_GRAM: usize = 3;
const GRAM: usize = 4;
/// Setting this bit lowers a letter. That it also joins some other bytes only lets a few more files through.
const LOWER: u8 = 0x20;
/// A table of this size stays in the processor's first cache while it is filled.
const QUICK_BITS: u64 = 1 << 18;
const MOST_BITS: usize = 1 << 22;
/// A class with more members than this says too little.
const MOST_MEMBERS: usize = 8;
const MOST_SPELLINGS: usize = 32;
const MOST_CLAUSES: usize = 48;
/// How many grams are looked up before any answer is waited for.
const PROBES_AT_ONCE: usize = 2;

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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Gram {
    /// The filter's size says how many of these bits count.
    word: u32,
    bits: u64,
}

impl Gram {
    /// `bytes` has the first in its highest place.
    #[inline(always)]
    fn new(bytes: u32, has_case: bool, has_fourth: bool) -> Self {
        let lowered = bytes | u32::from_ne_bytes([LOWER; GRAM]);
        let (three, four) = ((bytes >> 8).wrapping_mul(0xC2B2_AE3D), lowered.wrapping_mul(0x85EB_CA6B));
        let of_three = (u64::from(has_case) << (three >> 26)) | (u64::from(has_case) << (three >> 20 & 63));
        // Only a product's high bits depend on every byte, and a small filter goes by the word's low ones.
        let word = (lowered >> 8).wrapping_mul(0x9E37_79B1);
        Self { word: (word >> 16) ^ (word >> 24), bits: of_three | (u64::from(has_fourth) << (four >> 26)) }
    }

    /// Of the start of a text of three bytes or more. `None` if that says nothing.
    fn at_start(text: &[Letter]) -> Option<Self> {
        let bytes = std::array::from_fn(|at| text.get(at).map_or(0, |letter| letter.byte));
        let has_case = text.get(..SHORT_GRAM)?.iter().all(|letter| letter.has_case);
        Some(Self::new(u32::from_be_bytes(bytes), has_case, text.len() >= GRAM)).filter(|gram| gram.bits != 0)
    }

    fn missing_from(&self, Filter(words): &Filter) -> u64 {
        self.bits & !words[self.word as usize & (words.len() - 1)]
    }
}

pub struct Builder {
    words: Vec<u64>,
    recent: u32,
}

impl Builder {
    pub fn new(size: u64) -> Self {
        // The larger a file is, the more of its grams repeat.
        let bits = size.saturating_mul(2).max(size.saturating_mul(8).min(QUICK_BITS));
        let bits = (bits.min(MOST_BITS as u64) as usize).next_power_of_two();
        Self { words: vec![0; bits.div_ceil(64)], recent: 0 }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has the one feature that the function asks for.
            return unsafe { self.add_in_blocks(bytes) };
        }
        self.add_each(bytes)
    }

    /// Hashing a block before any of it is stored lets the compiler use vectors, which takes a third less time.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn add_in_blocks(&mut self, mut bytes: &[u8]) {
        const BLOCK: usize = 64;
        self.add_each(&bytes[..bytes.len().min(GRAM - 1)]);
        let mask = self.words.len() - 1;
        let words = &mut self.words[..=mask];
        // From here on, the first three of `bytes` have been taken in.
        while let Some(block) = bytes.first_chunk::<{ BLOCK + GRAM - 1 }>() {
            let four_at = |at: usize| {
                let byte = |offset: usize| u32::from(block[at + offset]);
                byte(0) << 24 | byte(1) << 16 | byte(2) << 8 | byte(3)
            };
            let (mut places, mut bits) = ([0; BLOCK], [0; BLOCK]);
            for at in 0..BLOCK {
                Gram { word: places[at], bits: bits[at] } = Gram::new(four_at(at), true, true);
            }
            places.into_iter().zip(bits).for_each(|(place, bits)| words[place as usize & mask] |= bits);
            (self.recent, bytes) = (four_at(BLOCK - 1), &bytes[BLOCK..]);
        }
        self.add_each(bytes.get(GRAM - 1..).unwrap_or_default());
    }

    fn add_each(&mut self, bytes: &[u8]) {
        let (mask, mut recent) = (self.words.len() - 1, self.recent);
        let words = &mut self.words[..=mask];
        for &byte in bytes {
            recent = recent << 8 | u32::from(byte);
            let Gram { word, bits } = Gram::new(recent, true, true);
            words[word as usize & mask] |= bits;
        }
        self.recent = recent;
    }

    fn bits_set(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Folds the table in half for as long as that leaves at most about half of it set.
    pub fn finish(mut self) -> Filter {
        // The last three bytes are taken in once one follows them.
        self.add(&[0]);
        while self.words.len() > 1 && 10 * self.bits_set() <= 3 * 64 * self.words.len() {
            let high = self.words.split_off(self.words.len() / 2);
            self.words.iter_mut().zip(high).for_each(|(low, high)| *low |= high);
        }
        Filter(self.words[..].into())
    }
}

/// A match holds all of the grams, and meets one query of each choice.
#[derive(Default)]
pub struct Query {
    grams: Vec<Gram>,
    choices: Vec<Vec<Query>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Letter {
    byte: u8,
    /// False if it stands for both cases.
    has_case: bool,
}

/// The ways to spell one step of a match.
type Spellings = Vec<Vec<Letter>>;

fn spell(bytes: &[u8]) -> Vec<Letter> {
    bytes.iter().map(|&byte| Letter { byte, has_case: true }).collect()
}

impl Query {
    /// `None` if a match could hold anything.
    pub fn of(regex: &Hir) -> Option<Self> {
        let (mut query, mut run) = (Self::default(), Vec::new());
        gather(regex, &mut run, &mut query);
        close(&mut run, &mut query);
        // Neighbours tend to be in the same files. In the order of their hashes, the first few say more.
        query.grams.sort_unstable();
        query.grams.dedup();
        query.grams.truncate(MOST_CLAUSES);
        query.choices.truncate(MOST_CLAUSES);
        (!query.grams.is_empty() || !query.choices.is_empty()).then_some(query)
    }

    /// Nearly every lookup misses the processor's caches. Made for many filters with no branch between, they overlap.
    pub fn prefetch<'a>(&self, filters: &(impl Iterator<Item = &'a Filter> + Clone)) {
        let Some((first, last)) = self.grams.first().zip(self.grams[..self.grams.len().min(PROBES_AT_ONCE)].last())
        else {
            return self.choices.iter().take(1).flatten().for_each(|query| query.prefetch(filters));
        };
        let filters = filters.clone().filter(|filter| !filter.is_of_binary());
        std::hint::black_box(
            filters.fold(0, |all, filter| all | first.missing_from(filter) | last.missing_from(filter)),
        );
    }

    pub fn may_match(&self, filter: &Filter) -> bool {
        let has_all = |grams: &[Gram]| grams.iter().fold(0, |missing, gram| missing | gram.missing_from(filter)) == 0;
        self.grams.chunks(PROBES_AT_ONCE).all(has_all)
            && self.choices.iter().all(|choice| choice.iter().any(|query| query.may_match(filter)))
    }

    /// A spelling that says nothing could be the one that matches, and then so does the choice.
    fn require_one_of(&mut self, spellings: &Spellings) {
        let Some(grams) = spellings.iter().map(|text| Gram::at_start(text)).collect::<Option<Vec<_>>>() else { return };
        match grams[..] {
            [only] => self.grams.push(only),
            _ => self.choices.push(grams.iter().map(|&gram| Self { grams: vec![gram], choices: Vec::new() }).collect()),
        }
    }
}

/// Extends `run`, the steps that every match takes one right after another.
fn gather(regex: &Hir, run: &mut Vec<Spellings>, query: &mut Query) {
    match regex.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => run.extend(literal.0.iter().map(|&byte| vec![spell(&[byte])])),
        HirKind::Capture(group) => gather(&group.sub, run, query),
        HirKind::Concat(parts) => parts.iter().for_each(|part| gather(part, run, query)),
        HirKind::Class(class) => match members(class) {
            Some(step) => run.push(step),
            None => close(run, query),
        },
        HirKind::Repetition(repetition) => {
            close(run, query);
            query
                .choices
                .extend((repetition.min > 0).then(|| Query::of(&repetition.sub)).flatten().map(|sub| vec![sub]));
        }
        HirKind::Alternation(choices) => {
            close(run, query);
            query.choices.extend(choices.iter().map(Query::of).collect::<Option<_>>());
        }
    }
}

fn members(class: &Class) -> Option<Spellings> {
    let members: Vec<Vec<u8>> = match class {
        Class::Unicode(class) => {
            let letters = class.iter().flat_map(|range| range.start()..=range.end());
            letters.take(MOST_MEMBERS + 1).map(|letter| letter.to_string().into_bytes()).collect()
        }
        Class::Bytes(class) => {
            let bytes = class.iter().flat_map(|range| range.start()..=range.end());
            bytes.take(MOST_MEMBERS + 1).map(|byte| vec![byte]).collect()
        }
    };
    let spelling = |member: &Vec<u8>| match member[..] {
        [byte] if byte.is_ascii_alphabetic() && members.contains(&vec![byte ^ LOWER]) => {
            byte.is_ascii_lowercase().then(|| vec![Letter { byte, has_case: false }])
        }
        _ => Some(spell(member)),
    };
    (members.len() <= MOST_MEMBERS).then(|| members.iter().filter_map(spelling).collect())
}

/// From each step on, takes just enough steps for every spelling to hold a gram, or else all that are left.
fn close(run: &mut Vec<Spellings>, query: &mut Query) {
    for start in 0..run.len().min(MOST_CLAUSES) {
        let mut spellings = vec![Vec::new()];
        for step in &run[start..] {
            if spellings.iter().all(|text| text.len() >= GRAM) || spellings.len() * step.len() > MOST_SPELLINGS {
                break;
            }
            spellings =
                spellings.iter().flat_map(|head| step.iter().map(move |tail| [&head[..], tail].concat())).collect();
        }
        query.require_one_of(&spellings);
    }
    run.clear();
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A saved filter may be read on another processor.
    #[test]
    fn a_filter_is_the_same_however_its_bytes_arrive() {
        let text: Vec<u8> = (0..700u32).map(|at| (at.wrapping_mul(at).wrapping_mul(0x9E37_79B1) >> 24) as u8).collect();
        let mut each = Builder::new(10_000);
        each.add_each(&text);
        for len in 1..200 {
            let mut in_chunks = Builder::new(10_000);
            text.chunks(len).for_each(|chunk| in_chunks.add(chunk));
            assert_eq!(in_chunks.words, each.words, "in chunks of {len}");
        }
    }
}
