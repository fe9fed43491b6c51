//! Keeps calls on related paths in the order that they were made. A call that waits here holds no thread.
//!
//! Two paths are related if they are equal or one lies inside the other. The queue is plain data, and hands back the
//! calls that may start.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;

use foldhash::{HashMap, HashSet};

use crate::path::AbsPath;
use crate::patterns::fold_case;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Waits for earlier changes, and holds up later ones.
    Read,
    /// Waits for earlier reads and changes, and holds up all later calls.
    Change,
    /// Waits for earlier changes, and holds up nothing, since a walk of a tree can take long.
    Walk,
}

/// What a call is about.
pub struct Claim {
    mode: Mode,
    /// Sorted, and none lies inside another.
    keys: Vec<Key>,
}

/// A path with a final slash, so that the keys of all that lies inside it start with its own. Case is folded, since
/// the file system may ignore it.
type Key = Vec<u8>;

fn key_of(path: &AbsPath) -> Key {
    [&fold_case(path.bytes()), &b"/"[..]].concat()
}

impl Claim {
    pub fn new(mode: Mode, paths: impl Iterator<Item = AbsPath>) -> Self {
        let mut keys: Vec<Key> = paths.map(|path| key_of(&path)).collect();
        keys.sort_unstable();
        keys.dedup_by(|inner, outer| inner.starts_with(outer));
        Self { mode, keys }
    }

    pub fn nothing() -> Self {
        Self { mode: Mode::Walk, keys: Vec::new() }
    }
}

/// Tickets are issued in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Ticket(u64);

pub struct Queue<Job> {
    issued: u64,
    calls: HashMap<Ticket, Queued<Job>>,
    /// The calls that have no place yet, oldest first. The first has not said what it claims, so it could be related
    /// to any of the others.
    arrivals: VecDeque<Ticket>,
    tails: BTreeMap<Key, Tail>,
}

struct Queued<Job> {
    claim: Option<Claim>,
    /// How many calls it still waits for.
    ahead: usize,
    behind: Vec<Ticket>,
    /// `None` while it runs, and once it is withdrawn.
    job: Option<Job>,
}

/// The latest unfinished change to a path, and the unfinished reads made since. A later call need not wait for
/// anything older there, because that change does.
#[derive(Default)]
struct Tail {
    change: Option<Ticket>,
    reads: HashSet<Ticket>,
}

/// The calls that may start now.
pub type Ready<Job> = Vec<(Ticket, Job)>;

impl<Job> Default for Queue<Job> {
    fn default() -> Self {
        Self { issued: 0, calls: HashMap::default(), arrivals: VecDeque::new(), tails: BTreeMap::new() }
    }
}

impl<Job> Queue<Job> {
    /// Fixes a call's turn. No later call starts until [`Self::claim`] has been called for it.
    pub fn arrive(&mut self) -> Ticket {
        self.issued += 1;
        let ticket = Ticket(self.issued);
        self.calls.insert(ticket, Queued { claim: None, ahead: 0, behind: Vec::new(), job: None });
        self.arrivals.push_back(ticket);
        ticket
    }

    /// Whether a read that came now would wait for nothing.
    pub fn is_clear_for(&self, read: impl FnOnce() -> Claim) -> bool {
        let is_clear = |key: &Key| related(&self.tails, key).all(|tail| tail.change.is_none());
        self.arrivals.is_empty() && (self.tails.is_empty() || read().keys.iter().all(is_clear))
    }

    /// Without a job, the call only gives up its turn.
    pub fn claim(&mut self, ticket: Ticket, claim: Claim, job: Option<Job>) -> Ready<Job> {
        let queued = self.get(ticket);
        queued.claim = Some(claim);
        queued.job = job;
        let mut ready = Vec::new();
        while let Some(&first) = self.arrivals.front().filter(|first| self.calls[first].claim.is_some()) {
            self.arrivals.pop_front();
            if self.place(first) == 0 {
                self.release(vec![first], &mut ready);
            }
        }
        ready
    }

    /// Puts a call behind those that it conflicts with, and returns how many they are.
    fn place(&mut self, ticket: Ticket) -> usize {
        let Self { calls, tails, .. } = self;
        let Claim { mode, keys } = calls[&ticket].claim.as_ref().expect("only a call with a claim is placed");
        let mut earlier = Vec::new();
        for key in keys {
            for tail in related(tails, key) {
                earlier.extend(tail.change);
                if *mode == Mode::Change {
                    earlier.extend(&tail.reads);
                }
            }
            match mode {
                Mode::Change => {
                    // This change now stands for all that lies inside, which keeps later searches short.
                    let replaced: Vec<Key> = inside(tails, key).map(|(other, _)| other.clone()).collect();
                    replaced.iter().for_each(|other| drop(tails.remove(other)));
                    tails.insert(key.clone(), Tail { change: Some(ticket), reads: HashSet::default() });
                }
                Mode::Read => drop(tails.entry(key.clone()).or_default().reads.insert(ticket)),
                Mode::Walk => {}
            }
        }
        self.wait_for(ticket, earlier)
    }

    fn wait_for(&mut self, ticket: Ticket, mut earlier: Vec<Ticket>) -> usize {
        earlier.sort_unstable();
        earlier.dedup();
        earlier.iter().for_each(|&other| self.get(other).behind.push(ticket));
        self.get(ticket).ahead = earlier.len();
        earlier.len()
    }

    /// The unfinished changes inside `folder` that were made before this call. Writes to different files meet in a
    /// folder that one of them has to create, which their paths alone do not show.
    pub fn earlier_changes_in(&self, ticket: Ticket, folder: &AbsPath) -> Vec<Ticket> {
        let key = key_of(folder);
        let is_inside = |claim: &Claim| {
            let first = claim.keys.partition_point(|other| *other < key);
            claim.mode == Mode::Change && claim.keys.get(first).is_some_and(|other| other.starts_with(&key))
        };
        let earlier = self.calls.iter().filter(|(other, _)| **other < ticket);
        earlier.filter(|(_, queued)| queued.claim.as_ref().is_some_and(is_inside)).map(|(other, _)| *other).collect()
    }

    /// Takes a running call back until those of `earlier` that are unfinished are over.
    pub fn postpone(&mut self, ticket: Ticket, mut earlier: Vec<Ticket>, job: Job) -> Ready<Job> {
        earlier.retain(|other| self.calls.contains_key(other));
        if self.wait_for(ticket, earlier) == 0 {
            return vec![(ticket, job)];
        }
        self.get(ticket).job = Some(job);
        Vec::new()
    }

    /// Takes a waiting call out. Its place stays until its turn comes, so that those behind it keep their order.
    pub fn withdraw(&mut self, ticket: Ticket) -> Option<Job> {
        self.calls.get_mut(&ticket)?.job.take()
    }

    /// For a call that was handed out as ready.
    pub fn finish(&mut self, ticket: Ticket) -> Ready<Job> {
        let mut ready = Vec::new();
        let unblocked = self.remove(ticket);
        self.release(unblocked, &mut ready);
        ready
    }

    /// Hands out calls that wait for nothing more. A withdrawn one ends at once, which may unblock others.
    fn release(&mut self, unblocked: Vec<Ticket>, ready: &mut Ready<Job>) {
        let mut unblocked = VecDeque::from(unblocked);
        while let Some(ticket) = unblocked.pop_front() {
            match self.get(ticket).job.take() {
                Some(job) => ready.push((ticket, job)),
                None => unblocked.extend(self.remove(ticket)),
            }
        }
    }

    /// Returns the calls that waited only for this one.
    fn remove(&mut self, ticket: Ticket) -> Vec<Ticket> {
        let Queued { claim, mut behind, .. } = self.calls.remove(&ticket).expect("a call ends once");
        for key in claim.into_iter().flat_map(|claim| claim.keys) {
            let Some(tail) = self.tails.get_mut(&key) else { continue };
            tail.change.take_if(|change| *change == ticket);
            tail.reads.remove(&ticket);
            if tail.change.is_none() && tail.reads.is_empty() {
                self.tails.remove(&key);
            }
        }
        behind.retain(|&next| {
            let queued = self.get(next);
            queued.ahead -= 1;
            queued.ahead == 0
        });
        behind
    }

    fn get(&mut self, ticket: Ticket) -> &mut Queued<Job> {
        self.calls.get_mut(&ticket).expect("a call stays in the queue until it and all those ahead of it are over")
    }
}

fn inside<'a>(tails: &'a BTreeMap<Key, Tail>, key: &'a [u8]) -> impl Iterator<Item = (&'a Key, &'a Tail)> {
    tails
        .range::<[u8], _>((Bound::Included(key), Bound::Unbounded))
        .take_while(move |(other, _)| other.starts_with(key))
}

/// The tails of the path, of the folders above it and of what lies inside it.
fn related<'a>(tails: &'a BTreeMap<Key, Tail>, key: &'a [u8]) -> impl Iterator<Item = &'a Tail> {
    let above = memchr::memchr_iter(b'/', &key[..key.len() - 1]).filter_map(|at| tails.get(&key[..=at]));
    above.chain(inside(tails, key).map(|(_, tail)| tail))
}
