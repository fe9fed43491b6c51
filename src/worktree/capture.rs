//! `worktrees.capture`: one patch from the base to the files on disk.

use gix::ObjectId;
use makaio_patch::Mode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::Binding;
use super::store::Worktrees;
use crate::answer::Answer;
use crate::call::Call;
use crate::discovery::Layout;
use crate::engine::{self, Lane};
use crate::error::{Error, Reason, Result};
use crate::git::ChangeKind;
use crate::git::changes::comparison::{FileComparison, Pair, Source, pairs};
use crate::git::changes::disk::WorkingFiles;
use crate::git::changes::scan::Trust;
use crate::git::changes::view::{RepoView, Unstaged};
use crate::git::repository::Repository;
use crate::operation::{Operation, Run, one_path};
use crate::path::{Named, shown};
use crate::scope::Links;
use crate::text::digest;

const CONTEXT_LINES: usize = 3;

#[derive(JsonSchema, Serialize)]
pub struct Captured {
    files: Vec<File>,
    pub digest: String,
    #[serde(skip)]
    patch: Vec<u8>,
}

#[derive(JsonSchema, Serialize)]
struct File {
    #[serde(flatten)]
    name: Named,
    #[schemars(extend("enum" = ["added", "modified", "deleted", "type_changed"]))]
    kind: ChangeKind,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Capture {
    state_root: String,
    binding: Binding,
}

impl Operation for Capture {
    type Output = Captured;

    fn paths(&self) -> Vec<Vec<u8>> {
        one_path(&self.binding.directory)
    }

    fn lane(&self) -> Lane {
        Lane::Waiting
    }
}

impl Run for Capture {
    const MODE: engine::Mode = engine::Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<Captured>> {
        let store = Worktrees::open(&self.state_root)?;
        capture_checkout(call, &store, &self.binding)
    }
}

fn capture_checkout(call: &Call, store: &Worktrees, binding: &Binding) -> Result<Answer<Captured>> {
    let view = open_view(call, store.verify(binding)?)?;
    let state = || -> Result<_> {
        let index = call.scope.resolve(view.repository.layout.git.join(b"index").bytes(), Links::Keep)?;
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
    Ok(answer.with_bytes(capture.patch))
}

pub fn open_view(call: &Call, layout: Layout) -> Result<RepoView<'_>> {
    let root = call.scope.resolve(layout.root.bytes(), Links::Keep)?;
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

pub fn capture(view: &RepoView, disk: &mut WorkingFiles, unstaged: &Unstaged, base: ObjectId) -> Result<Captured> {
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
                kind: ChangeKind::between(comparison.old.map(|old| old.mode), comparison.new_mode()),
            });
        }
    }
    Ok(Captured { files, digest: digest(&patch, cancel)?, patch })
}
