//! `worktrees.list` and `worktrees.reopen`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::cleanup;
use super::record::Binding;
use super::store::Worktrees;
use crate::answer::Answer;
use crate::call::Call;
use crate::engine::{self, Lane};
use crate::error::Result;
use crate::operation::{Operation, Run, one_path};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct List {
    state_root: String,
}

impl Operation for List {
    type Output = Vec<Binding>;

    fn paths(&self) -> Vec<Vec<u8>> {
        Vec::new()
    }

    fn lane(&self) -> Lane {
        Lane::Waiting
    }
}

impl Run for List {
    const MODE: engine::Mode = engine::Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<Vec<Binding>>> {
        let store = Worktrees::open(&self.state_root)?;
        cleanup::sweep(call, &store)?;
        Ok(Answer::new(&store.bindings()?))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reopen {
    state_root: String,
    binding: Binding,
}

impl Operation for Reopen {
    type Output = Binding;

    fn paths(&self) -> Vec<Vec<u8>> {
        one_path(&self.binding.directory)
    }

    fn lane(&self) -> Lane {
        Lane::Waiting
    }
}

impl Run for Reopen {
    const MODE: engine::Mode = engine::Mode::Walk;

    fn run(&self, _: &Call) -> Result<Answer<Binding>> {
        let store = Worktrees::open(&self.state_root)?;
        store.verify(&self.binding).map(|_| Answer::new(&self.binding))
    }
}
