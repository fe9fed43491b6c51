//! What ignore files say about the entries of one folder.

use std::borrow::Cow;
use std::sync::Arc;

use gix_glob::pattern::Case;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::cache::Cache;
use crate::discovery;
use crate::error::{Code, Error, IoContext, Result};
use crate::path::{self, AbsPath};
use crate::patterns::{Layers, Patterns, fold_case};
use crate::scope::{Descent, Links, PatternFile, PatternLoader};

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// As ripgrep: `.ignore` outranks git's files, which apply outside a repository too.
    Search,
    /// Only `.gitignore`, on top of the lists that the caller adds.
    Git(Case),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Kept,
    Ignored,
    InIgnoredFolder,
}

type Loaded = Result<Option<Arc<Patterns>>>;

pub fn patterns_of(file: std::io::Result<Option<PatternFile>>, path: &AbsPath) -> Loaded {
    Ok(file.at(path)?.map(|file| file.patterns))
}

/// The lists that apply in one folder.
#[derive(Clone)]
pub struct Ignores {
    dialect: Dialect,
    loader: PatternLoader,
    /// The folder as the lists see it: the real path of the walk's root, then the names on the way.
    path: Vec<u8>,
    dot_ignore: Layers,
    git: Layers,
    /// Set once a file could not be read for want of a handle, so that the lists are not complete.
    shortage: Option<Error>,
}

impl Ignores {
    pub fn none(cache: &'static Cache, dialect: Dialect, folder: &AbsPath) -> Self {
        let case = if let Dialect::Git(case) = dialect { case } else { Case::Sensitive };
        // Git does not follow a link in place of an ignore file in the tree.
        let loader = PatternLoader { cache, case, links: Links::Keep };
        let mut ignores = Self {
            dialect,
            loader,
            path: Vec::new(),
            dot_ignore: Layers::default(),
            git: Layers::default(),
            shortage: None,
        };
        ignores.path = ignores.spell(folder.bytes()).into_owned();
        ignores
    }

    /// A search's lists above the folder `root`, and whether they ignore it.
    pub fn above(cache: &'static Cache, root: &AbsPath) -> (Self, Verdict) {
        Self::none(cache, Dialect::Search, &root.root()).descend(root.root(), root, true)
    }

    /// Goes from the folder `top`, where these lists apply, down to `target`, and adds the files on the way.
    /// Returns the lists for `target` without its own files, and what they say about it.
    pub fn descend(mut self, top: AbsPath, target: &AbsPath, is_folder: bool) -> (Self, Verdict) {
        let names = path::segments(target.after(top.len()));
        let (mut descent, mut verdict, mut scratch) = (Descent::from(top), Verdict::Kept, Vec::new());
        for name in names {
            // A repository starts afresh, whatever the one around it ignores.
            if self.dialect == Dialect::Search && descent.has(b".git") {
                self.start_repository(descent.folder());
                verdict = Verdict::Kept;
            }
            self.add_own_files(|loader, name| patterns_of(descent.load(loader, name), descent.folder()));
            descent.step(name);
            if self.covers(&mut scratch, name, is_folder || descent.folder().len() < target.len()) {
                // Lists above an ignored folder do not reach into it.
                self = self.without_lists();
                verdict = Verdict::Ignored;
            } else if verdict == Verdict::Ignored {
                verdict = Verdict::InIgnoredFolder;
            }
            let name = self.spell(name);
            self.path.push(b'/');
            self.path.extend_from_slice(&name);
        }
        (self, verdict)
    }

    /// Adds the files of the folder that the lists have reached. `load` is asked only for a name that it has.
    pub fn enter(
        &mut self,
        folder: &AbsPath,
        has: impl Fn(&[u8]) -> bool,
        load: impl Fn(PatternLoader, &[u8]) -> Loaded,
    ) -> Result<()> {
        if self.dialect == Dialect::Search && has(b".git") {
            self.start_repository(folder);
        }
        self.add_own_files(|loader, name| if has(name) { load(loader, name) } else { Ok(None) });
        self.shortage.clone().map_or(Ok(()), Err)
    }

    /// Equal for lists that say the same about each entry of the folder. `None` if there are none.
    pub fn fingerprint(&self) -> Option<u64> {
        let has_any = !self.dot_ignore.is_empty() || !self.git.is_empty();
        has_any.then(|| xxh3_64_with_seed(&self.path, self.fingerprint_of_lists()))
    }

    /// Equal for the same lists, whichever folder they have reached.
    pub fn fingerprint_of_lists(&self) -> u64 {
        self.dot_ignore.fingerprint().rotate_left(1) ^ self.git.fingerprint()
    }

    /// As for git, a file that cannot be read ignores nothing.
    fn accept(&mut self, loaded: Loaded) -> Option<Arc<Patterns>> {
        match loaded {
            Err(error) if error.code == Code::ResourceExhausted => {
                self.shortage = Some(error);
                None
            }
            loaded => loaded.ok()?,
        }
    }

    fn add_own_files(&mut self, load: impl Fn(PatternLoader, &[u8]) -> Loaded) {
        if let Some(patterns) = self.accept(load(self.loader, b".gitignore")) {
            self.git.push(patterns, self.path.len(), ());
        }
        if self.dialect == Dialect::Search
            && let Some(patterns) = self.accept(load(self.loader, b".ignore"))
        {
            self.dot_ignore.push(patterns, self.path.len(), ());
        }
    }

    fn start_repository(&mut self, folder: &AbsPath) {
        self.git = Layers::default();
        if let Some(common) = discovery::common_folder_of(folder) {
            self.add_excludes(&common.join(b"info/exclude"));
        }
    }

    /// Adds a list from outside the tree. It is relative to this folder, and outranks those before it.
    pub fn add_excludes(&mut self, path: &AbsPath) {
        if let Some(patterns) =
            self.accept(patterns_of(PatternLoader { links: Links::Follow, ..self.loader }.load(None, path), path))
        {
            self.git.push(patterns, self.path.len(), ());
        }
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
        Self {
            path,
            dot_ignore: self.dot_ignore.clone(),
            git: self.git.clone(),
            shortage: self.shortage.clone(),
            ..*self
        }
    }

    /// For a subfolder that is entered although it is ignored.
    pub fn without_lists(self) -> Self {
        Self { dot_ignore: Layers::default(), git: Layers::default(), ..self }
    }

    fn spell<'a>(&self, name: &'a [u8]) -> Cow<'a, [u8]> {
        if self.dialect == Dialect::Git(Case::Fold) { fold_case(name) } else { name.into() }
    }
}
