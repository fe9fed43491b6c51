//! The native core of `@makaio/tools-filesystem`.
//!
//! A call goes one way: the shim's `execute`, then `node`, an operation, `scope`, and the operating system.
//!
//! - `node` is the only code that knows N-API. It hands an [`operation::Operation`] a [`call::Call`] on a worker thread.
//! - `scope` is the only code that turns a path into a handle, so an operation cannot forget the check.
//! - `read`, `write`, `search` and `git` hold the tools, one to a file. `write` also holds the coordinator that
//!   orders, locks, commits and rolls back every change.
//! - `workspace` and `worktree` hold the host's calls.
//! - `walk` is the one traversal.
//! - `text` decodes, `patterns` matches gitignore syntax, `path` does path arithmetic, `cache` keeps facts about
//!   unchanged files, and `answer` sizes results and lays them out for JS.

mod answer;
mod cache;
mod call;
mod cancel;
mod catalog;
mod discovery;
mod dispatch;
mod engine;
mod error;
mod git;
mod globs;
mod job;
mod json;
mod memory;
#[cfg_attr(test, allow(dead_code, reason = "N-API registers nothing in a test binary"))]
mod node;
mod operation;
mod os;
mod path;
mod patterns;
mod read;
mod scope;
mod search;
mod text;
mod walk;
mod workspace;
mod worktree;
mod write;
