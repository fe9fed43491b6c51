//! A parsed patch. It borrows its lines from the text that it was parsed from.

use crate::binary::Binary;

/// Batches apply in order. Inside one, every source is read first, and removals precede creations.
pub struct Patch<'a> {
    pub batches: Vec<Vec<FilePatch<'a>>>,
}

pub struct FilePatch<'a> {
    pub action: Action,
    /// A plain diff of two folders names both, each with its slash. The path lies in the first that exists, if one does.
    pub folders: Vec<Vec<u8>>,
    pub body: Body<'a>,
    pub old_mode: Option<Mode>,
    pub new_mode: Option<Mode>,
    /// The start of the old content's git object id, in hex. Only a diff that git wrote has one.
    pub old_id: Option<&'a [u8]>,
    /// Whether folders that it leaves empty go too, as they do for git.
    pub is_git: bool,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Add(Vec<u8>),
    /// A plain diff names two files, so the first of these that exists is meant.
    Update(Vec<Vec<u8>>),
    Delete(Vec<u8>),
    Move {
        from: Vec<u8>,
        to: Vec<u8>,
    },
    Copy {
        from: Vec<u8>,
        to: Vec<u8>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    File,
    Executable,
    Link,
    Submodule,
}

pub enum Body<'a> {
    /// Says nothing about the content.
    Unchanged,
    /// From the `*** Begin Patch` format.
    Chunks(Vec<Hunk<'a>>),
    Unified(Vec<Hunk<'a>>),
    Binary(Binary),
}

#[derive(Default)]
pub struct Hunk<'a> {
    pub(crate) anchors: Vec<&'a [u8]>,
    /// How many lines come before it, if its header says.
    pub(crate) stated_start: Option<usize>,
    /// Without their LF.
    pub(crate) lines: Vec<(Role, &'a [u8])>,
    pub(crate) is_at_end: bool,
    /// Whether only line endings may differ from the file: git wrote it, or it vouches for a file that is deleted.
    pub(crate) is_strict: bool,
    pub(crate) old_lacks_newline: bool,
    pub(crate) new_lacks_newline: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Context,
    Removed,
    Added,
}

impl Hunk<'_> {
    /// Whether its old lines must be the last ones of the file.
    pub(crate) fn must_be_last(&self) -> bool {
        self.is_at_end || self.old_lacks_newline || self.new_lacks_newline
    }

    /// Whether it has context before its changes, and after them.
    pub(crate) fn context(&self) -> [bool; 2] {
        [self.lines.first(), self.lines.last()].map(|line| line.is_some_and(|line| line.0 == Role::Context))
    }

    /// Takes the first number of its `@@` header, once its lines are known.
    pub(crate) fn state_start(&mut self, number: usize) {
        // A hunk with no old lines names the line that it follows.
        let has_old_lines = self.lines.iter().any(|line| line.0 != Role::Added);
        self.stated_start = Some(number.saturating_sub(usize::from(has_old_lines)));
    }
}

impl Role {
    /// An empty line is empty context that lost its space.
    pub(crate) fn split(line: &[u8]) -> Option<(Self, &[u8])> {
        match line {
            [] | b"\r" => Some((Self::Context, line)),
            [b' ', text @ ..] => Some((Self::Context, text)),
            [b'-', text @ ..] => Some((Self::Removed, text)),
            [b'+', text @ ..] => Some((Self::Added, text)),
            _ => None,
        }
    }
}

impl Mode {
    pub fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
            Self::Submodule => "160000",
        }
    }
}

impl Patch<'_> {
    /// Every path that applying it could read or change.
    pub fn paths(&self) -> impl Iterator<Item = Vec<u8>> {
        self.batches.iter().flatten().flat_map(|file| {
            let folders = || [&[][..]].into_iter().chain(file.folders.iter().map(Vec::as_slice));
            file.action.paths().into_iter().flat_map(move |path| folders().map(move |folder| [folder, path].concat()))
        })
    }
}

impl Action {
    fn paths(&self) -> Vec<&[u8]> {
        match self {
            Self::Add(path) | Self::Delete(path) => vec![path],
            Self::Update(paths) => paths.iter().map(Vec::as_slice).collect(),
            Self::Move { from, to } | Self::Copy { from, to } => vec![from, to],
        }
    }
}

impl<'a> FilePatch<'a> {
    pub(crate) fn new(action: Action, body: Body<'a>) -> Self {
        Self { action, folders: Vec::new(), body, old_mode: None, new_mode: None, old_id: None, is_git: false }
    }
}

impl Body<'_> {
    /// The lines that it adds and the lines that it removes.
    pub fn line_counts(&self) -> (usize, usize) {
        let (Self::Chunks(hunks) | Self::Unified(hunks)) = self else { return (0, 0) };
        let count = |role| hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.0 == role).count();
        (count(Role::Added), count(Role::Removed))
    }
}
