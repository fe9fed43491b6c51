//! Reads one pack in git's format, with its index. It is either ours, or a hard link to a repository's.

use std::fs::File;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use gix::hash::Kind::Sha1;
use gix::odb::pack::data::decode::entry::ResolvedBase;
use gix::odb::pack::data::entry::Header;
use gix::odb::pack::{cache, data, index};
use memmap2::Mmap;

use super::{Id, crc32};
use crate::error::{IoContext, Result};
use crate::os::{has_other_names, read_range};
use crate::path::AbsPath;
use crate::scope::host;

/// What the name of a pack that is linked from a repository starts with.
pub const LINKED: &str = "git-";
/// What an index spends on each object.
const INDEX_ENTRY_LEN: u64 = 28;
/// Git's own limit on deltas of deltas.
const LONGEST_CHAIN: usize = 4096;

pub type PackIndex = index::File<Mmap>;

pub struct Pack {
    pub name: String,
    index: PackIndex,
    data: data::File<Mmap>,
    file: File,
    /// Positions in the index, in the order in which their objects lie in the pack.
    order: OnceLock<Vec<u32>>,
    /// Its bytes on disk, or 0 while a repository holds it too.
    pub cost: u64,
}

/// The paths of a pack's index and data.
pub fn paths_of(folder: &AbsPath, name: &str) -> [AbsPath; 2] {
    ["idx", "pack"].map(|extension| folder.join(format!("{name}.{extension}").as_bytes()))
}

/// The index goes first, since a pack counts only while it has one.
pub fn remove(folder: &AbsPath, name: &str) -> Result<()> {
    paths_of(folder, name).iter().try_for_each(host::remove_file)
}

fn map(file: &File, path: &AbsPath) -> Result<Mmap> {
    // SAFETY: neither git nor this package ever changes a pack or its index in place.
    unsafe { Mmap::map(file) }.at(path)
}

/// `None` if the file is no index.
pub fn open_index(path: &AbsPath) -> Result<Option<PackIndex>> {
    Ok(index::File::from_data(map(&host::open(path).at(path)?, path)?, path.to_native(), Sha1).ok())
}

impl Pack {
    /// `None` if it is too damaged to hold anything.
    pub fn open(folder: &AbsPath, name: &str) -> Result<Option<Self>> {
        let [index_path, path] = paths_of(folder, name);
        let file = match host::open(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            file => file.at(&path)?,
        };
        let data = data::File::from_data(map(&file, &path)?, path.to_native(), Sha1).ok();
        let Some((index, data)) = open_index(&index_path)?.zip(data) else { return Ok(None) };
        let is_shared = name.starts_with(LINKED) && has_other_names(&file).at(&path)?;
        let cost = if is_shared { 0 } else { data.data_len() as u64 + index_len(index.num_objects()) };
        Ok(Some(Self { name: name.into(), index, data, file, order: OnceLock::new(), cost }))
    }

    /// False for one that a power loss has cut short. It is still read, but nothing new relies on it.
    pub fn is_whole(&self) -> bool {
        self.data.checksum() == self.index.pack_checksum()
    }

    pub fn contains(&self, id: Id) -> bool {
        self.index.lookup(id.for_git()).is_some()
    }

    /// `None` unless it has the content, and that has the right hash.
    pub fn read(&self, id: Id) -> Option<Vec<u8>> {
        let entry_of = |id: &gix::oid| self.data.entry(self.offset_of(id)?).ok();
        let decode = || {
            let mut content = Vec::new();
            let base = |id: &gix::oid, _: &mut Vec<u8>| Ok(entry_of(id).map(ResolvedBase::InPack));
            let entry = entry_of(&id.for_git())?;
            self.data.decode_entry(entry, &mut content, &mut Default::default(), &base, &mut cache::Never).ok()?;
            (Id::of(&content).ok()? == id).then_some(content)
        };
        // gix panics on some offsets that damage can produce.
        catch_unwind(AssertUnwindSafe(decode)).ok()?
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        (0..self.index.num_objects()).map(|position| Id::from_git(self.index.oid_at_index(position)))
    }

    fn order(&self) -> &[u32] {
        self.order.get_or_init(|| {
            let mut order: Vec<u32> = (0..self.index.num_objects()).collect();
            order.sort_unstable_by_key(|&position| self.offset(position));
            order
        })
    }

    /// A damaged index may name a large offset that it lacks, on which gix panics.
    fn offset(&self, position: u32) -> u64 {
        catch_unwind(AssertUnwindSafe(|| self.index.pack_offset_at_index(position))).unwrap_or(u64::MAX)
    }

    /// The bytes of the pack that the nth object in it takes.
    fn place(&self, nth: usize) -> Range<u64> {
        let end = self.data.pack_end() as u64;
        let start_of = |nth: usize| self.order().get(nth).map_or(end, |&position| self.offset(position).min(end));
        start_of(nth)..start_of(nth + 1)
    }

    /// The stored bytes of the entry at an offset, if they match their CRC. They are read, since mapped pages would
    /// count as this process's memory.
    fn entry_at(&self, offset: u64) -> Option<(Header, Vec<u8>)> {
        let nth = self.order().binary_search_by_key(&offset, |&position| self.offset(position)).ok()?;
        let bytes = read_range(&self.file, self.place(nth)).ok()?;
        let is_intact = !bytes.is_empty() && self.index.crc32_at_index(self.order()[nth]) == Some(crc32(&bytes));
        is_intact.then(|| Some((data::Entry::from_bytes(&bytes, offset, Sha1).ok()?.header, bytes)))?
    }

    fn offset_of(&self, id: &gix::oid) -> Option<u64> {
        self.index.lookup(id).map(|position| self.offset(position))
    }

    /// Whether it has the object undamaged, along with those that it is a delta of. That is far quicker than a read.
    pub fn has_intact(&self, id: Id) -> bool {
        let mut offset = self.offset_of(&id.for_git());
        for _ in 0..LONGEST_CHAIN {
            offset = match offset.and_then(|offset| Some((offset, self.entry_at(offset)?.0))) {
                Some((offset, Header::OfsDelta { base_distance })) => offset.checked_sub(base_distance),
                Some((_, Header::RefDelta { base_id })) => self.offset_of(&base_id),
                found => return found.is_some(),
            };
        }
        false
    }

    /// The stored bytes of an object that can be copied to another pack as it is. A delta cannot.
    pub fn raw(&self, id: Id) -> Option<Vec<u8>> {
        self.entry_at(self.offset_of(&id.for_git())?)
            .filter(|(header, _)| *header == Header::Blob)
            .map(|(_, bytes)| bytes)
    }

    /// Each object with what keeping it costs, in the order in which they lie in the pack.
    pub fn objects(&self) -> impl Iterator<Item = (Id, u64)> {
        self.order().iter().enumerate().map(|(nth, &position)| {
            let place = self.place(nth);
            (Id::from_git(self.index.oid_at_index(position)), place.end - place.start + INDEX_ENTRY_LEN)
        })
    }
}

fn index_len(objects: u32) -> u64 {
    const FIXED: u64 = 8 + 256 * 4 + 2 * 20;
    FIXED + u64::from(objects) * INDEX_ENTRY_LEN
}
