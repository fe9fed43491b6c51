//! Frees what no checkpoint needs, keeps packs few, and holds a store to its bound.
//!
//! A pack is deleted only once what it held for a checkpoint is synced in another, so a kill at any point loses nothing.

use foldhash::{HashMap, HashSet};

use super::pack::{self, Pack};
use super::writer::{Encoder, FULL_PACK, Writer};
use super::{Content, Id, Store, too_large};
use crate::error::Result;
use crate::scope::host;

/// A larger pack is not copied just to free less than an eighth of it, unless the store is over its bound.
const ALWAYS_COPIED: u64 = 1 << 20;
const FEWEST_MERGED: usize = 8;
/// Covers the fixed parts of the files that a store has after a thorough cleanup, and one checkpoint's record.
const FIXED_COST: u64 = 4096;
const COST_OF_RECORD: u64 = 128;

/// Finds the objects that checkpoints need.
pub trait Reach: Default {
    /// Calls `found` at least for each object of this checkpoint that no earlier one had.
    fn add(&mut self, store: &Store, checkpoint: Id, found: &mut dyn FnMut(Id));
}

/// A pack that is to be replaced, with the objects that must move out of it.
struct Move {
    name: String,
    objects: Vec<Id>,
}

impl Store {
    /// Frees all that neither a record nor one of `unrecorded` leads to.
    pub fn collect<R: Reach>(&mut self, unrecorded: &[Id], is_thorough: bool) -> Result<()> {
        // For each object that is needed, how many packs have it.
        let (mut reach, mut needed) = (R::default(), HashMap::<Id, u32>::default());
        for &checkpoint in self.catalog.records().map(|record| &record.id).chain(unrecorded) {
            reach.add(self, checkpoint, &mut |id| _ = needed.insert(id, 0));
        }
        for id in self.packs.iter().flat_map(Pack::ids) {
            needed.entry(id).and_modify(|copies| *copies += 1);
        }
        self.remove_strays()?;
        // Of several copies, the first that is intact stays. So the whole packs and the free ones come first.
        self.packs.sort_by_key(|pack| (!pack.is_whole(), pack.cost > 0));
        let mut moves = Vec::new();
        for pack in &self.packs {
            let mut keeps = |id: Id| {
                needed.get(&id).is_some_and(|&copies| copies == 1 || pack.has_intact(id))
                    && needed.remove(&id).is_some()
            };
            let (kept, freed): (Vec<_>, Vec<_>) = match pack.cost {
                0 if pack.ids().filter(|&id| keeps(id)).count() > 0 => continue,
                0 => Default::default(),
                _ => pack.objects().partition(|&(id, _)| keeps(id)),
            };
            let freed: u64 = freed.iter().map(|(_, cost)| cost).sum();
            let is_small = pack.cost <= ALWAYS_COPIED;
            let is_worth_copying =
                if is_thorough { is_small || freed > 0 } else { freed > if is_small { 0 } else { pack.cost / 8 } };
            if kept.is_empty() || is_worth_copying {
                moves.push(Move { name: pack.name.clone(), objects: kept.into_iter().map(|(id, _)| id).collect() });
            }
        }
        // Packs that go without a copy go first, which makes room on a full disk.
        let (empty, partial) = moves.into_iter().partition(|one: &Move| one.objects.is_empty());
        self.replace(empty)?;
        self.replace(partial)?;
        self.catalog.compact()
    }

    /// Deletes unfinished and unusable files, and the stats of workspaces that have no checkpoint left.
    fn remove_strays(&mut self) -> Result<()> {
        let workspaces: HashSet<_> = self.catalog.records().map(|record| record.workspace).collect();
        let stats = workspaces.iter().map(|workspace| self.stats_path(workspace));
        let kept: HashSet<_> =
            self.packs.iter().flat_map(|pack| pack::paths_of(&self.folder, &pack.name)).chain(stats).collect();
        for name in self.file_names()? {
            let path = self.folder.join(name.as_bytes());
            if [".tmp", ".idx", ".pack", ".stats"].iter().any(|ending| name.ends_with(ending)) && !kept.contains(&path)
            {
                host::remove_file(&path)?;
            }
        }
        self.cost_of_stats = self.measure_stats(&self.file_names()?)?;
        Ok(())
    }

    /// Each checkpoint adds a pack. Those of like size are joined, so an object is copied only a few times in its life.
    pub fn merge_small_packs(&mut self) -> Result<()> {
        let mut small: Vec<&Pack> =
            self.packs.iter().filter(|pack| (1..FULL_PACK / 2).contains(&pack.cost) && pack.is_whole()).collect();
        small.sort_by_key(|pack| pack.cost);
        let (mut total, mut count) = (0, 0);
        for (position, pack) in small.iter().enumerate() {
            if position + 1 >= FEWEST_MERGED && pack.cost <= total / 2 {
                count = position + 1;
            }
            total += pack.cost;
        }
        let whole =
            |pack: &&Pack| Move { name: pack.name.clone(), objects: pack.objects().map(|(id, _)| id).collect() };
        self.replace(small[..count].iter().map(whole).collect())
    }

    /// Goes by about one new pack at a time, so that it needs little room.
    fn replace(&mut self, moves: Vec<Move>) -> Result<()> {
        let (mut moves, mut encoder) = (moves.into_iter().peekable(), None::<Encoder>);
        while moves.peek().is_some() {
            let (writer, mut written, mut emptied) = (Writer::new(&self.folder, true), 0, Vec::new());
            while let Some(Move { name, objects }) = moves.next_if(|_| written < FULL_PACK / 2) {
                let pack = self.packs.iter().find(|pack| pack.name == name).expect("a move is of an open pack");
                for id in objects {
                    let encode = || {
                        let bytes = pack.read(id)?;
                        Some(encoder.get_or_insert_default().encode(id, Content::Bytes(&bytes)).ok()??.to_vec())
                    };
                    // A damaged object is left behind, or it would get a CRC that vouches for it.
                    if let Some(entry) = pack.raw(id).or_else(encode) {
                        written = writer.add(id, &entry)?;
                    }
                }
                emptied.push(name);
            }
            let new = self.open_written(writer)?;
            self.packs.extend(new);
            // Windows cannot delete a file that is mapped.
            self.packs.retain(|pack| !emptied.contains(&pack.name));
            emptied.iter().try_for_each(|name| pack::remove(&self.folder, name))?;
        }
        Ok(())
    }

    /// The checkpoints that must go for the store to fit, oldest first and never one of `kept`.
    /// It fails if those alone are too much.
    pub fn excess<R: Reach>(&mut self, kept: &[Id], most_bytes: u64) -> Result<HashSet<Id>> {
        if self.cost() > most_bytes {
            self.collect::<R>(kept, true)?;
        }
        if self.cost() <= most_bytes {
            return Ok(HashSet::default());
        }
        let mut costs: HashMap<Id, u64> =
            self.packs.iter().filter(|pack| pack.cost > 0).flat_map(Pack::objects).collect();
        let (mut reach, mut total) = (R::default(), self.cost_of_stats + FIXED_COST * (1 + self.cost() / FULL_PACK));
        let mut total_with = |checkpoint| {
            reach.add(self, checkpoint, &mut |id| total += costs.remove(&id).unwrap_or(0));
            total += COST_OF_RECORD;
            total
        };
        if kept.iter().map(|&id| total_with(id)).last() > Some(most_bytes) {
            return Err(too_large(most_bytes));
        }
        // It aims below the bound, so that the next checkpoints need no cleanup.
        let newest_first = self.catalog.records().rev().map(|record| record.id).filter(|id| !kept.contains(id));
        Ok(newest_first.skip_while(|&id| total_with(id) <= most_bytes / 10 * 9).collect())
    }
}
