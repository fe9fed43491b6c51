//! Runs ordinary code on a thread that must not wait for the disk.
//!
//! While [`without_waiting`] runs, each of this module's siblings that looks up a name or reads bytes either has a form
//! that the kernel refuses unless it can answer from memory, or refuses by itself. One refusal voids the whole attempt,
//! so no caller can mistake it for an answer.

use std::cell::Cell;
use std::io::{self, ErrorKind};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    MayWait,
    MustNotWait,
    Refused,
}

thread_local!(static MODE: Cell<Mode> = const { Cell::new(Mode::MayWait) });

/// `None` if `work` could not be done from memory. It must not panic.
pub fn without_waiting<T>(work: impl FnOnce() -> T) -> Option<T> {
    if !cfg!(target_os = "linux") {
        return None;
    }
    MODE.set(Mode::MustNotWait);
    let outcome = work();
    (MODE.replace(Mode::MayWait) == Mode::MustNotWait).then_some(outcome)
}

pub(super) fn may_wait() -> bool {
    MODE.get() == Mode::MayWait
}

/// Goes before anything that could wait.
pub fn allow_wait() -> io::Result<()> {
    if may_wait() {
        return Ok(());
    }
    MODE.set(Mode::Refused);
    Err(ErrorKind::WouldBlock.into())
}
