//! Bounds how many calls of one kind run at once, without letting a long one hold up the rest.
//!
//! A call that outlasts its lane's patience keeps its thread, but stops counting, so the next one starts beside it.
//! That covers whatever makes a call slow, such as a huge file or a slow disk. Slow calls are still bounded, for the
//! memory that they hold. One that waits for a lock is not even counted among those, since its holder may be suspended.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::queue::Ticket;
use crate::cancel::Cancel;

/// Each has a thread and a few handles.
const MOST_BLOCKED: usize = 256;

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
    waiting: VecDeque<(Ticket, Cancel, Job)>,
    running: Vec<Running>,
    workers: usize,
    /// Whether a thread is there to add workers as running calls turn out long.
    pub is_monitored: bool,
}

struct Running {
    ticket: Ticket,
    cancel: Cancel,
    /// When it stops counting.
    deadline: Instant,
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

    pub fn push(&mut self, ticket: Ticket, cancel: Cancel, job: Job) {
        self.waiting.push_back((ticket, cancel, job));
    }

    /// Whether more calls wait than there are workers about to take one.
    pub fn has_backlog(&self) -> bool {
        self.waiting.len() > self.workers - self.running.len()
    }

    /// Counts one more worker, if one is needed and allowed. The caller must then start it.
    pub fn add_worker(&mut self) -> bool {
        let is_added = self.has_backlog() && self.has_room_for(self.workers + 1);
        self.workers += usize::from(is_added);
        is_added
    }

    /// For a worker that got no thread. If it was the only one, nothing will run the calls that wait, and they are returned.
    pub fn remove_worker(&mut self) -> Vec<(Ticket, Job)> {
        self.workers -= 1;
        let stranded = if self.workers == 0 { std::mem::take(&mut self.waiting) } else { VecDeque::new() };
        stranded.into_iter().map(|(ticket, _, job)| (ticket, job)).collect()
    }

    fn has_room_for(&self, workers: usize) -> bool {
        workers <= self.width || {
            let (now, mut blocked, mut slow) = (Instant::now(), 0, 0);
            for call in &self.running {
                let is_blocked = blocked < MOST_BLOCKED && call.cancel.is_blocked();
                blocked += usize::from(is_blocked);
                slow += usize::from(!is_blocked && call.deadline <= now);
            }
            workers - blocked <= self.most_workers && workers - blocked - slow <= self.width
        }
    }

    /// The next call for a worker. With `None` the worker is no longer counted, and must end.
    pub fn take(&mut self) -> Option<(Ticket, Job)> {
        let next = if self.has_room_for(self.workers) { self.waiting.pop_front() } else { None };
        let Some((ticket, cancel, job)) = next else {
            self.workers -= 1;
            return None;
        };
        self.running.push(Running { ticket, cancel, deadline: Instant::now() + self.patience });
        Some((ticket, job))
    }

    pub fn finish(&mut self, ticket: Ticket) {
        self.running.retain(|call| call.ticket != ticket);
    }

    /// Takes a call that has not started. One that is running stops counting, since it may be slow to notice.
    pub fn withdraw(&mut self, ticket: Ticket) -> Option<Job> {
        if let Some(call) = self.running.iter_mut().find(|call| call.ticket == ticket) {
            call.deadline = Instant::now();
            return None;
        }
        let index = self.waiting.iter().position(|(other, ..)| *other == ticket)?;
        self.waiting.remove(index).map(|(.., job)| job)
    }
}
