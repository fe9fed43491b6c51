//! Keeps calls on one path in the order that they were made. A call that waits here holds no thread.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use crate::path::AbsPath;

/// Starts the call, which ends its turn by dropping it.
type Start = Box<dyn FnOnce(Turn) + Send>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ticket(u64);

pub struct Turn(Option<Ticket>);

#[derive(Default)]
struct Queue {
    issued: u64,
    calls: HashMap<Ticket, Queued>,
    tails: HashMap<u64, Tail>,
}

struct Queued {
    paths: Vec<u64>,
    ahead: usize,
    behind: Vec<Ticket>,
    start: Option<Start>,
}

/// The latest unfinished change to a path, and the unfinished reads made since.
#[derive(Default)]
struct Tail {
    change: Option<Ticket>,
    reads: HashSet<Ticket>,
}

static QUEUE: LazyLock<Mutex<Queue>> = LazyLock::new(Mutex::default);

/// Calls `start` once the earlier calls on `paths` are over. Reads wait only for changes.
/// Returns a ticket if the call has to wait.
pub fn join(paths: &[AbsPath], is_change: bool, start: impl FnOnce(Turn) + Send + 'static) -> Option<Ticket> {
    let mut paths: Vec<u64> = paths.iter().map(|path| foldhash::fast::FixedState::default().hash_one(path)).collect();
    paths.sort_unstable();
    paths.dedup();

    let mut queue = QUEUE.lock();
    let Queue { issued, calls, tails } = &mut *queue;
    *issued += 1;
    let ticket = Ticket(*issued);
    let mut ahead = 0;
    let mut wait_for = |earlier: Ticket| {
        calls.get_mut(&earlier).expect("a tail names only unfinished calls").behind.push(ticket);
        ahead += 1;
    };
    for path in &paths {
        let tail = tails.entry(*path).or_default();
        tail.change.into_iter().for_each(&mut wait_for);
        if is_change {
            std::mem::take(&mut tail.reads).into_iter().for_each(&mut wait_for);
            tail.change = Some(ticket);
        } else {
            tail.reads.insert(ticket);
        }
    }
    let queued = calls.entry(ticket).or_insert(Queued { paths, ahead, behind: Vec::new(), start: None });
    if ahead > 0 {
        queued.start = Some(Box::new(start));
        return Some(ticket);
    }
    drop(queue);
    start(Turn(Some(ticket)));
    None
}

/// Starts a waiting call out of turn, so that it can report its abort. Those behind it keep their order.
pub fn leave(ticket: Ticket) {
    let start = QUEUE.lock().calls.get_mut(&ticket).and_then(|queued| queued.start.take());
    if let Some(start) = start {
        start(Turn(None));
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let (mut finished, mut ready) = (Vec::new(), Vec::new());
        let mut queue = QUEUE.lock();
        while let Some(ticket) = self.0.take().or_else(|| finished.pop()) {
            let Some(Queued { paths, behind, .. }) = queue.calls.remove(&ticket) else { continue };
            for path in paths {
                let Some(tail) = queue.tails.get_mut(&path) else { continue };
                tail.change.take_if(|change| *change == ticket);
                tail.reads.remove(&ticket);
                if tail.change.is_none() && tail.reads.is_empty() {
                    queue.tails.remove(&path);
                }
            }
            for next in behind {
                let queued = queue.calls.get_mut(&next).expect("a call stays until those ahead of it finish");
                queued.ahead -= 1;
                if queued.ahead == 0 {
                    match queued.start.take() {
                        Some(start) => ready.push((next, start)),
                        None => finished.push(next),
                    }
                }
            }
        }
        drop(queue);
        ready.into_iter().for_each(|(ticket, start)| start(Turn(Some(ticket))));
    }
}
