//! The threads of one walk. The calling thread always works, so a walk never waits for another one to end.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::error::{Error, Result};

/// Past this, threads mostly contend in the kernel.
const MOST_THREADS: usize = 12;
/// While the disk is the wait, more requests in flight help more than cores do.
const MOST_THREADS_ON_DISK: usize = 16;
const SLOW_TASK: Duration = Duration::from_micros(400);

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS)));
/// Threads at work in all walks. Helpers are added only while cores are free.
static WORKING: AtomicUsize = AtomicUsize::new(0);

pub fn is_any_underway() -> bool {
    WORKING.load(Relaxed) > 0
}

pub struct WorkQueue<Task> {
    shared: Mutex<Shared<Task>>,
    changed: Condvar,
}

struct Shared<Task> {
    /// Tasks that hold a folder open go first, which bounds the number of handles.
    next: Vec<Task>,
    later: Vec<Task>,
    threads: usize,
    idle: usize,
    failure: Option<Error>,
}

impl<Task: Send> WorkQueue<Task> {
    pub fn new() -> Self {
        let shared = Shared { next: Vec::new(), later: Vec::new(), threads: 1, idle: 0, failure: None };
        Self { shared: Mutex::new(shared), changed: Condvar::new() }
    }

    pub fn push_next(&self, tasks: impl Iterator<Item = Task>) {
        self.shared.lock().next.extend(tasks);
        self.changed.notify_all();
    }

    pub fn push_later(&self, tasks: impl Iterator<Item = Task>) {
        self.shared.lock().later.extend(tasks);
        self.changed.notify_all();
    }

    /// Performs `first` and every task that follows from it, up to the first failure.
    pub fn run<Worker: Default>(
        &self,
        first: Task,
        perform: impl Fn(&mut Worker, Task) -> Result<()> + Sync,
    ) -> Result<()> {
        self.shared.lock().next.push(first);
        WORKING.fetch_add(1, Relaxed);
        thread::scope(|scope| self.work(scope, &perform));
        self.shared.lock().failure.take().map_or(Ok(()), Err)
    }

    fn work<'scope, Worker: Default>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        perform: &'scope (impl Fn(&mut Worker, Task) -> Result<()> + Sync),
    ) {
        let mut worker = Worker::default();
        let (mut most_threads, mut blocks_read) = (*CORES, blocks_read_by_thread());
        let mut shared = self.shared.lock();
        while shared.failure.is_none() {
            let Some(task) = shared.next.pop().or_else(|| shared.later.pop()) else {
                shared.idle += 1;
                if shared.idle == shared.threads {
                    break;
                }
                self.changed.wait(&mut shared);
                if shared.idle == shared.threads {
                    break;
                }
                shared.idle -= 1;
                continue;
            };
            let has_backlog = shared.idle == 0 && !(shared.next.is_empty() && shared.later.is_empty());
            let recruits = has_backlog && WORKING.load(Relaxed) < most_threads;
            shared.threads += usize::from(recruits);
            let outcome = MutexGuard::unlocked(&mut shared, || {
                if recruits {
                    self.recruit(scope, perform);
                }
                let start = Instant::now();
                let outcome = catch_unwind(AssertUnwindSafe(|| perform(&mut worker, task)));
                let has_waited = start.elapsed() > SLOW_TASK
                    && std::mem::replace(&mut blocks_read, blocks_read_by_thread()) < blocks_read;
                most_threads = if has_waited { MOST_THREADS_ON_DISK } else { *CORES };
                outcome.unwrap_or_else(|panic| Err(Error::panic(&*panic)))
            });
            if let Err(error) = outcome {
                shared.failure.get_or_insert(error);
            }
        }
        drop(shared);
        self.changed.notify_all();
        WORKING.fetch_sub(1, Relaxed);
    }

    fn recruit<'scope, Worker: Default>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        perform: &'scope (impl Fn(&mut Worker, Task) -> Result<()> + Sync),
    ) {
        WORKING.fetch_add(1, Relaxed);
        let helper = thread::Builder::new().name("makaio-fs-walk".into());
        if helper.spawn_scoped(scope, move || self.work(scope, perform)).is_err() {
            WORKING.fetch_sub(1, Relaxed);
            self.shared.lock().threads -= 1;
        }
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
