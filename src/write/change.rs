//! One prepared change. Its places are locked, and show what was there when it was prepared.

use std::fs::File;

use crate::error::{Error, Result};
use crate::scope::{Place, Stat};

pub enum Change<'a> {
    /// Makes the missing folders too.
    Create {
        place: &'a Place,
        content: Content<'a>,
    },
    /// In place, through a handle that is open for writing. `old` is the content that `new` was derived from.
    Rewrite {
        place: &'a Place,
        file: File,
        old: Option<&'a [u8]>,
        new: &'a [u8],
    },
    Append {
        place: &'a Place,
        file: File,
        bytes: &'a [u8],
    },
    SetPermissions {
        place: &'a Place,
        file: File,
        permissions: u32,
    },
    /// A file, a link, or a folder that the other changes empty. `was_read` if its content decided the matter.
    Remove {
        place: &'a Place,
        was_read: bool,
    },
    /// Makes the missing folders too.
    Move {
        from: &'a Place,
        to: &'a Place,
    },
}

pub enum Content<'a> {
    File { bytes: &'a [u8], permissions: u32 },
    Link { target: &'a [u8] },
}

impl Change<'_> {
    /// The place that must be free.
    pub(super) fn destination(&self) -> Option<&Place> {
        match self {
            Self::Create { place, .. } | Self::Move { to: place, .. } => Some(place),
            _ => None,
        }
    }

    /// Checks that the name still leads to the file that the change was prepared for.
    pub(super) fn verify(&self) -> Result<()> {
        let (place, was_read) = match self {
            Self::Create { .. } => return Ok(()),
            Self::Rewrite { place, old, .. } => (place, old.is_some()),
            Self::Remove { place, was_read } => (place, *was_read),
            Self::Append { place, .. } | Self::SetPermissions { place, .. } | Self::Move { from: place, .. } => {
                (place, false)
            }
        };
        let then = place.stat()?;
        let is_same = |now: &Stat| if was_read { *now == then } else { now.id == then.id && now.kind == then.kind };
        match place.dir().stat(place.name()) {
            Ok(now) if is_same(&now) => Ok(()),
            _ => Err(Error::content_changed(&place.given)),
        }
    }
}
