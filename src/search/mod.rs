//! `glob_files` and `grep_files`.
//!
//! Both let `selection` choose what the walk sees, and keep their page of the results in a `ranking`.
//! For grep, `pattern` compiles the regex and `hits` searches one file, unless its `filter` rule that out.

mod content;
mod exclusions;
pub mod find;
mod fuzzy;
pub mod glob;
pub mod grep;
mod hits;
mod indexer;
mod matcher;
mod notes;
pub mod pattern;
pub mod prefill;
mod ranking;
mod selection;
pub mod summary;
