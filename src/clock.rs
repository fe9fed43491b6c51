//! The time, in nanoseconds since 1970. Tests move it ahead instead of sleeping.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::RwLock;

pub const MILLISECOND: i128 = 1_000_000;
pub const SECOND: i128 = 1000 * MILLISECOND;
pub const DAY: i128 = 24 * 60 * 60 * SECOND;

/// Each time that a test has skipped, with the system's time at which it did.
static SKIPS: RwLock<Vec<(i128, i128)>> = RwLock::new(Vec::new());
static HAS_SKIPS: AtomicBool = AtomicBool::new(false);

/// The system's own time, which files get.
pub fn system_time() -> i128 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_nanos() as i128)
}

pub fn now() -> i128 {
    system_time() + skipped_since(0)
}

/// How long ago the system gave a file this time. Skipping makes only those files older that are there already.
pub fn age(file_time: i128) -> i128 {
    system_time() - file_time + skipped_since(file_time)
}

fn skipped_since(time: i128) -> i128 {
    if !HAS_SKIPS.load(Relaxed) {
        return 0;
    }
    SKIPS.read().iter().filter(|(at, _)| *at > time).map(|(_, skipped)| skipped).sum()
}

/// Acts as if this much time had passed.
pub fn skip(time: i128) {
    SKIPS.write().push((file_time_after(system_time()), time));
    HAS_SKIPS.store(true, Relaxed);
}

/// A time that parts the files stamped up to `moment` from those stamped from now on, which get it or a later one.
///
/// Systems stamp files by a clock that moves only every few milliseconds, so this may wait for its next step.
pub fn file_time_after(moment: i128) -> i128 {
    const POLL: Duration = Duration::from_micros(100);
    // The bound is for a clock that was set back.
    const MOST_POLLS: usize = 200;
    for _ in (0..MOST_POLLS).take_while(|_| file_time() <= moment) {
        std::thread::sleep(POLL);
    }
    file_time()
}

#[cfg(target_os = "linux")]
fn file_time() -> i128 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::RealtimeCoarse);
    i128::from(time.tv_sec) * SECOND + i128::from(time.tv_nsec)
}

#[cfg(target_os = "macos")]
fn file_time() -> i128 {
    system_time()
}

/// Windows' clock for files moves 64 times a second.
#[cfg(windows)]
fn file_time() -> i128 {
    system_time() - 16 * MILLISECOND
}
