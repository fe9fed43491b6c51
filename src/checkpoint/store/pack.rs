//! Reads one pack, with its index. Both have git's layout.

use std::fs::File;
use std::io::ErrorKind;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use gix::hash::Kind::Sha1;
use gix::odb::pack::index;
use memmap2::Mmap;

use super::{Id, Sink, crc32, entry};
use crate::error::{IoContext, Result};
use crate::os::{read_range, stat_file, try_lock_range, unlock_range};
use crate::path::AbsPath;
use crate::scope::host;

/// What an index spends on each object, and on itself.
const INDEX_ENTRY_LEN: u64 = 28;
const INDEX_FIXED_LEN: u64 = 8 + 256 * 4 + 2 * TRAILER_LEN;
const TRAILER_LEN: u64 = 20;
/// The range whose shared lock pins a pack. It lies past the end, since on Windows a lock keeps others from the bytes.
const PIN: Range<u64> = 1 << 40..(1 << 40) + 1;

pub struct PackIndex(pub index::File<Mmap>);

pub struct Pack {
    pub name: String,
    pub index: PackIndex,
    pub file: File,
    /// Where the trailer starts.
    end: u64,
    /// False for one that a power loss has cut short.
    pub is_whole: bool,
    /// False if a cleanup is about to remove it.
    pub is_pinned: bool,
    /// Positions in the index, in the order in which their objects lie in the pack.
    order: OnceLock<Vec<u32>>,
    /// Its bytes on disk.
    pub cost: u64,
}

/// The paths of a pack's index and data.
pub fn paths_of(folder: &AbsPath, name: &str) -> [AbsPath; 2] {
    ["idx", "pack"].map(|extension| folder.join(format!("{name}.{extension}").as_bytes()))
}

/// Keeps cleanups from removing the pack for as long as the handle is open. False if one is doing so.
pub fn pin(file: &File, path: &AbsPath) -> Result<bool> {
    try_lock_range(file, &PIN, false).at(path)
}

pub fn map(file: &File, path: &AbsPath) -> Result<Mmap> {
    // SAFETY: neither git nor this package ever changes a pack or its index in place.
    unsafe { Mmap::map(file) }.at(path)
}

pub fn if_present(opened: std::io::Result<File>, path: &AbsPath) -> Result<Option<File>> {
    match opened {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some).at(path),
    }
}

impl PackIndex {
    /// `None` if the file is gone, or is no index.
    pub fn open(path: &AbsPath) -> Result<Option<Self>> {
        let Some(file) = if_present(host::open(path), path)? else { return Ok(None) };
        let data = map(&file, path)?;
        // gix panics on some of what damage can produce, here and below.
        let parse = || index::File::from_data(data, path.to_native(), Sha1).ok();
        Ok(catch_unwind(AssertUnwindSafe(parse)).ok().flatten().map(Self))
    }

    fn offset(&self, position: u32) -> u64 {
        catch_unwind(AssertUnwindSafe(|| self.0.pack_offset_at_index(position))).unwrap_or(u64::MAX)
    }

    pub fn offset_of(&self, id: Id) -> Option<u64> {
        catch_unwind(AssertUnwindSafe(|| self.0.lookup(id.for_git()))).ok()?.map(|position| self.offset(position))
    }
}

impl Pack {
    /// `None` if it is gone, or too damaged to hold anything.
    pub fn open(folder: &AbsPath, name: &str) -> Result<Option<Self>> {
        let [_, path] = paths_of(folder, name);
        let Some(file) = if_present(host::open_for_locking(&path), &path)? else { return Ok(None) };
        let is_pinned = pin(&file, &path)?;
        Self::with_file(folder, name, file, is_pinned)
    }

    /// A cleanup removes the index first, so finding it after the pin proves that the pin came in time.
    pub fn with_file(folder: &AbsPath, name: &str, file: File, is_pinned: bool) -> Result<Option<Self>> {
        let [index_path, path] = paths_of(folder, name);
        let Some(index) = PackIndex::open(&index_path)? else { return Ok(None) };
        let size = stat_file(&file).at(&path)?.size;
        let end = size.saturating_sub(TRAILER_LEN);
        let is_whole = read_range(&file, end..size).at(&path)? == index.0.pack_checksum().as_bytes();
        let cost = size + INDEX_FIXED_LEN + u64::from(index.0.num_objects()) * INDEX_ENTRY_LEN;
        Ok(Some(Self { name: name.into(), index, file, end, is_whole, is_pinned, order: OnceLock::new(), cost }))
    }

    /// Any other is still read, but nothing new counts on it.
    pub fn is_reliable(&self) -> bool {
        self.is_whole && self.is_pinned
    }

    /// Keeps other calls from pinning it, and says whether none had. Only the one cleanup that may run calls this, so
    /// its own pin is not needed again.
    pub fn seize(&self) -> bool {
        self.release();
        try_lock_range(&self.file, &PIN, true).unwrap_or(false)
    }

    pub fn release(&self) {
        let _ = unlock_range(&self.file, &PIN);
    }

    pub fn contains(&self, id: Id) -> bool {
        self.index.offset_of(id).is_some()
    }

    pub fn size_of(&self, id: Id) -> Option<u64> {
        entry::size_at(&self.file, self.index.offset_of(id)?)
    }

    /// False unless it has the object whole. Its hash is not checked.
    pub fn inflate(&self, id: Id, sink: Sink) -> Result<bool> {
        self.index.offset_of(id).map_or(Ok(false), |offset| entry::inflate(&self.file, offset, sink, None))
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        (0..self.index.0.num_objects()).map(|position| Id::from_git(self.index.0.oid_at_index(position)))
    }

    fn order(&self) -> &[u32] {
        self.order.get_or_init(|| {
            let mut order: Vec<u32> = (0..self.index.0.num_objects()).collect();
            order.sort_by_cached_key(|&position| self.index.offset(position));
            order
        })
    }

    /// The bytes of the pack that the nth object in it takes.
    fn place(&self, nth: usize) -> Range<u64> {
        let start_of =
            |nth: usize| self.order().get(nth).map_or(self.end, |&position| self.index.offset(position).min(self.end));
        start_of(nth)..start_of(nth + 1)
    }

    fn nth_of(&self, id: Id) -> Option<usize> {
        let offset = self.index.offset_of(id)?;
        self.order().binary_search_by_key(&offset, |&position| self.index.offset(position)).ok()
    }

    /// The entry of an object, if it matches its CRC and is no delta. That is far quicker than inflating it.
    pub fn raw(&self, id: Id) -> Option<Vec<u8>> {
        let nth = self.nth_of(id)?;
        let bytes = read_range(&self.file, self.place(nth)).ok()?;
        let is_intact = self.index.0.crc32_at_index(self.order()[nth]) == Some(crc32(&bytes));
        (is_intact && entry::header_of(&bytes).is_some()).then_some(bytes)
    }

    fn cost_of_nth(&self, nth: usize) -> u64 {
        let place = self.place(nth);
        place.end - place.start + INDEX_ENTRY_LEN
    }

    pub fn cost_of(&self, id: Id) -> Option<u64> {
        self.nth_of(id).map(|nth| self.cost_of_nth(nth))
    }

    /// Each object with what keeping it costs, in the order in which they lie in the pack.
    pub fn objects(&self) -> impl Iterator<Item = (Id, u64)> {
        let id_at = |position| Id::from_git(self.index.0.oid_at_index(position));
        self.order().iter().enumerate().map(move |(nth, &position)| (id_at(position), self.cost_of_nth(nth)))
    }
}
