//! Shows how two states of a workspace differ.

use makaio_patch::Mode;
use makaio_patch::diff::count_lines;
use schemars::JsonSchema;
use serde::Serialize;

use super::store::Id;
use super::transaction::{OmittedPath, Transaction, omitted_paths};
use super::tree::{Difference, Node, Omission, Trees};
use crate::call::Call;
use crate::error::{Error, Reason, Result};
use crate::git::changes::comparison::{Content, Versions};
use crate::os::Kind;
use crate::path::Named;
use crate::scope::{Links, ResolvedPath};
use crate::text::read_all;
use crate::write::FileAction;

const CONTEXT_LINES: usize = 3;

#[derive(JsonSchema, Serialize)]
pub struct ChangedFile {
    #[serde(flatten)]
    path: Named,
    action: FileAction,
    additions: usize,
    deletions: usize,
}

#[derive(JsonSchema, Serialize)]
pub struct Changed {
    files: Vec<ChangedFile>,
    patch: &'static str,
    /// Paths that differ, but cannot be compared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<OmittedPath>,
}

/// A file or link with its bytes.
pub(super) type Version = Option<(Node, Vec<u8>)>;

impl Transaction<'_> {
    /// Without `to`, it compares with the disk. Unless `is_stat_only`, it also returns the patch.
    pub fn changes(
        &mut self,
        from: &str,
        to: Option<&str>,
        paths: Option<&[Vec<u8>]>,
        is_stat_only: bool,
    ) -> Result<(Changed, String)> {
        let (call, old_root) = (self.call, self.root_of(self.find(from)?.id)?);
        let (new_root, mut trees) = match to {
            Some(to) => {
                (self.root_of(self.find(to)?.id)?, Trees { store: self.store.clone(), loaded: Default::default() })
            }
            None => self.scan(false).map(|current| (current.root, current.trees))?,
        };
        let mut differences = trees.compare(old_root, new_root, paths, &call.cancel)?;
        // Of what is excluded, only a path that the other side has captured is worth a word.
        let is_shown =
            |node: &Node| node.content().is_some() || node.omission().is_some_and(|why| why != Omission::Excluded);
        differences.retain(|Difference { old, new, .. }| old.iter().chain(new).any(is_shown));
        // A rule that was added since must keep an old secret out of the patch too.
        let named: Vec<_> = differences.iter().map(|difference| (&difference.path[..], false)).collect();
        let admitted = call.scope.admits_below(&call.scope.resolve(b"", Links::Follow)?, &named)?;

        let (mut files, mut patch, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
        for (Difference { path, old, new }, _) in
            differences.iter().zip(admitted).filter(|(_, is_admitted)| *is_admitted)
        {
            call.cancel.check()?;
            if let Some(why) = new.iter().chain(old).find_map(|node| node.omission()) {
                skipped.push((path.clone(), why));
                continue;
            }
            let new = match to {
                None if new.and_then(Node::content).is_some() => on_disk(call, path)?,
                _ => self.stored(*new)?,
            };
            files.extend(describe(call, path, self.stored(*old)?, new, (!is_stat_only).then_some(&mut patch))?.0);
            call.budget.check_string(patch.len(), 2 * patch.len(), "Pass paths or statOnly.")?;
        }
        Ok((
            Changed { files, patch: "", skipped: omitted_paths(skipped) },
            String::from_utf8(patch).expect("names are quoted, and other content is written as binary"),
        ))
    }

    pub(super) fn stored(&self, node: Option<Node>) -> Result<Version> {
        node.and_then(|node| Some((node, node.content()?)))
            .map(|(node, id)| Ok((node, self.store.read(id)?)))
            .transpose()
    }
}

/// The file may have changed again since the scan, and is then given as it is now.
pub(super) fn on_disk(call: &Call, path: &[u8]) -> Result<Version> {
    let resolved = call.scope.resolve_linkless(&call.scope.cwd().join(path))?;
    match resolved.map_or(Ok(None), |resolved| read_version(call, &resolved)) {
        Err(error) if error.reason() == Reason::NotFound => Ok(None),
        read => read,
    }
}

/// `None` if no file or link is there.
pub(super) fn read_version(call: &Call, path: &ResolvedPath) -> Result<Version> {
    Ok(match path.kind() {
        Some(Kind::File) => {
            let (file, stat) = path.open()?;
            let bytes = read_all(call, &file, stat.size, path.given())?;
            Some((Node::File { id: Id::of(&bytes)?, permissions: super::capture::permissions(&stat) }, bytes))
        }
        Some(Kind::Symlink) => {
            let target = path.read_link()?;
            Some((Node::Link { id: Id::of(&target)? }, target))
        }
        _ => None,
    })
}

/// Sums up one path's change, and adds it to `patch`. `None` if it has none. The bytes are handed back.
pub(super) fn describe(
    call: &Call,
    path: &[u8],
    old: Version,
    new: Version,
    patch: Option<&mut Vec<u8>>,
) -> Result<(Option<ChangedFile>, [Vec<u8>; 2])> {
    let is_changed = old.as_ref().map(|old| old.0) != new.as_ref().map(|new| new.0);
    let action = match (&old, &new) {
        (None, _) => FileAction::Added,
        (_, None) => FileAction::Deleted,
        _ => FileAction::Updated,
    };
    let versions = Versions { path, old: old.and_then(for_git), new: new.and_then(for_git) };
    let (context, interrupt) = (versions.are_text().then_some(CONTEXT_LINES), &|| call.cancel.has_fired());
    let lines = |side: &Option<Content>| side.as_ref().map_or(0, |content| count_lines(&content.bytes));
    let (additions, deletions) = match patch {
        // Git's patches know no permission but the owner's right to execute.
        _ if !versions.differ() => (0, 0),
        Some(patch) => versions.write(patch, context, interrupt)?,
        None if context.is_none() => (0, 0),
        None if matches!(action, FileAction::Updated) => versions.write(&mut Vec::new(), context, interrupt)?,
        None => (lines(&versions.new), lines(&versions.old)),
    };
    let file = is_changed.then(|| ChangedFile { path: Named::new(path), action, additions, deletions });
    Ok((file, [versions.old, versions.new].map(|side| side.map(|content| content.bytes).unwrap_or_default())))
}

fn for_git((node, bytes): (Node, Vec<u8>)) -> Option<Content> {
    let mode = match node {
        Node::File { permissions, .. } if cfg!(unix) && permissions & 0o100 != 0 => Mode::Executable,
        Node::File { .. } => Mode::File,
        _ => Mode::Link,
    };
    Some(Content { mode, bytes, id: node.content()?.for_git() })
}

pub(super) fn changed_meanwhile(call: &Call, path: &[u8]) -> Error {
    let path = call.scope.cwd().join(path);
    Error::invalid(Reason::ContentChanged, format!("{path} keeps changing, so nothing was restored. Retry.")).at(&path)
}
