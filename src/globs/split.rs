//! Multiplies out a glob's braces and cuts it at its slashes. What a segment means is left to globset.

use crate::error::{Error, Reason, Result};

const MOST_ALTERNATIVES: usize = 1024;
/// The characters in all the alternatives together. A wildcard takes about a kilobyte once it is compiled.
const MOST_ATOMS: usize = 1 << 16;
const DEEPEST_BRACES: usize = 32;

/// A character, an escape or a whole class, inside which no brace or slash counts.
#[derive(Clone, Copy)]
pub struct Atom<'a> {
    pub text: &'a str,
    /// In characters, for messages.
    pub position: usize,
}

impl Atom<'_> {
    /// The character that it stands for, unless it is a wildcard or a class.
    pub fn literal(&self) -> Option<&str> {
        if self.text.starts_with(['*', '?', '[']) {
            None
        } else {
            Some(self.text.strip_prefix('\\').unwrap_or(self.text))
        }
    }
}

/// Every spelling that has no braces, for each of the patterns.
pub fn alternatives<'a>(patterns: &[&'a str]) -> Result<Vec<Vec<Atom<'a>>>> {
    let mut all = Vec::new();
    let mut atoms = 0;
    for pattern in patterns {
        let spellings = Splitter { rest: pattern, position: 0 }.sequence(0)?;
        atoms += count_atoms(&spellings);
        check_atoms(atoms)?;
        all.extend(spellings);
    }
    Ok(all)
}

struct Splitter<'a> {
    rest: &'a str,
    position: usize,
}

impl<'a> Splitter<'a> {
    /// Every spelling of what follows, up to the comma or brace that ends it.
    fn sequence(&mut self, depth: usize) -> Result<Vec<Vec<Atom<'a>>>> {
        let mut spellings = vec![Vec::new()];
        while !self.rest.is_empty() && (depth == 0 || !self.rest.starts_with([',', '}'])) {
            let atom = self.take()?;
            match atom.text {
                "}" => return Err(fault("this } has no {", atom.position)),
                "{" => {
                    let choices = self.choices(atom.position, depth + 1)?;
                    check_count(spellings.len() * choices.len(), atom.position)?;
                    check_atoms(count_atoms(&spellings) * choices.len() + count_atoms(&choices) * spellings.len())?;
                    let joined =
                        spellings.iter().flat_map(|head| choices.iter().map(|tail| [&head[..], tail].concat()));
                    spellings = joined.collect();
                }
                _ => {
                    spellings.iter_mut().for_each(|atoms| atoms.push(atom));
                    check_atoms(count_atoms(&spellings))?;
                }
            }
        }
        Ok(spellings)
    }

    fn choices(&mut self, at: usize, depth: usize) -> Result<Vec<Vec<Atom<'a>>>> {
        if depth > DEEPEST_BRACES {
            return Err(fault("the braces nest too deeply", at));
        }
        let mut choices = Vec::new();
        loop {
            choices.extend(self.sequence(depth)?);
            check_count(choices.len(), at)?;
            if self.rest.is_empty() {
                return Err(fault("this { is never closed", at));
            }
            if self.take()?.text == "}" {
                return Ok(choices);
            }
        }
    }

    fn take(&mut self) -> Result<Atom<'a>> {
        let position = self.position;
        let len = match self.rest.starts_with('[') {
            true => class_len(self.rest).ok_or_else(|| fault("this [ is never closed", position))?,
            false => letter_len(self.rest).ok_or_else(|| fault("nothing follows the backslash", position))?,
        };
        let (text, rest) = self.rest.split_at(len);
        self.rest = rest;
        self.position += text.chars().count();
        Ok(Atom { text, position })
    }
}

/// The length of the first character, with its backslash if it has one.
fn letter_len(text: &str) -> Option<usize> {
    let escape_len = usize::from(text.starts_with('\\'));
    Some(escape_len + text[escape_len..].chars().next()?.len_utf8())
}

fn class_len(text: &str) -> Option<usize> {
    let first_member = 1 + usize::from(text[1..].starts_with(['!', '^']));
    let mut len = first_member;
    while len == first_member || !text[len..].starts_with(']') {
        // A named class, such as `[:alpha:]`, has a bracket of its own.
        let name = text[len..].strip_prefix("[:").and_then(|rest| rest.split_once(":]")).map(|(name, _)| name);
        len += match name.filter(|name| name.bytes().all(|letter| letter.is_ascii_lowercase())) {
            Some(name) => name.len() + "[::]".len(),
            None => letter_len(&text[len..])?,
        };
    }
    Some(len + 1)
}

fn check_count(alternatives: usize, at: usize) -> Result<()> {
    if alternatives <= MOST_ALTERNATIVES {
        Ok(())
    } else {
        Err(fault("the braces make more than 1,024 alternatives", at))
    }
}

fn count_atoms(spellings: &[Vec<Atom>]) -> usize {
    spellings.iter().map(Vec::len).sum()
}

fn check_atoms(atoms: usize) -> Result<()> {
    if atoms <= MOST_ATOMS {
        return Ok(());
    }
    let message = format!("The braces of the globs make over {MOST_ATOMS} characters. Use fewer alternatives.");
    Err(Error::invalid(Reason::InvalidGlob, message))
}

pub fn fault(problem: &str, at: usize) -> Error {
    let message = format!("Invalid glob at position {at}: {problem}. A backslash makes a character literal.");
    Error::invalid(Reason::InvalidGlob, message).with("position", at)
}
