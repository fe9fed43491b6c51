//! Lets changes that have begun finish before the process exits, and starts no more.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::{RwLock, RwLockReadGuard};

use crate::error::{Error, Result};

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static CHANGES: RwLock<()> = RwLock::new(());

pub type Underway = RwLockReadGuard<'static, ()>;

pub fn begin_change() -> Result<Underway> {
    // Node runs no cleanup hooks on `process.exit()` or an uncaught error. On Windows the shim listens for
    // those, since a DLL's exit handlers run only after its threads were killed.
    #[cfg(unix)]
    {
        extern "C" fn at_exit() {
            finish_changes();
        }
        static REGISTERED: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handler takes no arguments and does not unwind, and the addon is never unloaded.
        REGISTERED.call_once(|| _ = unsafe { libc::atexit(at_exit) });
    }
    let underway = CHANGES.read_recursive();
    if IS_EXITING.load(SeqCst) { Err(Error::aborted()) } else { Ok(underway) }
}

pub fn finish_changes() {
    IS_EXITING.store(true, SeqCst);
    drop(CHANGES.write());
}
