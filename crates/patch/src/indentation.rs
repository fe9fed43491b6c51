//! One consistent difference between the indentation that a caller gave and the one that a file has.

use bstr::ByteSlice;

const WIDEST_TAB: usize = 8;

/// What turns the caller's indentation into the file's.
#[derive(Clone, Copy)]
pub enum Reindent<'a> {
    Keep,
    Add(&'a [u8]),
    Remove(&'a [u8]),
    ToTabs(usize),
    ToSpaces(usize),
}

pub fn indentation(line: &[u8]) -> &[u8] {
    &line[..line.find_not_byteset(b" \t").unwrap_or(line.len())]
}

pub fn is_blank(line: &[u8]) -> bool {
    line.trim_ascii_start().is_empty()
}

fn tabs(indent: &[u8]) -> usize {
    bytecount::count(indent, b'\t')
}

fn columns(indent: &[u8], tab_width: usize) -> usize {
    indent.len() + tabs(indent) * (tab_width - 1)
}

impl<'a> Reindent<'a> {
    pub fn between(given: &'a [u8], stored: &'a [u8]) -> Option<Self> {
        if let Some(prefix) = stored.strip_suffix(given) {
            return Some(if prefix.is_empty() { Self::Keep } else { Self::Add(prefix) });
        }
        if let Some(prefix) = given.strip_suffix(stored) {
            return Some(Self::Remove(prefix));
        }
        let width = (1..=WIDEST_TAB).find(|&width| columns(given, width) == columns(stored, width))?;
        Some(if tabs(stored) > tabs(given) { Self::ToTabs(width) } else { Self::ToSpaces(width) })
    }

    pub fn fits(self, given: &[u8], stored: &[u8]) -> bool {
        match self {
            Self::Keep => given == stored,
            Self::Add(prefix) => stored.strip_prefix(prefix) == Some(given),
            Self::Remove(prefix) => given.strip_prefix(prefix) == Some(stored),
            Self::ToTabs(_) | Self::ToSpaces(_) => {
                let mut converted = Vec::new();
                self.write_indentation(&mut converted, given);
                converted == stored
            }
        }
    }

    /// A blank line stays as it is, so that it gains no trailing spaces.
    pub fn write_line(self, out: &mut Vec<u8>, line: &[u8]) {
        if is_blank(line) {
            out.extend_from_slice(line);
        } else {
            let (given, rest) = line.split_at(indentation(line).len());
            self.write_indentation(out, given);
            out.extend_from_slice(rest);
        }
    }

    fn write_indentation(self, out: &mut Vec<u8>, given: &[u8]) {
        match self {
            Self::Keep => out.extend_from_slice(given),
            Self::Add(prefix) => out.extend(prefix.iter().chain(given)),
            Self::Remove(prefix) => {
                let shared = given.iter().zip(prefix).take_while(|(one, other)| one == other).count();
                out.extend_from_slice(&given[shared..]);
            }
            Self::ToTabs(width) => {
                out.resize(out.len() + columns(given, width) / width, b'\t');
                out.resize(out.len() + columns(given, width) % width, b' ');
            }
            Self::ToSpaces(width) => out.resize(out.len() + columns(given, width), b' '),
        }
    }
}
