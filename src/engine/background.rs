//! Work that no call waits for. It runs on one thread, and gives way to calls.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Engine;

/// While calls are walking, the thread takes a fifth of a core: enough to finish even if they never pause.
const WORK_BETWEEN_RESTS: Duration = Duration::from_millis(1);
const REST: Duration = Duration::from_millis(4);

type Task = Box<dyn FnOnce(&mut Pace) + Send>;

#[derive(Default)]
pub struct Background(Mutex<Backlog>);

#[derive(Default)]
struct Backlog {
    tasks: BTreeMap<Vec<u8>, Task>,
    has_thread: bool,
}

impl Engine {
    /// A task replaces a waiting one with the same key, so asking again adds nothing.
    pub fn in_background(&'static self, key: Vec<u8>, task: impl FnOnce(&mut Pace) + Send + 'static) {
        let mut backlog = self.background.0.lock();
        backlog.tasks.insert(key, Box::new(task));
        backlog.has_thread = backlog.has_thread || self.pool.spawn(|| self.work_off_backlog());
    }

    fn work_off_backlog(&'static self) {
        let mut pace = Pace { walking_threads: &self.walking_threads, last_rest: Instant::now() };
        loop {
            let mut backlog = self.background.0.lock();
            let Some((_, task)) = backlog.tasks.pop_first() else {
                backlog.has_thread = false;
                return;
            };
            drop(backlog);
            let _ = catch_unwind(AssertUnwindSafe(|| task(&mut pace)));
        }
    }
}

pub struct Pace {
    walking_threads: &'static AtomicUsize,
    last_rest: Instant,
}

impl Pace {
    /// A task calls this often.
    pub fn give_way(&mut self) {
        if self.last_rest.elapsed() > WORK_BETWEEN_RESTS {
            if self.walking_threads.load(Relaxed) > 0 {
                std::thread::sleep(REST);
            }
            self.last_rest = Instant::now();
        }
    }
}
