//! The threads that all work runs on. They are apart from libuv's four, which the host's own I/O needs.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tokio::runtime::{Builder, Runtime};

const KEEP_ALIVE: Duration = Duration::from_secs(2);

/// Starts a thread whenever none is idle. Its users bound how many they take.
pub struct Pool(Runtime);

impl Pool {
    pub fn new() -> Self {
        let mut builder = Builder::new_current_thread();
        builder.max_blocking_threads(usize::MAX >> 8).thread_keep_alive(KEEP_ALIVE).thread_name("makaio-fs");
        builder.on_thread_stop(crate::memory::trim);
        Self(builder.build().expect("a runtime without drivers makes no system call"))
    }

    /// False if there is no thread and the system refuses one. tokio then drops the work, and panics.
    pub fn spawn(&self, work: impl FnOnce() + Send + 'static) -> bool {
        catch_unwind(AssertUnwindSafe(|| self.0.spawn_blocking(work))).is_ok()
    }

    /// Runs `work` on this thread, and on each helper that it adds. Returns once every run has ended.
    pub fn share(&'static self, work: &Work<'_>) {
        // SAFETY: only the lifetime changes. A helper uses the reference only while it counts as running, and
        // `Closing` takes the reference away and waits for those, also when `work` panics.
        let work = unsafe { std::mem::transmute::<&Work<'_>, &'static Work<'static>>(work) };
        let state = Mutex::new(Runs { work: Some(work), running: 0 });
        let helpers = Helpers { pool: self, shared: Arc::new((state, Condvar::new())) };
        let _closing = Closing(&helpers);
        work(&helpers);
    }
}

type Work<'a> = dyn Fn(&Helpers) + Sync + 'a;

#[derive(Clone)]
pub struct Helpers {
    pool: &'static Pool,
    shared: Arc<(Mutex<Runs>, Condvar)>,
}

struct Runs {
    /// `None` once the first thread is done, so that a helper that starts late does nothing.
    work: Option<&'static Work<'static>>,
    running: usize,
}

impl Helpers {
    /// Has one more thread run the work. It drops `permit` when it ends, whether or not it came in time.
    pub fn add(&self, permit: impl Send + 'static) {
        let helpers = self.clone();
        self.pool.spawn(move || {
            let _permit = permit;
            let mut runs = helpers.shared.0.lock();
            let Some(work) = runs.work else { return };
            runs.running += 1;
            drop(runs);
            let _running = Running(&helpers);
            work(&helpers);
        });
    }
}

struct Running<'a>(&'a Helpers);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let (runs, ended) = &*self.0.shared;
        runs.lock().running -= 1;
        ended.notify_one();
    }
}

struct Closing<'a>(&'a Helpers);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        let (runs, ended) = &*self.0.shared;
        let mut runs = runs.lock();
        runs.work = None;
        ended.wait_while(&mut runs, |runs| runs.running > 0);
    }
}
