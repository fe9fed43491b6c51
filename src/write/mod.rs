//! The tools that change files, and the one coordinator behind them.
//!
//! A call waits for its turn on its paths (`queue`), locks the files that those lead to (`lock`), prepares a list
//! of [`Change`]s, and has `commit` apply all of them or none.

mod plan;
pub mod tools;
mod tree;

pub use self::plan::{Change, Content, commit, is_temporary_name, temporary_name};
pub use self::tree::Tree;
pub use crate::engine::exit::{begin_change, finish_changes};
pub use crate::engine::lock::Lock;
