//! Everything that changes files.
//!
//! One of the `tools` names its paths and prepares a `plan`, and does nothing else. The `executor` locks those paths,
//! and has the plan shown by `preview` or applied by `commit`, entirely or not at all. `tree` lists a folder that is to
//! be moved or deleted.

mod change_lock;
mod commit;
mod executor;
mod plan;
mod preview;
mod room;
pub mod tools;
mod tree;

pub use self::change_lock::repair_once;
pub use self::commit::{OWNER, is_temporary_name};
pub use self::executor::{Changing, Outcome, apply, execute, preview, was_overtaken};
pub use self::plan::{Change, Content, Plan, Rewrite, StoredFile};
pub use self::preview::{FileAction, FileSummary, Preview, name_in_diff};
pub use self::room::Room;
pub use self::tree::{Inventory, PathWithTree};
