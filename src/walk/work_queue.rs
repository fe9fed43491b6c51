//! The tasks and threads of one walk. The calling thread always works, so a walk never waits for another one to end.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::engine::{Engine, Helpers};
use crate::error::{Error, Result};

/// Past this, threads mostly contend in the kernel.
const MOST_THREADS: usize = 12;
/// While the disk is the wait, more requests in flight help more than cores do.
const MOST_THREADS_ON_DISK: usize = 16;
const SLOW_TASK: Duration = Duration::from_micros(400);

static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS)));

/// One unit of a count that all walks share, which is given back when it is dropped.
pub struct Permit(&'static AtomicUsize);

impl Permit {
    pub fn take(count: &'static AtomicUsize, most: usize) -> Option<Self> {
        count.fetch_update(Relaxed, Relaxed, |taken| (taken < most).then_some(taken + 1)).ok().map(|_| Self(count))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

pub struct WorkQueue<Task> {
    engine: &'static Engine,
    shared: Mutex<Shared<Task>>,
    changed: Condvar,
}

struct Shared<Task> {
    /// Tasks that hold a folder open go first, which bounds the number of handles.
    next: Vec<Task>,
    later: Vec<Task>,
    /// The threads that are performing a task, and so may add more.
    busy: usize,
    idle: usize,
    failure: Option<Error>,
}

impl<Task: Send> WorkQueue<Task> {
    pub fn new(engine: &'static Engine) -> Self {
        let shared = Shared { next: Vec::new(), later: Vec::new(), busy: 0, idle: 0, failure: None };
        Self { engine, shared: Mutex::new(shared), changed: Condvar::new() }
    }

    pub fn push_next(&self, tasks: impl Iterator<Item = Task>) {
        self.shared.lock().next.extend(tasks);
        self.changed.notify_all();
    }

    pub fn push_later(&self, tasks: impl Iterator<Item = Task>) {
        self.shared.lock().later.extend(tasks);
        self.changed.notify_all();
    }

    /// Performs the tasks and all that follow from them, up to the first failure.
    pub fn run<Worker: Default>(&self, perform: impl Fn(&mut Worker, Task) -> Result<()> + Sync) -> Result<()> {
        let _permit = Permit::take(&self.engine.walking_threads, usize::MAX);
        self.engine.pool.share(&|helpers| self.work(helpers, &perform));
        self.shared.lock().failure.take().map_or(Ok(()), Err)
    }

    fn work<Worker: Default>(&self, helpers: &Helpers, perform: &impl Fn(&mut Worker, Task) -> Result<()>) {
        let mut worker = Worker::default();
        let (mut most_threads, mut blocks_read) = (*CORES, blocks_read_by_thread());
        let mut shared = self.shared.lock();
        while shared.failure.is_none() {
            let Some(task) = shared.next.pop().or_else(|| shared.later.pop()) else {
                if shared.busy == 0 {
                    break;
                }
                shared.idle += 1;
                self.changed.wait(&mut shared);
                shared.idle -= 1;
                continue;
            };
            let needs_help = shared.idle == 0 && !(shared.next.is_empty() && shared.later.is_empty());
            shared.busy += 1;
            let outcome = MutexGuard::unlocked(&mut shared, || {
                catch_unwind(AssertUnwindSafe(|| {
                    if needs_help && let Some(permit) = Permit::take(&self.engine.walking_threads, most_threads) {
                        helpers.add(permit);
                    }
                    let start = Instant::now();
                    let outcome = perform(&mut worker, task);
                    let has_waited = start.elapsed() > SLOW_TASK
                        && std::mem::replace(&mut blocks_read, blocks_read_by_thread()) < blocks_read;
                    most_threads = if has_waited { MOST_THREADS_ON_DISK } else { *CORES };
                    outcome
                }))
            });
            shared.busy -= 1;
            if let Err(error) = outcome.unwrap_or_else(|panic| Err(Error::panic(&*panic))) {
                shared.failure.get_or_insert(error);
            }
        }
        drop(shared);
        self.changed.notify_all();
    }
}

/// From the disk itself, as opposed to the page cache.
#[cfg(target_os = "linux")]
fn blocks_read_by_thread() -> libc::c_long {
    // SAFETY: all zeros is a valid `rusage`, and the call writes only into it.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
        usage.ru_inblock
    }
}

#[cfg(not(target_os = "linux"))]
fn blocks_read_by_thread() -> i64 {
    0
}
