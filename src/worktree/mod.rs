//! Isolated git checkouts under the host's state folder.
//!
//! `store` keeps the ownership records and their locks. `create`, `list`, `capture` and `remove` are the operations,
//! and `cleanup` takes away whatever a removal or an interrupted creation has left.

mod capture;
mod checkout;
mod cleanup;
mod create;
mod list;
mod record;
mod refs;
mod remove;
mod store;

pub use self::capture::Capture;
pub use self::create::Create;
pub use self::list::{List, Reopen};
pub use self::record::Binding;
use self::record::not_owned;
pub use self::remove::Remove;
use self::store::Worktrees;
use crate::error::Result;
use crate::path::AbsPath;

/// Checks that `binding` is the record, under `state_root`, of the checkout at `directory`.
pub fn verify_checkout(state_root: Option<&AbsPath>, binding: &Binding, directory: &AbsPath) -> Result<()> {
    let store = Worktrees::at(state_root.ok_or_else(|| not_owned("it was given without its stateRoot"))?);
    if store.verify(binding)?.root == *directory { Ok(()) } else { Err(not_owned("it is for another folder")) }
}
