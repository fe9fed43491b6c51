//! Frees what no checkpoint needs, keeps packs few, and holds a store to its bound.
//!
//! A pack is deleted only once what it held for a checkpoint is synced in another, so a kill at any point loses nothing.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::pack::{self, Pack, cost_of};
use super::writer::{Encoder, FULL_PACK, Writer};
use super::{Id, Store, too_large};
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
    entries: Vec<(Id, Range<u64>)>,
}

impl Store {
    /// Frees all that neither a record nor one of `unrecorded` leads to.
    pub fn collect<R: Reach>(&mut self, unrecorded: &[Id], is_thorough: bool) -> Result<()> {
        let (mut reach, mut needed) = (R::default(), HashSet::default());
        for &checkpoint in self.catalog.records().map(|record| &record.id).chain(unrecorded) {
            reach.add(self, checkpoint, &mut |id| _ = needed.insert(id));
        }
        self.remove_strays()?;
        // An object may be in several packs. The first one keeps it, so the sound and the free ones come first.
        self.packs.sort_by_key(|pack| (!pack.is_whole(), pack.cost > 0));
        let mut moves = Vec::new();
        for pack in &self.packs {
            if pack.cost == 0 && pack.ids().filter(|id| needed.remove(id)).count() > 0 {
                continue;
            }
            let entries = pack.entries(|id| needed.remove(&id));
            let freed = pack.cost_of_objects().saturating_sub(entries.iter().map(|(_, place)| cost_of(place)).sum());
            let is_worth_copying = freed > 0 && (pack.cost <= ALWAYS_COPIED || freed > pack.cost / 8 || is_thorough);
            if entries.is_empty() || is_worth_copying || (is_thorough && pack.cost <= ALWAYS_COPIED) {
                moves.push(Move { name: pack.name.clone(), entries });
            }
        }
        // Packs that go without a copy go first, which makes room on a full disk.
        let (empty, partial) = moves.into_iter().partition(|one: &Move| one.entries.is_empty());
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
        let mut seen = HashSet::default();
        let whole = |pack: &&Pack| Move { name: pack.name.clone(), entries: pack.entries(|id| seen.insert(id)) };
        self.replace(small[..count].iter().map(whole).collect())
    }

    /// Goes by about one new pack at a time, so that it needs little room.
    fn replace(&mut self, moves: Vec<Move>) -> Result<()> {
        let (mut moves, mut encoder) = (moves.into_iter().peekable(), None::<Encoder>);
        while moves.peek().is_some() {
            let (writer, mut written, mut emptied) = (Writer::new(&self.folder, true), 0, Vec::new());
            while let Some(Move { name, entries }) = moves.next_if(|_| written < FULL_PACK / 2) {
                let pack = self.packs.iter().find(|pack| pack.name == name).expect("a move is of an open pack");
                for (id, place) in entries {
                    if let Some(raw) = pack.raw(place) {
                        written = writer.add(id, raw)?;
                    } else if let Some(content) = pack.read(id) {
                        written = writer.add(id, encoder.get_or_insert_default().encode(&content))?;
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
        let own = self.packs.iter().filter(|pack| pack.cost > 0).flat_map(|pack| pack.entries(|_| true));
        let mut costs: HashMap<Id, u64> = own.map(|(id, place)| (id, cost_of(&place))).collect();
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
