//! What checkpoints cost, and which of them must go to keep a bound.

use foldhash::{HashMap, HashSet};

use super::writer::FULL_PACK;
use super::{Id, Record, Store};
use crate::error::{Reason, Result};

/// Covers the fixed parts of one pack and its index.
const COST_OF_PACK: u64 = 4096;
const DEFAULT_TOTAL: u64 = 8 << 30;

/// Finds the content that checkpoints need.
pub trait Reach: Default {
    /// Calls `found` at least for each id of this checkpoint that no earlier one had.
    fn add(&mut self, read: Reader, checkpoint: Id, found: &mut dyn FnMut(Id)) -> Result<()>;
}

/// Gives an object's bytes, or `None` if they are lost. A failure that may pass is an error, or all that the object
/// leads to would be freed.
pub type Reader<'a> = &'a dyn Fn(Id) -> Result<Option<Vec<u8>>>;

/// The objects that some checkpoints need, each counted once.
#[derive(Default)]
pub struct Tally<R> {
    reach: R,
    pub(super) objects: HashSet<Id>,
    /// Those that have not been priced yet.
    unpriced: Vec<Id>,
    cost: u64,
}

impl Store {
    /// The objects that hold this content. It may be stored both whole and in chunks.
    fn objects_of(&self, id: Id) -> Result<impl Iterator<Item = Id> + use<>> {
        let chunked =
            self.chunk_list(id)?.into_iter().flat_map(move |list| list.chunks.into_iter().chain([id.of_list()]));
        Ok(chunked.chain([id]))
    }

    fn cost_of(&self, object: Id) -> u64 {
        self.packs.iter().find_map(|pack| pack.cost_of(object)).unwrap_or(0)
    }

    /// The checkpoints that must go for the whole store to fit its bound, oldest first. Each workspace's latest stays,
    /// and so do those of `kept`.
    pub fn excess_of_total<R: Reach>(&mut self, kept: &[Id]) -> Result<Option<Vec<Record>>> {
        let chosen = std::env::var("MAKAIO_FS_CHECKPOINTS_MB").ok().and_then(|value| value.trim().parse::<u64>().ok());
        let chosen = chosen.map(|mebibytes| mebibytes.saturating_mul(1 << 20));
        if self.cost() <= chosen.unwrap_or(DEFAULT_TOTAL) {
            return Ok(None);
        }
        let records = self.all_records()?;
        let latest: HashMap<_, _> = records.iter().map(|record| (record.workspace, record)).collect();
        // A workspace that was given a large bound must be able to use it.
        let largest = latest.values().map(|record| record.most_bytes.saturating_mul(2)).max().unwrap_or(0);
        let most_bytes = chosen.unwrap_or(DEFAULT_TOTAL.max(largest));
        if self.cost() <= most_bytes {
            return Ok(None);
        }
        self.open_new_packs()?;
        let kept: Vec<Id> = latest.values().map(|record| record.id).chain(kept.iter().copied()).collect();
        Ok(Some(Tally::<R>::default().excess(self, &records, &kept, most_bytes)?.0))
    }
}

impl<R: Reach> Tally<R> {
    pub fn add(&mut self, store: &Store, checkpoint: Id) -> Result<()> {
        let read = |id| match store.read(id) {
            Err(error) if error.reason() == Reason::CheckpointDamaged => Ok(None),
            read => read.map(Some),
        };
        let mut contents = Vec::new();
        self.reach.add(&read, checkpoint, &mut |id| contents.push(id))?;
        contents.into_iter().try_for_each(|id| self.add_content(store, id))
    }

    pub fn add_content(&mut self, store: &Store, id: Id) -> Result<()> {
        if !self.objects.contains(&id) {
            self.unpriced.extend(store.objects_of(id)?.filter(|&object| self.objects.insert(object)));
        }
        Ok(())
    }

    /// What they take in a store that holds nothing else.
    pub fn cost(&mut self, store: &Store) -> u64 {
        self.cost += self.unpriced.drain(..).map(|object| store.cost_of(object)).sum::<u64>();
        self.cost + COST_OF_PACK * (1 + self.cost / FULL_PACK)
    }

    /// What adding this content would cost.
    pub fn cost_of_adding(&self, store: &Store, id: Id) -> Result<u64> {
        let new: HashSet<Id> = store.objects_of(id)?.filter(|object| !self.objects.contains(object)).collect();
        Ok(new.into_iter().map(|object| store.cost_of(object)).sum())
    }

    /// Those of `records` that must go for the rest to fit, never one of `kept`, and what the rest then cost.
    pub fn excess(
        mut self,
        store: &Store,
        records: &[Record],
        kept: &[Id],
        most_bytes: u64,
    ) -> Result<(Vec<Record>, u64)> {
        kept.iter().try_for_each(|&id| self.add(store, id))?;
        // Once it must drop any, it aims below the bound, so that the next checkpoints need no cleanup.
        let (mut cost_below_aim, mut excess) = (self.cost(store), Vec::new());
        let mut newest_first = records.iter().rev().filter(|record| !kept.contains(&record.id));
        while self.cost(store) <= most_bytes {
            let Some(record) = newest_first.next() else { return Ok((Vec::new(), self.cost(store))) };
            self.add(store, record.id)?;
            match self.cost(store) {
                cost if cost <= most_bytes / 10 * 9 => cost_below_aim = cost,
                _ => excess.push(*record),
            }
        }
        excess.extend(newest_first);
        excess.reverse();
        Ok((excess, cost_below_aim))
    }
}
