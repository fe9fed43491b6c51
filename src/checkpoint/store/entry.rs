//! One entry of a pack, as git has it: a header with the size, and a zlib stream.

use std::cell::RefCell;
use std::fs::File;

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};
use gix::hash::Kind::Sha1;
use gix::odb::pack::data::Entry;
use gix::odb::pack::data::entry::Header;

use super::Sink;
use crate::error::{IoContext, Result};
use crate::os::read_range;

/// Most entries are shorter.
const FIRST_READ: u64 = 4096;
const PIECE: usize = 256 << 10;
const LONGEST_HEADER: u64 = 32;
/// A damaged index may name one that the system refuses.
const LARGEST_OFFSET: u64 = 1 << 62;

/// Turns content into an entry. Setting one up costs more than compressing a small file.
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

    pub fn encode(&mut self, bytes: &[u8]) -> &[u8] {
        self.entry.clear();
        self.zlib.reset();
        Header::Blob.write_to(bytes.len() as u64, &mut self.entry).expect("a vector takes any bytes");
        loop {
            let rest = &bytes[self.zlib.total_in() as usize..];
            self.entry.reserve(rest.len() / 4 + 1024);
            let status = self.zlib.compress_vec(rest, &mut self.entry, FlushCompress::Finish);
            if status.expect("the stream is open") == Status::StreamEnd {
                return &self.entry;
            }
        }
    }
}

/// The size of an entry's content and the length of its header. `None` for a delta, or anything but a blob.
pub fn header_of(start: &[u8]) -> Option<(u64, usize)> {
    // Three bits of the first byte give the type. gix is not asked about deltas, whose offsets may be damaged.
    let is_blob = start.first().is_some_and(|first| (first >> 4) & 7 == Header::Blob.as_type_id());
    let entry = is_blob.then(|| Entry::from_bytes(start, 0, Sha1).ok())??;
    Some((entry.decompressed_size, entry.data_offset as usize))
}

pub fn size_at(pack: &File, offset: u64) -> Option<u64> {
    header_of(&read_range(pack, offset..offset.checked_add(LONGEST_HEADER)?).ok()?).map(|(size, _)| size)
}

thread_local! {
    static INFLATER: RefCell<Option<(Decompress, Vec<u8>)>> = const { RefCell::new(None) };
}

/// Hands `sink` the content of the entry at `offset`, and `raw` the entry's own bytes. False if it is no whole blob.
///
/// The pack is read and not mapped: mapped pages count as this process's memory, and fault if the file is cut short.
pub fn inflate(pack: &File, mut offset: u64, sink: Sink, mut raw: Option<&mut Vec<u8>>) -> Result<bool> {
    let read = |offset: u64, len: u64| read_range(pack, offset..offset + len).at(&"a pack");
    let mut input = if offset < LARGEST_OFFSET { read(offset, FIRST_READ)? } else { Vec::new() };
    let Some((size, mut used)) = header_of(&input) else { return Ok(false) };
    let (mut zlib, mut output) = INFLATER.take().unwrap_or_else(|| (Decompress::new(true), vec![0; PIECE]));
    zlib.reset(true);
    let is_whole = loop {
        let (taken, given) = (zlib.total_in(), zlib.total_out());
        let Ok(status) = zlib.decompress(&input[used..], &mut output, FlushDecompress::None) else { break false };
        let (taken, given) = ((zlib.total_in() - taken) as usize, (zlib.total_out() - given) as usize);
        if zlib.total_out() > size {
            break false;
        }
        sink(&output[..given])?;
        used += taken;
        if status == Status::StreamEnd || (used == input.len() && given < PIECE) {
            raw.iter_mut().for_each(|raw| raw.extend_from_slice(&input[..used]));
            if status == Status::StreamEnd {
                break zlib.total_out() == size;
            }
            offset += used as u64;
            (input, used) = (read(offset, ((size - zlib.total_out()) / 3).clamp(FIRST_READ, PIECE as u64))?, 0);
        }
        if input.is_empty() || (used > 0 && taken + given == 0) {
            break false;
        }
    };
    INFLATER.set(Some((zlib, output)));
    Ok(is_whole)
}
