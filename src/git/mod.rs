//! Git's answers, from gix, with no program started and nothing written.
//!
//! `repository` opens what `discovery` found, and `changes` compares its trees, index and files. `status` and `diff`
//! are the two tools.

pub mod changes;
pub mod diff;
mod hunks;
pub mod lfs;
pub mod repository;
pub mod status;

use gix::ObjectId;
use makaio_patch::Mode;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::repository::attributes::{Attributes, Filter};

#[derive(Clone, Copy, PartialEq)]
pub struct Blob {
    pub mode: Mode,
    pub id: ObjectId,
}

/// Whether two modes are of one type, as a file is with or without its executable bit.
fn is_same_type(one: Mode, other: Mode) -> bool {
    one == other || [one, other].iter().all(|mode| matches!(mode, Mode::File | Mode::Executable))
}

#[derive(Clone, Copy, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
    TypeChanged,
    Conflicted,
    Unverified,
}

impl ChangeKind {
    /// For two modes, of which at most one is missing.
    pub fn between(old: Option<Mode>, new: Option<Mode>) -> Self {
        match (old, new) {
            (None, _) => Self::Added,
            (_, None) => Self::Deleted,
            (Some(old), Some(new)) if is_same_type(old, new) => Self::Modified,
            _ => Self::TypeChanged,
        }
    }
}
