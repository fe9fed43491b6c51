//! The one loader of ignore and rule files. These may lie outside the scope, and their content is never returned.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::sync::Arc;

use gix_glob::pattern::Case;

use super::{Links, host};
use crate::cache::{Cache, Fact};
use crate::os::{self, Access, Dir, FileId, Kind};
use crate::path::AbsPath;
use crate::patterns::Patterns;

/// Git's own limit for a pattern file.
const LARGEST: u64 = 100 << 20;
/// Past this length, spelling out each folder of a path would take quadratic time.
const LONGEST_SPELLED: usize = 1000;

pub struct PatternFile {
    pub patterns: Arc<Patterns>,
    pub id: FileId,
    /// A link that leads to no file has no patterns.
    pub is_link: bool,
}

/// `FOLD` makes each way of compiling a file a fact of its own.
struct Compiled<const FOLD: bool>(Arc<Patterns>);

impl<const FOLD: bool> Fact for Compiled<FOLD> {
    fn memory(&self) -> usize {
        self.0.memory()
    }
}

#[derive(Clone, Copy)]
pub struct PatternLoader {
    pub cache: &'static Cache,
    pub case: Case,
    /// What to do with a pattern file that is a link.
    pub links: Links,
}

impl PatternLoader {
    /// `None` when no regular file is there. `dir` is the file's folder, if the caller has it open.
    pub fn load(self, dir: Option<&Dir>, path: &AbsPath) -> io::Result<Option<PatternFile>> {
        let stat = dir.map_or_else(|| host::stat(path, Links::Keep), |dir| dir.stat(path.name()));
        let Some(stat) = if_present(stat.map(Some))? else { return Ok(None) };
        if stat.kind != Kind::Symlink || self.links == Links::Keep {
            return if_present(self.read(dir, path, stat));
        }
        let target = if_present(host::stat(path, Links::Follow).and_then(|stat| self.read(None, path, stat)))?;
        let empty = || PatternFile { patterns: Arc::new(Patterns::parse(b"", self.case)), id: stat.id, is_link: true };
        Ok(Some(target.map_or_else(empty, |file| PatternFile { is_link: true, ..file })))
    }

    fn read(self, dir: Option<&Dir>, path: &AbsPath, stat: os::Stat) -> io::Result<Option<PatternFile>> {
        let open = || dir.map_or_else(|| host::open(path), |dir| dir.open(path.name(), Access::Read));
        match (stat.kind, self.case) {
            (Kind::File, Case::Fold) => self.recall_or_read::<true>(&stat, open),
            (Kind::File, Case::Sensitive) => self.recall_or_read::<false>(&stat, open),
            _ => Ok(None),
        }
    }

    fn recall_or_read<const FOLD: bool>(
        self,
        stat: &os::Stat,
        open: impl FnOnce() -> io::Result<File>,
    ) -> io::Result<Option<PatternFile>> {
        if let Some(known) = self.cache.recall::<Compiled<FOLD>>(stat) {
            return Ok(Some(PatternFile { patterns: known.0.clone(), id: stat.id, is_link: false }));
        }
        let file = open()?;
        let stat = os::stat_file(&file)?;
        if stat.kind != Kind::File {
            return Ok(None);
        }
        let read = || compile(&file, stat.size, self.case).map(Compiled::<FOLD>);
        // The few files whose links are followed are asked for by every call. A new checkout has hundreds of the others.
        let is_worth_sync = self.links == Links::Follow;
        Ok(Some(PatternFile {
            patterns: self.cache.recall_or(&file, &stat, is_worth_sync, read)?.0.clone(),
            id: stat.id,
            is_link: false,
        }))
    }
}

fn if_present<T>(found: io::Result<Option<T>>) -> io::Result<Option<T>> {
    match found {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        found => found,
    }
}

/// Goes down a path folder by folder, for whoever loads the pattern files on the way.
pub struct Descent {
    folder: AbsPath,
    reach: Reach,
}

enum Reach {
    ByPath,
    ByHandle(Dir),
    /// The folder does not exist, and so neither does anything below it.
    Nowhere,
}

impl Descent {
    pub fn from(top: AbsPath) -> Self {
        Self { folder: top, reach: Reach::ByPath }
    }

    pub fn folder(&self) -> &AbsPath {
        &self.folder
    }

    /// Whether the folder is still near enough to the top to be named by its path.
    pub fn is_shallow(&self) -> bool {
        matches!(self.reach, Reach::ByPath)
    }

    pub fn has(&self, name: &[u8]) -> bool {
        match &self.reach {
            Reach::ByPath => host::stat(&self.folder.join(name), Links::Keep).is_ok(),
            Reach::ByHandle(dir) => !dir.stat(name).is_err_and(|error| error.kind() == ErrorKind::NotFound),
            Reach::Nowhere => false,
        }
    }

    pub fn load(&self, loader: PatternLoader, name: &[u8]) -> io::Result<Option<PatternFile>> {
        match &self.reach {
            Reach::ByPath => loader.load(None, &self.folder.join(name)),
            Reach::ByHandle(dir) if self.has(name) => loader.load(Some(dir), &self.folder.join(name)),
            _ => Ok(None),
        }
    }

    pub fn step(&mut self, name: &[u8]) {
        self.folder.push(name);
        let from_the_top = || host::resolve(&self.folder, Links::Follow).ok()?.open_dir(Access::Traverse).ok();
        let dir = match &self.reach {
            Reach::ByPath if self.folder.len() > LONGEST_SPELLED => from_the_top(),
            // A link cannot be entered by name.
            Reach::ByHandle(dir) => dir.open_dir(name, Access::Traverse).ok().or_else(from_the_top),
            Reach::ByPath | Reach::Nowhere => return,
        };
        self.reach = dir.map_or(Reach::Nowhere, Reach::ByHandle);
    }
}

fn compile(file: &File, size: u64, case: Case) -> io::Result<Arc<Patterns>> {
    if size > LARGEST {
        return Err(io::Error::other("a file of patterns may hold at most 100 MiB"));
    }
    let mut source = Vec::with_capacity(size as usize + 1);
    // PowerShell saves UTF-16, and a rule that went unread would leave its file exposed.
    encoding_rs_io::DecodeReaderBytes::new(file.take(LARGEST)).read_to_end(&mut source)?;
    Ok(Arc::new(Patterns::parse(&source, case)))
}
