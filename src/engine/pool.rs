//! The threads that calls run on. They are apart from libuv's four, which the host's own I/O needs.

use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

use crate::operation::Lane;

fn pool(name: &str, most_threads: usize, keep_alive: Duration) -> Runtime {
    let mut builder = Builder::new_current_thread();
    builder.max_blocking_threads(most_threads).thread_keep_alive(keep_alive).thread_name(name);
    builder.on_thread_stop(crate::memory::trim);
    builder.build().expect("a runtime without drivers makes no system call")
}

fn working_pool(name: &str) -> Runtime {
    pool(name, std::thread::available_parallelism().map_or(1, usize::from).clamp(4, 8), Duration::from_secs(10))
}

static QUICK: LazyLock<Runtime> = LazyLock::new(|| working_pool("makaio-fs"));
static LONG: LazyLock<Runtime> = LazyLock::new(|| working_pool("makaio-fs-long"));
/// For calls that wait on an event or on another process. A thread ends soon after it is no longer needed.
static WAITING: LazyLock<Runtime> =
    LazyLock::new(|| pool("makaio-fs-wait", usize::MAX >> 8, Duration::from_millis(20)));

pub fn spawn(lane: Lane, work: impl FnOnce() + Send + 'static) {
    let pool = match lane {
        Lane::Quick => &QUICK,
        Lane::Long => &LONG,
        Lane::Waiting => &WAITING,
    };
    pool.spawn_blocking(work);
}
