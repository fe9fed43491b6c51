//! The tools that change files, one to a file or folder.

pub mod apply_patch;
pub mod delete_file;
pub mod delete_path;
pub mod edit_file;
mod elision;
mod mismatch;
pub mod move_file;
mod spelling;
pub mod write_file;

use crate::call::Call;
use crate::error::{Error, Reason, Result};
use crate::scope::WritablePath;

fn refuse_root(call: &Call, path: &WritablePath) -> Result<()> {
    let given = path.given();
    if !call.scope.holds_a_root(given, path.real()) {
        return Ok(());
    }
    let message = format!("{given} is or holds the working directory or an allowed directory, so it must stay.");
    Err(Error::denied(Reason::ProtectedPath, message).at(given))
}
