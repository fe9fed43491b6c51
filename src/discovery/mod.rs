//! Where a repository keeps its files.

use std::io::Read;

use bstr::ByteSlice;

use crate::error::{Code, Error, IoContext, Reason, Result};
use crate::os::Kind;
use crate::path::AbsPath;
use crate::scope::{Scope, host};

const LARGEST_CONTROL_FILE: u64 = 100 << 20;

/// All three are real paths.
#[derive(Clone)]
pub struct Layout {
    /// The top of the working tree.
    pub root: AbsPath,
    pub git: AbsPath,
    /// Differs from `git` in a linked worktree.
    pub common: AbsPath,
}

pub fn not_plain(path: &AbsPath) -> Error {
    Error::git_unsupported(format_args!("{path} is a link or a special file, and git's control files must be plain"))
        .at(path)
}

/// As [`host::kind_of`], and it fails for anything but a regular file or a folder.
fn plain_kind_of(path: &AbsPath) -> Result<Option<Kind>> {
    match host::kind_of(path)? {
        Some(Kind::Symlink | Kind::Other) => Err(not_plain(path)),
        found => Ok(found),
    }
}

pub fn exists_plainly(path: &AbsPath) -> Result<bool> {
    Ok(plain_kind_of(path)?.is_some())
}

pub fn read_control_file(path: &AbsPath) -> Result<Option<Vec<u8>>> {
    if plain_kind_of(path)? != Some(Kind::File) {
        return Ok(None);
    }
    let mut content = Vec::new();
    host::open(path).and_then(|file| file.take(LARGEST_CONTROL_FILE).read_to_end(&mut content)).at(path)?;
    Ok(Some(content))
}

/// For a control file in the working tree. As for git, anything but a regular file counts as none.
pub fn read_if_regular(path: &AbsPath) -> Result<Option<Vec<u8>>> {
    if host::kind_of(path)? == Some(Kind::File) { read_control_file(path) } else { Ok(None) }
}

/// The real path that a control file holds after `prefix`, relative to the file's folder.
pub fn read_pointer(file: &AbsPath, prefix: &str) -> Result<Option<AbsPath>> {
    let content = read_control_file(file)?;
    let target = content.as_ref().and_then(|content| content.strip_prefix(prefix.as_bytes()));
    Ok(target
        .map(|target| file.parent().resolve(target.trim_end_with(|end| end == '\n' || end == '\r')))
        .transpose()?
        .as_ref()
        .map(host::real_path))
}

pub fn has_dot_git(folder: &AbsPath) -> bool {
    matches!(host::kind_of(&folder.join(b".git")), Ok(Some(_)))
}

/// For reading `info/exclude`, whose content is never returned.
pub fn common_folder_of(folder: &AbsPath) -> Option<AbsPath> {
    Layout::claimed_by(folder).ok().map(|layout| layout.common)
}

/// Whether a folder is another checkout of a repository that has one around it. It then holds someone else's work on
/// the same files. The checkouts of a bare repository often lie in its folder, and are then all that there is.
pub fn is_inner_worktree(folder: &AbsPath) -> bool {
    is_inner_git_worktree(folder) || shares_outer_store(folder)
}

/// A workspace of Jujutsu and a share of Mercurial each name their store in a file, from that file's folder.
fn shares_outer_store(folder: &AbsPath) -> bool {
    const LONGEST_PATH: u64 = 4096;
    [(".jj/repo", ".jj/repo"), (".hg/sharedpath", ".hg")].into_iter().any(|(pointer, store)| {
        let (pointer, mut named) = (folder.join(pointer.as_bytes()), Vec::new());
        let is_read = matches!(host::kind_of(&pointer), Ok(Some(Kind::File)))
            && host::open(&pointer).is_ok_and(|file| file.take(LONGEST_PATH).read_to_end(&mut named).is_ok());
        is_read
            && pointer.parent().resolve(named.trim_end()).is_ok_and(|named| {
                let named = host::real_path(&named);
                folders_around(folder).any(|above| above.join(store.as_bytes()) == named)
            })
    })
}

fn folders_around(folder: &AbsPath) -> impl Iterator<Item = AbsPath> {
    std::iter::successors(Some(folder.parent()), |above| (!above.is_root()).then(|| above.parent()))
}

fn is_inner_git_worktree(folder: &AbsPath) -> bool {
    let Some(inner) = Layout::claimed_by(folder).ok().filter(|layout| layout.git != layout.common) else {
        return false;
    };
    let is_bare = |Layout { git, common, .. }: &Layout| {
        let config = || parse_config(&common.join(b"config")).ok().flatten();
        git == common && config().is_some_and(|config| matches!(config.boolean("core.bare"), Ok(Some(true))))
    };
    let mut outer = folders_around(folder).filter(has_dot_git).filter_map(|above| Layout::claimed_by(&above).ok());
    outer.any(|outer| outer.common == inner.common && !is_bare(&outer))
}

impl Layout {
    /// The nearest `.git` decides, whether or not it is usable.
    pub fn discover(start: &AbsPath, scope: &Scope) -> Result<Self> {
        let mut folder = start.clone();
        while host::kind_of(&folder.join(b".git"))?.is_none() {
            let bare = Self { root: folder.clone(), git: folder.clone(), common: folder.clone() };
            if bare.is_complete().unwrap_or(false) {
                return Err(Error::git_unsupported(format_args!("{folder} is a git folder, with no working tree")));
            }
            if folder.is_root() {
                return Err(not_a_repository(start));
            }
            folder.pop();
        }
        Self::at(&folder, scope)
    }

    pub fn at(root: &AbsPath, scope: &Scope) -> Result<Self> {
        let layout = Self::claimed_by(root)?;
        let Self { git, common, .. } = &layout;
        let is_own = *git == root.join(b".git") || scope.contains(git) || layout.points_back()?;
        let shares_rightly = common == git || git.parent() == common.join(b"worktrees") || scope.contains(common);
        if !is_own || !shares_rightly || scope.is_private(git) || scope.is_private(common) {
            let message =
                format!("{root}/.git names a git folder that is outside the allowed directories and is not its own.");
            let cure =
                format!("If it was made with --separate-git-dir, this cures it: git config core.worktree \"{root}\"");
            return Err(Error::denied(Reason::OutsideScope, message).advise(&cure).at(root));
        }
        if layout.is_complete()? { Ok(layout) } else { Err(not_a_repository(root)) }
    }

    /// Whether git would take `folder` for the top of a repository.
    pub fn is_at(folder: &AbsPath) -> bool {
        Self::claimed_by(folder).is_ok_and(|layout| layout.is_complete().unwrap_or(true))
    }

    fn claimed_by(root: &AbsPath) -> Result<Self> {
        let dot_git = root.join(b".git");
        let git = read_pointer(&dot_git, "gitdir: ")?.unwrap_or(dot_git);
        let common = read_pointer(&git.join(b"commondir"), "")?.unwrap_or_else(|| git.clone());
        Ok(Self { root: root.clone(), git, common })
    }

    fn is_complete(&self) -> Result<bool> {
        let head = read_control_file(&self.git.join(b"HEAD"))?.unwrap_or_default();
        Ok((head.starts_with(b"ref:") || gix::ObjectId::from_hex(head.trim_ascii()).is_ok())
            && exists_plainly(&self.common.join(b"objects"))?
            && exists_plainly(&self.common.join(b"refs"))?)
    }

    fn points_back(&self) -> Result<bool> {
        if let Some(dot_git) = read_pointer(&self.git.join(b"gitdir"), "")? {
            return Ok(dot_git == self.root.join(b".git"));
        }
        let config = parse_config(&self.git.join(b"config"))?;
        let worktree = config.and_then(|config| config.string("core.worktree"));
        Ok(worktree.is_some_and(|path| self.git.resolve(&path).is_ok_and(|path| host::real_path(&path) == self.root)))
    }
}

fn not_a_repository(path: &AbsPath) -> Error {
    Error::new(Code::ResourceNotFound, Reason::NotARepository, format!("{path} is not in a git repository.")).at(path)
}

pub fn parse_config(path: &AbsPath) -> Result<Option<gix::config::File>> {
    let parse = |bytes: Vec<u8>| {
        gix::config::File::from_bytes_no_includes(&bytes, gix::config::file::Metadata::api(), Default::default())
    };
    read_control_file(path)?
        .map(parse)
        .transpose()
        .map_err(|_| Error::git_unsupported(format_args!("{path} is not a valid git config file")))
}
