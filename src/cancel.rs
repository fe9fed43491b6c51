//! How a call learns that it should stop, also while it waits for a lock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use crate::error::{Error, Result};

const SHORTEST_WAIT: Duration = Duration::from_micros(50);
const LONGEST_WAIT: Duration = Duration::from_millis(2);

#[derive(Clone, Default)]
pub struct Cancel(Arc<Signal>);

#[derive(Default)]
struct Signal {
    has_fired: AtomicBool,
    is_blocked: AtomicBool,
    wake: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

impl Cancel {
    pub fn fire(&self) {
        self.0.has_fired.store(true, Ordering::Relaxed);
        let wake = self.0.wake.lock().take();
        wake.into_iter().for_each(|wake| wake());
    }

    /// For a call that may sleep for long. It must still check after this.
    pub fn on_fire(&self, wake: impl FnOnce() + Send + 'static) {
        *self.0.wake.lock() = Some(Box::new(wake));
    }

    pub fn flag(&self) -> &AtomicBool {
        &self.0.has_fired
    }

    pub fn has_fired(&self) -> bool {
        self.flag().load(Ordering::Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        if self.has_fired() { Err(Error::aborted()) } else { Ok(()) }
    }

    /// Tries for a lock until it is had. It polls, since a blocking wait could not be aborted.
    pub fn wait_for<T>(&self, mut try_lock: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        let mut wait = SHORTEST_WAIT;
        loop {
            if let Some(lock) = try_lock()? {
                return Ok(lock);
            }
            self.check()?;
            self.while_blocked(|| std::thread::sleep(wait));
            wait = LONGEST_WAIT.min(2 * wait);
        }
    }

    /// The call's lane lets others past it meanwhile.
    pub fn while_blocked<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.0.is_blocked.store(true, Ordering::Relaxed);
        let outcome = wait();
        self.0.is_blocked.store(false, Ordering::Relaxed);
        outcome
    }

    pub fn is_blocked(&self) -> bool {
        self.0.is_blocked.load(Ordering::Relaxed)
    }
}
