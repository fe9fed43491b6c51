//! The tools that change files, one to a file or folder.

pub mod apply_patch;
pub mod delete_file;
pub mod delete_path;
pub mod edit_file;
mod mismatch;
pub mod move_file;
pub mod write_file;
