//! What follows once every step has worked. None of it can be undone, and all of it can be repeated.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io::{self, ErrorKind};

use serde::{Deserialize, Serialize};

use super::disk::{Disk, before_change, without_panic};
use super::step::{remove, rename};
use crate::error::{Code, Error, Reason, Result};
use crate::os::Kind;
use crate::path::AbsPath;
use crate::write::tree::{Tree, TreeCursor, TreeStep};

const MOST_PATHS_NAMED: usize = 10;

#[derive(Deserialize, Serialize)]
pub enum Cleanup<'a> {
    /// A file or link that was set aside.
    Delete {
        path: AbsPath,
    },
    /// Deletes only what `tree` lists. Whatever is left goes back to `origin`.
    DeleteTree {
        path: AbsPath,
        origin: AbsPath,
        tree: Cow<'a, Tree>,
    },
    Prune {
        below: AbsPath,
        levels: usize,
    },
}

impl Cleanup<'_> {
    /// Folders are pruned last, and the deepest first.
    pub fn order(&self) -> Option<Reverse<usize>> {
        if let Self::Prune { below, .. } = self { Some(Reverse(below.len())) } else { None }
    }
}

/// In a repair, a file in a tree stays if it was written after `killed_at`.
pub fn finish(cleanups: &[Cleanup], disk: &mut Disk, killed_at: Option<i128>) -> Result<()> {
    let mut left = Vec::new();
    for cleanup in cleanups {
        match cleanup {
            Cleanup::Delete { path } => {
                if unless_gone(without_panic(|| remove(disk, path, Kind::File))).is_err() {
                    left.push(path.shown());
                }
            }
            Cleanup::DeleteTree { path, origin, tree } => delete_tree(disk, path, origin, tree, killed_at)?,
            Cleanup::Prune { below, levels } => {
                let mut folder = below.clone();
                for _ in 0..*levels {
                    folder.pop();
                    if unless_gone(without_panic(|| remove(disk, &folder, Kind::Directory))).is_err() {
                        break;
                    }
                }
            }
        }
    }
    if left.is_empty() {
        return Ok(());
    }
    let message = format!("The changes were made, but removed files remain under these names: {}.", left.join(", "));
    Err(Error::new(Code::ExecutionError, Reason::OutcomeUnknown, message).with("files", left))
}

fn unless_gone(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn delete_tree(disk: &mut Disk, path: &AbsPath, origin: &AbsPath, tree: &Tree, killed_at: Option<i128>) -> Result<()> {
    // Each entry that stays, relative to the tree, with the cause.
    let mut left: Vec<(Vec<u8>, io::Error)> = Vec::new();
    let emptied = TreeCursor::at(&mut disk.folders, path).and_then(|cursor| empty(cursor, tree, killed_at, &mut left));
    if let Err(error) = unless_gone(emptied.and_then(|()| without_panic(|| remove(disk, path, Kind::Directory)))) {
        left.push((Vec::new(), error));
    }
    let Some((first, cause)) = left.first() else { return Ok(()) };
    let top = if path == origin || rename(disk, path, origin).is_ok() { origin } else { path };
    let cause = Error::io(cause, &top.join(first));
    let named: Vec<String> = left.iter().take(MOST_PATHS_NAMED).map(|(entry, _)| top.join(entry).to_string()).collect();
    let message =
        format!("{} The rest was deleted, and {} entries are left: {}.", cause.message, left.len(), named.join(", "));
    Err(Error::new(cause.code, Reason::PartlyDeleted, message).at(origin).with("left", named))
}

/// Goes on past an entry that cannot be deleted.
fn empty(
    mut cursor: TreeCursor,
    tree: &Tree,
    killed_at: Option<i128>,
    left: &mut Vec<(Vec<u8>, io::Error)>,
) -> io::Result<()> {
    let top_len = cursor.path().len();
    // How deep the steps are in a folder that could not be entered.
    let mut skipped_depth = 0;
    for step in &tree.steps {
        let delete = |cursor: &TreeCursor, name: &[u8], kind| {
            without_panic(|| before_change().and_then(|()| cursor.dir().remove(name, kind)))
        };
        let (name, outcome) = match step {
            TreeStep::Enter(_) if skipped_depth > 0 => {
                skipped_depth += 1;
                continue;
            }
            TreeStep::Leave if skipped_depth > 0 => {
                skipped_depth -= 1;
                continue;
            }
            TreeStep::Entry(..) if skipped_depth > 0 => continue,
            TreeStep::Enter(name) => (Cow::from(name), cursor.enter(name).inspect_err(|_| skipped_depth = 1)),
            TreeStep::Entry(name, _) if killed_at.is_some_and(|moment| was_written_after(&cursor, name, moment)) => {
                (Cow::from(name), Err(io::Error::other("it has been changed since, so it was left alone")))
            }
            TreeStep::Entry(name, kind) => (Cow::from(name), delete(&cursor, name, *kind)),
            TreeStep::Leave => {
                let name = cursor.leave()?;
                let outcome = delete(&cursor, &name, Kind::Directory);
                (Cow::from(name), outcome)
            }
        };
        if let Err(error) = unless_gone(outcome) {
            left.push((cursor.path().join(&name).after(top_len).to_vec(), error));
        }
    }
    Ok(())
}

/// Deleting another link to a file moves only its change time, and a modification time may be set ahead.
fn was_written_after(cursor: &TreeCursor, name: &[u8], moment: i128) -> bool {
    cursor.dir().stat(name).is_ok_and(|stat| stat.modified.min(stat.changed) > moment)
}
