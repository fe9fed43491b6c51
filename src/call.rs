//! What every operation is given: its scope, the room for its answer, and a way to learn that it should stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::answer::Room;
use crate::error::{Error, Result};
use crate::scope::Scope;

pub struct Call {
    pub scope: Scope,
    pub room: Room,
    pub cancel: Cancel,
}

#[derive(Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn fire(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn has_fired(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        if self.has_fired() { Err(Error::aborted()) } else { Ok(()) }
    }
}
