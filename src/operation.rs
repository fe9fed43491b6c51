//! Every operation by name: which paths it queues on, and which function performs it.

use serde::Deserialize;

use crate::answer::Answer;
use crate::call::Call;
use crate::engine::{Lane, Mode};
use crate::error::Result;
use crate::{git, read, search, workspace, worktree, write};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    ReadFile(read::file::Input),
    ReadPage(read::page::Input),
    ReadImage(read::image::Input),
    ListDirectory(read::list::Input),
    GlobFiles(search::glob::Input),
    GrepFiles(search::grep::Input),
    GitStatus(git::status::Input),
    GitDiff(git::diff::Input),
    WriteFile(write::tools::write_file::Input),
    EditFile(write::tools::edit_file::Input),
    ApplyPatch(write::tools::apply_patch::Input),
    MoveFile(write::tools::move_file::Paths),
    DeleteFile(write::tools::delete_file::Input),
    DeletePath(write::tools::delete_path::Input),
    WorkspaceOpen(workspace::open::Input),
    WorkspaceIdentity {},
    WorkspaceList(workspace::list::Input),
    WorkspaceCapture(workspace::file::Input),
    WorkspaceWrite(workspace::file::Input),
    WatchOpen(workspace::watch::Input),
    WatchNext { handle: u32 },
    Release { handle: u32 },
    Worktrees(worktree::Input),
}

/// How an operation shares the process with others.
pub struct Footprint {
    pub paths: Vec<Vec<u8>>,
    pub mode: Mode,
    pub lane: Lane,
}

impl Operation {
    pub fn footprint(&self, payload: &[u8]) -> Footprint {
        let on = |paths, is_change| Footprint {
            paths,
            mode: if is_change { Mode::Change } else { Mode::Read },
            lane: Lane::Quick,
        };
        let reads = |path: &String| on(vec![path.clone().into()], false);
        let changes = |path: &String| on(vec![path.clone().into()], true);
        let long_if =
            |is_long, footprint| Footprint { lane: if is_long { Lane::Long } else { Lane::Quick }, ..footprint };
        match self {
            Self::ReadFile(input) => reads(&input.path),
            Self::ReadPage(input) => reads(&input.path),
            Self::ReadImage(input) => reads(&input.path),
            Self::ListDirectory(input) => long_if(input.recursive, reads(&input.path)),
            Self::WriteFile(input) => changes(&input.path),
            Self::EditFile(input) => changes(&input.path),
            Self::ApplyPatch(_) => on(write::tools::apply_patch::paths(payload), true),
            Self::MoveFile(input) => on(vec![input.source.clone().into(), input.destination.clone().into()], true),
            Self::DeleteFile(input) => changes(&input.path),
            Self::DeletePath(input) => long_if(input.recursive, changes(&input.path)),
            Self::WorkspaceCapture(input) => on(input.path.bytes().into_iter().collect(), false),
            Self::WorkspaceWrite(input) => on(input.path.bytes().into_iter().collect(), true),
            Self::WorkspaceOpen(_) | Self::WorkspaceIdentity {} | Self::WorkspaceList(_) | Self::Release { .. } => {
                on(Vec::new(), false)
            }
            Self::GlobFiles(_) | Self::GrepFiles(_) | Self::GitStatus(_) | Self::GitDiff(_) | Self::WatchOpen(_) => {
                long_if(true, on(Vec::new(), false))
            }
            Self::WatchNext { .. } | Self::Worktrees(_) => Footprint { lane: Lane::Waiting, ..on(Vec::new(), false) },
        }
    }

    /// `payload` is the input's bulk, which crosses from JS beside the JSON.
    pub fn run(self, call: &Call, payload: &[u8]) -> Result<Answer> {
        match self {
            Self::ReadFile(input) => read::file::run(call, input),
            Self::ReadPage(input) => read::page::run(call, input),
            Self::ReadImage(input) => read::image::run(call, input),
            Self::ListDirectory(input) => read::list::run(call, input),
            Self::GlobFiles(input) => search::glob::run(call, input),
            Self::GrepFiles(input) => search::grep::run(call, input),
            Self::GitStatus(input) => git::status::run(call, input),
            Self::GitDiff(input) => git::diff::run(call, input),
            Self::WriteFile(input) => write::tools::write_file::run(call, input, payload),
            Self::EditFile(input) => write::tools::edit_file::run(call, input),
            Self::ApplyPatch(input) => write::tools::apply_patch::run(call, input, payload),
            Self::MoveFile(input) => write::tools::move_file::run(call, input),
            Self::DeleteFile(input) => write::tools::delete_file::run(call, input),
            Self::DeletePath(input) => write::tools::delete_path::run(call, input),
            Self::WorkspaceOpen(input) => workspace::open::run(call, input),
            Self::WorkspaceIdentity {} => workspace::marker::run(call),
            Self::WorkspaceList(input) => workspace::list::run(call, input),
            Self::WorkspaceCapture(input) => workspace::file::capture(call, input),
            Self::WorkspaceWrite(input) => workspace::file::write(call, input, payload),
            Self::WatchOpen(input) => workspace::watch::open(call, input),
            Self::WatchNext { handle } => workspace::watch::next(call, handle),
            Self::Release { handle } => {
                call.handles.release(handle);
                Ok(Answer::new(&()))
            }
            Self::Worktrees(input) => worktree::run(call, input),
        }
    }
}
