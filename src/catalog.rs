//! Every operation, by the name under which JS calls it.

use crate::dispatch::{Declaration, changing, running};
use crate::workspace::checkpoints::{self, OnStore};
use crate::write::tools;
use crate::{git, read, replace, search, workspace, worktree};

pub const OPERATIONS: &[Declaration] = &[
    running::<read::file::ReadFile>("read_file"),
    running::<read::page::ReadPage>("read_page"),
    running::<read::image::ReadImage>("read_image"),
    running::<read::list::ListDirectory>("list_directory"),
    running::<search::glob::GlobFiles>("glob_files"),
    running::<search::grep::GrepFiles>("grep_files"),
    running::<search::find::FindFiles>("find_files"),
    running::<git::status::GitStatus>("git_status"),
    running::<git::diff::GitDiff>("git_diff"),
    changing::<tools::write_file::WriteFile>("write_file"),
    changing::<tools::edit_file::EditFile>("edit_file"),
    changing::<tools::apply_patch::ApplyPatch>("apply_patch"),
    changing::<replace::ReplaceInFiles>("replace_in_files"),
    changing::<tools::move_file::MoveFile>("move_file"),
    changing::<tools::delete_file::DeleteFile>("delete_file"),
    changing::<tools::delete_path::DeletePath>("delete_path"),
    running::<workspace::open::Open>("workspace_open"),
    changing::<workspace::marker::PrepareIdentity>("workspace_identity"),
    running::<workspace::list::List>("workspace_list"),
    running::<workspace::capture::Capture>("workspace_capture"),
    changing::<workspace::write::Write>("workspace_write"),
    changing::<tools::apply_patch::ApplyPatch<true>>("workspace_patch"),
    running::<OnStore<checkpoints::Create>>("checkpoint_create"),
    running::<OnStore<checkpoints::List>>("checkpoint_list"),
    running::<OnStore<checkpoints::Changes>>("checkpoint_changes"),
    running::<OnStore<checkpoints::TakeBack>>("checkpoint_take_back"),
    running::<OnStore<checkpoints::Forget>>("checkpoint_forget"),
    running::<checkpoints::Progress>("checkpoint_progress"),
    running::<workspace::index::Open>("index_open"),
    running::<workspace::index::Build>("index_build"),
    running::<workspace::index::Status>("index_status"),
    running::<workspace::watch::Open>("watch_open"),
    running::<workspace::watch::Next>("watch_next"),
    running::<workspace::open::Release>("release"),
    running::<worktree::List>("worktree_list"),
    running::<worktree::Create>("worktree_create"),
    running::<worktree::Reopen>("worktree_reopen"),
    running::<worktree::Capture>("worktree_capture"),
    running::<worktree::Remove>("worktree_remove"),
];
