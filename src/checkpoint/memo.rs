//! What the last checkpoint of a workspace found, so that the next reads only what has changed.

use std::sync::{Arc, Weak};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::metadata::FolderMetadata;
use super::store::{Id, STATS, Store, WorkspaceKey};
use super::tree::{Entries, Node, Omission, join, split};
use crate::error::Result;
use crate::index::Snapshot;
use crate::os::Stat;

/// Reading less than this again is cheaper for the next process than loading the saved memo.
const LEAST_WORTH_SAVING: u64 = 8 << 20;
/// Opening a file takes about as long as hashing this many bytes.
pub const COST_OF_OPENING: u64 = 8192;

#[derive(Default, Deserialize, Serialize)]
pub struct Memo {
    /// By their paths from the root.
    pub folders: HashMap<Vec<u8>, Arc<Known>>,
    /// The files that a scan leaves for later for their size, by their paths.
    pub large_files: HashMap<Vec<u8>, LargeFile>,
    /// A checkpoint, and the most that the workspace's took while that was the latest.
    #[serde(skip)]
    pub usage: Option<(Id, u64)>,
    /// The store's packs at a time when they held everything here. Empty if that was never so.
    #[serde(skip)]
    pub packs: Vec<String>,
    /// What a new process would have to read beyond the saved memo, in bytes.
    #[serde(skip)]
    pub unsaved_work: u64,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct LargeFile {
    pub stamp: u64,
    /// `None` if it did not fit.
    pub node: Option<Node>,
    /// The room that it had then.
    pub room: u64,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Known {
    pub id: Id,
    pub permissions: u32,
    pub entries: Entries,
    /// For each entry, the [`stamp`] of a stat that proves its content, or 0.
    pub stamps: Vec<u64>,
    pub metadata: (Id, Arc<FolderMetadata>),
    /// In here and below, by their paths from the root.
    pub not_captured: Vec<(Vec<u8>, Omission)>,
    /// The state of a live index that it follows from, if a watch reports every change to it.
    #[serde(skip)]
    pub snapshot: Weak<Snapshot>,
    /// Stands for the rules from above under which it was captured.
    #[serde(skip)]
    pub context: u64,
}

pub fn stamp(stat: &Stat) -> u64 {
    let fields = [stat.id.device.into(), stat.id.inode.into(), stat.size.into(), stat.modified, stat.changed];
    xxh3_64(fields.map(i128::to_le_bytes).as_flattened()).max(1)
}

impl Known {
    pub fn node(&self) -> Node {
        Node::Folder { id: self.id, permissions: self.permissions }
    }

    /// The node of an entry with its stamp. `hint` is where it probably is.
    pub fn get(&self, name: &[u8], hint: usize) -> Option<(Node, u64)> {
        let at = match self.entries.get(hint) {
            Some(entry) if *entry.name == *name => hint,
            _ => self.entries.binary_search_by(|entry| (*entry.name).cmp(name)).ok()?,
        };
        Some((self.entries[at].node, *self.stamps.get(at)?))
    }
}

impl Memo {
    pub fn load(store: &Store, workspace: &WorkspaceKey) -> Self {
        store.load(workspace, STATS).unwrap_or_default()
    }

    /// Saves it if that would spare the next process enough. It is only a cache, so it must fit in `room`.
    pub fn save(&mut self, store: &Store, workspace: &WorkspaceKey, room: u64) -> Result<()> {
        // Saving takes time in step with the tree, so a larger tree waits for more.
        if self.unsaved_work < LEAST_WORTH_SAVING.max(self.folders.len() as u64 * COST_OF_OPENING) {
            return Ok(());
        }
        self.unsaved_work = 0;
        store.save(workspace, STATS, self, room)
    }

    /// Whether the store still has all that is known here.
    pub fn is_stored_in(&self, store: &Store) -> bool {
        let present: foldhash::HashSet<_> = store.pack_names().into_iter().collect();
        !self.packs.is_empty() && self.packs.iter().all(|name| present.contains(name))
    }

    /// Has the next scan read a file, whatever its stat or a watch says.
    pub fn doubt(&mut self, path: &[u8]) {
        self.large_files.remove(path);
        let (folder, name) = split(path);
        if let Some(known) = self.folders.get_mut(folder).map(Arc::make_mut) {
            known.snapshot = Weak::new();
            if let Ok(at) = known.entries.binary_search_by(|entry| (*entry.name).cmp(name)) {
                known.stamps[at] = 0;
            }
        }
    }

    /// Takes in the folders that a scan has visited, and forgets those that it found gone.
    pub fn update(&mut self, visited: HashMap<Vec<u8>, Arc<Known>>) {
        let subfolders = |path: &[u8], known: &Known, is_gone: &dyn Fn(&[u8]) -> bool| -> Vec<Vec<u8>> {
            let gone = known.entries.iter().filter(|entry| entry.node.folder().is_some() && is_gone(&entry.name));
            gone.map(|entry| join(path, &entry.name)).collect()
        };
        let mut gone = Vec::new();
        for (path, new) in visited {
            if let Some(old) = self.folders.insert(path.clone(), new.clone()).filter(|old| old.id != new.id) {
                gone.extend(subfolders(&path, &old, &|name| {
                    new.get(name, 0).and_then(|(node, _)| node.folder()).is_none()
                }));
            }
        }
        while let Some(path) = gone.pop() {
            gone.extend(self.folders.remove(&path).iter().flat_map(|old| subfolders(&path, old, &|_| true)));
        }
    }
}
