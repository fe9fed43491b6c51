//! A workspace's calls on its checkpoints.

use std::sync::atomic::Ordering::Relaxed;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::open::Held;
use crate::answer::Answer;
use crate::call::Call;
use crate::checkpoint::changes::Changed;
use crate::checkpoint::restore::{Options, Restored};
use crate::checkpoint::{Summary, Transaction};
use crate::engine::{Lane, Mode};
use crate::error::Result;
use crate::operation::{Operation, Run, one_path};
use crate::path::Named;

/// What one of these calls does.
pub trait Action: serde::de::DeserializeOwned + JsonSchema + Send + 'static {
    type Output: JsonSchema + Serialize;
    /// Each takes its turn on the whole workspace, so that it sees the calls before it and none after it.
    const MODE: Mode = Mode::Read;

    fn perform(&self, transaction: &mut Transaction) -> Result<Answer<Self::Output>>;
}

#[derive(Deserialize, JsonSchema)]
pub struct OnStore<A> {
    handle: u32,
    #[serde(flatten)]
    action: A,
}

impl<A: Action> Operation for OnStore<A> {
    type Output = A::Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        one_path(".")
    }

    fn lane(&self) -> Lane {
        Lane::Long
    }
}

impl<A: Action> Run for OnStore<A> {
    const MODE: Mode = A::MODE;

    fn run(&self, call: &Call) -> Result<Answer<A::Output>> {
        call.held::<Held>(self.handle)?.checkpoints.hold(call, |transaction| self.action.perform(transaction))
    }
}

fn relative(paths: &Option<Vec<Named>>) -> Result<Option<Vec<Vec<u8>>>> {
    paths.as_ref().map(|paths| paths.iter().map(super::relative).collect()).transpose()
}

#[derive(Deserialize, JsonSchema)]
pub struct Create {
    label: Option<String>,
}

impl Action for Create {
    type Output = Summary;

    fn perform(&self, transaction: &mut Transaction) -> Result<Answer<Summary>> {
        Ok(Answer::new(&transaction.create(self.label.clone())?))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct List {}

impl Action for List {
    type Output = Vec<Summary>;
    /// It must also wait for the checkpoints that were asked for before it.
    const MODE: Mode = Mode::Change;

    fn perform(&self, transaction: &mut Transaction) -> Result<Answer<Vec<Summary>>> {
        Ok(Answer::new(&transaction.list()?))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Forget {
    id: String,
}

impl Action for Forget {
    type Output = ();
    const MODE: Mode = Mode::Change;

    fn perform(&self, transaction: &mut Transaction) -> Result<Answer<()>> {
        Ok(Answer::new(&transaction.forget(&self.id)?))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Changes {
    from: String,
    to: Option<String>,
    paths: Option<Vec<Named>>,
    stat_only: bool,
}

impl Action for Changes {
    type Output = Changed;

    fn perform(&self, transaction: &mut Transaction) -> Result<Answer<Changed>> {
        let paths = relative(&self.paths)?;
        let (changed, patch) = transaction.changes(&self.from, self.to.as_deref(), paths.as_deref(), self.stat_only)?;
        Ok(Answer::new(&changed).with_text(&*patch))
    }
}

/// A restore, or with `to` an undo.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TakeBack {
    from: String,
    to: Option<String>,
    paths: Option<Vec<Named>>,
    dry_run: bool,
    redo: bool,
}

impl Action for TakeBack {
    type Output = Restored;
    const MODE: Mode = Mode::Change;

    fn perform(&self, transaction: &mut Transaction) -> Result<Answer<Restored>> {
        let paths = relative(&self.paths)?;
        let options = Options { paths: paths.as_deref(), is_dry_run: self.dry_run, wants_redo: self.redo };
        Ok(Answer::new(&transaction.take_back(&self.from, self.to.as_deref(), options)?))
    }
}

/// How many files the scan under way has looked at.
#[derive(Deserialize, JsonSchema)]
pub struct Progress {
    handle: u32,
}

impl Operation for Progress {
    type Output = u64;

    fn paths(&self) -> Vec<Vec<u8>> {
        Vec::new()
    }
}

impl Run for Progress {
    const MODE: Mode = Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<u64>> {
        Ok(Answer::new(&call.held::<Held>(self.handle)?.checkpoints.progress.load(Relaxed)))
    }
}
