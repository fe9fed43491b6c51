//! Writes new packs. Many threads may add to one writer.

use std::fs::File;
use std::io;
use std::sync::Arc;

use foldhash::HashSet;
use gix::odb::pack::data::{Version, header};
use parking_lot::Mutex;

use super::pack::{self, Pack};
use super::{Id, crc32, new_name, replace_file};
use crate::error::{IoContext, Result};
use crate::os::write_all_at;
use crate::path::AbsPath;
use crate::scope::host;

/// A pack ends once it is this long, which bounds what freeing one object must copy. Offsets then fit 31 bits.
pub const FULL_PACK: u64 = 64 << 20;
const HEADER_LEN: u64 = 12;
const BUFFER: usize = 1 << 20;

pub struct Writer {
    folder: AbsPath,
    /// Whether each pack is synced, for packs that take the place of others.
    is_durable: bool,
    added: Mutex<HashSet<Id>>,
    progress: Mutex<PackState>,
}

#[derive(Default)]
struct PackState {
    draft: Option<Draft>,
    packs: Vec<Arc<Pack>>,
    written: u64,
}

/// A pack that has no index yet.
struct Draft {
    name: String,
    file: File,
    len: u64,
    /// The last bytes of `len`, which are not in the file yet.
    unwritten: Vec<u8>,
    /// Each object with its CRC and offset.
    objects: Vec<(Id, u32, u32)>,
    unsealed: Unsealed,
}

/// Removes a draft's file when the draft is given up, which may be for want of space.
struct Unsealed(Option<AbsPath>);

impl Drop for Unsealed {
    fn drop(&mut self) {
        let _ = self.0.as_ref().map(host::remove_file);
    }
}

impl Writer {
    pub fn new(folder: &AbsPath, is_durable: bool) -> Self {
        Self { folder: folder.clone(), is_durable, added: Mutex::default(), progress: Mutex::default() }
    }

    /// Whether another thread has added the object, or is about to.
    pub fn has(&self, id: Id) -> bool {
        self.added.lock().contains(&id)
    }

    /// How many bytes all entries so far take.
    pub fn written(&self) -> u64 {
        self.progress.lock().written
    }

    /// The most that its packs and their indexes take.
    pub fn most_cost(&self) -> u64 {
        let written = self.written();
        written + written / 1000 + 32 * self.added.lock().len() as u64
    }

    /// Keeps each object once. After a failure the writer is of no more use.
    pub fn add(&self, id: Id, entry: &[u8]) -> Result<()> {
        if !self.added.lock().insert(id) {
            return Ok(());
        }
        let crc = crc32(entry);
        let mut progress = self.progress.lock();
        let mut draft = progress.draft.take().map_or_else(|| self.begin(), Ok)?;
        draft.objects.push((id, crc, draft.len as u32));
        draft.append(entry).at(&self.folder)?;
        progress.written += entry.len() as u64;
        if draft.len < FULL_PACK {
            progress.draft = Some(draft);
            return Ok(());
        }
        drop(progress);
        let pack = self.seal(draft)?;
        self.progress.lock().packs.push(pack);
        Ok(())
    }

    /// Returns the packs that were written since it was last asked, pinned.
    pub fn take_packs(&self) -> Result<Vec<Arc<Pack>>> {
        let mut progress = self.progress.lock();
        let last = progress.draft.take().map(|draft| self.seal(draft)).transpose()?;
        Ok(progress.packs.drain(..).chain(last).collect())
    }

    fn begin(&self) -> Result<Draft> {
        let name = new_name();
        let [_, path] = pack::paths_of(&self.folder, &name);
        let (file, unsealed) = (host::open_private(&path)?, Unsealed(Some(path)));
        Ok(Draft { name, file, len: HEADER_LEN, unwritten: Vec::new(), objects: Vec::new(), unsealed })
    }

    fn seal(&self, mut draft: Draft) -> Result<Arc<Pack>> {
        let [index_path, path] = pack::paths_of(&self.folder, &draft.name);
        // Git has a hash of the whole pack here. All that we ask of it is to show that the end was written.
        let trailer = Id::of(draft.name.as_bytes())?;
        draft.end(trailer, self.is_durable).at(&path)?;
        let is_pinned = pack::pin(&draft.file, &path)?;
        replace_file(&index_path, &index_of(draft.objects, trailer), self.is_durable)?;
        draft.unsealed.0 = None;
        let pack = Pack::with_file(&self.folder, &draft.name, draft.file, is_pinned)?;
        pack.map(Arc::new).ok_or(io::ErrorKind::NotFound.into()).at(&index_path)
    }
}

impl Draft {
    fn append(&mut self, entry: &[u8]) -> io::Result<()> {
        if self.unwritten.len() + entry.len() > BUFFER {
            self.flush()?;
        }
        match entry.len() > BUFFER {
            true => write_all_at(&self.file, entry, self.len)?,
            false => self.unwritten.extend_from_slice(entry),
        }
        self.len += entry.len() as u64;
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        write_all_at(&self.file, &self.unwritten, self.len - self.unwritten.len() as u64)?;
        self.unwritten.clear();
        Ok(())
    }

    fn end(&mut self, trailer: Id, is_durable: bool) -> io::Result<()> {
        write_all_at(&self.file, &header::encode(Version::V2, self.objects.len() as u32), 0)?;
        self.append(&trailer.0).and_then(|()| self.flush())?;
        if is_durable { self.file.sync_data() } else { Ok(()) }
    }
}

/// Version 2 of git's pack index.
fn index_of(mut objects: Vec<(Id, u32, u32)>, trailer: Id) -> Vec<u8> {
    objects.sort_unstable();
    let mut index = b"\xfftOc\0\0\0\x02".to_vec();
    let count_up_to = |byte| objects.partition_point(|(id, ..)| id.0[0] <= byte) as u32;
    index.extend((0..=u8::MAX).flat_map(|byte| count_up_to(byte).to_be_bytes()));
    index.extend(objects.iter().flat_map(|(id, ..)| id.0));
    index.extend(objects.iter().flat_map(|(_, crc, _)| crc.to_be_bytes()));
    index.extend(objects.iter().flat_map(|(.., offset)| offset.to_be_bytes()));
    index.extend([trailer.0; 2].as_flattened());
    index
}
