//! Moves a workspace's checkpoints out of a store of version 1.
//!
//! That has the same objects in the same packs, but some packs are hard links to a repository's, with deltas in them.
//! Its records are 64-byte blocks of the file `catalog`, after a header block: postcard's encoding and a CRC-32, or zeros.
//! Other workspaces' stay there until they come for them, since their hosts may still be of that version.

use std::fs::{File, TryLockError};
use std::panic::{AssertUnwindSafe, catch_unwind};

use gix::hash::Kind::Sha1;
use gix::odb::pack::data::decode::entry::ResolvedBase;
use gix::odb::pack::{cache, data};
use memmap2::Mmap;

use super::pack::{self, Pack};
use super::{Encoder, Id, Intake, Reach, Record, Store, Visit, WorkspaceKey, crc32, file_names};
use crate::cancel::Cancel;
use crate::error::{IoContext, Result};
use crate::os::{read_range, stat_file, write_all_at};
use crate::path::AbsPath;
use crate::scope::host;

const BLOCK: usize = 64;
/// The byte of the header that asks a host of that version to clean up.
const LITTER_AT: u64 = 20;

struct OldPack(Pack, data::File<Mmap>);

impl Store {
    /// `most_bytes` is the workspace's bound.
    pub fn import_version_1<R: Reach>(
        &mut self,
        visit: &mut Visit,
        (workspace, most_bytes): (WorkspaceKey, u64),
        now: u64,
        cancel: &Cancel,
    ) -> Result<()> {
        let folder = self.folder.parent().join(b"v1");
        let path = folder.join(b"catalog");
        let Ok(catalog) = host::open_for_locking(&path) else { return Ok(()) };
        let records = || records_in(&catalog, now).at(&path);
        let is_own = |(_, record): &(u64, Record)| record.workspace == workspace;
        let lock = host::open_private(&folder.join(b"lock"))?;
        if records()?.iter().any(is_own) {
            cancel.wait_for(|| has_locked(lock.try_lock_shared(), &folder))?;
            // A host of that version may have replaced the file before it let go.
            let Ok(catalog) = host::open_for_locking(&path) else { return Ok(()) };
            let own: Vec<_> = records_in(&catalog, now).at(&path)?.into_iter().filter(is_own).collect();
            visit.expect_litter(self);
            self.copy::<R>(&folder, own.iter().map(|(_, record)| record.id), cancel)?;
            write_all_at(&catalog, &[1], LITTER_AT).at(&path)?;
            // Their order must last, though several may share a millisecond.
            let mut created = 0;
            for (offset, record) in own {
                created = record.created.max(created + 1);
                self.add_record(&Record { created, most_bytes, ..record })?;
                write_all_at(&catalog, &[0; BLOCK], offset).at(&path)?;
            }
            lock.unlock().at(&folder)?;
        }
        let is_spent = || host::open(&path).and_then(|file| records_in(&file, now)).is_ok_and(|left| left.is_empty());
        if is_spent() && has_locked(lock.try_lock(), &folder)?.is_some() && is_spent() {
            drop(catalog);
            // The catalog goes last, so that a later call goes on after a kill.
            let names = file_names(&folder)?.into_iter().filter(|name| name != "lock" && name != "catalog");
            names
                .map(|name| folder.join(name.as_bytes()))
                .chain([path])
                .try_for_each(|path| host::remove_file(&path))?;
        }
        Ok(())
    }

    /// What is damaged there stays missing here.
    fn copy<R: Reach>(
        &mut self,
        folder: &AbsPath,
        checkpoints: impl Iterator<Item = Id>,
        cancel: &Cancel,
    ) -> Result<()> {
        let names = file_names(folder)?;
        let packs = names.iter().filter_map(|name| name.strip_suffix(".idx")).map(|name| OldPack::open(folder, name));
        let packs: Vec<OldPack> = packs.filter_map(Result::transpose).collect::<Result<_>>()?;
        let read = |id| packs.iter().find_map(|pack| pack.read(id));
        let (mut reach, mut ids) = (R::default(), foldhash::HashSet::default());
        for checkpoint in checkpoints {
            reach.add(&|id| Ok(read(id)), checkpoint, &mut |id| _ = ids.insert(id))?;
        }
        let (intake, mut encoder) = (Intake::durable(self), Encoder::default());
        for id in ids.into_iter().filter(|&id| !self.has_intact(id)) {
            cancel.check()?;
            match packs.iter().find_map(|OldPack(pack, _)| pack.raw(id)) {
                Some(entry) => intake.write(id, &entry)?,
                None => read(id).map_or(Ok(()), |bytes| intake.write(id, encoder.encode(&bytes)))?,
            }
        }
        intake.flush_into(self)
    }
}

fn has_locked(attempt: std::result::Result<(), TryLockError>, folder: &AbsPath) -> Result<Option<()>> {
    match attempt {
        Err(TryLockError::WouldBlock) => Ok(None),
        attempt => attempt.map(Some).map_err(std::io::Error::from).at(folder),
    }
}

/// The records that have not expired, each with its offset.
fn records_in(catalog: &File, now: u64) -> std::io::Result<Vec<(u64, Record)>> {
    let bytes = read_range(catalog, 0..stat_file(catalog)?.size)?;
    let parse = |(position, block): (usize, &[u8; BLOCK])| {
        let (fields, _) = block.split_last_chunk().filter(|(fields, crc)| crc32(fields).to_le_bytes() == **crc)?;
        let (id, workspace, created, expires) = postcard::from_bytes(fields).ok()?;
        (expires > now)
            .then_some(((position * BLOCK) as u64, Record { id, workspace, created, expires, most_bytes: 0 }))
    };
    Ok(bytes.as_chunks().0.iter().enumerate().skip(1).filter_map(parse).collect())
}

impl OldPack {
    fn open(folder: &AbsPath, name: &str) -> Result<Option<Self>> {
        let [_, path] = pack::paths_of(folder, name);
        let Some(file) = pack::if_present(host::open(&path), &path)? else { return Ok(None) };
        let data = data::File::from_data(pack::map(&file, &path)?, path.to_native(), Sha1).ok();
        Ok(Pack::with_file(folder, name, file, false)?.zip(data).map(|(pack, data)| Self(pack, data)))
    }

    /// `None` unless it has the content, and that has the right hash.
    fn read(&self, id: Id) -> Option<Vec<u8>> {
        let Self(pack, data) = self;
        let entry_of = |id: Id| data.entry(pack.index.offset_of(id)?).ok();
        let decode = || {
            let mut content = Vec::new();
            let base = |id: &gix::oid, _: &mut Vec<u8>| Ok(entry_of(Id::from_git(id)).map(ResolvedBase::InPack));
            data.decode_entry(entry_of(id)?, &mut content, &mut Default::default(), &base, &mut cache::Never).ok()?;
            (Id::of(&content).ok()? == id).then_some(content)
        };
        // gix panics on some offsets that damage can produce.
        catch_unwind(AssertUnwindSafe(decode)).ok()?
    }
}
