//! How a call learns that it should stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::error::{Error, Result};

#[derive(Clone, Default)]
pub struct Cancel(Arc<Signal>);

#[derive(Default)]
struct Signal {
    has_fired: AtomicBool,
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
}
