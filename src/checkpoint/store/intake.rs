//! Takes content into a store, unless it is there already. It is always copied, so that nothing else can change it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::RwLock;

use super::chunks::{self, ChunkList, LARGEST_WHOLE};
use super::repository::RepositoryPacks;
use super::writer::Writer;
use super::{Encoder, Id, Incoming, Store, too_large};
use crate::error::Result;
use crate::path::AbsPath;

/// This much new content is simply compressed, which is quicker than opening a repository's packs.
const COMPRESSED_FIRST: u64 = 1 << 20;
/// A larger file is cut into chunks even if a repository has it whole, so that its next version can share them.
const LARGEST_FROM_REPOSITORY: u64 = 16 << 20;
/// More than an object can cost beyond its own size: its header, its line in the index, and zlib's framing.
const MOST_OVERHEAD: u64 = 128;

pub struct Intake {
    store: Store,
    writer: Writer,
    /// It fails once it has written more.
    pub most_bytes: u64,
    new_bytes: AtomicU64,
    most_cost: AtomicU64,
    repositories: RwLock<Vec<RepositoryPacks>>,
}

impl Intake {
    /// Until a record leads to it, what it takes in is litter.
    pub fn new(store: &Store, most_bytes: u64) -> Self {
        Self {
            store: store.clone(),
            writer: Writer::new(&store.folder, false),
            most_bytes,
            new_bytes: AtomicU64::new(0),
            most_cost: AtomicU64::new(0),
            repositories: RwLock::default(),
        }
    }

    /// For content whose other copy is about to go.
    pub(super) fn durable(store: &Store) -> Self {
        Self { writer: Writer::new(&store.folder, true), ..Self::new(store, u64::MAX) }
    }

    /// Lets it copy entries from the packs in a repository's folder.
    pub fn offer(&self, folder: AbsPath) {
        let mut repositories = self.repositories.write();
        // A linked worktree shares its packs.
        if repositories.iter().all(|packs| packs.folder != folder) {
            repositories.push(RepositoryPacks::new(folder));
        }
    }

    /// The most that all it was handed can take in the store, new or not.
    pub fn most_cost(&self) -> u64 {
        self.most_cost.load(Relaxed)
    }

    /// The most that the store grows by with what is not in it yet.
    pub fn unflushed_cost(&self) -> u64 {
        self.writer.most_cost()
    }

    pub fn written(&self) -> u64 {
        self.writer.written()
    }

    /// An id is the hash of the exact bytes, so a file that git converts or filters is never taken for its blob.
    /// False if a file no longer has this id.
    pub fn add(&self, id: Id, content: Incoming, encoder: &mut Option<Encoder>) -> Result<bool> {
        let size = content.size();
        self.most_cost.fetch_add(size + size / 100 + MOST_OVERHEAD, Relaxed);
        if self.writer.has(id) || self.writer.has(id.of_list()) || self.store.has_intact(id) {
            return Ok(true);
        }
        if self.new_bytes.fetch_add(size, Relaxed) + size > COMPRESSED_FIRST && size <= LARGEST_FROM_REPOSITORY {
            // The repository that was met last is the likeliest to be the file's.
            let entry = self.repositories.read().iter().rev().find_map(|packs| packs.entry_of(id, content));
            if let Some(entry) = entry {
                return self.write(id, &entry).map(|()| true);
            }
        }
        match content {
            Incoming::Bytes(bytes) if size <= LARGEST_WHOLE => {
                self.write(id, encoder.get_or_insert_default().encode(bytes)).map(|()| true)
            }
            _ => self.add_in_chunks(id, content, encoder.get_or_insert_default()),
        }
    }

    fn add_in_chunks(&self, id: Id, content: Incoming, encoder: &mut Encoder) -> Result<bool> {
        let mut list = ChunkList { size: content.size(), chunks: Vec::new() };
        let read = chunks::split(content, &mut |bytes| {
            let chunk = Id::of(bytes)?;
            list.chunks.push(chunk);
            let is_kept = self.writer.has(chunk) || self.store.has_intact_object(chunk);
            if is_kept { Ok(()) } else { self.write(chunk, encoder.encode(bytes)) }
        })?;
        if read == id {
            self.write(id.of_list(), encoder.encode(&postcard::to_stdvec(&list).expect("a vector takes any bytes")))?;
        }
        Ok(read == id)
    }

    /// For a folder, a page or a manifest.
    pub fn add_part(&self, id: Id, bytes: &[u8], encoder: &mut Option<Encoder>) -> Result<()> {
        self.most_cost.fetch_add(bytes.len() as u64 + MOST_OVERHEAD, Relaxed);
        // They are so small that reading one is the quickest check of it.
        let is_stored = || self.store.contains(id) && self.store.read(id).is_ok();
        if self.writer.has(id) || is_stored() {
            return Ok(());
        }
        self.write(id, encoder.get_or_insert_default().encode(bytes))
    }

    pub(super) fn write(&self, id: Id, entry: &[u8]) -> Result<()> {
        if self.written() + entry.len() as u64 > self.most_bytes {
            return Err(too_large(self.most_bytes));
        }
        self.writer.add(id, entry)
    }

    /// Makes all that it has taken in so far readable in `store`.
    pub fn flush_into(&self, store: &mut Store) -> Result<()> {
        self.writer.take_packs().map(|packs| store.packs.extend(packs))
    }
}
