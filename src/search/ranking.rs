//! Keeps the first results in order while threads find them out of order, and only counts the rest.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::answer::Budget;
use crate::error::Result;

/// What may be held beside the page however small the heap is, such as the matches before it with their context.
const HELD_FREELY: usize = 512 << 20;
pub const WAY_OUT: &str = "Pass a limit, or narrow the pattern or the path.";

/// Holds groups of items that sort next to each other.
pub struct Ranking<'a, Group> {
    budget: &'a Budget,
    skipped: u64,
    wanted: u64,
    kept: Mutex<Kept<Group>>,
}

struct Kept<Group> {
    groups: BTreeMap<Vec<u8>, (Group, Weight)>,
    weight: Weight,
}

#[derive(Clone, Copy, Default)]
pub struct Weight {
    pub items: u64,
    pub heap_cost: usize,
}

impl<'a, Group> Ranking<'a, Group> {
    /// For a page of `most` items that follows `skipped` others.
    pub fn new(budget: &'a Budget, skipped: u64, most: u64) -> Self {
        let kept = Mutex::new(Kept { groups: BTreeMap::new(), weight: Weight::default() });
        Self { budget, skipped, wanted: skipped.saturating_add(most), kept }
    }

    /// How many items of a group at `key` could still be among the first.
    pub fn wanted_at(&self, key: &[u8]) -> u64 {
        let kept = self.kept.lock();
        let is_late =
            kept.weight.items >= self.wanted && kept.groups.last_key_value().is_none_or(|(last, _)| key > &last[..]);
        if is_late { 0 } else { self.wanted }
    }

    pub fn add(&self, key: Vec<u8>, group: Group, weight: Weight) -> Result<()> {
        let Kept { groups, weight: total } = &mut *self.kept.lock();
        groups.insert(key, (group, weight));
        total.items += weight.items;
        total.heap_cost += weight.heap_cost;
        while let Some(last) = groups.last_entry().filter(|last| total.items - last.get().1.items >= self.wanted) {
            let (_, weight) = last.remove();
            total.items -= weight.items;
            total.heap_cost -= weight.heap_cost;
        }
        self.check_heap(*total)
    }

    /// Only the items on the page will reach JS.
    pub fn check_heap(&self, weight: Weight) -> Result<()> {
        let share = weight.items.min(self.wanted).saturating_sub(self.skipped) as f64 / weight.items.max(1) as f64;
        let on_page = (weight.heap_cost as f64 * share) as usize;
        self.budget.check_heap(on_page, WAY_OUT)?;
        match weight.heap_cost.saturating_sub(on_page) {
            0..=HELD_FREELY => Ok(()),
            beside => self.budget.check_heap(beside, "Ask for less context, or narrow the pattern or the path."),
        }
    }

    pub fn into_groups(self) -> impl Iterator<Item = (Vec<u8>, Group)> {
        self.kept.into_inner().groups.into_iter().map(|(key, (group, _))| (key, group))
    }
}
