//! How a tree, the index and the disk differ.
//!
//! `staged` compares a tree with the index. `scan` finds in one walk what may differ on disk, and `disk` reads just
//! those files. `view` joins these under the scope, and `comparison` turns the outcome into patches.

pub mod comparison;
pub mod disk;
pub mod scan;
pub mod staged;
pub mod view;
