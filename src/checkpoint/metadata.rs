//! What a checkpoint notes beside its content: which inodes it captured, and under which ignore rules.
//!
//! It is a tree of its own, so that workspaces with the same content still share their folders.

use std::sync::Arc;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::store::Id;
use super::tree::{Trees, decode};
use crate::error::Result;
use crate::path::segments;

/// It follows the manifest, from version 2 on.
#[derive(Clone, Deserialize, Serialize)]
pub struct Metadata {
    /// When the scan began, in nanoseconds since 1970. Whatever was made once the call had ended has a later time.
    pub time: i128,
    /// The root's.
    pub folder: Id,
    /// Of the files that were added to the scan by path.
    pub more_inodes: Vec<u64>,
    /// The tree as the scan found it. The next scan builds on that, so it must stay in the store.
    pub scanned: Id,
}

#[derive(Deserialize, PartialEq, Serialize)]
pub struct FolderMetadata {
    /// Stands for the ignore lists in force.
    lists: u64,
    /// Of its files and links, in order. Each is the difference from the one before, which takes a byte or two.
    inodes: Vec<u64>,
    /// By the hashes of their names.
    pub subfolders: Vec<(u32, Id)>,
}

impl FolderMetadata {
    pub fn new<'a>(lists: u64, mut inodes: Vec<u64>, subfolders: impl IntoIterator<Item = (&'a [u8], Id)>) -> Self {
        inodes.sort_unstable();
        let mut last = 0;
        inodes.iter_mut().for_each(|inode| *inode -= std::mem::replace(&mut last, *inode));
        Self { lists, inodes, subfolders: subfolders.into_iter().map(|(name, id)| (key_of(name), id)).collect() }
    }

    fn inodes(&self) -> impl Iterator<Item = u64> {
        self.inodes.iter().scan(0u64, |inode, difference| {
            *inode = inode.wrapping_add(*difference);
            Some(*inode)
        })
    }
}

fn key_of(name: &[u8]) -> u32 {
    xxh3_64(name) as u32
}

impl Trees {
    fn metadata(&mut self, id: Id) -> Result<Arc<FolderMetadata>> {
        if !self.metadata.contains_key(&id) {
            self.metadata.insert(id, Arc::new(decode(&self.store, id)?));
        }
        Ok(self.metadata[&id].clone())
    }

    /// That of a folder, or else of the nearest one above it that the scan entered.
    fn nearest_metadata(&mut self, of: &Metadata, folder: &[u8]) -> Result<Arc<FolderMetadata>> {
        let mut nearest = self.metadata(of.folder)?;
        for key in segments(folder).map(key_of) {
            let Some(&(_, id)) = nearest.subfolders.iter().find(|(other, _)| *other == key) else { break };
            nearest = self.metadata(id)?;
        }
        Ok(nearest)
    }

    /// Whether two scans went by the same ignore lists in a folder.
    pub fn had_same_lists(&mut self, one: &Metadata, other: &Metadata, folder: &[u8]) -> Result<bool> {
        Ok(self.nearest_metadata(one, folder)?.lists == self.nearest_metadata(other, folder)?.lists)
    }

    /// Looks only in one folder, where a file that was not moved is found.
    pub fn had_inode_in(&mut self, of: &Metadata, folder: &[u8], inode: u64) -> Result<bool> {
        Ok(self.nearest_metadata(of, folder)?.inodes().any(|other| other == inode))
    }

    pub fn all_inodes(&mut self, of: &Metadata) -> Result<HashSet<u64>> {
        let (mut inodes, mut ahead) = (HashSet::from_iter(of.more_inodes.iter().copied()), vec![of.folder]);
        while let Some(id) = ahead.pop() {
            let folder = self.metadata(id)?;
            inodes.extend(folder.inodes());
            ahead.extend(folder.subfolders.iter().map(|(_, id)| *id));
        }
        Ok(inodes)
    }
}
