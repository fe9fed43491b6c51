//! An index's filters on disk, so that a later process needs only a stat of each file.
//!
//! Version 2, in little-endian order: the 8 bytes of `MAGIC`, the number of records as a u64, the records, and the
//! XXH3 of all before it. A record is a file's inode and size as u64s, its mtime and ctime in nanoseconds as i64s, the
//! number of its filter's words as a u64, and those words. The version also stands for the way that grams are hashed.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::time::SystemTime;

use foldhash::HashMap;
use parking_lot::Mutex;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::Index;
use crate::cache::filter::Filter;
use crate::cancel::Cancel;
use crate::clock::{self, DAY};
use crate::error::{IoContext, Reason, Result};
use crate::os::Stat;
use crate::path::AbsPath;
use crate::scope::{Links, host};

const MAGIC: u64 = u64::from_le_bytes(*b"MKFSIDX2");
const BUFFER: usize = 256 * 1024;
const DRAFT: &[u8] = b".tmp";
const KEPT_UNUSED: i128 = 30 * DAY;

/// The device is left out, since its number may change with a restart.
type Key = [u64; 4];

fn key_of(stat: &Stat) -> Key {
    [stat.id.inode, stat.size, stat.modified as u64, stat.changed as u64]
}

pub fn path_for(state_root: &AbsPath, folder: &AbsPath) -> AbsPath {
    state_root.join(format!("indexes/{:032x}", xxh3_128(folder.bytes())).as_bytes())
}

fn draft_for(path: &AbsPath) -> AbsPath {
    path.parent().join(&[path.name(), DRAFT].concat())
}

/// For a folder that is gone. A file that cannot be removed now is left to expire.
pub fn remove(state_root: &AbsPath, folder: &AbsPath) {
    let path = path_for(state_root, folder);
    for path in [draft_for(&path), path] {
        let _ = host::remove_file(&path);
    }
}

/// Removes the indexes and drafts that have long been neither loaded nor written. They are only caches, so it never fails.
pub fn expire(state_root: &AbsPath) {
    let folder = state_root.join(b"indexes");
    for (name, _) in host::list(&folder).unwrap_or_default() {
        let (hash, path) = (name.strip_suffix(DRAFT).unwrap_or(&name), folder.join(&name));
        let is_ours = hash.len() == 32 && hash.iter().all(u8::is_ascii_hexdigit);
        if is_ours && host::stat(&path, Links::Keep).is_ok_and(|stat| clock::age(stat.modified) > KEPT_UNUSED) {
            let _ = host::remove_file(&path);
        }
    }
}

#[derive(Default)]
pub struct Saved(HashMap<Key, Mutex<Option<Filter>>>);

impl Saved {
    /// A file that is missing, damaged, of another version or larger than `most_bytes` gives nothing.
    pub fn load(path: &AbsPath, most_bytes: usize, cancel: &Cancel) -> Self {
        let file =
            host::open(path).ok().filter(|file| file.metadata().is_ok_and(|found| found.len() <= most_bytes as u64));
        // Its time says when it was last used, since a tree that has not changed is not saved again.
        let _ = file.as_ref().map(|file| file.set_modified(SystemTime::now()));
        file.and_then(|file| Self::read(BufReader::with_capacity(BUFFER, file), cancel)).unwrap_or_default()
    }

    fn read(mut file: impl Read, cancel: &Cancel) -> Option<Self> {
        let (mut hasher, mut bytes) = (Xxh3Default::new(), Vec::new());
        let mut words = |count: usize| {
            bytes.resize(8 * count, 0);
            file.read_exact(&mut bytes).ok()?;
            hasher.update(&bytes);
            Some(bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect::<Box<[u64]>>())
        };
        let [MAGIC, count] = *words(2)? else { return None };
        let mut filters = HashMap::default();
        for _ in (0..count).take_while(|_| !cancel.has_fired()) {
            let [inode, size, modified, changed, len] = *words(5)? else { return None };
            let len = usize::try_from(len).ok().filter(|&len| Filter::is_valid_len(len))?;
            let filter = Some(Filter::from_words(words(len)?));
            filters.insert([inode, size, modified, changed], Mutex::new(filter));
        }
        let mut checksum = [0; 8];
        file.read_exact(&mut checksum).ok()?;
        (u64::from_le_bytes(checksum) == hasher.digest()).then_some(Self(filters))
    }

    pub fn take(&self, stat: &Stat) -> Option<Filter> {
        self.0.get(&key_of(stat))?.lock().take()
    }
}

/// Replaces the file whole, so that another process reads either the old one or the new.
pub fn save(index: &Index, path: &AbsPath) -> Result<()> {
    host::create_private_folders(&path.parent())?;
    // Two processes may write this draft at once, and the checksum then discards it.
    let draft = draft_for(path);
    let file = host::open_or_create(&draft)?;
    let written = file.set_len(0).and_then(|()| write(index, BufWriter::with_capacity(BUFFER, file))).at(&draft);
    match written.and_then(|()| host::rename(&draft, path)) {
        // The other one has put it in place.
        Err(error) if error.reason() == Reason::NotFound => Ok(()),
        saved => saved.inspect_err(|_| drop(host::remove_file(&draft))),
    }
}

fn write(index: &Index, mut file: impl Write) -> io::Result<()> {
    let mut snapshots = Vec::new();
    index.root.snapshots(&mut snapshots);
    let filters = snapshots.iter().flat_map(|snapshot| snapshot.known_filters());
    let records: Vec<_> = filters.filter(|(_, known)| known.is_provable).collect();
    let (mut hasher, mut bytes) = (Xxh3Default::new(), Vec::new());
    let mut put = |words: &[u64]| {
        bytes.clear();
        bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        hasher.update(&bytes);
        file.write_all(&bytes)
    };
    put(&[MAGIC, records.len() as u64])?;
    for (stat, known) in records {
        let words = known.filter.words();
        [&key_of(stat)[..], &[words.len() as u64], words].into_iter().try_for_each(&mut put)?;
    }
    file.write_all(&hasher.digest().to_le_bytes())?;
    file.flush()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::filter::Query;

    /// A change to the hash that kept the version would make every saved filter rule out its own file.
    #[test]
    fn a_file_of_this_version_still_tells_what_its_file_holds() {
        let Saved(filters) =
            Saved::read(&include_bytes!("../../__test__/stored/v2/index")[..], &Cancel::default()).unwrap();
        let filter = filters.into_values().next().unwrap().into_inner().unwrap();
        let may_match = |text| Query::of(&regex_syntax::parse(text).unwrap()).unwrap().may_match(&filter);
        let texts = ["a needle in a haystack", "ack", "something else entirely", "A NEEDLE"];
        assert_eq!(texts.map(may_match), [true, true, false, false]);
    }

    #[test]
    fn a_file_of_version_1_is_rebuilt() {
        assert!(Saved::read(&include_bytes!("../../__test__/stored/v1/index")[..], &Cancel::default()).is_none());
    }
}
