//! Bounds how many calls of one kind run at once, without letting a long one hold up the rest.
//!
//! A call that outlasts its lane's patience keeps its thread, but stops counting, so the next one starts beside it.
//! That covers whatever makes a call slow: a huge file, a slow disk, or a wait for a lock.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::queue::Ticket;

#[derive(Clone, Copy)]
pub enum Lane {
    /// Work on single files.
    Quick,
    /// Walks of trees, which use every core and can hold much memory.
    Long,
    /// Calls that wait on an event or on another process. They all run at once.
    Waiting,
}

pub struct LaneState<Job> {
    width: usize,
    most_workers: usize,
    pub patience: Duration,
    waiting: VecDeque<(Ticket, Job)>,
    /// Each call with the moment at which it stops counting.
    running: Vec<(Ticket, Instant)>,
    workers: usize,
    /// Whether a thread is there to add workers as running calls turn out long.
    pub is_monitored: bool,
}

impl<Job> LaneState<Job> {
    pub fn new(lane: Lane) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from).clamp(4, 8);
        let (width, most_workers, patience) = match lane {
            Lane::Quick => (cores, 256, Duration::from_millis(2)),
            Lane::Long => (cores, 2 * cores, Duration::from_millis(500)),
            Lane::Waiting => (usize::MAX, usize::MAX, Duration::ZERO),
        };
        let (waiting, running) = (VecDeque::new(), Vec::new());
        Self { width, most_workers, patience, waiting, running, workers: 0, is_monitored: false }
    }

    pub fn push(&mut self, ticket: Ticket, job: Job) {
        self.waiting.push_back((ticket, job));
    }

    /// Whether more calls wait than there are workers about to take one.
    pub fn has_backlog(&self) -> bool {
        self.waiting.len() > self.workers - self.running.len()
    }

    /// Counts one more worker, if one is needed and allowed. The caller must then start it.
    pub fn add_worker(&mut self) -> bool {
        let is_added = self.has_backlog() && self.workers < self.most_workers && self.has_room_for(self.workers + 1);
        self.workers += usize::from(is_added);
        is_added
    }

    fn has_room_for(&self, workers: usize) -> bool {
        workers <= self.width || {
            let now = Instant::now();
            workers - self.running.iter().filter(|(_, deadline)| *deadline <= now).count() <= self.width
        }
    }

    /// The next call for a worker. With `None` the worker is no longer counted, and must end.
    pub fn take(&mut self) -> Option<(Ticket, Job)> {
        let next = if self.has_room_for(self.workers) { self.waiting.pop_front() } else { None };
        match &next {
            Some((ticket, _)) => self.running.push((*ticket, Instant::now() + self.patience)),
            None => self.workers -= 1,
        }
        next
    }

    pub fn finish(&mut self, ticket: Ticket) {
        self.running.retain(|(other, _)| *other != ticket);
    }

    /// Takes a call that has not started. One that is running stops counting, since it may be slow to notice.
    pub fn withdraw(&mut self, ticket: Ticket) -> Option<Job> {
        if let Some((_, deadline)) = self.running.iter_mut().find(|(other, _)| *other == ticket) {
            *deadline = Instant::now();
            return None;
        }
        let index = self.waiting.iter().position(|(other, _)| *other == ticket)?;
        self.waiting.remove(index).map(|(_, job)| job)
    }
}
