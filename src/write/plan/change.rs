//! One prepared change. Its places are locked, and show what was there when it was prepared.

use std::fs::File;

use crate::error::{Error, Result};
use crate::os::Stat;
use crate::scope::ResolvedPath;

pub enum Change<'a> {
    /// Makes the missing folders too.
    Create {
        resolved: &'a ResolvedPath,
        content: Content<'a>,
    },
    /// In place, through a handle that is open for writing. `old` is the content that `new` was derived from.
    Rewrite {
        resolved: &'a ResolvedPath,
        file: File,
        old: Option<&'a [u8]>,
        new: &'a [u8],
    },
    Append {
        resolved: &'a ResolvedPath,
        file: File,
        bytes: &'a [u8],
    },
    SetPermissions {
        resolved: &'a ResolvedPath,
        file: File,
        permissions: u32,
    },
    /// A file, a link, or a folder that the other changes empty. `was_read` if its content decided the matter.
    Remove {
        resolved: &'a ResolvedPath,
        was_read: bool,
    },
    /// Makes the missing folders too.
    Move {
        from: &'a ResolvedPath,
        to: &'a ResolvedPath,
    },
}

pub enum Content<'a> {
    File { bytes: &'a [u8], permissions: u32 },
    Link { target: &'a [u8] },
}

impl Change<'_> {
    /// The place that must be free.
    pub(super) fn destination(&self) -> Option<&ResolvedPath> {
        match self {
            Self::Create { resolved, .. } | Self::Move { to: resolved, .. } => Some(resolved),
            _ => None,
        }
    }

    /// Checks that the name still leads to the file that the change was prepared for.
    pub(super) fn verify(&self) -> Result<()> {
        let (resolved, was_read) = match self {
            Self::Create { .. } => return Ok(()),
            Self::Rewrite { resolved, old, .. } => (resolved, old.is_some()),
            Self::Remove { resolved, was_read } => (resolved, *was_read),
            Self::Append { resolved, .. }
            | Self::SetPermissions { resolved, .. }
            | Self::Move { from: resolved, .. } => (resolved, false),
        };
        let then = resolved.stat()?;
        let is_same = |now: &Stat| if was_read { *now == then } else { now.id == then.id && now.kind == then.kind };
        match resolved.dir().stat(resolved.name()) {
            Ok(now) if is_same(&now) => Ok(()),
            _ => Err(Error::content_changed(&resolved.given)),
        }
    }
}
