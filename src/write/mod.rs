//! The tools that change files, and the one coordinator behind them.
//!
//! A call waits for its turn on its paths (`queue`), locks the files that those lead to (`lock`), prepares a list
//! of [`Change`]s, and has `commit` apply all of them or none.

mod change;
mod commit;
pub mod delete_file;
pub mod delete_path;
pub mod edit;
mod exit;
pub mod file;
mod lock;
mod mismatch;
pub mod move_file;
pub mod patch;
pub mod queue;
#[cfg(test)]
mod tests;
mod tree;
mod undo;

pub use self::change::{Change, Content};
pub use self::commit::{commit, is_temporary_name, temporary_name};
pub use self::exit::{begin_change, finish_changes};
pub use self::lock::Lock;
pub use self::tree::Tree;
