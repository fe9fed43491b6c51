//! Everything that calls share. It is the only mutable state in the process, whichever JS thread a call comes from.

mod allowance;
mod background;
mod exit;
mod lane;
mod lock;
mod pool;
mod queue;
mod scheduler;

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, LazyLock};

pub use self::allowance::Allowance;
pub use self::background::Background;
pub use self::exit::Commits;
pub use self::lane::Lane;
pub use self::lock::{Lock, LockSet, LockTable};
pub use self::pool::{Helpers, Pool};
pub use self::queue::{Claim, Mode, Ticket};
pub use self::scheduler::{Job, JobState, Scheduler};
use crate::cache::Cache;
use crate::error::Result;
use crate::index::Indexes;
use crate::scope::{self, Predicate, Scope};
use crate::state::State;

pub struct Engine {
    pub scheduler: Scheduler,
    pub pool: Pool,
    pub locks: LockTable,
    pub state: State,
    pub commits: Commits,
    pub cache: Cache,
    pub indexes: Indexes,
    pub background: Background,
    /// The memory that images are decoded in.
    pub images: Allowance,
    /// The threads at work in all walks. A walk adds helpers only while cores are free.
    pub walking_threads: AtomicUsize,
    /// The folders that all walks keep open for the sake of subfolders that are still to come.
    pub open_parents: AtomicUsize,
}

static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    // Node runs no cleanup hooks on `process.exit()` or an uncaught error. On Windows the shim listens for those,
    // since a DLL's exit handlers run only after its threads were killed.
    #[cfg(unix)]
    {
        extern "C" fn at_exit() {
            ENGINE.commits.finish();
        }
        // SAFETY: the handler takes no arguments and does not unwind, and the addon is never unloaded.
        unsafe { libc::atexit(at_exit) };
    }
    Engine::new(State::default())
});

impl Engine {
    pub fn shared() -> &'static Self {
        &ENGINE
    }

    pub fn new(state: State) -> Self {
        Self {
            scheduler: Scheduler::new(),
            pool: Pool::new(),
            locks: LockTable::default(),
            state,
            commits: Commits::default(),
            cache: Cache::from_environment(),
            indexes: Indexes::default(),
            background: Background::default(),
            images: Allowance::default(),
            walking_threads: AtomicUsize::new(0),
            open_parents: AtomicUsize::new(0),
        }
    }

    pub fn scope(&'static self, config: &scope::Config, predicate: Option<Predicate>) -> Result<Arc<Scope>> {
        Scope::new(config, predicate, &self.cache, self.state.reserved_paths()).map(Arc::new)
    }
}
