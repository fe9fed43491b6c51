//! The threads that calls run on. They are apart from libuv's four, which the host's own I/O needs.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

fn pool(name: &str, least_threads: usize) -> Runtime {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut builder = Builder::new_current_thread();
    builder.max_blocking_threads(cores.clamp(least_threads, 8)).thread_name(name);
    builder.build().expect("a runtime without drivers makes no system call")
}

static QUICK: LazyLock<Runtime> = LazyLock::new(|| pool("makaio-fs", 4));
static LONG: LazyLock<Runtime> = LazyLock::new(|| pool("makaio-fs-long", 4));

pub fn spawn(is_long: bool, work: impl FnOnce() + Send + 'static) {
    if is_long { &LONG } else { &QUICK }.spawn_blocking(work);
}
