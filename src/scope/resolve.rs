//! Follows a path name by name on folder handles, so that the place checked is the place used.

#![allow(clippy::disallowed_methods, reason = "this is where paths become handles")]

use std::fs::File;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use super::ResolvedPath;
use super::bounds::Bounds;
use crate::error::{Error, IoContext, Reason, Result};
use crate::os::{self, Access, Dir, Kind};
use crate::path::{self, AbsPath};

/// Linux's own limit. Retries after a name changed under us count too.
const MOST_LINKS: usize = 40;

/// What to do when the last name is a link. Links before it are always followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    Follow,
    Keep,
}

/// A position in the tree and the names still to go, last first.
struct Cursor {
    dir: Arc<Dir>,
    real: AbsPath,
    ahead: Vec<Vec<u8>>,
}

impl Cursor {
    fn prepend(&mut self, relative: &[u8]) {
        self.ahead.extend(path::segments(relative).rev().map(<[u8]>::to_vec));
    }
}

impl Bounds {
    /// The handle and the path from which the first `len` bytes of `given` can be opened in one step.
    /// If the kernel meets no link on that way, `given` is its own real path, and so is known to be in bounds.
    fn shortcut<'a>(&self, given: &'a AbsPath, len: usize) -> Option<(Option<&Dir>, &'a [u8])> {
        if !self.plainly_contains(given) {
            return None;
        }
        match &self.workspace {
            None => Some((None, &given.bytes()[..len])),
            // The parent of the workspace itself cannot be reached from its handle.
            Some(workspace) if len < workspace.directory.len() => None,
            Some(workspace) => {
                Some((Some(&workspace.dir), given.bytes().get(workspace.directory.len() + 1..len).unwrap_or(b".")))
            }
        }
    }

    /// Opens a path that holds no link in one system call. `None` if that cannot be done, for whatever cause.
    pub(super) fn open_linkless(&self, given: &AbsPath) -> Option<File> {
        let (base, path) = self.shortcut(given, given.len())?;
        os::open_linkless(base, path, Access::Read)
    }

    /// Finds where a path leads inside the bounds. No deny rule has been asked yet.
    pub(super) fn locate(&self, given: AbsPath, links: Links) -> Result<ResolvedPath> {
        let parent = self.shortcut(&given, given.parent_len());
        let cursor = match parent.and_then(|(base, path)| os::open_linkless_dir(base, path, Access::Traverse)) {
            Some(dir) => Cursor { dir: Arc::new(dir), real: given.parent(), ahead: vec![given.name().to_vec()] },
            None => self.start(&given, Vec::new(), &given)?,
        };
        self.follow(cursor, given, links)
    }

    /// Finds where the link `name` leads, starting at the folder that holds it.
    pub(super) fn locate_link(
        &self,
        dir: &Arc<Dir>,
        folder: &AbsPath,
        name: &[u8],
        given: AbsPath,
    ) -> Result<ResolvedPath> {
        self.follow(Cursor { dir: dir.clone(), real: folder.clone(), ahead: vec![name.to_vec()] }, given, Links::Follow)
    }

    /// A trail to `path` from the workspace's handle, or else from the root.
    fn start(&self, path: &AbsPath, ahead: Vec<Vec<u8>>, given: &AbsPath) -> Result<Cursor> {
        let (dir, real) = match &self.workspace {
            Some(workspace) if workspace.directory.holds(path) => (workspace.dir.clone(), workspace.directory.clone()),
            _ => {
                let root = AbsPath::parse(&path.root().bytes().to_ascii_uppercase())?;
                // Merely opening a network share sends credentials to it.
                if root.len() > 2
                    && self.is_restricted()
                    && !self.named_folders().any(|folder| folder.root().bytes().eq_ignore_ascii_case(root.bytes()))
                {
                    return Err(self.outside(given));
                }
                (Arc::new(Dir::open_root(&root).map_err(|error| self.stuck(&error, &root, given))?), root)
            }
        };
        let rest = path.after(real.len());
        let mut cursor = Cursor { dir, real, ahead };
        cursor.prepend(rest);
        Ok(cursor)
    }

    /// Takes one name at a time. Each is opened on the handle of the folder before it and never through a link, so
    /// `cursor.real` is always where the handle really is. A link is read, and its target takes its place among the
    /// names ahead. The way may leave the bounds: only where it ends is checked.
    fn follow(&self, mut cursor: Cursor, given: AbsPath, links: Links) -> Result<ResolvedPath> {
        let (mut detours, mut via) = (0, Vec::new());
        loop {
            // The held handle is the workspace, whatever folder has taken its name since.
            if let Some(workspace) = self.workspace.as_ref().filter(|workspace| workspace.directory == cursor.real) {
                cursor.dir = workspace.dir.clone();
            }
            let Some(name) = cursor.ahead.pop() else {
                let found = os::stat_file(cursor.dir.as_file());
                return self.arrive(cursor, None, found, given, via);
            };
            if name == b".." {
                cursor = self.climb(cursor, &given)?;
                continue;
            }
            let is_last = cursor.ahead.is_empty();
            let entered = (!is_last).then(|| cursor.dir.open_dir(&name, Access::Traverse));
            let refusal = match entered {
                Some(Ok(next)) => {
                    let stored =
                        cursor.dir.stored_name(name).map_err(|error| self.stuck(&error, &cursor.real, &given))?;
                    cursor.real.push(&stored);
                    cursor.dir = Arc::new(next);
                    continue;
                }
                other => other.and_then(io::Result::err),
            };
            // The name is the last, or could not be entered. Its stat tells a link from a dead end.
            let found = cursor.dir.stat(&name);
            let kind = found.as_ref().ok().map(|stat| stat.kind);
            let is_link = kind == Some(Kind::Symlink) && (!is_last || links == Links::Follow);
            // It was no folder a moment ago and is one now, so the step is tried again.
            let was_swapped = kind == Some(Kind::Directory)
                && refusal.as_ref().is_some_and(|error| error.kind() != ErrorKind::PermissionDenied);
            if !is_link && !was_swapped {
                let name = match kind {
                    Some(_) => {
                        cursor.dir.stored_name(name).map_err(|error| self.stuck(&error, &cursor.real, &given))?
                    }
                    None => name,
                };
                return self.arrive(cursor, Some(name), refusal.map_or(found, Err), given, via);
            }
            detours += 1;
            if detours > MOST_LINKS {
                let error = refusal.filter(|_| was_swapped).unwrap_or(io::Error::other("too many levels of links"));
                return Err(self.stuck(&error, &cursor.real.join(&name), &given));
            }
            match cursor.dir.read_link(&name) {
                Ok(target) => {
                    via.push(cursor.real.join(&name));
                    let target = path::with_forward_slashes(&target);
                    let (root, rest) = cursor.real.split_root(&target);
                    cursor.prepend(rest);
                    if let Some(root) = root {
                        cursor = self.start(&root, cursor.ahead, &given)?;
                    }
                }
                // It is no link any more.
                Err(_) => cursor.ahead.push(name),
            }
        }
    }

    /// Goes up by starting again from the top: the handle's own `..` may have been moved elsewhere.
    fn climb(&self, mut cursor: Cursor, given: &AbsPath) -> Result<Cursor> {
        loop {
            // Coming back out of a folder beyond the scope would tell that it exists.
            if !self.contains(&cursor.real) && !self.roots().any(|root| cursor.real.holds(root)) {
                return Err(self.outside(given));
            }
            cursor.real.pop();
            if cursor.ahead.pop_if(|name| name == b"..").is_none() {
                return self.start(&cursor.real, cursor.ahead, given);
            }
        }
    }

    /// Ends the way at `name`, or at the cursor's own folder. Names still ahead lie below something that is missing.
    fn arrive(
        &self,
        cursor: Cursor,
        name: Option<Vec<u8>>,
        found: io::Result<os::Stat>,
        given: AbsPath,
        via: Vec<AbsPath>,
    ) -> Result<ResolvedPath> {
        let Cursor { mut dir, mut real, ahead } = cursor;
        let mut reached = real.len();
        real.push(&name.unwrap_or_default());
        let first_missing_is_in_scope = self.contains(&real);
        // As for the kernel, there is no way back up out of a folder that does not exist.
        if ahead.iter().any(|name| name == b"..") {
            return Err(self.stuck(&ErrorKind::NotFound.into(), &real, &given));
        }
        ahead.iter().rev().for_each(|name| real.push(name));
        // A root that does not exist yet may be made, but not the folders above it.
        if !first_missing_is_in_scope {
            return Err(if self.contains(&real) {
                Error::io(&ErrorKind::NotFound.into(), &given)
            } else {
                self.outside(&given)
            });
        }
        if !self.contains(&real) {
            return Err(self.outside(&given));
        }
        if let Some(workspace) = self.workspace.as_ref().filter(|workspace| workspace.directory == real) {
            dir = workspace.dir.clone();
            reached = real.len();
        }
        Ok(ResolvedPath {
            found: found.at(&given),
            given,
            real,
            dir: Some(dir),
            reached,
            via,
            workspace: self.workspace.clone(),
        })
    }

    /// The cause, if it lies in scope. Otherwise the same answer as for any path outside.
    fn stuck(&self, error: &io::Error, at: &AbsPath, given: &AbsPath) -> Error {
        let error = Error::io(error, given);
        // A lack of handles stops the way before any name is looked up, so it tells nothing.
        if self.contains(at) || error.reason() == Reason::TooManyOpenFiles { error } else { self.outside(given) }
    }
}
