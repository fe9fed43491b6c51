//! Git's answers, from gix, with no program started and nothing written.
//!
//! `repository` opens what `discovery` found, and `changes` compares its trees, index and files. `status` and `diff`
//! are the two tools.

pub mod changes;
pub mod diff;
pub mod repository;
pub mod status;

use gix::ObjectId;
use makaio_patch::Mode;

pub use self::repository::attributes::{Attributes, Filter};
use crate::error::{Code, Error};

#[derive(Clone, Copy, PartialEq)]
pub struct Blob {
    pub mode: Mode,
    pub id: ObjectId,
}

pub fn unsupported(problem: impl std::fmt::Display) -> Error {
    Error::new(Code::ExecutionError, "git_unsupported", format!("{problem}. Use git itself for this repository."))
}

/// Whether two modes are of one type, as a file is with or without its executable bit.
fn is_same_type(one: Mode, other: Mode) -> bool {
    one == other || [one, other].iter().all(|mode| matches!(mode, Mode::File | Mode::Executable))
}

/// Git's word for a change between two modes, of which at most one is missing.
pub fn change_kind(old: Option<Mode>, new: Option<Mode>) -> &'static str {
    match (old, new) {
        (None, _) => "added",
        (_, None) => "deleted",
        (Some(old), Some(new)) if is_same_type(old, new) => "modified",
        _ => "type_changed",
    }
}

/// Whether `content` is the blob whose id, under either hash, starts with `hex`.
pub fn blob_id_starts_with(content: &[u8], hex: &[u8]) -> bool {
    let id_under = |hash| gix::objs::compute_hash(hash, gix::objs::Kind::Blob, content);
    let kinds = [gix::hash::Kind::Sha1, gix::hash::Kind::Sha256];
    hex.len() >= 4
        && kinds.into_iter().any(|hash| id_under(hash).is_ok_and(|id| id.to_string().as_bytes().starts_with(hex)))
}
