//! Frees what no checkpoint needs and keeps packs few, while other calls go on.
//!
//! A pack is deleted only once what it held for a checkpoint is synced in another, so a kill at any point loses nothing.
//! A call pins the packs that it may count on until its record is there. So a cleanup that has seized a pack, and then
//! lists the records, knows all that is needed of it. What it cannot do now it leaves for a later call, and never waits.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::bounds::{Reach, Tally};
use super::pack::{self, Pack};
use super::writer::{FULL_PACK, Writer};
use super::{Encoder, Id, Record, Store, WORKSPACE_FILES, appending_to, file_names, new_name};
use crate::cancel::Cancel;
use crate::error::{IoContext, Result};
use crate::os::{try_lock_range, unlock_range};
use crate::path::AbsPath;
use crate::scope::host;

/// The ending of an empty file that says that the store may hold content that no record leads to.
pub const LITTER: &str = ".litter";
/// Of the file `lock`: the one cleanup that may run has the first byte, and all calls share the second.
const CLEANING: Range<u64> = 0..1;
const PRESENT: Range<u64> = 1..2;

/// A larger pack is not copied just to free less than an eighth of it, unless the store is over its bound.
const ALWAYS_COPIED: u64 = 1 << 20;
const FEWEST_MERGED: usize = 8;

/// One call's stay in the store.
pub struct Visit {
    lock: File,
    /// Made before the call adds a file or drops a record, so that a call after a kill knows to clean up.
    marker: Option<AbsPath>,
    /// Whether this call has left content that nothing leads to.
    pub has_litter: bool,
    /// Whether another call had a marker when this one began.
    pub has_seen_litter: bool,
}

/// A pack that is to be replaced, with the objects that must move out of it.
struct Move {
    pack: Arc<Pack>,
    objects: Vec<Id>,
}

impl Visit {
    pub(super) fn begin(folder: &AbsPath, cancel: &Cancel) -> Result<Self> {
        let lock = host::open_private(&folder.join(b"lock"))?;
        // It is taken only for the instant in which a cleanup asks whether it is alone.
        cancel.wait_for(|| Ok(try_lock_range(&lock, &PRESENT, false).at(folder)?.then_some(())))?;
        Ok(Self { lock, marker: None, has_litter: false, has_seen_litter: false })
    }

    /// A full disk may refuse the marker, which must not keep a checkpoint from being dropped.
    pub fn expect_litter(&mut self, store: &Store) {
        if self.marker.is_none() {
            let marker = store.folder.join(format!("{}{LITTER}", new_name()).as_bytes());
            self.marker = host::open_private(&marker).ok().map(|_| marker);
        }
    }

    pub fn drop_records<'a>(&mut self, store: &Store, records: impl IntoIterator<Item = &'a Record>) -> Result<()> {
        records.into_iter().try_for_each(|record| {
            self.expect_litter(store);
            self.has_litter = true;
            store.remove_record(record)
        })
    }

    /// Ends the stay. `may_merge` after a new checkpoint, and `is_thorough` if the store is over its bound.
    pub fn end<R: Reach>(mut self, store: &mut Store, now: u64, may_merge: bool, is_thorough: bool) -> Result<()> {
        let is_merging = may_merge && !store.packs_to_merge().is_empty();
        let has_work = self.has_litter || self.has_seen_litter || is_thorough || is_merging;
        if has_work && try_lock_range(&self.lock, &CLEANING, true).at(&store.folder)? {
            // The last cleanup may have removed a pack that this call could not pin. It is still open here, and would
            // pass for the copy that stays while the one real copy is freed.
            store.packs.retain(|pack| pack.is_pinned);
            store.open_new_packs()?;
            let records = store.all_records()?;
            if records.iter().any(|record| record.is_overdue(record.expires, now)) {
                self.drop_records(store, records.iter().filter(|record| record.expires <= now))?;
            }
            let left_by_others = self.remove_strays(store)?;
            if self.has_litter || is_thorough || !left_by_others.is_empty() {
                self.has_litter = true;
                if store.collect::<R>(is_thorough)? {
                    self.has_litter = false;
                    left_by_others.iter().try_for_each(host::remove_file)?;
                }
            }
            if may_merge {
                store.replace(store.packs_to_merge(), &mut |_| Ok(HashSet::default()))?;
            }
        }
        match self.has_litter {
            true => self.expect_litter(store),
            false => self.marker.iter().try_for_each(host::remove_file)?,
        }
        Ok(())
    }

    /// Deletes unfinished and unusable files, and those of workspaces that have no checkpoint left. Returns the markers
    /// that other calls have left. While another call is present any of those may be its own, so nothing is done.
    fn remove_strays(&self, store: &mut Store) -> Result<Vec<AbsPath>> {
        let names = file_names(&store.folder)?;
        let _ = unlock_range(&self.lock, &PRESENT);
        if !try_lock_range(&self.lock, &PRESENT, true).at(&store.folder)? {
            return Ok(Vec::new());
        }
        unlock_range(&self.lock, &PRESENT).at(&store.folder)?;
        // The calls that made those names have ended. Any that ended well has sealed its packs and added its record.
        let present: HashSet<String> = store.open_new_packs()?.into_iter().collect();
        let mut kept: HashSet<_> =
            store.packs.iter().flat_map(|pack| pack::paths_of(&store.folder, &pack.name)).collect();
        for workspace in store.workspaces()? {
            if !host::remove_empty_folder(&store.folder_of(&workspace)) {
                kept.extend(WORKSPACE_FILES.map(|ending| store.workspace_file(&workspace, ending)));
            }
        }
        kept.extend(self.marker.clone());
        let mut markers = Vec::new();
        for name in names.iter().filter(|name| present.contains(*name)) {
            let path = store.folder.join(name.as_bytes());
            let is_ours = [".tmp", ".idx", ".pack"].iter().chain(&WORKSPACE_FILES).any(|ending| name.ends_with(ending));
            match kept.contains(&path) {
                false if name.ends_with(LITTER) => markers.push(path),
                false if is_ours => host::remove_file(&path)?,
                _ => {}
            }
        }
        Ok(markers)
    }
}

impl Store {
    /// Frees all that no record leads to. False if a pack that was to go is in use.
    fn collect<R: Reach>(&mut self, is_thorough: bool) -> Result<bool> {
        let (mut tally, mut marked) = (Tally::<R>::default(), HashSet::default());
        // Returns the objects that only the records since its last run need.
        let mut mark = |store: &mut Self| -> Result<HashSet<Id>> {
            let mut records = store.all_records()?;
            records.retain(|record| marked.insert(record.id));
            if records.is_empty() {
                return Ok(HashSet::default());
            }
            store.open_new_packs()?;
            let known = tally.objects.clone();
            records.iter().try_for_each(|record| tally.add(store, record.id))?;
            Ok(tally.objects.difference(&known).copied().collect())
        };
        // For each object that is needed, how many packs have it.
        let mut needed: HashMap<Id, u32> = mark(self)?.into_iter().map(|id| (id, 0)).collect();
        for id in self.packs.iter().flat_map(|pack| pack.ids()) {
            needed.entry(id).and_modify(|copies| *copies += 1);
        }
        // Of several copies, the first that is intact stays. So the packs that can stay as they are come first.
        let mut packs = self.packs.clone();
        packs.sort_by_cached_key(|pack| (!pack.is_whole, pack.ids().any(|id| !needed.contains_key(&id))));
        let mut moves = Vec::new();
        for pack in packs {
            let mut keeps = |id: Id| {
                let Some(copies) = needed.get_mut(&id) else { return false };
                *copies -= 1;
                (*copies == 0 || pack.raw(id).is_some()) && needed.remove(&id).is_some()
            };
            let (kept, freed): (Vec<_>, Vec<_>) = pack.objects().partition(|&(id, _)| keeps(id));
            let freed: u64 = freed.iter().map(|(_, cost)| cost).sum();
            let is_small = pack.cost <= ALWAYS_COPIED;
            let is_worth_copying =
                if is_thorough { is_small || freed > 0 } else { freed > if is_small { 0 } else { pack.cost / 8 } };
            if kept.is_empty() || is_worth_copying {
                moves.push(Move { pack, objects: kept.into_iter().map(|(id, _)| id).collect() });
            }
        }
        // Packs that go without a copy go first, which makes room on a full disk.
        let (empty, partial) = moves.into_iter().partition(|one: &Move| one.objects.is_empty());
        let mut newly_needed = HashSet::default();
        let mut mark_anew = |store: &mut Self| {
            newly_needed.extend(mark(store)?);
            Ok(newly_needed.clone())
        };
        Ok(self.replace(empty, &mut mark_anew)? & self.replace(partial, &mut mark_anew)?)
    }

    /// Each checkpoint adds a pack. Those of like size are joined, so an object is copied only a few times in its life.
    fn packs_to_merge(&self) -> Vec<Move> {
        let mut small: Vec<_> = self.packs.iter().filter(|pack| pack.cost < FULL_PACK / 2 && pack.is_whole).collect();
        small.sort_by_key(|pack| pack.cost);
        let (mut total, mut count) = (0, 0);
        for (position, pack) in small.iter().enumerate() {
            if position + 1 >= FEWEST_MERGED && pack.cost <= total / 2 {
                count = position + 1;
            }
            total += pack.cost;
        }
        let whole =
            |&pack: &&Arc<Pack>| Move { pack: pack.clone(), objects: pack.objects().map(|(id, _)| id).collect() };
        small[..count].iter().map(whole).collect()
    }

    /// Goes by about one new pack at a time, so that it needs little room. `newly_needed` gives the objects that have
    /// come to be needed since the moves were chosen. False if a pack had to stay.
    fn replace(
        &mut self,
        mut moves: Vec<Move>,
        newly_needed: &mut dyn FnMut(&mut Self) -> Result<HashSet<Id>>,
    ) -> Result<bool> {
        let count = moves.len();
        // It is seized only for a moment, so that other calls can count on it while it is copied.
        moves.retain(|Move { pack, .. }| pack.seize());
        moves.iter().for_each(|Move { pack, .. }| pack.release());
        let (mut is_complete, mut moves) = (moves.len() == count, moves.into_iter().peekable());
        while moves.peek().is_some() {
            let (writer, mut emptied) = (Writer::new(&self.folder, true), Vec::new());
            while let Some(Move { pack, objects }) = moves.next_if(|_| writer.written() < FULL_PACK / 2) {
                objects.into_iter().try_for_each(|id| copy(&pack, id, &writer))?;
                emptied.push(pack);
            }
            self.packs.extend(writer.take_packs()?);
            let (seized, in_use): (Vec<_>, Vec<_>) = emptied.into_iter().partition(|pack| pack.seize());
            is_complete &= in_use.is_empty();
            let needed = newly_needed(self)?;
            for pack in seized {
                if needed.is_empty() || !pack.ids().any(|id| needed.contains(&id)) {
                    is_complete &= self.remove(pack)?;
                } else {
                    pack.release();
                    is_complete = false;
                }
            }
        }
        Ok(is_complete)
    }

    /// The pack is seized. False if the system keeps it for now, as Windows does while another process has it mapped.
    fn remove(&mut self, pack: Arc<Pack>) -> Result<bool> {
        let paths = pack::paths_of(&self.folder, &pack.name);
        self.packs.retain(|other| !Arc::ptr_eq(other, &pack));
        // The index is unmapped first, for Windows, but the seizure must last until it is gone.
        let _seized = pack.file.try_clone().at(&self.folder)?;
        drop(pack);
        Ok(paths.iter().all(|path| host::remove_file(path).is_ok()))
    }
}

/// A damaged object is left behind, or it would get a CRC that vouches for it. Damage may be in the CRC alone.
fn copy(pack: &Pack, id: Id, writer: &Writer) -> Result<()> {
    if let Some(entry) = pack.raw(id) {
        return writer.add(id, &entry);
    }
    let mut bytes = Vec::new();
    let is_intact = pack.inflate(id, &mut appending_to(&mut bytes))? && Id::of(&bytes)? == id;
    if is_intact { writer.add(id, Encoder::default().encode(&bytes)) } else { Ok(()) }
}
