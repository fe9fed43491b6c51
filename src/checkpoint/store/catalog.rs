//! The file that lists the checkpoints of a store, oldest first.
//!
//! It is a row of 64-byte blocks. The first holds `MAGIC`, and then a byte that is 1 while the store may hold litter.
//! Each other is a [`Record`], or zeros once that is dropped. Dropping writes in place, so it works on a full disk.

use serde::{Deserialize, Serialize};

use super::{Id, crc32, replace_file};
use crate::error::{IoContext, Result};
use crate::os::{read_range, stat_file, write_all_at};
use crate::path::AbsPath;
use crate::scope::host;

const MAGIC: &[u8] = b"makaio-checkpoints 1";
const BLOCK: usize = 64;
/// The CRC-32 of a block's bytes up to here fills the rest.
const CHECKED: usize = BLOCK - 4;

/// The start of the SHA-256 of a workspace's real path.
pub type WorkspaceKey = [u8; 16];

/// It is stored in postcard's encoding. Times are milliseconds since 1970.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Record {
    /// Of its manifest.
    pub id: Id,
    pub workspace: WorkspaceKey,
    pub created: u64,
    pub expires: u64,
}

pub struct Catalog {
    path: AbsPath,
    /// One for each block after the first. `None` if that is dropped or damaged.
    blocks: Vec<Option<Record>>,
    pub has_damage: bool,
    pub may_have_litter: bool,
}

fn block_of(record: &Record) -> [u8; BLOCK] {
    let mut block = [0; BLOCK];
    postcard::to_slice(record, &mut block[..CHECKED]).expect("a record takes at most 56 bytes");
    let checksum = crc32(&block[..CHECKED]);
    block[CHECKED..].copy_from_slice(&checksum.to_le_bytes());
    block
}

fn header(may_have_litter: bool) -> [u8; BLOCK] {
    let mut block = [0; BLOCK];
    block[..MAGIC.len()].copy_from_slice(MAGIC);
    block[MAGIC.len()] = may_have_litter.into();
    block
}

impl Catalog {
    pub fn open(path: AbsPath) -> Result<Self> {
        let file = host::open_private(&path)?;
        let bytes = stat_file(&file).and_then(|stat| read_range(&file, 0..stat.size)).at(&path)?;
        // A block that a full disk has cut short is written over by the next.
        let (first, blocks) = bytes.as_chunks::<BLOCK>().0.split_first().unwrap_or((&[0; BLOCK], &[]));
        let parse = |block: &[u8; BLOCK]| {
            let (fields, checksum) = block.split_at(CHECKED);
            postcard::from_bytes(fields).ok().filter(|_| checksum == crc32(fields).to_le_bytes())
        };
        let records: Vec<Option<Record>> = blocks.iter().map(parse).collect();
        let has_damage = records.iter().zip(blocks).any(|(record, block)| record.is_none() && *block != [0; BLOCK]);
        let may_have_litter = !bytes.is_empty() && *first != header(false);
        Ok(Self { path, blocks: records, has_damage, may_have_litter })
    }

    pub fn records(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.blocks.iter().flatten()
    }

    /// With room for one more record.
    pub fn cost(&self) -> u64 {
        ((self.blocks.len() + 2) * BLOCK) as u64
    }

    /// It is set before any file is added or any record dropped, so that the call after a kill knows to clean up.
    pub fn set_litter(&mut self, may_have_litter: bool) -> Result<()> {
        if may_have_litter != self.may_have_litter {
            self.write(0, header(may_have_litter))?;
            self.may_have_litter = may_have_litter;
        }
        Ok(())
    }

    /// This is the moment at which a checkpoint comes to exist.
    pub fn add(&mut self, record: Record) -> Result<()> {
        self.write(self.blocks.len() + 1, block_of(&record)).map(|()| self.blocks.push(Some(record)))
    }

    /// Says whether it dropped any.
    pub fn drop_where(&mut self, is_dropped: impl Fn(&Record) -> bool) -> Result<bool> {
        let mut has_dropped = false;
        for position in 0..self.blocks.len() {
            if self.blocks[position].as_ref().is_some_and(&is_dropped) {
                self.set_litter(true)?;
                self.write(position + 1, [0; BLOCK])?;
                self.blocks[position] = None;
                has_dropped = true;
            }
        }
        Ok(has_dropped)
    }

    /// Writes the file anew once most of it is dropped blocks.
    pub fn compact(&mut self) -> Result<()> {
        if self.records().count() * 2 < self.blocks.len() {
            let blocks: Vec<_> =
                [header(self.may_have_litter)].into_iter().chain(self.records().map(block_of)).collect();
            replace_file(&self.path, blocks.as_flattened(), true)?;
            *self = Self::open(self.path.clone())?;
        }
        Ok(())
    }

    /// The file is not kept open, since Windows could then not replace it.
    fn write(&self, position: usize, block: [u8; BLOCK]) -> Result<()> {
        write_all_at(&host::open_private(&self.path)?, &block, (position * BLOCK) as u64).at(&self.path)
    }
}
