//! Writes new packs in git's format. Many threads may add to one writer.

use std::fs::File;
use std::io;

use flate2::{Compress, Compression, FlushCompress, Status};
use foldhash::HashSet;
use gix::hash::Kind::Sha1;
use gix::odb::pack::data::entry::Header;
use gix::odb::pack::data::{Version, header};
use parking_lot::Mutex;

use super::{Content, Id, crc32, pack, replace_file};
use crate::error::{IoContext, Result};
use crate::os::{read_range, write_all_at};
use crate::path::AbsPath;
use crate::scope::host;

/// A pack ends once it is this long, which bounds what freeing one object must copy. Offsets then fit 31 bits.
pub const FULL_PACK: u64 = 64 << 20;
const HEADER_LEN: u64 = 12;
const CHUNK: usize = 1 << 20;

/// Turns content into a pack's entry. Setting one up costs more than compressing a small file.
pub struct Encoder {
    zlib: Compress,
    entry: Vec<u8>,
}

impl Default for Encoder {
    fn default() -> Self {
        Self::new(Compression::new(2))
    }
}

impl Encoder {
    pub fn new(level: Compression) -> Self {
        Self { zlib: Compress::new(level, true), entry: Vec::new() }
    }

    /// `None` if a file no longer has this id.
    pub fn encode(&mut self, id: Id, content: Content) -> Result<Option<&[u8]>> {
        self.entry.clear();
        self.zlib.reset();
        Header::Blob.write_to(content.size(), &mut self.entry).expect("a vector takes any bytes");
        match content {
            Content::Bytes(bytes) => self.compress(bytes, FlushCompress::Finish),
            Content::File { .. } if content.read(|piece| self.compress(piece, FlushCompress::None))? != id => {
                return Ok(None);
            }
            Content::File { .. } => self.compress(b"", FlushCompress::Finish),
        }
        Ok(Some(&self.entry))
    }

    fn compress(&mut self, bytes: &[u8], flush: FlushCompress) {
        let start = self.zlib.total_in();
        loop {
            let rest = &bytes[(self.zlib.total_in() - start) as usize..];
            if rest.is_empty() && flush != FlushCompress::Finish {
                return;
            }
            self.entry.reserve(rest.len() / 4 + 1024);
            if self.zlib.compress_vec(rest, &mut self.entry, flush).expect("the stream is open") == Status::StreamEnd {
                return;
            }
        }
    }
}

pub struct Writer {
    folder: AbsPath,
    /// Whether each pack is synced, for packs that take the place of others.
    is_durable: bool,
    added: Mutex<HashSet<Id>>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    draft: Option<Draft>,
    names: Vec<String>,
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
}

impl Writer {
    pub fn new(folder: &AbsPath, is_durable: bool) -> Self {
        Self { folder: folder.clone(), is_durable, added: Mutex::default(), progress: Mutex::default() }
    }

    /// Whether another thread has added the object, or is about to.
    pub fn has(&self, id: Id) -> bool {
        self.added.lock().contains(&id)
    }

    /// Keeps each object once. Returns how many bytes all entries so far take.
    pub fn add(&self, id: Id, entry: &[u8]) -> Result<u64> {
        if !self.added.lock().insert(id) {
            return Ok(self.progress.lock().written);
        }
        let crc = crc32(entry);
        let mut progress = self.progress.lock();
        let mut draft = match progress.draft.take() {
            Some(draft) => draft,
            None => self.begin(&mut progress.names)?,
        };
        draft.objects.push((id, crc, draft.len as u32));
        draft.append(entry).at(&self.folder)?;
        progress.written += entry.len() as u64;
        let written = progress.written;
        if draft.len < FULL_PACK {
            progress.draft = Some(draft);
        } else {
            drop(progress);
            self.seal(draft)?;
        }
        Ok(written)
    }

    /// Returns the names of the packs that were written.
    pub fn finish(self) -> Result<Vec<String>> {
        let Progress { draft, names, .. } = std::mem::take(&mut *self.progress.lock());
        draft.map_or(Ok(()), |draft| self.seal(draft)).map(|()| names)
    }

    fn begin(&self, names: &mut Vec<String>) -> Result<Draft> {
        let name = uuid::Uuid::new_v4().simple().to_string();
        let [_, path] = pack::paths_of(&self.folder, &name);
        names.push(name.clone());
        Ok(Draft {
            name,
            file: host::open_private(&path)?,
            len: HEADER_LEN,
            unwritten: Vec::new(),
            objects: Vec::new(),
        })
    }

    fn seal(&self, mut draft: Draft) -> Result<()> {
        let [index_path, path] = pack::paths_of(&self.folder, &draft.name);
        let checksum = draft.end(self.is_durable).at(&path)?;
        replace_file(&index_path, &index_of(draft.objects, checksum).at(&path)?, self.is_durable)
    }
}

impl Draft {
    fn append(&mut self, entry: &[u8]) -> io::Result<()> {
        if self.unwritten.len() + entry.len() > CHUNK {
            self.flush()?;
        }
        match entry.len() > CHUNK {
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

    /// The checksum covers the count at the start, which is known only now. So the file is read back.
    fn end(&mut self, is_durable: bool) -> io::Result<gix::ObjectId> {
        self.flush()?;
        write_all_at(&self.file, &header::encode(Version::V2, self.objects.len() as u32), 0)?;
        let mut hasher = gix::hash::hasher(Sha1);
        for start in (0..self.len).step_by(CHUNK) {
            hasher.update(&read_range(&self.file, start..self.len.min(start + CHUNK as u64))?);
        }
        let checksum = hasher.try_finalize().map_err(|error| io::Error::other(error.to_string()))?;
        write_all_at(&self.file, checksum.as_bytes(), self.len)?;
        if is_durable { self.file.sync_data() } else { Ok(()) }.map(|()| checksum)
    }
}

/// Version 2 of git's pack index.
fn index_of(mut objects: Vec<(Id, u32, u32)>, checksum: gix::ObjectId) -> io::Result<Vec<u8>> {
    objects.sort_unstable();
    let mut index = b"\xfftOc\0\0\0\x02".to_vec();
    let count_up_to = |byte| objects.partition_point(|(id, ..)| id.0[0] <= byte) as u32;
    index.extend((0..=u8::MAX).flat_map(|byte| count_up_to(byte).to_be_bytes()));
    index.extend(objects.iter().flat_map(|(id, ..)| id.0));
    index.extend(objects.iter().flat_map(|(_, crc, _)| crc.to_be_bytes()));
    index.extend(objects.iter().flat_map(|(.., offset)| offset.to_be_bytes()));
    index.extend_from_slice(checksum.as_bytes());
    let mut hasher = gix::hash::hasher(Sha1);
    hasher.update(&index);
    index.extend_from_slice(hasher.try_finalize().map_err(|error| io::Error::other(error.to_string()))?.as_bytes());
    Ok(index)
}
