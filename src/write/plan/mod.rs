//! Applies a list of changes entirely or not at all.

mod change;
pub(super) mod commit;
#[cfg(test)]
mod tests;
mod undo;

pub use self::change::{Change, Content};
pub use self::commit::{commit, is_temporary_name, temporary_name};
