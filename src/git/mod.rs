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

#[derive(Clone, Copy, PartialEq)]
pub struct Blob {
    pub mode: Mode,
    pub id: ObjectId,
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
