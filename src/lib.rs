//! The native core of `@makaio/tools-filesystem`.
//!
//! A call goes one way. `node` takes it from JS, and finds its operation in the `catalog`. The `engine` gives the `job`
//! its turn and a thread. The operation gets its files from the `scope`, which alone turns a path into a handle, and
//! returns an `answer`. One that changes files only prepares a plan, which `write` commits entirely or not at all.
//!
//! `docs/architecture.md` lists every module, each above the ones that it uses.

mod answer;
mod cache;
mod call;
mod cancel;
mod catalog;
mod checkpoint;
mod clock;
mod discovery;
mod dispatch;
mod engine;
mod error;
mod git;
mod globs;
mod index;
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
mod replace;
mod scope;
mod search;
mod state;
mod text;
mod walk;
mod workspace;
mod worktree;
mod write;
