//! Reads one pack in git's format, with its index. It is either ours, or a hard link to a repository's.

use std::fs::File;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use gix::hash::Kind::Sha1;
use gix::odb::pack::data::decode::entry::ResolvedBase;
use gix::odb::pack::data::entry::Header;
use gix::odb::pack::{cache, data, index};
use memmap2::Mmap;

use super::Id;
use crate::error::{IoContext, Result};
use crate::os::has_other_names;
use crate::path::AbsPath;
use crate::scope::host;

/// What the name of a pack that is linked from a repository starts with.
pub const LINKED: &str = "git-";
/// What an index spends on each object.
const INDEX_ENTRY_LEN: u64 = 28;

pub type PackIndex = index::File<Mmap>;

pub struct Pack {
    pub name: String,
    index: PackIndex,
    data: data::File<Mmap>,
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
        Ok(Some(Self { name: name.into(), index, data, cost }))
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
        let entry_of = |id: &gix::oid| self.data.entry(self.index.pack_offset_at_index(self.index.lookup(id)?)).ok();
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

    /// The objects that are wanted, each with its place in the pack, in the order in which they lie there.
    pub fn entries(&self, mut is_wanted: impl FnMut(Id) -> bool) -> Vec<(Id, Range<u64>)> {
        let offsets = self.index.sorted_offsets();
        let place = |position| {
            let start = self.index.pack_offset_at_index(position);
            let next = offsets.get(offsets.partition_point(|&offset| offset <= start));
            let end = self.data.pack_end() as u64;
            start.min(end)..next.map_or(end, |&next| next.min(end))
        };
        let wanted = self.ids().zip(0..).filter(|&(id, _)| is_wanted(id));
        let mut entries: Vec<_> = wanted.map(|(id, position)| (id, place(position))).collect();
        entries.sort_unstable_by_key(|(_, place)| place.start);
        entries
    }

    /// The stored bytes of an object that can be copied to another pack as it is. A delta cannot.
    pub fn raw(&self, place: Range<u64>) -> Option<&[u8]> {
        let is_blob = !place.is_empty() && self.data.entry(place.start).is_ok_and(|entry| entry.header == Header::Blob);
        self.data.entry_slice(place).filter(|_| is_blob)
    }

    /// What its objects cost, without the fixed parts of its two files.
    pub fn cost_of_objects(&self) -> u64 {
        let entries = (self.data.pack_end() as u64).saturating_sub(super::writer::HEADER_LEN);
        entries + u64::from(self.index.num_objects()) * INDEX_ENTRY_LEN
    }
}

/// What keeping an object at this place costs.
pub fn cost_of(place: &Range<u64>) -> u64 {
    place.end - place.start + INDEX_ENTRY_LEN
}

fn index_len(objects: u32) -> u64 {
    const FIXED: u64 = 8 + 256 * 4 + 2 * 20;
    FIXED + u64::from(objects) * INDEX_ENTRY_LEN
}
