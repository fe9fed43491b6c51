//! Absolute paths as bytes, with `/` between segments on every system. Nothing here touches the disk.

mod named;
mod windows;

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;
use serde::{Deserialize, Serialize};

pub use self::named::{Named, ShortPath};
use crate::error::{Error, Reason, Result};

/// For a path that the caller names. A walk goes deeper.
const LONGEST: usize = 128 * 1024;

/// Has no empty, `.` or `..` segment and no final slash, so the Unix root is empty and a drive's root is `C:`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub struct AbsPath(#[serde(with = "serde_bytes")] Vec<u8>);

impl AbsPath {
    /// Resolves as `node:path` does, folding `..` without looking at links.
    pub fn resolve(&self, input: &[u8]) -> Result<Self> {
        if input.contains(&0) {
            return Err(Error::invalid(Reason::InvalidPath, "A path cannot hold a NUL character."));
        }
        if input.len() > LONGEST {
            return Err(Error::invalid(Reason::InvalidPath, "A path cannot be longer than 128 KiB."));
        }
        let input = with_forward_slashes(input);
        let (root, rest) = self.split_root(&input);
        let mut path = root.unwrap_or_else(|| self.clone());
        path.0.reserve(rest.len() + 1);
        for segment in segments(rest) {
            if segment == b".." {
                path.pop();
            } else {
                check_name(segment)?;
                path.push(segment);
            }
        }
        Ok(path)
    }

    pub fn parse(absolute: &[u8]) -> Result<Self> {
        Self::default().resolve(absolute)
    }

    /// Separates the root that `input` names, if it names one, from the segments that follow.
    pub fn split_root<'a>(&self, input: &'a [u8]) -> (Option<Self>, &'a [u8]) {
        let (root, rest) = input.split_at(root_len(input));
        match (root, rest.starts_with(b"/")) {
            ([], true) => (Some(self.root()), rest),
            ([], false) => (None, rest),
            // `C:name` is relative to the current folder of that drive.
            (_, false) if !rest.is_empty() && root.eq_ignore_ascii_case(self.root().bytes()) => (None, rest),
            _ => (Some(Self(root.to_vec())), rest),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn root(&self) -> Self {
        self.prefix(root_len(&self.0))
    }

    pub fn is_root(&self) -> bool {
        self.0.len() == root_len(&self.0)
    }

    /// The ancestor whose bytes end at `len`.
    pub fn prefix(&self, len: usize) -> Self {
        Self(self.0[..len].to_vec())
    }

    /// The relative path below the ancestor whose bytes end at `len`.
    pub fn after(&self, len: usize) -> &[u8] {
        self.0.get(len + 1..).unwrap_or_default()
    }

    pub fn segments(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        segments(&self.0[root_len(&self.0)..])
    }

    pub fn name(&self) -> &[u8] {
        self.segments().next_back().unwrap_or_default()
    }

    pub fn parent(&self) -> Self {
        self.prefix(self.parent_len())
    }

    pub fn parent_len(&self) -> usize {
        if self.is_root() { self.len() } else { self.len() - self.name().len() - 1 }
    }

    pub fn pop(&mut self) {
        self.0.truncate(self.parent_len());
    }

    /// `relative` is already normal, and may be empty.
    pub fn push(&mut self, relative: &[u8]) {
        if !relative.is_empty() {
            self.0.push(b'/');
            self.0.extend_from_slice(relative);
        }
    }

    pub fn join(&self, relative: &[u8]) -> Self {
        let mut path = Self(Vec::with_capacity(self.len() + relative.len() + 1));
        path.0.extend_from_slice(&self.0);
        path.push(relative);
        path
    }

    /// Whether `other` is this path or lies below it.
    pub fn holds(&self, other: &Self) -> bool {
        holds(&self.0, &other.0)
    }

    /// Goes up to the deepest path that holds `other` too.
    pub fn widen_to(&mut self, other: &Self) {
        self.0.truncate(shared_len(&self.0, &other.0));
    }

    pub fn to_native(&self) -> PathBuf {
        let mut path = self.0.to_path_lossy().into_owned();
        if self.is_root() {
            path.as_mut_os_string().push("/");
        }
        if cfg!(windows) { path.components().collect() } else { path }
    }

    /// As [`Self::shown`], for a path that will be stored or passed back.
    pub fn exact(&self) -> Result<String> {
        let lossy = || Error::invalid(Reason::InvalidPath, format!("The real path {self} is not valid UTF-8."));
        str::from_utf8(&self.0).map(|_| self.shown()).map_err(|_| lossy())
    }

    /// The spelling that results show.
    pub fn shown(&self) -> String {
        let mut text = shown(&self.0).into_owned();
        if self.is_root() {
            text.push(std::path::MAIN_SEPARATOR);
        }
        text
    }
}

/// For messages, which stay short however long the path is.
impl fmt::Display for AbsPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        const KEPT_AT_EACH_END: usize = 300;
        let text = self.shown();
        if text.len() <= 3 * KEPT_AT_EACH_END {
            return formatter.write_str(&text);
        }
        let head = &text[..text.floor_char_boundary(KEPT_AT_EACH_END)];
        write!(formatter, "{head}…{}", &text[text.floor_char_boundary(text.len() - KEPT_AT_EACH_END)..])
    }
}

/// A path or a part of one, with the system's own separator.
pub fn shown(path: &[u8]) -> Cow<'_, str> {
    if cfg!(windows) { path.to_str_lossy().replace('/', "\\").into() } else { path.to_str_lossy() }
}

pub fn segments(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|segment| !matches!(*segment, b"" | b"."))
}

pub fn holds(folder: &[u8], path: &[u8]) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.first().is_none_or(|&byte| byte == b'/'))
}

/// The length of the deepest folder that holds both paths.
pub fn shared_len(one: &[u8], other: &[u8]) -> usize {
    if holds(one, other) || holds(other, one) {
        return one.len().min(other.len());
    }
    let equal = one.iter().zip(other).take_while(|(left, right)| left == right).count();
    one[..equal].rfind_byte(b'/').unwrap_or(0)
}

/// The way from the folder `from` to `to`, with `/`. Between drives there is none, and `to` stays absolute.
pub fn relative(from: &AbsPath, to: &AbsPath) -> Vec<u8> {
    if from.root() != to.root() {
        return to.0.clone();
    }
    let shared = shared_len(&from.0, &to.0);
    [&b"../".repeat(segments(from.after(shared)).count()), to.after(shared)].concat()
}

pub fn with_forward_slashes(input: &[u8]) -> Cow<'_, [u8]> {
    if cfg!(windows) { windows::with_forward_slashes(input).into() } else { input.into() }
}

fn root_len(path: &[u8]) -> usize {
    if cfg!(windows) { windows::root_len(path) } else { 0 }
}

fn check_name(name: &[u8]) -> Result<()> {
    match cfg!(windows).then(|| windows::fault_in_name(name)).flatten() {
        Some(fault) => Err(Error::invalid(Reason::InvalidPath, format!("The name {:?} {fault}.", name.as_bstr()))),
        None => Ok(()),
    }
}

/// Whether a relative path means just what it spells, so that the scope can judge it.
pub fn is_normal(path: &[u8]) -> bool {
    !(cfg!(windows) && path.contains(&b'\\'))
        && path.split(|&byte| byte == b'/').all(|name| !matches!(name, b"" | b"." | b".."))
}

/// Whether a path ends in a slash or a dot, which says that it is a folder's.
pub fn names_folder(path: &[u8]) -> bool {
    let last = path.rsplit(|&byte| byte == b'/' || (cfg!(windows) && byte == b'\\')).next();
    !path.is_empty() && matches!(last, Some(b"" | b"." | b".."))
}

/// Drops the place in a file that a compiler or a link adds to its path: `:10`, `:10:5`, `(10,5)` or `#L10`.
pub fn without_position(path: &str) -> &str {
    static POSITION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:(?::[0-9]+){1,2}(?:-[0-9]+)?:?|\([0-9]+,[0-9]+\):?|#L[0-9]+(?:-L?[0-9]+)?)$")
            .expect("the regex is valid")
    });
    let found = path.contains([':', '(', '#']).then(|| POSITION.find(path)).flatten();
    &path[..found.map_or(path.len(), |found| found.start())]
}

/// Refuses what a shell or a browser would expand. Taken as it is, it would make a folder named `~` or `file:`.
pub fn refuse_shorthand(path: &[u8]) -> Result<()> {
    let (first, rest) = path.split_at(path.find_byteset(if cfg!(windows) { "/\\" } else { "/" }).unwrap_or(path.len()));
    let rest = rest.to_str_lossy();
    let meant = match first {
        b"~" | b"$HOME" | b"${HOME}" | b"%USERPROFILE%" => {
            format!("{}{rest}", std::env::home_dir().unwrap_or_default().display())
        }
        _ if first.eq_ignore_ascii_case(b"file:") && !rest.is_empty() => {
            let path = percent_encoding::percent_decode_str(rest.strip_prefix("//localhost").unwrap_or(&rest));
            format!("{}{}", if cfg!(windows) { "" } else { "/" }, path.decode_utf8_lossy().trim_start_matches('/'))
        }
        _ => return Ok(()),
    };
    let (path, first) = (path.to_str_lossy(), first.to_str_lossy());
    let message = format!(
        "\"{first}\" is not expanded in a path. Use \"{meant:.500}\", or \"./{path:.500}\" for that very name."
    );
    Err(Error::invalid(Reason::InvalidPath, message))
}
