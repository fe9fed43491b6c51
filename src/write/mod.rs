//! The tools that change files, and the one coordinator behind them.
//!
//! A call waits for its turn on its paths (`queue`), locks the files that those lead to (`lock`), prepares a list
//! of [`Change`]s, and has `commit` apply all of them or none.

mod change;
mod commit;
pub mod delete_file;
mod exit;
pub mod file;
mod lock;
pub mod queue;
mod undo;

pub use self::change::{Change, Content};
pub use self::commit::commit;
pub use self::exit::finish_changes;
pub use self::lock::Lock;
