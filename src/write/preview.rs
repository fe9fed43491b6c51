//! Shows what a plan would change, and names exactly that change by a token.
//!
//! The token is a hash of the real paths and of the content before and after. It holds no time and no file identity,
//! so a touch does not change it, and any process arrives at the same one.

use std::fs::File;

use makaio_patch::diff::{Diff, write_names};
use schemars::JsonSchema;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::plan::{Bytes, Change, Content, Plan};
use super::tree::{Tree, TreeCursor, TreeStep};
use crate::answer::Answer;
use crate::call::Call;
use crate::error::{Error, IoContext, Result};
use crate::json::{is_false, json_len};
use crate::os::{Access, Dir, Kind, stat_file};
use crate::path::AbsPath;
use crate::scope::{WritableFolders, WritablePath};
use crate::text::{Document, LineCounter, hex, read_chunks};

const CONTEXT_LINES: usize = 3;
/// A larger file is hashed and counted, but not held.
const LARGEST_COMPARED: u64 = 64 << 20;
/// Under a budget, so many bytes of patches are held until it is known which of them fit.
const MOST_HELD: usize = 64 << 20;
const WAY_OUT: &str = "Set maxResponseBytes, and the preview is cut to fit.";

#[derive(JsonSchema, Serialize)]
pub struct Preview {
    files: Vec<PreviewFile>,
    /// Pass it as `constraints.expectedPreview` to commit exactly this change.
    token: String,
    /// Files or patches were left out. The token still covers the whole change.
    #[serde(skip_serializing_if = "is_false")]
    truncated: bool,
}

#[derive(JsonSchema, Serialize)]
struct PreviewFile {
    #[serde(flatten)]
    summary: FileSummary,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
}

/// What happens to one file.
#[derive(JsonSchema, Serialize)]
pub struct FileSummary {
    pub path: String,
    pub action: FileAction,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    pub additions: usize,
    pub deletions: usize,
}

#[derive(Clone, Copy, JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileAction {
    Added,
    Updated,
    Deleted,
    Moved,
}

pub fn token(call: &Call, plan: &mut Plan) -> Result<String> {
    Ok(Reader::read(call, plan, false)?.token)
}

pub fn describe(call: &Call, plan: &mut Plan) -> Result<Answer<Preview>> {
    let Preview { mut files, token, truncated } = Reader::read(call, plan, true)?;
    let mut preview = Preview { files: Vec::new(), token, truncated: true };
    let is_cut = call.budget.cut_with_patches(&mut files, &preview, |file| &mut file.patch)?;
    preview.files = files;
    preview.truncated = truncated || is_cut;
    call.budget.fit_large(&preview, WAY_OUT)
}

/// The name that a diff gives a file: relative to the working folder, or else to the root.
pub fn name_in_diff<'a>(call: &Call, path: &'a AbsPath) -> &'a [u8] {
    let cwd = call.scope.cwd();
    path.after(if cwd.holds(path) { cwd.len() } else { path.root().len() })
}

struct Reader<'a> {
    call: &'a Call,
    plan: &'a Plan,
    folders: WritableFolders,
    hasher: Sha256,
    /// Whether anything but the token is wanted.
    describes: bool,
    files: Vec<PreviewFile>,
    /// The bytes of JSON in their patches.
    held: usize,
    is_cut: bool,
}

/// What is on the disk at one path.
#[derive(Default)]
struct Stored {
    /// `None` if it is not held.
    bytes: Option<Vec<u8>>,
    lines: usize,
}

impl<'a> Reader<'a> {
    fn read(call: &'a Call, plan: &'a mut Plan, describes: bool) -> Result<Preview> {
        let folders = WritableFolders::take(plan.paths_mut());
        let mut reader =
            Self { call, plan, folders, hasher: Sha256::new(), describes, files: Vec::new(), held: 0, is_cut: false };
        reader.plan.changes.iter().try_for_each(|change| reader.add(change))?;
        Ok(Preview { files: reader.files, token: hex(&reader.hasher.finalize()), truncated: reader.is_cut })
    }

    fn add(&mut self, change: &Change) -> Result<()> {
        use FileAction::{Added, Deleted, Moved, Updated};
        let path = change.path();
        let given = path.given();
        let mut hash = |kind: &str, details: &[&[u8]]| {
            hash_fields(&mut self.hasher, &[kind.as_bytes(), path.real().bytes()]);
            hash_fields(&mut self.hasher, details);
        };
        match change {
            Change::Create { content, .. } => {
                let (kind, bytes, permissions) = match content {
                    Content::File { bytes, permissions } => ("create", bytes, *permissions),
                    Content::Stored(file) => ("stored", &Bytes::new(file.hash.to_le_bytes().into()), file.permissions),
                    Content::Folder { permissions, .. } => ("folder", &Bytes::default(), *permissions),
                    Content::DurableFile { bytes } => ("create", bytes, 0o666),
                    Content::Link { target, .. } => ("link", target, 0),
                };
                hash(kind, &[bytes, &permissions.to_le_bytes()]);
                self.show(given, Added, None, Stored { bytes: Some(Vec::new()), lines: 0 }, bytes)
            }
            Change::Update { to, rewrite, permissions, .. } => {
                let destination = to.as_ref().map_or(&[][..], |to| to.real().bytes());
                let mode = permissions.unwrap_or(u32::MAX).to_le_bytes();
                let new = rewrite.as_ref().map(|rewrite| &rewrite.new[..]);
                hash(if new.is_some() { "rewrite" } else { "keep" }, &[destination, &mode, new.unwrap_or_default()]);
                let old = match rewrite.as_ref().and_then(|rewrite| rewrite.old.as_ref()) {
                    // These are the very bytes that the commit will check for.
                    Some(old) => {
                        hash_fields(&mut self.hasher, &[old]);
                        Stored { bytes: self.describes.then(|| old.to_vec()), lines: 0 }
                    }
                    None => self.stored(path, new.is_some())?,
                };
                let (shown, action, from) =
                    to.as_ref().map_or((given, Updated, None), |to| (to.given(), Moved, Some(given)));
                match new {
                    Some(new) => self.show(shown, action, from, old, new),
                    None => self.list(shown, action, from, 0),
                }
            }
            Change::Append { bytes, .. } => {
                hash("append", &[bytes]);
                let old = self.stored(path, true)?;
                let new = [old.bytes.as_deref().unwrap_or_default(), bytes].concat();
                self.show(given, Updated, None, Stored { lines: 0, ..old }, &new)
            }
            Change::Remove { .. } => {
                hash("remove", &[]);
                let old = self.stored(path, true)?;
                self.show(given, Deleted, None, old, b"")
            }
            Change::RemoveTree { tree, .. } => {
                hash("remove tree", &[]);
                let lines = self.hash_tree(path, Some(tree))?;
                if lines.is_empty() {
                    return self.list(given, Deleted, None, 0);
                }
                let mut lines = lines.into_iter();
                tree.for_each(|folder, name, kind| match kind {
                    Kind::Directory => Ok(()),
                    _ => self.list(&given.join(folder).join(name), Deleted, None, lines.next().unwrap_or_default()),
                })
            }
            Change::Prune { .. } => Ok(()),
        }
    }

    /// Hashes what is at `path`, and holds it if `is_compared`.
    fn stored(&mut self, path: &WritablePath, is_compared: bool) -> Result<Stored> {
        let kind = path.stat()?.kind;
        if kind == Kind::Directory {
            return self.hash_tree(path, None).map(|_| Stored { bytes: Some(Vec::new()), lines: 0 });
        }
        let dir = self.folders.open(&path.real().parent()).at(path.given())?;
        hash_entry(self.call, &mut self.hasher, (&dir, path.name(), kind), is_compared && self.describes, path.given())
    }

    /// Returns the number of lines in each entry that is not a folder.
    fn hash_tree(&mut self, top: &WritablePath, known: Option<&Tree>) -> Result<Vec<usize>> {
        let (call, given) = (self.call, top.given());
        let mut cursor = TreeCursor::at(&mut self.folders, top.real()).at(given)?;
        let read = known.is_none().then(|| Tree::read(&mut cursor, |_| Ok(()))).transpose().at(given)?;
        let mut lines = Vec::new();
        for step in known.or(read.as_ref()).iter().flat_map(|tree| &tree.steps) {
            call.cancel.check()?;
            match step {
                TreeStep::Entry(name, kind) => {
                    hash_fields(&mut self.hasher, &[b"entry", name]);
                    lines.push(hash_entry(call, &mut self.hasher, (cursor.dir(), name, *kind), false, given)?.lines);
                }
                TreeStep::Enter(name) => {
                    hash_fields(&mut self.hasher, &[b"enter", name]);
                    cursor.enter(name).at(given)?;
                }
                TreeStep::Leave => {
                    hash_fields(&mut self.hasher, &[b"leave"]);
                    cursor.leave().at(given)?;
                }
            }
        }
        Ok(lines)
    }

    fn list(&mut self, path: &AbsPath, action: FileAction, from: Option<&AbsPath>, deletions: usize) -> Result<()> {
        if self.describes {
            let summary =
                FileSummary { path: path.shown(), action, from: from.map(AbsPath::shown), additions: 0, deletions };
            self.files.push(PreviewFile { summary, patch: None });
        }
        self.call.cancel.check()
    }

    /// Lists a file with its patch. Content that is not text has neither a patch nor lines.
    fn show(
        &mut self,
        path: &AbsPath,
        action: FileAction,
        from: Option<&AbsPath>,
        old: Stored,
        new: &[u8],
    ) -> Result<()> {
        self.list(path, action, from, 0)?;
        let Some(file) = self.files.last_mut() else { return Ok(()) };
        let decode = |bytes| Document::decode(bytes, self.plan.encoding, path).ok();
        let Some(old_bytes) = &old.bytes else {
            file.summary.deletions = old.lines;
            file.summary.additions = LineCounter::of(new);
            self.is_cut = true;
            return Ok(());
        };
        let (Some(old), Some(new)) = (decode(old_bytes), decode(new)) else { return Ok(()) };
        let diff = Diff::new(old.text.as_bytes(), new.text.as_bytes(), &|| self.call.cancel.has_fired());
        let diff = diff.map_err(|_| Error::aborted())?;
        file.summary.additions = diff.additions;
        file.summary.deletions = diff.deletions;
        if diff.is_empty() {
            return Ok(());
        }
        let (budget, held) = (&self.call.budget, self.held);
        let may_fit = |len: usize| match budget.response_bytes {
            Some(most) => Ok(len <= most && held + len <= most.max(MOST_HELD)),
            None => budget.check_string(held + len, 2 * (held + len), WAY_OUT).map(|()| true),
        };
        // Each line also has a sign.
        if may_fit(diff.changed_len() + diff.additions + diff.deletions)? {
            let (mut patch, name) = (Vec::new(), name_in_diff(self.call, path));
            write_names(&mut patch, name, !matches!(action, FileAction::Added), !matches!(action, FileAction::Deleted));
            diff.write_hunks(&mut patch, CONTEXT_LINES);
            let patch = String::from_utf8_lossy(&patch);
            let len = json_len(&patch);
            if may_fit(len)? {
                self.held += len;
                file.patch = Some(patch.into_owned());
            }
        }
        self.is_cut |= file.patch.is_none();
        Ok(())
    }
}

/// Each field is hashed with its length, so that no two lists give the same bytes.
fn hash_fields(hasher: &mut Sha256, fields: &[&[u8]]) {
    for field in fields {
        hasher.update((field.len() as u64).to_le_bytes());
        hasher.update(field);
    }
}

fn hash_entry(
    call: &Call,
    hasher: &mut Sha256,
    (dir, name, kind): (&Dir, &[u8], Kind),
    is_held: bool,
    blamed: &AbsPath,
) -> Result<Stored> {
    let file = (kind == Kind::File).then(|| dir.open(name, Access::Read).ok()).flatten();
    match (kind, file) {
        (_, Some(file)) => hash_file(call, hasher, &file, is_held, blamed),
        (Kind::Symlink, _) => {
            hash_fields(hasher, &[b"link", &dir.read_link(name).at(blamed)?]);
            Ok(Stored { bytes: Some(Vec::new()), lines: 0 })
        }
        // Without its content, its size and time are all that there is to go by.
        _ => {
            let stat = dir.stat(name).at(blamed)?;
            hash_fields(hasher, &[b"unread", &stat.size.to_le_bytes(), &stat.modified.to_le_bytes()]);
            Ok(Stored::default())
        }
    }
}

fn hash_file(call: &Call, hasher: &mut Sha256, file: &File, is_held: bool, blamed: &AbsPath) -> Result<Stored> {
    let size = stat_file(file).at(blamed)?.size;
    let mut bytes = (is_held && size <= LARGEST_COMPARED.min(call.scope.max_file_size())).then(Vec::new);
    let (mut own, mut counter) = (Sha256::new(), LineCounter::default());
    read_chunks(call, file, size, blamed, |chunk, _| {
        own.update(chunk);
        counter.add(chunk);
        bytes.iter_mut().for_each(|bytes| bytes.extend_from_slice(chunk));
        Ok(chunk.len())
    })?;
    hash_fields(hasher, &[b"file", &own.finalize()]);
    Ok(Stored { bytes, lines: counter.lines() })
}
