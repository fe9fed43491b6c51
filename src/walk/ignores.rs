//! What ignore files say about the entries of one folder.

use std::borrow::Cow;
use std::sync::Arc;

use gix_glob::pattern::Case;

use super::Folder;
use crate::discovery;
use crate::os::{Dir, Kind};
use crate::path::AbsPath;
use crate::patterns::{Layers, Patterns, fold_case};
use crate::scope::read_rule_file;

/// Longer paths cannot be opened in one step, and no ignore file is looked for above a walk that starts there.
const LONGEST_ANCESTOR: usize = 4000;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// As ripgrep: `.ignore` outranks git's files, which apply outside a repository too.
    Search,
    /// Only `.gitignore`, on top of the lists that the caller adds.
    Git(Case),
}

#[derive(Clone)]
pub struct Ignores {
    dialect: Dialect,
    /// The folder as the lists see it: the real path of the walk's root, then the names on the way.
    path: Vec<u8>,
    dot_ignore: Layers,
    git: Layers,
}

impl Ignores {
    pub fn none(dialect: Dialect, folder: &AbsPath) -> Self {
        let mut ignores = Self { dialect, path: Vec::new(), dot_ignore: Layers::default(), git: Layers::default() };
        ignores.path = ignores.spell(folder.bytes()).into_owned();
        ignores
    }

    /// The lists above `root`, and whether they ignore it. Lists above an ignored folder do not reach into it.
    pub fn above(root: &AbsPath) -> (Self, bool) {
        let mut folder = root.root();
        let (mut ignores, mut is_ignored) = (Self::none(Dialect::Search, &folder), false);
        for name in root.segments() {
            if folder.len() <= LONGEST_ANCESTOR {
                let has_repository = discovery::has_dot_git(&folder);
                ignores.load(None, &folder, |name| has_repository || name != b".git");
                is_ignored &= !has_repository;
            }
            if ignores.covers(&mut Vec::new(), name, true) {
                (ignores, is_ignored) = (Self::none(Dialect::Search, &folder), true);
            }
            ignores.step(name);
            folder.push(name);
        }
        (ignores, is_ignored)
    }

    /// Adds the folder's own files.
    pub fn enter(&mut self, folder: &Folder) {
        let is_listed = |name: &[u8]| folder.listing.kind_of(name).is_some_and(|kind| kind != Kind::Symlink);
        self.load(Some(&folder.dir), &folder.access.real, is_listed);
    }

    /// As [`Self::enter`], outside a walk.
    pub fn load(&mut self, dir: Option<&Dir>, folder: &AbsPath, may_exist: impl Fn(&[u8]) -> bool) {
        if self.dialect == Dialect::Search && may_exist(b".git") {
            self.git = Layers::default();
            if let Some(common) = discovery::common_folder_of(folder) {
                self.add_file(None, &common.join(b"info/exclude"));
            }
        }
        if may_exist(b".gitignore") {
            self.add_file(dir, &folder.join(b".gitignore"));
        }
        if self.dialect == Dialect::Search
            && may_exist(b".ignore")
            && let Some(patterns) = self.read(dir, &folder.join(b".ignore"))
        {
            self.dot_ignore.push(patterns, self.path.len());
        }
    }

    /// Adds a list that is relative to this folder and outranks those before it.
    pub fn add_file(&mut self, dir: Option<&Dir>, file: &AbsPath) {
        if let Some(patterns) = self.read(dir, file) {
            self.git.push(patterns, self.path.len());
        }
    }

    /// As for git, a file that cannot be read ignores nothing.
    fn read(&self, dir: Option<&Dir>, file: &AbsPath) -> Option<Arc<Patterns>> {
        let case = if let Dialect::Git(case) = self.dialect { case } else { Case::Sensitive };
        Some(read_rule_file(dir, file, case).ok()??.patterns)
    }

    pub fn covers(&self, scratch: &mut Vec<u8>, name: &[u8], is_folder: bool) -> bool {
        if self.dot_ignore.is_empty() && self.git.is_empty() {
            return false;
        }
        let name = self.spell(name);
        scratch.clear();
        scratch.extend_from_slice(&self.path);
        scratch.push(b'/');
        scratch.extend_from_slice(&name);
        let verdict =
            |layers: &Layers| layers.last_match(scratch, name.len(), is_folder).map(|found| found.0.excludes());
        verdict(&self.dot_ignore).or_else(|| verdict(&self.git)).unwrap_or(false)
    }

    pub fn child(&self, name: &[u8]) -> Self {
        let path = [&self.path, &b"/"[..], &self.spell(name)].concat();
        Self { dialect: self.dialect, path, dot_ignore: self.dot_ignore.clone(), git: self.git.clone() }
    }

    /// For a subfolder that is entered although it is ignored.
    pub fn without_lists(self) -> Self {
        Self { dot_ignore: Layers::default(), git: Layers::default(), ..self }
    }

    fn step(&mut self, name: &[u8]) {
        self.path.push(b'/');
        self.path.extend_from_slice(name);
    }

    fn spell<'a>(&self, name: &'a [u8]) -> Cow<'a, [u8]> {
        if self.dialect == Dialect::Git(Case::Fold) { fold_case(name) } else { name.into() }
    }
}
