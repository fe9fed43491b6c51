//! Shows how two states of a workspace differ.

use makaio_patch::Mode;
use makaio_patch::diff::count_lines;
use schemars::JsonSchema;
use serde::Serialize;

use super::current::resolve;
use super::hidden::{Sizes, unread_file};
use super::store::{self, Id, Store};
use super::transaction::{OmittedPath, Transaction, omitted_paths};
use super::tree::{Difference, Node, Omission, Trees};
use crate::call::Call;
use crate::error::{Error, IoContext, Reason, Result};
use crate::git::changes::comparison::{Compared, Versions};
use crate::os::{Kind, read_range};
use crate::path::Named;
use crate::scope::{Links, ResolvedPath};
use crate::write::FileAction;

/// A larger file is never held whole, so it has no patch and no counts of lines, and is not merged.
const LARGEST_COMPARED: u64 = 50 << 20;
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

/// The old and the new bytes.
type BothContents = [Option<Vec<u8>>; 2];

/// A file or link.
pub(super) struct Version {
    pub node: Node,
    /// `None` if it is too large to compare.
    pub bytes: Option<Vec<u8>>,
}

impl Transaction<'_> {
    /// Without `to`, it compares with the disk. Unless `is_stat_only`, it also returns the patch.
    pub fn changes(
        &mut self,
        from: &str,
        to: Option<&str>,
        paths: Option<&[Vec<u8>]>,
        is_stat_only: bool,
    ) -> Result<(Changed, String)> {
        let (call, old_root) = (self.call, self.open(from)?.manifest.root);
        let (new_root, mut trees) = match to {
            Some(to) => (self.open(to)?.manifest.root, Trees::new(&self.store)),
            None => {
                let mut current = self.scan(false)?;
                current.add_hidden(
                    old_root,
                    paths,
                    Sizes { largest: self.owner.limits.max_file_size, largest_new: 0 },
                )?;
                (current.root, current.trees)
            }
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
            let new = match (to, new.filter(|node| node.content().is_some())) {
                (None, Some(node)) => on_disk(call, path, node)?,
                _ => stored(&self.store, *new)?,
            };
            let versions = [stored(&self.store, *old)?, new];
            if !is_stat_only && versions.iter().flatten().any(|version| version.bytes.is_none()) {
                skipped.push((path.clone(), Omission::FileTooLarge));
            }
            files.extend(describe(call, path, versions, (!is_stat_only).then_some(&mut patch))?.0);
            call.budget.check_string(patch.len(), 2 * patch.len(), "Pass paths or statOnly.")?;
        }
        Ok((
            Changed { files, patch: "", skipped: omitted_paths(skipped) },
            String::from_utf8(patch).expect("names are quoted, and other content is written as binary"),
        ))
    }
}

/// `None` unless the node is a file or a link.
pub(super) fn stored(store: &Store, node: Option<Node>) -> Result<Option<Version>> {
    let Some((node, id)) = node.zip(node.and_then(Node::content)) else { return Ok(None) };
    Ok(Some(Version { node, bytes: (store.size_of(id)? <= LARGEST_COMPARED).then(|| store.read(id)).transpose()? }))
}

/// The file may have changed again since the scan found `scanned`, and is then given as it is now.
pub(super) fn on_disk(call: &Call, path: &[u8], scanned: Node) -> Result<Option<Version>> {
    let Some(resolved) = resolve(call, path)? else { return Ok(None) };
    if resolved.stat()?.size > LARGEST_COMPARED {
        return Ok(Some(Version { node: scanned, bytes: None }));
    }
    read_version(call, &resolved, scanned)
}

/// `None` if no file or link is there. One that the scan did not read is not read now.
pub(super) fn read_version(call: &Call, path: &ResolvedPath, scanned: Node) -> Result<Option<Version>> {
    let read = || match path.kind() {
        Some(Kind::File) => {
            let (file, stat) = path.open()?;
            if unread_file(&stat)? == scanned {
                return Ok(Some(Version { node: scanned, bytes: None }));
            }
            let bytes =
                (stat.size <= LARGEST_COMPARED).then(|| read_range(&file, 0..stat.size)).transpose().at(path.given())?;
            let whole =
                store::Incoming::File { file: &file, size: stat.size, path: path.given(), cancel: &call.cancel };
            let id = bytes.as_deref().map_or(whole, store::Incoming::Bytes).id()?;
            Ok(Some(Version { node: Node::File { id, permissions: super::capture::permissions(&stat) }, bytes }))
        }
        Some(Kind::Symlink) => {
            let target = path.read_link()?;
            Ok(Some(Version { node: Node::Link { id: Id::of(&target)? }, bytes: Some(target) }))
        }
        _ => Ok(None),
    };
    read().or_else(|error: Error| if error.reason() == Reason::NotFound { Ok(None) } else { Err(error) })
}

/// Sums up one path's change, and adds it to `patch`. `None` if it has none. The bytes are handed back.
pub(super) fn describe(
    call: &Call,
    path: &[u8],
    [old, new]: [Option<Version>; 2],
    patch: Option<&mut Vec<u8>>,
) -> Result<(Option<ChangedFile>, BothContents)> {
    let is_changed = old.as_ref().map(|old| old.node) != new.as_ref().map(|new| new.node);
    let action = match (&old, &new) {
        (None, _) => FileAction::Added,
        (_, None) => FileAction::Deleted,
        _ => FileAction::Updated,
    };
    let summary = |(additions, deletions)| {
        is_changed.then(|| ChangedFile { path: Named::new(path), action, additions, deletions })
    };
    if old.iter().chain(&new).any(|version| version.bytes.is_none()) {
        return Ok((summary((0, 0)), [old, new].map(|side| side?.bytes)));
    }
    let versions = Versions { path, old: old.and_then(for_git), new: new.and_then(for_git) };
    let (context, interrupt) = (versions.are_text().then_some(CONTEXT_LINES), &|| call.cancel.has_fired());
    let lines = |side: &Option<Compared>| side.as_ref().map_or(0, |content| count_lines(&content.bytes));
    let counts = match patch {
        // Git's patches know no permission but the owner's right to execute.
        _ if !versions.differ() => (0, 0),
        Some(patch) => versions.write(patch, context, interrupt)?,
        None if context.is_none() => (0, 0),
        None if matches!(action, FileAction::Updated) => versions.write(&mut Vec::new(), context, interrupt)?,
        None => (lines(&versions.new), lines(&versions.old)),
    };
    Ok((summary(counts), [versions.old, versions.new].map(|side| side.map(|content| content.bytes))))
}

fn for_git(Version { node, bytes }: Version) -> Option<Compared> {
    let mode = match node {
        Node::File { permissions, .. } if cfg!(unix) && permissions & 0o100 != 0 => Mode::Executable,
        Node::File { .. } => Mode::File,
        _ => Mode::Link,
    };
    Some(Compared { mode, bytes: bytes?, id: node.content()?.for_git() })
}
