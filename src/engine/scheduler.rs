//! Takes each call from the queue, through its lane, to a thread of the pool.

use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use super::Engine;
use super::lane::{Lane, LaneState};
use super::queue::{Claim, Queue, Ready, Ticket};
use crate::cancel::Cancel;
use crate::error::{Code, Error, Reason};
use crate::path::AbsPath;

const LANES: [Lane; 3] = [Lane::Quick, Lane::Long, Lane::Waiting];
/// How soon a full lane notices that its calls have begun to wait for a lock.
const LONGEST_MONITOR_SLEEP: Duration = Duration::from_millis(20);

/// A call, as the scheduler sees it. No method may panic.
pub trait Job: Send {
    fn lane(&self) -> Lane;

    fn cancel(&self) -> Cancel;

    /// Whether [`Self::claim`] is too slow for the thread that submits the call.
    fn has_slow_claim(&self) -> bool;

    fn claim(&mut self) -> Claim;

    fn run(&mut self, ticket: Ticket) -> JobState;

    /// Delivers the outcome. A job that has none was aborted before its turn.
    fn settle(self: Box<Self>);

    /// Settles a job that has not run, and never will.
    fn refuse(self: Box<Self>, error: Error);
}

pub enum JobState {
    Done,
    /// It has changed nothing, and is to run again once these calls are over.
    After(Vec<Ticket>),
}

enum Stage {
    Claim(Box<dyn Job>),
    Run(Box<dyn Job>),
}

pub struct Scheduler(Mutex<State>);

struct State {
    queue: Queue<Box<dyn Job>>,
    lanes: [LaneState<Stage>; 3],
}

impl Scheduler {
    pub fn new() -> Self {
        Self(Mutex::new(State { queue: Queue::default(), lanes: LANES.map(LaneState::new) }))
    }

    pub fn is_clear_for(&self, read: impl FnOnce() -> Claim) -> bool {
        self.0.lock().queue.is_clear_for(read)
    }

    pub fn earlier_changes_in(&self, ticket: Ticket, folder: &AbsPath) -> Vec<Ticket> {
        self.0.lock().queue.earlier_changes_in(ticket, folder)
    }
}

impl State {
    fn enqueue(&mut self, ready: Ready<Box<dyn Job>>) {
        for (ticket, job) in ready {
            self.lanes[job.lane() as usize].push(ticket, job.cancel(), Stage::Run(job));
        }
    }

    /// Ends the turn of a call that was taken out of its lane before it started.
    fn give_up(&mut self, ticket: Ticket, stage: Stage) -> Box<dyn Job> {
        let (job, ready) = match stage {
            Stage::Claim(job) => (job, self.queue.claim(ticket, Claim::nothing(), None)),
            Stage::Run(job) => (job, self.queue.finish(ticket)),
        };
        self.enqueue(ready);
        job
    }
}

impl Engine {
    /// The call has its turn by the time that this returns.
    pub fn submit(&'static self, mut job: Box<dyn Job>) -> Ticket {
        let claim = (!job.has_slow_claim()).then(|| job.claim());
        let mut state = self.scheduler.0.lock();
        let ticket = state.queue.arrive();
        match claim {
            Some(claim) => {
                let ready = state.queue.claim(ticket, claim, Some(job));
                state.enqueue(ready);
            }
            None => state.lanes[Lane::Quick as usize].push(ticket, job.cancel(), Stage::Claim(job)),
        }
        self.start_threads(state);
        ticket
    }

    /// Settles a call that has not started. One that has must notice its abort by itself.
    pub fn withdraw(&'static self, ticket: Ticket) {
        let mut state = self.scheduler.0.lock();
        let job = state.queue.withdraw(ticket).or_else(|| {
            let stage = state.lanes.iter_mut().find_map(|lane| lane.withdraw(ticket))?;
            Some(state.give_up(ticket, stage))
        });
        self.start_threads(state);
        job.into_iter().for_each(Job::settle);
    }

    /// Gives each lane the threads that it lacks. They are woken after the mutex is free, since they need it at once.
    fn start_threads(&'static self, mut state: MutexGuard<'static, State>) {
        loop {
            let needed = state.lanes.each_mut().map(|lane| {
                let workers = std::iter::from_fn(|| lane.add_worker().then_some(())).count();
                (workers, lane.has_backlog() && !std::mem::replace(&mut lane.is_monitored, true))
            });
            drop(state);
            let mut refused = Vec::new();
            for (lane, (workers, needs_monitor)) in LANES.into_iter().zip(needed) {
                for _ in (0..workers).filter(|_| !self.pool.spawn(move || self.work(lane))) {
                    let mut state = self.scheduler.0.lock();
                    let stranded = state.lanes[lane as usize].remove_worker();
                    refused.extend(stranded.into_iter().map(|(ticket, stage)| state.give_up(ticket, stage)));
                }
                if needs_monitor && !self.pool.spawn(move || self.monitor(lane)) {
                    self.scheduler.0.lock().lanes[lane as usize].is_monitored = false;
                }
            }
            if refused.is_empty() {
                return;
            }
            let message = "The system refused to start a thread, so the call did not run. Retry.";
            let error = Error::new(Code::ResourceExhausted, Reason::TooManyThreads, message);
            refused.into_iter().for_each(|job| job.refuse(error.clone()));
            // The calls that waited behind those need threads now.
            state = self.scheduler.0.lock();
        }
    }

    fn work(&'static self, lane: Lane) {
        loop {
            let mut state = self.scheduler.0.lock();
            let Some((ticket, stage)) = state.lanes[lane as usize].take() else {
                // A worker that is one too many may leave calls behind, which then need the monitor.
                return self.start_threads(state);
            };
            drop(state);
            match stage {
                Stage::Claim(mut job) => {
                    let claim = job.claim();
                    self.advance(lane, ticket, |queue| queue.claim(ticket, claim, Some(job)));
                }
                Stage::Run(mut job) => match job.run(ticket) {
                    JobState::After(earlier) => {
                        self.advance(lane, ticket, |queue| queue.postpone(ticket, earlier, job))
                    }
                    // The turn ends first, so that the caller's next call finds the way clear.
                    JobState::Done => {
                        self.advance(lane, ticket, |queue| queue.finish(ticket));
                        job.settle();
                    }
                },
            }
        }
    }

    /// Frees the call's worker, and starts what `update` lets go.
    fn advance(
        &'static self,
        lane: Lane,
        ticket: Ticket,
        update: impl FnOnce(&mut Queue<Box<dyn Job>>) -> Ready<Box<dyn Job>>,
    ) {
        let mut state = self.scheduler.0.lock();
        state.lanes[lane as usize].finish(ticket);
        let ready = update(&mut state.queue);
        state.enqueue(ready);
        self.start_threads(state);
    }

    /// Looks at a full lane again once its running calls may have turned out long.
    fn monitor(&'static self, lane: Lane) {
        let patience = self.scheduler.0.lock().lanes[lane as usize].patience;
        std::thread::sleep(patience.min(LONGEST_MONITOR_SLEEP));
        let mut state = self.scheduler.0.lock();
        state.lanes[lane as usize].is_monitored = false;
        self.start_threads(state);
    }
}
