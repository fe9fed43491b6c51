//! `worktrees.capture`: one patch from the base to the files on disk.

use gix::ObjectId;
use makaio_patch::Mode;
use serde::Serialize;

use super::record::Binding;
use super::store::Store;
use crate::answer::Answer;
use crate::call::Call;
use crate::discovery::Layout;
use crate::error::{Error, Reason, Result};
use crate::git::change_kind;
use crate::git::changes::comparison::{FileComparison, Pair, Source, pairs};
use crate::git::changes::disk::Disk;
use crate::git::changes::scan::Trust;
use crate::git::changes::view::{RepoView, Unstaged};
use crate::git::repository::Repository;
use crate::path::{Named, shown};
use crate::scope::{Intent, Links};
use crate::text::digest;

const CONTEXT_LINES: usize = 3;

#[derive(Serialize)]
pub struct Capture {
    files: Vec<File>,
    pub digest: String,
    #[serde(skip)]
    patch: Vec<u8>,
}

#[derive(Serialize)]
struct File {
    #[serde(flatten)]
    name: Named,
    kind: &'static str,
}

pub fn run(call: &Call, store: &Store, binding: &Binding) -> Result<Answer> {
    let view = open_view(call, store.verify(binding)?)?;
    let state = || -> Result<_> {
        let index = call.scope.resolve(view.repository.layout.git.join(b"index").bytes(), Links::Keep, Intent::Read)?;
        Ok((view.repository.head()?, index.occupant()?))
    };
    let before = (view.repository.head()?, view.index.source.as_ref().map(|source| source.stat));
    let mut disk = view.disk()?;
    let unstaged = view.unstaged(&mut disk, Trust::Stat)?;
    let capture = capture(&view, &mut disk, &unstaged, binding.base()?)?;
    store.verify(binding)?;
    if state()? != before {
        return Err(Error::invalid(
            Reason::ContentChanged,
            "HEAD or the index changed during the capture. Let git finish, then retry.",
        ));
    }
    let answer = call.budget.fit_large(&capture, "Ignore generated files in the worktree.")?;
    Ok(Answer { bytes: Some(capture.patch), ..answer })
}

pub fn open_view(call: &Call, layout: Layout) -> Result<RepoView<'_>> {
    let root = call.scope.resolve(layout.root.bytes(), Links::Keep, Intent::Read)?;
    RepoView::new(call, Repository::open(layout)?, root)
}

pub fn nested_repository(path: &[u8]) -> Error {
    let path = shown(path.strip_suffix(b"/").unwrap_or(path));
    Error::invalid(
        Reason::NestedRepository,
        format!("{path} is a repository of its own, whose work a patch cannot hold."),
    )
    .with("path", &*path)
}

pub fn capture(view: &RepoView, disk: &mut Disk, unstaged: &Unstaged, base: ObjectId) -> Result<Capture> {
    if let Some(path) = unstaged.untracked.iter().find(|path| path.ends_with(b"/")) {
        return Err(nested_repository(path));
    }
    let (mut patch, mut files, cancel) = (Vec::new(), Vec::new(), &view.call.cancel);
    for (path, pair) in pairs(view, &view.staged(Some(base))?, unstaged) {
        // A new file is taken from the disk as it is, so that the patch gives the same bytes under any `autocrlf`.
        let is_new = pair.old.is_none() && disk.find(&path)?.is_some();
        let comparison =
            FileComparison::new(view, disk, &path, if is_new { Pair { new: Source::Disk, ..pair } } else { pair })?;
        if comparison.new_mode() == Some(Mode::Submodule) {
            return Err(nested_repository(&path));
        }
        if comparison.filter.needs_program() {
            return Err(Error::git_unsupported(format_args!(
                "{} needs an external filter to be captured",
                shown(&path)
            )));
        }
        let versions = comparison.load(disk, is_new)?;
        if versions.differ() {
            versions.write(&mut patch, (!versions.hold_nul()).then_some(CONTEXT_LINES), &|| cancel.has_fired())?;
            files.push(File {
                name: Named::new(&path),
                kind: change_kind(comparison.old.map(|old| old.mode), comparison.new_mode()),
            });
        }
    }
    Ok(Capture { files, digest: digest(&patch, cancel)?, patch })
}
