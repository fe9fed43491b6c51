//! One walk of a workspace, which finds what each entry holds and reads only those that may have changed.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};

use flate2::Compression;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::capture::{self, Captured};
use super::memo::{COST_OF_OPENING, Known, Memo, stamp};
use super::metadata::FolderMetadata;
use super::selection::Selection;
use super::store::{Encoder, Id, Incoming, Intake, Store, looks_like_store};
use super::tree::{self, Node, Omission, Trees, join};
use crate::call::Call;
use crate::discovery::{Layout, is_inner_worktree};
use crate::error::{Error, IoContext, Result};
use crate::index::Snapshot;
use crate::os::{Kind, Stat};
use crate::path::AbsPath;
use crate::scope::{Links, is_git_name, is_version_control_name};
use crate::walk::{self, Choice, Entry, Folder, LinkPolicy, Listing, Visitor};
use crate::write::is_temporary_name;

pub struct Request<'a> {
    pub call: &'a Call,
    pub store: &'a Store,
    /// Without it, nothing is stored.
    pub intake: Option<&'a Intake>,
    pub memo: &'a Memo,
    /// A larger file is left out.
    pub largest: u64,
    /// Counts the files that were looked at.
    pub progress: &'a AtomicU64,
}

pub struct Scanned {
    pub root: Arc<Known>,
    /// The others are as the memo has them.
    pub visited: HashMap<Vec<u8>, Arc<Known>>,
    /// What it read that a later scan need not read, in bytes.
    pub work: u64,
}

impl Scanned {
    /// They can read the folders that were visited, stored or not.
    pub fn trees(&self, store: &Store) -> Trees {
        let loaded = self.visited.values().map(|known| (known.id, known.entries.clone())).collect();
        Trees {
            store: store.clone(),
            loaded,
            metadata: self.visited.values().map(|known| known.metadata.clone()).collect(),
        }
    }
}

struct Scan<'a> {
    request: Request<'a>,
    root: &'a AbsPath,
    /// Whether the store has all that the memo knows.
    is_memo_stored: bool,
    /// Each comes after the folder that holds it.
    drafts: Mutex<Vec<Arc<Draft>>>,
    /// The subfolders that were wanted but not entered. `None` for one that is gone.
    unentered: Mutex<HashMap<Vec<u8>, Option<Node>>>,
    work: AtomicU64,
}

/// An entry's node, stamp and inode. `None` if it is gone.
type Found = Option<(Node, u64, u64)>;

/// A folder whose entries are being looked at.
struct Draft {
    path: Vec<u8>,
    permissions: u32,
    listing: Arc<Listing>,
    /// For each entry of the listing, once it was looked at.
    found: Box<[OnceLock<Found>]>,
    snapshot: Weak<Snapshot>,
    context: u64,
    lists: u64,
}

struct State<'a> {
    path: Vec<u8>,
    selection: Selection,
    /// The fingerprint of the folder above's selection, and once it is entered, of its own.
    context: u64,
    known: Option<&'a Arc<Known>>,
    /// `None` in a folder that is left out after all.
    draft: Option<Arc<Draft>>,
}

#[derive(Default)]
struct Worker {
    scratch: Vec<u8>,
    encoder: Option<Encoder>,
}

pub fn scan(request: Request) -> Result<Scanned> {
    let Request { call, memo, .. } = request;
    request.progress.store(0, Relaxed);
    let root = call.scope.resolve(b"", Links::Follow)?;
    let scan = Scan {
        is_memo_stored: memo.is_stored_in(request.store),
        request,
        root: root.real(),
        drafts: Mutex::default(),
        unentered: Mutex::default(),
        work: AtomicU64::new(0),
    };
    // A repository at the root itself is met on entering, like a nested one.
    let outer = match crate::discovery::has_dot_git(root.real()) {
        true => None,
        false => scan.selection_in(Layout::discover(root.real(), &call.scope), root.real())?,
    };
    let selection = outer.unwrap_or_else(|| Selection::plain(call, root.real()));
    let state = State { path: Vec::new(), selection, context: 0, known: memo.folders.get(&b""[..]), draft: None };
    walk::walk(call, &root, LinkPolicy::Ignore, &scan, state)?;

    let (mut visited, mut encoder) = (HashMap::default(), Some(Encoder::new(Compression::none())));
    let drafts = std::mem::take(&mut *scan.drafts.lock());
    for draft in drafts.into_iter().rev() {
        call.cancel.check()?;
        let known = scan.finish(&draft, &visited, &mut encoder)?;
        visited.insert(draft.path.clone(), Arc::new(known));
    }
    Ok(Scanned { root: visited[&b""[..]].clone(), visited, work: scan.work.into_inner() })
}

impl Scan<'_> {
    fn selection_in(&self, layout: Result<Layout>, folder: &AbsPath) -> Result<Option<Selection>> {
        let Some((selection, packs)) = Selection::in_repository(self.request.call, layout, folder)? else {
            return Ok(None);
        };
        self.request.intake.into_iter().for_each(|intake| intake.offer(packs.clone()));
        Ok(Some(selection))
    }

    fn look_at(&self, worker: &mut Worker, folder: &Folder, state: &State, entry: &Entry) -> Result<(Node, u64, u64)> {
        let Request { call, store, intake, largest, .. } = self.request;
        if let Some((node, known)) = state.known.and_then(|known| known.get(entry.name, entry.index))
            && known != 0
            && let stat = folder.stat(entry)?
            && known == stamp(&stat)
            && stat.size <= largest
            && (self.is_memo_stored || intake.is_none() || node.content().is_some_and(|id| store.contains(id)))
        {
            return Ok((node, known, stat.id.inode));
        }
        let mut keep =
            |id, content: Incoming| intake.map_or(Ok(true), |intake| intake.add(id, content, &mut worker.encoder));
        let path = folder.access.given().join(entry.name);
        let Captured { node, proof, at_rest, inode } =
            capture::read(call, folder.dir()?, &path, entry.kind, largest, &mut keep)?;
        // A file that git wrote or staged, and that has not changed since, is hardly one that a program has mapped.
        let is_staged =
            |stat: &Stat| node.content().is_some_and(|id| state.selection.is_staged_as(entry.name, stat, id));
        let proof = proof.or_else(|| at_rest.filter(is_staged));
        self.work.fetch_add(proof.map_or(0, |stat| stat.size + COST_OF_OPENING), Relaxed);
        Ok((node, proof.as_ref().map_or(0, stamp), inode))
    }

    /// Runs after the walk, and after the folders inside this one. Ids do not compress, so `encoder` only frames them.
    fn finish(
        &self,
        draft: &Draft,
        visited: &HashMap<Vec<u8>, Arc<Known>>,
        encoder: &mut Option<Encoder>,
    ) -> Result<Known> {
        let (memo, unentered) = (&self.request.memo.folders, self.unentered.lock());
        let (mut nodes, mut stamps) = (Vec::with_capacity(draft.found.len()), Vec::with_capacity(draft.found.len()));
        let (mut not_captured, mut inodes, mut subfolders) = (Vec::new(), Vec::new(), Vec::new());
        for ((name, kind), found) in draft.listing.iter().zip(&draft.found) {
            let mut found = found.get().copied();
            if kind == Kind::Directory && found.is_none() {
                let path = join(&draft.path, name);
                let inner = visited.get(&path);
                let node = inner.map(|inner| Some(inner.node())).or_else(|| unentered.get(&path).copied());
                if let Some(Some(Node::Folder { .. })) = node {
                    let inner = inner.unwrap_or_else(|| &memo[&path]);
                    not_captured.extend_from_slice(&inner.not_captured);
                    subfolders.push((name, inner.metadata.0));
                }
                found = node.map(|node| node.map(|node| (node, 0, 0)));
            }
            // What nobody looked at was ignored, or withheld by the scope.
            let Some((node, stamp, inode)) = found.unwrap_or(Some((Node::Omitted(Omission::Excluded), 0, 0))) else {
                continue;
            };
            if let Some(why) = node.omission().filter(|&why| why != Omission::Excluded) {
                not_captured.push((join(&draft.path, name), why));
            }
            nodes.push((name, node));
            stamps.push(stamp);
            inodes.extend(node.content().map(|_| inode));
        }
        let is_same = |known: &&Arc<Known>| {
            known.entries.iter().map(|entry| (&*entry.name, entry.node)).eq(nodes.iter().copied())
        };
        let mut keep =
            |id: Id, bytes: &[u8]| self.request.intake.map_or(Ok(()), |intake| intake.add_part(id, bytes, encoder));
        let stored = memo.get(&draft.path).filter(|_| self.is_memo_stored);
        let (id, entries) = match stored.filter(is_same) {
            Some(known) => (known.id, known.entries.clone()),
            None => {
                let entries: tree::Entries =
                    nodes.iter().map(|&(name, node)| tree::Entry { name: name.into(), node }).collect();
                (tree::encode_folder(&entries, &mut keep)?, entries)
            }
        };
        let metadata = FolderMetadata::new(draft.lists, inodes, subfolders);
        let metadata = match stored.filter(|known| *known.metadata.1 == metadata) {
            Some(known) => known.metadata.clone(),
            None => (tree::encode(&metadata, &mut keep)?, Arc::new(metadata)),
        };
        // What could not be read may be readable next time, with no event to say so.
        let is_settled = !nodes
            .iter()
            .any(|(_, node)| matches!(node.omission(), Some(Omission::OsDenied | Omission::ContentChanged)));
        let snapshot = if is_settled { draft.snapshot.clone() } else { Weak::new() };
        Ok(Known {
            id,
            permissions: draft.permissions,
            entries,
            stamps,
            metadata,
            not_captured,
            snapshot,
            context: draft.context,
        })
    }
}

/// Whether a folder belongs to other work than this workspace's, which a restore must not rewind.
pub fn is_anothers(real: &AbsPath, listing: &Listing) -> bool {
    looks_like_store(real, |name| listing.kind_of(name).is_some())
        || (listing.may_be_worktree() && is_inner_worktree(real))
}

fn looks_like_git_folder(listing: &Listing) -> bool {
    let has_folder = |name: &[u8]| listing.kind_of(name) == Some(Kind::Directory);
    listing.kind_of(b"HEAD") == Some(Kind::File) && has_folder(b"objects") && has_folder(b"refs")
}

/// Whether a watch reports every change that bears on this folder's own entries. It does not see into a repository's
/// metadata, or through a rule file that is a link.
fn is_fully_watched(snapshot: &Snapshot) -> bool {
    snapshot.listing.iter().enumerate().all(|(index, (name, kind))| match kind {
        _ if is_git_name(name) => false,
        Kind::Directory => true,
        Kind::Symlink if name.starts_with(b".") => false,
        _ => snapshot.stat(index).is_some(),
    })
}

impl<'a> Visitor for Scan<'a> {
    type State = State<'a>;
    type Worker = Worker;
    const OPENS_FOLDERS: bool = true;

    /// A folder of a live index that is as the last checkpoint saw it needs no visit.
    fn may_want(&self, real: &AbsPath, snapshot: &Snapshot) -> bool {
        let known = self.request.memo.folders.get(real.after(self.root.len()));
        !known.is_some_and(|known| std::ptr::eq(known.snapshot.as_ptr(), snapshot))
    }

    fn may_pass_over(&self, state: &State) -> bool {
        self.is_memo_stored && state.known.is_some_and(|known| known.context == state.context)
    }

    fn passed_over(&self, state: &State) {
        self.unentered.lock().insert(state.path.clone(), state.known.map(|known| known.node()));
    }

    fn enter(&self, folder: &Folder, state: &mut State) -> Result<()> {
        let (call, real) = (self.request.call, folder.access.real());
        // A git folder need not be named `.git`.
        let is_git_folder = looks_like_git_folder(&folder.listing) && !state.selection.is_test_data(real);
        if !state.path.is_empty() && (is_git_folder || is_anothers(real, &folder.listing)) {
            return Ok(());
        }
        // This also fails for a folder that can be listed but not entered.
        let stat = match folder.dir()?.stat(b".").at(real) {
            Err(error) if !state.path.is_empty() => return self.unreadable(real, error),
            stat => stat?,
        };
        let snapshot = folder.live.as_ref().map(|live| &live.snapshot).filter(|snapshot| is_fully_watched(snapshot));
        let mut draft = Draft {
            path: state.path.clone(),
            permissions: capture::permissions(&stat),
            listing: folder.listing.clone(),
            found: folder.listing.iter().map(|_| OnceLock::new()).collect(),
            snapshot: snapshot.map_or_else(Weak::new, Arc::downgrade),
            context: state.context,
            lists: 0,
        };
        // A repository starts afresh, whatever the one around it ignores.
        if let Some(index) = folder.listing.index_of(b".git").filter(|_| Layout::is_at(real)) {
            state.selection = self.selection_in(Layout::at(real, &call.scope), real)?.unwrap_or_else(|| {
                let _ = draft.found[index].set(Some((Node::Omitted(Omission::GitUnsupported), 0, 0)));
                Selection::plain(call, real)
            });
        }
        state.selection.add_own_files(folder)?;
        (state.context, draft.lists) = (state.selection.fingerprint(folder), state.selection.lists());
        self.drafts.lock().push(state.draft.insert(Arc::new(draft)).clone());
        Ok(())
    }

    fn choose(&self, worker: &mut Worker, _: &Folder, state: &State<'a>, entry: &Entry) -> Choice<State<'a>> {
        if state.draft.is_none() || is_version_control_name(entry.name) || is_temporary_name(entry.name) {
            return Choice::SKIP;
        }
        if entry.kind != Kind::Directory {
            return Choice { visit: state.selection.wants_file(&mut worker.scratch, entry.name), enter: None };
        }
        let enter = state.selection.for_subfolder(&mut worker.scratch, entry.name).map(|selection| {
            let path = join(&state.path, entry.name);
            State { known: self.request.memo.folders.get(&path), path, selection, context: state.context, draft: None }
        });
        Choice { visit: false, enter }
    }

    fn visit(&self, worker: &mut Worker, folder: &Folder, state: &State, entries: &[Entry]) -> Result<()> {
        let draft = state.draft.as_ref().expect("a folder is entered before it is visited");
        for entry in entries {
            let found = match self.look_at(worker, folder, state, entry) {
                Err(error) if capture::is_about(&error, &folder.access.given().join(entry.name)) => {
                    capture::after_failure(error)?.map(|node| (node, 0, 0))
                }
                found => Some(found?),
            };
            let _ = draft.found[entry.index].set(found);
        }
        self.request.progress.fetch_add(entries.len() as u64, Relaxed);
        Ok(())
    }

    fn unreadable(&self, path: &AbsPath, error: Error) -> Result<()> {
        self.unentered.lock().insert(path.after(self.root.len()).to_vec(), capture::after_failure(error)?);
        Ok(())
    }
}
