//! The tools that change files, and the one coordinator behind them.
//!
//! A call waits for its turn on its paths (`queue`), locks the files that those lead to (`lock`), prepares a list
//! of [`Change`]s, and has `commit` apply all of them or none.

mod plan;
pub mod tools;
mod tree;

pub use self::plan::{Change, Content, commit, is_temporary_name, temporary_name};
pub use self::tree::Tree;
use crate::call::Call;
use crate::engine::{Lock, LockSet};
use crate::error::Result;
use crate::scope::ResolvedPath;

/// Locks the paths for a change, and brings them up to date with whatever ran before.
pub fn lock(call: &Call, paths: &mut [ResolvedPath]) -> Result<Lock<'static>> {
    loop {
        let ids: Vec<_> = paths.iter().map(ResolvedPath::id).collect();
        let mut set = LockSet::default();
        paths.iter().for_each(|path| set.add_change(&path.real, path.id()));
        let lock = call.engine.locks.acquire(set, &call.cancel)?;
        paths.iter_mut().for_each(ResolvedPath::refresh);
        if paths.iter().map(ResolvedPath::id).eq(ids) {
            return Ok(lock);
        }
        call.cancel.check()?;
    }
}
